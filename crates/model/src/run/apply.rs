//! Folds one event into a run. Nothing here decides anything.

use std::sync::Arc;

use super::{OpenJob, Pause, Run, Sitting};
use crate::event::{Event, Record, Report};
use crate::flow::{Asker, Frame, Visit};
use crate::ids::{FrameKey, Millis, Owner, StageKey};
use crate::job::Job;
use crate::task::{Claim, Phase, Task};
use crate::workflow::Action;

impl Run {
    /// How long an engine worked between the latest event and `next`.
    pub(crate) fn time_until(&self, next: &Record) -> Millis {
        let was_at_work = self.sitting.is_open && !matches!(next.event, Event::SessionStarted(_));
        if was_at_work { (next.at - self.updated_at).max(0) } else { 0 }
    }

    /// Applies the next event.
    pub fn apply(&mut self, record @ Record { at, event }: &Record) {
        self.elapsed += self.time_until(record);
        (self.updated_at, self.events) = (*at, self.events + 1);
        match event {
            Event::RunStarted(_) => {}
            Event::SessionStarted(session) => {
                // Calls on workers outlive their engine.
                if !self.has_workers() {
                    self.spend.interrupted_calls += self.busy_agents() as u32;
                }
                self.session = Some(Arc::new((**session).clone()));
                self.sitting = Sitting { is_open: true, started_at: *at, ..Sitting::default() };

                self.queue.drop_batches();
                self.jobs.values_mut().for_each(|open| open.running_since = None);
                // The user may be back with another account or plan, and one call finds out.
                self.pauses.clear();
            }
            Event::Halted { halt } => self.sitting.halt = Some(halt.clone()),
            Event::Unhalted => self.sitting.halt = None,
            Event::Tuned(tuning) => self.apply_tuning(*tuning),
            Event::Added { item } => drop(self.added.insert(item.clone())),
            Event::Skipped { item } => drop(self.skipped.insert(item.clone())),
            Event::CheckedOut { item, folder } => {
                self.task_mut(&Owner::Item(item.clone())).checkout = Some(folder.clone())
            }
            Event::HandedBack { item, commit } => {
                self.task_mut(&Owner::Item(item.clone())).handed = Some(commit.clone())
            }
            Event::SessionEnded { ending } => {
                self.sitting.is_open = false;
                self.sitting.ending = Some(ending.clone());
            }
            Event::OrderTaken { row } => self.last_order = *row,

            Event::JobStarted { id, job } => {
                self.last_job = *id;
                self.sitting.base_moved &= *job != Job::Survey;
                let open = OpenJob {
                    job: job.clone(),
                    running_since: Some(*at),
                    has_replied: false,
                    worker: None,
                };
                self.jobs.insert(*id, open);
            }
            Event::JobSuspended { id } | Event::JobResumed { id } => {
                let resumed = matches!(event, Event::JobResumed { .. });
                let OpenJob { job, has_replied, worker, .. } = &self.jobs[id];
                let had_begun =
                    matches!(job, Job::Agent(_)) && (worker.is_some() || !self.has_workers());
                self.spend.interrupted_calls += u32::from(!resumed && !has_replied && had_begun);
                self.jobs.entry(*id).and_modify(|open| {
                    (open.running_since, open.worker) = (resumed.then_some(*at), None)
                });
            }
            Event::JobEnded { id } => drop(self.jobs.remove(id)),
            Event::Placed { id, worker } => {
                self.sitting.delay = None;
                if let Some(owner) = self.jobs[id].job.owner().cloned() {
                    let workers = &mut self.task_mut(&owner).workers;
                    workers.retain(|earlier| earlier != worker);
                    workers.push(worker.clone());
                }
                self.jobs.entry(*id).and_modify(|open| open.worker = Some(worker.clone()));
                if let Job::Agent(call) = &self.jobs[id].job
                    && call.step.converses()
                {
                    let task = self.task_mut(&call.owner.clone());
                    // A conversation cannot leave its machine.
                    if task.worker.replace(worker.clone()).as_ref() != Some(worker) {
                        task.conversation = None;
                    }
                }
            }
            Event::WorkerLost { id, .. } => {
                self.jobs.entry(*id).and_modify(|open| open.worker = None);
                self.spend.interrupted_calls +=
                    u32::from(matches!(self.jobs[id].job, Job::Agent(_)));
            }
            Event::Delayed { reason } => self.sitting.delay = Some(reason.clone()),

            Event::Surveyed { tip, new_checks, baseline } => {
                self.queue.drop_batches();
                if let Some(tip) = tip {
                    self.queue.tip = tip.clone();
                }
                for check in new_checks {
                    match self.checks.iter_mut().find(|known| known.name == check.name) {
                        Some(corrected) => *corrected = check.clone(),
                        None => self.checks.push(check.clone()),
                    }
                }
                if self.queue.landings == 0 {
                    self.first_baseline = Some(baseline.clone());
                }
                self.baseline = Some(baseline.clone());
                self.sitting.surveyed = true;
                self.sitting.user_branch_moved = false;
            }
            Event::LandingReady(landing) => {
                self.flaky.extend(landing.flaky.iter().cloned());
                self.queue.batches.retain(|batch| batch.commit != landing.batch.commit);
                self.queue.landing = Some(landing.clone());
            }
            Event::Batched(batch) => self.queue.batches.push(batch.clone()),
            Event::Held { owners } => self.queue.held.extend(owners.iter().cloned()),
            Event::BatchFailed { suspects } => {
                self.queue.drop_batches();
                self.queue.suspects.clone_from(suspects);
            }
            Event::BranchMoved { commit } => {
                let landing = self.queue.landing.take().expect("BUG: no landing was ready");
                self.checks.extend(landing.batch.new_checks);
                self.queue.held.clear();
                self.queue.tip = commit.clone();
                self.queue.branch = Some((commit.clone(), landing.tested));
                self.queue.undelivered = true;
                self.sitting.obstacle = None;
            }
            Event::DeliveryDue => self.sitting.delivery_due = true,
            Event::UserBranchMoved => {
                self.sitting.user_branch_moved = true;
                self.sitting.merges += 1;
            }
            Event::Delivered { .. } => {
                self.queue.undelivered = false;
                self.sitting.delivery_due = false;
                self.sitting.merges = 0;
            }
            Event::DeliveryBlocked { obstacle } => {
                self.sitting.obstacle = Some(obstacle.clone());
                self.sitting.delivery_due = false;
                self.sitting.user_branch_moved = false;
            }

            Event::FrameStarted { frame, workflow, inputs, parent } => {
                let started = Frame {
                    workflow: workflow.clone(),
                    inputs: inputs.clone(),
                    parent: parent.clone(),
                    base: self.queue.tip.clone(),
                    started_at: *at,
                    is_rewound: false,
                    first: 0,
                    at: None,
                    visits: Default::default(),
                    outputs: Default::default(),
                    jumps: Default::default(),
                    landings: self.queue.progress,
                    ended: None,
                };
                self.frames.insert(frame.clone(), started);
            }
            Event::InputsChanged { inputs } => {
                self.frame_mut(&FrameKey::default()).inputs = inputs.clone()
            }
            Event::Rewound { stage } => {
                let root = FrameKey::default();
                let first = self.workflow(&root).position(stage).expect("BUG: no such stage");
                let frame = self.frame_mut(&root);
                (frame.first, frame.at, frame.ended) = (first, None, None);
                frame.is_rewound = true;
                frame.jumps.values_mut().for_each(|(taken, _)| *taken = 0);
                self.outdated = self.outdated.filter(|stale| *stale < first);
            }
            Event::FrameEnded { frame, failure } => {
                self.frame_mut(frame).ended = Some(failure.clone().map_or(Ok(()), Err));
            }
            Event::StageStarted { key, frame, stage, feedback } => {
                let state = self.frame_mut(frame);
                *state.visits.entry(stage.clone()).or_default() += 1;
                (state.at, state.ended) = (Some(key.clone()), None);
                let stages = self.workflow(frame).stages.iter();
                let routes = stages.flat_map(|from| from.on.iter().map(move |route| (from, route)));
                let afresh = routes.filter(|(_, (_, route))| route.per.as_ref() == Some(stage));
                for name in afresh
                    .map(|(from, (outcome, _))| format!("{}.{outcome}", from.name))
                    .collect::<Vec<_>>()
                {
                    self.frame_mut(frame).jumps.entry(name).and_modify(|(taken, _)| *taken = 0);
                }
                self.add_visit(key, frame.clone(), stage.clone()).feedback = feedback.clone();
            }
            Event::SignOffStarted { key, question } => {
                let Asker::Pictures(of, _) = &self.questions[question - 1].0.asker else {
                    panic!("BUG: no pictures")
                };
                let Visit { frame, stage, .. } = &self.visits[of];
                self.add_visit(key, frame.clone(), stage.clone()).settles = Some(*question);
            }
            Event::Briefed { key, briefing } => {
                self.visit_mut(key).briefing.extend(briefing.clone())
            }
            Event::Concluded { key, conclusion } => {
                self.visit_mut(key).conclusion = Some((**conclusion).clone())
            }
            Event::Released { key, entry } => {
                self.visit_mut(key).release.entries.push((*at, entry.clone()))
            }
            Event::Termed { key, terms } => self.visit_mut(key).terms = Some(terms.clone()),
            Event::Submitted { item, entry } => self.apply_submitted(item, entry, *at),
            Event::Listened { item } => drop(self.sitting.listened.insert(item.clone())),
            Event::Consulted { key, picked } => {
                self.sitting.consulted.insert(key.clone());
                if let Some(picked) = picked {
                    self.visit_mut(key).picked = (**picked).clone();
                }
            }
            Event::BaseMoved { defers } => {
                self.sitting.base_moved = true;
                self.sitting.deferrals += u32::from(*defers);
                self.sitting.consulted.clear();
            }
            Event::Capped { cap } => self.sitting.cap = Some(cap.clone()),
            Event::Outdated { stage, .. } => {
                let root = FrameKey::default();
                let position = self.workflow(&root).position(stage).expect("BUG: no such stage");
                let (frame, name) =
                    (&self.frames[&root], self.workflow(&root).stages[position].variable());
                let reached = frame
                    .at
                    .as_ref()
                    .and_then(|key| self.workflow(&root).position(&self.visits[key].stage));
                // One that lies ahead needs no going back to: it only counts as never run.
                if position <= reached.unwrap_or(frame.first) {
                    self.outdated =
                        Some(self.outdated.map_or(position, |other| other.min(position)));
                }
                self.frame_mut(&root).outputs.remove(&name);
            }
            Event::Announced { .. } => {}
            Event::AppDescribed { app } => self.described_app = Some((**app).clone()),
            Event::StageEnded { key, ended, output } => {
                self.visit_mut(key).ended_at = self.elapsed;
                self.visit_mut(key).ended = Some(ended.clone());
                let mut output = output.clone();
                output.insert("outcome".into(), ended.outcome.clone().into());
                output.insert("reason".into(), ended.reason.clone().into());
                let Visit { frame, stage, number, .. } = &self.visits[key];
                output.insert("order".into(), (number + 1).into());
                output.insert("visit".into(), self.frames[frame].visits[stage].into());
                let (frame, name) = (self.visits[key].frame.clone(), self.stage(key).variable());
                self.frame_mut(&frame).outputs.insert(name, output);
            }
            Event::StageReopened { key } => {
                self.visit_mut(key).ended = None;
                let frame = self.visits[key].frame.clone();
                let frame = self.frame_mut(&frame);
                (frame.at, frame.ended) = (Some(key.clone()), None);
            }
            Event::Jumped { frame, route } => {
                let landings = self.queue.progress;
                let jumps = self.frame_mut(frame).jumps.entry(route.clone()).or_default();
                *jumps = (jumps.0 + 1, landings);
            }
            Event::ElementsListed { key, elements } => {
                self.visit_mut(key).elements = elements.clone()
            }
            Event::ItemsPlanned { key, items, dropped } => {
                self.board.plan(key, items, dropped);
                for item in items.iter().filter(|item| {
                    self.board.get(&item.id).is_some_and(|it| it.task.phase == Phase::Waiting)
                }) {
                    self.submissions.remove(&item.id);
                }
                for id in dropped {
                    self.open.remove(&Owner::Item(id.clone()));
                    self.skipped.remove(id);
                }
            }
            Event::Asked { question } => self.questions.push((question.clone(), None)),
            Event::Answered { question, answer } => {
                let (question, slot) = &mut self.questions[question - 1];
                *slot = Some(answer.clone());
                // A stage that did not wait has ended, and its output still lacks the answer.
                if let Asker::Stage(key) = question.asker.clone() {
                    let (frame, name) =
                        (self.visits[&key].frame.clone(), self.stage(&key).variable());
                    let output = self.frame_mut(&frame).outputs.entry(name).or_default();
                    output.insert("answer".into(), answer.text.clone().into());
                    output.insert("note".into(), answer.note.clone().into());
                }
            }

            Event::WorkspaceTaken { owner, workspace } => {
                self.task_mut(owner).workspace = Some(*workspace)
            }
            Event::Drafted { owner, draft, footprint } => {
                let task = self.task_mut(owner);
                task.draft = Some(draft.clone());
                (task.wants_refresh, task.handed) = (false, None);
                if let Some(footprint) = footprint {
                    task.footprint = footprint.clone();
                }
            }
            Event::Moved { owner, phase } => self.enter(owner, *phase, *at),
            Event::AgentEnded { id, usage, quota } => {
                let open = self.jobs.get_mut(id).expect("BUG: no such job");
                open.has_replied = true;
                let Job::Agent(call) = &open.job else { panic!("BUG: no agent call") };
                let (owner, agent) = (&call.owner.clone(), call.agent.name.clone());
                self.quotas.extend(quota.map(|quota| (agent.clone(), quota)));
                self.spend += *usage;
                self.spent_by.push((*at, self.spend.known_usd));
                self.task_mut(owner).spend += *usage;
                if usage.output_tokens.is_some_and(|tokens| tokens > 0) {
                    self.pauses.entry(agent).and_modify(|pause| pause.in_a_row = 0);
                }
            }
            Event::Conversed { owner, agent, conversation } => {
                self.task_mut(owner).conversation =
                    conversation.clone().map(|c| (agent.clone(), c));
            }
            Event::AgentPaused { agent, until, .. } => {
                let in_a_row = self.pauses.get(agent).map_or(0, |pause| pause.in_a_row) + 1;
                self.pauses.insert(agent.clone(), Pause { until: *until, in_a_row });
            }
            Event::Reported { owner, report } => take_report(self.task_mut(owner), report),
            Event::Retitled { owner, subject } => {
                self.task_mut(owner).subject = Some(subject.clone())
            }
            Event::Stuck { owner } => {
                let task = self.task_mut(owner);
                (task.is_stuck, task.conversation) = (true, None);
            }
            Event::RedSeen { owner, red } => self.task_mut(owner).red = Some(red.clone()),
            Event::Proved { owner, proof } => {
                self.flaky.extend(proof.passed.flaky.iter().map(ToString::to_string));
                self.task_mut(owner).prove((**proof).clone());
            }
            Event::Doubted { owner } => self.task_mut(owner).is_doubted = true,
            Event::FellBehind { owner } => self.task_mut(owner).wants_refresh = true,
            Event::TestsVanished { owner, tests } => self.task_mut(owner).vanished = tests.clone(),
            Event::Conflicted { owner, files, tests } => {
                let task = self.task_mut(owner);
                task.contested.extend(files.iter().cloned());
                task.resolved_tests.extend(tests.iter().cloned());
            }
            Event::Reviewed { owner, reviewer, review } => {
                let task = self.task_mut(owner);
                task.heard.insert(reviewer.clone());
                task.reviews.insert(reviewer.clone(), review.clone());
            }
            Event::DisputeUpheld { owner } => {
                let task = self.task_mut(owner);
                task.disputes_upheld += 1;
                task.excused.extend(std::mem::take(&mut task.vanished));
            }
            Event::Failed { owner, failure, spends_try } => {
                let task = self.task_mut(owner);
                task.failures.push(failure.clone());
                task.tries_spent += u32::from(*spends_try);
            }
            Event::Revived { owner, hint, fresh_tries } => {
                let task = self.task_mut(owner);
                task.hints.extend((!hint.is_empty()).then(|| hint.clone()));
                // A checkout that was not handed back is out of date from here on.
                task.checkout.take_if(|_| task.handed.is_none());
                task.wants_refresh = true;
                if *fresh_tries {
                    task.tries_spent = 0;
                }
                if let Some(submission) = self.submissions.get_mut(owner.name()) {
                    submission.is_urged = true;
                }
            }
            Event::Restarted { item } => {
                self.enter(&Owner::Item(item.clone()), Phase::Waiting, *at);
                self.board.start_again(item);
                self.submissions.remove(item);
            }
            Event::Landed { owner, commit } => {
                self.queue.landings += 1;
                let action = &self.stage(self.visit_of(owner)).action;
                self.queue.progress +=
                    usize::from(matches!(action, Action::Build(_) | Action::Write(_)));
                let landing = self.queue.landings;
                let task = self.task_mut(owner);
                (task.landed, task.landing) = (Some(commit.clone()), landing);
                self.enter(owner, Phase::Landed, *at);
            }
        }
    }

