//! Runs checks in their own pool of workspaces.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use autoland_checks::KEPT;
use autoland_host::folders::remove;
use autoland_host::workspace::{Keep, Workspace};
use autoland_model::check::{Check, Exit, Suite, TestResult};
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Outcome;
use autoland_model::run::Run;
use autoland_model::workflow::Action;
use autoland_steps::{Finished, Remains, Spool, Work};

use super::piece::Piece;
use super::results::{Results, Runs};
use super::step::is_free;
use super::vault::Vault;
use super::{Assignment, Errand, Hand, Workshop};
use crate::Refusal;
use crate::changes::Inspector;
use crate::sync::locked;

const PORT_PATIENCE: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub(super) struct Checker {
    busy: Mutex<BTreeSet<usize>>,
    pub(super) results: Mutex<Results>,
    /// Shared by checks that can run side by side.
    turn: RwLock<()>,
    /// The checks that have turned out to need a fixed port.
    loners: Mutex<BTreeSet<String>>,
    /// Held by whoever has the one workspace in which hidden tests run.
    hidden: Mutex<()>,
}

impl Workshop {
    /// Checks have workspaces of their own, which no agent can write to.
    fn check_workspace(&self, number: usize) -> Workspace {
        self.workspace(format!("check-{number}"))
    }

    /// Lets `look` at the first check workspace, if that has been used and is not in use.
    pub(super) fn with_idle_check_workspace<T>(
        &self,
        look: impl FnOnce(&Workspace) -> T,
    ) -> Option<T> {
        let workspace = self.check_workspace(1);
        if !workspace.exists() || !locked(&self.checker.busy).insert(1) {
            return None;
        }
        let seen = look(&workspace);
        locked(&self.checker.busy).remove(&1);
        Some(seen)
    }
}

/// A commit to check, with its tree.
pub(super) struct Subject {
    pub(super) commit: Oid,
    pub(super) tree: Oid,
}

