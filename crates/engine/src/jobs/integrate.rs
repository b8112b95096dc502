//! Merges a batch of tasks onto the tip with no checkout, and checks the result.

use anyhow::Result;
use autoland_host::git::{Merge, Repo};
use autoland_model::check::Check;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{Landing, Outcome};
use autoland_model::ledger::{self, Demands, Passed};
use autoland_model::message::Message;
use autoland_model::run::Run;
use autoland_model::task::{Draft, Proof};

use super::checker::Subject;
use super::{Errand, Hand};
use crate::work_file;

/// A task in the queue.
struct Entrant {
    owner: Owner,
    item: Option<ItemSpec>,
    draft: Draft,
    /// None for a `write` stage's files, which are checked only as merged.
    proof: Option<Proof>,
    only_documents: bool,
    message: Message,
    work_ref: String,
}

/// What work is merged onto.
struct Tip {
    commit: Oid,
    checks: Vec<Check>,
}

impl Entrant {
    fn of(run: &Run, owner: &Owner) -> Self {
        let task = run.task(owner);
        Self {
            owner: owner.clone(),
            item: run.item_of(owner).map(|item| item.spec.clone()),
            draft: task.draft().clone(),
            proof: task.proof.clone(),
            only_documents: task.footprint.only_documents,
            message: Message::of(run, owner),
            work_ref: run.work_ref(owner),
        }
    }

    /// The task's draft as if it had started from `tip`.
    fn rebased(&self, repo: &Repo, tip: &Tip) -> Result<Draft> {
        let Draft { base, red, work, .. } = &self.draft;
        if *base == tip.commit {
            return Ok(Draft { checks: tip.checks.len(), ..self.draft.clone() });
        }
        let onto = repo.tree_of(&tip.commit)?;
        let replay = |commit: &Oid, parent: &Oid, message: &str| -> Result<(Oid, Vec<String>)> {
            let Merge { tree, conflicts } = repo.transplant(base, commit, &onto)?;
            Ok((repo.commit(&tree, &[parent], message)?, conflicts))
        };
        let (new_red, in_red) = replay(red, &tip.commit, "Tests")?;
        let (new_work, conflicts) =
            if work == red { (new_red.clone(), in_red) } else { replay(work, &new_red, "Work")? };
        let frozen = new_work.clone();
        Ok(Draft {
            base: tip.commit.clone(),
            red: new_red,
            frozen,
            work: new_work,
            conflicts,
            checks: tip.checks.len(),
        })
    }

    fn adopt(&self, repo: &Repo, draft: Draft) -> Result<Draft> {
        repo.keep(&self.work_ref, &draft.work).map(|()| draft)
    }
}

fn tip_of(run: &Run) -> Tip {
    Tip { commit: run.queue.tip.clone(), checks: run.checks.clone() }
}

pub(super) fn prepare_refresh(run: &Run, owner: &Owner) -> Errand {
    let (entrant, tip) = (Entrant::of(run, owner), tip_of(run));
    Box::new(move |hand| {
        let repo = &hand.shop.repo;
        let Draft { frozen, work, conflicts, .. } = &entrant.draft;
        // The new draft freezes whatever the work holds, which must not be a refused edit to a test.
        let since_frozen = hand.shop.inspector(&tip.checks)?.changes(frozen, work)?;
        if !conflicts.is_empty() || since_frozen.iter().any(|change| change.touch.tests) {
            return Ok(Outcome::Refreshed(None));
        }
        let draft = Some(entrant.rebased(repo, &tip)?).filter(|draft| draft.conflicts.is_empty());
        Ok(Outcome::Refreshed(draft.map(|draft| entrant.adopt(repo, draft)).transpose()?))
    })
}

pub(super) fn prepare(run: &Run, owners: &[Owner]) -> Errand {
    let entrants: Vec<_> = owners.iter().map(|owner| Entrant::of(run, owner)).collect();
    let tip = tip_of(run);
    Box::new(move |hand| integrate(hand, &tip, &entrants))
}

