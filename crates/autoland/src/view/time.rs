//! Where a run's time and money went, for its report.

use autoland_model::ids::Millis;
use autoland_model::run::Run;
use autoland_model::text::{count, plain, some_of};
use autoland_model::timesheet::{Remedy, Times, Timesheet};
use serde_json::{Value, json};

use super::{cost, span};

pub(super) fn markdown(run: &Run, sheet: &Timesheet) -> Vec<String> {
    if sheet.calls.is_empty() {
        return Vec::new();
    }
    let mut lines: Vec<String> =
        ["", "## Time and money", "", "| Work | Calls | Time | Cost |", "|---|---|---|---|"]
            .map(Into::into)
            .into();
    for step in ["write", "red", "green", "resolve", "sort", "review"] {
        lines.extend(sheet.calls.get(step).map(|calls| {
            let (time, spend) = (span(calls.time), &calls.spend);
            format!("| Agents: {step} | {} | {time} | {} |", spend.calls, cost(spend))
        }));
    }
    lines.push(format!("| Checks | | {} | |", span(sheet.checks)));
    if !sheet.workers.is_empty() {
        lines.extend(["", "| Worker | Agent calls | Checks |", "|---|---|---|"].map(String::from));
        let row = |(name, [calls, checks]): (&String, &[usize; 2])| {
            format!("| {} | {calls} | {checks} |", plain(name))
        };
        lines.extend(sheet.workers.iter().map(row));
    }
    let path = sheet.critical_path(run);
    if path.is_empty() {
        return lines;
    }
    let ids = some_of(path.iter().map(|item| &item.spec.id), 20);
    lines.extend([
        String::new(),
        format!("- Items were under way for {}.", span(sheet.building)),
        format!("- Their time, added up: {}.", shares(sheet.of(run.board.items()))),
        format!("- The critical path is {}: {}.", count(path.len(), "item"), plain(&ids)),
        format!("- Its time: {}.", shares(sheet.of(path))),
        match sheet.remedy(run) {
            Remedy::Jobs { jobs, saving } => format!(
                "- More jobs would have helped: `--jobs {jobs}` could save up to {}.",
                span(saving)
            ),
            Remedy::CheckJobs => "- More `--jobs` would not have helped, since items waited for \
                                  checks. Raise `check_jobs`, or make the checks quicker."
                .into(),
            Remedy::Dependencies => "- The list names no dependencies, so its items ran in order. \
                                     With `--jobs`, a new run has an agent propose some."
                .into(),
            Remedy::Nothing => {
                "- More `--jobs` would not have helped: the critical path set the time.".into()
            }
        },
    ]);
    lines
}

fn named(times: Times) -> [(&'static str, &'static str, Millis); 6] {
    [
        ("agents", "with agents", times.agents),
        ("checks", "in checks", times.checks),
        ("waiting_for_agents", "waiting for an agent", times.waiting_for_agents),
        ("waiting_for_checks", "waiting for a check or the queue", times.waiting_for_checks),
        ("waiting_for_conflicts", "waiting out conflicts", times.waiting_for_conflicts),
        ("waiting_for_you", "waiting for you", times.waiting_for_you),
    ]
}

fn shares(times: Times) -> String {
    let named = named(times).into_iter().enumerate();
    let shown = named.filter(|(at, (.., time))| *at < 2 || *time >= 1000);
    shown
        .map(|(_, (_, words, time))| format!("{} {words}", span(time)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn seconds(millis: Millis) -> f64 {
    millis as f64 / 1000.0
}

pub(super) fn json_of(times: Times) -> Value {
    named(times).into_iter().map(|(key, _, time)| (key, seconds(time))).collect()
}

pub(super) fn json(run: &Run, sheet: &Timesheet) -> Value {
    let steps = sheet.calls.iter().map(|(step, calls)| {
        (
            *step,
            json!({ "seconds": seconds(calls.time), "usage": super::json::spend(&calls.spend) }),
        )
    });
    let path = sheet.critical_path(run);
    let workers = sheet
        .workers
        .iter()
        .map(|(name, [calls, checks])| (name, json!({ "calls": calls, "checks": checks })));
    json!({
        "workers": workers.collect::<Value>(),
        "steps": steps.collect::<Value>(),
        "check_seconds": seconds(sheet.checks),
        "building_seconds": seconds(sheet.building),
        "items": json_of(sheet.of(run.board.items())),
        "critical_path": path.iter().map(|item| &item.spec.id).collect::<Vec<_>>(),
        "on_critical_path": json_of(sheet.of(path)),
        "would_help": match sheet.remedy(run) {
            Remedy::Jobs { jobs, saving } => json!({ "more": "jobs", "jobs": jobs, "saves_seconds": seconds(saving) }),
            Remedy::CheckJobs => json!({ "more": "check_jobs" }),
            Remedy::Dependencies => json!({ "more": "dependencies" }),
            Remedy::Nothing => Value::Null,
        },
    })
}
