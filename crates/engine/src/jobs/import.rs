//! Takes a person's version of an item's work apart into tests and source.

use autoland_checks::DependenciesIn;
use autoland_model::guard::{self, Footprint, Remit};
use autoland_model::ids::Owner;
use autoland_model::job::Outcome;
use autoland_model::ledger::{Blame, Rejection};
use autoland_model::run::Run;
use autoland_model::task::Draft;

use super::Errand;

pub(super) fn prepare(run: &Run, owner: &Owner) -> Errand {
    let (task, tip, checks) = (run.task(owner), run.queue.tip.clone(), run.checks.clone());
    let (old, work_ref) = (task.draft().clone(), run.work_ref(owner));
    let theirs = task.handed.clone().expect("BUG: nothing was handed back");
    Box::new(move |hand| {
        let repo = &hand.shop.repo;
        // They may have merged in what has landed since.
        let base = repo.merge_base(&theirs, &tip)?.unwrap_or(old.base.clone());
        let changes = hand.shop.inspector(&checks)?.changes(&base, &theirs)?;
        let violations = guard::audit(&Remit::Scaffold, &changes, &changes);
        if !violations.is_empty() {
            let headline = format!("what was handed back {}", guard::explain(&violations).0);
            return Ok(Outcome::Imported(Err(Rejection::new(Blame::Source, headline, ""))));
        }
        let (red, tree) =
            (hand.split(&base, &theirs, &checks, DependenciesIn::Red)?.red, repo.tree_of(&theirs)?);
        let work = repo.commit(&tree, &[&red], "Work")?;
        repo.keep(&work_ref, &work)?;
        let draft = Draft { red, frozen: work.clone(), work, ..Draft::at(&base, old.checks) };
        Ok(Outcome::Imported(Ok((draft, Footprint::of(tree, &changes)))))
    })
}
