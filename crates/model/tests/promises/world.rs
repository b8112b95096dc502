//! A world in which agents, checks, people and crashes all act at random.

use std::collections::BTreeMap;

use autoland_model::agent::{Agent, AgentKind, Fault, Reply, Usage};
use autoland_model::answer::Fields;
use autoland_model::check::{Check, CheckKind, Runner};
use autoland_model::decide::{Input, Opening, decide, next_deadline};
use autoland_model::event::{Charter, Ending, Order, Record, Session, Tuning};
use autoland_model::flow::Answer;
use autoland_model::graph::ItemSpec;
use autoland_model::guard::{Footprint, Rule, Violation};
use autoland_model::ids::{JobId, Millis, Oid, Owner};
use autoland_model::job::{
    AgentJob, Delivery, Edits, Extent, Job, Merged, Obstacle, Outcome, Step, Survey, UserBranch,
};
use autoland_model::ledger::{
    Baseline, Blame, Demands, Passed, RedSeen, Rejection, TestId, Tested, judge,
};
use autoland_model::queue::{Batch, Landing};
use autoland_model::run::Run;
use autoland_model::settings::Settings;
use autoland_model::task::{Conflict, Draft, Hooked, Proof};
use autoland_model::workflow::{Known, load};
use autoland_testkit::Dice;
use serde_json::json;

mod forge;

const WORKFLOW: &str = r#"
    inputs.items = { type = "items" }
    stage = [{ name = "build", do = "build", items = "inputs.items" }]
"#;

pub(crate) struct World {
    pub(crate) run: Run,
    dice: Dice,
    now: Millis,
    settings: Settings,
    inputs: Fields,
    /// How many more kills, signals, retries and other mishaps there will be, so that runs end.
    mishaps: u32,
    /// What agents that have stopped left, for their jobs to end with.
    replies: BTreeMap<JobId, Outcome>,
}

impl World {
    pub(crate) fn new(seed: u64, is_on_forge: bool) -> Self {
        let known = Known { prompts: &[], agents: &[], workflow: &|_| unreachable!() };
        let charter = Charter {
            station: is_on_forge.then(forge::station),
            issue: None,
            id: "run".into(),
            workflow: "build".into(),
            workflows: BTreeMap::from([(
                "build".into(),
                load(&if is_on_forge { forge::workflow(seed) } else { WORKFLOW.into() }, &known)
                    .unwrap(),
            )]),
            prompts: BTreeMap::new(),
            goal: None,
            work_file: None,
            branch: "main".into(),
            base: Oid("base".into()),
        };
        let agent = Agent {
            name: "agent".into(),
            kind: AgentKind::Command,
            command: Vec::new(),
            model: None,
            skills: false,
            mcp: false,
            web_search: false,
            reserve: None,
            fallback: None,
        };
        let settings = Settings::with_agent(agent);
        let mut world = Self {
            run: Run::new(charter, 0),
            dice: Dice::new(seed),
            now: 0,
            settings,
            inputs: Fields::new(),
            mishaps: 25,
            replies: BTreeMap::new(),
        };
        (world.settings.jobs, world.settings.check_jobs) = (1 + world.roll(6), 1 + world.roll(4));
        world.settings.tries = 1 + world.roll(4) as u32;
        world.settings.reviewers =
            Some(["review", "other"][..world.roll(3)].iter().map(ToString::to_string).collect());
        world.settings.max_cost = (world.roll(3) == 0).then_some(3.0);
        let items: Vec<_> = (0..1 + world.roll(12))
            .map(|id| {
                let depends_on: Vec<_> = (0..id).filter(|_| world.roll(4) == 0).map(|on| on.to_string()).collect();
                json!({ "id": id.to_string(), "title": "An item", "depends_on": depends_on, "files": [world.roll(12).to_string()] })
            })
            .collect();
        world.inputs.insert("items".into(), json!(items));
        world.inputs.extend(is_on_forge.then(|| ("forever".into(), json!(true))));
        world
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.dice.roll(sides)
    }

