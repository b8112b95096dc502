//! Places a run on the forge: its trunk, its own branch, and the work that it is to pick.

use std::io::Write;

use anyhow::Result;
use autoland_forge::State;
use autoland_host::git::Repo;
use autoland_journal::Store;
use autoland_model::answer::Fields;
use autoland_model::template;
use autoland_model::workflow::{Pick, Workflow};
use serde_json::json;

use super::work::Work;
use super::{Plan, Request};
use crate::digest::digest;
use crate::{Project, Refusal, forge, work_file};

const BACKLOGS: [&str; 3] = ["BACKLOG.md", "state/BACKLOG.md", "docs/BACKLOG.md"];

impl Project {
    /// The base of the pull request that is to be watched.
    pub(super) fn base_of_pull(&self, number: u64) -> Result<String> {
        let standing = self.upstream()?.1.forge.standing(number).map_err(forge::refusal)?;
        match standing.is_from_fork {
            true => Err(Refusal::error(
                format!("#{number} is from a fork, whose code autoland neither runs nor pushes to"),
                "read it, and open a pull request from a branch of this repository",
            )),
            false => Ok(standing.pull.base),
        }
    }

    /// The pull request that has merged `plan`'s own branch into its trunk. More work on that branch
    /// would propose all of it again.
    pub fn merged_in(&self, plan: &Plan) -> Result<Option<u64>> {
        let has_pulls = plan.workflows[&plan.workflow].pull_builds().next().is_some();
        let trunk = plan.trunk.as_ref().filter(|trunk| has_pulls && **trunk != plan.branch);
        let Some(trunk) = trunk.filter(|_| self.repo.is_some() && plan.obstacles.is_empty()) else {
            return Ok(None);
        };
        let (repo, upstream) = self.upstream()?;
        let look = || {
            let Some(pull) = upstream.forge.last_pull_from(&plan.branch)? else { return Ok(None) };
            let (standing, on_trunk) =
                (upstream.forge.standing(pull.number)?, upstream.fetch_base(trunk)?);
            let is_merged = matches!(standing.state, State::Merged(_))
                || repo.has_commit(&standing.head)?
                    && repo.is_ancestor(&standing.head, &on_trunk)?;
            Ok(is_merged.then_some(pull.number))
        };
        look().map_err(forge::refusal)
    }

    /// The file whose rows a stage is to pick from. Its items are read from the forge's copy.
    pub(super) fn work_to_pick(&self, request: &Request, pick: &Pick) -> Result<Work> {
        // With a label, no file is looked for.
        let reads = pick
            .label
            .as_deref()
            .map(template::expression_names)
            .and_then(Result::ok)
            .unwrap_or_default();
        let configured =
            self.config.inputs.get(request.workflow.as_str()).filter(|_| request.from.is_none());
        let is_given = |input: &str| {
            request.set.contains_key(input) || configured.is_some_and(|it| it.contains_key(input))
        };
        let is_labelled = pick.label.is_some()
            && (reads.is_empty()
                || reads.iter().filter_map(|it| it.strip_prefix("inputs.")).any(is_given));
        let usual =
            BACKLOGS.into_iter().find(|file| self.root.join(file).is_file()).map(str::to_owned);
        let file = match &request.from {
            Some(typed) => Some(work_file::locate(&self.root, &self.machine.cwd, typed)?),
            None if is_labelled || request.pull.is_some() => None,
            None if usual.is_some() || request.issue.is_some() => usual,
            None => {
                let missing = || {
                    Refusal::error(
                        "there is no backlog here",
                        "name its file with `--from FILE`, or take issues with `--label NAME`",
                    )
                };
                Some(work_file::find(&self.root, &self.machine.cwd)?.ok_or_else(missing)?)
            }
        };
        let mut notes = Vec::new();
        if let Some(file) = &file {
            if file.starts_with('/') || self.root.join(file).is_dir() {
                return Err(Refusal::error(
                    format!("{file} is not one file in the repository"),
                    "each row is marked done in its pull request",
                ));
            }
            if self
                .repo
                .as_ref()
                .map_or(Ok(false), |repo| repo.uncommitted(Some(file)).map(|it| !it.is_empty()))?
            {
                notes.push(format!("Your uncommitted edits to {file} do not count: its rows come from the forge's copy."));
            }
        }
        Ok(Work { goal: request.goal.clone(), file, notes, ..Work::default() })
    }

