// Zooms, pans and picks from a plot, by pointer, wheel or keyboard.

const NARROWEST_VIEW_US = 20;

/** @param {Mark} mark @returns {Child[]} */
function tooltipOf(mark) {
    const noun = LANE_NOUNS[mark.lane], time = el("div", "note", `${timestamp(mark.begin_us)} UTC`);
    if (mark.lane === "lost") {
        return [el("strong", "", `${number(mark.bin?.total_ns ?? mark.ns)} lost`), ` ${mark.title ?? ""}`,
            time];
    }
    if (mark.finding) return [el("strong", "", mark.title), el("div", "", mark.finding.text), time];
    const verdict = mark.lane !== "cycle" && el("div", "", verdictChip(mark.verdict));
    if (mark.bin) {
        return [el("strong", "", counted(mark.bin.count, `shorter ${noun}`)),
            ` in ${duration((mark.end_us - mark.begin_us) * 1000)}`,
            el("div", "", `${duration(mark.bin.total_ns)} in all; the longest, ${duration(mark.ns)}`),
            verdict, time];
    }
    return [el("strong", "", `${markLength(mark)} ${noun}`), el("div", "", joined(mark.title, mark.kind)),
        verdict, time];
}

class Timeline {
    /**
     * @param {Process} process
     * @param {(view: Span) => void} onView @param {(mark: Mark | undefined) => void} onSelect
     */
    constructor(process, onView, onSelect) {
        this.whole = {begin_us: process.begin_us, end_us: Math.max(process.end_us, process.begin_us + 1000)};
        this.onView = onView;
        this.onSelect = onSelect;
        this.plot = new Plot(marksOf(process), this.whole);
        this.range = el("span", "note range");
        this.tooltip = el("div", "tooltip");
        this.brush = el("div", "brush");
        this.tooltip.hidden = this.brush.hidden = true;
        /** @type {{x: number, view: Span, pans: boolean} | undefined} */
        this.drag = undefined;
        const controls = el("div", "controls", this.range,
            titled(button("←", () => this.pan(-0.25)), "Earlier"),
            titled(button("→", () => this.pan(0.25)), "Later"),
            titled(button("+", () => this.zoom(0.5)), "Zoom in"),
            titled(button("−", () => this.zoom(2)), "Zoom out"),
            button("Reset", () => this.show(this.whole)));
        this.element =
            el("div", "timeline", controls, el("div", "plot", this.plot.canvas, this.brush, this.tooltip));
        this.listen(this.plot.canvas);
    }

    /** @param {HTMLCanvasElement} canvas */
    listen(canvas) {
        canvas.tabIndex = 0;
        canvas.setAttribute("role", "img");
        canvas.setAttribute("aria-label", "Timeline. Plus and minus zoom, arrows pan, and 0 resets.");
        canvas.addEventListener("pointerdown", event => {
            if (event.button) return;
            this.drag = {x: event.offsetX, view: this.plot.view, pans: event.shiftKey};
            canvas.setPointerCapture(event.pointerId);
        });
        canvas.addEventListener("pointermove", event => this.move(event.offsetX, event.offsetY));
        canvas.addEventListener("pointerup", event => this.release(event.offsetX, event.offsetY));
        canvas.addEventListener("pointerleave", () => {
            this.drag = undefined;
            this.tooltip.hidden = this.brush.hidden = true;
        });
        canvas.addEventListener("dblclick", () => this.show(this.whole));
        canvas.addEventListener("wheel", event => this.wheel(event), {passive: false});
        const keys = new Map([
            ["+", () => this.zoom(0.5)], ["=", () => this.zoom(0.5)], ["-", () => this.zoom(2)],
            ["ArrowLeft", () => this.pan(-0.25)], ["ArrowRight", () => this.pan(0.25)],
            ["0", () => this.show(this.whole)],
        ]);
        canvas.addEventListener("keydown", event =>
            event.ctrlKey || event.metaKey || keys.get(event.key)?.());
    }

    /**
     * A plain turn of the wheel is left to scroll the page.
     * @param {WheelEvent} event
     */
    wheel(event) {
        if (event.ctrlKey || event.metaKey) {
            this.zoom(Math.exp(Math.max(Math.min(event.deltaY, 50), -50) / 100),
                this.plot.timeAt(event.offsetX));
        } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
            this.pan(event.deltaX / this.plot.width);
        } else {
            return;
        }
        event.preventDefault();
    }

    /** @param {number} x @param {number} y */
    move(x, y) {
        const drag = this.drag, mark = drag ? undefined : this.plot.markAt(x, y);
        this.tooltip.hidden = !mark;
        if (mark) {
            fill(this.tooltip, ...tooltipOf(mark));
            const left = x > this.plot.width / 2 ? x - this.tooltip.offsetWidth - 12 : x + 12;
            this.tooltip.style.transform = `translate(${left}px, ${y + 12}px)`;
        } else if (drag?.pans) {
            this.pan((drag.x - x) / (this.plot.width - GUTTER_PX), drag.view);
        } else if (drag) {
            this.brush.hidden = false;
            this.brush.style.left = `${Math.min(x, drag.x)}px`;
            this.brush.style.width = `${Math.abs(x - drag.x)}px`;
        }
    }

    /** @param {number} x @param {number} y */
    release(x, y) {
        const drag = this.drag;
        this.drag = undefined;
        this.brush.hidden = true;
        if (!drag || drag.pans) return;
        if (Math.abs(x - drag.x) > 4) {
            const [begin_us, end_us] =
                [Math.min(x, drag.x), Math.max(x, drag.x)].map(at => this.plot.timeAt(at));
            this.show({begin_us, end_us});
            return;
        }
        const mark = this.plot.markAt(x, y);
        this.plot.selected = mark?.bin || mark?.lane === "lost" ? undefined : mark;
        this.plot.draw();
        this.onSelect(this.plot.selected);
    }

    /** @param {number} factor @param {number} [around_us] */
    zoom(factor, around_us) {
        const {begin_us, end_us} = this.plot.view, centre = around_us ?? (begin_us + end_us) / 2;
        this.show({begin_us: centre + (begin_us - centre) * factor,
            end_us: centre + (end_us - centre) * factor});
    }

    /** @param {number} fraction */
    pan(fraction, from = this.plot.view) {
        const by = fraction * (from.end_us - from.begin_us);
        this.show({begin_us: from.begin_us + by, end_us: from.end_us + by});
    }

    /** @param {Span} wanted */
    show(wanted) {
        const length = Math.min(Math.max(wanted.end_us - wanted.begin_us, NARROWEST_VIEW_US),
            this.whole.end_us - this.whole.begin_us);
        const begin_us = Math.min(Math.max(wanted.begin_us, this.whole.begin_us), this.whole.end_us - length);
        this.plot.view = {begin_us, end_us: begin_us + length};
        this.tooltip.hidden = true;
        this.range.textContent = `${duration(length * 1000)} from ${timestamp(begin_us).slice(0, 23)} UTC`;
        this.plot.draw();
        this.onView(this.plot.view);
    }
}
