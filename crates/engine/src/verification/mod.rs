//! Proves again what a range of commits claims, with no journal and no agent.

mod range;
mod rules;

use std::path::Path;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use autoland_model::message::Trailers;
use autoland_model::verification::{self, CheckedTree, Commit, Standing, Unproved};
use autoland_steps::Cancel;
use serde::Serialize;

use self::range::Range;
use self::rules::Rules;
use crate::jobs::Hand;
use crate::project::find_repo;
use crate::rehearsal::{Caches, Rehearsal};
use crate::{Machine, Refusal, readiness};

/// What was found out about one commit.
#[derive(Clone, Debug, Serialize)]
pub struct Examined {
    /// The commit.
    pub commit: Oid,
    /// The first line of its message.
    pub subject: String,
    /// Whether it is proved.
    #[serde(flatten)]
    pub standing: Standing,
    /// What its trailers say, if they can be read.
    pub recorded: Option<Recorded>,
}

/// What the trailers say and no check can prove.
#[derive(Clone, Debug, Serialize)]
pub struct Recorded {
    /// The run that landed it.
    pub run: String,
    /// The item's id or the stage's key. `None` for a merge.
    pub owner: Option<String>,
    /// The reviewers who passed it.
    pub passed_by: Vec<String>,
    /// Whose tree the run checked.
    pub checked_tree: CheckedTree,
    /// Checks that the run had, and these settings lack.
    pub checks_not_run: Vec<String>,
}

/// A range of commits, and the settings to hold them to.
pub struct Verification {
    machine: Machine,
    repo: Repo,
    range: Range,
    rules: Rules,
}

impl Verification {
    /// Finds the commits and the settings, and runs nothing yet. `settings` is a file that the
    /// caller trusts, to use in place of the one at the range's base.
    pub fn plan(machine: Machine, range: Option<&str>, settings: Option<&Path>) -> Result<Self> {
        let no_repo = || Refusal::error("this is no git repository", "run autoland in a checkout");
        let repo = find_repo(&machine)?.ok_or_else(no_repo)?;
        let range = Range::find(&repo, range)?;
        let rules = Rules::find(&machine, &repo, &range, settings)?;
        if let Some(Err(refusal)) = rules.settings.sandbox.then(readiness::sandbox_name) {
            let hint = "to run the commits' code with all of your own rights, give `--settings` \
                        a file with `enabled = false` under [sandbox]";
            return Err(Refusal::error(refusal.message, hint));
        }
        Ok(Self { machine, repo, range, rules })
    }

    /// Which commits were chosen, for people.
    pub fn range(&self) -> &str {
        &self.range.description
    }

    /// Where the settings came from, for people.
    pub fn settings(&self) -> &str {
        &self.rules.source
    }

    /// Hands over each commit as it is examined, parents first. Returns whether it reached the
    /// end before `cancel` was used.
    pub fn run(&self, cancel: Cancel, mut tell: impl FnMut(Examined)) -> Result<bool> {
        let commits = &self.range.commits;
        let Some(first) = commits.first() else { return Ok(true) };
        let (base, settings) = (first.id.clone(), self.rules.settings.clone());
        let rehearsal =
            Rehearsal::new("verify", &self.machine, &self.repo, base, settings, Caches::Private)?;
        let hand = rehearsal.hand(cancel);
        for (at, commit) in commits.iter().enumerate() {
            match examine(&hand, commit, &commits[at + 1..])? {
                Some(examined) => tell(examined),
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}

/// `None` if it was cancelled.
fn examine(hand: &Hand, commit: &Commit, later: &[Commit]) -> Result<Option<Examined>> {
    let (standing, recorded) = match Trailers::read(&commit.message) {
        None => (Standing::NotAutolands, None),
        Some(Err(fault)) => {
            let reason = format!("its trailers cannot be read: {fault}");
            (Standing::NotProved(Unproved::because(reason)), None)
        }
        Some(Ok(trailers)) => {
            let Some(verdict) = hand.prove_again(commit, &trailers)? else { return Ok(None) };
            let not_run = verification::checks_not_run(&trailers, &hand.checks_on(&commit.id)?);
            let recorded = Recorded {
                checked_tree: CheckedTree::of(commit, &trailers, later),
                checks_not_run: not_run.into_iter().map(str::to_owned).collect(),
                owner: trailers.owner.map(|owner| owner.name().to_owned()),
                run: trailers.run,
                passed_by: trailers.passed_by,
            };
            (verdict.map_or_else(Standing::NotProved, Standing::Proved), Some(recorded))
        }
    };
    let subject = commit.message.lines().next().unwrap_or_default().to_owned();
    Ok(Some(Examined { commit: commit.id.clone(), subject, standing, recorded }))
}
