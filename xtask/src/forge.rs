//! `cargo xtask interop forge`: a real Gitea, and GitHub's description of its API.

use std::process::Command;

use anyhow::Result;

use crate::{install, tools};

const DESCRIPTION: &str = "package/generated/api.github.com.json";
const VERSION: &str = "24.0.0";

pub(crate) fn run() -> Result<()> {
    let gitea = install::program("gitea", "gitea=1.25.5")?;
    // Installing the package would unpack 400 MB, of which one file is wanted.
    install::once("github-api", VERSION, |folder| {
        let package = format!("@octokit/openapi@{VERSION}");
        tools::run(Command::new("npm").current_dir(folder).args(["pack", "--silent", &package]))?;
        let archive = folder.join(format!("octokit-openapi-{VERSION}.tgz"));
        tools::run(
            Command::new("tar").current_dir(folder).arg("xzf").arg(&archive).arg(DESCRIPTION),
        )?;
        Ok(std::fs::remove_file(archive)?)
    })?;
    let description = tools::folder_for("github-api")?.join(DESCRIPTION);
    tools::run(
        tools::ignored_tests("forge", "").env("GITEA", &gitea).env("GITHUB_API", description),
    )?;
    tools::run(tools::ignored_tests("interop", "forge::").env("GITEA", gitea))
}
