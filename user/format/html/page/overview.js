// All processes: their ranking, and the worst pauses and locks among them.

/** @typedef {(process: Process) => void} Choose */

/** @type {[string, (summary: Summary) => number | undefined, (summary: Summary) => string][]} */
const RANKINGS = [
    ["Stopped", s => s.total_ns, s => duration(s.total_ns)],
    ["Share", s => (s.total_ns ?? 0) / (s.traced_ns || Infinity), s => share(s.total_ns, s.traced_ns)],
    ["Pauses", s => s.pauses, s => number(s.pauses)],
    ["p99", s => s.p99_ns, s => s.pauses === 0 ? "none" : duration(s.p99_ns)],
    ["Longest", s => s.max_ns, s => s.pauses === 0 ? "none" : duration(s.max_ns)],
    ["Lock waits", s => s.lock_wait_ns,
        s => s.lock_wait_ns === undefined ? "none seen" : duration(s.lock_wait_ns)],
];

/** @param {Process} process */
function warningsOf(process) {
    return [
        process.findings[0] && findingTitle(process.findings[0]),
        unfinishedPause(process) && "stalled", process.summary.lost_events && "lost events",
        process.summary.alloc_stalls && "alloc. stalls", process.attach?.missing?.length && "partial",
    ].map(word => word ? el("span", "flag", word) : undefined);
}

/** @param {Process} process @param {Powers} powers @param {Choose} choose */
function rankingRow(process, powers, choose) {
    const summary = process.summary;
    const row = el("tr", "",
        el("td", "", el("button", "link", summary.name ?? UNKNOWN), ...warningsOf(process),
            el("div", "note",
                joined(placeOf(summary), process.attach?.collector ?? process.attach?.runtime))),
        ...RANKINGS.map(([, , text]) => el("td", /\d/.test(text(summary)) ? "" : "unknown", text(summary))),
        el("td", "", verdictBar(sumByName([summary.verdicts_ns ?? {}]))),
        el("td", "", sparkline(process, powers)));
    row.dataset.id = String(process.id);
    row.classList.toggle("chosen", process === chosenProcess());
    row.addEventListener("click", () => choose(process));
    return row;
}

/** @param {Choose} choose */
function rankingCard(choose) {
    const powers = powersAround(contents.processes.flatMap(({summary}) => [summary.max_ns ?? 1e6, 1e5]));
    const body = el("tbody", ""), footer = el("div", ""), search = el("input", "");
    let ranked = contents.processes;
    const show = () => {
        const wanted = search.value.toLowerCase();
        const rows = ranked.filter(({summary}) =>
            `${summary.name} ${placeOf(summary)}`.toLowerCase().includes(wanted));
        fill(footer, paged(body, rows, process => rankingRow(process, powers, choose), 10),
            !rows.length && el("p", "note", "No process matches."));
    };
    const headings = RANKINGS.map(([name, key]) => el("th", "", button(name, () => {
        ranked = [...contents.processes].sort((a, b) => (key(b.summary) ?? -1) - (key(a.summary) ?? -1));
        headings.forEach(heading => heading.classList.toggle("sorted", heading.textContent === name));
        show();
    })));
    Object.assign(search,
        {type: "search", placeholder: "Name, pid or host", ariaLabel: "Filter", oninput: show});
    show();
    const head = el("tr", "", el("th", "", "Process"), ...headings, el("th", "", "Verdicts"),
        el("th", "", `Pauses over ${duration((wholeSpan.end_us - wholeSpan.begin_us) * 1000)}`));
    return card("Processes, worst first", contents.processes.length > 10 && el("div", "controls", search),
        el("table", "ranking", el("thead", "", head), body), footer);
}

/** @param {Excerpt} record @param {Process | undefined} process @param {Choose} choose */
function ownerLink(record, process, choose) {
    const name = record.name ?? UNKNOWN;
    return titled(el("span", "owner", process ? button(name, () => choose(process), "link") : name, " ",
        el("span", "note", record.host)), placeOf(record));
}

/** @param {Choose} choose */
function fleetView(choose) {
    const summaries = contents.fleet ? [contents.fleet] : contents.processes.map(process => process.summary);
    const locks = contents.processes.flatMap(process => process.locks.map(lock => ({lock, process})))
        .sort((a, b) => b.lock.total_ns - a.lock.total_ns);
    const pauseRow = (/** @type {Detail} */ pause) => markRow(markOf(pause),
        ownerLink(pause, contents.processes.find(process => process.id === pause.process), choose));
    return [
        el("h2", "", "All processes"), contents.fleet && summaryTiles(contents.fleet),
        el("div", "columns",
            card("Why they were stopped", verdictTable(sumByName(summaries.map(s => s.verdicts_ns ?? {})))),
            card("Length of pauses", histogram(summaries.flatMap(s => s.histogram), "pause"))),
        contents.worst_pauses.length > 0 && card("Worst pauses", rowList(contents.worst_pauses, pauseRow)),
        locks.length > 0 && card("Worst locks", rowList(locks, ({lock, process}) =>
            lockRow(lock, ownerLink(process.summary, process, choose)))),
    ];
}

/** The sentence that a post-mortem starts from. */
function headline() {
    const stalls = contents.processes.flatMap(process => {
        const mark = unfinishedPause(process);
        return mark ? [{mark, owner: /** @type {Excerpt} */ (process.summary)}] : [];
    });
    const [worst] = [...stalls, ...contents.worst_pauses.map(pause => ({mark: markOf(pause), owner: pause}))]
        .sort((a, b) => b.mark.ns - a.mark.ns);
    if (!worst) return undefined;
    const {mark, owner} = worst;
    const element = el("div", "headline",
        el("p", "", "The longest pause stopped ", el("strong", "", owner.name ?? UNKNOWN),
            ` on ${owner.host} for `, el("strong", "", markLength(mark)),
            ` at ${timestamp(mark.begin_us).slice(11, 23)}. `, verdictChip(mark.verdict)),
        el("p", "note", mark.detail?.why?.text));
    element.style.borderColor = `var(${verdictColour(mark.verdict)})`;
    return element;
}

function skipsNotice() {
    const {skips, skip_count} = contents;
    if (!skip_count) return undefined;
    const row = (/** @type {Attach} */ skip) =>
        el("p", "", el("strong", "", skip.name ?? UNKNOWN), ` (${placeOf(skip)}): ${skip.reason}`);
    return el("div", "notice", el("strong", "", `${counted(skip_count, "process")} could not be traced`),
        skips.length < skip_count && `, of which ${number(skips.length)} are listed`, rowList(skips, row, 3));
}
