//! Shows a run as it goes: redrawn lines on a terminal, plain ones elsewhere, or JSON.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use autoland_engine::Observer;
use autoland_model::event::Record;
use autoland_model::ids::{JobId, Owner};
use autoland_model::job::Job;
use autoland_model::run::Run;
use autoland_model::task::Phase;
use autoland_model::text::one_line;
use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use super::lines::{self, Line, Tone};
use super::{cost, padded, quotas, span};
use crate::ui::{Ui, fitted};

const TICK: Duration = Duration::from_millis(120);

pub(crate) struct Display<'a> {
    ui: &'a Ui,
    board: Option<Mutex<Board>>,
}

impl<'a> Display<'a> {
    pub(crate) fn new(ui: &'a Ui) -> Self {
        Self { ui, board: ui.is_live().then(|| Mutex::new(Board::new())) }
    }

    fn with_board(&self, change: impl FnOnce(&mut Board)) {
        if let Some(Ok(mut board)) = self.board.as_ref().map(Mutex::lock) {
            change(&mut board);
        }
    }
}

impl Observer for Display<'_> {
    fn events(&self, run: &Run, records: &[Record]) {
        for record in records {
            self.ui.json(record);
            for line in lines::lines(run, record) {
                if self.board.is_none() {
                    self.ui.say(&line.render());
                } else if line.tone != Tone::Start {
                    self.with_board(|board| board.print(&line));
                }
            }
        }
        self.with_board(|board| board.show(run));
    }

    fn activity(&self, id: JobId, line: &str) {
        self.with_board(|board| {
            for row in board.rows.values().filter(|row| row.jobs.contains(&id)) {
                row.tell(line);
            }
        });
    }
}

/// The part of the screen that is redrawn: a row for each piece of work, and the total.
struct Board {
    lines: MultiProgress,
    total: ProgressBar,
    rows: BTreeMap<String, Row>,
}

struct Row {
    bar: ProgressBar,
    label: String,
    jobs: Vec<JobId>,
    /// The workers that have them, if any do.
    place: String,
}

impl Row {
    /// The name goes into the message, which is the one part that is cut to the terminal's width.
    fn tell(&self, doing: &str) {
        self.bar.set_message(format!(
            "{}  {}{}",
            self.bar.prefix(),
            self.place,
            style(doing).dim()
        ));
    }
}

/// What a row should show.
struct Wanted {
    label: String,
    jobs: Vec<JobId>,
    /// What to say until a step says what it is doing.
    doing: &'static str,
}

fn look(template: &str) -> ProgressStyle {
    let time = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = out.write_str(&span(i64::try_from(state.elapsed().as_millis()).unwrap_or(0)));
    };
    ProgressStyle::with_template(template)
        .expect("the templates are fixed")
        .with_key("time", time)
        .progress_chars("━╸─")
}

impl Board {
    fn new() -> Self {
        let lines = MultiProgress::with_draw_target(ProgressDrawTarget::stdout());
        let total = lines.add(
            ProgressBar::new(0)
                .with_style(look("\n{bar:24.green/dim}  {prefix}  {time:.dim}  {wide_msg:.dim}")),
        );
        total.enable_steady_tick(TICK);
        Self { lines, total, rows: BTreeMap::new() }
    }

    /// A line that wraps breaks the columns, which is worth it only for trouble, or where so
    /// little fits that it would say nothing. `autoland log` has each one whole.
    fn print(&self, line: &Line) {
        let columns = usize::from(console::Term::stdout().size().1);
        let text = line.render();
        let rows = match line.tone {
            _ if columns < 72 && line.tone != Tone::Notice => {
                fitted(&Vec::from_iter(text.split_whitespace()).join(" "))
            }
            Tone::Bad | Tone::Notice => fitted(&text),
            _ => vec![console::truncate_str(&text, columns, "…").into_owned()],
        };
        rows.iter().for_each(|row| _ = self.lines.println(row));
    }

