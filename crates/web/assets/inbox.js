// The questions, each beside what it is about.
/* exported inboxView */

/** @type {Map<string, string>} What was typed for each question, while its person looks elsewhere. */
const drafts = new Map();

/**
 * @param {string} run
 * @param {Question} question
 */
function answerForm(run, { id, choices, need_words, is_open_ended }) {
  if (isReport) return el("p", { class: "soft" }, "Answer with ", el("code", {}, `autoland answer ${id} ${choices.join("|") || "..."}`));
  /** @type {HTMLTextAreaElement} */
  const words = el("textarea", { rows: 3, oninput: () => drafts.set(`${run} ${id}`, words.value) }, drafts.get(`${run} ${id}`));
  const error = el("p", { class: "error", role: "alert" });
  /** @param {string | null} choice @param {string} label @param {string} kind */
  const offer = (choice, label, kind) => button(label, (self) => {
    error.textContent = (choice === null || need_words.includes(choice)) && !words.value.trim() ? "Write something first." : "";
    if (error.textContent) return words.focus();
    const fields = { question: String(id), answer: choice ?? words.value, note: choice === null ? "" : words.value };
    const answer = () => act(run, "answer", fields);
    if (choice === "abort") return form({ title: "Abort the run?", about: "Its workflow ends here. What has landed stays.", verb: "Abort", done: "Aborted." }, [], answer);
    return attempt(self, answer, "Answered.", (reason) => (error.textContent = reason));
  }, kind);
  const [first, ...others] = is_open_ended ? [need_words[0] ?? null, ...choices.filter((it) => !need_words.includes(it))] : choices;
  const title = (/** @type {string | null} */ choice) => (choice ?? "").replace(/^ok$|^./, (it) => it.toUpperCase());
  return [
    choices.length !== 1 && el("label", {}, is_open_ended ? "Your answer" : "A note, if you have one", words), error,
    el("div", { class: "buttons" }, offer(first, is_open_ended ? "Answer" : title(first), "primary"),
      others.map((choice) => offer(choice, title(choice), choice === "abort" ? "danger" : ""))),
  ];
}

/** @param {Picture} picture */
function picturesCard({ name, picture, golden, difference, share }) {
  /** @param {string | null} src @param {string} caption */
  const figure = (src, caption) => src && el("figure", {}, el("figcaption", {}, caption),
    el("button", { type: "button", "aria-label": `Enlarge: ${caption}`, onclick: () => row.classList.toggle("large") }, el("img", { src, alt: `${name}: ${caption}` })));
  /** @type {HTMLElement} */
  const row = el("div", { class: "pictures" }, figure(golden, "Golden image"), figure(picture, golden ? "Now" : "New, with no golden image yet"),
    figure(difference, `Difference: ${((share ?? 0) * 100).toFixed(2)}% of the pixels`));
  return card(name, row);
}

/**
 * @param {string} name
 * @returns {View}
 */
function inboxView(name) {
  const [list, body] = [el("div"), el("div")];
  let open = "";

  /** @param {Run} run */
  async function update(run) {
    const asked = run.questions.toSorted((a, b) => Number(b.blocking) - Number(a.blocking));
    // A new question must not take the place of the one that a person is answering.
    const id = [open, name].map((wanted) => asked.find((it) => String(it.id) === wanted)).find(Boolean)?.id ?? asked[0]?.id;
    fill(list, [asked, id], () => asked.length > 1 && el("nav", { class: "card", "aria-label": "Questions" }, el("ul", { class: "entries short" }, asked.map((it) =>
      el("li", {}, el("a", { href: link("inbox", it.id), "aria-current": it.id === id && "true" }, pill(it.kind, it.blocking ? "ask" : "idle"), el("span", {}, el("b", {}, it.from), " ", withCode(it.line))))))));
    if (id === undefined) return fill(body, null, () => el("div", { class: "card" }, empty("The inbox is empty", "Questions, gates and pictures to sign off come here.")));
    if (open === String(id)) return;
    const question = await ask("question", run.id, String(id));
    open = String(id);
    const matter = [
      ...question.pictures.map(picturesCard),
      ...question.documents.map(({ path, body }, at) => el("details", { class: "card paper", open: at < 3 }, el("summary", {}, path), el("div", { class: "prose" }, body.map(prose)))),
      ...(question.diff ? [card("The change", diffView(question.diff))] : []),
    ];
    // Beside a change it may quote a command, in which every backtick counts.
    const text = question.diff ? question.text : withCode(question.text);
    fill(body, id, () => el("div", { class: matter.length ? "columns gate" : "narrow" },
      card(`Question ${id}, from ${question.from}`, el("p", { class: "text question" }, text), answerForm(run.id, question)), el("div", { class: "stack" }, matter)));
  }

  return { node: el("div", { class: "stack" }, list, body), update };
}
