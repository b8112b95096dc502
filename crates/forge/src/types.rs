//! What a forge is told, and what it tells.

use autoland_model::ids::Oid;
use autoland_model::ledger::Tested;
pub use autoland_model::settings::MergeMethod as Method;

/// An issue. Its text is data, unless [`Forge::may_direct`](crate::Forge::may_direct) its author.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    /// Without autoland's marker.
    pub body: String,
    pub author: String,
    pub url: String,
    pub is_open: bool,
    pub labels: Vec<String>,
    pub is_assigned: bool,
}

/// The error for a number that is no issue's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NoIssue(pub String);

/// An issue to open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewIssue {
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    /// A milestone's title.
    pub milestone: Option<String>,
}

/// A comment on an issue, or in a pull request's conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    /// Without autoland's marker.
    pub body: String,
    /// Whether it has a marker, as autoland's own do. Anyone can write one, so this is a reason
    /// to pass a comment over, and never one to trust it.
    pub is_marked: bool,
}

/// Something said on a pull request: a comment, a review's body, or a comment on a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// Letters and digits, which no other remark on the pull request has.
    pub id: String,
    pub author: String,
    /// Without autoland's marker.
    pub body: String,
    /// `path:line` for a comment on a line, and the path alone for one on a whole file.
    pub place: Option<String>,
    /// As for a [`Comment`].
    pub is_marked: bool,
}

/// A pull request to open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPull {
    /// A branch that the forge has already.
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

impl NewPull {
    /// No forge can give a pull request another head, and the old one would lack the new work.
    pub(crate) fn ensure_continues(&self, number: u64, head: &str) -> anyhow::Result<()> {
        anyhow::ensure!(
            head == self.head,
            "#{number} is open for this work already, from {head} and not {}; close it first",
            self.head
        );
        Ok(())
    }
}

/// A pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub title: String,
    /// Without autoland's marker.
    pub body: String,
    pub author: String,
    /// The branch to merge.
    pub head: String,
    /// The branch to merge it into.
    pub base: String,
    pub is_draft: bool,
    /// As for a [`Comment`].
    pub is_marked: bool,
}

/// Where a pull request stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub pull: Pull,
    /// The commit that would be merged, or was. A forge can take a moment to notice a push.
    pub head: Oid,
    /// Where the base branch is now, if it still exists.
    pub base_tip: Option<Oid>,
    /// Whether the head branch is in another repository.
    pub is_from_fork: bool,
    pub state: State,
}

/// How far a pull request has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Open(Mergeable),
    /// Merged, as this commit.
    Merged(Oid),
    /// Closed without a merge.
    Closed,
}

/// Whether the forge would merge an open pull request. CI that it does not require plays no part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mergeable {
    Yes,
    /// The forge has not worked it out yet. Ask again.
    Unknown,
    Draft,
    /// Gitea can say this too while it is still looking at a head that lacks the tip.
    Conflicts,
    /// The base is protected, and wants the head to hold its tip.
    Behind,
    /// The base is protected, and these required checks have not passed, or not begun.
    AwaitsChecks(Vec<String>),
    /// The base is protected, and no required check is in the way, so it waits for people: for an
    /// approval, or on GitHub for any other rule, such as resolved threads.
    AwaitsApproval,
}

/// One check run or commit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub outcome: Outcome,
    /// What it says of itself, which is not its log.
    pub summary: String,
    pub url: Option<String>,
    pub source: Source,
}

/// What a check is to its forge, and so where its log may be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The check run with this id.
    Run(u64),
    /// A status on this commit.
    Status(Oid),
}

/// How a check stands. The later of two is the one that speaks for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It ended with no verdict.
    Skipped,
    Passed,
    Failed,
    Pending,
}

/// The latest of each check on one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ci {
    pub checks: Vec<Check>,
}

impl Ci {
    /// Pending until every check has ended. `None` means that there is no CI, or none has begun.
    pub fn outcome(&self) -> Option<Outcome> {
        self.checks.iter().map(|check| check.outcome).max()
    }

    /// Whether there are checks with a `wanted` name, and none of them stands in a merge's way.
    pub(crate) fn has_passed(&self, wanted: impl Fn(&str) -> bool) -> bool {
        let outcomes = self.checks.iter().filter(|check| wanted(&check.name));
        outcomes.map(|check| check.outcome).max().is_some_and(|worst| worst <= Outcome::Passed)
    }
}

/// A submitted review.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub author: String,
    pub verdict: Verdict,
    pub body: String,
    /// The head that was reviewed.
    pub commit: Option<Oid>,
}

/// What a review concludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Approved,
    ChangesRequested,
    Commented,
    Dismissed,
}

/// A pull request's reviews, oldest first, whoever wrote them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reviews {
    pub all: Vec<Review>,
}

impl Reviews {
    /// Those whose last word is `verdict`. Neither a comment nor a push withdraws one.
    pub fn standing(&self, verdict: Verdict) -> Vec<&str> {
        let verdicts = self.all.iter().filter(|review| review.verdict != Verdict::Commented);
        let last: std::collections::BTreeMap<_, _> =
            verdicts.map(|review| (review.author.as_str(), review.verdict)).collect();
        last.into_iter().filter(|(_, last)| *last == verdict).map(|(author, _)| author).collect()
    }
}

/// An order to merge.
#[derive(Clone, Copy, Debug)]
pub struct Merge<'a> {
    /// The only head that may be merged.
    pub head: &'a Oid,
    /// The proof for its tree. The local forge moves a branch, and no branch moves without one.
    pub tested: &'a Tested,
    pub method: Method,
    /// The whole message of a squash commit. Other methods ignore it, as does a merge queue.
    pub message: Option<&'a str>,
}

impl Merge<'_> {
    /// The subject and the body that the new commit is to have.
    pub(crate) fn wording(&self) -> Option<(&str, &str)> {
        let message = self.message.filter(|_| self.method == Method::Squash)?.trim();
        let (subject, body) = message.split_once('\n').unwrap_or((message, ""));
        (!subject.is_empty()).then(|| (subject.trim_end(), body.trim_start_matches(['\r', '\n'])))
    }
}

/// What came of an order to merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merged {
    /// The base got this commit. A server pins the head but not the base, so its tree can differ
    /// from the tested one.
    As(Oid),
    /// It is in the base's merge queue, which will merge it or drop it.
    Queued,
    /// The head is another commit now.
    HeadMoved,
    /// These people, who may direct, still ask for changes.
    ChangesRequested(Vec<String>),
    /// The forge's reason.
    Refused(String),
}

impl Merged {
    /// The answer to an order to merge, if there is nothing left to do.
    pub(crate) fn settled(state: Option<State>, is_same_head: bool) -> Option<Self> {
        match state {
            _ if !is_same_head => Some(Self::HeadMoved),
            Some(State::Merged(commit)) => Some(Self::As(commit)),
            Some(State::Closed) => Some(Self::Refused("it is closed".into())),
            Some(State::Open(_)) | None => None,
        }
    }
}
