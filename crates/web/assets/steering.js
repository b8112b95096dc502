// The buttons and forms that steer a run.
/* exported toasts, button, form, attempt, runButtons, itemButtons */

const toasts = el("div", { class: "toasts", role: "status" });

/**
 * @param {string} text
 * @param {string} mood
 */
function toast(text, mood) {
  const node = el("p", { class: `toast ${mood}` }, withCode(text));
  toasts.replaceChildren(node);
  setTimeout(() => node.remove(), 3000 + text.length * 60);
}

/**
 * Steers the run, with `control` held until that is over. Gives whether it worked.
 * @param {Element} control
 * @param {() => Promise<{said?: string}>} deed
 * @param {string} done
 * @param {(reason: string) => void} complain
 */
async function attempt(control, deed, done, complain = (reason) => toast(reason, "bad")) {
  if (control.ariaBusy) return false;
  control.ariaBusy = "true";
  try {
    toast((await deed()).said ?? done, "good");
    return true;
  } catch (error) {
    complain(error instanceof Unreachable ? "The dashboard's server cannot be reached." : /** @type {Error} */ (error).message);
    return false;
  } finally {
    control.ariaBusy = null;
    look();
  }
}

/**
 * @param {string} label
 * @param {(self: HTMLElement) => unknown} press
 */
function button(label, press, kind = "") {
  /** @type {HTMLElement} */
  const self = el("button", { type: "button", class: kind, onclick: () => press(self) }, label);
  return self;
}

/**
 * Asks in a dialog before it steers.
 * @param {{title: string, about: string, verb: string, done: string}} words
 * @param {{name: string, label: string, value?: string | number | null, rows?: number, required?: boolean}[]} fields
 * @param {(values: Record<string, string>) => Promise<{said?: string}>} deed
 */
function form({ title, about, verb, done }, fields, deed) {
  const inputs = fields.map(({ name, value, rows, required }) =>
    rows ? el("textarea", { name, rows, required }) : el("input", { name, value, required, autocomplete: "off" }));
  const [error, submit] = [el("p", { class: "error", role: "alert" }), el("button", { class: "primary" }, verb)];
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    const values = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
    if (await attempt(submit, () => deed(values), done, (reason) => (error.textContent = reason))) dialog.close();
  };
  const labels = fields.map(({ label }, at) => el("label", {}, label, inputs[at]));
  const buttons = el("div", { class: "buttons end" }, button("Cancel", () => dialog.close()), submit);
  /** @type {HTMLDialogElement} */
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    el("form", { onsubmit }, el("h2", {}, title), el("p", { class: "soft" }, about), labels, error, buttons));
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {Run} run */
function runButtons(run) {
  if (isReport) return [];
  const isRunning = ["running", "pausing"].includes(run.state);
  const add = () => form(
    { title: "Add an item", about: "It goes through the same tests and review as the others.", verb: "Add", done: "Added." },
    [{ name: "text", label: "What to build", rows: 3, required: true }, { name: "criteria", label: "Criteria, one a line", rows: 2 }, { name: "after", label: "After these ids, with commas" }],
    (values) => act(run.id, "add", values));
  const tune = () => form(
    { title: "Jobs and budget", about: "These hold at once. A budget can be raised, and not taken away.", verb: "Change", done: "Changed." },
    [{ name: "jobs", label: "Agents at once", value: run.jobs, required: true }, { name: "cost", label: "Most cost, in US dollars", value: run.max_cost, required: run.max_cost !== null }, { name: "time", label: "Most time, such as 8h", value: run.max_time, required: run.max_time !== null }],
    (values) => act(run.id, "tune", { ...values, jobs: values.jobs === String(run.jobs) && (values.cost || values.time) ? "" : values.jobs }));
  const stop = () => form(
    { title: "Stop the run?", about: "Running steps end at once, and carry on when you resume. What has landed is delivered.", verb: "Stop now", done: "Stopped." },
    [], () => act(run.id, "stop"));
  return [
    run.can_resume && button("Resume", (self) => attempt(self, () => act(run.id, "resume"), "It goes on."), "primary"),
    run.state === "running" && button("Pause", (self) => attempt(self, () => act(run.id, "pause"), "Pausing.")),
    isRunning && button("Stop", stop),
    run.can_add && button("Add item", add),
    run.state !== "done" && button("Limits", tune),
  ];
}

/**
 * @param {string} run
 * @param {Item} item
 */
function itemButtons(run, { id: item, can_retry, can_skip, can_take, checkout }) {
  if (isReport) return [];
  const retry = () => form(
    { title: `Retry ${item}`, about: "It gets fresh tries, and keeps its work so far.", verb: "Try again", done: "Trying again." },
    [{ name: "hint", label: "A hint for its agent, if you have one", rows: 4 }], (values) => act(run, "retry", { item, ...values }));
  const skip = () => form(
    { title: `Skip ${item}?`, about: "Neither it nor what depends on it is built. A retry takes this back.", verb: "Skip it", done: "Skipped." },
    [], () => act(run, "skip", { item }));
  return [
    can_take && checkout && button("Hand back", (self) => attempt(self, () => act(run, "hand-back", { item }), "Handed back."), "primary"),
    can_retry && !checkout && button("Retry", retry, "primary"),
    can_take && !checkout && button("Fix it myself", (self) => attempt(self, () => act(run, "take", { item }), "Checked out.")),
    can_skip && button("Skip", skip),
  ];
}
