//! A test plan's commands, as an agent gives them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_COMMANDS: usize = 200;

/// One line of a test plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// A shell command that must exit with 0.
    pub command: String,
    /// Text that it must print, or nothing.
    pub expect: String,
    /// The ids of the features that it proves.
    pub proves: Vec<String>,
}

/// Reads a test plan.
pub fn read_commands(value: &Value) -> Result<Vec<Command>, String> {
    let commands = Vec::<Command>::deserialize(value).map_err(|error| {
        format!("it must be a list such as [{{\"command\": \"make check\"}}]: {error}")
    })?;
    match commands.iter().position(|it| it.command.trim().is_empty()) {
        Some(at) => Err(format!("entry {} has no `command`", at + 1)),
        None if !(1..=MAX_COMMANDS).contains(&commands.len()) => {
            Err(format!("it needs 1 to {MAX_COMMANDS} commands"))
        }
        None => Ok(commands),
    }
}
