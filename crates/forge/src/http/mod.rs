//! A client for one API: retries, rate limits, redirects, conditional requests and paging.

mod graphql;
mod log;
mod patience;
mod proxy;
mod transport;
pub(crate) mod webhook;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use patience::{ATTEMPTS, LONGEST_WAIT};
pub use patience::{Clock, RateLimited, Unavailable};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub(crate) use transport::Reply;
use transport::{Ask, Transport};

use crate::address::Address;
use crate::site::Site;
use crate::token::Token;
use crate::{Kind, Options};

const MOST_PAGES: usize = 200;
const MOST_REDIRECTS: usize = 3;
const MOST_CACHED_BYTES: usize = 32 << 20;

pub(crate) struct Client {
    transport: Transport,
    origin: String,
    base: String,
    /// The parameter for a page's size, and the most that the forge allows.
    page_size: (&'static str, usize),
    clock: Arc<dyn Clock>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Replies with an ETag, by URL. GitHub does not count a 304 against the hourly allowance.
    replies: HashMap<String, Reply>,
    /// GitHub may ban a client that keeps asking while it is limited.
    limited_until: Option<SystemTime>,
}

impl Client {
    pub(crate) fn new(site: &Site, options: &Options, clock: Arc<dyn Clock>) -> Result<Self> {
        let origin = site.api.origin();
        Ok(Self {
            transport: Transport::new(&site.api, Token::find(site, options)?, options)?,
            base: format!("{origin}/{}", site.api.path).trim_end_matches('/').to_owned(),
            origin,
            page_size: if site.kind == Kind::GitHub { ("per_page", 100) } else { ("limit", 50) },
            clock,
            memory: Mutex::default(),
        })
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `attempt` again while it is [`Unavailable`]. One that writes must look first whether
    /// its last write happened.
    pub(crate) fn persist<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        for failures in 0..ATTEMPTS - 1 {
            match attempt() {
                Err(error) if error.is::<Unavailable>() => {
                    self.clock.sleep(Duration::from_secs(1 << failures))?;
                }
                ended => return ended,
            }
        }
        attempt()
    }

    pub(crate) fn get(&self, path: &str) -> Result<Reply> {
        let url = format!("{}{path}", self.base);
        let known = self.memory().replies.get(&url).cloned();
        let etag = known.as_ref().and_then(|known| known.header("etag"));
        let reply = self.exchange(&url, Ask::Read(etag))?;
        if let Some(known) = known.filter(|_| reply.status == 304) {
            return Ok(known);
        }
        if reply.status == 200 && reply.header("etag").is_some() {
            let replies = &mut self.memory().replies;
            if replies.values().map(|reply| reply.body.len()).sum::<usize>() > MOST_CACHED_BYTES {
                replies.clear();
            }
            replies.insert(url, reply.clone());
        }
        Ok(reply)
    }

    pub(crate) fn write(&self, method: &str, path: &str, body: &Value) -> Result<Reply> {
        self.exchange(&format!("{}{path}", self.base), Ask::Write(method, body))
    }

    /// Every item of a list, which is each page itself or else its member `key`.
    pub(crate) fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        key: Option<&str>,
    ) -> Result<Vec<T>> {
        self.list_until(path, key, |_| false)
    }

    /// The same, up to the end of the first page that has an item which `is_wanted`.
    pub(crate) fn list_until<T: DeserializeOwned>(
        &self,
        path: &str,
        key: Option<&str>,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let (path, filter) = path.split_once('?').unwrap_or((path, ""));
        let (size_name, size) = self.page_size;
        let numbered = |page| format!("{filter}&{size_name}={size}&page={page}");
        let (mut query, mut items, mut last) = (numbered(1), Vec::new(), Vec::new());
        for page in 1..=MOST_PAGES {
            let reply = self.get(&format!("{path}?{}", query.trim_start_matches('&')))?;
            let mut body: Value = reply.json()?;
            let found = key.and_then(|key| body.get_mut(key).map(Value::take)).unwrap_or(body);
            let strange =
                || anyhow::anyhow!("{} gave a list that is not this forge's", reply.request);
            let found: Option<Vec<Value>> = serde_json::from_value(found).map_err(|_| strange())?;
            let found = found.unwrap_or_default();
            // Gitea gives all of an issue's comments, whichever page is asked for.
            if found.is_empty() || found == last {
                return Ok(items);
            }
            for item in &found {
                items.push(T::deserialize(item).map_err(|_| strange())?);
            }
            if items.iter().rev().take(found.len()).any(&is_wanted) {
                return Ok(items);
            }
            // Some of Gitea's lists have a count and no links. And a full page stays unchanged when
            // another comes to follow it, so its cached links can be out of date.
            let total = reply.number("x-total-count").unwrap_or(0);
            query = match next_query(&reply) {
                Some(query) => query.to_owned(),
                None if total > items.len() as u64 || found.len() == size => numbered(page + 1),
                None => return Ok(items),
            };
            last = found;
        }
        bail!("{path} has more than {MOST_PAGES} pages")
    }

    /// Sends a request, and again only if the server has said that it did not act on it.
    fn exchange(&self, url: &str, ask: Ask) -> Result<Reply> {
        let (mut url, mut limits, mut redirects) = (url.to_owned(), 0, 0);
        loop {
            self.wait_out_limit()?;
            let reply = self.transport.send(&url, ask)?;
            let now = self.clock.now();
            if let Some(wait) = patience::limit_in(&reply, now, limits) {
                self.memory().limited_until = Some(now + wait);
                limits += 1;
                if limits == ATTEMPTS {
                    bail!(RateLimited { wait });
                }
            } else if reply.status == 302 && matches!(ask, Ask::Tail) {
                return Ok(reply);
            } else if matches!(reply.status, 301 | 302 | 307 | 308) && redirects < MOST_REDIRECTS {
                url = self.redirected(&reply)?;
                redirects += 1;
            } else if reply.status >= 500 {
                bail!(Unavailable(reply.failure()));
            } else {
                return Ok(reply);
            }
        }
    }

    fn wait_out_limit(&self) -> Result<()> {
        let until = self.memory().limited_until;
        match until.and_then(|until| until.duration_since(self.clock.now()).ok()) {
            Some(wait) if wait > LONGEST_WAIT => bail!(RateLimited { wait }),
            Some(wait) if !wait.is_zero() => self.clock.sleep(wait),
            _ => Ok(()),
        }
    }

    fn location(&self, reply: &Reply) -> Option<Address> {
        let location = reply.header("location")?;
        let is_path = location.starts_with('/') && !location.starts_with("//");
        let origin = if is_path { &self.origin } else { "" };
        Address::parse(&format!("{origin}{location}")).filter(Address::is_web)
    }

    /// Where a redirect leads, as for a renamed repository, if that is on the token's host.
    fn redirected(&self, reply: &Reply) -> Result<String> {
        match self.location(reply) {
            Some(to) if to.origin() == self.origin => Ok(format!("{}/{}", self.origin, to.path)),
            to => bail!(
                "{} was redirected to {}, where the token may not go; if the repository has \
                 moved, change the remote",
                reply.request,
                to.map_or("another place".into(), |to| self.transport.token.mask(&to.origin()))
            ),
        }
    }
}

/// Only the query of the link to the next page is used, so that no link can lead to another host.
fn next_query(reply: &Reply) -> Option<&str> {
    let mut links = reply.header("link")?.split('<').filter_map(|link| link.split_once('>'));
    let (url, _) = links.find(|(_, relation)| relation.contains("rel=\"next\""))?;
    Some(url.split_once('?')?.1)
}
