//! The moves of a `deploy` stage. See "Deploys" in the design notes.

mod commands;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use autoland_model::check::Exit;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Outcome;
use autoland_model::release::{Before, Made, Move, Release, Went};
use autoland_model::run::Run;
use autoland_model::settings::DeploySettings;
use autoland_model::text::{one_line, printable, trim_middle};
use autoland_model::workflow::{Action, outcome};
use autoland_steps::{Finished, Remains};

use self::commands::{Commands, Ran};
use super::app::Specimen;
use super::{Cancelled, Errand, Hand};

/// The shortest text that is taken for a commit's id.
const SHORT_ID: usize = 7;

struct Situation {
    release: Release,
    /// What is deployed, or is to be.
    specimen: Specimen,
    /// Where the workflow began.
    base: Oid,
    script: String,
    env: Vec<(String, String)>,
    /// Whether the smoke script must be seen to fail first.
    is_new: bool,
    /// The scripts that earlier visits have seen to fail.
    failed_scripts: Vec<Oid>,
    /// The commit that this run has deployed and left live.
    live: Option<Oid>,
}

pub(super) fn prepare(run: &Run, key: &StageKey, step: Move) -> Errand {
    let situation = Situation::of(run, key);
    Box::new(move |hand| {
        situation.map_err(anyhow::Error::msg)?.make(hand, step).map(Outcome::Moved)
    })
}

impl Situation {
    fn of(run: &Run, key: &StageKey) -> Result<Self, String> {
        let Action::Deploy { smoke, is_new, .. } = &run.stage(key).action else {
            panic!("BUG: no `deploy` stage")
        };
        let visit = &run.visits[key];
        let commit = visit.release.before().map_or(&run.queue.tip, |before| &before.commit).clone();
        let passed = run.visits.values().filter(|it| {
            it.release.has_deployed()
                && it.ended.as_ref().is_some_and(|it| it.outcome == outcome::PASS)
        });
        Ok(Self {
            release: visit.release.clone(),
            specimen: Specimen {
                app: run.app().cloned().unwrap_or_default(),
                commit,
                checks: run.checks.clone(),
            },
            base: run.frames[&visit.frame].base.clone(),
            script: run.render(key, smoke)?,
            env: run.command_env(key)?,
            // Only a plain `false` waives it.
            is_new: is_new
                .as_ref()
                .map_or(Ok(true), |it| run.evaluate(key, it).map(|value| value != false))?,
            failed_scripts: run
                .visits
                .values()
                .filter_map(|it| it.release.before()?.failed_script.clone())
                .collect(),
            live: passed
                .max_by_key(|it| it.number)
                .and_then(|it| Some(it.release.before()?.commit.clone())),
        })
    }

    fn make(&self, hand: &Hand, step: Move) -> Result<Made> {
        let commands = Commands::new(hand, self);
        let Some(deploy) = &hand.shop.session.settings.deploy else {
            return match step {
                Move::Probe => self.probe(hand, &commands, None),
                _ => Ok(smoke_result(commands.smoke_locally(&self.specimen.commit)?)),
            };
        };
        match step {
            Move::Probe => self.probe(hand, &commands, Some(deploy)),
            Move::Deploy | Move::Rollback => self.change(hand, &commands, step, deploy),
            Move::Health => {
                let look = || {
                    commands.observe(&deploy.health).map(|ran| ran.complaint("the health command"))
                };
                Ok(made(step, patiently(hand, deploy, look)?, "the health command passes"))
            }
            Move::Smoke => commands.smoke("").map(smoke_result),
            Move::Watch => watch(hand, &commands, deploy),
            Move::Recovery => self.recovery(hand, &commands, deploy),
        }
    }

