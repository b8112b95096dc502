//! The supervisor's side of a step: a process that owns the step's processes and outlives none.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::Result;
use autoland_agents::{Call, Env};
use autoland_host::process::{
    Ending, FORGE_TOKENS, Family, GIT_LOCATION_VARIABLES, Limits, Program, Progress, Stream,
    Supervised,
};
use autoland_model::agent::{Fault, Reply, Usage};
use autoland_model::check::{Check, Exit};
use autoland_model::secrets::Secrets;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::logs::{Log, Reporter, Tail};
use crate::spool::{CONVERSATION, FAMILY};
use crate::{Finished, HOST_COMMAND, Request, SECRETS, Spool, Work};

const OTHER_CREDENTIALS: [&str; 5] =
    ["GITLAB_TOKEN", "SSH_AUTH_SOCK", "GIT_ASKPASS", "SSH_ASKPASS", "VSCODE_GIT_IPC_HANDLE"];
const RAW_BYTES: u64 = 16 << 20;
const SHELL: &str = "/bin/sh";

/// The variables that would let a step act as the user on a forge or over SSH.
pub fn credentials() -> impl Iterator<Item = &'static &'static str> {
    FORGE_TOKENS.iter().chain(&OTHER_CREDENTIALS)
}

/// Runs the step in `folder`, and writes its result there unless `engine` closes first. What the
/// step is doing goes to `activity`, a line at a time. `env` is this process's environment.
pub fn supervise(
    folder: &Path,
    env: &Env,
    engine: io::Stdin,
    activity: impl Write + Send + 'static,
) -> Result<()> {
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let spool = Spool::new(folder.to_owned());
    let _lock = spool.lock()?;
    // If the engine died before the lock was taken, the next one may have begun this step again.
    if has_closed(&engine) {
        return Ok(());
    }
    let mut request = spool.request()?;
    let secrets =
        env.get(OsStr::new(SECRETS)).and_then(|secrets| secrets.to_str()).unwrap_or_default();
    request.confidential.secrets = Secrets::from_values(secrets.lines());
    let reporter = Reporter::new(&spool, activity)?;
    let step = Step { spool: &spool, request: &request, env, engine, signals };
    let result = match &request.work {
        Work::Agent(call) => step.agent(call, reporter)?,
        Work::Check(check) => step.check(check, reporter)?,
        Work::Command(script) => step.program(SHELL, ["-c".as_ref(), script.as_ref()], reporter)?,
        Work::App(..) => step.program(
            std::env::current_exe()?,
            [HOST_COMMAND.as_ref(), folder.as_ref()],
            reporter,
        )?,
    };
    // Answers and test results come through files too, and not only through lines.
    let Some(mut result) = result.map(serde_json::to_value).transpose()? else { return Ok(()) };
    request.confidential.secrets.mask_json(&mut result);
    spool.finish(&serde_json::from_value(result)?)
}

