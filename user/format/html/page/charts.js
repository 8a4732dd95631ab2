// Small charts made of elements: bars, verdicts and histograms.

/** @param {number} fraction @param {string} colour a CSS variable */
function bar(fraction, colour) {
    const element = el("i", "");
    element.style.width = `${100 * Math.min(fraction || 0, 1)}%`;
    element.style.background = `var(${colour})`;
    return element;
}

/** @param {string | undefined} verdict */
function verdictChip(verdict) {
    const chip = el("span", "verdict", el("b", ""), verdict ?? UNKNOWN);
    chip.style.setProperty("--colour", `var(${verdictColour(verdict)})`);
    return titled(chip, VERDICTS.get(verdict ?? UNKNOWN) ?? "");
}

/** @param {[string, number][]} parts */
function verdictBar(parts) {
    const total = parts.reduce((sum, [, ns]) => sum + ns, 0);
    return el("div", "bar", ...parts.map(([verdict, ns]) =>
        titled(bar(ns / total, verdictColour(verdict)), `${verdict}: ${duration(ns)}, ${share(ns, total)}`)));
}

/** @param {[string, number][]} parts */
function verdictTable(parts) {
    if (!parts.length) return el("p", "note", "No time was given a verdict.");
    const total = parts.reduce((sum, [, ns]) => sum + ns, 0);
    const row = (/** @type {[string, number]} */ [verdict, ns]) => el("tr", "",
        el("td", "", verdictChip(verdict)), el("td", "note", VERDICTS.get(verdict)),
        el("td", "", duration(ns)), el("td", "", share(ns, total)));
    return el("div", "", verdictBar(parts), el("table", "verdicts", ...parts.map(row)));
}

/**
 * Buckets with the same limit are added up.
 * @param {Bucket[]} buckets @param {string} noun
 */
function histogram(buckets, noun) {
    const counts = new Map();
    for (const {le_ns, count} of buckets) {
        const power = Math.round(Math.log2(le_ns || 1));
        counts.set(power, (counts.get(power) ?? 0) + count);
    }
    if (!counts.size) return el("p", "note", `No ${noun}s.`);
    const least = Math.min(...counts.keys()), columns = Math.max(...counts.keys()) - least + 1;
    const tallest = Math.max(...counts.values(), 1), labelEvery = Math.ceil(columns / 7);
    const column = (/** @type {unknown} */ _, /** @type {number} */ i) => {
        const count = counts.get(least + i) ?? 0, limit = 2 ** (least + i);
        const block = el("i", "");
        block.style.height = count ? `max(2px, ${100 * count / tallest}px)` : "0";
        const short = count.toLocaleString("en-US", {notation: "compact"});
        const label = (columns - 1 - i) % labelEvery ? "" : `≤${duration(limit)}`;
        const spare = (columns - 1 - i) % (2 * labelEvery) ? "spare" : "";
        return titled(el("div", "", el("span", "", count ? short : ""), block, el("small", spare, label)),
            `${counted(count, noun)} above ${duration(limit / 2)} and up to ${duration(limit)}`);
    };
    return el("div", "histogram", ...Array.from({length: columns}, column));
}
