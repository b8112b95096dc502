//! Merges tasks into a batch with no checkout, and moves a task's draft to the tip.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_host::git::{Merge, Repo};
use autoland_model::check::Check;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{Merged, Outcome};
use autoland_model::message::Message;
use autoland_model::queue::Batch;
use autoland_model::run::Run;
use autoland_model::task::{Conflict, Draft};

use super::{Errand, Hand};

/// A task in the queue.
pub(super) struct Entrant {
    owner: Owner,
    item: Option<ItemSpec>,
    pub(super) draft: Draft,
    pub(super) new_checks: Vec<Check>,
    /// Whether it lets a task that is resolving the same files go first.
    gives_way: bool,
    pub(super) message: Message,
    pub(super) work_ref: String,
}

/// What has landed.
pub(super) struct Tip {
    pub(super) commit: Oid,
    pub(super) checks: Vec<Check>,
}

impl Entrant {
    pub(super) fn of(run: &Run, owner: &Owner) -> Self {
        let task = run.task(owner);
        Self {
            owner: owner.clone(),
            item: run.item_of(owner).map(|item| item.spec.clone()),
            draft: task.draft().clone(),
            new_checks: task.proof.iter().flat_map(|proof| proof.new_checks.clone()).collect(),
            gives_way: task.contested.is_empty(),
            message: Message::of(run, owner),
            work_ref: run.work_ref(owner),
        }
    }

    /// The task's draft as if it had started from `tip`.
    pub(super) fn rebased(&self, repo: &Repo, tip: &Tip) -> Result<Draft> {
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

pub(super) fn prepare(run: &Run, owners: &[Owner], onto: &Oid) -> Errand {
    let entrants: Vec<_> = owners.iter().map(|owner| Entrant::of(run, owner)).collect();
    let (tip, onto, contested) = (tip_of(run), onto.clone(), run.contested().cloned().collect());
    Box::new(move |hand| merge(hand, &tip, &onto, &entrants, contested).map(Outcome::Merged))
}

fn merge(
    hand: &Hand,
    tip: &Tip,
    onto: &Oid,
    entrants: &[Entrant],
    mut contested: BTreeSet<String>,
) -> Result<Merged> {
    let repo = &hand.shop.repo;
    let (mut merged, mut trees) = (Merged::default(), Vec::new());
    let mut top = repo.tree_of(onto)?;
    for entrant in entrants {
        let Merge { tree, conflicts } =
            repo.transplant(&entrant.draft.base, &entrant.draft.work, &top)?;
        if conflicts.is_empty() {
            top = hand.shop.written_back(tree, entrant.item.as_ref())?;
            trees.push((entrant, top.clone()));
            continue;
        }
        let must_wait = entrant.gives_way && conflicts.iter().any(|file| contested.contains(file));
        let draft = (!must_wait).then(|| entrant.rebased(repo, tip)).transpose()?;
        let clashes_with_tip = *onto == tip.commit && trees.is_empty();
        match draft.filter(|draft| clashes_with_tip || !draft.conflicts.is_empty()) {
            Some(draft) => {
                contested.extend(draft.conflicts.iter().cloned());
                merged.conflicts.push(conflict(hand, tip, entrant, draft)?);
            }
            None => merged.held.push(entrant.owner.clone()),
        }
    }
    merged.batch = (!trees.is_empty()).then(|| commit(repo, tip, onto, &trees)).transpose()?;
    Ok(merged)
}

pub(super) fn conflict(
    hand: &Hand,
    tip: &Tip,
    entrant: &Entrant,
    draft: Draft,
) -> Result<Conflict> {
    let repo = &hand.shop.repo;
    let draft = entrant.adopt(repo, draft)?;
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
    Ok(Conflict { owner: entrant.owner.clone(), draft, tests })
}

/// One commit for each task, each on the one before. No branch holds them until they have passed.
fn commit(repo: &Repo, tip: &Tip, onto: &Oid, trees: &[(&Entrant, Oid)]) -> Result<Batch> {
    let mut new_checks: Vec<Check> = Vec::new();
    for check in trees.iter().flat_map(|(entrant, _)| &entrant.new_checks) {
        if tip.checks.iter().chain(&new_checks).all(|known| known.name != check.name) {
            new_checks.push(check.clone());
        }
    }
    let names: Vec<&str> = tip.checks.iter().chain(&new_checks).map(|it| &*it.name).collect();
    let (_, checked) = trees.last().expect("BUG: a batch is not empty");
    let (mut commit, mut tasks) = (onto.clone(), Vec::new());
    for (entrant, tree) in trees {
        let message = entrant.message.finish(&names, checked, tree == checked);
        commit = repo.authored_commit(tree, &[&commit], &message)?;
        tasks.push((entrant.owner.clone(), commit.clone()));
    }
    Ok(Batch { commit, tasks, new_checks })
}
