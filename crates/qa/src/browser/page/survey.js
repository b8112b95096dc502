// What a person can read and use on the page.
/* exported survey, describe */

const NATIVE = 'a[href], button, input, select, textarea, summary';
const ROLES = [
  'button',
  'checkbox',
  'combobox',
  'link',
  'menuitem',
  'menuitemcheckbox',
  'menuitemradio',
  'option',
  'radio',
  'searchbox',
  'slider',
  'spinbutton',
  'switch',
  'tab',
  'textbox',
  'treeitem',
];
const PUSHED = ['button', 'submit', 'reset', 'image'];
const TICKED = ['checkbox', 'radio'];

/**
 * The visible text in an element, with a line for each block. What fields hold is left out.
 * @param {Element} element
 * @param {boolean} mustReach Whether to leave out what no scrolling reaches.
 * @returns {string}
 */
function textOf(element, mustReach = false) {
  return isEditable(element) ? ' ' : textWithin(element, mustReach);
}

/** @param {Element} element */
function textWithin(element, mustReach = false) {
  if (element.matches('iframe, noscript, canvas, video, audio')) return ' ';
  if (element.matches('svg :is(title, desc, style, defs, script)')) return '';
  const style = getComputedStyle(element);
  if (style.display === 'none' || style.contentVisibility === 'hidden') return '';
  if (isTucked(element)) return '';
  if (element.localName === 'br') return '\n';
  if (element instanceof HTMLInputElement && PUSHED.includes(element.type)) {
    return isShown(element) && (!mustReach || isInReach(element)) ? ` ${element.value} ` : '';
  }
  let children = childrenOf(element);
  if (element instanceof HTMLDetailsElement && !element.open) {
    children = children.filter((child) => child.nodeName === 'SUMMARY');
  }
  const pieces = children.map((child) => {
    if (child instanceof Element) return textOf(child, mustReach);
    if (!(child instanceof Text) || style.visibility !== 'visible') return '';
    const data = mustReach ? textInReach(child, element) : child.data;
    const text = style.whiteSpace.startsWith('pre') ? data : data.replace(/\s+/g, ' ');
    if (style.textTransform === 'uppercase') return text.toUpperCase();
    return style.textTransform === 'lowercase' ? text.toLowerCase() : text;
  });
  const text = pieces.join('');
  const isApart = parseFloat(style.marginLeft) > 0 || parseFloat(style.marginRight) > 0;
  if (style.display === 'contents' || (style.display === 'inline' && !isApart)) return text;
  return /^(inline|table-cell)/.test(style.display) ? ` ${text} ` : `\n${text}\n`;
}

/**
 * @param {Element} element
 * @returns {Element[]}
 */
function labelsOf(element) {
  const { labels } = /** @type {HTMLInputElement} */ (element);
  return [...(labels ?? [])];
}

/** @param {Element} element */
function isEditable(element) {
  if (element instanceof HTMLInputElement) {
    return ![...PUSHED, ...TICKED, 'file'].includes(element.type);
  }
  if (element.matches('textarea, select')) return true;
  const isRich = element instanceof HTMLElement && element.isContentEditable;
  return isRich && !element.parentElement?.isContentEditable;
}

/** @param {Element} element */
function roleOf(element) {
  const role = element.getAttribute('role') ?? '';
  if (ROLES.includes(role)) return role;
  if (element instanceof HTMLInputElement) {
    if (TICKED.includes(element.type)) return element.type;
    if (PUSHED.includes(element.type)) return 'button';
    return element.type === 'text' ? 'field' : `${element.type} field`;
  }
  if (element.localName === 'select') return 'select';
  if (isEditable(element)) return 'field';
  if (element.matches(NATIVE)) return element.localName === 'a' ? 'link' : 'button';
  return '';
}

/**
 * Whether an element with no role invites a click all the same.
 * @param {Element} element
 */
function looksClickable(element) {
  const points = (/** @type {Element | null} */ at) =>
    at && getComputedStyle(at).cursor === 'pointer';
  if (!element.hasAttribute('onclick') && (!points(element) || points(parentOf(element))))
    return false;
  if (lineage(element).some((at) => at.localName === 'label' || roleOf(at))) return false;
  // A mere wrapper says no more than the control in it.
  const text = squeeze(textOf(element));
  /** @type {(at: Node) => boolean} */
  const wraps = (at) =>
    at instanceof Element &&
    (roleOf(at) ? squeeze(textOf(at)) === text : childrenOf(at).some(wraps));
  return !wraps(element);
}

/**
 * The words that follow an element. A box in a list of tasks often has no other label.
 * @param {Element} element
 */
function wordsAfter(element) {
  for (let next = element.nextSibling; next; next = next.nextSibling) {
    if (next instanceof Element && roleOf(next)) break;
    const words = squeeze(
      next instanceof Element ? textOf(next) : next instanceof Text ? next.data : '',
    );
    if (words) return words;
  }
  return '';
}

/**
 * What a person might call a control, the best first.
 * @param {Element} element
 * @param {string} role
 */
