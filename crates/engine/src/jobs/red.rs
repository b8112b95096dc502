//! Runs a task's tests without its change, and works out what its red step added and took away.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_checks::{Material, Tree};
use autoland_model::check::{Check, CheckKind};
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{Extent, Outcome};
use autoland_model::ledger::{self, Demands, RedSeen, TestId};
use autoland_model::run::Run;

use super::verify::Trial;
use super::{Errand, Hand};
use crate::changes::take_files;
use crate::trees::CommitTree;

pub(super) fn prepare(run: &Run, owner: &Owner) -> Errand {
    let trial = Trial::of(run, owner, Extent::Whole);
    let has_runner = run.has_test_check(trial.draft.checks);
    Box::new(move |hand| {
        if !has_runner {
            return trial.run_first_red(hand).map(Outcome::RedRun);
        }
        let red = trial.run_red_briefly(hand)?.filter(RedSeen::is_red);
        red.map_or_else(|| trial.run_red(hand, &[]), Ok).map(Outcome::RedRun)
    })
}

pub(super) fn prepare_again(run: &Run, commit: &Oid, names: &BTreeSet<String>) -> Errand {
    let (mut checks, commit) = (run.checks.clone(), commit.clone());
    checks.retain(|check| names.contains(&check.name));
    Box::new(move |hand| {
        let red = hand.subject(&commit)?;
        checks.iter().try_for_each(|check| hand.runs(check, &red, 2).map(drop))?;
        Ok(Outcome::RanAhead)
    })
}

impl Trial {
    /// Runs the tests of a project's first item, if its red step has brought a runner for them.
    fn run_first_red(&self, hand: &Hand) -> Result<RedSeen> {
        let mut new = self.new_checks(hand)?;
        new.retain(|check| self.missing_tool(hand, check).is_none());
        self.run_red(hand, &new)
    }

    /// Runs as little as lets green start. [`Self::is_red_confirmed`] makes up for it.
    fn run_red_briefly(&self, hand: &Hand) -> Result<Option<RedSeen>> {
        if !self.footprint.harness.is_empty() {
            return Ok(None);
        }
        let (draft, reaches_old_tests) = (&self.draft, self.reaches_old_tests(hand)?);
        let focus = hand.focus(draft, &draft.red, &self.checks)?;
        let (base, red) = (hand.subject(&draft.base)?, hand.subject(&draft.red)?);
        let (mut comparisons, mut alone, mut once) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for check in self.known().iter().filter(|check| check.kind == CheckKind::Test) {
            let before = &hand.runs(check, &base, 1)?[..1];
            let is_exit_only = before[0].tests.is_none();
            let part = focus.limit(check).filter(|_| !reaches_old_tests && !is_exit_only);
            if let Some(comparison) = hand.compare_part(check, part, [&base, &red])? {
                alone.insert(check.name.clone());
                comparisons.push(comparison);
            } else if is_exit_only && before[0].exit.is_success() {
                let after = &hand.runs(check, &red, 1)?[..1];
                once.extend((!after[0].exit.is_success()).then(|| check.name.clone()));
                comparisons.push(ledger::settle(check, before, after));
            } else {
                comparisons.push(hand.compare_one(check, [&base, &red], &BTreeSet::new())?);
            }
        }
        Ok(Some(RedSeen { alone, once, ..ledger::see_red(&comparisons, reaches_old_tests) }))
    }

