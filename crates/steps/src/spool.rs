//! A step's folder: what it was asked, what it printed, and what came of it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::process::Family;
use autoland_model::agent::Conversation;
use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Finished, Request, Work};

const REQUEST: &str = "request.json";
const RESULT: &str = "result.json";
pub(crate) const CONVERSATION: &str = "conversation.json";
/// There for as long as any of the step's processes may be alive.
pub(crate) const FAMILY: &str = "family.json";

/// Ends what is left of the steps whose spools are in `folder`, for an engine that takes over from
/// one that was killed. Waits for any supervisor that is still doing so itself.
pub fn end_leftovers(folder: &Path) -> Result<()> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for spool in entries.map(|entry| Spool::new(entry.path())) {
        if spool.folder.join(FAMILY).exists() {
            let _lock = spool.lock()?;
            spool.end_stragglers()?;
        }
    }
    Ok(())
}

/// One step's folder.
#[derive(Clone, Debug)]
pub struct Spool {
    folder: PathBuf,
}

/// What an earlier engine left of a step.
#[derive(Debug)]
pub enum Remains {
    /// It never started.
    Nothing,
    /// It started and did not end. The conversation is the agent's, if it had one by then.
    Interrupted(Option<Conversation>),
    /// It ended, with this result.
    Finished(Finished),
}

impl Spool {
    /// The spool in `folder`, which need not exist yet.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// The prompt of an agent call.
    pub fn prompt(&self) -> PathBuf {
        self.folder.join("prompt.md")
    }

    /// What the step did, a line at a time, for people.
    pub fn activity(&self) -> PathBuf {
        self.folder.join("activity.log")
    }

    /// The last lines of that, once the log is full.
    pub fn overflow(&self) -> PathBuf {
        self.folder.join("activity.end")
    }

    /// What an agent's program printed, as it printed it.
    pub(crate) fn raw_output(&self) -> PathBuf {
        self.folder.join("output.log")
    }

    /// Waits for any supervisor that is still ending this step, and says what it left.
    pub fn remains(&self) -> Result<Remains> {
        if !self.folder.join(REQUEST).exists() {
            return Ok(Remains::Nothing);
        }
        let _lock = self.lock()?;
        self.end_stragglers()?;
        Ok(self
            .result()
            .map_or_else(|| Remains::Interrupted(self.read(CONVERSATION)), Remains::Finished))
    }

    /// For a supervisor that was itself killed, and so could not.
    pub(crate) fn end_stragglers(&self) -> Result<()> {
        if let Some(family) = self.read::<Family>(FAMILY) {
            family.kill();
        }
        self.forget_family()
    }

    pub(crate) fn forget_family(&self) -> Result<()> {
        remove(&self.folder.join(FAMILY))
    }

    /// Held by the supervisor for as long as any of the step's processes lives.
    pub(crate) fn lock(&self) -> Result<fs::File> {
        let file = fs::File::create(self.folder.join("lock"))?;
        file.file().lock()?;
        Ok(file)
    }

    pub(crate) fn submit(&self, request: &Request) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        self.forget_result()?;
        if let Work::Agent(call) = &request.work {
            fs::write(self.prompt(), &call.prompt)?;
        }
        self.write(REQUEST, request)
    }

    /// Makes a step that has ended count as interrupted.
    pub fn forget_result(&self) -> Result<()> {
        remove(&self.folder.join(RESULT))
    }

    pub(crate) fn request(&self) -> Result<Request> {
        Ok(serde_json::from_slice(&fs::read(self.folder.join(REQUEST))?)?)
    }

    pub(crate) fn finish(&self, result: &Finished) -> Result<()> {
        self.write(RESULT, result)
    }

    pub(crate) fn result(&self) -> Option<Finished> {
        self.read(RESULT)
    }

    /// A reader sees the whole of a file or none of it.
    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }

    /// A file that a power cut left torn counts as absent, and the step runs again.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(name)).ok()?).ok()
    }
}