function namesOf(element, role) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const ids = element.getAttribute('aria-labelledby')?.split(/\s+/) ?? [];
  const isPushed = element instanceof HTMLInputElement && PUSHED.includes(element.type);
  const text = isPushed ? element.value : isEditable(element) ? '' : textOf(element);
  const isWords = /[\p{L}\p{N}]/u.test(text);
  const names = [
    isWords ? text : '',
    ...labelsOf(element).map((label) => squeeze(textOf(label)) || label.textContent),
    element.getAttribute('aria-label'),
    ids.map((id) => root.getElementById(id)?.textContent ?? '').join(' '),
    ...['placeholder', 'title', 'alt'].map((name) => element.getAttribute(name)),
    element.querySelector('[alt]')?.getAttribute('alt'),
    element.querySelector('[aria-label]')?.getAttribute('aria-label'),
    text,
    isEditable(element) ? '' : element.textContent,
    TICKED.includes(role) ? wordsAfter(element) : '',
    element.getAttribute('name'),
    isPushed ? element.type : '',
    // Ids with digits or colons are made up by frameworks, and change.
    /^[a-z_-]+$/i.test(element.getAttribute('id') ?? '') ? element.getAttribute('id') : '',
  ];
  const usable = [...new Set(names.map((name) => shorten(squeeze(name), 500)).filter(Boolean))];
  return usable.length > 0 ? usable : [`unlabelled ${role}`];
}

/**
 * The text that a field holds.
 * @param {Element} element
 */
function contentOf(element) {
  if (!isEditable(element)) return '';
  if (element instanceof HTMLSelectElement) {
    return [...element.selectedOptions].map((option) => option.label).join(', ');
  }
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (!(element instanceof HTMLInputElement)) return squeeze(textWithin(element));
  return element.type === 'password' ? '•'.repeat(element.value.length) : element.value;
}

/** @param {Element} element */
function stateOf(element) {
  const flags = {
    disabled: ':disabled, [aria-disabled=true]',
    'read-only': '[readonly]',
    checked: ':checked, [aria-checked=true]',
    pressed: '[aria-pressed=true]',
    selected: '[aria-selected=true]',
    expanded: '[aria-expanded=true], details[open] > summary',
    invalid: ':user-invalid, [aria-invalid=true]',
  };
  const state = Object.entries(flags)
    .filter(([, rule]) => element.matches(rule))
    .map(([flag]) => flag);
  const value = contentOf(element);
  if (value) state.push(`holds ${JSON.stringify(shorten(value, 300))}`);
  if (element instanceof HTMLSelectElement) state.push(`options: ${optionsOf(element)}`);
  if (element instanceof HTMLAnchorElement) {
    state.push(`to ${shorten(element.href.replace(location.origin, ''), 80)}`);
  }
  return state;
}

/** @param {HTMLSelectElement} select */
function optionsOf(select) {
  return shorten([...select.options].map((option) => squeeze(option.label)).join(' | '), 200);
}

/**
 * What stands for a control on the screen: itself, or the label of one that is styled away.
 * @param {Element} element
 */
function faceOf(element) {
  if (isShown(element)) return element;
  const label = labelsOf(element).find(isShown);
  if (label && element.matches('[type=checkbox], [type=radio], [type=file]')) return label;
  // A transparent input over a drawn one, or a button that shows when the mouse is on its row.
  const box = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const parent = parentOf(element);
  const takesClicks = box.width > 4 && box.height > 4 && style.pointerEvents !== 'none';
  const isClear = style.opacity === '0' && style.visibility === 'visible';
  return isClear && takesClicks && parent && isShown(parent) ? element : null;
}

/**
 * A short name for any element, without what changes from run to run.
 * @param {Element} element
 */
function describe(element) {
  const known = memory().controls.find((control) => holds(control.element, element));
  if (known) return known.title;
  const isSteady = (/** @type {string} */ name) => /^[a-z_-]+$/i.test(name);
  const id = element.getAttribute('id') ?? '';
  const style = [...element.classList].find(isSteady);
  return element.localName + (isSteady(id) ? `#${id}` : style ? `.${style}` : '');
}

function survey() {
  const elements = allElements();
  const modal = elements.findLast((at) => at.matches(':modal, [aria-modal=true]') && isShown(at));
  const kept = memory();
  [kept.targets, kept.controls] = [[], []];
  const controls = [];
  const links = [];
  for (const element of elements) {
    const role = roleOf(element) || (looksClickable(element) ? 'clickable' : '');
    const face = role ? faceOf(element) : null;
    if (!face) continue;
    if (lineage(element).some((at) => at.hasAttribute('inert'))) continue;
    // A dialog's menus may live outside it, on top.
    if (modal && !holds(modal, element) && !holds(face, topmostAt(centreOf(boxOf(face))))) continue;
    const names = namesOf(element, role);
    const label = shorten(names[0], 60);
    const href = element instanceof HTMLAnchorElement ? element.href : '';
    const isAnchor = /^#(?![/!])/.test(element.getAttribute('href') ?? '');
    if (href && !isAnchor && !element.hasAttribute('download')) links.push(href);
    const isNative = role !== 'clickable' && face === element && isShown(element);
    kept.controls.push({ element, title: `the ${role} "${label}"`, isNative });
    controls.push({
      index: kept.targets.push(face) - 1,
      label,
      names,
      role,
      state: stateOf(element),
      href: isAnchor ? '' : href,
      editable: isEditable(element),
      content: contentOf(element).toWellFormed(),
      focused: element.matches(':focus'),
    });
  }
  noteArrivals(elements);
  const text = elements.length > 0 ? textOf(elements[0], true) : '';
  return {
    text: text.split('\n').map(squeeze).filter(Boolean).join('\n'),
    uncut: elements.length > 0 ? squeeze(textOf(elements[0])) : '',
    controls,
    links,
    paints: elements.some((element) => element.matches('canvas, video')),
  };
}
