//! Exit codes, and the errors that lead to them.

use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use autoland_engine::Refusal;
use autoland_model::event::Ending;
use autoland_model::halt::Halt;
use autoland_model::problem::{BadFile, Problem};
use autoland_model::run::Run;
use autoland_model::text::{one_line, printable};
use console::style;
use serde_json::json;

use crate::ui::Ui;

/// How many of a file's problems are shown.
const SHOWN_PROBLEMS: usize = 20;

/// The exit codes, which users' scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    NotLanded = 1,
    BadInput = 2,
    NeedsPerson = 3,
    Stopped = 4,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Exit {
    pub(crate) fn of_run(run: &Run) -> Self {
        match &run.sitting.ending {
            _ if run.is_complete() => Self::Done,
            Some(Ending::Waiting | Ending::Halted(Halt::Capped { .. }))
                if run.has_given_up_a_unit() =>
            {
                Self::NotLanded
            }
            Some(Ending::Waiting | Ending::Halted(Halt::AgentUnusable { .. })) => Self::NeedsPerson,
            Some(Ending::Halted(Halt::StepDone))
                if run.board.landed() == run.board.items().len() =>
            {
                Self::Done
            }
            Some(Ending::Halted(Halt::Interrupted)) => Self::Interrupted,
            Some(Ending::Halted(
                Halt::Stopped
                | Halt::Paused
                | Halt::OutOfMoney
                | Halt::DayIsSpent
                | Halt::OutOfTime
                | Halt::Capped { .. },
            )) => Self::Stopped,
            Some(Ending::Halted(Halt::Unfit { .. })) if !run.sitting.surveyed => Self::BadInput,
            _ => Self::NotLanded,
        }
    }

    /// Prints `error`, and gives its code.
    pub(crate) fn of_error(ui: &Ui, error: &anyhow::Error) -> Self {
        if let Some(bad) = error.downcast_ref::<BadFile>() {
            let breaks: Vec<usize> = bad.text.match_indices('\n').map(|(at, _)| at).collect();
            let place = |problem: &Problem| {
                let start = problem.span.as_ref().map(|span| span.start);
                let line = start.map(|start| breaks.partition_point(|at| *at < start) + 1);
                json!({ "message": problem.message, "line": line, "hint": problem.help })
            };
            let problems: Vec<_> = bad.problems.iter().map(place).collect();
            ui.json(&json!({ "error": format!("{} has errors", bad.path), "file": bad.path, "problems": problems }));
            ui.complain(&annotate(bad));
            return Self::BadInput;
        }
        let refusal = error.downcast_ref::<Refusal>();
        let (message, hint) = (format!("{error:#}"), refusal.map_or("", |refusal| &refusal.hint));
        ui.json(&json!({ "error": message, "hint": hint }));
        ui.complain(&format!(
            "{}: {}",
            style("error").red().bold().for_stderr(),
            printable(&message)
        ));
        if !hint.is_empty() {
            ui.complain(&format!(
                "{}: {}",
                style("help").cyan().bold().for_stderr(),
                printable(hint).replace('\n', "\n      ")
            ));
        }
        if refusal.is_some() { Self::BadInput } else { Self::NotLanded }
    }
}

fn annotate(bad: &BadFile) -> String {
    let renderer =
        if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    let path = one_line(&bad.path, 300);
    let render = |problem: &Problem| {
        let message = one_line(&problem.message, 600);
        let help = problem.help.as_deref().map(|help| Level::HELP.message(one_line(help, 600)));
        let group = match &problem.span {
            Some(span) => {
                let span = bad.text.floor_char_boundary(span.start)
                    ..bad.text.floor_char_boundary(span.end);
                let snippet = Snippet::source(&bad.text)
                    .path(&path)
                    .annotation(AnnotationKind::Primary.span(span));
                Level::ERROR.primary_title(message).element(snippet).elements(help)
            }
            None => Level::ERROR.primary_title(format!("{path}: {message}")).elements(help),
        };
        renderer.render(&[group])
    };
    let mut shown: Vec<String> = bad.problems.iter().take(SHOWN_PROBLEMS).map(render).collect();
    if bad.problems.len() > SHOWN_PROBLEMS {
        shown.push(format!("and {} more", bad.problems.len() - SHOWN_PROBLEMS));
    }
    shown.join("\n\n")
}
