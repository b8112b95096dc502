//! The moves of a `deploy` stage. See "Deploys" in the design notes.

mod commands;
mod probe;

use std::time::{Duration, Instant};

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Outcome;
use autoland_model::release::{Before, Live, Made, Move, Release, Went};
use autoland_model::run::Run;
use autoland_model::settings::DeploySettings;
use autoland_model::text::{printable, some_of, trim_middle};
use autoland_model::workflow::Action;
use autoland_steps::{Finished, Remains};

use self::commands::{Commands, Ran};
use super::app::Specimen;
use super::{Errand, Hand};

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
    /// Whether this run has deployed a commit and left it live.
    has_passed_before: bool,
    /// The review that a person has gone past.
    unsatisfied_review: Option<String>,
    /// The commits that this run has landed.
    landed: Vec<Oid>,
}

pub(super) fn prepare(run: &Run, key: &StageKey, step: Move) -> Errand {
    let situation = Situation::of(run, key, step);
    Box::new(move |hand| {
        situation.map_err(anyhow::Error::msg)?.make(hand, step).map(Outcome::Moved)
    })
}

impl Situation {
    fn of(run: &Run, key: &StageKey, step: Move) -> Result<Self, String> {
        let Action::Deploy { smoke, is_new, .. } = &run.stage(key).action else {
            panic!("BUG: no `deploy` stage")
        };
        let visit = &run.visits[key];
        let commit = visit
            .release
            .before()
            .filter(|_| step != Move::Probe)
            .map_or(&run.queue.tip, |before| &before.commit)
            .clone();
        let tasks = run
            .board
            .items()
            .iter()
            .map(|it| &it.task)
            .chain(run.visits.values().map(|it| &it.task));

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
            has_passed_before: run.deployed().is_some(),
            unsatisfied_review: run.unsatisfied_review().map(str::to_owned),
            landed: tasks.filter_map(|it| it.landed.clone()).collect(),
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
                let look = || self.is_up(hand, &commands, deploy);
                Ok(made(step, patiently(hand, deploy, look)?, "the health command passes"))
            }
            Move::Smoke => commands.smoke("").map(smoke_result),
            Move::Watch => watch(
                hand,
                &commands,
                deploy,
                self.release.before().map_or(&[], |it| &it.live.firing),
            ),
            Move::Recovery => self.recovery(hand, &commands, deploy),
        }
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
            Remains::Nothing => {
                if step == Move::Deploy
                    && let Some(probe) = self.second_thoughts(hand, commands, deploy)?
                {
                    return Ok(probe);
                }
                commands.change(&spool, script)?
            }
            Remains::Finished(Finished::Command(exit, output)) => {
                Ran { exit, output: commands.for_the_record(&output) }
            }
            Remains::Finished(_) | Remains::Interrupted(_) => {
                let log = std::fs::read_to_string(spool.activity()).unwrap_or_default();
                let is_live = step == Move::Deploy
                    && self.is_in(hand, &probe::release_now(hand, commands, deploy)?)?;
                let (went, more) = if is_live {
                    (Went::Well, ", but `current` names its commit")
                } else {
                    (Went::Unknown, "")
                };
                let log = commands.for_the_record(&trim_middle(&printable(&log), 4000));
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

    /// Whether `live` holds the commit. A deploy may put one of its own on top, to set a version.
    fn is_in(&self, hand: &Hand, live: &Live) -> Result<bool> {
        live.commit
            .as_ref()
            .map_or(Ok(false), |live| hand.shop.repo.is_ancestor(&self.specimen.commit, live))
    }

    /// Where `current` has been seen to name commits, it must name this one too.
    fn is_up(
        &self,
        hand: &Hand,
        commands: &Commands,
        deploy: &DeploySettings,
    ) -> Result<Complaint> {
        let complaint = commands.observe(&deploy.health)?.complaint("the health command");
        if complaint.is_some() || self.release.before().is_none_or(|it| it.live.commit.is_none()) {
            return Ok(complaint);
        }
        let (now, wanted) = (probe::release_now(hand, commands, deploy)?, &self.specimen.commit);
        let (is_it, now) = (self.is_in(hand, &now)?, now.version.unwrap_or("nothing".into()));
        Ok((!is_it).then(|| {
            (
                format!("after the deploy, `current` gives {now}, and not {}", wanted.short()),
                String::new(),
            )
        }))
    }

    /// A rollback has worked once all that can be seen is as it was before the deploy.
    fn recovery(&self, hand: &Hand, commands: &Commands, deploy: &DeploySettings) -> Result<Made> {
        let before = self.release.before().expect("BUG: nothing was probed");
        let (Before { smoke: (passed, said), live, .. }, with_change) =
            (before, self.release.smoke_output());
        let look = || {
            if live.is_healthy
                && let Some(complaint) = commands
                    .observe(&deploy.health)?
                    .complaint("after the rollback, the health command")
            {
                return Ok(Some(complaint));
            }
            let now = probe::release_now(hand, commands, deploy)?;
            if live.version.is_some() && !now.is_same_release(live) {
                let [now, then] = [&now.version, &live.version]
                    .map(|version| version.as_deref().unwrap_or("nothing"));
                return Ok(Some((
                    format!("after the rollback, `current` gives {now}, and not {then}"),
                    String::new(),
                )));
            }
            let smoke = commands.smoke("")?;
            let headline = match (passed, smoke.exit.is_success()) {
                (true, false) => "after the rollback, the smoke test fails, and it passed before",
                (false, true) => "after the rollback, the smoke test still sees the change",
                (false, false) if smoke.output != *said && Some(&*smoke.output) == with_change => {
                    "after the rollback, the smoke test prints what it did with the change"
                }
                _ => return Ok(None),
            };
            Ok(Some((headline.to_owned(), smoke.output)))
        };
        let seen = [
            (live.is_healthy, "the health command passes"),
            (live.version.is_some(), "the old version is back"),
            (
                true,
                if *passed {
                    "the smoke test passes as before"
                } else {
                    "the smoke test sees no change"
                },
            ),
        ];
        let good =
            Vec::from_iter(seen.into_iter().filter_map(|(is_seen, what)| is_seen.then_some(what)))
                .join(", and ");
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
        hand.sleep(pause.min(left))?;
        pause = (pause * 2).min(deploy.every);
    }
}

