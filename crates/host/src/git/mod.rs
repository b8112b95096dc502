//! The user's repository, through the git program, so that their filters and signing apply.

mod branch;
mod checkout;
mod command;
mod history;
mod objects;
mod reader;
mod remote;
mod working_tree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use autoland_model::ids::Oid;
pub use branch::{Moved, Obstruction};
pub(crate) use command::{Git, records};
pub use objects::{Difference, Entry, Merge};

/// The first git with `merge-tree --write-tree`.
pub const OLDEST_GIT: (u32, u32) = (2, 38);

/// The installed git's version, if it is new enough.
pub fn version() -> Result<String> {
    let printed = Git::at(Path::new("/")).args(["--version"]).text()?;
    let version = printed.split_whitespace().nth(2).unwrap_or_default().to_owned();
    let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
    if (parts.next().unwrap_or(0), parts.next().unwrap_or(0)) < OLDEST_GIT {
        bail!(
            "autoland needs git {}.{} or newer, and this is {version}",
            OLDEST_GIT.0,
            OLDEST_GIT.1
        );
    }
    Ok(version)
}

/// A repository, and the checkout of it that the user works in.
#[derive(Clone, Debug)]
pub struct Repo {
    root: PathBuf,
    git_dir: PathBuf,
    /// Where new objects go, if not among the others.
    quarantine: Option<PathBuf>,
    author: Arc<OnceLock<objects::Author>>,
    readers: Arc<reader::Readers>,
}

