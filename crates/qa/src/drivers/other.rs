//! An app that the user's own commands drive and take pictures of.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_model::qa::{Action, App};
use autoland_model::text::{one_line, printable, trim_middle};
use serde_json::Value;

use super::handover::Handover;
use super::paint;
use super::wording::{brief, unmet};
use crate::driver::{Driver, Seen, Stopped};
use crate::server::{Server, run_to_end};
use crate::{Session, Site};

/// How long an expectation may take to come true.
const EXPECTATION: Duration = Duration::from_secs(5);
/// The pause between two looks, since the app has no way to say that it has changed.
const PAUSE: Duration = Duration::from_millis(200);
/// Each is set for each action, if only to nothing, so that a script may use `set -u`.
const FIELDS: [&str; 11] = [
    "do", "path", "target", "text", "times", "key", "command", "method", "headers", "body", "view",
];
/// Systems refuse to start a program with much more in one variable.
const MAX_FIELD: usize = 100_000;

pub(super) struct Other {
    app: App,
    site: Site,
    patience: Duration,
    server: Option<Server>,
}

/// What the drive command made of an action.
struct Driven {
    shown: String,
    code: Option<i32>,
    miss: Option<String>,
}

impl Other {
    pub(super) fn new(session: &Session, site: &Site) -> Self {
        let (app, patience) = (session.app.clone(), session.patience);
        Self { app, site: site.clone(), patience, server: None }
    }

    /// Starts the app, which is ready once it can be read.
    fn launch(&mut self) -> Result<Driven> {
        self.stop();
        if self.app.start.trim().is_empty() {
            return self.drive(&Action::Read);
        }
        // A command that ends well has not crashed: it has launched the app, or was told to quit.
        let script = format!("(\n{}\n) && while command -p sleep 3600; do :; done", self.app.start);
        let mut server = Server::start(&self.site, &script, None)?;
        let deadline = Instant::now() + self.patience;
        loop {
            let mut driven = self.drive(&Action::Read)?;
            if let Some(fault) = server.crash() {
                driven.miss = Some(format!("{}\n{}", fault.what, brief(&server.log())));
                return Ok(driven);
            }
            if driven.miss.is_none() || Instant::now() >= deadline {
                self.server = Some(server);
                return Ok(driven);
            }
            thread::sleep(PAUSE);
        }
    }

    fn drive(&self, action: &Action) -> Result<Driven> {
        let variables = variables(action)?;
        if variables.iter().any(|(_, value)| value.contains('\0') || value.len() > MAX_FIELD) {
            let miss = Some("the action is too long, or holds a null character".into());
            return Ok(Driven { shown: String::new(), code: None, miss });
        }
        let env: Vec<_> = variables.iter().map(|(name, value)| (&**name, &**value)).collect();
        let (code, shown) = run_to_end(&self.site, &self.app.drive, &env, self.patience)?;
        let miss = failure("drive", code, &shown);
        Ok(Driven { shown, code, miss })
    }

    fn expect(&self, text: &str, absent: bool) -> Result<Driven> {
        let deadline = Instant::now() + EXPECTATION.min(self.patience);
        loop {
            let mut driven = self.drive(&Action::Read)?;
            driven.miss = driven.miss.or_else(|| unmet(&printable(&driven.shown), text, absent));
            if driven.miss.is_none() || Instant::now() >= deadline {
                return Ok(driven);
            }
            thread::sleep(PAUSE);
        }
    }

    /// A picture, or why the user's command gave none.
    fn picture(&self, shown: &str) -> Result<Result<Vec<u8>, String>> {
        if self.app.screenshot.trim().is_empty() {
            return paint::text(shown).map(Ok);
        }
        let file = Handover::fresh(&self.site, "picture.png");
        let env = [("AUTOLAND_PICTURE", &*file.path())];
        let (code, said) = run_to_end(&self.site, &self.app.screenshot, &env, self.patience)?;
        Ok(match failure("screenshot", code, &said) {
            Some(why) => Err(why),
            None => {
                file.picture().ok_or("`app.screenshot` left no PNG in $AUTOLAND_PICTURE".into())
            }
        })
    }

    fn look(&mut self, driven: Driven, needs_picture: bool) -> Result<Seen> {
        let Driven { shown, code, mut miss } = driven;
        let mut text = brief(&shown);
        let picture = self.picture(&shown)?;
        if let Err(why) = &picture {
            text += &format!("\n[{why}]");
            miss = miss.or_else(|| needs_picture.then(|| why.clone()));
        }
        let faults = self.server.as_mut().and_then(Server::crash).into_iter().collect();
        Ok(Seen { text, picture: picture.ok(), miss, code, faults, ..Seen::default() })
    }
}

impl Driver for Other {
    fn device(&self) -> String {
        "the project's own drive command".into()
    }

    fn start(&mut self) -> Result<Seen> {
        let driven = self.launch()?;
        match driven.miss {
            Some(why) => Err(Stopped::App(why.trim_end().to_owned()).into()),
            None => self.look(driven, false),
        }
    }

    fn stop(&mut self) {
        self.server = None;
    }

    fn perform(&mut self, action: &Action) -> Result<Seen> {
        let driven = match action {
            Action::Expect { text, absent } => self.expect(text, *absent)?,
            Action::ExpectIn { .. } => {
                let miss = Some("`app.drive` tells no fields apart; expect the text alone".into());
                Driven { miss, ..self.drive(&Action::Read)? }
            }
            Action::Screenshot { .. } => self.drive(&Action::Read)?,
            Action::Restart if self.app.start.trim().is_empty() => self.drive(action)?,
            Action::Restart => self.launch()?,
            _ => self.drive(action)?,
        };
        self.look(driven, matches!(action, Action::Screenshot { .. }))
    }

    fn log(&self) -> String {
        self.server.as_ref().map(Server::log).unwrap_or_default()
    }
}

/// `action` as variables, named after the keys of a stored flow.
fn variables(action: &Action) -> Result<[(String, String); FIELDS.len()]> {
    let stored = serde_json::to_value(action)?;
    Ok(FIELDS.map(|field| {
        let name = if field == "do" { "action" } else { field };
        (format!("AUTOLAND_{}", name.to_ascii_uppercase()), plain(&stored[field]))
    }))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(lines) => lines.iter().map(plain).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// How the command in the setting `key` failed, if it did.
fn failure(key: &str, code: Option<i32>, said: &str) -> Option<String> {
    let ending = match code {
        Some(0) => return None,
        Some(code) => format!("exited with {code}"),
        None => "did not finish".into(),
    };
    let said = one_line(&trim_middle(said, 300), 400);
    Some(format!("`app.{key}` {ending}{}{said}", if said.is_empty() { "" } else { ": " }))
}
