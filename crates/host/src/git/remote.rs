//! Another copy of the repository, with the user's own credentials.

use std::time::Duration;

use anyhow::Result;
use autoland_model::ids::Oid;

use super::Repo;

const TO_ASK: Duration = Duration::from_secs(60);
const TO_FETCH: Duration = Duration::from_secs(15 * 60);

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

    /// Gets the objects of the ref `name`, and changes no ref. With `deepens`, a shallow clone gets its history.
    pub fn fetch(&self, remote: &str, name: &str, deepens: bool) -> Result<()> {
        let quietly = [
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-recurse-submodules",
        ];
        let fetch =
            self.git(["fetch", "--refmap="]).args(quietly).args(deepens.then_some("--unshallow"));
        fetch.args(["--end-of-options", remote, name]).unattended(TO_FETCH).bytes().map(drop)
    }

    /// Moves the ref `name` on `remote`, which is no branch, forward to `commit`.
    pub fn share(&self, remote: &str, name: &str, commit: &Oid) -> Result<()> {
        assert!(
            name.starts_with("refs/autoland/"),
            "BUG: a branch is pushed by the user's own git"
        );
        let push = self.git([
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ]);
        push.args(["--end-of-options", remote, &format!("{commit}:{name}")])
            .unattended(TO_ASK)
            .bytes()
            .map(drop)
    }
}
