//! What the engine is told about the machine that it runs on.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_agents::Env;

use crate::Refusal;

/// The process's surroundings.
#[derive(Clone, Debug)]
pub struct Machine {
    /// The folder that the command was typed in.
    pub cwd: PathBuf,
    /// The environment, which steps inherit.
    pub env: Env,
    /// autoland's own executable, which supervises each step.
    pub program: PathBuf,
}

impl Machine {
    /// The variable `name`, unless it is unset or empty.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(AsRef::as_ref).filter(|value: &&OsStr| !value.is_empty())
    }

    /// The absolute path in the variable `name`.
    pub(crate) fn path_var(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(crate) fn home(&self) -> Result<PathBuf> {
        let unset = || Refusal::error("HOME is not set", "set it to your home folder");
        self.path_var("HOME").ok_or_else(unset)
    }

    /// Where workspaces live. They hold work in progress, so this is no cache.
    pub(crate) fn state_folder(&self) -> Result<PathBuf> {
        let state = self
            .path_var("XDG_STATE_HOME")
            .map_or_else(|| self.home().map(|home| home.join(".local/state")), Ok);
        Ok(state?.join("autoland"))
    }

    /// The program that `name` means in `folder`.
    pub(crate) fn find_program(&self, name: &str, folder: &Path) -> Option<PathBuf> {
        which::which_in(name, self.var("PATH"), folder).ok()
    }

    /// A path from the settings, with `~` expanded, and relative to `root`.
    pub(crate) fn expand(&self, typed: &str, root: &Path) -> Result<PathBuf> {
        Ok(match Path::new(typed).strip_prefix("~") {
            Ok(rest) => self.home()?.join(rest),
            Err(_) => root.join(typed),
        })
    }
}
