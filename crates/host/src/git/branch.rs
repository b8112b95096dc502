//! The one function that moves a branch.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use autoland_model::ids::Oid;
use autoland_model::ledger::Tested;

use super::{Difference, Git, Repo, records};
use crate::process::was_caught_starting;

/// What came of an attempt to move a branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Moved {
    /// The branch is at the new commit, and so is its checkout if it has one.
    Done,
    /// The branch was not where the caller thought. Nothing was changed.
    Stale,
    /// Nothing was changed, because of this.
    Obstructed(Obstruction),
}

/// What keeps a checked-out branch from moving.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstruction {
    /// These files have uncommitted edits, and would change.
    Edits(Vec<String>),
    /// These untracked or ignored files would be overwritten.
    Untracked(Vec<String>),
    /// A merge, a rebase or another git command is under way.
    Busy(String),
}

impl Repo {
    /// Moves `branch` from `from` (`None` if it must not exist yet) to `to`, whose tree must be
    /// the one that was tested. If the branch is checked out, the files follow, and uncommitted
    /// edits stay. So do those to the files that `spares`, even though the move changes them: the
    /// caller brings them up to date. It can be repeated after a kill at any point.
    pub fn move_branch(
        &self,
        branch: &str,
        from: Option<&Oid>,
        to: &Oid,
        tested: &Tested,
        spares: &dyn Fn(&str) -> bool,
    ) -> Result<Moved> {
        ensure!(self.tree_of(to)? == *tested.tree(), "BUG: {to} is not the tree that was tested");
        let name = format!("refs/heads/{branch}");
        if self.is_being_rebased(&name) {
            return Ok(Moved::Obstructed(Obstruction::Busy(format!(
                "a rebase of {branch} is under way"
            ))));
        }
        let order = match from {
            Some(from) => format!("update {name} {to} {from}"),
            None => format!("create {name} {to}"),
        };
        // The prepared transaction holds the ref's lock while the files change, so that no commit
        // of the user's can come in between. If we die, git sees the pipe close and lets go.
        let mut update = self.git(["update-ref", "-m", "autoland: land", "--stdin"]).spawn()?;
        let mut orders = update.stdin.take().expect("it is piped");
        let mut replies = BufReader::new(update.stdout.take().expect("it is piped")).lines();
        // If git has stopped reading, its exit says why.
        let _ = orders.write_all(format!("start\n{order}\nprepare\n").as_bytes());
        let is_prepared =
            replies.by_ref().map_while(Result::ok).any(|reply| reply == "prepare: ok");
        let obstruction = match from.filter(|_| is_prepared) {
            Some(from) => self.update_checkout(&name, from, to, spares),
            None => Ok(None),
        };
        if is_prepared && matches!(obstruction, Ok(None)) {
            orders.write_all(b"commit\n")?;
        }
        drop(orders);
        let ended = update.wait_with_output()?;
        if let Some(obstruction) = obstruction? {
            return Ok(Moved::Obstructed(obstruction));
        }
        if ended.status.success() {
            return Ok(Moved::Done);
        } else if was_caught_starting(ended.status) {
            return self.move_branch(branch, from, to, tested, spares);
        }
        match self.branch_tip(branch)? {
            Some(now) if now == *to => Ok(Moved::Done),
            now if now.as_ref() != from => Ok(Moved::Stale),
            _ => bail!("cannot move {branch}: {}", String::from_utf8_lossy(&ended.stderr).trim()),
        }
    }

    fn is_being_rebased(&self, name: &str) -> bool {
        let linked =
            std::fs::read_dir(self.git_dir.join("worktrees")).into_iter().flatten().flatten();
        let mut git_dirs = linked.map(|entry| entry.path()).chain([self.git_dir.clone()]);
        git_dirs.any(|git_dir| {
            let head_name =
                |kind: &str| std::fs::read_to_string(git_dir.join(kind).join("head-name"));
            ["rebase-merge", "rebase-apply"]
                .into_iter()
                .any(|kind| head_name(kind).is_ok_and(|n| n.trim() == name))
        })
    }

