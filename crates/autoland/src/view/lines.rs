//! One line for each event that a person would want to hear of.

use autoland_model::event::{Event, Record, Report};
use autoland_model::flow::Asker;
use autoland_model::graph::ItemSpec;
use autoland_model::halt::Halt;
use autoland_model::ids::Owner;
use autoland_model::job::{Job, Step};
use autoland_model::release::{Entry, Went};
use autoland_model::run::Run;
use autoland_model::task::{Claim, Phase};
use autoland_model::text::{count, one_line, some_of};
use autoland_model::workflow::{Action, outcome};
use console::{Style, style};

use super::{clock, column, padded};

/// The width of the column of ids. The first items stand for all, since every line needs it.
pub(crate) fn subject_width(run: &Run) -> usize {
    let workflows = &run.charter.workflows;
    let stages = workflows
        .values()
        .flat_map(|workflow| &workflow.stages)
        .filter(|stage| stage.when.is_none());
    // Room for `milestone[M1]/`.
    let stages =
        column(stages.map(|stage| stage.name.as_str())) + if workflows.len() > 1 { 14 } else { 0 };
    column(run.board.items().iter().take(100).map(|item| item.spec.id.as_str())).max(stages).max(8)
}

/// How a line should strike the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    /// A step began. The live display shows that in its own way.
    Start,
    Plain,
    Good,
    Bad,
    /// Whole lines of its own, outside the columns.
    Notice,
}

pub(crate) struct Line {
    /// The item or stage that it is about, or nothing for the run itself.
    pub(crate) subject: String,
    pub(crate) tone: Tone,
    pub(crate) label: String,
    pub(crate) text: String,
    /// What `autoland log ITEM` shows below it.
    pub(crate) detail: String,
    pub(crate) at: i64,
    width: usize,
}

impl Line {
    pub(crate) fn render(&self) -> String {
        let paint = match self.tone {
            Tone::Notice => return self.text.clone(),
            Tone::Start => Style::new().dim(),
            Tone::Plain => Style::new().cyan(),
            Tone::Good => Style::new().green(),
            Tone::Bad => Style::new().red(),
        };
        let (time, subject) =
            (clock(self.at, "%H:%M:%S"), padded(&one_line(&self.subject, 40), self.width));
        let (label, text) = (padded(&one_line(&self.label, 20), 8), one_line(&self.text, 240));
        format!(
            "{}  {}  {}  {text}",
            style(time).dim(),
            style(subject).bold(),
            paint.apply_to(label)
        )
        .trim_end()
        .to_owned()
    }
}

/// The lines for `record`. `run` is the state after it, or a little later.
pub(crate) fn lines(run: &Run, record: &Record) -> Vec<Line> {
    let planned = |item: &ItemSpec| Line {
        subject: item.id.clone(),
        tone: Tone::Plain,
        label: "planned".into(),
        text: item.title.clone() + &super::after(item),
        detail: [item.description.clone()]
            .iter()
            .chain(&item.criteria)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n- "),
        at: record.at,
        width: subject_width(run),
    };
    match &record.event {
        Event::ItemsPlanned { key, .. } if run.picking(key).is_some() => Vec::new(),
        // A work file's items were listed when the run began.
        Event::ItemsPlanned { key, items, .. }
            if run.charter.work_file.is_none()
                || run.board.items().first().is_some_and(|first| first.stage != *key) =>
        {
            items.iter().map(planned).collect()
        }
        _ => line(run, record).into_iter().collect(),
    }
}

