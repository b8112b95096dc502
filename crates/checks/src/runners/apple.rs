//! `swift test` and `xcodebuild test`, which print the lines of XCTest and Swift Testing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use autoland_model::check::{Check, Exit, Suite, TestResult};
use regex::Regex;

use super::reported::{failed, unloadable};
use super::{Adapter, Results, Tests, find_symptom, record};
use crate::env::{Env, find_program};
use crate::excerpt::{Excerpt, PER_CHECK, PER_TEST};
use crate::project;
use crate::shell::{self, Command};
use crate::tree::{self, Tree};

/// `Test Case '-[Module.Class name]' passed` on a Mac, `Test Case 'Class.name' passed` elsewhere,
/// and `Test case 'Class.name()' passed on 'device'` when Xcode runs tests in parallel.
static XCTEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Test [Cc]ase '(.+?)' (started|passed|failed|skipped)").expect("a valid pattern")
});
/// A symbol, and then `Test name() passed after` or `Test "Its title" passed after`.
static SWIFT_TESTING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"^\W+ Test (".*"|\S+\)) (?:with \d+ test cases? )?(started|passed|failed|skipped)"#;
    Regex::new(pattern).expect("a valid pattern")
});

const MOST_TESTS: usize = 200_000;
const AN_IPHONE: &str = r#""id=$(xcrun simctl list devices available | sed -n 's/.*iPhone.*(\([0-9A-F-]\{36\}\)).*/\1/p' | tail -n 1)""#;

pub(super) struct Swift;

impl Adapter for Swift {
    fn name(&self) -> &'static str {
        "swift"
    }

    fn results(&self, _: &Check, _: &Path) -> Box<dyn Results> {
        Box::new(Lines::new())
    }

    fn detect(&self, tree: &dyn Tree, _: &Path, _: &Env) -> BTreeMap<String, String> {
        let has_tests = |dir: &&str| {
            let manifest = tree::read_text(tree, &tree::join(dir, "Package.swift"));
            manifest.is_some_and(|text| text.contains(".testTarget"))
        };
        let dirs = project::folders_with(tree, "Package.swift").into_iter().filter(has_tests);
        dirs.map(|dir| (dir.into(), "swift test".into())).collect()
    }

    fn detects_from(&self, path: &str) -> bool {
        project::is_manifest(path, "Package.swift")
    }

    fn is_run_by(&self, command: &Command) -> bool {
        matches!(command.program(), Some(("swift", [verb, ..])) if verb.text == "test")
            && !command.diverted
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        // In parallel, XCTest's results are not printed. One sandbox cannot start inside another.
        let commands = shell::commands(&check.run);
        let runs = commands.iter().filter(|command| self.is_run_by(command));
        let unwanted = "--parallel --disable-sandbox";
        let edits = runs.flat_map(|run| shell::removals(run.launched(), unwanted, "--num-workers"));
        let run = shell::edited(&check.run, edits.collect());
        shell::with_options(&run, |it| self.is_run_by(it), || "--disable-sandbox".into())
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        (program == "swift").then_some("install Xcode or a Swift toolchain")
    }
}

pub(super) struct Xcodebuild;

