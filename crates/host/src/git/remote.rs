//! Another copy of the repository, with the user's own credentials.

use std::time::Duration;

use anyhow::Result;
use autoland_model::ids::Oid;

use super::{Repo, own};

const TO_ASK: Duration = Duration::from_secs(60);
const TO_FETCH: Duration = Duration::from_secs(15 * 60);
const FETCH: [&str; 7] = [
    "fetch",
    "--refmap=",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--no-recurse-submodules",
];
const PUSH: [&str; 5] =
    ["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];

impl Repo {
    /// The address of the remote `name` as the user wrote it, if there is such a remote.
    pub fn remote_address(&self, name: &str) -> Result<Option<String>> {
        self.git(["config", "--get", &format!("remote.{name}.url")]).text_if_any()
    }

    /// Where each of the refs `names` is on `remote`, if it exists there.
    pub fn remote_refs<const N: usize>(
        &self,
        remote: &str,
        names: &[String; N],
    ) -> Result<[Option<Oid>; N]> {
        let listed = self
            .git(["ls-remote", "--end-of-options", remote])
            .args(names)
            .unattended(TO_ASK)
            .text()?;
        let find = |name| listed.lines().find_map(|line| line.strip_suffix(&format!("\t{name}")));
        Ok(names.each_ref().map(|name| find(name).map(|id| Oid(id.into()))))
    }

    /// Whether this clone has `commit`.
    pub fn has_commit(&self, commit: &Oid) -> Result<bool> {
        Ok(self.resolve(&format!("{commit}^{{commit}}"))?.is_some())
    }

    /// The names of the refs on `remote` that begin with `prefix`.
    pub fn remote_refs_under(&self, remote: &str, prefix: &str) -> Result<Vec<String>> {
        let list =
            self.git(["ls-remote", "--refs", "--end-of-options", remote, &format!("{prefix}*")]);
        let listed = list.unattended(TO_ASK).text()?;
        let names = listed.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned()));
        Ok(names.filter(|name| name.starts_with(prefix)).collect())
    }

    /// Gets the objects of the ref `name`, and changes no ref. With `deepens`, a shallow clone gets its history.
    pub fn fetch(&self, remote: &str, name: &str, deepens: bool) -> Result<()> {
        let fetch = self.git(FETCH).args(deepens.then_some("--unshallow"));
        fetch.args(["--end-of-options", remote, name]).unattended(TO_FETCH).bytes().map(drop)
    }

    /// Gets each of their refs, and points one of our own, which is no branch, at it.
    pub fn fetch_as(&self, remote: &str, names: &[(String, String)]) -> Result<()> {
        let specs = names.iter().map(|(theirs, ours)| format!("+{theirs}:{}", own(ours)));
        let fetch = self.git(FETCH).args(["--end-of-options", remote]).args(specs);
        fetch.unattended(TO_FETCH).bytes().map(drop)
    }

    /// Moves the ref `name` on `remote`, which is no branch, forward to `commit`.
    pub fn share(&self, remote: &str, name: &str, commit: &Oid) -> Result<()> {
        let push =
            self.git(PUSH).args(["--end-of-options", remote, &format!("{commit}:{}", own(name))]);
        push.unattended(TO_ASK).bytes().map(drop)
    }

    /// Points each ref on `remote`, none of which is a branch, at its commit, or deletes it.
    pub fn set_remote_refs(&self, remote: &str, refs: &[(String, Option<Oid>)]) -> Result<()> {
        let specs = refs.iter().map(|(name, commit)| {
            format!("+{}:{}", commit.as_ref().map_or("", |it| &it.0), own(name))
        });
        let push = self.git(PUSH).args(["--end-of-options", remote]).args(specs);
        push.unattended(TO_FETCH).bytes().map(drop)
    }

    /// Does `verb`, `push` or `fetch`, for what `commit` keeps in Git LFS. No hook of LFS's runs here.
    pub fn carry_large_files(&self, verb: &str, remote: &str, commit: &Oid) -> Result<()> {
        const ATTRIBUTES: &str = ".gitattributes";
        // Asking for a file that is not there would cost a process.
        let has = |bytes: Vec<u8>, text| String::from_utf8_lossy(&bytes).contains(text);
        if !has(self.read_path(commit, "")?, ATTRIBUTES)
            || !has(self.read_or_empty(commit, ATTRIBUTES)?, "filter=lfs")
        {
            return Ok(());
        }
        self.git(["lfs", verb, remote, &commit.0]).unattended(TO_FETCH).bytes().map(drop)
    }
}
