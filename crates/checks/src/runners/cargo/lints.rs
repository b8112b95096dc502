//! Clippy and rustfmt, where a project has plainly chosen them.

use std::path::Path;

use autoland_model::check::Check;

use crate::env::{Env, find_program};
use crate::project::ci_runs;
use crate::runners::lint;
use crate::tree::{self, Tree, has_file, lookup};

pub(super) fn find(tree: &dyn Tree, dir: &str, checkout: &Path, env: &Env) -> Vec<Check> {
    let is_installed = |program| find_program(program, checkout, env).is_some();
    let manifest = tree::read_toml(tree, &tree::join(dir, "Cargo.toml"));
    let sets = |keys: &[&str]| manifest.as_ref().is_some_and(|it| lookup(it, keys).is_some());
    let has_clippy = has_file(tree, dir, "clippy.toml .clippy.toml")
        || sets(&["lints", "clippy"])
        || sets(&["workspace", "lints", "clippy"])
        || ci_runs(tree, "cargo clippy");
    let has_rustfmt =
        has_file(tree, dir, "rustfmt.toml .rustfmt.toml") || ci_runs(tree, "cargo fmt");

    let mut checks = Vec::new();
    if has_clippy && is_installed("cargo-clippy") {
        let denies = ["-D warnings", "-Dwarnings"].iter().any(|flag| ci_runs(tree, flag));
        let run = "cargo clippy --workspace --all-targets --keep-going";
        let denial = if denies { " -- -D warnings" } else { "" };
        checks.push(lint("clippy", dir, format!("{run}{denial}")));
    }
    // Stable rustfmt lays code out otherwise than a project's nightly settings say.
    if has_rustfmt && is_installed("cargo-fmt") && !ci_runs(tree, "+nightly fmt") {
        checks.push(lint("rustfmt", dir, "cargo fmt --all --check"));
    }
    checks
}
