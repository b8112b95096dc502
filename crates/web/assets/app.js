// The frame around the views, and the loop that keeps them current.
/* exported elapsed */

const LOOK_EVERY = 400;
/** How many looks pass between two lists of the runs. */
const LIST_EVERY = 8;
const TABS = ["overview", "graph", "timeline", "inbox"];
/** @type {Record<string, (name: string) => View>} */
const VIEWS = { overview: overviewView, graph: graphView, timeline: timelineView, inbox: inboxView, item: itemView };

const [picker, heading, controls, banner] = ["picker", "heading", "buttons", "banner"].map((name) => el("div", { class: name }));
const [tabs, main] = [el("nav", { class: "tabs", "aria-label": "Views" }), el("main", { tabindex: -1 })];
banner.role = "alert";

/** @type {{names: string[], running: string[], looks: number, version: string, run: Run | null, at: number, place: string, view: View | null, turn: Promise<void>}} */
const page = { names: [], running: [], looks: 0, version: "", run: null, at: 0, place: "", view: null, turn: Promise.resolve() };

/** @param {Run} run */
function elapsed(run) {
  return run.elapsed + (["running", "pausing"].includes(run.state) && !isReport ? performance.now() - page.at : 0);
}

/** @param {Run} run */
function showFrame(run) {
  const { view } = route();
  const asks = run.questions.length;
  document.title = `${asks ? `(${asks}) ` : ""}${run.subject ?? run.id} · autoland`;
  const choose = (/** @type {Event} */ event) => (location.hash = `#/${encodeURIComponent(/** @type {HTMLSelectElement} */ (event.target).value)}`);
  fill(picker, [page.names, page.running, run.id], () => [el("span", { class: "project" }, run.project), isReport ? pill("report", "idle")
    : el("select", { "aria-label": "Run", onchange: choose }, page.names.map((name) => el("option", { value: name, selected: name === run.id }, name, page.running.includes(name) && name !== run.id && " (running)")))]);
  fill(heading, [run.id, run.state], () => [el("p", { class: "soft" }, run.workflow, " ", pill(run.state, run.state === "waiting" ? "ask" : undefined)), el("h1", {}, run.subject ?? run.id)]);
  fill(controls, [run.id, run.state, run.can_resume, run.can_add, run.jobs, run.max_cost, run.max_time], () => runButtons(run));
  fill(tabs, [view, asks, chosenRun()], () => TABS.map((name, at) => el("a", { href: link(name), "aria-current": name === view && "page", "aria-keyshortcuts": at + 1 },
    name, name === "inbox" && asks > 0 && el("span", { class: "count" }, asks))));
}

/** @param {Content} content */
function showOnly(content) {
  [page.place, page.view] = ["", null];
  fill(main, el("div", {}, content).textContent, () => el("div", { class: "card" }, content));
}

async function refresh() {
  if (page.looks++ % LIST_EVERY === 0 || !page.names.length) Object.assign(page, await ask("runs"));
  const { run: chosen, view, name } = route();
  // The run on show stays, unless it is over and another has started while nobody is deep in this one.
  const stays = page.run && page.names.includes(page.run.id) && (view !== "overview" || !page.running.length || page.running.includes(page.run.id));
  const id = chosen || (stays && page.run ? page.run.id : page.names[0]);
  if (!id) return showOnly(empty("No runs yet", "Start one with ", el("code", {}, 'autoland build "a goal" --detach'), ", and it appears here."));
  const version = `${id} ${(await ask("pulse", id)).version}`;
  const [place, hasChanged] = [JSON.stringify([id, chosen, view, name]), version !== page.version];
  if (hasChanged || !page.run) [page.run, page.at] = [await ask("run", id), performance.now()];
  showFrame(page.run);
  if (place !== page.place || !page.view) {
    const next = (Object.hasOwn(VIEWS, view) ? VIEWS[view] : overviewView)(name);
    await next.update(page.run);
    fill(main, place, () => next.node);
    if (page.place) { scrollTo(0, 0); main.focus({ preventScroll: true }); }
    [page.place, page.view] = [place, next];
  } else if (hasChanged) {
    await page.view.update(page.run);
  }
  page.version = version;
  await page.view.tick?.(page.run);
}

/** One look at a time, so that no older answer is shown over a newer. */
function look() {
  return (page.turn = page.turn.then(refresh).then(() => fill(banner, null, () => null), (error) => {
    if (error instanceof Unreachable) {
      return fill(banner, "lost", () => el("p", {}, "The dashboard cannot be reached, so this may be out of date. Runs go on without it. If it has ended, ", el("code", {}, "autoland ui"), " prints a new address."));
    }
    showOnly(empty("This cannot be shown", withCode(error.message), ". ", el("a", { href: "#/" }, "Go to the latest run")));
  }));
}

async function keepLooking() {
  await look();
  setTimeout(keepLooking, document.hidden ? LOOK_EVERY * 10 : LOOK_EVERY);
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const logo = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("rect", { width: 24, height: 24, rx: 6 }), svg("path", { d: "M6 6c1 5 4 8 11 8M6 18h12" }));
const moon = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("circle", { cx: 8, cy: 8, r: 6.5 }), svg("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z" }));
document.body.append(
  el("header", {}, el("div", { class: "bar" }, el("a", { class: "brand", href: isReport ? "#/" : "./" }, logo, el("span", {}, "autoland")), picker,
    el("button", { type: "button", class: "theme", "aria-label": "Switch between light and dark", onclick: switchTheme }, moon)),
  el("div", { class: "filters" }, heading, controls), tabs), banner, main, toasts);

addEventListener("hashchange", look);
addEventListener("resize", look);
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  const tab = TABS[Number(event.key) - 1];
  if (tab && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) location.hash = link(tab);
});
if (isReport) look();
else keepLooking();
