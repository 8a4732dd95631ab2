// What was wrong, who did it and what to do.

const LEADING_FINDINGS = 5;

/** @param {Finding} finding */
function findingTitle(finding) {
    return finding.finding.replace(/_/g, " ");
}

/** @param {Finding} finding @param {string | undefined} key @param {Child} [owner] */
function findingView(finding, key, owner) {
    const threads = () => [el("div", "columns", ...finding.threads.map(each => threadView("To blame", each)),
        finding.waiter && threadView("Typical waiter", finding.waiter)), shortenedNote(finding)];
    const when = `${finding.state === "ended" ? "at" : "since"} ${clockTime(timeOf(finding), 0)}`;
    return el("div", `finding ${finding.severity === "critical" ? "critical" : "warning"}`,
        el("p", "", el("strong", "", findingTitle(finding)), " ", owner, " ", el("span", "note", when)),
        el("p", "", finding.text), finding.cure && el("p", "", el("strong", "", "Next: "), finding.cure),
        (finding.threads.length > 0 || finding.waiter) &&
            expandable(key, [el("span", "", "Threads")], threads));
}

/** @param {Process[]} processes */
function nothingWrong(processes) {
    const features =
        new Set(processes.flatMap(({summary}) => summary.unwatched ?? []).map(each => each.feature));
    return el("p", "healthy", el("strong", "", features.size ? "Nothing wrong was seen. " : "Nothing wrong."),
        features.size > 0 && `Not watched: ${[...features].join(", ")}.`);
}

/**
 * The processes come worst first, and so do the findings of each.
 * @param {Choose} choose
 */
function findingsCard(choose) {
    const {processes} = contents, many = contents.process_count > 1;
    const all = processes.flatMap(process => process.findings.map(finding => ({finding, process})));
    const absent = processes.reduce((sum, process) => sum + process.finding_count, 0) - all.length;
    if (!all.length && !absent) return processes.length > 0 && card("Findings", nothingWrong(processes));
    return card("Findings",
        rowList(all, ({finding, process}) => `${process.id}-finding-${process.findings.indexOf(finding)}`,
            ({finding, process}, key) =>
                findingView(finding, key, many && ownerLink(process.summary, process, choose)),
            LEADING_FINDINGS),
        absent > 0 && el("p", "note", `The page had no room for ${counted(absent, "finding")}.`));
}

/** @param {Finding} finding @returns {Mark} */
function findingMark(finding) {
    const begin_us = timeOf(finding), ns = finding.elapsed_ns ?? 0;
    return {lane: "finding", begin_us, end_us: begin_us + ns / 1000, ns, finding,
        title: findingTitle(finding), kind: finding.severity};
}