/// The engine writes nothing, so a lifeline that is ready to read has closed.
fn has_closed(lifeline: &io::Stdin) -> bool {
    poll(&mut [PollFd::new(lifeline, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

fn no_input() -> Receiver<String> {
    mpsc::channel().1
}

/// The exit of a program that was not cancelled.
fn exit_of(ending: Ending) -> Option<Exit> {
    match ending {
        Ending::Exited(exit) => Some(exit),
        Ending::Silent => Some(Exit::TimedOut),
        Ending::Cancelled => None,
    }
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
        let withheld =
            credentials().filter(|name| self.request.trusted_with.iter().all(|kept| kept != *name));
        for name in withheld.chain(&GIT_LOCATION_VARIABLES).chain([&SECRETS]) {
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
        input: Receiver<String>,
        mut on_line: impl FnMut(Stream, &str) -> Progress,
    ) -> Result<io::Result<Ending>> {
        let Self { spool, request, mut engine, mut signals, .. } = self;
        let is_agent = matches!(request.work, Work::Agent(_));
        let family = Family::found();
        // Before there is any process, so that a kill at no moment leaves one unaccounted for.
        spool.write(FAMILY, &family)?;
        // A session's host puts the app in the sandbox, and keeps its own recording out of reach.
        let sandbox = request.sandbox.as_ref().filter(|_| !matches!(request.work, Work::App(..)));
        let program =
            Program { command, input, family: &family, merge_streams: !is_agent, sandbox };
        let running = match Supervised::start(program)? {
            Ok(running) => running,
            Err(error) => return spool.forget_family().map(|()| Err(error)),
        };
        let (on_close, on_signal) = (running.canceller(), running.canceller());
        thread::spawn(move || {
            let _ = io::copy(&mut engine, &mut io::sink());
            on_close.cancel();
        });
        thread::spawn(move || signals.forever().for_each(|_| on_signal.cancel()));
        let noted = spool.write(FAMILY, running.family());
        if noted.is_err() {
            running.canceller().cancel();
        }
        let limits =
            Limits { time: request.time_limit, silence: is_agent.then_some(request.silence) };
        let ending = running
            .wait(limits, |stream, line| on_line(stream, &request.confidential.secrets.mask(line)));
        noted.and_then(|()| spool.forget_family()).map(|()| Ok(ending))
    }

    fn agent(self, call: &Call, mut reporter: Reporter) -> Result<Option<Finished>> {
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
        // An agent that asks this much without reading an answer is not listening.
        let (to_agent, input) = mpsc::sync_channel(256);
        to_agent.send(launch.stdin)?;
        let mut to_agent = Some(to_agent).filter(|_| launch.is_dialogue);
        let ending = self.run(command, input, |stream, line| {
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
            if let Some((text, to_agent)) = session.take_input().zip(to_agent.as_ref()) {
                let _ = to_agent.try_send(text);
            }
            if session.has_ended() {
                to_agent = None;
                return Progress::Over;
            }
            if session.awaits_tool() { Progress::Waiting } else { Progress::Working }
        })?;
        let ending = match ending {
            Ok(ending) => ending,
            Err(error) => return Ok(Some(Finished::Agent(never_started(&launch.program, &error)))),
        };
        let Some(exit) = exit_of(ending) else { return Ok(None) };
        let mut reply = session.finish(exit, &complaints.text());
        if let (Ending::Silent, Err(Fault::Failed { message })) = (ending, &mut reply.answer) {
            let limit = humantime::format_duration(request.silence);
            *message =
                format!("it was silent for {limit}, the `silence` under [limits]: {message}");
        }
        Ok(Some(Finished::Agent(reply)))
    }

    fn check(self, check: &Check, mut reporter: Reporter) -> Result<Option<Finished>> {
        let request = self.request;
        let invocation =
            autoland_checks::invocation(check, &request.workspace, &request.scratch, self.env);
        let mut command = self.command_for(SHELL, &request.workspace.join(&check.dir));
        command.args(["-c", &invocation.script]).envs(invocation.env);
        let mut reader = autoland_checks::Reader::new(check, &request.workspace);
        let ending = self.run(command, no_input(), |_, line| {
            reader.read_line(line);
            reporter.tell(line);
            Progress::Working
        })?;
        let exit = ending.map(exit_of).unwrap_or_else(|error| {
            reader.read_line(&format!("cannot start the check in `{}`: {error}", check.dir));
            Some(Exit::Code(1))
        });
        Ok(exit.map(|exit| Finished::Check(reader.finish(exit, &request.scratch))))
    }

    fn program(
        self,
        program: impl AsRef<OsStr>,
        args: [&OsStr; 2],
        mut reporter: Reporter,
    ) -> Result<Option<Finished>> {
        let mut command = self.command_for(program, &self.request.workspace);
        command.args(args);
        let mut tail = Tail::default();
        let ending = self.run(command, no_input(), |_, line| {
            tail.push(line);
            reporter.tell(line);
            Progress::Working
        })??;
        Ok(exit_of(ending).map(|exit| Finished::Command(exit, tail.text())))
    }
}

fn never_started(program: &str, error: &io::Error) -> Reply {
    Reply {
        answer: Err(Fault::Unusable { message: format!("cannot start {program}: {error}") }),
        conversation: None,
        usage: Usage { cost_usd: Some(0.0), ..Usage::default() },
        quota: None,
    }
}
