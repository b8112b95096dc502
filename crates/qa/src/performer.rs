//! Performs flows with a driver, each from a fresh start, and records them.

use std::path::PathBuf;

use anyhow::Result;
use autoland_model::qa::{Action, AppKind, Flow, Performed};

use crate::baseline::Baseline;
use crate::browser::Browser;
use crate::driver::{Driver, Seen};
use crate::recorder::{Entry, Recorder};
use crate::{Session, Site, drivers, limits};

/// The picture of the latest action that is no step.
const LOOK: &str = "look.png";

/// What an action led to.
pub(crate) struct Outcome {
    pub(crate) seen: Seen,
    /// Where its picture is.
    pub(crate) picture: Option<PathBuf>,
}

/// A driver, and the take that is under way.
pub(crate) struct Performer<'a> {
    driver: Box<dyn Driver>,
    baseline: Baseline,
    recorder: &'a mut Recorder,
    /// The first screen of a start that no flow has used yet.
    unused_start: Option<Seen>,
    takes: usize,
    /// The name of the flow that is under way.
    flow: Option<String>,
    /// How many steps it has, with its start.
    steps: usize,
}

impl<'a> Performer<'a> {
    /// Starts the app, which has been built.
    pub(crate) fn start(
        session: &Session,
        site: &Site,
        recorder: &'a mut Recorder,
    ) -> Result<Self> {
        let mut baseline = Baseline::take(site)?;
        baseline.restore()?;
        let driver = match session.app.kind {
            AppKind::Web => Box::new(Browser::open(session, site)?),
            _ => drivers::open(session, site)?,
        };
        let mut performer =
            Self { driver, baseline, recorder, unused_start: None, takes: 0, flow: None, steps: 0 };
        performer.unused_start = Some(performer.driver.start()?);
        performer.recorder.add(&Entry::Started { device: performer.driver.device() })?;
        Ok(performer)
    }

    pub(crate) fn is_in_flow(&self) -> bool {
        self.flow.is_some()
    }

    /// Why `flow` cannot begin.
    pub(crate) fn against_flow(&self, flow: &Flow) -> Option<String> {
        limits::against_flow(flow, self.takes)
    }

    /// Why `action` cannot come next.
    pub(crate) fn against_action(&self, action: &Action) -> Option<String> {
        limits::against_action(action, self.steps.saturating_sub(1))
    }

    /// Ends the take that is under way, and begins one of `flow`.
    pub(crate) fn begin(&mut self, flow: Flow) -> Result<Outcome> {
        self.end_take()?;
        let seen = match self.unused_start.take() {
            Some(seen) => seen,
            None => {
                self.driver.stop();
                self.baseline.restore()?;
                self.driver.start()?
            }
        };
        (self.flow, self.steps) = (Some(flow.name.clone()), 0);
        self.takes += 1;
        self.recorder.add(&Entry::Take(flow))?;
        self.record_step(&Action::Read, seen, Entry::Step)
    }

    /// Performs a stored flow up to its first miss. What is refused is recorded as a miss.
    pub(crate) fn replay(&mut self, flow: &Flow) -> Result<()> {
        let refusal = |why| Seen { miss: Some(why), ..Seen::default() };
        if let Some(why) = self.against_flow(flow) {
            self.end_take()?;
            self.recorder.add(&Entry::Take(flow.clone()))?;
            return self.record_step(&Action::Read, refusal(why), Entry::Step).map(drop);
        }
        let mut outcome = self.begin(flow.clone())?;
        for action in &flow.actions {
            if outcome.seen.miss.is_some() {
                break;
            }
            let seen = match self.against_action(action) {
                Some(why) => refusal(why),
                None => self.driver.perform(action)?,
            };
            outcome = self.record_step(action, seen, Entry::Step)?;
        }
        Ok(())
    }

    /// Performs `action` and adds it to the flow, whatever comes of it.
    pub(crate) fn extend(&mut self, action: &Action) -> Result<Outcome> {
        let seen = self.driver.perform(action)?;
        self.record_step(action, seen, Entry::NewStep)
    }

    /// Performs a tester's action. Of a look, or one that cannot be done, only the faults are kept.
    pub(crate) fn attempt(&mut self, action: &Action) -> Result<Outcome> {
        let seen = self.driver.perform(action)?;
        let is_step = match action {
            Action::Read => false,
            _ => action.is_expectation() || seen.miss.is_none(),
        };
        if is_step {
            return self.record_step(action, seen, Entry::NewStep);
        }
        if !seen.faults.is_empty() {
            self.recorder.add(&Entry::Faults(seen.faults.clone()))?;
        }
        let picture = self.keep_picture(LOOK.to_owned(), &seen)?;
        Ok(Outcome { seen, picture: picture.map(|name| self.recorder.path_of(&name)) })
    }

    /// Ends the take and the app, and leaves the checkout as a later session should find it.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.end_take()?;
        self.driver.stop();
        // There is none unless a tester has looked.
        let _ = fs_err::remove_file(self.recorder.path_of(LOOK));
        self.baseline.restore()
    }

    fn end_take(&mut self) -> Result<()> {
        let Some(flow) = self.flow.take() else { return Ok(()) };
        let views = self.driver.views().to_vec();
        for view in views {
            let action = Action::View { view };
            let seen = self.driver.perform(&action)?;
            let picture = self.keep_picture(format!("qa-{flow}-{}-1.png", view.label()), &seen)?;
            self.recorder.add(&Entry::View(self.performed(&action, &seen, picture)))?;
        }
        Ok(())
    }

    fn record_step(
        &mut self,
        action: &Action,
        seen: Seen,
        entry: fn(Performed) -> Entry,
    ) -> Result<Outcome> {
        let name = match &self.flow {
            Some(flow) => self.keep_picture(format!("qa-{flow}-step-{}.png", self.steps), &seen)?,
            None => None,
        };
        let picture = name.as_ref().map(|name| self.recorder.path_of(name));
        self.recorder.add(&entry(self.performed(action, &seen, name)))?;
        self.steps += 1;
        Ok(Outcome { seen, picture })
    }

    /// Stores the picture of `seen` if it has one, and gives `name` back then.
    fn keep_picture(&self, name: String, seen: &Seen) -> Result<Option<String>> {
        let Some(png) = &seen.picture else { return Ok(None) };
        self.recorder.keep_picture(&name, png)?;
        Ok(Some(name))
    }

    fn performed(&self, action: &Action, seen: &Seen, picture: Option<String>) -> Performed {
        Performed {
            action: action.clone(),
            address: seen.address.clone(),
            picture,
            miss: seen.miss.clone(),
            code: seen.code,
            faults: seen.faults.clone(),
            output: match action {
                Action::Run { .. } => seen.text.clone(),
                Action::Screenshot { .. } => self.driver.log(),
                _ => String::new(),
            },
        }
    }
}

impl Drop for Performer<'_> {
    fn drop(&mut self) {
        self.driver.stop();
    }
}
