// Tells what a person can bring into view by scrolling. In doubt, they can.
/* exported isInReach, textInReach */

/** @typedef {{from: number, to: number}} Span In the view's present coordinates. */
const EVERYWHERE = { from: -Infinity, to: Infinity };

/**
 * @param {Element} element
 * @param {Axis} axis
 * @param {boolean} isFixed
 * @returns {Span}
 */
function reachOfPage(element, axis, isFixed) {
  const isAcross = axis.start === 'left';
  const view = { from: 0, to: isAcross ? innerWidth : innerHeight };
  if (isFixed) return view;
  if (!/hidden|clip/.test(getComputedStyle(viewportSource())[axis.overflow])) return EVERYWHERE;
  const goesOn = !isAcross && overflows(document.documentElement, axis);
  return goesOn && isLockedAgainst(element) ? EVERYWHERE : view;
}

/**
 * @param {Element} element
 * @param {Axis} axis
 */
function overflows(element, axis) {
  const { scrollWidth, clientWidth, scrollHeight, clientHeight } = element;
  return axis.start === 'left' ? scrollWidth > clientWidth : scrollHeight > clientHeight;
}

/**
 * For each axis, where the content of `element` must lie to be seen.
 * @param {Element} element
 */
function reachWithin(element) {
  const { containers, isFixed } = containersOf(element);
  if (canClip(element)) containers.unshift(element);
  containers.reverse();
  return AXES.map((axis) => {
    let span = reachOfPage(element, axis, isFixed);
    for (const container of containers) {
      const style = getComputedStyle(container);
      if (style[axis.overflow] === 'visible') continue;
      const box = container.getBoundingClientRect();
      span = { from: Math.max(span.from, box[axis.start]), to: Math.min(span.to, box[axis.end]) };
      if (span.from >= span.to) break;
      const scrolls = /auto|scroll/.test(style[axis.overflow]) && overflows(container, axis);
      // Text that is shortened on purpose stands for the whole of it.
      const isAcross = axis.start === 'left';
      const isShortened = isAcross
        ? style.textOverflow !== 'clip'
        : style.webkitLineClamp !== 'none';
      if (scrolls || isShortened) span = EVERYWHERE;
    }
    return span;
  });
}

/**
 * @param {DOMRect} box
 * @param {Span[]} reach
 */
function touches(box, reach) {
  return AXES.every((axis, at) => lengthWithin(box, axis, reach[at].from, reach[at].to) > 0);
}

/** @param {Element} element */
function isInReach(element) {
  return touches(element.getBoundingClientRect(), reachWithin(element));
}

/**
 * The text of `node`, less the words that are wholly cut off.
 * @param {Text} node
 * @param {Element} parent
 */
function textInReach(node, parent) {
  if (!node.data.trim()) return node.data;
  const reach = reachWithin(parent);
  const range = new Range();
  range.selectNodeContents(node);
  const box = range.getBoundingClientRect();
  const fits = AXES.every(
    (axis, at) => box[axis.start] >= reach[at].from && box[axis.end] <= reach[at].to,
  );
  if (fits) return node.data;
  if (!touches(box, reach)) return ' ';
  return node.data.replace(/\S+/g, (word, at) => {
    range.setStart(node, at);
    range.setEnd(node, at + word.length);
    return touches(range.getBoundingClientRect(), reach) ? word : '';
  });
}
