// What the backend answers. `crates/autoland/src/dashboard` makes these.

interface Line { at: number; subject: string; tone: string; label: string; text: string }
interface Row { id: string; title: string; state: string; needs: string[]; reason: string | null }
interface Asked { id: number; from: string; kind: string; line: string; blocking: boolean }

interface Run {
  id: string; project: string | null; workflow: string; subject: string | null; branch: string;
  state: string; can_resume: boolean; can_add: boolean; outcome: string; trouble: string; command: string | null; notes: string[];
  elapsed: number; left: number | null; quiet: number; cost: string; spent: number; usage: string;
  jobs: number | null; max_cost: number | null; max_time: string | null;
  at: string | null; steps: { name: string; state: string }[];
  items: Row[]; path: string[]; questions: Asked[]; lines: Line[];
}

interface Span { agent: string | null; worker: string | null; lane: number; subject: string; step: string; start: number; end: number | null }

/** A text, or an element's name and its content. */
type Prose = string | [string, ...Prose[]];

interface Review {
  reviewer: string; passed: boolean; is_stale: boolean; summary: string;
  findings: { problem: string; basis: string; blocking: boolean }[];
}

interface Item {
  id: string; title: string; state: string; description: Prose[]; criteria: string[]; needs: string[];
  summary: string; reason: string | null; commit: string | null; pull: string | null; checkout: string | null;
  cost: string | null; tries: number; tests: string[]; red: string | null; is_green: boolean; marks: string[];
  reviews: Review[]; history: { line: Line; detail: string }[]; diff: string;
  can_retry: boolean; can_skip: boolean; can_take: boolean;
}

interface Step { job: number; step: string; agent: string | null; worker: string | null; is_live: boolean; text: string }
interface Picture { name: string; picture: string; golden: string | null; difference: string | null; share: number | null }

interface Question {
  id: number; from: string; text: string; choices: string[]; need_words: string[]; is_open_ended: boolean;
  documents: { path: string; body: Prose[] }[]; pictures: Picture[]; diff: string;
}

interface Answers {
  runs: { names: string[]; running: string[] };
  pulse: { version: string };
  run: Run;
  timeline: { spans: Span[] };
  item: Item;
  activity: { steps: Step[] };
  question: Question;
}

/** One of the page's views. `update` is called whenever the run has changed, and `tick` at each look. */
interface View { node: HTMLElement; update(run: Run): void | Promise<void>; tick?(run: Run): void | Promise<void> }

type Content = Node | string | number | null | undefined | false | Content[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>;
