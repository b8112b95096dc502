//! Where a run stands: what landed, what did not and why, and what to type next.

use std::collections::HashSet;

use autoland_model::event::Ending;
use autoland_model::flow::{Asker, Question};
use autoland_model::halt::Halt;
use autoland_model::pull::Cap;
use autoland_model::qa::App;
use autoland_model::status::{Overview, Row, Status};
use autoland_model::task::Phase;
use autoland_model::text::{count, one_line, printable, shell_word, some_of};
use console::style;

use super::lines::halt_reason;
use super::{column, indented, padded, quotas, span, usage};

/// How many items of each kind are listed. `autoland report` has them all.
const LISTED: usize = 30;
/// How many of the questions that hold nothing up are shown.
const SHOWN_QUESTIONS: usize = 2;

/// One word for the whole run.
pub(crate) fn state(run: &Overview, is_running: bool) -> &'static str {
    match &run.ending {
        _ if is_running => "running",
        _ if run.is_complete => "done",
        Some(Ending::Waiting)
            if run.awaits_forge || run.inbox.iter().any(|question| question.blocking) =>
        {
            "waiting"
        }
        Some(Ending::Incomplete) if run.workflow_end.is_some() => "incomplete",
        None | Some(Ending::Halted(Halt::Interrupted)) => "interrupted",
        Some(Ending::Halted(Halt::Paused)) => "paused",
        Some(_) => "stopped",
    }
}

/// The ids of the items that have not landed.
pub(crate) struct Unlanded<'a>(HashSet<&'a str>);

impl<'a> Unlanded<'a> {
    pub(crate) fn among(items: &'a [Row]) -> Self {
        Self(items.iter().filter(|item| item.phase() != Phase::Landed).map(|it| &*it.id).collect())
    }

    /// Why `item` has not landed, where its phase does not say it all.
    pub(crate) fn reason(&self, item: &Row) -> Option<String> {
        match item.phase() {
            Phase::Blocked => Some("waits for your answer".into()),
            Phase::Waiting => {
                let unmet = some_of(item.depends_on.iter().filter(|id| self.0.contains(&***id)), 4);
                (!unmet.is_empty()).then(|| format!("waits for {unmet}"))
            }
            Phase::Awaiting | Phase::Skipped => item.progress.as_ref()?.aside.clone(),
            _ => item.parked()?.reason.clone(),
        }
    }
}

/// What has landed, in one line.
pub(crate) fn outcome(Status { run, items: rows }: &Status) -> String {
    let landed = rows.iter().filter(|item| item.phase() == Phase::Landed).count();
    let (all, place) = (rows.len(), run.place());
    match (landed, all) {
        (_, 0) if run.is_complete && run.work_file.is_some() => {
            "Nothing to build: every item is done already, or held back".into()
        }
        (_, 0) if run.is_complete => "Done".to_owned(),
        (0, 0) if run.landings > 0 => {
            format!("Landed {} on {place}", count(run.landings, "commit"))
        }
        (0, 0) => "Nothing landed".to_owned(),
        _ if landed == all => format!("Landed {} on {place}", count(all, "item")),
        _ => format!("Landed {landed} of {} on {place}", count(all, "item")),
    }
}

