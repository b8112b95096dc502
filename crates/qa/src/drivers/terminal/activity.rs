//! Tells a program that is silent because it works from one that is silent because it waits.

use std::iter;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

const INTERVAL: Duration = Duration::from_millis(100);
/// A list of processes is not taken in one instant, so parents may seem to form a circle.
const MAX_GENERATIONS: usize = 64;

/// Watches a process and its descendants.
pub(super) struct Activity {
    leader: Pid,
    system: System,
    looked: Instant,
    /// The processor time that they had used by then, in milliseconds.
    used: Option<u64>,
}

impl Activity {
    pub(super) fn of(leader: u32) -> Self {
        Self {
            leader: Pid::from_u32(leader),
            system: System::new(),
            looked: Instant::now(),
            used: None,
        }
    }

    /// Whether they have been seen at work since the last call. It looks only now and then.
    pub(super) fn is_working(&mut self) -> bool {
        let gap = self.looked.elapsed();
        if gap < INTERVAL {
            return false;
        }
        let wanted = ProcessRefreshKind::nothing().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let is_member = |pid: &Pid| {
            let line = iter::successors(Some(*pid), |pid| self.system.process(*pid)?.parent());
            line.take(MAX_GENERATIONS).any(|ancestor| ancestor == self.leader)
        };
        let members: Vec<_> = self.system.processes().keys().copied().filter(is_member).collect();
        let only_members = ProcessesToUpdate::Some(&members);
        self.system.refresh_processes_specifics(only_members, false, wanted.with_cpu());
        let members = || members.iter().filter_map(|pid| self.system.process(*pid));

        // On a crowded machine, work may get no time at all. Only Linux tells that from sleep.
        let is_queued = cfg!(target_os = "linux")
            && members().any(|process| {
                matches!(
                    process.status(),
                    ProcessStatus::Run | ProcessStatus::UninterruptibleDiskSleep
                )
            });
        let used: u64 = members().map(|process| process.accumulated_cpu_time()).sum();
        let before = self.used.replace(used).unwrap_or(used);
        self.looked = Instant::now();
        // An idle event loop uses a little.
        is_queued || Duration::from_millis(used.abs_diff(before)) > gap / 5
    }
}
