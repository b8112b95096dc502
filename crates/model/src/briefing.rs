//! What a prompt can read of a run. `docs/workflows.md` describes each name.

use crate::agent::AgentKind;
use crate::board::Item;
use crate::config::CONFIG_FILE;
use crate::flow::{Answer, Asker, Question};
use crate::graph::ItemSpec;
use crate::ids::Owner;
use crate::job::{AgentJob, Step};
use crate::problem::Problem;
use crate::run::Run;
use crate::task::{Claim, Failure, Phase, Review, Task};
use crate::text::{one_line, some_of, trim_middle};
use crate::workflow::Action;
use serde_json::{Map, Value, json};
use std::ops::Range;

/// The names that every prompt can read, besides its workflow's inputs and outputs.
pub const NAMES: &[&str] = &[
    "answer_file",
    "answers",
    "app",
    "brief",
    "briefing",
    "screens",
    "checks",
    "claim",
    "conflicts",
    "dependencies",
    "diff",
    "dispute",
    "earlier",
    "element",
    "failures",
    "feedback",
    "fields",
    "files",
    "fixing",
    "goal",
    "hints",
    "interrupted",
    "issue",
    "item",
    "landed",
    "layout",
    "marks",
    "merged_tests",
    "must_repair",
    "objections",
    "old_failures",
    "others",
    "proof",
    "proposal",
    "protected",
    "red",
    "remarks",
    "requests",
    "resolved",
    "resumed",
    "runners",
    "scaffold",
    "sent_back",
    "set_aside",
    "stuck",
    "subjects",
    "summary",
    "test_files",
    "tests_only",
    "tries_left",
];

/// What is wrong with reading the dotted name `path`, if it is a field that an item lacks.
pub fn unknown_field(path: &str, span: Option<Range<usize>>) -> Option<Problem> {
    let field = path.strip_prefix("item.")?.split('.').next()?;
    let item = ItemSpec::default().in_full();
    let problem = Problem::new(format!("`item` has no `{field}`"), span)
        .suggest(field, item.as_object()?.keys());
    item.get(field).is_none().then_some(problem)
}

/// Every name, with its value for `job` or none. Those that come from git are the engine's to fill in.
pub fn context(run: &Run, job: &AgentJob) -> Map<String, Value> {
    let mut context: Map<_, _> =
        NAMES.iter().map(|name| ((*name).to_owned(), Value::Null)).collect();
    for part in
        [about_run(run, job), about_item(run, &job.owner), about_task(run, run.task(&job.owner))]
    {
        context.extend(part.as_object().cloned().unwrap_or_default());
    }
    context["earlier"] = json!(earlier_review(run, job).map(|review| review.verdict.objections()));
    context
}

/// This reviewer's last verdict on the same work, if it was a fail.
pub fn earlier_review<'a>(run: &'a Run, job: &AgentJob) -> Option<&'a Review> {
    let Step::Review(reviewer) = &job.step else { return None };
    let task = match &job.owner {
        Owner::Item(_) => run.task(&job.owner),
        Owner::Stage(key) => &run.visit_before(key)?.task,
    };
    let phase = job.case.as_ref()?.phase;
    task.reviews.get(reviewer).filter(|review| {
        !review.verdict.pass && review.case.phase == phase && phase != Phase::Dispute
    })
}

fn about_run(run: &Run, job: &AgentJob) -> Value {
    let (key, draft) = (run.visit_of(&job.owner), run.task(&job.owner).draft());
    let checks = run.checks[..draft.checks]
        .iter()
        .map(|check| json!({ "command": check.by_hand, "dir": check.dir, "has_ports": run.settings().check_options.get(&check.name).is_some_and(|o| !o.ports.is_empty()) }));
    let old_failures =
        run.baseline.iter().flat_map(|baseline| &baseline.failing).map(ToString::to_string);
    let work_file =
        run.charter.work_file.iter().filter(|path| !path.starts_with('/')).map(String::as_str);
    let frozen = run.frozen_for(&job.owner);
    let quoted = |name: &str| format!("`{name}`");
    let fields = match &run.stage(key).action {
        Action::Write(write) => {
            write.answer.iter().map(|(name, kind)| format!("`{name}` ({kind})")).collect()
        }
        _ => Vec::new(),
    };
    json!({
        "goal": run.charter.goal.as_deref().map(|goal| match job.owner {
            Owner::Item(_) => trim_middle(goal, 3000),
            Owner::Stage(_) => goal.to_owned(),
        }),
        "checks": checks.collect::<Vec<_>>(),
        "old_failures": some_of(old_failures, 10),
        "must_repair": run.baseline.as_ref().filter(|_| run.queue.landings == 0).and_then(|baseline| baseline.failing_whole.first()).map(|(command, _)| command),
        "scaffold": !run.has_test_check(draft.checks),
        "protected": work_file.filter(|file| frozen.iter().all(|glob| glob != file)).chain(frozen.iter().map(String::as_str)).chain([CONFIG_FILE]).map(quoted).collect::<Vec<_>>().join(" and "),
        "sent_back": run.visits[key].feedback,
        "files": some_of(run.files_to_write(key).unwrap_or_default().iter().map(|file| quoted(file)), 50),
        "fields": fields.join(", "),
        "app": run.app().filter(|app| app.instructions().is_some() || app.can_be_tried()).map(|app| json!({ "kind": app.kind, "build": app.build, "start": app.start, "has_screen": app.has_screen() })),
        "brief": brief(run, job),
        "briefing": run.visits[key].briefing,
        "answers": if run.stage(key).action.is_blind() && !matches!(job.step, Step::Review(_)) { Vec::new() } else { answers(run) },
        "answer_file": job.agent.kind == AgentKind::Command,
    })
}

