//! Checks, their results, and what a changed file means to them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A command that the engine runs on every tree before it lands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// Unique within a run.
    pub name: String,
    /// The folder to run in, relative to the repository's root; empty for the root.
    pub dir: String,
    /// The shell command that the engine runs.
    pub run: String,
    /// The command as a person or an agent would type it in `dir`.
    pub by_hand: String,
    /// The shell commands that `run` led to when it was detected: a package's scripts, a recipe.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leads_to: Vec<String>,
    /// Whether its failure can show that a test is red.
    pub kind: CheckKind,
    /// Which runner's conventions and output to expect.
    pub runner: Runner,
}

/// What a check's result is evidence of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    /// It runs tests.
    Test,
    /// It builds, lints or checks types.
    Lint,
}

/// The test runner behind a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runner {
    /// `cargo test`.
    Cargo,
    /// `cargo nextest run`.
    Nextest,
    /// pytest.
    Pytest,
    /// Python's unittest.
    Unittest,
    /// Vitest.
    Vitest,
    /// Jest.
    Jest,
    /// Playwright Test.
    Playwright,
    /// `node --test`.
    NodeTest,
    /// Mocha.
    Mocha,
    /// AVA.
    Ava,
    /// node-tap.
    Tap,
    /// A script of a `package.json`, which may start any of the JavaScript runners, or none.
    PackageScript,
    /// `go test`.
    Go,
    /// Maven, with Surefire.
    Maven,
    /// Gradle.
    Gradle,
    /// `swift test`.
    Swift,
    /// `xcodebuild test`.
    Xcodebuild,
    /// Any command: JUnit XML if it writes some, and otherwise its exit code.
    Other,
}

impl Runner {
    /// Whether `exit` is this runner's way of saying that the project has no tests.
    pub(crate) fn means_no_tests(self, exit: Exit) -> bool {
        matches!(self, Self::Pytest | Self::Unittest) && exit == Exit::Code(5)
    }

    /// Whether the test `name` can be one that the red step wrote. Doctests belong to the source.
    pub(crate) fn is_written_in_red(self, name: &str) -> bool {
        self != Self::Cargo
            || !name.split("::").next().is_some_and(|target| target.ends_with("/doc"))
    }

    /// Whether the code under test can make a test count as skipped.
    pub(crate) fn can_skip_at_run_time(self) -> bool {
        self != Self::Cargo
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// By itself, with this code.
    Code(i32),
    /// By this signal, which autoland did not send.
    Signal(i32),
    /// autoland ended it at its time limit.
    TimedOut,
}

impl Exit {
    /// Whether the code was 0.
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
        }
    }
}

/// One test's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestResult {
    /// It ran and passed.
    Passed,
    /// It was skipped, ignored or expected to fail.
    Skipped,
    /// It failed, with this trimmed output.
    Failed(String),
    /// Not a test but a file of tests that could not be loaded, with the trimmed reason.
    Unloadable(String),
}

impl TestResult {
    /// Its output, if it failed or did not load.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Failed(output) | Self::Unloadable(output) => Some(output),
            Self::Passed | Self::Skipped => None,
        }
    }
}

/// One run of one check on one tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suite {
    /// How the command ended.
    pub exit: Exit,
    /// Results by test id. `None` where only the exit code is known; empty where results were
    /// due and none came.
    pub tests: Option<BTreeMap<String, TestResult>>,
    /// The part of the command's output that explains a failure, trimmed. Where only the exit code
    /// is known, trimming spares each line that [`is_finding`], up to a bound.
    pub output: String,
}

/// Follows a count, on the line of [`Suite::output`] that stands for the findings past the bound.
pub const MORE_FINDINGS: &str = " more findings left out";

/// Whether a line of a check's output looks like a complaint: it names a place, or a fault.
pub fn is_finding(line: &str) -> bool {
    let lower = line.to_lowercase();
    line.split(':').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        || ["error", "warn", "fail", "would reformat"].iter().any(|word| lower.contains(word))
}

/// Which sides of a project one changed file touches. A lock file touches none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Touch {
    /// Test material changed: tests, fixtures, runner configuration or inline test modules.
    pub tests: bool,
    /// The test change is more than new tests beside the old: it could weaken an existing one.
    pub alters_tests: bool,
    /// Something changed that is neither test material nor what a check invokes.
    pub source: bool,
    /// What a check invokes changed: its script, a Makefile.
    pub harness: bool,
    /// The file is prose or a picture, not code.
    pub document: bool,
}
