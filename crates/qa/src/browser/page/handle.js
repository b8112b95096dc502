// Finds targets, and gets them ready for the mouse and the keyboard.
/* exported bySelector, byText, aim, prepare, focusIsMultiline, frameCorner */

/** The types of input that are filled with a picker. */
const PICKED = ['color', 'date', 'datetime-local', 'month', 'range', 'time', 'week'];

/** @param {Element[]} elements */
function remember(elements) {
  return elements.map((element) => memory().targets.push(element) - 1);
}

/** @param {string} selector */
function bySelector(selector) {
  if (!CSS.supports(`selector(:is(${selector}))`)) return [];
  const found = allElements().filter((element) => element.matches(`:is(${selector})`));
  return remember(found.flatMap((element) => faceOf(element) ?? []));
}

/**
 * The innermost elements whose whole text this is.
 * @param {string} text
 */
function byText(text) {
  const wanted = squeeze(text).toLowerCase();
  const fits = (/** @type {string | null} */ words) => squeeze(words).toLowerCase() === wanted;
  const ownText = (/** @type {Element} */ element) =>
    childrenOf(element)
      .map((child) => (child instanceof Text ? child.data : ''))
      .join('');
  const found = allElements().filter(
    (at) => (fits(at.textContent) || fits(ownText(at))) && isShown(at),
  );
  return remember(found.filter((outer) => !found.some((at) => at !== outer && holds(outer, at))));
}

/**
 * Scrolls only if it must, so that a picture shows no more change than the click made.
 * @param {Element} element
 */
function reveal(element) {
  if (window !== window.top || !holds(element, topmostAt(centreOf(boxOf(element))))) {
    const block = window === window.top ? 'center' : 'nearest';
    element.scrollIntoView({ block, inline: 'nearest', behavior: 'instant' });
  }
}

/** @param {number} index */
function aim(index) {
  const element = memory().targets[index];
  reveal(element);
  const box = boxOf(element);
  const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
  const [right, bottom] = [Math.min(box.right, innerWidth), Math.min(box.bottom, innerHeight)];
  const point = centreOf(new DOMRect(left, top, right - left, bottom - top));
  const hit = topmostAt(point);
  return { point, cover: hit && !belongsTo(element, hit) ? describe(hit) : null };
}

/**
 * Gives a field the focus and selects its content, or sets one that takes no keys to `text`.
 * @param {number} index
 * @param {string} text
 */
function prepare(index, text) {
  const field = memory().targets[index];
  if (!(field instanceof HTMLElement) || !isEditable(field)) return { refused: 'takes no text' };
  if (field.matches(':disabled')) return { refused: 'is disabled' };
  if (field.matches('[readonly]')) return { refused: 'is read-only' };
  reveal(field);
  field.focus();
  if (field instanceof HTMLSelectElement) {
    const wanted = squeeze(text).toLowerCase();
    const options = [...field.options].filter((option) => !option.disabled);
    const option =
      options.find((it) => squeeze(it.label).toLowerCase() === wanted) ??
      options.find((it) => it.value === text) ??
      options.find((it) => it.label.toLowerCase().includes(wanted));
    if (!option) return { refused: `has no such option, only: ${optionsOf(field)}` };
    field.selectedIndex = option.index;
  } else if (field instanceof HTMLInputElement && PICKED.includes(field.type)) {
    const old = field.value;
    field.value = text;
    if (field.value.toLowerCase() !== text.toLowerCase()) {
      field.value = old;
      return { refused: `cannot hold that; use the HTML form of a ${field.type}` };
    }
  } else {
    if (!field.matches(':focus-within')) return { refused: 'does not take the focus' };
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
    else getSelection()?.selectAllChildren(field);
    return { ready: { multiline: !(field instanceof HTMLInputElement) } };
  }
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
  return 'set';
}

function focusIsMultiline() {
  return allElements().some((at) => at.matches(':focus:read-write:not(input)'));
}

/**
 * Where an iframe's content begins, if it is shown.
 * @param {Element} frame
 */
function frameCorner(frame) {
  if (!isShown(frame) || !isInReach(frame)) return null;
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  return {
    x: box.left + frame.clientLeft + parseFloat(style.paddingLeft),
    y: box.top + frame.clientTop + parseFloat(style.paddingTop),
  };
}
