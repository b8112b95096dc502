//! `node --test`.

use autoland_model::check::Runner;

use super::{Framework, any_of};
use crate::material::paths;
use crate::runners::reported::own_format;
use crate::shell;

const REPORTER: &str = r#""$AUTOLAND_JUNIT.mjs""#;

pub(super) const NODE_TEST: Framework = Framework {
    runner: Runner::NodeTest,
    name: "node-test",
    programs: &[("node tsx", "--test")],
    options: |report| {
        format!(
            "--test-reporter=spec --test-reporter-destination=stdout \
             --test-reporter={REPORTER} --test-reporter-destination={report}"
        )
    },
    unwanted: ("--watch --test-update-snapshots", "--test-reporter --test-reporter-destination"),
    parse: |report, _| own_format(report),
    // A test inside another runs only if that one is selected too.
    select: |ids| {
        let titles = any_of(ids.iter().flat_map(|id| &id[1..]));
        Some(vec![format!("--test-name-pattern={titles}")])
    },
};

/// The command that puts the reporter where the options name it.
pub(super) fn write_reporter() -> String {
    format!("printf %s {} >{REPORTER}", shell::quote(include_str!("node_reporter.mjs")))
}

/// Whether the file could hold tests that Node runs with no help.
pub(super) fn may_be_test(path: &str) -> bool {
    [".js", ".mjs", ".cjs"].iter().any(|end| path.ends_with(end)) && paths::holds_tests(path)
}
