//! Takes what an agent left in its workspace, holds it to its remit, and commits it.

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::check::Check;
use autoland_model::guard::{self, Footprint, Remit, Rule};
use autoland_model::ids::Oid;
use autoland_model::job::{AgentJob, Edits, Step};
use autoland_model::qa;
use autoland_model::run::Run;
use autoland_model::task::Draft;

use super::Workshop;
use crate::changes::take_files;

pub(super) struct Collector {
    step: Step,
    remit: Remit,
    draft: Draft,
    checks: Vec<Check>,
    work_ref: String,
    /// Globs of what the workflow keeps from items.
    frozen: Vec<String>,
}

impl Collector {
    /// `None` for a step that may not write.
    pub(super) fn of(run: &Run, job: &AgentJob) -> Option<Self> {
        let task = run.task(&job.owner);
        let draft = task.draft().clone();
        let has_no_checks = !run.has_test_check(draft.checks);
        let remit = match &job.step {
            Step::Review(_) | Step::Sort => return None,
            Step::Write(_) => Remit::Files(
                run.files_to_write(run.visit_of(&job.owner)).ok().filter(|f| !f.is_empty())?,
            ),
            Step::Red if has_no_checks => Remit::Scaffold,
            Step::Red => Remit::Tests,
            Step::Green if has_no_checks && task.claim.is_some() => Remit::Scaffold,
            Step::Green => Remit::Source { conflicts: Vec::new() },
            Step::Resolve => Remit::Source { conflicts: draft.conflicts.clone() },
        };
        Some(Self {
            step: job.step.clone(),
            remit,
            draft,
            checks: run.checks.clone(),
            work_ref: run.work_ref(&job.owner),
            frozen: run.frozen_for(&job.owner),
        })
    }

    /// `left` is the tree that the agent left.
    pub(super) fn collect(self, shop: &Workshop, left: Oid) -> Result<Edits> {
        let (repo, mut draft) = (&shop.repo, self.draft);
        let inspector = shop.inspector(&self.checks)?;
        let reference = if matches!(self.step, Step::Green | Step::Resolve) {
            &draft.frozen
        } else {
            &draft.base
        };
        let mut in_task = inspector.changes(&draft.base, &left)?;
        let mut in_step = if *reference == draft.base {
            in_task.clone()
        } else {
            inspector.changes(reference, &left)?
        };
        let frozen: Vec<_> = self.frozen.iter().map(|glob| guard::matcher(glob)).collect();
        for change in &mut in_step {
            change.protected |=
                qa::is_own_file(&change.path) || frozen.iter().any(|is| is(&change.path));
        }
        let violations = guard::audit(&self.remit, &in_step, &in_task);
        let refused: Vec<&str> =
            violations.iter().filter(|v| v.restore).map(|v| v.path.as_str()).collect();
        let frozen = violations.iter().filter(|v| v.restore && v.rule == Rule::Frozen);
        let proposed: Vec<&str> = frozen.map(|v| v.path.as_str()).collect();
        let tree = if refused.is_empty() {
            left.clone()
        } else {
            take_files(repo, &left, reference, &refused)?
        };

        let proposal = match self.step == Step::Green && !proposed.is_empty() {
            true => Some(repo.commit(
                &take_files(repo, &draft.red, &left, &proposed)?,
                &[&draft.red],
                "Proposed tests",
            )?),
            false => None,
        };

        let mut is_as_left = tree == left;
        if self.step == Step::Red {
            let red = repo.commit(&tree, &[&draft.red], "Tests")?;
            is_as_left &= draft.work == draft.red;
            (draft.work, draft.conflicts) = carry_source(repo, &draft, &red)?;
            (draft.frozen, draft.red) = (red.clone(), red);
        } else {
            draft.work = repo.commit(&tree, &[&draft.work], "Work")?;
            // A resolution is settled only by the checks: until then its files stay thawed.
            if self.step != Step::Resolve && violations.is_empty() {
                draft.conflicts.clear();
            }
        }
        repo.keep(&self.work_ref, &draft.work)?;
        if !is_as_left {
            in_task = inspector.changes(&draft.base, &draft.work)?;
        }
        let unwritten = match &self.remit {
            Remit::Files(globs) => unwritten(repo, &draft.work, globs)?,
            _ => Vec::new(),
        };
        let footprint = Footprint::of(tree, &in_task);
        Ok(Edits {
            footprint: if matches!(self.step, Step::Write(_)) {
                footprint.of_stage()
            } else {
                footprint
            },
            draft,
            violations,
            proposal,
            unwritten,
        })
    }
}

/// Puts the source that was set aside back on top of the new tests.
fn carry_source(repo: &Repo, draft: &Draft, red: &Oid) -> Result<(Oid, Vec<String>)> {
    if draft.work == draft.red {
        return Ok((red.clone(), Vec::new()));
    }
    let merge = repo.merge(red, &draft.work)?;
    Ok((
        repo.commit(&merge.tree, &[red, &draft.work], "Work, with the new tests")?,
        merge.conflicts,
    ))
}

/// The globs that match no file with anything in it.
fn unwritten(repo: &Repo, commit: &Oid, globs: &[String]) -> Result<Vec<String>> {
    let files = repo.files(commit)?;
    let mut missing = Vec::new();
    for glob in globs {
        let matches = guard::matcher(glob);
        let mut matching = files.iter().filter(|(path, _)| matches(&String::from_utf8_lossy(path)));
        if !matching.any(|(_, entry)| {
            repo.read(entry).is_ok_and(|content| !content.trim_ascii().is_empty())
        }) {
            missing.push(glob.clone());
        }
    }
    Ok(missing)
}
