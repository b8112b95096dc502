//! A process to start, as plain data.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use autoland_model::agent::Agent;

/// A process's environment.
pub type Env = BTreeMap<OsString, OsString>;

/// What Claude Code and Codex set for the commands that they run. When one of them started
/// autoland, these would make the agent take itself for a part of that session.
const PARENT_SESSION_VARIABLES: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
    "CLAUDE_PID",
    "CODEX_CI",
    "CODEX_MANAGED_BY_NPM",
    "CODEX_MANAGED_PACKAGE_ROOT",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
    "CODEX_VERSION",
];

/// How to start an agent's process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// A path, or a name to look up in `PATH`.
    pub program: String,
    /// Its arguments. They hold neither the prompt nor any secret.
    pub args: Vec<OsString>,
    /// Variables to set.
    pub env: Vec<(String, OsString)>,
    /// Variables to remove.
    pub env_remove: Vec<String>,
    /// What to write to its standard input.
    pub stdin: String,
    /// Whether that then stays open for [`crate::Session::take_input`]. If not, it must be closed.
    pub is_dialogue: bool,
}

impl Launch {
    /// The agent's program with its leading arguments.
    pub(crate) fn of(agent: &Agent) -> io::Result<Self> {
        let Some((program, leading)) = agent.command.split_first() else {
            let message = format!("agent `{}` has an empty command", agent.name);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        };
        Ok(Self {
            program: program.clone(),
            args: leading.iter().map(OsString::from).collect(),
            env: Vec::new(),
            env_remove: PARENT_SESSION_VARIABLES.iter().map(|&name| name.to_owned()).collect(),
            stdin: String::new(),
            is_dialogue: false,
        })
    }

    pub(crate) fn flags(&mut self, flags: &[&str]) {
        self.args.extend(flags.iter().map(OsString::from));
    }

    pub(crate) fn option(&mut self, name: &str, value: impl Into<OsString>) {
        self.args.extend([name.into(), value.into()]);
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.to_owned(), value.into()));
    }
}

/// The value of a variable, unless it is unset or empty.
pub(crate) fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a OsStr> {
    env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
}

/// The folder that the variable `name` gives, or else `default` in the home folder.
pub(crate) fn folder_or_home(env: &Env, name: &str, default: &str) -> Option<PathBuf> {
    match variable(env, name) {
        Some(folder) => Some(folder.into()),
        None => variable(env, "HOME").map(|home| Path::new(home).join(default)),
    }
}

/// Writes a new file. Whatever an earlier attempt left at `path` is removed first, since a link
/// would carry the write out of the sandbox.
pub(crate) fn write_fresh(path: &Path, text: &str) -> io::Result<()> {
    remove_stale(path)?;
    io::Write::write_all(&mut fs_err::File::create_new(path)?, text.as_bytes())
}

/// Removes the file, link or folder at `path`, if there is one.
pub(crate) fn remove_stale(path: &Path) -> io::Result<()> {
    match fs_err::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs_err::remove_dir_all(path),
        Ok(_) => fs_err::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}
