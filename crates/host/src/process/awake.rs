//! Keeps the machine from idle sleep.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// The machine does not go to sleep by itself while this lives.
pub struct Awake(Child);

impl Awake {
    /// Starts the system's helper, if it has one. That ends by itself if this process is killed.
    pub fn keep() -> Option<Self> {
        let mut command;
        if cfg!(target_os = "macos") {
            command = Command::new("caffeinate");
            command.args(["-i", "-w", &std::process::id().to_string()]);
        } else {
            command = Command::new("systemd-inhibit");
            // `cat` lasts until its input closes.
            command.args(["--what=idle", "--who=autoland", "--why=A step is running", "cat"]);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.current_dir("/").process_group(0).spawn().ok().map(Self)
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        // It may have given up at once, as it does with no system bus.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}
