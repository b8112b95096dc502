//! An app in the iOS simulator.
//!
//! `simctl` cannot tap, and an XCUITest cannot be paused between actions. So each action runs one
//! fixed test, which performs the whole flow so far on a fresh install.

mod project;
mod simulator;
mod xcrun;

use anyhow::Result;
use autoland_model::qa::{Action, Fault, FaultKind, View};
use autoland_model::text::one_line;
use serde::Deserialize;

use self::project::Project;
use self::simulator::Simulator;
use super::handover::Handover;
use super::wording::{brief, unmet, unsuited};
use crate::driver::{Driver, Seen, Stopped};
use crate::{Session, Site};

const REPORT_BEGINS: &str = "<autoland-report>";
const REPORT_ENDS: &str = "</autoland-report>";

pub(super) struct Ios {
    site: Site,
    simulator: Simulator,
    project: Project,
    /// The actions of this flow that could be done.
    done: Vec<Action>,
    /// The screen after them.
    latest: Seen,
}

/// What `Flow.swift` prints.
#[derive(Default, Deserialize)]
struct Report {
    labels: Vec<String>,
    /// The text that the last action is judged by, if that is an expectation.
    searched: Option<String>,
    miss: Option<String>,
    /// Whether the app died in the last action, or at its launch if there was none.
    crashed: bool,
}

impl Ios {
    /// Picks a simulator, builds the app and its test for it, and boots it.
    pub(super) fn open(session: &Session, site: &Site) -> Result<Self> {
        let mut simulator = Simulator::choose(site, &session.app.device)?;
        let project = Project::build(site, &session.app, simulator.id())?;
        simulator.boot()?;
        let (done, latest) = Default::default();
        Ok(Self { site: site.clone(), simulator, project, done, latest })
    }

    /// Performs the flow so far, and then `next`, which joins the flow unless it misses.
    fn replay(&mut self, next: Option<&Action>) -> Result<Seen> {
        let actions: Vec<&Action> = self.done.iter().chain(next).collect();
        let view = actions.iter().rev().find_map(|action| match action {
            Action::View { view } => Some(*view),
            _ => None,
        });
        self.simulator.set_dark(view == Some(View::Dark))?;
        self.simulator.install_afresh(&self.project.bundle_id, &self.project.bundle)?;
        let picture = Handover::fresh(&self.site, "picture.png");
        let output = self.project.test(&serde_json::to_string(&actions)?, &picture.path())?;

        let Report { labels, searched, mut miss, crashed } = report(&output)?;
        if let Some(Action::Expect { text, absent } | Action::ExpectIn { text, absent, .. }) = next
        {
            miss = miss.or_else(|| unmet(&searched.unwrap_or_default(), text, *absent));
        }
        let crash = Fault { kind: FaultKind::Crash, what: "the app crashed".into() };
        let shown =
            Seen { text: brief(&labels.join("\n")), picture: picture.picture(), ..Seen::default() };
        // The test tool complains of a crash too, but the action was done.
        let miss = miss.filter(|_| !crashed).map(|miss| one_line(&miss, 300));
        if miss.is_none() || next.is_none() {
            self.done.extend(next.cloned());
            self.latest = shown.clone();
        }
        Ok(Seen { miss, faults: crashed.then_some(crash).into_iter().collect(), ..shown })
    }
}

impl Driver for Ios {
    fn device(&self) -> String {
        self.simulator.to_string()
    }

    fn views(&self) -> &[View] {
        &[View::Dark, View::Landscape]
    }

    fn start(&mut self) -> Result<Seen> {
        self.done.clear();
        self.replay(None)
    }

    fn stop(&mut self) {
        self.simulator.terminate(&self.project.bundle_id);
    }

    fn perform(&mut self, action: &Action) -> Result<Seen> {
        match action {
            Action::Read | Action::Screenshot { .. } => Ok(self.latest.clone()),
            Action::Open { .. }
            | Action::Run { .. }
            | Action::Request { .. }
            | Action::View { view: View::Narrow } => {
                let actions = "click, type, press, expect, screenshot, restart, read, and view \
                    (usual, dark or landscape)";
                let miss = Some(unsuited(action, "the simulator", actions));
                Ok(Seen { miss, ..self.latest.clone() })
            }
            _ => self.replay(Some(action)),
        }
    }

    /// What `xcodebuild` prints is the test's log, and not the app's.
    fn log(&self) -> String {
        String::new()
    }
}

fn report(output: &str) -> Result<Report> {
    let marked = output.rsplit_once(REPORT_BEGINS).and_then(|(_, it)| it.split_once(REPORT_ENDS));
    match marked.and_then(|(json, _)| serde_json::from_str(json).ok()) {
        Some(report) => Ok(report),
        None if output.contains(" crashed in ") => {
            Ok(Report { crashed: true, ..Report::default() })
        }
        None => {
            let hint = "`app.ui_tests` must be the folder of a UI test target in the scheme";
            let why = format!("the UI test did not run to its end; {hint}\n{}", brief(output));
            Err(Stopped::App(why).into())
        }
    }
}
