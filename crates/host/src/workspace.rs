//! A folder that a step works in: a private repository that borrows the user's objects.
//! See "Workspaces" in the design notes.

use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use autoland_model::ids::Oid;
use fs_err as fs;

use crate::folders::{make_accessible, remove};
use crate::git::{Git, Repo, records};

/// The engine's index stands alone, and must cover every file, whatever the user's own does.
const INDEX_SETTINGS: [&str; 7] = [
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
];

/// What a checkout leaves of the files that the commit lacks.
#[derive(Clone, Copy, Debug)]
pub enum Keep<'a> {
    /// Only what matches these patterns.
    Only(&'a [&'a str]),
    /// Those, and whatever the project ignores.
    AlsoIgnored(&'a [&'a str]),
}

/// One pooled workspace. Its `.git` is for the agent to look at; the engine never runs git in it.
#[derive(Clone, Debug)]
pub struct Workspace {
    repo: Repo,
    folder: PathBuf,
    index: PathBuf,
    holds: Arc<Mutex<Holds>>,
}

/// What is known of a workspace's tracked files. It spares a checkout its look at every one.
#[derive(Debug, Default)]
enum Holds {
    #[default]
    Unknown,
    /// They are this tree's, and no step has had the chance to change them.
    Exactly(Oid),
    /// They were this tree's before the latest step.
    Perhaps(Oid),
}

impl Workspace {
    /// The workspace in `folder`, which need not exist yet.
    pub fn new(repo: &Repo, folder: PathBuf) -> Self {
        Self {
            repo: repo.clone(),
            index: folder.with_extension("index"),
            folder,
            holds: Arc::default(),
        }
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Whether it has been checked out, and is still there.
    pub fn exists(&self) -> bool {
        self.folder.is_dir() && self.index.is_file()
    }

    fn holds(&self) -> MutexGuard<'_, Holds> {
        self.holds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Must be called before anything but the engine can write to it.
    pub fn expect_edits(&self) {
        let mut holds = self.holds();
        if let Holds::Exactly(tree) = &*holds {
            *holds = Holds::Perhaps(tree.clone());
        }
    }

    fn git(&self, args: &[&str]) -> Git {
        let git =
            INDEX_SETTINGS.iter().fold(Git::at(&self.folder), |git, setting| git.setting(setting));
        let git = git.env("GIT_DIR", self.repo.git_dir()).env("GIT_WORK_TREE", &self.folder);
        git.env("GIT_INDEX_FILE", &self.index).args(args)
    }

    /// Runs `attempt` again after undoing what commonly makes it fail: a lock that a killed git
    /// left behind, or files that a step made unreadable.
    fn insist<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        attempt().or_else(|_| {
            remove(&self.index.with_extension("index.lock"))?;
            make_accessible(&self.folder)?;
            attempt()
        })
    }

    /// Makes the files those of `commit`, touching only the ones that differ. `tags` name other
    /// commits for whoever runs git there.
    pub fn check_out(&self, commit: &Oid, tags: &[(&str, &Oid)], keep: Keep) -> Result<()> {
        let tree = self.repo.tree_of(commit)?;
        let known = Cell::new(match std::mem::take(&mut *self.holds()) {
            Holds::Exactly(known) if self.exists() => Some(known),
            _ => None,
        });
        fs::create_dir_all(&self.folder)?;
        let (flags, patterns) = match keep {
            Keep::Only(patterns) => ("-ffdxq", patterns),
            Keep::AlsoIgnored(patterns) => ("-ffdq", patterns),
        };
        self.insist(|| {
            // Given the old tree too, git looks only at the files that differ between the two.
            let known = known.take().map(|known| known.0);
            let is_same = known.as_ref() == Some(&tree.0);
            if !is_same {
                self.git(&["read-tree", "--reset", "-u"]).args(known).args([&tree.0]).bytes()?;
            }
            // Whatever a snapshot has left out is ignored, or is litter.
            if !is_same || matches!(keep, Keep::Only(_)) {
                let spared = patterns.iter().flat_map(|pattern| ["-e", pattern]);
                self.git(&["clean", flags]).args(spared).bytes()?;
            }
            self.write_repository(commit, tags, patterns)
        })?;
        *self.holds() = Holds::Exactly(tree);
        self.check_out_submodules(keep)
    }

    /// Each submodule that the user has checked out becomes a workspace that borrows its objects.
    fn check_out_submodules(&self, keep: Keep) -> Result<()> {
        if !self.folder.join(".gitmodules").exists() {
            return Ok(());
        }
        let listed = self
            .git(&["ls-files", "-z", "--format=%(objectmode) %(objectname) %(path)"])
            .bytes()?;
        for entry in records(&listed).filter_map(|entry| entry.strip_prefix(b"160000 ")) {
            let (commit, path) =
                entry.split_at(entry.iter().position(|byte| *byte == b' ').unwrap_or(0));
            let (commit, path) = (Oid(String::from_utf8_lossy(commit).into_owned()), &path[1..]);
            let theirs = self.repo.root().join(OsStr::from_bytes(path));
            let repo = if theirs.join(".git").exists() { Repo::discover(&theirs)? } else { None };
            let Some(repo) = repo.filter(|_| !self.has_link_above(&self.at(path).join(".git")))
            else {
                continue;
            };
            let name: String = path.iter().map(|byte| format!("{byte:02x}")).collect();
            let index = self.index.with_extension("modules").join(name).with_extension("index");
            fs::create_dir_all(self.index.with_extension("modules"))?;
            let checked_out =
                Self { index, ..Self::new(&repo, self.at(path)) }.check_out(&commit, &[], keep);
            checked_out.with_context(|| {
                format!(
                    "cannot check out the submodule {}; try `git submodule update`",
                    theirs.display()
                )
            })?;
        }
        Ok(())
    }

