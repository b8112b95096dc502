//! From a command to a run: works out what would be done, and then takes the run.

mod assess;
mod inputs;
mod issue;
mod milestones;
mod overview;
mod start;
mod station;
mod undone;
mod work;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_journal::{RunFolder, Store};
use autoland_model::agent::Agent;
use autoland_model::check::Check;
use autoland_model::event::{Order, Tuning};
use autoland_model::flow::Fields;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{FrameKey, Oid};
use autoland_model::run::Run;
use autoland_model::settings::{Flags, Settings};
use autoland_model::text::slug;
use autoland_model::workflow::Workflow;

pub use self::overview::{Backlog, Line};
use self::work::Work;
use crate::lane::digest;
use crate::{Project, Refusal, runs, settings};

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
    name: String,
    pull: Option<u64>,
    only_step: Option<String>,
    flags: Flags,
    issue: Option<u64>,
    inputs: Fields,
    /// Whether an answer waits for an engine. One about pictures may come after the end.
    has_orders: bool,
    from_stage: Option<String>,
}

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
        let Work { goal, file, mut items, tag, milestone, mut notes, .. } = work;

        let issue = request
            .issue
            .map(|number| format!("issue {number}"))
            .or(request.pull.map(|number| format!("pull {number}")));

        let stem =
            file.as_deref().and_then(|path| std::path::Path::new(path).file_stem()?.to_str());
        // An issue's text can change, and it is still the same run.
        let typed_goal = issue.as_deref().or(goal.as_deref().filter(|_| file.is_none()));
        let subject = typed_goal.or(milestone.as_deref()).or(stem);
        let mut identity =
            serde_json::to_vec(&(&request.workflow, &branch, typed_goal, &file, &request.set))?;
        identity.extend(tag.iter().chain(&milestone).flat_map(|tag| tag.bytes()));
        let name = Some(slug(subject.unwrap_or(""), 24)).filter(|name| !name.is_empty());
        let name = format!(
            "{}-{}",
            name.unwrap_or_else(|| slug(&request.workflow, 30)),
            digest(&identity, 6)
        );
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
        let only_step = from_stage.clone().filter(|_| is_single_step);
        let stages = &workflows[&workflow].stages;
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

    /// Works out how the run `id`, or the latest, would carry on. `flags` go over its own.
    pub fn plan_resume(&mut self, id: Option<&str>, mut flags: Flags) -> Result<Plan> {
        let journal = runs::find(self.repo.as_ref(), id)?.open()?;
        let run = journal.replay()?;
        let charter = (*run.charter).clone();
        let Some((session, root)) = run.session.as_ref().zip(run.frames.get(&FrameKey::default()))
        else {
            return Err(Refusal::error(
                format!("the run {} never got going", charter.id),
                "run its command again",
            ));
        };
        for (_, order) in journal.orders(run.last_order)?.into_iter().rev() {
            if let Order::Tune(Tuning { jobs, max_cost, max_time }) = order {
                flags = flags.or(&Flags { jobs, max_cost, max_time, ..Flags::default() });
            }
        }
        flags = flags.or(&session.flags);
        self.honour_atdd(&charter.workflow, &charter.workflows, &mut flags)?;
        let picks = charter.workflows[&charter.workflow].picker().is_some();
        let mut inputs = root.inputs.clone();
        let is_still_read =
            |path: &String| !picks && !run.is_complete() && self.root.join(path).exists();
        let file = charter.work_file.clone().filter(is_still_read);
        let work = file.map(|file| self.work_in(file, &charter.branch, &flags)).transpose()?;
        let Work { mut items, notes, .. } =
            work.filter(|work| work.items.is_some()).unwrap_or_default();
        if let Some(items) = &mut items {
            inputs::follow(&run, items, &mut inputs);
        }
        let settings = self.settings_for(&flags, &charter.workflows)?;
        let undone =
            if run.is_complete() { Vec::new() } else { self.undone(&run, items.as_deref())? };
        self.assess(Plan {
            name: charter.id.clone(),
            pull: charter.station.as_ref().and_then(|it| it.pull),
            trunk: charter.station.map(|it| it.trunk),
            only_step: None,
            id: charter.id,
            workflow: charter.workflow,
            cast: settings::cast(&settings, &charter.workflows),
            workflows: charter.workflows,
            goal: charter.goal,
            work_file: charter.work_file,
            items: items.unwrap_or_default(),
            branch: charter.branch,
            settings,
            checks: Vec::new(),
            notes,
            obstacles: Vec::new(),
            undone,
            so_far: Some(run),
            issue: charter.issue,
            flags,
            inputs,
            has_orders: false,
            from_stage: None,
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

    /// The latest run called `name`, unless it `is_over`. Later ones are `name-2`, `name-3` and so on.
    fn find_run(
        &self,
        name: &str,
        is_over: impl Fn(&Run, bool) -> Result<bool>,
    ) -> Result<(String, Option<Run>)> {
        let Some(repo) = &self.repo else { return Ok((name.to_owned(), None)) };
        let store = Store::new(repo.git_dir());
        let id =
            |number: usize| if number == 1 { name.to_owned() } else { format!("{name}-{number}") };
        let number_of = |folder: &RunFolder| match folder.id().strip_prefix(name)? {
            "" => Some(1),
            rest => rest.strip_prefix('-')?.parse().ok(),
        };
        let mut next = 1;
        if let Some(number) = store.runs()?.iter().filter_map(number_of).max() {
            let folder = store.run(&id(number));
            let run = folder.open()?.replay()?;
            // One that never reached a stage has nothing to keep, not even its workflow.
            if run.visits.is_empty() {
                return Ok((id(number), None));
            }
            let has_orders = !folder.open()?.orders(run.last_order)?.is_empty();
            if !is_over(&run, has_orders)? || folder.engine().is_some() {
                return Ok((id(number), Some(run)));
            }
            next = number + 1;
        }
        while repo.branch_tip(&format!("autoland/{}", id(next)))?.is_some() {
            next += 1;
        }
        Ok((id(next), None))
    }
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
