//! Which files each step may change. See "What red is" and "What is frozen" in the design notes.

use std::path::Path;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use crate::check::Touch;
use crate::ids::Oid;
use crate::text::some_of;

/// How many changed files a footprint names.
const NAMED_FILES: usize = 30;

/// One file that differs between two trees.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// Its path from the root.
    pub path: String,
    /// What it means to the checks.
    pub touch: Touch,
    /// Whether it is autoland's settings, a workflow, a prompt or the work file.
    pub protected: bool,
    /// Whether it has more conflict markers than before.
    pub adds_markers: bool,
    /// Whether it holds one of the user's secrets, and did not before.
    pub adds_secret: bool,
    /// Whether it is a link to somewhere outside the repository.
    pub leads_outside: bool,
    /// Whether the change could bring a new check.
    pub may_add_check: bool,
}

/// What one step may change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remit {
    /// Test material alone.
    Tests,
    /// Anything but test material, unless it is in one of these conflicted files.
    Source { conflicts: Vec<String> },
    /// Anything: the project has no checks yet, so there is nothing to weaken.
    Scaffold,
    /// Only files that match these globs, and no test material.
    Files(Vec<String>),
}

/// A rule that a file broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Settings and the work file are the user's.
    Protected,
    /// A file holds one of the user's secrets.
    Secret,
    /// A link makes the tree depend on something that no commit holds.
    Link,
    /// Red changed more than tests.
    TestsOnly,
    /// A later step changed tests.
    Frozen,
    /// A `write` stage changed a file that it was not asked for.
    NotListed,
    /// The result holds conflict markers.
    Markers,
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The file.
    pub path: String,
    /// The rule.
    pub rule: Rule,
    /// Whether the engine puts the file back. One that also holds allowed work is left to the agent.
    pub restore: bool,
}

/// The outline of a task's whole change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// Its tree, once an agent has worked on it.
    pub tree: Option<Oid>,
    /// The first of the changed files, to name. Git has them all, for a decision.
    pub files: Vec<String>,
    /// Whether test material changed.
    pub tests: bool,
    /// Whether anything else changed.
    pub beyond_tests: bool,
    /// Whether every changed file is a document.
    pub only_documents: bool,
    /// Files in which existing tests, or the way they run, changed.
    pub altered_tests: Vec<String>,
    /// Changed files that a check invokes.
    pub harness: Vec<String>,
    /// Whether a shell script changed outside the tests. Tests can source one, and it can end them.
    pub scripts: bool,
    /// Changed files that belong to neither side, such as lock files.
    pub incidental: Vec<String>,
    /// Whether to look for new checks.
    pub may_add_check: bool,
}

impl Footprint {
    /// The same for a stage's files. Its Gherkin is a specification, which the workflow's own gates judge.
    #[must_use]
    pub fn of_stage(mut self) -> Self {
        self.altered_tests.retain(|path| !is_gherkin(path));
        self
    }

    /// Outlines `changes`, which lead to `tree`.
    pub fn of(tree: Oid, changes: &[Change]) -> Self {
        let paths = |wanted: fn(&Touch) -> bool| {
            changes.iter().filter(|c| wanted(&c.touch)).map(|c| c.path.clone()).collect()
        };
        Self {
            tree: Some(tree),
            files: changes.iter().take(NAMED_FILES).map(|change| change.path.clone()).collect(),
            tests: changes.iter().any(|change| change.touch.tests),
            beyond_tests: changes.iter().any(|change| change.touch.source || !change.touch.tests),
            only_documents: changes.iter().all(|change| change.touch.document),
            altered_tests: paths(|touch| touch.alters_tests),
            harness: paths(|touch| touch.harness),
            scripts: changes
                .iter()
                .any(|change| change.touch.source && change.path.ends_with(".sh")),
            incidental: paths(|touch| *touch == Touch::default()),
            may_add_check: changes.iter().any(|change| change.may_add_check),
        }
    }
}

/// Holds a step to its remit. `in_step` is measured from the tree that the remit protects, and
/// `in_task` from the task's base.
pub fn audit(remit: &Remit, in_step: &[Change], in_task: &[Change]) -> Vec<Violation> {
    let out_of_remit = in_step.iter().filter_map(|change| {
        let Touch { tests, source, .. } = change.touch;
        let (rule, restore) = match remit {
            _ if change.protected => (Rule::Protected, true),
            _ if change.adds_secret => (Rule::Secret, true),
            _ if change.leads_outside => (Rule::Link, true),
            Remit::Tests if source => (Rule::TestsOnly, !tests),
            Remit::Source { conflicts } if tests && !conflicts.contains(&change.path) => {
                (Rule::Frozen, !source)
            }
            Remit::Files(globs) if !globs.iter().any(|glob| matcher(glob)(&change.path)) => {
                (Rule::NotListed, true)
            }
            // Gherkin that a stage is told to write is a specification, which a later draft replaces.
            Remit::Files(globs) if is_gherkin(&change.path) && globs.iter().any(is_gherkin) => {
                return None;
            }
            Remit::Files(_) if change.touch.alters_tests || change.touch.harness => {
                (Rule::Frozen, true)
            }
            _ => return None,
        };
        Some(Violation { path: change.path.clone(), rule, restore })
    });
    let marked = in_task.iter().filter(|change| change.adds_markers);
    let marked =
        marked.map(|c| Violation { path: c.path.clone(), rule: Rule::Markers, restore: false });
    out_of_remit.chain(marked).collect()
}

