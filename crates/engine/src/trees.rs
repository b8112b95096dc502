//! A project's files as check detection sees them: in a commit, or in a plain folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_checks::Tree;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;

use crate::Refusal;

/// A plain folder with more files than this is more likely a mistake than a new project.
const MOST_LOOSE_FILES: usize = 5000;

pub(crate) struct CommitTree {
    commit: Oid,
    paths: Vec<String>,
    repo: Repo,
}

impl CommitTree {
    pub(crate) fn read(repo: &Repo, commit: &Oid) -> Result<Self> {
        Ok(Self { commit: commit.clone(), paths: repo.paths(commit)?, repo: repo.clone() })
    }
}

impl Tree for CommitTree {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.paths.binary_search_by(|known| known.as_str().cmp(path)).ok()?;
        self.repo.read_path(&self.commit, path).ok()
    }
}

/// What a first commit of a plain folder would hold, near enough to find its checks.
#[derive(Default)]
pub(crate) struct FolderTree {
    root: PathBuf,
    paths: Vec<String>,
}

impl FolderTree {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            let folder = format!("{}/", entry.file_name().to_string_lossy());
            let mut generated = autoland_checks::KEPT.iter().chain(autoland_checks::LITTER);
            entry.depth() == 0
                || !generated.any(|pattern| pattern.trim_start_matches('/') == folder)
        };
        let files = walkdir::WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten();
        let mut paths = Vec::new();
        for entry in files {
            if entry.file_name() == ".git" || paths.len() >= MOST_LOOSE_FILES {
                let holds = format!("other repositories or over {MOST_LOOSE_FILES} files");
                let message = format!("{} is no git repository, and holds {holds}", root.display());
                return Err(Refusal::error(
                    message,
                    "go to your project's folder, or run `git init` and commit",
                ));
            }
            if !entry.file_type().is_dir() {
                paths.push(entry.path().strip_prefix(root)?.to_string_lossy().into_owned());
            }
        }
        paths.sort();
        Ok(Self { root: root.to_owned(), paths })
    }
}

impl Tree for FolderTree {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.root.join(path)).ok()
    }
}

/// Untracked files that never belong in a commit, whatever the project in `folder` ignores.
pub(crate) fn litter(folder: &Path) -> Vec<&'static str> {
    let is_cargos = [".rustc_info.json", "CACHEDIR.TAG"]
        .iter()
        .any(|mark| folder.join("target").join(mark).exists());
    autoland_checks::LITTER.iter().copied().chain(is_cargos.then_some("/target/")).collect()
}

/// The same, with the dotenv files, which may hold secrets.
pub(crate) fn private_litter(folder: &Path) -> Vec<&'static str> {
    [&litter(folder)[..], &[".env", ".env.*", "!.env*.example", "!.env*.sample"]].concat()
}
