//! What the tab shows, as words and controls, and which control a label means.

use std::collections::HashMap;

use autoland_model::text::{one_line, some_of, trim_middle};
use serde::Deserialize;

use super::chromium::Failure;
use super::frames::Frame;
use super::tab::{Tab, unless_refused};
use crate::phrase::{has_phrase, squeezed};

/// How much of a page a tester is told.
const LONGEST_TEXT: usize = 3000;
const MOST_CONTROLS: usize = 60;

/// What `survey` in `page/survey.js` finds in one frame.
#[derive(Deserialize)]
struct Survey {
    text: String,
    /// The same with the words that no scrolling reaches.
    uncut: String,
    controls: Vec<Control>,
    links: Vec<String>,
    paints: bool,
}

#[derive(Deserialize)]
pub(super) struct Control {
    /// Its place among its frame's controls.
    pub(super) index: usize,
    #[serde(skip)]
    pub(super) frame: usize,
    label: String,
    /// All else that a person might call it.
    names: Vec<String>,
    role: String,
    state: Vec<String>,
    /// Where it leads, if it is a link.
    href: String,
    editable: bool,
    /// What it holds, if it is a field.
    pub(super) content: String,
    focused: bool,
}

/// All the frames of the tab at one moment.
#[derive(Default)]
pub(super) struct Screen {
    pub(super) frames: Vec<Frame>,
    /// Absolute addresses.
    pub(super) links: Vec<String>,
    /// Whether it has a canvas or a video, which change with no trace in the DOM.
    pub(super) paints: bool,
    texts: Vec<String>,
    uncut_texts: Vec<String>,
    controls: Vec<Control>,
}

/// How well a label must fit.
#[derive(Clone, Copy)]
pub(super) enum Fit {
    Exact,
    Partial,
}

impl Screen {
    pub(super) fn of(tab: &mut Tab) -> Result<Self, Failure> {
        let mut screen = Self::default();
        for frame in tab.frames()? {
            let survey = tab.run::<Survey>(&frame, "survey", &[]);
            let survey =
                if screen.frames.is_empty() { Some(survey?) } else { unless_refused(survey)? };
            let Some(survey) = survey else { continue };
            let place = screen.frames.len();
            screen
                .controls
                .extend(survey.controls.into_iter().map(|it| Control { frame: place, ..it }));
            screen.texts.push(survey.text);
            screen.uncut_texts.push(survey.uncut);
            screen.links.extend(survey.links);
            screen.paints |= survey.paints;
            screen.frames.push(frame);
        }
        if screen.frames.is_empty() {
            return Err(Failure::Refused("the page is being replaced".to_owned()));
        }
        Ok(screen)
    }

    pub(super) fn is_wordless(&self) -> bool {
        self.controls.is_empty() && self.texts.iter().all(String::is_empty)
    }

    /// Whether `wanted` is in its text. A field may hold no more than what the tester typed.
    pub(super) fn shows(&self, wanted: &str) -> bool {
        self.texts.iter().any(|text| has_phrase(text, wanted))
    }

    /// Where `wanted` is, if that is a place which does not count as shown.
    pub(super) fn whereabouts(&self, wanted: &str) -> Option<String> {
        if self.uncut_texts.iter().any(|text| has_phrase(text, wanted)) {
            return Some("it is cut off where no scrolling reaches".to_owned());
        }
        let field = self.controls.iter().position(|it| has_phrase(&it.content, wanted))?;
        Some(format!("only the field {:?} holds it", self.targets()[field]))
    }

    /// The field that `target` means.
    pub(super) fn field(&self, target: &str) -> Result<&Control, String> {
        let found = match self.find(target, Fit::Exact, true)? {
            None => self.find(target, Fit::Partial, true)?,
            exact => exact,
        };
        found
            .filter(|it| it.editable)
            .ok_or_else(|| format!("there is no field or download {target:?}"))
    }

    /// Its text in one short line.
    pub(super) fn gist(&self) -> String {
        one_line(&self.texts.join(" "), 300)
    }

    /// Which control has the focus.
    pub(super) fn focus(&self) -> Option<usize> {
        self.controls.iter().position(|control| control.focused)
    }

