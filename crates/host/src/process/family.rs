//! Finds and signals the processes that a program has started.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::watch::Census;

/// A process that is stuck in the kernel cannot be killed, and must not hold up the run.
pub(super) const KILL_ROUNDS: usize = 50;
pub(super) const KILL_WAIT: Duration = Duration::from_millis(100);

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
    let family = if has_children { own_descendants(&table(bare())) } else { Vec::new() };
    // The leader first: an agent that saw its command end would pay to ask what to do next.
    let reached_group = process::kill_process_group(leader, signal).is_ok();
    // A second SIGTERM makes some programs give up their clean exit, so none gets two.
    let strays = pids(&family).filter(|pid| process::getpgid(Some(*pid)) != Ok(leader));
    let reached = strays.filter(|pid| process::kill_process(*pid, signal).is_ok()).count();
    reached_group || reached > 0
}

/// The descendants of this process other than `leader`, and the CPU time that each has used.
pub(super) fn census(leader: Pid) -> Census {
    let table = table(bare().with_cpu());
    let helpers = own_descendants(&table).into_iter().filter(|id| *id != table_id(leader));
    let time = |id| Duration::from_millis(table.processes()[&id].accumulated_cpu_time());
    Census(helpers.map(|id| (id.as_u32(), time(id))).collect::<BTreeMap<_, _>>())
}

fn bare() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn table(details: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system
}

fn table_id(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.as_raw_pid().cast_unsigned())
}

fn pids(ids: &[sysinfo::Pid]) -> impl Iterator<Item = Pid> {
    ids.iter().filter_map(|id| Pid::from_raw(id.as_u32().cast_signed()))
}

fn own_descendants(table: &System) -> Vec<sysinfo::Pid> {
    with_descendants(table, vec![table_id(process::getpid())]).split_off(1)
}

fn with_descendants(table: &System, mut found: Vec<sysinfo::Pid>) -> Vec<sysinfo::Pid> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for (id, process) in table.processes() {
        children.entry(process.parent()).or_default().push(*id);
    }
    let mut next = 0;
    while let Some(parent) = found.get(next).copied() {
        found.extend(children.remove(&Some(parent)).unwrap_or_default());
        next += 1;
    }
    found
}

/// What a program's processes can be known by once their supervisor has gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Family {
    /// A variable that they all inherit. It is the name that is unique, so that an autoland inside
    /// a step adds its own mark and keeps this one.
    pub(super) mark: String,
    /// The first one's id, and the start time that tells it from a later process with that id.
    leader: Option<(u32, u64)>,
}

impl Family {
    /// A family that has no process yet.
    pub fn found() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        Self { mark: format!("AUTOLAND_FAMILY_{}_{now:X}", std::process::id()), leader: None }
    }

    pub(super) fn led_by(&self, leader: Pid) -> Self {
        let (mut table, id) = (System::new(), table_id(leader));
        table.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, bare());
        let leader = table.process(id).map(|process| (id.as_u32(), process.start_time()));
        Self { mark: self.mark.clone(), leader }
    }

    /// Kills every member that is alive, and waits until they are gone.
    pub fn kill(&self) {
        let group = self.leader.and_then(|(id, _)| Pid::from_raw(id.cast_signed()));
        // One may start another between the look and the signal.
        for _ in 0..KILL_ROUNDS {
            let members = self.members();
            if members.is_empty() {
                break;
            }
            // The group's id is still ours only if one of ours is in it.
            let in_group =
                |group: &Pid| pids(&members).any(|pid| process::getpgid(Some(pid)) == Ok(*group));
            if let Some(group) = group.filter(in_group) {
                let _ = process::kill_process_group(group, Signal::KILL);
            }
            for pid in pids(&members) {
                // It may have ended by itself meanwhile.
                let _ = process::kill_process(pid, Signal::KILL);
            }
            thread::sleep(KILL_WAIT);
        }
    }

    fn members(&self) -> Vec<sysinfo::Pid> {
        let table = table(bare().with_environ(UpdateKind::Always));
        let mark = OsString::from(format!("{}=1", self.mark));
        let known = table.processes().iter().filter(|(id, process)| {
            self.leader == Some((id.as_u32(), process.start_time()))
                || process.environ().contains(&mark)
        });
        let mut members = with_descendants(&table, known.map(|(id, _)| *id).collect());
        members.retain(|id| table.processes()[id].status() != ProcessStatus::Zombie);
        members
    }
}

/// Tells the engine `pid` to look at its journal. SIGURG is ignored by default, so it harms no
/// process that has taken over the id.
pub fn wake(pid: u32) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = process::kill_process(pid, Signal::URG);
    }
}
