//! The one tab that shows the app.

use std::time::{Duration, Instant};

use autoland_model::qa::View;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::chromium::{Chromium, Failure};
use super::downloads::Downloads;
use super::text;
use super::watch::Watch;

/// How long the browser may take over what no page has a part in, such as its own start.
const BROWSER_PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Tab {
    pub(super) chromium: Chromium,
    pub(super) watch: Watch,
    pub(super) downloads: Downloads,
    /// How long the page may leave a command unanswered.
    patience: Duration,
    /// The browser context, which holds cookies and storage.
    context: Option<String>,
    session: String,
}

impl Tab {
    /// It can be used after [`Self::connect`] and [`Self::renew`].
    pub(super) fn new(
        chromium: Chromium,
        downloads: Downloads,
        origin: &str,
        patience: Duration,
    ) -> Self {
        let watch = Watch::new(origin);
        Self { chromium, watch, downloads, patience, context: None, session: String::new() }
    }

    /// Waits for the browser, and returns its name and version.
    pub(super) fn connect(&mut self) -> Result<String, Failure> {
        self.call_browser("Target.setDiscoverTargets", json!({ "discover": true }))?;
        // For the whole browser, so that a popup's first request is caught too.
        self.call_browser("Fetch.enable", json!({ "patterns": [{ "resourceType": "Document" }] }))?;
        let version = self.call_browser("Browser.getVersion", json!({}))?;
        Ok(text(&version["product"]).replace('/', " "))
    }

    /// Closes the tab, and forgets all that the app has stored in the browser.
    pub(super) fn forget(&mut self) -> Result<(), Failure> {
        self.leave();
        let Some(context) = self.context.take() else { return Ok(()) };
        let params = json!({ "browserContextId": context });
        let disposed = self.call_browser("Target.disposeBrowserContext", params);
        self.downloads.forget();
        disposed.map(drop)
    }

    /// Puts an empty tab in this one's place, with the same cookies and storage.
    pub(super) fn renew(&mut self, view: View) -> Result<(), Failure> {
        let old = self.leave();
        let context = match self.context.clone() {
            Some(context) => context,
            None => self.new_context()?,
        };
        let params = json!({ "url": "about:blank", "browserContextId": context });
        let page = self.call_browser("Target.createTarget", params)?["targetId"].take();
        if !old.is_empty() {
            self.chromium.post(None, "Target.closeTarget", json!({ "targetId": old }))?;
        }
        let params = json!({ "targetId": page, "flatten": true });
        self.session =
            text(&self.call_browser("Target.attachToTarget", params)?["sessionId"]).into();
        self.watch.page = text(&page).to_owned();
        let session = self.session.clone();
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Network.enable", json!({})),
            ("Inspector.enable", json!({})),
            ("Page.setInterceptFileChooserDialog", json!({ "enabled": true })),
            ("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })),
            ("Emulation.setLocaleOverride", json!({ "locale": "en-US" })),
            ("Emulation.setTimezoneOverride", json!({ "timezoneId": "UTC" })),
        ] {
            let id = self.chromium.post(Some(&session), method, params)?;
            self.answer(id, BROWSER_PATIENCE)?;
        }
        self.set_view(view)
    }

    /// Stops listening to the tab, and returns its id.
    fn leave(&mut self) -> String {
        self.session.clear();
        let fresh = Watch::new(&self.watch.origin);
        std::mem::replace(&mut self.watch, fresh).page
    }

    fn new_context(&mut self) -> Result<String, Failure> {
        let made = self.call_browser("Target.createBrowserContext", json!({}))?;
        let id = text(&made["browserContextId"]);
        let params = json!({
            "browserContextId": id, "behavior": "allowAndName", "eventsEnabled": true,
            "downloadPath": self.downloads.folder().to_string_lossy(),
        });
        self.call_browser("Browser.setDownloadBehavior", params)?;
        // Without this, every copy button would raise an error that no user sees.
        let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
        let params = json!({ "browserContextId": id, "origin": self.watch.origin, "permissions": permissions });
        unless_refused(self.call_browser("Browser.grantPermissions", params))?;
        Ok(self.context.insert(id.to_owned()).clone())
    }

    pub(super) fn set_view(&mut self, view: View) -> Result<(), Failure> {
        let (width, height) = match view {
            View::Usual | View::Dark => (1280, 800),
            View::Narrow => (375, 667),
            View::Landscape => (667, 375),
        };
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        let scheme = if view == View::Dark { "dark" } else { "light" };
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.call("Emulation.setDeviceMetricsOverride", size)?;
        self.call("Emulation.setEmulatedMedia", media).map(drop)
    }

    pub(super) fn stop_download(&mut self, id: &str) -> Result<(), Failure> {
        let params = json!({ "guid": id, "browserContextId": self.context });
        self.chromium.post(None, "Browser.cancelDownload", params).map(drop)
    }

    /// A PNG of what is in view.
    pub(super) fn picture(&mut self) -> Result<Vec<u8>, Failure> {
        let shot = self.call("Page.captureScreenshot", json!({ "format": "png" }))?;
        STANDARD.decode(text(&shot["data"])).map_err(|error| Failure::Refused(error.to_string()))
    }

    /// Gives the page a command, and waits for its answer.
    pub(super) fn call(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let id = self.chromium.post(Some(&self.session), method, params)?;
        self.answer(id, self.patience)
    }

    fn call_browser(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let id = self.chromium.post(None, method, params)?;
        self.answer(id, BROWSER_PATIENCE)
    }

    /// Attends to events for `time`.
    pub(super) fn listen(&mut self, time: Duration) -> Result<(), Failure> {
        let deadline = Instant::now() + time;
        while let Some(message) = self.chromium.receive(deadline)? {
            self.attend(&message)?;
        }
        Ok(())
    }

    fn answer(&mut self, id: u64, patience: Duration) -> Result<Value, Failure> {
        let deadline = Instant::now() + patience;
        while let Some(mut message) = self.chromium.receive(deadline)? {
            if message["id"] == id {
                return match message["error"]["message"].as_str() {
                    Some(why) => Err(Failure::Refused(why.to_owned())),
                    None => Ok(message["result"].take()),
                };
            }
            self.attend(&message)?;
        }
        Err(Failure::Hangs)
    }

    fn attend(&mut self, message: &Value) -> Result<(), Failure> {
        let (method, params) = (text(&message["method"]), &message["params"]);
        let session = message["sessionId"].as_str();
        if let Some(id) = self.downloads.note(method, params) {
            self.stop_download(&id)?;
        }
        let reply = match session {
            None => self.watch.note_browser(method, params),
            Some(session) if session == self.session => self.watch.note_page(method, params),
            Some(_) => None,
        };
        if let Some((method, params)) = reply {
            self.chromium.post(session, method, params)?;
        }
        if self.watch.has_crashed { Err(Failure::Crashed) } else { Ok(()) }
    }
}

/// `None` for a refusal, which is to be expected while frames come and go.
pub(super) fn unless_refused<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(Failure::Refused(_)) => Ok(None),
        result => result.map(Some),
    }
}
