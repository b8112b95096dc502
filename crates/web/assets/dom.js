// Builds elements. Text only ever becomes a text node, so nothing that a run holds is markup.
/* exported el, svg, fill, pill, card, empty, prose, withCode, diffView, lineView, link, duration, plural, moodOf */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function furnish(node, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : String(value));
  }
  /** @param {Content} part */
  const add = (part) => {
    if (Array.isArray(part)) part.forEach(add);
    else if (part instanceof Node) node.append(part);
    else if (part != null && part !== false) node.append(String(part));
  };
  add(content);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function el(tag, attributes = {}, ...content) {
  return furnish(document.createElement(tag), attributes, content);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function svg(tag, attributes = {}, ...content) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Gives `node` new content if `data` has changed. The keyboard's place and what is unfolded stay.
 * @param {Element} node
 * @param {unknown} data
 * @param {() => Content} build
 */
function fill(node, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(node) === key) return;
  shown.set(node, key);
  /** @param {Element} it */
  const name = (it) => it.tagName + (it.getAttribute("href") ?? it.getAttribute("data-key") ?? it.textContent);
  const active = document.activeElement;
  const focus = active && active !== node && node.contains(active) ? name(active) : null;
  const folds = new Map([...node.querySelectorAll("details")].map((it) => [name(it), it.open]));
  node.replaceChildren();
  furnish(node, {}, [build()]);
  for (const it of node.querySelectorAll("details")) it.open = folds.get(name(it)) ?? it.open;
  const again = focus && [...node.querySelectorAll("a, button, summary")].find((it) => name(it) === focus);
  if (again instanceof HTMLElement || again instanceof SVGElement) again.focus({ preventScroll: true });
}

/** @type {Record<string, string[]>} */
const MOODS = {
  good: ["landed", "done", "pass", "passed", "finished"],
  bad: ["parked", "incomplete", "fail", "failed", "refused"],
  ask: ["blocked", "awaiting-approval", "interrupted", "stopped", "paused", "pausing"],
  idle: ["waiting"],
  off: ["skipped"],
};

/** @param {string} state */
function moodOf(state) {
  return Object.keys(MOODS).find((mood) => MOODS[mood].includes(state)) ?? "busy";
}

/** @param {string} state */
function pill(state, mood = moodOf(state)) {
  return el("span", { class: `pill ${mood}` }, state.replace("-", " "));
}

/**
 * @param {string} title
 * @param {Content[]} content
 */
function card(title, ...content) {
  return el("section", { class: "card" }, el("h2", {}, title), content);
}

/**
 * @param {string} title
 * @param {Content[]} content
 */
function empty(title, ...content) {
  return el("div", { class: "empty" }, el("strong", {}, title), el("p", {}, content));
}

/**
 * The backend names only plain elements, and gives them no attributes.
 * @param {Prose} part
 * @returns {Content}
 */
function prose(part) {
  if (typeof part === "string") return part;
  const [tag, ...content] = part;
  return furnish(document.createElement(tag), {}, content.map(prose));
}

/**
 * `text`, with what stands in backticks as code.
 * @param {string} text
 */
function withCode(text) {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? el("code", {}, part) : part));
}

/** @param {string} patch */
function diffView(patch) {
  // Code goes before documents, of which a workflow writes many.
  const isDocument = (/** @type {string} */ file) => Number(/^.*\.md"?\n/.test(file));
  return patch.split(/^(?=diff --git )/m).sort((a, b) => isDocument(a) - isDocument(b)).map((file, at) => {
    const lines = file.trimEnd().split("\n");
    const name = /^diff --git "?a\/.*"? "?b\/(.*?)"?$/.exec(lines[0])?.[1] ?? "The change";
    const body = lines.slice(Math.max(0, lines.findIndex((line) => /^(@@|Binary|\\)/.test(line))));
    /** @type {Record<string, string>} */
    const kinds = { "+": "add", "-": "cut", "@": "hunk", "\\": "hunk" };
    /** @param {string} sign */
    const count = (sign) => body.filter((line) => line[0] === sign).length;
    const tally = el("span", { class: "tally" }, el("b", { class: "good" }, `+${count("+")}`), el("b", { class: "bad" }, `−${count("-")}`));
    const text = el("pre", { tabindex: 0 }, el("code", {}, body.map((line) => el("span", { class: kinds[line[0]] }, `${line}\n`))));
    return el("details", { class: "diff", open: at < 8 && body.length < 400, "data-key": name }, el("summary", {}, el("span", {}, name), tally), text);
  });
}

/**
 * @param {string} view
 * @param {string | number} name
 */
function link(view, name = "") {
  return `#/${[chosenRun(), view, name].map(encodeURIComponent).join("/")}`;
}

/**
 * @param {Line} line
 * @param {Content} subject
 */
function lineView(line, subject) {
  const time = new Date(line.at).toLocaleTimeString([], { hour12: false });
  return el("span", { class: `line ${line.tone}` }, el("time", {}, time), el("b", {}, line.label), el("span", {}, subject, withCode(line.text)));
}

/** @param {number} millis */
function duration(millis) {
  const seconds = Math.max(0, Math.floor(millis / 1000));
  /** @param {number} n */
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${two((seconds % 3600) / 60)}m`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
function plural(n, noun) {
  return `${n} ${n === 1 ? noun : noun.replace(/y$/, "ie") + "s"}`;
}
