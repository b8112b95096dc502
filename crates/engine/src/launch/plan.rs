//! What the user asked for, and what that would do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use autoland_model::agent::Agent;
use autoland_model::answer::Fields;
use autoland_model::check::Check;
use autoland_model::graph::ItemSpec;
use autoland_model::run::Run;
use autoland_model::settings::{Flags, Settings};
use autoland_model::workflow::Workflow;

use crate::Refusal;

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The workflow's name.
    pub workflow: String,
    /// The goal.
    pub goal: Option<String>,
    /// The number of the issue that is the goal.
    pub issue: Option<u64>,
    /// The number of the pull request to watch.
    pub pull: Option<u64>,
    /// Whether to deliver by pull request.
    pub wants_pull_request: bool,
    /// The work file, as typed.
    pub from: Option<PathBuf>,
    /// The workflow's other inputs, as typed.
    pub set: BTreeMap<String, String>,
    /// More of them, which may differ from session to session of one run.
    pub tuning: BTreeMap<String, String>,
    /// The one milestone of the plan to build.
    pub milestone: Option<String>,
    /// Where to deliver, if not to the current branch.
    pub branch: Option<String>,
    /// The stage to go to.
    pub from_stage: Option<String>,
    /// Whether to stop once that stage, or the step of that name, is over.
    pub is_single_step: bool,
    /// Whether to start a new run even if there is one to carry on.
    pub fresh: bool,
    /// The other flags.
    pub flags: Flags,
}

/// What a command would do. Working it out starts and writes nothing.
#[derive(Debug)]
pub struct Plan {
    /// The run's name.
    pub id: String,
    /// Its workflow's name.
    pub workflow: String,
    /// That workflow, and those that it runs.
    pub workflows: BTreeMap<String, Workflow>,
    /// The goal.
    pub goal: Option<String>,
    /// The work file.
    pub work_file: Option<String>,
    /// The work file's items.
    pub items: Vec<ItemSpec>,
    /// The branch to deliver to.
    pub branch: String,
    /// The settings.
    pub settings: Settings,
    /// Who plays each role.
    pub cast: Vec<(String, Agent)>,
    /// The checks.
    pub checks: Vec<Check>,
    /// What the user should know.
    pub notes: Vec<String>,
    /// What keeps the run from starting.
    pub obstacles: Vec<Refusal>,
    /// The run so far, if this carries one on.
    pub so_far: Option<Run>,
    /// Items that it delivered, and that the user has taken back since.
    pub undone: Vec<String>,
    /// The branch that its work is meant for in the end, if its own is on the forge.
    pub trunk: Option<String>,
    /// What all runs of its command are called.
    pub(super) name: String,
    pub(super) pull: Option<u64>,
    pub(super) only_step: Option<String>,
    pub(super) flags: Flags,
    pub(super) issue: Option<u64>,
    pub(super) inputs: Fields,
    /// Whether an answer waits for an engine. One about pictures may come after the end.
    pub(super) has_orders: bool,
    pub(super) from_stage: Option<String>,
}

impl Plan {
    /// `source` with what is known so far filled in, and `…` for the rest.
    pub fn foretell(&self, source: &str) -> String {
        let scope =
            serde_json::json!({ "inputs": self.inputs, "journal": { "issue": self.issue } });
        let fill = |piece: &str| match piece.split_once("{{") {
            Some((text, rest)) => {
                text.to_owned()
                    + &autoland_model::template::render(&["{{", rest].concat(), &scope)
                        .unwrap_or("…".into())
            }
            None => piece.to_owned(),
        };
        source.split_inclusive("}}").map(fill).collect()
    }

    /// Whether the run has done everything already.
    pub fn is_over(&self) -> bool {
        self.from_stage.is_none()
            && !self.has_orders
            && self.so_far.as_ref().is_some_and(Run::is_complete)
    }
}
