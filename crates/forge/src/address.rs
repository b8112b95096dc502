//! Reads the addresses of remotes and of APIs.

use std::net::IpAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// An address, less any login that it held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) scheme: String,
    pub(crate) host: String,
    pub(crate) port: Option<u16>,
    /// With no slash at either end.
    pub(crate) path: String,
}

impl Address {
    /// Reads a URL, or git's `user@host:path`. A path on this machine gives `None`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (scheme, authority, path) = match text.trim().split_once("://") {
            Some(("file", _)) => return None,
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme, authority, path)
            }
            None => {
                let (authority, path) = text.trim().split_once(':')?;
                ("ssh", Some(authority).filter(|before| !before.contains('/'))?, path)
            }
        };
        let place = authority.rsplit('@').next()?;
        let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (place, None),
        };
        // With any other character, another reader of the URL could see another host.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._[]:".contains(c);
        let scheme = scheme.to_ascii_lowercase();
        let usual_port = if scheme == "http" { 80 } else { 443 };
        (!host.is_empty() && host.chars().all(is_plain)).then(|| Self {
            scheme,
            host: host.to_ascii_lowercase(),
            port: port.filter(|port| *port != usual_port),
            path: path.trim_matches('/').to_owned(),
        })
    }

    pub(crate) fn is_web(&self) -> bool {
        matches!(self.scheme.as_str(), "http" | "https")
    }

    /// The scheme, host and port of its web server. An ssh port says nothing of that.
    pub(crate) fn origin(&self) -> String {
        match (self.is_web(), self.port) {
            (true, Some(port)) => format!("{}://{}:{port}", self.scheme, self.host),
            (true, None) => format!("{}://{}", self.scheme, self.host),
            (false, _) => format!("https://{}", self.host),
        }
    }

    pub(crate) fn is_loopback(&self) -> bool {
        let ip = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
    }

    pub(crate) fn is_github_com(&self) -> bool {
        self.host == "github.com" || self.host.ends_with(".github.com")
    }
}

/// Splits a repository's path into what comes before its owner, and `owner/name`.
pub(crate) fn split_repository(path: &str) -> Option<(&str, String)> {
    let path = path.trim().trim_end_matches('/');
    let (rest, name) = path.strip_suffix(".git").unwrap_or(path).rsplit_once('/')?;
    let (prefix, owner) = rest.rsplit_once('/').unwrap_or(("", rest));
    let is_name = |part: &str| !part.trim_matches('.').is_empty();
    (is_name(owner) && is_name(name))
        .then(|| (prefix, format!("{}/{}", escape(owner), escape(name))))
}

/// `text` as one segment of a URL's path.
pub(crate) fn escape(text: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, ESCAPED).to_string()
}
