//! `doctor`.

use anyhow::Result;
use autoland_engine::Project;
use autoland_engine::doctor::Health;
use autoland_model::text::one_line;
use console::style;
use serde_json::json;

use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{indented, padded};

pub(super) fn doctor(ui: &Ui, project: &Project) -> Result<Exit> {
    let mut findings = Vec::new();
    project.examine(|finding| {
        let mark = match finding.health {
            Health::Ok => style("✓").green(),
            Health::Warning => style("!").yellow(),
            Health::Problem => style("✗").red(),
        };
        ui.say(&format!(
            "{mark} {}  {}",
            style(padded(finding.subject, 9)).bold(),
            one_line(&finding.detail, 600)
        ));
        if !finding.hint.is_empty() {
            ui.say(&indented(&finding.hint, 13));
        }
        findings.push(finding);
    })?;
    let is_ready = findings.iter().all(|finding| finding.health != Health::Problem);
    ui.json(&json!({ "ready": is_ready, "findings": findings }));
    ui.say(if is_ready { "\nReady." } else { "\nNot ready: put right what is marked ✗." });
    Ok(if is_ready { Exit::Done } else { Exit::BadInput })
}
