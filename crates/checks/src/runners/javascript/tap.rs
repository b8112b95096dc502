//! AVA and node-tap, which print the Test Anything Protocol.

use std::path::Path;
use std::sync::LazyLock;

use autoland_model::check::{Runner, TestResult};
use regex::Regex;

use super::{Framework, Outcomes, id};
use crate::runners::reported::{failed, unloadable};

pub(super) const AVA: Framework = Framework {
    runner: Runner::Ava,
    name: "ava",
    programs: &[("ava", "")],
    options: |report| format!("--tap --no-fail-fast >{report}"),
    unwanted: ("--tap -t --fail-fast --watch -w --verbose -v -u --update-snapshots", ""),
    parse: parse_ava,
    select: |_| None,
};

pub(super) const TAP: Framework = Framework {
    runner: Runner::Tap,
    name: "tap",
    programs: &[("tap", "")],
    options: |report| format!("--reporter=tap --no-bail >{report}"),
    unwanted: ("--bail -b --watch -w", "--reporter -R"),
    parse: parse_tap,
    select: |_| None,
};

/// How much deeper each level of points is.
const INDENT: usize = 4;

static POINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^( *)(ok|not ok) \d+ (?:- )?(.*?)((?: # .*)?)$").expect("a valid pattern")
});

/// One `ok` or `not ok`. Those inside it come first, indented.
struct Point<'a> {
    indent: usize,
    title: &'a str,
    result: TestResult,
}

/// `None` unless there are as many outermost points as the plan says.
fn points(printed: &str) -> Option<Vec<Point<'_>>> {
    let lines: Vec<&str> = printed.lines().collect();
    let plan = |line: &&str| line.strip_prefix("1..")?.split_whitespace().next()?.parse().ok();
    let planned: usize = lines.iter().rev().find_map(plan)?;
    let mut points = Vec::new();
    // Where the lines start that explain the next point of a test.
    let mut start = 0;
    for (at, line) in lines.iter().enumerate() {
        let Some(point) = POINT.captures(line) else { continue };
        let (_, [indent, verdict, title, directive]) = point.extract();
        let is_detail = |line: &&&str| {
            line.is_empty() || line.strip_prefix(indent).is_some_and(|rest| rest.starts_with("  "))
        };
        let end = at + 1 + lines[at + 1..].iter().take_while(is_detail).count();
        let is_skipped = directive.starts_with(" # SKIP") || directive.starts_with(" # TODO");
        let result = match verdict {
            _ if is_skipped => TestResult::Skipped,
            "ok" => TestResult::Passed,
            _ => failed(&lines[start.min(at)..end].join("\n")),
        };
        if indent.len() <= INDENT {
            start = end;
        }
        points.push(Point { indent: indent.len(), title, result });
    }
    (points.iter().filter(|point| point.indent == 0).count() >= planned).then_some(points)
}

fn parse_ava(printed: &str, _: &Path) -> Option<Outcomes> {
    const FILE_FAULTS: [&str; 3] =
        [" exited with a non-zero exit code", "No tests found in ", " exited due to "];
    let points = points(printed)?;
    let is_file_fault = |title: &str| FILE_FAULTS.iter().any(|sign| title.contains(sign));
    let has_file_fault = points.iter().any(|point| is_file_fault(point.title));
    let outcome = |Point { title, result, .. }| {
        // The error that ended a file has a point of its own too, and is no test.
        let is_fault = is_file_fault(title) || (has_file_fault && title.contains("Error"));
        let result = match result {
            TestResult::Failed(reason) if is_fault => unloadable(&reason),
            result => result,
        };
        // AVA puts a part of the file's path first, and which part depends on the other files.
        (title.rsplit(" › ").next().unwrap_or(title).to_owned(), result)
    };
    Some(points.into_iter().filter(|point| point.indent == 0).map(outcome).collect())
}

/// node-tap's outermost points are files, and those just inside them their tests.
fn parse_tap(printed: &str, folder: &Path) -> Option<Outcomes> {
    let (mut outcomes, mut inside) = (Outcomes::new(), Vec::new());
    for point in points(printed)? {
        if point.indent == INDENT {
            inside.push(point);
        } else if point.indent == 0 {
            let has_failure =
                inside.iter().any(|test| matches!(test.result, TestResult::Failed(_)));
            if let (TestResult::Failed(reason), false) = (&point.result, has_failure) {
                outcomes.push((id(folder, point.title, []), unloadable(reason)));
            }
            let tests = inside.drain(..);
            outcomes.extend(tests.map(|test| (id(folder, point.title, [test.title]), test.result)));
        }
    }
    Some(outcomes)
}
