//! The one place that starts git.

use std::ffi::OsStr;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use autoland_model::ids::Oid;

use crate::process::{GIT_LOCATION_VARIABLES, see_through, was_caught_starting};

const SETTINGS: [&str; 5] = [
    // The engine's plumbing is no occasion for the user's hooks, and a workspace's must never run.
    "core.hooksPath=/dev/null",
    // A monitor is a daemon that would outlive us, and knows nothing of workspaces.
    "core.fsmonitor=false",
    "submodule.recurse=false",
    // The journal names commits, so they must be on disk before it is.
    "core.fsync=committed",
    "core.fsyncMethod=batch",
];

/// A git command that is being put together.
pub(crate) struct Git {
    command: Command,
    verb: Option<String>,
    input: Option<Vec<u8>>,
    time_limit: Option<Duration>,
}

impl Git {
    pub(crate) fn at(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        for name in GIT_LOCATION_VARIABLES {
            command.env_remove(name);
        }
        command
            .env("LC_ALL", "C")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("GIT_TERMINAL_PROMPT", "0");
        // Looking at the user's checkout must not write its index.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        // Ctrl-C goes to the terminal's process group, and must not cut a checkout in half.
        command.process_group(0);
        Self { command, verb: None, input: None, time_limit: None }
    }

    pub(crate) fn setting(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        for arg in args {
            self.verb.get_or_insert_with(|| arg.as_ref().to_string_lossy().into_owned());
            self.command.arg(arg);
        }
        self
    }

    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// For a command that talks to a server: it asks nothing of anyone, and is ended after `limit`.
    pub(crate) fn unattended(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self.env("SSH_ASKPASS_REQUIRE", "force")
    }

    /// Starts it with all three streams piped, for a dialogue.
    pub(crate) fn spawn(&mut self) -> Result<Child> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.command.spawn().context("cannot start git; is it installed?")
    }

    fn run(&mut self) -> Result<Output> {
        let child = self.spawn()?;
        Ok(see_through(child, self.input.as_deref(), self.time_limit)?)
    }

    /// Runs it, and fails unless it exits with 0 or with `also_fine`.
    pub(crate) fn output(mut self, also_fine: i32) -> Result<Output> {
        let mut output = self.run()?;
        if was_caught_starting(output.status) {
            output = self.run()?;
        }
        if output.status.success() || output.status.code() == Some(also_fine) {
            return Ok(output);
        }
        let is_late = self.time_limit.is_some() && output.status.code().is_none();
        let complaint = if is_late {
            "the server did not answer in time".into()
        } else {
            String::from_utf8_lossy(&output.stderr)
        };
        Err(anyhow!("`git {}` failed: {}", self.verb.unwrap_or_default(), complaint.trim()))
    }

    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output(0)?.stdout)
    }

    pub(crate) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    /// For the commands that say "no" with exit code 1.
    pub(crate) fn text_if_any(self) -> Result<Option<String>> {
        let output = self.output(1)?;
        Ok(output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }

    pub(crate) fn oid(self) -> Result<Oid> {
        self.text().map(Oid)
    }
}

/// The records of `-z` output.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
