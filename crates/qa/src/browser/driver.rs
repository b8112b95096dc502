//! A web app's server and its tab, and each action on them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use autoland_model::qa::{Action, Fault, FaultKind, View};
use autoland_model::text::trim_middle;
use serde_json::json;

use super::chromium::{Chromium, Failure};
use super::downloads::{Download, Downloads};
use super::expect::{unmet, unmet_in};
use super::input::Undone;
use super::keys::Key;
use super::path_in;
use super::screen::Screen;
use super::tab::{Tab, unless_refused};
use crate::driver::{Driver, Seen, Stopped};
use crate::server::Server;
use crate::{Session, Site};

const FIX: &str = "install Chromium or Chrome, or set `browser` under [qa] in autoland.toml";
/// How long an expectation may take to come true, and a control to appear.
const EXPECT_LIMIT: Duration = Duration::from_secs(3);
const APPEAR_LIMIT: Duration = Duration::from_secs(1);
/// How long an action that seems to have done nothing is given, as for a debounced handler.
const LATE_LIMIT: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(40);

/// The driver for web apps.
pub(crate) struct Browser {
    site: Site,
    script: String,
    first_page: String,
    patience: Duration,
    tab: Tab,
    version: String,
    server: Option<Server>,
    flow: FlowState,
}

/// What is forgotten between flows.
#[derive(Default)]
struct FlowState {
    view: Option<View>,
    /// What the app logged before its latest restart.
    earlier_log: String,
    /// The paths that it has linked to. Opening one is as good as following the link.
    links: HashSet<String>,
    last_picture: Vec<u8>,
    last_faults: Vec<Fault>,
    /// The page has crashed or hangs, so that only a new tab helps.
    is_dead: bool,
}

/// All that tells whether an action had an effect.
#[derive(PartialEq)]
struct Trace {
    pulse: Vec<i64>,
    url: String,
    requests: u64,
    notes: usize,
}

impl Browser {
    pub(crate) fn open(session: &Session, site: &Site) -> Result<Self> {
        let missing = || Stopped::Machine(format!("a web app needs a browser: {FIX}"));
        let chromium = Chromium::start(session.browser.as_ref().ok_or_else(missing)?, site)?;
        // A page may be as slow as the app's start, since a development server compiles on demand.
        let limit = session.patience.clamp(Duration::from_secs(3), Duration::from_secs(30));
        let mut tab = Tab::new(chromium, Downloads::new(&site.private)?, &site.origin(), limit);
        let version = tab.connect().map_err(|_| {
            Stopped::Machine(format!("the browser does not start: {FIX}\n{}", tab.chromium.log()))
        })?;
        Ok(Self {
            site: site.clone(),
            script: session.app.start.clone(),
            first_page: format!("/{}", session.app.path.trim_start_matches('/')),
            patience: session.patience,
            tab,
            version,
            server: None,
            flow: FlowState::default(),
        })
    }

    /// Does `action`, and says whether it was input that changed nothing.
    fn act(&mut self, action: &Action) -> Result<bool, Undone> {
        let miss = |why: &str| Err(Undone::Miss(why.to_owned()));
        match action {
            Action::Run { .. } | Action::Request { .. } => {
                return miss("a web app is used through its pages: open, click, type or press");
            }
            Action::Open { path } if !path.starts_with('/') || path.starts_with("//") => {
                return miss("only a path of the app can be opened, such as /about");
            }
            Action::Open { path } => self.visit(path)?,
            Action::Restart => self.visit(&self.first_page.clone())?,
            _ if self.flow.is_dead => return miss("the page is dead; open a page or restart"),
            Action::Click { target, times } => {
                let point = self.once_there(|tab| {
                    let screen = tab.screen()?;
                    tab.point_at(&screen, target)
                })?;
                let before = self.trace()?;
                self.tab.click(point, *times)?;
                return Ok(self.stays_at(&before)?);
            }
            Action::Type { target, text } => {
                let before = self.trace()?;
                self.once_there(|tab| {
                    let screen = tab.screen()?;
                    tab.fill(&screen, target, text)
                })?;
                return Ok(self.stays_at(&before)?);
            }
            Action::Press { key, times } => {
                let Some(key) = Key::parse(key) else {
                    return miss(&format!("{key:?} is no key; try Enter, ArrowUp or Control+s"));
                };
                let (before, focus) = (self.trace()?, self.tab.screen()?.focus());
                (0..*times).try_for_each(|_| self.tab.press(&key))?;
                return Ok(self.stays_at(&before)? && self.tab.screen()?.focus() == focus);
            }
            Action::Expect { text, absent } => {
                self.expect(|screen, downloads| unmet(screen, downloads, text, *absent))?
            }
            Action::ExpectIn { target, text, absent } => {
                self.expect(|screen, downloads| {
                    unmet_in(screen, downloads, target, text, *absent)
                })?;
            }
            Action::View { view } => {
                self.flow.view = Some(*view);
                self.tab.set_view(*view)?;
            }
            Action::Screenshot { .. } | Action::Read => {}
        }
        self.tab.settle()?;
        Ok(false)
    }

