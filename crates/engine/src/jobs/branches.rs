//! Landing on the run's branch, and delivery to the user's. Both can be repeated after a kill.

use anyhow::{Result, bail};
use autoland_host::git::{Moved, Obstruction};
use autoland_model::job::{Delivery, Obstacle, Outcome};
use autoland_model::queue::Landing;
use autoland_model::run::Run;
use autoland_model::task::Phase;
use autoland_model::text::{shell_word, some_of};

use super::Errand;
use crate::work_file;

pub(super) fn prepare_landing(run: &Run) -> Errand {
    let Landing { batch, tested, .. } = run.queue.landing.clone().expect("BUG: none is ready");
    let expected = run.queue.branch.clone().map(|(commit, _)| commit);
    let work_refs: Vec<_> = batch.owners().map(|owner| run.work_ref(owner)).collect();
    Box::new(move |hand| {
        let (repo, branch) = (&hand.shop.repo, hand.shop.charter.run_branch());
        let mut moved =
            repo.move_branch(&branch, expected.as_ref(), &batch.commit, &tested, &|_| false)?;
        if moved == Moved::Stale && repo.branch_tip(&branch)?.is_none() {
            moved = repo.move_branch(&branch, None, &batch.commit, &tested, &|_| false)?;
        }
        match moved {
            Moved::Done => {
                // A ref that is left over only keeps a few objects, and must not hold up a landing.
                let _ = repo.release(&work_refs);
                Ok(Outcome::Landed)
            }
            Moved::Stale => {
                bail!("something else has moved {branch}; rename that branch, then resume")
            }
            Moved::Obstructed(_) => {
                bail!("{branch} is checked out and cannot move; leave it, then resume")
            }
        }
    })
}

pub(super) fn prepare_delivery(run: &Run) -> Errand {
    let (commit, tested) = run.queue.branch.clone().expect("BUG: nothing has landed");
    let landed = run.board.items().iter().filter(|item| item.task.phase == Phase::Landed);
    let landed: Vec<_> = landed.map(|item| item.spec.clone()).collect();
    Box::new(move |hand| {
        let (shop, repo) = (hand.shop, &hand.shop.repo);
        let branch = &shop.charter.branch;
        let moved = match repo.branch_tip(branch)? {
            Some(head) if repo.is_ancestor(&commit, &head)? => Moved::Done,
            Some(head) if !repo.is_ancestor(&head, &commit)? => Moved::Stale,
            head => repo.move_branch(branch, head.as_ref(), &commit, &tested, &|path| {
                shop.charter.work_file.iter().any(|file| work_file::includes(file, path))
            })?,
        };
        Ok(Outcome::Delivery(match moved {
            Moved::Stale => Delivery::Moved,
            Moved::Obstructed(obstruction) => {
                Delivery::Blocked(explain(obstruction, &shop.charter.run_branch()))
            }
            Moved::Done => {
                mark_work_file(hand, &landed)?;
                Delivery::Done
            }
        }))
    })
}

/// Where the commits have marked the file already, this finds nothing to change.
fn mark_work_file(hand: &super::Hand, landed: &[autoland_model::graph::ItemSpec]) -> Result<()> {
    let shop = hand.shop;
    let Some(path) = &shop.charter.work_file else { return Ok(()) };
    if shop.session.commits_work_file
        && shop.repo.current_branch()?.as_ref() != Some(&shop.charter.branch)
    {
        return Ok(());
    }
    work_file::mark_users_copy(shop.repo.root(), path, landed)
}

fn explain(obstruction: Obstruction, run_branch: &str) -> Obstacle {
    let merge = format!("git merge --ff-only --autostash {run_branch}");
    match obstruction {
        Obstruction::Edits(files) => Obstacle {
            reason: format!("your uncommitted edits to {} are in the way", some_of(files, 5)),
            command: merge,
        },
        Obstruction::Untracked(files) => {
            let set_aside = |file: &String| {
                format!("mv -n -- {} {}", shell_word(file), shell_word(&format!("{file}.mine")))
            };
            let command =
                files.iter().map(set_aside).chain([merge]).collect::<Vec<_>>().join(" && ");
            Obstacle {
                reason: format!("it would overwrite your untracked {}", some_of(files, 5)),
                command,
            }
        }
        Obstruction::Busy(reason) => Obstacle { reason, command: "autoland resume".into() },
    }
}
