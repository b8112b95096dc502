//! The user's checkout as it is, with nothing of theirs changed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use autoland_model::ids::Oid;
use fs_err as fs;

use super::Repo;

impl Repo {
    /// The tree of the checkout's files, committed or not, less ignored ones and `litter`.
    /// `index` is a new file, which takes the place of the user's own.
    pub fn working_tree(&self, litter: &[&str], index: &Path) -> Result<Oid> {
        let place = self.git(["rev-parse", "--path-format=absolute", "--git-path", "index"]);
        let place = place.bytes()?;
        let theirs = Path::new(OsStr::from_bytes(place.trim_ascii_end()));
        if let Ok(written) = theirs.metadata().and_then(|meta| meta.modified()) {
            fs::copy(theirs, index)?;
            // By the index's own time, git knows which files it must read to see a change.
            fs::File::open(index)?.file().set_modified(written)?;
        }
        let git = |args: &[&str]| self.git(args).env("GIT_INDEX_FILE", index);
        git(&["add", "--update"]).bytes()?;
        let mut new = self.untracked(litter)?;
        // A folder in the list is another repository, such as a worktree of the agent's.
        new.retain(|path| !path.ends_with(b"/"));
        git(&["update-index", "--add", "-z", "--stdin"]).input(new.join(&0)).bytes()?;
        git(&["write-tree"]).oid()
    }
}
