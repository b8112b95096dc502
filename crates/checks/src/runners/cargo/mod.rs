//! `cargo test` and nextest.

mod focus;
mod libtest;
mod lints;
mod nextest;
mod output;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use autoland_model::check::Check;

pub(super) use self::nextest::Nextest;
use super::{Adapter, Results, find_symptom};
use crate::env::{Env, find_program};
use crate::focus::Focus;
use crate::project;
use crate::shell::{self, Command, Word};
use crate::tree::{self, Tree, is_one_of, lookup};

const INSTALL: &str = "install Rust with rustup, and put ~/.cargo/bin on PATH";

pub(super) struct Cargo;

impl Adapter for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn results(&self, _: &Check, _: &Path) -> Box<dyn Results> {
        Box::new(output::Output::new())
    }

    fn detect(&self, tree: &dyn Tree, checkout: &Path, env: &Env) -> BTreeMap<String, String> {
        let command = |dir: &str| {
            if !nextest::is_used(tree, dir, checkout, env) {
                return Some("cargo test --workspace --no-fail-fast");
            }
            // nextest runs no doctests, and Cargo refuses to look for them without a library.
            let mut own = tree.paths().iter().filter_map(|path| tree::inside(dir, path));
            own.any(|path| path.ends_with("src/lib.rs") && project::may_be_project(path))
                .then_some("cargo test --workspace --doc --no-fail-fast")
        };
        roots(tree).into_iter().filter_map(|dir| Some((dir.into(), command(dir)?.into()))).collect()
    }

    fn lints(&self, tree: &dyn Tree, check: &Check, checkout: &Path, env: &Env) -> Vec<Check> {
        lints::find(tree, &check.dir, checkout, env)
    }

    fn detects_from(&self, path: &str) -> bool {
        project::is_manifest(path, "Cargo.toml")
    }

    fn is_run_by(&self, command: &Command) -> bool {
        test_words(command).is_some()
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        let mut edits = Vec::new();
        for command in shell::commands(&check.run) {
            let Some([verb, arguments @ ..]) = test_words(&command) else { continue };
            // Only the JSON messages say which package a test binary belongs to.
            let flags = " --no-fail-fast --message-format=json-render-diagnostics";
            edits.push((verb.span.end..verb.span.end, flags.to_owned()));
            // Cargo refuses a repeated flag, and the others change the lines that are read.
            let unwanted = "--no-fail-fast -q --quiet -v -vv --verbose --nocapture --no-capture";
            let dropped = arguments.iter().filter(|word| is_one_of(&word.text, unwanted));
            edits.extend(dropped.map(|word| (word.span.clone(), String::new())));
        }
        with_own_target(check, shell::edited(&check.run, edits))
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        // A doctest's id is not the name that libtest knows it by.
        let name = |id: &&str| {
            let (target, name) = id.split_once("::")?;
            (target.contains('/') && !target.ends_with("/doc")).then(|| shell::quote(name))
        };
        let names = failed.iter().map(name).collect::<Option<Vec<_>>>()?.join(" ");
        Some(with_filters(&check.run, &["--", "--exact"], &names))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        let command = focus.command(|command| self.is_run_by(command))?;
        let places = focus::places(focus, &test_words(&command)?[1..])?;
        let doctests = Vec::from_iter(places.iter().filter_map(|place| place.doctests.as_deref()));
        let mut run = focus.check.run.clone();
        // Cargo runs no doctests beside targets that are named.
        if doctests.is_empty() {
            run = shell::with_options(&run, |it| self.is_run_by(it), || focus::targets(&places));
        }
        // A filter holds for every target, and a root file's tests have no name in common.
        let modules = BTreeSet::from_iter(places.iter().map(|place| &*place.module));
        if modules.contains("") {
            return doctests.is_empty().then_some(run);
        }
        let filters = Vec::from_iter(modules.into_iter().chain(doctests).map(shell::quote));
        Some(with_filters(&run, &["--"], &filters.join(" ")))
    }

    fn settings(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("CARGO_TERM_QUIET", "false"),
            ("CARGO_TERM_VERBOSE", "false"),
            ("CARGO_TERM_PROGRESS_WHEN", "never"),
            ("RUST_TEST_NOCAPTURE", "0"),
            ("RUST_BACKTRACE", "0"),
        ]
    }

    fn isolation(&self, _: &[Check], workspace: &Path, _: &Env) -> Vec<(String, OsString)> {
        let names = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
        names.map(|name| (name.to_owned(), workspace.join("target").into())).into()
    }

    fn offer(&self, checkout: &Path, env: &Env) -> Option<&'static str> {
        find_program("cargo", checkout, env)?;
        Some("Rust: `cargo test` is detected from a `Cargo.toml`.")
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        (program == "cargo").then_some(INSTALL)
    }

    fn symptom<'a>(&self, output: &'a str) -> Option<(&'a str, &'static str)> {
        const TOOLCHAIN: &str = "run `rustup toolchain install` in the project";
        const FETCH: &str = "run `cargo fetch` in the project, and fix what it reports";
        const NEWER: &str = "install a newer Rust, as with `rustup update`";
        let signs = [
            ("error: rustup could not choose a version", "", "run `rustup default stable`"),
            ("error: no default toolchain", "", "run `rustup default stable`"),
            ("error: ", "' is not installed", TOOLCHAIN),
            ("error: could not download", "", TOOLCHAIN),
            ("error: linker `", "not found", "install a C compiler, which brings the linker"),
            ("error: no such command: ", "", "install that Cargo subcommand"),
            ("error: rustc ", "is not supported by", NEWER),
            ("error: package `", "requires rustc", NEWER),
            ("error: failed to download", "", FETCH),
            ("error: failed to get `", "as a dependency", FETCH),
            ("error: failed to load source for dependency", "", FETCH),
            ("error: no matching package named", "", FETCH),
        ];
        find_symptom(output, &signs)
    }
}

