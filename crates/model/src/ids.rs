//! The names of things.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Milliseconds since the epoch.
pub type Millis = i64;

/// A git object's id: a commit, a tree or a blob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Oid(pub String);

impl Oid {
    /// The start of the id, for people.
    pub fn short(&self) -> &str {
        &self.0[..self.0.len().min(8)]
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A job's number within its run.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct JobId(pub u64);

/// One visit to a stage, such as `milestone[M2]/review#2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StageKey(pub String);

/// One pass through a workflow file: empty for the run's own, `milestone[M2]/` inside an `each`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FrameKey(pub String);

impl FrameKey {
    /// The key of the `visit`th visit, from 1, to the stage `name`.
    pub fn stage(&self, name: &str, visit: u32) -> StageKey {
        match visit {
            1 => StageKey(format!("{}{name}", self.0)),
            _ => StageKey(format!("{}{name}#{visit}", self.0)),
        }
    }
}

impl StageKey {
    /// The key of the frame that this `each` stage runs for one element.
    pub fn frame(&self, element: &str) -> FrameKey {
        FrameKey(format!("{}[{element}]/", self.0))
    }
}

/// Whose work a task is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    /// The item with this id.
    Item(String),
    /// A `write` or `review` stage.
    Stage(StageKey),
}

impl Owner {
    /// The item's id or the stage's key.
    pub fn name(&self) -> &str {
        match self {
            Self::Item(id) => id,
            Self::Stage(key) => &key.0,
        }
    }
}

/// The branch on which the work of the run `id` lands.
pub fn run_branch(id: &str) -> String {
    format!("autoland/{id}")
}
