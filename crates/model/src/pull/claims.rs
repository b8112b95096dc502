//! What engines tell each other on the forge: who has which item, and how far it has come.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::graph::ItemSpec;
use crate::ids::{Millis, Oid};

/// How long a claim holds unless it is renewed, as it is at half of this.
pub const LEASE: Millis = 3 * 3600 * 1000;
const DAY: Millis = 24 * 3600 * 1000;

/// Every item that an engine has ever taken, by its key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Claims(pub BTreeMap<String, Booking>);

/// One item's claim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Booking {
    /// The item's id and title.
    pub item: String,
    pub title: String,
    /// Whether it repairs the trunk, and so is in no list.
    pub is_fix: bool,
    /// The branch that it is for.
    pub base: String,
    pub holder: String,
    pub stance: Stance,
    /// When its work last started from nothing.
    pub since: Millis,
    /// When a claim that is `Working` lapses.
    pub until: Millis,
    pub tries: u32,
    pub fixes: u32,
    pub issue: Option<u64>,
    pub pull: Option<u64>,
    /// The tree of the head that was tested.
    pub tree: Option<Oid>,
    /// Some of the files that it changes.
    pub files: Vec<String>,
    /// The remarks that are dealt with.
    pub heard: BTreeSet<String>,
    /// Where a person's word is awaited.
    pub listening: Option<Listening>,
}

/// The comments after this one, on the issue or pull request `on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listening {
    pub on: u64,
    pub after: u64,
}

/// How an item stands, for other engines and later runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stance {
    /// Its holder is at work on it.
    #[default]
    Working,
    /// Its agent has this question.
    Asking(String),
    /// Its holder stopped, for this reason.
    GivenUp(String),
    /// Its pull request waits for people. `seen` is a digest of how that stood.
    Awaiting { reason: String, seen: String },
    /// It is merged.
    Done,
}

impl Booking {
    /// Whether an engine other than `holder`'s may still be at work on it.
    pub fn is_anothers(&self, holder: &str, now: Millis) -> bool {
        self.stance == Stance::Working && self.holder != holder && self.until > now
    }
}

impl Claims {
    /// The key for `item`. Issues and pull requests share their numbers.
    pub fn key_for(&self, item: &ItemSpec) -> String {
        let Some(number) = item.issue else {
            // An id that is a position changes with the rows above it.
            let is_position = item.id.trim_start_matches("item-").parse::<u64>().is_ok();
            return format!("{}: {}", if is_position { "row" } else { &item.id }, item.title);
        };
        let is_it = |(_, it): &(&String, &Booking)| [it.issue, it.pull].contains(&Some(number));
        self.0.iter().find(is_it).map_or_else(|| format!("#{number}"), |(key, _)| key.clone())
    }

    /// `item`'s claim, if it has one.
    pub fn of(&self, item: &ItemSpec) -> Option<&Booking> {
        self.0.get(&self.key_for(item))
    }

    /// How many items were started for `base` on the day of `now`, in UTC.
    pub fn units_today(&self, base: &str, now: Millis) -> usize {
        self.0.values().filter(|it| it.base == base && it.since / DAY == now / DAY).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(id: &str, issue: Option<u64>) -> ItemSpec {
        ItemSpec { id: id.into(), title: "Export".into(), issue, ..ItemSpec::default() }
    }

    #[test]
    fn a_claim_is_found_by_its_row_its_issue_or_its_pull_request() {
        let mut claims = Claims::default();
        let key = claims.key_for(&item("3", None));
        claims
            .0
            .insert(key.clone(), Booking { issue: Some(7), pull: Some(8), ..Booking::default() });
        for same in [item("4", None), item("M1-1", Some(7)), item("pull-8", Some(8))] {
            assert_eq!(claims.key_for(&same), key);
        }
        assert_eq!((claims.of(&item("M1-1", None)), claims.of(&item("3", Some(9)))), (None, None));
    }

    #[test]
    fn only_a_live_claim_of_another_holder_is_in_the_way() {
        let working = Booking { holder: "a".into(), until: 10, ..Booking::default() };
        let done = Booking { stance: Stance::Done, ..working.clone() };
        assert!(working.is_anothers("b", 9));
        assert!(
            !working.is_anothers("b", 10)
                && !working.is_anothers("a", 9)
                && !done.is_anothers("b", 9)
        );
    }

    #[test]
    fn a_day_ends_at_midnight_in_utc() {
        let taken = |since| {
            (format!("{since}"), Booking { base: "main".into(), since, ..Booking::default() })
        };
        let claims = Claims([DAY - 1, DAY, DAY + 5].map(taken).into());
        assert_eq!(
            (claims.units_today("main", 2 * DAY - 1), claims.units_today("other", DAY)),
            (2, 0)
        );
    }
}