    fn mishap(&mut self, one_in: usize) -> bool {
        let happens = self.mishaps > 0 && self.roll(one_in) == 0;
        self.mishaps -= u32::from(happens);
        happens
    }

    fn oid(&mut self) -> Oid {
        Oid(format!("{:x}", self.roll(usize::MAX)))
    }

    /// The events of the next thing to happen, until the run is over.
    pub(crate) fn step(&mut self) -> Option<Vec<Record>> {
        self.now += 1;
        let running: Vec<_> = self.run.running().map(|(id, job)| (id, job.clone())).collect();
        let input = if !self.run.sitting.is_open || self.mishap(60) {
            if matches!(self.run.sitting.ending, Some(Ending::Done | Ending::Incomplete))
                && !self.mishap(2)
            {
                return None;
            }
            self.settings.max_cost = self.settings.max_cost.map(|limit| limit + 2.0);
            let session = Session::of(self.settings.clone());
            let orders =
                self.order().into_iter().map(|order| (self.run.last_order + 1, order)).collect();
            Input::Open(Box::new(Opening {
                session,
                inputs: self.inputs.clone(),
                from_stage: None,
                undone: Vec::new(),
                orders,
            }))
        } else if self.mishap(80) {
            Input::Interrupt
        } else if self.mishap(30) {
            Input::Order(self.run.last_order + 1, self.order().unwrap_or(Order::Stop))
        } else if self.mishap(40) {
            Input::Order(self.run.last_order + 1, self.steering())
        } else if running.is_empty() {
            self.now = next_deadline(&self.run, self.now - 1)
                .expect("an open session waits for something");
            Input::Tick
        } else {
            let (id, job) = running[self.roll(running.len())].clone();
            match self.replies.remove(&id).ok_or_else(|| Box::new(self.outcome(job))) {
                Ok(outcome) => Input::Finished(id, Box::new(outcome)),
                Err(outcome) => match &*outcome {
                    Outcome::Replied { reply, edits: Some(_) } => {
                        let reply = Box::new(reply.clone());
                        self.replies.insert(id, *outcome);
                        Input::Replied(id, reply)
                    }
                    _ => Input::Finished(id, outcome),
                },
            }
        };
        Some(decide(&mut self.run, self.now, input))
    }

    fn order(&mut self) -> Option<Order> {
        let choice = self.roll(2);
        if let Some(question) = self.run.inbox().find(|question| question.blocking) {
            let text = question.choices.get(choice).cloned().unwrap_or("An answer".into());
            return Some(Order::Answer {
                question: question.id,
                answer: Answer { text, note: String::new() },
            });
        }
        self.run
            .board
            .items()
            .iter()
            .map(|item| &item.spec.id)
            .map(|id| Order::Retry { item: id.clone(), hint: String::new() })
            .find(|order| self.run.refusal(order).is_none())
    }

    /// Any order at all, of which the run must drop those that it cannot take.
    fn steering(&mut self) -> Order {
        let items = self.run.board.items();
        let at = self.roll(items.len().max(1));
        let item =
            self.run.board.items().get(at).map(|item| item.spec.id.clone()).unwrap_or_default();
        match self.roll(6) {
            0 => Order::Pause,
            1 => Order::Resume,
            2 => Order::Skip { item },
            3 => Order::Tune(Tuning { jobs: Some(self.run.settings().jobs), ..Tuning::default() }),
            4 => Order::HandBack { item, commit: self.run.queue.tip.clone() },
            _ => Order::Add {
                item: Box::new(ItemSpec {
                    id: self.run.free_id("more"),
                    title: "More".into(),
                    ..ItemSpec::default()
                }),
            },
        }
    }

