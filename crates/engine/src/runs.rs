//! Looks at runs, and leaves orders for them, from outside their engine.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result};
use autoland_host::git::Repo;
use autoland_journal::{Journal, RunFolder, Store};
use autoland_model::decide::foresee;
use autoland_model::event::{Order, Record};
use autoland_model::ids::JobId;
use autoland_model::problem::suggestion;
use autoland_model::run::Run;
use autoland_model::status::Status;
use autoland_model::text::printable;
use autoland_model::timesheet::Timesheet;

use crate::jobs::spool;
use crate::project::find_repo;
use crate::{Machine, Refusal};

/// How often to look for news. SQLite cannot tell another process of a new row.
pub const POLL: std::time::Duration = std::time::Duration::from_millis(100);

/// Those that are running first, and then the latest.
pub(crate) fn all(repo: Option<&Repo>) -> Result<Vec<RunFolder>> {
    let mut runs = repo.map_or(Ok(Vec::new()), |repo| Store::new(repo.git_dir()).runs())?;
    runs.sort_by_cached_key(|run| run.engine().is_none());
    Ok(runs)
}

/// The run `id`, or the first of [`all`].
pub(crate) fn find(repo: Option<&Repo>, id: Option<&str>) -> Result<RunFolder> {
    let runs = all(repo)?;
    match (runs.iter().find(|run| id.is_none_or(|id| run.id() == id)), id) {
        (Some(run), _) => Ok(run.clone()),
        (None, None) => Err(Refusal::error(
            "there are no runs here yet",
            "start one with `autoland build \"a goal\"`",
        )),
        (None, Some(id)) => {
            let hint = suggestion(id, runs.iter().map(RunFolder::id)).unwrap_or_default();
            Err(Refusal::error(format!("there is no run `{id}`"), hint))
        }
    }
}

/// A stored run.
pub struct StoredRun {
    repo: Repo,
    /// The journal's file, as it was opened.
    inode: Option<u64>,
    folder: RunFolder,
    journal: Journal,
}

/// Where one step's files are.
pub struct StepFiles {
    /// The prompt, if it was an agent call.
    pub prompt: PathBuf,
    /// What it did, a line at a time.
    pub activity: PathBuf,
}

impl StoredRun {
    /// The run `id`, or the latest, of the repository that the machine's folder is in.
    pub fn open(machine: &Machine, id: Option<&str>) -> Result<Self> {
        let repo = find_repo(machine)?;
        let folder = find(repo.as_ref(), id)?;
        Ok(Self {
            repo: repo.expect("it has a run"),
            journal: folder.open()?,
            inode: folder.inode(),
            folder,
        })
    }

    /// Its name.
    pub fn id(&self) -> &str {
        self.folder.id()
    }

    /// Whether it has been neither discarded nor started anew since it was opened.
    pub fn is_current(&self) -> bool {
        self.folder.inode() == self.inode
    }

    /// What a command needs in order to mean this run: nothing, or ` --run NAME`.
    pub fn flag(&self) -> Result<String> {
        let is_meant = find(Some(&self.repo), None)?.id() == self.id();
        Ok(if is_meant { String::new() } else { format!(" --run {}", self.id()) })
    }

    /// The repository that it is in.
    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// The names of that repository's runs, first the one that commands mean when they name none.
    pub fn names(machine: &Machine) -> Result<Vec<String>> {
        Ok(all(find_repo(machine)?.as_ref())?.iter().map(|folder| folder.id().to_owned()).collect())
    }

    /// The names of those that an engine is at work on.
    pub fn running(machine: &Machine) -> Result<Vec<String>> {
        let running = all(find_repo(machine)?.as_ref())?
            .into_iter()
            .filter(|folder| folder.engine().is_some());
        Ok(running.map(|folder| folder.id().to_owned()).collect())
    }

    /// Its state, as if the orders that wait for an engine had been obeyed.
    pub fn state(&self) -> Result<Run> {
        self.with_orders(self.journal.replay()?)
    }

    /// `run`, as if the orders that wait for an engine had been obeyed.
    pub fn with_orders(&self, mut run: Run) -> Result<Run> {
        let orders = self.journal.orders(run.last_order)?;
        foresee(&mut run, orders);
        Ok(run)
    }

