//! `init` and `clean`.

use std::io::Write;

use anyhow::Result;
use autoland_engine::{CONFIG_FILE, Machine, Project};
use autoland_model::text::{count, one_line, some_of};
use indicatif::DecimalBytes;
use serde_json::json;

use crate::exit::Exit;
use crate::ui::Ui;

const STARTER: &str = include_str!("starter.toml");

pub(super) fn init(ui: &Ui, project: &Project) -> Result<Exit> {
    let path = project.root.join(CONFIG_FILE);
    let is_new = !path.exists();
    let (agent, checks) = project.detected()?;
    let checks =
        match some_of(checks.iter().map(|check| format!("`{}`", one_line(&check.by_hand, 100))), 6)
        {
            none if none.is_empty() => "none yet".to_owned(),
            checks => checks,
        };
    if is_new {
        let text = STARTER.replace("{agent}", &agent.name).replace("{checks}", &checks);
        fs_err::File::create_new(&path)?.write_all(text.as_bytes())?;
    }
    ui.json(&json!({ "file": path.to_string_lossy(), "written": is_new }));
    let done = if is_new { "Wrote" } else { "Left as it is:" };
    ui.say(&format!(
        "{done} {CONFIG_FILE}\n  agent   {}\n  checks  {checks}\n\n`autoland doctor` tries them.",
        one_line(&agent.name, 80)
    ));
    Ok(Exit::Done)
}

pub(super) fn clean(ui: &Ui, machine: &Machine, discard: Option<&str>) -> Result<Exit> {
    let cleaned = autoland_engine::clean::clean(machine, discard)?;
    ui.json(&cleaned);
    ui.say(&match (cleaned.freed_bytes, cleaned.branches.len()) {
        (0, 0) => "Nothing to clean.".to_owned(),
        (bytes, 0) => format!("Freed {}.", DecimalBytes(bytes)),
        (bytes, runs) => format!(
            "Freed {}, and deleted the branch of {}.",
            DecimalBytes(bytes),
            count(runs, "finished run")
        ),
    });
    for reason in &cleaned.unreached {
        ui.say(&format!("Refs under refs/autoland/steps may be left on the remote, for {reason}"));
    }
    for kept in &cleaned.kept {
        ui.say(&match kept.running {
            true => format!("Kept {}, which is running.", kept.run),
            false => format!(
                "Kept the unfinished work of {0}. `autoland clean --discard {0}` gives it up.",
                kept.run
            ),
        });
    }
    Ok(Exit::Done)
}
