//! Running commands, and the folder that tools are installed in.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The top of the repository.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// The folder for the tool `name`, made if need be.
pub(crate) fn folder_for(name: &str) -> Result<PathBuf> {
    let folder = root().join("target/interop").join(name);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Runs `command`, showing its output.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let args: Vec<_> = command.get_args().map(|arg| arg.to_string_lossy()).collect();
    eprintln!("$ {program} {}", args.join(" "));
    // ring's build script watches the variables that `cargo run` sets, and would have half the tree rebuilt.
    let is_cargos =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_cargos(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    let status =
        command.status().with_context(|| format!("cannot start `{program}`; is it installed?"))?;
    ensure!(status.success(), "`{program}` failed: {status}");
    Ok(())
}

/// The command that runs the ignored tests in `target` whose names hold `filter`. `--workspace`
/// keeps the features, and so the build, the same as for `cargo test --workspace`.
pub(crate) fn ignored_tests(target: &str, filter: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root()).args([
        "test",
        "--workspace",
        "--test",
        target,
        "--",
        "--ignored",
        filter,
    ]);
    command
}
