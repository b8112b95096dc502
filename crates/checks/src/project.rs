//! What a tree shows of its own projects: their tests, their manifests and their CI.

use std::collections::BTreeSet;

use crate::material::paths;
use crate::tree::{Tree, file_name, is_foreign, is_one_of, read_text, split};

/// Whether the tree plainly has test files of its own, in any usual language.
pub fn has_tests(tree: &dyn Tree) -> bool {
    tree.paths().iter().any(|path| !is_foreign(path) && paths::holds_tests(path))
}

/// Whether the manifest at `path` can be that of a project with checks of its own.
pub(crate) fn may_be_project(path: &str) -> bool {
    !is_foreign(path) && !paths::in_test_folder(path)
}

/// The folders of the project's own files with one of the space-separated `names`.
pub(crate) fn folders_with<'a>(tree: &'a dyn Tree, names: &str) -> BTreeSet<&'a str> {
    let paths = tree.paths().iter().filter(|path| is_manifest(path, names));
    paths.map(|path| split(path).0).collect()
}

/// Whether `path` is a project's own file with one of the space-separated `names`.
pub(crate) fn is_manifest(path: &str, names: &str) -> bool {
    is_one_of(file_name(path), names) && may_be_project(path)
}

/// Whether the project's CI or its commit hooks run `command`.
pub(crate) fn ci_runs(tree: &dyn Tree, command: &str) -> bool {
    const PLACES: &str = ".github/workflows/ .gitea/workflows/ .circleci/ .ci/ .gitlab-ci.yml .pre-commit-config.yaml";
    let is_ci = |path: &&String| PLACES.split(' ').any(|place| path.starts_with(place));
    let mut texts = tree.paths().iter().filter(is_ci).filter_map(|path| read_text(tree, path));
    texts.any(|text| {
        text.lines().any(|line| line.split('#').next().is_some_and(|code| code.contains(command)))
    })
}
