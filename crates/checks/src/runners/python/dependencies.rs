//! A Python project's dependencies, installed in the workspace and never in the user's environment.
//!
//! uv does that itself on each run. Poetry fills a `.venv`. For any other project, a `.venv` sees
//! the packages of the user's Python, so that pip installs only what that lacks.

use std::path::Path;

use autoland_model::check::Check;

use crate::env::{Env, find_program};
use crate::runners::Dependencies;
use crate::shell;
use crate::tree::{self, OnDisk, Tree, is_one_of, lookup};

/// Where a project's added packages are. It goes on the import path of the user's Python.
pub(super) const LAYER: &str = ".venv/packages";

const TOOLS: &str = "pytest unittest mypy";
const TEST_REQUIREMENTS: &str = "requirements-test.txt requirements_test.txt test-requirements.txt \
    tests/requirements.txt requirements/test.txt requirements-dev.txt requirements_dev.txt \
    dev-requirements.txt requirements/dev.txt";
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub(super) fn of(check: &Check, workspace: &Path, env: &Env) -> Option<Dependencies> {
    let folder = workspace.join(&check.dir);
    let (tool, script, inputs) = if check.run.starts_with("poetry run ") {
        let script = "rm -rf .venv; unset VIRTUAL_ENV CONDA_PREFIX; POETRY_VIRTUALENVS_CREATE=true \
            POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction";
        let read = |name| tree::read_file(&folder.join(name));
        ("Poetry", script.to_owned(), ["pyproject.toml", "poetry.lock"].map(read).into())
    } else {
        let python = base_python(check, env)?;
        let tree = OnDisk::new(&folder, |name| name.ends_with(".txt"));
        let script = match requirements(&tree) {
            wanted if !wanted.is_empty() => layer_script(&python, &wanted),
            // What another tree declared must not help this one.
            _ if folder.join(LAYER).exists() => "rm -rf .venv".into(),
            _ => return None,
        };
        // One file of requirements may include another.
        let lists = tree
            .paths()
            .iter()
            .filter(|it| it.contains("requirements") || it.contains("constraints"));
        ("pip", script, lists.map(|path| tree::read_text(&tree, path)).collect())
    };
    Some(Dependencies { folder, store: ".venv", tool, script, inputs, regenerate: None })
}

/// The user's Python that `check` starts with, as a word of a script.
pub(super) fn base_python(check: &Check, env: &Env) -> Option<String> {
    let commands = shell::commands(&check.run);
    let command = commands.first()?;
    command.program().filter(|(program, _)| is_one_of(program, TOOLS))?;
    let first = &command.words[0].text;
    if is_one_of(first, TOOLS) {
        let python = find_program(first, Path::new("/"), env)?.with_file_name("python3");
        return Some(shell::quote(python.to_str().filter(|_| python.exists())?));
    }
    let is_in_tree = first.contains('/') && !first.starts_with('/');
    (tree::file_name(first).starts_with("python") && !is_in_tree).then(|| shell::quote(first))
}

fn layer_script(python: &str, requirements: &[String]) -> String {
    let requirements: Vec<_> = requirements.iter().map(|word| shell::quote(word)).collect();
    let steps = [
        "unset PYTHONPATH PIP_USER PIP_TARGET PIP_PREFIX",
        "rm -rf .venv",
        &format!("{python} -m venv --without-pip .venv"),
        r#"own=$(.venv/bin/python -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"#,
        &format!(r#"ln -s "$own" {LAYER}"#),
        &format!(r#"{python} -c 'import sys; print(*sys.path, sep="\n")' >"$own/inherited.pth""#),
        "{ .venv/bin/python -I -c 'import pip' 2>/dev/null || .venv/bin/python -I -m ensurepip; }",
        &format!(".venv/bin/python -I -m pip install --no-input {}", requirements.join(" ")),
    ];
    steps.join(" && ")
}

/// pip's arguments for what the project needs to run and to be tested.
fn requirements(tree: &dyn Tree) -> Vec<String> {
    let exists = |path: &&str| tree.read(path).is_some();
    let files =
        [Some("requirements.txt").filter(exists), TEST_REQUIREMENTS.split(' ').find(exists)];
    let files = files.into_iter().flatten().map(|path| format!("--requirement={path}"));
    let declared = tree::read_toml(tree, "pyproject.toml").map(|it| declared(&it));
    files.chain(declared.into_iter().flatten()).collect()
}

fn declared(manifest: &toml::Value) -> Vec<String> {
    let for_tests = |keys: &[&str]| {
        let groups = lookup(manifest, keys)?;
        TEST_GROUPS.iter().find_map(|name| groups.get(name))
    };
    let lists = [
        lookup(manifest, &["project", "dependencies"]),
        for_tests(&["project", "optional-dependencies"]),
        for_tests(&["dependency-groups"]),
    ];
    let entries = lists.into_iter().flatten().filter_map(toml::Value::as_array).flatten();
    // An entry such as `calc[cli]` would fetch a published copy of the project itself.
    let own = lookup(manifest, &["project", "name"]).and_then(toml::Value::as_str);
    let is_other = |entry: &&str| !entry.starts_with('-') && entry.split('[').next() != own;
    entries.filter_map(toml::Value::as_str).filter(is_other).map(str::to_owned).collect()
}
