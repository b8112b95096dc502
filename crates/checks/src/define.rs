//! Where checks come from: the project's files, or the user's settings.

use std::path::Path;

use autoland_model::check::{Check, CheckKind, Runner};

use crate::env::Env;
use crate::runners::{self, detected};
use crate::tree::{self, Tree, is_one_of};
use crate::{junit, shell};

/// The checks of the projects in `tree`. `checkout` is the user's own checkout, and serves only to
/// find its environment, such as a `.venv`.
pub fn detect(tree: &dyn Tree, checkout: &Path, env: &Env) -> Vec<Check> {
    let (mut checks, mut lints) = (Vec::new(), Vec::<Check>::new());
    for (runner, adapter) in runners::all() {
        // A Makefile most often wraps a runner that has been found already.
        if runner == Runner::Other && !checks.is_empty() {
            continue;
        }
        for (dir, run) in adapter.detect(tree, checkout, env) {
            let mut check = detected(adapter.name(), &dir, run, CheckKind::Test, runner);
            check.leads_to = adapter.leads_to(tree, &check);
            for lint in adapter.lints(tree, &check, checkout, env) {
                if lints.iter().all(|known| known.name != lint.name) {
                    lints.push(lint);
                }
            }
            checks.push(check);
        }
    }
    checks.extend(lints);
    checks
}

/// Whether a change to `path` could change what [`detect`] finds.
pub fn may_add_check(path: &str) -> bool {
    !tree::is_foreign(path) && runners::all().any(|(_, adapter)| adapter.detects_from(path))
}

/// The check for a `[checks.NAME]` table. A known runner in `run` is read test by test. Without
/// `kind`, it is a lint if its name or command says so and neither speaks of tests.
pub fn configured(name: &str, run: &str, dir: &str, kind: Option<CheckKind>) -> Check {
    let commands = shell::commands(run);
    let runner = commands.iter().find_map(|command| {
        runners::all().find(|(_, adapter)| adapter.is_run_by(command)).map(|(runner, _)| runner)
    });
    // A command that writes its own report is left as it is, but pytest's gives poorer ids.
    let runner = runner.filter(|it| {
        matches!(it, Runner::Pytest | Runner::Cargo) || !run.contains(junit::VARIABLE)
    });
    let is_lint = runner.is_none() && !run.contains(junit::VARIABLE) && says_lint(name, &commands);
    Check {
        name: name.to_owned(),
        dir: tree::join("", dir),
        run: run.to_owned(),
        by_hand: by_hand(run, &commands),
        leads_to: Vec::new(),
        kind: kind.unwrap_or(if is_lint { CheckKind::Lint } else { CheckKind::Test }),
        runner: runner.unwrap_or(Runner::Other),
    }
}

fn says_lint(name: &str, commands: &[shell::Command]) -> bool {
    const TEST: &str = "test tests spec specs e2e unit integration smoke unittest nextest ctest \
        pytest jest vitest mocha rspec";
    const LINT: &str = "lint lints linter fmt format formatting style types typing typecheck build \
        compile vet clippy rustfmt gofmt ruff flake8 pylint black isort mypy pyright tsc eslint \
        prettier biome shellcheck rubocop swiftlint";
    let says = |text: &str, words: &str| {
        let text = text.to_ascii_lowercase().replace("type-check", "typecheck");
        text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| is_one_of(word, words))
    };
    if says(name, TEST) || says(name, LINT) {
        return !says(name, TEST);
    }
    let programs = commands.iter().filter_map(shell::Command::program);
    let mut programs = programs.filter(|(program, _)| *program != "cd").peekable();
    programs.peek().is_some()
        && programs.all(|(program, arguments)| {
            // Later words are paths, which may be called anything: `ruff check tests`.
            let verb = arguments.iter().map(|word| &*word.text).find(|word| *word != "run");
            let verb = tree::file_name(verb.unwrap_or_default());
            let is_task = says(verb, LINT) && !arguments.iter().any(|word| says(&word.text, TEST));
            (says(program, LINT) && !says(program, TEST))
                || is_task
                || (program, verb) == ("cargo", "check")
        })
}

/// The command without a `--junitxml=$AUTOLAND_JUNIT`, which only means something to the engine.
fn by_hand(run: &str, commands: &[shell::Command]) -> String {
    let mut edits = Vec::new();
    for pair in commands.iter().flat_map(|command| command.words.windows(2)) {
        if pair[1].text.starts_with("--junit") && pair[1].text.contains(junit::VARIABLE) {
            edits.push((pair[0].span.end..pair[1].span.end, String::new()));
        }
    }
    let run = shell::edited(run, edits);
    match run.contains(junit::VARIABLE) {
        true => format!(r#"export {}="${{TMPDIR:-/tmp}}/junit.xml"; {run}"#, junit::VARIABLE),
        false => run,
    }
}
