// Finds controls that something lies over. In doubt, it finds nothing.
/* exported covered, noteArrivals */

/** What is meant to lie over a page for a while, by its role or by its author's word for it. */
const POPUPS = `dialog, [popover], [aria-modal], [aria-live], [aria-busy=true], [role=dialog],
  [role=alertdialog], [role=menu], [role=listbox], [role=tooltip], [role=status], [role=alert]`;
const POPUP_WORDS =
  /toast|snack|notif|drop-?down|pop-?(up|over)|tooltip|menu|modal|dialog|drawer|suggest|autocomplete|cookie|consent/i;
/** What lays its arrows and captions over its content. */
const CAROUSEL_WORDS = /carousel|swiper|slideshow/i;
/** Where another control must not lie, as shares of a control's width and height. */
const FLANKS = [
  [0.2, 0.5],
  [0.8, 0.5],
  [0.5, 0.25],
  [0.5, 0.75],
];

/**
 * Whether a click on `hit` is as good as one on `control`.
 * @param {Element} control
 * @param {Element} hit
 */
function belongsTo(control, hit) {
  if ([control, ...labelsOf(control)].some((part) => holds(part, hit)) || holds(hit, control))
    return true;
  const link = lineage(hit).find((at) => at instanceof HTMLAnchorElement);
  return control instanceof HTMLAnchorElement && link?.href === control.href;
}

/** @param {Element} element */
function isFloating(element) {
  return /absolute|fixed|sticky/.test(getComputedStyle(element).position);
}

/**
 * Notes what has come up since the last survey. What a new size brings is part of the layout.
 * @param {Element[]} elements
 */
function noteArrivals(elements) {
  const kept = memory();
  const size = `${innerWidth}x${innerHeight}`;
  const now = kept.size === size ? performance.now() : 0;
  const layers = elements.filter((element) => isFloating(element) && isShown(element));
  const shown = [...layers, ...kept.controls.map((control) => control.element)];
  kept.shownSince = new Map(shown.map((element) => [element, kept.shownSince.get(element) ?? now]));
  kept.size = size;
}

/** The layers that lie over nearly all of the view, such as a dialog's backdrop. */
function veils() {
  const stack = document.elementsFromPoint(innerWidth / 2, innerHeight / 2);
  return stack.filter((element) => {
    const box = element.getBoundingClientRect();
    return isFloating(element) && box.width >= innerWidth * 0.9 && box.height >= innerHeight * 0.8;
  });
}

/**
 * Whether a veil comes with something to read or use. One that was left behind does not.
 * @param {Element} veil
 */
function hasPurpose(veil) {
  if (squeeze(textOf(veil)) || [...veil.children].some(isShown)) return true;
  return allElements().some((element) => {
    if (!isFloating(element) || holds(element, veil) || !squeeze(textOf(element))) return false;
    const { x, y } = centreOf(element.getBoundingClientRect());
    return holds(element, topmostAt({ x, y })) && document.elementsFromPoint(x, y).includes(veil);
  });
}

/**
 * Whether `layers`, the cover and those of its ancestors that `control` does not share, have been
 * opened over the page and will close again.
 * @param {Element} control
 * @param {Element[]} layers
 */
function isPopup(control, layers) {
  const isMarked = (/** @type {Element} */ at) =>
    at.matches(`${POPUPS}, details[open], [aria-expanded=true] ~ *`) ||
    POPUP_WORDS.test(markings(at));
  const layer = layers.findLast(isFloating);
  if (!layer) return false;
  if (
    lineage(layer)
      .slice(0, 3)
      .some((at) => CAROUSEL_WORDS.test(markings(at)))
  )
    return true;
  const hasContent = Boolean(squeeze(textOf(layer))) || [...layer.children].some(isShown);
  if (hasContent && layers.some(isMarked)) return true;
  const { shownSince, controls } = memory();
  const cameLater = (/** @type {Element} */ at) =>
    (shownSince.get(at) ?? 0) > (shownSince.get(control) ?? 0);
  if (hasContent && layers.filter(isFloating).some(cameLater)) return true;
  const offers = controls.filter(({ element }) => element !== layer && holds(layer, element));
  return getComputedStyle(layer).position === 'absolute' && offers.length > 1;
}

/**
 * Whether scrolling can bring `control` out from under `layer`.
 * @param {Element} control
 * @param {Element} layer
 * @param {{x: number, y: number}} point Where they meet.
 */
