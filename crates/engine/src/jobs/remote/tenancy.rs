//! Which of a worker's workspaces a task gets. The engine's own numbers run to twice all workers'
//! jobs, and each would be a cold checkout on every worker.

use std::collections::BTreeSet;

use autoland_model::ids::{JobId, Owner};
use autoland_model::run::Run;
use serde::{Deserialize, Serialize};

/// A task, and all that were under way when its call was decided.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::jobs) struct Tenancy {
    pub(super) tenant: Owner,
    under_way: BTreeSet<Owner>,
}

impl Tenancy {
    pub(in crate::jobs) fn of(run: &Run, owner: &Owner) -> Self {
        let with_jobs = run.jobs.values().filter_map(|open| open.job.owner());
        let under_way = run.open.iter().chain(with_jobs).cloned().collect();
        Self { tenant: owner.clone(), under_way }
    }
}

/// Who has each workspace, and the latest job that they had there.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tenants(Vec<(Owner, JobId)>);

impl Tenants {
    /// The number of the workspace for `job`, from 1, and whether its task has had it before.
    pub(super) fn admit(&mut self, tenancy: &Tenancy, job: JobId) -> (usize, bool) {
        let own = self.0.iter().position(|(tenant, _)| *tenant == tenancy.tenant);
        // A job that has waited knows nothing of the tasks that began after it.
        let has_left =
            |(tenant, last): &(Owner, JobId)| *last < job && !tenancy.under_way.contains(tenant);
        let at = own.or_else(|| self.0.iter().position(has_left)).unwrap_or(self.0.len());
        let last = own.map_or(job, |at| self.0[at].1.max(job));
        self.0.splice(at..self.0.len().min(at + 1), [(tenancy.tenant.clone(), last)]);
        (at + 1, own.is_some())
    }

    pub(super) fn last_job(&self) -> JobId {
        self.0.iter().map(|(_, job)| *job).max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_changes_hands_only_once_its_task_is_known_to_be_over() {
        let mut tenants = Tenants::default();
        let mut admit = |tenant: &str, under_way: &str, job| {
            let owner = |id: &str| Owner::Item(id.into());
            let under_way = under_way.split(' ').map(owner).collect();
            tenants.admit(&Tenancy { tenant: owner(tenant), under_way }, JobId(job))
        };
        assert_eq!(admit("b", "a b", 2), (1, false));
        assert_eq!(admit("a", "a", 1), (2, false));
        assert_eq!(admit("c", "a b c", 3), (3, false));
        assert_eq!(admit("a", "a c", 4), (2, true));
        assert_eq!(admit("d", "a c d", 5), (1, false));
        assert_eq!(admit("b", "a b d", 6), (3, false));
    }
}
