//! The dashboard: one page, and a server that gives it only to whoever has its address. It knows
//! no run: a [`Backend`] answers what the page asks. See "The dashboard" in the design notes.

mod page;
mod server;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

pub use self::page::{is_report, report};
pub use self::server::Server;

/// What is behind the page. `assets/types.d.ts` describes the answers.
pub trait Backend: Send + Sync + 'static {
    /// Changes nothing.
    fn ask(&self, query: &Query) -> Result<Value>;
    /// Steers a run.
    fn act(&self, deed: &Deed) -> Result<Value>;
}

/// One view of a run.
#[derive(Clone, Debug, Deserialize)]
pub struct Query {
    /// Which view.
    pub view: View,
    /// The run's name.
    #[serde(default)]
    pub run: String,
    /// An item's id, a stage's key or a question's number, for the views of one.
    #[serde(default)]
    pub name: String,
}

/// What the page can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    /// The project, and the names of its runs.
    Runs,
    /// A text that changes whenever the run does.
    Pulse,
    Run,
    Timeline,
    Item,
    /// What an item's latest steps have done.
    Activity,
    Question,
}

/// An order for a run.
#[derive(Clone, Debug, Deserialize)]
pub struct Deed {
    /// The run's name.
    pub run: String,
    /// What to do.
    #[serde(flatten)]
    pub action: Action,
}

/// Each is the command of that name, and has its arguments as typed.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Pause,
    Resume,
    Stop,
    Answer { question: String, answer: String, note: String },
    Retry { item: String, hint: String },
    Skip { item: String },
    Take { item: String },
    HandBack { item: String },
    Add { text: String, after: String, criteria: String },
    Tune { jobs: String, cost: String, time: String },
}
