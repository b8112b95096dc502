// Asks the server, or in a report the answers that the file holds.
/* exported isReport, route, chosenRun, ask, act, Unreachable */

/** @type {Record<string, Record<string, any>> | null} */
const stored = JSON.parse(document.getElementById("answers")?.textContent ?? "null");
const isReport = stored !== null;

/** The server has gone, or another has its port. */
class Unreachable extends Error {}

/** The parts of `#/RUN/VIEW/NAME`. With no run, the page follows the latest. */
function route() {
  /** @param {string} part */
  const decode = (part) => new URLSearchParams(`a=${part.replaceAll("+", "%2B")}`).get("a") ?? "";
  const [run = "", view = "", name = ""] = location.hash.split("/").slice(1).map(decode);
  return { run, view: view || "overview", name };
}

function chosenRun() {
  return route().run;
}

/**
 * @param {string} path
 * @param {object} body
 */
async function post(path, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(path, options).catch(() => null);
  if (!reply || reply.status === 403) throw new Unreachable();
  const answer = reply.ok ? await reply.json() : { error: await reply.text() };
  if (answer.error) throw new Error([answer.error, answer.problems?.[0]?.message, answer.hint].filter(Boolean).join("; "));
  return answer;
}

/**
 * @template {keyof Answers} V
 * @param {V} view
 * @returns {Promise<Answers[V]>}
 */
async function ask(view, run = "", name = "") {
  if (!stored) return post("ask", { view, run, name });
  if (!Object.hasOwn(stored[view], name)) throw new Error(`this report has no \`${name}\``);
  return stored[view][name];
}

/**
 * @param {string} run
 * @param {string} action
 * @param {Record<string, string>} fields
 * @returns {Promise<{said?: string}>}
 */
function act(run, action, fields = {}) {
  return post("act", { run, action, ...fields });
}
