//! `node --test`.

use autoland_model::check::Runner;
use globset::{GlobBuilder, GlobSetBuilder};

use super::{Framework, any_of};
use crate::material::paths;
use crate::runners::reported::own_format;
use crate::shell::{self, Edit, Word};
use crate::{focus, tree};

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

/// The files and globs in a command, unless it has options that could take such words or filter.
fn operands(words: &[Word]) -> Option<Vec<&Word>> {
    const FLAGS: &str = "--test --test-force-exit --no-warnings --enable-source-maps \
        --experimental-strip-types --experimental-test-module-mocks --experimental-vm-modules";
    const WITH_VALUE: &str = "--import --require -r --loader --env-file --test-reporter \
        --test-reporter-destination --test-concurrency --test-timeout";
    shell::operands(&words[1..], FLAGS, WITH_VALUE)
}

/// Tells the files that the command with these `words` is sure to run. Node runs any that it is
/// given, so a selection must stay among them.
pub(super) fn runs(words: &[Word]) -> Option<impl Fn(&str) -> bool + use<>> {
    let glob = |word: &Word| {
        // To `sh`, `**` is no more than `*`.
        let is_quoted = word.span.len() > word.text.len();
        let glob = if is_quoted { word.text.clone() } else { word.text.replace("**", "*") };
        focus::is_plain(&glob.replace('*', "")).then(|| tree::join("", &glob))
    };
    let globs = operands(words)?.into_iter().map(glob).collect::<Option<Vec<_>>>()?;
    let by_default = ["**/test/**/*.{js,mjs,cjs}", "**/?*[._-]test.{js,mjs,cjs}"].map(String::from);
    let globs = if globs.is_empty() { by_default.into() } else { globs };
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(GlobBuilder::new(&glob).literal_separator(true).build().ok()?);
    }
    let set = set.build().ok()?;
    Some(move |path: &str| set.is_match(path))
}

/// The edits that put `files` in place of the command's own.
pub(super) fn with_files(words: &[Word], files: &[&str]) -> Option<Vec<Edit>> {
    let end = words.last()?.span.end;
    let removals = operands(words)?.into_iter().map(|word| (word.span.clone(), String::new()));
    let files = files.iter().map(|file| format!(" {}", shell::quote(file)));
    Some(removals.chain([(end..end, files.collect())]).collect())
}
