//! Which side of a project a changed file is on: tests, source, or what the checks invoke.

mod braces;
mod declared;
pub(crate) mod go;
mod harness;
mod javascript;
mod manifest;
pub(crate) mod paths;
mod python;
mod python_blocks;
mod rust;
mod rust_parse;
mod rust_sides;
mod tests_only;

use std::collections::BTreeSet;

use autoland_model::check::{Check, Touch};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub use self::declared::{declared_tests, runs_tests_in};
use self::harness::Harness;
use self::paths::Role;
pub use self::paths::{holds_tests, is_lock_file};
pub use self::tests_only::{DependenciesIn, TestsOnly};
use crate::tree;

/// Decides what the red step may change and what the green step may not.
pub struct Material {
    extra: GlobSet,
    exempt: GlobSet,
    harness: Harness,
    /// Folders on Python's import path, where a module can take the place of the runner's.
    import_roots: BTreeSet<String>,
}

impl Material {
    /// `extra_test_globs` name more test material, from the repository's root. `*` stops at `/`,
    /// `**` does not, and a folder stands for everything in it. One that starts with `!` names
    /// files that only look like tests or fixtures.
    pub fn new(checks: &[Check], extra_test_globs: &[String]) -> Result<Self, globset::Error> {
        let (mut extra, mut exempt) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for glob in extra_test_globs {
            let (set, glob) =
                glob.strip_prefix('!').map_or((&mut extra, &**glob), |glob| (&mut exempt, glob));
            let glob = glob.trim_start_matches("./").trim_matches('/');
            for glob in [glob, &format!("{glob}/**")] {
                set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
            }
        }
        let dirs = checks.iter().map(|check| &*check.dir).chain([""]);
        let import_roots = dirs.flat_map(|dir| [dir.to_owned(), tree::join(dir, "src")]).collect();
        Ok(Self {
            extra: extra.build()?,
            exempt: exempt.build()?,
            harness: Harness::new(checks),
            import_roots,
        })
    }

    /// What changing `path` from `old` to `new` touches. `None` is a side without the file.
    pub fn touch(&self, path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Touch {
        let (old, new) = (old.map(String::from_utf8_lossy), new.map(String::from_utf8_lossy));
        let (old, new) = (old.as_deref(), new.as_deref());
        let is_invoked = self.harness.includes(path);
        let test_change = |alters_tests| Touch { tests: true, alters_tests, ..Touch::default() };
        match self.role(path) {
            Role::Neutral => Touch::default(),
            Role::Runner => test_change(true),
            Role::Fixture => test_change(old.is_some() || is_invoked),
            Role::Test if path.ends_with(".feature") && !is_invoked => {
                Touch { document: true, ..test_change(old.is_some()) }
            }
            Role::Test if is_invoked || new.is_none() => test_change(true),
            Role::Test if path.ends_with(".rs") => rust::touch_test_file(old, new),
            Role::Test if path.ends_with(".py") => {
                test_change(!python::only_adds(path, old, new.unwrap_or_default()))
            }
            Role::Test if path.ends_with(".go") => {
                test_change(!go::only_adds(old, new.unwrap_or_default()))
            }
            Role::Test if paths::is_script(path) => {
                test_change(!javascript::only_adds(old, new.unwrap_or_default()))
            }
            Role::Test => test_change(old.is_some()),
            Role::Other => {
                let mut touch = match manifest::touch(path, old, new) {
                    Some(touch) => touch,
                    None if path.ends_with(".rs") => rust::touch(old, new),
                    None => Touch {
                        source: true,
                        document: !is_invoked && paths::is_document(path),
                        ..Touch::default()
                    },
                };
                if is_invoked {
                    touch.harness |= std::mem::take(&mut touch.source);
                }
                touch
            }
        }
    }

    /// Whether `path` is test material that tests read, and that the runner does not.
    pub fn is_data(&self, path: &str) -> bool {
        match self.role(path) {
            Role::Fixture => true,
            Role::Test => paths::is_sample(path),
            Role::Neutral | Role::Runner | Role::Other => false,
        }
    }

    fn role(&self, path: &str) -> Role {
        let mut from_roots = self.import_roots.iter().filter_map(|root| tree::inside(root, path));
        if from_roots.any(paths::shadows_runner) {
            return Role::Runner;
        }
        match paths::role(path) {
            Role::Other if self.extra.is_match(path) => Role::Test,
            Role::Test | Role::Fixture if self.exempt.is_match(path) => Role::Other,
            role => role,
        }
    }
}
