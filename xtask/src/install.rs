//! Installs other people's programs under `target/interop`, once.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::tools::{self, folder_for};

/// Fills the folder for `name`, unless an earlier call with the same `recipe` got to its end.
pub(crate) fn once(
    name: &str,
    recipe: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let folder = folder_for(name)?;
    let mark = folder.join(".installed");
    if std::fs::read_to_string(&mark).is_ok_and(|done| done == recipe) {
        return Ok(());
    }
    install(&folder)?;
    Ok(std::fs::write(mark, recipe)?)
}

pub(crate) fn venv(name: &str, packages: &str) -> Result<()> {
    once(name, packages, |folder| {
        tools::run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        let mut pip = Command::new(folder.join("bin/pip"));
        tools::run(pip.args(["install", "--quiet", "pip"]).args(packages.split_whitespace()))
    })
}

/// A package that depends on `packages`. Installing it fills the cache that the tests' projects use.
pub(crate) fn npm(name: &str, packages: &str) -> Result<()> {
    once(name, packages, |folder| {
        std::fs::write(folder.join("package.json"), r#"{ "name": "calc" }"#)?;
        let mut npm = Command::new("npm");
        npm.current_dir(folder).env("npm_config_cache", folder_for("npm-cache")?);
        tools::run(npm.args(["install", "--save-dev", "--no-audit"]).args(packages.split(' ')))
    })
}

pub(crate) fn conda(name: &str, packages: &str) -> Result<()> {
    once(name, packages, |folder| {
        // micromamba only makes a folder that is not there.
        std::fs::remove_dir_all(folder)?;
        let mut create = Command::new("micromamba");
        create.args(["create", "-qy", "-c", "conda-forge"]).args(packages.split(' '));
        tools::run(create.arg("-p").arg(folder))
    })
}

/// The program `name` from PATH, or else from this `package` of conda-forge.
pub(crate) fn program(name: &str, package: &str) -> Result<PathBuf> {
    which::which(name).or_else(|_| {
        conda(name, package)?;
        Ok(folder_for(name)?.join("bin").join(name))
    })
}
