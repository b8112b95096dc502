//! Makes a pull request's next head, or takes in one that others made, and checks it.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use autoland_checks::DependenciesIn;
use autoland_model::check::Check;
use autoland_model::guard::Footprint;
use autoland_model::ids::{Oid, Owner};
use autoland_model::ledger::{Blame, Demands, Rejection, Tested};
use autoland_model::message;
use autoland_model::pull::{Adoption, News, Offer};
use autoland_model::run::Run;
use autoland_model::task::Draft;
use autoland_model::text::one_line;

use super::{Dossier, errand};
use crate::changes::take_files;
use crate::forge::Upstream;
use crate::jobs::merge::{self, Entrant, Tip};
use crate::jobs::{Errand, Hand};

struct Proposal {
    dossier: Dossier,
    entrant: Entrant,
    demands: Demands,
    /// The message of a fix that goes on top of what was pushed.
    follow_up: String,
    is_adopted: bool,
}

pub(super) fn prepare(run: &Run, owner: &Owner) -> Errand {
    let (dossier, task) = (Dossier::of(run, owner), run.task(owner));
    let mut demands = Demands::of_batch([task]);
    demands.red.removed.extend(task.excused.iter().cloned());
    let follow_up = message::of_follow_up(
        task,
        &dossier.item.title,
        dossier.submission.fixing.as_deref().unwrap_or_default(),
    );
    let proposal = Proposal {
        dossier,
        entrant: Entrant::of(run, owner),
        demands,
        follow_up,
        is_adopted: task.is_adopted,
    };
    errand(move |hand, upstream| proposal.offer(hand, upstream))
}

impl Proposal {
    fn offer(&self, hand: &Hand, upstream: &Upstream) -> Result<News> {
        let (Dossier { item, submission, tip, checks, may_defer, .. }, entrant) =
            (&self.dossier, &self.entrant);
        let (repo, base) = (&hand.shop.repo, &hand.shop.charter.branch);
        if *may_defer && upstream.tips([base])?[0].as_ref() != Some(tip) {
            return Ok(News::BaseMoved);
        }
        let merge =
            repo.transplant(&entrant.draft.base, &entrant.draft.work, &repo.tree_of(tip)?)?;
        if !merge.conflicts.is_empty() {
            let tip = Tip { commit: tip.clone(), checks: checks.clone() };
            return merge::conflict(hand, &tip, entrant, entrant.rebased(repo, &tip)?)
                .map(News::Conflicted);
        }
        let tree = hand.shop.written_back(merge.tree, Some(item))?;
        if let Some(offer) = submission.offer.as_ref().filter(|_| submission.pushed.is_some())
            && tree == repo.tree_of(tip)?
            && *offer.tested.tree() != repo.tree_of(&offer.base)?
        {
            // A forge that fails in the middle of a merge can have moved the base, and not know it.
            return Ok(match tree == *offer.tested.tree() {
                true => News::Merged {
                    commit: tip.clone(),
                    berth: None,
                    warning: Some(format!(
                        "{base} has the change of #{}, which the forge does not show as merged.",
                        self.dossier.number()
                    )),
                },
                false => News::GivenUp(format!("{base} has all of its change already")),
            });
        }
        let mut new_checks = entrant.new_checks.clone();
        new_checks.retain(|check| checks.iter().all(|known| known.name != check.name));
        let names: Vec<&str> = checks.iter().chain(&new_checks).map(|check| &*check.name).collect();
        let message = entrant.message.finish(&names, &tree, true);
        // Nothing that is pushed is ever rewritten, so later heads go on top.
        let head = match (&submission.pushed, &submission.fixing) {
            (None, _) => repo.authored_commit(&tree, &[tip], &message)?,
            (Some(pushed), Some(_)) if repo.merge(pushed, tip)?.tree == tree => {
                let evidence =
                    "The work is just what was pushed before, so what went wrong is still so.";
                return Ok(News::Offered(Err(Rejection::new(
                    Blame::Source,
                    "refused: no change",
                    evidence,
                ))));
            }
            (Some(pushed), fixing) => {
                let parents =
                    if repo.is_ancestor(tip, pushed)? { vec![pushed] } else { vec![pushed, tip] };
                let text = match fixing {
                    Some(_) => self.follow_up.clone(),
                    None => format!("Merge branch '{base}'\n"),
                };
                match parents.len() == 1 && repo.tree_of(pushed)? == tree {
                    true => pushed.clone(),
                    false => repo.authored_commit(&tree, &parents, &text)?,
                }
            }
        };
        repo.keep(&entrant.work_ref, &repo.commit(&tree, &[&entrant.draft.work, &head], "Offer")?)?;
        let message = (!self.is_adopted).then_some(message);
        let tested = judge_head(hand, [tip, &head], [checks, &new_checks], &self.demands)?;
        Ok(News::Offered(tested.map(|tested| Offer { head, tested, base: tip.clone(), message })))
    }
}