impl Repo {
    /// The repository that `folder` is in, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        let args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
        let printed = match Git::at(folder).args(args).bytes() {
            Err(error) if error.to_string().contains("not a git repository (or any") => {
                return Ok(None);
            }
            printed => printed?,
        };
        let mut lines =
            printed.split(|byte| *byte == b'\n').map(|line| PathBuf::from(OsStr::from_bytes(line)));
        let (root, git_dir) = lines.next().zip(lines.next()).context("git named no repository")?;
        Ok(Some(Self {
            root,
            git_dir,
            quarantine: None,
            author: Arc::default(),
            readers: Arc::default(),
        }))
    }

    /// The branch that [`Self::init`] would start with.
    pub fn default_branch(folder: &Path) -> Result<String> {
        Ok(Git::at(folder)
            .args(["config", "init.defaultBranch"])
            .text_if_any()?
            .unwrap_or("main".into()))
    }

    /// Makes a repository in `folder`.
    pub fn init(folder: &Path) -> Result<Self> {
        let branch = format!("--initial-branch={}", Self::default_branch(folder)?);
        Git::at(folder).args(["init", "--quiet", &branch]).bytes()?;
        Self::discover(folder)?.context("git made no repository")
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The git directory that all of the repository's checkouts share.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub(crate) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let git = Git::at(&self.root).args(args);
        let Some(folder) = &self.quarantine else { return git };
        // In quotes, since this variable is a list and a path may hold its separator.
        let others = self
            .git_dir
            .join("objects")
            .to_string_lossy()
            .replace('\\', "\\\\")
            .replace('"', "\\\"");
        git.env("GIT_OBJECT_DIRECTORY", folder)
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{others}\""))
    }

    /// The same repository, but what it stores or fetches goes into `folder`, where no workspace sees it.
    #[must_use]
    pub fn quarantined(&self, folder: &Path) -> Self {
        Self { quarantine: Some(folder.to_owned()), readers: Arc::default(), ..self.clone() }
    }

    /// Packs the objects, if git thinks that due.
    pub fn tidy(&self) -> Result<()> {
        Git::at(&self.root)
            .setting("gc.autoDetach=false")
            .args(["gc", "--auto", "--quiet"])
            .bytes()
            .map(drop)
    }

    /// The branch that is checked out, even if it has no commit yet.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = self.git(["symbolic-ref", "--quiet", "HEAD"]).text_if_any()?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The object that `name` stands for, if any.
    pub fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self
            .git(["rev-parse", "--quiet", "--verify", "--end-of-options", name])
            .text_if_any()?
            .map(Oid))
    }

    /// Where `branch` is, if it exists.
    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// The names of all branches.
    pub fn branches(&self) -> Result<Vec<String>> {
        Ok(self
            .git(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])
            .text()?
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// The commit at which two lines of history parted, if they have one.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        Ok(self.git(["merge-base", &one.0, &other.0]).text_if_any()?.map(Oid))
    }

    /// Whether a branch could be called `name`.
    pub fn is_branch_name(name: &str) -> bool {
        let check =
            Git::at(Path::new("/")).args(["check-ref-format", &format!("refs/heads/{name}")]);
        !name.starts_with('-') && name != "HEAD" && check.bytes().is_ok()
    }

    /// Whether `later` holds `earlier`.
    pub fn is_ancestor(&self, earlier: &Oid, later: &Oid) -> Result<bool> {
        let ask = || self.git(["merge-base", "--is-ancestor", &earlier.0, &later.0]).text_if_any();
        Ok(earlier == later || ask()?.is_some())
    }

    /// The files that differ from `HEAD` or are untracked, below `path` if one is given.
    pub fn uncommitted(&self, path: Option<&str>) -> Result<Vec<String>> {
        let status =
            self.git(["status", "--porcelain", "-z", "--no-renames", "--untracked-files", "--"]);
        let status = status.args(path).bytes()?;
        Ok(records(&status)
            .map(|entry| String::from_utf8_lossy(&entry[3..]).into_owned())
            .collect())
    }

    /// Points the ref `name`, which is no branch, at `commit`, to keep it from git's garbage collection.
    pub fn keep(&self, name: &str, commit: &Oid) -> Result<()> {
        self.git(["update-ref", own(name), &commit.0]).bytes().map(drop)
    }

    /// The same, but only if it is at `old`, or with `None` does not exist. Returns whether it was.
    pub fn keep_if(&self, name: &str, old: Option<&Oid>, commit: &Oid) -> Result<bool> {
        match self.git(["update-ref", own(name), &commit.0, old.map_or("", |old| &old.0)]).bytes() {
            Err(_) if self.resolve(name)?.as_ref() != old => Ok(false),
            updated => updated.map(|_| true),
        }
    }

    /// Deletes refs that [`Self::keep`] made.
    pub fn release(&self, names: &[String]) -> Result<()> {
        let orders: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.git(["update-ref", "--stdin"]).input(orders).bytes().map(drop)
    }

    /// Checks `branch` out.
    pub fn switch(&self, branch: &str) -> Result<()> {
        self.git(["switch", "--quiet", branch]).bytes().map(drop)
    }

    /// Gives `commit`, which another branch holds already, a new branch.
    pub fn start_branch(&self, branch: &str, commit: &Oid) -> Result<()> {
        self.git(["update-ref", &format!("refs/heads/{branch}"), &commit.0, ""]).bytes().map(drop)
    }

    /// Deletes `branch`, unless it has left `tip` or is checked out. Returns whether it did.
    pub fn delete_branch(&self, branch: &str, tip: &Oid) -> Result<bool> {
        let is_there = self.branch_tip(branch)?.as_ref() == Some(tip);
        Ok(is_there && self.git(["branch", "--delete", "--force", branch]).bytes().is_ok())
    }

    /// The untracked files that are neither ignored nor matched by `leave_out`.
    pub fn untracked(&self, leave_out: &[&str]) -> Result<Vec<Vec<u8>>> {
        let list = self.git(["ls-files", "-z", "--others", "--exclude-standard"]);
        let list =
            list.args(leave_out.iter().map(|pattern| format!("--exclude={pattern}"))).bytes()?;
        Ok(records(&list).map(<[u8]>::to_vec).collect())
    }

    /// Every file that git does not track, ignored or not. A folder of such files counts as one.
    pub fn strays(&self) -> Result<Vec<String>> {
        let list = self.git(["ls-files", "-z", "--others", "--directory"]).bytes()?;
        Ok(records(&list).map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }

    /// The addresses with a login, and the tokens of HTTP headers, in git's settings. Those of
    /// the repository's own, and of what that includes, come with their file.
    pub fn credentials_in_config(&self) -> Result<Vec<(Option<PathBuf>, String)>> {
        let listed =
            self.git(["config", "--list", "--show-scope", "--show-origin", "-z"]).bytes()?;
        let fields: Vec<_> = records(&listed).map(String::from_utf8_lossy).collect();
        let credential = |entry: &[std::borrow::Cow<str>]| {
            let (key, value) = entry[2].split_once('\n')?;
            let has_login =
                |text: &&str| text.contains("http") && text.contains("://") && text.contains('@');
            let found = if key.ends_with(".extraheader") {
                value.rsplit(' ').next()
            } else {
                [value, key].into_iter().find(has_login)
            };
            let file = self.root.join(entry[1].strip_prefix("file:")?);
            let is_own = matches!(&*entry[0], "local" | "worktree");
            Some((is_own.then_some(file), found?.to_owned()))
        };
        Ok(fields.chunks_exact(3).filter_map(credential).collect())
    }

    /// Whether the user's checkout ignores `path`.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        let check =
            self.git(["check-ignore", "--quiet", "--", path]).env("GIT_LITERAL_PATHSPECS", "0");
        Ok(check.text_if_any()?.is_some())
    }

    /// Those of the user's hooks `names` that git would run.
    pub fn hooks<'a>(&self, names: &[&'a str]) -> Result<Vec<(&'a str, PathBuf)>> {
        // The last value is the one that keeps hooks away from the engine's own commands.
        let folders = self.git(["config", "--type=path", "--get-all", "core.hooksPath"]).text()?;
        let folder = folders
            .lines()
            .rev()
            .nth(1)
            .map_or(self.git_dir.join("hooks"), |folder| self.root.join(folder));
        let is_program =
            |meta: std::fs::Metadata| meta.is_file() && meta.permissions().mode() & 0o111 != 0;
        let hooks = names.iter().map(|name| (*name, folder.join(name)));
        Ok(hooks.filter(|(_, hook)| hook.metadata().is_ok_and(is_program)).collect())
    }

    /// Removes the locks that a killed git left on the run `id`'s own refs. Its engine calls this.
    pub fn unlock_refs_of(&self, id: &str) -> Result<()> {
        let kept = std::fs::read_dir(self.git_dir.join("refs/autoland").join(id))
            .into_iter()
            .flatten()
            .flatten();
        let branch = self.git_dir.join(format!("refs/heads/autoland/{id}.lock"));
        let mut locks = kept
            .map(|entry| entry.path())
            .chain([branch])
            .filter(|path| path.extension().is_some_and(|e| e == "lock"));
        locks.try_for_each(|lock| crate::folders::remove(&lock))
    }

    /// Gives a branch with no commit its first one, which holds `files` and nothing that is staged.
    pub fn first_commit(&self, files: &[Vec<u8>], message: &str) -> Result<Oid> {
        let tree = if files.is_empty() {
            self.empty_tree()?
        } else {
            self.git(["update-index", "--add", "-z", "--stdin"]).input(files.join(&0)).bytes()?;
            self.git(["write-tree"]).oid()?
        };
        let commit = self.authored_commit(&tree, &[], message)?;
        self.git(["update-ref", "-m", "autoland: first commit", "HEAD", &commit.0, ""]).bytes()?;
        Ok(commit)
    }
}

/// Only [`Repo::move_branch`] moves branches. Every other ref that is written must be autoland's.
fn own(name: &str) -> &str {
    assert!(name.starts_with("refs/autoland/"), "BUG: {name} is not autoland's to move");
    name
}
