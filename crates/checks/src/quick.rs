//! The quickest way to learn whether an edit has broken the build.

use autoland_model::check::{Check, CheckKind, Runner, is_finding};
use autoland_model::text::one_line;

use crate::runners::lint;
use crate::tree::{self, is_one_of};

const JAVASCRIPT: &str = "js jsx mjs cjs ts tsx mts cts vue svelte json";
const PYTHON: &str = "py pyi";
/// Detected lint checks that can stand for a build, the quickest first, and the endings of the
/// files that they read.
const BUILDS: [(&str, &str); 6] = [
    ("js-typecheck", JAVASCRIPT),
    ("js-lint", JAVASCRIPT),
    ("js-build", JAVASCRIPT),
    ("ruff", PYTHON),
    ("mypy", PYTHON),
    ("go-vet", "go mod"),
];
const SHOWN_LINES: usize = 15;

/// The check to run after an edit to `path`, given the project's `checks`, of which `own` are the
/// user's. Their build or type check goes first, and any other lint of theirs last.
pub fn quick_check(checks: &[Check], own: &[Check], path: &str) -> Option<Check> {
    let ending = tree::file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending);
    let ranked = |check: &Check| {
        let tool = check.name.split(':').next().unwrap_or_default();
        let build = |run: &str, endings| {
            is_one_of(ending, endings).then(|| (1, lint("build", &check.dir, run)))
        };
        match (check.kind, check.runner) {
            (CheckKind::Lint, _) if own.contains(check) => {
                let builds = ["build", "compile", "type"].iter().any(|word| tool.contains(word));
                Some((if builds { 0 } else { usize::MAX }, check.clone()))
            }
            (CheckKind::Lint, _) => BUILDS
                .iter()
                .position(|(name, endings)| *name == tool && is_one_of(ending, endings))
                .map(|place| (2 + place, check.clone())),
            (_, Runner::Cargo | Runner::Nextest) => build(
                "cargo check --workspace --all-targets --quiet --message-format=short",
                "rs toml",
            ),
            (_, Runner::Swift) => build("swift build", "swift"),
            _ => None,
        }
    };
    let around = checks.iter().filter(|check| tree::inside(&check.dir, path).is_some());
    // The innermost project is the file's own.
    let order = |(rank, check): &(usize, Check)| (std::cmp::Reverse(check.dir.len()), *rank);
    around.filter_map(ranked).min_by_key(order).map(|(_, check)| check)
}

/// A few lines of a failed check's `output`, from its first error on.
pub fn first_errors(output: &str) -> String {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_error = |line: &&str| is_finding(line) && !line.to_lowercase().contains("warning");
    let first = lines.iter().position(is_error).unwrap_or(0);
    // Some linters name the file on a line of its own, above its errors.
    let heading = lines[..first].last().filter(|line| !line.contains(' '));
    let shown = heading.into_iter().chain(&lines[first..]).take(SHOWN_LINES);
    shown.map(|line| one_line(line, 300)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::configured;

    #[test]
    fn the_check_fits_the_files_language_and_project() {
        let checks = [
            configured("cargo", "cargo test", "", None),
            lint("clippy", "", "cargo clippy"),
            lint("js-build", "web", "npm run build"),
            lint("js-typecheck", "web", "npm run typecheck"),
        ];
        let run = |path| quick_check(&checks, &[], path).map(|check| check.run);
        assert!(run("src/lib.rs").unwrap().starts_with("cargo check"));
        assert_eq!(run("web/app.ts").as_deref(), Some("npm run typecheck"));
        assert_eq!([run("webs/app.ts"), run("tool.py")], [None, None]);
    }

    #[test]
    fn the_users_build_goes_first_and_their_other_lints_last() {
        let own = [configured("fmt", "tidy", "", None), configured("build", "make", "", None)];
        let checks = [&own[..], &[configured("cargo", "cargo test", "", None)]].concat();
        assert_eq!(quick_check(&checks, &own, "a.rs").unwrap().run, "make");
        let checks = [checks[0].clone(), checks[2].clone()];
        assert_eq!(quick_check(&checks, &own, "a.rs").unwrap().name, "build");
        assert_eq!(quick_check(&checks, &own, "a.c").unwrap().run, "tidy");
    }

    #[test]
    fn warnings_do_not_crowd_out_the_first_error() {
        let output = "a.rs:1:1: warning: unused\n".repeat(40) + &"a.rs:9:1: error: no\n".repeat(40);
        assert_eq!(first_errors(&output), ["a.rs:9:1: error: no"; SHOWN_LINES].join("\n"));
        let listed = "> npm run lint\nweb/a.js\n  1:2  error  no";
        assert_eq!(first_errors(listed), "web/a.js\n1:2 error no");
    }
}
