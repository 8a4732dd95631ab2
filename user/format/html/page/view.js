// What the reader has chosen. It lives in the address's fragment, so that a link, a reload and Back keep it.

const GESTURE_MS = 1000, REWRITE_MS = 300;
/** Begins the keys of the rows that belong to the chosen process. */
const OWN_ROW = "own-";

/**
 * Anyone may have written the address, so what names nothing on the page is ignored where it is used.
 * @returns {View}
 */
function readView() {
    const fields = new URLSearchParams(location.hash.slice(1).replace(/^process-/, "process="));
    const [process, begin_us, end_us] =
        ["process", "from", "to"].map(name => Number(fields.get(name) || NaN));
    return {
        process: contents.processes.find(each => each.id === process),
        zoom: [begin_us, end_us].every(Number.isSafeInteger) && begin_us < end_us ?
            {begin_us, end_us} : undefined,
        event: fields.get("event") ?? undefined, open: fields.getAll("open"),
        sort: fields.get("sort") ?? undefined, reversed: fields.get("order") === "reversed",
        filter: fields.get("filter") ?? "",
    };
}

let view = readView();

function fragmentOfView() {
    const {process, zoom, event, open, sort, reversed, filter} = view;
    const fields = new URLSearchParams();
    const values = {process: process?.id, filter, sort, order: reversed ? "reversed" : "",
        from: zoom && Math.round(zoom.begin_us), to: zoom && Math.round(zoom.end_us), event};
    for (const [name, value] of Object.entries(values)) {
        if (value !== undefined && value !== "") fields.set(name, String(value));
    }
    open.forEach(key => fields.append("open", key));
    return `#${fields}`;
}

/** The latest change, and the timer that has yet to write it. */
const lastChange = {gesture: "", at_ms: 0, timer: 0};

/** @param {"pushState" | "replaceState"} how */
function writeView(how) {
    clearTimeout(lastChange.timer);
    lastChange.timer = 0;
    if (fragmentOfView() !== location.hash) history[how](null, "", fragmentOfView());
}

/**
 * Notes a change that the caller shows. A run of one gesture, such as typing, is one step for Back, and is
 * written only now and then, because browsers ration a page's changes to its history.
 * @param {Partial<View>} changes
 */
function changeView(changes, gesture = "") {
    const continues = gesture && gesture === lastChange.gesture &&
        performance.now() - lastChange.at_ms < GESTURE_MS;
    if (!continues && lastChange.timer) writeView("replaceState");
    if (changes.process && changes.process !== view.process) {
        view = {...view, zoom: undefined, event: undefined,
            open: view.open.filter(key => !key.startsWith(OWN_ROW))};
    }
    view = {...view, ...changes};
    Object.assign(lastChange, {gesture, at_ms: performance.now()});
    if (!continues) writeView("pushState");
    else if (!lastChange.timer) lastChange.timer = setTimeout(() => writeView("replaceState"), REWRITE_MS);
}

/**
 * Calls `show` after Back, Forward or an edit of the address.
 * @param {() => void} show
 */
function followAddress(show) {
    addEventListener("popstate", () => {
        clearTimeout(lastChange.timer);
        Object.assign(lastChange, {gesture: "", timer: 0});
        view = readView();
        show();
    });
}
