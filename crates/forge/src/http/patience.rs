//! When to ask again, and how long to wait first.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Reply;

/// How often one request is sent, or one write is tried, at most.
pub(crate) const ATTEMPTS: u32 = 4;

/// A limit that lasts longer is the caller's to wait for, since it may have other work.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The time, and the way to wait between attempts.
pub trait Clock: Send + Sync {
    fn now(&self) -> SystemTime;

    /// Waits. An error ends the call that was waiting.
    fn sleep(&self, time: Duration) -> anyhow::Result<()>;
}

/// The error for a rate limit that was not waited out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the forge's rate limit is reached; try again in {} s", .wait.as_secs())]
pub struct RateLimited {
    /// How long the forge wants to be left alone.
    pub wait: Duration,
}

/// The error for a failure that may pass. A write that met one may or may not have happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// How long to wait, if `reply` is a rate limit. GitHub sends both kinds as 403 or as 429, and
/// for GraphQL as 200 too.
pub(super) fn limit_in(reply: &Reply, now: SystemTime, attempt: u32) -> Option<Duration> {
    let says_so = reply.complaint.to_lowercase().contains("rate limit");
    if !(matches!(reply.status, 403 | 429) || reply.status == 200 && says_so) {
        return None;
    }
    let seconds = if let Some(seconds) = reply.number("retry-after") {
        seconds
    } else if let (Some(0), Some(reset)) =
        (reply.number("x-ratelimit-remaining"), reply.number("x-ratelimit-reset"))
    {
        reset.saturating_sub(now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs())
    } else if reply.status == 429 || says_so {
        // With no header, GitHub asks for a minute, and for more each time.
        60 << attempt
    } else {
        return None;
    };
    Some(Duration::from_secs(seconds.clamp(1, 3600)))
}
