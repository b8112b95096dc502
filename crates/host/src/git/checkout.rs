//! A checkout in which a person works on an item.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use autoland_model::ids::Oid;

use super::Repo;

impl Repo {
    /// Makes `folder` a linked worktree at `commit`, on no branch.
    pub fn add_checkout(&self, folder: &Path, commit: &Oid) -> Result<()> {
        let add = self.git(["worktree", "add", "--quiet", "--detach", "--"]);
        add.args([folder.as_os_str(), OsStr::new(&commit.0)]).bytes().map(drop)
    }

    /// A commit of all that is in this checkout, committed or not, but for new files that match
    /// `leave_out`. The checkout's own index stays as it is.
    pub fn snapshot(&self, leave_out: &[&str], index: &Path) -> Result<Oid> {
        let git = |args: &[&str]| self.git(args).env("GIT_INDEX_FILE", index);
        git(&["read-tree", "HEAD"]).bytes()?;
        git(&["add", "--update"]).bytes()?;
        let mut paths = self
            .git(["diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A", "-z"])
            .bytes()?;
        self.untracked(leave_out)?.iter().for_each(|path| paths.extend(path.iter().chain([&0])));
        git(&["update-index", "--add", "--remove", "-z", "--stdin"]).input(paths).bytes()?;
        let head = self.git(["rev-parse", "HEAD"]).oid()?;
        self.commit(&git(&["write-tree"]).oid()?, &[&head], "Work by hand")
    }
}