    fn show(&mut self, run: &Run) {
        let mut wanted = wanted_rows(run);
        self.rows.retain(|name, row| {
            let stays = wanted.contains_key(name);
            if !stays {
                row.bar.finish_and_clear();
                self.lines.remove(&row.bar);
            }
            stays
        });
        while let Some((name, Wanted { label, jobs, doing })) = wanted.pop_first() {
            let row = self.rows.entry(name.clone()).or_insert_with(|| {
                let bar = ProgressBar::new_spinner()
                    .with_style(look("{spinner:.cyan} {time:>6.dim}  {wide_msg}"));
                let bar = self.lines.insert_before(&self.total, bar);
                bar.enable_steady_tick(TICK);
                Row { bar, label: String::new(), jobs: Vec::new(), place: String::new() }
            });
            let workers = jobs.iter().filter_map(|id| run.jobs[id].worker.as_ref());
            let place: String = workers.map(|name| format!("@{}  ", one_line(name, 40))).collect();
            if std::mem::replace(&mut row.place, place) != row.place {
                row.tell(doing);
            }
            if row.label != label || row.jobs != jobs {
                // On a narrow terminal, a long id would leave no room for what it is doing.
                let room = (usize::from(console::Term::stdout().size().1) / 3).min(40);
                let name = padded(&one_line(&name, room), lines::subject_width(run).min(room));
                row.bar.set_prefix(format!(
                    "{}  {}",
                    style(name).bold(),
                    style(padded(&label, 8)).cyan()
                ));
                row.tell(doing);
                row.bar.reset_elapsed();
                (row.label, row.jobs) = (label, jobs);
            }
        }
        let (landed, all) = (run.board.landed(), run.board.items().len());
        self.total.set_length(all.max(1) as u64);
        self.total.set_position(landed as u64);
        self.total.set_prefix(if all == 0 {
            "starting".to_owned()
        } else {
            format!("{landed} of {all} landed")
        });
        let budget =
            run.settings().max_cost.map(|limit| format!(" of ${limit:.2}")).unwrap_or_default();
        self.total.set_message(if run.spend.calls == 0 {
            String::new()
        } else {
            [vec![format!("{}{budget}", cost(&run.spend))], quotas(&run.quotas)].concat().join(", ")
        });
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.rows
            .values()
            .map(|row| &row.bar)
            .chain([&self.total])
            .for_each(ProgressBar::finish_and_clear);
    }
}

fn wanted_rows(run: &Run) -> BTreeMap<String, Wanted> {
    let mut rows = BTreeMap::new();
    for owner in &run.open {
        let serving = run.running().filter(|(_, job)| run.serves(job, owner));
        let jobs: Vec<JobId> = serving.map(|(id, _)| id).collect();
        let doing = match (run.task(owner).phase, jobs.is_empty()) {
            (Phase::Blocked, _) => "waits for your answer: autoland inbox",
            (Phase::Queued, true) if run.queue.has_merged(owner) => "waits for the work below it",
            _ if run.queue.held.contains(owner) => "waits for work that it conflicts with",
            (Phase::Queued, true) => "waits to be merged",
            (Phase::Queued, false) => "checking the merged tree",
            (Phase::Claim | Phase::Proposed, _) => "on the forge",
            (_, true) => "waits for a slot",
            (Phase::ProveRed, _) => "running the tests without the change",
            (Phase::Check, _) if matches!(owner, Owner::Stage(_)) => "the engine is at work",
            (Phase::Check, _) => "running the checks",
            _ => "thinking",
        };
        rows.insert(
            Owner::name(owner).to_owned(),
            Wanted { label: run.task(owner).phase.label().into(), jobs, doing },
        );
    }
    for (id, job) in run.running() {
        let (name, label, doing) = match job {
            Job::Survey => {
                (run.charter.branch.clone(), "checks", "running the checks as they stand")
            }
            Job::Pick { stage, waits: true } => {
                (stage.0.clone(), "idle", "waits for work to become ready")
            }
            Job::Command { stage } => (stage.0.clone(), "run", ""),
            Job::Release { stage, step } => (stage.0.clone(), step.label(), ""),
            _ => continue,
        };
        rows.insert(name, Wanted { label: label.into(), jobs: vec![id], doing });
    }
    rows
}