impl Hand<'_> {
    pub(super) fn subject(&self, commit: &Oid) -> Result<Subject> {
        Ok(Subject { commit: commit.clone(), tree: self.shop.repo.tree_of(commit)? })
    }

    fn entry(&self, check: &Check, subject: &Subject) -> Arc<Mutex<Runs>> {
        locked(&self.shop.checker.results).of(check, subject)
    }

    /// At least `wanted` runs of `check` on `subject`. A job that wants the same waits for these.
    pub(super) fn runs(&self, check: &Check, subject: &Subject, wanted: usize) -> Result<Runs> {
        let entry = self.entry(check, subject);
        let mut runs = locked(&entry);
        while runs.len() < wanted {
            let options = self.shop.session.settings.check_options.get(&check.name);
            let piece = Piece::Check {
                check: check.clone(),
                commit: subject.commit.clone(),
                ports: options.map(|it| it.ports.clone()).unwrap_or_default(),
                is_first: self.is_surveying.get(),
            };
            runs.push(Arc::new(self.have_done(piece)?.suite()?));
            // However long that took, it is now the latest.
            self.entry(check, subject);
        }
        Ok(runs.clone())
    }

    /// Makes a run of `check` on `subject` that `is_better` the first, which later jobs go by.
    pub(super) fn prefer_run(
        &self,
        check: &Check,
        subject: &Subject,
        is_better: impl Fn(&Suite) -> bool,
    ) {
        let entry = self.entry(check, subject);
        locked(&entry).sort_by_key(|run| !is_better(run));
    }

    pub(super) fn forget_runs(&self, check: &Check, subject: &Subject) {
        locked(&self.entry(check, subject)).clear();
    }

    /// A check with fixed ports runs alone. One that says so only by finding a port taken is run
    /// again, since it may have talked to another check's server.
    pub(super) fn run_in_turn(
        &self,
        check: &Check,
        commit: &Oid,
        ports: &[u16],
        is_first: bool,
    ) -> Result<Finished> {
        let checker = &self.shop.checker;
        if ports.is_empty() && !locked(&checker.loners).contains(&check.name) {
            let _shared = checker.turn.read().unwrap_or_else(PoisonError::into_inner);
            let finished = self.run_once(check, commit)?;
            if !self.met_busy_port.get() {
                return Ok(finished);
            }
            locked(&checker.loners).insert(check.name.clone());
        }
        let _alone = checker.turn.write().unwrap_or_else(PoisonError::into_inner);
        // Once agents are at work, one of them may be running the same tests.
        let deadline = Instant::now() + if is_first { Duration::ZERO } else { PORT_PATIENCE };
        while let Some(port) = ports.iter().find(|port| !is_free(**port)) {
            if Instant::now() >= deadline {
                let message = format!(
                    "the check `{}` needs port {port}, and something else listens there",
                    check.name
                );
                return Err(Refusal::error(
                    message,
                    "stop that server: the check must not test it in place of its own",
                ));
            }
            self.sleep(Duration::from_millis(200))?;
        }
        self.run_once(check, commit)
    }

    fn run_once(&self, check: &Check, commit: &Oid) -> Result<Finished> {
        let (work, spool) = (Work::Check(check.clone()), self.next_spool());
        let finished =
            self.in_clean_checkout(&spool, commit, work, std::slice::from_ref(check), Vec::new())?;
        if finished.is_passed_check() { remove(spool.path()) } else { spool.forget_result() }?;
        Ok(finished)
    }

    /// In a workspace of its own, since builders get copies of the other checks' build output.
    pub(super) fn run_with_hidden_tests(
        &self,
        check: Check,
        commit: &Oid,
        vault: &Vault,
        spoilt: bool,
    ) -> Result<Finished> {
        let _alone = locked(&self.shop.checker.hidden);
        let workspace = self.shop.workspace("hidden-check".into());
        self.check_out(&workspace, commit)?;
        vault.supply(self.shop, &workspace, spoilt)?;
        let checks = [check.clone()];
        let step = Assignment::within(&workspace, Work::Check(check), &checks, Vec::new());
        self.execute(&self.next_spool(), step)
    }

    /// Runs a shell command on a clean checkout of `commit`, and gives the end of its output.
    pub(crate) fn command_on(
        &self,
        commit: &Oid,
        script: String,
        checks: &[Check],
        env: Vec<(String, OsString)>,
    ) -> Result<(Exit, String)> {
        match self.in_clean_checkout(
            &self.next_spool(),
            commit,
            Work::Command(script),
            checks,
            env,
        )? {
            Finished::Command(exit, output) => Ok((exit, output)),
            other => bail!("BUG: a command gave {other:?}"),
        }
    }

    /// A build script can rewrite the frozen tests before they run. Each rewritten file counts as a
    /// failure, so a project whose tests always do that has an old failure, which blocks nobody.
    fn distrust_rewrites(
        &self,
        mut finished: Finished,
        checks: &[Check],
        workspace: &Workspace,
        commit: &Oid,
    ) -> Result<Finished> {
        if let Finished::Check(Suite { tests: Some(tests), .. }) = &mut finished {
            let (shop, paths) = (self.shop, &self.terms.test_paths);
            let inspector =
                Inspector::new(&shop.repo, checks, paths, None, &shop.provisions.secrets)?;
            for path in inspector.rewritten_tests(workspace, commit)? {
                let reason = format!("The check itself changed the tests in {path}.");
                tests.insert(format!("(rewrites {path})"), TestResult::Unloadable(reason));
            }
        }
        Ok(finished)
    }

    fn check_out(&self, workspace: &Workspace, commit: &Oid) -> Result<()> {
        self.shop.warm(workspace);
        workspace.check_out(commit, &[], Keep::Only(KEPT))?;
        self.shop.provisions.supply(workspace)
    }

    /// Runs `work` on `commit`, with nothing else there but dependency folders and build caches.
    pub(super) fn in_clean_checkout(
        &self,
        spool: &Spool,
        commit: &Oid,
        work: Work,
        checks: &[Check],
        env: Vec<(String, OsString)>,
    ) -> Result<Finished> {
        let busy = &self.shop.checker.busy;
        let number = {
            let mut busy = locked(busy);
            (1..).find(|number| busy.insert(*number)).expect("numbers do not run out")
        };
        let workspace = self.shop.check_workspace(number);
        let finished = self
            .check_out(&workspace, commit)
            .and_then(|()| self.execute(spool, Assignment::within(&workspace, work, checks, env)))
            .and_then(|finished| self.distrust_rewrites(finished, checks, &workspace, commit));
        locked(busy).remove(&number);
        finished
    }
}

/// A `run` stage's command. One that ended while no engine watched is not run again.
pub(super) fn prepare_command(run: &Run, stage: &StageKey) -> Errand {
    let Action::Run { command, .. } = run.stage(stage).action.clone() else {
        panic!("BUG: no `run` stage")
    };
    let (env, tip, checks) = (run.command_env(stage), run.queue.tip.clone(), run.checks.clone());
    Box::new(move |hand| {
        let env = env
            .map_err(anyhow::Error::msg)?
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect();
        let (exit, output) = match hand.spool(1).remains()? {
            Remains::Finished(Finished::Command(exit, output)) => (exit, output),
            _ => hand.command_on(&tip, command, &checks, env)?,
        };
        Ok(Outcome::Ran { exit, output })
    })
}
