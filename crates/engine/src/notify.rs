//! Sends an alert by each way that the user has set up. A run has a process apart do this.

use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use autoland_host::process::{Ending, Family, Limits, Program, Progress, Supervised};
use autoland_model::alert::{Alert, Format, without_markup};
use autoland_model::text::one_line;

use crate::Project;

/// How long each way may take.
const LIMIT: Duration = Duration::from_secs(15);

/// A way to reach a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Webhook,
    Desktop,
    Command,
}

impl Project {
    /// The ways that are set up. The desktop is one wherever there is a desktop.
    pub fn channels(&self) -> Vec<Channel> {
        let (settings, machine) = (&self.config.notify, &self.machine);
        let has_screen = cfg!(target_os = "macos")
            || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|it| machine.var(it).is_some());
        let has_desktop = has_screen && machine.find_program(NOTIFIER, &self.root).is_some();
        let all = [
            (Channel::Webhook, settings.webhook.is_some()),
            (Channel::Desktop, settings.desktop.unwrap_or(has_desktop)),
            (Channel::Command, settings.command.is_some()),
        ];
        all.into_iter().filter_map(|(channel, is_on)| is_on.then_some(channel)).collect()
    }

    /// Sends `alert`. This reaps all of the process's children, so it belongs in one of its own.
    pub fn notify(&self, channel: Channel, alert: &Alert) -> Result<()> {
        let settings = &self.config.notify;
        let mut command =
            Command::new(if channel == Channel::Command { "/bin/sh" } else { NOTIFIER });
        match channel {
            Channel::Webhook => return self.post(alert),
            Channel::Command => command.arg("-c").args(&settings.command),
            Channel::Desktop if cfg!(target_os = "macos") => {
                let script = [
                    "on run argv",
                    "display notification (item 2 of argv) with title (item 1 of argv)",
                    "end run",
                ];
                command.args(script.iter().flat_map(|line| ["-e", line])).args([
                    "--",
                    &alert.title,
                    &alert.text,
                ])
            }
            Channel::Desktop => command.args([
                "--app-name=autoland",
                "--",
                &alert.title,
                &without_markup(&alert.text),
            ]),
        };
        let Alert { event, run, title, text } = alert;
        let words = [
            ("AUTOLAND_EVENT", event),
            ("AUTOLAND_RUN_NAME", run),
            ("AUTOLAND_TITLE", title),
            ("AUTOLAND_TEXT", text),
        ];
        command.current_dir(&self.root).env_clear().envs(&self.machine.env).envs(words);
        run_briefly(command, alert.body(Format::Json).1 + "\n")
    }

    fn post(&self, alert: &Alert) -> Result<()> {
        let settings = &self.config.notify;
        let address = match settings.variable() {
            Some(name) => self
                .machine
                .var(name)
                .and_then(|it| it.to_str())
                .with_context(|| format!("${name} is not set"))?,
            None => settings.webhook.as_ref().context("there is no webhook")?.get_ref(),
        };
        let body = alert.body(settings.format.unwrap_or(Format::of(address)));
        autoland_forge::post_to_webhook(address.trim(), body, &self.machine.env, LIMIT)
    }
}

const NOTIFIER: &str = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };

fn run_briefly(command: Command, text: String) -> Result<()> {
    let (sender, input) = mpsc::channel();
    { sender }.send(text)?;
    let (family, name) = (Family::found(), command.get_program().to_owned());
    let program = Program { command, input, family: &family, merge_streams: true, sandbox: None };
    let running =
        Supervised::start(program)?.with_context(|| format!("cannot start {}", name.display()))?;
    let mut last = String::new();
    let ending = running.wait(Limits { time: LIMIT, silence: None }, |_, line| {
        last = one_line(line, 200);
        Progress::Working
    });
    let Ending::Exited(exit) = ending else { bail!("it was ended") };
    ensure!(exit.is_success(), "it {exit}. {last}");
    Ok(())
}
