// Numbers and times as people read them. Times are UTC, so that every reader of a post-mortem sees the same.

const UNKNOWN = "unknown";

/** @param {number} value */
function threeDigits(value) {
    return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number | null | undefined} ns */
function duration(ns) {
    if (typeof ns !== "number") return UNKNOWN;
    if (ns >= 7200e9) return `${threeDigits(ns / 3600e9)} h`;
    if (ns >= 600e9) return `${threeDigits(ns / 60e9)} min`;
    if (ns >= 999.5e6) return `${threeDigits(ns / 1e9)} s`;
    if (ns >= 999.5e3) return `${threeDigits(ns / 1e6)} ms`;
    return ns >= 1e3 ? `${threeDigits(ns / 1e3)} µs` : `${Math.round(ns)} ns`;
}

/**
 * For an axis, without trailing zeros.
 * @param {number} ns
 */
function roundDuration(ns) {
    return duration(ns).replace(/\.0+ /, " ");
}

/** @param {number | undefined} bytes */
function size(bytes) {
    if (bytes === undefined) return UNKNOWN;
    const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
    return power ? `${threeDigits(bytes / 1024 ** power)} ${"KMGT"[power - 1]}iB` : `${bytes} B`;
}

/** @param {number | undefined} count */
function number(count) {
    return count === undefined ? UNKNOWN : count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
    return `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/** @param {number | undefined} part @param {number | undefined} whole */
function share(part, whole) {
    if (part === undefined || !whole) return UNKNOWN;
    const percent = Math.min(100 * part / whole, 100);
    return part && percent < 0.005 ? "<0.01%" : `${threeDigits(percent)}%`;
}

/**
 * "2026-01-31 14:03:07.123456"
 * @param {number} us
 */
function timestamp(us) {
    const fraction = String(Math.floor(us % 1e6)).padStart(6, "0");
    const date = new Date(us > 0 ? Math.floor(us / 1e6) * 1000 : 0);
    return `${date.toISOString().slice(0, 19).replace("T", " ")}.${fraction}`;
}

/** @param {number} us */
function dateOf(us) {
    return timestamp(us).slice(0, 10);
}

/** @param {Excerpt} record */
function timeOf(record) {
    return Date.parse(`${record.time.slice(0, 19)}Z`) * 1000 + Number(record.time.slice(20, 26));
}

/** @param {Span} span */
function spanText(span) {
    const [from, to] = [span.begin_us, span.end_us].map(us => timestamp(us).slice(0, 19));
    return `${from} to ${to.startsWith(from.slice(0, 10)) ? to.slice(11) : to} UTC`;
}

/**
 * Round times, at least `gap_us` apart, with labels.
 * @param {Span} span @param {number} gap_us
 */
function timeTicks(span, gap_us) {
    const fractions = [1, 10, 100, 1e3, 1e4, 1e5].flatMap(us => [us, 2 * us, 5 * us]);
    const seconds = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];
    const step = [...fractions, ...seconds.map(s => s * 1e6)].find(us => us >= gap_us) ??
        Math.ceil(gap_us / 86400e6) * 86400e6;
    const [from, to] = step >= 60e6 ? [11, 16] : step >= 1e6 ? [11, 19] : step >= 1e3 ? [11, 23] : [17, 26];
    const first = Math.ceil(span.begin_us / step);
    return Array.from({length: Math.max(Math.floor(span.end_us / step) - first + 1, 0)}, (_, i) =>
        ({us: (first + i) * step, label: timestamp((first + i) * step).slice(from, to)}));
}