    fn probe(
        &self,
        hand: &Hand,
        commands: &Commands,
        deploy: Option<&DeploySettings>,
    ) -> Result<Made> {
        let commit = self.specimen.commit.clone();
        let mut before = Before { commit, failed_script: None, was_healthy: false, version: None };
        let script = hand.shop.repo.entry(&before.commit, &self.script)?.map(|entry| entry.oid);
        let mut probe = match script {
            None => made(
                Move::Probe,
                Some((format!("there is no smoke script {}", self.script), String::new())),
                "",
            ),
            Some(_) if !self.is_new => made(
                Move::Probe,
                None,
                "the change adds no behaviour, so the smoke test need not fail first",
            ),
            Some(script) if self.failed_scripts.contains(&script) => {
                before.failed_script = Some(script).filter(|_| self.live.is_none());
                made(Move::Probe, None, "the smoke test has been seen to fail without the change")
            }
            Some(_) if self.live.is_some() => made(
                Move::Probe,
                None,
                "an earlier deploy of this run is live, so the smoke test cannot be seen to fail first",
            ),
            Some(script) => {
                let ran = if deploy.is_some() {
                    commands.smoke("")?
                } else {
                    commands.smoke_locally(&self.base)?
                };
                let complaint = match ran.exit {
                    Exit::Code(0) => Some("the smoke test passes without the change".to_owned()),
                    Exit::Code(1..126) => None,
                    exit => Some(format!("the smoke test does not run to its end: it {exit}")),
                };
                before.failed_script = complaint.is_none().then_some(script);
                let complaint = complaint.map(|headline| (headline, String::new()));
                Made {
                    log: ran.output,
                    ..made(
                        Move::Probe,
                        complaint,
                        "the smoke test fails without the change, as it must",
                    )
                }
            }
        };
        if let Some(deploy) = deploy.filter(|_| probe.went == Went::Well) {
            before.was_healthy = commands.observe(&deploy.health)?.exit.is_success();
            before.version = version(commands, deploy)?;
            probe.headline +=
                if before.was_healthy { "" } else { "; the health command fails already" };
        }
        Ok(Made { before: Some(before), ..probe })
    }

    /// Runs the deploy or the rollback command, unless an earlier engine has begun to.
    fn change(
        &self,
        hand: &Hand,
        commands: &Commands,
        step: Move,
        deploy: &DeploySettings,
    ) -> Result<Made> {
        let (script, name) = match step {
            Move::Deploy => (&deploy.run, "the deploy command"),
            _ => (&deploy.rollback, "the rollback command"),
        };
        let spool = hand.next_spool();
        let ran = match spool.remains()? {
            Remains::Nothing => commands.change(&spool, script)?,
            Remains::Finished(Finished::Command(exit, output)) => Ran { exit, output },
            Remains::Finished(_) | Remains::Interrupted(_) => {
                let log = std::fs::read_to_string(spool.activity()).unwrap_or_default();
                let is_it = |version: String| {
                    version.len() >= SHORT_ID && self.specimen.commit.0.starts_with(&version)
                };
                let is_live = step == Move::Deploy && version(commands, deploy)?.is_some_and(is_it);
                let (went, more) = if is_live {
                    (Went::Well, ", but `current` names its commit")
                } else {
                    (Went::Unknown, "")
                };
                let log = trim_middle(&printable(&log), 4000);
                return Ok(Made {
                    step,
                    went,
                    headline: format!("{name} was interrupted{more}"),
                    log,
                    before: None,
                });
            }
        };
        Ok(Made {
            log: ran.output.clone(),
            ..made(step, ran.complaint(name), &format!("{name} succeeded"))
        })
    }

