//! Puts the hooks into a project's settings for Claude Code and Codex, and takes them out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use autoland_agents::hooks::{Handler, with_handlers};
use autoland_host::folders::replace;
use autoland_model::text::shell_word;
use serde::Serialize;

use super::beginning::read_work;
use super::{EDIT_TIME, STOP_TIME, repo_of};
use crate::files::read_text;
use crate::{Machine, Refusal, work_file};

/// What the agent's program allows a hook beyond the hook's own limit.
const GRACE: Duration = Duration::from_secs(60);
/// Codex takes `Edit` and `Write` to mean its own `apply_patch`.
const EDITING_TOOLS: &str = "Edit|Write|MultiEdit|NotebookEdit";

/// A program that calls hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
}

impl Host {
    fn settings_file(self) -> &'static str {
        match self {
            // The shared file would give the hooks to people who lack autoland.
            Self::Claude => ".claude/settings.local.json",
            Self::Codex => ".codex/hooks.json",
        }
    }
}

/// What became of one settings file.
#[derive(Clone, Debug, Serialize)]
pub struct Installed {
    /// Its path from the top of the checkout.
    pub file: &'static str,
    /// Whether it had to change.
    pub written: bool,
}

/// Installs the hooks for `hosts`. `from` is the work file, as the user typed it.
pub fn install(machine: &Machine, hosts: &[Host], from: Option<&Path>) -> Result<Vec<Installed>> {
    let repo = repo_of(machine)?;
    let from = from.map(|typed| work_file::locate(repo.root(), &machine.cwd, typed)).transpose()?;
    // A work file that the gate cannot read, or cannot choose, would block every stop.
    read_work(repo.root(), from.as_deref().map(Path::new))?;
    let from = from.map(|path| format!(" --from {}", shell_word(&path))).unwrap_or_default();
    let program = own_name(machine);
    let handler = |event, matcher, words: &str, limit: Duration| Handler {
        event,
        matcher,
        command: format!("{program} hook {words}"),
        seconds: (limit + GRACE).as_secs(),
    };
    let handlers = [
        handler("SessionStart", None, &format!("start{from}"), Duration::ZERO),
        handler("PostToolUse", Some(EDITING_TOOLS), "edit", EDIT_TIME),
        handler("Stop", None, &format!("stop{from}"), STOP_TIME),
    ];
    rewrite(machine, repo.root(), hosts, &handlers)
}

/// Takes the hooks out for `hosts`.
pub fn uninstall(machine: &Machine, hosts: &[Host]) -> Result<Vec<Installed>> {
    rewrite(machine, repo_of(machine)?.root(), hosts, &[])
}

/// The bare name outlasts an upgrade, but a hook that is not found lets every stop through.
fn own_name(machine: &Machine) -> String {
    let found = machine.find_program("autoland", &machine.cwd);
    match found.and_then(|it| it.canonicalize().ok()) == machine.program.canonicalize().ok() {
        true => "autoland".to_owned(),
        false => shell_word(&machine.program.to_string_lossy()),
    }
}

/// Every file is read before any is written, so that a bad one leaves all as they were.
fn rewrite(
    machine: &Machine,
    root: &Path,
    hosts: &[Host],
    handlers: &[Handler],
) -> Result<Vec<Installed>> {
    let program = own_name(machine);
    let is_ours = |command: &str| {
        command.split_once(" hook ").is_some_and(|(called, _)| {
            called == program || Path::new(called.trim_matches(['\'', '"'])).ends_with("autoland")
        })
    };
    let mut changes = Vec::new();
    for file in hosts.iter().map(|host| host.settings_file()) {
        let path = root.join(file);
        let old = if path.symlink_metadata().is_ok() { read_text(&path)? } else { String::new() };
        let new = with_handlers(&old, handlers, is_ours).map_err(|fault| {
            Refusal::error(
                format!("cannot change {file}: {fault}"),
                "correct it; no file was changed",
            )
        })?;
        changes.push((file, path, (new != old).then_some(new)));
    }
    let apply = |(file, path, new): (_, PathBuf, Option<String>)| {
        new.iter().try_for_each(|text| replace(&path, text.as_bytes()))?;
        Ok(Installed { file, written: new.is_some() })
    };
    changes.into_iter().map(apply).collect()
}
