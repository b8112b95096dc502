//! A pseudo-terminal, served by threads so that neither reading nor writing can block.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize,
};

use crate::drivers::paint::{COLUMNS, ROWS};

/// The user's side of a terminal.
pub(super) struct Pty {
    master: File,
    /// What programs print. It closes when the last of them has let go of the terminal.
    pub(super) output: Receiver<Vec<u8>>,
    input: Sender<Vec<u8>>,
}

impl Pty {
    /// A new terminal, and the programs' side of it.
    pub(super) fn open() -> Result<(Self, OwnedFd)> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        tcsetwinsize(
            &slave,
            Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 },
        )?;
        let mut modes = tcgetattr(&slave)?;
        modes.input_modes |= InputModes::IUTF8;
        tcsetattr(&slave, OptionalActions::Now, &modes)?;

        let master = File::from(master);
        let (mut reader, mut writer) = (master.try_clone()?, master.try_clone()?);
        let (printed, output) = mpsc::sync_channel(16);
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            loop {
                match reader.read(&mut buffer) {
                    Ok(length @ 1..) if printed.send(buffer[..length].to_vec()).is_ok() => {}
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    _ => break,
                }
            }
        });
        let (input, typed) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || typed.iter().try_for_each(|bytes| writer.write_all(&bytes)));
        Ok((Self { master, output, input }, slave))
    }

    /// Types `bytes`. They are lost if nothing holds the terminal any longer.
    pub(super) fn write(&self, bytes: Vec<u8>) {
        let _ = self.input.send(bytes);
    }

    /// Whether `mode` is on. Those asked about are on until a program turns them off.
    pub(super) fn has(&self, mode: LocalModes) -> bool {
        tcgetattr(&self.master).map_or(true, |modes| modes.local_modes.contains(mode))
    }
}
