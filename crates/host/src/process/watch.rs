//! Decides when a program has run too long, or has been silent too long.

use std::collections::BTreeMap;
use std::time::Duration;

/// How often the watch is told of the time, at least.
pub(super) const TICK: Duration = Duration::from_millis(250);
/// A longer gap between two ticks means that the machine was asleep, whatever its clock says.
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// How often a silent program's helpers are looked at within its limit.
const LOOKS: u32 = 5;
/// Helpers that use less than one part in this many of a core are idle: even a waiting server
/// wakes for its timers.
const IDLE_SHARE: u32 = 50;

/// How long a program may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// In all.
    pub time: Duration,
    /// With no output and no work under way.
    pub silence: Option<Duration>,
}

/// The limit that a program has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Overrun {
    Time,
    Silence,
}

/// The processes that a program has started, and the CPU time that each has used.
#[derive(Clone, Debug, Default)]
pub(super) struct Census(pub(super) BTreeMap<u32, Duration>);

impl Census {
    fn shows_work_since(&self, earlier: &Self, span: Duration) -> bool {
        let used = |census: &Self| census.0.values().sum::<Duration>();
        self.0.keys().ne(earlier.0.keys())
            || used(self).saturating_sub(used(earlier)) >= span / IDLE_SHARE
    }
}

/// Times are counted from the program's start, less any sleep.
pub(super) struct Watch {
    limits: Limits,
    now: Duration,
    last_sign_of_life: Duration,
    last_look: Duration,
    /// What that look found, unless the program has been heard since.
    census: Option<Census>,
}

impl Watch {
    pub(super) fn new(limits: Limits) -> Self {
        let start = Duration::ZERO;
        Self { limits, now: start, last_sign_of_life: start, last_look: start, census: None }
    }

    /// The program has printed something, or is known to be waiting for its own work.
    pub(super) fn hear(&mut self) {
        (self.last_sign_of_life, self.last_look, self.census) = (self.now, self.now, None);
    }

    /// Leaves the program `time` more, however much it had, and lets it be silent.
    pub(super) fn allow_only(&mut self, time: Duration) {
        self.limits = Limits { time: self.now + time, silence: None };
    }

    /// Lets `gap` pass. `look` is slow, and is called only now and then during a silence.
    pub(super) fn pass(&mut self, gap: Duration, look: impl FnOnce() -> Census) -> Option<Overrun> {
        self.now += if gap > LONGEST_GAP { TICK } else { gap };
        if self.now >= self.limits.time {
            return Some(Overrun::Time);
        }
        let limit = self.limits.silence?;
        let span = self.now - self.last_look;
        if span < limit / LOOKS {
            return None;
        }
        let census = look();
        let is_working = self.census.as_ref().map(|earlier| census.shows_work_since(earlier, span));
        (self.last_look, self.census) = (self.now, Some(census));
        if is_working? {
            self.last_sign_of_life = self.now;
        }
        (self.now - self.last_sign_of_life >= limit).then_some(Overrun::Silence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn watch() -> Watch {
        Watch::new(Limits { time: 1800 * SECOND, silence: Some(600 * SECOND) })
    }

    /// The second at which a program that prints nothing is ended, and why. `helper` gives the id
    /// and the CPU time of its one helper at each second.
    fn end_of(mut watch: Watch, helper: impl Fn(u32) -> (u32, Duration)) -> (u32, Overrun) {
        let mut ticks = (1..).map(|at| (at, watch.pass(SECOND, || Census([helper(at)].into()))));
        ticks.find_map(|(at, overrun)| Some((at, overrun?))).unwrap()
    }

    #[test]
    fn an_idle_helper_does_not_excuse_silence() {
        assert_eq!(end_of(watch(), |at| (7, at * SECOND / 1000)), (600, Overrun::Silence));
    }

    #[test]
    fn a_build_is_bounded_only_by_the_time_limit() {
        assert_eq!(end_of(watch(), |at| (7, at * SECOND / 2)), (1800, Overrun::Time));
        assert_eq!(end_of(watch(), |at| (at, Duration::ZERO)), (1800, Overrun::Time));
    }

    #[test]
    fn silence_is_counted_from_the_end_of_the_build() {
        assert_eq!(end_of(watch(), |at| (7, at.min(480) * SECOND)), (1080, Overrun::Silence));
    }

    #[test]
    fn output_starts_the_count_again() {
        let mut watch = watch();
        assert!((0..599).all(|_| watch.pass(SECOND, Census::default).is_none()));
        watch.hear();
        assert_eq!(end_of(watch, |_| (7, SECOND)), (600, Overrun::Silence));
    }

    #[test]
    fn a_night_asleep_counts_for_neither_limit() {
        let mut watch = watch();
        assert_eq!(watch.pass(8 * 3600 * SECOND, Census::default), None);
        assert_eq!(end_of(watch, |_| (7, SECOND)), (600, Overrun::Silence));
    }
}
