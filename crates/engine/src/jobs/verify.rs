//! Proves one task: its tests fail without its change, and the checks pass with it.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_model::check::{Check, CheckKind, Runner};
use autoland_model::graph::ItemSpec;
use autoland_model::guard::Footprint;
use autoland_model::ids::Owner;
use autoland_model::job::{Extent, Outcome};
use autoland_model::ledger::{self, Blame, Comparison, Demands, RedSeen, Rejection, TestId};
use autoland_model::message::Message;
use autoland_model::qa::App;
use autoland_model::run::Run;
use autoland_model::task::{Draft, Proof};

use super::checker::Subject;
use super::{Errand, Hand};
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
    pub(super) extent: Extent,
    /// The item, if the queue would mark it done in this very tree. It is checked so, to be
    /// checked once.
    pub(super) next_to_land: Option<ItemSpec>,
    /// The app, if its screens are to be checked.
    pub(super) app: Option<App>,
}

impl Trial {
    pub(super) fn of(run: &Run, owner: &Owner, extent: Extent) -> Self {
        let task = run.task(owner);
        let item = run.item_of(owner).filter(|_| task.draft().base == *run.queue.top());
        Self {
            draft: task.draft().clone(),
            footprint: task.footprint.clone(),
            checks: run.checks.clone(),
            red: task.red.clone(),
            has_claim: task.claim.is_some() || task.is_adopted,
            excused: task.excused.clone(),
            message: Message::of(run, owner).finish(&[], &task.draft().work, true),
            extent,
            next_to_land: item.map(|item| item.spec.clone()),
            app: run.watched_app().cloned(),
        }
    }

    pub(super) fn known(&self) -> &[Check] {
        &self.checks[..self.draft.checks]
    }

