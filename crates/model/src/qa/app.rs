//! How to start a project's app.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The port in what people are told. The engine picks its own.
const USERS_PORT: u16 = 8000;

/// How people use an app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    /// How it is used.
    pub kind: AppKind,
    /// What a person runs first, to get its dependencies. The engine installs those by itself.
    pub install: String,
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

impl App {
    /// What it lacks for its kind.
    pub fn fault(&self) -> Option<&'static str> {
        let is_blank = |text: &str| text.trim().is_empty();
        match self.kind {
            AppKind::Web | AppKind::Terminal | AppKind::Http if is_blank(&self.start) => {
                Some("an app of this kind needs `start`")
            }
            AppKind::Ios if is_blank(&self.scheme) || is_blank(&self.ui_tests) => {
                Some("an iOS app needs `scheme` and `ui_tests`")
            }
            _ if !self.path.is_empty() && !self.path.starts_with('/') => {
                Some("`path` must begin with `/`")
            }
            _ => None,
        }
    }

    /// Whether the engine has a way to use it.
    pub fn can_be_tried(&self) -> bool {
        self.kind != AppKind::Other || !self.drive.is_empty()
    }

    /// Whether its pictures show more than text.
    pub fn has_screen(&self) -> bool {
        match self.kind {
            AppKind::Web | AppKind::Ios => true,
            AppKind::Terminal | AppKind::Http => false,
            AppKind::Other => self.can_be_tried() && !self.screenshot.is_empty(),
        }
    }

    /// Where a person finds the page `path`, once they have followed [`Self::instructions`].
    pub fn address(&self, path: &str) -> Option<String> {
        let path = [path, &self.path, "/"].into_iter().find(|path| !path.is_empty())?;
        matches!(self.kind, AppKind::Web | AppKind::Http)
            .then(|| format!("http://localhost:{USERS_PORT}{path}"))
    }

    /// The shell command with which a person starts it, if there is one.
    pub fn instructions(&self) -> Option<String> {
        if self.kind == AppKind::Ios {
            return Some(format!("xed .  # then run the scheme {}", self.scheme));
        }
        let port =
            self.address("").map(|_| format!("export PORT={USERS_PORT}; ")).unwrap_or_default();
        let commands = [&*self.install, &self.build, &self.start].map(str::trim);
        let commands: Vec<&str> = commands.into_iter().filter(|it| !it.is_empty()).collect();
        (!self.start.is_empty()).then(|| format!("{port}{}", commands.join(" && ")))
    }
}
