//! unittest, for projects that have no use for pytest and machines that lack it.

use std::collections::BTreeMap;
use std::path::Path;

use autoland_model::check::Check;

use super::{interpreter, lints, projects};
use crate::env::Env;
use crate::focus::{self, Focus};
use crate::junit;
use crate::runners::reported::{self, own_format, reported};
use crate::runners::{Adapter, Results};
use crate::shell::{self, Command};
use crate::tree::{self, Tree};

const DRIVER: &str = include_str!("unittest_driver.py");

pub(in crate::runners) struct Unittest;

/// Whether the project in `dir` is left to unittest. pytest runs its tests too, and finds more.
pub(super) fn is_used(tree: &dyn Tree, dir: &str, checkout: &Path, env: &Env) -> bool {
    let text = |path: &str| tree::read_text(tree, &tree::join(dir, path)).unwrap_or_default();
    let has_pytest = match interpreter::manager(tree, dir, "", checkout, env) {
        Some(_) => text("pyproject.toml").contains("pytest"),
        None => interpreter::with_pytest(dir, checkout, env).is_some(),
    };
    let mut own = tree.paths().iter().filter(|path| tree::split(path).0 == dir);
    let texts = || test_files(tree, dir).map(text);
    !has_pytest
        && !own.any(|path| projects::is_marker(path) && projects::configures_pytest(tree, path))
        && texts().any(|text| text.contains("unittest"))
        && !texts().any(|text| text.contains("pytest") || text.contains("\ndef test"))
}

/// The project's test files, as seen from `dir`.
fn test_files<'a>(tree: &'a dyn Tree, dir: &'a str) -> impl Iterator<Item = &'a str> {
    let paths = tree.paths().iter().filter(|path| projects::is_test_file(path));
    paths.filter_map(move |path| tree::inside(dir, path))
}

/// The options that make discovery find the tests. It only looks into packages.
fn discovery(tree: &dyn Tree, dir: &str) -> String {
    let is_package = |folder: &str| tree::has_file(tree, &tree::join(dir, folder), "__init__.py");
    let start = |file| tree::ancestors(file).find(|it| it.is_empty() || !is_package(it));
    let starts: Vec<&str> = test_files(tree, dir).filter_map(start).collect();
    let commonest =
        starts.iter().max_by_key(|it| starts.iter().filter(|other| other == it).count());
    let mut options = String::new();
    if let Some(start) = commonest.filter(|start| !start.is_empty()) {
        options += &format!(" -s {}", shell::quote(start));
    }
    if test_files(tree, dir).any(|path| !tree::file_name(path).starts_with("test")) {
        options += " -p '*test*.py'";
    }
    options
}

impl Adapter for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn results(&self, _: &Check, _: &Path) -> Box<dyn Results> {
        reported(|scratch, _| {
            let path = junit::path(scratch).with_added_extension("jsonl");
            vec![reported::read("unittest", &path, own_format)]
        })
    }

    fn detect(&self, tree: &dyn Tree, checkout: &Path, env: &Env) -> BTreeMap<String, String> {
        let command = |dir: &str| {
            let python = interpreter::python(tree, dir, checkout, env);
            format!("{python} -m unittest discover{}", discovery(tree, dir))
        };
        let dirs = projects::find(tree).into_iter().filter(|dir| is_used(tree, dir, checkout, env));
        dirs.map(|dir| (dir.to_owned(), command(dir))).collect()
    }

    fn lints(&self, tree: &dyn Tree, check: &Check, checkout: &Path, env: &Env) -> Vec<Check> {
        lints::find(tree, check, checkout, env)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        let launchers = &command.words[..command.words.len() - command.launched().len()];
        matches!(command.program(), Some(("unittest", _)))
            && launchers.iter().any(|word| tree::file_name(&word.text).starts_with("python"))
            && launchers.iter().all(|word| word.text != "coverage")
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        let commands = shell::commands(&check.run);
        let edit = commands.iter().find(|command| self.is_run_by(command)).map(|command| {
            let module = command.words.len() - command.launched().len();
            let span = command.words[module - 1].span.start..command.words[module].span.end;
            (span, format!("-c {}", shell::quote(DRIVER)))
        });
        let script = shell::edited(&check.run, edit.into_iter().collect());
        interpreter::with_own_code_first(check, script)
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        let option = |id: &&str| {
            let is_dotted = id.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
            (is_dotted && id.matches('.').count() >= 2).then(|| format!("-k {}", shell::quote(id)))
        };
        let options = failed.iter().map(option).collect::<Option<Vec<_>>>()?.join(" ");
        Some(shell::with_options(&check.run, |command| self.is_run_by(command), || options.clone()))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        let command = focus.command(|command| self.is_run_by(command))?;
        let flags = "-v --verbose -q --quiet -b --buffer -f --failfast --locals";
        let with_value = "-s --start-directory -p --pattern -t --top-level-directory";
        let operands = shell::operands(command.program()?.1, flags, with_value)?;
        // The driver limits discovery, and nothing else.
        let discovers = operands.first().is_none_or(|word| word.text == "discover");
        let chosen = projects::select(focus).filter(|_| discovers)?.chosen;
        Some(focus::with_list(&focus.check.run, &chosen))
    }
}
