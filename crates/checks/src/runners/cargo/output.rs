//! The whole output of `cargo test`: the build, then one binary after another.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use autoland_model::check::{Exit, Suite, TestResult};
use regex::Regex;

use super::libtest::{self, Progress, Room, Run};
use super::target::Target;
use crate::excerpt::{Excerpt, PER_CHECK, PER_TEST};
use crate::runners::{Results, record};
use crate::tree::{file_name, is_one_of};

/// Not anchored at the start: a binary that dies leaves its last line unfinished.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:     Running .* \((.+)\)|   Doc-tests (\S+))$").expect("a valid pattern")
});

const PROGRESS: &str = "Adding Blocking Checking Compiling Downloaded Downloading Finished Fresh \
    Locking Updating";

pub(super) struct Output {
    /// Built and not yet started. Each starts once, so a test cannot announce one again.
    waiting: HashMap<String, Target>,
    current: Option<Binary>,
    tests: BTreeMap<String, TestResult>,
    room: Room,
    log: Excerpt,
    in_warning: bool,
}

/// The binary that is running.
struct Binary {
    target: Target,
    run: Option<Run>,
    has_run: bool,
    results: Vec<(String, TestResult)>,
    /// Why its passes are not to be believed.
    fault: Option<&'static str>,
    /// Cargo said that it exited with a failure.
    failed: bool,
    log: Excerpt,
}

impl Output {
    pub(super) fn new() -> Self {
        Self {
            waiting: HashMap::new(),
            current: None,
            tests: BTreeMap::new(),
            room: Room::new(),
            log: Excerpt::new(PER_CHECK),
            in_warning: false,
        }
    }

    fn start(&mut self, line: &str) -> Option<()> {
        let heading = HEADING.captures(line)?;
        let target = self.waiting.remove(file_name(heading.get(1).or(heading.get(2))?.as_str()))?;
        self.end_binary();
        self.current = Some(Binary {
            target,
            run: None,
            has_run: false,
            results: Vec::new(),
            fault: None,
            failed: false,
            log: Excerpt::new(PER_TEST),
        });
        Some(())
    }

    fn end_binary(&mut self) {
        for (id, result) in self.current.take().into_iter().flat_map(Binary::finish) {
            if let TestResult::Unloadable(reason) = &result {
                self.log.push(&format!("{id}: {}", reason.lines().next().unwrap_or_default()));
            }
            record(&mut self.tests, id, result);
        }
    }

    /// Whether a line from outside the tests is progress or part of a warning.
    fn is_noise(&mut self, line: &str) -> bool {
        let goes_on = line.starts_with(|c: char| c == ' ' || c.is_ascii_digit())
            || ["...", "note:", "help:"].iter().any(|start| line.starts_with(start));
        let was_in_warning = self.in_warning;
        self.in_warning = line.starts_with("warning") || (was_in_warning && goes_on);
        let first_word = line.split_whitespace().next().unwrap_or_default();
        self.in_warning
            || (was_in_warning && line.is_empty())
            || (line.starts_with(' ') && is_one_of(first_word, PROGRESS))
    }
}

impl Results for Output {
    fn read_line(&mut self, line: &str) {
        let run = self.current.as_ref().and_then(|binary| binary.run.as_ref());
        let (in_run, is_quoting) = (run.is_some(), run.is_some_and(|run| run.is_quoting));
        if !in_run && line.starts_with(r#"{"reason":""#) {
            if let Some((name, target)) = Target::from_message(line)
                && self.room.take_for_name(name.len() + target.id.len())
            {
                self.waiting.insert(name, target);
            }
            return;
        }
        if !is_quoting && self.start(line).is_some() {
            return;
        }
        let is_routine = match in_run {
            true => !is_quoting && (line.is_empty() || line.ends_with(" ... ok")),
            false => self.is_noise(line) || libtest::announced(line).is_some(),
        };
        let is_spacing = !in_run && self.current.is_some() && line.is_empty();
        if !is_routine && !is_spacing && !line.starts_with("test result: ok.") {
            self.log.push(line);
        }
        if let Some(binary) = &mut self.current {
            binary.read_line(line, &mut self.room);
        }
    }

