//! pytest's JUnit reports, as results under pytest's own ids.

use std::collections::BTreeMap;
use std::path::Path;

use autoland_model::check::{Exit, Suite, TestResult};

use crate::excerpt::{Excerpt, PER_CHECK};
use crate::junit::{self, Case};
use crate::runners::{Results, record};

const NO_TESTS: Exit = Exit::Code(5);

/// What tells the report of a script's second or later pytest command from the first.
pub(super) fn suffix(position: usize) -> String {
    if position == 0 { String::new() } else { format!(".{position}") }
}

pub(super) struct Report {
    output: Excerpt,
    runs: usize,
}

impl Report {
    pub(super) fn new(runs: usize) -> Self {
        Self { output: Excerpt::new(PER_CHECK), runs: runs.max(1) }
    }
}

impl Results for Report {
    fn read_line(&mut self, line: &str) {
        // This line names a scratch folder, and would make equal failures look different.
        if !line.contains("- generated xml file: ") {
            self.output.push(line);
        }
    }

    fn finish(mut self: Box<Self>, exit: Exit, scratch: &Path) -> Suite {
        let mut tests = BTreeMap::new();
        for position in 0..self.runs {
            let mut path = junit::path(scratch).into_os_string();
            path.push(suffix(position));
            match junit::read(path.as_ref()) {
                Ok(Some(cases)) => {
                    for (id, result) in cases.iter().map(identify) {
                        record(&mut tests, id, result);
                    }
                }
                Ok(None) => self.output.push("pytest wrote no report."),
                Err(reason) => self.output.push(&reason),
            }
        }
        if exit == NO_TESTS {
            self.output.push("pytest found no tests.");
        }
        Suite { exit, tests: Some(tests), output: self.output.finish() }
    }
}

fn identify(case: &Case) -> (String, TestResult) {
    // pytest leaves a case without a name for a test that stopped the whole session.
    if case.name.is_empty() {
        let reason = "pytest was stopped in the middle of a test, and ran none after it.";
        return ("(session)".into(), TestResult::Unloadable(reason.into()));
    }
    let module = case.file.strip_suffix(".py").unwrap_or(&case.file).replace('/', ".");
    if case.class.is_empty() {
        let id = if case.name == module { &case.file } else { &case.name };
        return match case.result() {
            TestResult::Failed(reason) => (id.clone(), TestResult::Unloadable(reason)),
            result => (id.clone(), result),
        };
    }
    let own_classes = case.class.strip_prefix(&module).filter(|_| !module.is_empty());
    let (file, classes) = match own_classes.filter(|it| it.is_empty() || it.starts_with('.')) {
        Some(classes) => (case.file.clone(), classes),
        // `file` is where the function was defined, which for an inherited test is another module.
        None => {
            let mut dots = case.class.match_indices('.').map(|(at, _)| at);
            let end = dots.find(|at| case.class[at + 1..].starts_with(char::is_uppercase));
            let (module, classes) = case.class.split_at(end.unwrap_or(case.class.len()));
            (format!("{}.py", module.replace('.', "/")), classes)
        }
    };
    let id = format!("{file}{}::{}", classes.replace('.', "::"), case.name);
    match case.result() {
        // A class can fail to be collected just as a file can.
        TestResult::Failed(reason) if reason.starts_with("collection failure") => {
            (id, TestResult::Unloadable(reason))
        }
        result => (id, result),
    }
}