fn line(run: &Run, record: &Record) -> Option<Line> {
    let make = |subject: &str, tone, label: &str, text: String| Line {
        subject: subject.to_owned(),
        tone,
        label: label.to_owned(),
        text,
        detail: String::new(),
        at: record.at,
        width: subject_width(run),
    };
    let of = |owner: &Owner, tone, label: &str, text: String| make(owner.name(), tone, label, text);
    let on_step = |id, tone, text| {
        let job = &run.jobs.get(id)?.job;
        Some(make(job.owner().map_or("", Owner::name), tone, job_label(job)?, text))
    };
    Some(match &record.event {
        Event::Surveyed { baseline, .. }
            if !run.checks.is_empty()
                && (run.submissions.is_empty() || !baseline.failing.is_empty()) =>
        {
            make("", Tone::Plain, "checks", baseline.to_string())
        }
        Event::ItemsPlanned { key, dropped, .. } if !dropped.is_empty() => make(
            &key.0,
            Tone::Plain,
            "dropped",
            format!("no longer to be built: {}", some_of(dropped, 6)),
        ),
        Event::JobStarted { id, .. } | Event::JobResumed { id } => {
            let again =
                if matches!(record.event, Event::JobResumed { .. }) { ", carrying on" } else { "" };
            match &run.jobs.get(id)?.job {
                Job::Agent(call) => {
                    let title = run
                        .item_of(&call.owner)
                        .filter(|_| call.step == Step::Red)
                        .map(|item| &item.spec.title);
                    let title = match (&call.step, title) {
                        (Step::Review(name), _) if name != autoland_model::settings::REVIEW => {
                            format!(", as {name}")
                        }
                        (_, title) => title.map(|title| format!(": {title}")).unwrap_or_default(),
                    };
                    of(
                        &call.owner,
                        Tone::Start,
                        step_label(&call.step),
                        format!("{} starts{again}{title}", call.agent.name),
                    )
                }
                Job::Survey if !run.checks.is_empty() && run.submissions.is_empty() => {
                    make("", Tone::Start, "checks", "they run on the code as it stands".into())
                }
                Job::Release { stage, step } => {
                    make(&stage.0, Tone::Start, step.label(), "starts".into())
                }
                Job::Command { stage } => {
                    make(&stage.0, Tone::Start, "run", format!("the command starts{again}"))
                }
                _ => return None,
            }
        }
        Event::Placed { id, worker } => on_step(id, Tone::Start, format!("on {worker}"))?,
        Event::WorkerLost { id, worker } => {
            on_step(id, Tone::Bad, format!("{worker} gave no result, so the step goes out again"))?
        }
        Event::Delayed { reason } => make("", Tone::Bad, "workers", reason.clone()),
        Event::RedSeen { owner, red } => {
            let text = match red.failing.iter().filter(|test| !test.name.is_empty()).count() {
                0 if red.unloaded.is_empty() => "the check fails without the change".to_owned(),
                0 => "the new tests do not compile or load without the change".to_owned(),
                1 => "1 test fails without the change".to_owned(),
                failing => format!("{failing} tests fail without the change"),
            };
            Line { detail: red.evidence.clone(), ..of(owner, Tone::Plain, "red", text) }
        }
        Event::Reported { owner, report } => match report {
            Report::Tests(Some(Claim::NoTest(why))) => {
                of(owner, Tone::Plain, "no-test", why.clone())
            }
            Report::Tests(Some(Claim::AlreadyDone(why))) | Report::Unneeded(why) => {
                of(owner, Tone::Plain, "claim", format!("already done: {why}"))
            }
            Report::Dispute { reason: why, .. } => {
                Line { detail: why.clone(), ..of(owner, Tone::Plain, "dispute", why.clone()) }
            }
            _ => return None,
        },
        Event::Proved { owner, proof } => {
            let mut text = match (proof.passed.passing, proof.passed.own.len()) {
                (0, _) if !proof.is_whole => return None,
                (0, _) => "the checks pass".to_owned(),
                (all, own) if !proof.is_whole => {
                    format!("{} green, {own} of them red before", count(all, "related test"))
                }
                (all, 0) => format!("{} green", count(all, "test")),
                (all, own) => format!("{} green, {own} of them red before", count(all, "test")),
            };
            if !proof.screens.is_empty() {
                text += &format!("; {} changed", count(proof.screens.len(), "screen"));
            }
            if !proof.passed.flaky.is_empty() {
                text += &format!(
                    "; flaky: {}",
                    some_of(proof.passed.flaky.iter().map(ToString::to_string), 3)
                );
            }
            of(owner, Tone::Plain, "green", text)
        }
        Event::Reviewed { owner, reviewer, review } => {
            let word = match (review.case.phase, review.verdict.pass) {
                (Phase::Dispute, true) => "upheld",
                (Phase::Dispute, false) => "rejected",
                (_, true) => "passed",
                (_, false) => "failed",
            };
            let who = if reviewer == autoland_model::settings::REVIEW {
                String::new()
            } else {
                format!(" by {reviewer}")
            };
            let why = if review.verdict.summary.is_empty() {
                String::new()
            } else {
                format!(": {}", review.verdict.summary)
            };
            of(owner, Tone::Plain, "review", format!("{word}{who}{why}"))
        }
        Event::Failed { owner, failure, spends_try } => {
            let label = if *spends_try {
                format!("try {}", run.task(owner).tries_spent.max(1))
            } else {
                "again".into()
            };
            Line {
                detail: failure.evidence.clone(),
                ..of(owner, Tone::Bad, &label, failure.headline.clone())
            }
        }
        Event::Stuck { owner } => of(
            owner,
            Tone::Plain,
            "stuck",
            "the same change failed the same way; starting afresh".into(),
        ),
        Event::BatchFailed { suspects } if !suspects.is_empty() => {
            let names = some_of(suspects.iter().map(Owner::name), 6);
            make(
                "",
                Tone::Plain,
                "queue",
                format!("{names} fail together, and are tried in halves"),
            )
        }
        Event::Conflicted { owner, files, .. } => {
            of(owner, Tone::Plain, "conflict", some_of(files, 4))
        }
        Event::Moved { owner, phase: Phase::Parked }
            if run.task(owner).tries_spent >= run.settings().tries
                || matches!(owner, Owner::Item(_)) =>
        {
            let is_spent = run.task(owner).tries_spent >= run.settings().tries;
            of(
                owner,
                Tone::Bad,
                "parked",
                if is_spent { "out of tries" } else { "given up" }.into(),
            )
        }
        Event::Revived { owner, hint, .. } => {
            of(owner, Tone::Plain, "goes on", hint.lines().last().unwrap_or("").to_owned())
        }
        Event::Landed { owner, commit } => {
            let (task, item) = (run.task(owner), run.item_of(owner));
            let what = task.subject.clone().or(item.map(|item| item.spec.title.clone()));
            let what = what.unwrap_or_else(|| some_of(&task.footprint.files, 3));
            of(owner, Tone::Good, "landed", format!("{} {what}", commit.short()))
        }
        Event::StageEnded { key, ended, output }
            if !matches!(
                (&run.stage(key).action, &*ended.outcome),
                (Action::Build(_) | Action::Each { .. }, _)
                    | (Action::Record { .. } | Action::Inspect { .. }, outcome::DONE)
            ) =>
        {
            let summary = output
                .get("summary")
                .and_then(|summary| summary.as_str())
                .filter(|s| !s.is_empty() && ended.reason.is_empty());
            let action = &run.stage(key).action;
            let is_good =
                action.goes_on_after(&ended.outcome) || matches!(action, Action::Choose { .. });
            let tone = if is_good { Tone::Plain } else { Tone::Bad };
            Line {
                detail: ended.reason.clone(),
                ..make(&key.0, tone, &ended.outcome, summary.unwrap_or(&ended.reason).to_owned())
            }
        }
        Event::Asked { question } if matches!(question.asker, Asker::Notice(_)) => {
            make(question.asker.name(), Tone::Bad, "inbox", question.text.clone())
        }
        Event::Asked { question } => {
            let text =
                format!("{} (autoland answer {} ...)", one_line(&question.text, 180), question.id);
            make(
                question.asker.name(),
                if question.blocking { Tone::Bad } else { Tone::Plain },
                "asks",
                text,
            )
        }
        Event::Submitted { item, entry } => make(item, Tone::Plain, "forge", entry.line()?),
        Event::Released { key, entry: Entry::Made(made) } => {
            let tone = if made.went == Went::Well { Tone::Good } else { Tone::Bad };
            Line {
                detail: made.log.clone(),
                ..make(&key.0, tone, made.step.label(), made.headline.clone())
            }
        }
        Event::Outdated { stage, files } => make(
            stage,
            Tone::Plain,
            "stale",
            format!("you have edited {}, so this runs again", some_of(files, 3)),
        ),
        Event::Announced { step, artifact, next } => {
            let [step, artifact, next] = [step, artifact, next].map(|text| one_line(text, 240));
            make("", Tone::Notice, "", format!("Step: {step}\nArtifact: {artifact}\nNext: {next}"))
        }
        Event::Unhalted => make("", Tone::Plain, "goes on", String::new()),
        Event::Tuned(_) => {
            make("", Tone::Plain, "limits", super::plan::limits(run.settings()).join("; "))
        }
        Event::Added { item } => make(item, Tone::Plain, "added", "by you".into()),
        Event::Skipped { item } => make(item, Tone::Plain, "skipped", "by you".into()),
        Event::CheckedOut { item, folder } => {
            make(item, Tone::Plain, "taken", format!("its work is in {folder}"))
        }
        Event::HandedBack { item, .. } => make(item, Tone::Plain, "handed", "back by you".into()),
        Event::Answered { question, answer } => {
            make("", Tone::Plain, "answer", format!("{question}: {}", answer.text))
        }
        Event::AgentPaused { agent, until, message } => make(
            agent,
            Tone::Bad,
            "paused",
            format!("until {}: {message}", clock(*until, "%a %H:%M")),
        ),
        Event::UserBranchMoved => {
            make("", Tone::Plain, "merging", format!("{} has new commits", run.charter.branch))
        }
        Event::Delivered { commit } => make(
            "",
            Tone::Good,
            "deliver",
            format!("{} is at {}", run.charter.branch, commit.short()),
        ),
        Event::DeliveryBlocked { obstacle } => {
            make("", Tone::Bad, "deliver", obstacle.reason.clone())
        }
        Event::Halted { halt: Halt::StepDone } => return None,
        Event::Halted { halt } => make("", Tone::Bad, "stopping", halt_reason(halt)),
        _ => return None,
    })
}

