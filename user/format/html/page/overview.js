// All processes together: the headline, and the worst pauses and locks among them.

/** @param {Excerpt} record @param {Process | undefined} process @param {Choose} choose */
function ownerLink(record, process, choose) {
    const name = serviceOf(process?.summary ?? record);
    return titled(el("span", "owner", process ? button(name, () => choose(process), "link") : name, " ",
        el("span", "note", `on ${record.host}`)), placeOf(record));
}

/** @param {Detail} pause */
function processOf(pause) {
    return contents.processes.find(process => process.id === pause.process);
}

/** @param {Choose} choose */
function fleetView(choose) {
    const summaries = contents.fleet ? [contents.fleet] : contents.processes.map(process => process.summary);
    const locks = contents.processes.flatMap(process => process.locks.map(lock => ({lock, process})))
        .sort((a, b) => b.lock.total_ns - a.lock.total_ns);
    const pauses = rowList(contents.worst_pauses, pause => `${pause.process}-${keyOf(markOf(pause))}`,
        (pause, key) => markRow(markOf(pause), key, ownerLink(pause, processOf(pause), choose)));
    return [
        el("h2", "", "All processes"), contents.fleet && summaryTiles(contents.fleet),
        el("div", "columns",
            card("Why they were stopped", verdictTable(sumByName(summaries.map(s => s.verdicts_ns ?? {})))),
            card("Length of pauses", histogram(summaries.flatMap(s => s.histogram), "pause"))),
        contents.worst_pauses.length > 0 && card("Worst pauses", pauses),
        locks.length > 0 && card("Worst locks",
            rowList(locks, ({lock, process}) => `${process.id}-lock-${process.locks.indexOf(lock)}`,
                ({lock, process}, key) => lockRow(lock, key, ownerLink(process.summary, process, choose)))),
    ];
}

/**
 * A collector that barely pauses can still hold threads up for long.
 * @param {number} longest_pause_ns
 */
function stallsSentence(longest_pause_ns) {
    const [worst] = contents.processes
        .flatMap(({summary}) => summary.alloc_stalls ? [{summary, stalls: summary.alloc_stalls}] : [])
        .filter(({summary, stalls}) => stalls.total_ns > Math.max(summary.total_ns ?? 0, longest_pause_ns))
        .sort((a, b) => b.stalls.total_ns - a.stalls.total_ns);
    return worst && el("p", "", "Threads of ", el("strong", "", serviceOf(worst.summary)),
        ` on ${worst.summary.host} waited for memory for `, el("strong", "", duration(worst.stalls.total_ns)),
        ` in all, in ${counted(worst.stalls.count, "allocation stall")}.`);
}

/** The sentence that a post-mortem starts from. */
function headline() {
    const stalls = contents.processes.flatMap(process => {
        const mark = unfinishedPause(process);
        return mark ? [{mark, owner: /** @type {Excerpt} */ (process.summary)}] : [];
    });
    const pauses = contents.worst_pauses.map(pause =>
        ({mark: markOf(pause), owner: processOf(pause)?.summary ?? pause}));
    const [worst] = [...stalls, ...pauses].sort((a, b) => b.mark.ns - a.mark.ns);
    const waits = stallsSentence(worst?.mark.ns ?? 0);
    if (!worst) return waits && el("div", "headline", waits);
    const {mark, owner} = worst;
    const element = el("div", "headline", waits,
        el("p", "", "The longest pause stopped ", el("strong", "", serviceOf(owner)),
            ` on ${owner.host} for `, el("strong", "", markLength(mark)),
            ` at ${clockTime(mark.begin_us)}. `, verdictChip(mark.verdict)),
        el("p", "note", mark.detail?.why?.text));
    element.style.borderColor = `var(${verdictColour(mark.verdict)})`;
    return element;
}

function skipsNotice() {
    const {skips, skip_count} = contents;
    if (!skip_count) return undefined;
    const rows = el("div", "");
    const row = (/** @type {Attach} */ skip) =>
        el("p", "", el("strong", "", serviceOf(skip)), ` (${placeOf(skip)}): ${skip.reason}`);
    return el("div", "notice", el("strong", "", `${counted(skip_count, "process")} could not be traced`),
        skips.length < skip_count && `, of which ${number(skips.length)} are listed`,
        rows, paged(rows, skips, row, 3));
}
