//! Follows one journal, and keeps what the views need besides the run's state.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use autoland_engine::runs::StoredRun;
use autoland_model::event::{Event, Record};
use autoland_model::ids::{JobId, Millis};
use autoland_model::job::Job;
use autoland_model::run::Run;
use autoland_model::text::{printable, trim_middle};
use autoland_model::timesheet::Timesheet;
use serde::Serialize;

use crate::view::lines::{self, Tone};

pub(super) struct Tracker {
    pub(super) stored: StoredRun,
    /// The fold of the events.
    state: Option<Run>,
    /// That, with the orders that wait for an engine, and the row of the last.
    foreseen: Option<(Run, i64)>,
    pub(super) is_running: bool,
    pub(super) sheet: Timesheet,
    pub(super) lines: Vec<Line>,
    /// The positions of each item's and stage's lines.
    pub(super) lines_of: HashMap<String, Vec<usize>>,
    pub(super) spans: Vec<Span>,
    /// The positions of each item's and stage's spans.
    pub(super) spans_of: HashMap<String, Vec<usize>>,
    open: BTreeMap<JobId, usize>,
}

/// A line of the terminal's.
#[derive(Serialize)]
pub(super) struct Line {
    at: Millis,
    subject: String,
    pub(super) tone: &'static str,
    label: String,
    text: String,
    #[serde(skip)]
    pub(super) detail: String,
}

/// The time for which a job had a slot, on the run's own clock.
#[derive(Serialize)]
pub(super) struct Span {
    #[serde(skip)]
    pub(super) job: JobId,
    /// The worker that had its latest step.
    pub(super) worker: Option<String>,
    /// The agent's name. A check has none.
    pub(super) agent: Option<String>,
    lane: usize,
    subject: String,
    pub(super) step: String,
    start: Millis,
    pub(super) end: Option<Millis>,
}

impl Tracker {
    pub(super) fn new(stored: StoredRun) -> Self {
        Self {
            stored,
            state: None,
            foreseen: None,
            is_running: false,
            sheet: Timesheet::default(),
            lines: Vec::new(),
            lines_of: HashMap::new(),
            spans: Vec::new(),
            spans_of: HashMap::new(),
            open: BTreeMap::new(),
        }
    }

    pub(super) fn run(&self) -> &Run {
        self.foreseen
            .as_ref()
            .map(|(run, _)| run)
            .or(self.state.as_ref())
            .expect("BUG: it has not caught up")
    }

    pub(super) fn has_orders(&self) -> bool {
        self.foreseen.is_some()
    }

    pub(super) fn version(&self) -> String {
        format!("{} {} {}", self.run().events, self.run().last_order, self.is_running)
    }

    pub(super) fn catch_up(&mut self) -> Result<()> {
        self.is_running = self.stored.engine().is_some();
        let (mut records, known) = (Vec::new(), self.state.as_ref().map_or(0, |run| run.events));
        self.stored.read(known, |record| {
            records.push(record);
            Ok(())
        })?;
        records.into_iter().try_for_each(|record| self.apply(record))?;
        let Some(run) = &self.state else { bail!("the journal is empty") };
        self.foreseen = match (self.stored.latest_order(run.last_order)?, self.foreseen.take()) {
            (None, _) => None,
            _ if self.is_running => None,
            (Some(row), Some(seen)) if seen.1 == row && run.events == known => Some(seen),
            (Some(row), _) => Some((self.stored.with_orders(run.clone())?, row)),
        };
        Ok(())
    }

    fn apply(&mut self, record: Record) -> Result<()> {
        let run = match (&mut self.state, &record.event) {
            (Some(run), _) => run,
            (state, Event::RunStarted(charter)) => {
                *state = Some(Run::new((**charter).clone(), record.at));
                return Ok(());
            }
            _ => bail!("the journal does not begin with the start of a run"),
        };
        self.sheet.apply(run, &record);
        for line in lines::lines(run, &record) {
            let tone = match line.tone {
                Tone::Start => "start",
                Tone::Good => "good",
                Tone::Bad => "bad",
                Tone::Plain | Tone::Notice => "plain",
            };
            self.lines_of.entry(line.subject.clone()).or_default().push(self.lines.len());
            let [text, detail] = [(&line.text, 400), (&line.detail, 8000)]
                .map(|(it, most)| printable(&trim_middle(it, most)));
            self.lines.push(Line {
                at: line.at,
                subject: line.subject,
                tone,
                label: line.label,
                text,
                detail,
            });
        }
        let ended = match &record.event {
            Event::AgentEnded { id, .. } | Event::JobEnded { id } | Event::JobSuspended { id } => {
                Vec::from_iter(self.open.remove(id))
            }
            Event::SessionStarted(_) => std::mem::take(&mut self.open).into_values().collect(),
            _ => Vec::new(),
        };
        ended.into_iter().for_each(|at| self.spans[at].end = Some(run.elapsed));
        if let Event::Placed { id, worker } = &record.event
            && let Some(at) = self.open.get(id)
        {
            self.spans[*at].worker = Some(worker.clone());
        }
        if let Event::JobStarted { id, .. } | Event::JobResumed { id } = record.event {
            self.begin_span(id);
        }
        Ok(())
    }

    fn begin_span(&mut self, id: JobId) {
        let run = self.state.as_ref().expect("BUG: a job has a run");
        let job = &run.jobs[&id].job;
        let Some(step) = lines::job_label(job) else { return };
        let agent = match job {
            Job::Agent(call) => Some(call.agent.name.clone()),
            _ => None,
        };
        let subject = match job {
            Job::Command { stage } | Job::Release { stage, .. } => &stage.0,
            job => job.owner().map_or("", |owner| owner.name()),
        };
        let beside = || {
            self.open
                .values()
                .map(|at| &self.spans[*at])
                .filter(|it| it.agent.is_some() == agent.is_some())
        };
        let lane =
            (0..).find(|lane| beside().all(|it| it.lane != *lane)).expect("numbers do not run out");
        self.open.insert(id, self.spans.len());
        self.spans_of.entry(subject.to_owned()).or_default().push(self.spans.len());
        self.spans.push(Span {
            job: id,
            agent,
            lane,
            subject: subject.to_owned(),
            step: step.to_owned(),
            start: run.elapsed,
            end: None,
            worker: None,
        });
    }
}
