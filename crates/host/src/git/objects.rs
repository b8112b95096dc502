//! Reads and makes trees and commits, with no checkout.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use autoland_model::ids::Oid;

use super::{Git, Repo, records};

const FOLDER: &str = "040000";
const SUBMODULE: &str = "160000";
const STAND_IN: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "autoland"),
    ("GIT_AUTHOR_EMAIL", "autoland@localhost"),
    ("GIT_COMMITTER_NAME", "autoland"),
    ("GIT_COMMITTER_EMAIL", "autoland@localhost"),
];

/// What git knows about the user.
#[derive(Clone, Copy, Debug)]
pub(super) struct Author {
    is_known: bool,
    signs: bool,
}

/// What a tree holds under one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// git's mode, in octal.
    pub mode: String,
    /// The object.
    pub oid: Oid,
}

impl Entry {
    /// An ordinary file with the content `oid`.
    pub fn file(oid: Oid, is_executable: bool) -> Self {
        Self { mode: if is_executable { "100755" } else { "100644" }.into(), oid }
    }

    /// Whether it is an ordinary file.
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    /// Whether it is a folder.
    pub fn is_folder(&self) -> bool {
        self.mode == FOLDER
    }

    /// Whether it is a symbolic link.
    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    fn kind(&self) -> &'static str {
        match self.mode.as_str() {
            FOLDER => "tree",
            SUBMODULE => "commit",
            _ => "blob",
        }
    }
}

/// One path that differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The path, which need not be UTF-8.
    pub path: Vec<u8>,
    /// What the first tree has there.
    pub old: Option<Entry>,
    /// What the second has.
    pub new: Option<Entry>,
}

impl Difference {
    /// The path as text.
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

/// The result of a merge. Conflicted files hold markers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merge {
    /// The merged tree.
    pub tree: Oid,
    /// The paths in conflict.
    pub conflicts: Vec<String>,
}

impl Repo {
    /// A commit for the engine's own use.
    pub fn commit(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        self.commit_tree(tree, parents, message, true, "--no-gpg-sign")
    }

    /// A commit for the user's history: in their name if git knows it, and signed if they sign.
    pub fn authored_commit(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let Author { is_known, signs } = *self.author.get_or_init(|| Author {
            is_known: self.git(["var", "GIT_COMMITTER_IDENT"]).bytes().is_ok(),
            signs: self
                .git(["config", "--type=bool", "commit.gpgSign"])
                .text()
                .is_ok_and(|on| on == "true"),
        });
        self.commit_tree(
            tree,
            parents,
            message,
            !is_known,
            if signs { "--gpg-sign" } else { "--no-gpg-sign" },
        )
    }

    fn commit_tree(
        &self,
        tree: &Oid,
        parents: &[&Oid],
        message: &str,
        stand_in: bool,
        sign: &str,
    ) -> Result<Oid> {
        let git = self
            .git(["commit-tree", sign, &tree.0])
            .args(parents.iter().flat_map(|p| ["-p", &p.0]));
        let git = STAND_IN
            .iter()
            .filter(|_| stand_in)
            .fold(git, |git, (name, value)| git.env(name, value));
        // Nobody is there to type a passphrase, and git would wait for one for ever.
        git.env("SSH_ASKPASS_REQUIRE", "force").input(message).oid()
    }

