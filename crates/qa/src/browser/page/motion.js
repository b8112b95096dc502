// Tells whether the page still changes, and holds it still for a picture.
/* exported pulse, holdStill, carryOn */

/** In milliseconds. A longer animation may be a message's time on screen, so it is left to run. */
const SHORT_ANIMATION = 1000;

/** The animations that run by the clock, and not by scrolling. */
function runningAnimations() {
  const all = allRoots().flatMap((root) => root.getAnimations());
  const runs = (/** @type {Animation} */ it) => it.playState === 'running' && it.playbackRate !== 0;
  return all.filter((it) => runs(it) && it.timeline instanceof DocumentTimeline);
}

/** @param {Animation} animation */
function endOf(animation) {
  return Number(animation.effect?.getComputedTiming().endTime ?? 0);
}

/** Ends short animations, and returns a digest of all that an action can change. */
function pulse() {
  // An adopted sheet changes no element, and no content security policy forbids it.
  const sheet = (memory().sheet ??= new CSSStyleSheet());
  if (!document.adoptedStyleSheets.includes(sheet)) {
    sheet.replaceSync(
      '* { caret-color: transparent !important; scroll-behavior: auto !important }',
    );
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  }
  for (const animation of runningAnimations()) {
    if (endOf(animation) <= SHORT_ANIMATION) animation.finish();
  }
  const parts = [document.documentElement?.outerHTML, document.fonts.status];
  for (const element of allElements()) {
    const isOn = element.matches(':checked, :popover-open, :user-invalid');
    parts.push(element.shadowRoot?.innerHTML ?? '', contentOf(element), isOn ? 'on' : '');
    parts.push(`${element.scrollTop} ${element.scrollLeft}`);
  }
  const text = parts.join('\n');
  let digest = 0;
  for (let at = 0; at < text.length; at++)
    digest = (Math.imul(digest, 31) + text.charCodeAt(at)) | 0;
  return digest;
}

/** Holds each animation at its last moment, or at its first if it has no end. */
function holdStill() {
  for (const animation of runningAnimations()) {
    memory().held.push([animation, animation.currentTime, animation.playbackRate]);
    const end = endOf(animation);
    animation.playbackRate = 0;
    animation.currentTime = Number.isFinite(end) ? end - 0.01 : 0;
  }
}

function carryOn() {
  for (const [animation, time, rate] of memory().held.splice(0)) {
    if (animation.playState === 'idle') continue;
    animation.currentTime = time ?? 0;
    animation.playbackRate = rate;
  }
}
