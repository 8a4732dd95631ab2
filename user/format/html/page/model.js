// The page's data, and the marks that it unpacks into.

/** @type {Contents} */
const contents = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** Each has a colour of its name in style.css. */
const VERDICTS = new Map([
    ["gc_work", "The collector was running"],
    ["vm_work", "An operation other than GC was running"],
    ["slow_to_safepoint", "An application thread ran on and did not stop"],
    ["cpu_throttled", "The cgroup's CPU quota was used up"],
    ["cpu_contended", "Waiting for a CPU that others were using"],
    ["blocked_io", "A write, or other I/O, blocked"],
    ["page_faults", "Major faults, swap, reclaim or compaction"],
    ["lock_wait", "A lock whose holder is unknown or running"],
    ["suspended", "SIGSTOP or a frozen cgroup"],
    ["unknown", "Nothing that was measured"],
]);

/** @type {Record<LaneName, string>} */
const LANE_NOUNS = {
    pause: "pause", cycle: "cycle", alloc_stall: "allocation stall", stall: "stall report",
    lost: "loss report", finding: "finding",
};
const LANE_NAMES = /** @type {LaneName[]} */ (Object.keys(LANE_NOUNS));

/** @type {Span} */
const wholeSpan = {
    begin_us: Math.min(...contents.processes.map(process => process.begin_us)),
    end_us: Math.max(...contents.processes.map(process => process.end_us)),
};

const spansDays = contents.processes.length > 0 && dateOf(wholeSpan.begin_us) !== dateOf(wholeSpan.end_us);

/**
 * A time of day, with its date unless the whole page is about that day.
 * @param {number} us @param {0 | 3} decimals
 */
function clockTime(us, decimals = 3) {
    const dated = spansDays || dateOf(us) !== dateOf(wholeSpan.begin_us);
    return timestamp(us).slice(dated ? 0 : 11, decimals ? 23 : 19);
}

/**
 * The name of a CSS variable.
 * @param {string | undefined} verdict
 */
function verdictColour(verdict) {
    return `--${verdict && VERDICTS.has(verdict) ? verdict : "unknown"}`;
}

/** @param {Excerpt} record */
function placeOf(record) {
    return `pid ${record.pid} on ${record.host}`;
}

/**
 * A service is a workload and a name.
 * @param {Excerpt} record
 */
function serviceOf(record) {
    return joined(record.workload, record.name ?? UNKNOWN);
}

/** @param {Attach | undefined} attach */
function podOf(attach) {
    return attach?.pod && `pod ${[attach.pod_namespace, attach.pod].filter(Boolean).join("/")}`;
}

/**
 * Tells a mark from the others of its process.
 * @param {Mark} mark
 */
function keyOf(mark) {
    return `${mark.finding?.finding ?? mark.lane}-${mark.begin_us}-${mark.ns}`;
}

/** @param {Detail} detail @returns {Mark} */
function markOf(detail) {
    const begin_us = timeOf(detail), ns = detail.total_ns ?? detail.elapsed_ns ?? 0;
    const cause = detail.type === "pause" && detail.kind !== "cycle" ? detail.cause : undefined;
    return {
        lane: detail.type, begin_us, end_us: begin_us + ns / 1000, ns, detail, verdict: detail.why?.verdict,
        title: cause ?? detail.lock ?? detail.op ?? detail.thread?.name,
        kind: detail.kind ?? detail.what ?? detail.outcome,
    };
}

/** @param {Process} process @param {LaneName} lane @returns {Mark[]} */
function unpackLane(process, lane) {
    const packed = process.lanes?.[lane];
    if (!packed) return [];
    const {marks, bins, bin_us} = packed;
    const words = contents.words;
    return [
        ...marks.map(([us, ns, verdict, title, kind]) => {
            const begin_us = process.begin_us + us, end_us = begin_us + (lane === "lost" ? 0 : ns / 1000);
            return {lane, begin_us, end_us, ns, verdict: words[verdict], title: words[title],
                kind: words[kind]};
        }),
        ...bins.map(([us, ns, verdict, count, total_ns]) => {
            const begin_us = process.begin_us + us;
            return {lane, begin_us, end_us: begin_us + bin_us, ns, verdict: words[verdict],
                bin: {count, total_ns}};
        }),
    ];
}

/**
 * A stall is reported again as it grows, and its last report stands for all. Their times are rounded apart.
 * @param {Mark[]} marks
 */
function withoutRepeats(marks) {
    const seen = new Set();
    return marks.filter(mark => {
        if (mark.lane !== "stall" || mark.bin) return true;
        const keys = [0, -1, 1].map(slip_us => `${mark.begin_us + slip_us} ${mark.kind}`);
        return !keys.some(key => seen.has(key)) && seen.add(keys[0]);
    });
}

/** @type {Map<Process, Mark[]>} */
const unpacked = new Map();

/**
 * All of a process's marks, longest first.
 * @param {Process} process
 */
function marksOf(process) {
    const known = unpacked.get(process);
    if (known) return known;
    const worst = contents.worst_pauses.filter(pause => pause.process === process.id);
    const detailed = new Map([...process.details, ...worst].map(markOf).map(mark => [keyOf(mark), mark]));
    const plain = LANE_NAMES.flatMap(lane => unpackLane(process, lane))
        .filter(mark => mark.bin || !detailed.has(keyOf(mark)));
    const marks = withoutRepeats([...process.findings.map(findingMark), ...detailed.values(), ...plain]
        .sort((a, b) => b.ns - a.ns));
    unpacked.set(process, marks);
    return marks;
}

/** @param {Span} a @param {Span} b */
function overlaps(a, b) {
    return a.begin_us <= b.end_us && b.begin_us <= a.end_us;
}

/**
 * The pause that was still going at the end.
 * @param {Process} process
 */
function unfinishedPause(process) {
    if (!process.summary.unfinished_pauses) return undefined;
    const marks = marksOf(process);
    // Its last stall stands in for it, if the page has no room for its details or --min left it out.
    return marks.find(mark => mark.lane === "pause" && mark.detail?.unfinished) ??
        marks.filter(mark => mark.lane === "stall" && mark.kind === "pause")
            .sort((a, b) => b.end_us - a.end_us)[0];
}

/** @param {Numbers[]} maps @returns {[string, number][]} largest first */
function sumByName(maps) {
    const sums = new Map();
    for (const [name, value] of maps.flatMap(map => Object.entries(map))) {
        sums.set(name, (sums.get(name) ?? 0) + value);
    }
    return [...sums].sort((a, b) => b[1] - a[1]);
}
