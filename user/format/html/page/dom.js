// Builds elements. Text only ever becomes a text node, so no name from a target can become markup.

/**
 * Shows control and direction characters as escapes.
 * @param {string} text
 */
function visible(text) {
    return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
        character => `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Child[]} children
 */
function el(tag, classes, ...children) {
    const element = document.createElement(tag);
    if (classes) element.className = classes;
    return fill(element, ...children);
}

/** @template {Element} E @param {E} element @param {Child[]} children */
function fill(element, ...children) {
    element.textContent = "";
    for (const child of children) {
        if (child) element.append(typeof child === "string" ? visible(child) : child);
    }
    return element;
}

/** @template {HTMLElement} E @param {E} element @param {string} text */
function titled(element, text) {
    element.title = visible(text);
    return element;
}

/** @param {string} label @param {() => void} act */
function button(label, act, classes = "") {
    const element = el("button", classes, label);
    element.addEventListener("click", act);
    return element;
}

/**
 * Scrolls down just enough to show an element, or as much of it as fits in a share of the window.
 * @param {Element} element
 */
function reveal(element, windowShare = 0.95) {
    const {top, bottom} = element.getBoundingClientRect();
    scrollBy(0, Math.max(Math.min(bottom, top + innerHeight * windowShare) + 8 - innerHeight, 0));
}

/**
 * A row that builds its body when first opened. The view remembers it by its key, or it starts open.
 * @param {string | undefined} key @param {Child[]} head @param {() => Child[]} body
 */
function expandable(key, head, body) {
    const element = el("details", "", el("summary", "", ...head));
    const build = () => element.open && element.childElementCount === 1 &&
        element.append(el("div", "body", ...body()));
    element.open = !key || view.open.includes(key);
    build();
    element.addEventListener("toggle", () => {
        build();
        if (!key || !element.isConnected || element.open === view.open.includes(key)) return;
        changeView({open: element.open ? [...view.open, key] : view.open.filter(each => each !== key)},
            "rows");
        if (element.open) reveal(element);
    });
    return element;
}

/**
 * The first few rows, any later ones that are pinned, and a button for more.
 * @template T @param {HTMLElement} holder @param {T[]} items @param {(item: T) => HTMLElement} rowOf
 * @param {(item: T) => boolean} [isPinned]
 */
function paged(holder, items, rowOf, first = 8, isPinned = () => false) {
    /** @type {HTMLElement[]} */
    const rows = [];
    let shown = first;
    const more = button("", () => {
        const next = shown;
        shown += 50;
        show();
        // The button has moved down or gone, and the keyboard carries on from the first new row.
        const control = rows[next].querySelector("summary, button");
        if (control instanceof HTMLElement) control.focus();
        else Object.assign(rows[next], {tabIndex: -1}).focus();
    }, "more");
    function show() {
        items.forEach((item, i) => {
            if (!rows[i] && (i < shown || isPinned(item))) rows[i] = rowOf(item);
        });
        rows.forEach((row, i) => row.classList.toggle("after-gap", i > 0 && !rows[i - 1]));
        fill(holder, ...rows.filter(Boolean));
        more.hidden = holder.childElementCount === items.length;
        more.textContent = `Show more (${number(items.length - holder.childElementCount)} left)`;
    }
    show();
    return more;
}

/** @template T @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cellsOf */
function table(headings, items, cellsOf) {
    const body = el("tbody", "");
    const more = paged(body, items, item => el("tr", "", ...cellsOf(item).map(cell => el("td", "", cell))));
    const head = el("thead", "", el("tr", "", ...headings.map(heading => el("th", "", heading))));
    return el("div", "", el("table", "figures", head, body), more);
}

/** @param {string} heading @param {Child[]} children */
function card(heading, ...children) {
    return el("section", "card", el("h3", "", heading), ...children);
}

/**
 * Leaves out those with no value.
 * @param {string} classes @param {[string, string | undefined][]} pairs
 */
function facts(classes, pairs) {
    return el("dl", classes, ...pairs.map(([name, value]) =>
        value && el("div", "", el("dt", "", name), el("dd", value === UNKNOWN ? "unknown" : "", value))));
}

/** @param {(string | undefined | false)[]} parts */
function joined(...parts) {
    return parts.filter(Boolean).join(" · ");
}
