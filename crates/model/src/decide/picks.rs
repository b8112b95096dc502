//! A `build` stage that delivers by pull request: which items it takes, and when it is over.

use std::collections::HashSet;

use super::Decider;
use crate::board::Item;
use crate::event::Event;
use crate::graph::ItemSpec;
use crate::halt::Halt;
use crate::ids::{Owner, StageKey};
use crate::job::Job;
use crate::pull::{Cap, Picked, Terms};
use crate::task::Phase;
use crate::workflow::Action;

impl Decider<'_> {
    /// Works out the stage's terms from its inputs as they are now.
    pub(super) fn set_terms(&mut self, key: &StageKey) -> Result<(), String> {
        let Action::Build(build) = &self.run.stage(key).action else { return Ok(()) };
        if build.pull_request.is_none() {
            return Ok(());
        }
        let terms = Terms::of(build, &self.run.scope(&self.run.visits[key].frame, ""))?;
        if let Some(terms) = terms.filter(|terms| self.run.terms(key) != Some(terms)) {
            self.emit(Event::Termed { key: key.clone(), terms });
        }
        Ok(())
    }

    fn items_of<'a>(&'a self, key: &'a StageKey) -> impl Iterator<Item = &'a Item> {
        self.run.board.items().iter().filter(move |item| item.stage == *key)
    }

    /// Whether anything in this session keeps `item` from being taken up.
    pub(super) fn is_held_back(&self, item: &Item) -> bool {
        self.run.terms(&item.stage).is_some()
            && (!self.run.is_settled()
                || self.run.queue.undelivered
                || self.run.picking(&item.stage).is_some()
                    && !self.run.sitting.consulted.contains(&item.stage)
                || self.cap_on(item).is_some())
    }

    fn cap_on(&self, item: &Item) -> Option<Cap> {
        let (picking, sitting) = (self.run.picking(&item.stage)?, &self.run.sitting);
        let begun = &self.run.visits[&item.stage].picked.begun;
        let is_starting = |owner: &&Owner| {
            self.run.task(owner).phase == Phase::Claim && !begun.contains(owner.name())
        };
        let units = sitting.units + self.run.open.iter().filter(is_starting).count();
        let minutes = (self.now - sitting.started_at) as f64 / 60_000.0;
        match &sitting.cap {
            Some(pause @ Cap::Paused(_)) => Some(pause.clone()),
            _ if begun.contains(&item.spec.id) => None,
            Some(cap) => Some(cap.clone()),
            None if picking.units.is_some_and(|most| units >= most) => Some(Cap::Units),
            None => picking.minutes.filter(|most| minutes >= *most).map(|_| Cap::Time),
        }
    }

    /// Brings the items that have not begun in line with what is on the forge.
    pub(super) fn picked(&mut self, key: &StageKey, found: Result<(Vec<ItemSpec>, Picked), Cap>) {
        let (mut items, picked) = match found {
            Ok(found) => found,
            Err(cap) => {
                self.emit(Event::Capped { cap });
                return self.emit(Event::Consulted { key: key.clone(), picked: None });
            }
        };
        // A row that was passed over for its issue may have been given another.
        let is_relinked = |spec: &&ItemSpec| {
            self.run.board.get(&spec.id).is_some_and(|old| {
                old.task.phase == Phase::Skipped
                    && old.spec.issue != spec.issue
                    && spec.issue.is_some()
            })
        };
        for item in items.iter().filter(is_relinked).map(|it| it.id.clone()).collect::<Vec<_>>() {
            self.emit(Event::Restarted { item });
        }
        let listed: HashSet<&String> = items.iter().map(|item| &item.id).collect();
        let is_idle = |item: &&Item| {
            matches!(item.task.phase, Phase::Waiting | Phase::Skipped)
                && self.run.jobs.values().all(|open| {
                    matches!(open.job, Job::Listen { .. }) || !open.job.concerns(&item.spec.id)
                })
        };
        let dropped = self.items_of(key).filter(is_idle).map(|item| item.spec.id.clone());
        let dropped: Vec<String> = dropped.filter(|id| !listed.contains(id)).collect();

        items.retain(|spec| {
            self.run
                .board
                .get(&spec.id)
                .is_none_or(|old| old.task.phase == Phase::Waiting && old.spec != *spec)
        });
        if !items.is_empty() || !dropped.is_empty() {
            self.emit(Event::ItemsPlanned { key: key.clone(), items, dropped });
        }
        let picked = (picked != self.run.visits[key].picked).then(|| Box::new(picked));
        self.emit(Event::Consulted { key: key.clone(), picked });
    }

    /// Starts the stage's own jobs on the forge. Returns whether it has more to do or to wait for.
    pub(super) fn tend_pulls(&mut self, key: &StageKey) -> bool {
        if self.run.sitting.halt.is_some() || !self.run.is_settled() {
            return true;
        }
        let is_shared = self.is_delivered("no pull request is opened");
        let (picks, forever) =
            self.run.picking(key).map_or((false, false), |it| (true, it.forever));
        let is_picked = !picks || self.run.sitting.consulted.contains(key);
        let waits = forever && self.run.sitting.cap.is_none();
        let is_picking =
            self.run.is_running(|job| matches!(job, Job::Pick { stage, .. } if stage == key));
        if !is_picking && (!is_picked || waits) {
            self.start(Job::Pick { stage: key.clone(), waits: is_picked });
        }
        if !is_shared || !is_picked {
            return true;
        }
        let mut is_busy = self.run.open.iter().any(|owner| {
            self.run.visit_of(owner) == key && self.run.task(owner).phase != Phase::Blocked
        });
        let own = self
            .run
            .submissions
            .keys()
            .filter(|id| self.run.board.get(id).is_some_and(|it| it.stage == *key));
        for item in own.cloned().collect::<Vec<_>>() {
            let is_first = !self.run.sitting.listened.contains(&item);
            let has_job = self.run.is_running(|job| job.concerns(&item));
            let is_untold = self.is_untold(&item);
            let is_due = self.run.listens(&item) && (is_first || waits);
            is_busy |= is_untold || is_due && is_first || has_job && !waits;
            if is_due && !has_job && !is_untold {
                self.start(Job::Listen { item, waits: !is_first });
            }
        }
        let ready = self.run.board.ready().filter(|item| item.stage == *key);
        // `None` if some item may start.
        let caps: Option<Vec<Cap>> = ready.map(|item| self.cap_on(item)).collect();
        let Some(caps) = caps.filter(|_| !is_busy) else { return true };
        match self.run.sitting.cap.iter().chain(&caps).next().cloned() {
            Some(cap) => self.halt(Halt::Capped { cap }),
            None => return forever || self.is_held_open(key, picks),
        }
        true
    }

    /// Whether an item waits for people, or for another engine. A stage that picks lets the latter go.
    fn is_held_open(&mut self, key: &StageKey, picks: bool) -> bool {
        let has = |phase: Phase| self.items_of(key).any(|item| item.task.phase == phase);
        if has(Phase::Awaiting) || has(Phase::Blocked) || has(Phase::Skipped) && !picks {
            return true;
        }
        if picks && !has(Phase::Parked) {
            let unlanded = self.items_of(key).filter(|item| item.task.phase != Phase::Landed);
            let dropped: Vec<String> = unlanded.map(|item| item.spec.id.clone()).collect();
            if !dropped.is_empty() {
                self.emit(Event::ItemsPlanned { key: key.clone(), items: Vec::new(), dropped });
            }
        }
        false
    }
}
