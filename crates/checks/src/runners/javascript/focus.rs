//! Limiting a JavaScript runner to some of its files, without making it run any others.

use std::sync::LazyLock;

use autoland_model::check::Runner;
use regex::Regex;

use super::script::{self, Scripts};
use super::{any_of, node_test};
use crate::focus::{self, Focus};
use crate::material::paths::{self, SCRIPTS};
use crate::shell::{self, Command};
use crate::tree;

static TESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(^|;)\s*(await )?(test|it|describe|suite)(\.\w+)*[(`]")
        .expect("a valid pattern")
});

/// The check's command, limited to the files of `focus`.
pub(super) fn command(focus: &Focus) -> Option<String> {
    let (run, runner) = (&focus.check.run, only_runner(focus)?);
    let (framework, words) = script::started_by(&runner)?;
    let operands = |flags, with_value| shell::operands(&words[1..], flags, with_value);
    let has_only = |verb: &str, flags, with_value| {
        operands(flags, with_value).filter(|words| words.iter().all(|word| word.text == verb))
    };
    let select = |is_run: &dyn Fn(&str) -> bool| {
        let is_test = |path: &str| paths::holds_tests(path) && !tree::is_foreign(path);
        focus.select(SCRIPTS, |path| is_test(path) && is_run(path), |text| TESTS.is_match(text))
    };
    // The first three take files as filters on what their settings find.
    let arguments: Vec<String> = match framework.runner {
        Runner::Vitest => {
            let flags = "--run --watch --globals --passWithNoTests --coverage --no-color";
            has_only("run", flags, "--config -c --environment --pool --reporter --bail")?;
            select(&|_| true)?.chosen.into_iter().map(str::to_owned).collect()
        }
        Runner::Jest => {
            let flags = "--ci --bail -b --runInBand -i --verbose --silent --passWithNoTests \
                --coverage --forceExit --detectOpenHandles --colors --no-cache --watchAll";
            has_only("test", flags, "--config -c --env --maxWorkers -w --testTimeout")?;
            vec![any_of(select(&|_| true)?.chosen.iter())]
        }
        Runner::Playwright => {
            let with_value = "--config -c --reporter --workers -j --retries --timeout";
            has_only("test", "--forbid-only --fully-parallel --quiet -x", with_value)?;
            vec![any_of(select(&|_| true)?.chosen.iter())]
        }
        // Mocha adds the files that it is given to its settings' own, and any file that is not
        // named as a test may be there for its hooks.
        Runner::Mocha => {
            let others = select(&|_| true)?.others.into_iter();
            let others = others.filter(|path| paths::has_test_name(path) && focus::is_plain(path));
            others.map(|path| format!("--ignore={path}")).collect()
        }
        Runner::NodeTest => {
            let chosen = select(&node_test::runs(words)?)?.chosen;
            return Some(focus::with_list(run, &chosen));
        }
        _ => return None,
    };
    let arguments = Vec::from_iter(arguments.iter().map(|word| shell::quote(word))).join(" ");
    script::with_arguments(run, &arguments).filter(|_| !arguments.is_empty())
}

/// The one runner that the check starts, if that is in its folder and gets no arguments on the way.
fn only_runner(focus: &Focus) -> Option<Command> {
    let run = &focus.check.run;
    let reached = Scripts::in_tree(focus.tree, &focus.check.dir).reached_from(run);
    let commands = Vec::from_iter(reached.iter().chain([run]).flat_map(|it| shell::commands(it)));
    let has_arguments = |it: &Command| script::called_by(it).is_some_and(|it| it.has_arguments());
    let is_indirect = |command: &Command| {
        command.changes_folder()
            || (has_arguments(command) && script::started_by(command).is_none())
    };
    if commands.iter().any(is_indirect) {
        return None;
    }
    let mut runners = commands.into_iter().filter(|it| script::started_by(it).is_some());
    runners.next().filter(|_| runners.next().is_none())
}
