//! `cargo nextest run`.

use std::collections::BTreeMap;
use std::path::Path;

use autoland_model::check::{Check, TestResult};

use super::focus::{self, Kind, Place};
use super::{Cargo, roots, with_own_target};
use crate::env::{Env, find_program};
use crate::focus::Focus;
use crate::junit::{self, Case};
use crate::runners::reported::{failed, reported};
use crate::runners::{Adapter, Results};
use crate::shell::{self, Command};
use crate::tree::{self, Tree, is_one_of};

const CONFIG: &str = ".config/nextest.toml";

/// A profile of its own inherits the project's default one, but for where the report goes.
const WRITE_PROFILE: &str = r#"printf "[profile.autoland.junit]\npath = '''%s'''\nstore-success-output = true\n" "$AUTOLAND_JUNIT" >"$AUTOLAND_JUNIT.toml""#;
const FLAGS: &str =
    r#"--no-fail-fast --profile autoland --tool-config-file "autoland:$AUTOLAND_JUNIT.toml""#;

pub(in crate::runners) struct Nextest;

pub(super) fn is_used(tree: &dyn Tree, dir: &str, checkout: &Path, env: &Env) -> bool {
    tree::has_file(tree, dir, CONFIG) && find_program("cargo-nextest", checkout, env).is_some()
}

impl Adapter for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn results(&self, _: &Check, _: &Path) -> Box<dyn Results> {
        reported(|scratch, _| {
            let cases = junit::read(&junit::path(scratch))
                .and_then(|cases| cases.ok_or_else(|| "nextest wrote no report.".into()));
            vec![cases.map(|cases| cases.iter().map(identify).collect())]
        })
    }

    fn detect(&self, tree: &dyn Tree, checkout: &Path, env: &Env) -> BTreeMap<String, String> {
        let dirs = roots(tree).into_iter().filter(|dir| is_used(tree, dir, checkout, env));
        dirs.map(|dir| (dir.into(), "cargo nextest run --workspace".into())).collect()
    }

    fn lints(&self, tree: &dyn Tree, check: &Check, checkout: &Path, env: &Env) -> Vec<Check> {
        Cargo.lints(tree, check, checkout, env)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        let Some(("cargo", arguments)) = command.program() else { return false };
        let mut words = arguments.iter().map(|word| &*word.text).filter(|it| !it.starts_with('+'));
        words.next() == Some("nextest")
            && words.next().is_some_and(|verb| is_one_of(verb, "run r"))
            && !words.any(|word| word.starts_with("--profile") || word.starts_with("-P"))
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        let commands = shell::commands(&check.run);
        let runs = commands.iter().filter(|command| self.is_run_by(command));
        let unwanted = "--no-fail-fast --fail-fast --no-capture --nocapture";
        let edits = runs.flat_map(|run| shell::removals(run.launched(), unwanted, "--max-fail"));
        let run = shell::edited(&check.run, edits.collect());
        let run = shell::with_options(&run, |command| self.is_run_by(command), || FLAGS.into());
        with_own_target(check, format!("{WRITE_PROFILE}\n{run}"))
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        let filter = |id: &&str| {
            let (_, name) = id.split_once(" > ")?;
            let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
            is_plain.then(|| format!("test(={name})"))
        };
        let filters = failed.iter().map(filter).collect::<Option<Vec<_>>>()?;
        let option = format!("-E {}", shell::quote(&filters.join(" | ")));
        Some(shell::with_options(&check.run, |command| self.is_run_by(command), || option.clone()))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        let command = focus.command(|command| self.is_run_by(command))?;
        let verb = command.launched().iter().position(|word| is_one_of(&word.text, "run r"))?;
        let places = focus::places(focus, &command.launched()[verb + 1..])?;
        let filter = |Place { package, kind, module, .. }: &Place| {
            let binary = match kind {
                Kind::Library => format!("binary_id(={package})"),
                Kind::Program => format!("package(={package}) & kind(bin)"),
                Kind::Test(name) => format!("binary_id(={package}::{name})"),
            };
            if module.is_empty() { binary } else { format!("{binary} & test(/^{module}/)") }
        };
        let filters = shell::quote(&Vec::from_iter(places.iter().map(filter)).join(" | "));
        let options = format!("{} -E {filters}", focus::targets(&places));
        Some(shell::with_options(&focus.check.run, |it| self.is_run_by(it), || options.clone()))
    }

    fn settings(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("NEXTEST_NO_TESTS", "pass"),
            ("NEXTEST_STATUS_LEVEL", "fail"),
            ("CARGO_TERM_PROGRESS_WHEN", "never"),
            ("RUST_BACKTRACE", "0"),
        ]
    }
}

fn identify(case: &Case) -> (String, TestResult) {
    // nextest goes by each test's exit code, which the code under test can choose.
    let left_early =
        case.printed.contains("running 1 test") && !case.printed.contains("test result: ok.");
    let result = match case.result() {
        TestResult::Passed if left_early => failed("Its process exited before the test had ended."),
        result => result,
    };
    (format!("{} > {}", case.class, case.name), result)
}
