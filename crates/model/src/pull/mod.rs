//! An item's way through a pull request. See "Pull requests" in the design notes.

mod claims;
mod news;
mod remarks;
mod terms;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::claims::{Booking, Claims, LEASE, Listening, Stance};
pub use self::news::{Adoption, Found, News, Picked};
pub use self::remarks::{Remark, Reply, Sorting};
pub use self::terms::{Cap, Leave, Picking, Terms};
use crate::ids::{Millis, Oid};
use crate::ledger::{TestId, Tested};
use crate::task::Phase;
use crate::text::{count, one_line};

/// How a run that works on the forge is placed there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Station {
    /// The branch that all of its work is meant for in the end. If it is not the run's own, no
    /// pull request is merged into it.
    pub trunk: String,
    /// What its claims are signed with: the same for one command in one clone.
    pub holder: String,
    /// The one pull request that it is to watch.
    pub pull: Option<u64>,
}

/// One of the engine's own jobs for an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Chore {
    /// See where it stands on the forge, and claim it.
    TakeUp,
    /// Make a head of its work and the base's tip, and check that.
    #[default]
    Offer,
    /// Take in a head that this run did not make, and check that.
    Adopt,
    /// Push the head, and open the pull request.
    Push,
    /// Wait for CI, bots and people, and merge.
    Watch,
}

/// A pull request that exists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opened {
    pub number: u64,
    pub url: String,
    pub branch: String,
}

/// A head that has passed the engine's checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub head: Oid,
    pub tested: Tested,
    /// The latest commit of the base that it holds.
    pub base: Oid,
    /// For its squash commit, if the run has the evidence for all of it.
    pub message: Option<String>,
}

/// What an engine learns when it claims an item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Berth {
    /// What its claim is filed under.
    pub key: String,
    pub issue: Option<u64>,
    /// The issue, as agents may read it.
    pub text: String,
    /// The name for a branch that it has yet to push.
    pub branch: String,
    /// Its open pull request.
    pub pull: Option<Opened>,
    /// What earlier runs have used up.
    pub tries: u32,
    pub fixes: u32,
    /// Some of the files that their work changed.
    pub files: Vec<String>,
    /// The remarks that earlier runs have dealt with.
    pub heard: BTreeSet<String>,
}

/// Everything that the forge is told of an item. The engine tells it whenever this changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub stance: Stance,
    pub tries: u32,
    pub fixes: u32,
    pub pull: Option<u64>,
    /// The tree of the head that was tested.
    pub tree: Option<Oid>,
    /// Some of the files that it changes.
    pub files: Vec<String>,
    /// The replies that are due.
    pub replies: Vec<Reply>,
}

/// One step of a [`Submission`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    /// The run holds its claim. With `is_unit`, its work starts from nothing.
    Taken {
        berth: Berth,
        is_unit: bool,
    },
    /// The run does not hold its claim, and leaves it as it is, for this reason.
    Left {
        reason: String,
        pull: Option<Opened>,
    },
    /// This chore is next.
    Due(Chore),
    /// Its head is to be made again, since the base has moved.
    Updating,
    /// Its agent is to put this right.
    Fixing(String),
    /// The forge has a head that this run did not make. Those `excused` are tests that it removes.
    Adopted {
        head: Oid,
        title: String,
        excused: Vec<TestId>,
        keeps_work: bool,
    },
    Offered(Offer),
    /// The forge has the offer. `is_draft` says that the engine has just opened it as a draft.
    Pushed {
        pull: Opened,
        is_draft: bool,
    },
    /// The engine has taken it out of draft.
    Readied,
    /// Something for the timeline alone.
    Noted(String),
    Remarked(Vec<Remark>),
    Sorted(Vec<Reply>),
    /// A person has said to merge it.
    Allowed,
    /// All is green, and it waits for people. `seen` is a digest of how it stood.
    Awaits {
        reason: String,
        seen: String,
    },
    Told(Notice),
}

impl Entry {
    /// What the timeline says of it.
    pub fn line(&self) -> Option<String> {
        Some(match self {
            Self::Taken { berth, .. } => match (&berth.pull, berth.issue) {
                (Some(pull), _) => format!("took up {}", pull.url),
                (None, Some(issue)) => format!("claimed issue {issue}"),
                (None, None) => return None,
            },
            Self::Left { reason, .. } | Self::Noted(reason) => reason.clone(),
            Self::Updating => "the base has moved, so the head is made and checked again".into(),
            Self::Fixing(headline) => format!("fixing: {headline}"),
            Self::Adopted { head, .. } => format!("took in the head {}", head.short()),
            Self::Offered(offer) => format!("{} passed the checks", offer.head.short()),
            Self::Pushed { pull, .. } => format!("pushed to {}", pull.url),
            Self::Readied => "marked it ready for review".into(),
            Self::Remarked(remarks) => format!("{} to sort", count(remarks.len(), "comment")),
            Self::Sorted(replies) => remarks::tally(replies),
            Self::Awaits { reason, .. } => format!("waits for {reason}"),
            Self::Due(_) | Self::Allowed | Self::Told(_) => return None,
        })
    }
}