    fn visit(&mut self, path: &str) -> Result<(), Failure> {
        if std::mem::take(&mut self.flow.is_dead) {
            self.tab.renew(self.flow.view.unwrap_or(View::Usual))?;
        }
        self.tab.watch.traffic.follows_link =
            path == self.first_page || self.flow.links.contains(path);
        self.tab.call("Page.navigate", json!({ "url": self.site.origin() + path })).map(drop)
    }

    /// Tries again for a moment, since a replay is quicker than the tester who recorded it.
    fn once_there<T>(
        &mut self,
        attempt: impl Fn(&mut Tab) -> Result<T, Undone>,
    ) -> Result<T, Undone> {
        let start = Instant::now();
        loop {
            match attempt(&mut self.tab) {
                Err(Undone::Miss(_)) if start.elapsed() < APPEAR_LIMIT => self.tab.listen(POLL)?,
                result => return result,
            }
        }
    }

    /// Waits until `miss` finds nothing wrong.
    fn expect(
        &mut self,
        miss: impl Fn(&Screen, &[Download]) -> Option<String>,
    ) -> Result<(), Undone> {
        let start = Instant::now();
        while let Some(why) = miss(&self.tab.screen()?, self.tab.downloads.kept()) {
            if start.elapsed() >= EXPECT_LIMIT {
                return Err(Undone::Miss(why));
            }
            self.tab.listen(POLL)?;
        }
        Ok(())
    }

    fn trace(&mut self) -> Result<Trace, Failure> {
        let pulse = self.tab.pulse()?;
        let watch = &self.tab.watch;
        Ok(Trace {
            pulse,
            url: watch.url.clone(),
            requests: watch.traffic.count,
            notes: watch.notes.len(),
        })
    }

    /// Lets the page settle, and says whether it is as it was `before`.
    fn stays_at(&mut self, before: &Trace) -> Result<bool, Failure> {
        let start = Instant::now();
        while self.trace()? == *before {
            if start.elapsed() >= LATE_LIMIT {
                return Ok(true);
            }
            self.tab.listen(POLL / 4)?;
        }
        self.tab.settle()?;
        Ok(false)
    }

    /// Does `action`, and gathers all that can be seen afterwards.
    fn observe(&mut self, action: &Action) -> Result<Seen> {
        let mut seen = Seen::default();
        let acted = match self.act(action) {
            Ok(is_unchanged) => Ok(is_unchanged),
            Err(Undone::Miss(why) | Undone::Failed(Failure::Refused(why))) => {
                seen.miss = Some(why);
                Ok(false)
            }
            Err(Undone::Failed(failure)) => Err(failure),
        };
        match acted.and_then(|is_unchanged| self.look(&mut seen, is_unchanged)) {
            Ok(()) => {}
            Err(Failure::Gone) => return Err(self.broken(&Failure::Gone)),
            Err(Failure::Refused(why)) => {
                seen.miss = Some(format!("the page cannot be read: {why}"))
            }
            Err(failure @ (Failure::Hangs | Failure::Crashed)) => {
                self.flow.is_dead = true;
                seen.faults.push(Fault { kind: FaultKind::Crash, what: failure.to_string() });
                if action.is_expectation() {
                    seen.miss = Some(failure.to_string());
                }
            }
        }
        let watch = &mut self.tab.watch;
        let notes: String = watch.notes.drain(..).map(|note| format!("Note: {note}.\n")).collect();
        seen.text.insert_str(0, &notes);
        seen.address = path_in(&watch.origin, &watch.url).unwrap_or(&watch.url).to_owned();
        seen.code = watch
            .traffic
            .status
            .filter(|_| matches!(action, Action::Open { .. }) && seen.miss.is_none());
        seen.links.append(&mut watch.popup_paths);
        self.flow.links.extend(seen.links.iter().cloned());
        seen.faults.extend(watch.take_faults());
        seen.faults.extend(self.server.as_mut().and_then(Server::crash));
        seen.faults.sort();
        seen.faults.dedup();
        Ok(seen)
    }

