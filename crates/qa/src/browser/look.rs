//! Looks at the tab after an action: its picture, and what is wrong with its layout.

use std::time::{Duration, Instant};

use autoland_model::qa::{Fault, FaultKind};

use super::chromium::Failure;
use super::screen::Screen;
use super::stable::fault;
use super::tab::{Tab, unless_refused};
use crate::compare::is_plain;

/// How long a page may stay empty while its script gets going.
const BLANK_LIMIT: Duration = Duration::from_millis(1500);
/// How long a new fault of layout must last. A script may be halfway through showing something.
const CONFIRMATION: Duration = Duration::from_millis(350);
/// How often to look again at a page that is replaced in the middle of a look.
const TRIES: usize = 5;
/// How many controls are reported for each kind. One broken rule of layout can hit hundreds.
const MOST_OF_A_KIND: usize = 5;

pub(super) struct Look {
    pub(super) screen: Screen,
    pub(super) picture: Vec<u8>,
    pub(super) faults: Vec<Fault>,
}

impl Tab {
    /// Its words and controls, once the page stays long enough to be read.
    pub(super) fn screen(&mut self) -> Result<Screen, Failure> {
        self.persist(Screen::of)
    }

    /// Looks, and looks again before it reports a fault that is not among the `known` ones.
    pub(super) fn look(&mut self, known: &[Fault]) -> Result<Look, Failure> {
        let first = self.wait_for_content()?;
        if first.faults.iter().all(|it| it.kind == FaultKind::Blank || known.contains(it)) {
            return Ok(first);
        }
        self.listen(CONFIRMATION)?;
        self.settle()?;
        let mut second = self.wait_for_content()?;
        second.faults.retain(|fault| first.faults.contains(fault));
        Ok(second)
    }

    fn wait_for_content(&mut self) -> Result<Look, Failure> {
        let start = Instant::now();
        loop {
            let mut look = self.persist(Self::glance)?;
            // An error's status says more than its empty page does.
            let is_error = self.watch.traffic.status.is_some_and(|status| status >= 400);
            if is_error || !look.screen.is_wordless() || !is_plain(&look.picture) {
                return Ok(look);
            }
            if start.elapsed() >= BLANK_LIMIT {
                look.faults.push(fault(FaultKind::Blank, &format!("{} is blank", self.watch.url)));
                return Ok(look);
            }
            self.listen(BLANK_LIMIT / 10)?;
            self.settle()?;
        }
    }

    fn persist<T>(&mut self, read: fn(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        for _ in 1..TRIES {
            if let Some(result) = unless_refused(read(self))? {
                return Ok(result);
            }
            self.settle()?;
        }
        read(self)
    }

    fn glance(&mut self) -> Result<Look, Failure> {
        let screen = Screen::of(self)?;
        self.run_in_each::<()>(&screen.frames, "holdStill")?;
        let picture = unless_refused(self.picture())?;
        let own: Vec<_> = screen.frames.iter().filter(|it| !it.is_foreign).cloned().collect();
        let mut faults = Vec::new();
        for (kind, function) in [(FaultKind::Clipped, "clipped"), (FaultKind::Covered, "covered")] {
            let found = self.run_in_each::<Vec<String>>(&own, function)?.concat();
            faults.extend(found.iter().take(MOST_OF_A_KIND).map(|what| fault(kind, what)));
        }
        self.run_in_each::<()>(&screen.frames, "carryOn")?;
        let picture = picture.ok_or_else(|| Failure::Refused("there is no picture".to_owned()))?;
        Ok(Look { screen, picture, faults })
    }
}
