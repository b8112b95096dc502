//! Fills in the prompt for one agent call. `docs/workflows.md` lists what a template can read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use autoland_model::agent::AgentKind;
use autoland_model::flow::{Answer, Asker, Question};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{AgentJob, Step};
use autoland_model::problem::Problem;
use autoland_model::qa;
use autoland_model::run::Run;
use autoland_model::settings::REVIEW;
use autoland_model::task::{Claim, Draft, Failure, Item, Phase, Review, Task};
use autoland_model::template;
use autoland_model::text::{one_line, some_of, trim_middle};
use autoland_model::workflow::{Action, PROJECT};
use minijinja::value::Serde;
use serde_json::{Map, Value, json};
use std::ops::Range;

use crate::Refusal;
use crate::jobs::Workshop;
use crate::project::CONFIG_FILE;

/// The names that every prompt can read, besides its workflow's inputs and outputs.
pub(crate) const NAMES: &[&str] = &[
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
/// Beyond this a reviewer gets the list of files and the start of the diff, and reads the rest itself.
const LONGEST_DIFF: usize = 60_000;
/// A longer change to a lock file would crowd out the code, so it is only named.
const LONGEST_LOCK_CHANGE: usize = 100;
const MOST_FOLDERS: usize = 30;
const FILES_IN_A_FOLDER: usize = 4;

/// What is wrong with reading the dotted name `path`, if it is a field that an item lacks.
pub(crate) fn unknown_field(path: &str, span: Option<Range<usize>>) -> Option<Problem> {
    let field = path.strip_prefix("item.")?.split('.').next()?;
    let item = ItemSpec::default().in_full();
    let problem = Problem::new(format!("`item` has no `{field}`"), span)
        .suggest(field, item.as_object()?.keys());
    item.get(field).is_none().then_some(problem)
}

/// What a prompt needs from the run, copied while the dispatcher holds still.
pub(crate) struct Brief {
    /// The step's own template, and then the engine's closing ones.
    templates: Vec<String>,
    context: Map<String, Value>,
    /// The workflow's inputs and outputs, for the first template, if it reads any.
    scope: Map<String, Value>,
    step: Step,
    draft: Draft,
    /// The changed files that are neither tests nor source, such as lock files.
    incidental: Vec<String>,
    /// The engine's own records, which a stage's reviewer is spared.
    records: BTreeSet<String>,
    in_view: Oid,
    /// Whether the prompt may say what the tree holds.
    shows_tree: bool,
    /// For a reviewer's later round: the commit that it judged last time.
    last_judged: Option<Oid>,
}

impl Brief {
    pub(crate) fn of(run: &Run, job: &AgentJob) -> Self {
        let (task, key) = (run.task(&job.owner), run.visit_of(&job.owner));
        let templates = match (&job.step, &run.stage(key).action) {
            (Step::Review(name), Action::Accept { .. }) => vec![name.as_str()],
            (Step::Review(name), _) if run.charter.prompts.contains_key(name) => {
                vec![name.as_str(), "verdict"]
            }
            (Step::Review(_), _) => vec![REVIEW, "verdict"],
            (Step::Sort, _) => vec!["sort"],
            (_, Action::Write(write)) => vec![write.prompt.as_str(), "deliverable"],
            (_, Action::Qa { prompt, .. } | Action::Accept { prompt, .. }) => vec![prompt.as_str()],
            (Step::Red, Action::Build(build)) => vec![build.red.as_str()],
            (Step::Green, Action::Build(build)) => vec![build.green.as_str()],
            (_, Action::Build(build)) => vec![build.resolve.as_str()],
            (step, action) => panic!("BUG: {step:?} in a `{}` stage", action.verb()),
        };
        let earlier = earlier_review(run, job);
        let mut context: Map<_, _> =
            NAMES.iter().map(|name| ((*name).to_owned(), Value::Null)).collect();
        for part in [about_run(run, job), about_item(run, &job.owner), about_task(run, task)] {
            context.extend(part.as_object().cloned().unwrap_or_default());
        }
        context["earlier"] = json!(earlier.map(|review| review.verdict.objections()));

        let sources = template::with_parts(&run.charter.prompts, templates[0]);
        let names_in = |source: &&str| template::template_names(source).unwrap_or_default();
        let mut reads = names_in(&sources[0]);
        let is_engines =
            |path: &String| path.split('.').next().is_some_and(|head| NAMES.contains(&head));
        reads.extend(sources[1..].iter().flat_map(names_in).filter(|path| !is_engines(path)));
        reads.retain(|name| !PROJECT.contains(&name.as_str()));
        let heads: Vec<&str> = reads.iter().filter_map(|path| path.split('.').next()).collect();
        // A stage's name hides the engine's only in a stage's prompt. The inputs can hold a whole
        // work file, so they are copied only for a template that asks.
        let is_workflows = |name: &str| {
            !NAMES.contains(&name)
                || (matches!(job.owner, Owner::Stage(_)) && templates[0] != REVIEW)
        };
        let mut scope = Map::new();
        if heads.iter().any(|head| is_workflows(head)) {
            scope = run
                .scope(&run.visits[key].frame, &sources.concat())
                .as_object()
                .cloned()
                .unwrap_or_default();
            // The parts that it includes still mean the engine's names.
            scope.retain(|name, _| {
                is_workflows(name)
                    && (!NAMES.contains(&name.as_str()) || heads.contains(&name.as_str()))
            });
        }
        Self {
            templates: templates.into_iter().chain(["protocol"]).map(str::to_owned).collect(),
            context,
            scope,
            step: job.step.clone(),
            draft: task.draft().clone(),
            incidental: task.footprint.incidental.clone(),
            records: match (&job.owner, &job.step) {
                (Owner::Stage(_), Step::Review(_)) => run.records_at(key),
                _ => BTreeSet::new(),
            },
            in_view: task.commit_in_view().clone(),
            shows_tree: !run.stage(key).action.is_blind(),
            last_judged: earlier
                .filter(|review| review.case.base == task.draft().base)
                .map(|review| review.case.commit.clone()),
        }
    }

    /// `resumed` says whether the agent has this task's earlier prompts in its conversation.
    pub(crate) fn render(
        &self,
        shop: &Workshop,
        resumed: bool,
        interrupted: bool,
    ) -> Result<String> {
        let mut context = self.context.clone();
        context["resumed"] = json!(resumed);
        context["interrupted"] = json!(interrupted);
        self.add_from_git(shop, resumed, &mut context)?;
        let env = crate::templates::environment(&shop.charter, &shop.repo, &self.in_view);
        let mut parts = Vec::new();
        for (position, name) in self.templates.iter().enumerate() {
            let mut context = context.clone();
            if position == 0 {
                context.extend(self.scope.clone());
            }
            let rendered =
                env.get_template(name).and_then(|template| template.render(Serde(context)));
            parts.push(
                rendered.map_err(|error| {
                Refusal::error(format!("cannot fill in the prompt `{name}`: {error}"), "a run keeps its prompts: mend the file, and start again with `--fresh`")
            })?
                    .trim()
                    .to_owned(),
            );
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n\n") + "\n")
    }

    fn add_from_git(
        &self,
        shop: &Workshop,
        resumed: bool,
        context: &mut Map<String, Value>,
    ) -> Result<()> {
        let (repo, draft) = (&shop.repo, &self.draft);
        if context["scaffold"] == true {
            context["runners"] =
                json!(autoland_checks::available_runners(repo.root(), &shop.machine.env));
        }
        match self.step {
            _ if !self.shows_tree => {}
            Step::Red | Step::Write(_) if !resumed => {
                context["layout"] = json!(layout(&repo.paths(&self.in_view)?));
            }
            Step::Green => {
                context["subjects"] = json!(some_of(
                    repo.subjects(&draft.base, 3)?
                        .lines()
                        .map(|line| format!("\"{}\"", one_line(line, 80))),
                    3
                ));
                context["test_files"] = json!(some_of(
                    repo.differences(&draft.base, &draft.red)?
                        .iter()
                        .map(|d| d.name())
                        .filter(|path| !self.incidental.contains(path)),
                    10
                ));
            }
            Step::Resolve => context["landed"] = json!(repo.subjects(&draft.base, 8)?),
            Step::Review(_) | Step::Sort => {
                if let Some(proposal) =
                    context["proposal"].as_str().filter(|_| !context["dispute"].is_null())
                {
                    context["proposal"] = json!(trim_middle(
                        &repo.patch(&draft.red, &Oid(proposal.to_owned()), 3)?,
                        LONGEST_DIFF / 2
                    ));
                }
                let from = self.last_judged.as_ref().unwrap_or(&draft.base);
                let (records, mut locks): (Vec<_>, Vec<_>) = repo
                    .changed_lines(from, &self.in_view)?
                    .into_iter()
                    .partition(|(path, _)| self.records.contains(path));
                locks.retain(|(path, lines)| {
                    *lines > LONGEST_LOCK_CHANGE && autoland_checks::is_lock_file(path)
                });
                let left_out = locks.iter().chain(&records).map(|(path, _)| path.as_str());
                let left_out: Vec<&str> = left_out.chain(qa::OWN_FILES).collect();
                let mut diff = repo.patch_without(from, &self.in_view, 3, &left_out)?;
                if diff.len() > LONGEST_DIFF {
                    diff = format!(
                        "{}\n\n{}",
                        repo.diffstat(from, &self.in_view)?,
                        trim_middle(&diff, LONGEST_DIFF)
                    );
                }
                for (path, lines) in &locks {
                    diff += &format!("\n{path}: {lines} changed lines are left out here");
                }
                if !records.is_empty() {
                    let names = some_of(records.iter().map(|(path, _)| path), 12);
                    diff += &format!("\nThe engine's own records are left out here: {names}");
                }
                context["diff"] = json!(diff);
            }
            _ => {}
        }
        Ok(())
    }
}

/// This reviewer's last verdict on the same work, if it was a fail.
fn earlier_review<'a>(run: &'a Run, job: &AgentJob) -> Option<&'a Review> {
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
    let names = |tests: &mut dyn Iterator<Item = &autoland_model::ledger::TestId>| {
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

/// The folders, as deep as fits, each with its first few files. It is no longer for more files.
fn layout(paths: &[String]) -> String {
    let fold = |depth: usize| {
        let mut folders = BTreeMap::<&str, Vec<&str>>::new();
        for path in paths {
            let cut = path.match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
            folders.entry(&path[..cut]).or_default().push(&path[cut..]);
            if depth > 1 && folders.len() > MOST_FOLDERS {
                return None;
            }
        }
        Some(folders)
    };
    let folders = [usize::MAX, 3, 2, 1].into_iter().find_map(fold).expect("the last always fits");
    let line = |(folder, files): (&&str, &Vec<&str>)| match *folder {
        "" => some_of(files, MOST_FOLDERS),
        _ => format!("{folder}: {}", some_of(files, FILES_IN_A_FOLDER)),
    };
    let more = (folders.len() > MOST_FOLDERS).then(|| "...".to_owned());
    folders.iter().take(MOST_FOLDERS).map(line).chain(more).collect::<Vec<_>>().join("\n")
}
