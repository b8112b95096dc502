//! Takes a planned run: makes what is missing, and hands over an engine.

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_journal::Store;
use autoland_model::decide::Opening;
use autoland_model::event::{Charter, Event, Record, Session};
use autoland_model::ids::{Millis, Oid};
use autoland_model::pull::Station;

use super::Plan;
use crate::clock::now;
use crate::jobs::Workshop;
use crate::trees::private_litter;
use crate::{Engine, Project, Refusal, work_file};

/// What a plain folder's first commit leaves out besides litter, since it may hold secrets.
const SECRETS: [&str; 3] = ["*.pem", "*.key", "venv/"];

impl Project {
    /// Takes the run that `plan` describes, unless another engine has it or something is in the way.
    pub fn start(&self, plan: &Plan) -> Result<Engine> {
        if let Some(pid) =
            self.repo.as_ref().and_then(|repo| Store::new(repo.git_dir()).run(&plan.id).engine())
        {
            return Err(already_running(&plan.id, pid));
        }
        if self.machine.var("AUTOLAND_RUN").is_some() {
            return Err(Refusal::error(
                "autoland cannot start a run from inside one of its own steps",
                "do the work of this step yourself",
            ));
        }
        if let Some(first) = plan.obstacles.first() {
            return Err(first.clone().into());
        }
        if plan.settings.workers.is_none() {
            self.require_logins(&plan.cast)?;
        }
        let (repo, base) = self.repo_with_a_commit(&plan.branch)?;
        // A commit on no branch, so that a key that cannot sign is found before any agent is paid.
        repo.authored_commit(&repo.tree_of(&base)?, &[], "A trial\n").map_err(|error| {
            let hint = match error.to_string().to_lowercase().contains("sign") {
                true => "unlock your signing key, or turn `commit.gpgSign` off",
                false => "autoland must write in .git, so start it outside any agent's sandbox",
            };
            Refusal::error(format!("git cannot make commits here: {error}"), hint)
        })?;
        let folder = Store::new(repo.git_dir()).run(&plan.id);
        let lock = folder.lock()?.map_err(|pid| already_running(&plan.id, pid))?;
        autoland_steps::end_leftovers(&folder.steps())?;
        // Another engine may have had the run since the plan was made.
        let so_far = folder.exists().then(|| folder.open()?.catch_up(plan.so_far.clone()));
        let so_far = so_far.transpose()?.filter(|run| !run.visits.is_empty());
        // Workers that cannot be reached any more must not keep the run from going on without them.
        let workers = plan.settings.workers.as_ref().filter(|_| so_far.is_some());
        let _ = crate::jobs::remote::forsake(&self.machine, &repo, &folder, workers);
        let journal = if so_far.is_some() {
            folder.open()?
        } else {
            remove(&folder.steps())?;
            let prompts = self
                .library
                .prompts
                .iter()
                .map(|(name, source)| (name.clone(), source.text.clone()));
            let station = plan.trunk.clone().map(|trunk| {
                anyhow::Ok(Station {
                    trunk,
                    holder: super::station::holder(&repo, &plan.name)?,
                    pull: plan.pull,
                })
            });
            let charter = Charter {
                id: plan.id.clone(),
                workflow: plan.workflow.clone(),
                workflows: plan.workflows.clone(),
                prompts: prompts.collect(),
                goal: plan.goal.clone(),
                issue: plan.issue,
                work_file: plan.work_file.clone(),
                branch: plan.branch.clone(),
                base: base.clone(),
                station: station.transpose()?,
            };
            folder
                .create(&lock, &Record { at: now(), event: Event::RunStarted(Box::new(charter)) })?
        };
        folder.make_latest()?;
        repo.unlock_refs_of(&plan.id)?;
        let run = journal.catch_up(so_far)?;
        // Where the branch is the forge's, so is the file that gets marked.
        let is_committed = |path: &String| {
            anyhow::Ok(plan.trunk.is_some() || work_file::is_committed(&repo, &base, path)?)
        };
        let midnight = jiff::ZonedDateTime::now().start_of_day()?.timestamp().as_millisecond();
        let session = Session {
            midnight,
            only_step: plan.only_step.clone(),
            spent_elsewhere: spent_by_others(&repo, plan, midnight)?,
            flags: plan.flags.clone(),
            settings: plan.settings.clone(),
            commits_work_file: plan
                .work_file
                .as_ref()
                .map(is_committed)
                .transpose()?
                .unwrap_or(false),
        };
        let workshop = Workshop::new(self.machine.clone(), repo, folder, &run, session.clone())?
            .with_workers(&run)?;
        let (inputs, from_stage) = (plan.inputs.clone(), plan.from_stage.clone());
        Ok(Engine::new(
            run,
            journal,
            lock,
            workshop,
            Opening {
                session,
                inputs,
                from_stage,
                undone: plan.undone.clone(),
                orders: Vec::new(),
            },
        ))
    }

    /// Makes the run that `plan` describes the one that commands mean when they name none.
    pub fn make_latest(&self, plan: &Plan) -> Result<()> {
        crate::runs::find(self.repo.as_ref(), Some(&plan.id))?.make_latest()
    }

    fn repo_with_a_commit(&self, branch: &str) -> Result<(Repo, Oid)> {
        if let (Some(repo), Some(base)) = (&self.repo, self.base(branch)?) {
            return Ok((repo.clone(), base));
        }
        // In a repository of the user's own making, committing their files is their decision.
        let (repo, files) = match &self.repo {
            Some(repo) => (repo.clone(), Vec::new()),
            None => {
                let repo = Repo::init(&self.root)?;
                let files =
                    repo.untracked(&[&private_litter(&self.root)[..], &SECRETS].concat())?;
                (repo, files)
            }
        };
        let base = repo.first_commit(&files, "Start the repository\n")?;
        Ok((repo, base))
    }
}

fn already_running(id: &str, pid: u32) -> anyhow::Error {
    let message = format!("another autoland, process {pid}, is already working on the run {id}");
    Refusal::error(message, "watch it with `autoland attach`, or end it with `autoland stop`")
}

/// What the repository's other runs have cost since `midnight`, where there is a cap to count it for.
fn spent_by_others(repo: &Repo, plan: &Plan, midnight: Millis) -> Result<f64> {
    if plan.settings.daily_cost.is_none() {
        return Ok(0.0);
    }
    let others =
        Store::new(repo.git_dir()).runs()?.into_iter().filter(|folder| folder.id() != plan.id);
    others.map(|folder| Ok(folder.open()?.replay()?.spent_since(midnight))).sum()
}
