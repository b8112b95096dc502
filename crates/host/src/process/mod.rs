//! Runs one program to its end, and leaves none of its processes behind.
//!
//! [`Supervised`] reaps every child of the calling process, so it belongs in a process of its own.

mod awake;
mod brief;
mod detach;
mod family;
mod pipes;
mod watch;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_model::check::Exit;
pub use awake::Awake;
pub use brief::{see_through, was_caught_starting};
pub use detach::{let_go, start_detached};
pub use family::{Family, wake};
use pipes::Noise;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
pub use watch::Limits;
use watch::{Overrun, TICK, Watch};

use crate::sandbox::Sandbox;

/// The variables from which autoland takes a forge's token, and which it keeps from steps.
pub const FORGE_TOKENS: [&str; 6] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
];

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
/// How many lines may wait for their reader. With the longest line, this bounds the memory.
const BACKLOG: usize = 4;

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
    /// It waits for work of its own, such as a build, and so may be silent.
    Waiting,
    /// It has said all that it will, and may be ended if it lingers.
    Over,
}

/// How a program's run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// By itself, or at its time limit.
    Exited(Exit),
    /// At its limit of silence.
    Silent,
    /// By its [`Canceller`].
    Cancelled,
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
    /// Its standard input, which is closed once the sender has gone.
    pub input: Receiver<String>,
    /// The family that its processes join.
    pub family: &'a Family,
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
    family: Family,
    noise: Noise,
    news: Receiver<News>,
    sender: SyncSender<News>,
    open_pipes: usize,
}

impl Supervised {
    /// Starts `program`. The inner error is the program's own: missing, say, or not executable.
    pub fn start(
        Program { command, input, family, merge_streams, sandbox }: Program,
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
        command.env(&family.mark, "1");
        let spawned = match sandbox {
            Some(sandbox) => sandbox.spawn(command)?,
            None => { command }.spawn(),
        };
        Ok(spawned.map(|mut child| {
            let (sender, news) = mpsc::sync_channel(BACKLOG);
            let leader = Pid::from_child(&child);
            let family = family.led_by(leader);
            let mut stdin = child.stdin.take().expect("it is piped");
            // A program need not read its input.
            thread::spawn(move || {
                input.iter().try_for_each(|text| stdin.write_all(text.as_bytes()))
            });
            let (open_pipes, noise) = (pipes.len(), Noise::default());
            for (stream, pipe) in pipes {
                let (sender, lines) = (sender.clone(), pipes::lines(pipe, noise.clone()));
                let news = lines.map(move |line| News::Line(stream, line)).chain([News::Closed]);
                thread::spawn(move || { news }.all(|news| sender.send(news).is_ok()));
            }
            let reaper = sender.clone();
            thread::spawn(move || reap(leader, &reaper));
            Self { leader, family, noise, news, sender, open_pipes }
        }))
    }

    /// The family, now with its first process.
    pub fn family(&self) -> &Family {
        &self.family
    }

    /// A handle for ending it early.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.sender.clone())
    }

    /// Hands over each line until the program and all that it started have ended.
    pub fn wait(
        mut self,
        limits: Limits,
        mut on_line: impl FnMut(Stream, &str) -> Progress,
    ) -> Ending {
        let (mut watch, mut progress, mut then) =
            (Watch::new(limits), Progress::Working, Instant::now());
        let ending = loop {
            match self.next(Instant::now() + TICK) {
                Some(News::Line(stream, line)) => {
                    let latest = on_line(stream, &String::from_utf8_lossy(&line));
                    if progress != Progress::Over {
                        progress = latest;
                        if progress == Progress::Over {
                            watch.allow_only(GRACE);
                        }
                    }
                }
                Some(News::Exited(exit)) => break Ending::Exited(exit),
                Some(News::Cancelled) => break Ending::Cancelled,
                Some(News::Closed | News::Childless) | None => {}
            }
            if self.noise.take() || progress == Progress::Waiting {
                watch.hear();
            }
            let gap = then.elapsed();
            then += gap;
            match watch.pass(gap, || family::census(self.leader)) {
                Some(Overrun::Time) => break Ending::Exited(Exit::TimedOut),
                Some(Overrun::Silence) => break Ending::Silent,
                None => {}
            }
        };
        self.end_all(&mut on_line);
        match ending {
            // It had finished, and only lingered.
            Ending::Cancelled | Ending::Exited(Exit::TimedOut) if progress == Progress::Over => {
                Ending::Exited(Exit::Code(0))
            }
            ending => ending,
        }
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
            for _ in 0..family::KILL_ROUNDS {
                family::signal(self.leader, Signal::KILL);
                if drain(self, family::KILL_WAIT) {
                    break;
                }
            }
            drain(self, GRACE);
        }
        // Elsewhere orphans are not adopted, and only their mark shows whose they are.
        if cfg!(not(target_os = "linux")) {
            self.family.kill();
        }
    }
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

/// This machine's name, without its domain.
pub fn machine_name() -> String {
    let name = sysinfo::System::host_name().unwrap_or_default();
    name.split('.').next().unwrap_or_default().to_owned()
}
