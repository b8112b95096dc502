//! Where a run's time and money went, worked out from its events.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::AddAssign;

use crate::agent::Spend;
use crate::board::Item;
use crate::event::{Event, Record};
use crate::graph::{ItemSpec, chain_lengths};
use crate::ids::{JobId, Millis, Owner};
use crate::job::{Job, Step};
use crate::run::Run;
use crate::settings::Settings;
use crate::task::Phase;

/// A gain of less than this share of the time is within the estimate's error.
const WORTHWHILE: f64 = 0.15;
const SECOND: Millis = 1000;

/// What items spent their time on. Two things at once count as the earlier of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// An agent was at work.
    pub agents: Millis,
    /// A check ran, or the engine's own work.
    pub checks: Millis,
    /// The next step had no agent's slot, or its agent was paused.
    pub waiting_for_agents: Millis,
    /// It had no check's slot, or waited for its turn in the queue.
    pub waiting_for_checks: Millis,
    /// It let an item that it conflicts with land first.
    pub waiting_for_conflicts: Millis,
    /// A question was open.
    pub waiting_for_you: Millis,
}

impl AddAssign for Times {
    fn add_assign(&mut self, more: Self) {
        self.agents += more.agents;
        self.checks += more.checks;
        self.waiting_for_agents += more.waiting_for_agents;
        self.waiting_for_checks += more.waiting_for_checks;
        self.waiting_for_conflicts += more.waiting_for_conflicts;
        self.waiting_for_you += more.waiting_for_you;
    }
}

impl Times {
    /// What would be left of it with a slot for every agent.
    fn with_any_jobs(self) -> Millis {
        let waiting = self.waiting_for_checks + self.waiting_for_conflicts + self.waiting_for_you;
        self.agents + self.checks + waiting
    }
}

/// The agent calls of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calls {
    /// Their time.
    pub time: Millis,
    /// Their number, tokens and cost.
    pub spend: Spend,
}

/// What would have made a run shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// This many `--jobs`, by about this much.
    Jobs { jobs: usize, saving: Millis },
    /// More `check_jobs`, or quicker checks.
    CheckJobs,
    /// Dependencies in place of the list's order, which `--jobs` has an agent propose.
    Dependencies,
    /// None of these: the items had to follow one another.
    Nothing,
}

/// The sums.
#[derive(Clone, Debug, Default)]
pub struct Timesheet {
    /// By step: `red`, `green`, `resolve`, `review` or `write`.
    pub calls: BTreeMap<&'static str, Calls>,
    /// How long check slots were taken, added up.
    pub checks: Millis,
    /// How long any item was under way.
    pub building: Millis,
    /// By worker: the agent calls that it took, and the other jobs that it had steps of.
    pub workers: BTreeMap<String, [usize; 2]>,
    /// The least of that which the check slots needed.
    checking: Millis,
    /// How long work was ready and `jobs` held it back, and the most jobs that did so.
    held_back: (Millis, usize),
    items: HashMap<String, Times>,
    placed: HashSet<(JobId, String)>,
}

impl Timesheet {
    /// Applies `record` to `run`, and books the time since the event before it.
    pub fn apply(&mut self, run: &mut Run, record: &Record) {
        let gap = run.time_until(record);
        if gap > 0 {
            self.book(run, gap);
        }
        if let Event::AgentEnded { id, usage, .. } = &record.event
            && let Job::Agent(call) = &run.jobs[id].job
        {
            self.calls.entry(kind(&call.step)).or_default().spend += *usage;
        }
        if let Event::Placed { id, worker } = &record.event
            && self.placed.insert((*id, worker.clone()))
        {
            let is_check = !matches!(run.jobs[id].job, Job::Agent(_));
            self.workers.entry(worker.clone()).or_default()[usize::from(is_check)] += 1;
        }
        run.apply(record);
    }

