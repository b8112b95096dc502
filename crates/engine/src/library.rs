//! The workflows and prompts that a project has: the built-in ones, and the user's own over them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use autoland_model::problem::{BadFile, Problem, suggestion};
use autoland_model::workflow::{self, Action, Known, Names, PROJECT, Workflow};
use autoland_model::{briefing, template};

use crate::Refusal;
use crate::files::{OWN_FOLDER, read_text};

/// Each name with the text of its file.
macro_rules! built_in {
    ($folder:literal, $extension:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name, ".", $extension)))),*]
    };
}

const WORKFLOWS: &[(&str, &str)] = built_in!("workflows", "toml": "backlog" "build" "change" "evolve" "idea" "milestone" "project" "story" "watch");
const PROMPTS: &[(&str, &str)] = built_in!("prompts", "md":
    "change-plan" "change-revise" "change-tasks" "code-critic" "correct" "deploy-critic" "grade" "harden"
    "patterns" "plan-critic" "proposal" "red-team" "red-team-builder" "red-team-planner" "retrospective"
    "second-opinion" "smoke" "smoke-critic" "triage" "validation-check"
    "acceptance" "amend" "answers" "app" "architecture" "checks" "deliverable"
    "dependencies" "design" "feedback" "features" "green" "improve" "item"
    "launch" "milestones" "plan" "protocol" "qa" "red" "referee"
    "research" "resolve" "review" "test-plan" "units" "user-review" "verdict"
    "sort" "vision" "roadmap" "rows" "foundation" "interview" "story" "story-context" "gherkin" "spec-review"
    "fidelity" "structure" "intent"
);
/// The templates of `record` stages, which users replace as they do prompts.
const RECORDS: &[(&str, &str)] = built_in!("records", "md":
    "code-review-file" "deploy-review-file" "deployments" "evaluation" "evaluation-data" "plan-review-file"
    "pull-request" "red-team-file" "rollup" "smoke-log" "triage-file"
    "arch-review" "changelog" "checklist" "external-review" "feature-list" "final-report"
    "review-file"  "goal-file" "oos-queue" "plan-file" "progress" "spec-file"
    "state" "test-plan-file" "validation"
    "item-pull-request" "rows-file" "row-issue" "backlog-rows" "idea-pull-request" "spec-review-file" "goal-issue" "story-issue"
    "scenario-issue" "issues-file" "fidelity-file" "structure-file" "intent-file" "scenario-review" "timeline" "escalations"
    "verify-file" "story-pull-request"
);

/// A workflow's or a prompt's text.
#[derive(Clone, Debug)]
pub struct Source {
    /// The user's file, from the project's root. `None` for a built-in one.
    pub path: Option<String>,
    /// What it holds.
    pub text: String,
}

impl Source {
    fn bad(&self, name: &str, problems: Vec<Problem>) -> BadFile {
        let path = self.path.clone().unwrap_or_else(|| format!("the built-in `{name}`"));
        BadFile { path, text: self.text.clone(), problems }
    }
}

/// Workflows and prompts by name.
#[derive(Clone, Debug)]
pub struct Library {
    /// The workflows.
    pub workflows: BTreeMap<String, Source>,
    /// The prompts.
    pub prompts: BTreeMap<String, Source>,
    agents: Vec<String>,
}

impl Library {
    pub(crate) fn read(root: &Path, agents: Vec<String>) -> Result<Self> {
        let workflows = sources(root, "workflows", "toml", WORKFLOWS)?;
        Ok(Self {
            workflows,
            prompts: sources(root, "prompts", "md", &[PROMPTS, RECORDS].concat())?,
            agents,
        })
    }

    /// No workflows and no prompts, for a command that calls no agent.
    pub(crate) fn empty() -> Self {
        Self { workflows: BTreeMap::new(), prompts: BTreeMap::new(), agents: Vec::new() }
    }

    /// Whether autoland brings a workflow called `name`.
    pub fn is_built_in(name: &str) -> bool {
        WORKFLOWS.iter().any(|(known, _)| *known == name)
    }

    /// The workflows' names.
    pub fn names(&self) -> Vec<String> {
        self.workflows.keys().cloned().collect()
    }

    pub(crate) fn prompt_names(&self) -> Vec<String> {
        self.prompts.keys().cloned().collect()
    }

    /// The roles that the workflows name.
    pub(crate) fn roles(&self) -> Vec<String> {
        let mut loaded = Loaded::default();
        for name in self.workflows.keys() {
            // One that does not load has no roles.
            let _ = self.load_into(name, &[], &mut loaded);
        }
        roles_of(&loaded)
    }

    /// The workflow `name`, and every workflow that it runs.
    pub fn load(&self, name: &str) -> Result<BTreeMap<String, Workflow>> {
        if !self.workflows.contains_key(name) {
            let hint = suggestion(name, self.names()).unwrap_or_default();
            return Err(Refusal::error(format!("there is no workflow `{name}`"), hint));
        }
        let mut loaded = Loaded::default();
        self.load_into(name, &[], &mut loaded)?;
        self.check_prompts(&loaded)?;
        Ok(loaded)
    }

