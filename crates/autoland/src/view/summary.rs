//! Where a run stands: what landed, what did not and why, and what to type next.

use autoland_model::event::{Ending, Halt};
use autoland_model::flow::Question;
use autoland_model::ids::Owner;
use autoland_model::run::Run;
use autoland_model::task::{Item, Phase, sandbox_note};
use autoland_model::text::{count, one_line, printable, shell_word, some_of};
use console::style;

use super::lines::halt_reason;
use super::{column, indented, padded, quotas, span, usage};

/// How many items of each kind are listed. `autoland report` has them all.
const LISTED: usize = 30;

/// One word for the whole run.
pub(crate) fn state(run: &Run, is_running: bool) -> &'static str {
    match &run.sitting.ending {
        _ if is_running => "running",
        _ if run.is_complete() => "done",
        Some(Ending::Waiting) if run.inbox().any(|question| question.blocking) => "waiting",
        Some(Ending::Incomplete) if run.workflow_end().is_some() => "incomplete",
        None | Some(Ending::Halted(Halt::Interrupted)) => "interrupted",
        Some(_) => "stopped",
    }
}

/// Why `item` has not landed, where its phase does not say it all.
pub(crate) fn reason(run: &Run, item: &Item) -> Option<String> {
    match item.task.phase {
        Phase::Parked => item.task.failures.last().map(|failure| failure.headline.clone()),
        Phase::Blocked => Some("waits for your answer".into()),
        Phase::Waiting => {
            let unmet = some_of(run.board.unmet(item).map(|dependency| &dependency.spec.id), 4);
            (!unmet.is_empty()).then(|| format!("waits for {unmet}"))
        }
        _ => None,
    }
}

