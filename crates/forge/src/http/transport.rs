//! One request and its reply.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Request};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::Unavailable;
use crate::Options;
use crate::address::Address;
use crate::token::Token;

const LARGEST_REPLY: u64 = 16 << 20;
/// Gitea ignores it.
const GITHUB_API_VERSION: &str = "2022-11-28";
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    /// What the server said against the request, fit to be shown.
    pub(crate) complaint: String,
    /// The method and the URL.
    pub(super) request: String,
    pub(super) body: Arc<[u8]>,
    headers: HeaderMap,
}

impl Reply {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.header(name)?.trim().parse().ok()
    }

    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(crate) fn failure(&self) -> String {
        let hint = match self.status {
            401 => "; the token is wrong or has expired",
            403 => "; the token may lack a permission",
            404 => "; it does not exist, or the token cannot see it",
            _ => "",
        };
        format!("{} gave {} ({}){hint}", self.request, self.status, self.complaint)
    }

    /// The body of a success. Anything else is an error.
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.is_success() {
            bail!(self.failure());
        }
        // serde's own message quotes the reply, which could echo the token.
        serde_json::from_slice(&self.body).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            anyhow!("{} gave a reply that is not this forge's, at {place}", self.request)
        })
    }

    /// The same, but `None` for what does not exist.
    pub(crate) fn json_if_any<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if self.status == 404 { Ok(None) } else { self.json().map(Some) }
    }
}

pub(super) struct Transport {
    agent: Agent,
    pub(super) token: Token,
}

impl Transport {
    pub(super) fn new(api: &Address, token: Token, options: &Options) -> Result<Self> {
        #[expect(deprecated, reason = "ring has no post-quantum keys, but builds in seconds")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy_for(api, options)?)
            .http_status_as_error(false)
            // The client follows redirects itself, to keep them on the token's host.
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!("autoland/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: config.build().into(), token })
    }

    pub(super) fn send(
        &self,
        method: &str,
        url: &str,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Reply> {
        let mut builder = Request::builder().method(method).uri(url);
        builder = builder.header("authorization", self.token.header());
        builder = builder.header("accept", "application/vnd.github+json, application/json");
        builder = builder.header("x-github-api-version", GITHUB_API_VERSION);
        if let Some(etag) = etag {
            builder = builder.header("if-none-match", etag);
        }
        let sent = match body {
            Some(body) => {
                let builder = builder.header("content-type", "application/json");
                self.agent.run(builder.body(body.to_string())?)
            }
            None => self.agent.run(builder.body(())?),
        };
        let request = self.token.mask(&format!("{method} {url}"));
        let failed = |error| match error {
            ureq::Error::BodyExceedsLimit(_) => {
                anyhow!("{request} gave a reply of more than {} MiB", LARGEST_REPLY >> 20)
            }
            error => Unavailable(self.token.mask(&format!("{request} failed: {error}"))).into(),
        };
        let (head, mut body) = sent.map_err(failed)?.into_parts();
        let body = body.with_config().limit(LARGEST_REPLY).read_to_vec().map_err(failed)?;
        let complaint = if head.status.is_success() { String::new() } else { complaint(&body) };
        let complaint = self.token.mask(&complaint);
        let complaint = complaint.chars().filter(|c| !c.is_control()).take(500).collect();
        let (status, headers) = (head.status.as_u16(), head.headers);
        Ok(Reply { status, complaint, request, body: body.into(), headers })
    }
}

/// GitHub gives the reason for a 422 only under `errors`.
fn complaint(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten().map(|error| {
        let plain = error["message"].as_str().or(error.as_str());
        plain.map_or_else(|| error.to_string(), str::to_owned)
    });
    let message = body["message"].as_str().unwrap_or("no reason given").to_owned();
    [message].into_iter().chain(details).collect::<Vec<_>>().join(": ")
}

/// Left alone, ureq would read this process's variables and not the given ones.
fn proxy_for(api: &Address, options: &Options) -> Result<Option<Proxy>> {
    let first = |names: &[&str]| names.iter().find_map(|name| options.var(name));
    let exempts = |entry: &str| {
        let domain = entry.trim().trim_start_matches(['*', '.']).to_ascii_lowercase();
        entry.trim() == "*" || api.host == domain || api.host.ends_with(&format!(".{domain}"))
    };
    let is_exempt = first(&["no_proxy", "NO_PROXY"]).is_some_and(|all| all.split(',').any(exempts));
    let proxy = first(&["https_proxy", "HTTPS_PROXY"]).filter(|_| !is_exempt && !api.is_loopback());
    // The address is not shown, since it can hold a password.
    proxy.map(|proxy| Proxy::new(proxy).ok().context("cannot read HTTPS_PROXY")).transpose()
}
