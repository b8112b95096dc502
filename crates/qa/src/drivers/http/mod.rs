//! An app that is used by sending it requests.

mod cookies;
mod exchange;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_model::qa::{Action, App, Fault, FaultKind};
use autoland_model::text::one_line;

use self::exchange::{Client, Failure, Request, Response};
use super::paint;
use super::wording::{brief, log_end, unmet, unsuited};
use crate::driver::{Driver, Seen};
use crate::server::Server;
use crate::{Session, Site};

const MAX_REDIRECTS: usize = 5;
/// How long a server that has hung up may take to die of it.
const LAST_BREATH: Duration = Duration::from_millis(500);
/// The proper answer to a method that a server does not have.
const NOT_IMPLEMENTED: u16 = 501;

pub(super) struct Http {
    app: App,
    site: Site,
    patience: Duration,
    client: Client,
    server: Option<Server>,
    is_alive: bool,
    /// What the app logged before it was restarted.
    earlier_log: String,
    /// The latest request, and its response if it got one.
    latest: Option<(Request, Option<Response>)>,
    /// Those that no action has reported yet.
    faults: Vec<Fault>,
}

impl Http {
    pub(super) fn new(session: &Session, site: &Site) -> Self {
        Self {
            app: session.app.clone(),
            site: site.clone(),
            patience: session.patience,
            client: Client::new(site, session.patience),
            server: None,
            is_alive: false,
            earlier_log: String::new(),
            latest: None,
            faults: Vec::new(),
        }
    }

    fn launch(&mut self) -> Result<Option<String>> {
        self.stop();
        self.server = Some(Server::start(&self.site, &self.app.start, Some(self.patience))?);
        self.is_alive = true;
        Ok(self.open(&format!("/{}", self.app.path.trim_start_matches('/'))))
    }

    /// Gets `path`, and follows redirects for as long as they stay within the app.
    fn open(&mut self, path: &str) -> Option<String> {
        let mut path = path.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            if let Some(miss) = self.send("GET", &path, &[], "") {
                return Some(miss);
            }
            path = self.client.own_path(self.response()?.redirect()?)?;
        }
        None
    }

    /// Sends a request, and returns the miss if it cannot be sent.
    fn send(&mut self, method: &str, path: &str, headers: &[String], body: &str) -> Option<String> {
        self.notice_death(Duration::ZERO);
        if !self.is_alive {
            return Some("the app is not running; use `restart`".into());
        }
        let Some(path) = self.client.own_path(path) else {
            return Some("only the app's own paths can be asked for, such as /items".into());
        };
        let request = Request {
            method: method.to_uppercase(),
            path,
            headers: headers.into(),
            body: body.into(),
        };
        let (response, problem) = match self.client.send(&request) {
            Err(Failure::Unsendable(why)) => return Some(why),
            Err(Failure::Unanswered) => {
                self.notice_death(LAST_BREATH);
                (None, self.is_alive.then(|| "got no whole answer".to_owned()))
            }
            Ok(response) => {
                let status = response.status;
                let is_failure = status.is_server_error() && status != NOT_IMPLEMENTED;
                (Some(response), is_failure.then(|| format!("answered {}", status.as_u16())))
            }
        };
        if let Some(problem) = problem {
            let route = one_line(request.route(), 120);
            let what = format!("{} {route} {problem}", request.method);
            self.faults.push(Fault { kind: FaultKind::FailedRequest, what });
        }
        self.latest = Some((request, response));
        None
    }

    fn notice_death(&mut self, within: Duration) {
        let deadline = Instant::now() + within;
        loop {
            if let Some(fault) = self.server.as_mut().and_then(Server::crash) {
                self.faults.push(fault);
                self.is_alive = false;
            }
            if !self.is_alive || Instant::now() >= deadline {
                return;
            }
            thread::sleep(LAST_BREATH / 50);
        }
    }

    fn response(&self) -> Option<&Response> {
        self.latest.as_ref()?.1.as_ref()
    }

    fn look(&mut self, miss: Option<String>) -> Result<Seen> {
        self.notice_death(Duration::ZERO);
        let answer = self.response().map_or("(no answer)".into(), Response::to_string);
        let request = self.latest.as_ref().map(|(request, _)| request);
        let asked = request.map(Request::to_string).unwrap_or_default();
        // The port differs from run to run, and a picture must not.
        let exchange = format!("{asked}\n\n{answer}").replace(&self.site.origin(), "$APP_URL");
        Ok(Seen {
            address: request.map(|request| request.path.clone()).unwrap_or_default(),
            text: brief(&answer),
            links: Vec::new(),
            picture: Some(paint::text(&exchange)?),
            miss,
            code: self.response().map(|response| response.status.as_u16().into()),
            faults: std::mem::take(&mut self.faults),
        })
    }
}

impl Driver for Http {
    fn device(&self) -> String {
        "HTTP client".into()
    }

    fn start(&mut self) -> Result<Seen> {
        self.stop();
        self.client = Client::new(&self.site, self.patience);
        self.earlier_log.clear();
        self.faults.clear();
        self.latest = None;
        let miss = self.launch()?;
        self.look(miss)
    }

    fn stop(&mut self) {
        self.earlier_log = self.log();
        self.server = None;
        self.is_alive = false;
    }

    fn perform(&mut self, action: &Action) -> Result<Seen> {
        let miss = match action {
            Action::Open { path } => self.open(path),
            Action::Request { method, path, headers, body } => {
                self.send(method, path, headers, body)
            }
            Action::Expect { text, absent } => match self.response() {
                Some(response) => unmet(&response.to_string(), &response.spelt(text), *absent),
                None => Some("the latest request got no answer".into()),
            },
            Action::Restart => self.launch()?,
            Action::Read | Action::Screenshot { .. } => None,
            Action::Click { .. }
            | Action::Type { .. }
            | Action::Press { .. }
            | Action::Run { .. }
            | Action::ExpectIn { .. }
            | Action::View { .. } => {
                let actions = "request, open, expect, screenshot, restart and read";
                Some(unsuited(action, "an HTTP service", actions))
            }
        };
        self.look(miss)
    }

    fn log(&self) -> String {
        let latest = self.server.as_ref().map(Server::log).unwrap_or_default();
        log_end(&format!("{}{latest}", self.earlier_log)).to_owned()
    }
}
