//! Reads commits with their messages.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use autoland_model::ids::Oid;
use autoland_model::verification::Commit;

use super::Repo;

impl Repo {
    /// Every path that one of `commits` changes.
    pub fn changed_by(&self, commits: &[Oid]) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for commit in commits {
            let changes = self.differences(&Oid(format!("{commit}^")), commit)?;
            paths.extend(changes.iter().map(|it| it.name()));
        }
        Ok(paths)
    }

    /// The commits that `tip` has and `base` lacks, parents first.
    pub fn commits_between(&self, base: &Oid, tip: &Oid) -> Result<Vec<Commit>> {
        self.commits(&[&format!("^{base}"), &tip.0])
    }

    /// The commits of `tip`'s history whose message holds `text`, parents first.
    pub fn commits_saying(&self, text: &str, tip: &Oid) -> Result<Vec<Commit>> {
        self.commits(&["--fixed-strings", &format!("--grep={text}"), &tip.0])
    }

    /// One commit.
    pub fn read_commit(&self, id: &Oid) -> Result<Commit> {
        self.commits(&["--max-count=1", &id.0])?.pop().context("git listed no commit")
    }

    /// Whether `commit` has parents that a shallow clone left out.
    pub fn lacks_parents(&self, commit: &Commit) -> Result<bool> {
        if !commit.parents.is_empty() {
            return Ok(false);
        }
        let stored = self.git(["cat-file", "commit", &commit.id.0]).text()?;
        Ok(stored.lines().nth(1).is_some_and(|line| line.starts_with("parent ")))
    }

    /// Whether this clone holds only the latest part of the history.
    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.git(["rev-parse", "--is-shallow-repository"]).text()? == "true")
    }

    fn commits(&self, which: &[&str]) -> Result<Vec<Commit>> {
        let list = self.git(["rev-list", "--topo-order", "--reverse", "--no-commit-header"]);
        // git ends a message at its first NUL, so no message can forge a record.
        let list = list.args(["--encoding=UTF-8", "--format=%x00%H %T %P%n%B"]);
        let printed = list.args(which).args(["--"]).text()?;
        let commit = |record: &str| {
            let (ids, message) = record.split_once('\n').unwrap_or((record, ""));
            let mut ids = ids.split_whitespace().map(|id| Oid(id.to_owned()));
            let (id, tree) = (ids.next()?, ids.next()?);
            Some(Commit { id, tree, parents: ids.collect(), message: message.to_owned() })
        };
        let commits = printed.split('\0').skip(1).map(commit);
        commits.collect::<Option<_>>().context("git listed commits in an unknown form")
    }
}
