//! The first screen of help. clap would list all the commands alike, and cannot group them.

use clap::builder::Styles;

/// Each workflow, with the job that calls for it.
const WORKFLOWS: [(&str, &str); 6] = [
    ("build", "A goal or a plan, as tested commits. If in doubt, start here"),
    ("project", "A whole new project from one line, milestone by milestone"),
    ("evolve", "An app that is built, tried as a user would, and improved in rounds"),
    ("change", "One risky change, reviewed hard, deployed and smoke-tested"),
    ("backlog", "The ready rows of a backlog, or issues, each to a pull request"),
    ("story", "A feature whose Gherkin scenarios you approve before it is built"),
];

const GROUPS: [(&str, &str); 7] = [
    ("Set up", "demo, doctor, init, completions, schema, help"),
    ("Look ahead", "graph, next, workflows"),
    ("Follow a run", "status, ui, attach, wait, log, report"),
    ("Help it on", "inbox, answer, retry, skip, take, hand-back"),
    ("Steer it", "pause, stop, resume, add, tune"),
    ("Afterwards", "watch, verify, clean"),
    ("Connect", "notify, hook, worker"),
];

pub(super) const FOOTER: &str = "\
Start with `autoland demo`, then `autoland build \"add CSV export\"`.
`autoland COMMAND --help` explains a command. Your own workflows in
.autoland/workflows/ are commands too, with the flags of `build`.

Exit codes: 0 all done; 1 ended with work not landed; 2 bad call or input;
3 waits for a person; 4 stopped by a budget or by `stop`; 130 interrupted.";

/// [`commands`] goes in as `before-help`, which clap wraps to the terminal's width.
pub(super) fn template() -> String {
    let options = heading("Options:");
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{{before-help}}{options}\n{{options}}{{after-help}}"
    )
}

pub(super) fn commands() -> String {
    let bold = *Styles::default().get_literal();
    let workflows = WORKFLOWS.map(|(name, job)| format!("  {bold}{name:9}{bold:#}{job}"));
    let groups = GROUPS.map(|(group, names)| format!("  {group:14}{bold}{names}{bold:#}"));
    format!(
        "{}\n{}\n\n{}\n{}",
        heading("Which workflow fits your job:"),
        workflows.join("\n"),
        heading("Other commands:"),
        groups.join("\n")
    )
}

fn heading(text: &str) -> String {
    let style = *Styles::default().get_header();
    format!("{style}{text}{style:#}")
}
