//! What every kind of app must let a session do.

use anyhow::Result;
use autoland_model::qa::{Action, Fault, View};

/// Uses one kind of app. An error ends the session: as a [`Stopped`], or as autoland's own failure.
pub(crate) trait Driver {
    /// The browser, terminal or simulator, for the report.
    fn device(&self) -> String;

    /// The views that it has besides the usual one.
    fn views(&self) -> &[View] {
        &[]
    }

    /// Starts the app in the usual view, with nothing remembered on the user's side.
    fn start(&mut self) -> Result<Seen>;

    /// Ends the app and all that it started.
    fn stop(&mut self);

    /// Performs `action`, and waits until the app has settled. `Screenshot` is only a `Read`.
    fn perform(&mut self, action: &Action) -> Result<Seen>;

    /// The end of what the app has logged since its start.
    fn log(&self) -> String;
}

/// The app after an action.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen {
    /// The path of the page, where there are pages.
    pub(crate) address: String,
    /// What it shows, as text for a tester: its words, its controls, and whether anything changed.
    pub(crate) text: String,
    /// The paths of the app's own pages that it links to.
    pub(crate) links: Vec<String>,
    /// A PNG of it.
    pub(crate) picture: Option<Vec<u8>>,
    /// Why the action could not be done, or what was shown in place of what it expected.
    pub(crate) miss: Option<String>,
    /// The exit code of a command that has ended, or the status of a response.
    pub(crate) code: Option<i32>,
    /// What went wrong since the last action, and what is wrong with the screen now.
    pub(crate) faults: Vec<Fault>,
}

/// Why an app cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stopped {
    /// It does not build or start.
    #[error("{0}")]
    App(String),
    /// This machine lacks a tool.
    #[error("{0}")]
    Machine(String),
}
