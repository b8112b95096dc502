//! An app that is used by typing commands and keys in a terminal.

mod activity;
mod crashes;
mod display;
mod keys;
mod launcher;
mod program;
mod pty;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use autoland_model::qa::{Action, Fault};
use autoland_model::text::one_line;

use self::launcher::Launcher;
use self::program::Program;
use super::paint::{self, COLUMNS, ROWS};
use super::wording::{brief, crash, log_end, unmet, unsuited};
use crate::driver::{Driver, Seen, Stopped};
use crate::{Session, Site};

/// How long an expectation waits for a program that still runs.
const EXPECTATION: Duration = Duration::from_secs(5);
const MAX_PRESSES: u32 = 1000;

pub(super) struct Terminal {
    site: Site,
    launcher: Launcher,
    patience: Duration,
    latest: Option<Latest>,
    /// Whether one of the flow's own commands has used the app.
    has_used_app: bool,
    /// What the app printed in the commands before the latest.
    log: String,
    /// Those that no action has reported yet.
    faults: Vec<Fault>,
}

/// The command that is on the screen.
struct Latest {
    program: Program,
    script: String,
    uses_app: bool,
    /// Whether its ending has been searched for a crash.
    judged: bool,
}

impl Terminal {
    pub(super) fn new(session: &Session, site: &Site) -> Self {
        Self {
            site: site.clone(),
            launcher: Launcher::new(&session.app.start, site),
            patience: session.patience,
            latest: None,
            has_used_app: false,
            log: String::new(),
            faults: Vec::new(),
        }
    }

    fn latest(&mut self) -> Result<&mut Latest> {
        self.latest.as_mut().context("the terminal has not been started")
    }

    fn run(&mut self, script: &str) -> Result<()> {
        if let Some(latest) = &mut self.latest {
            // It may be in the middle of saving what the next command is to find.
            latest.program.settle(self.patience)?;
        }
        self.judge();
        self.stop();
        let mut program = Program::start(&self.site, self.launcher.command(script), script)?;
        program.settle(self.patience)?;
        let uses_app = self.launcher.is_used_by(script);
        self.has_used_app |= uses_app;
        self.latest = Some(Latest { program, script: script.to_owned(), uses_app, judged: false });
        Ok(())
    }

    /// Sends `bytes` to the running program, or says why not.
    fn send(&mut self, bytes: impl FnOnce(&Program) -> Option<Vec<u8>>) -> Result<Option<String>> {
        let patience = self.patience;
        let program = &mut self.latest()?.program;
        program.settle_again(patience)?;
        if program.code().is_some() {
            return Ok(Some("no program is running to take keys; use `run` for a command".into()));
        }
        let Some(bytes) = bytes(program) else {
            return Ok(Some(format!("there is no such key; the keys are {}", keys::KNOWN)));
        };
        program.send(bytes);
        program.settle(patience)?;
        Ok(None)
    }

    fn expect(&mut self, text: &str, absent: bool) -> Result<Option<String>> {
        let (patience, has_used_app) = (self.patience, self.has_used_app);
        let Latest { program, script, uses_app, .. } = self.latest()?;
        // Another command may show what the app has written, but not its own words.
        if !*uses_app && (!has_used_app || script.contains(text)) {
            return Ok(Some("the latest command did not use `app`, so it shows nothing".into()));
        }
        if absent {
            // Any text is absent from a program that has yet to print it.
            program.settle(patience)?;
        }
        let deadline = Instant::now() + EXPECTATION;
        loop {
            program.listen()?;
            let miss = unmet(&program.display.output(), text, absent);
            if miss.is_none() || program.code().is_some() || Instant::now() >= deadline {
                return Ok(miss);
            }
        }
    }

    /// Notes a crash of the app in the latest command, once.
    fn judge(&mut self) {
        let Some(Latest { program, uses_app: true, judged: judged @ false, .. }) = &mut self.latest
        else {
            return;
        };
        let Some(code) = program.code() else { return };
        *judged = true;
        let what = crashes::find(code, &program.display.output(), program.was_interrupted());
        self.faults.extend(what.map(|what| crash(&what, &self.site)));
    }

    fn look(&mut self, miss: Option<String>) -> Result<Seen> {
        self.latest()?.program.listen()?;
        self.judge();
        let faults = std::mem::take(&mut self.faults);
        let program = &self.latest()?.program;
        let code = program.code();
        let state = code.map_or("still running".into(), |code| format!("exit code {code}"));
        let text = format!("{}\n[{state}]", brief(&program.display.text()));
        let picture = Some(paint::screen(program.display.screen())?);
        Ok(Seen { text, picture, miss, code, faults, ..Seen::default() })
    }
}

impl Driver for Terminal {
    fn device(&self) -> String {
        format!("terminal, {COLUMNS}x{ROWS}")
    }

    fn start(&mut self) -> Result<Seen> {
        self.stop();
        self.log.clear();
        self.faults.clear();
        self.launcher.install()?;
        self.run("app")?;
        self.has_used_app = false;
        let program = &self.latest()?.program;
        if let Some(code @ (126 | 127)) = program.code() {
            let output = program.display.output();
            let said = one_line(&self.launcher.without_own_path(&output), 300);
            let why = format!("the start command could not be run (exit code {code}): {said}");
            return Err(Stopped::App(why).into());
        }
        self.look(None)
    }

    fn stop(&mut self) {
        self.log = self.log();
        self.latest = None;
    }

    fn perform(&mut self, action: &Action) -> Result<Seen> {
        let miss = match action {
            Action::Run { command } if command.contains('\0') => {
                Some("a command cannot hold a null character".into())
            }
            Action::Run { command } => self.run(command).map(|()| None)?,
            Action::Restart => self.run("app").map(|()| None)?,
            Action::Type { text, .. } => self.send(|_| Some(text.replace('\n', "\r").into()))?,
            Action::Press { key, times } => self.send(|program| {
                let bytes = keys::bytes(key, program.display.screen().application_cursor())?;
                Some(bytes.repeat((*times).clamp(1, MAX_PRESSES) as usize))
            })?,
            Action::Expect { text, absent } => self.expect(text, *absent)?,
            Action::Read | Action::Screenshot { .. } => None,
            Action::Open { .. }
            | Action::Click { .. }
            | Action::Request { .. }
            | Action::ExpectIn { .. }
            | Action::View { .. } => {
                let actions = "run, type, press, expect, screenshot, restart and read";
                Some(unsuited(action, "a terminal", actions))
            }
        };
        self.look(miss)
    }

    fn log(&self) -> String {
        let latest = self.latest.as_ref().filter(|latest| latest.uses_app);
        let output = latest.map(|latest| latest.program.display.output() + "\n");
        log_end(&format!("{}{}", self.log, output.unwrap_or_default())).to_owned()
    }
}
