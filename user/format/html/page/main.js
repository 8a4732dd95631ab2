// Puts the page together. The address's fragment names the chosen process, so that a link can.

function chosenProcess() {
    return contents.processes.find(process => location.hash === `#process-${process.id}`) ??
        contents.processes[0];
}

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
    const chosen = el("section", "process");
    const showChosen = () => {
        const process = chosenProcess();
        if (!process) return;
        fill(chosen, ...processView(process));
        document.querySelectorAll(".ranking tbody tr").forEach(row =>
            row.classList.toggle("chosen", row.getAttribute("data-id") === String(process.id)));
    };
    /** @type {Choose} */
    const choose = process => {
        history.replaceState(null, "", `#process-${process.id}`);
        showChosen();
        chosen.scrollIntoView();
    };
    const shown = contents.processes.length, many = contents.process_count > 1;
    document.body.append(el("main", "", pageHeader(), findingsCard(choose), headline(),
        !contents.process_count && el("p", "notice", "The recording has no traced process."),
        shown < contents.process_count && el("p", "notice", `The page had room for the ${number(shown)} ` +
            "worst processes" +
            (contents.fleet ? "" : ", and its charts add up only those") + ". Choose others with -p or -n."),
        ...lossNotices(many || hasOtherLosses() ? contents.lost : {}), skipsNotice(),
        many && rankingCard(choose), chosen, many && el("section", "fleet", ...fleetView(choose)),
        el("footer", "note",
            `gcpausesnoop ${contents.version} · Times are UTC · This page uses no network`)));
    showChosen();
    addEventListener("hashchange", showChosen);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
        document.querySelectorAll("canvas").forEach(canvas => canvas.dispatchEvent(new Event("theme"))));
}

/** Whether something was lost that the first process's own notice would not tell of. */
function hasOtherLosses() {
    return JSON.stringify(contents.lost) !== JSON.stringify(contents.processes[0]?.lost);
}

showPage();
