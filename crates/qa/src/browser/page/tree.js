// The page as it is drawn: through shadow roots and slots, and without what is hidden.
// The files of this folder are joined into one scope, in which the driver calls one function.
/* exported memory, lineage, holds, allElements, allRoots, isShown, isTucked, boxOf, centreOf */
/* exported topmostAt, squeeze, shorten */

/**
 * What lasts from one call to the next, for as long as the document does.
 * @typedef {object} Memory
 * @property {Element[]} targets What the driver can refer to by index.
 * @property {{element: Element, title: string, isNative: boolean}[]} controls Of the last survey.
 * @property {[Animation, CSSNumberish | null, number][]} held With their times and rates.
 * @property {Map<Element, number>} shownSince When each control and floating layer came up.
 * @property {string} [size] The size of the view at the last survey.
 * @property {CSSStyleSheet} [sheet]
 */

/** @returns {Memory} */
function memory() {
  const world = /** @type {{autolandMemory?: Memory}} */ (globalThis);
  world.autolandMemory ??= { targets: [], controls: [], held: [], shownSince: new Map() };
  return world.autolandMemory;
}

/** @param {Element} element */
function parentOf(element) {
  const parent = element.assignedSlot ?? element.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

/**
 * @param {Element} element
 * @returns {Node[]}
 */
function childrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : [...(element.shadowRoot ?? element).childNodes];
}

/**
 * An element and its ancestors, innermost first.
 * @param {Element | null} element
 */
function lineage(element) {
  const line = [];
  for (let at = element; at; at = parentOf(at)) line.push(at);
  return line;
}

/**
 * @param {Element} outer
 * @param {Element | null} inner
 */
function holds(outer, inner) {
  return lineage(inner).includes(outer);
}

/** Every element, in the order of the page. */
function allElements() {
  const found = [];
  /** @type {Node[]} */
  const pending = document.documentElement ? [document.documentElement] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!(node instanceof Element)) continue;
    found.push(node);
    for (const child of childrenOf(node).reverse()) pending.push(child);
  }
  return found;
}

function allRoots() {
  return [document, ...allElements().flatMap((element) => element.shadowRoot ?? [])];
}

/**
 * Whether an element is hidden in one of the ways that leave it to screen readers and scripts:
 * collapsed, clipped to nothing, or put beside the page.
 * @param {Element} element
 */
function isTucked(element) {
  if (element === document.documentElement || element === document.body) return false;
  const style = getComputedStyle(element);
  if (style.display === 'contents') return false;
  if (style.opacity === '0' || style.clipPath === 'inset(50%)') return true;
  if (/^rect\([01]px, [01]px, [01]px, [01]px\)$/.test(style.clip)) return true;
  const isPositioned = style.position === 'fixed' || style.position === 'absolute';
  if (!isPositioned && style.overflow === 'visible') return false;
  const box = element.getBoundingClientRect();
  if (style.overflowX !== 'visible' && box.width <= 1) return true;
  if (style.overflowY !== 'visible' && box.height <= 1) return true;
  if (!isPositioned || box.width === 0 || box.height === 0) return false;
  if (style.position === 'fixed') {
    return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight;
  }
  const around = lineage(element);
  const left = around.reduce((sum, at) => sum + Math.abs(at.scrollLeft), 0);
  const top = around.reduce((sum, at) => sum + at.scrollTop, 0);
  return box.right + left <= 0 || box.bottom + top <= 0;
}

/** @param {Element} element */
function isShown(element) {
  const box = element.getBoundingClientRect();
  const isDrawn = element.checkVisibility({ visibilityProperty: true });
  return isDrawn && box.width > 0 && box.height > 0 && !lineage(element).some(isTucked);
}

/**
 * The box to aim at. A link that wraps has several, and the centre of them all may miss it.
 * @param {Element} element
 */
function boxOf(element) {
  const boxes = [...element.getClientRects()];
  boxes.sort((a, b) => b.width * b.height - a.width * a.height);
  return boxes[0] ?? element.getBoundingClientRect();
}

/** @param {DOMRect} box */
function centreOf(box) {
  return { x: box.left + box.width / 2, y: box.top + box.height / 2 };
}

/**
 * What a click at a point would land on.
 * @param {{x: number, y: number}} point
 */
function topmostAt({ x, y }) {
  let found = document.elementFromPoint(x, y);
  while (found?.shadowRoot) {
    const inner = found.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === found) break;
    found = inner;
  }
  return found;
}

/** @param {string | null | undefined} text */
function squeeze(text) {
  return (text ?? '').replace(/\s+/g, ' ').trim().toWellFormed();
}

/**
 * @param {string} text
 * @param {number} limit
 */
function shorten(text, limit) {
  return text.length <= limit
    ? text
    : `${text
        .slice(0, limit - 1)
        .toWellFormed()
        .trimEnd()}…`;
}
