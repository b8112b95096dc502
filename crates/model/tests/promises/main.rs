//! Whatever order jobs end in, whatever they give, and wherever the engine is killed, the
//! decisions keep the promises. Every run is a pure function of its seed.

mod world;

use std::collections::{BTreeMap, BTreeSet};

use autoland_model::event::{Event, Record};
use autoland_model::ids::{JobId, Oid, Owner};
use autoland_model::job::Job;
use autoland_model::run::Run;
use autoland_model::status::{Row, Status, changed_rows};
use autoland_model::task::{Claim, Phase};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use world::World;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(300, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_of_events_keeps_the_promises(seed: u64) {
        let mut world = World::new(seed);
        let mut witness = Witness { run: world.run.clone(), landed: BTreeSet::new(), paid: BTreeSet::new(), onto: None, parents: BTreeMap::new() };
        let (mut steps, mut rows) = (0, BTreeMap::new());
        while let Some(records) = world.step() {
            records.iter().for_each(|record| witness.see(record));
            let run = &world.run;
            let changed = changed_rows(run, &records).into_iter();
            rows.extend(changed.map(|at| (at, Row::of(run, &run.board.items()[at]))));
            assert!(rows.values().eq(&Status::of(run).items), "the stored status keeps up");
            steps += 1;
            assert!(steps < 5000, "every loop ends");
        }
        let run = &world.run;
        assert!(run.jobs.is_empty() && run.open.is_empty() && run.workflow_end().is_some());
        assert!(!run.queue.undelivered || run.sitting.obstacle.is_some(), "what landed is delivered");
        for item in run.board.items().iter().filter(|item| item.task.phase == Phase::Waiting) {
            assert!(run.board.unmet(item).next().is_some(), "only dependents of parked items wait");
        }
    }
}

/// Replays the journal as it is written, and checks each event against the state before it.
struct Witness {
    run: Run,
    landed: BTreeSet<Owner>,
    paid: BTreeSet<JobId>,
    /// What the latest merge, and each batch by its commit, was put on top of.
    onto: Option<Oid>,
    parents: BTreeMap<String, Oid>,
}

impl Witness {
    fn see(&mut self, record: &Record) {
        let stored: Record = serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
        assert_eq!(stored, *record);
        match &record.event {
            Event::Landed { owner, .. } => self.check_landing(owner),
            Event::BranchMoved { commit } => {
                assert_eq!(self.run.queue.landing.as_ref().unwrap().batch.commit, *commit);
                let Some(parent) = self.parents.get(&commit.0) else {
                    return self.run.apply(&stored);
                };
                assert_eq!(*parent, self.run.queue.tip, "a batch lands on what it was merged onto");
            }
            Event::JobStarted { job: Job::Merge { onto, .. }, .. } => {
                self.onto = Some(onto.clone())
            }
            Event::Batched(batch) => {
                assert!(!batch.owners().any(|owner| self.run.queue.has_merged(owner)));
                self.parents.insert(batch.commit.0.clone(), self.onto.clone().unwrap());
            }
            Event::AgentEnded { id, .. } => assert!(self.paid.insert(*id), "no call counts twice"),
            Event::JobStarted { job: Job::Agent(call), .. } => {
                let (run, task) = (&self.run, self.run.task(&call.owner));
                assert!(
                    run.sitting.surveyed
                        && run.sitting.halt.is_none()
                        && run.out_of_money(record.at).is_none()
                );
                let is_read = run.jobs_of(&call.owner).next().is_some();
                assert!(call.case.is_some() || !is_read, "a builder has its workspace to itself");
                assert!(task.tries_spent < run.settings().tries);
                assert!(
                    run.pauses.get(&call.agent.name).is_none_or(|pause| pause.until <= record.at)
                );
                assert!(
                    run.item_of(&call.owner).is_none_or(|item| run
                        .board
                        .unmet(item)
                        .next()
                        .is_none())
                );
            }
            _ => {}
        }
        self.run.apply(&stored);
        self.check_slots();
    }

    fn check_landing(&mut self, owner: &Owner) {
        assert!(self.landed.insert(owner.clone()), "nothing lands twice");
        let task = self.run.task(owner);
        let proof = task.proof.as_ref().unwrap();
        assert_eq!(
            (task.phase, &proof.commit),
            (Phase::Queued, &task.draft().work),
            "what lands is what was checked"
        );
        assert!(
            proof.red.is_red()
                || matches!(task.claim, Some(Claim::NoTest(_) | Claim::AlreadyDone(_)))
        );
        let routine = self.run.settings().reviewers.clone().unwrap();
        let is_marked = task.claim.is_some()
            || !task.footprint.altered_tests.is_empty()
            || !task.resolved_tests.is_empty()
            || !proof.new_checks.is_empty();
        for reviewer in
            if routine.is_empty() && is_marked { vec!["review".into()] } else { routine }
        {
            let review = &task.reviews[&reviewer];
            assert!(
                review.verdict.pass
                    && review.case.phase == Phase::Review
                    && review.case.commit == proof.commit
                    && review.case.marks == task.marks()
            );
        }
    }

    fn check_slots(&self) {
        let run = &self.run;
        let Some(session) = &run.session else { return };
        let count = |wanted: fn(&Job) -> bool| run.running().filter(|(_, job)| wanted(job)).count();
        assert!(run.busy_agents() <= session.settings.jobs);
        assert!(count(Job::runs_checks) <= session.settings.check_jobs);
        assert!(count(Job::heads_queue) <= 1);
        let held: Vec<_> = run.open.iter().filter_map(|owner| run.task(owner).workspace).collect();
        assert_eq!(
            held.len(),
            held.iter().collect::<BTreeSet<_>>().len(),
            "no two tasks share a workspace"
        );
    }
}
