//! The only code that writes to the terminal.
//!
//! Write errors are dropped: a closed pipe or terminal must not end a run that is spending money.

use std::io::{self, IsTerminal, Write};

use autoland_model::text::wrap;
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

    /// The same for prose, which a terminal would break anywhere.
    pub(crate) fn tell(&self, text: &str) -> bool {
        self.say(&if self.is_live() { fitted(text).join("\n") } else { text.to_owned() })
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

/// The lines of `text`, broken between words to the terminal's width.
pub(crate) fn fitted(text: &str) -> Vec<String> {
    // A full line would be followed by an empty one.
    let width = usize::from(console::Term::stdout().size().1).saturating_sub(1);
    let fit = |line: &str| {
        let indent = line.len() - line.trim_start().len() + 2;
        wrap(line, width, &" ".repeat(indent.min(width / 3)))
    };
    text.split('\n').flat_map(fit).collect()
}
