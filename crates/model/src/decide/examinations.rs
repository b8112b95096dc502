//! The stages in which the engine does the judging: `record`, `test`, `accept` and `qa`.

use serde_json::{Value, json};

use super::Decider;
use crate::answer::{Fields, Finding, Verdict};
use crate::board::Item;
use crate::commands;
use crate::event::Event;
use crate::flow::{Conclusion, Visit};
use crate::graph::ItemSpec;
use crate::ids::{Owner, StageKey};
use crate::job::{Examined, Papers};
use crate::task::Phase;
use crate::text::{count, one_line};
use crate::workflow::{Action, outcome};

/// How the id of an item that comes from a finding begins.
const FIX: &str = "fix-";

impl Decider<'_> {
    fn brief(&mut self, key: &StageKey, name: &str, value: Value) {
        let briefing = Fields::from_iter([
            (name.to_owned(), value),
            ("commit".into(), json!(self.run.queue.tip)),
        ]);
        self.emit(Event::Briefed { key: key.clone(), briefing });
    }

    fn skip(&mut self, key: &StageKey, reason: &str) {
        self.end_stage(
            key,
            outcome::SKIPPED,
            reason.into(),
            Fields::from_iter([("items".into(), json!([]))]),
        );
    }

    pub(super) fn begin_test(&mut self, key: &StageKey, expression: &str) -> Result<(), String> {
        let commands = commands::read_commands(&self.run.evaluate(key, expression)?);
        self.brief(
            key,
            "commands",
            json!(commands.map_err(|fault| format!("`{expression}`: {fault}"))?),
        );
        self.begin(&Owner::Stage(key.clone()), Phase::Check);
        Ok(())
    }

    pub(super) fn begin_qa(
        &mut self,
        key: &StageKey,
        expression: Option<&str>,
    ) -> Result<(), String> {
        let features =
            expression.map_or_else(|| Ok(self.all_features()), |it| self.built(key, it))?;
        match self.run.app() {
            _ if !self.run.settings().qa.enabled => {
                self.skip(key, "not tried: `enabled` is false under [qa]")
            }
            None => self
                .skip(key, "not tried: [app] in autoland.toml does not say how to start the app"),
            Some(app) if !app.can_be_tried() => {
                self.skip(key, "not tried: an app of this kind needs `drive` under [app]")
            }
            Some(_) if features.is_empty() && !self.run.board.items().is_empty() => {
                self.skip(key, "not tried: no feature has landed")
            }
            Some(_) => {
                self.brief(key, "unneeded", self.unneeded_fixes(key));
                self.brief(key, "features", features.iter().map(ItemSpec::in_full).collect());
                self.begin(&Owner::Stage(key.clone()), Phase::Check);
            }
        }
        Ok(())
    }

    /// The findings since the visit before `key` that turned out to be none.
    fn unneeded_fixes(&self, key: &StageKey) -> Value {
        let since = self.run.visit_before(key).map_or(usize::MAX, |visit| visit.number);
        let items = self.run.board.items().iter();
        let fixes =
            items.filter(|item| item.spec.is_fix && self.run.visits[&item.stage].number > since);
        fixes.filter_map(Item::why_unneeded).collect()
    }

    /// Tests that are still hidden from the last visit are run again, unless there is more to test.
    pub(super) fn begin_accept(&mut self, key: &StageKey, expression: &str) -> Result<(), String> {
        let mut features = self.built(key, expression)?;
        features.retain(|feature| !feature.done);
        let features: Vec<Value> = features.iter().map(ItemSpec::in_full).collect();
        let is_covered = |visit: &&Visit| {
            let covered = visit.briefing.get("features").and_then(Value::as_array);
            covered.is_some_and(|covered| features.iter().all(|it| covered.contains(it)))
        };
        let earlier = self.run.visit_before(key).filter(is_covered);
        let earlier = earlier
            .filter(|visit| visit.task.phase != Phase::Parked)
            .and_then(|visit| visit.conclusion.clone());
        if features.is_empty() {
            self.skip(key, "nothing has landed to test");
            return Ok(());
        }
        let owner = Owner::Stage(key.clone());
        self.brief(key, "features", json!(features));
        self.brief(key, "unneeded", self.unneeded_fixes(key));
        self.begin(&owner, if earlier.is_some() { Phase::Check } else { Phase::Write });
        // Those that passed are in the suite now, and every landing since has passed them.
        if let Some(passed) = earlier.filter(|it| it.ended.outcome == outcome::PASS) {
            self.conclude(&owner, passed, None);
        }
        Ok(())
    }

    /// The items in `expression`, but for those that this run has failed to land.
    fn built(&self, key: &StageKey, expression: &str) -> Result<Vec<ItemSpec>, String> {
        let mut items = self.items_in(key, expression)?;
        items.retain_mut(|item| {
            let known = self.run.board.get(&item.id).filter(|known| known.spec.title == item.title);
            // A work file that is read again calls this run's own items done, and forgets their criteria.
            known
                .inspect(|known| *item = known.spec.clone())
                .is_none_or(|known| known.task.phase == Phase::Landed)
        });
        Ok(items)
    }

    /// What the work file called done, and what has landed since, fixes aside.
    fn all_features(&self) -> Vec<ItemSpec> {
        let mut features = self.run.done_before();
        let landed = self.run.board.items().iter().filter(|item| item.task.phase == Phase::Landed);
        features.extend(landed.map(|item| item.spec.clone()).filter(|item| !item.is_fix));
        features
    }

    pub(super) fn examined(&mut self, owner: &Owner, examined: Examined) {
        let key = self.run.visit_of(owner).clone();
        match examined {
            // A person has aborted the run meanwhile.
            _ if self.run.task(owner).phase != Phase::Check => {}
            Examined::NeedsAgent(briefing) => {
                self.emit(Event::Briefed { key, briefing });
                self.enter(owner, Phase::Write);
            }
            Examined::NeedsReview(briefing) => {
                self.emit(Event::Briefed { key, briefing });
                self.enter(owner, Phase::Review);
            }
            Examined::Refused { headline, evidence } => {
                match self.run.stage(&key).action.writer() {
                    Some(_) => self.fail(owner, &headline, evidence, Phase::Write),
                    None => self.give_up(owner, &headline, evidence),
                }
            }
            Examined::Concluded(conclusion, papers) => {
                self.conclude(owner, conclusion, papers.map(|it| *it))
            }
        }
    }

    /// The engine would only do the same again, so there is no other try.
    pub(super) fn give_up(&mut self, owner: &Owner, headline: &str, evidence: String) {
        self.note_failure(owner, headline, evidence, false);
        self.enter(owner, Phase::Parked);
    }

    fn conclude(&mut self, owner: &Owner, conclusion: Conclusion, papers: Option<Papers>) {
        self.emit(Event::Concluded {
            key: self.run.visit_of(owner).clone(),
            conclusion: Box::new(conclusion),
        });
        let Some(Papers { draft, footprint, subject }) = papers else {
            return self.enter(owner, Phase::Finished);
        };
        self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: Some(footprint) });
        if let Some(subject) = subject {
            self.emit(Event::Retitled { owner: owner.clone(), subject });
        }
        self.enter(owner, Phase::Queued);
    }

    /// Wrong code is mended first, on the referee's words alone, so that no rewritten test can hide
    /// it. Wrong tests then go back to their writer.
    pub(super) fn refereed(&mut self, owner: &Owner, verdict: Verdict) {
        let (in_tests, in_code): (Vec<_>, Vec<_>) =
            verdict.findings.iter().partition(|it| it.in_tests);
        if in_code.is_empty() {
            let problems = in_tests.iter().map(|finding| format!("- {}", finding.problem));
            let evidence = problems.chain([verdict.summary.clone()]).collect::<Vec<_>>().join("\n");
            return self.fail(
                owner,
                "the reviewer found a hidden test wrong",
                evidence,
                Phase::Write,
            );
        }
        let briefing = &self.run.visits[self.run.visit_of(owner)].briefing;
        let output = json!({ "hidden": briefing["hidden"], "visible": briefing["visible"], "commit": briefing["commit"] });
        let reason = format!("hidden tests show {}", count(in_code.len(), "fault"));
        let findings = in_code.into_iter().map(fix_for).collect();
        self.conclude(
            owner,
            Conclusion { findings, ..Conclusion::new(outcome::FAIL, reason, output) },
            None,
        );
    }

    /// Ends a stage whose task has landed its files, or had none.
    pub(super) fn end_as_concluded(&mut self, key: &StageKey) {
        let conclusion =
            self.run.visits[key].conclusion.clone().expect("BUG: it has no conclusion");
        let Conclusion { ended, mut output, findings, sign_offs } = conclusion;
        if !matches!(
            self.run.stage(key).action,
            Action::Record { .. } | Action::Inspect { .. } | Action::Propose(_) | Action::File(_)
        ) {
            output.insert("items".into(), self.as_items(findings));
        }
        self.end_stage(key, &ended.outcome, ended.reason, output);
        sign_offs.into_iter().for_each(|sign_off| self.ask_for_sign_off(key, sign_off));
    }

    /// Gives `findings` ids that no item has.
    pub(super) fn as_items(&self, findings: Vec<ItemSpec>) -> Value {
        let numbers = self
            .run
            .board
            .items()
            .iter()
            .filter_map(|item| item.spec.id.strip_prefix(FIX)?.parse::<u32>().ok());
        let ids =
            (u64::from(numbers.max().unwrap_or(0)) + 1..).map(|number| format!("{FIX}{number}"));
        findings
            .into_iter()
            .zip(ids)
            .map(|(finding, id)| ItemSpec { id, is_fix: true, ..finding }.in_full())
            .collect()
    }
}

/// The work that a reviewer's finding asks for.
pub(super) fn fix_for(Finding { problem, basis, .. }: &Finding) -> ItemSpec {
    ItemSpec {
        title: one_line(&format!("Fix: {problem}"), 100),
        description: problem.clone(),
        criteria: Vec::from_iter((!basis.is_empty()).then(|| basis.clone())),
        ..ItemSpec::default()
    }
}