    /// A rollback has worked once all that can be seen is as it was before the deploy.
    fn recovery(&self, hand: &Hand, commands: &Commands, deploy: &DeploySettings) -> Result<Made> {
        let before = self.release.before().expect("BUG: nothing was probed");
        let shows_change = before.failed_script.is_some() && self.release.has_passed(Move::Smoke);
        let look = || {
            if before.was_healthy
                && let Some(complaint) = commands
                    .observe(&deploy.health)?
                    .complaint("after the rollback, the health command")
            {
                return Ok(Some(complaint));
            }
            let now = version(commands, deploy)?;
            let headline = if now != before.version {
                let [now, then] =
                    [&now, &before.version].map(|version| version.as_deref().unwrap_or("nothing"));
                Some(format!("after the rollback, `current` gives {now}, and not {then}"))
            } else {
                (shows_change && commands.smoke("")?.exit.is_success())
                    .then(|| "after the rollback, the smoke test still sees the change".into())
            };
            Ok(headline.map(|headline| (headline, String::new())))
        };
        let seen = [
            (before.was_healthy, "the health command passes"),
            (before.version.is_some(), "the old version is back"),
            (shows_change, "the change is gone"),
        ];
        let seen: Vec<&str> =
            seen.into_iter().filter_map(|(is_seen, what)| is_seen.then_some(what)).collect();
        let good = if seen.is_empty() {
            "nothing was healthy before the deploy, so there is nothing to compare".into()
        } else {
            seen.join(", and ")
        };
        Ok(made(Move::Recovery, patiently(hand, deploy, look)?, &good))
    }
}

/// What is wrong, and the output that shows it.
type Complaint = Option<(String, String)>;

fn made(step: Move, complaint: Complaint, good: &str) -> Made {
    let went = if complaint.is_none() { Went::Well } else { Went::Badly };
    let (headline, log) = complaint.unwrap_or((good.to_owned(), String::new()));
    Made { step, went, headline, log, before: None }
}

fn smoke_result(ran: Ran) -> Made {
    Made {
        log: ran.output.clone(),
        ..made(Move::Smoke, ran.complaint("the smoke test"), "the smoke test passes")
    }
}

/// The last line that `current` prints, if it is set and succeeds.
fn version(commands: &Commands, deploy: &DeploySettings) -> Result<Option<String>> {
    let ran = deploy.current.as_ref().map(|current| commands.observe(current)).transpose()?;
    Ok(ran
        .filter(|ran| ran.exit.is_success())
        .and_then(|ran| Some(one_line(ran.output.trim().lines().last()?, 200))))
}

/// Looks until there is no complaint, or until `ready` has passed.
fn patiently(
    hand: &Hand,
    deploy: &DeploySettings,
    look: impl Fn() -> Result<Complaint>,
) -> Result<Complaint> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(250));
    loop {
        let complaint = look()?;
        let Some(left) = deploy.ready.checked_sub(start.elapsed()).filter(|_| complaint.is_some())
        else {
            return Ok(complaint);
        };
        rest(hand, pause.min(left))?;
        pause = (pause * 2).min(deploy.every);
    }
}

/// Time that nobody watched does not count, so an interrupted watch starts again.
fn watch(hand: &Hand, commands: &Commands, deploy: &DeploySettings) -> Result<Made> {
    let start = Instant::now();
    let named =
        deploy.triggers.iter().map(|(name, script)| (format!("the trigger `{name}`"), script));
    let triggers: Vec<_> =
        [("the health command".to_owned(), &deploy.health)].into_iter().chain(named).collect();
    loop {
        let left = deploy.watch.saturating_sub(start.elapsed());
        let own = triggers
            .iter()
            .map(|(name, script)| commands.observe(script).map(|ran| ran.complaint(name)));
        let planned = std::iter::once_with(|| {
            commands.smoke("triggers").map(|ran| ran.complaint("the smoke script's `triggers`"))
        });
        if let Some((what, log)) = own.chain(planned).find_map(Result::transpose).transpose()? {
            let headline =
                format!("a rollback trigger fired after {}s: {what}", start.elapsed().as_secs());
            return Ok(made(Move::Watch, Some((headline, log)), ""));
        } else if left.is_zero() {
            return Ok(made(
                Move::Watch,
                None,
                &format!("no trigger fired in {}", humantime::format_duration(deploy.watch)),
            ));
        }
        rest(hand, deploy.every.min(deploy.watch.saturating_sub(start.elapsed())))?;
    }
}

fn rest(hand: &Hand, time: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = time.checked_sub(start.elapsed()) {
        ensure!(!hand.cancel.is_cancelled(), Cancelled);
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}