/// Time that nobody watched does not count, so an interrupted watch starts again. A trigger that was
/// `firing` before the deploy counts only once it has cleared, or no fix for an outage could stay.
fn watch(
    hand: &Hand,
    commands: &Commands,
    deploy: &DeploySettings,
    firing: &[String],
) -> Result<Made> {
    let (start, mut firing) = (Instant::now(), BTreeSet::from_iter(firing));
    loop {
        let is_last = start.elapsed() >= deploy.watch;
        let mut fired = commands.observe(&deploy.health)?.complaint("the health command");
        for (name, script) in &deploy.triggers {
            if fired.is_none() {
                fired = commands.observe(script)?.complaint(&format!("the trigger `{name}`"));
                if fired.is_none() {
                    firing.remove(name);
                }
                fired.take_if(|_| firing.contains(name));
            }
        }
        if fired.is_none() {
            fired = commands.smoke("triggers")?.complaint("the smoke script's `triggers`");
        }
        if let Some((what, log)) = fired {
            let headline =
                format!("a rollback trigger fired after {}s: {what}", start.elapsed().as_secs());
            return Ok(made(Move::Watch, Some((headline, log)), ""));
        } else if is_last {
            let mut good =
                format!("no trigger fired in {}", humantime::format_duration(deploy.watch));
            good.extend(
                (!firing.is_empty())
                    .then(|| format!(", but for {}, as before the deploy", some_of(firing, 5))),
            );
            return Ok(made(Move::Watch, None, &good));
        }
        hand.sleep(deploy.every.min(deploy.watch.saturating_sub(start.elapsed())))?;
    }
}