    /// Whether what `run`'s stages have ruled on was edited on its own branch since, here or on the forge.
    pub(super) fn is_edited_since(&self, run: &autoland_model::run::Run) -> Result<bool> {
        let (branch, watched) = (&run.charter.branch, run.watched());
        if run.charter.station.is_none() || watched.is_empty() {
            return Ok(false);
        }
        let (repo, upstream) = self.upstream()?;
        let tips = [repo.branch_tip(branch)?, upstream.fetch(branch).map_err(forge::refusal)?];
        for tip in tips.iter().flatten() {
            for (path, _) in &watched {
                if !repo.is_ancestor(tip, &run.queue.tip)?
                    && repo.entry(tip, path)? != repo.entry(&run.queue.tip, path)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The run's branch and its trunk. `current` is the branch that is checked out, or was named.
    pub(super) fn branches(
        &self,
        request: &Request,
        workflow: &Workflow,
        inputs: &Fields,
        current: String,
    ) -> Result<(String, Option<String>)> {
        let Some(template) = &workflow.branch else {
            let trunk = workflow.pull_builds().next().map(|_| current.clone());
            return Ok((current, trunk));
        };
        let fill = |source: &String| {
            let text = template::render(
                source,
                &json!({ "inputs": inputs, "journal": { "issue": request.issue } }),
            );
            text.map_err(|error| {
                Refusal::error(
                    format!("cannot fill in `{source}`: {error}"),
                    "it can read only `inputs` and `journal.issue`",
                )
            })
        };
        let own = match request.branch {
            Some(_) => current,
            None => self.target_branch(Some(&fill(template)?))?,
        };
        let mut trunk =
            match workflow.trunk.as_ref().map(fill).transpose()?.filter(|it| !it.is_empty()) {
                Some(named) => self.target_branch(Some(&named))?,
                None => self.target_branch(None)?,
            };
        // The user may be on the run's branch, to read or edit what it has written.
        if trunk == own && request.branch.is_none() {
            let existing = self.repo.as_ref().map_or(Ok(Vec::new()), Repo::branches)?;
            let usual = [Repo::default_branch(&self.root)?, "main".into(), "master".into()];
            trunk = usual.into_iter().find(|it| existing.contains(it)).unwrap_or(trunk);
        }
        if trunk == own || ["main", "master"].contains(&own.as_str()) {
            let message = format!(
                "`{}` needs a branch of its own, and never merges into {own}",
                request.workflow
            );
            return Err(Refusal::error(message, "name another branch, or none"));
        }
        for path in
            workflow.stages.iter().flat_map(|stage| &stage.watches).filter_map(|it| fill(it).ok())
        {
            if self
                .repo
                .as_ref()
                .map_or(Ok(false), |repo| repo.uncommitted(Some(&path)).map(|it| !it.is_empty()))?
            {
                return Err(Refusal::error(
                    format!("{path} has changes that are not committed, which agents cannot see"),
                    "commit them, or undo them",
                ));
            }
        }
        Ok((own, Some(trunk)))
    }
}

/// What the command `name` signs its claims with in this clone. A copy of the clone signs alike, so its path counts too.
pub(super) fn holder(repo: &Repo, name: &str) -> Result<String> {
    let folder = Store::new(repo.git_dir()).path().to_owned();
    let path = folder.join("clone");
    if !path.exists() {
        fs_err::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        write!(file, "{}", crate::digest::random()?)?;
        // Another engine may have been quicker, and then its number stands.
        drop(file.persist_noclobber(&path));
    }
    Ok(digest(
        format!("{} {} {name}", fs_err::read_to_string(&path)?, path.display()).as_bytes(),
        12,
    ))
}
