//! What a worker keeps for one run, and how it does that run's pieces.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_journal::{EngineLock, RunFolder};
use autoland_model::agent::Fault;
use autoland_model::check::{Check, Suite};
use autoland_model::event::{Record, Session};
use autoland_model::ids::{JobId, Oid};
use autoland_model::run::Run;
use autoland_model::secrets::Secrets;
use autoland_model::settings::Settings;
use autoland_model::text::{shell_word, some_of};
use autoland_remote::Taken;
use autoland_steps::{Finished, Spool};

use super::control::{Control, has_worked};
use super::mail::{Commission, Delivery, File};
use super::tenancy::Tenants;
use crate::changes::take_files;
use crate::clock::now;
use crate::jobs::piece::{Piece, Product};
use crate::jobs::{Hand, Workshop};
use crate::sync::locked;
use crate::{Observer, Project, Refusal};

const TENANTS: &str = "tenants.json";

pub(super) struct Yard {
    shop: Workshop,
    tenants: Mutex<Tenants>,
    /// The checks that have worked here.
    sound: Mutex<HashSet<String>>,
    /// A try that was given up may still be ending when the next one comes, of the same job or for
    /// the same workspace.
    jobs: Locks<JobId>,
    workspaces: Locks<usize>,
    /// It keeps `clean` away.
    _lock: EngineLock,
}

struct Locks<K>(Mutex<HashMap<K, Arc<RwLock<()>>>>);

impl<K: Eq + Hash> Locks<K> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn with<T>(&self, key: K, is_shared: bool, work: impl FnOnce() -> T) -> T {
        let lock = {
            let mut all = locked(&self.0);
            all.retain(|_, lock| Arc::strong_count(lock) > 1);
            Arc::clone(all.entry(key).or_default())
        };
        let _shared = is_shared.then(|| lock.read().unwrap_or_else(PoisonError::into_inner));
        let _alone = (!is_shared).then(|| lock.write().unwrap_or_else(PoisonError::into_inner));
        work()
    }
}

struct Relay<'a>(&'a dyn Taken);

impl Observer for Relay<'_> {
    fn events(&self, _: &Run, _: &[Record]) {}

    fn activity(&self, _: JobId, line: &str) {
        self.0.tell(line);
    }
}

impl Yard {
    pub(super) fn open(
        project: &Project,
        repo: &Repo,
        folder: RunFolder,
        settings: &Settings,
    ) -> Result<Self> {
        let lock = folder.lock()?.map_err(|pid| anyhow::anyhow!("process {pid} has the run"))?;
        autoland_steps::end_leftovers(&folder.steps())?;
        let tenants = Spool::new(folder.path().to_owned()).read(TENANTS).unwrap_or_default();
        let run = Run::unstored(folder.id(), repo.empty_tree()?, now());
        let (machine, session) = (project.machine.clone(), Session::of(settings.clone()));
        Ok(Self {
            shop: Workshop::new(machine, repo.clone(), folder, &run, session)?,
            tenants: Mutex::new(tenants),
            sound: Mutex::default(),
            jobs: Locks::new(),
            workspaces: Locks::new(),
            _lock: lock,
        })
    }

    pub(super) fn secrets(&self) -> &Secrets {
        &self.shop.provisions.secrets
    }

    pub(super) fn last_job(&self) -> JobId {
        locked(&self.tenants).last_job()
    }

    /// Its workspaces stay, warm, for the next run.
    pub(super) fn close(self) -> Result<()> {
        remove(&self.shop.lane.seed())?;
        self.shop.lane.release()?;
        remove(self.shop.folder.path())
    }

