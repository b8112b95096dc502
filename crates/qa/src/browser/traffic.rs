//! A page's requests: which are worth waiting for, and which have failed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use autoland_model::qa::{Fault, FaultKind};
use serde_json::Value;

use super::stable::fault;
use super::{path_in, text};

/// An answer that has paused for this long is a stream, or a body that the page never reads.
const PAUSE: Duration = Duration::from_millis(100);
/// Failures that the page chose, or that repeat what a status has said.
const HARMLESS: &[&str] = &[
    "net::ERR_ABORTED",
    "net::ERR_BLOCKED_BY_CLIENT",
    "net::ERR_BLOCKED_BY_ORB",
    "net::ERR_CACHE_MISS",
    "net::ERR_HTTP_RESPONSE_CODE_FAILURE",
];
/// The kinds of request whose 404 means that a part of the page is missing.
const PARTS: &[&str] = &["Document", "Font", "Image", "Manifest", "Media", "Script", "Stylesheet"];

#[derive(Default)]
pub(super) struct Traffic {
    /// How many requests have begun.
    pub(super) count: u64,
    /// The status of the page's own document.
    pub(super) status: Option<i32>,
    /// Whether the app offered the page that is loading, so that a 404 is a broken link.
    pub(super) follows_link: bool,
    open: HashMap<String, Request>,
    /// Addresses that have outlasted a wait, as a long poll does.
    long_lived: HashSet<String>,
}

struct Request {
    method: String,
    /// Without the query.
    url: String,
    loader: String,
    is_page: bool,
    is_awaited: bool,
    /// When the latest part of the answer came.
    heard: Option<Instant>,
}

impl Traffic {
    /// Takes in an event of the `Network` domain. `page` is the id of the top frame.
    pub(super) fn note(
        &mut self,
        event: &str,
        params: &Value,
        origin: &str,
        page: &str,
    ) -> Option<Fault> {
        let (id, kind) = (text(&params["requestId"]), text(&params["type"]));
        let failed = |request: &Request, how: &str| {
            let place = path_in(origin, &request.url).unwrap_or(&request.url);
            fault(FaultKind::FailedRequest, &format!("{} {place} {how}", request.method))
        };
        match event {
            "requestWillBeSent" => self.begin(params, page),
            "dataReceived" => self.open.get_mut(id)?.heard = Some(Instant::now()),
            "loadingFinished" => drop(self.open.remove(id)),
            "responseReceived" => {
                let request = self.open.get_mut(id)?;
                let status = params["response"]["status"].as_i64()? as i32;
                request.heard = Some(Instant::now());
                request.is_awaited &= params["response"]["mimeType"] != "text/event-stream";
                if request.is_page {
                    self.status = Some(status);
                }
                let must_exist =
                    if request.is_page { self.follows_link } else { PARTS.contains(&kind) };
                if status >= 500 || status == 404 && must_exist {
                    return Some(failed(request, &format!("answered {status}")));
                }
            }
            "loadingFailed" => {
                let (request, error) = (self.open.remove(id)?, text(&params["errorText"]));
                // A server may end a stream in any way, and the browser connects again.
                let is_harmless = params["canceled"] == true
                    || HARMLESS.contains(&error)
                    || kind == "EventSource" && request.heard.is_some();
                if !is_harmless && path_in(origin, &request.url).is_some() {
                    return Some(failed(&request, "failed on the network"));
                }
            }
            _ => {}
        }
        None
    }

    fn begin(&mut self, params: &Value, page: &str) {
        let url = text(&params["request"]["url"]).split('?').next().unwrap_or_default();
        if !url.starts_with("http") || url.ends_with("/favicon.ico") {
            return;
        }
        let (kind, loader) = (text(&params["type"]), text(&params["loaderId"]));
        // A worker's script has no loader, and its end is reported to the worker.
        let ends_soon = !["EventSource", "Media", "Ping"].contains(&kind) && !loader.is_empty();
        let request = Request {
            method: text(&params["request"]["method"]).to_owned(),
            url: url.to_owned(),
            loader: loader.to_owned(),
            is_page: kind == "Document" && params["frameId"] == page,
            is_awaited: ends_soon && !self.long_lived.contains(url),
            heard: None,
        };
        self.count += 1;
        self.open.insert(text(&params["requestId"]).to_owned(), request);
    }

    /// Forgets what earlier pages asked for, now that `loader` has brought a new one.
    pub(super) fn turn_page(&mut self, loader: &str) {
        self.open.retain(|_, request| request.loader == loader);
    }

    pub(super) fn is_busy(&self) -> bool {
        let is_active = |request: &Request| request.heard.is_none_or(|at| at.elapsed() < PAUSE);
        self.open.values().any(|request| request.is_awaited && is_active(request))
    }

    /// Stops waiting for the requests that are still open, now and when they are made again.
    pub(super) fn give_up(&mut self) {
        for request in self.open.values_mut().filter(|request| request.is_awaited) {
            request.is_awaited = false;
            self.long_lived.insert(request.url.clone());
        }
    }
}
