//! Where a run stands in its workflow, and what it has asked people.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::graph::ItemSpec;
use crate::ids::{FrameKey, Oid, StageKey};
use crate::problem::suggestion;
use crate::task::Task;

/// Named values: a workflow's inputs, or a stage's output.
pub type Fields = Map<String, Value>;

/// One pass through a workflow file.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// The workflow's name.
    pub workflow: String,
    /// Its inputs.
    pub inputs: Fields,
    /// The `each` stage that started it.
    pub parent: Option<StageKey>,
    /// The tip when it started. A `review` stage judges what has landed since.
    pub base: Oid,
    /// The position of the stage that it starts with.
    pub first: usize,
    /// The stage that it is in, or has just left.
    pub at: Option<StageKey>,
    /// How often each stage has started.
    pub visits: BTreeMap<String, u32>,
    /// Each stage's latest output.
    pub outputs: BTreeMap<String, Fields>,
    /// How often each route (`stage.outcome`) was taken, and the run's landings at the last time.
    pub jumps: BTreeMap<String, (u32, usize)>,
    /// The run's landings when it started.
    pub landings: usize,
    /// How it ended: well, or for the given reason.
    pub ended: Option<Result<(), String>>,
}

/// One visit to a stage.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    /// The frame that it belongs to.
    pub frame: FrameKey,
    /// Its place among the run's visits.
    pub number: usize,
    /// The stage's name.
    pub stage: String,
    /// Why an earlier stage sent the workflow here.
    pub feedback: String,
    /// The agents' work, for `write` and `review`.
    pub task: Task,
    /// What an `each` runs for.
    pub elements: Vec<Element>,
    /// How it ended.
    pub ended: Option<Ended>,
}

/// The end of a visit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ended {
    /// One of the stage's outcomes.
    pub outcome: String,
    /// What went wrong, or what the person added. The stage that it leads to is told.
    pub reason: String,
}

/// One element of an `each`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    /// Its id and dependencies.
    pub spec: ItemSpec,
    /// The inputs of its frame.
    pub inputs: Fields,
}

/// Something that only a person can settle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// Its number in the inbox, from 1.
    pub id: usize,
    /// What waits for the answer.
    pub asker: Asker,
    /// The question.
    pub text: String,
    /// The answers to choose from. With none, any text will do.
    pub choices: Vec<String>,
    /// Whether any work waits for it.
    pub blocking: bool,
}

impl Question {
    /// The answer that `typed` stands for, or what to type instead.
    pub fn accept(&self, typed: &str) -> Result<String, String> {
        let typed = typed.trim();
        if self.choices.is_empty() {
            return if typed.is_empty() { Err("give some text".into()) } else { Ok(typed.into()) };
        }
        let chosen = self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(typed));
        chosen.cloned().ok_or_else(|| suggestion(typed, &self.choices).unwrap_or_default())
    }
}

/// Where a question comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Asker {
    /// An `ask` stage.
    Stage(StageKey),
    /// A route whose `then` is `ask`.
    Route(StageKey),
    /// A blocked item.
    Item(String),
}

impl Asker {
    /// The stage's key or the item's id.
    pub fn name(&self) -> &str {
        match self {
            Self::Stage(key) | Self::Route(key) => &key.0,
            Self::Item(id) => id,
        }
    }
}

/// A person's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// The choice, or the text.
    pub text: String,
    /// Anything said besides a choice.
    pub note: String,
}
