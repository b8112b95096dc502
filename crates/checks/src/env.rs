//! The environment that a check would start with.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Variables by name.
pub type Env = BTreeMap<OsString, OsString>;

pub(crate) fn find_program(name: &str, from: &Path, env: &Env) -> Option<PathBuf> {
    which::which_in(name, env.get(OsStr::new("PATH")), from).ok()
}
