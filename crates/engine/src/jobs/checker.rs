//! Runs checks in their own pool of workspaces, and never twice on one tree but to tell a flake.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use autoland_checks::KEPT;
use autoland_host::workspace::Keep;
use autoland_model::check::{Check, Exit, Suite};
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Outcome;
use autoland_model::ledger::{self, Comparison, Side, TestId};
use autoland_model::run::Run;
use autoland_model::settings::Settings;
use autoland_model::workflow::Action;
use autoland_steps::{Finished, Remains, Spool, Work};

use super::{Assignment, Errand, Hand, locked};

type Runs = Vec<Arc<Suite>>;
type SharedRuns = Arc<Mutex<Runs>>;

/// Results are kept for one session only: between sessions the user may have repaired the machine.
pub(super) struct Checker {
    busy: Mutex<BTreeSet<usize>>,
    /// The runs of each check on each tree, the most recently wanted last.
    results: Mutex<VecDeque<(Oid, Check, SharedRuns)>>,
    trees_kept: usize,
}

impl Checker {
    pub(super) fn new(settings: &Settings) -> Self {
        // Each item under way has a base, a red tree and a green one.
        Self {
            busy: Mutex::default(),
            results: Mutex::default(),
            trees_kept: 6 * settings.jobs + 8,
        }
    }

    fn entry(&self, tree: &Oid, check: &Check) -> SharedRuns {
        let mut results = locked(&self.results);
        let known = results
            .iter()
            .position(|(t, c, _)| t == tree && c == check)
            .and_then(|at| results.remove(at));
        let entry = known.unwrap_or_else(|| (tree.clone(), check.clone(), Arc::default()));
        if results.iter().filter(|(_, c, _)| c == check).count() >= self.trees_kept {
            let oldest =
                results.iter().position(|(_, c, _)| c == check).expect("they were just counted");
            results.remove(oldest);
        }
        results.push_back(entry.clone());
        entry.2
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

    /// At least `wanted` runs of `check` on `subject`. A job that wants the same waits for these.
    pub(super) fn runs(&self, check: &Check, subject: &Subject, wanted: usize) -> Result<Runs> {
        let entry = self.shop.checker.entry(&subject.tree, check);
        let mut runs = locked(&entry);
        while runs.len() < wanted {
            let (work, checks) = (Work::Check(check.clone()), std::slice::from_ref(check));
            match self.in_clean_checkout(
                &self.next_spool(),
                &subject.commit,
                work,
                checks,
                Vec::new(),
            )? {
                Finished::Check(suite) => runs.push(Arc::new(suite)),
                other => bail!("BUG: a check gave {other:?}"),
            }
        }
        Ok(runs.clone())
    }

    /// Compares two trees under the `known` checks, and under `new` ones that `before` cannot run.
    pub(super) fn compare(
        &self,
        [known, new]: [&[Check]; 2],
        [before, after]: [&Subject; 2],
        own: &BTreeSet<TestId>,
    ) -> Result<Vec<Comparison>> {
        let mut comparisons = Vec::new();
        for check in known {
            let mut later = self.runs(check, after, 1)?;
            let mut earlier = self.runs(check, before, 1)?;
            while let Some(side) = ledger::next_rerun(check, &earlier, &later, own) {
                match side {
                    Side::Before => earlier = self.runs(check, before, earlier.len() + 1)?,
                    Side::After => later = self.runs(check, after, later.len() + 1)?,
                }
            }
            comparisons.push(ledger::settle(check, &earlier, &later));
        }
        for check in new {
            let later = self.runs(check, after, 1)?;
            let tests = later[0].tests.as_ref().map(|_| Default::default());
            let nothing = Arc::new(Suite { exit: Exit::Code(0), tests, output: String::new() });
            comparisons.push(ledger::settle(check, &[nothing], &later[..1]));
        }
        Ok(comparisons)
    }

    /// Runs `work` on `commit`, with nothing else there but dependency folders and build caches.
    fn in_clean_checkout(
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
        let workspace = self.shop.lane.check_workspace(number);
        let step = Assignment {
            work,
            workspace: &workspace,
            writable: vec![workspace.path().to_owned()],
            checks,
            env,
        };
        let finished = workspace
            .check_out(commit, &[], Keep::Only(KEPT))
            .and_then(|()| self.execute(spool, step));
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
        let finished = match hand.spool(1).remains()? {
            Remains::Finished(finished) => finished,
            _ => {
                hand.in_clean_checkout(&hand.spool(1), &tip, Work::Command(command), &checks, env)?
            }
        };
        match finished {
            Finished::Command(exit, output) => Ok(Outcome::Ran { exit, output }),
            other => bail!("BUG: a command gave {other:?}"),
        }
    })
}
