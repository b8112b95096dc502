//! A local pull request's branches: where they stand, and their merge.

use anyhow::{Context, Result, ensure};
use autoland_host::git::{Moved, Obstruction, Repo};
use autoland_model::ids::Oid;

use super::shelf::Filed;
use crate::{Merge, Mergeable, Merged, Method, Standing, State, Verdict};

/// The field that says where the head branch was last seen, for when it is gone.
pub(super) const LAST_HEAD: &str = "last-head";

pub(super) fn standing(repo: &Repo, filed: &Filed) -> Result<Standing> {
    let pull = filed.pull()?;
    let base_tip = repo.branch_tip(&pull.base)?;
    if let Some((head, commit)) = merged(repo, filed, base_tip.as_ref())? {
        let state = State::Merged(commit);
        return Ok(Standing { pull, head, base_tip, is_from_fork: false, state });
    }
    // A file that was written by hand may name none, and zeros are git's word for no commit.
    let last = || Oid(filed.sheet.field(LAST_HEAD).map_or("0".repeat(40), Into::into));
    let head = repo.branch_tip(&pull.head)?.or_else(|| (!filed.sheet.is_open()).then(last));
    let head =
        head.with_context(|| format!("the branch {} of #{} is gone", pull.head, pull.number))?;
    let state = match &base_tip {
        Some(_) if !filed.sheet.is_open() => State::Closed,
        None => State::Closed,
        Some(_) if pull.is_draft => State::Open(Mergeable::Draft),
        Some(tip) if repo.is_ancestor(tip, &head)? => State::Open(Mergeable::Yes),
        // Any other merge would make a tree that was never tested.
        Some(tip) if repo.merge(tip, &head)?.conflicts.is_empty() => State::Open(Mergeable::Behind),
        Some(_) => State::Open(Mergeable::Conflicts),
    };
    Ok(Standing { pull, head, base_tip, is_from_fork: false, state })
}

/// The head that was merged and the commit that it became. Both are noted before the base moves, so
/// after a kill the base itself tells whether it did.
pub(super) fn merged(repo: &Repo, filed: &Filed, tip: Option<&Oid>) -> Result<Option<(Oid, Oid)>> {
    let noted = |name| filed.sheet.field(name).map(|id| Oid(id.into()));
    let Some((head, commit)) = noted("merge-head").zip(noted("merge-commit")) else {
        return tip.map_or(Ok(None), |tip| merged_by_hand(repo, filed, tip));
    };
    let has_landed = match (repo.resolve(&format!("{commit}^{{commit}}"))?, tip) {
        _ if filed.sheet.says("state", &["merged"]) => true,
        (Some(commit), Some(tip)) => repo.is_ancestor(&commit, tip)?,
        _ => false,
    };
    Ok(has_landed.then_some((head, commit)))
}

/// A person merges with git, which tells this file nothing. A squash shows only in that the base
/// has all of the change, so one that has been edited since needs the word `merged`.
fn merged_by_hand(repo: &Repo, filed: &Filed, tip: &Oid) -> Result<Option<(Oid, Oid)>> {
    let (last, is_said) = (filed.sheet.field(LAST_HEAD), filed.sheet.says("state", &["merged"]));
    if !is_said && (last.is_none() || !filed.sheet.is_open()) {
        return Ok(None);
    }
    let last = last.map(|id| repo.resolve(&format!("{id}^{{commit}}"))).transpose()?.flatten();
    let Some(head) = repo.branch_tip(&filed.pull()?.head)?.or(last) else { return Ok(None) };
    if repo.is_ancestor(&head, tip)? {
        return Ok(Some((head.clone(), head)));
    }
    let is_squashed = is_said
        || !repo.is_ancestor(tip, &head)? && repo.merge(tip, &head)?.tree == repo.tree_of(tip)?;
    Ok(is_squashed.then(|| (head, tip.clone())))
}

pub(super) fn merge(repo: &Repo, filed: &mut Filed, merge: &Merge) -> Result<Merged> {
    let Standing { pull, head, base_tip, state, .. } = standing(repo, filed)?;
    if let Some(settled) = Merged::settled(Some(state.clone()), head == *merge.head) {
        return Ok(settled);
    }
    let reviews = filed.reviews();
    let objectors = reviews.standing(Verdict::ChangesRequested);
    if !objectors.is_empty() {
        return Ok(Merged::ChangesRequested(objectors.into_iter().map(str::to_owned).collect()));
    }
    let tip = match (state, base_tip) {
        (State::Open(Mergeable::Yes), Some(tip)) => tip,
        (State::Open(Mergeable::Draft), _) => return Ok(Merged::Refused("it is a draft".into())),
        _ => return Ok(Merged::Refused(format!("{} lacks the tip of {}", pull.head, pull.base))),
    };
    let tree = repo.tree_of(&head)?;
    ensure!(tree == *merge.tested.tree(), "the head of #{} is not what was tested", pull.number);
    let message = match merge.wording() {
        Some((subject, "")) => format!("{subject}\n"),
        Some((subject, body)) => format!("{subject}\n\n{body}\n"),
        None => format!("{} (#{})\n", pull.title, pull.number),
    };
    let commit = match merge.method {
        Method::Merge => repo.authored_commit(&tree, &[&tip, &head], &message)?,
        Method::Squash => repo.authored_commit(&tree, &[&tip], &message)?,
        Method::Rebase => head.clone(),
    };
    filed.sheet.set("merge-head", &head.0);
    filed.sheet.set("merge-commit", &commit.0);
    filed.save()?;
    let refusal =
        match repo.move_branch(&pull.base, Some(&tip), &commit, merge.tested, &|_| false)? {
            Moved::Done => {
                filed.sheet.set("state", "merged");
                filed.save()?;
                return Ok(Merged::As(commit));
            }
            Moved::Stale => format!("{} has moved", pull.base),
            Moved::Obstructed(Obstruction::Busy(reason)) => reason,
            Moved::Obstructed(Obstruction::Edits(files) | Obstruction::Untracked(files)) => {
                format!("it would overwrite uncommitted work in {}", files.join(", "))
            }
        };
    Ok(Merged::Refused(refusal))
}
