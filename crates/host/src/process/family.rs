//! Finds and signals the processes that a program has started.

use std::collections::HashMap;

use anyhow::Result;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Makes this process the parent of any descendant whose own parent ends, so that one which
/// called `setsid` can still be found. macOS has no such thing.
pub(super) fn adopt_orphans() -> Result<()> {
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    Ok(())
}

/// Signals `leader`'s process group and every descendant of this process. Returns whether there
/// was anyone to signal.
pub(super) fn signal(leader: Pid, signal: Signal) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    // Reading the process table is slow, and most programs leave nothing behind.
    let has_children = !matches!(process::waitid(WaitId::All, peek), Err(Errno::CHILD));
    let family = if has_children { descendants(process::getpid()) } else { Vec::new() };
    let reached =
        family.into_iter().filter(|pid| process::kill_process(*pid, signal).is_ok()).count();
    process::kill_process_group(leader, signal).is_ok() || reached > 0
}

fn table(which: ProcessesToUpdate) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(which, true, ProcessRefreshKind::nothing().without_tasks());
    system
}

fn descendants(of: Pid) -> Vec<Pid> {
    let mut children = HashMap::<u32, Vec<u32>>::new();
    for (pid, process) in table(ProcessesToUpdate::All).processes() {
        children
            .entry(process.parent().map_or(0, sysinfo::Pid::as_u32))
            .or_default()
            .push(pid.as_u32());
    }
    let mut found = vec![of.as_raw_pid().cast_unsigned()];
    let mut next = 0;
    while let Some(parent) = found.get(next).copied() {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found[1..].iter().filter_map(|pid| Pid::from_raw(pid.cast_signed())).collect()
}

/// A program's first process. The start time tells it from a later one with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leader {
    pid: i32,
    started: u64,
}

impl Leader {
    pub(super) fn find(pid: Pid) -> Option<Self> {
        let id = sysinfo::Pid::from_u32(pid.as_raw_pid().cast_unsigned());
        let started = table(ProcessesToUpdate::Some(&[id])).process(id)?.start_time();
        Some(Self { pid: pid.as_raw_pid(), started })
    }

    /// Kills it and its descendants, if it has outlived its supervisor.
    pub fn kill_if_alive(self) {
        let Some(pid) = Pid::from_raw(self.pid).filter(|pid| Self::find(*pid) == Some(self)) else {
            return;
        };
        // Any of them may end by itself meanwhile.
        for descendant in descendants(pid) {
            let _ = process::kill_process(descendant, Signal::KILL);
        }
        let _ = process::kill_process_group(pid, Signal::KILL);
    }
}

/// Tells the engine `pid` to look at its journal. SIGURG is ignored by default, so it harms no
/// process that has taken over the id.
pub fn wake(pid: u32) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = process::kill_process(pid, Signal::URG);
    }
}