function scrollsClear(control, layer, { x, y }) {
  const stays = lineage(layer).some((at) => /fixed|sticky/.test(getComputedStyle(at).position));
  const { containers, isFixed } = containersOf(control);
  const scrollers = containers.filter((at) => /auto|scroll/.test(getComputedStyle(at).overflow));
  if (!isFixed && document.scrollingElement) scrollers.push(document.scrollingElement);
  const moving = scrollers.filter((at) => stays || !holds(at, layer));
  const room = (/** @type {(at: Element) => number} */ of) =>
    moving.reduce((sum, at) => sum + of(at), 0);
  const box = layer.getBoundingClientRect();
  return (
    (box.top > 0 && y - room((at) => at.scrollHeight - at.clientHeight - at.scrollTop) < box.top) ||
    (box.bottom < innerHeight && y + room((at) => at.scrollTop) > box.bottom) ||
    (box.left > 0 &&
      x - room((at) => at.scrollWidth - at.clientWidth - at.scrollLeft) < box.left) ||
    (box.right < innerWidth && x + room((at) => at.scrollLeft) > box.right)
  );
}

/**
 * Whether `inner` is a small thing set into `outer`, as an icon is in a field.
 * @param {Element} inner
 * @param {Element} outer
 */
function isInset(inner, outer) {
  const [a, b] = [inner.getBoundingClientRect(), outer.getBoundingClientRect()];
  const isWithin =
    a.left >= b.left - 2 &&
    a.right <= b.right + 2 &&
    a.top >= b.top - 2 &&
    a.bottom <= b.bottom + 2;
  return isWithin && a.width * a.height < b.width * b.height * 0.6;
}

/**
 * What lies over `control` at a point, unless that is by design.
 * @param {Element} control
 * @param {{x: number, y: number}} point
 * @param {Element[]} backdrops
 */
function coverAt(control, point, backdrops) {
  const hit = topmostAt(point);
  if (!hit || belongsTo(control, hit)) return null;
  // A control that is not in the stack is scrolled away, clipped, or takes no clicks at all.
  const root = /** @type {Document | ShadowRoot} */ (control.getRootNode());
  const stack = root.elementsFromPoint(point.x, point.y);
  const depth = stack.indexOf(control);
  if (depth < 0 || stack.slice(0, depth).some((above) => backdrops.includes(above))) return null;
  const layers = lineage(hit).filter((at) => !holds(at, control));
  const layer = layers.findLast(isFloating) ?? hit;
  const isLarge = isEditable(control) || boxOf(control).height > 80;
  if (isLarge && isInset(layer, control)) return null;
  return isPopup(control, layers) || scrollsClear(control, layer, point) ? null : { hit, layer };
}

/**
 * What is wrong with a control, in words.
 * @param {{element: Element, title: string}} control
 * @param {Element[]} backdrops
 */
function coverOf({ element, title }, backdrops) {
  const box = boxOf(element);
  const controlAround = (/** @type {Element} */ hit) =>
    memory().controls.find((it) => it.isNative && holds(it.element, hit));
  const overlap = (/** @type {string} */ other) => `${[title, other].sort().join(' and ')} overlap`;
  const cover = coverAt(element, centreOf(box), backdrops);
  if (cover) {
    const other = controlAround(cover.hit);
    return other ? overlap(other.title) : `${title} is covered by ${describe(cover.layer)}`;
  }
  // Pictures in a row, such as avatars, overlap on purpose, and so do the lines of tight text.
  if (getComputedStyle(element).display === 'inline') return null;
  if (element.localName !== 'input' && !isEditable(element) && squeeze(textOf(element)).length < 3)
    return null;
  for (const [across, down] of FLANKS) {
    const point = { x: box.left + box.width * across, y: box.top + box.height * down };
    const flank = coverAt(element, point, backdrops);
    const other = flank && controlAround(flank.hit);
    if (other && !isInset(other.element, element)) return overlap(other.title);
  }
  return null;
}

function covered() {
  const backdrops = veils().filter(hasPurpose);
  const start = { left: scrollX, top: scrollY };
  const canScroll = !/hidden|clip/.test(getComputedStyle(viewportSource()).overflowY);
  // The page is scrolled back before it is drawn again, so that the detour loads nothing.
  const found = judgedControls().flatMap((control) => {
    const { y } = centreOf(boxOf(control.element));
    if (canScroll && (y < 0 || y >= innerHeight)) {
      scrollBy({ top: y - innerHeight / 2, behavior: 'instant' });
    }
    return coverOf(control, backdrops) ?? [];
  });
  if (scrollY !== start.top) scrollTo({ ...start, behavior: 'instant' });
  return [...new Set(found)];
}