    fn add_visit(&mut self, key: &StageKey, frame: FrameKey, stage: String) -> &mut Visit {
        let visit = Visit {
            number: self.visits.len(),
            frame,
            stage,
            started_at: self.elapsed,
            ..Visit::default()
        };
        self.visits.entry(key.clone()).insert_entry(visit).into_mut()
    }

    fn enter(&mut self, owner: &Owner, phase: Phase, at: Millis) {
        let task = self.task_mut(owner);
        task.left_at = task.phase;
        if !matches!(phase, Phase::Check | Phase::Review | Phase::Queued) {
            task.heard.clear();
        }
        task.started_at = task.started_at.or(phase.is_open().then_some(at));
        task.ended_at = (!phase.is_open()).then_some(at);
        if phase.is_open() {
            self.open.insert(owner.clone());
        } else {
            (task.workspace, task.conversation) = (None, None);
            self.open.remove(owner);
        }
        match owner {
            Owner::Item(id) => {
                if !phase.is_aside() {
                    self.skipped.remove(id);
                }
                self.follow_phase(id, self.task(owner).phase, phase);
                self.board.set_phase(id, phase);
            }
            Owner::Stage(key) => self.visit_mut(key).task.phase = phase,
        }
        for line in [&mut self.queue.waiting, &mut self.queue.held, &mut self.queue.suspects] {
            line.retain(|waiting| waiting != owner);
        }
        if phase == Phase::Queued {
            self.queue.waiting.push(owner.clone());
        }
    }

