//! Times a command, and watches its memory.

use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

const SAMPLE: Duration = Duration::from_millis(50);

/// What one command took.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    pub(super) seconds: f64,
    /// The most resident memory that its own process was seen to have.
    pub(super) megabytes: f64,
}

/// Looks at the process `id`, if it lives.
pub(super) fn look<T>(id: u32, read: impl FnOnce(&Process) -> T) -> Option<T> {
    let (mut system, id) = (System::new(), Pid::from_u32(id));
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, details);
    system.process(id).map(read)
}

/// Runs `command`, which must exit with `code`.
pub(super) fn measure(command: &mut Command, code: i32) -> Result<Reading> {
    let start = Instant::now();
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (id, (running, ended)) = (child.id(), mpsc::channel::<()>());
    let watcher = std::thread::spawn(move || {
        let mut most = 0;
        while ended.recv_timeout(SAMPLE) == Err(RecvTimeoutError::Timeout) {
            most = most.max(look(id, Process::memory).unwrap_or(0));
        }
        most
    });
    let output = child.wait_with_output()?;
    let seconds = start.elapsed().as_secs_f64();
    drop(running);
    let printed = [output.stdout, output.stderr].concat();
    let end = String::from_utf8_lossy(&printed[printed.len().saturating_sub(3000)..]);
    ensure!(output.status.code() == Some(code), "{command:?} gave {}:\n{end}", output.status);
    Ok(Reading { seconds, megabytes: watcher.join().expect("it does not panic") as f64 / 1e6 })
}

/// The median time of `runs` runs of the command that `make` gives.
pub(super) fn median(runs: usize, code: i32, make: impl Fn() -> Command) -> Result<f64> {
    let times = (0..runs).map(|_| Ok(measure(&mut make(), code)?.seconds));
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}
