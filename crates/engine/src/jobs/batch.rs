//! Checks a batch as merged: ahead of its turn, and then against the tip.

use anyhow::Result;
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_model::job::Outcome;
use autoland_model::ledger::{Demands, Rejection};
use autoland_model::queue::{Batch, Landing};
use autoland_model::run::Run;

use super::{Errand, Hand};

fn batch_at<'a>(run: &'a Run, commit: &Oid) -> &'a Batch {
    run.queue.batches.iter().find(|batch| batch.commit == *commit).expect("BUG: no such batch")
}

pub(super) fn prepare_ahead(run: &Run, commit: &Oid) -> Errand {
    let Batch { commit, new_checks, .. } = batch_at(run, commit).clone();
    let checks = [run.checks.clone(), new_checks].concat();
    Box::new(move |hand| {
        let subject = hand.subject(&commit)?;
        checks.iter().try_for_each(|check| hand.runs(check, &subject, 1).map(drop))?;
        Ok(Outcome::RanAhead)
    })
}

pub(super) fn prepare_canary(run: &Run, commit: &Oid) -> Errand {
    let (checks, commit) = (run.canaries_of(batch_at(run, commit)), commit.clone());
    Box::new(move |hand| {
        let subject = hand.subject(&commit)?;
        checks.iter().try_for_each(|check| hand.passes_spoilt(check, &subject).map(drop))?;
        Ok(Outcome::RanAhead)
    })
}

struct Hearing {
    tip: Oid,
    batch: Batch,
    checks: Vec<Check>,
    canaries: Vec<Check>,
    demands: Demands,
}

pub(super) fn prepare(run: &Run, commit: &Oid) -> Errand {
    let batch = batch_at(run, commit).clone();
    let hearing = Hearing {
        tip: run.queue.tip.clone(),
        checks: run.checks.clone(),
        canaries: run.canaries_of(&batch),
        demands: Demands::of_batch(batch.owners().map(|owner| run.task(owner))),
        batch,
    };
    Box::new(move |hand| hearing.judge(hand).map(Outcome::Judged))
}

impl Hearing {
    fn judge(self, hand: &Hand) -> Result<Result<Landing, Rejection>> {
        let Self { batch, checks, demands, .. } = self;
        let (before, after) = (hand.subject(&self.tip)?, hand.subject(&batch.commit)?);
        let (tested, passed) =
            match hand.judge([&before, &after], [&checks, &batch.new_checks], &demands)? {
                Ok(judged) => judged,
                Err(rejection) => return Ok(Err(rejection)),
            };
        let flaky = passed.flaky.iter().map(ToString::to_string).collect();
        let refusal = hand.canary(&self.canaries, [&before, &after])?;
        Ok(refusal.map_or(Ok(Landing { batch, tested, flaky }), Err))
    }
}
