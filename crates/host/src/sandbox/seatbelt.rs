//! The sandbox on macOS.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command};

use anyhow::{Result, ensure};

use super::{Sandbox, real};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The sandbox's name, or why there is none.
pub fn availability() -> Result<&'static str> {
    let trial = Command::new(SANDBOX_EXEC)
        .args(["-p", "(version 1)(allow default)", "/usr/bin/true"])
        .output()?;
    ensure!(trial.status.success(), "Seatbelt does not start inside another sandbox");
    Ok("Seatbelt")
}

impl Sandbox {
    /// Allows by default, so that the Keychain and the system's services keep working. Paths are
    /// passed as parameters, which need no quoting.
    pub(crate) fn wrap(&self, inner: Command) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        let mut profile = String::from("(version 1)(allow default)(deny file-write*)");
        // `openpty` also opens the other end, which here has no folder such as Linux's /dev/pts.
        profile += r#"(allow file-write* (regex #"^/dev/ttys[0-9]+$"))"#;
        let writable =
            real(&self.writable).into_iter().map(|path| ("allow file-read-data file-write*", path));
        let hidden = real(&self.hidden).into_iter().map(|path| ("deny file-read-data", path));
        let readable = real(&self.readable).into_iter().map(|path| ("allow file-read-data", path));
        // One that does not exist yet has no real place of its own, and one that is a link has two.
        let named = self
            .protected
            .iter()
            .filter_map(|path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)));
        let protected = named.chain(real(&self.protected)).map(|path| ("deny file-write*", path));
        // The last rule that matches is the one that counts.
        for (number, (rule, path)) in
            hidden.chain(readable).chain(writable).chain(protected).enumerate()
        {
            profile += &format!("({rule} (subpath (param \"P{number}\")))");
            let mut parameter = OsString::from(format!("P{number}="));
            parameter.push(path);
            command.arg("-D").arg(parameter);
        }
        command.args(["-p", &profile, "--"]).arg(inner.get_program()).args(inner.get_args());
        for (name, value) in inner.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = inner.get_current_dir() {
            command.current_dir(folder);
        }
        command
    }

    pub(crate) fn spawn(&self, mut command: Command) -> Result<io::Result<Child>> {
        Ok(command.spawn())
    }
}
