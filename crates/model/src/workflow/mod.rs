//! Workflows: flat lists of stages, and where each outcome leads.

mod file;
mod forge;
mod load;
mod names;
mod routes;
mod verbs;

use std::collections::BTreeMap;

pub(crate) use file::WorkflowFile;
pub use forge::{Filing, Pick, Propose, PullRequest};
pub(crate) use load::unknown_prompt;
pub use load::{Known, load};
pub use names::{JOURNAL, Names, PROJECT};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::fields::{Type, conform};
use crate::settings::{ACCEPTANCE, QA, REFEREE};
use crate::template;

/// A loaded workflow file. Every name in it is known and every cycle is bounded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    /// One line for `autoland workflows`.
    pub description: String,
    /// What it is given.
    pub inputs: BTreeMap<String, Input>,
    /// At least one.
    pub stages: Vec<Stage>,
    /// Where a bad outcome leads that has no route.
    pub otherwise: Target,
    /// Templates for the globs of the files that no item may change.
    pub frozen: Vec<String>,
    /// The file in which items are marked done, where the run has no work file.
    pub marks: Option<String>,
    /// The sides that its roles are shared between, by their names.
    pub parts: BTreeMap<String, Part>,
    /// A template for a branch of its own, which it shares on the forge.
    pub branch: Option<String>,
    /// A template for the branch that this one starts from. If it gives nothing, that is the current one.
    pub trunk: Option<String>,
    /// Whether its questions are also put on a terminal.
    pub interactive: bool,
    /// Whether it takes settings from `.atdd-pipeline.json`.
    pub reads_atdd_settings: bool,
}

impl Workflow {
    /// Its first `deploy` stage.
    pub fn deploy_stage(&self) -> Option<&Stage> {
        self.stages.iter().find(|stage| matches!(stage.action, Action::Deploy { .. }))
    }

    /// `given`, with the defaults of the other inputs.
    pub fn with_defaults(&self, given: Map<String, Value>) -> Map<String, Value> {
        let mut all = given.clone();
        // A default may read another, so each is worked out from the values of the round before.
        for _ in &self.inputs {
            let known: Map<_, _> =
                self.inputs.keys().map(|it| (it.clone(), json!(all.get(it)))).collect();
            let scope = json!({ "inputs": known });
            for (name, input) in self.inputs.iter().filter(|(name, _)| !given.contains_key(*name)) {
                let value = match &input.default {
                    Some(Value::String(text)) => template::render(text, &scope)
                        .ok()
                        .and_then(|text| conform(&input.kind, &json!(text)).ok()),
                    default => default.clone(),
                };
                all.extend(value.map(|value| (name.clone(), value)));
            }
            if all.iter().all(|(name, value)| scope["inputs"][name] == *value) {
                break;
            }
        }
        all
    }

    /// The position of the stage `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.stages.iter().position(|stage| stage.name == name)
    }

    /// Its stages that deliver by pull request.
    pub fn pull_builds(&self) -> impl Iterator<Item = &Build> {
        self.stages.iter().filter_map(|stage| match &stage.action {
            Action::Build(build) if build.pull_request.is_some() => Some(&**build),
            _ => None,
        })
    }

    /// The stage that finds its own items, if it has one.
    pub fn picker(&self) -> Option<(&Build, &Pick)> {
        self.pull_builds().find_map(|build| Some((build, build.pick.as_ref()?)))
    }
}

/// Roles that one agent plays, so that another can check its work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Part {
    /// The agent that plays it if that is installed, and the user has chosen none.
    pub prefer: String,
    /// Its roles.
    pub roles: Vec<String>,
}

/// A declared input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Its type.
    pub kind: Type,
    /// Its value when none is given. A text is a template, which can read the other inputs.
    pub default: Option<Value>,
}

/// One stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// Unique in its file.
    pub name: String,
    /// The stage is passed over unless this holds.
    pub when: Option<String>,
    /// What it does.
    pub action: Action,
    /// Where outcomes lead. Without a route, a failure stops and anything else goes on.
    pub on: BTreeMap<String, Route>,
    /// What people call the step that it is part of.
    pub step: Option<String>,
    /// Its other names, for `--from-stage` and `--stage`.
    pub aliases: Vec<String>,
    /// A template for the file that it leaves. With one, its end is announced.
    pub artifact: Option<String>,
    /// A template for what that announcement says is next, in place of the next step.
    pub next: Option<String>,
    /// Templates for the paths whose edit by a person makes it run again.
    pub watches: Vec<String>,
}

impl Stage {
    /// Whether `name` is its own, or that of the step that it is part of.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.step.as_deref() == Some(name)
    }

    /// The name under which conditions and templates find this stage's output.
    pub fn variable(&self) -> String {
        self.name.replace('-', "_")
    }
}