    /// The same in brief, which takes no replay unless orders wait.
    pub fn status(&self) -> Result<Status> {
        let mut status = match self.journal.status()? {
            Some(status) if self.journal.orders(status.run.last_order)?.is_empty() => status,
            _ => Status::of(&self.state()?),
        };
        // A long step makes no events.
        if self.engine().is_some() {
            status.run.elapsed += (crate::clock::now() - status.run.updated_at).max(0);
        }
        Ok(status)
    }

    /// Its state, and where its time went.
    pub fn timesheet(&self) -> Result<(Run, Timesheet)> {
        let (mut run, mut sheet) = (None, Timesheet::default());
        self.journal.read(0, |record| {
            match &mut run {
                Some(run) => sheet.apply(run, &record),
                None => drop(autoland_journal::fold(&mut run, record)?),
            }
            Ok(())
        })?;
        Ok((self.with_orders(run.context("the journal is empty")?)?, sheet))
    }

    /// The process id of its engine, if one is at work.
    pub fn engine(&self) -> Option<u32> {
        self.folder.engine()
    }

    /// Applies to `run` each event after the one numbered `after`, and shows it with the state
    /// that it leaves. Returns the last one's number.
    pub fn follow(
        &self,
        run: &mut Option<Run>,
        after: i64,
        mut show: impl FnMut(&Run, &Record) -> Result<()>,
    ) -> Result<i64> {
        self.journal
            .read(after, |record| show(autoland_journal::fold(run, record.clone())?, &record))
    }

    /// Hands over each event after the one numbered `after`, and returns the last one's number.
    pub fn read(&self, after: i64, each: impl FnMut(Record) -> Result<()>) -> Result<i64> {
        self.journal.read(after, each)
    }

    /// The row of the latest order after the row `after`, if there is one.
    pub fn latest_order(&self, after: i64) -> Result<Option<i64>> {
        Ok(self.journal.orders(after)?.last().map(|(row, _)| *row))
    }

    /// Leaves `order`, and wakes the engine. Returns its process id, if one is at work.
    pub fn order(&self, order: &Order) -> Result<Option<u32>> {
        self.journal.leave_order(order)?;
        Ok(self.engine().inspect(|pid| autoland_host::process::wake(*pid)))
    }

    /// Leaves `order`, and returns whether an engine took it before it ended.
    pub fn order_and_wait(&self, order: &Order) -> Result<bool> {
        self.order(order)?;
        let row = self.latest_order(0)?;
        for _ in 0..500 {
            // Asked first, so that the status has all that the engine wrote.
            let is_running = self.engine().is_some();
            if self.journal.status()?.map(|status| status.run.last_order) >= row {
                return Ok(true);
            } else if !is_running {
                return Ok(false);
            }
            std::thread::sleep(POLL / 10);
        }
        // One that is suspended, as by Ctrl-Z, takes it when it wakes.
        Ok(true)
    }

    /// Cancels the steps that a killed engine has left with workers, and says how many there were.
    pub fn recall(&self, machine: &Machine) -> Result<usize> {
        crate::jobs::remote::recall(machine, &self.repo, &self.folder)
    }

    /// Returns once no engine is at work on it.
    pub fn wait(&self) -> Result<()> {
        self.folder.wait_for_engine()
    }

    /// About the last `length` bytes of what the job `id`'s first step has done, in whole lines.
    pub fn activity(&self, id: JobId, length: u64) -> String {
        let read = || {
            let mut file = std::fs::File::open(self.first_step(id).activity)?;
            let start =
                file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(length)))?;
            let mut bytes = Vec::new();
            file.take(length).read_to_end(&mut bytes)?;
            let cut = bytes
                .iter()
                .position(|byte| *byte == b'\n')
                .filter(|at| start > 0 && at + 1 < bytes.len());
            std::io::Result::Ok(printable(&String::from_utf8_lossy(
                &bytes[cut.map_or(0, |at| at + 1)..],
            )))
        };
        // A step that has not begun, or was cleaned away, has none.
        read().unwrap_or_default()
            + &std::fs::read_to_string(spool(&self.folder, id, 1).overflow()).unwrap_or_default()
    }

    /// Where the files of the job `id`'s first step are, unless they have been cleaned away.
    pub fn first_step(&self, id: JobId) -> StepFiles {
        let spool = spool(&self.folder, id, 1);
        StepFiles { prompt: spool.prompt(), activity: spool.activity() }
    }
}