pub(super) fn prepare_adoption(run: &Run, owner: &Owner) -> Errand {
    let (mut dossier, work_ref) = (Dossier::of(run, owner), run.work_ref(owner));
    dossier.submission.berth.files.extend(run.task(owner).footprint.files.clone());
    errand(move |hand, upstream| adopt(hand, upstream, &dossier, &work_ref))
}

/// What people commit is theirs to answer for, removed tests included, so no agent reviews it.
fn adopt(hand: &Hand, upstream: &Upstream, dossier: &Dossier, work_ref: &str) -> Result<News> {
    let (repo, Dossier { submission, tip, checks, .. }) = (&hand.shop.repo, dossier);
    let standing = upstream.forge.standing(dossier.number())?;
    if let Some(news) = hand.ending(upstream, &standing, dossier)? {
        return Ok(news);
    }
    let Some(theirs) = upstream.fetch(&standing.pull.head)? else {
        return Ok(News::GivenUp(format!("its branch {} is gone", standing.pull.head)));
    };
    let unpushed = submission
        .offer
        .as_ref()
        .map(|offer| &offer.head)
        .filter(|it| Some(*it) != submission.pushed.as_ref());
    let mut head = theirs.clone();
    if let Some((ours, pushed)) = unpushed.zip(submission.pushed.as_ref())
        && repo.is_ancestor(pushed, &theirs)?
        && let merge = repo.merge(&theirs, ours)?
        && merge.conflicts.is_empty()
    {
        head = repo.authored_commit(
            &merge.tree,
            &[&theirs, ours],
            &format!("Merge branch '{}'\n", standing.pull.head),
        )?;
    }
    let latest = upstream.fetch_base(&standing.pull.base)?;
    if latest != *tip && dossier.may_defer {
        return Ok(News::BaseMoved);
    }
    let base = repo
        .merge_base(&head, &latest)?
        .context("the pull request shares no history with its base")?;

    let keeps_work = head != theirs;
    let (own, changes) = (&submission.berth.files, repo.differences(&base, &head)?);
    if base == head {
        return Ok(News::GivenUp(format!("it has no commit that {} lacks", standing.pull.base)));
    } else if dossier.station.pull.is_none()
        && !own.is_empty()
        && changes.iter().all(|it| !own.contains(&it.name()))
    {
        return Ok(News::GivenUp(
            "its branch has been replaced by one that has none of its work".into(),
        ));
    }
    let marked = hand.shop.written_back(repo.tree_of(&head)?, Some(&dossier.item))?;
    if marked != repo.tree_of(&head)? {
        head = repo.authored_commit(&marked, &[&head], "Mark the item done\n")?;
    }
    let split = hand.split(&base, &head, checks, DependenciesIn::Red)?;
    // The row is marked again on each new head, so that two marks never conflict.
    let marks = split.write_backs.iter().filter(|path| hand.shop.marks.as_ref() == Some(path));
    let tree = take_files(
        repo,
        &repo.tree_of(&head)?,
        &base,
        &marks.map(String::as_str).collect::<Vec<_>>(),
    )?;
    let work = repo.commit(&tree, &[&split.red], "Work")?;
    repo.keep(work_ref, &repo.commit(&tree, &[&work, &head], "Offer")?)?;
    let footprint =
        Footprint::of(tree.clone(), &hand.shop.inspector(checks)?.changes(&base, &tree)?);

    let mut new_checks = hand.checks_on(&head)?;
    new_checks.retain(|check| checks.iter().all(|known| known.name != check.name));
    let mut demands = Demands { only_documents: true, ..Demands::default() };
    let mut judged = judge_head(hand, [&base, &head], [checks, &new_checks], &demands)?;
    let excused = judged.as_ref().err().map(|it| it.vanished.clone()).unwrap_or_default();
    if !excused.is_empty() {
        demands.red.removed = BTreeSet::from_iter(excused.clone());
        judged = judge_head(hand, [&base, &head], [checks, &new_checks], &demands)?;
    }
    Ok(News::Adopted(Box::new(Adoption {
        title: one_line(&standing.pull.title, 200),
        draft: Draft {
            red: split.red,
            frozen: work.clone(),
            work,
            ..Draft::at(&base, checks.len())
        },
        footprint,
        excused,
        keeps_work,
        offer: judged.map(|tested| Offer { head, tested, base, message: None }),
        head: theirs,
    })))
}

fn judge_head(
    hand: &Hand,
    [base, head]: [&Oid; 2],
    checks: [&[Check]; 2],
    demands: &Demands,
) -> Result<Result<Tested, Rejection>> {
    let judged = hand.judge([&hand.subject(base)?, &hand.subject(head)?], checks, demands)?;
    Ok(judged.map(|(tested, _)| tested))
}
