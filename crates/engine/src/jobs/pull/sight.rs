//! One look at a pull request. Every request for it is conditional, so an idle one costs nothing.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_forge::{Ci, Mergeable, Outcome, Remark, Reviews, Standing, State, Verdict};
use autoland_model::pull::Leave;

use crate::digest::digest;
use crate::forge::Upstream;

/// What review bots write when they have not looked.
const EXCUSES: [&str; 8] = [
    "review skipped",
    "skipped review",
    "skipping review",
    "rate limit exceeded",
    "review limit",
    "usage limit",
    "quota limit",
    "unable to review",
];

pub(super) struct Sight {
    pub(super) standing: Standing,
    pub(super) ci: Ci,
    /// That of the base's tip, if the head's has failed.
    pub(super) tip_ci: Ci,
    /// These two are only of those who may direct.
    pub(super) remarks: Vec<Remark>,
    pub(super) reviews: Reviews,
    /// The review bots that have objected, and whose words no agent may read.
    pub(super) unheeded: BTreeSet<String>,
}

impl Sight {
    pub(super) fn of(upstream: &Upstream, standing: Standing) -> Result<Self> {
        let (forge, number) = (&upstream.forge, standing.pull.number);
        let ci = forge.ci(&standing.head)?;
        let failed_tip =
            standing.base_tip.as_ref().filter(|_| ci.outcome() == Some(Outcome::Failed));
        let tip_ci = failed_tip.map(|tip| forge.ci(tip)).transpose()?.unwrap_or_default();
        let (mut remarks, mut reviews) = (Vec::new(), Reviews::default());
        let mut unheeded = BTreeSet::new();
        for remark in forge.remarks(number)?.into_iter().filter(|it| !it.is_marked) {
            match upstream.may_direct(&remark.author)? {
                true => remarks.push(remark),
                false => unheeded.extend(remark.place.map(|_| remark.author)),
            }
        }
        for review in forge.reviews(number)?.all {
            match upstream.may_direct(&review.author)? {
                true => reviews.all.push(review),
                false => unheeded
                    .extend((review.verdict == Verdict::ChangesRequested).then_some(review.author)),
            }
        }
        // Only an app that the owners have installed has such a name.
        unheeded.retain(|author| author.ends_with("[bot]"));
        Ok(Self { standing, ci, tip_ci, remarks, reviews, unheeded })
    }

    pub(super) fn mergeable(&self) -> &Mergeable {
        match &self.standing.state {
            State::Open(mergeable) => mergeable,
            State::Merged(_) | State::Closed => &Mergeable::Unknown,
        }
    }

    pub(super) fn objectors(&self) -> Vec<&str> {
        self.reviews.standing(Verdict::ChangesRequested)
    }

    pub(super) fn is_approved(&self) -> bool {
        !self.reviews.standing(Verdict::Approved).is_empty()
    }

    /// Those of `bots` that have given an excuse and no review.
    pub(super) fn absent_bots(&self, bots: &[String]) -> BTreeSet<&str> {
        let excused =
            self.remarks.iter().filter(|it| is_excuse(it, bots)).map(|it| it.author.as_str());
        excused.filter(|bot| self.reviews.all.iter().all(|review| review.author != *bot)).collect()
    }

    /// What changes while CI or one of `bots` is at work.
    pub(super) fn bustle(&self, bots: &[String]) -> String {
        let said: Vec<_> = self
            .remarks
            .iter()
            .filter(|it| is_bot(&it.author, bots))
            .map(|it| (&it.id, &it.body))
            .collect();
        digest(
            format!("{:?}", (outcomes(&self.ci), said, self.standing.pull.is_draft)).as_bytes(),
            16,
        )
    }

    /// What changes when a pull request that waits for people needs the engine again. A base that
    /// has only moved on does not.
    pub(super) fn digest(&self, leave: Leave) -> String {
        let mergeable =
            if *self.mergeable() == Mergeable::Behind { &Mergeable::Yes } else { self.mergeable() };
        let remarks: Vec<_> = self.remarks.iter().map(|it| &it.id).collect();
        let verdicts = (self.objectors(), self.reviews.standing(Verdict::Approved));
        let place = (&self.standing.head, &self.standing.pull.base);
        let all =
            (place, mergeable, outcomes(&self.ci), failing(&self.tip_ci), remarks, verdicts, leave);
        digest(format!("{all:?}").as_bytes(), 16)
    }
}

fn outcomes(ci: &Ci) -> BTreeSet<(&str, Outcome)> {
    ci.checks.iter().map(|check| (check.name.as_str(), check.outcome)).collect()
}

pub(super) fn failing(ci: &Ci) -> BTreeSet<&str> {
    outcomes(ci)
        .into_iter()
        .filter(|(_, outcome)| *outcome == Outcome::Failed)
        .map(|(name, _)| name)
        .collect()
}

fn is_bot(login: &str, bots: &[String]) -> bool {
    bots.iter().any(|bot| bot.eq_ignore_ascii_case(login))
}

/// A comment on a line is about the code, whatever words it has.
pub(super) fn is_excuse(remark: &Remark, bots: &[String]) -> bool {
    let start: String = remark.body.chars().take(600).collect::<String>().to_lowercase();
    is_bot(&remark.author, bots)
        && remark.place.is_none()
        && EXCUSES.iter().any(|words| start.contains(words))
}
