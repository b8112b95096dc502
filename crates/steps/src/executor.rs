//! The engine's side of a step.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use autoland_host::folders::remove;
use autoland_host::process::{Awake, was_caught_starting};

use crate::{Confidential, Finished, Request, SECRETS, Spool};

/// The hidden subcommand that calls [`crate::supervise`].
pub const SUPERVISOR_COMMAND: &str = "supervise-step";

/// Ends a job's current step, and keeps it from starting another.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<(Mutex<Lifeline>, Condvar)>);

/// A supervisor ends its step when its standard input closes, which the engine's death does too.
#[derive(Debug, Default)]
struct Lifeline {
    is_cut: bool,
    pipe: Option<ChildStdin>,
}

impl Cancel {
    /// Cancels.
    pub fn cancel(&self) {
        *self.lifeline() = Lifeline { is_cut: true, pipe: None };
        self.0.1.notify_all();
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.lifeline().is_cut
    }

    /// Waits for `time`, unless it is cancelled first. Returns whether the time has passed.
    pub fn sleep(&self, time: Duration) -> bool {
        self.0
            .1
            .wait_timeout_while(self.lifeline(), time, |it| !it.is_cut)
            .is_ok_and(|(it, _)| !it.is_cut)
    }

    fn lifeline(&self) -> std::sync::MutexGuard<'_, Lifeline> {
        self.0.0.lock().expect("nothing panics while it holds the lifeline")
    }
}

/// Runs `request` under a supervisor, which is `program`, and hands over what it is doing as it
/// goes. Returns `None` if it was cancelled.
pub fn execute(
    program: &Path,
    spool: &Spool,
    request: &Request,
    cancel: &Cancel,
    on_activity: &mut dyn FnMut(&str),
) -> Result<Option<Finished>> {
    let mut lifeline = cancel.lifeline();
    if lifeline.is_cut {
        return Ok(None);
    }
    remove(&request.scratch)?;
    fs_err::create_dir_all(&request.scratch)?;
    spool.submit(request)?;
    let mut command = Command::new(program);
    command.arg(SUPERVISOR_COMMAND).arg(spool.path()).current_dir(spool.path());
    let Confidential { unset, env, secrets } = &request.confidential;
    for name in unset {
        command.env_remove(name);
    }
    command.envs(env.iter().cloned()).env(SECRETS, secrets.values().join("\n"));
    // Its own process group keeps it alive through whatever kills the engine's, to clean up.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
    lifeline.pipe = child.stdin.take();
    drop(lifeline);
    let _awake = Awake::keep();

    let activity = BufReader::new(child.stdout.take().expect("it is piped"));
    activity.lines().map_while(Result::ok).for_each(|line| on_activity(&line));
    let ended = child.wait_with_output()?;
    cancel.lifeline().pipe = None;
    spool.end_stragglers()?;
    remove(&request.scratch)?;
    match spool.result() {
        None if was_caught_starting(ended.status) => {
            execute(program, spool, request, cancel, on_activity)
        }
        None if !cancel.is_cancelled() => {
            let complaint = String::from_utf8_lossy(&ended.stderr);
            bail!("a step's supervisor ended early ({}) {}", ended.status, complaint.trim())
        }
        result => Ok(result),
    }
}
