//! Issues and pull requests behind one interface: on GitHub, on Gitea and Forgejo, or in files.
//!
//! Every write can be repeated. It takes a marker, which is hidden in the text, and a later call
//! finds by that what an earlier one made.

mod address;
mod hosted;
mod http;
mod local;
mod marker;
mod names;
mod remark;
mod site;
mod token;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use autoland_model::ids::Oid;
pub use autoland_model::settings::ForgeKind as Kind;
pub use http::webhook::post as post_to_webhook;
pub use http::{Clock, RateLimited, Unavailable};
pub use types::*;

/// What picks a forge. It has no `Debug`, since `env` and `remote` can hold tokens.
pub struct Options<'a> {
    /// The user's checkout.
    pub root: &'a Path,
    /// The remote's address, in https, ssh or scp form. A path, or none, means [`Kind::Local`].
    pub remote: Option<&'a str>,
    /// The user's setting, which goes before what the address says.
    pub kind: Option<Kind>,
    /// The user's setting for the API's base URL.
    pub api: Option<&'a str>,
    /// Logins that may direct an agent without write access.
    pub bots: &'a [String],
    /// The only environment that is read for tokens, proxies and `PATH`.
    pub env: &'a BTreeMap<OsString, OsString>,
}

impl Options<'_> {
    fn var(&self, name: &str) -> Option<&str> {
        var(self.env, name)
    }
}

/// A variable, unless it is blank, as CI leaves one whose secret is not set.
fn var<'a>(env: &'a BTreeMap<OsString, OsString>, name: &str) -> Option<&'a str> {
    Some(env.get(OsStr::new(name))?.to_str()?.trim()).filter(|value| !value.is_empty())
}

/// The forge that `options` name, which waits by `clock`. This sends no request.
pub fn connect(options: &Options, clock: Arc<dyn Clock>) -> Result<Box<dyn Forge>> {
    Ok(match site::Site::find(options)? {
        Some(site) => Box::new(hosted::Hosted::new(site, options, clock)?),
        None => Box::new(local::Local::new(options.root)),
    })
}

/// One repository's issues and pull requests, which share one series of numbers.
pub trait Forge: Send + Sync {
    /// Which back end this is.
    fn kind(&self) -> Kind;

    /// An issue. A pull request's number is an error.
    fn issue(&self, number: u64) -> Result<Issue>;

    /// The open issues, oldest first, without pull requests.
    fn open_issues(&self) -> Result<Vec<Issue>>;

    /// The comments on an issue or a pull request, oldest first. A later one has a greater id.
    fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// The comment that [`Forge::comment`] would update.
    fn own_comment(&self, number: u64, marker: &str) -> Result<Option<Comment>>;

    /// Whether `login` has write access, or is one of the configured bots.
    fn may_direct(&self, login: &str) -> Result<bool>;

    /// The open pull request from this repository's branch `head`, whoever opened it.
    fn pull_from(&self, head: &str) -> Result<Option<Pull>>;

    /// The newest pull request from this repository's branch `head`, in any state, even if the
    /// branch is gone.
    fn last_pull_from(&self, head: &str) -> Result<Option<Pull>>;

    /// Opens a pull request, or updates the title, body and base of the open one with this marker.
    /// That one stays a draft or not, as people left it.
    fn propose(&self, marker: &str, pull: &NewPull) -> Result<Pull>;

    /// Comments on an issue or a pull request, or updates its comment with this marker.
    fn comment(&self, number: u64, marker: &str, body: &str) -> Result<Comment>;

    /// Opens an issue, or updates the open one with this marker, which keeps its other labels.
    /// Labels and a milestone that the repository lacks are made.
    fn file_issue(&self, marker: &str, issue: &NewIssue) -> Result<Issue>;

    /// Adds labels to an issue or a pull request, and makes those that the repository lacks.
    fn label(&self, number: u64, labels: &[String]) -> Result<()>;

    /// Takes a label off an issue or a pull request, if it has it.
    fn unlabel(&self, number: u64, label: &str) -> Result<()>;

    /// Closes an issue. A pull request's number is an error.
    fn close_issue(&self, number: u64) -> Result<()>;

    /// Where a pull request stands.
    fn standing(&self, number: u64) -> Result<Standing>;

    /// All that CI has said of `commit`.
    fn ci(&self, commit: &Oid) -> Result<Ci>;

    /// The last 200 kB of a check's log, or nothing if the forge has none to give.
    fn ci_log(&self, check: &Check) -> Result<String>;

    /// A pull request's submitted reviews.
    fn reviews(&self, number: u64) -> Result<Reviews>;

    /// All that was said on a pull request: its conversation, then the bodies of the reviews that
    /// were not dismissed, then the comments on lines.
    fn remarks(&self, number: u64) -> Result<Vec<Remark>>;

    /// The ids of the remarks in resolved threads. GitHub counts each call against its allowance.
    fn resolved_remarks(&self, number: u64) -> Result<BTreeSet<String>>;

    /// Answers a remark, or updates the answer with this marker: in its thread where the forge
    /// can, and otherwise in the conversation.
    fn reply(&self, number: u64, to: &Remark, marker: &str, body: &str) -> Result<()>;

    /// Resolves the thread that holds the remark with this id, where the forge can.
    fn resolve(&self, number: u64, remark: &str) -> Result<()>;

    /// Takes a pull request out of draft.
    fn mark_ready(&self, number: u64) -> Result<()>;

    /// Asks people, and teams named `org/team`, for a review. The author is left out, as are those
    /// who have yet to answer an earlier request.
    fn request_reviews(&self, number: u64, logins: &[String]) -> Result<()>;

    /// Deletes a branch if it is still at `head`, and is not the base of an open pull request,
    /// which that would close. A refusal is no error.
    fn delete_branch(&self, branch: &str, head: &Oid) -> Result<()>;

    /// Merges a pull request if its head is still `merge.head`. If that head is merged already, it
    /// says so again.
    fn merge(&self, number: u64, merge: &Merge) -> Result<Merged>;
}