    fn load_into(
        &self,
        name: &str,
        within: &[&str],
        loaded: &mut Loaded,
    ) -> Result<Workflow, BadFile> {
        if let Some(workflow) = loaded.get(name) {
            return Ok(workflow.clone());
        }
        let within = [within, &[name]].concat();
        let state = RefCell::new((&mut *loaded, None));
        let inner = |inner: &str| {
            if within.contains(&inner) {
                return Err(Problem::new(
                    format!("workflows may not recurse: {} -> {inner}", within.join(" -> ")),
                    None,
                ));
            }
            if !self.workflows.contains_key(inner) {
                return Err(Problem::new(format!("there is no workflow `{inner}`"), None)
                    .suggest(inner, self.names()));
            }
            let (loaded, first_bad) = &mut *state.borrow_mut();
            self.load_into(inner, &within, loaded).map_err(|bad| {
                first_bad.get_or_insert(bad);
                Problem::new(format!("`{inner}` does not load"), None)
            })
        };
        let source = &self.workflows[name];
        let known = Known { prompts: &self.prompt_names(), agents: &self.agents, workflow: &inner };
        let result = workflow::load(&source.text, &known);
        let inner_fault = state.into_inner().1;
        let workflow =
            result.map_err(|problems| inner_fault.unwrap_or_else(|| source.bad(name, problems)))?;
        loaded.insert(name.to_owned(), workflow.clone());
        Ok(workflow)
    }

    /// Finds a slip in the user's prompts now, and not an hour into the run.
    fn check_prompts(&self, loaded: &Loaded) -> Result<(), BadFile> {
        for (name, source) in self.prompts.iter().filter(|(_, source)| source.path.is_some()) {
            let reads = template::template_names(&source.text).map_err(|error| {
                source.bad(name, vec![Problem::new(template::cause(&error), error.range())])
            })?;
            let uses = |workflow: &&Workflow| {
                workflow
                    .stages
                    .iter()
                    .any(|stage| prompts_of(&stage.action).contains(&name.as_str()))
            };
            for workflow in loaded.values().filter(uses) {
                let names = Names::of(workflow);
                let place = |path: &str| source.text.find(path).map(|at| at..at + path.len());
                let problems: Vec<_> = reads
                    .iter()
                    .filter(|path| !PROJECT.contains(&path.as_str()))
                    .filter_map(|path| {
                        briefing::unknown_field(path, place(path))
                            .or_else(|| names.check(path, briefing::NAMES, place(path)))
                    })
                    .collect();
                if !problems.is_empty() {
                    return Err(source.bad(name, problems));
                }
            }
        }
        Ok(())
    }
}

type Loaded = BTreeMap<String, Workflow>;

/// The roles that `workflows` name: their writers' and their reviewers'.
pub(crate) fn roles_of(workflows: &Loaded) -> Vec<String> {
    let stages = workflows.values().flat_map(|workflow| &workflow.stages);
    let roles = stages.flat_map(|stage| {
        stage.action.writer().map(|(role, _)| role).into_iter().chain(stage.action.reviewers())
    });
    roles
        .map(str::to_owned)
        .chain(workflows.values().flat_map(|workflow| workflow.parts.keys().cloned()))
        .collect()
}

fn prompts_of(action: &Action) -> Vec<&str> {
    let own = match action {
        Action::Record { files, .. } => files.values().map(String::as_str).collect(),
        Action::Propose(propose) => vec![propose.body.as_str()],
        Action::File(filing) => vec![filing.body.as_str()],
        Action::Build(build) => {
            let body = build.pull_request.as_ref().map(|it| it.body.as_str());
            [build.red.as_str(), &build.green, &build.resolve].into_iter().chain(body).collect()
        }
        _ => Vec::from_iter(action.writer().map(|(_, prompt)| prompt)),
    };
    [own, action.reviewers()].concat()
}

fn sources(
    root: &Path,
    kind: &str,
    extension: &str,
    built_in: &[(&str, &str)],
) -> Result<BTreeMap<String, Source>> {
    let source = |(name, text): &(&str, &str)| {
        ((*name).to_owned(), Source { path: None, text: (*text).to_owned() })
    };
    let mut found: BTreeMap<_, _> = built_in.iter().map(source).collect();
    for entry in std::fs::read_dir(root.join(OWN_FOLDER).join(kind)).into_iter().flatten() {
        let path = entry?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(name) =
            file.strip_suffix(&format!(".{extension}")).filter(|name| !name.starts_with('.'))
        {
            let text = read_text(&path)?.replace("\r\n", "\n");
            found.insert(
                name.to_owned(),
                Source { path: Some(format!("{OWN_FOLDER}/{kind}/{file}")), text },
            );
        }
    }
    Ok(found)
}
