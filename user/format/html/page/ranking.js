// The table of processes, which sorts, filters and chooses one.

/** @typedef {(process: Process) => void} Choose */

const RANKS = new Map(contents.processes.map((process, i) => [process, i + 1]));

/**
 * A column of figures, which sorts the highest first.
 * @param {string} key @param {string} heading
 * @param {(summary: Summary) => number | undefined} value @param {(summary: Summary) => string} text
 * @param {string} [noun]
 * @returns {Column & {text: (summary: Summary) => string}}
 */
function figureColumn(key, heading, value, text, noun = heading.toLowerCase()) {
    return {key, heading, value: process => value(process.summary), text, descends: true,
        orders: [`by ${noun}, highest first`, `by ${noun}, lowest first`]};
}

/** @param {number | undefined} ns */
function durationIfSeen(ns) {
    return ns === undefined ? "none seen" : duration(ns);
}

const FIGURE_COLUMNS = [
    figureColumn("stopped", "Stopped", s => s.total_ns, s => duration(s.total_ns), "time stopped"),
    figureColumn("share", "Share",
        s => s.total_ns !== undefined && s.traced_ns ? s.total_ns / s.traced_ns : undefined,
        s => share(s.total_ns, s.traced_ns), "share of time stopped"),
    figureColumn("pauses", "Pauses", s => s.pauses, s => number(s.pauses), "number of pauses"),
    figureColumn("p99", "p99", s => s.pauses === 0 ? 0 : s.p99_ns,
        s => s.pauses === 0 ? "none" : duration(s.p99_ns)),
    figureColumn("longest", "Longest", s => s.pauses === 0 ? 0 : s.max_ns,
        s => s.pauses === 0 ? "none" : duration(s.max_ns), "longest pause"),
    figureColumn("stalls", "Alloc. stalls", s => s.alloc_stalls?.total_ns ?? 0,
        s => durationIfSeen(s.alloc_stalls?.total_ns), "allocation stalls"),
    figureColumn("locks", "Lock waits", s => s.lock_wait_ns ?? 0, s => durationIfSeen(s.lock_wait_ns)),
];

/** @type {Column[]} */
const COLUMNS = [
    {key: "rank", heading: "Rank", value: process => RANKS.get(process),
        orders: ["worst first", "worst last"]},
    {key: "name", heading: "Process", value: process => serviceOf(process.summary),
        orders: ["by name, A to Z", "by name, Z to A"]},
    ...FIGURE_COLUMNS,
];

function sortedColumn() {
    return COLUMNS.find(column => column.key === view.sort) ?? COLUMNS[0];
}

function sortDescends() {
    return Boolean(sortedColumn().descends) !== view.reversed;
}

/**
 * Every word must be somewhere in what is known of the process.
 * @param {Process} process @param {string} filter
 */
function matches({summary, attach, findings}, filter) {
    const known = [serviceOf(summary), placeOf(summary), attach?.runtime, attach?.runtime_version,
        attach?.collector, attach?.unit, attach?.container_name, podOf(attach),
        ...findings.flatMap(finding => [finding.finding, findingTitle(finding)]),
    ].join(" ").toLowerCase();
    // Most short words and numbers are somewhere in some container's 64 digits.
    return filter.toLowerCase().split(/\s+/).every(word =>
        known.includes(word) || (word.length >= 6 && attach?.container_id?.startsWith(word)));
}

/** In the order of the table, where an unknown figure is last either way. */
function listedProcesses(filter = view.filter) {
    const {value} = sortedColumn(), sign = sortDescends() ? -1 : 1;
    const names = new Intl.Collator("en", {numeric: true});
    return contents.processes.filter(process => matches(process, filter)).sort((left, right) => {
        const a = value(left), b = value(right);
        if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
        return sign * (typeof a === "string" ? names.compare(a, String(b)) : a - Number(b));
    });
}

/** The process to show under a filter: the chosen one, unless the filter hides it. */
function processUnder(filter = view.filter) {
    return view.process && matches(view.process, filter) ? view.process : listedProcesses(filter)[0];
}

