//! The build after an edit.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use autoland_checks::Material;
use autoland_model::check::Exit;
use autoland_model::settings::Flags;

use super::memory::MemoryFile;
use super::snapshot::Snapshot;
use super::{HookCall, OutOfTime, explain, with_checks};
use crate::trees::CommitTree;
use crate::{Machine, Project, readiness};

/// What the model should know of the edit that it has just made, if anything. A build that takes
/// longer than `limit` says nothing about the edit.
pub fn edit(machine: &Machine, call: &HookCall, limit: Duration) -> Option<String> {
    build(machine, call, limit).unwrap_or_else(|error| {
        let (cause, details) = explain(&error);
        let text = format!("autoland cannot build after this edit: {cause}\n{details}");
        (!error.is::<OutOfTime>()).then(|| text.trim_end().to_owned())
    })
}

fn build(machine: &Machine, call: &HookCall, limit: Duration) -> Result<Option<String>> {
    let project = Project::open(machine.clone())?;
    let Some(repo) = &project.repo else { return Ok(None) };
    let material = Material::new(&[], &[])?;
    let edited = call.edited.iter().filter_map(|path| inside(repo.root(), &machine.cwd.join(path)));
    let edited: Vec<String> =
        edited.filter(|path| !material.touch(path, None, Some(b"text")).document).collect();
    if edited.is_empty() {
        return Ok(None);
    }
    let (settings, now) = (project.settings(&Flags::default())?, Snapshot::take(repo)?);
    let tree = CommitTree::read(repo, &now.commit)?;
    let checks = readiness::checks_for(machine, repo.root(), &settings, &tree);
    let quick = |path: &String| autoland_checks::quick_check(&checks, &settings.checks, path);
    let mut quick: Vec<_> = edited.iter().filter_map(quick).collect();
    quick.sort_by(|one, other| one.name.cmp(&other.name));
    quick.dedup();
    if quick.is_empty() {
        return Ok(None);
    }
    let terms = MemoryFile::of(repo, &call.session).read()?.terms;
    let at_first = terms.map_or(settings, |terms| terms.settings);
    let outcomes = with_checks(machine, repo, (&now.commit, &at_first), limit, |hand| {
        hand.outcomes(&quick, &now.commit)
    })?;
    let failed = outcomes.iter().find(|(_, it)| !matches!(it.exit, Exit::Code(0) | Exit::TimedOut));
    Ok(failed.map(|(check, suite)| {
        let errors = autoland_checks::first_errors(&suite.output);
        format!("After this edit, `{}` {}:\n{errors}", check.by_hand, suite.exit)
    }))
}

/// The name of `file` from `root`, if it is below that. The file itself may be gone.
fn inside(root: &Path, file: &Path) -> Option<String> {
    let real = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
    Some(real.strip_prefix(root).ok()?.to_str()?.to_owned())
}
