//! Holds a landed commit's trailers against what its checks show when they are run again.

use serde::Serialize;

use crate::check::Check;
use crate::guard::Footprint;
use crate::ids::{Oid, Owner};
use crate::ledger::{Passed, Rejection};
use crate::message::{TestList, Trailers};
use crate::task::{Proof, REMOVES_TESTS, Task};
use crate::text::{count, some_of};

/// A commit as git has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// Its id.
    pub id: Oid,
    /// Its tree.
    pub tree: Oid,
    /// The parents that this clone has.
    pub parents: Vec<Oid>,
    /// Its whole message.
    pub message: String,
}

impl Commit {
    /// Its trailers, if it has autoland's and they can be read.
    pub fn trailers(&self) -> Option<Trailers> {
        Trailers::read(&self.message)?.ok()
    }
}

/// Whose tree the trailers say was checked. The commit's own is checked again in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckedTree {
    /// The commit's own.
    Own,
    /// That of a later commit in its batch.
    BatchTip,
    /// That of a batch's tip which the range lacks, or which was rewritten.
    NotInRange,
    /// Its own once, but it has been amended or rebased.
    Rewritten,
}

impl CheckedTree {
    /// `later` are the commits that follow `commit` in the range, parents first.
    pub fn of(commit: &Commit, trailers: &Trailers, later: &[Commit]) -> Self {
        let checked = &trailers.checked_tree;
        if commit.tree == *checked {
            return Self::Own;
        } else if !trailers.is_in_batch {
            return Self::Rewritten;
        }
        let mut last = &commit.id;
        for next in later {
            let is_next_in_batch = next.parents.first() == Some(last)
                && next.trailers().is_some_and(|next| next.checked_tree == *checked);
            if is_next_in_batch && next.tree == *checked {
                return Self::BatchTip;
            } else if is_next_in_batch {
                last = &next.id;
            }
        }
        Self::NotInRange
    }
}

/// What was seen again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Proved {
    /// The tests that fail without the commit's change and pass with it.
    pub red_green: Vec<String>,
    /// How many named tests pass with it.
    pub passing: usize,
    /// What needed a reviewer.
    pub marks: Vec<String>,
    /// Tests that failed and then passed.
    pub flaky: Vec<String>,
    /// Test checks that gave only an exit code.
    pub exit_only: Vec<String>,
}

impl From<&Passed> for Proved {
    fn from(passed: &Passed) -> Self {
        Self {
            red_green: passed.own.iter().map(ToString::to_string).collect(),
            passing: passed.passing,
            marks: Vec::new(),
            flaky: passed.flaky.iter().map(ToString::to_string).collect(),
            exit_only: passed.exit_only.clone(),
        }
    }
}

/// Why a commit is not proved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unproved {
    /// One line for people.
    pub reason: String,
    /// The failing tests and their output, or what else shows it.
    pub evidence: String,
}

impl Unproved {
    /// For a `reason` that needs no evidence.
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), evidence: String::new() }
    }
}

impl From<Rejection> for Unproved {
    fn from(Rejection { headline, evidence, .. }: Rejection) -> Self {
        Self { reason: headline.trim_start_matches("refused: ").to_owned(), evidence }
    }
}

/// How one commit stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "state")]
pub enum Standing {
    /// All that can be proved again was.
    Proved(Proved),
    /// Something that it claims is not so, or could not be seen.
    NotProved(Unproved),
    /// It has no trailers of autoland's, and so claims nothing.
    NotAutolands,
}

/// The checks that `trailers` name and `run` lacks.
pub fn checks_not_run<'a>(trailers: &'a Trailers, run: &[Check]) -> Vec<&'a str> {
    let named = trailers.checks.iter().map(String::as_str);
    named.filter(|name| run.iter().all(|check| check.name != *name)).collect()
}

/// Whether `trailers` tell the truth about a change with `footprint` that gave `proof`.
pub fn bear_out(
    trailers: &Trailers,
    mut footprint: Footprint,
    mut proof: Proof,
) -> Result<Proved, Unproved> {
    let proved = Proved::from(&proof.passed);
    let own: Vec<_> = proof.passed.own.iter().map(TestList::name).collect();
    let removed: Vec<_> = proof.passed.removed.iter().map(TestList::name).collect();
    claims_hold(&trailers.red_green, &own)?;
    removals_are_recorded(&trailers.removed, &removed)?;
    if matches!(trailers.owner, Some(Owner::Stage(_))) {
        // A run does not look for new checks in a stage's files, so it could not have noted one.
        proof.new_checks.clear();
        footprint = footprint.of_stage();
    }
    let claim = trailers.claim();
    let mut task = Task { footprint, claim, ..Task::default() };
    task.prove(proof);
    let marks = task.marks();
    marks_were_reviewed(trailers, &marks)?;
    Ok(Proved { marks, ..proved })
}

fn claims_hold(claimed: &TestList, own: &[String]) -> Result<(), Unproved> {
    let unseen: Vec<_> = claimed.named.iter().filter(|name| !own.contains(name)).collect();
    let total = claimed.named.len().saturating_add(claimed.more);
    let reason = if !unseen.is_empty() {
        format!("claimed, but not seen to fail on the parent and then pass: {}", some_of(unseen, 3))
    } else if own.len() < total {
        format!("it claims {} red and then green, and shows {}", count(total, "test"), own.len())
    } else {
        return Ok(());
    };
    let seen = if own.is_empty() { "none".to_owned() } else { some_of(own, 30) };
    Err(Unproved { reason, evidence: format!("Seen red and then green: {seen}") })
}

fn removals_are_recorded(recorded: &TestList, removed: &[String]) -> Result<(), Unproved> {
    let unnamed: Vec<_> = removed.iter().filter(|name| !recorded.named.contains(name)).collect();
    if unnamed.len() <= recorded.more {
        return Ok(());
    }
    let tests = count(unnamed.len() - recorded.more, "test");
    Err(Unproved {
        reason: format!(
            "{tests} that passed on the parent did not run, and no trailer records that"
        ),
        evidence: format!("Skipped, deselected or gone: {}", some_of(unnamed, 30)),
    })
}

/// A mark that the trailers lack was never put to a reviewer, whatever else the reviewer passed.
/// Marks are matched by kind, since a note cuts its list of files short.
fn marks_were_reviewed(trailers: &Trailers, marks: &[String]) -> Result<(), Unproved> {
    fn kind(mark: &str) -> &str {
        mark.split_once(": ").map_or(mark, |(kind, _)| kind)
    }
    let is_noted = |mark: &str| {
        kind(mark) == REMOVES_TESTS || trailers.notes.iter().any(|note| kind(note) == kind(mark))
    };
    if let Some(mark) = marks.iter().find(|mark| !is_noted(mark)) {
        return Err(Unproved::because(format!("needs a review, and no trailer notes it: {mark}")));
    }
    match marks.iter().chain(&trailers.notes).next() {
        Some(mark) if trailers.passed_by.is_empty() => {
            Err(Unproved::because(format!("needs a review, and no pass is recorded: {mark}")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn tests_that_are_only_counted_must_still_add_up() {
        let list = TestList { named: names("a"), more: 2 };
        assert!(claims_hold(&list, &names("a b c")).is_ok());
        assert!(claims_hold(&list, &names("a b")).is_err());
        assert!(claims_hold(&list, &names("b c d")).is_err());
        assert!(removals_are_recorded(&list, &names("a b c")).is_ok());
        assert!(removals_are_recorded(&list, &names("b c d")).is_err());
    }
}
