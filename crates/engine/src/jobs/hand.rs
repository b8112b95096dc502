//! One job at work. Each kind of job gives it the methods that it needs.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use autoland_model::ids::JobId;
use autoland_model::job::Outcome;
use autoland_model::workers::Whereabouts;
use autoland_steps::Cancel;

use super::piece::Terms;
use super::{Errand, Workshop};
use crate::sync::Cancelled;
use crate::{Observer, Refusal};

/// One job at work.
pub(crate) struct Hand<'a> {
    pub(crate) shop: &'a Workshop,
    pub(super) observer: &'a dyn Observer,
    /// Hears where the job's steps are.
    pub(super) track: &'a dyn Fn(Whereabouts),
    pub(super) terms: &'a Terms,
    pub(super) id: JobId,
    pub(super) cancel: Cancel,
    pub(super) steps: Cell<u32>,
    /// Whether the latest step printed that a port was taken.
    pub(super) met_busy_port: Cell<bool>,
    /// Whether it is a survey, which no agent runs beside at first.
    pub(super) is_surveying: Cell<bool>,
    /// Whether its steps run beside those of the job's other hand.
    pub(super) is_second: bool,
}

impl<'a> Hand<'a> {
    pub(crate) fn new(
        shop: &'a Workshop,
        observer: &'a dyn Observer,
        id: JobId,
        cancel: Cancel,
    ) -> Self {
        Self {
            shop,
            observer,
            track: &drop,
            terms: &shop.terms,
            id,
            cancel,
            steps: Cell::new(0),
            met_busy_port: Cell::new(false),
            is_surveying: Cell::new(false),
            is_second: false,
        }
    }

    pub(crate) fn tracked_by(self, track: &'a dyn Fn(Whereabouts)) -> Self {
        Self { track, ..self }
    }

    pub(super) fn sleep(&self, time: Duration) -> Result<()> {
        anyhow::ensure!(self.cancel.sleep(time), Cancelled);
        Ok(())
    }

    pub(crate) fn carry_out(&self, errand: Errand) -> Outcome {
        errand(self).unwrap_or_else(|error| match error.downcast::<Refusal>() {
            Ok(Refusal { message, hint }) => Outcome::Unfit { message, hint },
            Err(error) if error.is::<Cancelled>() => Outcome::Cancelled,
            Err(error) => Outcome::Error(format!("{error:#}")),
        })
    }
}
