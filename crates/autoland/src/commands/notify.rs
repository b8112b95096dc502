//! Tells a person who has walked away. Each alert is sent by a process of its own, so that a
//! notifier which hangs holds nothing up.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_engine::runs::POLL;
use autoland_engine::{Observer, Project, Refusal};
use autoland_model::alert::Alert;
use autoland_model::event::Record;
use autoland_model::ids::JobId;
use autoland_model::run::Run;
use autoland_model::text::one_line;
use serde_json::json;

use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::alerts::{Alerts, killed};
use crate::view::live::Display;

/// A CI job ends its processes with its command, so the last alert gets this long to go out.
const GRACE: Duration = Duration::from_secs(2);

/// Shows a run, and sends its alerts.
pub(super) struct Notifier<'a> {
    display: Display<'a>,
    /// `None` if no way is set up.
    sending: Option<Mutex<Sending>>,
}

struct Sending {
    command: Command,
    alerts: Alerts,
    senders: Vec<Child>,
    /// A sender waits for the end of its input. This one's comes only if the engine is killed.
    watchdog: Option<Child>,
    has_failed: bool,
}

impl<'a> Notifier<'a> {
    pub(super) fn new(project: &Project, display: Display<'a>) -> Self {
        let mut command = Command::new(&project.machine.program);
        command
            .args(["notify", "--given"])
            .current_dir(&project.root)
            .env_clear()
            .envs(&project.machine.env);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let sending = Sending {
            command,
            alerts: Alerts::default(),
            senders: Vec::new(),
            watchdog: None,
            has_failed: false,
        };
        Self { display, sending: (!project.channels().is_empty()).then(|| Mutex::new(sending)) }
    }

    pub(super) fn finish(self, ui: &Ui) {
        drop(self.display);
        let Some(sending) = self.sending else { return };
        let (mut sending, start) =
            (sending.into_inner().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if let Some(mut watchdog) = sending.watchdog.take() {
            drop(watchdog.kill().and_then(|()| watchdog.wait()));
        }
        while sending.is_busy() && start.elapsed() < GRACE {
            std::thread::sleep(POLL / 10);
        }
        if sending.has_failed {
            ui.say("A notification could not be sent. `autoland notify` shows why.");
        }
    }
}

impl Sending {
    /// An alert is shorter than a pipe's buffer, so this never waits.
    fn start(&mut self, alert: &Alert) -> Result<Child> {
        let sender = self.command.spawn()?;
        sender.stdin.as_ref().expect("it is piped").write_all(&serde_json::to_vec(alert)?)?;
        Ok(sender)
    }

    fn follow(&mut self, run: &Run, records: &[Record]) -> Result<()> {
        if self.watchdog.is_none() {
            self.watchdog = Some(self.start(&killed(run))?);
        }
        if let Some(alert) = self.alerts.of(run, records) {
            self.is_busy();
            let mut sender = self.start(&alert)?;
            sender.stdin = None;
            self.senders.push(sender);
        }
        Ok(())
    }

    fn is_busy(&mut self) -> bool {
        self.senders.retain_mut(|sender| {
            let ended = sender.try_wait().ok().flatten();
            self.has_failed |= ended.is_some_and(|ended| !ended.success());
            ended.is_none()
        });
        !self.senders.is_empty()
    }
}

impl Observer for Notifier<'_> {
    fn events(&self, run: &Run, records: &[Record]) {
        self.display.events(run, records);
        if let Some(Ok(mut sending)) = self.sending.as_ref().map(Mutex::lock) {
            sending.has_failed |= sending.follow(run, records).is_err();
        }
    }

    fn activity(&self, id: JobId, line: &str) {
        self.display.activity(id, line);
    }
}

pub(super) fn notify(ui: &Ui, project: &Project, is_given: bool) -> Result<Exit> {
    let [event, run, title, text] =
        ["test", "", "autoland", "Notifications work."].map(String::from);
    let alert = if is_given {
        serde_json::from_reader(std::io::stdin())?
    } else {
        Alert { event, run, title, text }
    };
    if project.channels().is_empty() {
        return Err(Refusal::error(
            "no way to notify you is set up",
            "give a `webhook` or a `command` under [notify] in autoland.toml",
        ));
    }
    let mut exit = Exit::Done;
    for channel in project.channels() {
        let (name, error) =
            (format!("{channel:?}").to_lowercase(), project.notify(channel, &alert).err());
        let error = error.map(|error| one_line(&format!("{error:#}"), 400));
        ui.json(&json!({ "channel": name, "error": error }));
        ui.say(&format!("{name:8} {}", error.as_deref().unwrap_or("sent")));
        exit = error.map_or(exit, |_| Exit::NotLanded);
    }
    Ok(exit)
}
