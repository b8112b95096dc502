//! Loads where outcomes lead, and makes sure that every cycle ends.

use super::file::{RouteFile, Text};
use super::load::Loader;
use super::{Route, Target};
use crate::problem::Problem;

pub(super) const TARGETS: [(&str, Target); 6] = [
    ("next", Target::Next),
    ("end", Target::End),
    ("stop", Target::Stop),
    ("ask", Target::Ask),
    ("escalate", Target::Escalate),
    ("abort", Target::Abort),
];

impl Loader<'_> {
    pub(super) fn otherwise(&mut self) -> Target {
        let Some(typed) = &self.file.otherwise else { return Target::Stop };
        let target = self.target(typed);
        if matches!(target, Target::Stage(_) | Target::Next | Target::End) {
            let problem = Problem::new("a failure with no route cannot lead on", typed.span());
            self.problems.push(problem.help("use `stop`, `ask`, `escalate` or `abort`"));
        }
        target
    }

    /// Every way back is bounded or takes a person's word. A count starts afresh only at a stage
    /// before its cycle, which takes a wider cycle to reach. So every cycle ends.
    pub(super) fn route(&mut self, from: usize, route: &RouteFile, is_chosen: bool) -> Route {
        let bounded = route.times.is_some() || route.while_landing;
        let goes_back = |target: &Target| matches!(target, Target::Stage(to) if *to <= from);
        let goto = self.target(&route.goto);
        if goes_back(&goto) && !bounded && !is_chosen {
            let problem = Problem::new("this cycle has no bound", route.goto.span());
            self.problems.push(problem.help("add `times = 2`, or `while_landing = true`"));
        }
        let per = route.per.as_ref().map(|typed| {
            let first = if let Target::Stage(to) = goto { to.min(from) } else { from };
            if !matches!(self.target(typed), Target::Stage(at) if at < first) {
                self.problems
                    .push(Problem::new("`per` must be a stage before this cycle", typed.span()));
            }
            typed.get_ref().clone()
        });
        let when = route.when.as_ref().map(|when| self.expression(when));
        let mut then =
            if route.while_landing || when.is_some() { Target::Next } else { Target::Stop };
        if let Some(typed) = &route.then {
            then = self.target(typed);
            if goes_back(&then) && !is_chosen {
                let problem = Problem::new("this cycle has no bound", typed.span());
                self.problems.push(problem.help("`then` can only lead forward"));
            } else if !bounded && when.is_none() {
                let problem = Problem::new("`then` is never reached", typed.span());
                self.problems.push(problem.help("add `times = 2`, or remove `then`"));
            }
        }
        Route { goto, times: route.times, while_landing: route.while_landing, when, per, then }
    }

    fn target(&mut self, typed: &Text) -> Target {
        let stages = self.file.stage.iter().enumerate();
        let stages = stages.map(|(at, stage)| (stage.name.get_ref().as_str(), Target::Stage(at)));
        let all: Vec<_> = stages.chain(TARGETS).collect();
        if let Some((_, target)) = all.iter().find(|(name, _)| name == typed.get_ref()) {
            return target.clone();
        }
        let problem = Problem::new(format!("no stage is named `{typed}`"), typed.span());
        self.problems.push(problem.suggest(typed.get_ref(), all.iter().map(|(name, _)| name)));
        Target::Stop
    }
}
