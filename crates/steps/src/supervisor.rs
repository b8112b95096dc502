//! The supervisor's side of a step: a process that owns the step's processes and outlives none.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_agents::{Call, Env};
use autoland_host::process::{GIT_LOCATION_VARIABLES, Program, Progress, Stream, Supervised};
use autoland_model::agent::{Fault, Reply, Usage};
use autoland_model::check::{Check, Exit};
use autoland_model::text::{one_line, printable};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::spool::{CONVERSATION, LEADER, Log};
use crate::{Finished, Request, Spool, Work};

/// What would let a step act as the user on a forge or over SSH.
const CREDENTIALS: [&str; 11] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
    "GITLAB_TOKEN",
    "SSH_AUTH_SOCK",
    "GIT_ASKPASS",
    "SSH_ASKPASS",
    "VSCODE_GIT_IPC_HANDLE",
];
const ACTIVITY_BYTES: usize = 2 << 20;
const RAW_BYTES: usize = 16 << 20;
const TAIL_BYTES: usize = 6000;
const SHELL: &str = "/bin/sh";

/// Runs the step in `folder`, and writes its result there unless `engine` closes first. What the
/// step is doing goes to `activity`, a line at a time. `env` is this process's environment.
pub fn supervise(folder: &Path, env: &Env, engine: io::Stdin, activity: impl Write) -> Result<()> {
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let spool = Spool::new(folder.to_owned());
    let _lock = spool.lock()?;
    let request = spool.request()?;
    let reporter = Reporter {
        log: Log::open(&spool.activity(), ACTIVITY_BYTES)?,
        activity,
        told: Instant::now(),
    };
    let step = Step { spool: &spool, request: &request, env, engine, signals };
    let result = match &request.work {
        Work::Agent(call) => step.agent(call, reporter)?,
        Work::Check(check) => step.check(check, reporter)?,
        Work::Command(script) => step.command(script, reporter)?,
    };
    result.map_or(Ok(()), |result| spool.finish(&result))
}

struct Step<'a> {
    spool: &'a Spool,
    request: &'a Request,
    env: &'a Env,
    engine: io::Stdin,
    signals: Signals,
}

