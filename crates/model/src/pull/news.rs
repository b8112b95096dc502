//! What the engine's jobs bring back from the forge.

use std::collections::BTreeSet;

use super::{Berth, Cap, Notice, Offer, Opened, Remark};
use crate::guard::Footprint;
use crate::ids::Oid;
use crate::ledger::{Rejection, TestId};
use crate::task::{Conflict, Draft};

/// What came of a chore, of listening, or of telling.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// The forge's base is not the run's tip, and the chore should wait until it is.
    BaseMoved,
    /// No item may start.
    Capped(Cap),
    /// The run holds the item's claim. `word` is what a person has commented.
    Taken {
        berth: Berth,
        is_unit: bool,
        word: Option<String>,
    },
    /// It stays as an earlier run or another engine has it.
    Found(Found, Option<Opened>),
    /// Its work, on the base's tip, passed the checks or did not.
    Offered(Result<Offer, Rejection>),
    Conflicted(Conflict),
    Adopted(Box<Adoption>),
    Pushed {
        pull: Opened,
        is_draft: bool,
    },
    /// Someone else has pushed.
    HeadMoved,
    /// Its head must take in the base's tip.
    Behind,
    CiFailed {
        headline: String,
        evidence: String,
    },
    /// These are new, and their authors may direct an agent.
    Remarks(Vec<Remark>),
    Awaits {
        reason: String,
        seen: String,
    },
    /// It could be merged, and a person is to say whether.
    WantsLeave,
    /// `warning` is for a merged tree that is not the tested one.
    Merged {
        commit: Oid,
        berth: Option<Berth>,
        warning: Option<String>,
    },
    GivenUp(String),
    Told(Notice),
    /// Listening brought nothing.
    Nothing,
}

/// The forge's `head`, as an item's work.
#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    pub head: Oid,
    pub title: String,
    pub draft: Draft,
    pub footprint: Footprint,
    /// The tests that it removes.
    pub excused: Vec<TestId>,
    /// Whether the item's unpushed work is in the draft too.
    pub keeps_work: bool,
    pub offer: Result<Offer, Rejection>,
}

/// Why an item is not this run's to work on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    /// Another engine or a person has it.
    Taken(String),
    /// It was given up or turned down.
    GivenUp(String),
    Asking(String),
    Awaiting(String),
}

/// What a stage that picks has found, besides its items.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Picked {
    /// A digest of the items.
    pub digest: String,
    /// The ids of those that an engine has taken before. They go first, and no cap holds them.
    pub begun: BTreeSet<String>,
    /// What is held back and why, in brief.
    pub held: String,
}
