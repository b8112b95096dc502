//! What Chromium's events say about the page, and the answers that some of them need.

use std::collections::HashSet;

use autoland_model::qa::{Fault, FaultKind};
use autoland_model::text::one_line;
use serde_json::{Value, json};

use super::stable::fault;
use super::traffic::Traffic;
use super::{path_in, text};

/// How many faults and notes one action can bring. A loop can raise errors without end.
const MOST_KEPT: usize = 20;

/// A command that an event calls for.
pub(super) type Reply = (&'static str, Value);

#[derive(Default)]
pub(super) struct Watch {
    pub(super) origin: String,
    /// The id of the tab, which is also that of its top frame.
    pub(super) page: String,
    pub(super) url: String,
    pub(super) traffic: Traffic,
    /// The frames that are loading.
    pub(super) loading: HashSet<String>,
    pub(super) has_crashed: bool,
    /// What a user would have noticed, but no picture shows.
    pub(super) notes: Vec<String>,
    /// The app's own pages that it opened in new tabs.
    pub(super) popup_paths: Vec<String>,
    /// Each with its exception's id, if it is one.
    faults: Vec<(Option<i64>, Fault)>,
    popups: HashSet<String>,
    /// The script contexts of other sites' frames, whose errors are not the app's.
    foreign: HashSet<i64>,
}

impl Watch {
    pub(super) fn new(origin: &str) -> Self {
        Self { origin: origin.to_owned(), ..Self::default() }
    }

    pub(super) fn take_faults(&mut self) -> Vec<Fault> {
        self.faults.drain(..).map(|(_, fault)| fault).collect()
    }

    /// Takes in an event of the browser as a whole.
    pub(super) fn note_browser(&mut self, method: &str, params: &Value) -> Option<Reply> {
        match method {
            "Target.targetCreated" if params["targetInfo"]["openerId"].is_string() => {
                let id = text(&params["targetInfo"]["targetId"]);
                self.popups.insert(id.to_owned());
                Some(("Target.closeTarget", json!({ "targetId": id })))
            }
            "Fetch.requestPaused" => {
                let (frame, url) = (text(&params["frameId"]), text(&params["request"]["url"]));
                let leaves = frame == self.page && path_in(&self.origin, url).is_none();
                if leaves {
                    self.tell_of_leaving(url);
                }
                let id = &params["requestId"];
                Some(if leaves || self.popups.contains(frame) {
                    // Of all reasons, only this one leaves the old page in place.
                    ("Fetch.failRequest", json!({ "requestId": id, "errorReason": "Aborted" }))
                } else {
                    ("Fetch.continueRequest", json!({ "requestId": id }))
                })
            }
            "Browser.downloadWillBegin" => {
                let name = text(&params["suggestedFilename"]);
                self.tell(&format!("the app offered the download {name:?}"));
                None
            }
            _ => None,
        }
    }

    /// Takes in an event of the page.
    pub(super) fn note_page(&mut self, method: &str, params: &Value) -> Option<Reply> {
        let (frame, url) = (text(&params["frameId"]), text(&params["url"]));
        match method {
            "Inspector.targetCrashed" => self.has_crashed = true,
            "Page.frameStartedLoading" => drop(self.loading.insert(frame.to_owned())),
            "Page.frameStoppedLoading" | "Page.frameDetached" => drop(self.loading.remove(frame)),
            "Page.navigatedWithinDocument" if frame == self.page => url.clone_into(&mut self.url),
            "Page.frameNavigated" if params["frame"]["id"] == *self.page => {
                let frame = &params["frame"];
                let url = frame["unreachableUrl"].as_str().unwrap_or(text(&frame["url"]));
                self.url = [url, text(&frame["urlFragment"])].concat();
                self.loading.retain(|id| *id == self.page);
                self.traffic.turn_page(text(&frame["loaderId"]));
            }
            "Page.frameRequestedNavigation" if frame == self.page => {
                self.traffic.follows_link = params["reason"] == "anchorClick";
                if ["mailto:", "tel:", "sms:"].iter().any(|scheme| url.starts_with(scheme)) {
                    self.tell_of_leaving(url);
                }
            }
            "Page.windowOpen" => {
                let path = path_in(&self.origin, url);
                self.popup_paths.extend(path.map(str::to_owned));
                let way = if path.is_some() { "; `open` goes there" } else { "" };
                self.tell(&format!("a new tab for {} was closed again{way}", path.unwrap_or(url)));
            }
            "Page.fileChooserOpened" => self.tell("a file chooser opened, and no file was chosen"),
            "Page.javascriptDialogOpening" => {
                let (kind, message) = (text(&params["type"]), text(&params["message"]));
                self.tell(&format!("the {kind} dialog {message:?} was accepted"));
                let answer =
                    json!({ "accept": true, "promptText": text(&params["defaultPrompt"]) });
                return Some(("Page.handleJavaScriptDialog", answer));
            }
            _ => match method.split_once('.')? {
                ("Runtime", event) => self.note_script(event, params)?,
                ("Network", event) => {
                    let fault = self.traffic.note(event, params, &self.origin, &self.page)?;
                    self.keep(None, fault);
                }
                _ => {}
            },
        }
        None
    }

    fn note_script(&mut self, event: &str, params: &Value) -> Option<()> {
        let details = &params["exceptionDetails"];
        let context =
            params["executionContextId"].as_i64().or(details["executionContextId"].as_i64());
        if context.is_some_and(|id| self.foreign.contains(&id)) {
            return None;
        }
        match event {
            "executionContextsCleared" => self.foreign.clear(),
            "executionContextCreated" => {
                let origin = text(&params["context"]["origin"]);
                if origin.starts_with("http") && origin != self.origin {
                    self.foreign.insert(params["context"]["id"].as_i64()?);
                }
            }
            "consoleAPICalled" if params["type"] == "error" => {
                let what = format!("console.error: {}", logged(params["args"].as_array()?).trim());
                self.keep(None, fault(FaultKind::ConsoleError, &what));
            }
            "exceptionThrown" => {
                let what = format!("{} {}", text(&details["text"]), shown(&details["exception"]));
                self.keep(details["exceptionId"].as_i64(), fault(FaultKind::ConsoleError, &what));
            }
            // A rejection that was handled after all.
            "exceptionRevoked" => {
                let revoked = params["exceptionId"].as_i64()?;
                self.faults.retain(|(id, _)| *id != Some(revoked));
            }
            _ => {}
        }
        Some(())
    }

    fn keep(&mut self, id: Option<i64>, fault: Fault) {
        if self.faults.len() < MOST_KEPT && self.faults.iter().all(|(_, known)| *known != fault) {
            self.faults.push((id, fault));
        }
    }

    fn tell_of_leaving(&mut self, url: &str) {
        self.tell(&format!("this leads out of the app, and was not followed: {url}"));
    }

    fn tell(&mut self, note: &str) {
        let note = one_line(note, 300);
        if self.notes.len() < MOST_KEPT && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// A console call's arguments, with its placeholders filled.
fn logged(arguments: &[Value]) -> String {
    let mut arguments = arguments.iter().map(shown);
    let format = arguments.next().unwrap_or_default();
    let mut pieces = format.split('%');
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .strip_prefix(['s', 'd', 'i', 'f', 'o', 'O', 'c'])
            .and_then(|rest| Some((arguments.next()?, rest)))
        {
            Some((_style, rest)) if piece.starts_with('c') => line.push_str(rest),
            Some((argument, rest)) => line.extend([&argument, rest]),
            None => line.extend(["%", piece]),
        }
    }
    arguments.fold(line, |line, argument| format!("{line} {argument}"))
}

/// One of the page's values, as the console shows it.
fn shown(object: &Value) -> String {
    match &object["value"] {
        Value::String(text) => text.clone(),
        Value::Null => text(&object["description"]).to_owned(),
        value => value.to_string(),
    }
}
