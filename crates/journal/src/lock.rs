//! Keeps a run to one engine.

use std::fs::TryLockError;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;

use crate::RunFolder;

const LOCK: &str = "engine.lock";
const TAKEN: &str = "taken";

/// The right to write a run's events. The kernel takes it back when the process ends, however it ends.
#[derive(Debug)]
pub struct EngineLock {
    _file: fs::File,
}

impl RunFolder {
    /// Takes the run, or gives the process id of the engine that has it.
    pub fn lock(&self) -> Result<Result<EngineLock, u32>> {
        fs::create_dir_all(&self.folder)?;
        let mut file =
            fs::OpenOptions::new().create(true).append(true).open(self.folder.join(LOCK))?;
        loop {
            match file.file().try_lock() {
                Ok(()) => {
                    file.set_len(0)?;
                    file.write_all(format!("{}\n", std::process::id()).as_bytes())?;
                    return Ok(Ok(EngineLock { _file: file }));
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
                // Either an engine has it, or a reader is looking to see whether one does.
                Err(TryLockError::WouldBlock) => match self.engine() {
                    Some(pid) => return Ok(Err(pid)),
                    None => std::thread::sleep(Duration::from_millis(5)),
                },
            }
        }
    }

    /// The process id of the engine that has the run, if one has.
    pub fn engine(&self) -> Option<u32> {
        let path = self.folder.join(LOCK);
        let is_held = std::fs::File::open(&path).ok()?.try_lock_shared().is_err();
        is_held.then(|| fs::read_to_string(path).ok()?.trim().parse().ok())?
    }

    /// Returns once no engine has the run.
    pub fn wait_for_engine(&self) -> Result<()> {
        Ok(fs::File::open(self.folder.join(LOCK))?.file().lock_shared()?)
    }

    /// Makes this the run that commands mean when they name none.
    pub fn make_latest(&self) -> Result<()> {
        // The kernel's own stamps are too coarse to order two quick runs.
        Ok(fs::File::create(self.folder.join(TAKEN))?.file().set_modified(SystemTime::now())?)
    }
}

pub(crate) fn last_taken(folder: &Path) -> Option<SystemTime> {
    folder.join(TAKEN).metadata().and_then(|meta| meta.modified()).ok()
}