    fn finish(mut self: Box<Self>, exit: Exit, _: &Path) -> Suite {
        if let (Some(binary), Exit::Signal(_) | Exit::TimedOut) = (&mut self.current, exit) {
            // Cargo did not live to judge it.
            binary.failed |= binary.target.has_own_harness;
        }
        self.end_binary();
        Suite { exit, tests: Some(self.tests), output: self.log.finish() }
    }
}

impl Binary {
    fn read_line(&mut self, line: &str, room: &mut Room) {
        if !line.is_empty() && !line.ends_with(" ... ok") {
            self.log.push(line);
        }
        let Some(run) = &mut self.run else {
            let announced = libtest::announced(line);
            // Doctests come in two runs: those merged into one program, and the rest.
            let may_run = self.target.is_doc || self.target.has_own_harness || !self.has_run;
            if libtest::totals(line).is_some() || (announced.is_some() && !may_run) {
                self.fault = Some("It printed more results after its totals.");
            }
            self.run = announced.map(Run::new);
            self.failed |= ["error: test failed, to rerun", "error: doctest failed, to rerun"]
                .iter()
                .any(|verdict| line.contains(verdict));
            return;
        };
        match run.read_line(line, room) {
            Progress::Going => return,
            Progress::Sound => {}
            Progress::Inconsistent => self.fault = Some("Its results do not add up to its totals."),
        }
        self.end_run();
    }

    fn end_run(&mut self) {
        self.has_run = true;
        self.results.extend(self.run.take().into_iter().flat_map(Run::results));
    }

    fn finish(mut self) -> Vec<(String, TestResult)> {
        let is_failure =
            |(_, result): &(String, TestResult)| matches!(result, TestResult::Failed(_));
        if self.target.has_own_harness && !self.has_run && self.run.is_none() {
            let failure = self.failed.then(|| TestResult::Failed(self.log.finish()));
            return vec![(self.target.id, failure.unwrap_or(TestResult::Passed))];
        } else if self.run.is_some() || !self.has_run {
            self.end_run();
            self.fault = Some("It ended before it had reported all its tests.");
        } else if self.failed && !self.results.iter().any(is_failure) {
            self.fault = Some("It failed, though none of its tests did.");
        }
        let mut results = if self.target.is_doc { by_item(self.results) } else { self.results };
        results.retain(|entry| self.fault.is_none() || is_failure(entry));
        for (name, _) in &mut results {
            *name = format!("{}::{name}", self.target.id);
        }
        if let Some(fault) = self.fault {
            let reason = format!("{fault}\n{}", self.log.finish());
            results.push((self.target.id, TestResult::Unloadable(reason)));
        }
        results
    }
}

/// Renames doctests from `src/lib.rs - add (line 7)` to `add`, `add#2` and so on, which survive
/// edits elsewhere in the file.
fn by_item(results: Vec<(String, TestResult)>) -> Vec<(String, TestResult)> {
    let mut items = BTreeMap::<String, Vec<_>>::new();
    for (name, result) in results {
        let (place, line) = name.rsplit_once("(line ").unwrap_or((&name, ""));
        let (file, item) = place.split_once(" - ").unwrap_or(("", place));
        let line: Option<usize> = line.trim_end_matches(')').parse().ok();
        // Ignored ones are numbered last, so that adding one renames no test that runs.
        let order = (result == TestResult::Skipped, file.to_owned(), line);
        let item = if item.trim().is_empty() { "crate" } else { item.trim() };
        items.entry(item.to_owned()).or_default().push((order, result));
    }
    let mut renamed = Vec::new();
    for (item, mut examples) in items {
        examples.sort_by(|a, b| a.0.cmp(&b.0));
        for (number, (_, result)) in (1..).zip(examples) {
            renamed.push((
                if number == 1 { item.clone() } else { format!("{item}#{number}") },
                result,
            ));
        }
    }
    renamed
}
