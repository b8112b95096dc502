//! Ruff and mypy, where a project configures them and they are installed.

use std::path::Path;

use autoland_model::check::{Check, Runner};

use super::interpreter;
use crate::env::{Env, find_program};
use crate::runners::lint;
use crate::tree::{self, Tree, has_file, lookup};
use crate::{project, shell};

/// The lint checks for the project that `tests` tests.
pub(super) fn find(tree: &dyn Tree, tests: &Check, checkout: &Path, env: &Env) -> Vec<Check> {
    let dir = &*tests.dir;
    let text = |name: &str| tree::read_text(tree, &tree::join(dir, name)).unwrap_or_default();
    let manifest = tree::read_toml(tree, &tree::join(dir, "pyproject.toml"));
    let sets = |keys: &[&str]| manifest.as_ref().is_some_and(|it| lookup(it, keys).is_some());
    let extra = if tests.runner == Runner::Pytest { " --with pytest" } else { "" };
    let program = |tool: &str| {
        let entry = format!("\nname = \"{tool}\"\n");
        let is_locked = ["uv.lock", "poetry.lock"].iter().any(|lock| text(lock).contains(&entry));
        if let Some(manager) = interpreter::manager(tree, dir, extra, checkout, env) {
            return is_locked.then(|| format!("{manager} {tool}"));
        }
        let mut venvs = interpreter::venvs(dir, checkout, env);
        match venvs.find(|venv| venv.join("bin").join(tool).exists()) {
            Some(venv) => {
                Some(format!("{} -m {tool}", shell::quote(venv.join("bin/python").to_str()?)))
            }
            None => find_program(tool, checkout, env).map(|_| tool.to_owned()),
        }
    };

    let mut checks = Vec::new();
    let has_ruff = sets(&["tool", "ruff"]) || has_file(tree, dir, "ruff.toml .ruff.toml");
    if let Some(ruff) = has_ruff.then(|| program("ruff")).flatten() {
        checks.push(lint("ruff", dir, format!("{ruff} check --no-fix --output-format=concise")));
        if ["ruff format", "ruff-format"].iter().any(|command| project::ci_runs(tree, command)) {
            checks.push(lint("ruff-format", dir, format!("{ruff} format --check")));
        }
    }
    let ini = ["mypy.ini", ".mypy.ini", "setup.cfg"].map(text).join("\n");
    let has_mypy = sets(&["tool", "mypy"]) || ini.contains("[mypy]");
    if let Some(mypy) = has_mypy.then(|| program("mypy")).flatten() {
        let mut own_lines = ini.lines().skip_while(|line| !line.starts_with("[mypy]"));
        let names_files =
            ["files", "packages", "modules"].iter().any(|key| sets(&["tool", "mypy", key]))
                || own_lines.any(|line| line.starts_with("files"));
        checks.push(lint("mypy", dir, if names_files { mypy } else { format!("{mypy} .") }));
    }
    checks
}
