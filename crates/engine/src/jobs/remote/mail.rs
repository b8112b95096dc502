//! What the engine and a worker say to each other. A letter that is too large for Temporal goes
//! through the git remote, and only its address through Temporal.

use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use autoland_host::folders::remove;
use autoland_host::git::{Entry, Repo};
use autoland_journal::Store;
use autoland_model::ids::{JobId, Oid};
use autoland_model::secrets::Secrets;
use base64::prelude::{BASE64_STANDARD, Engine};
use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Tenancy;
use super::control::Control;
use crate::Refusal;
use crate::jobs::piece::{Piece, Product, Terms};

/// Temporal warns at twice this, and refuses 2 MB.
const LARGEST_PAYLOAD: usize = 200 << 10;
/// GitHub takes no larger file.
const LARGEST_LETTER: usize = 100 << 20;
const LETTER: &str = "letter.json";

/// From the engine.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Request {
    Work(Box<Commission>),
    /// The run has nothing under way, and this was its last job.
    Farewell {
        run: String,
        last_job: JobId,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Commission {
    /// The run's name, made unlike that of any other engine's.
    pub(super) run: String,
    pub(super) job: JobId,
    pub(super) piece: Piece,
    pub(super) terms: Terms,
    pub(super) control: Option<Control>,
    pub(super) tenancy: Option<Tenancy>,
    /// The engine's checkout and its folder of pictures, which the piece may name.
    pub(super) root: String,
    pub(super) pictures: String,
    pub(super) files: Vec<File>,
}

/// From a worker.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Answer {
    Done(Box<Delivery>),
    Unfit { message: String, hint: String },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Delivery {
    pub(super) product: Product,
    /// The commit on the remote that holds the product's tree, unless the engine has that.
    pub(super) code: Option<Oid>,
    /// The folder that it has written, and all that is in it.
    pub(super) folder: Option<(PathBuf, Vec<File>)>,
    /// The step's log, and its last lines if it overflowed.
    pub(super) log: [String; 2],
}

/// Where a run's refs are on the remote.
pub(super) fn refs_of(run: &str) -> String {
    format!("refs/autoland/steps/{run}/")
}

/// Each ref is named for its commit, so no two tries ever write different things to one.
pub(super) fn ref_of(run: &str, commit: &Oid) -> String {
    format!("{}{commit}", refs_of(run))
}

/// A file in a run's folder of steps.
#[derive(Serialize, Deserialize)]
pub(super) struct File {
    path: PathBuf,
    content: Content,
    is_executable: bool,
}

/// Text stays text, so that secrets in it are masked with the rest of the letter.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Content {
    Text(String),
    Base64(String),
}

impl File {
    /// The plain files at or below `path` in `steps`.
    pub(super) fn gather(steps: &Path, path: &Path) -> Result<Vec<Self>> {
        let entries = walkdir::WalkDir::new(steps.join(path)).into_iter().flatten();
        let read = |entry: walkdir::DirEntry| {
            let content = String::from_utf8(fs::read(entry.path())?).map_or_else(
                |binary| Content::Base64(BASE64_STANDARD.encode(binary.as_bytes())),
                Content::Text,
            );
            let is_executable = fs::metadata(entry.path())?.permissions().mode() & 0o100 != 0;
            Ok(Self { path: entry.path().strip_prefix(steps)?.into(), content, is_executable })
        };
        entries.filter(|entry| entry.file_type().is_file()).map(read).collect()
    }

    /// Writes `files` into `steps`. The `folder`, if any, then holds nothing else.
    pub(super) fn scatter(files: &[Self], steps: &Path, folder: Option<&Path>) -> Result<()> {
        if let Some(folder) = folder {
            remove(&within(steps, folder)?)?;
            fs::create_dir_all(steps.join(folder))?;
        }
        for Self { path, content, is_executable } in files {
            let path = within(steps, path)?;
            let folder = path.parent().expect("it is within another");
            fs::create_dir_all(folder)?;
            // Another step may be reading the same picture.
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            match content {
                Content::Text(text) => fs::write(&draft, text),
                Content::Base64(text) => fs::write(&draft, BASE64_STANDARD.decode(text)?),
            }?;
            let mode = if *is_executable { 0o755 } else { 0o644 };
            fs::set_permissions(&draft, PermissionsExt::from_mode(mode))?;
            draft.persist(path)?;
        }
        Ok(())
    }

