//! Leaves the terminal behind, so that closing it ends nothing.

use std::io::{self, Read};
use std::process::{Command, ExitStatus};

use anyhow::Result;
use rustix::stdio;

/// Starts `command`, which may print, until it calls [`let_go`]. If it ends first, gives how.
pub fn start_detached(mut command: Command) -> Result<Option<ExitStatus>> {
    let (mut told, teller) = io::pipe()?;
    let mut child = command.stdin(teller).spawn()?;
    // The command holds the other end open.
    drop(command);
    Ok(if told.read(&mut [0])? == 0 { Some(child.wait()?) } else { None })
}

/// Gives this process a session of its own and no streams, and releases the one that started it.
pub fn let_go() -> Result<()> {
    rustix::process::setsid()?;
    let nothing = fs_err::OpenOptions::new().read(true).write(true).open("/dev/null")?;
    stdio::dup2_stdout(nothing.file())?;
    stdio::dup2_stderr(nothing.file())?;
    rustix::io::write(io::stdin(), b"\n")?;
    Ok(stdio::dup2_stdin(nothing.file())?)
}
