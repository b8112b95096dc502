//! Judges one round of QA by what the engine recorded.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    Account, Action, COLD_START, Fault, FaultKind, Likeness, Look, Performed, Recording, Rung,
    SCREENSHOTS, Take, Trouble,
};
use crate::graph::ItemSpec;
use crate::text::{one_line, some_of, trim_middle};

/// The fewest inputs that make a soak flow.
const SOAK_INPUTS: u32 = 10;
/// More than this at once most likely share a cause, and the next round finds what is left.
const MOST_FINDINGS: usize = 12;

/// All that one round has to go by.
pub struct Inspection<'a> {
    pub(super) features: &'a [ItemSpec],
    pub(super) replay: &'a Recording,
    pub(super) tester: Option<(&'a Recording, &'a Account)>,
    /// The last take of each flow, by its name. A tester's replaces the replayed one.
    pub takes: BTreeMap<&'a str, &'a Take>,
    /// The pictures that those ask for.
    pub looks: Vec<Look<'a>>,
}

/// What a round found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// The work that it asks for, with no ids yet.
    pub items: Vec<ItemSpec>,
    /// What only a tester saw, and so only a tester can see to be fixed.
    pub by_eye: Vec<String>,
}

impl<'a> Inspection<'a> {
    /// `compare` says how a picture compares with the stored ones.
    pub fn new<E>(
        features: &'a [ItemSpec],
        replay: &'a Recording,
        tester: Option<(&'a Recording, &'a Account)>,
        mut compare: impl FnMut(&Look) -> Result<Likeness, E>,
    ) -> Result<Self, E> {
        let all =
            replay.takes.iter().chain(tester.iter().flat_map(|(recording, _)| &recording.takes));
        // A flow that was begun and left at once replaces nothing.
        let begun =
            all.filter(|take| take.flow.name == COLD_START || !take.flow.actions.is_empty());
        let takes: BTreeMap<_, _> = begun.map(|take| (&*take.flow.name, take)).collect();
        let looks = takes.values().flat_map(|take| Look::all_in(take));
        let looks = looks.map(|look| {
            compare(&look).map(|likeness| look.judge(likeness, tester.map(|(_, account)| account)))
        });
        Ok(Self { features, replay, tester, looks: looks.collect::<Result<_, E>>()?, takes })
    }