/// What a `build` stage tells each item's agents, with the note of a person who led there. A slip
/// in the template is shown, and stops nothing.
fn brief(run: &Run, job: &AgentJob) -> Option<String> {
    let key = run.visit_of(&job.owner);
    let Action::Build(build) = &run.stage(key).action else { return None };
    let brief =
        build.brief.as_ref().map(|brief| run.render(key, brief).unwrap_or_else(|error| error));
    let said = run
        .questions
        .iter()
        .rev()
        .filter_map(|(_, answer)| answer.as_ref())
        .map(|answer| &answer.note);
    let note = said.filter(|note| !note.is_empty()).find(|note| **note == run.visits[key].feedback);
    let note = note
        .filter(|note| !run.task(&job.owner).hints.contains(note))
        .map(|note| format!("The person who runs this says: {note}"));
    Some(brief.into_iter().chain(note).collect::<Vec<_>>().join("\n").trim().to_owned())
}

/// The latest answers to `ask` stages.
fn answers(run: &Run) -> Vec<Value> {
    let is_asked = |asker: &Asker| matches!(asker, Asker::Stage(key) if matches!(run.stage(key).action, Action::Ask { .. }));
    let asked = run.questions.iter().filter(|(question, _)| is_asked(&question.asker));
    let answered = asked.rev().filter_map(|(question, answer)| Some((question, answer.as_ref()?)));
    // A bare choice has done its work once the workflow has gone on from it.
    let has_words = |question: &Question, answer: &Answer| {
        question.choices.is_empty() || !answer.note.is_empty()
    };
    let telling = answered
        .enumerate()
        .filter(|(at, (question, answer))| *at == 0 || has_words(question, answer));
    let entry = |(_, (question, Answer { text, note })): (_, (&Question, &Answer))| json!({ "question": trim_middle(&question.text, 2000), "answer": text, "note": note });
    telling.take(5).map(entry).collect()
}

/// Bounded, so that a prompt is no longer for the thousandth item than for the tenth.
fn about_item(run: &Run, owner: &Owner) -> Value {
    let Some(item) = run.item_of(owner) else { return Value::Null };
    let submission = run.submission(owner);
    let delivered = |done: &Item| {
        let (files, summary) =
            (some_of(&done.task.footprint.files, 6), one_line(&done.task.summary, 600));
        json!({ "id": done.spec.id, "title": done.spec.title, "files": files, "summary": summary })
    };
    let dependencies =
        item.spec.depends_on.iter().filter_map(|id| run.board.get(id)).take(12).map(delivered);
    let position = run.board.rank(&item.spec.id).map_or(0, |(_, position)| position);
    let nearby = run.board.items().iter().skip(position.saturating_sub(4)).take(12);
    let others =
        nearby.filter(|other| other.spec.id != item.spec.id && other.task.phase != Phase::Landed);
    json!({
        "item": item.spec.in_full(),
        "issue": submission.map(|it| trim_middle(&it.berth.text, 16_000)),
        "fixing": submission.and_then(|it| it.fixing.as_ref()),
        "remarks": submission.map(|it| &it.remarks),
        "requests": submission.map_or(&[][..], |it| &it.requests[it.requests.len().saturating_sub(50)..]),
        "dependencies": dependencies.collect::<Vec<_>>(),
        "others": others.take(8).map(|other| one_line(&other.spec.title, 80)).collect::<Vec<_>>(),
    })
}

fn about_task(run: &Run, task: &Task) -> Value {
    let latest = |failures: &[Failure], count: usize| {
        json!(failures[failures.len().saturating_sub(count)..])
    };
    let open = task
        .reviews
        .values()
        .filter(|review| !review.verdict.pass && review.case.phase == Phase::Review);
    let objections = open.map(|review| review.verdict.objections()).collect::<Vec<_>>().join("\n");
    let is_told = task.feedback().iter().any(|failure| failure.evidence == objections);
    let names = |tests: &mut dyn Iterator<Item = &crate::ledger::TestId>| {
        some_of(tests.map(ToString::to_string), 25)
    };
    json!({
        "feedback": latest(task.feedback(), 2),
        "failures": latest(&task.failures, 1),
        "objections": if is_told { "" } else { &objections },
        "tries_left": run.settings().tries.saturating_sub(task.tries_spent),
        "hints": task.hints,
        "summary": task.summary,
        "claim": task.claim.as_ref().map(|(Claim::NoTest(reason) | Claim::AlreadyDone(reason))| match reason.as_str() {
            "" => "(none given)",
            reason => reason,
        }),
        "dispute": task.dispute.as_deref().filter(|_| task.phase == Phase::Dispute).map(|case| match case {
            "" => "(no reason given)",
            case => case,
        }),
        "tests_only": task.phase == Phase::ReviewTests,
        "set_aside": task.draft().work != task.draft().red,
        "conflicts": some_of(&task.draft().conflicts, 30),
        "resolved": some_of(&task.contested, 30),
        "marks": task.marks(),
        "screens": task.proof.iter().filter(|proof| proof.commit == task.draft().work).flat_map(|proof| &proof.screens).collect::<Vec<_>>(),
        "stuck": task.is_stuck,
        "proposal": task.proposal,
        "merged_tests": some_of(&task.resolved_tests, 30),
        "red": task.red.as_ref().filter(|red| red.is_red()).map(|red| json!({ "evidence": red.evidence, "unloaded": !red.unloaded.is_empty(), "failing": names(&mut red.failing.iter()) })),
        "proof": task.full_proof().filter(|proof| proof.commit == task.draft().work).map(|proof| json!({
            "own": names(&mut proof.passed.own.iter()),
            "fixed": names(&mut proof.passed.fixed.iter()),
            "passing": proof.passed.passing,
            "exit_only": proof.passed.exit_only.join(", "),
        })),
    })
}
