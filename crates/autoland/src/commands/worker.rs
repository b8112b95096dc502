//! `autoland worker`.

use anyhow::Result;
use autoland_engine::{Cancel, Duties, Project, Report, Worker};
use autoland_model::text::{count, one_line, slug};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::cli::WorkerArgs;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{clock, padded, span};

pub(super) fn worker(ui: &Ui, project: Project, args: WorkerArgs) -> Result<Exit> {
    let WorkerArgs { name, jobs, check_jobs, labels, only_labelled: is_choosy } = args;
    let name = name.unwrap_or_else(|| slug(&autoland_host::process::machine_name(), 40));
    let with_labels = labels.iter().map(|label| format!(", label {label}")).collect::<String>();
    let duties = Duties { name: name.clone(), jobs, check_jobs, labels, is_choosy };
    let worker = Worker::new(project, duties)?;
    let (closing, is_json) = (Cancel::default(), ui.is_json());
    let signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn({
        let closing = closing.clone();
        move || close_on(signals, &Ui::new(is_json), &closing)
    });
    let ([agents, checks], settings) = (worker.slots, worker.settings());
    ui.json(&json!({ "event": "ready", "worker": name, "jobs": agents, "check_jobs": checks }));
    ui.say(&format!(
        "{name} takes steps from the queue `{}` at {}: {} and {} at once{with_labels}.",
        settings.queue,
        settings.server,
        count(agents, "agent"),
        count(checks, "check")
    ));
    worker.serve(closing, move |report| show(&Ui::new(is_json), report))?;
    Ok(Exit::Done)
}

fn close_on(mut signals: Signals, ui: &Ui, closing: &Cancel) {
    for _ in signals.forever() {
        if closing.is_cancelled() {
            // The supervisors end their steps when this process goes.
            std::process::exit(Exit::Interrupted as i32);
        }
        closing.cancel();
        ui.say("It takes no more steps, and ends after those that it has. Ctrl-C ends them now.");
    }
}

fn show(ui: &Ui, Report { run, subject, step, ending }: &Report) {
    let (event, text) = match ending {
        None => ("step-started", "starts".to_owned()),
        Some(Ok(time)) => ("step-ended", format!("done in {}", span(time.as_millis() as i64))),
        Some(Err(why)) => ("step-dropped", one_line(why, 300)),
    };
    let at = jiff::Timestamp::now().as_millisecond();
    ui.json(&json!({ "event": event, "at": at, "run": run, "subject": subject, "step": step, "text": text }));
    let [run, subject, step] =
        [(run, 0), (subject, 12), (step, 8)].map(|(it, width)| padded(&one_line(it, 40), width));
    ui.say(&format!("{}  {run}  {subject}  {step}  {text}", clock(at, "%H:%M:%S")));
}