    fn recordings(&self) -> impl Iterator<Item = &'a Recording> {
        [self.replay].into_iter().chain(self.tester.map(|(recording, _)| recording))
    }

    /// Why the app could not be used, if that is its own fault.
    pub fn breakdown(&self) -> Option<&'a str> {
        self.recordings().find_map(|recording| match &recording.trouble {
            Some(Trouble::App(why)) => Some(&**why),
            _ => None,
        })
    }

    /// The features that no flow puts to a test.
    pub fn uncovered(&self) -> Vec<&'a ItemSpec> {
        // Any app, working or not, lacks some text.
        let affirms = |action: &Action| {
            matches!(
                action,
                Action::Expect { absent: false, .. }
                    | Action::ExpectIn { absent: false, .. }
                    | Action::Screenshot { .. }
            )
        };
        let tests = self
            .takes
            .values()
            .filter(|take| is_evidence(take) && take.flow.actions.iter().any(affirms));
        let covered: BTreeSet<&String> = tests.flat_map(|take| &take.flow.features).collect();
        self.features.iter().filter(|feature| !covered.contains(&feature.id)).collect()
    }

    fn has_soak(&self) -> bool {
        let inputs = |action: &Action| match action {
            Action::Click { times, .. } | Action::Press { times, .. } => *times,
            Action::Run { command } => u32::from(command.contains("app")),
            action => u32::from(action.is_input()),
        };
        self.takes.values().any(|take| {
            // An earlier milestone's soak flow says nothing of these features.
            let is_of_these = self.features.is_empty()
                || self.features.iter().any(|it| take.flow.features.contains(&it.id));
            take.flow.soak
                && is_of_these
                && is_evidence(take)
                && take.flow.actions.iter().map(inputs).sum::<u32>() >= SOAK_INPUTS
        })
    }

    /// Whether a replay alone leaves something that takes a tester to settle.
    pub fn needs_tester(&self) -> bool {
        !self.uncovered().is_empty()
            || !self.has_soak()
            || self.looks.iter().any(Look::needs_eyes)
            || self.takes.values().any(|take| take.first_miss().is_some())
    }

    /// What a tester is told of the replay.
    pub fn briefing(&self) -> Value {
        let flows = self.takes.values().filter(|take| take.flow.name != COLD_START).map(|take| {
            let miss = take
                .first_miss()
                .map(|(at, miss)| format!("{}\n{}", take.way_to(at), trim_middle(miss, 600)));
            json!({ "name": take.flow.name, "features": take.flow.features, "miss": miss })
        });
        let looks = self.looks.iter().filter(|look| look.needs_eyes());
        let looks = looks.map(|look| json!({ "flow": look.take.flow.name, "name": look.name, "expected": look.expected, "picture": look.picture }));
        let start = self
            .takes
            .get(COLD_START)
            .into_iter()
            .flat_map(|take| take.steps.iter().take(1).chain(&take.views));
        json!({
            "flows": flows.collect::<Vec<_>>(),
            "uncovered": self.uncovered().iter().map(|feature| &feature.id).collect::<Vec<_>>(),
            "needs_soak": !self.has_soak(),
            "looks": looks.collect::<Vec<_>>(),
            "first_screens": start.filter_map(|step| step.picture.as_ref()).collect::<Vec<_>>(),
            "faults": self.faults().keys().take(20).map(ToString::to_string).collect::<Vec<_>>(),
        })
    }

    /// Why the tester's account does not count, if it does not: a headline, and what to do.
    pub fn refusal(&self) -> Option<(String, String)> {
        let (recording, account) = self.tester.filter(|_| self.breakdown().is_none())?;
        let unknown = account
            .findings
            .iter()
            .map(|it| &*it.flow)
            .filter(|flow| !self.takes.contains_key(flow));
        let uncovered = self.uncovered().into_iter().map(|feature| &feature.id);
        let (headline, advice) = match (some_of(unknown, 5), some_of(uncovered, 30)) {
            _ if !recording.takes.iter().any(is_evidence) => (
                "the engine recorded no flow".to_owned(),
                "Only what you do through `./qa` counts. Begin a flow, use the app, and check the result with `expect` or `screenshot`.".to_owned(),
            ),
            (flows, _) if !flows.is_empty() => (
                format!("a finding names a flow that was never recorded: {flows}"),
                "Record a flow that shows each finding, and give that flow's name.".to_owned(),
            ),
            (_, features) if !features.is_empty() => (
                format!("no flow covers {features}"),
                "Your flows so far are kept. Record more that name these features, each with a `screenshot`, or an `expect` of what must be there. If one cannot be reached, `expect` the way to it.".to_owned(),
            ),
            _ if !self.has_soak() => (
                "there is no soak flow".to_owned(),
                format!("Your flows so far are kept. Record one with `--soak` that covers one of the features, with at least {SOAK_INPUTS} inputs and an `expect`."),
            ),
            _ => return None,
        };
        Some((format!("refused: {headline}"), advice))
    }

    /// Each fault that code saw, and where. Beginning a flow again takes none back.
    pub fn faults(&self) -> BTreeMap<&'a Fault, (&'a Take, usize)> {
        self.recordings().flat_map(Recording::faults).collect()
    }

    /// What must be fixed. `objections` are people's, each with its flow's name.
    pub fn findings(&self, objections: &[(String, String)]) -> Findings {
        let mut found = Findings::default();
        if let Some(why) = self.breakdown() {
            found.add(
                "Make the app start",
                why.to_owned(),
                "The app builds and starts with its own commands.",
            );
        }
        self.add_faults(&mut found);
        let complaints = || self.tester.iter().flat_map(|(_, account)| &account.findings);
        for take in self.takes.values() {
            let name = &take.flow.name;
            let miss = take.first_miss().filter(|(at, _)| {
                !take.steps[*at].faults.iter().any(|it| it.kind == FaultKind::Crash)
            });
            let last = miss.map_or(take.steps.len().saturating_sub(1), |(at, _)| at);
            let mut evidence = self.evidence(take, last);
            evidence.extend(
                miss.map(|(_, miss)| {
                    format!("\n\nWhat happened there: {}", trim_middle(miss, 1200))
                }),
            );
            let mut is_told = false;
            for complaint in complaints().filter(|complaint| complaint.flow == *name) {
                found.add(
                    &format!("Fix: {}", complaint.problem),
                    format!("{}\n\n{evidence}", complaint.problem),
                    &complaint.expected,
                );
                found
                    .by_eye
                    .extend(miss.is_none().then(|| format!("{name}: {}", complaint.problem)));
                is_told = true;
            }
            if let Some((at, _)) = miss.filter(|_| !is_told) {
                let action = &take.steps[at].action;
                found.add(
                    &format!("Fix the flow {name}, which fails at: {action}"),
                    evidence,
                    &format!("After the steps before it, this succeeds: {action}"),
                );
            }
        }
        for look in self.looks.iter().filter(|look| look.rung == Rung::Model) {
            let is_told = complaints().any(|complaint| complaint.flow == look.take.flow.name);
            if let Some(why) = look.fault.filter(|_| !is_told) {
                found.add(
                    &format!("Fix how {} looks: {why}", look.name),
                    format!("{why}\n\n{}", self.evidence(look.take, look.step)),
                    look.expected,
                );
            }
        }
        found.items.truncate(MOST_FINDINGS);
        for (flow, note) in objections {
            let take = self.takes.get(&**flow);
            let evidence = take
                .map(|take| self.evidence(take, take.steps.len().saturating_sub(1)))
                .unwrap_or_default();
            found.add(
                &format!("Adjust: {note}"),
                format!("A person looked at the app, and asks for this: {note}\n\n{evidence}"),
                note,
            );
        }

        found
    }

    /// Faults of layout mostly share a cause, so each kind is one item.
    fn add_faults(&self, found: &mut Findings) {
        let faults: Vec<_> = self.faults().into_iter().collect();
        let is_layout =
            |fault: &Fault| matches!(fault.kind, FaultKind::Clipped | FaultKind::Covered);
        for group in faults.chunk_by(|(a, _), (b, _)| a.kind == b.kind && is_layout(a)) {
            let describe = |(fault, (take, at)): &(&Fault, (&Take, usize))| {
                format!("The engine saw a {fault}\n\n{}", self.evidence(take, *at))
            };
            let description = group.iter().take(5).map(describe).collect::<Vec<_>>().join("\n\n");
            let gone = some_of(group.iter().map(|(fault, _)| &fault.what), 10);
            found.add(
                &format!("Fix a {}", group[0].0),
                description,
                &format!("Its cause is removed, and the same steps no longer give: {gone}"),
            );
        }
    }

    fn evidence(&self, take: &Take, position: usize) -> String {
        let is_kept =
            self.takes.get(&*take.flow.name).is_some_and(|kept| std::ptr::eq(*kept, take));
        let picture = take.all().nth(position).filter(|_| is_kept).and_then(screenshot);
        let picture = picture.map(|path| format!("\n\nThe picture is {path}.")).unwrap_or_default();
        format!("To see it:\n{}{picture}", take.way_to(position))
    }

    /// Whether the engine saw `take` through, with nothing wrong.
    pub fn is_verified(&self, take: &Take) -> bool {
        let name = &take.flow.name;
        let is_whole = take.steps.len() > take.flow.actions.len() || name == COLD_START;
        is_whole
            && take.all().all(is_sound)
            && !self.looks.iter().any(|look| look.take.flow.name == *name && look.fault.is_some())
            && !self
                .tester
                .iter()
                .flat_map(|(_, account)| &account.findings)
                .any(|it| it.flow == *name)
    }
}

impl Findings {
    fn add(&mut self, title: &str, description: String, criterion: &str) {
        let criteria =
            Vec::from_iter((!criterion.is_empty()).then(|| trim_middle(criterion, 1000)));
        self.items.push(ItemSpec {
            title: one_line(title, 100),
            description: trim_middle(&description, 6000),
            criteria,
            ..ItemSpec::default()
        });
    }
}

/// Whether `take` checks something, and has its pictures. It need not have gone well.
fn is_evidence(take: &Take) -> bool {
    let checks =
        |action: &Action| action.is_expectation() || matches!(action, Action::Screenshot { .. });
    let is_pictured =
        |step: &Performed| step.picture.is_some() || step.miss.is_some() || !step.faults.is_empty();
    take.flow.actions.iter().any(checks)
        && !take.steps.is_empty()
        && take.steps.iter().all(is_pictured)
}

pub(super) fn is_sound(step: &Performed) -> bool {
    step.miss.is_none() && step.faults.is_empty() && step.picture.is_some()
}

/// Where the project keeps the picture of `step`.
pub fn screenshot(step: &Performed) -> Option<String> {
    Some(format!("{SCREENSHOTS}/{}", step.picture.as_ref()?.rsplit('/').next()?))
}
