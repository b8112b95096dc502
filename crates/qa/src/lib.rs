//! Starts an app, uses it as a person would, and records each action. See "QA" in the design notes.
//!
//! [`host`] runs in a process of its own, under a step's supervisor and outside the sandbox. It
//! starts the app inside the sandbox, so that neither the app nor an agent can touch the recording.

mod baseline;
mod browser;
mod compare;
mod driver;
mod drivers;
mod limits;
mod performer;
mod phrase;
mod programme;
mod recorder;
mod serve;
mod server;
mod site;
mod wire;

use std::path::PathBuf;
use std::time::Duration;

use autoland_model::qa::{Action, App, Flow};
pub use compare::{Difference, compare};
pub use programme::host;
pub use recorder::recording;
use serde::{Deserialize, Serialize};
pub use site::Site;
pub use wire::send;

/// One session with an app.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    /// The app.
    pub app: App,
    /// Chromium, if this machine has it.
    pub browser: Option<PathBuf>,
    /// How long the app may take to be ready.
    pub patience: Duration,
    /// Where the recording and its pictures go. What is there already is added to.
    pub folder: PathBuf,
    /// What to do.
    pub programme: Programme,
}

/// What a session does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Programme {
    /// Record the flow `cold-start`, which visits what the first screen links to, and then these.
    Replay(Vec<Flow>),
    /// Run each shell command to its end beside a fresh start of the app, if that is a server.
    /// Each is a take of one `run`, with no pictures.
    Commands { commands: Vec<String>, time_limit: Duration },
    /// Perform what comes to this address, until [`Order::End`].
    Serve { address: Address },
}

/// Where a session listens, on loopback, and the word that it asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    /// The port.
    pub port: u16,
    /// The word.
    pub token: String,
}

/// What a session can be told.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// End the flow that is under way, and begin this one. It has no actions yet.
    Begin(Flow),
    /// Perform this in the flow that is under way.
    Perform(Action),
    /// End that flow, and the session.
    End,
}

/// What a session answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    /// Whether the order was carried out, and any expectation held.
    pub went_well: bool,
    /// What the tester should read.
    pub text: String,
}
