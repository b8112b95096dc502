// A reporter for `node --test`. Node's own JUnit report does not say which file a test is in.
import { readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { inspect } from "node:util";

const DECLARES_TESTS = /(^|;)\s*(await )?(test|it|describe|suite)(\.\w+)?\(/m;
const NAMED_AS_TESTS = /(\/test-[^/]*|[/._-](test|spec)\.\w+)$/;

/** @param {AsyncIterable<{ type: string, data: any }>} events Each type of event has its own data. */
export default async function* (events) {
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, string>} */
  const printed = new Map();
  for await (const { type, data } of events) {
    const file = resolve((data?.file ?? "").replace(/^file:\/\//, ""));
    if (type === "test:stderr") printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-3000));
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, type: kind } = data.details;
    let outcome = data.skip || data.todo ? "skip" : error ? "fail" : "pass";
    let output = error ? inspect(error.cause ?? error) : "";
    let id = [relative(".", file), ...titles.slice(0, data.nesting), data.name];
    if (data.nesting === 0 && resolve(data.name) === file) {
      // The result of a whole file: it crashed, reported nothing, or is a plain script.
      id = id.slice(0, 1);
      output = printed.get(file) || output || "It ended without running its tests.";
      const text = readFileSync(file, "utf8");
      if (DECLARES_TESTS.test(text) || (NAMED_AS_TESTS.test(file) && text.includes("node:test"))) outcome = "unloadable";
    } else if (kind === "suite") {
      if (outcome !== "fail" || error.failureType === "subtestsFailed") continue;
      outcome = "unloadable";
    }
    yield JSON.stringify([id.join(" > "), outcome, output]) + "\n";
  }
  yield '"end"\n';
}
