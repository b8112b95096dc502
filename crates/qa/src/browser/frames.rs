//! Runs the functions of `page/` in the tab's frames, in a world that the page cannot touch.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::chromium::Failure;
use super::tab::{Tab, unless_refused};
use super::text;

const SCRIPT: &str = concat!(
    include_str!("page/tree.js"),
    include_str!("page/survey.js"),
    include_str!("page/handle.js"),
    include_str!("page/motion.js"),
    include_str!("page/clipped.js"),
    include_str!("page/covered.js"),
    include_str!("page/reach.js"),
);
const MOST_FRAMES: usize = 20;

/// How long a page must stay the same to have settled.
const QUIET: Duration = Duration::from_millis(40);
/// The longest waits for a page that keeps changing, for its requests, and for its load.
const RESTLESS_LIMIT: Duration = Duration::from_millis(600);
const REQUEST_LIMIT: Duration = Duration::from_secs(3);
const LOAD_LIMIT: Duration = Duration::from_secs(10);

/// A place in a frame's viewport, in CSS pixels.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

/// A document that is shown: the page, or an iframe in it.
#[derive(Clone)]
pub(super) struct Frame {
    /// The id of our world in it.
    world: i64,
    /// For an iframe: its element, in the frame around it.
    owner: Option<(Box<Frame>, Value)>,
    /// Whether it shows another site.
    pub(super) is_foreign: bool,
}

impl Tab {
    /// The page and its visible iframes, outermost first. None while the page is being replaced.
    pub(super) fn frames(&mut self) -> Result<Vec<Frame>, Failure> {
        let mut frames = Vec::new();
        if let Some(answer) = unless_refused(self.call("Page.getFrameTree", json!({})))? {
            unless_refused(self.gather(&answer["frameTree"], None, &mut frames))?;
        }
        Ok(frames)
    }

    fn gather(
        &mut self,
        tree: &Value,
        parent: Option<&Frame>,
        frames: &mut Vec<Frame>,
    ) -> Result<(), Failure> {
        let id = &tree["frame"]["id"];
        let mut owner = None;
        if let Some(parent) = parent {
            let node =
                self.call("DOM.getFrameOwner", json!({ "frameId": id }))?["backendNodeId"].take();
            let params = json!({ "backendNodeId": node, "executionContextId": parent.world });
            let object = self.call("DOM.resolveNode", params)?;
            let element = json!({ "objectId": object["object"]["objectId"] });
            if self.invoke::<Option<Point>>(parent, "frameCorner", vec![element.clone()])?.is_none()
            {
                return Ok(());
            }
            owner = Some((Box::new(parent.clone()), element));
        }
        let params = json!({ "frameId": id, "worldName": "autoland" });
        let world = self.call("Page.createIsolatedWorld", params)?["executionContextId"].as_i64();
        let url = text(&tree["frame"]["url"]);
        let is_foreign =
            url.starts_with("http") && super::path_in(&self.watch.origin, url).is_none();
        // Chromium's page for a frame that did not load is none of the app's words.
        let Some(world) = world.filter(|_| parent.is_none() || !url.starts_with("chrome-error:"))
        else {
            return Ok(());
        };
        let frame = Frame { world, owner, is_foreign };
        frames.push(frame.clone());
        for child in tree["childFrames"].as_array().into_iter().flatten() {
            if frames.len() < MOST_FRAMES {
                unless_refused(self.gather(child, Some(&frame), frames))?;
            }
        }
        Ok(())
    }

    /// Calls the script's `function` in `frame`.
    pub(super) fn run<T: DeserializeOwned>(
        &mut self,
        frame: &Frame,
        function: &'static str,
        arguments: &[Value],
    ) -> Result<T, Failure> {
        self.invoke(frame, function, arguments.iter().map(|it| json!({ "value": it })).collect())
    }

    /// Calls `function` in each of `frames` that is still there.
    pub(super) fn run_in_each<T: DeserializeOwned>(
        &mut self,
        frames: &[Frame],
        function: &'static str,
    ) -> Result<Vec<T>, Failure> {
        let results = frames.iter().map(|frame| unless_refused(self.run(frame, function, &[])));
        results.filter_map(Result::transpose).collect()
    }

    fn invoke<T: DeserializeOwned>(
        &mut self,
        frame: &Frame,
        function: &'static str,
        arguments: Vec<Value>,
    ) -> Result<T, Failure> {
        let declaration = format!("function (...all) {{\n{SCRIPT}\nreturn {function}(...all); }}");
        let params = json!({
            "functionDeclaration": declaration,
            "executionContextId": frame.world,
            "arguments": arguments,
            "returnByValue": true,
        });
        let mut answer = self.call("Runtime.callFunctionOn", params)?;
        if let Some(thrown) = answer["exceptionDetails"]["exception"]["description"].as_str() {
            return Err(Failure::Refused(thrown.to_owned()));
        }
        serde_json::from_value(answer["result"]["value"].take())
            .map_err(|error| Failure::Refused(format!("{function}: {error}")))
    }

    /// Where `point` of `frame` is in the tab.
    pub(super) fn in_tab(&mut self, frame: &Frame, point: Point) -> Result<Point, Failure> {
        let Some((parent, element)) = &frame.owner else { return Ok(point) };
        let corner: Option<Point> = self.invoke(parent, "frameCorner", vec![element.clone()])?;
        let corner = corner.unwrap_or_default();
        self.in_tab(parent, Point { x: corner.x + point.x, y: corner.y + point.y })
    }

    /// A digest of each frame's content. Taking it also ends their short animations.
    pub(super) fn pulse(&mut self) -> Result<Vec<i64>, Failure> {
        let frames = self.frames()?;
        self.run_in_each(&frames, "pulse")
    }

    /// Waits until the page has loaded, has its answers and has stopped changing.
    pub(super) fn settle(&mut self) -> Result<Vec<i64>, Failure> {
        let start = Instant::now();
        let mut pulse = self.pulse()?;
        let (mut changed, mut busy) = (Instant::now(), Instant::now());
        loop {
            self.listen(QUIET / 2)?;
            let latest = self.pulse()?;
            if latest != pulse || latest.is_empty() {
                (pulse, changed) = (latest, Instant::now());
            }
            let is_loading = !self.watch.loading.is_empty();
            if is_loading || self.watch.traffic.is_busy() || self.downloads.is_busy() {
                (changed, busy) = (Instant::now(), Instant::now());
            }
            if changed.elapsed() >= QUIET || busy.elapsed() >= RESTLESS_LIMIT {
                return Ok(pulse);
            }
            if start.elapsed() >= if is_loading { LOAD_LIMIT } else { REQUEST_LIMIT } {
                self.watch.loading.clear();
                self.watch.traffic.give_up();
                // Nobody watches their size between two actions.
                self.downloads.cut_short().iter().try_for_each(|id| self.stop_download(id))?;
                return Ok(pulse);
            }
        }
    }
}