impl Adapter for Xcodebuild {
    fn name(&self) -> &'static str {
        "xcodebuild"
    }

    fn results(&self, _: &Check, _: &Path) -> Box<dyn Results> {
        Box::new(Lines::new())
    }

    fn detect(&self, tree: &dyn Tree, checkout: &Path, env: &Env) -> BTreeMap<String, String> {
        // Without Xcode, the rest of a project for several platforms can still be worked on.
        let has_xcode = find_program("xcodebuild", checkout, env).is_some();
        let schemes = tree.paths().iter().rev().filter(|it| has_xcode && self.detects_from(it));
        schemes.filter_map(|path| scheme_command(tree, path)).collect()
    }

    fn detects_from(&self, path: &str) -> bool {
        path.contains(".xcodeproj/xcshareddata/xcschemes/") && !tree::is_foreign(path)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        let Some(("xcodebuild", arguments)) = command.program() else { return false };
        arguments.iter().any(|word| word.text == "test") && !command.diverted
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        let commands = shell::commands(&check.run);
        let runs = commands.iter().filter(|command| self.is_run_by(command));
        let edits =
            runs.flat_map(|it| shell::removals(it.launched(), "-quiet", "-derivedDataPath"));
        let run = shell::edited(&check.run, edits.collect());
        shell::with_options(
            &run,
            |it| self.is_run_by(it),
            || "-derivedDataPath .build/xcode".into(),
        )
    }

    fn symptom<'a>(&self, output: &'a str) -> Option<(&'a str, &'static str)> {
        let signs = [
            ("xcode-select: error: ", "requires Xcode", "install Xcode, and run `xcode-select -s`"),
            ("xcodebuild: error: Unable to find a de", "", "install a simulator in Xcode"),
        ];
        find_symptom(output, &signs)
    }
}

/// The folder and the command for the shared scheme at `path`, if it has tests.
fn scheme_command(tree: &dyn Tree, path: &str) -> Option<(String, String)> {
    let text = tree::read_text(tree, path)?;
    let has_tests = text.contains("<TestableReference") || text.contains("<TestPlanReference");
    let scheme = tree::file_name(path).strip_suffix(".xcscheme").filter(|_| has_tests)?;
    let (stem, _) = path.split_once(".xcodeproj/")?;
    let (dir, name) = tree::split(stem);
    let container = match tree.read(&format!("{stem}.xcworkspace/contents.xcworkspacedata")) {
        Some(_) => format!("-workspace {}", shell::quote(&format!("{name}.xcworkspace"))),
        None => format!("-project {}", shell::quote(&format!("{name}.xcodeproj"))),
    };
    let settings = tree::read_text(tree, &format!("{stem}.xcodeproj/project.pbxproj"))?;
    let is_ios = settings.contains("SDKROOT = iphoneos");
    let destination = if is_ios { AN_IPHONE } else { "platform=macOS" };
    let scheme = shell::quote(scheme);
    let run = format!("xcodebuild test {container} -scheme {scheme} -destination {destination}");
    Some((dir.to_owned(), run))
}

struct Lines {
    tests: Tests,
    running: BTreeSet<String>,
    /// What was printed since the last test ended.
    recent: Excerpt,
    log: Excerpt,
}

impl Lines {
    fn new() -> Self {
        let (recent, log) = (Excerpt::new(PER_TEST), Excerpt::new(PER_CHECK));
        Self { tests: Tests::new(), running: BTreeSet::new(), recent, log }
    }
}

impl Results for Lines {
    fn read_line(&mut self, line: &str) {
        let found = XCTEST.captures(line).or_else(|| SWIFT_TESTING.captures(line));
        let has_room = self.tests.len() + self.running.len() < MOST_TESTS;
        let Some((_, [name, verb])) = found.filter(|_| has_room).map(|it| it.extract()) else {
            self.recent.push(line);
            return self.log.push(line);
        };
        let id = match name.strip_prefix("-[") {
            Some(method) => method.trim_end_matches(']').replace(' ', "."),
            None => name.trim_matches('"').to_owned(),
        };
        if verb == "started" {
            self.running.insert(id);
            return;
        }
        self.running.remove(&id);
        let printed = std::mem::replace(&mut self.recent, Excerpt::new(PER_TEST)).finish();
        let result = match verb {
            "passed" => TestResult::Passed,
            "skipped" => TestResult::Skipped,
            _ => failed(format!("{printed}\n{line}").trim_start()),
        };
        record(&mut self.tests, id, result);
    }

    fn finish(mut self: Box<Self>, exit: Exit, _: &Path) -> Suite {
        if let Some(id) = self.running.first() {
            let reason = format!("The run ended in the middle of {id}.\n{}", self.recent.finish());
            record(&mut self.tests, "(suite)".into(), unloadable(&reason));
        }
        Suite { exit, tests: Some(self.tests), output: self.log.finish() }
    }
}
