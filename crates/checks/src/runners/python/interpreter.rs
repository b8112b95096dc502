//! Which Python runs the tests, and what it imports.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use autoland_model::check::{Check, Runner};

use super::dependencies;
use crate::env::{Env, find_program};
use crate::shell;
use crate::tree::{self, Tree, lookup};

/// The command that starts pytest for the project in `dir`.
pub(super) fn command(tree: &dyn Tree, dir: &str, checkout: &Path, env: &Env) -> String {
    match manager(tree, dir, " --with pytest", checkout, env) {
        Some(manager) => format!("{manager} python -m pytest"),
        None => with_pytest(dir, checkout, env).unwrap_or_else(|| "python3 -m pytest".into()),
    }
}

/// The command that starts the Python of the project in `dir`, whatever it has installed.
pub(super) fn python(tree: &dyn Tree, dir: &str, checkout: &Path, env: &Env) -> String {
    let own = || venvs(dir, checkout, env).map(|it| it.join("bin/python")).find(|it| it.exists());
    manager(tree, dir, "", checkout, env)
        .map(|manager| format!("{manager} python"))
        .or_else(|| Some(shell::quote(own()?.to_str()?)))
        .unwrap_or_else(|| "python3".into())
}

/// How to run a program through uv or Poetry, if the project uses one that this machine has.
/// `without_pytest` is for uv, where the project does not declare pytest.
pub(super) fn manager(
    tree: &dyn Tree,
    dir: &str,
    without_pytest: &str,
    checkout: &Path,
    env: &Env,
) -> Option<String> {
    let uses = |tool: &str| {
        tree::has_file(tree, dir, &format!("{tool}.lock"))
            && find_program(tool, checkout, env).is_some()
    };
    if !uses("uv") {
        return uses("poetry").then(|| "poetry run".into());
    }
    let manifest = tree::read_toml(tree, &tree::join(dir, "pyproject.toml"));
    let source = manifest.as_ref().and_then(uv_source).unwrap_or(without_pytest.into());
    let is_workspace =
        manifest.is_some_and(|it| lookup(&it, &["tool", "uv", "workspace"]).is_some());
    let members = if is_workspace { " --all-packages" } else { "" };
    // The lock file stays as it is, and what another tree installed goes.
    Some(format!("uv run --frozen --exact{members}{source}"))
}

/// Another project in the repository may have a package of the same name.
pub(super) fn with_own_code_first(check: &Check, script: String) -> String {
    const OWN_FIRST: &str = r#"[ -f __init__.py ] || PYTHONPATH="$PWD:$PYTHONPATH"
[ -f src/__init__.py ] || PYTHONPATH="$PWD/src:$PYTHONPATH""#;
    if check.dir.is_empty() { script } else { format!("{OWN_FIRST}\n{script}") }
}

/// The flag that makes uv install the project's own choice of pytest, empty if it needs none.
fn uv_source(manifest: &toml::Value) -> Option<String> {
    let has_pytest = |list: &toml::Value| {
        let mut names = list.as_array().into_iter().flatten().filter_map(toml::Value::as_str);
        names.any(|name| name.starts_with("pytest"))
    };
    let defaults = [&["project", "dependencies"][..], &["tool", "uv", "dev-dependencies"]];
    if defaults.iter().filter_map(|keys| lookup(manifest, keys)).any(has_pytest) {
        return Some(String::new());
    }
    let named = |flag: &str, keys: &[&str]| {
        let (name, _) =
            lookup(manifest, keys)?.as_table()?.iter().find(|(_, it)| has_pytest(it))?;
        Some(format!(" {flag} {}", shell::quote(name)))
    };
    named("--group", &["dependency-groups"])
        .or_else(|| named("--extra", &["project", "optional-dependencies"]))
}

/// The command for the nearest installation of pytest that can be seen without running Python.
pub(super) fn with_pytest(dir: &str, checkout: &Path, env: &Env) -> Option<String> {
    if let Some(venv) = venvs(dir, checkout, env).find(|venv| has_pytest(venv)) {
        return Some(format!("{} -m pytest", shell::quote(venv.join("bin/python").to_str()?)));
    }
    let python = find_program("python3", checkout, env);
    if python.as_deref().and_then(prefix).is_some_and(has_pytest) {
        return Some("python3 -m pytest".into());
    }
    find_program("pytest", checkout, env).map(|_| "pytest".into())
}

