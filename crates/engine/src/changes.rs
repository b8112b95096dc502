//! Describes the files that differ between two trees, for the guard to judge.

use anyhow::Result;
use autoland_checks::Material;
use autoland_host::git::{Difference, Entry, Repo};
use autoland_host::workspace::Workspace;
use autoland_model::check::{Check, Touch};
use autoland_model::guard::Change;
use autoland_model::ids::Oid;
use autoland_model::secrets::Secrets;

use crate::CONFIG_FILE;
use crate::files::OWN_FOLDER;

/// Each file that went is compared with each that came.
const MOST_MOVES: usize = 60;

/// Knows what is test material and what is protected, in one run.
pub(crate) struct Inspector<'a> {
    repo: &'a Repo,
    material: Material,
    work_file: Option<&'a str>,
    secrets: &'a Secrets,
}

impl<'a> Inspector<'a> {
    pub(crate) fn new(
        repo: &'a Repo,
        checks: &[Check],
        test_paths: &[String],
        work_file: Option<&'a str>,
        secrets: &'a Secrets,
    ) -> Result<Self> {
        Ok(Self { repo, material: Material::new(checks, test_paths)?, work_file, secrets })
    }

    pub(crate) fn changes(&self, old: &Oid, new: &Oid) -> Result<Vec<Change>> {
        let differences = self.repo.differences(old, new)?;
        let describe = |difference: &Difference| {
            let read =
                |entry: &Option<_>| entry.as_ref().map(|entry| self.repo.read(entry)).transpose();
            let (old, new, path) =
                (read(&difference.old)?, read(&difference.new)?, difference.name());
            let markers =
                |content: &Option<Vec<u8>>| content.as_deref().map_or(0, conflict_markers);
            let [was, is] = [&old, &new]
                .map(|content| String::from_utf8_lossy(content.as_deref().unwrap_or_default()));
            Ok(Change {
                adds_secret: self.secrets.are_added(&was, &is),
                leads_outside: difference.new.as_ref().is_some_and(Entry::is_link)
                    && leads_outside(&path, &is),
                touch: self.material.touch(&path, old.as_deref(), new.as_deref()),
                protected: self.is_protected(&path),
                adds_markers: markers(&new) > markers(&old),
                may_add_check: autoland_checks::may_add_check(&path),
                path,
            })
        };
        let mut changes = differences.iter().map(describe).collect::<Result<Vec<_>>>()?;
        self.follow_moves(&differences, &mut changes);
        Ok(changes)
    }

    /// Source that moves to a new file takes its inline tests with it, and that is no change to them.
    fn follow_moves(&self, differences: &[Difference], changes: &mut [Change]) {
        let mixed = |wanted: fn(&Difference) -> bool| -> Vec<usize> {
            let is_mixed = |at: &usize| {
                wanted(&differences[*at]) && changes[*at].touch.tests && changes[*at].touch.source
            };
            (0..changes.len()).filter(is_mixed).take(MOST_MOVES).collect()
        };
        let (mut gone, added) = (mixed(|it| it.old.is_some()), mixed(|it| it.old.is_none()));
        for to in added {
            if gone.is_empty() {
                break;
            }
            let read =
                |entry: &Option<Entry>| entry.as_ref().and_then(|entry| self.repo.read(entry).ok());
            let new = read(&differences[to].new);
            let has_same_tests = |from: &usize| {
                let (was, is) = (read(&differences[*from].old), read(&differences[*from].new));
                let differ = |old: Option<&[u8]>, new: Option<&[u8]>| {
                    self.material.touch(&changes[to].path, old, new).tests
                };
                !differ(was.as_deref(), new.as_deref())
                    && (is.is_none() || !differ(None, is.as_deref()))
            };
            if let Some(at) = gone.iter().position(has_same_tests) {
                for moved in [gone.remove(at), to] {
                    changes[moved].touch = Touch { source: true, ..Touch::default() };
                }
            }
        }
    }

    /// Whether the file at `path` is test material by its name alone.
    pub(crate) fn is_test_file(&self, path: &str) -> bool {
        self.material.touch(path, Some(b"text"), None).tests
    }

    /// Whether the file at `path` is a test runner's script or settings.
    pub(crate) fn steers_tests(&self, path: &str) -> bool {
        self.material.touch(path, None, Some(b"")).alters_tests
    }

    /// The test material that differs in `workspace` from `commit`, which was checked out there.
    pub(crate) fn rewritten_tests(
        &self,
        workspace: &Workspace,
        commit: &Oid,
    ) -> Result<Vec<String>> {
        let mut rewritten = Vec::new();
        for path in workspace.modified()? {
            let Some(entry) = self.repo.entry(commit, &path)?.filter(Entry::is_file) else {
                continue;
            };
            let now = Some(workspace.path().join(&path))
                .filter(|file| file.is_file())
                .and_then(|file| std::fs::read(file).ok());
            if self.material.touch(&path, Some(&self.repo.read(&entry)?), now.as_deref()).tests {
                rewritten.push(path);
            }
        }
        Ok(rewritten)
    }

    /// Letter case is ignored, as it is by the file system of a Mac.
    fn is_protected(&self, path: &str) -> bool {
        let top = path.split('/').next().unwrap_or(path);
        [CONFIG_FILE, OWN_FOLDER].iter().any(|name| top.eq_ignore_ascii_case(name))
            || self.work_file.is_some_and(|file| crate::work_file::includes(file, path))
    }
}

/// Whether a link at `path` to `target` leaves the repository. A `..` that follows a name could
/// climb out through another link, so it counts as leaving.
fn leads_outside(path: &str, target: &str) -> bool {
    let climbs = target
        .split('/')
        .take_while(|part| ["..", "."].contains(part))
        .filter(|part| *part == "..")
        .count();
    target.starts_with('/')
        || climbs > path.matches('/').count()
        || target.split('/').filter(|part| *part == "..").count() > climbs
}

fn conflict_markers(content: &[u8]) -> usize {
    let lines = content.split(|byte| *byte == b'\n');
    // A closing marker on its own could be a quotation in Markdown, unless it names a commit.
    let closes = |line: &[u8]| {
        line.strip_prefix(b">>>>>>> ")
            .and_then(|rest| rest.get(..40))
            .is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
    };
    lines.filter(|line| line.starts_with(b"<<<<<<< ") || closes(line)).count()
}

/// `tree`, with the files at `paths` as `source` has them.
pub(crate) fn take_files(repo: &Repo, tree: &Oid, source: &Oid, paths: &[&str]) -> Result<Oid> {
    let differences = repo.differences(tree, source)?;
    let wanted: std::collections::HashSet<_> = paths.iter().copied().collect();
    let edits = differences.iter().filter(|difference| wanted.contains(difference.name().as_str()));
    let edits: Vec<_> =
        edits.map(|difference| (&difference.path[..], difference.new.clone())).collect();
    repo.edit_tree(tree, &edits)
}
