//! Which Python runs the tests, and what it imports.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use autoland_model::check::{Check, Runner};

use crate::machine::{Env, find_program};
use crate::shell;
use crate::tree::{self, Tree, lookup};

/// The command that starts pytest for the project in `dir`.
pub(super) fn command(tree: &dyn Tree, dir: &str, checkout: &Path, env: &Env) -> String {
    if tree.paths().contains(&tree::join(dir, "uv.lock"))
        && find_program("uv", checkout, env).is_some()
    {
        let manifest = tree::read_toml(tree, &tree::join(dir, "pyproject.toml"));
        let source = manifest.as_ref().and_then(uv_source).unwrap_or(" --with pytest".into());
        let is_workspace =
            manifest.is_some_and(|it| lookup(&it, &["tool", "uv", "workspace"]).is_some());
        let members = if is_workspace { " --all-packages" } else { "" };
        return format!("uv run{members}{source} python -m pytest");
    }
    with_pytest(dir, checkout, env).unwrap_or_else(|| "python3 -m pytest".into())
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
    let dirs = std::iter::once(dir).chain(tree::ancestors(dir));
    let own = dirs.flat_map(|dir| [".venv", "venv"].map(|name| checkout.join(dir).join(name)));
    if let Some(venv) = own.chain(active_venv(env)).find(|venv| has_pytest(venv)) {
        return Some(format!("{} -m pytest", shell::quote(venv.join("bin/python").to_str()?)));
    }
    let python = find_program("python3", checkout, env);
    if python.as_deref().and_then(prefix).is_some_and(has_pytest) {
        return Some("python3 -m pytest".into());
    }
    find_program("pytest", checkout, env).map(|_| "pytest".into())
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

    let dirs = checks.iter().filter(|check| check.runner != Runner::Cargo).map(|check| &*check.dir);
    let mut path: Vec<PathBuf> = dirs
        .chain([""])
        .flat_map(|dir| [tree::join(dir, "src"), dir.to_owned()])
        .map(|dir| workspace.join(dir))
        // The modules inside a package would shadow the standard library's.
        .filter(|folder| !folder.join("__init__.py").exists())
        .collect();
    let outside = installations(checks, workspace, env).into_iter().flat_map(editable_folders);
    path.extend(outside.chain(inherited.clone()).filter_map(|folder| twin(&folder, workspace)));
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