/// Where the user may keep an environment for the project in `dir`, nearest first.
pub(super) fn venvs(dir: &str, checkout: &Path, env: &Env) -> impl Iterator<Item = PathBuf> {
    let dirs = std::iter::once(dir).chain(tree::ancestors(dir));
    let own = dirs.flat_map(|dir| [".venv", "venv"].map(|name| checkout.join(dir).join(name)));
    own.chain(active_venv(env))
}

fn active_venv(env: &Env) -> Option<PathBuf> {
    env.get(OsStr::new("VIRTUAL_ENV")).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The installation that `PREFIX/bin/program` belongs to.
fn prefix(program: &Path) -> Option<&Path> {
    program.parent()?.parent()
}

fn has_pytest(prefix: &Path) -> bool {
    package_folders(prefix).any(|folder| folder.join("pytest").is_dir())
}

fn package_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let versions = entries(&prefix.join("lib")).filter(|path| name(path).starts_with("python3"));
    versions.flat_map(|version| ["site-packages", "dist-packages"].map(|name| version.join(name)))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// A `PYTHONPATH` that puts the workspace's code ahead of anything installed.
pub(super) fn import_path(checks: &[Check], workspace: &Path, env: &Env) -> OsString {
    let inherited = env.get(OsStr::new("PYTHONPATH")).into_iter().flat_map(std::env::split_paths);
    let inherited: Vec<PathBuf> = inherited.filter(|path| !path.as_os_str().is_empty()).collect();

    let may_use_python =
        |check: &&Check| matches!(check.runner, Runner::Pytest | Runner::Unittest | Runner::Other);
    let dirs = checks.iter().filter(may_use_python).map(|check| &*check.dir);
    let mut path: Vec<PathBuf> = dirs
        .chain([""])
        .flat_map(|dir| [tree::join(dir, "src"), dir.to_owned()])
        .map(|dir| workspace.join(dir))
        // The modules inside a package would shadow the standard library's.
        .filter(|folder| !folder.join("__init__.py").exists())
        .collect();
    let outside = installations(checks, workspace, env).into_iter().flat_map(editable_folders);
    path.extend(outside.chain(inherited.clone()).filter_map(|folder| twin(&folder, workspace)));
    let layered = checks.iter().filter(|check| dependencies::base_python(check, env).is_some());
    path.extend(layered.map(|check| workspace.join(&check.dir).join(dependencies::LAYER)));
    path.extend(inherited);
    let mut seen = HashSet::new();
    path.retain(|folder| seen.insert(folder.clone()));
    let path: Vec<&OsStr> = path.iter().map(|folder| folder.as_os_str()).collect();
    path.join(OsStr::new(":"))
}

/// The Python installations that the checks may use.
fn installations(checks: &[Check], workspace: &Path, env: &Env) -> Vec<PathBuf> {
    let commands = checks.iter().flat_map(|check| shell::commands(&check.run));
    let named = commands.map(|command| PathBuf::from(&command.words[0].text));
    let programs =
        named.filter(|path| path.is_absolute()).chain(find_program("python3", workspace, env));
    programs
        .filter_map(|program| Some(prefix(&program)?.to_owned()))
        .chain(active_venv(env))
        .collect()
}

/// The folders that editable installs in `prefix` import from.
fn editable_folders(prefix: PathBuf) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for file in package_folders(&prefix).flat_map(|folder| entries(&folder)) {
        let text = || fs_err::read_to_string(&file).unwrap_or_default();
        if name(&file).ends_with(".pth") {
            folders.extend(text().lines().filter(|line| line.starts_with('/')).map(PathBuf::from));
        } else if name(&file).starts_with("__editable__") {
            // setuptools writes `MAPPING = {'calc': '/checkout/lib/calc'}`.
            for mapping in text().lines().filter(|line| line.starts_with("MAPPING")) {
                let packages = mapping.split('\'').filter(|part| part.starts_with('/'));
                folders.extend(packages.filter_map(|it| Some(Path::new(it).parent()?.to_owned())));
            }
        }
    }
    folders
}

/// The folder of the workspace that is where `folder` is in its own repository.
fn twin(folder: &Path, workspace: &Path) -> Option<PathBuf> {
    let mut roots = folder.ancestors().filter(|root| root.is_absolute());
    let root = roots.find(|root| root.join(".git").exists())?;
    Some(workspace.join(folder.strip_prefix(root).ok()?)).filter(|twin| twin.is_dir())
}