    fn outcome(&mut self, job: Job) -> Outcome {
        let is_cancelled = self.run.sitting.halt.as_ref().is_some_and(|halt| halt.cancels_steps());
        match job {
            _ if self.mishap(100) => Outcome::Error("the disk is full".into()),
            Job::Land => Outcome::Landed,
            Job::Deliver if self.mishap(3) => Outcome::Delivery(Delivery::Moved),
            Job::Deliver if self.mishap(8) => Outcome::Delivery(Delivery::Blocked(Obstacle {
                reason: "edits".into(),
                command: String::new(),
            })),
            Job::Deliver => Outcome::Delivery(Delivery::Done),
            Job::Survey => self.survey(),
            _ if is_cancelled && self.roll(3) > 0 => Outcome::Cancelled,
            Job::Agent(call) => self.reply(&call),
            Job::ProveRed { .. } => {
                Outcome::RedRun(if self.roll(8) == 0 { RedSeen::default() } else { red() })
            }
            Job::Verify { .. } if self.roll(5) == 0 => Outcome::Verified(Err(self.rejection())),
            Job::Verify { owner, extent } => {
                let task = self.run.task(&owner);
                // A check proves red itself, if that has not been seen and nothing stands in for it.
                let unseen = || {
                    if task.claim.is_none() && !task.is_adopted {
                        red()
                    } else {
                        RedSeen::default()
                    }
                };
                let (commit, red) =
                    (task.draft().work.clone(), task.red.clone().unwrap_or_else(unseen));
                Outcome::Verified(Ok(Proof {
                    passed: Passed { own: red.failing.clone(), ..judged(&commit).1 },
                    is_whole: extent == Extent::Whole || self.roll(3) == 0,
                    canaries: vec!["test".into(); self.roll(2)],
                    commit,
                    red,
                    new_checks: Vec::from_iter(self.mishap(10).then(|| check("lint"))),
                    lines: if self.mishap(10) { 9000 } else { 9 },
                    hooks: Hooked::default(),
                    screens: Vec::new(),
                }))
            }
            Job::Refresh { owner } => {
                Outcome::Refreshed((self.roll(2) == 0).then(|| self.rebased(&owner)))
            }
            Job::Import { .. } if self.roll(4) == 0 => Outcome::Imported(Err(self.rejection())),
            Job::Import { owner } => Outcome::Imported(Ok((
                self.rebased(&owner),
                self.run.task(&owner).footprint.clone(),
            ))),
            Job::Merge { owners, onto } => Outcome::Merged(self.merge(owners, &onto)),
            Job::RunAhead { .. } | Job::Canary { .. } | Job::RedAgain { .. } => Outcome::RanAhead,
            Job::Judge { .. } if self.roll(4) == 0 => Outcome::Judged(Err(self.rejection())),
            Job::Judge { .. } => Outcome::Judged(Ok(landing(self.run.queue.batches[0].clone()))),
            Job::Command { .. }
            | Job::Examine { .. }
            | Job::Release { .. }
            | Job::Consult { .. } => unreachable!(),
            Job::Chore { .. } | Job::Tell { .. } | Job::Listen { .. } | Job::Pick { .. } => {
                self.on_forge(&job)
            }
        }
    }

    fn survey(&mut self) -> Outcome {
        let user_branch = match (self.run.queue.undelivered, self.roll(3)) {
            (true, 0) => UserBranch::Merged(landing(self.batch(Vec::new()))),
            (true, 1) => UserBranch::Diverged("a conflict".into()),
            (_, 2) => UserBranch::Ahead(self.oid()),
            _ => UserBranch::Contained,
        };
        let new_checks = if self.run.checks.is_empty() { vec![check("test")] } else { Vec::new() };
        Outcome::Surveyed(Survey {
            new_checks,
            baseline: Baseline::default(),
            user_branch,
            edited: Vec::new(),
        })
    }

    fn rejection(&mut self) -> Rejection {
        let blame = if self.mishap(6) {
            Blame::Environment
        } else {
            [Blame::Tests, Blame::Source, Blame::Source][self.roll(3)]
        };
        Rejection {
            failing: red().failing.into_iter().filter(|_| self.roll(2) == 0).collect(),
            misses_tests: self.roll(4) == 0,
            ..Rejection::new(blame, "a test failed", "")
        }
    }

    fn rebased(&mut self, owner: &Owner) -> Draft {
        let work = self.oid();
        Draft {
            base: self.run.queue.tip.clone(),
            red: self.oid(),
            frozen: work.clone(),
            work,
            ..self.run.task(owner).draft().clone()
        }
    }