/** @param {Process} process */
function warningsOf(process) {
    return [
        process.findings[0] && findingTitle(process.findings[0]),
        unfinishedPause(process) && "stalled", process.summary.lost_events && "lost events",
        process.summary.alloc_stalls && process.findings[0]?.finding !== "allocation_stalls" &&
            "alloc. stalls",
        process.attach?.missing?.length && "partial",
    ].map(word => word ? el("span", "flag", word) : undefined);
}

/** @param {Process} process @param {Powers} powers @param {Choose} choose */
function rankingRow(process, powers, choose) {
    const summary = process.summary;
    const figures = FIGURE_COLUMNS.map(({heading, text}) => {
        const cell = el("td", /\d/.test(text(summary)) ? "figure" : "figure unknown", text(summary));
        cell.dataset.heading = heading;
        return cell;
    });
    const row = el("tr", "", el("td", "rank note", number(RANKS.get(process))),
        el("td", "who", el("button", "link", serviceOf(summary)), ...warningsOf(process),
            el("div", "note", joined(placeOf(summary), process.attach?.collector ?? process.attach?.runtime,
                podOf(process.attach)))),
        ...figures, el("td", "shares", verdictBar(sumByName([summary.verdicts_ns ?? {}]))),
        el("td", "history", sparkline(process, powers)));
    row.dataset.id = String(process.id);
    row.addEventListener("click", () => choose(process));
    return row;
}

class Ranking {
    /** @param {Choose} choose @param {() => void} onFilter */
    constructor(choose, onFilter) {
        this.choose = choose;
        this.powers = powersAround(contents.processes.flatMap(({summary}) =>
            [summary.max_ns ?? 1e6, summary.alloc_stalls?.max_ns ?? 1e6, 1e5]));
        this.title = el("h3", "");
        this.body = el("tbody", "");
        this.footer = el("div", "");
        this.count = el("span", "note count");
        this.count.setAttribute("role", "status");
        this.search = Object.assign(el("input", ""),
            {type: "search", placeholder: "Name, workload, pid, host, collector", ariaLabel: "Filter"});
        this.search.addEventListener("input", () => {
            const filter = this.search.value;
            changeView({filter, process: processUnder(filter) ?? view.process}, "filter");
            this.show();
            onFilter();
        });
        this.headings = COLUMNS.map(column => el("th", "", button(column.heading, () => {
            changeView({sort: column.key, reversed: column === sortedColumn() && !view.reversed});
            this.show();
        })));
        this.headings[0].className = "rank";
        this.headings[1].className = "who";
        titled(this.headings[0], "By findings, then by time lost to pauses, allocation stalls and locks");
        const length = duration((wholeSpan.end_us - wholeSpan.begin_us) * 1000);
        const head = el("tr", "", ...this.headings, el("th", "shares", "Verdicts"),
            el("th", "history", `Pauses and stalls over ${length}`));
        this.element = el("section", "card processes",
            el("div", "heading", this.title, el("div", "controls", this.count, this.search)),
            el("table", "ranking", el("thead", "", head), this.body), this.footer);
        this.show();
    }

    show() {
        const listed = listedProcesses(), sorted = sortedColumn();
        if (this.search.value !== view.filter) this.search.value = view.filter;
        fill(this.title, `Processes, ${sorted.orders[Number(view.reversed)]}`);
        fill(this.count, view.filter && `${number(listed.length)} of ${number(contents.processes.length)}`);
        this.headings.forEach((heading, i) => COLUMNS[i] === sorted ?
            heading.setAttribute("aria-sort", sortDescends() ? "descending" : "ascending") :
            heading.removeAttribute("aria-sort"));
        const rowOf = (/** @type {Process} */ process) => rankingRow(process, this.powers, this.choose);
        fill(this.footer, paged(this.body, listed, rowOf, 10, process => process === view.process),
            !listed.length && el("p", "note", "No process matches."));
        this.markChosen();
    }

    /** Returns whether the chosen process has a row. */
    markChosen() {
        return [...this.body.rows].filter(row => {
            const chosen = row.dataset.id === String(view.process?.id);
            row.setAttribute("aria-current", String(chosen));
            return row.classList.toggle("chosen", chosen);
        }).length > 0;
    }
}
