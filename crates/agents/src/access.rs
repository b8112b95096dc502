//! What an agent's own program needs of the user's files.

use std::path::{Path, PathBuf};

use crate::Env;
use crate::launch::variable;

/// What the sandbox must let an agent do, beyond what any step may.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The folders of its login and conversations. The caller creates those that are missing.
    pub writable: Vec<PathBuf>,
    /// What those hold, or could be given, that the user's own sessions run or obey.
    pub settings: Vec<PathBuf>,
    /// The credentials of the cloud that serves its model.
    pub readable: Vec<PathBuf>,
}

/// A cloud whose own tools hold the login.
#[derive(Clone, Copy)]
pub(crate) enum Cloud {
    Amazon,
    Google,
    Azure,
}

impl Access {
    /// The whole of `folder`, in which `settings` are the names to keep it from if that can be done.
    pub(crate) fn to_folder(folder: Option<PathBuf>, settings: &[&str]) -> Self {
        let Some(folder) = folder else { return Self::default() };
        let settings = settings.iter().map(|name| folder.join(name)).collect();
        Self { writable: vec![folder], settings, readable: Vec::new() }
    }

    pub(crate) fn with_clouds(
        mut self,
        clouds: impl IntoIterator<Item = Cloud>,
        env: &Env,
    ) -> Self {
        let Some(home) = variable(env, "HOME").map(Path::new) else { return self };
        for cloud in clouds {
            let (folder, token_caches): (_, &[_]) = match cloud {
                Cloud::Amazon => (".aws", &["sso/cache", "cli/cache"]),
                Cloud::Google => (".config/gcloud", &[]),
                Cloud::Azure => (".azure", &[]),
            };
            let folder = home.join(folder);
            let caches = token_caches.iter().map(|cache| folder.join(cache));
            self.writable.extend(caches.filter(|cache| cache.is_dir()));
            self.readable.push(folder);
        }
        self
    }
}

/// Whether a variable's value turns something on.
pub(crate) fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|word| value.trim().eq_ignore_ascii_case(word))
}
