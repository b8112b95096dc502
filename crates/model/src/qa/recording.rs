//! Flows, and the engine's record of performing them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// One way through an app, from a fresh start. Stored flows have this form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    /// A slug, which names its file and its pictures.
    pub name: String,
    /// The ids of the features that it shows.
    pub features: Vec<String>,
    /// Whether it repeats actions and piles up state.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub soak: bool,
    /// What the user does.
    pub actions: Vec<Action>,
}

/// One thing that a user does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Action {
    /// Go to a path of the app.
    Open { path: String },
    /// Click or tap the control with this label, `times` in quick succession.
    Click { target: String, times: u32 },
    /// Put `text` in the field with this label. With no label, type it where the focus is.
    Type { target: String, text: String },
    /// Press a key, such as `Enter` or `Control+s`, `times` in quick succession.
    Press { key: String, times: u32 },
    /// Run a shell command in the terminal.
    Run { command: String },
    /// Send a request. Each header is `Name: value`.
    Request { method: String, path: String, headers: Vec<String>, body: String },
    /// Wait until the app shows `text`, or until it does not. What a field holds does not count.
    Expect { text: String, absent: bool },
    /// Wait until the field or the download called `target` holds `text`, or until it does not.
    ExpectIn { target: String, text: String, absent: bool },
    /// Take a picture for the visual ladder. `log` is text in the app's output that settles it.
    Screenshot { name: String, expected: String, log: String },
    /// Change the size or the colours.
    View { view: View },
    /// End the app and start it again, with its data kept.
    Restart,
    /// Only look.
    Read,
}

/// How a screen is set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    /// The usual size, in light colours.
    Usual,
    /// The usual size, in dark colours.
    Dark,
    /// A phone, upright.
    Narrow,
    /// A phone, on its side.
    Landscape,
}

impl View {
    /// Its word in commands and in the names of pictures.
    pub fn label(self) -> &'static str {
        match self {
            Self::Usual => "usual",
            Self::Dark => "dark",
            Self::Narrow => "narrow",
            Self::Landscape => "landscape",
        }
    }
}

impl Action {
    /// Whether it does something to the app, and does not only look.
    pub fn is_input(&self) -> bool {
        !self.is_expectation() && !matches!(self, Self::Screenshot { .. } | Self::Read)
    }

    /// Whether it is either form of `expect`.
    pub fn is_expectation(&self) -> bool {
        matches!(self, Self::Expect { .. } | Self::ExpectIn { .. })
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let often =
            |times: &u32| if *times > 1 { format!(" {times} times") } else { String::new() };
        match self {
            Self::Open { path } => write!(f, "open {path}"),
            Self::Click { target, times } => write!(f, "click {target:?}{}", often(times)),
            Self::Type { target, text } if target.is_empty() => write!(f, "type {text:?}"),
            Self::Type { target, text } => write!(f, "type {text:?} into {target:?}"),
            Self::Press { key, times } => write!(f, "press {key}{}", often(times)),
            Self::Run { command } => write!(f, "run `{command}`"),
            Self::Request { method, path, body, .. } if body.is_empty() => {
                write!(f, "{method} {path}")
            }
            Self::Request { method, path, body, .. } => write!(f, "{method} {path} with {body}"),
            Self::Expect { text, absent: false } => write!(f, "expect {text:?}"),
            Self::Expect { text, absent: true } => write!(f, "expect no {text:?}"),
            Self::ExpectIn { target, text, absent } => {
                write!(f, "expect {}{text:?} in {target:?}", if *absent { "no " } else { "" })
            }
            Self::Screenshot { name, .. } => write!(f, "take the picture {name}"),
            Self::View { view } => write!(f, "switch to the {} view", view.label()),
            Self::Restart => f.write_str("restart the app"),
            Self::Read => f.write_str("look"),
        }
    }
}

/// Something wrong that code can see.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// One line that is the same whenever the fault is: no port, time or temporary path.
    pub what: String,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// The app or its page died, or hangs.
    Crash,
    /// An uncaught exception, or `console.error`.
    ConsoleError,
    /// A request failed, or a link is broken.
    FailedRequest,
    /// The screen shows nothing.
    Blank,
    /// A control is cut off, or out of reach.
    Clipped,
    /// Something lies over a control.
    Covered,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            FaultKind::Crash => "crash",
            FaultKind::ConsoleError => "console error",
            FaultKind::FailedRequest => "failed request",
            FaultKind::Blank => "blank screen",
            FaultKind::Clipped => "clipped control",
            FaultKind::Covered => "covered control",
        };
        write!(f, "{kind}: {}", self.what)
    }
}

/// An action as the engine performed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Performed {
    /// What was done.
    pub action: Action,
    /// The path of the page afterwards, where there are pages.
    pub address: String,
    /// The file of the picture taken afterwards, in the recording's folder.
    pub picture: Option<String>,
    /// Why the action could not be done, or what was shown in place of what it expected.
    pub miss: Option<String>,
    /// The exit code of a command that has ended, or the status of a response.
    pub code: Option<i32>,
    /// What code saw to be wrong.
    pub faults: Vec<Fault>,
    /// For `run`, the end of what it printed. For `screenshot`, the end of the app's log in this flow.
    pub output: String,
}

/// One performance of a flow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Take {
    /// The flow. It leaves out looks, and a tester's actions that could not be done.
    pub flow: Flow,
    /// The start of the app as a `read`, and then each of the flow's actions, up to a replay's
    /// first miss.
    pub steps: Vec<Performed>,
    /// Its last screen in each other view that the app has.
    pub views: Vec<Performed>,
}

impl Take {
    /// Its steps, and then its views.
    pub fn all(&self) -> impl Iterator<Item = &Performed> {
        self.steps.iter().chain(&self.views)
    }

    /// The position of the first step that missed, and why.
    pub fn first_miss(&self) -> Option<(usize, &str)> {
        self.steps.iter().enumerate().find_map(|(at, step)| Some((at, step.miss.as_deref()?)))
    }

    /// How to get to the step at `position` of [`Self::all`], as a numbered list.
    pub fn way_to(&self, position: usize) -> String {
        const MOST: usize = 30;
        let before = self.steps.iter().take(position).filter(|step| step.action.is_input());
        let last = self.all().nth(position).filter(|step| step.action != Action::Read);
        let actions =
            before.chain(last).map(|step| crate::text::one_line(&step.action.to_string(), 300));
        let lines: Vec<String> = ["start the app afresh".to_owned()]
            .into_iter()
            .chain(actions)
            .zip(1..)
            .map(|(action, n)| format!("{n}. {action}"))
            .collect();
        lines[lines.len().saturating_sub(MOST)..].join("\n")
    }
}

/// Why a session could not be held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trouble {
    /// The app does not build or start, as this says.
    App(String),
    /// This machine lacks what it takes, as this says.
    Machine(String),
}

/// All that the engine did to an app on one commit, and saw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    /// The browser, terminal or simulator.
    pub device: String,
    /// What ended the session early.
    pub trouble: Option<Trouble>,
    /// In order. A flow that was begun again has several.
    pub takes: Vec<Take>,
}

impl Recording {
    /// Each fault that code saw, and where first: a take, and a position in [`Take::all`].
    pub fn faults(&self) -> BTreeMap<&Fault, (&Take, usize)> {
        let mut faults = BTreeMap::new();
        for take in &self.takes {
            for (position, step) in take.all().enumerate() {
                for fault in &step.faults {
                    faults.entry(fault).or_insert((take, position));
                }
            }
        }
        faults
    }
}
