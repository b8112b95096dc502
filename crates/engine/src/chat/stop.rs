//! The stop gate: gathers the evidence, which `model::stop_gate` judges.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::check::{Check, CheckKind};
use autoland_model::qa::{App, is_own_file};
use autoland_model::settings::{Flags, Settings};
use autoland_model::stop_gate::{Hold, QaSeen, TestRecord, Verdict, report_hold};
use autoland_model::work_list::WorkList;

use super::beginning::{Terms, read_report, read_work};
use super::memory::MemoryFile;
use super::snapshot::Snapshot;
use super::{HookCall, explain, repo_of, with_checks};
use crate::jobs::Hand;
use crate::runs::StoredRun;
use crate::trees::CommitTree;
use crate::{Machine, Project, readiness, work_file};

/// Whether the agent may stop. Whatever goes wrong is a reason why not. `from` is the work file,
/// from the top of the checkout, and the checks may take `limit` in all.
pub fn stop(machine: &Machine, call: &HookCall, from: Option<&Path>, limit: Duration) -> Verdict {
    let weigh = || -> Result<Verdict> {
        let repo = repo_of(machine)?;
        let file = MemoryFile::of(&repo, &call.session);
        let mut memory = file.read()?;
        if let Some(reason) = run_in_charge(machine, memory.terms.as_ref()) {
            return Ok(Verdict::LetGo(format!("autoland's stop gate stands aside: {reason}.")));
        }
        let gate = Gate { now: Snapshot::take(&repo)?, machine, repo, from, limit };
        let holds = gate.holds(&mut memory.terms).unwrap_or_else(|error| {
            let (cause, details) = explain(&error);
            let advice = format!("{details}\nNothing is proved until that is put right.");
            vec![Hold::new(cause, advice.trim_start())]
        });
        let verdict = memory.patience.weigh(&gate.now.tree, &holds);
        file.write(&memory).map(|()| verdict)
    };
    weigh().unwrap_or_else(|error| Verdict::without_memory(&explain(&error).0, call.follows_block))
}

/// An agent that has started a run must neither build the same features nor be kept from bringing
/// the run's question to the user.
fn run_in_charge(machine: &Machine, terms: Option<&Terms>) -> Option<String> {
    if let Some(id) = StoredRun::running(machine).ok()?.first() {
        return Some(format!("the run {id} is at work"));
    }
    let run = StoredRun::open(machine, None).ok()?.status().ok()?.run;
    (!run.inbox.is_empty() && run.updated_at >= terms?.began_at)
        .then(|| format!("the run {} has a question for you", run.id))
}

struct Gate<'a> {
    machine: &'a Machine,
    repo: Repo,
    now: Snapshot,
    from: Option<&'a Path>,
    limit: Duration,
}

impl Gate<'_> {
    fn holds(&self, terms: &mut Option<Terms>) -> Result<Vec<Hold>> {
        let project = Project::open(self.machine.clone())?;
        let settings = project.settings(&Flags::default())?;
        let terms = match terms {
            // git drops a snapshot after some weeks.
            Some(terms) if self.repo.has_commit(&terms.first.commit)? => terms,
            _ => terms.insert(Terms::in_hindsight(&self.repo, &self.now, &settings, self.from)?),
        };
        let known = terms.work_file.as_deref().map(Path::new);
        let (path, list) = read_work(self.repo.root(), known.or(self.from))?.unzip();
        let list = list.unwrap_or_default();
        terms.work_file = path;
        terms.features.see(&list);
        let report = read_report(self.repo.root())?;
        terms.qa = QaSeen::after(terms.qa.take(), report.as_deref(), &self.now.commit);

        let at_first = terms.settings.clone();
        with_checks(self.machine, &self.repo, (&self.now.commit, &at_first), self.limit, |hand| {
            let checks = self.checks(hand, &project, &settings, terms)?;
            let mut holds = Vec::from_iter(self.test(hand, &checks, &list, terms)?);
            holds.extend(terms.features.holds(terms.work_file.as_deref().unwrap_or(""), &list));
            if holds.is_empty() {
                holds.extend(self.qa(hand, &checks, report.as_deref(), terms)?);
            }
            if let Some(hold) = holds.first_mut().filter(|_| settings != at_first) {
                hold.advice += "\n\nThe settings have changed. Apart from new checks, the gate \
                                keeps to the old ones until a new conversation.";
            }
            Ok(holds)
        })
    }

    /// The checks to run, once they are known to be able to.
    fn checks(
        &self,
        hand: &Hand,
        project: &Project,
        settings: &Settings,
        terms: &mut Terms,
    ) -> Result<Vec<Check>> {
        let record = match &terms.record {
            Some(record) => record,
            None => {
                let first = &terms.first;
                let outcomes = hand.outcomes(&hand.checks_on(&first.commit)?, &first.commit)?;
                terms.record.insert(TestRecord::new(first.tree.clone(), outcomes))
            }
        };
        let tree = CommitTree::read(&self.repo, &self.now.commit)?;
        let checks =
            record.checks(readiness::checks_for(self.machine, self.repo.root(), settings, &tree));
        let obstacles = project.check_obstacles(&checks, &tree, terms.work_file.is_some());
        obstacles.into_iter().next().map_or(Ok(checks), |obstacle| Err(obstacle.into()))
    }

    /// Runs the checks and, if they pass, tries to prove the features that are newly marked done.
    fn test(
        &self,
        hand: &Hand,
        checks: &[Check],
        list: &WorkList,
        terms: &mut Terms,
    ) -> Result<Option<Hold>> {
        let (now, record) = (&self.now, terms.record.as_mut().expect("`checks` has made it"));
        if !record.vouches_for(&now.tree, checks)
            && let Some(hold) = record.judge(&now.tree, hand.outcomes(checks, &now.commit)?)
        {
            return Ok(Some(hold));
        }
        let claims = terms.features.claims(list).len();
        if claims > 0 {
            let red = hand.tests_alone(&terms.first.commit, &now.commit, checks)?;
            let tests = checks.iter().filter(|check| check.kind == CheckKind::Test);
            let without = hand.outcomes(&tests.cloned().collect::<Vec<_>>(), &red)?;
            if record.prove(claims, &self.repo.tree_of(&red)?, &without) {
                terms.features.accept_claims(list);
            }
        }
        Ok(None)
    }

    fn qa(
        &self,
        hand: &Hand,
        checks: &[Check],
        report: Option<&[u8]>,
        terms: &Terms,
    ) -> Result<Option<Hold>> {
        let has_app = terms.settings.app.as_ref().is_some_and(App::can_be_tried);
        if !terms.settings.qa.enabled || !has_app && terms.qa.is_none() {
            return Ok(None);
        }
        let since = terms.qa.as_ref().map_or(&self.now.commit, |seen| &seen.commit);
        let mut changed = hand.changed_code([since, &self.now.commit], checks)?;
        let is_work = |path: &str| terms.work_file.iter().any(|it| work_file::includes(it, path));
        changed.retain(|path| !is_own_file(path) && !is_work(path));
        let is_picture = |path: &str| is_picture(&self.repo.root().join(path));
        Ok(report_hold(report, terms.features.proved(), &changed, is_picture))
    }
}

/// Whether the file begins as a PNG or a JPEG does.
fn is_picture(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && matches!(start, [0x89, b'P', b'N', b'G'] | [0xff, 0xd8, 0xff, _])
}
