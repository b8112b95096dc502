//! `cargo xtask soak`: the slow forms of the crash and property tests, and a disk that fills.

use std::process::Command;

use anyhow::Result;

use crate::tools;

/// Runs its arguments with their temporary files on a disk of 64 MB, which only they can see.
const ON_A_SMALL_DISK: &str =
    r#"mount -t tmpfs -o size=64m small "$0" && TMPDIR=$0 SMALL_DISK=1 exec "$@""#;

pub(crate) fn run() -> Result<()> {
    let mut properties = Command::new(env!("CARGO"));
    properties.current_dir(tools::root()).args(["test", "--workspace", "--test", "promises"]);
    tools::run(properties.env("EVENT_ORDERS", "50000"))?;

    let test = tools::ignored_tests("cli", "soak_a_full_disk");
    let mut confined = Command::new("unshare");
    confined
        .args(["--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK])
        .arg(tools::folder_for("small-disk")?);
    tools::run(confined.current_dir(tools::root()).arg(test.get_program()).args(test.get_args()))?;

    tools::run(&mut tools::ignored_tests("cli", "soak_a_kill_at_every_forge_call"))?;
    tools::run(&mut tools::ignored_tests("cli", "soak_kills_in_every_stage"))?;
    tools::run(&mut tools::ignored_tests("cli", "soak_a_thousand_kills"))
}