    fn book(&mut self, run: &Run, gap: Millis) {
        let (mut called, mut checks) = (Vec::new(), 0);
        for (id, job) in run.running() {
            match job {
                Job::Agent(call) if !run.jobs[&id].has_replied => {
                    self.calls.entry(kind(&call.step)).or_default().time += gap;
                    called.push(&call.owner);
                }
                job if job.runs_checks() => checks += gap,
                _ => {}
            }
        }
        self.checks += checks;
        let (mut under_way, mut lacks_agent) = (0, false);
        for owner in run.open.iter().filter(|owner| matches!(owner, Owner::Item(_))) {
            under_way += 1;
            let times = self.items.entry(owner.name().to_owned()).or_default();
            *match run.task(owner).phase {
                _ if called.contains(&owner) => &mut times.agents,
                Phase::Claim | Phase::Proposed => &mut times.waiting_for_checks,
                _ if run.is_running(|job| run.serves(job, owner)) => &mut times.checks,
                _ if run.queue.held.contains(owner) => &mut times.waiting_for_conflicts,
                Phase::Blocked => &mut times.waiting_for_you,
                Phase::ProveRed | Phase::Check | Phase::Queued => &mut times.waiting_for_checks,
                _ => {
                    lacks_agent = true;
                    &mut times.waiting_for_agents
                }
            } += gap;
        }
        if under_way == 0 {
            return;
        }
        let Settings { jobs, check_jobs, .. } = *run.settings();
        self.building += gap;
        self.checking += checks / check_jobs as Millis;
        let (is_full, is_ready) = (called.len() >= jobs, run.board.ready().next().is_some());
        if is_full && lacks_agent || is_ready && (is_full || under_way >= run.room_for_items()) {
            self.held_back = (self.held_back.0 + gap, self.held_back.1.max(jobs));
        }
    }

