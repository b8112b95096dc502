//! The process that holds a session with an app. It is autoland's own program, under a supervisor.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, bail};
use autoland_agents::Env;
use autoland_host::folders::remove;
use autoland_qa::Site;

use crate::{Spool, Work};

/// The hidden subcommand that calls [`host_app`].
pub const HOST_COMMAND: &str = "host-app";

/// Holds the session that the step in `folder` asks for. `env` is this process's environment.
pub fn host_app(folder: &Path, env: &Env) -> Result<()> {
    let request = Spool::new(folder.to_owned()).request()?;
    let Work::App(mut session, checks) = request.work else { bail!("BUG: the step has no app") };
    if let Some(install) = autoland_checks::installation(&checks, &request.workspace, env) {
        session.app.build = format!("({install}\n) || exit\n{}", session.app.build);
    }
    let port = env.get(OsStr::new("AUTOLAND_PORT")).and_then(|port| port.to_str()?.parse().ok());
    let private = folder.join("private");
    remove(&private)?;
    fs_err::create_dir_all(&private)?;
    let site = Site {
        checkout: request.workspace,
        scratch: request.scratch,
        private: private.clone(),
        sandbox: request.sandbox,
        port: port.context("BUG: the step has no port")?,
        env: Vec::new(),
    };
    autoland_qa::host(&session, &site).and(remove(&private))
}
