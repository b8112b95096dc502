//! Proves one task: its tests fail without its change, and every check passes with it.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_checks::{Material, Tree};
use autoland_model::check::{Check, CheckKind, Runner};
use autoland_model::guard::Footprint;
use autoland_model::ids::Owner;
use autoland_model::job::Outcome;
use autoland_model::ledger::{self, Blame, Comparison, Demands, RedSeen, Rejection, TestId};
use autoland_model::message::Message;
use autoland_model::run::Run;
use autoland_model::task::{Draft, Proof};

use super::{Errand, Hand};
use crate::changes::take_files;
use crate::trees::CommitTree;

/// The endings of files that tools write.
const GENERATED: [&str; 9] =
    [".snap", ".ambr", ".min.js", ".min.css", ".map", ".pb.go", "_pb2.py", ".g.dart", ".svg"];

pub(super) struct Trial {
    pub(super) draft: Draft,
    pub(super) footprint: Footprint,
    /// All of the run's checks, of which the task's base had the first `draft.checks`.
    pub(super) checks: Vec<Check>,
    pub(super) red: Option<RedSeen>,
    pub(super) has_claim: bool,
    pub(super) excused: BTreeSet<TestId>,
    /// The commit's message, for the project's hook to judge.
    pub(super) message: String,
}

impl Trial {
    fn of(run: &Run, owner: &Owner) -> Self {
        let task = run.task(owner);
        Self {
            draft: task.draft().clone(),
            footprint: task.footprint.clone(),
            checks: run.checks.clone(),
            red: task.red.clone(),
            has_claim: task.claim.is_some(),
            excused: task.excused.clone(),
            message: Message::of(run, owner).finish(&[], &task.draft().work, true),
        }
    }

    fn known(&self) -> &[Check] {
        &self.checks[..self.draft.checks]
    }

    /// Runs the tests without the change, but under whatever the change does to the checks.
    fn run_red(&self, hand: &Hand, new: &[Check]) -> Result<RedSeen> {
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

    /// The checks that the work brings. The user's own list of checks turns detection off.
    fn new_checks(&self, hand: &Hand) -> Result<Vec<Check>> {
        let shop = hand.shop;
        let is_worth_a_look = self.footprint.may_add_check || self.checks.is_empty();
        if shop.session.settings.names_tests() || !is_worth_a_look {
            return Ok(Vec::new());
        }
        let tree = CommitTree::read(&shop.repo, &self.draft.work)?;
        let mut found = autoland_checks::detect(&tree, shop.repo.root(), &shop.machine.env);
        found.retain(|check| self.checks.iter().all(|known| known.name != check.name));
        Ok(found)
    }

    pub(super) fn verify(&self, hand: &Hand) -> Result<Result<Proof, Rejection>> {
        let (shop, draft) = (hand.shop, &self.draft);
        let new_checks = self.new_checks(hand)?;
        let missing =
            |check| autoland_checks::missing_tool(check, shop.repo.root(), &shop.machine.env);
        if let Some(missing) = new_checks.iter().find_map(missing) {
            return Ok(Err(Rejection::new(
                Blame::Tests,
                missing.what,
                "Use a test runner that this machine has.",
            )));
        }
        let can_test =
            self.known().iter().chain(&new_checks).any(|check| check.kind == CheckKind::Test);
        if !can_test && !self.footprint.only_documents {
            let evidence =
                autoland_checks::available_runners(shop.repo.root(), &shop.machine.env).join("\n");
            let blame = if self.has_claim { Blame::Source } else { Blame::Tests };
            return Ok(Err(Rejection::new(
                blame,
                "the project has no test runner that autoland can find",
                evidence,
            )));
        }
        let mut red = match &self.red {
            Some(red) if self.footprint.harness.is_empty() => red.clone(),
            // A check that the work brings cannot stand in for one that it has disarmed.
            Some(_) if !self.known().is_empty() => self.run_red(hand, &[])?,
            _ if !self.footprint.tests || (self.has_claim && self.known().is_empty()) => {
                RedSeen::default()
            }
            _ => self.run_red(hand, &new_checks)?,
        };
        if !red.is_red() && !self.has_claim {
            return Ok(Err(red.rejection()));
        }
        red.removed.extend(self.excused.iter().cloned());
        let struck_words = self.struck_words(hand, &red)?;
        let (base, work) = (hand.subject(&draft.base)?, hand.subject(&draft.work)?);
        hand.rule_out_the_machine(self.known(), [&base, &work])?;
        let comparisons =
            hand.compare([self.known(), &new_checks], [&base, &work], &red.failing)?;
        let declared = self.declared(hand, &red, &comparisons)?;
        let only_documents = self.footprint.only_documents;
        let demands =
            Demands { red, struck_words, declared, only_documents, is_reviewed_next: true };
        let passed = match ledger::judge(&work.tree, &comparisons, &demands) {
            Ok(passed) => passed,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let is_doubtful = |check: &&Check| {
            passed.exit_only.contains(&check.name)
                || check.kind == CheckKind::Test
                    && (!self.footprint.harness.is_empty()
                        || self.footprint.scripts && check.runner == Runner::Other)
        };
        if let Some(rejection) = hand
            .canary(&self.known().iter().filter(is_doubtful).collect::<Vec<_>>(), [&base, &work])?
        {
            return Ok(Err(rejection));
        }
        let lines = self.lines(hand)?;
        let hooks = hand.ask_hooks(draft, &self.message, &[self.known(), &new_checks].concat())?;
        Ok(hooks.map(|hooks| Proof {
            commit: work.commit,
            red: demands.red,
            passed,
            new_checks,
            lines,
            hooks,
        }))
    }

    fn lines(&self, hand: &Hand) -> Result<usize> {
        let counts = |path: &String| {
            !self.footprint.incidental.contains(path)
                && !GENERATED.iter().any(|end| path.ends_with(end))
        };
        let changed = hand.shop.repo.changed_lines(&self.draft.base, &self.draft.work)?;
        Ok(changed.iter().filter(|(path, _)| counts(path)).map(|(_, lines)| lines).sum())
    }

    /// The tests that the red step added to each check that then did not load.
    fn declared(
        &self,
        hand: &Hand,
        red: &RedSeen,
        comparisons: &[Comparison],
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
        for Comparison { check, .. } in
            comparisons.iter().filter(|c| red.unloaded.contains(&c.check.name))
        {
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

    fn struck_words(&self, hand: &Hand, red: &RedSeen) -> Result<BTreeSet<String>> {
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

pub(super) fn prepare_red(run: &Run, owner: &Owner) -> Errand {
    let trial = Trial::of(run, owner);
    Box::new(move |hand| trial.run_red(hand, &[]).map(Outcome::RedRun))
}

pub(super) fn prepare(run: &Run, owner: &Owner) -> Errand {
    let trial = Trial::of(run, owner);
    Box::new(move |hand| trial.verify(hand).map(Outcome::Verified))
}
