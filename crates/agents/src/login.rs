//! Telling whether an agent is logged in, before any money is spent.

use std::path::Path;

use autoland_model::agent::Agent;
use autoland_model::check::Exit;

use crate::Launch;

/// What is known of an agent's login.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    /// It has credentials. Only a call shows whether they are still good.
    LoggedIn,
    /// It has none.
    LoggedOut {
        /// What the user can do about it.
        hint: String,
    },
    /// There is no telling without a call.
    Unknown,
}

/// How to learn an agent's [`Login`].
#[derive(Debug)]
pub enum LoginProbe {
    /// Its settings and environment already tell.
    Known(Login),
    /// Its program can tell.
    Ask {
        /// The command to run.
        launch: Launch,
        /// Reads how that command ended, its standard output and its standard error.
        read: fn(Exit, &str, &str) -> Login,
    },
}

/// Whether `agent` is `program` and nothing more. A wrapper or extra arguments may bring
/// credentials that the program's own status command knows nothing of.
pub(crate) fn is_plain(agent: &Agent, program: &str) -> bool {
    matches!(&agent.command[..], [only] if Path::new(only).ends_with(program))
}
