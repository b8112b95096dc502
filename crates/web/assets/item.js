// One item: what was asked, what its agent does, what the engine saw, and every try.
/* exported itemView */

/** @param {Item} item */
function testsCard({ tests, red, is_green, marks, state }) {
  if (red === null && !marks.length) return null;
  const seen = [pill("seen red", "bad"), is_green ? pill("then green", "good") : pill(state === "parked" ? "never green" : "not green yet", "idle")];
  return card("Tests",
    red !== null && el("p", { class: "buttons" }, seen),
    el("ul", { class: "plain" }, tests.map((test) => el("li", {}, el("code", {}, test)))),
    red && el("details", { "data-key": "red" }, el("summary", {}, "What they gave without the change"), el("pre", { tabindex: 0 }, red)),
    marks.map((mark) => el("p", { class: "mark" }, `For a reviewer to settle: ${mark}`)));
}

/** @param {Review} review */
function reviewView({ reviewer, passed, is_stale, summary, findings }) {
  return el("div", { class: "review" }, el("p", {}, pill(passed ? "passed" : "failed", is_stale ? "idle" : undefined), " ", el("b", {}, reviewer), is_stale && el("small", {}, "of an earlier try"), " ", summary),
    el("ul", {}, findings.map((it) => el("li", {}, it.blocking && el("b", { class: "bad" }, "Blocking: "), it.problem, it.basis && el("small", {}, it.basis)))));
}

/**
 * @param {string} name
 * @returns {View}
 */
function itemView(name) {
  const [head, asked, activity, change, side] = ["", "stack", "", "", "stack"].map((it) => el("div", { class: it }));
  /** @type {Map<number, HTMLElement>} */
  const logs = new Map();
  let isLive = true;

  /** @param {Run} run */
  async function update(run) {
    const item = await ask("item", run.id, name);
    const question = run.questions.find((it) => it.from === name && it.blocking);
    const { id, title, state, reason, commit, pull, checkout, cost, tries, needs, can_retry, can_skip, can_take } = item;
    const facts = [
      el("code", {}, id), commit && ["commit ", el("code", {}, commit)], tries > 0 && `${plural(tries, "try")} spent`, cost,
      pull && (/^https?:\/\//.test(pull) ? el("a", { href: pull, rel: "noreferrer" }, "pull request") : pull),
      needs.length > 0 && ["after", needs.slice(0, 8).map((it) => [" ", el("a", { href: link("item", it) }, it)])],
    ];
    fill(head, [id, title, state, reason, commit, pull, checkout, cost, tries, needs, can_retry, can_skip, can_take, question], () => el("section", { class: "card" },
      el("div", { class: "filters" }, el("h2", { class: "title" }, title, " ", pill(state)),
        el("div", { class: "buttons" }, question && el("a", { class: "button primary", href: link("inbox", question.id) }, "See its question"), itemButtons(run.id, item))),
      el("p", { class: "facts" }, facts.map((fact) => fact && el("span", {}, fact))),
      reason && el("p", { class: "trouble" }, reason),
      checkout && el("p", { class: "mark" }, "Its work is in ", el("code", {}, checkout), ". Edit it there, and hand it back.")));
    fill(asked, [item.description, item.criteria, item.summary], () => [
      item.description.length + item.criteria.length > 0 && card("Criteria", el("div", { class: "prose" }, item.description.map(prose)),
        el("ol", { class: "criteria" }, item.criteria.map((it) => el("li", {}, it)))),
      item.summary && card("The agent's account", el("p", { class: "text" }, item.summary))]);
    fill(change, item.diff, () => card("Change", item.diff ? diffView(item.diff) : empty("No change yet", "It appears when a step ends.")));
    fill(side, [item.tests, item.red, item.is_green, item.marks, item.reviews, item.history, state], () => [
      testsCard(item),
      item.reviews.length > 0 && card("Reviews", item.reviews.map(reviewView)),
      card("Every try", el("div", { class: "feed" }, !item.history.length && empty("It has not begun"), item.history.map(({ line, detail }, at) =>
        detail ? el("details", { "data-key": at }, el("summary", {}, lineView(line, null)), el("pre", { tabindex: 0 }, detail)) : lineView(line, null))))]);
    isLive = true;
  }

  /** @param {Run} run */
  async function tick(run) {
    if (!isLive) return;
    const { steps } = await ask("activity", run.id, name);
    isLive = steps.some((it) => it.is_live);
    fill(activity, steps.map((it) => [it.job, it.is_live]), () => steps.length > 0 && card("Activity", steps.map(({ job, step, agent, worker, is_live }, at) => {
      const log = el("pre", { class: "log", tabindex: 0 });
      logs.set(job, log);
      return el("details", { open: at === 0, "data-key": job }, el("summary", {}, el("b", {}, step), agent && ` by ${agent} `, worker && ` on ${worker} `, is_live && pill("live")), log);
    })));
    for (const { job, text } of steps) {
      const log = logs.get(job);
      if (!log) continue;
      const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 8;
      fill(log, text, () => text || "Nothing yet.");
      if (isAtEnd) log.scrollTop = log.scrollHeight;
    }
  }

  return { node: el("div", { class: "stack" }, head, el("div", { class: "columns" }, el("div", { class: "stack" }, asked, activity, change), side)), update, tick };
}
