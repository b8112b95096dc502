//! What the page's buttons do. Each runs the command of its name, so the two cannot differ.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use autoland_engine::Machine;
use autoland_engine::runs::StoredRun;
use autoland_model::event::Ending;
use autoland_web::{Action, Deed};
use serde_json::Value;

/// Gives the last thing that the command printed, which has `error` if it failed.
pub(super) fn carry_out(machine: &Machine, Deed { run, action }: &Deed) -> Result<Value> {
    let said = command(machine, run, action)?;
    // A run that ended only for want of this answer goes on. One that a person halted stays so.
    if matches!(action, Action::Answer { .. }) && said["running"] == false {
        let state = StoredRun::open(machine, Some(run))?.state()?;
        let is_due = !state.open.is_empty() || state.workflow_end().is_none();
        if is_due
            && matches!(
                state.sitting.ending,
                Some(Ending::Waiting | Ending::Done | Ending::Incomplete)
            )
        {
            return command(machine, run, &Action::Resume);
        }
    }
    Ok(said)
}

fn command(machine: &Machine, run: &str, action: &Action) -> Result<Value> {
    let flag = |name: &str, value: &str| {
        (!value.trim().is_empty()).then(|| format!("--{name}={}", value.trim()))
    };
    let detach = || Some("--detach".to_owned());
    let (name, flags, words) = match action {
        Action::Pause => ("pause", vec![], vec![]),
        Action::Resume => ("resume", vec![detach()], vec![]),
        Action::Stop => ("stop", vec![], vec![]),
        Action::Answer { question, answer, note } => {
            ("answer", vec![flag("note", note)], vec![question, answer])
        }
        Action::Retry { item, hint } => ("retry", vec![detach(), flag("hint", hint)], vec![item]),
        Action::Skip { item } => ("skip", vec![], vec![item]),
        Action::Take { item } => ("take", vec![], vec![item]),
        Action::HandBack { item } => ("hand-back", vec![detach()], vec![item]),
        Action::Add { text, after, criteria } => {
            let criteria = criteria.lines().map(|line| flag("criterion", line));
            ("add", criteria.chain([detach(), flag("after", after)]).collect(), vec![text])
        }
        Action::Tune { jobs, cost, time } => (
            "tune",
            vec![flag("jobs", jobs), flag("max-cost", cost), flag("max-time", time)],
            vec![],
        ),
    };
    let mut command = Command::new(&machine.program);
    command
        .args([name, "--json", &format!("--run={run}")])
        .args(flags.into_iter().flatten())
        .arg("--")
        .args(words);
    let output = command.current_dir(&machine.cwd).stdin(Stdio::null()).output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    serde_json::from_str(printed.lines().last().unwrap_or_default()).with_context(|| {
        format!("`autoland {name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim())
    })
}
