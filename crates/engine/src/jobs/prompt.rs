//! Fills in the prompt for one agent call. `docs/workflows.md` lists what a template can read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use autoland_model::briefing::{self, NAMES};
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{AgentJob, Step};
use autoland_model::run::Run;
use autoland_model::settings::REVIEW;
use autoland_model::task::Draft;
use autoland_model::text::{one_line, some_of, trim_middle};
use autoland_model::workflow::{Action, PROJECT};
use autoland_model::{qa, template};
use minijinja::value::Serde;
use serde_json::{Map, Value, json};

use super::Workshop;
use crate::Refusal;

/// Beyond this a reviewer gets the list of files and the start of the diff, and reads the rest itself.
const LONGEST_DIFF: usize = 60_000;
/// A longer change to a lock file would crowd out the code, so it is only named.
const LONGEST_LOCK_CHANGE: usize = 100;
const MOST_FOLDERS: usize = 30;
const FILES_IN_A_FOLDER: usize = 4;

/// What a prompt needs from the run, copied while the dispatcher holds still.
pub(super) struct Brief {
    /// The step's own template, and then the engine's closing ones.
    templates: Vec<String>,
    context: Map<String, Value>,
    /// The workflow's inputs and outputs, for the first template, if it reads any.
    scope: Map<String, Value>,
    step: Step,
    draft: Draft,
    /// The changed files that are neither tests nor source, such as lock files.
    incidental: Vec<String>,
    /// The engine's own records, which a stage's reviewer is spared.
    records: BTreeSet<String>,
    in_view: Oid,
    /// Whether the prompt may say what the tree holds.
    shows_tree: bool,
    /// For a reviewer's later round: the commit that it judged last time.
    last_judged: Option<Oid>,
}

impl Brief {
    pub(super) fn of(run: &Run, job: &AgentJob) -> Self {
        let (task, key) = (run.task(&job.owner), run.visit_of(&job.owner));
        let templates = match (&job.step, &run.stage(key).action) {
            (Step::Review(name), Action::Accept { .. }) => vec![name.as_str()],
            (Step::Review(name), _) if run.charter.prompts.contains_key(name) => {
                vec![name.as_str(), "verdict"]
            }
            (Step::Review(_), _) => vec![REVIEW, "verdict"],
            (Step::Sort, _) => vec!["sort"],
            (_, Action::Write(write)) => vec![write.prompt.as_str(), "deliverable"],
            (_, Action::Qa { prompt, .. } | Action::Accept { prompt, .. }) => vec![prompt.as_str()],
            (Step::Red, Action::Build(build)) => vec![build.red.as_str()],
            (Step::Green, Action::Build(build)) => vec![build.green.as_str()],
            (_, Action::Build(build)) => vec![build.resolve.as_str()],
            (step, action) => panic!("BUG: {step:?} in a `{}` stage", action.verb()),
        };
        let sources = template::with_parts(&run.charter.prompts, templates[0]);
        let names_in = |source: &&str| template::template_names(source).unwrap_or_default();
        let mut reads = names_in(&sources[0]);
        let is_engines =
            |path: &String| path.split('.').next().is_some_and(|head| NAMES.contains(&head));
        reads.extend(sources[1..].iter().flat_map(names_in).filter(|path| !is_engines(path)));
        reads.retain(|name| !PROJECT.contains(&name.as_str()));
        let heads: Vec<&str> = reads.iter().filter_map(|path| path.split('.').next()).collect();
        // A stage's name hides the engine's only in a stage's prompt. The inputs can hold a whole
        // work file, so they are copied only for a template that asks.
        let is_workflows = |name: &str| {
            !NAMES.contains(&name)
                || (matches!(job.owner, Owner::Stage(_)) && templates[0] != REVIEW)
        };
        let mut scope = Map::new();
        if heads.iter().any(|head| is_workflows(head)) {
            scope = run
                .scope(&run.visits[key].frame, &sources.concat())
                .as_object()
                .cloned()
                .unwrap_or_default();
            // The parts that it includes still mean the engine's names.
            scope.retain(|name, _| {
                is_workflows(name)
                    && (!NAMES.contains(&name.as_str()) || heads.contains(&name.as_str()))
            });
        }
        Self {
            templates: templates.into_iter().chain(["protocol"]).map(str::to_owned).collect(),
            context: briefing::context(run, job),
            scope,
            step: job.step.clone(),
            draft: task.draft().clone(),
            incidental: task.footprint.incidental.clone(),
            records: match (&job.owner, &job.step) {
                (Owner::Stage(_), Step::Review(_)) => run.records_at(key),
                _ => BTreeSet::new(),
            },
            in_view: task.commit_in_view().clone(),
            shows_tree: !run.stage(key).action.is_blind(),
            last_judged: briefing::earlier_review(run, job)
                .filter(|review| review.case.base == task.draft().base)
                .map(|review| review.case.commit.clone()),
        }
    }

