//! `cargo xtask lint`: the usual linter and type checker for each file that is not Rust, and the
//! direction of Rust's imports.

use std::process::Command;

use anyhow::Result;

use crate::install;
use crate::tools::{self, folder_for};

/// The scripts that run in a page share one scope, so only the type checker knows their names.
const ESLINT_CONFIG: &str = "import js from '@eslint/js';
export default [
  js.configs.recommended,
  { files: ['**/*.js'], languageOptions: { sourceType: 'script' }, rules: { 'no-undef': 'off' } },
];
";
const PAGE_SCRIPTS: &str = "crates/qa/src/browser/page/*.js";
const DASHBOARD_SCRIPTS: &str = "crates/web/assets/*.js";

/// The repository's files that match `patterns`.
fn files(patterns: &[&str]) -> Result<Vec<String>> {
    let listed =
        Command::new("git").current_dir(tools::root()).arg("ls-files").args(patterns).output()?;
    Ok(String::from_utf8(listed.stdout)?.lines().map(str::to_owned).collect())
}

pub(crate) fn run() -> Result<()> {
    crate::imports::check(&files(&["crates/*/src/*.rs"])?)?;
    install::conda("shellcheck", "shellcheck")?;
    install::conda("actionlint", "actionlint")?;
    install::venv("python-lint", "ruff mypy")?;
    install::npm("javascript-lint", "eslint@9 @eslint/js@9 typescript@5 @types/node@20")?;
    let run = |folder: &str, program: &str, args: &[&str], patterns: &[&str]| {
        let mut command = Command::new(folder_for(folder)?.join(program));
        tools::run(command.current_dir(tools::root()).args(args).args(files(patterns)?))
    };
    run("shellcheck", "bin/shellcheck", &["--shell=sh"], &["*.sh"])?;
    run("shellcheck", "bin/shellcheck", &[], &[".ci/run"])?;
    let shellcheck = folder_for("shellcheck")?.join("bin/shellcheck");
    let actions = [".github/workflows/*.yml", "docs/examples/*.yml"];
    run("actionlint", "bin/actionlint", &["-shellcheck", &shellcheck.to_string_lossy()], &actions)?;
    run("python-lint", "bin/ruff", &["check", "--no-cache"], &["*.py"])?;
    run(
        "python-lint",
        "bin/mypy",
        &["--strict", "--cache-dir=target/mypy"],
        &["*.py", ":!*/tests/*"],
    )?;

    let packages = folder_for("javascript-lint")?;
    let (config, types) =
        (packages.join("eslint.config.mjs"), packages.join("node_modules/@types"));
    std::fs::write(&config, ESLINT_CONFIG)?;
    run(
        "javascript-lint",
        "node_modules/.bin/eslint",
        &["--config", &config.to_string_lossy()],
        &["*.mjs", PAGE_SCRIPTS, DASHBOARD_SCRIPTS],
    )?;
    let tsc = [
        "--noEmit",
        "--allowJs",
        "--checkJs",
        "--strict",
        "--module",
        "nodenext",
        "--typeRoots",
        &types.to_string_lossy(),
    ];
    run("javascript-lint", "node_modules/.bin/tsc", &tsc, &["*.mjs"])?;
    let tsc = ["--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2024"];
    run("javascript-lint", "node_modules/.bin/tsc", &tsc, &[PAGE_SCRIPTS])?;
    run(
        "javascript-lint",
        "node_modules/.bin/tsc",
        &tsc,
        &[DASHBOARD_SCRIPTS, "crates/web/assets/*.d.ts"],
    )
}
