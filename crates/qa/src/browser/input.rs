//! The mouse and the keyboard.

use serde::Deserialize;
use serde_json::json;

use super::chromium::Failure;
use super::frames::{Frame, Point};
use super::keys::Key;
use super::screen::{Fit, Screen, numbered};
use super::tab::Tab;

/// Longer text is put in at once, as by pasting.
const MOST_KEYSTROKES: usize = 120;

/// Why an action was not done.
pub(super) enum Undone {
    /// The page does not allow it, as this says.
    Miss(String),
    Failed(Failure),
}

impl From<Failure> for Undone {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// What `aim` in `page/handle.js` answers.
#[derive(Deserialize)]
struct Aim {
    point: Point,
    /// What lies on top of the control there.
    cover: Option<String>,
}

/// What `prepare` in `page/handle.js` answers.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Field {
    /// It has the focus, and all that is in it is selected.
    Ready {
        multiline: bool,
    },
    /// It takes no keys, and has been given its value.
    Set,
    Refused(String),
}

impl Tab {
    /// Scrolls `target` into view, and moves the mouse to its centre.
    pub(super) fn point_at(&mut self, screen: &Screen, target: &str) -> Result<Point, Undone> {
        let (frame, index) = self.locate(screen, target, false)?;
        let aim: Aim = self.run(frame, "aim", &[json!(index)])?;
        let point = self.in_tab(frame, aim.point)?;
        let landing =
            aim.cover.map(|cover| format!("the click landed on {cover}, which is on top"));
        self.watch.notes.extend(landing);
        if screen.frames.len() > 1 {
            // Input is routed to a frame by where it was last drawn.
            self.picture()?;
        }
        self.call(
            "Input.dispatchMouseEvent",
            json!({ "type": "mouseMoved", "x": point.x, "y": point.y }),
        )?;
        Ok(point)
    }

    pub(super) fn click(&mut self, Point { x, y }: Point, times: u32) -> Result<(), Failure> {
        for count in 1..=times {
            for (kind, buttons) in [("mousePressed", 1), ("mouseReleased", 0)] {
                let event = json!({
                    "type": kind, "x": x, "y": y,
                    "button": "left", "buttons": buttons, "clickCount": count,
                });
                self.call("Input.dispatchMouseEvent", event)?;
            }
        }
        Ok(())
    }

    pub(super) fn press(&mut self, key: &Key) -> Result<(), Failure> {
        key.events()
            .into_iter()
            .try_for_each(|it| self.call("Input.dispatchKeyEvent", it).map(drop))
    }

    /// Replaces what is in the field `target`. With no target, types where the focus is.
    pub(super) fn fill(&mut self, screen: &Screen, target: &str, text: &str) -> Result<(), Undone> {
        let text = text.replace("\r\n", "\n");
        if target.is_empty() {
            let multiline = self.run_in_each(&screen.frames, "focusIsMultiline")?.contains(&true);
            return Ok(self.write(&text, multiline)?);
        }
        let (frame, index) = self.locate(screen, target, true)?;
        match self.run(frame, "prepare", &[json!(index), json!(text)])? {
            Field::Refused(why) => return Err(Undone::Miss(format!("{target:?} {why}"))),
            Field::Set => {}
            Field::Ready { multiline } => {
                if text.is_empty() {
                    Key::parse("Backspace").iter().try_for_each(|key| self.press(key))?;
                }
                self.write(&text, multiline)?;
            }
        }
        Ok(())
    }

    /// In a field of one line, a line break is the Enter key. Elsewhere it is only text, since
    /// Enter might send a message or add an indent.
    fn write(&mut self, text: &str, multiline: bool) -> Result<(), Failure> {
        let insert = |tab: &mut Self, text: &str| {
            tab.call("Input.insertText", json!({ "text": text })).map(drop)
        };
        // The last letter is always a real key, for a page that only listens to keys.
        let last = text.char_indices().last().map_or(0, |(at, _)| at);
        let (pasted, typed) = text.split_at(if text.len() > MOST_KEYSTROKES { last } else { 0 });
        if !pasted.is_empty() {
            insert(self, pasted)?;
        }
        typed.chars().try_for_each(|letter| match letter {
            '\n' if !multiline => self.press(&Key::typing(letter)),
            _ if letter.is_control() || letter.len_utf16() > 1 => insert(self, &letter.to_string()),
            _ => self.press(&Key::typing(letter)),
        })
    }

    /// The frame of `target`, and its index among the elements that the script remembers there.
    fn locate<'a>(
        &mut self,
        screen: &'a Screen,
        target: &str,
        to_type: bool,
    ) -> Result<(&'a Frame, usize), Undone> {
        let control = |fit| {
            let found = screen.find(target, fit, to_type).map_err(Undone::Miss)?;
            Ok::<_, Undone>(found.map(|it| (&screen.frames[it.frame], it.index)))
        };
        let found = if target.trim().is_empty() {
            None
        } else if let Some(selector) = target.strip_prefix("css=") {
            self.search(screen, "bySelector", selector)?
        } else if let Some(found) = control(Fit::Exact)? {
            Some(found)
        } else if !to_type && let Some(found) = self.search(screen, "byText", target)? {
            // Before a partial fit, or "Milk" would mean the button "Delete Milk".
            Some(found)
        } else {
            control(Fit::Partial)?
        };
        let noun = if to_type { "field" } else { "control" };
        found.ok_or_else(|| Undone::Miss(format!("there is no {noun} {target:?}")))
    }

    /// Finds an element that need not be a control.
    fn search<'a>(
        &mut self,
        screen: &'a Screen,
        function: &'static str,
        target: &str,
    ) -> Result<Option<(&'a Frame, usize)>, Undone> {
        let (query, number) = numbered(target);
        let mut found = Vec::new();
        for frame in &screen.frames {
            let indexes: Vec<usize> = self.run(frame, function, &[json!(query)])?;
            found.extend(indexes.into_iter().map(|index| (frame, index)));
        }
        if found.len() > 1 && number.is_none() {
            let count = found.len();
            return Err(Undone::Miss(format!(
                "{target:?} fits {count} elements; add #1 to #{count}"
            )));
        }
        Ok(found.get(number.unwrap_or(1) - 1).copied())
    }
}