    /// Merges two commits.
    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        let git = Git::at(self.root()).setting("merge.conflictStyle=merge");
        let merge = git.args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let printed = merge.args([&ours.0, &theirs.0]).output(1)?;
        let mut fields =
            records(&printed.stdout).map(|field| String::from_utf8_lossy(field).into_owned());
        let complaint =
            || format!("`git merge-tree` failed: {}", String::from_utf8_lossy(&printed.stderr));
        let tree = Oid(fields.next().with_context(complaint)?);
        let mut conflicts: Vec<String> = fields.collect();
        if conflicts.is_empty() && !printed.status.success() {
            // Some conflicts, such as a folder that one side split in two, name no file.
            conflicts.push("(renamed folders)".into());
        }
        Ok(Merge { tree, conflicts })
    }

    /// Applies the change from `base` to `work` to the tree `onto`, whatever their histories.
    pub fn transplant(&self, base: &Oid, work: &Oid, onto: &Oid) -> Result<Merge> {
        if self.tree_of(base)? == *onto {
            return Ok(Merge { tree: self.tree_of(work)?, conflicts: Vec::new() });
        }
        // A stand-in whose parent is `base` makes that the merge base, also before git 2.40.
        self.merge(&self.commit(onto, &[base], "What has landed")?, work)
    }

    /// The files that differ between two trees or commits.
    pub fn differences(&self, old: &Oid, new: &Oid) -> Result<Vec<Difference>> {
        if old == new {
            return Ok(Vec::new());
        }
        let diff = self.git(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"]);
        // git would first read the user's index, which takes longer than the rest and is not used.
        let printed = diff.env("GIT_INDEX_FILE", "").args([&old.0, &new.0]).bytes()?;
        let fields: Vec<&[u8]> = records(&printed).collect();
        let difference = |pair: &[&[u8]]| {
            let header = String::from_utf8_lossy(&pair[0][1..]);
            let words: Vec<&str> = header.split(' ').collect();
            let side = |at: usize| {
                (words[at] != "000000")
                    .then(|| Entry { mode: words[at].into(), oid: Oid(words[at + 2].into()) })
            };
            Difference { path: pair[1].to_vec(), old: side(0), new: side(1) }
        };
        Ok(fields.chunks_exact(2).map(difference).collect())
    }

    /// The change from `old` to `new` as a patch, with `context` lines around each hunk.
    pub fn patch(&self, old: &Oid, new: &Oid, context: usize) -> Result<String> {
        self.patch_without(old, new, context, &[])
    }

    /// The same, less the files that match the globs `left_out`.
    pub fn patch_without(
        &self,
        old: &Oid,
        new: &Oid,
        context: usize,
        left_out: &[&str],
    ) -> Result<String> {
        let diff =
            self.git(["diff-tree", "--patch", "--find-renames", "--no-color", "--no-ext-diff"]);
        let diff = diff.args([&format!("--unified={context}"), &old.0, &new.0]).args(["--"]);
        diff.env("GIT_LITERAL_PATHSPECS", "0")
            .args(left_out.iter().map(|glob| format!(":(top,exclude,glob){glob}")))
            .text()
    }

    /// The lines added and removed in each file.
    pub fn diffstat(&self, old: &Oid, new: &Oid) -> Result<String> {
        self.git(["diff-tree", "-r", "--stat=100,70,60", "--find-renames", &old.0, &new.0]).text()
    }

    /// How many lines each changed file adds and removes, less the files that the user's
    /// `.gitattributes` calls generated. A file that only moves counts nothing.
    pub fn changed_lines(&self, old: &Oid, new: &Oid) -> Result<Vec<(String, usize)>> {
        let printed = self
            .git(["diff-tree", "-r", "-z", "--numstat", "--find-renames", &old.0, &new.0])
            .bytes()?;
        let mut fields = records(&printed).map(String::from_utf8_lossy);
        let mut counts = Vec::new();
        while let Some(field) = fields.next() {
            let parts: Vec<&str> = field.splitn(3, '\t').collect();
            let path = if parts[2].is_empty() {
                fields.nth(1).unwrap_or_default().into_owned()
            } else {
                parts[2].to_owned()
            };
            counts.push((
                path,
                parts[..2].iter().filter_map(|count| count.parse::<usize>().ok()).sum(),
            ));
        }
        let paths: String = counts.iter().map(|(path, _)| format!("{path}\0")).collect();
        let marked =
            self.git(["check-attr", "-z", "--stdin", "linguist-generated"]).input(paths).bytes()?;
        let mut values = records(&marked).skip(2).step_by(3);
        counts.retain(|_| !matches!(values.next(), Some(b"set" | b"true")));
        Ok(counts)
    }

    /// The subjects of the latest `count` commits up to `commit`, but for those of workflows' stages.
    pub fn subjects(&self, commit: &Oid, count: usize) -> Result<String> {
        let list = self.git([
            "rev-list",
            "--no-commit-header",
            "--format=%s",
            "--invert-grep",
            "--grep=^Autoland-Stage: ",
            &format!("--max-count={count}"),
        ]);
        list.args([&commit.0]).text()
    }

    /// The latest commit up to `tip` that changed `path`.
    pub fn last_change(&self, tip: &Oid, path: &str) -> Result<Option<Oid>> {
        let id = self.git(["rev-list", "--max-count=1", &tip.0, "--", path]).text()?;
        Ok((!id.is_empty()).then_some(Oid(id)))
    }

    /// Every file in a tree or commit.
    pub fn files(&self, tree: &Oid) -> Result<BTreeMap<Vec<u8>, Entry>> {
        self.list(&["-r", &tree.0])
    }

    /// The paths of those files, as text and in order.
    pub fn paths(&self, tree: &Oid) -> Result<Vec<String>> {
        let listed =
            self.git(["ls-tree", "-r", "-z", "--full-tree", "--name-only", &tree.0]).bytes()?;
        let mut paths: Vec<String> =
            records(&listed).map(|path| String::from_utf8_lossy(path).into_owned()).collect();
        paths.sort();
        Ok(paths)
    }

    /// What a tree or commit holds at `path`.
    pub fn entry(&self, tree: &Oid, path: &str) -> Result<Option<Entry>> {
        Ok(self.list(&[&tree.0, "--", path])?.into_values().next())
    }

    fn list(&self, args: &[&str]) -> Result<BTreeMap<Vec<u8>, Entry>> {
        let printed = self.git(["ls-tree", "-z", "--full-tree"]).args(args).bytes()?;
        let entry = |record: &[u8]| {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            let mut words = std::str::from_utf8(&record[..tab]).ok()?.split(' ');
            let entry = Entry { mode: words.next()?.into(), oid: Oid(words.nth(1)?.into()) };
            Some((record[tab + 1..].to_vec(), entry))
        };
        records(&printed)
            .map(|record| entry(record).context("git listed a tree in an unknown form"))
            .collect()
    }

    /// Stores `content` as it is.
    pub fn store(&self, content: Vec<u8>) -> Result<Oid> {
        self.git(["hash-object", "-w", "--no-filters", "--stdin"]).input(content).oid()
    }

    /// `tree` with each path set to its entry, or removed.
    pub fn edit_tree(&self, tree: &Oid, edits: &[(&[u8], Option<Entry>)]) -> Result<Oid> {
        match self.edit_folder(Some(tree), edits)? {
            Some(edited) => Ok(edited),
            None => self.empty_tree(),
        }
    }

    /// The tree with nothing in it.
    pub fn empty_tree(&self) -> Result<Oid> {
        self.git(["mktree"]).oid()
    }

    /// Reads only the folders on the way to the edits, so it is quick in any size of tree.
    fn edit_folder(
        &self,
        tree: Option<&Oid>,
        edits: &[(&[u8], Option<Entry>)],
    ) -> Result<Option<Oid>> {
        let mut entries = tree.map(|tree| self.list(&[&tree.0])).transpose()?.unwrap_or_default();
        let mut below = BTreeMap::<&[u8], Vec<_>>::new();
        for (path, entry) in edits {
            match (path.iter().position(|byte| *byte == b'/'), entry) {
                (Some(slash), _) => below
                    .entry(&path[..slash])
                    .or_default()
                    .push((&path[slash + 1..], entry.clone())),
                (None, Some(entry)) => drop(entries.insert(path.to_vec(), entry.clone())),
                (None, None) => drop(entries.remove(*path)),
            }
        }
        for (name, edits) in below {
            let folder = entries
                .get(name)
                .filter(|entry| entry.mode == FOLDER)
                .map(|entry| entry.oid.clone());
            match self.edit_folder(folder.as_ref(), &edits)? {
                Some(oid) => {
                    drop(entries.insert(name.to_vec(), Entry { mode: FOLDER.into(), oid }))
                }
                None if folder.is_some() => drop(entries.remove(name)),
                None => {}
            }
        }
        let line = |(name, entry): (&Vec<u8>, &Entry)| {
            [format!("{} {} {}\t", entry.mode, entry.kind(), entry.oid).as_bytes(), name, b"\0"]
                .concat()
        };
        let listing: Vec<u8> = entries.iter().flat_map(line).collect();
        (!entries.is_empty())
            .then(|| self.git(["mktree", "-z", "--missing"]).input(listing).oid())
            .transpose()
    }
}
