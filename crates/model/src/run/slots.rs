//! What a run's jobs are doing, and the room that they leave.

use super::Run;
use crate::ids::{JobId, Owner};
use crate::job::Job;
use crate::queue::Batch;

impl Run {
    /// The jobs that are running now.
    pub fn running(&self) -> impl Iterator<Item = (JobId, &Job)> {
        let running = self.jobs.iter().filter(|(_, open)| open.running_since.is_some());
        running.map(|(id, open)| (*id, &open.job))
    }

    /// Whether such a job is running.
    pub fn is_running(&self, is_such: impl Fn(&Job) -> bool) -> bool {
        self.running().any(|(_, job)| is_such(job))
    }

    /// The jobs that are running or owed for `owner` alone.
    pub fn jobs_of<'a>(&'a self, owner: &'a Owner) -> impl Iterator<Item = &'a Job> {
        self.jobs.values().map(|open| &open.job).filter(move |job| job.owner() == Some(owner))
    }

    /// Whether `job` works for `owner`, alone or among others.
    pub fn serves(&self, job: &Job, owner: &Owner) -> bool {
        let holds = |batch: &Batch| batch.owners().any(|merged| merged == owner);
        match job {
            Job::Merge { owners, .. } => owners.contains(owner),
            Job::Land => self.queue.landing.as_ref().is_some_and(|landing| holds(&landing.batch)),
            _ => {
                let mut batches = self.queue.batches.iter();
                job.owner() == Some(owner)
                    || batches.any(|batch| job.batch() == Some(&batch.commit) && holds(batch))
            }
        }
    }

    /// How many agents are at work.
    pub fn busy_agents(&self) -> usize {
        let at_work = self.running().filter(|(id, _)| !self.jobs[id].has_replied);
        at_work.filter(|(_, job)| matches!(job, Job::Agent(_))).count()
    }

    /// How many items may be under way. One job means one item after the other, and so does having
    /// no checks: each item would bring a runner of its own. Otherwise agents stay busy while
    /// earlier items are checked.
    pub(crate) fn room_for_items(&self) -> usize {
        match self.settings().jobs {
            jobs if jobs > 1 && self.has_test_check(self.checks.len()) => 2 * jobs,
            _ => 1,
        }
    }

    /// The first batch, if no job has it. A slot is kept for it.
    pub(crate) fn batch_to_judge(&self) -> Option<&Batch> {
        self.queue.batches.first().filter(|first| {
            !self.is_running(|job| {
                matches!(job, Job::Judge { batch } | Job::RunAhead { batch } if *batch == first.commit)
            })
        })
    }

    pub(crate) fn free_check_slots(&self) -> usize {
        let taken = self.running().filter(|(_, job)| job.runs_checks()).count();
        let kept = self.batch_to_judge().is_some() && !self.sitting.is_stopping();
        self.settings().check_jobs.saturating_sub(taken + usize::from(kept))
    }
}
