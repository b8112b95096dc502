//! Issues and pull requests behind one interface: on GitHub, on Gitea and Forgejo, or in files.
//!
//! Every write can be repeated. It takes a marker, which is hidden in the text, and a later call
//! finds by that what an earlier one made.

mod types;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use autoland_model::ids::Oid;
use serde::{Deserialize, Serialize};
pub use types::*;

/// Which back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// github.com or GitHub Enterprise.
    GitHub,
    /// Gitea or Forgejo.
    #[serde(alias = "forgejo")]
    Gitea,
    /// Files under `.autoland/forge`, and the repository's own branches.
    Local,
}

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

/// The forge that `options` name. This sends no request.
pub fn connect(options: &Options) -> Result<Box<dyn Forge>> {
    anyhow::bail!("no back end is built in yet for {}", options.root.display())
}

/// One repository's issues and pull requests, which share one series of numbers.
pub trait Forge: Send + Sync {
    /// Which back end this is.
    fn kind(&self) -> Kind;

    /// An issue. A pull request's number is an error.
    fn issue(&self, number: u64) -> Result<Issue>;

    /// The comments on an issue or a pull request, oldest first.
    fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// Whether `login` has write access, or is one of the configured bots.
    fn may_direct(&self, login: &str) -> Result<bool>;

    /// Opens a pull request, or updates the title, body and base of the open one with this marker.
    /// That one stays a draft or not, as people left it.
    fn propose(&self, marker: &str, pull: &NewPull) -> Result<Pull>;

    /// Comments on an issue or a pull request, or updates its comment with this marker.
    fn comment(&self, number: u64, marker: &str, body: &str) -> Result<Comment>;

    /// Opens an issue, or updates the open one with this marker.
    fn file_issue(&self, marker: &str, title: &str, body: &str) -> Result<Issue>;

    /// Where a pull request stands.
    fn standing(&self, number: u64) -> Result<Standing>;

    /// All that CI has said of `commit`.
    fn ci(&self, commit: &Oid) -> Result<Ci>;

    /// A pull request's submitted reviews.
    fn reviews(&self, number: u64) -> Result<Reviews>;

    /// Merges a pull request if its head is still `merge.head`. If that head is merged already, it
    /// says so again.
    fn merge(&self, number: u64, merge: &Merge) -> Result<Merged>;
}