    fn batch(&mut self, owners: Vec<Owner>) -> Batch {
        let proofs = owners.iter().filter_map(|owner| self.run.task(owner).proof.as_ref());
        let new_checks = proofs.flat_map(|proof| proof.new_checks.clone()).collect();
        let tasks = owners.into_iter().map(|owner| (owner, self.oid())).collect();
        Batch { commit: self.oid(), tasks, new_checks }
    }

    fn merge(&mut self, owners: Vec<Owner>, onto: &Oid) -> Merged {
        let (mut merged, mut clean) = (Merged::default(), Vec::new());
        for owner in owners {
            let (tip, task) = (&self.run.queue.tip, self.run.task(&owner));
            let is_behind = task.draft().base != *tip;
            let gives_way = task.contested.is_empty() && self.run.contested().next().is_some();
            let can_clash = gives_way || onto != tip || !clean.is_empty();
            match self.roll(6) {
                0 if is_behind => {
                    let draft = Draft { conflicts: vec!["file".into()], ..self.rebased(&owner) };
                    let tests = vec!["file".into(); self.roll(2)];
                    merged.conflicts.push(Conflict { owner, draft, tests });
                }
                1 | 2 if can_clash => merged.held.push(owner),
                _ => clean.push(owner),
            }
        }
        Merged { batch: (!clean.is_empty()).then(|| self.batch(clean)), ..merged }
    }

    fn reply(&mut self, call: &AgentJob) -> Outcome {
        let message = String::new();
        let answer = match (self.roll(16), &call.step) {
            (0, _) => Err(Fault::Failed { message }),
            (1, _) => Ok(Some(json!({}))),
            (2, _) if self.mishap(1) => Err(Fault::Limited { message, resets_at: None }),
            (3, _) if self.mishap(3) => Err(Fault::Unusable { message }),
            (4..7, Step::Review(_)) => Ok(Some(
                json!({ "verdict": "fail", "findings": [{ "in_tests": self.roll(2) == 0 }] }),
            )),
            (_, Step::Review(_)) => Ok(Some(json!({ "verdict": "pass" }))),
            (_, Step::Sort) => Ok(Some(self.sorting())),
            (4, _) if self.mishap(1) => Ok(Some(json!({ "status": "blocked" }))),
            (at @ 5..8, _) => {
                Ok(Some(json!({ "status": (["no-test", "already-done", "dispute"][at - 5]) })))
            }
            _ => Ok(None),
        };
        let edits = call.step.converses().then(|| {
            let footprint = Footprint {
                files: vec!["file".into()],
                tests: self.roll(12) > 0,
                beyond_tests: self.roll(12) > 0,
                altered_tests: vec!["old".into(); usize::from(self.roll(6) == 0)],
                ..Footprint::default()
            };
            let violation = Violation { path: "test".into(), rule: Rule::Frozen, restore: true };
            let draft = Draft { work: self.oid(), ..self.run.task(&call.owner).draft().clone() };
            Edits {
                draft,
                footprint,
                violations: vec![violation; usize::from(self.roll(12) == 0)],
                proposal: None,
                unwritten: Vec::new(),
            }
        });
        let usage = Usage { cost_usd: Some(0.25), ..Usage::default() };
        Outcome::Replied { reply: Reply { answer, conversation: None, usage, quota: None }, edits }
    }
}

fn red() -> RedSeen {
    RedSeen {
        failing: [TestId { check: "test".into(), name: "new".into() }].into(),
        once: ["test".into()].into(),
        ..RedSeen::default()
    }
}

fn check(name: &str) -> Check {
    Check {
        name: name.into(),
        dir: String::new(),
        run: name.into(),
        by_hand: name.into(),
        leads_to: Vec::new(),
        kind: CheckKind::Test,
        runner: Runner::Other,
    }
}

fn judged(tree: &Oid) -> (Tested, Passed) {
    judge(tree, &[], &Demands { only_documents: true, ..Demands::default() }).unwrap()
}

fn landing(batch: Batch) -> Landing {
    Landing { tested: judged(&batch.commit).0, batch, flaky: Vec::new() }
}
