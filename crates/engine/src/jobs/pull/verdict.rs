//! What one look at an open pull request calls for. This does no I/O.

use std::collections::BTreeSet;

use autoland_forge::{Mergeable, Outcome};
use autoland_model::pull::Leave;
use autoland_model::text::some_of;

use super::sight::{Sight, failing};

/// What the watcher knows besides the look.
pub(super) struct Vigil<'a> {
    /// Whether the head holds the base's tip.
    pub(super) holds_tip: bool,
    /// The checks that fail on the commit of the base that it does hold.
    pub(super) old_failures: BTreeSet<&'a str>,
    /// Whether CI and the bots have been still for the quiet window.
    pub(super) is_quiet: bool,
    /// Whether they have been so for as long as a check may take to start.
    pub(super) is_overdue: bool,
    /// The checks of the head before that have not begun on this one, and whether each had failed.
    pub(super) expected: Vec<(String, bool)>,
    pub(super) is_own_draft: bool,
    pub(super) has_unasked_bots: bool,
    pub(super) has_remarks: bool,
    pub(super) leave: Leave,
    /// Whether no other pull request is on its way in.
    pub(super) has_turn: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// For this, which ends by itself.
    Wait(String),
    /// For another pull request, whose own watch is bounded.
    WaitForTurn,
    /// For this, which people must do.
    Await(String),
    MarkReady,
    AskBots,
    Sort,
    Fix,
    Update,
    /// These required checks will never come.
    Unstarted(Vec<String>),
    AskLeave,
    Merge,
}

pub(super) fn judge(sight: &Sight, vigil: &Vigil) -> Verdict {
    let (mergeable, failed) = (sight.mergeable(), failing(&sight.ci));
    let is_old = failed.is_subset(&vigil.old_failures);
    let objectors = sight.objectors();
    let unproved: Vec<String> =
        vigil.expected.iter().filter(|(_, failed)| *failed).map(|(name, _)| name.clone()).collect();
    match (sight.ci.outcome(), mergeable) {
        // GitHub starts no CI on a pull request that conflicts.
        (_, Mergeable::Conflicts) if !vigil.holds_tip => Verdict::Update,
        (Some(Outcome::Pending), _) => Verdict::Wait("CI".into()),
        (Some(Outcome::Failed), _) if !is_old => Verdict::Fix,
        (Some(Outcome::Failed), _)
            if !vigil.holds_tip && !failed.is_subset(&failing(&sight.tip_ci)) =>
        {
            Verdict::Update
        }
        (_, Mergeable::Unknown | Mergeable::Conflicts) => {
            Verdict::Wait("the forge to say whether it can merge".into())
        }
        (Some(Outcome::Failed), _) => Verdict::Await(format!(
            "a repair of its base, on which {} fails too",
            some_of(failed, 4)
        )),
        (_, Mergeable::Draft) if vigil.is_own_draft => Verdict::MarkReady,
        _ if !vigil.is_quiet => Verdict::Wait("CI and the bots to be quiet".into()),
        _ if vigil.has_unasked_bots => Verdict::AskBots,
        _ if vigil.has_remarks => Verdict::Sort,
        (_, Mergeable::AwaitsChecks(names)) if vigil.is_overdue => {
            Verdict::Unstarted(names.clone())
        }
        (_, Mergeable::AwaitsChecks(names)) => {
            Verdict::Wait(format!("the required {} to start", some_of(names, 4)))
        }
        _ if !vigil.expected.is_empty() && !vigil.is_overdue => Verdict::Wait(format!(
            "{} to start",
            some_of(vigil.expected.iter().map(|(name, _)| name), 4)
        )),
        _ if !unproved.is_empty() => Verdict::Unstarted(unproved),
        _ if !objectors.is_empty() => {
            Verdict::Await(format!("{} to withdraw a request for changes", some_of(objectors, 4)))
        }
        (_, Mergeable::Draft) => Verdict::Await("a person to take it out of draft".into()),
        (_, Mergeable::AwaitsApproval) => {
            Verdict::Await("an approval, or whatever else its base requires of people".into())
        }
        _ if vigil.leave == Leave::No => Verdict::Await("a person to merge it".into()),
        _ if !sight.unheeded.is_empty() && !sight.is_approved() => Verdict::Await(format!(
            "an approval, since {} has findings and is not among `bots` under [forge]",
            some_of(&sight.unheeded, 4)
        )),
        _ if vigil.leave == Leave::Ask => Verdict::AskLeave,
        _ if !vigil.has_turn => Verdict::WaitForTurn,
        _ if !vigil.holds_tip => Verdict::Update,
        (_, Mergeable::Behind) => Verdict::Wait("the forge to say whether it can merge".into()),
        (_, Mergeable::Yes) => Verdict::Merge,
    }
}