impl Step<'_> {
    fn command_for(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        for name in CREDENTIALS.iter().chain(&GIT_LOCATION_VARIABLES) {
            command.env_remove(name);
        }
        command.current_dir(folder).env("PWD", folder).env("TMPDIR", &self.request.scratch);
        command.envs(self.request.env.iter().map(|(name, value)| (name, value)));
        command
    }

    /// The inner error is the program's own failure to start.
    fn run(
        self,
        command: Command,
        input: String,
        on_line: impl FnMut(Stream, &str) -> Progress,
    ) -> Result<io::Result<Option<Exit>>> {
        let Self { spool, request, mut engine, mut signals, .. } = self;
        let merge_streams = !matches!(request.work, Work::Agent(_));
        let program = Program { command, input, merge_streams, sandbox: request.sandbox.as_ref() };
        let running = match Supervised::start(program)? {
            Ok(running) => running,
            Err(error) => return Ok(Err(error)),
        };
        let (on_close, on_signal) = (running.canceller(), running.canceller());
        thread::spawn(move || {
            let _ = io::copy(&mut engine, &mut io::sink());
            on_close.cancel();
        });
        thread::spawn(move || signals.forever().for_each(|_| on_signal.cancel()));
        let noted = running.leader().map_or(Ok(()), |leader| spool.write(LEADER, &leader));
        if noted.is_err() {
            running.canceller().cancel();
        }
        let exit = running.wait(request.time_limit, on_line);
        noted.map(|()| Ok(exit))
    }

    fn agent(self, call: &Call, mut reporter: Reporter<impl Write>) -> Result<Option<Finished>> {
        let (spool, request) = (self.spool, self.request);
        let (launch, mut session) =
            autoland_agents::start(call, &request.workspace, &request.scratch, self.env)?;
        let mut command = self.command_for(&launch.program, &request.workspace);
        for name in &launch.env_remove {
            command.env_remove(name);
        }
        // So that the agent can run the user's checks just as they are written.
        command.env("AUTOLAND_JUNIT", request.scratch.join("junit.xml"));
        command.args(&launch.args).envs(launch.env);
        let mut raw = Log::open(&spool.raw_output(), RAW_BYTES)?;
        let mut complaints = Tail::default();
        let mut is_noted = false;
        let exit = self.run(command, launch.stdin, |stream, line| {
            raw.line(line);
            match stream {
                Stream::Err => complaints.push(line),
                Stream::Out => {
                    session.read_line(line).iter().for_each(|doing| reporter.tell(doing))
                }
            }
            if let Some(conversation) = session.conversation().filter(|_| !is_noted) {
                is_noted = spool.write(CONVERSATION, &conversation).is_ok();
            }
            if session.has_ended() { Progress::Over } else { Progress::Working }
        })?;
        Ok(match exit {
            Ok(exit) => exit.map(|exit| Finished::Agent(session.finish(exit, &complaints.text()))),
            Err(error) => {
                let message = format!("cannot start {}: {error}", launch.program);
                let usage = Usage { cost_usd: Some(0.0), ..Usage::default() };
                Some(Finished::Agent(Reply {
                    answer: Err(Fault::Unusable { message }),
                    conversation: None,
                    usage,
                }))
            }
        })
    }

    fn check(self, check: &Check, mut reporter: Reporter<impl Write>) -> Result<Option<Finished>> {
        let request = self.request;
        let invocation = autoland_checks::invocation(check, &request.scratch, self.env);
        let mut command = self.command_for(SHELL, &request.workspace.join(&check.dir));
        command.args(["-c", &invocation.script]).envs(invocation.env);
        let mut reader = autoland_checks::Reader::new(check);
        let exit = self.run(command, String::new(), |_, line| {
            reader.read_line(line);
            reporter.tell(line);
            Progress::Working
        })?;
        let exit = exit.unwrap_or_else(|error| {
            reader.read_line(&format!("cannot start the check in `{}`: {error}", check.dir));
            Some(Exit::Code(1))
        });
        Ok(exit.map(|exit| Finished::Check(reader.finish(exit, &request.scratch))))
    }

    fn command(self, script: &str, mut reporter: Reporter<impl Write>) -> Result<Option<Finished>> {
        let mut command = self.command_for(SHELL, &self.request.workspace);
        command.args(["-c", script]);
        let mut tail = Tail::default();
        let exit = self.run(command, String::new(), |_, line| {
            tail.push(line);
            reporter.tell(line);
            Progress::Working
        })??;
        Ok(exit.map(|exit| Finished::Command(exit, tail.text())))
    }
}

/// Tells the log and the engine what the step is doing.
struct Reporter<W> {
    log: Log,
    activity: W,
    told: Instant,
}

impl<W: Write> Reporter<W> {
    /// Once the log is full, the step is a flood, and the engine hears only a sample.
    const SAMPLE: Duration = Duration::from_millis(200);

    fn tell(&mut self, line: &str) {
        let line = &line[..line.floor_char_boundary(TAIL_BYTES)];
        if (self.log.line(line) || self.told.elapsed() > Self::SAMPLE) && !line.trim().is_empty() {
            self.told = Instant::now();
            // If the engine has gone, the closed lifeline ends the step.
            let _ = writeln!(self.activity, "{}", one_line(line, 200));
        }
    }
}

/// The last lines of an output.
#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    bytes: usize,
}

impl Tail {
    fn push(&mut self, line: &str) {
        let line = &line[..line.floor_char_boundary(TAIL_BYTES / 2)];
        self.bytes += line.len() + 1;
        self.lines.push_back(line.to_owned());
        while self.bytes > TAIL_BYTES {
            self.bytes -= self.lines.pop_front().map_or(0, |oldest| oldest.len() + 1);
        }
    }

    fn text(self) -> String {
        printable(&Vec::from(self.lines).join("\n"))
    }
}
