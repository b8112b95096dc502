//! `cargo xtask package`: installs autoland from git and from its packages, and runs each demo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::tools;

const DEMOS: [&str; 6] = ["build", "project", "evolve", "change", "backlog", "story"];
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

pub(crate) fn run() -> Result<()> {
    // Outside the checkout, so that nothing can be found there by chance.
    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    let packages = unpack(outside)?;

    let patches = outside.join("patches.toml");
    let patch = |(name, folder): &(String, PathBuf)| format!("{name}.path = {folder:?}\n");
    let libraries: String = packages.iter().filter(|it| it.0 != "autoland").map(patch).collect();
    // The profile is the workspace's, so that both installs share the dependencies' builds.
    fs::write(&patches, format!("profile.dev.debug = false\n[patch.crates-io]\n{libraries}"))?;
    let top = outside.join(package_name("autoland"));
    // Its lock file expects the other packages in a registry. All other versions stay.
    tools::run(cargo(&top).args(["update", "--workspace", "--config"]).arg(&patches))?;
    let source = ["--path", ".", "--config", &patches.to_string_lossy()];
    install_and_try(&top, &source, &outside.join("from-packages"))?;

    let url = format!("file://{}", tools::root().display());
    let source = ["--git", &url, "--rev", &head()?, "autoland"];
    install_and_try(outside, &source, &outside.join("from-git"))?;

    let lacks_one = |folder: &Path| LICENCES.iter().any(|file| !folder.join(file).is_file());
    let lacking: Vec<_> = packages.iter().filter(|it| lacks_one(&it.1)).map(|it| &it.0).collect();
    ensure!(lacking.is_empty(), "{lacking:?} need links to {LICENCES:?} beside their Cargo.toml");
    Ok(())
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", tools::root().join("target"));
    cargo
}

fn head() -> Result<String> {
    let head =
        Command::new("git").current_dir(tools::root()).args(["rev-parse", "HEAD"]).output()?;
    Ok(String::from_utf8(head.stdout)?.trim().to_owned())
}

fn package_name(name: &str) -> String {
    format!("{name}-{}", env!("CARGO_PKG_VERSION"))
}

/// Packages each published crate, and gives its name and the folder that it is unpacked in.
fn unpack(outside: &Path) -> Result<Vec<(String, PathBuf)>> {
    let metadata =
        cargo(tools::root()).args(["metadata", "--no-deps", "--format-version=1"]).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout)?;
    let crates = metadata["packages"].as_array().into_iter().flatten();
    let names: Vec<_> =
        crates.filter(|it| it["publish"].is_null()).filter_map(|it| it["name"].as_str()).collect();
    // Installing builds them all, so Cargo's own trial build would only double the time.
    let mut package = cargo(tools::root());
    package.args(["package", "--locked", "--no-verify"]);
    tools::run(package.args(names.iter().flat_map(|name| ["--package", name])))?;
    let unpack = |name: &str| {
        let archive = tools::root().join(format!("target/package/{}.crate", package_name(name)));
        tools::run(Command::new("tar").current_dir(outside).arg("xzf").arg(archive))?;
        Ok((name.to_owned(), outside.join(package_name(name))))
    };
    names.into_iter().map(unpack).collect()
}

fn install_and_try(folder: &Path, source: &[&str], root: &Path) -> Result<()> {
    let mut install = cargo(folder);
    tools::run(install.args(["install", "--debug", "--locked", "--root"]).arg(root).args(source))?;
    // The demos need git alone, and must find no agent of this machine's.
    let bin = root.join("bin");
    std::os::unix::fs::symlink(which::which("git")?, bin.join("git"))?;
    for name in DEMOS {
        let mut demo = Command::new(bin.join("autoland"));
        demo.current_dir(root).env_clear().env("PATH", &bin).env("HOME", root);
        tools::run(demo.args(["demo", name, "--dir", name]).stdout(Stdio::null()))?;
    }
    Ok(())
}