    /// The time of `items` from their start, added up.
    pub fn of<'a>(&self, items: impl IntoIterator<Item = &'a Item>) -> Times {
        let mut sum = Times::default();
        items.into_iter().filter_map(|it| self.items.get(&it.spec.id)).for_each(|it| sum += *it);
        sum
    }

    /// The longest chain of items that had to follow one another: by their dependencies, by a
    /// file that they declare, or by their list's order.
    pub fn critical_path<'a>(&self, run: &'a Run) -> Vec<&'a Item> {
        let begun = run.board.items().iter().filter(|item| item.task.started_at.is_some());
        let mut begun: Vec<&Item> = begun.collect();
        // An item lands after those that it follows, and none follows one that has not landed.
        begun.sort_by_key(|item| (item.task.landed.is_none(), item.task.landing));
        let mut chains = HashMap::<&str, (Millis, Option<&str>)>::new();
        let (mut in_file, mut in_lane) = (HashMap::<_, &Item>::new(), HashMap::<_, &Item>::new());
        for &item in &begun {
            let ItemSpec { id, depends_on, files, turn, .. } = &item.spec;
            let earlier = files.iter().filter_map(|file| in_file.insert(file, item));
            let earlier = earlier.chain(turn.and_then(|turn| in_lane.insert(turn.lane, item)));
            let was_over =
                |it: &&Item| it.task.ended_at.is_some_and(|at| Some(at) <= item.task.started_at);
            let before = earlier.filter(was_over).map(|it| &it.spec.id).chain(depends_on);
            let before = before.filter_map(|id| Some((chains.get(&**id)?.0, &**id))).max();
            let length = before.map_or(0, |(length, _)| length) + self.of([item]).with_any_jobs();
            chains.insert(id, (length, before.map(|(_, id)| id)));
        }
        let last = begun.iter().map(|item| &*item.spec.id).max_by_key(|id| chains[id].0);
        let ids = std::iter::successors(last, |id| chains[id].1);
        let mut path: Vec<&Item> = ids.filter_map(|id| run.board.get(id)).collect();
        path.reverse();
        path
    }

    /// The longest chain of the items that have not landed, or once all have, the critical path.
    pub fn path_ahead<'a>(&self, run: &'a Run) -> Vec<&'a Item> {
        let ahead: Vec<_> =
            run.board.items().iter().filter(|it| it.task.landed.is_none()).collect();
        let chains = chain_lengths(&ahead.iter().map(|item| &item.spec).collect::<Vec<_>>());
        let mut dependents = HashMap::<&str, Vec<usize>>::new();
        for (at, item) in ahead.iter().enumerate() {
            item.spec.depends_on.iter().for_each(|id| dependents.entry(id).or_default().push(at));
        }
        let longest = |all: &mut dyn Iterator<Item = usize>| {
            all.min_by_key(|at| std::cmp::Reverse(chains[*at]))
        };
        let next = |at: &usize| longest(&mut dependents.get(&*ahead[*at].spec.id)?.iter().copied());
        let path: Vec<_> = std::iter::successors(longest(&mut (0..ahead.len())), next)
            .map(|at| ahead[at])
            .collect();
        match path.len() {
            0 => self.critical_path(run),
            // None waits for another.
            1 => Vec::new(),
            _ => path,
        }
    }

    /// A guess at how long the items that can still land will take, from those that have.
    pub fn time_left(&self, run: &Run) -> Option<Millis> {
        let landed = run.board.items().iter().filter(|item| item.task.phase == Phase::Landed);
        let (past, ahead) = (self.of(landed), still_to_land(run));
        let mean = |time: Millis| {
            time.checked_div(run.board.landed() as Millis).filter(|_| !ahead.is_empty())
        };
        let (each, agents) =
            (mean(past.agents + past.checks + past.waiting_for_checks)?, mean(past.agents)?);
        let chains = chain_lengths(&ahead.iter().map(|item| &item.spec).collect::<Vec<_>>());
        let in_turn = if ahead.iter().all(|it| it.spec.turn.is_some()) {
            ahead.len()
        } else {
            chains.into_iter().max()?
        };
        Some(
            (each * in_turn as Millis)
                .max(agents * ahead.len() as Millis / run.settings().jobs as Millis),
        )
    }

    /// Whether more slots of either kind would have helped, by the times that were seen.
    pub fn remedy(&self, run: &Run) -> Remedy {
        let (items, path) = (run.board.items(), self.critical_path(run));
        let is_in_order = path.len() > 1 && path.iter().all(|item| item.spec.turn.is_some());
        let (path, all) = (self.of(path), self.of(items));
        let is_worthwhile =
            |time: Millis, of: Millis| time >= SECOND && time as f64 > WORTHWHILE * of as f64;
        let least = path.with_any_jobs().max(self.checking).max(1);
        let (held_back, jobs) = self.held_back;
        let saving = held_back.min(self.building - least);
        if is_worthwhile(saving, self.building) {
            let enough = (all.agents as f64 / least as f64).ceil() as usize;
            Remedy::Jobs { jobs: enough.max(jobs + 1), saving }
        } else if is_worthwhile(all.waiting_for_checks, all.with_any_jobs()) {
            Remedy::CheckJobs
        } else if is_in_order {
            Remedy::Dependencies
        } else {
            Remedy::Nothing
        }
    }
}

/// The items that have not landed, less those that are set aside and all that builds on them.
fn still_to_land(run: &Run) -> Vec<&Item> {
    let unlanded = || run.board.items().iter().filter(|item| item.task.phase != Phase::Landed);
    let mut dependents = HashMap::<&str, Vec<&str>>::new();
    for Item { spec, .. } in unlanded() {
        spec.depends_on.iter().for_each(|id| dependents.entry(id).or_default().push(&spec.id));
    }
    let mut to_visit: Vec<&str> =
        unlanded().filter(|it| it.task.phase.is_aside()).map(|it| &*it.spec.id).collect();
    let mut held = HashSet::new();
    while let Some(id) = to_visit.pop() {
        held.insert(id);
        to_visit.extend(dependents.remove(id).unwrap_or_default());
    }
    unlanded().filter(|item| !held.contains(&*item.spec.id)).collect()
}

fn kind(step: &Step) -> &'static str {
    match step {
        Step::Red => "red",
        Step::Green => "green",
        Step::Resolve => "resolve",
        Step::Sort => "sort",
        Step::Review(_) => "review",
        Step::Write(_) => "write",
    }
}