/// A stage's verb, with its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// An agent gives a typed answer, or writes `files`, which then land.
    Write(Write),
    /// The engine fills in templates, and they land. `done` gives items to mark done as well.
    /// With a `list`, they are filled in for each of its elements.
    Record {
        files: BTreeMap<String, String>,
        list: Option<String>,
        subject: Option<String>,
        done: Option<String>,
    },
    /// Each of `commands` runs on what has landed.
    Test { commands: String },
    /// The app is started and used. Without `explore`, only stored flows are replayed.
    Qa { prompt: String, features: Option<String>, explore: bool },
    /// An agent that has not seen the work writes tests for `items`, which stay hidden until they pass.
    Accept { prompt: String, items: String },
    /// Several reviewers judge what has landed, all at once.
    Review { reviewers: Vec<String>, skills: bool },
    /// The engine works out these values, in order, from the project's files. Each line that `check` gives is a fault.
    Inspect { values: Vec<(String, String)>, check: Option<String> },
    /// It ends at once, with `value` as its outcome.
    Choose { value: String, choices: Vec<String> },
    /// What has landed is deployed, tried with the script `smoke` and watched, or rolled back.
    Deploy { smoke: String, is_new: Option<String>, env: BTreeMap<String, String> },
    /// The branch is pushed, and has a pull request.
    Propose(Propose),
    /// Issues are filed on the forge, or labelled.
    File(Filing),
    /// A person answers. With no `choices`, any text will do.
    /// With a `label` it is put on the run's issue too, where that label gives the first choice.
    Ask { question: String, choices: Vec<String>, wait: bool, label: Option<String> },
    /// A shell command runs on what has landed. Values reach it through `env` alone.
    Run { command: String, env: BTreeMap<String, String> },
    /// Items go through the pipeline.
    Build(Box<Build>),
    /// Another workflow runs for each element of `list`.
    Each { list: String, workflow: String, jobs: usize, with: BTreeMap<String, String> },
}

/// The settings of a `write` stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// The prompt.
    pub prompt: String,
    /// Who writes.
    pub role: String,
    /// The fields of the answer.
    pub answer: Vec<(String, Type)>,
    /// Templates for the paths or globs to write.
    pub files: Vec<String>,
    /// A template. Each line that it gives is an objection, which goes back to the agent.
    pub check: Option<String>,
    /// A template for the commit's subject.
    pub subject: Option<String>,
    /// Whether the agent may search the web, where the user's settings do not say.
    pub web_search: bool,
    /// Templates for globs. With any, the agent sees those files and nothing else.
    pub sees: Vec<String>,
}

/// The settings of a `build` stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// An expression that gives the items.
    pub items: String,
    /// The prompt for the red step.
    pub red: String,
    /// The prompt for the green step.
    pub green: String,
    /// The prompt for the resolve step.
    pub resolve: String,
    /// Who reviews the tests before green starts.
    pub red_reviewers: Vec<String>,
    /// Who reviews the finished item, where the user's settings do not say.
    pub reviewers: Vec<String>,
    /// A template for what each item's agents are told besides the item.
    pub brief: Option<String>,
    /// How many items may be under way, unless the user gives `--jobs`.
    pub jobs: Option<usize>,
    /// Whether a later visit gives up the unfinished items of an earlier one.
    pub replaces: bool,
    /// Whether it lasts while items wait for answers.
    pub wait: bool,
    /// How each item gets a pull request of its own, in place of the queue.
    pub pull_request: Option<PullRequest>,
    /// How it finds its items on the forge, in place of `items`.
    pub pick: Option<Pick>,
}

/// The outcomes that stages share.
pub mod outcome {
    /// A `write` stage delivered, or all of a `build` or `each` stage did.
    pub const DONE: &str = "done";
    /// Part of a `build` or `each` stage did not.
    pub const INCOMPLETE: &str = "incomplete";
    /// The reviewers agreed, or the command exited with 0.
    pub const PASS: &str = "pass";
    /// They did not, it did not, or the agent ran out of tries.
    pub const FAIL: &str = "fail";
    /// A person answered an open question.
    pub const ANSWERED: &str = "answered";
    /// A question was left in the inbox.
    pub const ASKED: &str = "asked";
    /// There was nothing to try, or no way to. The workflow goes on.
    pub const SKIPPED: &str = "skipped";
    /// An agent ran out of tries before it gave a verdict that counts.
    pub const REFUSED: &str = "refused";
    /// The smoke script passes before the deploy, or cannot run, and so would prove nothing.
    pub const VACUOUS: &str = "vacuous";
    /// A person wants something changed before the deploy.
    pub const DECLINED: &str = "declined";
}

