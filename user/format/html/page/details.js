// Rows that open to an event's explanation and phases, or to a lock's stacks.

const WORKER_MOMENTS = ["GC Worker Start", "GC Worker End"], WORKER_TOTAL = "GC Worker Total";

/** @param {string} role @param {Thread | undefined} thread */
function threadView(role, thread) {
    if (!thread) return el("div", "thread", el("h4", "", role), el("p", "unknown", UNKNOWN));
    const path = thread.path ? `(${thread.path})` : "";
    const blocked = thread.blocked_in && `blocked in ${thread.blocked_in}${path}`;
    const about = joined(thread.tid !== undefined && `tid ${thread.tid}`, blocked,
        thread.count !== undefined && `${counted(thread.count, "thread")} with this stack`);
    const frames = (thread.stack ?? []).map((frame, i) =>
        el("li", "", thread.lines?.[i] ? `${frame}:${thread.lines[i]}` : frame));
    return el("div", "thread", el("h4", "", role),
        el("p", "", el("strong", "", thread.name), " ", el("span", "note", about)),
        el("ol", "stack", ...frames, !frames.length && el("li", "unknown", "stack unknown"),
            thread.stack_truncated && el("li", "unknown", "… the stack goes on")));
}

/**
 * One column a worker.
 * @param {Phase} phase
 */
function workersView(phase) {
    const workers = phase.workers_ns ?? [], longest = Math.max(...workers.map(ns => ns ?? 0), 1);
    const column = (/** @type {number | null} */ ns, /** @type {number} */ i) => {
        const block = el("i", ns === null ? "absent" : "");
        block.style.height = `max(1px, ${100 * (ns ?? 0) / longest}%)`;
        return titled(block, `Worker ${i}: ${ns === null ? "took no part" : duration(ns)}`);
    };
    const figures = workers.length <= 4 ?
        workers.map(ns => ns === null ? "no part" : duration(ns)).join(", ") :
        `${duration(phase.min_ns)} to ${duration(phase.max_ns)}`;
    return el("div", "workers", el("div", "", ...workers.map(column)), figures);
}

/**
 * G1 lists its workers' total beside its parts. Here the parts go under it, as those of any phase do.
 * @param {Phase[]} phases
 */
function nestedUnderTotal(phases) {
    const total = phases.find(phase => phase.name === WORKER_TOTAL);
    if (!total) return phases;
    const isPart = (/** @type {Phase} */ phase) =>
        phase.workers_ns && phase.name !== WORKER_TOTAL && !WORKER_MOMENTS.includes(phase.name);
    return phases.filter(phase => !isPart(phase)).map(phase =>
        phase === total ? {...total, phases: [...phases.filter(isPart), ...total.phases ?? []]} : phase);
}

/** @param {Phase[]} phases @param {number} total_ns @returns {HTMLElement[]} */
function phaseRows(phases, total_ns, depth = 0) {
    return nestedUnderTotal(phases).flatMap(phase => {
        const counts = Object.entries(phase.counts ?? {}).filter(([, count]) => count)
            .map(([name, count]) => `${name} ${number(count)}`).join(", ");
        const name = el("td", "", phase.name);
        name.style.setProperty("--depth", String(depth));
        const moment = WORKER_MOMENTS.includes(phase.name), colour = depth ? "--faint" : "--accent";
        const row = el("tr", phase.ns < total_ns / 100 || moment ? "minor" : "", name,
            el("td", "", phase.workers_ns && el("small", "", "mean "),
                `${moment ? "at " : ""}${duration(phase.ns)}`),
            el("td", "", !moment && el("div", "bar", bar(phase.ns / total_ns, colour))),
            el("td", "", phase.workers_ns && workersView(phase)), el("td", "note", counts));
        return [row, ...phaseRows(phase.phases ?? [], total_ns, depth + 1)];
    });
}

/** @param {Phase[]} phases @param {number} total_ns */
function phaseTable(phases, total_ns) {
    const rows = phaseRows(phases, total_ns);
    const has = (/** @type {string} */ selector) => rows.some(row => row.querySelector(selector));
    const headings = ["Phase", "Time", "", has(".workers") ? "Each worker" : "",
        has(".note:not(:empty)") ? "Work items" : ""];
    return el("div", "",
        el("table", "phases", el("tr", "", ...headings.map(heading => el("th", "", heading))), ...rows),
        has(".workers") && el("p", "note", "Workers run side by side, so the time in their rows is the " +
            "mean of those that took part. An indented row is part of the one that it is under."));
}

