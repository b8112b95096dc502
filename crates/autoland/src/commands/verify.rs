//! `verify`.

use std::path::Path;

use anyhow::Result;
use autoland_engine::verification::{Examined, Recorded, Verification};
use autoland_engine::{Cancel, Machine};
use autoland_model::text::{count, one_line, some_of};
use autoland_model::verification::{CheckedTree, Proved, Standing};
use console::style;
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::indented;

/// The width of a line's mark and commit id.
const MARGIN: usize = 12;

pub(super) fn verify(
    ui: &Ui,
    machine: Machine,
    range: Option<&str>,
    settings: Option<&Path>,
) -> Result<Exit> {
    let verification = Verification::plan(machine, range, settings)?;
    let (cancel, mut signals) = (Cancel::default(), Signals::new([SIGINT, SIGTERM, SIGHUP])?);
    let on_signal = cancel.clone();
    std::thread::spawn(move || signals.forever().for_each(|_| on_signal.cancel()));

    ui.say(&format!("Range     {}", one_line(verification.range(), 300)));
    ui.say(&format!("Settings  {}\n", one_line(verification.settings(), 300)));
    let mut commits = Vec::new();
    let is_whole = verification.run(cancel, |examined| {
        ui.say(&lines(&examined));
        commits.push(examined);
    })?;
    let (exit, closing) = conclude(&commits, is_whole);
    ui.json(&json!({
        "proved": exit == Exit::Done,
        "summary": closing,
        "range": verification.range(),
        "settings": verification.settings(),
        "commits": commits,
    }));
    ui.say(&format!("{}{closing}", if commits.is_empty() { "" } else { "\n" }));
    Ok(exit)
}

fn conclude(commits: &[Examined], is_whole: bool) -> (Exit, String) {
    let tally = |is: fn(&Standing) -> bool| commits.iter().filter(|it| is(&it.standing)).count();
    let proved = tally(|standing| matches!(standing, Standing::Proved(_)));
    let others = tally(|standing| *standing == Standing::NotAutolands);
    let claiming = commits.len() - others;
    let all = count(claiming, "commit");
    let (exit, verdict) = match claiming - proved {
        _ if !is_whole => (Exit::Interrupted, "Interrupted before the end of the range.".into()),
        _ if claiming == 0 => (Exit::NotLanded, "Nothing to verify, so nothing is proved.".into()),
        0 => (Exit::Done, format!("Proved {all}.")),
        failed => (Exit::NotLanded, format!("Not proved: {failed} of {all}.")),
    };
    match others {
        0 => (exit, verdict),
        _ => (
            exit,
            format!("{verdict} Not autoland's, and not checked: {}.", count(others, "commit")),
        ),
    }
}

fn lines(Examined { commit, subject, standing, recorded }: &Examined) -> String {
    let (mark, mut facts, evidence) = match standing {
        Standing::Proved(proved) => (style("✓").green(), seen(proved), ""),
        Standing::NotProved(it) => (style("✗").red(), vec![it.reason.clone()], &*it.evidence),
        Standing::NotAutolands => (style("·").dim(), vec!["not autoland's".to_owned()], ""),
    };
    facts.extend(recorded.iter().flat_map(remarks));
    let (subject, facts) = (style(one_line(subject, 72)).bold(), one_line(&facts.join("; "), 2000));
    let line = format!("{mark} {}  {subject}: {facts}", commit.short());
    if evidence.is_empty() {
        line
    } else {
        format!("{line}\n{}", indented(evidence.trim_end(), MARGIN))
    }
}

fn seen(Proved { red_green, passing, marks, flaky, exit_only }: &Proved) -> Vec<String> {
    let mut facts = Vec::new();
    if !red_green.is_empty() {
        facts.push(format!("{} red, then green", count(red_green.len(), "test")));
    }
    facts.push(if *passing == 0 {
        "nothing newly fails".into()
    } else {
        format!("{passing} passing")
    });
    facts.extend(marks.iter().cloned());
    facts.extend(listed("flaky", flaky));
    facts.extend(listed("only an exit code from", exit_only));
    facts
}

fn remarks(recorded: &Recorded) -> impl Iterator<Item = String> {
    let tree = match recorded.checked_tree {
        CheckedTree::Own => None,
        CheckedTree::BatchTip => Some("landed in a batch"),
        CheckedTree::NotInRange => Some("its batch's tip is not in the range, or was rewritten"),
        CheckedTree::Rewritten => Some("amended or rebased since it landed"),
    };
    let tree = tree.map(|why| format!("{why}, so checked here on its own tree"));
    let reviews = listed("passes, as recorded only", &recorded.passed_by);
    [tree, listed("checks that these settings lack", &recorded.checks_not_run), reviews]
        .into_iter()
        .flatten()
}

fn listed(what: &str, names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{what}: {}", some_of(names, 4)))
}