    /// The checks that the work brings. The user's own list of checks turns detection off.
    pub(super) fn new_checks(&self, hand: &Hand) -> Result<Vec<Check>> {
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

    pub(super) fn missing_tool(&self, Hand { shop, .. }: &Hand, check: &Check) -> Option<String> {
        // A check with a label is for a machine unlike this one.
        let workers = shop.session.settings.workers.as_ref();
        let is_alike = workers.is_none_or(|it| !it.labels.checks.contains_key(&check.name));
        let missing = autoland_checks::missing_tool(check, shop.repo.root(), &shop.machine.env);
        missing.filter(|_| is_alike).map(|missing| missing.what)
    }

    pub(super) fn verify(&self, hand: &Hand) -> Result<Result<Proof, Rejection>> {
        let (shop, draft) = (hand.shop, &self.draft);
        let new_checks = self.new_checks(hand)?;
        if let Some(missing) = new_checks.iter().find_map(|check| self.missing_tool(hand, check)) {
            return Ok(Err(Rejection::new(
                Blame::Tests,
                missing,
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
        let red = match &self.red {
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
        let base = hand.subject(&draft.base)?;
        let mut demands = self.demands(hand, red, &new_checks)?;
        let is_confirmed = self.is_red_confirmed(hand, &demands)?;
        let extent =
            if is_confirmed && new_checks.is_empty() { self.extent } else { Extent::Whole };
        let (work, comparisons, is_whole) =
            self.run_checks(hand, extent, &demands, &new_checks, &base)?;
        demands.is_partial = !is_whole;
        let mut assessed = ledger::assess(&comparisons, &demands);
        if assessed.is_ok() && !is_confirmed {
            let red = self.run_red(hand, &[])?;
            if !red.is_red() {
                return Ok(Err(red.rejection()));
            }
            demands = self.demands(hand, red, &new_checks)?;
            assessed = ledger::assess(&comparisons, &demands);
        }
        let mut passed = match assessed {
            Ok(passed) => passed,
            Err(rejection) => return Ok(Err(rejection)),
        };
        for check in self.known().iter().filter(|check| check.kind == CheckKind::Test) {
            let has_run = comparisons.iter().any(|comparison| comparison.check == *check);
            if !has_run && hand.runs(check, &base, 1)?[0].tests.is_none() {
                passed.exit_only.push(check.name.clone());
            }
        }
        let is_doubtful = |check: &&Check| {
            passed.exit_only.contains(&check.name)
                || check.kind == CheckKind::Test
                    && (!self.footprint.harness.is_empty()
                        || self.footprint.scripts && check.runner == Runner::Other)
        };
        let mut canaries: Vec<Check> = self.known().iter().filter(is_doubtful).cloned().collect();
        if is_whole
            && let Some(rejection) = hand.canary(&std::mem::take(&mut canaries), [&base, &work])?
        {
            return Ok(Err(rejection));
        }
        let checks = [self.known(), &new_checks].concat();
        let screens = match self.check_screens(hand, &checks)? {
            Ok(screens) => screens,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let lines = self.lines(hand)?;
        let hooks = hand.ask_hooks(draft, &self.message, &checks)?;
        Ok(hooks.map(|hooks| Proof {
            commit: draft.work.clone(),
            red: RedSeen { alone: BTreeSet::new(), once: BTreeSet::new(), ..demands.red },
            passed,
            is_whole,
            canaries: canaries.into_iter().map(|check| check.name).collect(),
            new_checks,
            lines,
            hooks,
            screens,
        }))
    }

    fn demands(&self, hand: &Hand, mut red: RedSeen, new_checks: &[Check]) -> Result<Demands> {
        red.removed.extend(self.excused.iter().cloned());
        Ok(Demands {
            declared: self.declared(hand, &red, new_checks)?,
            struck_words: self.struck_words(hand, &red)?,
            only_documents: self.footprint.only_documents,
            is_reviewed_next: true,
            red,
            ..Demands::default()
        })
    }

    /// The work as it was checked, a comparison for each check that ran, and whether that was all.
    fn run_checks(
        &self,
        hand: &Hand,
        extent: Extent,
        demands: &Demands,
        new_checks: &[Check],
        base: &Subject,
    ) -> Result<(Subject, Vec<Comparison>, bool)> {
        let (mut work, red) = (hand.subject(&self.draft.work)?, &demands.red);
        // The ids of tests that did not load in red come from a run, and the commit names them.
        let needs_run = |check: &Check| red.unloaded.contains(&check.name);
        let focus = match extent {
            Extent::Whole => {
                let tree = hand.shop.written_back(work.tree, self.next_to_land.as_ref())?;
                let commit = hand.shop.repo.commit(&tree, &[&work.commit], "Work, marked done")?;
                work = Subject { commit, tree };
                None
            }
            Extent::Deferred if red.unloaded.is_empty() => return Ok((work, Vec::new(), false)),
            _ => Some(hand.focus(&self.draft, &self.draft.work, &self.checks)?),
        };
        let (mut comparisons, mut is_whole) = (Vec::new(), true);
        for check in self.known() {
            if let Some(focus) = focus.as_ref().filter(|_| check.kind == CheckKind::Test) {
                let part = focus.limit(check);
                let is_left =
                    part.is_none() && extent != Extent::RelatedOrWhole && !needs_run(check);
                let passed = hand.pass_part(check, part, [base, &work], demands)?;
                if is_left || passed.is_some() {
                    comparisons.extend(passed);
                    is_whole = false;
                    continue;
                }
            }
            hand.rule_out_the_machine(std::slice::from_ref(check), [base, &work])?;
            comparisons.push(hand.compare_one(check, [base, &work], &red.failing)?);
        }
        comparisons.extend(hand.compare([&[], new_checks], [base, &work], &red.failing)?);
        Ok((work, comparisons, is_whole))
    }

    fn lines(&self, hand: &Hand) -> Result<usize> {
        let counts = |path: &String| {
            !self.footprint.incidental.contains(path)
                && !GENERATED.iter().any(|end| path.ends_with(end))
        };
        let changed = hand.shop.repo.changed_lines(&self.draft.base, &self.draft.work)?;
        Ok(changed.iter().filter(|(path, _)| counts(path)).map(|(_, lines)| lines).sum())
    }
}

pub(super) fn prepare(run: &Run, owner: &Owner, extent: Extent) -> Errand {
    let trial = Trial::of(run, owner, extent);
    Box::new(move |hand| trial.verify(hand).map(Outcome::Verified))
}
