//! Which events are worth a notification, and its words.

use autoland_model::alert::Alert;
use autoland_model::event::{Ending, Event, Record};
use autoland_model::halt::Halt;
use autoland_model::run::Run;
use autoland_model::status::Status;
use autoland_model::text::{one_line, printable, trim_middle};

use super::{clock, span, summary, usage};

/// One session's alerts.
#[derive(Default)]
pub(crate) struct Alerts {
    has_asked: bool,
    /// Whether it has told of something in the inbox that holds nothing up. One round of QA can
    /// bring dozens.
    has_mentioned: bool,
}

impl Alerts {
    /// The one alert for the `records` of one decision. `run` is the state after them.
    pub(crate) fn of(&mut self, run: &Run, records: &[Record]) -> Option<Alert> {
        let mut alert = None;
        for Record { event, .. } in records {
            alert = match event {
                Event::Asked { question }
                    if question.blocking || alert.is_none() && !self.has_mentioned =>
                {
                    *if question.blocking {
                        &mut self.has_asked
                    } else {
                        &mut self.has_mentioned
                    } = true;
                    let text = format!(
                        "{}\n{} --run {}",
                        trim_middle(&question.text, 600),
                        summary::answer_command(question),
                        run.charter.id
                    );
                    Some(("question", format!("{} needs you", question.asker.name()), text))
                }
                Event::AgentPaused { agent, until, message } => Some((
                    "limit",
                    format!("{agent} is paused until {}", clock(*until, "%a %H:%M")),
                    one_line(message, 400),
                )),
                // Whoever ended it knows, and so does whoever was asked.
                Event::SessionEnded {
                    ending: Ending::Halted(Halt::Interrupted | Halt::Stopped | Halt::Paused),
                } => alert,
                Event::SessionEnded { ending: Ending::Waiting }
                    if self.has_asked && !run.awaits_forge() =>
                {
                    alert
                }
                Event::SessionEnded { ending } => Some(ended(run, ending)),
                _ => alert,
            };
        }
        alert.map(|words| about(run, words))
    }
}

/// The alert for an engine that has gone without ending its session.
pub(crate) fn killed(run: &Run) -> Alert {
    let text = format!(
        "Its engine was killed. Nothing is lost: `autoland resume --run {}` carries on.",
        run.charter.id
    );
    about(run, ("ended", "interrupted".into(), text))
}

fn about(run: &Run, (event, title, text): (&str, String, String)) -> Alert {
    let charter = &run.charter;
    let subject = charter.subject().unwrap_or_default();
    let heading = one_line(&format!("autoland {} {subject}", charter.workflow), 60);
    Alert {
        event: event.into(),
        run: charter.id.clone(),
        title: one_line(&format!("{heading}: {title}"), 200),
        text: printable(&text),
    }
}

fn ended(run: &Run, ending: &Ending) -> (&'static str, String, String) {
    let status = Status::of(run);
    let event = match ending {
        Ending::Waiting | Ending::Halted(Halt::AgentUnusable { .. }) => "question",
        Ending::Halted(
            Halt::OutOfMoney | Halt::DayIsSpent | Halt::OutOfTime | Halt::Capped { .. },
        ) => "limit",
        _ => "ended",
    };
    let lines = [
        format!("{}, in {}; {}.", summary::outcome(&status), span(run.elapsed), usage(&run.spend)),
        trim_middle(&summary::trouble(&status, None), 600),
    ];
    (event, summary::state(&status.run, false).to_owned(), lines.join("\n").trim().to_owned())
}
