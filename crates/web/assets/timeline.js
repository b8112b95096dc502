// What each slot did, on the run's own clock: the time between sessions is left out.
/* exported timelineView */

const LANE = 34;
const TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400].map((seconds) => seconds * 1000);
const KINDS = ["red", "green", "review", "write", "resolve", "check", "queue"];

/** @returns {View} */
function timelineView() {
  const names = el("div", { class: "lanes", "aria-hidden": "true" });
  const canvas = el("div", { class: "canvas bare", tabindex: 0, "aria-label": "The timeline" }, empty("Loading"));
  /** @type {Span[]} */
  let spans = [];
  /** @type {Run} */
  let latest;
  let [scale, drawn, room] = [1, 0, 0];

  function draw() {
    const now = elapsed(latest);
    room = canvas.clientWidth;
    const [total, width] = [Math.max(now, 1000), Math.max(canvas.clientWidth, 200) * scale];
    const count = (/** @type {boolean} */ isAgent) => spans.reduce((most, it) => ((it.agent !== null) === isAgent ? Math.max(most, it.lane + 1) : most), 0);
    const [agents, checks] = [count(true), count(false)];
    const lanes = Array.from({ length: agents + checks }, (_, at) => (at < agents ? `Agent ${at + 1}` : `Check ${at - agents + 1}`));
    fill(names, lanes, () => lanes.map((name) => el("span", {}, name)));
    const [height, x] = [lanes.length * LANE + 24, (/** @type {number} */ time) => (time / total) * width];
    const step = TICKS.find((it) => x(it) >= 80) ?? total;
    const ticks = Array.from({ length: Math.ceil(total / step) }, (_, at) => [
      svg("line", { x1: x(at * step), x2: x(at * step), y1: 0, y2: height }),
      x(at * step) + 50 < width && svg("text", { x: x(at * step) + 5, y: 13 }, duration(at * step))]);
    /** @param {Span} span */
    const bar = ({ agent, worker, lane, subject, step, start, end }) => {
      const [left, top, length] = [x(start), 24 + (agent === null ? agents + lane : lane) * LANE, Math.max(x((end ?? now) - start) - 1, 1)];
      const label = subject || step;
      return svg(subject ? "a" : "g", { href: subject && link("item", subject), class: KINDS.includes(step) ? step : "write", tabindex: length < 8 && -1 },
        svg("title", {}, `${subject} ${step}${agent ? `, by ${agent}` : ""}${worker ? ` on ${worker}` : ""}: ${duration((end ?? now) - start)}`),
        svg("rect", { x: left, y: top + 4, width: length, height: LANE - 8, rx: Math.min(4, length / 3) }),
        length > 30 && svg("text", { x: left + 6, y: top + 21 }, [...label].slice(0, Math.floor((length - 10) / 7)).join("")));
    };
    fill(canvas, [spans.length, now, width], () => (spans.length ? svg("svg", { class: "timeline", width, height }, ticks, spans.map(bar)) : empty("Nothing has run yet")));
    drawn = performance.now();
  }

  // A long run has thousands of bars, in which a second changes nothing that shows.
  const isDue = () => performance.now() - drawn > Math.max(900, spans.length / 2);
  let isStale = true;

  /** @param {Run} run */
  async function tick(run) {
    latest = run;
    if (drawn && run.state === "running" && canvas.clientWidth === room && !isDue()) return;
    if (isStale) ({ spans } = await ask("timeline", run.id));
    isStale = false;
    draw();
  }

  const zoom = zoomButtons((factor) => { scale = Math.min(200, Math.max(1, scale * factor)); draw(); });
  const keys = legend(KINDS.map((kind) => [kind, kind]));
  return { node: card("Timeline", el("div", { class: "filters" }, keys, zoom), el("div", { class: "chart" }, names, canvas)), update() { isStale = true; }, tick };
}
