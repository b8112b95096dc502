//! The hooks of Claude Code and Codex, which share one contract.

mod call;
mod settings;

pub use call::{HookCall, block_stop, tell_model_after_edit, tell_user};
pub use settings::{Handler, with_handlers};
