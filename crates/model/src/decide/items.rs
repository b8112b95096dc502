//! Gives a `build` stage its items, and keeps them in step with the work file.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::Decider;
use crate::answer::Fields;
use crate::board::Item;
use crate::event::Event;
use crate::graph::ItemSpec;
use crate::ids::{Owner, StageKey};
use crate::run::Run;
use crate::task::Phase;
use crate::workflow::{Action, outcome};
use crate::{fields, text};

impl Decider<'_> {
    /// The items that the `build` stage `key` asks for now.
    fn wanted_items(&self, key: &StageKey) -> Result<Vec<ItemSpec>, String> {
        match &self.run.stage(key).action {
            Action::Build(build) if build.pick.is_none() => self.items_in(key, &build.items),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn items_in(
        &self,
        key: &StageKey,
        expression: &str,
    ) -> Result<Vec<ItemSpec>, String> {
        // An item that is listed again may need what was done before the run.
        let is_known = |id: &str, needed: &str| {
            let board = &self.run.board;
            board.get(needed).is_some()
                || board.get(id).is_some_and(|it| it.spec.depends_on.iter().any(|it| it == needed))
        };
        fields::read_items_beside(&self.run.evaluate(key, expression)?, is_known)
            .map_err(|errors| format!("`{expression}`: {}", errors.join("; ")))
    }

    pub(super) fn plan_items(&mut self, key: &StageKey) -> Result<(), String> {
        self.set_terms(key)?;
        let mut items = self.wanted_items(key)?;
        items.retain(|item| !item.done);
        self.tell_apart(key, &mut items);
        let parked = self.owners_of(&items, |item, _| item.task.phase == Phase::Parked);
        let dropped = self.replaced_by(key, &items);
        self.emit(Event::ItemsPlanned { key: key.clone(), items, dropped });
        for owner in parked {
            self.revive(&owner, self.run.visits[key].feedback.clone(), true);
        }
        Ok(())
    }

    /// The ids that earlier visits to the stage left unfinished, if this one is to give them up.
    fn replaced_by(&self, key: &StageKey, items: &[ItemSpec]) -> Vec<String> {
        if !matches!(&self.run.stage(key).action, Action::Build(build) if build.replaces) {
            return Vec::new();
        }
        let now = &self.run.visits[key];
        let replaced = self.run.board.items().iter().filter(|old| {
            let then = &self.run.visits[&old.stage];
            (&then.frame, &then.stage) == (&now.frame, &now.stage)
                && matches!(old.task.phase, Phase::Waiting | Phase::Parked | Phase::Skipped)
                && self.run.jobs_of(&Owner::Item(old.spec.id.clone())).next().is_none()
                && items.iter().all(|item| item.id != old.spec.id)
        });
        replaced.map(|item| item.spec.id.clone()).collect()
    }

    /// A new plan may use an old id for other work, which must not pass for done.
    fn tell_apart(&self, key: &StageKey, items: &mut [ItemSpec]) {
        let frame = &self.run.visits[key].frame;
        let listed: HashSet<String> = items.iter().map(|item| item.id.clone()).collect();
        let is_free_for = |id: &str, spec: &ItemSpec| {
            self.run.board.get(id).is_none_or(|old| {
                self.run.visits[&old.stage].frame == *frame
                    && old.spec.title == spec.title
                    && old.spec.has_same_details(spec)
            })
        };
        let mut renamed = HashMap::new();
        for item in items.iter_mut().filter(|item| !is_free_for(&item.id, item)) {
            let mut ids = (2..).map(|n| format!("{}~{n}", item.id));
            let id = ids
                .find(|id| !listed.contains(id) && is_free_for(id, item))
                .expect("numbers do not run out");
            renamed.insert(std::mem::replace(&mut item.id, id.clone()), id);
        }
        for dependency in items.iter_mut().flat_map(|item| &mut item.depends_on) {
            if let Some(id) = renamed.get(dependency) {
                dependency.clone_from(id);
            }
        }
    }

    fn owners_of(
        &self,
        specs: &[ItemSpec],
        wanted: impl Fn(&Item, &ItemSpec) -> bool,
    ) -> Vec<Owner> {
        let known = specs
            .iter()
            .filter(|spec| self.run.board.get(&spec.id).is_some_and(|i| wanted(i, spec)));
        known.map(|spec| Owner::Item(spec.id.clone())).collect()
    }

    /// Follows the user's edits to the work file. Work that is under way or has landed stays.
    pub(super) fn follow_edits(&mut self, key: &StageKey) {
        if self.set_terms(key).is_err() || self.run.picking(key).is_some() {
            return;
        }
        let Ok(mut items) = self.wanted_items(key) else { return };
        items.retain(|item| !item.done);
        let listed: HashSet<&str> = items.iter().map(|item| item.id.as_str()).collect();
        let unwanted = self.run.board.items().iter().filter(|item| {
            let owner = Owner::Item(item.spec.id.clone());
            item.stage == *key
                && !listed.contains(item.spec.id.as_str())
                && !self.run.added.contains(&item.spec.id)
                && matches!(
                    item.task.phase,
                    Phase::Waiting | Phase::Parked | Phase::Blocked | Phase::Skipped
                )
                && self.run.jobs.values().all(|open| open.job.owner() != Some(&owner))
        });
        let dropped: Vec<String> = unwanted.map(|item| item.spec.id.clone()).collect();
        items.retain(|spec| {
            self.run
                .board
                .get(&spec.id)
                .is_none_or(|old| old.spec != *spec && old.task.phase != Phase::Landed)
        });
        if items.is_empty() && dropped.is_empty() {
            return;
        }
        // An id can be a position, so another title is other work. With the same title the work
        // stays, but its tests were written for the old words.
        let is_movable = |old: &Item| {
            old.task.draft.is_some()
                && !self.run.queue.has_merged(&Owner::Item(old.spec.id.clone()))
        };
        let replaced =
            self.owners_of(&items, |old, new| is_movable(old) && old.spec.title != new.title);
        let reworded = self.owners_of(&items, |old, new| {
            is_movable(old)
                && old.task.phase != Phase::Skipped
                && old.spec.title == new.title
                && !old.spec.has_same_details(new)
        });
        self.reopen(key);
        self.emit(Event::ItemsPlanned { key: key.clone(), items, dropped });
        replaced.into_iter().for_each(|owner| self.restart(owner.name().to_owned()));
        for owner in reworded {
            self.forget_orphans();
            // An interrupted step carries on, and the reviewer has the new words.
            if self.run.jobs.values().all(|open| open.job.owner() != Some(&owner)) {
                let hint =
                    "The item has been reworded. Bring its tests in line with what it says now."
                        .into();
                self.emit(Event::Revived { owner: owner.clone(), hint, fresh_tries: true });
                self.emit(Event::Conversed {
                    owner: owner.clone(),
                    agent: String::new(),
                    conversation: None,
                });
                self.enter(&owner, Phase::Red);
            }
        }
    }

    /// Makes the item `id` wait again with nothing done, if the workflow is still at its stage.
    pub(super) fn restart(&mut self, id: String) {
        let stage = self.run.visit_of(&Owner::Item(id.clone())).clone();
        if self.run.stands_at(&stage) {
            self.reopen(&stage);
            self.emit(Event::Restarted { item: id });
            self.forget_orphans();
        }
    }

    /// Ends the `build` stage `key` once none of its items can move. Returns whether it did.
    pub(super) fn poll_build(&mut self, key: &StageKey) -> bool {
        let waits = matches!(&self.run.stage(key).action, Action::Build(build) if build.wait);
        let holds_up = |run: &Run, owner: &Owner| {
            run.visit_of(owner) == key && (waits || run.task(owner).phase != Phase::Blocked)
        };
        let is_busy = self.run.terms(key).is_some() && self.tend_pulls(key)
            || self.run.open.iter().any(|owner| holds_up(self.run, owner))
            || self.run.board.ready().any(|item| item.stage == *key);
        if is_busy {
            return false;
        }
        let items = self.run.board.items().iter().filter(|item| item.stage == *key);
        let (landed, unfinished): (Vec<_>, Vec<_>) =
            items.partition(|item| item.task.phase == Phase::Landed);
        let ids =
            |items: &[&Item]| items.iter().map(|item| item.spec.id.clone()).collect::<Vec<_>>();
        let unneeded: Vec<_> = landed.iter().filter_map(|item| item.why_unneeded()).collect();
        let (landed, unfinished) = (ids(&landed), ids(&unfinished));
        let (outcome, reason) = match unfinished.is_empty() {
            true => (outcome::DONE, String::new()),
            false => {
                (outcome::INCOMPLETE, format!("not landed: {}", text::some_of(&unfinished, 10)))
            }
        };
        let output = [
            ("landed".into(), json!(landed)),
            ("unfinished".into(), json!(unfinished)),
            ("unneeded".into(), json!(unneeded)),
        ];
        self.end_stage(key, outcome, reason, Fields::from_iter(output));
        true
    }
}
