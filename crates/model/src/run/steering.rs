//! Which orders a run can take. Commands ask before they leave one, and the engine again as it obeys.

use std::sync::Arc;

use super::Run;
use crate::board::Item;
use crate::event::{Order, Tuning};
use crate::graph::ItemSpec;
use crate::halt::Halt;
use crate::ids::{FrameKey, Owner, StageKey};
use crate::task::Phase;
use crate::text::slug;
use crate::workflow::Action;

impl Run {
    /// Why `order` cannot be obeyed, if it cannot.
    pub fn refusal(&self, order: &Order) -> Option<String> {
        match order {
            Order::Stop | Order::Pause | Order::Answer { .. } => Ok(()),
            Order::Resume if self.sitting.halt == Some(Halt::Paused) => Ok(()),
            Order::Resume => Err("it is not paused".into()),
            Order::Tune(_) if self.session.is_none() => Err("the run never got going".into()),
            Order::Tune(_) => Ok(()),
            Order::Retry { item, .. } => self.set_aside(item).map(drop),
            Order::Skip { item } => self.can_skip(item),
            Order::Add { item } => self.can_add(item),
            Order::Take { item, .. } | Order::HandBack { item, .. } => {
                self.work_to_take(item).map(drop)
            }
        }
        .err()
    }

    fn item_called(&self, id: &str) -> Result<&Item, String> {
        self.board.get(id).ok_or_else(|| format!("there is no item `{id}`"))
    }

    /// The item `id`, if it is parked or skipped and can go on.
    fn set_aside(&self, id: &str) -> Result<&Item, String> {
        let (item, owner) = (self.item_called(id)?, Owner::Item(id.to_owned()));
        if item.task.phase != Phase::Parked && !self.skipped.contains(id) {
            Err(format!("`{id}` is not parked: its state is {}", item.task.phase.label()))
        } else if self.is_running(|job| job.owner() == Some(&owner)) {
            Err(format!("a step of `{id}` is still running"))
        } else if !self.stands_at(&item.stage) && !self.can_return_to(&item.stage) {
            Err(format!("the workflow has moved on from `{id}`"))
        } else {
            Ok(item)
        }
    }

    /// The item `id`, if a person can take its work over.
    pub fn work_to_take(&self, id: &str) -> Result<&Item, String> {
        let item = self.set_aside(id)?;
        match self.submissions.get(id).and_then(|it| it.berth.pull.as_ref()) {
            Some(pull) => {
                Err(format!("`{id}` has a pull request: push to {}, and retry it", pull.branch))
            }
            None if item.task.draft.is_none() => Err(format!("`{id}` has no work yet")),
            None => Ok(item),
        }
    }

    fn can_skip(&self, id: &str) -> Result<(), String> {
        match self.item_called(id)?.task.phase {
            Phase::Landed => Err(format!("`{id}` has landed")),
            Phase::Queued => Err(format!("`{id}` has passed its review, and is being merged")),
            phase if phase == Phase::Skipped || self.skipped.contains(id) => {
                Err(format!("`{id}` is skipped already"))
            }
            _ => Ok(()),
        }
    }

    fn can_add(&self, item: &ItemSpec) -> Result<(), String> {
        self.stage_for_additions()?;
        if item.title.is_empty() {
            return Err("say what to build".into());
        } else if self.board.get(&item.id).is_some() {
            return Err(format!("there is an item `{}` already", item.id));
        }
        item.depends_on.iter().try_for_each(|id| self.item_called(id).map(drop))
    }

    /// The `build` stage that the run is at, or has ended at.
    pub fn stage_for_additions(&self) -> Result<&StageKey, String> {
        let at = || {
            self.frames
                .values()
                .filter_map(|frame| frame.at.as_ref())
                .filter(|key| self.stands_at(key))
        };
        let builds = at().filter(|key| matches!(self.stage(key).action, Action::Build(_)));
        match builds.min_by_key(|key| self.visits[*key].ended.is_some()) {
            Some(key) if self.terms(key).is_none() => Ok(key),
            Some(_) => Err("this run's items come from the forge, so add it there".into()),
            None => {
                let stage = at().max_by_key(|key| key.0.len());
                let place = stage
                    .or(self.frames.get(&FrameKey::default()).and_then(|root| root.at.as_ref()))
                    .map_or("has not begun".into(), |key| format!("is at `{}`", key.0));
                Err(format!("items can be added while it builds, and the run {place}"))
            }
        }
    }

    /// An id for a new item with this `title`.
    pub fn free_id(&self, title: &str) -> String {
        let stem = Some(slug(title, 24)).filter(|it| !it.is_empty()).unwrap_or("item".into());
        let mut ids = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
        ids.find(|id| self.board.get(id).is_none()).expect("numbers do not run out")
    }

    /// They count as flags too, so that `resume` keeps them.
    pub(super) fn apply_tuning(&mut self, Tuning { jobs, max_cost, max_time }: Tuning) {
        let session = Arc::make_mut(self.session.as_mut().expect("BUG: no session to tune"));
        let (flags, settings) = (&mut session.flags, &mut session.settings);
        (flags.jobs, settings.jobs) = (jobs.or(flags.jobs), jobs.unwrap_or(settings.jobs));
        (flags.max_cost, settings.max_cost) =
            (max_cost.or(flags.max_cost), max_cost.or(settings.max_cost));
        (flags.max_time, settings.max_time) =
            (max_time.or(flags.max_time), max_time.or(settings.max_time));
    }
}
