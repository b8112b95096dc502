//! Finds a stage's items on the forge, and in a run that keeps going, the trunk's failures too.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_forge::{NewIssue, Outcome as Ci, State};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Outcome;
use autoland_model::pull::{Cap, Claims, Picked, Stance};
use autoland_model::run::Run;
use autoland_model::template::fenced;
use autoland_model::text::{inert, some_of};

use super::sight::failing;
use super::source;
use crate::backlog::{Shelf, Source};
use crate::digest::digest;
use crate::forge::Upstream;
use crate::jobs::{Errand, Hand};

struct Picker {
    source: Source,
    forever: bool,
    /// The trunk's commits at which a failure has been dealt with: by an issue, which is given, or
    /// as the merge of a repair, which would otherwise be repaired without end.
    handled: Option<(Oid, ItemSpec)>,
    repairs: Vec<Oid>,
}

pub(in crate::jobs) fn prepare(run: &Run, key: &StageKey, waits: bool) -> Errand {
    let repairs = run.board.items().iter().filter(|item| item.spec.is_fix);
    let mut picker = Picker {
        source: source(run, key),
        forever: run.picking(key).is_some_and(|it| it.forever),
        handled: None,
        repairs: repairs.filter_map(|item| item.task.landed.clone()).collect(),
    };
    let known = run.visits[key].picked.clone();
    Box::new(move |hand| {
        loop {
            if waits {
                hand.sleep(hand.poll_time())?;
            }
            let found = hand.on_forge(|upstream| picker.pick(hand, upstream))?;
            if !waits || !found.as_ref().is_ok_and(|(_, picked)| *picked == known) {
                return Ok(Outcome::Picked(found));
            }
        }
    })
}

impl Picker {
    fn pick(
        &mut self,
        hand: &Hand,
        upstream: &Upstream,
    ) -> Result<Result<(Vec<ItemSpec>, Picked), Cap>> {
        let (repo, base) = (&hand.shop.repo, &hand.shop.charter.branch);
        let tip = upstream.fetch_base(base)?;
        let shelf = Shelf { root: repo.root(), commit: Some((repo, tip.clone())) };
        if let Some(pause) = self.source.pause(&shelf)? {
            return Ok(Err(pause));
        }
        let (mut items, mut held) = self.source.list(Some(upstream), &shelf)?.into_items();
        items.retain(|item| !item.done);
        let claims = upstream.claims_file()?.claims;
        let mut first = Vec::from_iter(self.repair(hand, upstream, &tip)?);
        if self.source.pull.is_none() && self.source.issue.is_none() {
            let (owed, open) = strays(upstream, &claims, base, &[&first[..], &items].concat())?;
            first.extend(owed);
            let is_unnamed = |(id, _): &Aside| {
                self.source.choice.only.is_empty() && held.iter().all(|(known, _)| known != id)
            };
            held.extend(open.into_iter().filter(is_unnamed).collect::<Vec<_>>());
        }
        let is_begun =
            |item: &&ItemSpec| claims.of(item).is_some_and(|it| it.stance != Stance::Done);
        let begun: BTreeSet<String> =
            first.iter().chain(items.iter().filter(is_begun)).map(|it| it.id.clone()).collect();
        let items = [first, items].concat();
        let held = some_of(held.iter().map(|(id, reason)| format!("{id} ({reason})")), 6);
        let picked = Picked { digest: digest(&serde_json::to_vec(&items)?, 16), begun, held };
        Ok(Ok((items, picked)))
    }

    /// Only the tip counts, and one issue stands for all failures until it is closed.
    fn repair(&mut self, hand: &Hand, upstream: &Upstream, tip: &Oid) -> Result<Option<ItemSpec>> {
        if !self.forever || self.repairs.contains(tip) {
            return Ok(None);
        }
        let (ci, base) = (upstream.forge.ci(tip)?, &hand.shop.charter.branch);
        if ci.outcome() != Some(Ci::Failed) {
            return Ok(None);
        }
        if self.handled.as_ref().is_none_or(|(commit, _)| commit != tip) {
            let (names, logs) =
                (inert(&some_of(failing(&ci), 8)), hand.failing_logs(upstream, &ci.checks)?);
            let (title, body) = (
                format!("Make CI pass on {base}"),
                format!("On {tip}, CI fails: {names}.\n\n{}", fenced(&logs)),
            );
            let new = NewIssue { title: title.clone(), body, ..NewIssue::default() };
            let number = upstream.forge.file_issue(&format!("trunk-{base}"), &new)?.number;
            let item = ItemSpec {
                id: format!("ci-{number}"),
                is_fix: true,
                title,
                issue: Some(number),
                ..ItemSpec::default()
            };
            self.handled = Some((tip.clone(), item));
        }
        Ok(self.handled.as_ref().map(|(_, item)| item.clone()))
    }
}

/// An item's id, and why it is not built.
type Aside = (String, String);

/// The items that are no longer `listed` and still need seeing through: those that people have
/// merged, which marks their rows done, and repairs that have a pull request. Also the others whose
/// pull requests are open.
fn strays(
    upstream: &Upstream,
    claims: &Claims,
    base: &str,
    listed: &[ItemSpec],
) -> Result<(Vec<ItemSpec>, Vec<Aside>)> {
    let keys: BTreeSet<String> = listed.iter().map(|item| claims.key_for(item)).collect();
    let (mut strays, mut open) = (Vec::new(), Vec::new());
    for (_, booking) in claims
        .0
        .iter()
        .filter(|(key, it)| it.base == base && it.stance != Stance::Done && !keys.contains(*key))
    {
        let Some((pull, issue)) = booking.pull.zip(booking.issue) else { continue };
        let is_owed = match upstream.forge.standing(pull)?.state {
            State::Merged(_) => true,
            State::Open(_) if booking.is_fix => true,
            State::Open(_) => {
                open.push((booking.item.clone(), format!("not listed, and #{pull} is still open")));
                false
            }
            State::Closed => false,
        };
        if is_owed && listed.iter().all(|item| item.id != booking.item) {
            strays.push(ItemSpec {
                id: booking.item.clone(),
                title: booking.title.clone(),
                is_fix: booking.is_fix,
                issue: Some(issue),
                ..ItemSpec::default()
            });
        }
    }
    Ok((strays, open))
}