    /// Whether what was run briefly in red can only have failed for lack of the change.
    pub(super) fn is_red_confirmed(&self, hand: &Hand, demands: &Demands) -> Result<bool> {
        let (draft, RedSeen { alone, once, .. }) = (&self.draft, &demands.red);
        for check in self.known() {
            if once.contains(&check.name)
                && hand.runs(check, &hand.subject(&draft.red)?, 2)?[1].exit.is_success()
            {
                return Ok(false);
            }
            if alone.contains(&check.name) {
                let part = hand.focus(draft, &draft.red, &self.checks)?.limit(check);
                let (base, work) = (hand.subject(&draft.base)?, hand.subject(&draft.work)?);
                if hand.pass_part(check, part, [&base, &work], demands)?.is_none() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Runs the tests without the change, but under whatever the change does to the checks.
    pub(super) fn run_red(&self, hand: &Hand, new: &[Check]) -> Result<RedSeen> {
        let (repo, draft) = (&hand.shop.repo, &self.draft);
        let mut red = hand.subject(&draft.red)?;
        if !self.footprint.harness.is_empty() {
            let harness: Vec<&str> = self.footprint.harness.iter().map(String::as_str).collect();
            let tree = take_files(repo, &red.tree, &draft.work, &harness)?;
            red =
                hand.subject(&repo.commit(&tree, &[&draft.red], "Tests, under the new checks")?)?;
        }
        let tests = |checks: &[Check]| {
            checks.iter().filter(|c| c.kind == CheckKind::Test).cloned().collect::<Vec<_>>()
        };
        let (known, new) = (tests(self.known()), tests(new));
        let comparisons =
            hand.compare([&known, &new], [&hand.subject(&draft.base)?, &red], &BTreeSet::new())?;
        Ok(ledger::see_red(&comparisons, self.reaches_old_tests(hand)?))
    }

    /// Whether the red step changed what existing tests ask. One that walks a folder of cases
    /// asks more with each new file there.
    fn reaches_old_tests(&self, hand: &Hand) -> Result<bool> {
        let (shop, draft) = (hand.shop, &self.draft);
        let material = Material::new(&self.checks, &shop.session.settings.test_paths)?;
        let changed = shop.repo.differences(&draft.base, &draft.red)?;
        Ok(!self.footprint.altered_tests.is_empty()
            || changed.iter().any(|file| material.is_data(&file.name())))
    }

    /// The tests that the red step added to each check that then did not load.
    pub(super) fn declared(
        &self,
        hand: &Hand,
        red: &RedSeen,
        new_checks: &[Check],
    ) -> Result<BTreeSet<TestId>> {
        if red.unloaded.is_empty() {
            return Ok(BTreeSet::new());
        }
        let (repo, draft) = (&hand.shop.repo, &self.draft);
        let (base, tests) =
            (CommitTree::read(repo, &draft.base)?, CommitTree::read(repo, &draft.red)?);
        let paths: Vec<_> =
            repo.differences(&draft.base, &draft.red)?.iter().map(|it| it.name()).collect();
        let names = |tree: &CommitTree, path: &str| {
            autoland_checks::declared_tests(path, &tree.read(path).unwrap_or_default())
        };
        let in_base: Vec<_> = paths.iter().flat_map(|path| names(&base, path)).collect();
        let mut declared = BTreeSet::new();
        let checks = self.known().iter().chain(new_checks);
        for check in checks.filter(|check| red.unloaded.contains(&check.name)) {
            // A test that only moved is not new.
            let mut old = in_base.clone();
            let run =
                paths.iter().filter(|path| autoland_checks::runs_tests_in(check, &tests, path));
            for name in run.flat_map(|path| names(&tests, path)) {
                match old.iter().position(|known| *known == name) {
                    Some(at) => drop(old.swap_remove(at)),
                    None => declared.extend([TestId { check: check.name.clone(), name }]),
                }
            }
        }
        Ok(declared)
    }

    pub(super) fn struck_words(&self, hand: &Hand, red: &RedSeen) -> Result<BTreeSet<String>> {
        if red.unloaded.is_empty() || self.footprint.altered_tests.is_empty() {
            return Ok(BTreeSet::new());
        }
        let patch = hand.shop.repo.patch(&self.draft.base, &self.draft.red, 0)?;
        let struck =
            patch.lines().filter(|line| line.starts_with('-') || line.starts_with("rename from "));
        let words = struck.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        Ok(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }
}