/// `engine` is the process at work on the run, if it is not this one. `flag` makes a command mean this run.
pub(crate) fn text(
    status @ Status { run, items: rows }: &Status,
    engine: Option<u32>,
    flag: &str,
) -> String {
    let outcome = outcome(status);
    let outcome =
        if run.is_complete { style(outcome).green().bold() } else { style(outcome).bold() };
    let mut parts = vec![format!(
        "{outcome}  {}",
        style(format!("{}, {}", span(run.elapsed), usage(&run.spend))).dim()
    )];
    parts.push(items(rows));
    parts.push(quotas(&run.quotas).join("\n"));
    parts.extend(
        (!run.flaky.is_empty())
            .then(|| one_line(&format!("Flaky tests: {}", some_of(&run.flaky, 5)), 400)),
    );
    parts.push(printable(&run.notes.join("\n")));
    parts.push(trouble(status, engine));
    let (pressing, patient): (Vec<_>, Vec<_>) = run.inbox.iter().partition(|it| it.blocking);
    parts.extend(patient.iter().take(SHOWN_QUESTIONS).copied().map(question));
    parts.extend(
        (patient.len() > SHOWN_QUESTIONS)
            .then(|| format!("`autoland inbox` has {} more.", patient.len() - SHOWN_QUESTIONS)),
    );
    parts.extend(pressing.into_iter().map(question));
    parts.extend(run.app.as_ref().and_then(start));
    let mut next = next_steps(status, engine);
    for (command, _) in next.iter_mut().filter(|(command, _)| command.starts_with("autoland ")) {
        *command += flag;
    }
    let width = next
        .iter()
        .map(|(command, _)| console::measure_text_width(command))
        .max()
        .unwrap_or(0)
        .min(48);
    let rows = next.iter().map(|(command, why)| {
        format!("  {}  {}", style(padded(command, width)).cyan(), style(why).dim())
    });
    parts.push(["Next:".to_owned()].into_iter().chain(rows).collect::<Vec<_>>().join("\n"));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn start(app: &App) -> Option<String> {
    let place = app
        .address("")
        .map(|address| format!("\nIt is then at {}", one_line(&address, 200)))
        .unwrap_or_default();
    Some(format!("Start the app:\n{}{place}", style(indented(&app.instructions()?, 2)).cyan()))
}

fn items(items: &[Row]) -> String {
    let (landed, mut rest): (Vec<&Row>, Vec<&Row>) =
        items.iter().partition(|item| item.phase() == Phase::Landed);
    rest.sort_by_key(|item| item.phase() == Phase::Waiting);
    let listed = landed.iter().take(LISTED).chain(rest.iter().take(LISTED));
    let (ids, unlanded) = (column(listed.map(|item| item.id.as_str())), Unlanded::among(items));
    let mut rows = Vec::new();
    for group in [landed, rest] {
        for item in group.iter().take(LISTED) {
            let progress = item.progress.as_deref().cloned().unwrap_or_default();
            let (mark, state) = match (&progress.commit, progress.phase) {
                (Some(commit), _) => (style("✓").green(), commit.short()),
                (_, Phase::Parked) => (style("✗").red(), "parked"),
                (_, Phase::Blocked) => (style("?").yellow(), "blocked"),
                (_, Phase::Awaiting) => (style("?").yellow(), "awaiting"),
                (_, phase) => (style("·").dim(), phase.label()),
            };
            let (id, title) = (padded(&one_line(&item.id, 200), ids), one_line(&item.title, 70));
            rows.push(format!("  {mark} {id}  {}  {title}", style(padded(state, 8)).dim()));
            let place =
                progress.worker.filter(|_| progress.phase.is_open()).map(|it| format!("on {it}"));
            let kept = item.parked().map(|it| format!("its work is kept on {}", it.work_ref));
            for note in progress
                .pull
                .into_iter()
                .chain(unlanded.reason(item))
                .chain(progress.notes)
                .chain(place)
                .chain(kept)
            {
                rows.push(format!("    {:ids$}  {}", "", style(one_line(&note, 240)).dim()));
            }
        }
        rows.extend(
            (group.len() > LISTED).then(|| format!("    and {} more", group.len() - LISTED)),
        );
    }
    rows.join("\n")
}

/// Why it does not go on, or is not delivered.
pub(crate) fn trouble(Status { run, items }: &Status, engine: Option<u32>) -> String {
    let mut lines = Vec::new();
    match (engine, &run.ending) {
        (Some(pid), _) => lines.push(format!("It is running, as process {pid}.")),
        (None, None) if !run.is_complete => {
            lines.push("Its engine was killed. Nothing is lost.".into())
        }
        (None, Some(Ending::Halted(Halt::Paused))) => lines.push("It is paused.".into()),
        (None, Some(Ending::Halted(Halt::Stopped))) => {
            lines.push("It was stopped with `autoland stop`.".into())
        }
        (None, Some(Ending::Halted(halt))) => {
            lines.push(format!(
                "{} {}",
                style("Stopped:").red().bold(),
                one_line(&halt_reason(halt), 600)
            ));
            if let Halt::Unfit { hint, .. } = halt {
                lines.push(indented(hint, 2));
            }
        }
        _ => {}
    }
    let has_parked = items.iter().any(|item| item.parked().is_some());
    if let Some(Err(failure)) = run.workflow_end.as_ref().filter(|_| !has_parked) {
        lines.push(format!(
            "{}\n{}",
            style("The workflow stopped:").red().bold(),
            indented(failure, 2)
        ));
    }
    if let Some(obstacle) = &run.obstacle {
        let heading = style(format!("Not delivered to {}:", run.branch)).red().bold();
        lines.push(format!("{heading} {}", one_line(&obstacle.reason, 600)));
    }
    lines.join("\n")
}

pub(crate) fn question(question: &Question) -> String {
    let kind = if matches!(question.asker, Asker::Notice(_)) { "Notice" } else { "Question" };
    let heading = format!("{kind} {}, from {}", question.id, one_line(question.asker.name(), 60));
    let aside = if question.blocking { "" } else { " (nothing waits for it)" };
    format!("{}{aside}\n{}", style(heading).yellow().bold(), indented(&question.text, 2))
}

pub(crate) fn answer_command(question: &Question) -> String {
    match question.choices.is_empty() {
        true => format!("autoland answer {} \"...\"", question.id),
        false => format!(
            "autoland answer {} {}",
            question.id,
            one_line(&question.choices.join("|"), 200)
        ),
    }
}

fn next_steps(Status { run, items }: &Status, engine: Option<u32>) -> Vec<(String, &'static str)> {
    let mut steps: Vec<_> = run
        .inbox
        .iter()
        .filter(|it| it.blocking)
        .chain(run.inbox.iter().filter(|it| !it.blocking))
        .take(3)
        .map(|question| (answer_command(question), "answer it"))
        .collect();
    if engine.is_some() {
        steps.push(("autoland attach".into(), "watch it"));
        steps.push(("autoland stop".into(), "end it; nothing is lost"));
        return steps;
    }
    if let Some(obstacle) = &run.obstacle {
        steps.push((printable(&obstacle.command), "finish the job"));
    }
    if let Some((item, parked)) = items.iter().find_map(|item| Some((item, item.parked()?))) {
        let id = shell_word(&item.id);
        steps.push((format!("autoland log {id}"), "see what went wrong"));
        if run.stages.contains(&parked.stage) && parked.is_taken {
            steps.push((format!("autoland hand-back {id}"), "have your fix checked"));
        } else if run.stages.contains(&parked.stage) {
            steps.push((format!("autoland retry {id} --hint \"...\""), "give it fresh tries"));
            steps.push((format!("autoland take {id}"), "fix it yourself"));
        }
    } else if let Some(Err(_)) = run.workflow_end {
        steps.push(("autoland log".into(), "see what went wrong"));
        steps.push(("the same command with --fresh".into(), "start again"));
    }
    if run.workflow_end.is_none() || run.has_open_work {
        steps.push(match &run.ending {
            Some(Ending::Halted(Halt::OutOfMoney)) => {
                ("autoland resume --max-cost USD".into(), "carry on with a larger budget")
            }
            Some(Ending::Halted(Halt::DayIsSpent)) => {
                ("autoland resume".into(), "carry on tomorrow, or with a larger `daily_cost`")
            }
            Some(Ending::Waiting) if run.awaits_forge => {
                ("the same command".into(), "carry on, once people have acted on the forge")
            }
            Some(Ending::Halted(Halt::Capped { cap: Cap::Units | Cap::Time })) => {
                ("the same command".into(), "take on more")
            }
            Some(Ending::Halted(Halt::OutOfTime)) => {
                ("autoland resume --max-time DURATION".into(), "carry on for longer")
            }
            Some(Ending::Halted(
                Halt::AgentUnusable { .. } | Halt::Unfit { .. } | Halt::Error { .. },
            )) => ("autoland resume".into(), "carry on, once that is put right"),
            _ => ("autoland resume".into(), "carry on"),
        });
    }
    if steps.is_empty() {
        steps.extend(
            run.is_proposed.then(|| ("the pull request".into(), "merge it, if it is still open")),
        );
        steps.push(("autoland report".into(), "the evidence for each item"));
    }
    steps.dedup_by(|later, earlier| later.0 == earlier.0);
    steps
}
