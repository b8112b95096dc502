//! The command `app`, and the surroundings that a tester's commands run in.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use autoland_model::text::shell_word;
use fs_err::os::unix::fs::OpenOptionsExt;

use crate::Site;
use crate::drivers::paint::{COLUMNS, ROWS};

/// The variables that lead to toolchains, and where in the real home those are by default.
const TOOLCHAINS: [(&str, &str); 14] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("MISE_CONFIG_DIR", ".config/mise"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("PYTHONUSERBASE", ".local"),
];
/// These caches are kept from flow to flow, or each would begin by building the app again.
const CACHES: [(&str, &str); 2] = [("GOCACHE", "go-cache"), ("UV_CACHE_DIR", "uv-cache")];
const USER_FOLDERS: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

pub(super) struct Launcher {
    start: String,
    site: Site,
    folder: PathBuf,
}

impl Launcher {
    pub(super) fn new(start: &str, site: &Site) -> Self {
        let folder = site.scratch.join("launcher");
        Self { start: start.trim().to_owned(), site: site.clone(), folder }
    }

    /// Writes `app` afresh. The app may have put links in its place, so none is followed.
    pub(super) fn install(&self) -> Result<()> {
        let _ = fs_err::remove_dir_all(&self.folder).or_else(|_| fs_err::remove_file(&self.folder));
        fs_err::create_dir_all(self.site.data())?;
        fs_err::create_dir(&self.folder)?;
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        // It takes itself off the PATH, in case the start command is called `app` too.
        let script = format!(
            "#!/bin/sh\nown={}\nPATH=${{PATH#\"$own\":}}\ncd {} || exit\n{} \"$@\"\n",
            word(&self.folder),
            word(&self.site.checkout),
            self.start,
        );
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true).mode(0o755);
        Ok(options.open(self.folder.join("app"))?.write_all(script.as_bytes())?)
    }

    /// `script` as a command with `app` on its PATH, and the app's data as its home.
    pub(super) fn command(&self, script: &str) -> Command {
        let mut command = self.site.shell(script);
        let mut path = OsString::from(&self.folder);
        path.push(":");
        path.push(self.variable("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()));
        command.env("PATH", path).env("HOME", self.site.data());
        command.envs(USER_FOLDERS.map(|(name, folder)| (name, self.site.data().join(folder))));

        let home = self.variable("HOME").map(PathBuf::from);
        let toolchains = TOOLCHAINS.iter().filter_map(|(name, folder)| {
            Some((*name, home.as_ref()?.join(folder))).filter(|(_, place)| place.is_dir())
        });
        let caches = CACHES.map(|(name, folder)| (name, self.site.scratch.join(folder)));
        command.envs(toolchains.chain(caches).filter(|(name, _)| self.variable(name).is_none()));

        // The emulator lacks xterm's code for repeats, and the old character set for lines.
        command.env("TERM", "screen-256color").env("NCURSES_NO_UTF8_ACS", "1");
        command.env_remove("NO_COLOR").env_remove("CI");
        if self.variable("LANG").is_none() {
            command.env("LANG", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
        }
        command.env("COLUMNS", COLUMNS.to_string()).env("LINES", ROWS.to_string());
        // A pager reads its keys from the controlling terminal, which this one is not.
        command.env("PAGER", "cat").env("GIT_PAGER", "cat");
        command
    }

    /// Whether `script` runs the app, and does not merely mention it.
    pub(super) fn is_used_by(&self, script: &str) -> bool {
        const ONLY_MENTION: [&str; 7] = ["echo", "printf", "cat", "ls", "grep", "cd", "mkdir"];
        let script = script.replace(&self.start, "app");
        script.split(|c| ";|&(){}`\n".contains(c)).any(|command| {
            let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
            words
                .take_while(|word| !ONLY_MENTION.contains(word) && !word.starts_with('#'))
                .any(|word| word == "app")
        })
    }

    /// `text` without the temporary folder that the shell names in its complaints.
    pub(super) fn without_own_path(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.folder.display()), "")
    }

    /// What the app would otherwise find in the variable `name`.
    fn variable(&self, name: &str) -> Option<OsString> {
        let given = self.site.env.iter().rfind(|(own, _)| own == name);
        given.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }
}
