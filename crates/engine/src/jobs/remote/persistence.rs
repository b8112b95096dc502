//! Waits out a server or a remote that is away.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use autoland_steps::Cancel;

use crate::sync::Cancelled;

/// A trouble that is over sooner is not worth a word.
const UNNOTICED: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Repeats `call` for up to `wait`, and gives its last result. `tell` hears each lasting trouble.
pub(super) fn persist<T>(
    wait: Duration,
    cancel: &Cancel,
    tell: impl Fn(&Error),
    call: impl Fn() -> Result<T>,
) -> Result<Result<T>> {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(100));
    loop {
        match call() {
            Err(error) if began.elapsed() < wait => {
                if began.elapsed() > UNNOTICED {
                    tell(&error);
                }
                ensure!(cancel.sleep(pause), Cancelled);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
            called => return Ok(called),
        }
    }
}
