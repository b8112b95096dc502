//! `cargo xtask interop services`: a real PostgreSQL, and Git LFS.

use std::path::PathBuf;

use anyhow::Result;

use crate::{install, tools};

pub(crate) fn run() -> Result<()> {
    let mut path: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    // Debian keeps the server's programs off PATH.
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    path.splice(..0, debian.map(|version| version.path().join("bin")));
    for (program, package) in [("initdb", "postgresql"), ("git-lfs", "git-lfs")] {
        if path.iter().any(|folder| folder.join(program).exists()) {
            continue;
        }
        install::conda(package, package)?;
        path.push(tools::folder_for(package)?.join("bin"));
    }
    tools::run(
        tools::ignored_tests("interop", "services::").env("PATH", std::env::join_paths(path)?),
    )
}
