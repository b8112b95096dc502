//! The stages that work on the forge, and how they are loaded. `docs/workflows.md` describes each key.

use serde::{Deserialize, Serialize};

use super::file::{PickFile, PullRequestFile, StageFile, Text};
use super::load::Loader;
use super::{Action, Workflow};
use crate::guard::is_in_tree;
use crate::problem::Problem;
use crate::spanned::Spanned;

/// The settings of a `propose` stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Propose {
    pub base: String,
    pub title: String,
    pub body: String,
    pub draft: Option<String>,
    pub draft_label: Option<String>,
    pub labels: Option<String>,
}

/// The settings of a `file` stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filing {
    pub list: Option<String>,
    pub key: String,
    pub title: String,
    pub body: String,
    pub labels: Option<String>,
    pub milestone: Option<String>,
    pub number: Option<String>,
}

/// A `build` stage's `pull_request`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub branch: String,
    pub body: String,
    pub merge: Option<String>,
    pub label: Option<String>,
    pub draft: bool,
}

/// A `build` stage's `pick`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub label: Option<String>,
    pub units: Option<String>,
    pub daily_units: Option<String>,
    pub minutes: Option<String>,
    pub forever: Option<String>,
    pub pause: Option<String>,
    pub log: Option<String>,
}

impl Loader<'_> {
    fn optional(&mut self, source: Option<&Text>) -> Option<String> {
        source.map(|source| self.expression(source))
    }

    pub(super) fn propose(&mut self, stage: &StageFile) -> Option<Action> {
        Some(Action::Propose(Propose {
            base: self.need(stage, "base", &stage.base).map(|it| self.template(it))?,
            title: self.need(stage, "title", &stage.title).map(|it| self.template(it))?,
            body: self.prompt(stage.body.as_ref(), "pull-request"),
            draft: self.optional(stage.draft.as_ref()),
            draft_label: stage.draft_label.as_ref().map(ToString::to_string),
            labels: self.optional(stage.labels.as_ref()),
        }))
    }

    pub(super) fn filing(&mut self, stage: &StageFile) -> Option<Action> {
        let list = self.optional(stage.list.as_ref());
        let [key, title, body] =
            [("key", &stage.key), ("title", &stage.title), ("body", &stage.body)]
                .map(|(name, value)| self.need(stage, name, value));
        let body = self.prompt(Some(body?), "");
        self.with_project(&["element"], |loader| {
            Some(Action::File(Filing {
                list,
                key: loader.template(key?),
                title: loader.template(title?),
                body,
                labels: loader.optional(stage.labels.as_ref()),
                milestone: stage.milestone.as_ref().map(|it| loader.template(it)),
                number: loader.optional(stage.number.as_ref()),
            }))
        })
    }

    pub(super) fn pull_request(&mut self, typed: &PullRequestFile) -> PullRequest {
        let branch = typed
            .branch
            .as_ref()
            .map(|it| self.with_project(&["issue"], |loader| loader.template(it)));
        PullRequest {
            branch: branch.unwrap_or("feat/issue-{{ issue }}".into()),
            body: self.prompt(typed.body.as_ref(), "item-pull-request"),
            merge: self.optional(typed.merge.as_ref()),
            draft: typed.draft,
            label: typed.label.clone(),
        }
    }

    pub(super) fn pick(&mut self, stage: &StageFile, typed: &Spanned<PickFile>) -> Pick {
        if stage.pull_request.is_none() || stage.items.is_some() {
            let problem =
                Problem::new("`pick` goes with `pull_request`, in place of `items`", typed.span());
            self.problems.push(problem);
        }
        let typed = typed.get_ref();
        let is_outside = |path: &&Text| !is_in_tree(path.get_ref().trim_start_matches("./"));
        for path in typed.pause.iter().chain(&typed.log).filter(is_outside) {
            self.problems.push(Problem::new("this must be a file in the repository", path.span()));
        }
        Pick {
            label: self.optional(typed.label.as_ref()),
            units: self.optional(typed.units.as_ref()),
            daily_units: self.optional(typed.daily_units.as_ref()),
            minutes: self.optional(typed.minutes.as_ref()),
            forever: self.optional(typed.forever.as_ref()),
            pause: typed.pause.as_ref().map(ToString::to_string),
            log: typed.log.as_ref().map(ToString::to_string),
        }
    }

    /// Whatever else landed would have to be pushed to a branch that is the user's.
    pub(super) fn check_deliveries(&mut self, workflow: &Workflow) {
        if workflow.branch.is_some() || workflow.pull_builds().next().is_none() {
            return;
        }
        for (stage, typed) in workflow.stages.iter().zip(&self.file.stage) {
            let lands = match &stage.action {
                Action::Write(write) => !write.files.is_empty(),
                Action::Build(build) => build.pull_request.is_none(),
                Action::Record { .. }
                | Action::Qa { .. }
                | Action::Accept { .. }
                | Action::Each { .. } => true,
                _ => false,
            };
            if lands {
                let problem = Problem::new(
                    "this stage lands commits with no pull request",
                    typed.name.span(),
                );
                self.problems.push(problem.help("give the workflow a `branch` of its own"));
            }
        }
    }
}