fn integrate(hand: &Hand, tip: &Tip, entrants: &[Entrant]) -> Result<Outcome> {
    let (shop, repo) = (hand.shop, &hand.shop.repo);
    let before = hand.subject(&tip.commit)?;
    let mut batch: Vec<(&Entrant, Oid)> = Vec::new();
    for entrant in entrants {
        let onto = batch.last().map_or(&before.tree, |(_, tree)| tree);
        let Merge { mut tree, conflicts } =
            repo.transplant(&entrant.draft.base, &entrant.draft.work, onto)?;
        match (conflicts.is_empty(), batch.is_empty()) {
            (true, _) => {}
            (false, true) => return conflicted(hand, tip, entrant),
            // It may clash with a task that has not landed yet, and may never. It waits its turn.
            (false, false) => continue,
        }
        if let (Some(path), Some(item), true) =
            (&shop.charter.work_file, &entrant.item, shop.session.commits_work_file)
        {
            tree = work_file::mark_in_tree(repo, tree, path, item)?;
        }
        batch.push((entrant, tree));
    }

    let tree = batch.last().expect("BUG: a batch is not empty").1.clone();
    let after = Subject { commit: repo.commit(&tree, &[&tip.commit], "A batch to check")?, tree };
    let mut demands = Demands {
        only_documents: batch.iter().all(|(e, _)| e.only_documents),
        ..Demands::default()
    };
    let mut new_checks: Vec<Check> = Vec::new();
    for proof in batch.iter().filter_map(|(entrant, _)| entrant.proof.as_ref()) {
        demands.red.failing.extend(proof.passed.own.iter().cloned());
        demands.red.removed.extend(proof.passed.removed.iter().cloned());
        for check in &proof.new_checks {
            if tip.checks.iter().chain(&new_checks).all(|known| known.name != check.name) {
                new_checks.push(check.clone());
            }
        }
    }
    hand.rule_out_the_machine(&tip.checks, [&before, &after])?;
    let comparisons =
        hand.compare([&tip.checks, &new_checks], [&before, &after], &demands.red.failing)?;
    match (ledger::judge(&after.tree, &comparisons, &demands), &batch[..]) {
        (Ok(passed), _) => commit_batch(repo, tip, &batch, passed, new_checks).map(Outcome::Merged),
        (Err(rejection), [(entrant, _)]) => {
            let draft = entrant.adopt(repo, entrant.rebased(repo, tip)?)?;
            Ok(Outcome::MergeRejected {
                size: 1,
                alone: Some((entrant.owner.clone(), draft)),
                rejection,
            })
        }
        (Err(rejection), _) => {
            Ok(Outcome::MergeRejected { size: batch.len(), alone: None, rejection })
        }
    }
}

fn conflicted(hand: &Hand, tip: &Tip, entrant: &Entrant) -> Result<Outcome> {
    let repo = &hand.shop.repo;
    let draft = entrant.adopt(repo, entrant.rebased(repo, tip)?)?;
    // Whatever conflicts is thawed, so a file counts if either side has tests in it.
    let inspector = hand.shop.inspector(&tip.checks)?;
    let nothing = repo.empty_tree()?;
    let mut tests = Vec::new();
    for side in [&tip.commit, &entrant.draft.work] {
        let paths: Vec<&str> = draft.conflicts.iter().map(String::as_str).collect();
        let files = crate::changes::take_files(repo, &nothing, side, &paths)?;
        tests.extend(
            inspector
                .changes(&nothing, &files)?
                .into_iter()
                .filter(|c| c.touch.tests)
                .map(|c| c.path),
        );
    }
    Ok(Outcome::Conflicted { owner: entrant.owner.clone(), draft, tests })
}

/// One commit for each task, each on the one before.
fn commit_batch(
    repo: &Repo,
    tip: &Tip,
    batch: &[(&Entrant, Oid)],
    passed: Passed,
    new_checks: Vec<Check>,
) -> Result<Landing> {
    let names: Vec<&str> =
        tip.checks.iter().chain(&new_checks).map(|check| check.name.as_str()).collect();
    let checked = passed.tested.tree();
    let mut commit = tip.commit.clone();
    let mut tasks = Vec::new();
    for (entrant, tree) in batch {
        commit = repo.authored_commit(
            tree,
            &[&commit],
            &entrant.message.finish(&names, checked, tree == checked),
        )?;
        tasks.push((entrant.owner.clone(), commit.clone()));
    }
    let flaky = passed.flaky.iter().map(ToString::to_string).collect();
    Ok(Landing { commit, tested: passed.tested, tasks, new_checks, flaky })
}
