//! Turns a job's wish for one step into a request, with its folders, ports, services and sandbox.

use std::ffi::OsString;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Result, bail};
use autoland_host::folders::free_space;
use autoland_host::sandbox::{Denial, Sandbox};
use autoland_host::workspace::Workspace;
use autoland_journal::RunFolder;
use autoland_model::agent::{Fault, Reply};
use autoland_model::check::{Check, Exit, TestResult};
use autoland_model::ids::JobId;
use autoland_model::secrets::Secrets;
use autoland_model::task::SANDBOX_NOTE;
use autoland_steps::{Cancel, Confidential, Finished, Request, Spool, Work};

use super::Hand;
use crate::Refusal;
use crate::sync::Cancelled;

/// Each step gets this many ports, from `AUTOLAND_PORT` up, below the kernel's own range.
const PORTS_PER_STEP: u16 = 10;
const FIRST_PORT: u16 = 20_000;
const PORT_BLOCKS: u16 = 1000;
const BUSY_PORT: [&str; 3] = ["ddress already in use", "EADDRINUSE", "is already used"];
/// With less room than this, a failure says nothing about the work.
const LEAST_ROOM: u64 = 16 << 20;

/// A step's block of ports.
pub(super) struct Ports {
    pub(super) first: u16,
    /// A listener on the port after the block. It keeps every engine on this machine from taking
    /// the block, or probing it, while the step's own server is down.
    _claim: Option<TcpListener>,
}

/// One step, as a job describes it.
pub(super) struct Assignment<'a> {
    pub(super) work: Work,
    pub(super) workspace: &'a Workspace,
    /// What it may write besides its scratch folder and what all steps may.
    pub(super) writable: Vec<PathBuf>,
    pub(super) checks: &'a [Check],
    pub(super) env: Vec<(String, OsString)>,
    /// Whether the project is kept from it, but for its workspace.
    pub(super) is_blind: bool,
}

impl<'a> Assignment<'a> {
    /// A step that may write its workspace.
    pub(super) fn within(
        workspace: &'a Workspace,
        work: Work,
        checks: &'a [Check],
        env: Vec<(String, OsString)>,
    ) -> Self {
        Self {
            work,
            workspace,
            writable: vec![workspace.path().to_owned()],
            checks,
            env,
            is_blind: false,
        }
    }
}

/// Whether nothing on this machine listens on `port`.
pub(super) fn is_free(port: u16) -> bool {
    let is_taken = |bound: std::io::Result<TcpListener>| {
        bound.is_err_and(|error| error.kind() == std::io::ErrorKind::AddrInUse)
    };
    !is_taken(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))
        && !is_taken(TcpListener::bind((Ipv6Addr::LOCALHOST, port)))
}