/// What a job that takes a slot is called.
pub(crate) fn job_label(job: &Job) -> Option<&str> {
    Some(match job {
        Job::Agent(call) => step_label(&call.step),
        Job::Command { .. } => "run",
        Job::Release { step, .. } => step.label(),
        Job::Merge { .. } => return None,
        job if job.batch().is_some() => "queue",
        job if job.runs_checks() => "check",
        _ => return None,
    })
}

pub(crate) fn step_label(step: &Step) -> &str {
    if matches!(step, Step::Write(_)) { "write" } else { step.name() }
}

pub(crate) fn halt_reason(halt: &Halt) -> String {
    match halt {
        Halt::Interrupted => "interrupted".into(),
        Halt::Stopped => "stopped with `autoland stop`".into(),
        Halt::Paused => "paused".into(),
        Halt::Aborted => "aborted".into(),
        Halt::OutOfMoney => "the budget is spent".into(),
        Halt::DayIsSpent => "the budget for today is spent".into(),
        Halt::OutOfTime => "the time is up".into(),
        Halt::Capped { cap } => cap.to_string(),
        Halt::StepDone => "the one stage that was asked for is over".into(),
        Halt::AgentUnusable { agent, message } => {
            format!("the agent `{agent}` cannot work: {message}")
        }
        Halt::Unfit { message, .. } | Halt::Error { message } => message.clone(),
    }
}