/// `run` with `filters` at the end of each `cargo test`, after those of `flags` that it lacks.
fn with_filters(run: &str, flags: &[&str], filters: &str) -> String {
    let commands = shell::commands(run);
    let edits = commands.iter().filter_map(test_words).filter_map(|words| {
        let lacking = flags.iter().filter(|flag| words.iter().all(|word| word.text != **flag));
        let lacking: String = lacking.map(|flag| format!(" {flag}")).collect();
        let end = words.last()?.span.end;
        Some((end..end, format!("{lacking} {filters}")))
    });
    shell::edited(run, edits.collect())
}

/// Two projects' packages of one name and version would overwrite each other's output.
fn with_own_target(check: &Check, script: String) -> String {
    const OWN: &str =
        r#"export CARGO_TARGET_DIR="$PWD/target" CARGO_BUILD_BUILD_DIR="$PWD/target""#;
    if check.dir.is_empty() { script } else { format!("{OWN}; {script}") }
}

/// The folders of workspaces, and of packages that are in none.
fn roots(tree: &dyn Tree) -> Vec<&str> {
    let manifest = |dir| (dir, tree::read_toml(tree, &tree::join(dir, "Cargo.toml")));
    let manifests = project::folders_with(tree, "Cargo.toml").into_iter().map(manifest);
    let manifests: BTreeMap<&str, _> = manifests.collect();
    manifests.keys().copied().filter(|dir| is_root(dir, &manifests)).collect()
}

/// The words from `test` on, if `command` is a `cargo test` that prints libtest's usual text.
fn test_words(command: &Command) -> Option<&[Word]> {
    let ("cargo", arguments) = command.program()? else { return None };
    let verb = arguments.iter().position(|word| !word.text.starts_with(['+', '-']))?;
    let prints_otherwise = |word: &Word| {
        let flag = word.text.split('=').next().unwrap_or_default();
        is_one_of(flag, "--no-run --list --format --message-format")
    };
    let is_test = matches!(&*arguments[verb].text, "test" | "t");
    (is_test && !command.diverted && !arguments.iter().any(prints_otherwise))
        .then(|| &arguments[verb..])
}

/// Whether the manifest in `dir` is tested by itself, and not as a member of a workspace above it.
fn is_root(dir: &str, manifests: &BTreeMap<&str, Option<toml::Value>>) -> bool {
    // A broken manifest at the top is still the project's, and Cargo explains it best.
    let Some(manifest) = &manifests[dir] else { return dir.is_empty() };
    if lookup(manifest, &["package", "metadata", "cargo-fuzz"]).is_some() {
        return false;
    }
    let claims = |above: &str| {
        let workspace = manifests.get(above)?.as_ref()?.get("workspace")?;
        let excluded = workspace.get("exclude").and_then(toml::Value::as_array);
        let mut excluded = excluded.into_iter().flatten().filter_map(toml::Value::as_str);
        Some(!excluded.any(|path| Path::new(dir).starts_with(tree::join(above, path))))
    };
    manifest.get("workspace").is_some()
        || (lookup(manifest, &["package", "workspace"]).is_none()
            && !tree::ancestors(dir).any(|above| claims(above) == Some(true)))
}
