//! One request and its reply.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};
use ureq::tls::{RootCerts, TlsConfig};

use super::Unavailable;
use super::proxy::Proxies;
use crate::Options;
use crate::address::Address;
use crate::token::Token;

const LARGEST_REPLY: u64 = 16 << 20;
/// How much is kept of a log, which can be of any length.
const LONGEST_TAIL: usize = 1 << 20;
/// Gitea ignores it.
const GITHUB_API_VERSION: &str = "2022-11-28";
const TIMEOUT: Duration = Duration::from_secs(60);

/// What a request is for.
#[derive(Clone, Copy)]
pub(super) enum Ask<'a> {
    /// With the ETag of the reply that is known already.
    Read(Option<&'a str>),
    /// The end of a text.
    Tail,
    /// A method, and its body unless that is null.
    Write(&'a str, &'a Value),
    /// A GraphQL document with its variables. A success can hold a complaint.
    Graph(&'a Value),
}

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

    /// An error, unless it is a success.
    pub(crate) fn done(&self) -> Result<()> {
        if self.is_success() { Ok(()) } else { bail!(self.failure()) }
    }

    /// The body of a success. Anything else is an error.
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.done()?;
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

    /// The same, but `None` too for what the token may not see.
    pub(crate) fn json_if_shown<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if self.status == 403 { Ok(None) } else { self.json_if_any() }
    }
}

pub(super) struct Transport {
    agent: Agent,
    proxies: Proxies,
    pub(super) token: Token,
}

impl Transport {
    pub(super) fn new(api: &Address, token: Token, options: &Options) -> Result<Self> {
        let proxies = Proxies::new(options.env);
        Ok(Self { agent: agent(proxies.to(api)?, TIMEOUT), proxies, token })
    }

    pub(super) fn send(&self, url: &str, ask: Ask) -> Result<Reply> {
        let (method, body) = match ask {
            Ask::Read(_) | Ask::Tail => ("GET", None),
            Ask::Write(method, body) => (method, Some(body).filter(|body| !body.is_null())),
            Ask::Graph(body) => ("POST", Some(body)),
        };
        let mut builder = Request::builder().method(method).uri(url);
        builder = builder.header("authorization", self.token.header());
        builder = builder.header("accept", "application/vnd.github+json, application/json");
        builder = builder.header("x-github-api-version", GITHUB_API_VERSION);
        if let Ask::Read(Some(etag)) = ask {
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
        let body = match ask {
            Ask::Tail => tail(body.as_reader()).map_err(Into::into),
            _ => body.with_config().limit(LARGEST_REPLY).read_to_vec(),
        };
        let body = body.map_err(failed)?;
        let complaint = match (head.status.is_success(), ask) {
            (false, _) => complaint(&body).unwrap_or("no reason given".into()),
            (true, Ask::Graph(_)) => complaint(&body).unwrap_or_default(),
            (true, _) => String::new(),
        };
        let complaint = self.token.mask(&complaint);
        let complaint = complaint.chars().filter(|c| !c.is_control()).take(500).collect();
        let (status, headers) = (head.status.as_u16(), head.headers);
        Ok(Reply { status, complaint, request, body: body.into(), headers })
    }

    /// The end of a file on any server, or nothing if it is not given at once. No token is sent.
    pub(super) fn download(&self, file: &Address) -> Result<Vec<u8>> {
        // The rest of the address is not shown, since it is signed.
        let failure = |why: &str| Unavailable(format!("a download from {} {why}", file.host));
        let request = self.agent.get(format!("{}/{}", file.origin(), file.path));
        let reply = request.config().proxy(self.proxies.to(file)?).build().call();
        let mut reply = reply.map_err(|_| failure("failed"))?;
        match reply.status().as_u16() {
            200 => Ok(tail(reply.body_mut().as_reader()).map_err(|_| failure("broke off"))?),
            status @ 500.. => bail!(failure(&format!("gave {status}"))),
            _ => Ok(Vec::new()),
        }
    }
}

pub(super) fn agent(proxy: Option<ureq::Proxy>, limit: Duration) -> Agent {
    #[expect(deprecated, reason = "ring has no post-quantum keys, but builds in seconds")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy)
        .http_status_as_error(false)
        // The client follows redirects itself, to keep them on the token's host.
        .max_redirects(0)
        .timeout_global(Some(limit))
        .user_agent(concat!("autoland/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

fn tail(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut kept = Vec::new();
    while reader.by_ref().take(LONGEST_TAIL as u64).read_to_end(&mut kept)? > 0 {
        kept.drain(..kept.len().saturating_sub(LONGEST_TAIL));
    }
    Ok(kept)
}

/// GitHub gives the reason for a 422, and any of GraphQL's, only under `errors`.
fn complaint(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten().map(|error| {
        let plain = error["message"].as_str().or(error.as_str());
        plain.map_or_else(|| error.to_string(), str::to_owned)
    });
    let all: Vec<_> = body["message"].as_str().map(Into::into).into_iter().chain(details).collect();
    (!all.is_empty()).then(|| all.join(": "))
}
