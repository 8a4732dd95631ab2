// One process: its figures, timeline, longest events and locks.

/** @param {Numbers} lost */
function lossNotices(lost) {
    const sorts = Object.entries(lost).filter(([what]) => what !== "stacks");
    const list = sorts.map(([what, count]) => `${number(count)} ${what}`).join(", ");
    return [
        list && el("p", "notice alarm", el("strong", "", "Events were lost: "),
            `${list}. The figures and the timeline may lack them.`),
        lost.stacks > 0 && el("p", "note", `${counted(lost.stacks, "stack")} went untaken, to keep tracing ` +
            "cheap. Totals are not affected."),
    ];
}

/** @param {Process} process */
function processNotices(process) {
    const unfinished = unfinishedPause(process), lost_events = process.summary.lost_events;
    return [
        unfinished && el("p", "notice alarm", el("strong", "", "A pause was not seen to end. "),
            `It had lasted ${duration(unfinished.ns)} when last seen, and is counted up to then.`),
        ...lossNotices(process.lost ?? (lost_events ? {events: lost_events} : {})),
        ...(process.attach?.missing ?? []).map(({feature, reason}) =>
            el("p", "notice", el("strong", "", `Cannot see ${feature}: `), reason)),
    ];
}

/**
 * What the timeline does not show one by one.
 * @param {Process} process
 */
function omissions(process) {
    if (!process.lanes) return ["The page had room for only the longest events of this process. "];
    const unread = (process.summary.pauses ?? 0) - (process.counts.pause ?? 0);
    return [
        ...LANE_NAMES.map(name => {
            const lane = process.lanes?.[name];
            if (!lane?.bins.length) return "";
            const count = lane.bins.reduce((sum, bin) => sum + bin[3], 0);
            const all = counted(count + lane.marks.length, LANE_NOUNS[name]);
            return `The ${number(lane.marks.length)} longest of ${all} are drawn one by one; ` +
                `the other ${number(count)} are in pale bins of ${duration(lane.bin_us * 1000)}. `;
        }),
        unread > 0 &&
            `The figures count ${counted(unread, "pause")} that --min or -q kept off the timeline. `,
    ];
}

/** @param {Mark[]} marks */
function legend(marks) {
    const verdicts = new Set(marks.filter(mark => !["cycle", "lost", "finding"].includes(mark.lane))
        .map(mark => mark.verdict ?? UNKNOWN));
    const aborted = marks.some(mark => mark.lane === "cycle" && mark.kind === "aborted");
    return el("div", "legend", ...[...verdicts].map(verdictChip),
        aborted && el("span", "verdict aborted", el("b", ""), "aborted cycle"),
        el("span", "note hint", matchMedia("(pointer: coarse)").matches ?
            "Pinch to zoom · Drag to pan · Tap an event to open it" :
            "Drag to zoom · Shift-drag to pan · Ctrl-wheel · Click an event to open it"));
}

/**
 * The longest events of each sort that are in view.
 * @param {Process} process
 */
function eventLists(process) {
    const zoom = view.zoom;
    const marks = marksOf(process).filter(mark => !mark.bin && (!zoom || overlaps(mark, zoom)));
    /** @param {LaneName} lane @param {string} heading @param {number} first */
    const list = (lane, heading, first) => {
        const own = marks.filter(mark => mark.lane === lane);
        if (!own.length) return undefined;
        const section = card(`${heading}${zoom ? " in view" : ""}`,
            rowList(own, mark => OWN_ROW + keyOf(mark), markRow, first));
        section.classList.add(lane);
        return section;
    };
    return [list("pause", "Worst pauses", 8), list("stall", "Reported while still going", 3),
        list("alloc_stall", "Worst allocation stalls", 3), list("cycle", "Longest cycles", 3)];
}

/** @param {Process} process @param {HTMLElement} lists follows the view */
function timelineCard(process, lists) {
    const selection = el("div", "rows selection");
    const showSelected = (/** @type {Mark | undefined} */ mark) => fill(selection,
        mark && (mark.finding ? findingView(mark.finding, undefined) : markRow(mark, undefined)));
    const timeline = new Timeline(process, (zoom, gesture) => {
        changeView({zoom}, gesture);
        fill(lists, ...eventLists(process));
    }, mark => {
        changeView({event: mark && keyOf(mark)});
        // Only half, so that the timeline stays in sight too.
        if (showSelected(mark).firstChild) reveal(selection, 0.5);
    });
    view.zoom = timeline.draw(view.zoom ?? timeline.whole);
    timeline.plot.selected =
        view.event ? marksOf(process).find(mark => !mark.bin && keyOf(mark) === view.event) : undefined;
    showSelected(timeline.plot.selected);
    fill(lists, ...eventLists(process));
    return el("section", "card", el("div", "heading", el("h3", "", "Timeline"), timeline.controls),
        timeline.element, legend(marksOf(process)),
        el("p", "note omissions", ...omissions(process)), selection);
}

