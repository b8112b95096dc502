//! Any command: its JUnit report if it writes one, and otherwise its exit code.

use std::collections::BTreeMap;
use std::path::Path;

use autoland_model::check::{Check, Exit, Suite, TestResult};

use super::{Adapter, Results, record};
use crate::excerpt::{Excerpt, PER_CHECK};
use crate::junit::{self, Case};

pub(super) struct Other;

impl Adapter for Other {
    fn name(&self) -> &'static str {
        "command"
    }

    fn results(&self, check: &Check) -> Box<dyn Results> {
        let report_is_due = check.run.contains(junit::VARIABLE);
        Box::new(Report { output: Excerpt::new(PER_CHECK), report_is_due })
    }
}

struct Report {
    output: Excerpt,
    report_is_due: bool,
}

impl Results for Report {
    fn read_line(&mut self, line: &str) {
        self.output.push(line);
    }

    fn finish(mut self: Box<Self>, exit: Exit, scratch: &Path) -> Suite {
        let mut tests = BTreeMap::new();
        match junit::read(&junit::path(scratch)) {
            Ok(Some(cases)) => {
                for (id, result) in cases.iter().map(identify) {
                    record(&mut tests, id, result);
                }
            }
            Ok(None) if self.report_is_due => {
                self.output.push("The command wrote no JUnit report to $AUTOLAND_JUNIT.");
            }
            Ok(None) => return Suite { exit, tests: None, output: self.output.finish() },
            Err(reason) => self.output.push(&reason),
        }
        Suite { exit, tests: Some(tests), output: self.output.finish() }
    }
}

fn identify(case: &Case) -> (String, TestResult) {
    // `node --test` gives every case the class `test`.
    let group = if matches!(&*case.class, "" | "test") { &case.suite } else { &case.class };
    match (&**group, &*case.name, case.result()) {
        ("", "", TestResult::Failed(reason)) => ("(suite)".into(), TestResult::Unloadable(reason)),
        (group, "", TestResult::Failed(reason)) => (group.into(), TestResult::Unloadable(reason)),
        ("", name, result) => (name.into(), result),
        (group, name, result) => (format!("{group}::{name}"), result),
    }
}
