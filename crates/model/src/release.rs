//! One visit to a `deploy` stage: what has happened, and what follows. See "Deploys" in the design notes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::choice::{ABORT, ACCEPT, ADJUST, RETRY};
use crate::ids::{Millis, Oid};
use crate::settings::DeploySettings;
use crate::text::{timestamp, trim_middle};
use crate::workflow::outcome;

const DEPLOY: &str = "deploy";
const CHECK: &str = "check";
const ROLL_BACK: &str = "rollback";

/// One thing that the engine does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Move {
    /// See how things stand before the deploy, and that the smoke script fails.
    Probe,
    /// Run the deploy command.
    Deploy,
    /// Wait for the health command to pass.
    Health,
    /// Run the smoke script.
    Smoke,
    /// Watch the rollback triggers.
    Watch,
    /// Run the rollback command.
    Rollback,
    /// See that the rollback has worked.
    Recovery,
}

impl Move {
    /// Whether it changes the deployment, and so is never cut short or made twice unasked.
    pub fn changes_things(self) -> bool {
        matches!(self, Self::Deploy | Self::Rollback)
    }

    /// Its word for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Probe => "before",
            Self::Deploy => "deploy",
            Self::Health => "health",
            Self::Smoke => "smoke",
            Self::Watch => "watch",
            Self::Rollback => "rollback",
            Self::Recovery => "recovery",
        }
    }
}

/// How a move ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Went {
    /// As it should.
    Well,
    /// Otherwise.
    Badly,
    /// It was interrupted, and nobody knows how far it got.
    Unknown,
}

/// A move that has been made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Made {
    /// Which.
    pub step: Move,
    /// How it ended.
    pub went: Went,
    /// That, in one line.
    pub headline: String,
    /// The end of what its commands printed.
    pub log: String,
    /// What a probe saw.
    pub before: Option<Before>,
}

/// How things stood before a deploy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Before {
    /// The commit to deploy. Every later move, and the approval, is for this one.
    pub commit: Oid,
    /// The smoke script's content, if that has been seen to fail without the change.
    pub failed_script: Option<Oid>,
    /// Whether the smoke script passed, and what it printed.
    pub smoke: (bool, String),
    /// What is live.
    pub live: Live,
}

/// The deployment, as the commands that only look show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Live {
    /// Whether the health command passed.
    pub is_healthy: bool,
    /// What the `current` command printed.
    pub version: Option<String>,
    /// The commit that that names, if it names just one.
    pub commit: Option<Oid>,
    /// The triggers that fire as it is.
    pub firing: Vec<String>,
    /// The reasons not to deploy without a person's word.
    pub concerns: Vec<String>,
}

impl Live {
    /// Whether `current` has named the same release both times. Words around a commit do not count.
    pub fn is_same_release(&self, other: &Self) -> bool {
        match (&self.commit, &other.commit) {
            (Some(own), Some(other)) => own == other,
            _ => self.version == other.version,
        }
    }
}

/// What other runs must know of a run that deploys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// Its deploy has begun, and has neither passed nor been rolled back.
    UnderWay,
    /// It has deployed this commit.
    Deployed(Oid),
    /// Its work, which begins with this commit, has landed and has passed no deploy.
    Undeployed(Oid),
}

/// One line of a release's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    /// The engine made a move.
    Made(Made),
    /// A person chose this, with this note.
    Chose(String, String),
}

/// What comes next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// This move.
    Make(Move),
    /// This question, with these choices.
    Ask(String, &'static [&'static str]),
    /// The stage ends with this outcome, for this reason.
    End(&'static str, String),
    /// The run ends.
    Abort,
}

/// The history of one visit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Release {
    /// Each entry, with its time.
    pub entries: Vec<(Millis, Entry)>,
}

impl Release {
    fn moves(&self) -> impl DoubleEndedIterator<Item = &Made> {
        self.entries
            .iter()
            .filter_map(|(_, entry)| if let Entry::Made(made) = entry { Some(made) } else { None })
    }

    /// What its latest probe saw.
    pub fn before(&self) -> Option<&Before> {
        self.moves().rev().find_map(|made| made.before.as_ref())
    }

    /// What the smoke script printed with the change live, if it got that far.
    pub fn smoke_output(&self) -> Option<&str> {
        self.moves().rfind(|made| made.step == Move::Smoke).map(|made| &*made.log)
    }

    /// Whether it has stopped at something that the user's own commands may be the cause of.
    pub fn doubts_its_commands(&self) -> bool {
        self.moves().next_back().is_some_and(|made| match made.step {
            Move::Probe => made.before.as_ref().is_some_and(|it| !it.live.concerns.is_empty()),
            step => matches!(step, Move::Rollback | Move::Recovery) && made.went != Went::Well,
        })
    }

    /// Whether the deploy command has been run, to whatever end.
    pub fn has_deployed(&self) -> bool {
        self.moves().any(|made| made.step == Move::Deploy)
    }

    /// How many of its questions have been answered.
    pub fn answers(&self) -> usize {
        self.entries.len() - self.moves().count()
    }

    fn failure(&self) -> Option<&Made> {
        let attempt =
            || self.moves().filter(|made| !matches!(made.step, Move::Rollback | Move::Recovery));
        attempt().next_back().filter(|made| made.went != Went::Well)
    }

