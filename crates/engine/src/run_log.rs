//! The log of a stage that picks: a line of JSON for each session, in the user's checkout.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use autoland_model::event::Ending;
use autoland_model::halt::Halt;
use autoland_model::pull::Cap;
use autoland_model::run::Run;
use autoland_model::text::timestamp;
use serde_json::{Value, json};

pub(crate) fn append(root: &Path, run: &Run) -> Result<()> {
    let workflow = &run.charter.workflows[&run.charter.workflow];
    let Some(path) = workflow.picker().and_then(|(_, pick)| pick.log.as_ref()) else {
        return Ok(());
    };
    let (reason, error) = match &run.sitting.ending {
        Some(Ending::Halted(Halt::Capped { cap: Cap::Units })) => ("cap", None),
        Some(Ending::Halted(Halt::Capped { cap: Cap::Daily })) => ("capped-daily", None),
        Some(Ending::Halted(
            Halt::Capped { cap: Cap::Time } | Halt::OutOfTime | Halt::OutOfMoney | Halt::DayIsSpent,
        )) => ("budget", None),
        Some(Ending::Halted(
            Halt::Unfit { message, .. }
            | Halt::Error { message }
            | Halt::AgentUnusable { message, .. },
        )) => ("error", Some(message)),
        Some(Ending::Halted(_)) => ("killed", None),
        _ => ("empty", None),
    };
    let states = run.submissions.keys().filter_map(|id| run.board.get(id));
    let line = json!({
        "timestamp": timestamp(run.updated_at),
        "repo": root.file_name().map(|name| name.to_string_lossy()),
        "unitsProcessed": run.sitting.units,
        "stoppedReason": reason,
        "durationMs": run.updated_at - run.sitting.started_at,
        "monitorErrors": error.as_slice(),
        "run": run.charter.id,
        "items": states.map(|item| (item.spec.id.clone(), item.task.phase.label())).collect::<Value>(),
    });
    let path = root.join(path);
    let folder = path.parent().expect("it is in the checkout");
    // In a folder that the project has, what git ignores is the project's to say.
    if !folder.exists() {
        let name = path.file_name().unwrap_or_default().display();
        fs_err::create_dir_all(folder)?;
        fs_err::write(folder.join(".gitignore"), format!("/.gitignore\n/{name}\n"))?;
    }
    Ok(fs_err::OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)?
        .write_all(format!("{line}\n").as_bytes())?)
}

/// The time of the last line that can be read, and why that session stopped.
pub(crate) fn last(path: &Path) -> Option<String> {
    let text = fs_err::read_to_string(path).ok()?;
    text.lines().rev().find_map(|line| {
        let line: Value = serde_json::from_str(line).ok()?;
        Some(format!(
            "{}, stopped for `{}`",
            line["timestamp"].as_str()?,
            line["stoppedReason"].as_str()?
        ))
    })
}
