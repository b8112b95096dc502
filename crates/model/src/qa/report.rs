//! `qa-report.json`.

use serde_json::{Map, Value, json};

use super::account::BY_EYE;
use super::inspection::{is_sound, screenshot};
use super::{Action, App, AppKind, FaultKind, Findings, Inspection, Performed, Take, View};
use crate::ids::Oid;

/// The parts of the visual checklist that code sees in a browser, and the fault that fails each.
const BY_CODE: [(&str, FaultKind); 5] = [
    ("no_overlapping_elements", FaultKind::Covered),
    ("bottom_region_clear", FaultKind::Covered),
    ("no_tab_bar_overlap", FaultKind::Covered),
    ("no_zorder_conflicts", FaultKind::Covered),
    ("buttons_fully_visible", FaultKind::Clipped),
];

impl Inspection<'_> {
    /// The report on `commit`, made at the time `now`.
    pub fn report(&self, app: &App, commit: &Oid, now: &str, findings: &Findings) -> Value {
        let flows: Vec<Value> = self.takes.values().map(|take| self.flow(app, take)).collect();
        json!({
            "generated_at": now,
            "commit": commit,
            "status": if findings.items.is_empty() { "passed" } else { "in_progress" },
            "simulator_device": self.replay.device,
            "flows": flows,
            "features_not_covered": self.uncovered().iter().map(|it| &it.id).collect::<Vec<_>>(),
            "findings": findings.items.iter().map(|item| &item.title).collect::<Vec<_>>(),
        })
    }

    /// What the tester said in a sentence, if there was one.
    pub fn summary(&self) -> &str {
        self.tester.map_or("", |(_, account)| &account.summary)
    }

    /// Whether the flow `name` is the tester's, and not one that was only replayed.
    pub fn is_testers(&self, name: &str) -> bool {
        self.takes
            .get(name)
            .is_some_and(|kept| self.replay.takes.iter().all(|take| !std::ptr::eq(*kept, take)))
    }

    /// The stored flows that failed, and that the tester has replaced with ones that work.
    pub fn recorded_again(&self) -> Vec<&str> {
        let failed = self.replay.takes.iter().filter(|take| take.first_miss().is_some());
        let names = failed.map(|take| &*take.flow.name);
        names
            .filter(|name| self.is_testers(name) && self.takes[name].first_miss().is_none())
            .collect()
    }

    fn flow(&self, app: &App, take: &Take) -> Value {
        let name = &take.flow.name;
        let replayed = self.replay.takes.iter().find(|replayed| replayed.flow.name == *name);
        let is_testers = self.is_testers(name);
        let notes = match replayed.filter(|_| is_testers).and_then(Take::first_miss) {
            Some((_, miss)) => {
                format!("Recorded again by the tester, after its replay failed: {miss}")
            }
            None if is_testers => "Recorded by the tester".into(),
            None => "Performed with no agent".into(),
        };
        json!({
            "id": name,
            "name": name.replace('-', " "),
            "features_covered": take.flow.features,
            "steps": take.all().enumerate().map(|(at, step)| self.step(take, at, step)).collect::<Vec<_>>(),
            "checklist": self.checklist(app, take, is_testers),
            "verified": self.is_verified(take),
            "notes": notes,
        })
    }

    fn step(&self, take: &Take, at: usize, step: &Performed) -> Value {
        let look = self.looks.iter().find(|look| std::ptr::eq(look.take, take) && look.step == at);
        let by_eye = look.and_then(|look| look.fault).filter(|_| step.faults.is_empty());
        let issues = step
            .faults
            .iter()
            .map(ToString::to_string)
            .chain(step.miss.clone())
            .chain(by_eye.map(str::to_owned));
        let expected = match &step.action {
            Action::Expect { text, absent: false } => format!("It shows {text:?}"),
            Action::Expect { text, absent: true } => format!("It does not show {text:?}"),
            Action::ExpectIn { target, text, absent: false } => format!("{target} holds {text:?}"),
            Action::ExpectIn { target, text, absent: true } => {
                format!("{target} does not hold {text:?}")
            }
            Action::Screenshot { expected, .. } => expected.clone(),
            _ => "No fault that code can see".into(),
        };
        let mut entry = json!({
            "action": if at == 0 { "start the app".into() } else { step.action.to_string() },
            "expected": expected,
            "screenshot": screenshot(step),
            "verified": is_sound(step) && by_eye.is_none(),
            "issues": issues.collect::<Vec<_>>().join("; "),
        });
        if let Some(look) = look {
            entry["judged_by"] = json!(look.rung);
        }
        entry
    }

    /// What nobody looked for is `null`, never true.
    fn checklist(&self, app: &App, take: &Take, is_testers: bool) -> Map<String, Value> {
        let lacks = |kind: FaultKind| {
            take.all().flat_map(|step| &step.faults).all(|fault| fault.kind != kind)
        };
        let by_code =
            BY_CODE.map(|(key, kind)| (key, (app.kind == AppKind::Web).then(|| lacks(kind))));
        let by_eye = BY_EYE.map(|key| {
            let mut complaints = self.tester.iter().flat_map(|(_, account)| &account.findings);
            let is_broken = complaints.any(|it| it.flow == take.flow.name && it.checklist == key);
            (key, (is_broken || is_testers && app.has_screen()).then_some(!is_broken))
        });
        let views = [("dark_mode_checked", View::Dark), ("landscape_checked", View::Landscape)];
        let views = views.map(|(key, view)| {
            (key, Some(take.views.iter().any(|step| step.action == Action::View { view })))
        });
        by_code
            .into_iter()
            .chain(by_eye)
            .chain(views)
            .map(|(key, value)| (key.to_owned(), json!(value)))
            .collect()
    }
}
