//! A `qa` stage: replays the stored flows, weighs what a tester did, and files the evidence.

use std::path::PathBuf;

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_model::flow::Conclusion;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::StageKey;
use autoland_model::job::Examined;
use autoland_model::qa::{Account, FLOWS, Inspection, REPORT, Recording};
use autoland_model::run::Run;
use autoland_model::text::{count, some_of, timestamp};
use autoland_model::workflow::{Action, outcome};
use autoland_qa::Programme;
use fs_err as fs;
use serde_json::{Value, json};

use super::gallery::Gallery;
use super::{Desk, Examination, refused};
use crate::jobs::app::{Specimen, briefed, folder_name, stored_flows};
use crate::jobs::{Hand, Workshop};

/// Where one visit's recordings are. They outlast a kill, and a tester's other tries.
pub(crate) struct Round(String);

impl Round {
    pub(crate) fn of(key: &StageKey) -> Self {
        Self(folder_name(&key.0))
    }

    pub(crate) fn testers(&self, shop: &Workshop) -> PathBuf {
        shop.pictures().join(&self.0).join("tester")
    }

    fn replay(&self, hand: &Hand, specimen: &Specimen) -> Result<Recording> {
        let folder = hand.shop.pictures().join(&self.0).join("replay");
        let complete = folder.with_extension("complete");
        if complete.exists() {
            return hand.recording(&folder);
        }
        let flows = stored_flows(&hand.shop.repo, &specimen.commit)?;
        let recording = hand.record(specimen, Programme::Replay(flows), &folder)?;
        Ok(fs::write(complete, "").map(|()| recording)?)
    }
}

struct Hearing {
    round: Round,
    /// The visit before, whose pictures are in git by now.
    earlier: Option<Round>,
    specimen: Specimen,
    features: Vec<ItemSpec>,
    account: Option<Account>,
    may_explore: bool,
    /// If the visit before found faults: those of them that only a tester can see to be fixed.
    recheck: Option<Vec<String>>,
    now: String,
}

pub(super) fn prepare(run: &Run, key: &StageKey) -> Examination {
    let (visit, before) = (&run.visits[key], run.visit_before(key));
    let failed = before
        .and_then(|visit| visit.conclusion.as_ref())
        .filter(|it| it.ended.outcome == outcome::FAIL);
    let number = run.frames[&visit.frame].visits[&visit.stage];
    let hearing = Hearing {
        round: Round::of(key),
        earlier: before.map(|_| Round::of(&visit.frame.stage(&visit.stage, number - 1))),
        specimen: Specimen::of(run, key),
        features: briefed(run, key, "features"),
        account: Account::read(Some(&Value::Object(visit.task.answer.clone()))).ok(),
        may_explore: matches!(run.stage(key).action, Action::Qa { explore: true, .. }),
        recheck: failed
            .and_then(|it| serde_json::from_value(it.output.get("by_eye")?.clone()).ok()),
        now: timestamp(run.updated_at),
    };
    Box::new(move |hand, desk| hearing.hold(hand, desk))
}

impl Hearing {
    fn hold(self, hand: &Hand, desk: Desk) -> Result<Examined> {
        if let Some(Round(name)) = &self.earlier {
            remove(&hand.shop.pictures().join(name))?;
        }
        let replay = self.round.replay(hand, &self.specimen)?;
        let testers = self
            .account
            .as_ref()
            .map(|_| hand.recording(&self.round.testers(hand.shop)))
            .transpose()?;
        let mut gallery = Gallery::of(hand, &desk.tip)?;
        let tester = testers.as_ref().zip(self.account.as_ref());
        let inspection =
            Inspection::new(&self.features, &replay, tester, |look| gallery.compare(hand, look))?;
        if let Some((headline, advice)) = inspection.refusal() {
            return refused(headline, advice);
        }
        let is_settled =
            self.recheck.as_ref().is_some_and(Vec::is_empty) && !inspection.needs_tester();
        if self.may_explore && tester.is_none() && !is_settled && inspection.breakdown().is_none() {
            let mut briefing = inspection.briefing();
            briefing["recheck"] = json!(self.recheck.clone().unwrap_or_default());
            return Ok(Examined::NeedsAgent(serde_json::from_value(briefing)?));
        }
        self.file(hand, desk, &inspection, gallery)
    }

    fn file(
        &self,
        hand: &Hand,
        mut desk: Desk,
        inspection: &Inspection,
        gallery: Gallery,
    ) -> Result<Examined> {
        let Specimen { app, commit, .. } = &self.specimen;
        let findings = inspection.findings(&gallery.take_objections(hand, &mut desk, inspection)?);
        let flows = inspection.takes.values().map(|take| &take.flow);
        // A stored flow that was only replayed stays as its file has it.
        for flow in flows.filter(|flow| inspection.is_testers(&flow.name)) {
            desk.write(
                hand,
                format!("{FLOWS}/{}.json", flow.name),
                format!("{:#}\n", json!(flow)).into(),
            )?;
        }
        let report = inspection.report(app, commit, &self.now, &findings);
        desk.write(hand, REPORT.into(), format!("{report:#}\n").into())?;
        desk.exempt(hand, &[REPORT.into(), format!("{FLOWS}/")])?;
        let sign_offs = gallery.file(hand, &mut desk, inspection, app)?;

        let total = inspection.takes.len();
        let passed = inspection.takes.values().filter(|take| inspection.is_verified(take)).count();
        let mut reason = format!("{passed} of {} verified", count(total, "flow"));
        let recorded_again = inspection.recorded_again();
        if !recorded_again.is_empty() {
            reason += &format!(
                "; failed, and recorded again by the tester: {}",
                some_of(&recorded_again, 6)
            );
        }

        if !findings.items.is_empty() {
            reason += &format!("\n{}", some_of(findings.items.iter().map(|item| &item.title), 12));
        }
        let flows = inspection.takes.values().map(|take| json!({ "name": take.flow.name, "features": take.flow.features, "verified": inspection.is_verified(take) }));
        let pictures = inspection.looks.iter().map(|look| json!({ "file": look.file(), "judged_by": look.rung, "is_right": look.fault.is_none() }));
        let output = json!({
            "flows": flows.collect::<Vec<_>>(), "passed": passed, "total": total, "pictures": pictures.collect::<Vec<_>>(),
            "commit": commit, "summary": inspection.summary(), "by_eye": findings.by_eye, "recorded_again": recorded_again,
        });
        let outcome = if findings.items.is_empty() { outcome::PASS } else { outcome::FAIL };
        let conclusion = Conclusion {
            findings: findings.items,
            sign_offs,
            ..Conclusion::new(outcome, reason, output)
        };
        desk.conclude(hand, conclusion, format!("Record the QA of {}", commit.short()))
    }
}