    /// The delivery's `code` is not on the remote yet.
    pub(super) fn carry_out(
        &self,
        project: &Project,
        mut commission: Commission,
        taken: &dyn Taken,
    ) -> Result<Delivery> {
        self.make_own(project, &mut commission)?;
        let Commission { job, mut piece, terms, tenancy, control, files, .. } = commission;
        let relay = Relay(taken);
        let hand =
            Hand { terms: &terms, ..Hand::new(&self.shop, &relay, job, taken.cancel().clone()) };
        self.jobs.with(job, false, || {
            let Some((Piece::Call(summons), tenancy)) = Some(&mut piece).zip(tenancy) else {
                let name = piece.check().map(|check| check.name.clone());
                let delivery = self.perform(&hand, piece, &files)?;
                if let Some((name, Finished::Check(suite))) =
                    name.zip(Some(&delivery.product.finished))
                {
                    self.vouch_for(&hand, name, suite, control)?;
                }
                return Ok(delivery);
            };
            let mut tenants = locked(&self.tenants);
            let (number, is_own) = tenants.admit(&tenancy, job);
            Spool::new(self.shop.folder.path().to_owned()).write(TENANTS, &*tenants)?;
            drop(tenants);
            if !is_own {
                remove(hand.spool(1).path())?;
            }
            (summons.workspace, summons.is_under_way) = (number, summons.is_under_way && is_own);
            let is_reviewer = summons.is_reviewer;
            self.workspaces.with(number, is_reviewer, || self.perform(&hand, piece, &files))
        })
    }

    /// A check in which nothing has passed counts only from a machine where it has ever worked.
    fn vouch_for(
        &self,
        hand: &Hand,
        name: String,
        suite: &Suite,
        control: Option<Control>,
    ) -> Result<()> {
        if !has_worked(suite) && !locked(&self.sound).contains(&name) {
            let Some(Control { check, commit }) = control else { return Ok(()) };
            let again = Piece::Check { check, commit, ports: Vec::new(), is_first: false };
            // Twice, since it may be a flake.
            let run = || hand.perform(again.clone(), drop)?.suite();
            if !has_worked(&run()?)
                && let failed = run()?
                && !has_worked(&failed)
            {
                let message = format!("the check `{name}` fails on code that it passes elsewhere");
                return Err(Refusal::error(message, failed.output));
            }
        }
        locked(&self.sound).insert(name);
        Ok(())
    }

    /// Puts this machine's agent and paths in place of the engine's.
    fn make_own(&self, project: &Project, commission: &mut Commission) -> Result<()> {
        let (theirs, root) = (&commission.root, self.shop.repo.root());
        let relocate = |command: &mut String| *command = relocated(command, theirs.as_ref(), root);
        commission.control.iter_mut().for_each(|control| relocate(&mut control.check.run));
        let (checks, is_run): (&mut [Check], bool) = match &mut commission.piece {
            Piece::Check { check, .. } | Piece::HiddenCheck { check, .. } => {
                (std::slice::from_mut(check), true)
            }
            Piece::App { specimen, .. } => (&mut specimen.checks, false),
            Piece::Call(summons) => {
                let call = &mut summons.call;
                let own = project.own_agent(&call.agent.name)?;
                (call.agent.kind, call.agent.command) = (own.kind, own.command);
                let pictures = self.shop.pictures();
                call.prompt =
                    call.prompt.replace(&commission.pictures, &pictures.to_string_lossy());
                for check in &summons.checks {
                    let mut by_hand = check.by_hand.clone();
                    relocate(&mut by_hand);
                    call.prompt = call.prompt.replace(&check.by_hand, &by_hand);
                }
                (&mut summons.checks, false)
            }
        };
        for check in checks {
            [&mut check.run, &mut check.by_hand].into_iter().for_each(relocate);
            let missing = autoland_checks::missing_tool(check, root, &project.machine.env);
            if let Some(missing) = missing.filter(|_| is_run) {
                return Err(Refusal::error(missing.what, missing.fix));
            }
        }
        Ok(())
    }

