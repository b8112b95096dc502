//! Where runs are stored: one folder each in the repository's git directory, holding a SQLite
//! journal, a lock, and what each step was given and printed.

mod database;
mod lock;
mod status;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use database::{Journal, fold};
pub use lock::EngineLock;

/// All the runs of one repository.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store in `git_dir`, which need not exist yet.
    pub fn new(git_dir: &Path) -> Self {
        Self { folder: git_dir.join("autoland") }
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// The run `id`, which need not exist yet.
    pub fn run(&self, id: &str) -> RunFolder {
        RunFolder { id: id.to_owned(), folder: self.folder.join(id) }
    }

    /// Every run that has begun, the one that an engine took last first.
    pub fn runs(&self) -> Result<Vec<RunFolder>> {
        let mut runs = Vec::new();
        for entry in std::fs::read_dir(&self.folder).into_iter().flatten() {
            let run = self.run(&entry?.file_name().to_string_lossy());
            if run.exists() {
                runs.push(run);
            }
        }
        runs.sort_by_cached_key(|run| std::cmp::Reverse(lock::last_taken(&run.folder)));
        Ok(runs)
    }
}

/// One run's files. A journal to each run means that damage to one loses no other.
#[derive(Clone, Debug)]
pub struct RunFolder {
    id: String,
    folder: PathBuf,
}

impl RunFolder {
    /// The run's name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    fn journal_path(&self) -> PathBuf {
        self.folder.join("journal.sqlite")
    }

    /// Whether it has a journal.
    pub fn exists(&self) -> bool {
        self.journal_path().is_file()
    }

    /// What tells its journal from a later one of the same name.
    pub fn inode(&self) -> Option<u64> {
        self.journal_path().metadata().ok().map(|meta| std::os::unix::fs::MetadataExt::ino(&meta))
    }

    /// The folder that holds each step's own.
    pub fn steps(&self) -> PathBuf {
        self.folder.join("steps")
    }
}
