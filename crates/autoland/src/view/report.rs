//! A run's report, as Markdown.

use autoland_model::board::Item;
use autoland_model::flow::Visit;
use autoland_model::hidden::Rate;
use autoland_model::ids::{Owner, StageKey};
use autoland_model::run::Run;
use autoland_model::status::Overview;
use autoland_model::task::{Claim, Phase};
use autoland_model::template::fenced;
use autoland_model::text::{count, one_line, plain, some_of};
use autoland_model::timesheet::Timesheet;
use autoland_model::workflow::Action;

use super::{cost, indented, span, summary, time, usage};

pub(crate) fn text(run: &Run, sheet: &Timesheet, is_running: bool) -> String {
    let charter = &run.charter;
    let subject = charter.subject().unwrap_or_default();
    let overview = Overview::of(run);
    let mut lines = vec![
        format!("# {} {}", plain(&charter.workflow), plain(&one_line(subject, 100))),
        String::new(),
        format!("- Run: {}, {}", charter.id, summary::state(&overview, is_running)),
        format!(
            "- Landed: {} of {} on {}",
            run.board.landed(),
            count(run.board.items().len(), "item"),
            plain(overview.place())
        ),
        format!("- Used: {}, {}", span(run.elapsed), usage(&run.spend)),
        format!("- Checks: {}", plain(&some_of(run.checks.iter().map(|check| &check.by_hand), 20))),
    ];
    lines.extend(
        run.first_baseline
            .as_ref()
            .map(|baseline| format!("- Before the work: {}", plain(&baseline.to_string()))),
    );
    lines.extend(
        (!run.flaky.is_empty())
            .then(|| format!("- Flaky tests: {}", plain(&some_of(&run.flaky, 50)))),
    );
    if let Some(Err(failure)) = run.workflow_end() {
        lines.push(format!("- The workflow stopped: {}", plain(failure)));
    }
    lines.extend(overview.notes.iter().map(|note| format!("- {}", plain(note))));
    lines.extend(
        overview
            .app
            .and_then(|app| app.instructions())
            .map(|start| format!("- Start the app:\n\n{}", indented(&fenced(&start), 2))),
    );
    let mut visits = in_order(run);
    visits.retain(|(key, visit)| {
        !matches!(run.stage(key).action, Action::Build(_)) && visit.settles.is_none()
    });
    if !visits.is_empty() {
        lines.extend(
            ["", "| Stage | Outcome | Commit | Notes |", "|---|---|---|---|"].map(Into::into),
        );
    }
    for (key, visit) in visits {
        let (outcome, reason) =
            visit.ended.as_ref().map_or(("not ended", ""), |ended| (&ended.outcome, &ended.reason));
        let commit = visit.task.landed.as_ref().map_or("", |commit| commit.short());
        let notes = if reason.is_empty() { &visit.task.summary } else { reason };
        lines.push(format!(
            "| {} | {} | {commit} | {} |",
            plain(&key.0),
            plain(outcome),
            plain(notes)
        ));
    }
    for (at, (key, [visible, hidden])) in rates(run).enumerate() {
        let heading =
            ["", "| Stage | Visible tests that pass | Hidden tests that pass |", "|---|---|---|"];
        lines.extend(heading.into_iter().filter(|_| at == 0).map(Into::into));
        lines.push(format!("| {} | {visible} | {hidden} |", plain(&key.0)));
    }
    if !run.board.items().is_empty() {
        lines.extend(
            [
                "",
                "| Item | State | Commit | Failed tries | Time | Cost |",
                "|---|---|---|---|---|---|",
            ]
            .map(Into::into),
        );
        lines.extend(run.board.items().iter().map(|item| row(run, item)));
    }
    lines.extend(time::markdown(run, sheet));
    for item in run.board.items().iter().filter(|item| item.task.phase != Phase::Waiting) {
        lines.extend([
            String::new(),
            format!("## {}: {}", plain(&item.spec.id), plain(&item.spec.title)),
            String::new(),
        ]);
        lines.extend(facts(run, item).into_iter().map(|fact| format!("- {}", plain(&fact))));
    }
    lines.join("\n")
}

fn in_order(run: &Run) -> Vec<(&StageKey, &Visit)> {
    let mut visits: Vec<_> = run.visits.iter().collect();
    visits.sort_by_key(|(_, visit)| visit.number);
    visits
}

/// The visible and the hidden pass rate of each run of hidden tests.
pub(super) fn rates(run: &Run) -> impl Iterator<Item = (&StageKey, [Rate; 2])> {
    in_order(run).into_iter().filter_map(|(key, visit)| {
        let output = &visit.conclusion.as_ref()?.output;
        let rate = |name: &str| serde_json::from_value(output.get(name)?.clone()).ok();
        (output.get("commit") == visit.briefing.get("commit"))
            .then_some((key, [rate("visible")?, rate("hidden")?]))
    })
}

fn row(run: &Run, Item { spec, task, .. }: &Item) -> String {
    let commit = task.landed.as_ref().map_or("", |commit| commit.short());
    let time = task
        .started_at
        .map(|start| span(task.ended_at.unwrap_or(run.updated_at) - start))
        .unwrap_or_default();
    let cost = if task.spend.calls == 0 { String::new() } else { cost(&task.spend) };
    format!(
        "| {} | {} | {commit} | {} | {time} | {cost} |",
        plain(&spec.id),
        task.phase.label(),
        task.tries_spent
    )
}

fn facts(run: &Run, Item { spec, task, .. }: &Item) -> Vec<String> {
    let mut facts = Vec::new();
    facts.extend((!task.summary.is_empty()).then(|| format!("Summary: {}", task.summary)));
    if let Some(proof) = task.full_proof() {
        let own = some_of(proof.passed.own.iter().map(ToString::to_string), 30);
        let how = if proof.red.unloaded.is_empty() {
            "Seen red, then green"
        } else {
            "Did not compile or load, then green"
        };
        facts.extend((!own.is_empty()).then(|| format!("{how}: {own}")));
        let fixed = some_of(proof.passed.fixed.iter().map(ToString::to_string), 30);
        facts.extend((!fixed.is_empty()).then(|| format!("Failed before, and pass now: {fixed}")));
        facts.extend((!proof.screens.is_empty()).then(|| {
            format!(
                "Screenshot check: a reviewer was shown {}",
                count(proof.screens.len(), "picture")
            )
        }));
        facts.extend(proof.hooks.broken.iter().map(|hook| {
            format!("The {hook} hook fails without the change too, and was passed over")
        }));
        facts.extend(proof.passed.exit_only.iter().map(|check| {
            format!("The check {check} gives only an exit code, so the engine could not see that each test still ran")
        }));
    }
    facts.extend(task.marks().into_iter().map(|mark| format!("Needed a reviewer: {mark}")));
    if let Some(Claim::NoTest(reason)) = &task.claim {
        facts.push(format!("Why there is no test: {reason}"));
    }
    for (reviewer, review) in &task.reviews {
        let verdict = if review.verdict.pass { "passed" } else { "failed" };
        facts.push(format!("Review ({reviewer}): {verdict}. {}", review.verdict.summary));
        facts.extend(
            review.verdict.findings.iter().map(|finding| format!("Finding: {}", finding.problem)),
        );
    }
    facts.extend(
        task.failures
            .iter()
            .map(|failure| format!("In {}: {}", failure.phase.label(), failure.headline)),
    );
    if task.phase == Phase::Parked {
        facts.push(format!("Its work is kept on {}", run.work_ref(&Owner::Item(spec.id.clone()))));
    }
    facts
}