/** @param {Detail} detail */
function detailFacts(detail) {
    /** @param {number | undefined} value @param {(value: number) => string} format */
    const ifKnown = (value, format) => value === undefined ? undefined : format(value);
    const heap = detail.heap_before_bytes ?? detail.heap_after_bytes;
    return facts("facts", [
        ["Began", timestamp(timeOf(detail))], ["Operation", detail.op], ["Cause", detail.cause],
        ["Log id", ifKnown(detail.gc_id, id => `GC(${id})`)], ["Generation", detail.generation],
        ["In phase", detail.phase], ["Time to safepoint", ifKnown(detail.ttsp_ns, duration)],
        ["Heap", ifKnown(heap, () => `${size(detail.heap_before_bytes)} → ${size(detail.heap_after_bytes)}`)],
        ["Promoted", ifKnown(detail.promoted_bytes, size)], ["GC CPU", ifKnown(detail.cpu_ns, duration)],
        ["User, system CPU", ifKnown(detail.user_ns, ns => `${duration(ns)}, ${duration(detail.sys_ns)}`)],
        ["GC threads were using", ifKnown(detail.gc_cpu_cores, cores => `${cores} cores`)],
        ["Threads not shown", ifKnown(detail.threads_omitted, String)],
        ["Its pauses", ifKnown(detail.pauses, count => `${count}, for ${duration(detail.pause_total_ns)}`)],
    ]);
}

/** @param {Excerpt} record */
function shortenedNote(record) {
    return record.shortened &&
        el("p", "note", "Long texts or lists were cut here. The recording has them whole.");
}

/** @param {Mark} mark @returns {Child[]} */
function markBody(mark) {
    const detail = mark.detail;
    if (!detail) {
        return [el("p", "note", "Only the longest events keep their details on this page. For this one, " +
            "run gcpausesnoop report with --since and --until around it.")];
    }
    const parts = sumByName([detail.why?.parts_ns ?? {}]);
    const blamed = detail.why?.thread;
    const threads = [
        blamed && threadView("Thread to blame", blamed), detail.thread && threadView("Thread", detail.thread),
        detail.requester && threadView("Asked for by", detail.requester),
        detail.waiter && threadView("Waiter", detail.waiter),
        detail.lock && threadView("Holder", detail.holder),
        ...(detail.threads ?? []).filter(thread => !blamed || thread.tid !== blamed.tid)
            .map(thread => threadView("Thread", thread)),
    ];
    return [
        detail.why?.text && el("p", "why", detail.why.text), detailFacts(detail),
        el("div", "columns", parts.length > 0 && el("div", "", el("h4", "", "Where the time went"),
            verdictTable(parts)), ...threads),
        detail.phases && phaseTable(detail.phases, mark.ns), shortenedNote(detail),
    ];
}

/** @param {Mark} mark */
function markLength(mark) {
    return `${mark.lane === "stall" || mark.detail?.unfinished ? "≥ " : ""}${duration(mark.ns)}`;
}

/**
 * @param {Mark} mark @param {string | undefined} key
 * @param {Child} [owner] the process, in a list that mixes them
 */
function markRow(mark, key, owner) {
    const flags = [...mark.detail?.unfinished ? ["unfinished"] : [], ...mark.detail?.flags ?? []]
        .map(flag => el("span", "flag", flag));
    return expandable(key, [
        el("strong", "length", markLength(mark)), el("span", "time", clockTime(mark.begin_us)), owner,
        el("span", "title", mark.title ?? LANE_NOUNS[mark.lane], " ", el("span", "note", mark.kind),
            ...flags),
        mark.lane !== "cycle" && verdictChip(mark.verdict),
    ], () => markBody(mark));
}

/** @param {ContendedLock} lock @param {string} key @param {Child} [owner] */
function lockRow(lock, key, owner) {
    const threads = lock.waiters !== undefined &&
        `${lock.waiters_is_lower_bound ? "at least " : ""}${counted(lock.waiters, "thread")}`;
    return expandable(key, [
        el("strong", "length", duration(lock.total_ns)), owner,
        el("span", "title", lock.lock ?? "unknown lock", " ",
            el("span", "note", joined(lock.kind, lock.taken_in && `in ${lock.taken_in}`)),
            lock.logging && el("span", "flag", "logging")),
        el("span", "note", joined(lock.waits !== undefined && counted(lock.waits, "wait"), threads,
            `longest ${duration(lock.max_ns)}`)),
    ], () => [
        lock.cure &&
            el("p", "why", `${lock.log ? `This lock belongs to ${lock.log}` : "Cure"}: ${lock.cure}.`),
        el("div", "columns", threadView("Typical waiter", lock.waiter),
            threadView("Typical holder", lock.holder)),
        el("h4", "", "Length of waits"), histogram(lock.histogram, "wait"), shortenedNote(lock),
    ]);
}

/**
 * An open row is listed however far down it comes.
 * @template T @param {T[]} items @param {(item: T) => string} keyOfRow
 * @param {(item: T, key: string) => HTMLElement} rowOf
 */
function rowList(items, keyOfRow, rowOf, first = 8) {
    const rows = el("div", "rows"), open = new Set(view.open);
    return el("div", "", rows, paged(rows, items, item => rowOf(item, keyOfRow(item)), first,
        item => open.size > 0 && open.has(keyOfRow(item))));
}
