// Finds controls that are cut off where no scrolling reaches them. In doubt, it finds nothing.
/* exported clipped */

/** A control counts as whole if this share of it shows, or this many pixels do. */
const ENOUGH_SHARE = 0.75;
const ENOUGH_PIXELS = 120;
/** Pixels are not enough for a field, since what is typed runs on into the part that is cut. */
const ENOUGH_OF_A_FIELD = 0.8;
const SLIDES = /carousel|slide|swiper|marquee|ticker|gallery|clamp|truncate|collaps/i;

const AXES = /** @type {const} */ ([
  { start: 'left', end: 'right', overflow: 'overflowX', scroll: 'scrollLeft' },
  { start: 'top', end: 'bottom', overflow: 'overflowY', scroll: 'scrollTop' },
]);
/** @typedef {(typeof AXES)[number]} Axis */

/** The controls of the last survey whose layout is judged. */
function judgedControls() {
  const isOffered = (/** @type {Element} */ element) =>
    element.isConnected && !lineage(element).some((at) => at.matches('[aria-hidden=true]'));
  return memory()
    .controls.filter((it) => it.isNative && isOffered(it.element))
    .slice(0, 500);
}

/**
 * The words by which a page's author says what an element is.
 * @param {Element} element
 */
function markings(element) {
  const names = ['class', 'id', 'aria-roledescription'];
  return [element.localName, ...names.map((name) => element.getAttribute(name) ?? '')].join(' ');
}

/** @param {Element} element */
function isMoved(element) {
  const style = getComputedStyle(element);
  return style.transform !== 'none' || style.translate !== 'none';
}

/**
 * The ancestors that can clip or scroll an element. A positioned one escapes some of them.
 * @param {Element} element
 */
function containersOf(element) {
  const containers = [];
  let position = getComputedStyle(element).position;
  const line = lineage(element);
  // What is in the top layer escapes all that is around it.
  const layer = line.findIndex((at) => at.matches(':modal, :popover-open'));
  for (const at of line.slice(1, layer < 0 ? undefined : layer + 1)) {
    const style = getComputedStyle(at);
    if (style.display === 'contents' || at === document.documentElement) continue;
    const escapes =
      position === 'fixed' || (position === 'absolute' && style.position === 'static');
    if (escapes && !isMoved(at)) continue;
    position = style.position;
    if (canClip(at)) containers.push(at);
  }
  return { containers, isFixed: position === 'fixed' };
}

/** @param {Element} element */
function canClip(element) {
  // The body's overflow is the viewport's, unless the root has its own.
  if (element === viewportSource() || element === document.documentElement) return false;
  return !/^(inline|contents)$/.test(getComputedStyle(element).display);
}

/**
 * Whether a dialog or a drawer has locked the page, which lasts only as long as it is open.
 * @param {Element} element
 */
function isLockedAgainst(element) {
  return document.body?.style.overflow === 'hidden' || veils().some((it) => !holds(it, element));
}

function viewportSource() {
  const root = document.documentElement;
  return getComputedStyle(root).overflow === 'visible' ? (document.body ?? root) : root;
}

/**
 * How much of a box lies between two lines.
 * @param {DOMRect} box
 * @param {Axis} axis
 * @param {number} from
 * @param {number} to
 */
function lengthWithin(box, axis, from, to) {
  return Math.min(box[axis.end], to) - Math.max(box[axis.start], from);
}

/**
 * Whether enough of a control lies between two lines.
 * @param {Element} control
 * @param {Axis} axis
 * @param {number} from
 * @param {number} to
 */
function isWhole(control, axis, from, to) {
  const box = boxOf(control);
  const length = box[axis.end] - box[axis.start];
  const enough = isEditable(control)
    ? length * ENOUGH_OF_A_FIELD
    : Math.min(length * ENOUGH_SHARE, ENOUGH_PIXELS);
  return lengthWithin(box, axis, from, to) >= enough;
}

/**
 * Whether `control` is cut by the edges `from` and `to` of `clipper`, and not by design.
 * @param {Element} control
 * @param {Element | null} clipper Null for the viewport.
 * @param {Axis} axis
 * @param {number} from
 * @param {number} to
 */
function isCutBy(control, clipper, axis, from, to) {
  if (isWhole(control, axis, from, to)) return false;
  const box = boxOf(control);
  const line = lineage(control);
  const between = line.slice(0, line.indexOf(clipper ?? document.documentElement));
  const style = getComputedStyle(control);
  if (clipper) {
    const outer = getComputedStyle(clipper);
    const isShortenedText =
      outer.textOverflow === 'ellipsis' || (style.display === 'inline' && axis.start === 'top');
    const slides =
      clipper[axis.scroll] !== 0 || outer.scrollSnapType !== 'none' || between.some(isMoved);
    const isMarked = line.slice(0, between.length + 2).some((at) => SLIDES.test(markings(at)));
    if (isShortenedText || slides || isMarked) return false;
  }
  if (lengthWithin(box, axis, from, to) > 0) return true;

  // Wholly out of sight. That is meant if it was moved there, or if its whole panel is.
  const isOut = (/** @type {Element} */ at) => {
    const panel = at.getBoundingClientRect();
    return panel.width > 0 && lengthWithin(panel, axis, from, to) <= 0;
  };
  const isParked =
    /absolute|fixed/.test(style.position) && (axis.start === 'top' || box.right <= from);
  return !isParked && !between.some(isMoved) && !between.slice(1).some(isOut);
}

/**
 * @param {Element} control
 * @param {Axis} axis
 */
function isCut(control, axis) {
  const { containers, isFixed } = containersOf(control);
  for (const container of containers) {
    const overflow = getComputedStyle(container)[axis.overflow];
    if (overflow === 'auto' || overflow === 'scroll') return false;
    if (overflow === 'visible') continue;
    const box = container.getBoundingClientRect();
    const [from, to] = [box[axis.start], box[axis.end]];
    // The first edge that cuts it decides.
    if (!isWhole(control, axis, from, to)) return isCutBy(control, container, axis, from, to);
  }
  const isAcross = axis.start === 'left';
  const size = isAcross ? innerWidth : innerHeight;
  if (isFixed) return isCutBy(control, null, axis, 0, size);
  if (/hidden|clip/.test(getComputedStyle(viewportSource())[axis.overflow])) {
    return !isLockedAgainst(control) && isCutBy(control, null, axis, 0, size);
  }
  if (isAcross && getComputedStyle(document.body ?? control).direction === 'rtl') return false;
  return isCutBy(control, null, axis, -(isAcross ? scrollX : scrollY), Infinity);
}

function clipped() {
  const cut = judgedControls().filter((it) => AXES.some((axis) => isCut(it.element, axis)));
  return cut.map((control) => `${control.title} is cut off`);
}
