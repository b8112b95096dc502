//! pytest.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use autoland_model::check::Check;

use super::{dependencies, interpreter, lints, projects, pytest_report as report, unittest};
use crate::env::{Env, find_program};
use crate::focus::{self, Focus, Selection};
use crate::runners::{Adapter, Dependencies, Results, find_symptom};
use crate::shell::{self, Command};
use crate::tree::{self, Tree};

/// These go last on the command line, where they win over `addopts` and the user's own flags.
/// Only the `xunit1` family names each test's file.
const FLAGS: &str = "--maxfail=0 --continue-on-collection-errors --tb=short \
    -o junit_family=xunit1 -o junit_logging=all -o junit_log_passing_tests=false";

const INSTALL: &str = "install pytest in the project's environment, as with \
    `python3 -m venv .venv && .venv/bin/pip install pytest`";

pub(in crate::runners) struct Pytest;

impl Adapter for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn results(&self, check: &Check, _: &Path) -> Box<dyn Results> {
        let commands = shell::commands(&check.run);
        Box::new(report::Report::new(commands.iter().filter(|it| self.is_run_by(it)).count()))
    }

    fn detect(&self, tree: &dyn Tree, checkout: &Path, env: &Env) -> BTreeMap<String, String> {
        let dirs = projects::find(tree);
        let command = |dir: &str| {
            let mut run = interpreter::command(tree, dir, checkout, env);
            for nested in dirs.iter().filter(|other| **other != dir) {
                if let Some(nested) = tree::inside(dir, nested) {
                    run.push_str(&format!(" --ignore={}", shell::quote(nested)));
                }
            }
            run
        };
        let own = dirs.iter().filter(|dir| !unittest::is_used(tree, dir, checkout, env));
        own.map(|&dir| (dir.to_owned(), command(dir))).collect()
    }

    fn lints(&self, tree: &dyn Tree, check: &Check, checkout: &Path, env: &Env) -> Vec<Check> {
        lints::find(tree, check, checkout, env)
    }

    fn dependencies(&self, check: &Check, workspace: &Path, env: &Env) -> Option<Dependencies> {
        dependencies::of(check, workspace, env)
    }

    fn detects_from(&self, path: &str) -> bool {
        projects::is_test_file(path) || projects::is_marker(path)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        matches!(command.program(), Some(("pytest" | "py.test" | "pytest-3", _)))
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        let mut suffixes = (0..).map(report::suffix);
        let flags = || {
            let suffix = suffixes.next().unwrap_or_default();
            format!(r#"{FLAGS} --junitxml="$AUTOLAND_JUNIT{suffix}""#)
        };
        let script = shell::with_options(&check.run, |command| self.is_run_by(command), flags);
        interpreter::with_own_code_first(check, script)
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        // Paths on the command line could move pytest's root folder, and every id with it.
        let function = |id: &&str| {
            let (_, name) = id.split('[').next()?.rsplit_once("::")?;
            name.chars().all(|c| c.is_alphanumeric() || c == '_').then(|| name.to_owned())
        };
        let names = failed.iter().map(function).collect::<Option<Vec<_>>>()?;
        let option = format!("-k {}", shell::quote(&names.join(" or ")));
        Some(shell::with_options(&check.run, |command| self.is_run_by(command), || option.clone()))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        let command = focus.command(|command| self.is_run_by(command))?;
        let Selection { chosen, others } = projects::select(focus)?;
        let is_ignored = |path: &&str| {
            let mut dirs = command.words.iter().filter_map(|it| it.text.strip_prefix("--ignore="));
            dirs.any(|dir| Path::new(path).starts_with(dir))
        };
        if chosen.iter().all(is_ignored) {
            return None;
        }
        // The other files are left out, since pytest runs one that is named whatever its settings
        // say. One glob for all that start alike keeps the command short.
        let own_start = |path: &&str| {
            let mut starts = (1..=path.len()).filter_map(|end| path.get(..end));
            let start = starts.find(|start| !chosen.iter().any(|it| it.starts_with(start)))?;
            focus::is_plain(start).then(|| format!("'--ignore-glob={start}*'"))
        };
        let options = Vec::from_iter(BTreeSet::from_iter(others.iter().filter_map(own_start)));
        Some(shell::with_options(&focus.check.run, |it| self.is_run_by(it), || options.join(" ")))
    }

    fn settings(&self) -> &'static [(&'static str, &'static str)] {
        // This also drops a `-k` or `--lf` that the user's shell happens to have there.
        &[("PYTEST_ADDOPTS", "--color=no")]
    }

    fn isolation(&self, checks: &[Check], workspace: &Path, env: &Env) -> Vec<(String, OsString)> {
        let mut variables = vec![
            ("PYTHONPATH".into(), interpreter::import_path(checks, workspace, env)),
            ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
            // uv takes a relative path from each project's own root.
            ("UV_PROJECT_ENVIRONMENT".into(), ".venv".into()),
        ];
        // Poetry uses an active environment, which is the user's, in preference to the project's.
        let poetry = checks.iter().find(|check| check.run.starts_with("poetry "));
        let own = poetry.map(|check| workspace.join(&check.dir).join(".venv"));
        variables.extend(own.map(|venv| ("VIRTUAL_ENV".into(), venv.into())));
        variables
    }

    fn offer(&self, checkout: &Path, env: &Env) -> Option<&'static str> {
        if interpreter::with_pytest("", checkout, env).is_some() {
            return Some(
                "Python: pytest is detected from test files such as `tests/test_calc.py`; modules \
                 at the root or in `src/` import without any packaging.",
            );
        }
        find_program("uv", checkout, env)?;
        Some(
            "Python: pytest is detected from test files such as `tests/test_calc.py`, and runs \
             through uv, so it needs a `pyproject.toml` and the `uv.lock` that `uv lock` writes.",
        )
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        match program {
            "pytest" => Some("install pytest, or activate the environment that has it"),
            "python" | "python3" => {
                Some("install Python 3 with pytest, or activate its environment")
            }
            _ => None,
        }
    }

    fn symptom<'a>(&self, output: &'a str) -> Option<(&'a str, &'static str)> {
        const PLUGIN: &str = "install the pytest plugins that the project's configuration uses";
        const SYNC: &str = "run `uv sync` in the project, and fix what it reports";
        let signs = [
            ("/", ": No module named pytest", INSTALL),
            ("python", ": No module named pytest", INSTALL),
            ("ModuleNotFoundError: No module named 'pytest'", "", INSTALL),
            ("", ": error: unrecognized arguments: --", PLUGIN),
            ("ERROR: file or directory not found", "", "correct the path in the check's command"),
            ("ERROR: Missing required plugins", "", PLUGIN),
            ("pyenv: ", "is not installed", "run `pyenv install` in the project"),
            ("error: No interpreter found", "", SYNC),
            ("error: Failed to ", "fetch", SYNC),
            ("error: Failed to ", "download", SYNC),
            ("× Failed to download", "", SYNC),
            ("× No solution found", "", SYNC),
            ("error: No solution found", "", SYNC),
        ];
        // Any program that uses argparse words an unknown option as pytest does.
        find_symptom(output, &signs)
            .filter(|(_, fix)| *fix != PLUGIN || output.lines().any(|l| l.starts_with("ERROR: ")))
    }
}