/// `engine` is the process at work on the run, if it is not this one.
pub(crate) fn text(run: &Run, engine: Option<u32>) -> String {
    let (landed, all) = (run.board.landed(), run.board.items().len());
    let place =
        if run.queue.undelivered { run.charter.run_branch() } else { run.charter.branch.clone() };
    let outcome = match (landed, all) {
        (_, 0) if run.is_complete() && run.charter.work_file.is_some() => {
            "Nothing to build: every item is done already".into()
        }
        (_, 0) if run.is_complete() => "Done".to_owned(),
        (0, 0) if run.queue.landings > 0 => {
            format!("Landed {} on {place}", count(run.queue.landings, "commit"))
        }
        (0, 0) => "Nothing landed".to_owned(),
        _ if landed == all => format!("Landed {} on {place}", count(all, "item")),
        _ => format!("Landed {landed} of {} on {place}", count(all, "item")),
    };
    let outcome =
        if run.is_complete() { style(outcome).green().bold() } else { style(outcome).bold() };
    let mut parts = vec![format!(
        "{outcome}  {}",
        style(format!("{}, {}", span(run.elapsed), usage(&run.spend))).dim()
    )];
    parts.push(items(run));
    parts.push(quotas(run).join("\n"));
    parts.extend(
        (!run.flaky.is_empty())
            .then(|| one_line(&format!("Flaky tests: {}", some_of(&run.flaky, 5)), 400)),
    );
    parts.push(trouble(run, engine));
    parts.extend(run.inbox().map(question));
    let next = next_steps(run, engine);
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

fn items(run: &Run) -> String {
    let (landed, mut rest): (Vec<&Item>, Vec<&Item>) =
        run.board.items().iter().partition(|i| i.task.phase == Phase::Landed);
    rest.sort_by_key(|item| item.task.phase == Phase::Waiting);
    let ids = column(
        landed
            .iter()
            .take(LISTED)
            .chain(rest.iter().take(LISTED))
            .map(|item| item.spec.id.as_str()),
    );
    let mut rows = Vec::new();
    for group in [landed, rest] {
        for item in group.iter().take(LISTED) {
            let (mark, state) = match (&item.task.landed, item.task.phase) {
                (Some(commit), _) => (style("✓").green(), commit.short()),
                (_, Phase::Parked) => (style("✗").red(), "parked"),
                (_, Phase::Blocked) => (style("?").yellow(), "blocked"),
                (_, phase) => (style("·").dim(), phase.label()),
            };
            let (id, title) =
                (padded(&one_line(&item.spec.id, 200), ids), one_line(&item.spec.title, 70));
            rows.push(format!("  {mark} {id}  {}  {title}", style(padded(state, 8)).dim()));
            let mut notes =
                if item.task.phase == Phase::Landed { item.task.marks() } else { Vec::new() };
            notes.iter_mut().for_each(|mark| mark.insert_str(0, "reviewed: "));
            notes.extend(reason(run, item));
            let denial =
                item.task.failures.last().and_then(|failure| sandbox_note(&failure.evidence));
            notes.extend(denial.filter(|_| item.task.phase != Phase::Landed).map(str::to_owned));
            if item.task.phase == Phase::Parked {
                notes.push(format!(
                    "its work is kept on {}",
                    run.work_ref(&Owner::Item(item.spec.id.clone()))
                ));
            }
            rows.extend(
                notes
                    .iter()
                    .map(|note| format!("    {:ids$}  {}", "", style(one_line(note, 240)).dim())),
            );
        }
        rows.extend(
            (group.len() > LISTED).then(|| format!("    and {} more", group.len() - LISTED)),
        );
    }
    rows.join("\n")
}

fn trouble(run: &Run, engine: Option<u32>) -> String {
    let mut lines = Vec::new();
    match (engine, &run.sitting.ending) {
        (Some(pid), _) => lines.push(format!("It is running, as process {pid}.")),
        (None, None) if !run.is_complete() => {
            lines.push("Its engine was killed. Nothing is lost.".into())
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
    let has_parked = run.board.items().iter().any(|item| item.task.phase == Phase::Parked);
    if let Some(Err(failure)) = run.workflow_end().filter(|_| !has_parked) {
        lines.push(format!(
            "{}\n{}",
            style("The workflow stopped:").red().bold(),
            indented(failure, 2)
        ));
    }
    if let Some(obstacle) = run.sitting.obstacle.as_ref().filter(|_| run.queue.undelivered) {
        let heading = style(format!("Not delivered to {}:", run.charter.branch)).red().bold();
        lines.push(format!("{heading} {}", one_line(&obstacle.reason, 600)));
    }
    lines.join("\n")
}

pub(crate) fn question(question: &Question) -> String {
    let heading = format!("Question {}, from {}", question.id, one_line(question.asker.name(), 60));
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

fn next_steps(run: &Run, engine: Option<u32>) -> Vec<(String, &'static str)> {
    let mut steps: Vec<_> =
        run.inbox().take(3).map(|question| (answer_command(question), "answer it")).collect();
    if engine.is_some() {
        steps.push(("autoland log --follow".into(), "watch it"));
        steps.push(("autoland stop".into(), "end it; nothing is lost"));
        return steps;
    }
    if let Some(obstacle) = run.sitting.obstacle.as_ref().filter(|_| run.queue.undelivered) {
        steps.push((printable(&obstacle.command), "finish the job"));
    }
    if let Some(item) = run.board.items().iter().find(|item| item.task.phase == Phase::Parked) {
        let id = shell_word(&item.spec.id);
        steps.push((format!("autoland log {id}"), "see what went wrong"));
        if run.cannot_retry(&item.spec.id).is_none() {
            steps.push((format!("autoland retry {id} --hint \"...\""), "give it fresh tries"));
        }
    } else if let Some(Err(_)) = run.workflow_end() {
        steps.push(("autoland log".into(), "see what went wrong"));
        steps.push(("the same command with --fresh".into(), "start again"));
    }
    if run.workflow_end().is_none() {
        steps.push(match &run.sitting.ending {
            Some(Ending::Halted(Halt::OutOfMoney)) => {
                ("autoland resume --max-cost USD".into(), "carry on with a larger budget")
            }
            Some(Ending::Halted(Halt::DayIsSpent)) => {
                ("autoland resume".into(), "carry on tomorrow, or with a larger `daily_cost`")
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
        steps.push(("autoland report".into(), "the evidence for each item"));
    }
    steps.dedup_by(|later, earlier| later.0 == earlier.0);
    steps
}
