// Draws a process's marks on a canvas: pauses as tall as they are long, over a row for each other sort.

const GUTTER_PX = 92, PAUSES_TOP_PX = 8, PAUSES_PX = 160, ROW_PX = 12, THINNEST_PX = 2;
const AXIS_PX = spansDays ? 35 : 22, MAX_ROWS_IN_LANE = 4;

/** @type {[LaneName, string][]} */
const LOWER_LANES = [["finding", "Findings"], ["cycle", "Cycles"], ["alloc_stall", "Alloc. stalls"],
    ["stall", "Still going"], ["lost", "Lost events"]];

/**
 * Gives events that overlap different rows, while there are rows.
 * @param {Mark[]} marks
 */
function assignRows(marks) {
    /** @type {number[]} */
    const ends = [];
    for (const mark of marks.filter(each => !each.bin).sort((a, b) => a.begin_us - b.begin_us)) {
        const vacant = ends.findIndex(end_us => end_us <= mark.begin_us);
        mark.row = vacant >= 0 ? vacant : Math.min(ends.length, MAX_ROWS_IN_LANE - 1);
        ends[mark.row] = Math.max(ends[mark.row] ?? 0, mark.end_us);
    }
    return Math.max(ends.length, 1);
}

/** @param {Mark} mark */
function markColour(mark) {
    if (mark.lane === "lost") return "--alarm";
    if (mark.finding) return mark.kind === "critical" ? "--alarm" : "--warning";
    if (mark.lane === "cycle") return mark.kind === "aborted" ? "--aborted" : "--cycle";
    return verdictColour(mark.verdict);
}

/** Looks CSS variables up once for each drawing. */
function palette() {
    const style = getComputedStyle(document.documentElement), colours = new Map();
    return (/** @type {string} */ name) =>
        colours.get(name) ?? colours.set(name, style.getPropertyValue(name)).get(name);
}

/**
 * Sizes a canvas for the screen, and clears it.
 * @param {HTMLCanvasElement} canvas
 */
function penFor(canvas) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
}

/**
 * Calls `draw` once the canvas has a size, and after its size or the theme changes.
 * @param {HTMLCanvasElement} canvas @param {() => void} draw
 */
function keepDrawn(canvas, draw) {
    new ResizeObserver(draw).observe(canvas);
    canvas.addEventListener("theme", draw);
}

/**
 * The powers of ten that hold these pauses.
 * @param {number[]} lengths_ns
 */
function powersAround(lengths_ns) {
    const most = Math.ceil(Math.log10(lengths_ns.reduce((a, b) => Math.max(a, b), 1e6)));
    const least = Math.floor(Math.log10(lengths_ns.reduce((a, b) => Math.min(a, b), 10 ** most) / 1.5 || 1));
    return {most, least: Math.max(Math.min(least, most - 2), most - 6)};
}

/**
 * From 0 to 1.
 * @param {number} ns @param {Powers} powers
 */
function heightOf(ns, powers) {
    return Math.max(Math.log10(ns || 1) - powers.least, 0) / (powers.most - powers.least);
}

class Plot {
    /** @param {Mark[]} marks longest first @param {Span} view */
    constructor(marks, view) {
        this.marks = marks;
        this.view = view;
        /** @type {Mark | undefined} */
        this.selected = undefined;
        this.canvas = el("canvas", "");
        this.powers = powersAround(marks.filter(mark => mark.lane === "pause").map(mark => mark.ns));
        /** @type {Map<LaneName, {label: string, top: number}>} */
        this.lanes = new Map();
        this.bottom = PAUSES_TOP_PX + PAUSES_PX;
        for (const [name, label] of LOWER_LANES) {
            const own = marks.filter(mark => mark.lane === name);
            if (!own.length) continue;
            this.lanes.set(name, {label, top: this.bottom + 8});
            this.bottom += 8 + assignRows(own) * ROW_PX;
        }
        this.canvas.style.height = `${this.bottom + AXIS_PX}px`;
        this.width = 0;
        keepDrawn(this.canvas, () => this.draw());
    }

    /** @param {number} us */
    xOf(us) {
        const {begin_us, end_us} = this.view;
        return GUTTER_PX + (us - begin_us) / (end_us - begin_us) * (this.width - GUTTER_PX);
    }

    /** @param {number} x */
    timeAt(x) {
        const {begin_us, end_us} = this.view;
        return begin_us + (x - GUTTER_PX) / (this.width - GUTTER_PX) * (end_us - begin_us);
    }

