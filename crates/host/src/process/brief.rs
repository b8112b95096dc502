//! Short commands of the engine's own, which need no supervisor.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

/// Gives `child` its `input`, and waits for it. At the `limit` the process group that it leads is killed.
pub fn see_through(
    mut child: Child,
    input: Option<&[u8]>,
    limit: Option<Duration>,
) -> io::Result<Output> {
    let stdin = child.stdin.take().zip(input);
    std::thread::scope(|scope| {
        if let Some((mut stdin, input)) = stdin {
            // If it stops reading, its exit code says why.
            scope.spawn(move || stdin.write_all(input));
        }
        let (_running, ended) = mpsc::channel::<()>();
        if let Some(limit) = limit {
            let group = Pid::from_child(&child);
            scope.spawn(move || {
                (ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout))
                    .then(|| kill_process_group(group, Signal::KILL))
            });
        }
        child.wait_with_output()
    })
}

/// Whether Ctrl-C caught a child in the moment before it had a process group of its own. It has then
/// done nothing, and can be started again.
pub fn was_caught_starting(status: ExitStatus) -> bool {
    status.signal() == Some(Signal::INT.as_raw())
}
