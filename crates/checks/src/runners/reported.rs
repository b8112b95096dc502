//! Runs whose results are in files, to be read once the command has ended.

use std::path::Path;

use autoland_model::check::{Exit, Suite, TestResult};
use serde_json::Value;

use super::{Results, Tests, record};
use crate::excerpt::{self, Excerpt, PER_CHECK};

/// One report's results, or a sentence that says why it has none.
pub(super) type Report = Result<Vec<(String, TestResult)>, String>;

struct Reported<F> {
    output: Excerpt,
    read: F,
}

/// The reader of a run whose reports `read` finds, given the scratch folder and the output.
pub(super) fn reported(
    read: impl FnOnce(&Path, &str) -> Vec<Report> + Send + 'static,
) -> Box<dyn Results> {
    Box::new(Reported { output: Excerpt::new(PER_CHECK), read })
}

impl<F: FnOnce(&Path, &str) -> Vec<Report> + Send> Results for Reported<F> {
    fn read_line(&mut self, line: &str) {
        self.output.push(line);
    }

    fn finish(self: Box<Self>, exit: Exit, scratch: &Path) -> Suite {
        let (mut tests, mut faults) = (Tests::new(), Vec::new());
        let mut output = self.output.finish();
        for report in (self.read)(scratch, &output) {
            match report {
                Ok(results) => results.into_iter().for_each(|(id, it)| record(&mut tests, id, it)),
                Err(fault) => faults.push(fault),
            }
        }
        if !faults.is_empty() {
            output = format!("{output}\n{}", faults.join("\n"));
        }
        // The other reports' results must not pass for the whole.
        if !faults.is_empty() && !tests.is_empty() {
            record(&mut tests, "(suite)".into(), unloadable(&output));
        }
        Suite { exit, tests: Some(tests), output }
    }
}

pub(super) fn failed(reason: &str) -> TestResult {
    TestResult::Failed(excerpt::reason(reason))
}

pub(super) fn unloadable(reason: &str) -> TestResult {
    TestResult::Unloadable(excerpt::reason(reason))
}

/// What `parse` makes of the report that `tool` was to write at `path`.
pub(super) fn read(
    tool: &str,
    path: &Path,
    parse: impl FnOnce(&str) -> Option<Vec<(String, TestResult)>>,
) -> Report {
    let unusable = |reason: &str| format!("The report of {tool} cannot be used: {reason}.");
    let text = crate::report::read(path).map_err(|reason| unusable(&reason))?;
    let text = text.ok_or_else(|| format!("{tool} wrote no report."))?;
    parse(&text).ok_or_else(|| unusable("it is cut short or malformed"))
}

/// Parses what autoland's own reporters write: a line `[id, outcome, output]` for each result, and
/// then `"end"`.
pub(super) fn own_format(text: &str) -> Option<Vec<(String, TestResult)>> {
    let result = |line: &str| {
        let line: Value = serde_json::from_str(line).ok()?;
        let result = match (line[1].as_str()?, line[2].as_str()?) {
            ("pass", _) => TestResult::Passed,
            ("skip", _) => TestResult::Skipped,
            ("fail", output) => failed(output),
            (_, output) => unloadable(output),
        };
        Some((line[0].as_str()?.to_owned(), result))
    };
    text.strip_suffix("\"end\"\n")?.lines().map(result).collect()
}