    /// Adds a file, unless the checkout has one there: what a commit holds is what gets checked.
    /// The engine has no sandbox, so it follows no link that a step may have put in the way.
    pub fn provide(
        &self,
        path: &Path,
        write: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> Result<()> {
        let path = self.folder.join(path);
        if path.symlink_metadata().is_ok() || self.has_link_above(&path) {
            return Ok(());
        }
        fs::create_dir_all(path.parent().expect("it is in the workspace"))?;
        Ok(write(&path)?)
    }

    fn has_link_above(&self, path: &Path) -> bool {
        path.ancestors().skip(1).take_while(|folder| *folder != self.folder).any(Path::is_symlink)
    }

    /// A handful of small files, written afresh so that nothing an earlier step put there survives.
    fn write_repository(&self, head: &Oid, tags: &[(&str, &Oid)], ignored: &[&str]) -> Result<()> {
        let git_dir = self.folder.join(".git");
        remove(&git_dir)?;
        for folder in ["objects/info", "refs/heads", "refs/tags", "info"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        let format = match head.0.len() {
            64 => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256",
            _ => "repositoryformatversion = 0",
        };
        let config = format!(
            "[core]\n{format}\n[user]\nname = agent\nemail = agent@localhost\n[commit]\ngpgSign = false\n[gc]\nauto = 0\n"
        );
        fs::write(git_dir.join("config"), config)?;
        fs::write(git_dir.join("HEAD"), "ref: refs/heads/work\n")?;
        fs::write(git_dir.join("refs/heads/work"), format!("{head}\n"))?;
        for (name, commit) in tags {
            fs::write(git_dir.join("refs/tags").join(name), format!("{commit}\n"))?;
        }
        let objects = self.repo.git_dir().join("objects");
        fs::write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        fs::write(git_dir.join("info/exclude"), ignored.join("\n"))?;
        fs::copy(&self.index, git_dir.join("index"))?;
        // git takes a file that is no older than the index for possibly changed; keep that true.
        fs::File::open(git_dir.join("index"))?
            .file()
            .set_modified(fs::metadata(&self.index)?.modified()?)?;
        let shallow = self.repo.git_dir().join("shallow");
        if shallow.exists() {
            fs::copy(shallow, git_dir.join("shallow"))?;
        }
        Ok(())
    }

    /// The tree of what the folder holds now, committed or not, less ignored files and `litter`.
    ///
    /// `git add` would do, but it runs git inside any repository that it finds there, with that
    /// repository's configuration.
    pub fn snapshot(&self, litter: &[&str]) -> Result<Oid> {
        let tree = self.insist(|| {
            let listed = self.list_changes(litter)?;
            let (present, absent): (Vec<&[u8]>, Vec<&[u8]>) = records(&listed)
                .filter(|path| !self.at(path).join(".git").exists())
                .partition(|path| self.holds_file(path));
            for (paths, flags) in
                [(absent, &["--force-remove"][..]), (present, &["--add", "--replace"])]
            {
                if !paths.is_empty() {
                    self.git(&["update-index"])
                        .args(flags)
                        .args(["-z", "--stdin"])
                        .input(paths.join(&0))
                        .bytes()?;
                }
            }
            self.git(&["write-tree"]).oid()
        })?;
        *self.holds() = Holds::Exactly(tree.clone());
        Ok(tree)
    }

    /// The files of the checked-out commit that have been changed or removed since.
    pub fn modified(&self) -> Result<Vec<String>> {
        // This goes by each file's size, times and mode, on several threads, and reads few.
        let touched = ["diff-files", "--quiet", "--ignore-submodules"];
        if self.git(&touched).text_if_any().is_ok_and(|untouched| untouched.is_some()) {
            let mut holds = self.holds();
            if let Holds::Perhaps(tree) = &*holds {
                *holds = Holds::Exactly(tree.clone());
            }
            return Ok(Vec::new());
        }
        let listed = self.insist(|| self.git(&["ls-files", "-z", "--modified"]).bytes())?;
        Ok(records(&listed).map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }

    /// The plain files that are new or changed, less ignored ones and `litter`. Unlike a snapshot,
    /// this puts nothing into git.
    pub fn written(&self, litter: &[&str]) -> Result<Vec<String>> {
        let listed = self.insist(|| self.list_changes(litter))?;
        let files =
            records(&listed).filter(|path| self.holds_file(path) && !self.at(path).is_symlink());
        Ok(files.filter_map(|path| String::from_utf8(path.to_vec()).ok()).collect())
    }

    fn list_changes(&self, litter: &[&str]) -> Result<Vec<u8>> {
        loop {
            let list =
                self.git(&["ls-files", "-z", "--others", "--modified", "--exclude-standard"]);
            let listed =
                list.args(litter.iter().map(|pattern| format!("--exclude={pattern}"))).bytes()?;
            // Project generators run `git init` in new folders. Their files are the work.
            let nested: Vec<_> = records(&listed).filter(|path| path.ends_with(b"/")).collect();
            let nested: Vec<_> = nested
                .iter()
                .map(|path| self.at(path).join(".git"))
                .filter(|p| p.exists())
                .collect();
            if nested.is_empty() {
                return Ok(listed);
            }
            nested.iter().try_for_each(|git_dir| remove(git_dir))?;
        }
    }

    fn at(&self, path: &[u8]) -> PathBuf {
        self.folder.join(OsStr::from_bytes(path))
    }

    fn holds_file(&self, path: &[u8]) -> bool {
        let path = self.at(path);
        path.symlink_metadata().is_ok_and(|meta| meta.is_file() || meta.is_symlink())
            && !self.has_link_above(&path)
    }
}
