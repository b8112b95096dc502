//! Any command: its JUnit report if it writes one, and otherwise its exit code. A Makefile's
//! `test` target is detected as such a command.

use std::collections::BTreeMap;
use std::path::Path;

use autoland_model::check::{Check, Exit, Suite, TestResult};

use super::{Adapter, Results, record};
use crate::env::Env;
use crate::excerpt::{Excerpt, PER_CHECK};
use crate::junit::{self, Case};
use crate::tree::{self, Tree, is_one_of};

/// In the order that make looks for them.
const MAKEFILES: &str = "GNUmakefile makefile Makefile";

pub(super) struct Other;

impl Adapter for Other {
    fn name(&self) -> &'static str {
        "make"
    }

    fn detect(&self, tree: &dyn Tree, _: &Path, _: &Env) -> BTreeMap<String, String> {
        test_recipe(tree).map(|_| (String::new(), "make test".into())).into_iter().collect()
    }

    fn leads_to(&self, tree: &dyn Tree, _: &Check) -> Vec<String> {
        test_recipe(tree).unwrap_or_default()
    }

    fn detects_from(&self, path: &str) -> bool {
        is_one_of(path, MAKEFILES)
    }

    fn results(&self, check: &Check, _: &Path) -> Box<dyn Results> {
        let report_is_due = check.run.contains(junit::VARIABLE);
        let output = if report_is_due { Excerpt::new } else { Excerpt::with_findings }(PER_CHECK);
        Box::new(Report { output, report_is_due })
    }
}

/// The commands of the `test` target in the Makefile at the root, if there is one.
fn test_recipe(tree: &dyn Tree) -> Option<Vec<String>> {
    let makefile = MAKEFILES.split(' ').find_map(|name| tree::read_text(tree, name))?;
    let is_rule = |line: &str| {
        line.split_once(':').is_some_and(|(targets, rest)| {
            !line.starts_with(['\t', '#'])
                && !targets.contains('=')
                && !rest.contains('=')
                && targets.split_whitespace().any(|target| target == "test")
        })
    };
    let mut lines = makefile.lines().skip_while(|line| !is_rule(line));
    lines.next()?;
    let recipe = lines.map_while(|line| line.strip_prefix('\t'));
    Some(recipe.map(|line| line.trim_start_matches(['@', '-', '+']).to_owned()).collect())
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

pub(super) fn identify(case: &Case) -> (String, TestResult) {
    // `node --test` gives every case the class `test`.
    let group = if matches!(&*case.class, "" | "test") { &case.suite } else { &case.class };
    match (&**group, &*case.name, case.result()) {
        ("", "", TestResult::Failed(reason)) => ("(suite)".into(), TestResult::Unloadable(reason)),
        (group, "", TestResult::Failed(reason)) => (group.into(), TestResult::Unloadable(reason)),
        ("", name, result) => (name.into(), result),
        (group, name, result) => (format!("{group}::{name}"), result),
    }
}
