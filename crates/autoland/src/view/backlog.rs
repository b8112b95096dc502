//! Where a backlog stands, below a dry run's plan.

use autoland_engine::launch::{Backlog, Line};
use autoland_model::text::{count, one_line};
use console::style;

use super::{column, padded};

const LISTED: usize = 20;

pub(crate) fn text(backlog: &Backlog) -> String {
    let mut lines = Vec::new();
    let mut section = |name: &str, rows: Vec<String>| {
        for (at, row) in rows.iter().enumerate() {
            lines.push(format!(
                "  {}  {row}",
                style(padded(if at == 0 { name } else { "" }, 10)).dim()
            ));
        }
    };
    let said =
        |text: &Option<String>| Vec::from_iter(text.as_deref().map(|text| one_line(text, 400)));
    let merging = if backlog.merges { "merged once green" } else { "left for a person to merge" };
    if backlog.pull.is_some() {
        section("stands", said(&backlog.pull));
        section("delivery", vec![merging.into()]);
        return lines.join("\n") + "\n";
    }
    section("phase", said(&backlog.phase));
    section("focus", said(&backlog.focus));
    section("milestones", table(&backlog.milestones));
    section("issues", Vec::from_iter(backlog.open_issues.map(|open| format!("{open} open"))));
    section(
        "forge",
        said(
            &backlog
                .trouble
                .as_ref()
                .map(|it| format!("not reached, so this is your own copy: {it}")),
        ),
    );
    section("not done", table(&backlog.items));
    let next = backlog.next.as_ref().map(|Line { id, title, issue, .. }| {
        let issue = issue.map_or("it gets an issue".into(), |number| format!("issue {number}"));
        format!("{id}: {title} ({issue})")
    });
    section("next", said(&next.or(Some("nothing is ready".into()))));
    section("paused", said(&backlog.paused));
    let each_run = backlog
        .units
        .map_or("no cap on units".into(), |most| format!("{} a run", count(most, "unit")));
    let a_day = backlog.daily_units.map(|most| format!(" of {most}")).unwrap_or_default();

    section(
        "delivery",
        vec![format!("{each_run}, {}{a_day} started today, {merging}", backlog.units_today)],
    );
    section("last run", said(&backlog.last_run));
    lines.join("\n") + "\n"
}

fn table(all: &[Line]) -> Vec<String> {
    let listed = &all[..all.len().min(LISTED)];
    let ids = column(listed.iter().map(|line| line.id.as_str()));
    let row = |line: &Line| {
        let state = style(one_line(&line.state, 160)).dim();
        format!("{}  {}  {state}", padded(&one_line(&line.id, 60), ids), one_line(&line.title, 60))
    };
    listed
        .iter()
        .map(row)
        .chain((all.len() > LISTED).then(|| format!("and {} more", all.len() - LISTED)))
        .collect()
}
