//! The only code that writes to the terminal.
//!
//! Write errors are dropped: a closed pipe or terminal must not end a run that is spending money.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

pub(crate) struct Ui {
    is_json: bool,
    /// Whether this process is to leave the terminal once it has taken its run.
    pub(crate) is_detached: bool,
}

impl Ui {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json, is_detached: false }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    /// Whether a person is watching, so that lines can be redrawn.
    pub(crate) fn is_live(&self) -> bool {
        let terminal = console::Term::stdout();
        !self.is_json && terminal.is_term() && !console::is_dumb()
    }

    /// Whether a person is there to type.
    pub(crate) fn can_ask(&self) -> bool {
        !self.is_json
            && !self.is_detached
            && io::stdin().is_terminal()
            && io::stdout().is_terminal()
    }

    /// The line that a person types after `prompt`, unless it is empty.
    pub(crate) fn ask(&self, prompt: &str) -> Option<String> {
        write!(io::stdout(), "{prompt}").and_then(|()| io::stdout().flush()).ok()?;
        Some(io::stdin().lines().next()?.ok()?.trim().to_owned()).filter(|line| !line.is_empty())
    }

    /// Text for people. With `--json` it is left out. Returns whether anyone is still reading.
    pub(crate) fn say(&self, text: &str) -> bool {
        self.is_json || writeln!(io::stdout().lock(), "{text}").is_ok()
    }

    /// One line of JSON, with `--json` only. Returns whether anyone is still reading.
    pub(crate) fn json(&self, value: &impl Serialize) -> bool {
        let line = || serde_json::to_string(value).expect("autoland's own types have text keys");
        !self.is_json || writeln!(io::stdout().lock(), "{}", line()).is_ok()
    }

    /// An error, on standard error.
    pub(crate) fn complain(&self, text: &str) {
        let _ = writeln!(io::stderr().lock(), "{text}");
    }
}
