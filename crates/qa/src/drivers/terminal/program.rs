//! One command in a terminal of its own, and when it has settled.

use std::process::{Child, Command};
use std::sync::mpsc::RecvTimeoutError;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use rustix::termios::LocalModes;

use super::activity::Activity;
use super::display::Display;
use super::pty::Pty;
use crate::Site;

const TICK: Duration = Duration::from_millis(20);
/// How long a program must rest to count as waiting: at a prompt, after a whole line, and when it
/// has printed nothing.
const REST_AT_PROMPT: Duration = Duration::from_millis(250);
const REST_AFTER_LINE: Duration = Duration::from_millis(1500);
const REST_IN_SILENCE: Duration = Duration::from_secs(4);
/// How long a screen may keep changing with little work behind it, as a clock does.
const ANIMATION: Duration = Duration::from_secs(5);
/// How long a program has to end when asked, and its last output to arrive.
const GRACE: Duration = Duration::from_millis(500);
const CONTROL_C: u8 = 3;

pub(super) struct Program {
    pub(super) display: Display,
    child: Child,
    pty: Pty,
    code: Option<i32>,
    interrupted: bool,
}

impl Program {
    /// Starts `command`, which the prompt shows as `script`.
    pub(super) fn start(site: &Site, command: Command, script: &str) -> Result<Self> {
        let (pty, slave) = Pty::open()?;
        let (input, output) = (slave.try_clone()?, slave.try_clone()?);
        let child = site.start(command, |command| {
            command.stdin(input).stdout(output).stderr(slave);
        })?;
        Ok(Self { display: Display::new(script), child, pty, code: None, interrupted: false })
    }

    /// Its exit code once it has ended. As in a shell, that is 128 more than a fatal signal.
    pub(super) fn code(&self) -> Option<i32> {
        self.code
    }

    /// Whether Control+c has sent it a signal.
    pub(super) fn was_interrupted(&self) -> bool {
        self.interrupted
    }

    pub(super) fn send(&mut self, bytes: Vec<u8>) {
        if self.pty.has(LocalModes::ECHO) {
            self.display.await_echo(&bytes);
        } else if !self.pty.has(LocalModes::ICANON) {
            self.display.await_own_echo(&bytes);
        }
        // This is not its controlling terminal, so the kernel has nobody to signal.
        if bytes.contains(&CONTROL_C) && self.pty.has(LocalModes::ISIG) {
            self.interrupted = true;
            self.signal(Signal::INT);
        } else {
            self.pty.write(bytes);
        }
    }

    /// Waits until it has ended or seems to wait for input, for `limit` at most.
    pub(super) fn settle(&mut self, limit: Duration) -> Result<()> {
        let began = Instant::now();
        let (mut changed, mut worked) = (began, began);
        let mut activity = Activity::of(self.child.id());
        let mut shown = self.display.screen().contents();
        while self.code.is_none() && began.elapsed() < limit {
            let heard = self.listen()?;
            let reads_keys = !self.pty.has(LocalModes::ICANON) && !self.display.is_blank();
            if heard {
                // One that reads single keys may draw the same screen over and over.
                let before = std::mem::replace(&mut shown, self.display.screen().contents());
                if before != shown || !reads_keys {
                    changed = Instant::now();
                }
            }
            if activity.is_working() {
                worked = Instant::now();
            }
            if changed.max(worked).elapsed() >= self.rest(reads_keys)
                || worked.elapsed() >= ANIMATION
                || (reads_keys && began.elapsed() >= ANIMATION)
            {
                break;
            }
        }
        Ok(())
    }

    /// The same for one that had settled, and so needs more time only if it has stirred since.
    pub(super) fn settle_again(&mut self, limit: Duration) -> Result<()> {
        if self.listen()? { self.settle(limit) } else { Ok(()) }
    }

    fn rest(&self, reads_keys: bool) -> Duration {
        if self.display.is_blank() {
            REST_IN_SILENCE
        } else if reads_keys || self.display.is_at_prompt() {
            REST_AT_PROMPT
        } else {
            REST_AFTER_LINE
        }
    }

    /// Takes in a moment's output, and notices an exit. Returns whether anything was printed.
    pub(super) fn listen(&mut self) -> Result<bool> {
        if self.code.is_some() {
            return Ok(false);
        }
        let (heard, is_open) = self.read_for(TICK);
        self.code = self.exit()?;
        if self.code.is_some() {
            self.read_for(GRACE);
        } else if !is_open {
            // It is about to end, or has closed its streams, and there is nothing else to wait on.
            thread::sleep(TICK / 4);
        }
        Ok(heard)
    }

    /// Returns whether anything was printed, and whether more can be.
    fn read_for(&mut self, time: Duration) -> (bool, bool) {
        let deadline = Instant::now() + time;
        let mut heard = false;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.pty.output.recv_timeout(left) {
                Ok(bytes) => {
                    heard = true;
                    let answers = self.display.show(&bytes);
                    // A program that means to read an answer has turned the echo off.
                    if !answers.is_empty() && !self.pty.has(LocalModes::ECHO) {
                        self.pty.write(answers);
                    }
                }
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return (heard, false),
            }
        }
        (heard, true)
    }

    /// Does not reap the process, so that its group's id cannot pass to another.
    fn exit(&self) -> Result<Option<i32>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(self.group()), options)?;
        Ok(status.and_then(|it| it.exit_status().or(it.terminating_signal().map(|n| 128 + n))))
    }

    fn group(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.group(), signal);
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
        self.read_for(GRACE);
        self.signal(Signal::KILL);
        let _ = self.child.wait();
    }
}
