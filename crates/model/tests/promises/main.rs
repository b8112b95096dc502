//! Whatever order jobs end in, whatever they give, and wherever the engine is killed, the
//! decisions keep the promises. Every run is a pure function of its seed.

mod world;

use std::collections::{BTreeMap, BTreeSet};

use autoland_model::event::{Event, Record};
use autoland_model::ids::{JobId, Oid, Owner};
use autoland_model::job::Job;
use autoland_model::pull::{Chore, Entry};
use autoland_model::run::Run;
use autoland_model::status::{Row, Status, changed_rows};
use autoland_model::task::{Claim, Phase};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use world::World;

/// The forge's runs are longer, so it takes a `share` of the cases.
fn config(share: u32) -> ProptestConfig {
    let cases: u32 = std::env::var("EVENT_ORDERS").map_or(300, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases: cases / share,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

#[test]
fn any_order_of_events_keeps_the_promises() {
    proptest!(config(1), |(seed: u64)| live_through(World::new(seed, false)));
}

#[test]
fn so_does_any_order_on_a_forge() {
    proptest!(config(5), |(seed: u64)| live_through(World::new(seed, true)));
}

fn live_through(mut world: World) {
    let mut witness = Witness {
        run: world.run.clone(),
        landed: BTreeSet::new(),
        paid: BTreeSet::new(),
        onto: None,
        parents: BTreeMap::new(),
    };
    let (mut steps, mut rows) = (0, BTreeMap::new());
    while let Some(records) = world.step() {
        records.iter().for_each(|record| witness.see(record));
        let run = &world.run;
        rows.retain(|at, _| *at < run.board.items().len());
        let changed = changed_rows(run, &records).into_iter();
        rows.extend(changed.map(|at| (at, Row::of(run, &run.board.items()[at]))));
        assert!(rows.values().eq(&Status::of(run).items), "the stored status keeps up");
        steps += 1;
        assert!(steps < 20_000, "every loop ends");
    }
    let run = &world.run;
    assert!(run.jobs.is_empty() && run.open.is_empty() && run.workflow_end().is_some());
    assert!(!run.queue.undelivered || run.sitting.obstacle.is_some(), "what landed is delivered");
    for item in run.board.items().iter().filter(|item| item.task.phase == Phase::Waiting) {
        assert!(run.board.unmet(item).next().is_some(), "only dependents of parked items wait");
    }
    for (id, submission) in &run.submissions {
        let told = submission.told.as_ref().map(|(notice, _)| notice);
        assert!(
            run.notice(id).is_none_or(|notice| told == Some(&notice)),
            "the forge knows how {id} ended"
        );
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
            Event::Landed { owner, .. } => {
                assert!(self.landed.insert(owner.clone()), "nothing lands twice");
                if !self.run.goes_by_pull(owner) {
                    assert_eq!(self.run.task(owner).phase, Phase::Queued);
                    self.check_evidence(owner);
                }
            }
            Event::Submitted { item, entry } if **entry == Entry::Due(Chore::Offer) => {
                self.check_evidence(&Owner::Item(item.clone()))
            }
            Event::JobStarted {
                job: Job::Chore { owner, chore: chore @ (Chore::Push | Chore::Watch) },
                ..
            } => {
                let submission = self.run.submission(owner).unwrap();
                let head = &submission.offer.as_ref().expect("only a tested head goes out").head;
                assert!(submission.is_held, "and only under the run's own claim");
                assert!(
                    *chore == Chore::Push
                        || submission.pushed.as_ref() == Some(head)
                            && submission.berth.pull.is_some()
                );
            }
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

    fn check_evidence(&self, owner: &Owner) {
        let task = self.run.task(owner);
        let proof = task.proof.as_ref().unwrap();
        assert_eq!(proof.commit, task.draft().work, "what lands is what was checked");
        assert!(
            proof.red.is_red()
                || task.is_adopted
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
