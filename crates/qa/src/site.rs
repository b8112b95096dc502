//! Where an app runs, and the one way to start its processes.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use anyhow::Result;
use autoland_host::sandbox::Sandbox;

/// A clean checkout, and what the app may do there.
#[derive(Clone, Debug)]
pub struct Site {
    /// The checkout, with its dependencies installed.
    pub checkout: PathBuf,
    /// A temporary folder that the app may write.
    pub scratch: PathBuf,
    /// A folder that only the session writes, such as for the browser's profile.
    pub private: PathBuf,
    /// What the app may touch, unless the user has turned the sandbox off.
    pub sandbox: Option<Sandbox>,
    /// The port that a server is to listen on.
    pub port: u16,
    /// Variables for the app, on top of this process's own.
    pub env: Vec<(String, OsString)>,
}

impl Site {
    /// Where the app keeps its data, which is emptied before each flow.
    pub(crate) fn data(&self) -> PathBuf {
        self.scratch.join("data")
    }

    /// Where a server is reached, with no slash at the end.
    pub(crate) fn origin(&self) -> String {
        format!("http://localhost:{}", self.port)
    }

    /// `script`, as a command in the checkout.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(&self.checkout).envs(self.env.iter().cloned());
        command.env("PORT", self.port.to_string()).env("APP_URL", self.origin());
        command.env("APP_DATA", self.data());
        command
    }

    /// Starts `command` in the sandbox, in a process group of its own. `connect` sets its streams.
    pub(crate) fn start(
        &self,
        mut command: Command,
        connect: impl FnOnce(&mut Command),
    ) -> Result<Child> {
        let connect = |command: &mut Command| connect(command.process_group(0));
        Ok(match &self.sandbox {
            Some(sandbox) => sandbox.start(command, connect)??,
            None => {
                connect(&mut command);
                command.spawn()?
            }
        })
    }
}
