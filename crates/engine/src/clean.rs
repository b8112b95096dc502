//! Frees disk space. Nothing that holds unlanded work goes, unless the user discards its run by name.

use std::path::Path;

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_journal::{RunFolder, Store};
use autoland_model::ids::Owner;
use autoland_model::run::Run;
use serde::Serialize;

use crate::lane::{Lane, lanes_of};
use crate::project::find_repo;
use crate::{Machine, Refusal, runs};

/// What was removed, and what was not.
#[derive(Debug, Default, Serialize)]
pub struct Cleaned {
    /// The size of the files that went.
    pub freed_bytes: u64,
    /// The branches that went.
    pub branches: Vec<String>,
    /// The runs whose files stay.
    pub kept: Vec<Kept>,
    /// The runs that may still have steps on workers or refs on their remote, each with the reason.
    pub unreached: Vec<String>,
}

/// A run whose files stay.
#[derive(Debug, Serialize)]
pub struct Kept {
    /// Its name.
    pub run: String,
    /// Whether an engine is at work on it. If not, it has unfinished work.
    pub running: bool,
}

/// Removes idle workspaces, and finished runs' logs and branches. Their journals stay, so that
/// the same command still calls no agent. The run `discard` goes altogether.
pub fn clean(machine: &Machine, discard: Option<&str>) -> Result<Cleaned> {
    let mut cleaned = Cleaned::default();
    let repo = find_repo(machine)?;
    let discard = discard.map(|id| runs::find(repo.as_ref(), Some(id))).transpose()?;
    let Some(repo) = repo else { return Ok(cleaned) };
    if let Some(folder) = discard {
        cleaned.discard(machine, &repo, &folder)?;
    }
    for folder in runs::all(Some(&repo))? {
        let lock = folder.lock()?;
        match (lock.is_err(), folder.open()?.replay()?) {
            (false, run) if run.is_complete() => {
                cleaned.leave_workers(machine, &repo, &folder);
                cleaned.delete_branch(&repo, &run)?;
                cleaned.remove(&folder.steps())?;
            }
            (running, _) => cleaned.kept.push(Kept { run: folder.id().to_owned(), running }),
        }
    }
    for lane in Lane::all(machine, &repo)? {
        cleaned.empty_lane(&repo, &lane)?;
    }
    // This fails, as it should, unless the folder is empty.
    let _ = std::fs::remove_dir(lanes_of(machine, &repo)?);
    Ok(cleaned)
}

impl Cleaned {
    fn remove(&mut self, path: &Path) -> Result<()> {
        let files = walkdir::WalkDir::new(path)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        self.freed_bytes +=
            files.filter_map(|entry| entry.metadata().ok()).map(|meta| meta.len()).sum::<u64>();
        remove(path)
    }

    fn leave_workers(&mut self, machine: &Machine, repo: &Repo, folder: &RunFolder) {
        if let Err(error) = crate::jobs::remote::forsake(machine, repo, folder, None) {
            self.unreached.push(format!("{}: {error}", folder.id()));
        }
    }

    fn delete_branch(&mut self, repo: &Repo, run: &Run) -> Result<()> {
        let branch = run.charter.run_branch();
        // The user may have reset their own branch since, and then this one alone holds the work.
        if let Some((tip, _)) = &run.queue.branch
            && let Some(head) = repo.branch_tip(&run.charter.branch)?
            && repo.is_ancestor(tip, &head).unwrap_or(false)
            && repo.delete_branch(&branch, tip)?
        {
            self.branches.push(branch);
        }
        Ok(())
    }

    /// Commits that have landed and were not delivered keep their branch.
    fn discard(&mut self, machine: &Machine, repo: &Repo, folder: &RunFolder) -> Result<()> {
        let running = |pid| {
            Refusal::error(
                format!("process {pid} is working on that run"),
                "`autoland stop` ends it",
            )
        };
        let _lock = folder.lock()?.map_err(running)?;
        // A damaged journal is one reason to discard a run.
        if let Ok(run) = folder.open().and_then(|journal| journal.replay()) {
            if run.is_deploying() {
                let hint = format!(
                    "`autoland resume --run {}` tests it, or lets you roll it back or abort",
                    folder.id()
                );
                return Err(Refusal::error(
                    "that run has a deploy that may be live and untested",
                    hint,
                ));
            }
            self.leave_workers(machine, repo, folder);
            let items = run.board.items().iter().map(|item| Owner::Item(item.spec.id.clone()));
            let owners = items.chain(run.visits.keys().cloned().map(Owner::Stage));
            repo.release(&owners.map(|owner| run.work_ref(&owner)).collect::<Vec<_>>())?;
            if !run.queue.undelivered {
                self.delete_branch(repo, &run)?;
            }
        }
        self.remove(folder.path())
    }

    /// A workspace holds work that is nowhere else only while a step in it is interrupted.
    fn empty_lane(&mut self, repo: &Repo, lane: &Lane) -> Result<()> {
        let store = Store::new(repo.git_dir());
        let owner = lane.owner().map(|id| store.run(&id)).filter(|folder| folder.path().exists());
        // Whoever is named as the lane's owner is locked, so that no engine takes it meanwhile.
        let holder = owner.clone().unwrap_or_else(|| store.run("clean"));
        let Ok(_lock) = holder.lock()? else { return Ok(()) };
        let is_interrupted = |run: Run| run.jobs.values().any(|open| open.job.is_resumed());
        let is_needed = match &owner {
            Some(folder) => folder.exists() && is_interrupted(folder.open()?.replay()?),
            None => !lane.take(holder.id())?,
        };
        if owner.is_some() || !is_needed {
            crate::jobs::tear_down_leftovers(lane)?;
        }
        if !is_needed {
            for entry in fs_err::read_dir(lane.path())?
                .flatten()
                .filter(|entry| entry.file_name() != crate::lane::OWNER)
            {
                self.remove(&entry.path())?;
            }
            lane.release()?;
            let _ = std::fs::remove_dir(lane.path());
        }
        if holder.exists() { Ok(()) } else { remove(holder.path()) }
    }
}
