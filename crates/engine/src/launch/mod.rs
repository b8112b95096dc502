//! From a command to a run: works out what would be done, and then takes the run.

mod assess;
mod backlog;
mod identity;
mod inputs;
mod issue;
mod milestones;
mod plan;
mod resume;
mod start;
mod station;
mod undone;
mod work;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{FrameKey, Oid};
use autoland_model::run::Run;

pub use self::backlog::{Backlog, Line};
pub use self::plan::{Plan, Request};
use self::work::Work;
use crate::{Project, Refusal, settings};

impl Project {
    /// Works out what `request` would do.
    pub fn plan(&mut self, mut request: Request) -> Result<Plan> {
        let mut workflows = self.library.load(&request.workflow)?;
        request.goal = request.goal.map(|goal| self.mask(&goal)).transpose()?;
        self.honour_atdd(&request.workflow, &workflows, &mut request.flags)?;
        if let Some(number) = request.pull {
            request.branch = Some(self.base_of_pull(number)?);
        }
        if request.wants_pull_request {
            self.aim_at_pull_request(&mut request)?;
        }
        let branch = self.target_branch(request.branch.as_deref())?;
        let work = self.work(&request, &workflows[&request.workflow], &branch)?;
        let mut inputs = inputs::gather(&request, &workflows[&request.workflow], &work, self)?;
        let (branch, trunk) =
            self.branches(&request, &workflows[&request.workflow], &inputs, branch)?;

        let name = identity::name(&request, &branch, &work)?;
        let Work { goal, file, mut items, tag, mut notes, .. } = work;
        let is_open = |milestone: &serde_json::Value| milestone["done"] == false;
        let has_new_work = items.iter().flatten().any(|item| !item.done)
            || inputs
                .get(inputs::MILESTONES)
                .and_then(|all| all.as_array())
                .is_some_and(|all| all.iter().any(is_open));
        let is_over = |run: &Run, has_orders: bool| {
            Ok(request.fresh
                || run.is_handed_over() && !has_orders
                || run.is_complete()
                    && (has_new_work
                        || run.charter.goal != goal
                        || self.is_edited_since(run)?
                        || !self.undone(run, items.as_deref())?.is_empty()))
        };
        let (id, so_far) = self.find_run(&name, is_over)?;
        if let Some((run, items)) = so_far.as_ref().zip(items.as_mut()) {
            inputs::follow(run, items, &mut inputs);
        }
        let undone =
            so_far.as_ref().map_or(Ok(Vec::new()), |run| self.undone(run, items.as_deref()))?;

        if let Some(base) = request.set.get(issue::PULL_REQUEST_BASE).filter(|_| so_far.is_none()) {
            notes.extend(self.rehearse_proposal(&branch, base)?);
        }
        if let Some(run) = &so_far {
            if run.charter.goal != goal {
                if let Some(root) = run.frames.get(&FrameKey::default()) {
                    inputs = root.inputs.clone();
                }
                notes.push(
                    "This run keeps the goal that it started with. `--fresh` starts anew.".into(),
                );
            }
            let prompts_differ = self.library.prompts.iter().any(|(name, source)| {
                source.path.is_some() && run.charter.prompts.get(name) != Some(&source.text)
            });
            if !run.is_complete() && (prompts_differ || run.charter.workflows != workflows) {
                notes.push("This run keeps the workflow and prompts that it started with. `--fresh` starts anew.".into());
            }
            workflows = run.charter.workflows.clone();
        }
        let settings = self.settings_for(&request.flags, &workflows)?;
        let picks = workflows[&request.workflow].picker().is_some();
        let Request { workflow, mut flags, from_stage, is_single_step, issue, pull, .. } = request;
        let stages = &workflows[&workflow].stages;
        let real_name = |typed: String| {
            let aliased = stages.iter().find(|stage| stage.aliases.contains(&typed));
            let aliased = aliased.filter(|_| !stages.iter().any(|stage| stage.is_called(&typed)));
            aliased.map_or(typed, |stage| stage.name.clone())
        };
        let from_stage = from_stage.map(real_name);
        let only_step = from_stage.clone().filter(|_| is_single_step);
        let first_of = |name: &String| {
            let mut called = stages
                .iter()
                .filter(|stage| stage.name == *name)
                .chain(stages.iter().filter(|stage| stage.is_called(name)));
            called.next().map(|stage| stage.name.clone())
        };
        let from_stage = from_stage.map(|name| first_of(&name).unwrap_or(name));
        // `resume` stays on this tag even if Taskmaster moves to another.
        if !picks {
            flags.choice.get_or_insert_default().tag = tag;
        }
        let work_file = file.filter(|_| items.is_some() || picks);
        let (items, cast) = (items.unwrap_or_default(), settings::cast(&settings, &workflows));
        let (checks, obstacles) = (Vec::new(), Vec::new());
        self.assess(Plan {
            id,
            workflow,
            workflows,
            goal,
            work_file,
            items,
            branch,
            settings,
            cast,
            checks,
            notes,
            obstacles,
            so_far,
            trunk,
            name,
            pull,
            only_step,
            flags,
            issue,
            inputs,
            has_orders: false,
            from_stage,
            undone,
        })
    }

    fn undone(&self, run: &Run, items: Option<&[ItemSpec]>) -> Result<Vec<String>> {
        self.repo.as_ref().map_or(Ok(Vec::new()), |repo| undone::undone(repo, run, items))
    }

    fn target_branch(&self, typed: Option<&str>) -> Result<String> {
        match (typed, &self.repo) {
            (Some(name), _) if !Repo::is_branch_name(name) => {
                Err(Refusal::error(format!("`{name}` cannot be a branch's name"), ""))
            }
            (Some("autoland"), _) => Err(Refusal::error(
                "a branch named `autoland` would block the runs' own",
                "choose another name",
            )),
            (Some(name), _) => Ok(name.to_owned()),
            (None, None) => Repo::default_branch(&self.root),
            (None, Some(repo)) => repo.current_branch()?.ok_or_else(|| {
                Refusal::error(
                    "no branch is checked out",
                    "switch to one, or deliver with `--branch NAME`",
                )
            }),
        }
    }

    /// The commit that a new run starts from, if the repository has one.
    fn base(&self, branch: &str) -> Result<Option<Oid>> {
        let Some(repo) = &self.repo else { return Ok(None) };
        repo.branch_tip(branch)?.map_or_else(|| repo.resolve("HEAD"), |tip| Ok(Some(tip)))
    }
}
