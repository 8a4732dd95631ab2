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
 * A row that builds its body when first opened.
 * @param {Child[]} head @param {() => Child[]} body
 */
function expandable(head, body) {
    const element = el("details", "", el("summary", "", ...head));
    element.addEventListener("toggle", () => element.append(el("div", "body", ...body())), {once: true});
    return element;
}

/**
 * The first few rows, and a button for more.
 * @template T @param {HTMLElement} holder @param {T[]} items @param {(item: T) => HTMLElement} rowOf
 */
function paged(holder, items, rowOf, first = 8) {
    let shown = 0;
    const more = button("", () => show(50), "more");
    /** @param {number} count */
    function show(count) {
        holder.append(...items.slice(shown, shown += count).map(rowOf));
        more.hidden = shown >= items.length;
        more.textContent = `Show more (${number(items.length - shown)} left)`;
    }
    fill(holder);
    show(first);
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