impl Action {
    /// The word after `do`.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Write(_) => "write",
            Self::Record { .. } => "record",
            Self::Inspect { .. } => "inspect",
            Self::Choose { .. } => "choose",
            Self::Deploy { .. } => "deploy",
            Self::Propose(_) => "propose",
            Self::File(_) => "file",
            Self::Test { .. } => "test",
            Self::Qa { .. } => "qa",
            Self::Accept { .. } => "accept",
            Self::Review { .. } => "review",
            Self::Ask { .. } => "ask",
            Self::Run { .. } => "run",
            Self::Build(_) => "build",
            Self::Each { .. } => "each",
        }
    }

    /// How it can end. The first is the good way.
    pub fn outcomes(&self) -> Vec<&str> {
        match self {
            Self::Write(_)
            | Self::Record { .. }
            | Self::Inspect { .. }
            | Self::Propose(_)
            | Self::File(_) => {
                vec![outcome::DONE, outcome::FAIL]
            }
            Self::Choose { choices, .. } => choices.iter().map(String::as_str).collect(),
            Self::Deploy { .. } => {
                vec![outcome::PASS, outcome::FAIL, outcome::VACUOUS, outcome::DECLINED]
            }
            Self::Run { .. } | Self::Test { .. } => vec![outcome::PASS, outcome::FAIL],
            Self::Review { .. } => vec![outcome::PASS, outcome::FAIL, outcome::REFUSED],
            Self::Qa { .. } | Self::Accept { .. } => {
                vec![outcome::PASS, outcome::FAIL, outcome::SKIPPED, outcome::REFUSED]
            }
            Self::Ask { wait: false, .. } => vec![outcome::ASKED],
            Self::Ask { choices, .. } if choices.is_empty() => vec![outcome::ANSWERED],
            Self::Ask { choices, .. } => choices.iter().map(String::as_str).collect(),
            Self::Build(_) | Self::Each { .. } => vec![outcome::DONE, outcome::INCOMPLETE],
        }
    }

    /// Whether the workflow goes on after `outcome` if no route says otherwise.
    pub fn goes_on_after(&self, outcome: &str) -> bool {
        let can_skip = matches!(self, Self::Qa { .. } | Self::Accept { .. });
        self.outcomes()[0] == outcome || can_skip && outcome == outcome::SKIPPED
    }

    /// Whether its agent is kept from seeing the project as it is.
    pub fn is_blind(&self) -> bool {
        matches!(self, Self::Qa { .. } | Self::Accept { .. })
            || matches!(self, Self::Write(write) if !write.sees.is_empty())
    }

    /// The role and the prompt of the agent that it has write, answer or test.
    pub fn writer(&self) -> Option<(&str, &str)> {
        match self {
            Self::Write(write) => Some((&write.role, &write.prompt)),
            Self::Qa { prompt, explore: true, .. } => Some((QA, prompt)),
            Self::Accept { prompt, .. } => Some((ACCEPTANCE, prompt)),
            _ => None,
        }
    }

    /// The fields of its output.
    pub fn output_fields(&self) -> Vec<&str> {
        let mut fields = match self {
            Self::Write(Write { answer, .. }) => {
                answer.iter().map(|(name, _)| name.as_str()).chain(["summary"]).collect()
            }
            Self::Record { .. } | Self::Choose { .. } => Vec::new(),
            Self::Inspect { values, .. } => values.iter().map(|(name, _)| name.as_str()).collect(),
            Self::Deploy { .. } => vec!["commit", "is_local", "failed_at", "log", "started_at"],
            Self::Propose(_) => vec!["number", "url", "commit"],
            Self::File(_) => vec!["number", "numbers"],
            Self::Test { .. } => vec!["results", "passed", "total", "items", "commit"],
            Self::Qa { .. } => {
                vec!["flows", "passed", "total", "pictures", "items", "commit", "summary"]
            }
            Self::Accept { .. } => vec!["hidden", "visible", "is_vacuous", "items", "commit"],
            Self::Review { .. } => vec!["findings", "verdicts", "items", "commit"],
            Self::Ask { .. } => vec!["answer", "note"],
            Self::Run { .. } => vec!["exit_code", "output"],
            Self::Build(_) => vec!["landed", "unfinished", "unneeded"],
            Self::Each { .. } => vec!["finished", "unfinished"],
        };
        fields.extend(["outcome", "reason", "visit", "order"]);
        fields
    }

    /// The reviewers that it names.
    pub fn reviewers(&self) -> Vec<&str> {
        match self {
            Self::Review { reviewers, .. } => reviewers.iter().map(String::as_str).collect(),
            Self::Accept { .. } => vec![REFEREE],
            Self::Build(build) => {
                build.red_reviewers.iter().chain(&build.reviewers).map(String::as_str).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Where one outcome leads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// The way to take while the bounds allow.
    pub goto: Target,
    /// How often it may be taken.
    pub times: Option<u32>,
    /// Whether it may be taken only if something has landed since the last time.
    pub while_landing: bool,
    /// A condition that must hold for it to be taken.
    pub when: Option<String>,
    /// An earlier stage, at each visit to which `times` is counted afresh.
    pub per: Option<String>,
    /// The way to take afterwards.
    pub then: Target,
}

/// A place to go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// The stage at this position.
    Stage(usize),
    /// The stage after this one.
    Next,
    /// The workflow ends well.
    End,
    /// The workflow ends as a failure.
    Stop,
    /// A person chooses between another round, going on and stopping.
    Ask,
    /// A person chooses between another round, one with a note, and ending the run.
    Escalate,
    /// This workflow and all around it end as a failure.
    Abort,
}
