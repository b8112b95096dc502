//! Which of a check's test files bear on a change, whatever the runner.

use std::collections::BTreeSet;

use autoland_model::check::Check;

use crate::material::paths;
use crate::shell::{self, Command};
use crate::tree::{self, Tree, is_one_of};

/// Holds the files that a run is limited to, one on each line. It is empty in a whole run.
pub(crate) const VARIABLE: &str = "AUTOLAND_TESTS";

/// The files travel in a last comment, since what gets installed depends on how a command starts.
const LIST: &str = "\n# limited to: ";

/// A change, as one check sees it. All paths are from the check's folder.
pub(crate) struct Focus<'a> {
    pub(crate) check: &'a Check,
    pub(crate) tree: &'a dyn Tree,
    /// The files whose tests must run.
    pub(crate) tests: Vec<&'a str>,
    /// The other changed files.
    pub(crate) sources: Vec<&'a str>,
}

/// A check's test files, divided.
pub(crate) struct Selection<'a> {
    pub(crate) chosen: Vec<&'a str>,
    pub(crate) others: Vec<&'a str>,
}

impl<'a> Focus<'a> {
    /// `None` if one of `tests` could bear on any test, is gone, or has an awkward name.
    pub(crate) fn new(
        check: &'a Check,
        tree: &'a dyn Tree,
        tests: &[&'a str],
        sources: &[&'a str],
    ) -> Option<Self> {
        let own = |paths: &[&'a str]| {
            BTreeSet::from_iter(paths.iter().filter_map(|path| tree::inside(&check.dir, path)))
        };
        let sources = own(sources).into_iter().filter(|path| is_plain(path)).collect();
        let focus = Self { check, tree, tests: own(tests).into_iter().collect(), sources };
        let is_selectable = |path: &&str| {
            is_plain(path)
                && paths::may_define_tests(&focus.rooted(path))
                && focus.paths().any(|known| known == *path)
        };
        focus.tests.iter().all(is_selectable).then_some(focus)
    }

    /// `path` from the repository's root.
    pub(crate) fn rooted(&self, path: &str) -> String {
        tree::join(&self.check.dir, path)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &'a str> {
        self.tree.paths().iter().filter_map(|path| tree::inside(&self.check.dir, path))
    }

    pub(crate) fn read(&self, path: &str) -> Option<String> {
        tree::read_text(self.tree, &self.rooted(path))
    }

    /// The changed test files with one of the space-separated `extensions`. `None` unless the rest
    /// are named as tests, and so belong to another language's check.
    pub(crate) fn tests_in(&self, extensions: &str) -> Option<Vec<&'a str>> {
        let is_own = |path: &&str| is_one_of(paths::extension(path), extensions);
        let (own, rest): (Vec<_>, Vec<_>) = self.tests.iter().copied().partition(is_own);
        rest.iter().all(|path| paths::has_test_name(path)).then_some(own)
    }

    /// Chooses the changed test files, and those that are named after a changed source file.
    /// `is_test` goes by a path, and `has_tests` by a text, since a helper can have a test's name.
    /// `None` if that makes none or all of them.
    pub(crate) fn select(
        &self,
        extensions: &str,
        is_test: impl Fn(&str) -> bool,
        has_tests: impl Fn(&str) -> bool,
    ) -> Option<Selection<'a>> {
        let changed = self.tests_in(extensions)?;
        let holds_tests = |path: &str| self.read(path).is_some_and(|text| has_tests(&text));
        if !changed.iter().all(|path| is_test(path) && holds_tests(path)) {
            return None;
        }
        let subjects = BTreeSet::from_iter(self.sources.iter().map(|path| subject(path)));
        let is_related = |path: &str| {
            let own = subject(path);
            let mut ends = own.match_indices(['_', '-']).map(|(at, _)| at).chain([own.len()]);
            ends.any(|end| subjects.contains(&own[..end])) && is_plain(path) && holds_tests(path)
        };
        let (chosen, others): (Vec<_>, Vec<_>) = self
            .paths()
            .filter(|path| is_one_of(paths::extension(path), extensions) && is_test(path))
            .partition(|path| changed.contains(path) || is_related(path));
        (!chosen.is_empty() && !others.is_empty()).then_some(Selection { chosen, others })
    }

    /// The check's one command that is `wanted`, if it runs in the check's folder.
    pub(crate) fn command(&self, wanted: impl Fn(&Command) -> bool) -> Option<Command> {
        let commands = shell::commands(&self.check.run);
        if commands.iter().any(Command::changes_folder) {
            return None;
        }
        let mut commands = commands.into_iter().filter(wanted);
        commands.next().filter(|_| commands.next().is_none())
    }

    /// The command of a user who passes [`VARIABLE`] on, with the changed test files in it.
    pub(crate) fn through_variable(&self) -> Option<String> {
        const SHARED: &str =
            "__init__ common helper helpers lib mod run runner setup support util utils";
        let is_shared = |path: &&str| {
            is_one_of(stem(path), SHARED)
                || shell::commands(&self.check.run)
                    .iter()
                    .any(|it| it.words.iter().any(|word| tree::join("", &word.text) == *path))
        };
        (!self.tests.is_empty() && !self.tests.iter().any(is_shared))
            .then(|| with_list(&self.check.run, &self.tests))
    }
}

/// `run`, with `files` for [`VARIABLE`].
pub(crate) fn with_list(run: &str, files: &[&str]) -> String {
    format!("{run}{LIST}{}", files.join(" "))
}

/// The files that [`with_list`] added to `run`.
pub(crate) fn listed(run: &str) -> Vec<&str> {
    let list = run.rsplit_once(LIST).map(|(_, list)| list).filter(|list| !list.contains('\n'));
    list.unwrap_or_default().split_whitespace().collect()
}

/// Whether `path` means only itself: unquoted in a shell, as an argument, and in a glob.
pub(crate) fn is_plain(path: &str) -> bool {
    !path.starts_with('-') && path.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
}

/// A file's name up to its first dot.
pub(crate) fn stem(path: &str) -> &str {
    tree::file_name(path).split('.').next().unwrap_or_default()
}

/// What a file is about: `calc`, for `calc/index.js`, `test_calc.py` and `CalcTest.java` alike.
pub(crate) fn subject(path: &str) -> String {
    let name = match stem(path) {
        "index" | "__init__" | "mod" => tree::file_name(tree::split(path).0),
        name => name,
    };
    let name = name.strip_prefix("test_").unwrap_or(name);
    let bare = ["_test", "Test", "Tests"].iter().find_map(|end| name.strip_suffix(end));
    bare.unwrap_or(name).to_ascii_lowercase()
}
