//! A project's own files, and their languages.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::material::paths::{SCRIPTS, extension, has_test_name, in_test_folder};
use crate::report;
use crate::tree::{file_name, folders, is_one_of};

const DEPENDENCIES: &str = "node_modules site-packages __pycache__ Pods DerivedData";
/// These hold output or others' code beside a manifest. Elsewhere they may be a product's words.
const OUTPUT: &str = "target build dist out coverage venv vendor third_party";
const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py go.mod pom.xml \
    build.gradle build.gradle.kts Package.swift";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Language {
    Go,
    JavaScript,
    Jvm,
    Python,
    Rust,
    Shell,
    Swift,
}

/// Paths are from the root, with `/` between folders.
pub(super) struct Files {
    root: PathBuf,
    files: HashSet<String>,
    folders: HashSet<String>,
}

impl Files {
    /// Leaves out links, and dependency and build folders that are not `wanted` all the same.
    pub(super) fn walk(root: &Path, wanted: impl Fn(&str) -> bool) -> io::Result<Self> {
        let relative =
            |entry: &DirEntry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned());
        let is_own = |entry: &DirEntry| {
            !is_foreign(entry) || relative(entry).is_some_and(|path| wanted(&path))
        };
        let (mut files, mut folders) = (HashSet::new(), HashSet::new());
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_own) {
            let entry = entry?;
            if entry.file_type().is_dir() {
                folders.extend(relative(&entry));
            } else if entry.file_type().is_file() {
                files.extend(relative(&entry));
            }
        }
        Ok(Self { root: root.to_owned(), files, folders })
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    pub(super) fn has_folder(&self, path: &str) -> bool {
        self.folders.contains(path)
    }

    /// The files that are not for testing, in no order.
    pub(super) fn sources(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str).filter(|path| !is_for_tests(path))
    }

    /// Those of them whose names are `wanted`, sorted.
    pub(super) fn named(&self, wanted: impl Fn(&str) -> bool) -> Vec<&str> {
        let paths = self.files.iter().map(String::as_str);
        let mut paths: Vec<_> =
            paths.filter(|path| wanted(file_name(path)) && !is_for_tests(path)).collect();
        paths.sort_unstable();
        paths
    }

    pub(super) fn read(&self, path: &str) -> Option<String> {
        let text = report::read(&self.root.join(self.files.get(path)?)).ok()??;
        Some(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
    }

    /// The language and the text of a file, if it is code in a known language.
    pub(super) fn code(&self, path: &str) -> Option<(Language, String)> {
        let language = match extension(path) {
            "go" => Language::Go,
            "java" | "kt" => Language::Jvm,
            "py" => Language::Python,
            "rs" => Language::Rust,
            "sh" | "bash" | "zsh" => Language::Shell,
            "swift" => Language::Swift,
            "vue" | "svelte" | "astro" => Language::JavaScript,
            "" => self.interpreter(path)?,
            other => is_one_of(other, SCRIPTS).then_some(Language::JavaScript)?,
        };
        Some((language, self.read(path)?))
    }

    /// The language that a script's `#!` line names.
    fn interpreter(&self, path: &str) -> Option<Language> {
        let mut start = Vec::new();
        fs_err::File::open(self.root.join(path)).ok()?.take(128).read_to_end(&mut start).ok()?;
        let start = String::from_utf8_lossy(&start);
        let line = start.lines().next()?.strip_prefix("#!")?;
        line.split_whitespace().find_map(|word| match file_name(word) {
            "sh" | "bash" | "dash" | "zsh" => Some(Language::Shell),
            "node" => Some(Language::JavaScript),
            name => name.starts_with("python").then_some(Language::Python),
        })
    }
}

fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_at_top = || {
        entry.depth() == 1
            || MANIFESTS.split(' ').any(|manifest| entry.path().with_file_name(manifest).exists())
    };
    entry.file_type().is_dir()
        && (name.starts_with('.')
            || is_one_of(&name, DEPENDENCIES)
            || (is_one_of(&name, OUTPUT) && is_at_top()))
}

fn is_for_tests(path: &str) -> bool {
    has_test_name(path)
        || in_test_folder(path)
        || file_name(path) == "conftest.py"
        || folders(path).any(|name| matches!(name, "__mocks__" | "__fixtures__" | "testdata"))
}
