//! Where a run stands in its workflow, and what it has asked people.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::Fields;
use crate::choice;
use crate::graph::ItemSpec;
use crate::ids::{FrameKey, Millis, Oid, StageKey};
use crate::problem::{nearest, suggestion};
use crate::pull::{Picked, Terms};
use crate::release::Release;
use crate::task::Task;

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
    /// When it started.
    pub started_at: Millis,
    /// The position of the stage that it starts with.
    pub first: usize,
    /// Whether a person chose that stage, which then runs whatever its condition.
    pub is_rewound: bool,
    /// The stage that it is in, or has just left.
    pub at: Option<StageKey>,
    /// How often each stage has started.
    pub visits: BTreeMap<String, u32>,
    /// Each stage's latest output.
    pub outputs: BTreeMap<String, Fields>,
    /// How often each route (`stage.outcome`) was taken, and that same count at the last time.
    pub jumps: BTreeMap<String, (u32, usize)>,
    /// How much of agents' work had landed when it started.
    pub landings: usize,
    /// How it ended: well, or for the given reason.
    pub ended: Option<Result<(), String>>,
}

/// One visit to a stage.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Visit {
    /// The frame that it belongs to.
    pub frame: FrameKey,
    /// Its place among the run's visits.
    pub number: usize,
    /// The stage's name.
    pub stage: String,
    /// Why an earlier stage sent the workflow here.
    pub feedback: String,
    /// Its work, if it has agents or files.
    pub task: Task,
    /// What an `each` runs for.
    pub elements: Vec<Element>,
    /// What the engine has worked out for the stage's agents, and for its own next step.
    pub briefing: Fields,
    /// How it ends, once its files have landed.
    pub conclusion: Option<Conclusion>,
    /// The run's running time when it began.
    pub started_at: Millis,
    /// And when it ended.
    pub ended_at: Millis,
    /// What a `deploy` stage has done.
    pub release: Release,
    /// How a `build` stage delivers by pull request, if it does.
    pub terms: Option<Terms>,
    /// What it last found, if it picks its own items.
    pub picked: Picked,
    /// The question whose answer it carries out, if it runs beside the workflow and not in it.
    pub settles: Option<usize>,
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

/// What the engine made of a `record`, `test`, `accept` or `qa` stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    /// The outcome.
    pub ended: Ended,
    /// The stage's output, but for `items`.
    pub output: Fields,
    /// What must be fixed. These become the `items`, and get their ids then.
    pub findings: Vec<ItemSpec>,
    /// What a person should look at.
    pub sign_offs: Vec<SignOff>,
}

impl Conclusion {
    /// An `outcome` with no findings. `output` is an object, or nothing.
    pub fn new(outcome: &str, reason: impl Into<String>, output: Value) -> Self {
        let ended = Ended { outcome: outcome.to_owned(), reason: reason.into() };
        let output = if let Value::Object(fields) = output { fields } else { Fields::new() };
        Self { ended, output, findings: Vec::new(), sign_offs: Vec::new() }
    }
}

/// The pictures of one flow that wait to become golden images.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignOff {
    /// The flow's name.
    pub flow: String,
    /// The address, the actions and the expected results, for the person.
    pub text: String,
    /// Each picture's file name, and its content. An answer counts for that content alone.
    pub pictures: Vec<(String, Oid)>,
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
    /// Whether an item's agent asks it, in words of its own.
    pub fn is_an_agents(&self) -> bool {
        matches!(self.asker, Asker::Item(_))
            && self.choices == [choice::RETRY, choice::ADJUST, choice::ABORT]
    }

    /// The answer that `typed` and a `note` stand for, or what to type instead. Where `adjust` is
    /// a choice, words that are no choice are its note.
    pub fn accept(&self, typed: &str, note: &str) -> Result<Answer, String> {
        let typed = typed.trim();
        let answer = |text: &str, words: &str| Answer {
            text: text.to_owned(),
            note: [words, note].join("\n").trim().to_owned(),
        };
        let chosen =
            |word: &str| self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(word));
        let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));

        let is_note =
            !rest.is_empty() || self.is_an_agents() && nearest(typed, &self.choices).is_none();
        let answer = match (chosen(typed), chosen(choice::ADJUST)) {
            _ if typed.is_empty() => return Err("give some text".into()),
            _ if self.choices.is_empty() => answer(typed, ""),
            (Some(choice), _) => answer(choice, ""),
            (None, Some(adjust)) if chosen(first) == Some(adjust) => answer(adjust, rest),
            (None, Some(adjust)) if is_note => answer(adjust, typed),
            (None, None) if let Some(choice) = chosen(first) => answer(choice, rest),
            (None, _) => return Err(suggestion(typed, &self.choices).unwrap_or_default()),
        };
        let needs_words =
            [choice::ADJUST, choice::CHANGE].contains(&&*answer.text) && !self.choices.is_empty();
        match needs_words && answer.note.is_empty() {
            true => Err(format!(
                "say what to change: autoland answer {} {} \"...\"",
                self.id, answer.text
            )),
            false => Ok(answer),
        }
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
    /// Something about this item that a person should know.
    Notice(String),
    /// The visual queue of this `qa` stage.
    Pictures(StageKey, SignOff),
}

impl Asker {
    /// The stage's key or the item's id.
    pub fn name(&self) -> &str {
        match self {
            Self::Stage(key) | Self::Route(key) | Self::Pictures(key, _) => &key.0,
            Self::Item(id) | Self::Notice(id) => id,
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
