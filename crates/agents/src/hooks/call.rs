//! What a hook is told, and what it prints. It exits with 0, since only then is its JSON read.

use std::path::PathBuf;

use serde_json::{Value, json};

/// How the lines begin that name a file in one of Codex's patches.
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// One call of a hook.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookCall {
    /// The conversation's id.
    pub session: String,
    /// Whether the agent is at work only because a stop was blocked.
    pub follows_block: bool,
    /// The files that a tool has just edited, from the agent's folder.
    pub edited: Vec<PathBuf>,
}

impl HookCall {
    /// Reads a hook's standard input. Whatever that lacks is left empty, so that a change to the
    /// contract does not open the gate.
    pub fn read(input: &[u8]) -> Self {
        let input: Value = serde_json::from_slice(input).unwrap_or_default();
        let tool = &input["tool_input"];
        let named = ["file_path", "notebook_path"].into_iter().filter_map(|key| tool[key].as_str());
        let patch = tool["command"].as_str().unwrap_or_default().lines();
        let patched =
            patch.filter_map(|line| PATCH_HEADINGS.iter().find_map(|it| line.strip_prefix(it)));
        Self {
            session: input["session_id"].as_str().unwrap_or_default().to_owned(),
            follows_block: input["stop_hook_active"] == true,
            edited: named.chain(patched).map(PathBuf::from).collect(),
        }
    }
}

/// Sends the agent back to work, with `reason` as its prompt.
pub fn block_stop(reason: &str) -> Value {
    json!({ "decision": "block", "reason": reason })
}

/// Shows `message` to the person, and not to the model.
pub fn tell_user(message: &str) -> Value {
    json!({ "systemMessage": message })
}

/// Adds `text` to what the model learns of its edit. Plain output would reach only the person.
pub fn tell_model_after_edit(text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": text } })
}
