// The first page: what needs a person, and then how the run stands.
/* exported overviewView */

const ROWS_AT_A_TIME = 50;
/** @type {Record<string, string>} */
const GROUPS = { bad: "parked", ask: "need you", busy: "under way", idle: "waiting", off: "skipped", good: "landed" };

/** @param {Run} run */
function needs(run) {
  /**
   * @param {string} href
   * @param {Content} mark
   * @param {string} title
   * @param {string | null} text
   */
  const entry = (href, mark, title, text) => el("li", {}, el("a", { href }, mark, el("span", {}, el("b", {}, title), " ", withCode(text ?? ""))));
  const asked = run.questions.toSorted((a, b) => Number(b.blocking) - Number(a.blocking));
  const stuck = run.items.filter((it) => ["parked", "awaiting-approval"].includes(it.state));
  const all = [
    ...asked.map((it) => () => entry(link("inbox", it.id), pill(it.kind, it.blocking ? "ask" : "idle"), it.from, it.line)),
    ...stuck.map((it) => () => entry(link("item", it.id), pill(it.state), it.id, it.reason)),
  ];
  if (!all.length && !run.trouble && run.can_resume && run.state !== "pausing") {
    return el("p", { class: "card needs" }, "It is not running. Resume carries it on.");
  } else if (!all.length && !run.trouble) {
    return el("p", { class: "calm" }, run.state === "done" ? `${run.outcome}. Nothing needs you.` : "Nothing needs you.");
  }
  return el("section", { class: "card needs" }, el("h2", {}, "Needs you"),
    run.trouble && el("p", { class: "trouble" }, withCode(run.trouble), run.command && ["\n", el("code", {}, run.command)]),
    el("ul", { class: "entries" }, all.slice(0, 6).map((build) => build())),
    all.length > 6 && el("p", { class: "soft" }, `and ${all.length - 6} more, in the inbox and among the items`));
}

/** @param {[string, number][]} parts */
function meter(parts) {
  return el("div", { class: "meter" }, parts.filter(([, size]) => size > 0).map(([mood, size]) => {
    const part = el("i", { class: mood });
    part.style.flexGrow = String(size * 1000);
    return part;
  }));
}

/**
 * @param {Run} run
 * @param {Record<string, Row[] | undefined>} groups
 */
function figures(run, groups) {
  /** @param {Content[]} content */
  const figure = (/** @type {string} */ title, /** @type {Content} */ value, /** @type {Content} */ note, ...content) =>
    el("section", { class: "card figure" }, el("h2", {}, title), el("p", { class: "value" }, value), content, el("p", { class: "soft" }, note));
  const size = (/** @type {string} */ mood) => groups[mood]?.length ?? 0;
  const isOn = run.state === "running";
  const left = run.left !== null ? `about ${duration(Math.max(run.left, 1000))} left` : isOn ? "no estimate yet" : run.state === "done" ? "in all" : "so far";
  const priced = /^(\$[\d.]+)(?: and (.*))?$/.exec(run.cost);
  return [
    figure("Landed", run.items.length ? [size("good"), el("small", {}, ` of ${run.items.length}`)] : "No items", `on ${run.branch}`,
      meter(["good", "busy", "ask", "bad", "idle", "off"].map((mood) => [mood, size(mood)]))),
    figure("Cost", [priced?.[2] && el("small", {}, "at least "), priced?.[1] ?? run.cost.replace("cost u", "U"), run.max_cost !== null && el("small", {}, ` of $${run.max_cost.toFixed(2)}`)],
      [run.usage, priced?.[2] && `; ${priced[2]}`],
      run.max_cost !== null && meter([["busy", run.spent / run.max_cost], ["idle", 1 - run.spent / run.max_cost]])),
    figure("Time", [el("span", { class: "clock" }, duration(elapsed(run))), run.max_time && el("small", {}, ` of ${run.max_time}`)], left),
  ];
}

/** @returns {View} */
function overviewView() {
  const [top, stats, stages, chips, table, feed] = ["", "figures", "", "chips", "", "feed"].map((name) => el("div", { class: name }));
  let [group, most] = ["", ROWS_AT_A_TIME];
  /** @type {Run} */
  let latest;
  const search = el("input", { type: "search", placeholder: "Find an item", "aria-label": "Find an item", oninput: () => update(latest) });

  const filters = el("div", { class: "filters" }, chips, search);

  /** @param {Run} run */
  function update(run) {
    latest = run;
    filters.hidden = !run.items.length;
    const groups = Object.groupBy(run.items, (it) => moodOf(it.state));
    const sizes = Object.keys(GROUPS).map((mood) => groups[mood]?.length ?? 0);
    fill(top, [run.questions, groups.bad, groups.ask, run.trouble, run.state, run.can_resume], () => needs(run));
    fill(stats, [sizes, run.cost, run.usage, run.left, run.quiet, run.max_cost, run.max_time, run.branch, run.state], () => figures(run, groups));
    fill(stages, [run.steps, run.at, run.notes], () => (run.steps.length > 1 || run.notes.length > 0 || run.at !== null) && card(run.at ? `Stage: ${run.at}` : "Stages",
      el("ol", { class: "steps" }, run.steps.map(({ name, state }) => el("li", { class: state, "aria-current": state === "here" && "step" }, name))),
      run.notes.map((note) => el("p", { class: "soft" }, note))));

    if (!groups[group]) group = "";
    /** @param {string} mood @param {string} label */
    const chip = (mood, label) => el("button", { type: "button", "data-key": mood, "aria-pressed": String(group === mood), onclick: () => { group = mood; update(latest); } }, label);
    fill(chips, [sizes, group], () => [chip("", `all ${run.items.length}`), Object.entries(GROUPS).map(([mood, name], at) => sizes[at] > 0 && chip(mood, `${name} ${sizes[at]}`))]);
    const words = search.value.trim().toLowerCase();
    const rows = (group ? [group] : Object.keys(GROUPS)).flatMap((mood) => groups[mood] ?? []).filter((it) => `${it.id} ${it.title}`.toLowerCase().includes(words));
    fill(table, [rows.slice(0, most), rows.length, run.items.length], () => [
      !rows.length && (run.items.length ? empty("No item matches") : empty("No items", run.state === "running" ? "They appear here once they are planned." : "This run has planned none.")),
      el("ul", { class: "entries" }, rows.slice(0, most).map((it) => el("li", {}, el("a", { href: link("item", it.id) },
        pill(it.state), el("span", {}, el("b", {}, it.id), " ", it.title, it.reason && el("small", {}, it.reason)))))),
      rows.length > most && button(`Show more of ${rows.length}`, () => { most *= 4; update(latest); }, "more"),
    ]);
    fill(feed, run.lines, () => run.lines.length
      ? run.lines.toReversed().map((line) => lineView(line, line.subject && [el("em", {}, line.subject), " "]))
      : empty("Nothing has happened yet"));
  }

  /** @param {Run} run */
  function tick(run) {
    const clock = stats.querySelector(".clock");
    if (clock) clock.textContent = duration(elapsed(run));
    const note = clock?.closest("section")?.querySelector(".soft");
    if (note && run.left !== null && run.quiet + elapsed(run) - run.elapsed > run.left + 5000) note.textContent = "a step is taking longer than usual";
  }

  const lists = el("div", { class: "columns" }, card("Items", filters, table), card("Latest", feed));
  return { node: el("div", { class: "stack" }, top, stats, stages, lists), update, tick };
}
