//! The app's processes: a server that stays up, and a command that runs to its end.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_model::qa::{Fault, FaultKind};
use autoland_model::text::printable;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::Site;
use crate::driver::Stopped;

/// How many bytes are kept of the end of a process's output.
const TAIL: usize = 16 * 1024;
/// How long a process has to save its data when it is asked to end.
const GRACE: Duration = Duration::from_secs(2);
/// How long to wait for the last output. A process that left the group may never close the pipe.
const DRAIN: Duration = Duration::from_millis(200);

/// A running app. Dropping it ends its process group.
pub(crate) struct Server {
    group: Group,
    /// The port that it has been seen to listen on.
    port: Option<u16>,
}

impl Server {
    /// Starts `script`. With `wait_for_port`, it has that long to listen on the site's port.
    pub(crate) fn start(
        site: &Site,
        script: &str,
        wait_for_port: Option<Duration>,
    ) -> Result<Self> {
        let port = site.port;
        if wait_for_port.is_some() && accepts(port) {
            let why =
                format!("another program listens on port {port}, which was meant for the app");
            return Err(Stopped::Machine(why).into());
        }
        let mut group = Group::start(site, site.shell(script))?;
        let Some(patience) = wait_for_port else { return Ok(Self { group, port: None }) };

        let mut is_ready = false;
        wait_until(patience, || {
            is_ready = accepts(port);
            is_ready || group.status().is_some()
        });
        let problem = match group.status() {
            None if is_ready => return Ok(Self { group, port: Some(port) }),
            None => format!("was not ready after {patience:?}"),
            Some(status) => format!("ended before it was ready ({status})"),
        };
        group.end();
        let rule = "The app must stay in the foreground and listen on $PORT.";
        let why = format!("`{script}` {problem}. {rule}\n{}", group.output());
        Err(Stopped::App(why.trim_end().to_owned()).into())
    }

    /// The end of what it has printed, on both streams.
    pub(crate) fn log(&self) -> String {
        self.group.output()
    }

    /// The fault of its death, the first time that this is asked after it has died.
    pub(crate) fn crash(&mut self) -> Option<Fault> {
        let status = self.group.status().filter(|_| !self.group.ended)?;
        self.group.end();
        Some(Fault { kind: FaultKind::Crash, what: format!("the app ended ({status})") })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.group.end();
        if let Some(port) = self.port {
            wait_until(GRACE, || !accepts(port));
        }
    }
}

/// Runs `script`, and returns its exit code and the end of its output.
///
/// There is no code if a signal or `limit` ended it.
pub(crate) fn run_to_end(
    site: &Site,
    script: &str,
    env: &[(&str, &str)],
    limit: Duration,
) -> Result<(Option<i32>, String)> {
    let mut command = site.shell(script);
    command.envs(env.iter().copied());
    let mut group = Group::start(site, command)?;
    wait_until(limit, || group.status().is_some());
    let code = group.status().and_then(|status| status.code());
    group.end();
    Ok((code, group.output()))
}

/// A process group, and the end of its output.
struct Group {
    leader: Child,
    tail: Arc<Mutex<VecDeque<u8>>>,
    reader: JoinHandle<()>,
    /// Once it has ended, its id may become another group's and must get no more signals.
    ended: bool,
}

impl Group {
    fn start(site: &Site, command: Command) -> Result<Self> {
        let (mut output, stdout) = io::pipe()?;
        let stderr = stdout.try_clone()?;
        let leader = site.start(command, |command| {
            command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        })?;
        let tail = Arc::new(Mutex::new(VecDeque::new()));
        let shared = Arc::clone(&tail);
        let reader = thread::spawn(move || {
            let mut chunk = [0; 8192];
            loop {
                let length = match output.read(&mut chunk) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => return,
                    Ok(length) => length,
                };
                let mut tail = shared.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend(&chunk[..length]);
                let excess = tail.len().saturating_sub(TAIL);
                tail.drain(..excess);
            }
        });
        Ok(Self { leader, tail, reader, ended: false })
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.leader.try_wait().ok().flatten()
    }

    fn output(&self) -> String {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        printable(&String::from_utf8_lossy(tail.make_contiguous()))
    }

    fn end(&mut self) {
        if std::mem::replace(&mut self.ended, true) {
            return;
        }
        let id = Pid::from_child(&self.leader);
        // A signal fails only if the group is empty, which is the aim.
        if kill_process_group(id, Signal::TERM).is_ok() {
            // A shell dies at once. The pipe closes when the programs that it started have, too.
            wait_until(GRACE, || self.status().is_some() && self.reader.is_finished());
            let _ = kill_process_group(id, Signal::KILL);
        }
        let _ = self.leader.kill();
        let _ = self.leader.wait();
        wait_until(DRAIN, || self.reader.is_finished());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

/// Whether something listens on `port` at either of the addresses of `localhost`.
fn accepts(port: u16) -> bool {
    [IpAddr::from(Ipv4Addr::LOCALHOST), IpAddr::from(Ipv6Addr::LOCALHOST)]
        .into_iter()
        .any(|ip| TcpStream::connect_timeout(&(ip, port).into(), DRAIN).is_ok())
}

fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(5));
    }
}
