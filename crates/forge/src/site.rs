//! Works out which server holds a repository, from its remote and the user's settings.

use anyhow::{Context, Result, bail, ensure};

use crate::address::{Address, split_repository};
use crate::{Kind, Options};

/// A repository on a server.
pub(crate) struct Site {
    pub(crate) kind: Kind,
    pub(crate) api: Address,
    /// `owner/name`.
    pub(crate) repository: String,
    /// `None` if git reaches the repository by a path.
    pub(crate) remote: Option<Address>,
}

impl Site {
    /// `None` means the local forge.
    pub(crate) fn find(options: &Options) -> Result<Option<Self>> {
        let remote = options.remote.and_then(Address::parse);
        let is_url = |text: &str| text.contains("://") && !text.starts_with("file://");
        let kind = match (options.kind, &remote) {
            (Some(kind), _) => kind,
            (None, Some(remote)) => kind_of(remote, options)?,
            // The address is not shown, since it can hold a password.
            (None, None) if options.remote.is_some_and(is_url) => {
                bail!("cannot read the remote's address")
            }
            (None, None) => Kind::Local,
        };
        if kind == Kind::Local {
            return Ok(None);
        }
        let path = remote.as_ref().map(|remote| remote.path.as_str()).or(options.remote);
        let (prefix, repository) = path
            .and_then(split_repository)
            .context("this forge needs a remote whose address ends in OWNER/REPOSITORY")?;
        let api = match (options.api, &remote) {
            (Some(api), _) => api.to_owned(),
            (None, Some(remote)) => usual_api(kind, remote, prefix),
            (None, None) => {
                bail!("the remote names no host; set `api` under [forge] in autoland.toml")
            }
        };
        let api = Address::parse(&api)
            .filter(Address::is_web)
            .context("`api` under [forge] in autoland.toml must be an https URL")?;
        ensure!(
            api.scheme == "https" || api.is_loopback(),
            "a token would go to {} unencrypted; set `api` under [forge] in autoland.toml to an \
             https URL",
            api.host
        );
        Ok(Some(Self { kind, api, repository, remote }))
    }
}

fn kind_of(remote: &Address, options: &Options) -> Result<Kind> {
    let host = remote.host.as_str();
    let is_named_for = |kind| named_host(kind, options).as_deref() == Some(host);
    if remote.is_github_com() || host.ends_with(".ghe.com") || is_named_for(Kind::GitHub) {
        Ok(Kind::GitHub)
    } else if matches!(host, "codeberg.org" | "gitea.com") || is_named_for(Kind::Gitea) {
        Ok(Kind::Gitea)
    } else {
        bail!(
            "cannot tell which forge {host} is; set `kind` under [forge] in autoland.toml to \
             \"github\", \"gitea\" or \"local\""
        )
    }
}

/// The variable that names the user's own server of this kind.
pub(crate) fn host_variable(kind: Kind) -> &'static str {
    if kind == Kind::GitHub { "GH_HOST" } else { "GITEA_HOST" }
}

/// The host that the user's environment names as their own server of this kind.
pub(crate) fn named_host(kind: Kind, options: &Options) -> Option<String> {
    let named = options.var(host_variable(kind))?.rsplit("://").next()?;
    Some(Address::parse(&format!("https://{named}"))?.host)
}

fn usual_api(kind: Kind, remote: &Address, prefix: &str) -> String {
    match kind {
        Kind::GitHub if remote.is_github_com() => "https://api.github.com".into(),
        Kind::GitHub if remote.host.ends_with(".ghe.com") => format!("https://api.{}", remote.host),
        Kind::GitHub => format!("{}/api/v3", remote.origin()),
        // Gitea can be served below a path, which only its web addresses show.
        _ if remote.is_web() && !prefix.is_empty() => {
            format!("{}/{prefix}/api/v1", remote.origin())
        }
        _ => format!("{}/api/v1", remote.origin()),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::Path;

    use super::*;

    fn found(remote: &str, kind: Option<Kind>) -> String {
        let (root, env) = (Path::new("."), &BTreeMap::new());
        match Site::find(&Options { root, remote: Some(remote), kind, api: None, bots: &[], env }) {
            Ok(Some(site)) => {
                format!("{}/{} {}", site.api.origin(), site.api.path, site.repository)
            }
            Ok(None) => "local".into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_address_picks_the_api() {
        let (github, gitea) = (Some(Kind::GitHub), Some(Kind::Gitea));
        for (remote, kind, expected) in [
            ("git@github.com:a/b.git", None, "https://api.github.com/ a/b"),
            ("https://me:p@ss@GitHub.com/a/b/", None, "https://api.github.com/ a/b"),
            ("ssh://git@ssh.github.com:443/a/b.git", None, "https://api.github.com/ a/b"),
            ("https://corp.ghe.com/a/b", None, "https://api.corp.ghe.com/ a/b"),
            ("git@codeberg.org:a/b.git", None, "https://codeberg.org/api/v1 a/b"),
            ("ssh://git@git.test:2222/a/b.git", github, "https://git.test/api/v3 a/b"),
            ("https://git.test:3000/tea/a/b.git", gitea, "https://git.test:3000/tea/api/v1 a/b"),
            ("http://[::1]:3000/a/b", gitea, "http://[::1]:3000/api/v1 a/b"),
            ("git@github.com:a/b.git", Some(Kind::Local), "local"),
            ("../with:colon/b.git", None, "local"),
            ("file:///srv/a/b.git", None, "local"),
        ] {
            assert_eq!(found(remote, kind), expected, "{remote}");
        }
    }

    #[test]
    fn an_unknown_or_unencrypted_host_is_an_error() {
        for remote in ["https://me:secret@git.test/a/b", "https://github.com.git.test/a/b"] {
            let error = found(remote, None);
            assert!(error.contains("`kind` under [forge] in autoland.toml"), "{error}");
            assert!(!error.contains("secret"), "{error}");
        }
        assert!(found("http://git.test/a/b", Some(Kind::Gitea)).contains("unencrypted"));
    }
}
