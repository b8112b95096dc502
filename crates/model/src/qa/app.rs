//! How to start a project's app.

use serde::{Deserialize, Serialize};

/// How people use an app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AppKind {
    /// In a browser.
    Web,
    /// In a terminal.
    Terminal,
    /// Through requests.
    Http,
    /// In the iOS simulator.
    Ios,
    /// In some other way, or not at all, as with a library.
    #[default]
    Other,
}

/// `[app]`, or an agent's answer of the type `app`. `docs/qa.md` describes each key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    /// How it is used.
    pub kind: AppKind,
    /// A shell command to run once before it starts.
    pub build: String,
    /// The shell command that starts it. A server listens on `$PORT`.
    pub start: String,
    /// A server's first page, which is `/` if this is empty.
    pub path: String,
    /// For `other`: the shell command that performs one action.
    pub drive: String,
    /// For `other`: the shell command that takes a picture.
    pub screenshot: String,
    /// For `ios`: the Xcode scheme.
    pub scheme: String,
    /// For `ios`: the folder of the scheme's UI test target.
    pub ui_tests: String,
    /// For `ios`: the simulator's name, in place of a booted one or the newest iPhone.
    pub device: String,
}
