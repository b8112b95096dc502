//! The sandbox on Linux.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Result, anyhow};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::{Sandbox, real};

/// The first version that can forbid truncating a file.
const OLDEST: ABI = ABI::V3;

/// The sandbox's name, or why there is none.
pub fn availability() -> Result<&'static str> {
    ruleset().map(|_| "Landlock")
}

fn ruleset() -> Result<RulesetCreated> {
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST) | AccessFs::ReadFile)
        .map_err(|_| anyhow!("this kernel has no Landlock, or one from before Linux 6.2"))?;
    // Where the kernel can, keep a step from signalling its supervisor or the engine.
    Ok(required.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create()?)
}

impl Sandbox {
    pub(crate) fn wrap(&self, command: Command) -> Command {
        command
    }

    /// Landlock binds the calling thread and its children, so a thread of its own starts the
    /// program, and the supervisor stays free.
    pub(crate) fn spawn(&self, mut command: Command) -> Result<io::Result<Child>> {
        let everything = AccessFs::from_all(OLDEST) & !(AccessFs::Execute | AccessFs::ReadDir);
        let mut readable = real(&self.readable);
        all_but(Path::new("/"), &real(&self.hidden), &mut readable);
        let rules = ruleset()?
            .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(real(&self.writable), everything))?;
        let start = move || Ok(rules.restrict_self().map(|_| command.spawn())?);
        std::thread::spawn(start).join().expect("the thread does not panic")
    }
}

/// Landlock can only allow, so hiding a path means allowing its siblings at every level above it.
fn all_but(path: &Path, hidden: &[PathBuf], allowed: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        allowed.push(path.to_owned());
    } else if !hidden.iter().any(|hidden| hidden == path) {
        // A rule for a link would be a rule for its target, which gets its own if it may.
        let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        {
            all_but(&entry.path(), hidden, allowed);
        }
    }
}
