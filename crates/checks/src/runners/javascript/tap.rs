//! AVA and node-tap, which print the Test Anything Protocol.

use std::path::Path;
use std::sync::LazyLock;

use autoland_model::check::{Runner, TestResult};
use regex::Regex;

use super::{Framework, Outcomes};
use crate::runners::reported::{failed, unloadable};

pub(super) const AVA: Framework = Framework {
    runner: Runner::Ava,
    name: "ava",
    programs: &[("ava", "")],
    options: |report| format!("--tap --no-fail-fast >{report}"),
    unwanted: ("--tap -t --fail-fast --watch -w --verbose -v -u --update-snapshots", ""),
    parse,
    select: |_| None,
};

/// Its outermost results are whole files.
pub(super) const TAP: Framework = Framework {
    runner: Runner::Tap,
    name: "tap",
    programs: &[("tap", "")],
    options: |report| format!("--reporter=tap --no-bail >{report}"),
    unwanted: ("--bail -b --watch -w", "--reporter -R"),
    parse,
    select: |_| None,
};

static POINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(ok|not ok) \d+ (?:- )?(.*?)((?: # .*)?)$").expect("a valid pattern")
});

/// What AVA says in place of a title when a whole file went wrong.
const FILE_FAULTS: [&str; 3] =
    [" exited with a non-zero exit code", "No tests found in ", " exited due to "];

fn parse(printed: &str, _: &Path) -> Option<Outcomes> {
    let lines: Vec<&str> = printed.lines().collect();
    let planned: usize = lines
        .iter()
        .rev()
        .find_map(|line| line.strip_prefix("1..")?.split_whitespace().next()?.parse().ok())?;
    let mut outcomes = Outcomes::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(point) = POINT.captures(line) else { continue };
        let (_, [verdict, title, directive]) = point.extract();
        let details = lines[at + 1..].iter().take_while(|line| line.starts_with(' '));
        let reason =
            || [line].into_iter().chain(details.clone()).copied().collect::<Vec<_>>().join("\n");
        let result = match verdict {
            _ if directive.starts_with(" # SKIP") || directive.starts_with(" # TODO") => {
                TestResult::Skipped
            }
            "ok" => TestResult::Passed,
            _ if FILE_FAULTS.iter().any(|sign| title.contains(sign)) => unloadable(&reason()),
            _ => failed(&reason()),
        };
        // AVA puts a part of the file's path first, and which part depends on the other files.
        outcomes.push((title.rsplit(" › ").next()?.to_owned(), result));
    }
    // An error outside any test is a result that the plan does not count, and no test.
    if outcomes.iter().any(|(_, result)| matches!(result, TestResult::Unloadable(_))) {
        for (title, result) in &mut outcomes {
            if let (TestResult::Failed(reason), true) = (&result, title.contains("Error")) {
                *result = unloadable(reason);
            }
        }
    }
    (outcomes.len() >= planned).then_some(outcomes)
}
