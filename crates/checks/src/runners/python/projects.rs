//! Which folders hold a project that pytest can test.

use std::collections::BTreeSet;

use crate::focus::{Focus, Selection};
use crate::project;
use crate::tree::{self, Tree, lookup};

const MARKERS: &str = "pyproject.toml setup.py setup.cfg tox.ini pytest.ini .pytest.ini pytest.toml .pytest.toml uv.lock";

pub(super) fn is_test_file(path: &str) -> bool {
    let stem = tree::file_name(path).strip_suffix(".py").unwrap_or_default();
    (stem.starts_with("test_") || stem.ends_with("_test")) && !tree::is_foreign(path)
}

/// The test files of `focus`. One with no test function of its own is there for the others.
pub(super) fn select<'a>(focus: &Focus<'a>) -> Option<Selection<'a>> {
    focus.select("py", is_test_file, |text| text.contains("def test"))
}

/// Whether the file marks its folder as the root of a Python project, tested or not.
pub(super) fn is_marker(path: &str) -> bool {
    project::is_manifest(path, MARKERS)
}

pub(super) fn find(tree: &dyn Tree) -> BTreeSet<&str> {
    let markers: Vec<&String> = tree.paths().iter().filter(|path| is_marker(path)).collect();
    let mut roots: BTreeSet<&str> = markers.iter().map(|path| tree::split(path).0).collect();
    let uv_workspaces: Vec<&str> =
        roots.iter().copied().filter(|dir| is_uv_workspace(tree, dir)).collect();
    roots.retain(|dir| {
        !tree::ancestors(dir).any(|above| uv_workspaces.contains(&above))
            || tree.paths().contains(&tree::join(dir, "uv.lock"))
    });

    let mut found = BTreeSet::new();
    for path in tree.paths().iter().filter(|path| is_test_file(path)) {
        let root = tree::ancestors(path).find(|dir| roots.contains(dir)).unwrap_or_default();
        if !found.contains(root) && defines_tests(tree, path) {
            found.insert(root);
        }
    }
    let configured = markers.iter().filter(|path| configures_pytest(tree, path));
    for dir in configured.map(|path| tree::split(path).0).filter(|dir| roots.contains(dir)) {
        // Configuration with no tests of its own is there for the projects beneath it.
        if !found.iter().any(|project| tree::inside(dir, project).is_some()) {
            found.insert(dir);
        }
    }
    found
}

fn is_uv_workspace(tree: &dyn Tree, dir: &str) -> bool {
    let manifest = tree::read_toml(tree, &tree::join(dir, "pyproject.toml"));
    manifest.is_some_and(|manifest| lookup(&manifest, &["tool", "uv", "workspace"]).is_some())
}

/// A script may be called `test_connection.py` and hold nothing for pytest.
fn defines_tests(tree: &dyn Tree, path: &str) -> bool {
    let text = tree::read_text(tree, path).unwrap_or_default();
    ["def test", "class Test", "pytest", "unittest"].iter().any(|sign| text.contains(sign))
}

pub(super) fn configures_pytest(tree: &dyn Tree, path: &str) -> bool {
    let has_section = |heading: &str| {
        tree::read_text(tree, path).is_some_and(|text| text.lines().any(|l| l.starts_with(heading)))
    };
    match tree::file_name(path) {
        "pyproject.toml" => tree::read_toml(tree, path)
            .is_some_and(|manifest| lookup(&manifest, &["tool", "pytest"]).is_some()),
        "setup.cfg" => has_section("[tool:pytest]"),
        "tox.ini" => has_section("[pytest]"),
        name => name.contains("pytest"),
    }
}