impl Hand<'_> {
    /// The spool of the job's `number`th step, from 1.
    pub(super) fn spool(&self, number: u32) -> Spool {
        spool(&self.shop.folder, self.id, number)
    }

    pub(super) fn next_spool(&self) -> Spool {
        self.steps.set(self.steps.get() + 1);
        self.spool(self.steps.get())
    }

    /// A request with no sandbox, and the user's own environment less what is reserved for deploys.
    pub(super) fn request(&self, work: Work, folder: &Path) -> Request {
        let shop = self.shop;
        Request {
            work,
            workspace: folder.to_owned(),
            scratch: shop.lane.scratch(&format!(
                "{}{}",
                self.id.0,
                if self.is_second { "b" } else { "" }
            )),
            env: Vec::new(),
            trusted_with: Vec::new(),
            sandbox: None,
            time_limit: self.terms.step_time,
            silence: self.terms.silence,
            confidential: Confidential {
                secrets: shop.provisions.secrets.clone(),
                unset: shop.provisions.reserved.keys().cloned().collect(),
                env: Vec::new(),
            },
        }
    }

    /// Runs a `request` for a shell command just as it is, and gives how it ended and what it printed.
    pub(super) fn run_command(
        &self,
        spool: &Spool,
        request: &Request,
        cancel: &Cancel,
        mut tell: impl FnMut(&str),
    ) -> Result<(Exit, String)> {
        match autoland_steps::execute(
            &self.shop.machine.program,
            spool,
            request,
            cancel,
            &mut tell,
        )?
        .ok_or(Cancelled)?
        {
            Finished::Command(exit, output) => Ok((exit, output)),
            other => bail!("BUG: a command gave {other:?}"),
        }
    }

    pub(super) fn execute(&self, spool: &Spool, step: Assignment) -> Result<Finished> {
        let (shop, folder) = (self.shop, step.workspace.path());
        if !step.writable.is_empty() || shop.sandbox.is_none() {
            step.workspace.expect_edits();
        }
        let mut request = self.request(step.work, folder);
        let ports = self.free_ports();
        let port = ports.first;
        request.env = autoland_checks::environment(step.checks, folder, &shop.machine.env);
        request.env.push(("AUTOLAND_PORT".into(), port.to_string().into()));
        request.env.push(("AUTOLAND_RUN".into(), self.terms.run.clone().into()));
        request.env.push(("AUTOLAND_PROGRAM".into(), shop.machine.program.clone().into()));
        request.env.extend(step.env);
        request.confidential.unset = shop.provisions.unset(matches!(request.work, Work::Agent(_)));
        let options = &shop.session.settings.check_options;
        let opts_out = matches!(&request.work, Work::Check(check) if options.get(&check.name).is_some_and(|o| o.unconfined));
        request.sandbox = shop.sandbox.clone().filter(|_| !opts_out).map(|mut sandbox| {
            sandbox.writable.extend(step.writable.into_iter().chain([request.scratch.clone()]));
            sandbox.readable.push(folder.to_owned());
            sandbox
        });
        if let (Some(sandbox), Work::Agent(call)) = (&mut request.sandbox, &request.work) {
            let mut known = crate::sync::locked(&shop.access);
            let read = || autoland_agents::access(&call.agent, &shop.machine.env);
            let access = known.entry(call.agent.name.clone()).or_insert_with(read);
            crate::confinement::admit(sandbox, access)?;
            sandbox.readable.push(shop.pictures());
            if step.is_blind {
                crate::confinement::blindfold(sandbox, &shop.repo, &shop.machine, &call.agent);
            }
        }

        self.require_room()?;
        self.met_busy_port.set(false);
        let only_reads =
            step.is_blind || matches!(&request.work, Work::Agent(call) if !call.may_write);
        let mut run = |env: &[(String, OsString)]| {
            request.confidential.env = env.to_vec();
            let given =
                env.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str()?)));
            let all =
                [Secrets::among(given).values(), request.confidential.secrets.values()].concat();
            request.confidential.secrets = Secrets::from_values(all.iter().map(String::as_str));
            let mut tell = |line: &str| {
                self.met_busy_port
                    .update(|met| met || BUSY_PORT.iter().any(|words| line.contains(words)));
                self.observer.activity(self.id, line);
            };
            autoland_steps::execute(
                &shop.machine.program,
                spool,
                &request,
                &self.cancel,
                &mut tell,
            )?
            .ok_or(Cancelled.into())
        };
        let mut finished = if only_reads { run(&[]) } else { self.with_services(port, run) }?;
        if let Err(full) = self.require_room() {
            // Whatever a full disk made of the step, the next session takes it as interrupted.
            spool.forget_result()?;
            return Err(full);
        }
        request.sandbox.iter().for_each(|sandbox| note_denials(sandbox, &mut finished));
        Ok(finished)
    }

    fn require_room(&self) -> Result<()> {
        for folder in [self.shop.lane.path(), self.shop.repo.git_dir()] {
            if free_space(folder)? < LEAST_ROOM {
                let message = format!("the disk that holds {} is full", folder.display());
                return Err(Refusal::error(message, "make room; nothing is lost"));
            }
        }
        Ok(())
    }

    pub(super) fn free_ports(&self) -> Ports {
        let next = || {
            let block = self.shop.next_ports.fetch_add(1, Ordering::Relaxed) % PORT_BLOCKS;
            FIRST_PORT + block * (PORTS_PER_STEP + 1)
        };
        let claim = |first: u16| {
            let after = first + PORTS_PER_STEP;
            let claim = TcpListener::bind((Ipv4Addr::LOCALHOST, after)).ok()?;
            (first..after).all(is_free).then_some(Ports { first, _claim: Some(claim) })
        };
        let claimed = std::iter::repeat_with(next).take(20).find_map(claim);
        claimed.unwrap_or_else(|| Ports { first: next(), _claim: None })
    }
}

/// Adds the path and the setting that allows it to each failure that the sandbox caused.
fn note_denials(sandbox: &Sandbox, finished: &mut Finished) {
    let note = |text: &mut String| {
        let (verb, path, key) = match sandbox.denial(text) {
            Some(Denial::Read(path)) => ("read", path, "readable"),
            Some(Denial::Write(path)) => ("write", path, "writable"),
            None => return,
        };
        let path = path.display();
        *text += &format!(
            "\n{SANDBOX_NOTE} {verb} {path}; `{key}` under [sandbox] in autoland.toml allows it"
        );
    };
    match finished {
        Finished::Agent(Reply {
            answer: Err(Fault::Failed { message } | Fault::Unusable { message }),
            ..
        }) => note(message),
        Finished::Agent(_) => {}
        Finished::Command(_, output) => note(output),
        Finished::Check(suite) => {
            note(&mut suite.output);
            for result in suite.tests.iter_mut().flat_map(|tests| tests.values_mut()) {
                if let TestResult::Failed(output) | TestResult::Unloadable(output) = result {
                    note(output);
                }
            }
        }
    }
}

/// The spool of the `number`th step, from 1, of the job `id`.
pub(crate) fn spool(folder: &RunFolder, id: JobId, number: u32) -> Spool {
    Spool::new(folder.steps().join(format!("{}.{number}", id.0)))
}