/// An item's dealings with the forge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// Its `pull`, `fixes` and `heard` are kept up to date.
    pub berth: Berth,
    /// Whether the run holds its claim, or did when it set the item aside.
    pub is_held: bool,
    /// Whether a person here has asked for it, whatever its claim says.
    pub is_urged: bool,
    /// Where its work goes on, if it has any in this run.
    pub resumes_at: Option<Phase>,
    /// What comes next while it is proposed.
    pub chore: Chore,
    pub offer: Option<Offer>,
    /// The head that the forge has.
    pub pushed: Option<Oid>,
    /// The one before that, whose CI is expected again.
    pub earlier: Option<Oid>,
    /// Whether it is the engine's own draft, which it takes out of draft once.
    pub is_draft: bool,
    /// What its agent is putting right, until that is pushed.
    pub fixing: Option<String>,
    /// Whether it has taken in the base in order to be merged. Others then let it go first.
    pub has_turn: bool,
    pub updates: u32,
    pub sortings: u32,
    pub is_allowed: bool,
    /// The remarks that are to be sorted.
    pub remarks: Vec<Remark>,
    /// Those that are sorted, until their replies are posted.
    pub replies: Vec<Reply>,
    /// What reviewers have asked for, which is part of the item from then on.
    pub requests: Vec<Remark>,
    /// Why it is set aside.
    pub reason: String,
    pub seen: String,
    pub timeline: Vec<(Millis, String)>,
    /// What the forge was last told, less the replies, and when.
    pub told: Option<(Notice, Millis)>,
}

impl Submission {
    pub(crate) fn apply(&mut self, entry: &Entry, at: Millis) {
        self.timeline.extend(entry.line().map(|line| (at, one_line(&line, 400))));
        match entry {
            Entry::Taken { berth, .. } => self.take(berth),
            Entry::Left { reason, pull } => {
                (self.is_held, self.reason) = (false, reason.clone());
                if pull.is_some() && *pull != self.berth.pull {
                    (self.berth.pull, self.resumes_at) = (pull.clone(), None);
                }
            }
            Entry::Due(chore) => self.chore = *chore,
            Entry::Updating => {
                (self.chore, self.has_turn) = (Chore::Offer, true);
                self.updates += 1;
            }
            Entry::Fixing(headline) => {
                (self.fixing, self.is_allowed) = (Some(headline.clone()), false);
                self.berth.fixes += 1;
            }
            Entry::Adopted { head, keeps_work, .. } => {
                self.has_head(Some(head.clone()));
                (self.offer, self.is_allowed) = (None, false);
                if !keeps_work {
                    // These come up again, since their fix is gone.
                    self.replies.retain(|reply| reply.sorting != Sorting::Fix);
                    self.fixing = None;
                }
            }
            Entry::Offered(offer) => {
                let is_there =
                    self.berth.pull.is_some() && self.pushed.as_ref() == Some(&offer.head);
                self.chore = if is_there { Chore::Watch } else { Chore::Push };
                self.offer = Some(offer.clone());
            }
            Entry::Pushed { pull, is_draft } => {
                self.has_head(self.offer.as_ref().map(|offer| offer.head.clone()));
                (self.berth.pull, self.chore, self.fixing) =
                    (Some(pull.clone()), Chore::Watch, None);
                self.is_draft |= is_draft;
            }
            Entry::Readied => self.is_draft = false,
            Entry::Noted(_) => {}
            Entry::Remarked(remarks) => {
                self.remarks.clone_from(remarks);
                self.sortings += 1;
            }
            Entry::Sorted(replies) => {
                let fixed = replies.iter().filter(|reply| reply.sorting == Sorting::Fix);
                self.requests.extend(fixed.map(|reply| reply.to.clone()));
                self.replies.extend(replies.iter().cloned());
                self.remarks.clear();
            }
            Entry::Allowed => self.is_allowed = true,
            Entry::Awaits { reason, seen } => {
                (self.reason, self.seen) = (format!("waits for {reason}"), seen.clone());
                (self.updates, self.sortings) = (0, 0);
            }
            Entry::Told(notice) => {
                self.replies.retain(|reply| !notice.replies.contains(reply));
                self.berth.heard.extend(notice.replies.iter().map(|reply| reply.to.id.clone()));
                self.told = Some((Notice { replies: Vec::new(), ..notice.clone() }, at));
            }
        }
    }

    fn has_head(&mut self, head: Option<Oid>) {
        if head != self.pushed {
            self.earlier = std::mem::replace(&mut self.pushed, head);
        }
    }

    fn take(&mut self, berth: &Berth) {
        if self.resumes_at.is_none() {
            self.chore = Chore::Adopt;
        }
        if self.is_urged {
            (self.updates, self.sortings) = (0, 0);
        }
        (self.berth, self.told) = (berth.clone(), None);
        (self.is_held, self.is_urged) = (true, false);
    }

    /// The ids of the remarks that need no sorting.
    pub fn heard(&self) -> BTreeSet<String> {
        let sorted = self.replies.iter().map(|reply| &reply.to.id);
        self.berth.heard.iter().chain(sorted).cloned().collect()
    }
}