    /** @param {Mark} mark */
    boxOf(mark) {
        const x = Math.min(Math.max(this.xOf(mark.begin_us), GUTTER_PX), this.width - THINNEST_PX);
        const width = Math.max(Math.min(this.xOf(mark.end_us), this.width) - x, THINNEST_PX);
        const lane = this.lanes.get(mark.lane);
        if (lane) return {x, width, y: lane.top + (mark.row ?? 0) * ROW_PX, height: ROW_PX - 2};
        const height = Math.max(heightOf(mark.ns, this.powers) * PAUSES_PX, 2);
        return {x, width, y: PAUSES_TOP_PX + PAUSES_PX - height, height};
    }

    /**
     * The nearest event within a few pixels, or else a bin.
     * @param {number} x @param {number} y
     */
    markAt(x, y) {
        let best, bestDistance = 6;
        for (const mark of this.marks.filter(each => overlaps(each, this.view))) {
            const box = this.boxOf(mark);
            const outside = Math.max(box.x - x, x - box.x - box.width, box.y - y, y - box.y - box.height, 0);
            const distance = outside + (mark.bin ? 3 : 0);
            if (distance < bestDistance) [best, bestDistance] = [mark, distance];
        }
        return best;
    }

    /** @param {CanvasRenderingContext2D} pen @param {(name: string) => string} colour */
    drawAxes(pen, colour) {
        /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
        const label = (text, x, y, align) => {
            pen.fillStyle = colour("--note");
            pen.textAlign = align;
            pen.fillText(text, x, y);
            pen.fillStyle = colour("--line");
        };
        pen.font = "11px system-ui, sans-serif";
        pen.textBaseline = "middle";
        for (let power = this.powers.least; power <= this.powers.most; power++) {
            const y = Math.round(PAUSES_TOP_PX + PAUSES_PX * (1 - heightOf(10 ** power, this.powers)));
            label(roundDuration(10 ** power), GUTTER_PX - 8, Math.min(y, PAUSES_PX + 4), "right");
            pen.fillRect(GUTTER_PX, y, this.width, 1);
        }
        for (const lane of this.lanes.values()) label(lane.label, GUTTER_PX - 8, lane.top + 5, "right");
        let date = "";
        for (const tick of timeTicks(this.view, this.timeAt(GUTTER_PX + 84) - this.view.begin_us)) {
            const x = Math.round(this.xOf(tick.us)), fits = x < this.width - 36;
            label(fits ? tick.label : "", x, this.bottom + 14, "center");
            const isNewDay = spansDays && date !== dateOf(tick.us);
            date = dateOf(tick.us);
            label(fits && isNewDay ? date : "", x, this.bottom + 27, "center");
            pen.fillRect(x, PAUSES_TOP_PX, 1, this.bottom - PAUSES_TOP_PX + 4);
        }
    }

    draw() {
        this.width = this.canvas.clientWidth;
        if (this.width <= GUTTER_PX) return;
        const pen = penFor(this.canvas), colour = palette();
        this.drawAxes(pen, colour);
        // The longest are drawn last, so that nothing hides them.
        for (const mark of this.marks.filter(each => overlaps(each, this.view)).reverse()) {
            const box = this.boxOf(mark);
            pen.globalAlpha = mark.bin ? 0.35 : 1;
            pen.fillStyle = colour(markColour(mark));
            pen.fillRect(box.x, box.y, box.width - (box.width > 4 ? 1 : 0), box.height);
        }
        if (this.selected && overlaps(this.selected, this.view)) {
            const box = this.boxOf(this.selected);
            pen.globalAlpha = 1;
            pen.strokeStyle = colour("--text");
            pen.strokeRect(box.x - 1.5, box.y - 1.5, box.width + 2, box.height + 3);
        }
    }
}

/**
 * A process's pauses and allocation stalls on the time axis that all processes share.
 * @param {Process} process @param {Powers} powers
 */
function sparkline(process, powers) {
    const canvas = el("canvas", "sparkline");
    keepDrawn(canvas, () => {
        const pen = penFor(canvas), colour = palette();
        const width = canvas.clientWidth - 2, height = canvas.clientHeight;
        const xOf = (/** @type {number} */ us) =>
            (us - wholeSpan.begin_us) / (wholeSpan.end_us - wholeSpan.begin_us || 1) * width;
        pen.fillStyle = colour("--faint");
        pen.fillRect(xOf(process.begin_us), height - 1, xOf(process.end_us) - xOf(process.begin_us) + 2, 1);
        const marks = marksOf(process).filter(each => each.lane === "pause" || each.lane === "alloc_stall");
        for (const mark of marks.reverse()) {
            const tall = Math.max(heightOf(mark.ns, powers) * height, 2), x = xOf(mark.begin_us);
            pen.globalAlpha = mark.bin ? 0.35 : 1;
            pen.fillStyle = colour(markColour(mark));
            pen.fillRect(x, height - tall, Math.max(xOf(mark.end_us) - x, 1.5), tall);
        }
    });
    return canvas;
}
