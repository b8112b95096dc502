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

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use autoland_model::qa::{Action, App, Flow, Recording};
use serde::{Deserialize, Serialize};
pub use site::Site;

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

/// Holds `session` to its end.
pub fn host(session: &Session, site: Site) -> Result<()> {
    programme::hold(session, &site)
}

/// What the sessions in `folder` have recorded.
pub fn recording(folder: &Path) -> Result<Recording> {
    recorder::read(folder)
}

/// Gives an order to the session at `address`, and waits a little for one that is still starting.
pub fn send(address: &Address, order: &Order) -> Result<Told> {
    wire::send(address, order)
}

/// How two pictures differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The share of the pixels that differ visibly, from 0 to 1.
    pub share: f64,
    /// A PNG that shows where.
    pub picture: Vec<u8>,
}

/// Compares two PNGs. `None` if at most the share `tolerance` of their pixels differ visibly.
pub fn compare(golden: &[u8], picture: &[u8], tolerance: f64) -> Result<Option<Difference>> {
    compare::compare(golden, picture, tolerance)
}