    fn perform(&self, hand: &Hand, piece: Piece, files: &[File]) -> Result<Delivery> {
        let (steps, folder) = (self.shop.folder.steps(), piece.folder());
        let start = match &piece {
            Piece::Call(summons) => Some((summons.commit.clone(), summons.checks.clone())),
            _ => None,
        };
        // A call that is carried on has added to what it was sent.
        if start.is_none() || !hand.spool(1).path().exists() {
            File::scatter(files, &steps, folder.as_ref().map(|(folder, _)| &**folder))?;
        }
        let mut product = hand.perform(piece, drop)?;
        let code = start.as_ref().map(|(commit, checks)| self.commit(&mut product, commit, checks));
        let spool = hand.spool(hand.steps.get().max(1));
        let read = |file: PathBuf| {
            String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
        };
        let written = folder.filter(|(_, is_written)| *is_written).map(|(folder, _)| folder);
        let gather = |folder: PathBuf| File::gather(&steps, &folder).map(|files| (folder, files));
        let delivery = Delivery {
            product,
            code: code.transpose()?.flatten(),
            log: [spool.activity(), spool.overflow()].map(read),
            folder: written.clone().map(gather).transpose()?,
        };
        // A call's result stays, for an engine that asks again.
        if start.is_none() {
            remove(spool.path())?;
            written.into_iter().try_for_each(|folder| remove(&steps.join(folder)))?;
        }
        Ok(delivery)
    }

    /// Commits what a builder has changed since `start`. The engine does not know this machine's
    /// secrets, so a file that has gained one goes back before anything leaves.
    fn commit(&self, product: &mut Product, start: &Oid, checks: &[Check]) -> Result<Option<Oid>> {
        let repo = &self.shop.repo;
        let (Some(tree), Finished::Agent(reply)) = (&mut product.tree, &mut product.finished)
        else {
            return Ok(None);
        };
        let has_secrets = !self.shop.provisions.secrets.values().is_empty();
        let changes = has_secrets.then(|| self.shop.inspector(checks)?.changes(start, tree));
        let changes = changes.transpose()?.unwrap_or_default();
        let leaks = Vec::from_iter(changes.iter().filter(|it| it.adds_secret).map(|it| &*it.path));
        if !leaks.is_empty() {
            *tree = take_files(repo, tree, start, &leaks)?;
            let message = format!("{} held a secret, and was put back", some_of(&leaks, 5));
            if reply.answer.is_ok() {
                reply.answer = Err(Fault::BadAnswer { message });
            }
        }
        let is_new = *tree != repo.tree_of(start)?;
        is_new.then(|| repo.commit(tree, &[start], "From a worker")).transpose()
    }
}

/// A detected check may begin with the path of a program in the engine's checkout, or of a Python.
fn relocated(command: &str, theirs: &Path, ours: &Path) -> String {
    let quoted = command.strip_prefix('\'').and_then(|rest| rest.split_once("' "));
    let Some((word, rest)) = quoted.or(command.split_once(' ')) else { return command.to_owned() };
    let (program, own_python) = (Path::new(word), ours.join(".venv/bin/python"));
    let own = match program.strip_prefix(theirs) {
        Ok(within) => ours.join(within),
        Err(_) if program.is_absolute() && program.ends_with("bin/python") && !program.exists() => {
            if own_python.exists() {
                own_python
            } else {
                "python3".into()
            }
        }
        Err(_) => return command.to_owned(),
    };
    format!("{} {rest}", shell_word(&own.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_program_of_the_engines_machine_is_replaced() {
        let here = |command| super::relocated(command, "/a b".as_ref(), "/my clone".as_ref());
        assert_eq!(
            here("'/a b/.venv/bin/python' -m pytest"),
            "'/my clone/.venv/bin/python' -m pytest"
        );
        assert_eq!(here("/no/such/env/bin/python -m pytest"), "python3 -m pytest");
        for own in ["make", "sh '/a b/run'", "'/a bc/run' -q", "/bin/sh run"] {
            assert_eq!(here(own), own);
        }
    }
}
