//! Runs one program to its end, and leaves none of its processes behind.
//!
//! [`Supervised`] reaps every child of the calling process, so it belongs in a process of its own.

mod family;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_model::check::Exit;
pub use family::{Leader, wake};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use crate::sandbox::Sandbox;

/// The variables that point git at a repository. They are set when autoland runs from a git hook.
pub const GIT_LOCATION_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// How long processes have between SIGTERM and SIGKILL, and how long pipes may stay open after.
const GRACE: Duration = Duration::from_secs(2);
/// The rest of a longer line is dropped.
const LONGEST_LINE: u64 = 4 << 20;

/// One of a program's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output, and standard error too where the two are merged.
    Out,
    /// Standard error.
    Err,
}

/// What the reader of a line knows about the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It is still at work.
    Working,
    /// It has said all that it will, and may be ended if it lingers.
    Over,
}

enum News {
    Line(Stream, Vec<u8>),
    Closed,
    Exited(Exit),
    Childless,
    Cancelled,
}

/// A program to run.
pub struct Program<'a> {
    /// The command, with its folder and variables.
    pub command: Command,
    /// Its standard input.
    pub input: String,
    /// Whether standard error goes into standard output's pipe, which keeps their order.
    pub merge_streams: bool,
    /// What it may touch.
    pub sandbox: Option<&'a Sandbox>,
}

/// Ends a [`Supervised`] program from another thread.
#[derive(Clone)]
pub struct Canceller(SyncSender<News>);

impl Canceller {
    /// Asks for the program to be ended.
    pub fn cancel(&self) {
        // With no receiver, it has ended already.
        let _ = self.0.send(News::Cancelled);
    }
}

/// A running program and everything that it starts.
pub struct Supervised {
    leader: Pid,
    news: Receiver<News>,
    sender: SyncSender<News>,
    open_pipes: usize,
}

impl Supervised {
    /// Starts `program`. The inner error is the program's own: missing, say, or not executable.
    pub fn start(
        Program { command, input, merge_streams, sandbox }: Program,
    ) -> Result<io::Result<Self>> {
        family::adopt_orphans()?;
        let mut command = match sandbox {
            Some(sandbox) => sandbox.wrap(command),
            None => command,
        };
        let (out, out_writer) = io::pipe()?;
        let mut pipes = vec![(Stream::Out, out)];
        let err_writer = if merge_streams {
            out_writer.try_clone()?
        } else {
            let (err, err_writer) = io::pipe()?;
            pipes.push((Stream::Err, err));
            err_writer
        };
        command.stdin(Stdio::piped()).stdout(out_writer).stderr(err_writer).process_group(0);
        let spawned = match sandbox {
            Some(sandbox) => sandbox.spawn(command)?,
            None => { command }.spawn(),
        };
        Ok(spawned.map(|mut child| {
            let (sender, news) = mpsc::sync_channel(16);
            let leader = Pid::from_child(&child);
            let mut stdin = child.stdin.take().expect("it is piped");
            // A program need not read its input.
            thread::spawn(move || stdin.write_all(input.as_bytes()));
            let open_pipes = pipes.len();
            for (stream, pipe) in pipes {
                let sender = sender.clone();
                thread::spawn(move || read_lines(stream, pipe, &sender));
            }
            let reaper = sender.clone();
            thread::spawn(move || reap(leader, &reaper));
            Self { leader, news, sender, open_pipes }
        }))
    }

    /// The program's first process.
    pub fn leader(&self) -> Option<Leader> {
        Leader::find(self.leader)
    }

    /// A handle for ending it early.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.sender.clone())
    }

    /// Hands over each line until the program and all that it started have ended. Returns `None`
    /// if it was cancelled first.
    pub fn wait(
        mut self,
        time_limit: Duration,
        mut on_line: impl FnMut(Stream, &str) -> Progress,
    ) -> Option<Exit> {
        let mut deadline = Instant::now() + time_limit;
        let mut is_over = false;
        let exit = loop {
            match self.next(deadline) {
                Some(News::Line(stream, line)) => {
                    if on_line(stream, &String::from_utf8_lossy(&line)) == Progress::Over
                        && !is_over
                    {
                        (is_over, deadline) = (true, Instant::now() + GRACE);
                    }
                }
                Some(News::Exited(exit)) => break Some(exit),
                Some(News::Cancelled) | None if is_over => break Some(Exit::Code(0)),
                Some(News::Cancelled) => break None,
                None => break Some(Exit::TimedOut),
                Some(News::Closed | News::Childless) => {}
            }
        };
        self.end_all(&mut on_line);
        exit
    }

    fn next(&mut self, deadline: Instant) -> Option<News> {
        // Checked first, or a program that never stops printing would never run out of time.
        let news = self.news.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()?;
        self.open_pipes -= usize::from(matches!(news, News::Closed));
        Some(news)
    }

    /// Pipes are drained throughout, so that no dying process blocks on a write.
    fn end_all(&mut self, on_line: &mut impl FnMut(Stream, &str) -> Progress) {
        let mut is_childless = false;
        let mut drain = |this: &mut Self, wait: Duration| {
            let deadline = Instant::now() + wait;
            while !is_childless || this.open_pipes > 0 {
                match this.next(deadline) {
                    Some(News::Line(stream, line)) => {
                        on_line(stream, &String::from_utf8_lossy(&line));
                    }
                    Some(News::Childless) => is_childless = true,
                    Some(_) => {}
                    None => break,
                }
            }
            is_childless
        };
        if family::signal(self.leader, Signal::TERM) | !drain(self, GRACE) {
            // One that is stuck in the kernel cannot be killed, and must not hold up the run.
            for _ in 0..50 {
                family::signal(self.leader, Signal::KILL);
                if drain(self, Duration::from_millis(100)) {
                    break;
                }
            }
            drain(self, GRACE);
        }
    }
}

fn read_lines(stream: Stream, pipe: io::PipeReader, news: &SyncSender<News>) {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        if !pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|read| read > 0)
        {
            break;
        }
        if line.pop_if(|byte| *byte == b'\n').is_none() && pipe.skip_until(b'\n').is_err() {
            break;
        }
        line.pop_if(|byte| *byte == b'\r');
        if news.send(News::Line(stream, line)).is_err() {
            return;
        }
    }
    let _ = news.send(News::Closed);
}

/// Collects every child, adopted ones too, until there are none.
fn reap(leader: Pid, news: &SyncSender<News>) {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == leader => {
                let signal = || Exit::Signal(status.terminating_signal().unwrap_or(0));
                let _ =
                    news.send(News::Exited(status.exit_status().map_or_else(signal, Exit::Code)));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break,
        }
    }
    let _ = news.send(News::Childless);
}
