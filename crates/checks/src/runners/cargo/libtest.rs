//! One run of libtest, from `running 3 tests` to `test result: ...`.
//!
//! Tests share the stream with libtest, so no single line is believed. The names of the tests, the
//! closing list of failures and the totals must all agree.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use autoland_model::check::TestResult;
use regex::Regex;

use crate::excerpt::{Excerpt, PER_TEST};

/// Not anchored: a test's child process can print in the middle of a line.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"test (\S+|.+? - .*?\(line \d+\)|\[[^\]]*\] \S+)(?: - [a-z ]+)? +\.\.\. ?(\w*)";
    Regex::new(pattern).expect("a valid pattern")
});
static TOTALS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; ";
    Regex::new(pattern).expect("a valid pattern")
});

/// The number of tests in a `running 3 tests` line.
pub(super) fn announced(line: &str) -> Option<usize> {
    let rest = line.strip_prefix("running ")?;
    rest.strip_suffix(" tests").or(rest.strip_suffix(" test"))?.parse().ok()
}

/// The passed, failed and ignored counts in a `test result:` line.
pub(super) fn totals(line: &str) -> Option<[usize; 3]> {
    let (_, counts) = TOTALS.captures(line)?.extract::<3>();
    Some(counts.map(|count| count.parse().unwrap_or(u32::MAX as usize)))
}

#[derive(Default)]
struct Seen {
    ignored: bool,
    failed: bool,
    output: Option<Excerpt>,
}

/// What a line meant to the run.
pub(super) enum Progress {
    Going,
    /// The run ended, and its parts agree.
    Sound,
    /// The run ended, and they do not.
    Inconsistent,
}

pub(super) struct Run {
    expected: usize,
    tests: BTreeMap<String, Seen>,
    /// All tests have run, and libtest is showing what they printed.
    pub(super) is_quoting: bool,
    quoted: Option<String>,
    /// The names under the latest `failures:`, while nothing else has followed them.
    listed: Option<BTreeSet<String>>,
}

impl Run {
    pub(super) fn new(expected: usize) -> Self {
        Self { expected, tests: BTreeMap::new(), is_quoting: false, quoted: None, listed: None }
    }

    /// Takes a line. What is kept of it comes out of `room`; with no room left, nothing new is.
    pub(super) fn read_line(&mut self, line: &str, room: &mut Room) -> Progress {
        if let Some([passed, failed, ignored]) = totals(line)
            && passed.saturating_add(failed).saturating_add(ignored) == self.expected
        {
            if self.agrees_with(failed, ignored) {
                return Progress::Sound;
            }
            // Among quoted output these are some other run's totals, and the real ones will come.
            if !self.is_quoting {
                return Progress::Inconsistent;
            }
        }
        if matches!(line, "failures:" | "successes:") && self.tests.len() >= self.expected {
            self.is_quoting = true;
            self.listed = Some(BTreeSet::new());
        } else if self.is_quoting {
            self.read_quoted(line, room);
        } else {
            for (_, [name, word]) in RESULT.captures_iter(line).map(|found| found.extract()) {
                if self.tests.contains_key(name) || room.take_for_name(name.len()) {
                    let seen = self.tests.entry(name.to_owned()).or_default();
                    seen.failed |= word.starts_with("FAILED");
                    seen.ignored |= word.starts_with("ignored");
                }
            }
        }
        Progress::Going
    }

    fn read_quoted(&mut self, line: &str, room: &mut Room) {
        let known = |name: &&str| self.tests.contains_key(*name);
        if let Some(listed) = &mut self.listed {
            if let Some(name) = line.strip_prefix("    ").filter(known) {
                listed.insert(name.to_owned());
                return;
            } else if line.is_empty() {
                return;
            }
        }
        self.listed = None;
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        if let Some(name) = heading.filter(known) {
            self.quoted = Some(name.to_owned());
        } else if let Some(seen) = self.quoted.as_ref().and_then(|name| self.tests.get_mut(name))
            && !line.starts_with("note: run with `RUST_BACKTRACE=1`")
            && (seen.output.is_some() || room.take_for_output())
        {
            seen.output.get_or_insert_with(|| Excerpt::new(PER_TEST)).push(line);
        }
    }

    fn agrees_with(&mut self, failed: usize, ignored: usize) -> bool {
        if self.tests.len() > self.expected {
            // Libraries such as trybuild print lines of the same shape, with files for names.
            let is_doctest = |name: &str| name.contains("(line ");
            self.tests.retain(|name, _| is_doctest(name) || !name.contains(['/', '.']));
        }
        let listed = self.listed.as_ref().filter(|_| failed > 0);
        let is_listed = |name: &String| listed.is_some_and(|names| names.contains(name));
        let agrees = self.tests.len() == self.expected
            && self.tests.keys().filter(|name| is_listed(name)).count() == failed
            && self.tests.iter().all(|(name, seen)| !seen.failed || is_listed(name))
            && self.tests.values().filter(|seen| seen.ignored).count() == ignored;
        if agrees {
            self.tests.iter_mut().for_each(|(name, seen)| seen.failed = is_listed(name));
        }
        agrees
    }

    /// Each test's result. Its passes mean something only if the run ended `Sound`.
    pub(super) fn results(self) -> impl Iterator<Item = (String, TestResult)> {
        self.tests.into_iter().map(|(name, seen)| match seen {
            Seen { failed: true, output, .. } => {
                (name, TestResult::Failed(output.map(Excerpt::finish).unwrap_or_default()))
            }
            Seen { ignored: true, .. } => (name, TestResult::Skipped),
            _ => (name, TestResult::Passed),
        })
    }
}

/// The memory left for one check's results. Output has its own share, so that it cannot crowd out
/// names.
pub(super) struct Room {
    name_bytes: usize,
    outputs: usize,
}

impl Room {
    pub(super) fn new() -> Self {
        Self { name_bytes: 64 << 20, outputs: 2_000 }
    }

    pub(super) fn take_for_name(&mut self, length: usize) -> bool {
        const OVERHEAD: usize = 200;
        self.name_bytes = self.name_bytes.saturating_sub(length + OVERHEAD);
        self.name_bytes > 0
    }

    fn take_for_output(&mut self) -> bool {
        self.outputs = self.outputs.saturating_sub(1);
        self.outputs > 0
    }
}