/** @param {Summary} summary */
function summaryTiles(summary) {
    /** @param {Tally | undefined} sum @param {string} noun @returns {[string, string | undefined]} */
    const tally = (sum, noun) => [counted(sum?.count ?? 0, noun), sum && duration(sum.total_ns)];
    const length = (/** @type {number | undefined} */ ns) => summary.pauses ? duration(ns) : undefined;
    const bytes = summary.allocated_bytes, seconds = (summary.traced_ns ?? 0) / 1e9;
    return facts("tiles", [
        ["Stopped", duration(summary.total_ns)],
        ["Of that, in the window",
            summary.in_window_ns === undefined ? undefined : duration(summary.in_window_ns)],
        [`Share of ${duration(summary.traced_ns)}`, share(summary.total_ns, summary.traced_ns)],
        ["Pauses", number(summary.pauses)], ["Median", length(summary.p50_ns)],
        ["p99", length(summary.p99_ns)], ["p99.9", length(summary.p999_ns)],
        ["Longest", length(summary.max_ns)],
        tally(summary.cycles, "cycle"), tally(summary.alloc_stalls, "alloc. stall"),
        ["Allocation", bytes !== undefined && seconds ? `${size(Math.round(bytes / seconds))}/s` : undefined],
        ["Lock waits", summary.lock_wait_ns === undefined ? undefined : duration(summary.lock_wait_ns)],
    ]);
}

/** @param {string} heading @param {Tally[]} rows @param {Child} [note] */
function tallyCard(heading, rows, note) {
    return rows.length > 0 && card(heading, table(["", "Count", "Total", "Longest"], rows, row => [
        el("span", "", row.cause ?? row.phase ?? row.flag ?? UNKNOWN, " ",
            el("span", "note", row.kind ?? (row.within && `in ${row.within}`))),
        number(row.count), duration(row.total_ns), duration(row.max_ns)]), note);
}

/**
 * The workers' total is left out, because the table has its parts.
 * @param {Tally[]} rows
 */
function phasesCard(rows) {
    const parts = rows.filter(row => row.phase !== WORKER_TOTAL);
    return tallyCard("Time by phase", parts, parts.length < rows.length &&
        el("p", "note", "A phase that workers share counts their mean time in each pause."));
}

/** @param {Process} process */
function locksCard(process) {
    const absent = process.lock_count - process.locks.length;
    return card("Contended locks",
        rowList(process.locks, lock => `${OWN_ROW}lock-${process.locks.indexOf(lock)}`, lockRow, 10),
        absent > 0 && el("p", "note", `The page had no room for ${counted(absent, "lock")} of this process.`),
        !process.lock_count && el("p", "note", "The recording has no lock waits for this process."));
}

/** @param {Process} process */
function processHeading({summary, attach, detach_reason}) {
    const container = attach?.container_name ?? attach?.container_id?.slice(0, 12);
    const about = joined(placeOf(summary), [attach?.runtime, attach?.runtime_version].join(" ").trim(),
        attach?.collector, podOf(attach), container && `container ${container}`,
        attach?.unit !== summary.workload && attach?.unit, detach_reason);
    const heading = el("h2", "", serviceOf(summary), " ",
        titled(el("span", "note", about), attach?.cgroup ?? ""));
    heading.tabIndex = -1;
    return heading;
}

/**
 * For a process whose findings are far down the list of all.
 * @param {Process} process
 */
function ownFindingsCard({findings}) {
    const leading = contents.processes.flatMap(process => process.findings).slice(0, LEADING_FINDINGS);
    const isBuried = contents.process_count > 1 && findings.some(each => !leading.includes(each));
    return isBuried && card("Its findings",
        rowList(findings, finding => `${OWN_ROW}finding-${findings.indexOf(finding)}`, findingView, 3));
}

/** @param {Process} process */
function processView(process) {
    const {summary, tables} = process, lists = el("div", "");
    return [
        processHeading(process), ...processNotices(process), summaryTiles(summary),
        timelineCard(process, lists), ownFindingsCard(process),
        Boolean(summary.pauses) && el("div", "columns",
            card("Why it was stopped", verdictTable(sumByName([summary.verdicts_ns ?? {}]))),
            card("Length of pauses", histogram(summary.histogram, "pause"))),
        lists, locksCard(process),
        el("div", "columns", tallyCard("Pauses by cause", tables?.by_cause ?? []),
            phasesCard(tables?.by_phase ?? []), tallyCard("Failures", summary.by_flag ?? [])),
        !tables && el("p", "note", "The page had no room for this process's tables of causes and phases."),
        tables?.shortened && el("p", "note", "These tables were cut short. The text report has them whole."),
    ];
}
