//! A commit's files, and which of them are the project's own.

use std::path::{Path, PathBuf};

/// The files of one commit.
pub trait Tree {
    /// Every file's path from the root, with `/` between folders.
    fn paths(&self) -> &[String];
    /// A file's content, or `None` if it is absent.
    fn read(&self, path: &str) -> Option<Vec<u8>>;
}

/// Gitignore patterns of the dependency folders and build caches that survive from check to check.
/// Bytecode is not among them: a stale `.pyc` file can pass a failing tree.
pub const KEPT: &[&str] = &["target/", "node_modules/", ".venv/", "venv/", ".build/"];

/// Gitignore patterns of untracked tool output that never belongs in a commit.
pub const LITTER: &[&str] = &[
    "__pycache__/",
    "*.pyc",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".tox/",
    ".nox/",
    ".coverage",
    "*.egg-info/",
    ".venv/",
    "node_modules/",
    ".gradle/",
    "**/.yarn/install-state.gz",
    "**/test-results/.last-run.json",
    "*.snap.new",
    "*.pending-snap",
    ".DS_Store",
];

/// Folders of other people's code, and of projects that are only there to be read or copied.
const FOREIGN: &str = "vendor vendored _vendor third_party third-party thirdparty node_modules \
    site-packages venv fixtures __fixtures__ testdata test_data test-data examples templates";

pub(crate) fn is_foreign(path: &str) -> bool {
    folders(path)
        .any(|name| name.starts_with('.') || name.contains("{{") || is_one_of(name, FOREIGN))
}

/// Whether `dir` holds a file with one of the space-separated `names`.
pub(crate) fn has_file(tree: &dyn Tree, dir: &str, names: &str) -> bool {
    names.split(' ').any(|name| tree.paths().contains(&join(dir, name)))
}

/// Some of the files in a workspace, outside its dependency folders.
pub(crate) struct OnDisk {
    root: PathBuf,
    paths: Vec<String>,
}

impl OnDisk {
    /// The files beneath `root` whose names are `wanted`.
    pub(crate) fn new(root: &Path, wanted: impl Fn(&str) -> bool) -> Self {
        let is_own = |entry: &walkdir::DirEntry| {
            let folder = format!("{}/", entry.file_name().to_string_lossy());
            entry.depth() == 0 || !(folder == ".git/" || KEPT.contains(&&*folder))
        };
        let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
        let files = entries.filter_entry(is_own).flatten().filter(|it| !it.file_type().is_dir());
        let paths = files
            .filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
            .filter(|path| wanted(file_name(path)));
        Self { root: root.to_owned(), paths: paths.collect() }
    }
}

impl Tree for OnDisk {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        read_file(&self.root.join(path)).map(String::into_bytes)
    }
}

/// The text of a workspace's file, unless it is a link to a device or the like.
pub(crate) fn read_file(path: &Path) -> Option<String> {
    crate::report::read(&path.canonicalize().ok()?).ok()?
}

pub(crate) fn read_text(tree: &dyn Tree, path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&tree.read(path)?).into_owned())
}

pub(crate) fn read_toml(tree: &dyn Tree, path: &str) -> Option<toml::Value> {
    toml::from_str(&read_text(tree, path)?).ok()
}

/// The value under a chain of keys.
pub(crate) fn lookup<'a>(value: &'a toml::Value, keys: &[&str]) -> Option<&'a toml::Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

/// Whether `word` is among the space-separated `words`.
pub(crate) fn is_one_of(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// The folder, empty for the root, and the file's name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(crate) fn file_name(path: &str) -> &str {
    split(path).1
}

/// The names of the folders on the way to `path`.
pub(crate) fn folders(path: &str) -> impl Iterator<Item = &str> {
    split(path).0.split('/').filter(|name| !name.is_empty())
}

/// The folders that hold `path`, from the nearest to the root.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| split(path).0)).skip(1)
}

/// `path` as seen from `dir`, if it is inside.
pub(crate) fn inside<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    if dir.is_empty() { Some(path) } else { path.strip_prefix(dir)?.strip_prefix('/') }
}

/// `dir/path` with `.` and `..` resolved.
pub(crate) fn join(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}
