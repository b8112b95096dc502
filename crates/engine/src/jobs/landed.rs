//! Puts a commit that has landed through the trial that it once passed, with git alone to go by.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_checks::{DependenciesIn, Material, TestsOnly};
use autoland_host::git::Entry;
use autoland_model::check::Check;
use autoland_model::guard::{self, Footprint, Remit, Rule};
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::Extent;
use autoland_model::message::Trailers;
use autoland_model::task::Draft;
use autoland_model::text::{count, some_of};
use autoland_model::verification::{self, Commit, Proved, Unproved};

use super::verify::Trial;
use super::{Hand, survey};
use crate::sync::Cancelled;
use crate::trees::CommitTree;
use crate::{Refusal, readiness, work_file};

type Verdict = Result<Proved, Unproved>;

impl Hand<'_> {
    /// The checks that a run would have on `commit`.
    pub(crate) fn checks_on(&self, commit: &Oid) -> Result<Vec<Check>> {
        Ok(self.checks_in(&CommitTree::read(&self.shop.repo, commit)?))
    }

    fn checks_in(&self, tree: &CommitTree) -> Vec<Check> {
        let shop = self.shop;
        readiness::checks_for(&shop.machine, shop.repo.root(), &shop.session.settings, tree)
    }

    /// Proves `commit` again. `None` if that was cancelled.
    pub(crate) fn prove_again(
        &self,
        commit: &Commit,
        trailers: &Trailers,
    ) -> Result<Option<Verdict>> {
        let verdict = match (&trailers.owner, &commit.parents[..]) {
            (Some(_), [parent]) => self.prove_task(commit, parent, trailers),
            (None, [head, landed]) => self.prove_merge(commit, [head, landed]),
            (owner, parents) => {
                let what = if owner.is_some() { "an item's or a stage's" } else { "a merge's" };
                let parents = count(parents.len(), "parent");
                Ok(Err(Unproved::because(format!("its trailers are {what}, but it has {parents}"))))
            }
        };
        verdict.map(Some).or_else(|error| match error.downcast::<Refusal>() {
            Ok(Refusal { message, hint }) => {
                Ok(Some(Err(Unproved { reason: message, evidence: hint })))
            }
            Err(error) if error.is::<Cancelled>() => Ok(None),
            Err(error) => Err(error),
        })
    }

    /// The checks of `parent`, once they are seen to run: two broken runs would compare as equal.
    fn working_checks(&self, parent: &Oid) -> Result<Vec<Check>> {
        let tree = CommitTree::read(&self.shop.repo, parent)?;
        let checks = self.checks_in(&tree);
        survey::baseline(self, &checks, &self.subject(parent)?, &tree)?;
        Ok(checks)
    }

    fn prove_merge(&self, commit: &Commit, [head, landed]: [&Oid; 2]) -> Result<Verdict> {
        let repo = &self.shop.repo;
        let merge = crate::work_file::merge_with_user(repo, head, landed)?;
        if merge.tree != commit.tree || !merge.conflicts.is_empty() {
            let edited = repo.differences(&merge.tree, &commit.tree)?;
            let files: BTreeSet<_> =
                edited.iter().map(|it| it.name()).chain(merge.conflicts).collect();
            let reason = format!("it is not the clean merge of its parents: {}", some_of(files, 3));
            return Ok(Err(Unproved::because(reason)));
        }
        let (checks, merged) = (self.working_checks(landed)?, self.subject(&commit.id)?);
        let judged = survey::judge_merge(self, &checks, [head, landed], &merged)?;
        Ok(judged.map(|(_, passed)| Proved::from(&passed)).map_err(Unproved::from))
    }

    fn prove_task(&self, commit: &Commit, parent: &Oid, trailers: &Trailers) -> Result<Verdict> {
        let checks = self.working_checks(parent)?;
        let mut changes = self.shop.inspector(&checks)?.changes(parent, &commit.id)?;
        // The widest remit, since the commit no longer shows which step changed what.
        let mut violations = guard::audit(&Remit::Scaffold, &changes, &changes);
        // What counts as a secret depends on the machine, and this need not be the run's.
        violations.retain(|violation| violation.rule != Rule::Secret);
        if !violations.is_empty() {
            return Ok(Err(Unproved::because(format!("it {}", guard::explain(&violations).0))));
        }
        let split = |dependencies| self.split(parent, &commit.id, &checks, dependencies);
        let Split { red, write_backs } = split(DependenciesIn::Red)?;
        // A scenario is test material and work file at once. Other test material is no work file.
        changes.retain(|change| {
            change.touch.tests && !work_file::is_gherkin(&change.path)
                || !write_backs.contains(&change.path)
        });
        let trial = |red| Trial {
            draft: Draft { red, work: commit.id.clone(), ..Draft::at(parent, checks.len()) },
            footprint: Footprint::of(commit.tree.clone(), &changes),
            checks: checks.clone(),
            red: None,
            has_claim: trailers.claim().is_some()
                || matches!(trailers.owner, Some(Owner::Stage(_))),
            excused: BTreeSet::new(),
            message: commit.message.clone(),
            extent: Extent::Whole,
            next_to_land: None,
            app: None,
        };
        let verdict = self.hold_to(trailers, trial(red.clone()))?;
        if verdict.is_ok() {
            return Ok(verdict);
        }
        // Where a new version of a dependency is the change, the tests are red only without it.
        let (repo, other) = (&self.shop.repo, split(DependenciesIn::Green)?.red);
        if repo.tree_of(&other)? == repo.tree_of(&red)? {
            return Ok(verdict);
        }
        Ok(self.hold_to(trailers, trial(other))?.or(verdict))
    }

    fn hold_to(&self, trailers: &Trailers, mut trial: Trial) -> Result<Verdict> {
        let mut tried = trial.verify(self)?;
        // Whether a test was free to go is for the trailers to say. No check runs twice for this.
        if let Some(rejection) = tried.as_ref().err().filter(|it| !it.vanished.is_empty()) {
            trial.excused.extend(rejection.vanished.iter().cloned());
            tried = trial.verify(self)?;
        }
        let proof = tried.map_err(Unproved::from);
        Ok(proof.and_then(|proof| verification::bear_out(trailers, trial.footprint, proof)))
    }

    pub(super) fn split(
        &self,
        parent: &Oid,
        commit: &Oid,
        checks: &[Check],
        dependencies: DependenciesIn,
    ) -> Result<Split> {
        let repo = &self.shop.repo;
        let material = Material::new(checks, &self.shop.session.settings.test_paths)?;
        let differences = repo.differences(parent, commit)?;
        let (mut edits, mut write_backs) = (Vec::new(), Vec::new());
        for difference in &differences {
            let read = |entry: &Option<_>| entry.as_ref().map(|it| repo.read(it)).transpose();
            let (old, new, path) =
                (read(&difference.old)?, read(&difference.new)?, difference.name());
            let entry =
                match material.tests_only(&path, old.as_deref(), new.as_deref(), dependencies) {
                    TestsOnly::Old => difference.old.clone(),
                    TestsOnly::New => difference.new.clone(),
                    TestsOnly::Blend(text) => {
                        let oid = repo.store(text.into_bytes())?;
                        difference
                            .old
                            .clone()
                            .or(difference.new.clone())
                            .map(|it| Entry { oid, ..it })
                    }
                };
            if entry != difference.old {
                edits.push((&difference.path[..], entry));
            }
            if old.zip(new).is_some_and(|(old, new)| work_file::is_write_back(&path, &old, &new)) {
                write_backs.push(path);
            }
        }
        let tree = repo.edit_tree(&repo.tree_of(parent)?, &edits)?;
        Ok(Split { red: repo.commit(&tree, &[parent], "Tests")?, write_backs })
    }
}

/// A landed commit, taken apart again.
pub(super) struct Split {
    /// The parent with the commit's test material.
    pub(super) red: Oid,
    /// Work files in which the engine marked the item done. They are not the item's own change.
    pub(super) write_backs: Vec<String>,
}
