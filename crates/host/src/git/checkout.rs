//! A checkout in which a person works on an item.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use autoland_model::ids::Oid;

use super::Repo;

impl Repo {
    /// Makes `folder` a linked worktree at `commit`, on no branch, even if an earlier one there was deleted by hand.
    pub fn add_checkout(&self, folder: &Path, commit: &Oid) -> Result<()> {
        let add = self.git(["worktree", "add", "--quiet", "--force", "--detach", "--"]);
        add.args([folder.as_os_str(), OsStr::new(&commit.0)]).bytes().map(drop)
    }

    /// A commit of all that is in this checkout, committed or not, but for new files that match
    /// `leave_out`. The checkout's own index stays as it is.
    pub fn snapshot(&self, leave_out: &[&str], index: &Path) -> Result<Oid> {
        let head = self.git(["rev-parse", "HEAD"]).oid()?;
        self.commit(&self.working_tree(leave_out, index)?, &[&head], "Work by hand")
    }
}
