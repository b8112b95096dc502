//! Executes one step, an agent call or a check, under a supervisor process. It knows no journal.
//! See "Steps" in the design notes.

mod app;
mod executor;
mod logs;
mod spool;
mod supervisor;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use app::{HOST_COMMAND, host_app};
use autoland_agents::Call;
use autoland_host::sandbox::Sandbox;
use autoland_model::agent::Reply;
use autoland_model::check::{Check, Exit, Suite};
use autoland_model::secrets::Secrets;
pub use executor::{Cancel, SUPERVISOR_COMMAND, execute};
use serde::{Deserialize, Serialize};
pub use spool::{Remains, Spool, end_leftovers};
pub use supervisor::{credentials, supervise};

/// Everything that a step needs, as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// What to do.
    pub work: Work,
    /// The checkout to do it in.
    pub workspace: PathBuf,
    /// The step's own temporary folder.
    pub scratch: PathBuf,
    /// Variables to set, on top of the supervisor's own.
    pub env: Vec<(String, OsString)>,
    /// The forge and SSH variables that it keeps. Other steps lose them all.
    pub trusted_with: Vec<String>,
    /// What it may touch, unless the user has turned the sandbox off.
    pub sandbox: Option<Sandbox>,
    /// How long it may take.
    pub time_limit: Duration,
    /// How long an agent may print nothing while it has no work under way.
    pub silence: Duration,
    /// What must not be written down with the rest.
    #[serde(skip)]
    pub confidential: Confidential,
}

/// The part of a request that reaches the supervisor through its environment.
#[derive(Clone, Debug, Default)]
pub struct Confidential {
    /// Variables that the step does not inherit.
    pub unset: Vec<String>,
    /// Variables that it gets, such as the address of its own database.
    pub env: Vec<(String, OsString)>,
    /// What is masked in everything that it prints and answers.
    pub secrets: Secrets,
}

/// The variable that holds the secrets, one a line. The step itself does not get it.
const SECRETS: &str = "AUTOLAND_SECRETS";

/// The kinds of step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    /// Call an agent.
    Agent(Box<Call>),
    /// Run a check and read its results.
    Check(Check),
    /// Run a shell command.
    Command(String),
    /// Hold a session with the app, after installing what these checks need. It ends as a command does.
    App(Box<autoland_qa::Session>, Vec<Check>),
}

/// What a step gave, by its kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finished {
    /// The agent's reply.
    Agent(Reply),
    /// The check's results.
    Check(Suite),
    /// How the command ended, and the end of what it printed.
    Command(Exit, String),
}

impl Finished {
    /// A long run has thousands of these, and only a failure's log is worth its disk.
    pub fn is_passed_check(&self) -> bool {
        matches!(self, Self::Check(suite) if suite.exit.is_success())
    }
}