    pub(super) fn is_in(&self, folder: &Path) -> bool {
        self.path.starts_with(folder)
    }
}

fn within(steps: &Path, path: &Path) -> Result<PathBuf> {
    let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_plain && path.file_name().is_some(), "{} is no file of a run", path.display());
    Ok(steps.join(path))
}

/// A request or an answer, with its secrets masked.
pub(super) struct Letter {
    content: Value,
    size: usize,
}

impl Letter {
    pub(super) fn write(content: &impl Serialize, secrets: &Secrets) -> Result<Self> {
        let mut content = serde_json::to_value(content)?;
        secrets.mask_json(&mut content);
        match content.to_string().len() {
            size if size <= LARGEST_LETTER => Ok(Self { content, size }),
            _ => Err(Refusal::error(
                format!("a step's files are over the limit of {} MB", LARGEST_LETTER >> 20),
                "record fewer flows, or set `enabled = false` under [workers]",
            )),
        }
    }

    pub(super) fn read<T: DeserializeOwned>(self) -> Result<T> {
        read(self.content)
    }

    /// Whether it fits in a payload.
    pub(super) fn is_small(&self) -> bool {
        self.size <= LARGEST_PAYLOAD
    }
}

/// What goes through Temporal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Envelope {
    Letter(Value),
    /// The letter is the one file of this commit, on the remote.
    Parcel {
        run: String,
        commit: Oid,
    },
}

/// Letters never join a repository's objects, which every workspace can read: they may hold hidden tests.
pub(super) struct Post<'a> {
    pub(super) repo: &'a Repo,
    pub(super) remote: &'a str,
}

impl Post<'_> {
    pub(super) fn seal(&self, run: &str, letter: &Letter) -> Result<Envelope> {
        if letter.is_small() {
            return Ok(Envelope::Letter(letter.content.clone()));
        }
        self.apart(|repo| {
            let entry = Entry::file(repo.store(serde_json::to_vec(&letter.content)?)?, false);
            let tree = repo.edit_tree(&repo.empty_tree()?, &[(LETTER.as_bytes(), Some(entry))])?;
            let commit = repo.commit(&tree, &[], "A step's files")?;
            repo.set_remote_refs(self.remote, &[(ref_of(run, &commit), Some(commit.clone()))])?;
            Ok(Envelope::Parcel { run: run.to_owned(), commit })
        })
    }

    pub(super) fn open(&self, envelope: &Envelope) -> Result<Value> {
        match envelope {
            Envelope::Letter(letter) => Ok(letter.clone()),
            Envelope::Parcel { run, commit } => self.apart(|repo| {
                repo.fetch(self.remote, &ref_of(run, commit), false)?;
                Ok(serde_json::from_slice(&repo.read_path(commit, LETTER)?)?)
            }),
        }
    }

    fn apart<T>(&self, work: impl FnOnce(&Repo) -> Result<T>) -> Result<T> {
        let folder = tempfile::tempdir_in(Store::new(self.repo.git_dir()).path())?;
        work(&self.repo.quarantined(folder.path()))
    }
}

/// Two builds can have one version number and still differ.
pub(super) fn read<T: DeserializeOwned>(letter: Value) -> Result<T> {
    serde_json::from_value(letter).map_err(|error| {
        Refusal::error(
            format!("the engine and the worker are different builds of autoland: {error}"),
            "install the same one on both",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::{Content, File};

    #[test]
    fn a_file_cannot_leave_the_runs_folder() {
        let top = tempfile::tempdir().unwrap();
        let steps = top.path().join("steps");
        let outside = top.path().join("out");
        for path in ["../out", "a/../../out", outside.to_str().unwrap(), ""] {
            let content = Content::Text("x".into());
            let file = File { path: path.into(), content, is_executable: false };
            assert!(File::scatter(&[file], &steps, None).is_err(), "{path}");
            assert!(File::scatter(&[], &steps, Some(path.as_ref())).is_err(), "{path}");
        }
        assert!(!outside.exists());
    }
}
