//! A running autoland, and how it ended.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::Value;

/// Only a test that has gone wrong waits this long.
const PATIENCE: Duration = Duration::from_secs(600);

/// Waits for something that gives no other sign of itself.
#[track_caller]
pub fn wait_until(what: &str, happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process `pid` exists, other than as a zombie.
pub fn is_alive(pid: &str) -> bool {
    let listed = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
    listed.status.success() && !listed.stdout.trim_ascii().starts_with(b"Z")
}

/// autoland at work. It is killed if the test ends first.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    stdout: String,
    stderr: Option<JoinHandle<String>>,
    root: String,
}

impl Running {
    /// Starts `command`. `root` is replaced by `$SCENE` in what it prints.
    pub fn start(mut command: Command, root: &Path) -> Self {
        let mut child =
            command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, mut stderr) = child.stdout.take().zip(child.stderr.take()).unwrap();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Self {
            child,
            lines,
            stdout: String::new(),
            stderr: Some(stderr),
            root: root.display().to_string(),
        }
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The next line that it prints, or `None` at its end.
    pub fn next_line(&mut self) -> Option<String> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => {
                self.stdout += &format!("{line}\n");
                Some(line)
            }
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("autoland hangs after:\n{}", self.stdout),
        }
    }

    /// Waits until it prints a line with all of `words`.
    #[track_caller]
    pub fn until(&mut self, words: &[&str]) {
        while let Some(line) = self.next_line() {
            if words.iter().all(|word| line.contains(word)) {
                return;
            }
        }
        panic!("autoland ended without printing {words:?}:\n{}", self.stdout);
    }

    fn signal(&self, signal: Signal) {
        rustix::process::kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Presses Ctrl-C, which signals the whole process group.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Stops it where it is, with SIGSTOP.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    /// Lets it go on after that.
    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// Kills its process group with SIGKILL.
    pub fn kill(self) {
        self.signal(Signal::KILL);
    }

    /// Kills it, or says how it ended if it had done so already.
    pub fn kill_unless_ended(self) -> Option<Ended> {
        // The group may be gone.
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        Some(self.wait()).filter(|ended| ended.code.is_some())
    }

    /// Waits for its end.
    pub fn wait(mut self) -> Ended {
        while self.next_line().is_some() {}
        let code = self.child.wait().unwrap().code();
        let stderr = self.stderr.take().unwrap().join().unwrap();
        Ended {
            code,
            stdout: self.stdout.replace(&self.root, "$SCENE"),
            stderr: stderr.replace(&self.root, "$SCENE"),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// What a command printed, and its exit code.
#[must_use]
pub struct Ended {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Ended {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "\n{self}");
        self
    }

    /// Asserts that it printed `text`, on either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "expected {text:?} in:\n{self}"
        );
        self
    }

    /// Standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{self}"))
    }

    /// Standard output as one JSON value a line.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}[exit {}]",
            self.stdout,
            self.stderr,
            self.code.map_or("by a signal".into(), |code| code.to_string())
        )
    }
}