    fn checkout_of(&self, name: &str) -> Result<Option<PathBuf>> {
        let listed = self.git(["worktree", "list", "--porcelain", "-z"]).bytes()?;
        let mut folder = None;
        for record in records(&listed) {
            if let Some(path) = record.strip_prefix(b"worktree ") {
                folder = Some(PathBuf::from(OsStr::from_bytes(path)));
            } else if record.strip_prefix(b"branch ") == Some(name.as_bytes()) {
                // With a separate git directory, git lists that in place of the main checkout.
                let folder = folder
                    .map(|folder| if folder == self.git_dir { self.root.clone() } else { folder });
                return Ok(folder.filter(|folder| folder.exists()));
            }
        }
        Ok(None)
    }

    fn update_checkout(
        &self,
        name: &str,
        from: &Oid,
        to: &Oid,
        spares: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Obstruction>> {
        let Some(checkout) = self.checkout_of(name)? else { return Ok(None) };
        let git = |args: &[&str]| Git::at(&checkout).args(args);
        for (head, what) in [
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ] {
            if git(&["rev-parse", "--quiet", "--verify", head]).text_if_any()?.is_some() {
                return Ok(Some(Obstruction::Busy(format!("a {what} is under way"))));
            }
        }
        if let Err(error) = git(&["update-index", "--refresh"]).output(1) {
            return Ok(Some(Obstruction::Busy(error.to_string())));
        }
        let changes = self.differences(from, to)?;
        let listed = |args: &[&str]| -> Result<HashSet<Vec<u8>>> {
            Ok(records(&git(args).bytes()?).map(<[u8]>::to_vec).collect())
        };
        let (tracked, unstaged) =
            (listed(&["ls-files", "-z"])?, listed(&["diff-files", "--name-only", "-z"])?);
        let staged = listed(&["diff-index", "--cached", "--name-only", "-z", &from.0])?;
        let is_file = |path: &[u8]| {
            checkout
                .join(OsStr::from_bytes(path))
                .symlink_metadata()
                .is_ok_and(|meta| !meta.is_dir())
        };
        let index_has = |change: &Difference| {
            git(&["rev-parse", &format!(":{}", change.name())]).oid().ok().as_ref()
                == change.new.as_ref().map(|new| &new.oid)
        };
        let (mut arrived, mut edits, mut untracked) = (Vec::new(), Vec::new(), Vec::new());
        // git would overwrite an ignored file without a word, so it is not left to judge.
        for change in changes.iter().filter(|c| {
            is_file(&c.path) && (unstaged.contains(&c.path) || !tracked.contains(&c.path))
        }) {
            let content =
                git(&["hash-object", "--"]).args([OsStr::from_bytes(&change.path)]).oid().ok();
            // An update that was cut short has written some files already.
            let has_arrived =
                content.is_some() && content.as_ref() == change.new.as_ref().map(|new| &new.oid);
            let is_spared = checkout == self.root && spares(&change.name());
            if let Some(new) = change
                .new
                .as_ref()
                .filter(|_| (has_arrived || is_spared) && !staged.contains(&change.path))
            {
                // git leaves a file alone whose entry in the index is the new one already.
                arrived.extend(
                    [format!("{} {}\t", new.mode, new.oid).as_bytes(), &change.path, b"\0"]
                        .concat(),
                );
            } else if is_spared && index_has(change) {
                // An earlier attempt got this far.
            } else if tracked.contains(&change.path) {
                edits.push(change.name());
            } else {
                untracked.push(change.name());
            }
        }
        match (untracked.is_empty(), edits.is_empty()) {
            (false, _) => return Ok(Some(Obstruction::Untracked(untracked))),
            (_, false) => return Ok(Some(Obstruction::Edits(edits))),
            _ if arrived.is_empty() => {}
            _ => drop(git(&["update-index", "-z", "--index-info"]).input(arrived).bytes()?),
        }
        // This checks every file before it changes any.
        let Err(error) = git(&["read-tree", "-m", "-u", &from.0, &to.0]).bytes() else {
            return Ok(None);
        };
        let edits: Vec<_> = changes
            .iter()
            .filter(|change| staged.contains(&change.path))
            .map(Difference::name)
            .collect();
        Ok(Some(if edits.is_empty() {
            Obstruction::Busy(error.to_string())
        } else {
            Obstruction::Edits(edits)
        }))
    }
}
