//! Claude Code, Codex, ACP agents and any command as autoland's agents.
//!
//! [`start`] turns a [`Call`] into a process to launch and a [`Session`] that reads its output.
//! This crate spawns nothing: the caller owns the process, its time limits and its end.

mod access;
mod acp;
mod call;
mod claude;
mod codex;
mod command;
mod conventions;
pub mod hooks;
mod launch;
mod login;
mod session;

use std::io;
use std::path::Path;

use autoland_model::agent::{Agent, AgentKind};

pub use access::Access;
pub use call::Call;
pub use conventions::{Conventions, conventions};
pub use launch::{Env, Launch};
pub use login::{Login, LoginProbe};
pub use session::Session;

/// Prepares one call: the process to start in `workspace`, and the reader of its output.
///
/// `scratch` is the step's own writable temporary folder, and also its `TMPDIR`. Both paths are
/// absolute. `env` is the environment that the process will inherit.
pub fn start(
    call: &Call,
    workspace: &Path,
    scratch: &Path,
    env: &Env,
) -> io::Result<(Launch, Box<dyn Session + Send>)> {
    Ok(match call.agent.kind {
        AgentKind::Claude => {
            (claude::launch(call, scratch, env)?, Box::new(claude::Stream::new(call, workspace)))
        }
        AgentKind::Codex => (
            codex::launch(call, workspace, scratch, env)?,
            Box::new(codex::Stream::new(call, workspace, env)),
        ),
        AgentKind::Acp => (acp::launch(call)?, Box::new(acp::Client::new(call, workspace))),
        AgentKind::Command => {
            (command::launch(call, scratch)?, Box::new(command::Output::new(scratch)))
        }
    })
}

/// What `agent`'s own program needs of the user's files.
pub fn access(agent: &Agent, env: &Env) -> Access {
    match agent.kind {
        AgentKind::Claude => claude::access(env),
        AgentKind::Codex => codex::access(env),
        AgentKind::Acp => acp::access(agent, env),
        AgentKind::Command => Access::default(),
    }
}

/// A way to tell whether `agent` is logged in that costs nothing and needs no network.
pub fn login_probe(agent: &Agent, env: &Env) -> io::Result<LoginProbe> {
    match agent.kind {
        AgentKind::Claude => claude::login_probe(agent),
        AgentKind::Codex => codex::login_probe(agent, env),
        AgentKind::Acp | AgentKind::Command => Ok(LoginProbe::Known(Login::Unknown)),
    }
}
