//! Where a run's deploys stand.

use super::{OpenJob, Run};
use crate::ids::{Oid, StageKey};
use crate::job::Job;
use crate::release::{Release, Standing};
use crate::workflow::{Action, outcome};

impl Run {
    /// The `deploy` stages that are under way.
    pub fn releases(&self) -> impl Iterator<Item = (&StageKey, &Release)> {
        let current = self
            .frames
            .values()
            .filter(|frame| frame.ended.is_none())
            .filter_map(|frame| frame.at.as_ref());
        let is_open = |key: &&StageKey| {
            self.visits[*key].ended.is_none()
                && matches!(self.stage(key).action, Action::Deploy { .. })
        };
        current.filter(is_open).map(|key| (key, &self.visits[key].release))
    }

    /// Whether a deploy has begun, and has neither passed nor been rolled back.
    pub fn is_deploying(&self) -> bool {
        let is_move =
            |open: &OpenJob| matches!(open.job, Job::Release { step, .. } if step.changes_things());
        self.jobs.values().any(is_move)
            || self.releases().any(|(_, release)| release.has_deployed())
    }

    /// The commit of its latest deploy that passed.
    pub fn deployed(&self) -> Option<&Oid> {
        let passed = self.visits.values().filter(|it| {
            it.release.has_deployed()
                && it.ended.as_ref().is_some_and(|it| it.outcome == outcome::PASS)
        });
        Some(&passed.max_by_key(|it| it.number)?.release.before()?.commit)
    }

    /// `None` for a run that deploys nothing.
    pub fn standing(&self) -> Option<Standing> {
        self.session.as_ref()?.settings.deploy.as_ref()?;
        let mut stages = self.charter.workflows.values().flat_map(|workflow| &workflow.stages);
        stages.find(|stage| matches!(stage.action, Action::Deploy { .. }))?;
        let landed = self.board.items().iter().filter(|item| item.task.landed.is_some());
        match self.deployed() {
            _ if self.is_deploying() => Some(Standing::UnderWay),
            Some(commit) => Some(Standing::Deployed(commit.clone())),
            None => landed
                .min_by_key(|item| item.task.landing)?
                .task
                .landed
                .clone()
                .map(Standing::Undeployed),
        }
    }

    /// The latest `review` stage, unless it passed and no item has landed since.
    pub fn unsatisfied_review(&self) -> Option<&str> {
        let reviews = self
            .visits
            .iter()
            .filter(|(key, _)| matches!(self.stage(key).action, Action::Review { .. }));
        let (_, review) = reviews.max_by_key(|(_, visit)| visit.number)?;
        let mut landed = self.board.items().iter().filter(|item| item.task.landed.is_some());
        let is_stale = landed.any(|item| self.visits[&item.stage].number > review.number);
        let has_passed = review.ended.as_ref().is_some_and(|it| it.outcome == outcome::PASS);
        (is_stale || !has_passed).then_some(&*review.stage)
    }
}
