// Puts the page together, as the view has it.

function pageHeader() {
    const hosts = new Set(contents.processes.map(process => process.summary.host));
    const partial = contents.processes.length < contents.process_count;
    const where = hosts.size === 1 ? [...hosts][0] : counted(hosts.size, "host");
    const about = contents.processes.length ? joined(spanText(wholeSpan),
        `${counted(contents.process_count, "process")} on ${partial ? "at least " : ""}${where}`,
        contents.pause_count > 0 &&
            `${counted(contents.pause_count, "pause")}, ${duration(contents.stopped_ns)} in all`) : "";
    document.title = visible(joined("Pause report", about));
    return el("header", "", el("h1", "", "Pause report"), el("span", "note", about));
}

function showPage() {
    const shown = contents.processes.length, many = contents.process_count > 1;
    if (!many) view.filter = "";
    const process = processUnder() ?? view.process;
    if (view.process && view.process !== process) view.zoom = view.event = undefined;
    view.process = process;
    const chosen = el("section", "process");
    /** @type {Process | undefined} */
    let showing;
    const showChosen = () => {
        const wanted = processUnder();
        if (wanted !== showing) fill(chosen, ...wanted ? processView(wanted) : []);
        showing = wanted;
    };
    /** @type {Choose} */
    const choose = process => {
        changeView({process, filter: matches(process, view.filter) ? view.filter : ""});
        if (ranking && !ranking.markChosen()) ranking.show();
        showChosen();
        chosen.scrollIntoView();
        chosen.querySelector("h2")?.focus({preventScroll: true});
    };
    const ranking = many && new Ranking(choose, showChosen);
    showChosen();
    fill(page, pageHeader(), findingsCard(choose), headline(),
        !contents.process_count &&
            el("p", "notice", "The recording, or the part that was asked for, has no traced process."),
        shown < contents.process_count && el("p", "notice", `The page had room for the ${number(shown)} ` +
            "worst processes" +
            (contents.fleet ? "" : ", and its charts add up only those") +
            ". Choose others with -p, -n or -w."),
        ...lossNotices(many || hasOtherLosses() ? contents.lost : {}), skipsNotice(),
        ranking && ranking.element, chosen, many && el("section", "fleet", ...fleetView(choose)),
        el("footer", "note",
            `gcpausesnoop ${contents.version} · Times are UTC · This page uses no network`));
}

/** A link leads to what its sender had open. After a reload or Back, the browser knows where to scroll. */
function scrollToLinked() {
    const [arrival] = performance.getEntriesByType("navigation");
    if (arrival instanceof PerformanceNavigationTiming && arrival.type !== "navigate") return;
    const selection = page.querySelector(".selection:not(:empty)"), row = page.querySelector("details[open]");
    if (view.zoom || (view.process !== contents.processes[0] && !view.filter && !view.sort)) {
        page.querySelector(".process")?.scrollIntoView();
    }
    if (selection) reveal(selection, 0.5);
    else row?.scrollIntoView({block: "nearest"});
}

/** Whether something was lost that the first process's own notice would not tell of. */
function hasOtherLosses() {
    return JSON.stringify(contents.lost) !== JSON.stringify(contents.processes[0]?.lost);
}

const page = document.body.appendChild(el("main", ""));
showPage();
scrollToLinked();
followAddress(showPage);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
    document.querySelectorAll("canvas").forEach(canvas => canvas.dispatchEvent(new Event("theme"))));
