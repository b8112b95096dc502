//! The Chromium process, and the pipe that carries its DevTools protocol.
//!
//! A pipe has no port through which the app or an agent could take over the browser.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use autoland_model::text::trim_middle;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Site;

/// Chromium reads from descriptor 3 and writes to 4, which `Command` cannot set up safely.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
/// Chromium puts a socket two levels below `TMPDIR`, and a socket's path has about 100 bytes.
const LONGEST_TMPDIR: usize = 40;
const LOG: &str = "stderr.log";

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--mute-audio",
    // Nothing but the app's own traffic, and nothing of the user's.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-quic",
    "--disable-sync",
    "--password-store=basic",
    "--use-mock-keychain",
    // Every frame stays in its page's process, where one connection reaches it.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes,BackForwardCache,AutofillServerCommunication,\
     MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,Translate,\
     SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,\
     PreloadTopChromeWebUI",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    // The same page gives the same pixels.
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-partial-raster",
    "--disable-smooth-scrolling",
    "--disable-threaded-animation",
    "--font-render-hinting=none",
    "--force-color-profile=srgb",
    "--hide-scrollbars",
    "--lang=en-US",
    "--accept-lang=en-US",
];

/// Why a command came to nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// It made no sense just then, as when its frame has gone.
    #[error("Chromium refused a command: {0}")]
    Refused(String),
    #[error("the page hangs")]
    Hangs,
    #[error("the page crashed")]
    Crashed,
    #[error("Chromium has ended")]
    Gone,
}

/// A running Chromium. Dropping it ends it.
pub(super) struct Chromium {
    process: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    last_id: u64,
    profile: TempDir,
    _temporary: TempDir,
}

impl Chromium {
    /// Starts `program`, without waiting for it to be ready.
    pub(super) fn start(program: &Path, site: &Site) -> Result<Self> {
        let profile = TempDir::with_prefix_in("chromium-", &site.private)?;
        let is_short = site.private.as_os_str().len() <= LONGEST_TMPDIR;
        let temporary = TempDir::new_in(if is_short { &site.private } else { Path::new("/tmp") })?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WITH_PIPES]).arg(program).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.arg(format!("--explicitly-allowed-ports={}", site.port));
        if geteuid().is_root() {
            // Its own sandbox does not start as root.
            command.arg("--no-sandbox");
        }
        command.env("TMPDIR", temporary.path()).env("XDG_CONFIG_HOME", profile.path());
        command.env("LANGUAGE", "en_US").env("TZ", "UTC");
        command.stderr(fs_err::File::create(profile.path().join(LOG))?.into_file());
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?;
        let (commands, output) =
            process.stdin.take().zip(process.stdout.take()).context("Chromium has no pipes")?;

        // Bounded, since nobody reads while a tester thinks, and a page may log without end.
        let (sender, messages) = mpsc::sync_channel(4096);
        thread::spawn(move || {
            let texts = BufReader::new(output).split(0).map_while(Result::ok);
            texts.filter_map(|text| parse(&text)).try_for_each(|message| sender.send(message))
        });
        Ok(Self { process, commands, messages, last_id: 0, profile, _temporary: temporary })
    }

    /// Sends a command to the page `session`, or to the browser, and returns its answer's id.
    pub(super) fn post(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<u64, Failure> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        self.commands.write_all(format!("{message}\0").as_bytes()).map_err(|_| Failure::Gone)?;
        Ok(self.last_id)
    }

    /// The next answer or event, unless `deadline` comes first.
    pub(super) fn receive(&self, deadline: Instant) -> Result<Option<Value>, Failure> {
        let Some(time) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
        match self.messages.recv_timeout(time) {
            Ok(message) => Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Failure::Gone),
        }
    }

    /// What it has complained of.
    pub(super) fn log(&self) -> String {
        let log = fs_err::read(self.profile.path().join(LOG)).unwrap_or_default();
        trim_middle(&String::from_utf8_lossy(&log), 2000)
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // Nothing in the profile is worth the wait for an orderly exit.
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}

/// A page's strings can hold half of a surrogate pair, which no Rust string can. Such a message
/// is read with other characters in place of its surrogates, since losing it would look like a hang.
fn parse(message: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(message);
    serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&text.replace("\\ud", "\\u2")))
        .ok()
}