    fn task_mut(&mut self, owner: &Owner) -> &mut Task {
        match owner {
            Owner::Item(id) => self.board.task_mut(id).expect("BUG: no such item"),
            Owner::Stage(key) => &mut self.visit_mut(key).task,
        }
    }

    fn frame_mut(&mut self, frame: &FrameKey) -> &mut Frame {
        self.frames.get_mut(frame).expect("BUG: no such frame")
    }

    fn visit_mut(&mut self, key: &StageKey) -> &mut Visit {
        self.visits.get_mut(key).expect("BUG: no such visit")
    }
}

fn take_report(task: &mut Task, report: &Report) {
    task.failures_seen = task.failures.len();
    match report {
        Report::Tests(claim) => {
            (task.claim, task.red, task.proof, task.proposal) = (claim.clone(), None, None, None);
            if let Some(Claim::AlreadyDone(reason)) = claim {
                task.summary = reason.clone();
            }
        }
        Report::Change(summary) => {
            if !summary.is_empty() {
                task.summary = summary.clone();
            }
        }
        Report::Unneeded(reason) => {
            task.claim = Some(Claim::AlreadyDone(reason.clone()));
            task.summary = reason.clone();
        }
        Report::Dispute { reason, proposal } => {
            (task.dispute, task.proposal) = (Some(reason.clone()), proposal.clone())
        }
        Report::Resolution => {}
        Report::Answer(answer) => {
            task.summary = answer.get("summary").and_then(|s| s.as_str()).unwrap_or("").to_owned();
            task.answer = answer.clone();
        }
    }
}
