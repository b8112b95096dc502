//! Confines a step: Landlock on Linux, Seatbelt on macOS.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "macos")]
mod seatbelt;

mod denial;

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use anyhow::Result;

pub use denial::Denial;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::landlock::availability;
#[cfg(target_os = "macos")]
pub use self::seatbelt::availability;

/// What a step may touch. It may read everything else, and use the network.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sandbox {
    /// The only files and folders that it may write.
    pub writable: Vec<PathBuf>,
    /// Files and folders that it may not read.
    pub hidden: Vec<PathBuf>,
    /// Folders inside hidden ones that it may read after all, as it may those that it can write.
    pub readable: Vec<PathBuf>,
    /// Places inside writable folders that it may not write or create. Only Seatbelt can keep
    /// this: Landlock cannot take a right away below where it is given.
    pub protected: Vec<PathBuf>,
}

impl Sandbox {
    /// Starts `command` inside it. `connect` sets up what wrapping a command would lose: its
    /// streams and its process group. The inner error is the program's own.
    pub fn start(
        &self,
        command: Command,
        connect: impl FnOnce(&mut Command),
    ) -> Result<io::Result<Child>> {
        let mut command = self.wrap(command);
        connect(&mut command);
        self.spawn(command)
    }
}

/// The real places of those `paths` that exist. Both kernels go by these, not by links.
fn real(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
}