    /// With no `settings` nothing is deployed, and the app is started locally.
    pub fn next(&self, settings: Option<&DeploySettings>) -> Next {
        let Some(made) = self.moves().next_back() else { return Next::Make(Move::Probe) };
        let commit = self.before().map_or("", |before| before.commit.short());
        let failure = self.failure().map_or("", |made| &made.headline);
        if let Some((_, Entry::Chose(choice, note))) = self.entries.last() {
            return match (choice.as_str(), made.step) {
                (ADJUST, _) => Next::End(outcome::DECLINED, note.clone()),
                (DEPLOY, _) | (RETRY, Move::Deploy) => Next::Make(Move::Deploy),
                (CHECK, Move::Probe) => Next::Make(Move::Probe),
                (CHECK, Move::Deploy) => Next::Make(Move::Health),
                (CHECK, _) => Next::Make(Move::Recovery),
                (ROLL_BACK | RETRY, _) => Next::Make(Move::Rollback),
                (ACCEPT, _) => Next::End(
                    outcome::FAIL,
                    format!("{failure}; the rollback failed, and a person took over"),
                ),
                _ => Next::Abort,
            };
        }
        match (made.step, made.went, settings) {
            (Move::Probe, Went::Badly | Went::Unknown, _) => {
                Next::End(outcome::VACUOUS, format!("{}\n{}", made.headline, made.log))
            }
            (Move::Probe, _, None) => Next::Make(Move::Smoke),
            (_, went, None) => {
                let outcome = if went == Went::Well { outcome::PASS } else { outcome::FAIL };
                Next::End(
                    outcome,
                    format!(
                        "nothing was deployed, since there is no [deploy] command; on a local start of {commit}, {}",
                        made.headline
                    ),
                )
            }
            (Move::Probe, _, Some(settings)) if settings.approve || self.doubts_its_commands() => {
                Next::Ask(self.approval(made, settings), &[DEPLOY, CHECK, ADJUST, ABORT])
            }
            (Move::Probe, ..) => Next::Make(Move::Deploy),
            (Move::Deploy, Went::Unknown, _) => Next::Ask(
                format!(
                    "The deploy of {commit} was interrupted, and may be partly live. It has not been run again.\n{}\n\
                     `check` goes on to the health command and the smoke test, `rollback` rolls it back, and `retry` deploys it again.",
                    trim_middle(&made.log, 1200)
                ),
                &[CHECK, ROLL_BACK, RETRY, ABORT],
            ),
            (Move::Deploy, Went::Well, _) => Next::Make(Move::Health),
            (Move::Health, Went::Well, _) => Next::Make(Move::Smoke),
            (Move::Smoke, Went::Well, _) => Next::Make(Move::Watch),
            (Move::Watch, Went::Well, _) => Next::End(
                outcome::PASS,
                format!("{commit} is deployed: the smoke test passed, and {}", made.headline),
            ),
            (Move::Deploy | Move::Health | Move::Smoke | Move::Watch, ..) => {
                Next::Make(Move::Rollback)
            }
            (Move::Rollback, Went::Well, _) => Next::Make(Move::Recovery),
            (Move::Recovery, Went::Well, _) => Next::End(
                outcome::FAIL,
                format!("{failure}; {commit} was rolled back: {}", made.headline),
            ),
            (Move::Rollback | Move::Recovery, ..) => Next::Ask(
                format!(
                    "THE ROLLBACK FAILED, and {commit} may still be live: {}.\nIt was needed because {failure}.\n{}\n\
                     `retry` rolls back again, with [deploy] as you then have it. `check` looks again once you have put it right, and `accept` takes your word for that.",
                    made.headline,
                    trim_middle(&made.log, 1200)
                ),
                &[RETRY, CHECK, ACCEPT, ABORT],
            ),
        }
    }

    fn approval(
        &self,
        probe: &Made,
        DeploySettings { run, rollback, .. }: &DeploySettings,
    ) -> String {
        let before = self.before().expect("BUG: a probe says what it saw");
        let Live { version, concerns, .. } = &before.live;
        let now = version
            .as_ref()
            .map(|it| format!("\nLive now:  {it} (the rollback's $AUTOLAND_PREVIOUS)"))
            .unwrap_or_default();
        let mut warnings: String = concerns.iter().map(|it| format!("\nWARNING:   {it}")).collect();
        if !concerns.is_empty() {
            warnings +=
                "\n`check` looks again, with your branch and [deploy] as you then have them.";
        }
        format!(
            "Deploy the commit {}?\nDeploy:    {}\nRollback:  {}{now}\nBefore it: {}{warnings}\n\
             Those commands run that commit's files with your deploy credentials.",
            before.commit,
            run.trim(),
            rollback.trim(),
            probe.headline
        )
    }

    /// What people must know of it while it has not ended.
    pub fn warning(&self) -> Option<String> {
        let commit = self.before().filter(|_| self.has_deployed())?.commit.short();
        Some(match self.failure() {
            Some(failure) => {
                format!("{commit} may be live, and has not been rolled back: {}", failure.headline)
            }
            None => {
                format!("{commit} is live, and has not passed its smoke test and its watch yet")
            }
        })
    }

    /// The stage's output.
    pub fn output(&self, is_local: bool) -> Value {
        let line = |(at, entry): &(Millis, Entry)| match entry {
            Entry::Made(made) => format!(
                "[{}] {}: {}\n{}",
                timestamp(*at),
                made.step.label(),
                made.headline,
                made.log
            )
            .trim_end()
            .to_owned(),
            Entry::Chose(choice, note) => {
                format!("[{}] a person chose `{choice}` {note}", timestamp(*at))
                    .trim_end()
                    .to_owned()
            }
        };
        json!({
            "commit": self.before().map(|before| &before.commit),
            "is_local": is_local,
            "failed_at": self.failure().map(|made| made.step),
            "log": self.entries.iter().map(line).collect::<Vec<_>>().join("\n\n"),
            "started_at": self.entries.first().map(|(at, _)| timestamp(*at)),
        })
    }
}
