//! `graph` and `next`. They read the work file and nothing else.

use std::mem::ManuallyDrop;

use anyhow::Result;
use autoland_engine::{Machine, work_file};
use autoland_model::outlook::Outlook;
use autoland_model::work_list::WorkList;

use crate::cli::WorkFileArgs;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::diagram;
use crate::view::graph::GraphView;

pub(super) fn graph(
    ui: &Ui,
    machine: &Machine,
    file: &WorkFileArgs,
    dot: bool,
    mermaid: bool,
) -> Result<Exit> {
    show(machine, file, |view| match (ui.is_json(), dot, mermaid) {
        (true, ..) => ui.json(&view.graph_json()),
        (_, true, _) => ui.say(&diagram::dot(view)),
        (.., true) => ui.say(&diagram::mermaid(view)),
        _ => ui.say(&view.graph_text()),
    })
}

pub(super) fn next(ui: &Ui, machine: &Machine, file: &WorkFileArgs) -> Result<Exit> {
    show(machine, file, |view| match ui.is_json() {
        true => ui.json(&view.next_json()),
        false => ui.say(&view.next_text()),
    })
}

fn show(
    machine: &Machine,
    file: &WorkFileArgs,
    print: impl Fn(&GraphView) -> bool,
) -> Result<Exit> {
    let (path, list) = work_file::open(&machine.cwd, file.from.as_deref(), &file.choice())?;
    // The process is about to end, and freeing a large list piece by piece only delays that.
    let list: &WorkList = &ManuallyDrop::new(list);
    print(&GraphView { path: &path, list, outlook: Outlook::of(list) });
    Ok(Exit::Done)
}
