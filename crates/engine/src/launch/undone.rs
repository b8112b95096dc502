//! Notices work that a run delivered and the user has since taken back.

use std::collections::HashSet;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Oid;
use autoland_model::run::Run;
use autoland_model::task::Phase;

/// The ids of the items that start again: those that were taken back, and unlanded work built on them.
pub(super) fn undone(
    repo: &Repo,
    run: &Run,
    work_file: Option<&[ItemSpec]>,
) -> Result<Vec<String>> {
    let mut ids = taken_back(repo, run, work_file)?;
    let gone: HashSet<String> = ids.iter().cloned().collect();
    let begun = run
        .board
        .items()
        .iter()
        .filter(|item| !matches!(item.task.phase, Phase::Waiting | Phase::Landed));
    ids.extend(
        begun
            .filter(|item| item.spec.depends_on.iter().any(|id| gone.contains(id)))
            .map(|item| item.spec.id.clone()),
    );
    Ok(ids)
}

/// The ids of `run`'s delivered items that must be built again. A work file says so by calling
/// them unfinished. Otherwise they are those that the branch was reset to before; one that was
/// rebased, squashed or reverted is left as the user has it.
fn taken_back(repo: &Repo, run: &Run, work_file: Option<&[ItemSpec]>) -> Result<Vec<String>> {
    let Some((tip, _)) = run.queue.branch.as_ref().filter(|_| !run.queue.undelivered) else {
        return Ok(Vec::new());
    };
    if let Some(items) = work_file {
        let has_landed =
            |id: &str| run.board.get(id).is_some_and(|item| item.task.landed.is_some());
        return Ok(items
            .iter()
            .filter(|item| !item.done && has_landed(&item.id))
            .map(|item| item.id.clone())
            .collect());
    }
    let Some(head) = repo.branch_tip(&run.charter.branch)? else { return Ok(Vec::new()) };
    // git may have collected a commit that no branch holds, and then there is no telling.
    if repo.resolve(&format!("{tip}^{{commit}}"))?.is_none() || repo.is_ancestor(tip, &head)? {
        return Ok(Vec::new());
    }
    let mut landed: Vec<_> =
        run.board.items().iter().filter(|item| item.task.landed.is_some()).collect();
    landed.sort_by_key(|item| item.task.landing);
    let (mut tree, mut ids) = (repo.tree_of(&head)?, Vec::new());
    for (item, commit) in
        landed.into_iter().filter_map(|item| Some((item, item.task.landed.as_ref()?)))
    {
        // Applying a change that is there already changes nothing, or meets what came after it.
        let merge = repo.transplant(&Oid(format!("{commit}^")), commit, &tree)?;
        if merge.conflicts.is_empty() && merge.tree != tree && !repo.is_ancestor(commit, &head)? {
            tree = merge.tree;
            ids.push(item.spec.id.clone());
        }
    }
    Ok(ids)
}
