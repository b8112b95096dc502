//! The check behind `[layers]`.

use anyhow::Result;
use autoland_checks::layers::{self, Rules, Violation};
use autoland_engine::Machine;
use autoland_model::text::one_line;

use crate::exit::Exit;
use crate::ui::Ui;

/// Each of `rules` is `LAYER:ALLOWED,ALLOWED`.
pub(super) fn layers(ui: &Ui, machine: &Machine, rules: &[String]) -> Result<Exit> {
    let rule = |rule: &String| {
        let (layer, allowed) = rule.split_once(':').unwrap_or((rule, ""));
        (
            layer.to_owned(),
            allowed.split(',').filter(|it| !it.is_empty()).map(str::to_owned).collect(),
        )
    };
    let violations = layers::violations(&machine.cwd, &rules.iter().map(rule).collect::<Rules>())?;
    for Violation { path, line, layer, imports, statement } in &violations {
        ui.say(&one_line(
            &format!("{path}:{line}: {layer} may not import {imports}: {statement}"),
            400,
        ));
    }
    Ok(if violations.is_empty() { Exit::Done } else { Exit::NotLanded })
}