    /// Its text and its controls, for a tester.
    pub(super) fn describe(&self) -> String {
        let mut lines = Vec::new();
        for (index, text) in self.texts.iter().enumerate().filter(|(_, text)| !text.is_empty()) {
            let (title, limit) = match index {
                0 => ("Text:", LONGEST_TEXT),
                _ => ("Text in a frame:", LONGEST_TEXT / (self.texts.len() - 1)),
            };
            lines.push(format!("{title}\n  {}", trim_middle(text, limit).replace('\n', "\n  ")));
        }
        lines.push(if self.controls.is_empty() { "No controls." } else { "Controls:" }.to_owned());
        let targets = self.targets();
        for (control, target) in self.controls.iter().zip(&targets).take(MOST_CONTROLS) {
            let focus = control.focused.then_some("focused");
            let state: Vec<_> = control.state.iter().map(String::as_str).chain(focus).collect();
            let state =
                if state.is_empty() { String::new() } else { format!(" ({})", state.join(", ")) };
            lines.push(format!("  {} \"{target}\"{state}", control.role));
        }
        if targets.len() > MOST_CONTROLS {
            lines.push(format!("  also {}", some_of(&targets[MOST_CONTROLS..], 20)));
        }
        lines.join("\n")
    }

    /// For each control, the label that picks it and no other.
    fn targets(&self) -> Vec<String> {
        let mut totals = HashMap::<_, usize>::new();
        let mut count = |control: &Control| {
            *totals.entry(folded(&control.label)).and_modify(|total| *total += 1).or_insert(1)
        };
        let numbers: Vec<_> = self.controls.iter().map(&mut count).collect();
        let target = |(control, number): (&Control, usize)| match totals[&folded(&control.label)] {
            1 => control.label.clone(),
            _ => format!("{}#{number}", control.label),
        };
        self.controls.iter().zip(numbers).map(target).collect()
    }

    /// The control that `target` means, to type in or to click. An error says why that is unclear.
    pub(super) fn find(
        &self,
        target: &str,
        fit: Fit,
        to_type: bool,
    ) -> Result<Option<&Control>, String> {
        // A label may itself end as a number does, as in "Issue #2".
        let mut found = self.called(target, fit);
        if let (true, (label, Some(number))) = (found.is_empty(), numbered(target)) {
            return Ok(self.called(label, fit).get(number - 1).map(|index| &self.controls[*index]));
        }
        // A search field and its button often share a name.
        let suits = |index: &usize| self.controls[*index].editable == to_type;
        if to_type || found.iter().any(suits) {
            found.retain(suits);
        }
        let Some(first) = found.first().map(|index| &self.controls[*index]) else {
            return Ok(None);
        };
        let is_same_link = |index: &usize| self.controls[*index].href == first.href;
        if found.len() == 1 || !first.href.is_empty() && found.iter().all(is_same_link) {
            return Ok(Some(first));
        }
        let targets = self.targets();
        let choices = some_of(found.iter().map(|index| format!("\"{}\"", targets[*index])), 8);
        Err(format!("{target:?} fits {} controls; choose one of {choices}", found.len()))
    }

    /// The controls that are listed as `label`, or else those that have it as another name.
    fn called(&self, label: &str, fit: Fit) -> Vec<usize> {
        let label = folded(label);
        let fits = |name: &String| match fit {
            Fit::Exact => folded(name) == label,
            Fit::Partial => folded(name).contains(&label),
        };
        let all = || self.controls.iter().enumerate();
        let mut found: Vec<_> = all().filter(|(_, it)| fits(&it.label)).collect();
        if found.is_empty() {
            found.extend(all().filter(|(_, it)| it.names.iter().any(fits)));
        }
        found.into_iter().map(|(index, _)| index).collect()
    }
}

/// Splits `Label#2`. A number is at least 1.
pub(super) fn numbered(target: &str) -> (&str, Option<usize>) {
    let split = target.rsplit_once('#').and_then(|(label, n)| Some((label, n.parse().ok()?)));
    match split {
        Some((label, number @ 1..)) if !label.is_empty() => (label, Some(number)),
        _ => (target, None),
    }
}

fn folded(text: &str) -> String {
    squeezed(text).to_lowercase()
}
