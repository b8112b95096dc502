//! Where the ACP agents that are known keep their own files. The protocol does not say.

use std::path::Path;

use autoland_model::agent::Agent;

use crate::access::{Cloud, is_on};
use crate::launch::{folder_or_home, variable};
use crate::{Access, Env};

const GEMINI_SETTINGS: &[&str] = &[
    "settings.json",
    "trustedFolders.json",
    "GEMINI.md",
    ".env",
    "agents",
    "commands",
    "extensions",
    "policies",
    "skills",
];
/// Not its settings folder, which it runs without writing.
const OPENCODE_FOLDERS: [(&str, &str); 3] = [
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

pub(crate) fn access(agent: &Agent, env: &Env) -> Access {
    // The program may be a package that `npx` is given.
    let mut names = agent.command.iter().filter_map(|word| Path::new(word).file_name()?.to_str());
    match names.find(|name| name.starts_with("gemini") || name.starts_with("opencode")) {
        Some(name) if name.starts_with("gemini") => {
            let folder =
                folder_or_home(env, "GEMINI_CLI_HOME", "").map(|home| home.join(".gemini"));
            let vertex =
                variable(env, "GOOGLE_GENAI_USE_VERTEXAI").and_then(|value| value.to_str());
            let cloud = vertex.is_some_and(is_on).then_some(Cloud::Google);
            Access::to_folder(folder, GEMINI_SETTINGS).with_clouds(cloud, env)
        }
        Some(_) => {
            let parents = OPENCODE_FOLDERS.map(|(name, usual)| folder_or_home(env, name, usual));
            let writable = parents.into_iter().flatten().map(|parent| parent.join("opencode"));
            Access { writable: writable.collect(), ..Access::default() }
        }
        None => Access::default(),
    }
}
