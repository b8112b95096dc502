//! A work file's graph and its ready items, as text and as JSON.

use std::fmt::Write;

use autoland_model::graph::ItemSpec;
use autoland_model::outlook::{Outlook, State};
use autoland_model::text::{count, one_line, some_of};
use autoland_model::work_list::WorkList;
use console::style;
use serde::Serialize;

use super::column;

/// How many ids a line of the text view names.
const MOST_NAMED: usize = 12;

pub(crate) struct GraphView<'a> {
    pub(crate) path: &'a str,
    pub(crate) list: &'a WorkList,
    pub(crate) outlook: Outlook,
}

#[derive(Serialize)]
pub(crate) struct GraphJson<'a> {
    items: Vec<ItemJson<'a>>,
    file: &'a str,
    format: &'a str,
    ordered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    batches: Option<Vec<Vec<&'a str>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    critical_path: Option<Vec<&'a str>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a str,
    title: &'a str,
    done: bool,
    depends_on: &'a [String],
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    groups: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    steps: &'a [String],
}

impl<'a> GraphView<'a> {
    pub(crate) fn item(&self, at: usize) -> &'a ItemSpec {
        &self.list.rows[at].item
    }

    fn ids(&self, items: &[usize]) -> Vec<&'a str> {
        items.iter().map(|&at| self.item(at).id.as_str()).collect()
    }

    fn with_state(&self, state: State) -> Vec<usize> {
        (0..self.list.rows.len()).filter(|&at| self.outlook.states[at] == state).collect()
    }

    pub(crate) fn graph_json(&self) -> GraphJson<'a> {
        GraphJson {
            batches: Some(self.outlook.batches.iter().map(|batch| self.ids(batch)).collect()),
            critical_path: Some(self.ids(&self.outlook.critical_path)),
            ..self.json(0..self.list.rows.len())
        }
    }

    pub(crate) fn next_json(&self) -> GraphJson<'a> {
        self.json(self.outlook.ready().iter().copied())
    }

    fn json(&self, items: impl Iterator<Item = usize>) -> GraphJson<'a> {
        let item = |at: usize| {
            let ItemSpec { id, title, done, depends_on, steps, .. } = self.item(at);
            let (state, groups) = (self.outlook.states[at].label(), &self.list.rows[at].groups);
            let reason = self.outlook.why_held(self.list, at);
            ItemJson { id, title, done: *done, depends_on, state, reason, groups, steps }
        };
        GraphJson {
            items: items.map(item).collect(),
            file: self.path,
            format: self.list.format,
            ordered: self.list.is_ordered,
            batches: None,
            critical_path: None,
            notes: &self.list.notes,
        }
    }

    pub(crate) fn graph_text(&self) -> String {
        let mut text = self.heading();
        let held = self.with_state(State::Held);
        let listed = self.outlook.batches.iter().flatten().chain(&held);
        let width = column(listed.map(|&at| self.item(at).id.as_str()));
        let mut is_critical = vec![false; self.list.rows.len()];
        let path = Some(&self.outlook.critical_path[..]).filter(|path| path.len() > 1);
        path.into_iter().flatten().for_each(|&at| is_critical[at] = true);
        let star = style("*").yellow().to_string();
        text.push('\n');
        for (number, batch) in (1..).zip(&self.outlook.batches) {
            for (position, &at) in batch.iter().enumerate() {
                let _ = match (position, number) {
                    (0, 1) => write!(text, "\n{}", style("    ready").green().bold()),
                    (0, _) => write!(text, "\nbatch {number:>3}"),
                    _ => write!(text, "\n         "),
                };
                text.extend([" ", if is_critical[at] { &star } else { " " }, " "]);
                self.write_item(&mut text, at, width);
            }
        }
        for (position, &at) in held.iter().enumerate() {
            let label = if position == 0 { "not built" } else { "" };
            let _ = write!(text, "\n{:>9}   ", style(label).dim());
            self.write_item(&mut text, at, width);
        }
        let done = self.ids(&self.with_state(State::Done));
        if !done.is_empty() {
            let _ = write!(text, "\n{}   {}", style("     done").dim(), some_of(done, MOST_NAMED));
        }
        if let Some(path) = path {
            let mut ids = self.ids(path);
            if ids.len() > MOST_NAMED {
                ids.splice(MOST_NAMED - 2..ids.len() - 1, ["..."]);
            }
            let (length, ids) = (count(path.len(), "item"), ids.join(" -> "));
            let _ = write!(text, "\n\n{star} critical path, {length}: {ids}");
        }
        text.truncate(text.trim_end().len());
        text
    }

    fn heading(&self) -> String {
        let tally = [State::Done, State::Ready, State::Waiting, State::Held].map(|state| {
            let number = self.outlook.states.iter().filter(|other| **other == state).count();
            let label = if state == State::Held { "not built" } else { state.label() };
            (number > 0).then(|| format!(", {number} {label}"))
        });
        let mut text = format!(
            "{}  {}, {}{}",
            style(one_line(self.path, 200)).bold(),
            self.list.format,
            count(self.list.rows.len(), "item"),
            tally.into_iter().flatten().collect::<String>()
        );
        let order = "It is built in order. With `--jobs`, an agent proposes dependencies first.";
        let order = (self.list.is_ordered && self.outlook.batches.len() > 1).then_some(order);
        for note in self.list.notes.iter().map(String::as_str).chain(order) {
            let _ = write!(text, "\n{}", style(one_line(note, 300)).dim());
        }
        text
    }

    /// The reader has made the title one printable line, and refused an id that is not.
    fn write_item(&self, text: &mut String, at: usize, width: usize) {
        let item = self.item(at);
        let used = if item.id.is_ascii() { item.id.len() } else { column([item.id.as_str()]) };
        text.push_str(&item.id);
        text.extend(std::iter::repeat_n(' ', width.saturating_sub(used) + 2));
        text.push_str(&item.title);
        let is_unmet = |at: &&usize| self.outlook.states[**at] != State::Done;
        let mut unmet = self.outlook.graph.dependencies(at).iter().filter(is_unmet).peekable();
        let remark = match self.outlook.why_held(self.list, at) {
            Some(reason) => one_line(&reason, 80),
            None if unmet.peek().is_none() => return,
            None => ["after ", &some_of(unmet.map(|&at| &self.item(at).id), 3)].concat(),
        };
        let _ = write!(text, "{}", style(format_args!("  ({remark})")).dim());
    }

    pub(crate) fn next_text(&self) -> String {
        let ready = self.outlook.ready();
        if ready.is_empty() {
            return match self.with_state(State::Held).len() {
                0 => "Nothing is ready: every item is done.".to_owned(),
                held => format!(
                    "Nothing is ready: {} held back, and `autoland graph` says why.",
                    count(held, "item")
                ),
            };
        }
        let (mut text, width) = (String::new(), column(self.ids(ready)));
        for &at in ready {
            self.write_item(&mut text, at, width);
            text.push('\n');
        }
        text.pop();
        text
    }
}
