//! Turns runs and events into text. Whatever came from a file or an agent is made printable here.

pub(crate) mod alerts;
pub(crate) mod backlog;
pub(crate) mod diagram;
pub(crate) mod graph;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod live;
pub(crate) mod plan;
pub(crate) mod report;
pub(crate) mod summary;
mod time;

use std::collections::BTreeMap;

use autoland_model::agent::{Quota, Spend};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Millis;
use autoland_model::text::{count, one_line, printable, some_of};

/// "4s", "2m 05s", "1h 30m".
pub(crate) fn span(millis: Millis) -> String {
    match millis.max(0) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// The local time at `millis`, in `format`.
pub(crate) fn clock(millis: Millis, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX);
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// What the agents cost, never showing an unknown cost as zero.
pub(crate) fn cost(spend: &Spend) -> String {
    let known = match spend.known_usd {
        usd if usd > 0.0 && usd < 0.005 => "under $0.01".to_owned(),
        usd => format!("${usd:.2}"),
    };
    match spend.unpriced_calls {
        0 => known,
        unpriced if unpriced == spend.calls => "cost unknown".into(),
        unpriced => format!("{known} and {} of unknown cost", count(unpriced as usize, "call")),
    }
}

/// The calls, their tokens where known, and their cost.
pub(crate) fn usage(spend: &Spend) -> String {
    let tokens = |n: u64| match n {
        ..10_000 => n.to_string(),
        10_000..1_000_000 => format!("{}k", n / 1000),
        _ => format!("{:.1}M", n as f64 / 1e6),
    };
    let mut calls = count(spend.calls as usize, "agent call");
    if spend.interrupted_calls > 0 {
        calls += &format!(" and {} interrupted", spend.interrupted_calls);
    }
    match (spend.input_tokens, spend.output_tokens) {
        _ if spend.calls + spend.interrupted_calls == 0 => "no agent calls".into(),
        _ if spend.calls == 0 => format!("{calls}, cost unknown"),
        (0, 0) => format!("{calls}, {}", cost(spend)),
        (read, written) => format!(
            "{calls}, {} tokens in and {} out, {}",
            tokens(read),
            tokens(written),
            cost(spend)
        ),
    }
}

/// How much of its subscription each agent had used, unless that has reset since.
pub(crate) fn quotas(quotas: &BTreeMap<String, Quota>) -> Vec<String> {
    let now = jiff::Timestamp::now().as_second();
    let current = quotas.iter().filter(|(_, quota)| quota.resets_at.is_none_or(|at| at > now));
    let lines = current.map(|(agent, quota)| {
        let reset = quota.resets_at.map(|at| clock(at.saturating_mul(1000), " (resets %a %H:%M)"));
        let percent = quota.used * 100.0;
        printable(&format!("{agent} at {percent:.0}% of its limit{}", reset.unwrap_or_default()))
    });
    lines.collect()
}

/// Outside text, with every line moved in by `width`.
pub(crate) fn indented(text: &str, width: usize) -> String {
    let lines = printable(text)
        .lines()
        .map(|line| format!("{:width$}{line}", "").trim_end().to_owned())
        .collect::<Vec<_>>();
    lines.join("\n")
}

/// `text`, padded to `width` columns.
pub(crate) fn padded(text: &str, width: usize) -> String {
    console::pad_str(text, width, console::Alignment::Left, None).into_owned()
}

/// The width of a column of `names`, within reason.
pub(crate) fn column<'a>(names: impl IntoIterator<Item = &'a str>) -> usize {
    names.into_iter().map(console::measure_text_width).max().unwrap_or(0).min(40)
}

/// " (after a, b)", or nothing for an item that depends on none.
pub(crate) fn after(item: &ItemSpec) -> String {
    match item.depends_on.is_empty() {
        true => String::new(),
        false => format!(" (after {})", one_line(&some_of(&item.depends_on, 4), 80)),
    }
}