    /// `resumed` says whether the agent has this task's earlier prompts in its conversation.
    pub(super) fn render(
        &self,
        shop: &Workshop,
        resumed: bool,
        interrupted: bool,
    ) -> Result<String> {
        let mut context = self.context.clone();
        context["resumed"] = json!(resumed);
        context["interrupted"] = json!(interrupted);
        self.add_from_git(shop, resumed, &mut context)?;
        let env = crate::templates::environment(&shop.charter, &shop.repo, &self.in_view);
        let mut parts = Vec::new();
        for (position, name) in self.templates.iter().enumerate() {
            let mut context = context.clone();
            if position == 0 {
                context.extend(self.scope.clone());
            }
            let rendered =
                env.get_template(name).and_then(|template| template.render(Serde(context)));
            parts.push(
                rendered.map_err(|error| {
                Refusal::error(format!("cannot fill in the prompt `{name}`: {error}"), "a run keeps its prompts: mend the file, and start again with `--fresh`")
            })?
                    .trim()
                    .to_owned(),
            );
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n\n") + "\n")
    }

    fn add_from_git(
        &self,
        shop: &Workshop,
        resumed: bool,
        context: &mut Map<String, Value>,
    ) -> Result<()> {
        let (repo, draft) = (&shop.repo, &self.draft);
        if context["scaffold"] == true {
            context["runners"] =
                json!(autoland_checks::available_runners(repo.root(), &shop.machine.env));
        }
        match self.step {
            _ if !self.shows_tree => {}
            Step::Red | Step::Write(_) if !resumed => {
                context["layout"] = json!(layout(&repo.paths(&self.in_view)?));
            }
            Step::Green => {
                context["subjects"] = json!(some_of(
                    repo.subjects(&draft.base, 3)?
                        .lines()
                        .map(|line| format!("\"{}\"", one_line(line, 80))),
                    3
                ));
                context["test_files"] = json!(some_of(
                    repo.differences(&draft.base, &draft.red)?
                        .iter()
                        .map(|d| d.name())
                        .filter(|path| !self.incidental.contains(path)),
                    10
                ));
            }
            Step::Resolve => context["landed"] = json!(repo.subjects(&draft.base, 8)?),
            Step::Review(_) | Step::Sort => {
                if let Some(proposal) =
                    context["proposal"].as_str().filter(|_| !context["dispute"].is_null())
                {
                    context["proposal"] = json!(trim_middle(
                        &repo.patch(&draft.red, &Oid(proposal.to_owned()), 3)?,
                        LONGEST_DIFF / 2
                    ));
                }
                let from = self.last_judged.as_ref().unwrap_or(&draft.base);
                let (records, mut locks): (Vec<_>, Vec<_>) = repo
                    .changed_lines(from, &self.in_view)?
                    .into_iter()
                    .partition(|(path, _)| self.records.contains(path));
                locks.retain(|(path, lines)| {
                    *lines > LONGEST_LOCK_CHANGE && autoland_checks::is_lock_file(path)
                });
                let left_out = locks.iter().chain(&records).map(|(path, _)| path.as_str());
                let left_out: Vec<&str> = left_out.chain(qa::OWN_FILES).collect();
                let mut diff = repo.patch_without(from, &self.in_view, 3, &left_out)?;
                if diff.len() > LONGEST_DIFF {
                    diff = format!(
                        "{}\n\n{}",
                        repo.diffstat(from, &self.in_view)?,
                        trim_middle(&diff, LONGEST_DIFF)
                    );
                }
                for (path, lines) in &locks {
                    diff += &format!("\n{path}: {lines} changed lines are left out here");
                }
                if !records.is_empty() {
                    let names = some_of(records.iter().map(|(path, _)| path), 12);
                    diff += &format!("\nThe engine's own records are left out here: {names}");
                }
                context["diff"] = json!(diff);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The folders, as deep as fits, each with its first few files. It is no longer for more files.
fn layout(paths: &[String]) -> String {
    let fold = |depth: usize| {
        let mut folders = BTreeMap::<&str, Vec<&str>>::new();
        for path in paths {
            let cut = path.match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
            folders.entry(&path[..cut]).or_default().push(&path[cut..]);
            if depth > 1 && folders.len() > MOST_FOLDERS {
                return None;
            }
        }
        Some(folders)
    };
    let folders = [usize::MAX, 3, 2, 1].into_iter().find_map(fold).expect("the last always fits");
    let line = |(folder, files): (&&str, &Vec<&str>)| match *folder {
        "" => some_of(files, MOST_FOLDERS),
        _ => format!("{folder}: {}", some_of(files, FILES_IN_A_FOLDER)),
    };
    let more = (folders.len() > MOST_FOLDERS).then(|| "...".to_owned());
    folders.iter().take(MOST_FOLDERS).map(line).chain(more).collect::<Vec<_>>().join("\n")
}
