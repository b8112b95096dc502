//! A work file's graph for Graphviz and for Mermaid. Arrows lead from an item to those that wait
//! for it, and are dashed where only the list's order says so.
//!
//! Nodes are named by position, so that the file's text appears in escaped labels alone.

use std::fmt::Write;

use autoland_model::outlook::State;

use super::graph::GraphView;

const FILLS: [(State, &str); 4] = [
    (State::Done, "#b7e4c0"),
    (State::Ready, "#ffe9a3"),
    (State::Waiting, "#ffffff"),
    (State::Held, "#d9d9d9"),
];

#[derive(Clone, Copy)]
enum Arrow {
    Dependency,
    Critical,
    Order,
}

fn arrows(view: &GraphView) -> Vec<(usize, usize, Arrow)> {
    let all = 0..view.list.rows.len();
    let mut critical_next = vec![None; all.len()];
    view.outlook.critical_path.windows(2).for_each(|pair| critical_next[pair[0]] = Some(pair[1]));
    let mut arrows = Vec::new();
    for to in all.clone() {
        arrows.extend(view.outlook.graph.dependencies(to).iter().map(|&from| {
            let is_critical = critical_next[from] == Some(to);
            (from, to, if is_critical { Arrow::Critical } else { Arrow::Dependency })
        }));
    }
    let mut ordered: Vec<_> = all.filter_map(|at| Some((view.item(at).turn?, at))).collect();
    ordered.sort_unstable();
    let turns: Vec<_> = ordered.chunk_by(|one, other| one.0 == other.0).collect();
    for pair in turns.windows(2).filter(|pair| pair[0][0].0.lane == pair[1][0].0.lane) {
        // Joining every pair would bury the picture, so each item gets one arrow.
        let (before, after) = (pair[0], pair[1]);
        let onward = before.iter().map(|&(_, from)| (from, after[0].1));
        let pairs = onward.chain(after[1..].iter().map(|&(_, to)| (before[0].1, to)));
        let is_new =
            |(from, to): &(usize, usize)| !view.outlook.graph.dependencies(*to).contains(from);
        arrows.extend(pairs.filter(is_new).map(|(from, to)| (from, to, Arrow::Order)));
    }
    arrows
}

pub(crate) fn dot(view: &GraphView) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    let mut text =
        "digraph work {\n  rankdir=LR;\n  node [shape=box, style=\"rounded,filled\"];\n".to_owned();
    for (at, state) in view.outlook.states.iter().enumerate() {
        let (id, title) = (escape(&view.item(at).id), escape(&view.item(at).title));
        let fill = FILLS.iter().find(|(known, _)| known == state).map_or("", |(_, fill)| fill);
        let _ = writeln!(text, r#"  n{at} [label="{id}\n{title}", fillcolor="{fill}"];"#);
    }
    for (from, to, arrow) in arrows(view) {
        let style = match arrow {
            Arrow::Dependency => "",
            Arrow::Critical => " [penwidth=3]",
            Arrow::Order => " [style=dashed]",
        };
        let _ = writeln!(text, "  n{from} -> n{to}{style};");
    }
    text + "}"
}

pub(crate) fn mermaid(view: &GraphView) -> String {
    // A label may hold HTML, Markdown, icons and directives, so punctuation goes by its number.
    let escape = |text: &str| -> String {
        let character = |c: char| match c.is_ascii_punctuation() && !"-.,/'?".contains(c) {
            true => format!("#{};", u32::from(c)),
            false => c.to_string(),
        };
        text.chars().map(character).collect()
    };
    let mut text = "flowchart LR".to_owned();
    for (at, state) in view.outlook.states.iter().enumerate() {
        let (id, title) = (escape(&view.item(at).id), escape(&view.item(at).title));
        let _ = write!(text, "\n  n{at}[\"{id}<br>{title}\"]:::{}", state.label());
    }
    for (from, to, arrow) in arrows(view) {
        let line = match arrow {
            Arrow::Dependency => "-->",
            Arrow::Critical => "==>",
            Arrow::Order => "-.->",
        };
        let _ = write!(text, "\n  n{from} {line} n{to}");
    }
    for (state, fill) in FILLS {
        let _ = write!(text, "\n  classDef {} fill:{fill},color:#000", state.label());
    }
    text
}
