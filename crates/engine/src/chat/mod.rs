//! The hooks of a person's own conversation with Claude Code or Codex. See `docs/chat.md`.
//!
//! They check a snapshot of the checkout in a workspace, as a run would. A hook runs outside the
//! agent's own sandbox, so it must not run the agent's code without one.

mod beginning;
mod edit;
mod install;
mod memory;
mod snapshot;
mod stop;

use std::time::Duration;

use anyhow::Result;
pub use autoland_agents::hooks::{HookCall, block_stop, tell_model_after_edit, tell_user};
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use autoland_model::problem::{BadFile, Problem};
use autoland_model::settings::Settings;
use autoland_model::text::{one_line, printable, trim_middle};
use autoland_steps::Cancel;
pub use beginning::start;
pub use edit::edit;
pub use install::{Host, Installed, install, uninstall};
pub use stop::stop;

use crate::jobs::Hand;
use crate::project::find_repo;
use crate::rehearsal::{Caches, Rehearsal};
use crate::{Machine, Refusal, readiness};

/// How long the stop gate's checks may take in all, unless the user says.
pub const STOP_TIME: Duration = Duration::from_secs(25 * 60);
/// The same for the build after an edit.
pub const EDIT_TIME: Duration = Duration::from_secs(90);

#[derive(Debug, thiserror::Error)]
#[error("the checks did not end within {}", humantime::format_duration(*.0))]
struct OutOfTime(Duration);

/// Whether the hook was called by an agent that autoland started, whose work a run judges.
pub fn is_inside_a_step(machine: &Machine) -> bool {
    machine.var("AUTOLAND_RUN").is_some()
}

fn repo_of(machine: &Machine) -> Result<Repo> {
    let missing = || Refusal::error("this is no git repository", "run `git init`");
    find_repo(machine)?.ok_or_else(missing)
}

/// Lets `work` run checks for up to `limit`. A hook that the agent's program has to end counts as
/// content, so it must end by itself first.
fn with_checks<T>(
    machine: &Machine,
    repo: &Repo,
    (commit, settings): (&Oid, &Settings),
    limit: Duration,
    work: impl FnOnce(&Hand) -> Result<T>,
) -> Result<T> {
    settings.sandbox.then(readiness::sandbox_name).transpose()?;
    let rehearsal =
        Rehearsal::new("hook", machine, repo, commit.clone(), settings.clone(), Caches::Shared)?;
    let cancel = Cancel::default();
    let alarm = cancel.clone();
    std::thread::spawn(move || alarm.sleep(limit).then(|| alarm.cancel()));
    let done = work(&rehearsal.hand(cancel.clone()));
    let is_late = cancel.is_cancelled();
    cancel.cancel();
    done.map_err(|error| if is_late { OutOfTime(limit).into() } else { error })
}

/// An error as one line, and what else there is to say of it.
fn explain(error: &anyhow::Error) -> (String, String) {
    if let Some(bad) = error.downcast_ref::<BadFile>() {
        let describe = |problem: &Problem| {
            let before = problem.span.as_ref().and_then(|span| bad.text.get(..span.start));
            let line = before.map(|text| format!(":{}", text.split('\n').count()));
            let help = problem.help.as_ref().map(|help| format!("; {help}"));
            let (line, help) = (line.unwrap_or_default(), help.unwrap_or_default());
            one_line(&format!("{}{line}: {}{help}", bad.path, problem.message), 600)
        };
        let problems: Vec<String> = bad.problems.iter().take(10).map(describe).collect();
        return (format!("{} has errors", one_line(&bad.path, 300)), problems.join("\n"));
    }
    let hint = error.downcast_ref::<Refusal>().map_or("", |refusal| &refusal.hint);
    (one_line(&format!("{error:#}"), 600), trim_middle(&printable(hint), 3000))
}
