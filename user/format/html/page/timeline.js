// Zooms, pans and picks from a plot, by pointer, wheel or keyboard.

const NARROWEST_VIEW_US = 20, CLICK_SLIP_PX = 4;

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
     * @param {(zoom: Span | undefined, gesture: string) => void} onView
     * @param {(mark: Mark | undefined) => void} onSelect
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
        /** @type {{x: number, view: Span, pans: boolean, picks: boolean} | undefined} */
        this.drag = undefined;
        /** @type {Map<number, {x: number, y: number}>} */
        this.fingers = new Map();
        /** @type {{apart: number, at_us: number, view: Span} | undefined} */
        this.pinch = undefined;
        this.controls = el("div", "controls", this.range,
            titled(button("←", () => this.pan(-0.25)), "Earlier"),
            titled(button("→", () => this.pan(0.25)), "Later"),
            titled(button("+", () => this.zoom(0.5)), "Zoom in"),
            titled(button("−", () => this.zoom(2)), "Zoom out"),
            button("Reset", () => this.show(this.whole)));
        this.element = el("div", "plot", this.plot.canvas, this.brush, this.tooltip);
        this.listen(this.plot.canvas);
    }

    /** @param {HTMLCanvasElement} canvas */
    listen(canvas) {
        canvas.tabIndex = 0;
        canvas.setAttribute("role", "img");
        canvas.setAttribute("aria-label", "Timeline. Plus and minus zoom, arrows pan, and 0 resets.");
        canvas.addEventListener("pointerdown", event => this.press(event));
        canvas.addEventListener("pointermove", event => this.move(event));
        canvas.addEventListener("pointerup", event => this.release(event.offsetX, event.offsetY));
        // This also follows the lifting of a finger, and the browser's taking it over to scroll.
        canvas.addEventListener("pointerleave", event => {
            this.fingers.delete(event.pointerId);
            this.drag = this.pinch = undefined;
            this.tooltip.hidden = this.brush.hidden = true;
        });
        canvas.addEventListener("dblclick", () => this.show(this.whole));
        canvas.addEventListener("wheel", event => this.wheel(event), {passive: false});
        const keys = new Map([
            ["+", () => this.zoom(0.5)], ["=", () => this.zoom(0.5)], ["-", () => this.zoom(2)],
            ["ArrowLeft", () => this.pan(-0.25)], ["ArrowRight", () => this.pan(0.25)],
            ["0", () => this.show(this.whole)],
        ]);
        canvas.addEventListener("keydown", event => {
            const act = keys.get(event.key);
            if (!act || event.ctrlKey || event.metaKey || event.altKey) return; // Alt and ← is Back.
            event.preventDefault();
            act();
        });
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

    /** @param {PointerEvent} event */
    press(event) {
        if (event.button) return;
        const touches = event.pointerType === "touch", view = this.plot.view;
        this.plot.canvas.setPointerCapture(event.pointerId);
        if (touches) this.fingers.set(event.pointerId, {x: event.offsetX, y: event.offsetY});
        if (this.fingers.size < 2) {
            this.drag = {x: event.offsetX, view, pans: event.shiftKey || touches, picks: !event.shiftKey};
            return;
        }
        const {apart, middle} = this.spread();
        this.drag = undefined;
        this.pinch = {apart, at_us: this.plot.timeAt(middle), view};
    }

    /** How far apart the first two fingers are, and the x between them. */
    spread() {
        const [a, b] = this.fingers.values();
        return {apart: Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1), middle: (a.x + b.x) / 2};
    }

    /**
     * The time that was between the fingers stays there.
     * @param {{apart: number, at_us: number, view: Span}} pinch
     */
    stretch(pinch) {
        const {apart, middle} = this.spread();
        const length = (pinch.view.end_us - pinch.view.begin_us) * pinch.apart / apart;
        const begin_us = pinch.at_us - length * (middle - GUTTER_PX) / (this.plot.width - GUTTER_PX);
        this.show({begin_us, end_us: begin_us + length}, "zoom");
    }

    /** @param {PointerEvent} event */
    move({pointerId, offsetX: x, offsetY: y}) {
        if (this.fingers.has(pointerId)) this.fingers.set(pointerId, {x, y});
        if (this.pinch) this.stretch(this.pinch);
        const drag = this.drag, mark = drag || this.fingers.size ? undefined : this.plot.markAt(x, y);
        if (drag && Math.abs(x - drag.x) > CLICK_SLIP_PX) drag.picks = false;
        this.tooltip.hidden = !mark;
        if (mark) {
            fill(this.tooltip, ...tooltipOf(mark));
            const left = x > this.plot.width / 2 ? x - this.tooltip.offsetWidth - 12 : x + 12;
            const inside = Math.max(Math.min(left, this.plot.width - this.tooltip.offsetWidth), 0);
            this.tooltip.style.transform = `translate(${inside}px, ${y + 12}px)`;
        } else if (drag?.picks) {
            return;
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
        if (drag && !drag.pans && Math.abs(x - drag.x) > CLICK_SLIP_PX) {
            const [begin_us, end_us] =
                [Math.min(x, drag.x), Math.max(x, drag.x)].map(at => this.plot.timeAt(at));
            this.show({begin_us, end_us});
            return;
        }
        if (!drag?.picks) return;
        const mark = this.plot.markAt(x, y);
        this.plot.selected = mark?.bin || mark?.lane === "lost" ? undefined : mark;
        this.plot.draw();
        this.onSelect(this.plot.selected);
    }

    /** @param {number} factor @param {number} [around_us] */
    zoom(factor, around_us) {
        const {begin_us, end_us} = this.plot.view, centre = around_us ?? (begin_us + end_us) / 2;
        this.show({begin_us: centre + (begin_us - centre) * factor,
            end_us: centre + (end_us - centre) * factor}, "zoom");
    }

    /** @param {number} fraction */
    pan(fraction, from = this.plot.view) {
        const by = fraction * (from.end_us - from.begin_us);
        this.show({begin_us: from.begin_us + by, end_us: from.end_us + by}, "zoom");
    }

    /** @param {Span} wanted */
    show(wanted, gesture = "") {
        this.onView(this.draw(wanted), gesture);
    }

    /**
     * Returns the nearest span that there is, or undefined for the whole.
     * @param {Span} wanted
     */
    draw(wanted) {
        const whole_us = this.whole.end_us - this.whole.begin_us;
        const length = Math.min(Math.max(wanted.end_us - wanted.begin_us, NARROWEST_VIEW_US), whole_us);
        const begin_us = Math.min(Math.max(wanted.begin_us, this.whole.begin_us), this.whole.end_us - length);
        this.plot.view = {begin_us, end_us: begin_us + length};
        this.tooltip.hidden = true;
        this.range.textContent = `${duration(length * 1000)} from ${timestamp(begin_us).slice(0, 23)} UTC`;
        this.plot.draw();
        return length < whole_us ? this.plot.view : undefined;
    }
}