    fn look(&mut self, seen: &mut Seen, is_unchanged: bool) -> Result<(), Failure> {
        if self.flow.is_dead {
            return Ok(());
        }
        let look = self.tab.look(&self.flow.last_faults)?;
        if is_unchanged && (!look.screen.paints || look.picture == self.flow.last_picture) {
            self.tab.watch.notes.push("nothing changed".to_owned());
        }
        let origin = &self.tab.watch.origin;
        seen.links = look
            .screen
            .links
            .iter()
            .filter_map(|url| path_in(origin, url))
            .map(Into::into)
            .collect();
        let downloads = self.tab.downloads.kept().iter().map(Download::describe);
        seen.text = downloads.fold(look.screen.describe(), |text, it| format!("{text}\n{it}"));
        seen.faults.clone_from(&look.faults);
        self.flow.last_faults = look.faults;
        seen.picture = Some(look.picture.clone());
        self.flow.last_picture = look.picture;
        Ok(())
    }

    fn restart(&mut self) -> Result<Seen> {
        // A page that stayed open would complain of the server's absence.
        if !self.flow.is_dead {
            let left = self.tab.call("Page.navigate", json!({ "url": "about:blank" }));
            self.flow.is_dead = unless_refused(left).and_then(|_| self.tab.settle()).is_err();
        }
        let crash = self.server.as_mut().and_then(Server::crash);
        self.flow.earlier_log = self.log();
        self.server = None;
        let mut seen = match self.start_server().map_err(Error::downcast::<Stopped>) {
            Ok(()) => self.observe(&Action::Restart)?,
            // It started before, so this is a fault of the flow and no trouble for the session.
            Err(Ok(Stopped::App(why))) => {
                let what = "the app does not start again with its data".to_owned();
                let faults = vec![Fault { kind: FaultKind::Crash, what }];
                Seen { miss: Some(why), faults, ..Seen::default() }
            }
            Err(Ok(stopped)) => return Err(stopped.into()),
            Err(Err(error)) => return Err(error),
        };
        seen.faults.extend(crash);
        Ok(seen)
    }

    fn start_server(&mut self) -> Result<()> {
        self.server = Some(Server::start(&self.site, &self.script, Some(self.patience))?);
        Ok(())
    }

    fn broken(&self, failure: &Failure) -> Error {
        Stopped::Machine(format!("the browser failed: {failure}\n{}", self.tab.chromium.log()))
            .into()
    }
}

impl Driver for Browser {
    fn device(&self) -> String {
        self.version.clone()
    }

    fn views(&self) -> &[View] {
        &[View::Dark, View::Narrow, View::Landscape]
    }

    fn start(&mut self) -> Result<Seen> {
        self.stop();
        self.flow = FlowState::default();
        let (site, script, patience) = (&self.site, &self.script, self.patience);
        let (server, tab) = std::thread::scope(|scope| {
            let tab = scope.spawn(|| self.tab.renew(View::Usual));
            (Server::start(site, script, Some(patience)), tab.join())
        });
        self.server = Some(server?);
        let tab = tab.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        tab.map_err(|failure| self.broken(&failure))?;
        self.observe(&Action::Open { path: self.first_page.clone() })
            .map(|seen| Seen { code: None, ..seen })
    }

    fn stop(&mut self) {
        // A browser that has gone is reported by the next start.
        let _ = self.tab.forget();
        self.server = None;
    }

    fn perform(&mut self, action: &Action) -> Result<Seen> {
        match action {
            Action::Restart => self.restart(),
            _ => self.observe(action),
        }
    }

    fn log(&self) -> String {
        let latest = self.server.as_ref().map(Server::log).unwrap_or_default();
        let log = trim_middle(&[self.flow.earlier_log.as_str(), &latest].concat(), 32 * 1024);
        if log.is_empty() { log } else { log + "\n" }
    }
}
