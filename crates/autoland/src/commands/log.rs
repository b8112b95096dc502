//! `log`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use anyhow::Result;
use autoland_engine::runs::{POLL, StoredRun};
use autoland_engine::{Machine, Refusal};
use autoland_model::event::{Event, Record};
use autoland_model::ids::JobId;
use autoland_model::job::Job;
use autoland_model::problem::suggestion;
use autoland_model::run::Run;
use autoland_model::text::one_line;
use console::style;

use crate::cli::LogArgs;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{indented, lines};

const INDENT: usize = 10;

pub(super) fn log(ui: &Ui, machine: &Machine, args: &LogArgs) -> Result<Exit> {
    let stored = StoredRun::open(machine, args.which.run.as_deref())?;
    if let Some(name) = &args.item {
        require(&stored.state()?, name)?;
    }
    let mut printer = Printer {
        ui,
        stored: &stored,
        only: args.item.as_deref(),
        tailing: BTreeMap::new(),
        is_read: true,
    };
    let (mut run, mut last) = (None, 0);
    loop {
        // Asked first, so that the last read has everything that the engine wrote.
        let goes_on = args.follow && stored.engine().is_some();
        last = stored.follow(&mut run, last, |run, record| printer.event(run, record))?;
        printer
            .tailing
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|id| printer.activity(id))?;
        if !goes_on || !printer.is_read {
            return Ok(Exit::Done);
        }
        std::thread::sleep(POLL);
    }
}

fn require(run: &Run, name: &str) -> Result<()> {
    let items = run.board.items().iter().map(|item| item.spec.id.as_str());
    let known: Vec<&str> = items.chain(run.visits.keys().map(|key| key.0.as_str())).collect();
    match known.contains(&name) {
        true => Ok(()),
        false => Err(Refusal::error(
            format!("there is no item or stage `{name}`"),
            suggestion(name, known).unwrap_or_default(),
        )),
    }
}

struct Printer<'a> {
    ui: &'a Ui,
    stored: &'a StoredRun,
    only: Option<&'a str>,
    /// The open steps of the one item, and how much of each one's activity has been printed.
    tailing: BTreeMap<JobId, u64>,
    is_read: bool,
}

impl Printer<'_> {
    fn event(&mut self, run: &Run, record: &Record) -> Result<()> {
        let mut lines = lines::lines(run, record).into_iter();
        let Some(only) = self.only else {
            self.is_read &= self.ui.json(record) && lines.all(|line| self.ui.say(&line.render()));
            return Ok(());
        };
        if let Event::JobEnded { id } = &record.event
            && self.tailing.contains_key(id)
        {
            self.activity(*id)?;
            self.tailing.remove(id);
            let prompt = self.stored.first_step(*id).prompt;
            if prompt.exists() {
                self.ui.say(
                    &style(format!(
                        "{:INDENT$}(its prompt: {})",
                        "",
                        one_line(&prompt.to_string_lossy(), 400)
                    ))
                    .dim()
                    .to_string(),
                );
            }
        }
        let Some(line) = lines.find(|line| line.subject == only) else { return Ok(()) };
        self.is_read &= self.ui.json(record) && self.ui.say(&line.render());
        if !line.detail.is_empty() {
            self.ui.say(&indented(&line.detail, INDENT));
        }
        if let Event::JobStarted { id, job: Job::Agent(_) | Job::Command { .. } } = &record.event {
            self.tailing.insert(*id, 0);
        }
        Ok(())
    }

    fn activity(&mut self, id: JobId) -> Result<()> {
        let files = self.stored.first_step(id);
        let Ok(mut file) = std::fs::File::open(&files.activity).map(BufReader::new) else {
            return Ok(());
        };
        let printed = self.tailing.entry(id).or_default();
        file.seek(SeekFrom::Start(*printed))?;
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            *printed += line.len() as u64;
            self.is_read &= self
                .ui
                .say(&style(indented(&String::from_utf8_lossy(&line), INDENT)).dim().to_string());
            line.clear();
        }
        Ok(())
    }
}