/// Whether `path` names a Gherkin file, in any letter case.
pub fn is_gherkin(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("feature"))
}

/// Whether `path` plainly names something in a repository's tree, and outside its `.git`.
pub fn is_in_tree(path: &str) -> bool {
    let is_unfit =
        |part: &str| ["", ".", ".."].contains(&part) || part.eq_ignore_ascii_case(".git");
    !path.split('/').any(is_unfit) && !path.contains(char::is_control)
}

/// Tells whether a path is the file `glob`, or matches it.
pub fn matcher(glob: &str) -> impl Fn(&str) -> bool {
    let compiled =
        GlobBuilder::new(glob).literal_separator(true).build().map(|glob| glob.compile_matcher());
    move |path| glob == path || compiled.as_ref().is_ok_and(|compiled| compiled.is_match(path))
}

/// A headline for people and the evidence for the agent. `violations` is not empty.
pub fn explain(violations: &[Violation]) -> (String, String) {
    let mut sorted: Vec<&Violation> = violations.iter().collect();
    sorted.sort_by_key(|violation| (violation.rule, violation.restore));
    let groups = sorted.chunk_by(|a, b| (a.rule, a.restore) == (b.rule, b.restore));
    let (headlines, evidence): (Vec<_>, Vec<_>) = groups
        .map(|group| {
            let (what, rule) = wording(group[0].rule);
            let paths = |limit| some_of(group.iter().map(|violation| &violation.path), limit);
            let repair = match group[0] {
                Violation { rule: Rule::Markers, .. } => "",
                Violation { restore: true, .. } => " The engine has put these files back.",
                _ => " Undo that part of your change yourself; `git diff frozen` shows it.",
            };
            (format!("{what}: {}", paths(3)), format!("{rule} You {what}: {}.{repair}", paths(20)))
        })
        .unzip();
    (headlines.join("; "), evidence.join("\n"))
}

fn wording(rule: Rule) -> (&'static str, &'static str) {
    match rule {
        Rule::Protected => (
            "changed autoland's own files",
            "Only the engine changes its settings, its records and the work file.",
        ),
        Rule::Secret => {
            ("put a secret in", "No commit may hold a key or password from the environment.")
        }
        Rule::Link => ("linked to outside the repository", "A commit must work on its own."),
        Rule::TestsOnly => {
            ("changed more than tests in red", "This step may change test material only.")
        }
        Rule::Frozen => (
            "changed frozen tests",
            "Tests are frozen in this step; if one is wrong, or the item needs such a file changed, answer `dispute` and leave your edit in place.",
        ),
        Rule::NotListed => ("changed other files", "This step may change the listed files only."),
        Rule::Markers => ("left conflict markers", "No file may hold conflict markers."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(path: &str, tests: bool, source: bool) -> Change {
        let touch = Touch { tests, source, ..Touch::default() };
        Change { path: path.into(), touch, ..Change::default() }
    }

    fn broken(remit: &Remit, changes: &[Change]) -> Vec<(String, Rule, bool)> {
        audit(remit, changes, changes).into_iter().map(|v| (v.path, v.rule, v.restore)).collect()
    }

    #[test]
    fn a_file_with_allowed_work_in_it_is_not_put_back() {
        let all = [change("t", true, false), change("s", false, true), change("mixed", true, true)];
        assert_eq!(
            broken(&Remit::Tests, &all),
            [("s".into(), Rule::TestsOnly, true), ("mixed".into(), Rule::TestsOnly, false)]
        );
        assert_eq!(
            broken(&Remit::Source { conflicts: vec![] }, &all),
            [("t".into(), Rule::Frozen, true), ("mixed".into(), Rule::Frozen, false)]
        );
    }

    #[test]
    fn only_conflicted_tests_thaw() {
        let remit = Remit::Source { conflicts: vec!["a".into()] };
        let found = broken(&remit, &[change("a", true, false), change("b", true, false)]);
        assert_eq!(found, [("b".into(), Rule::Frozen, true)]);
    }

    #[test]
    fn even_a_scaffold_leaves_the_settings_alone() {
        let config = Change { protected: true, ..change("autoland.toml", false, true) };
        assert_eq!(broken(&Remit::Scaffold, &[config])[0].1, Rule::Protected);
    }
}
