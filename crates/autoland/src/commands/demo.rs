//! `demo`: the real engine on a small project, with a script in place of a model.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_engine::{CONFIG_FILE, Machine, Refusal};
use autoland_host::git::Repo;
use autoland_model::flow::Question;
use autoland_model::text::shell_word;
use console::style;
use fs_err as fs;

use super::drive;
use crate::cli::WorkflowArgs;
use crate::exit::Exit;
use crate::scenarios::{SCENARIOS, Scenario};
use crate::ui::Ui;
use crate::view;

const INTRODUCTION: &str = "\
The agent in this demo is scripted: a shell script plays it, and no model is called. The engine,
git and the tests are real.";

pub(super) fn demo(
    ui: &Ui,
    mut machine: Machine,
    workflow: String,
    dir: Option<PathBuf>,
) -> Result<Exit> {
    let folder = match dir {
        Some(dir) => machine.cwd.join(dir),
        None => tempfile::Builder::new().prefix("autoland-demo-").tempdir()?.keep(),
    };
    if folder.is_file() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Refusal::error(
            format!("{} is not empty", folder.display()),
            "name a new or empty folder",
        ));
    }
    let scenario =
        SCENARIOS.iter().find(|it| it.workflow == workflow).expect("the parser offers only these");
    let repo = make_project(&folder, scenario)?;
    // Workspaces and caches go here, and not into the user's home.
    let home = tempfile::tempdir()?;
    machine.env.retain(|name, _| name == "PATH");
    machine.env.insert("HOME".into(), home.path().into());
    machine.cwd = fs::canonicalize(&folder)?;

    ui.say(&style(format!("{INTRODUCTION} {}\n", scenario.plot)).yellow().to_string());
    let mut args = WorkflowArgs {
        goal: Vec::from_iter(scenario.goal.map(Into::into)),
        ..WorkflowArgs::default()
    };
    args.file.from = scenario.from.map(Into::into);
    args.set.extend(scenario.set.iter().map(|&(name, value)| (name.into(), value.into())));
    let respond = |question: &Question| {
        let typed = question
            .choices
            .first()
            .map_or("From 50 euros, and that amount itself counts.", |first| first);
        ui.say(&format!(
            "{}\n{}\n",
            view::summary::question(question),
            style(format!("The demo answers: {typed}")).yellow()
        ));
        question.accept(typed, "").ok()
    };
    let exit = drive::workflow_with(ui, machine, super::named(&workflow), args, &respond)?;
    if let Some(branch) = scenario.proposed.filter(|_| exit == Exit::Done) {
        repo.switch(branch)?;
        ui.say("\nMerging that pull request is left to you. Its branch is checked out.");
    }
    ui.say(&format!(
        "\nThe project is yours to look at: cd {} && git log",
        shell_word(&folder.to_string_lossy())
    ));
    Ok(exit)
}

fn make_project(folder: &Path, scenario: &Scenario) -> Result<Repo> {
    let append = |path: PathBuf, text: &str| {
        fs::OpenOptions::new().append(true).open(path)?.write_all(text.as_bytes())
    };
    let script = [include_str!("../../demo/actor.sh"), scenario.script].concat();
    let shared = [
        (CONFIG_FILE, include_str!("../../demo/autoland.toml")),
        ("agent.sh", &script),
        ("tests/run.sh", include_str!("../../demo/run.sh")),
    ];
    let files = [&shared, scenario.files].concat();
    for (name, text) in &files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().expect("it is in the folder"))?;
        fs::write(path, text)?;
    }
    if autoland_host::sandbox::availability().is_err() {
        let off = "\n# This machine has no sandbox, and the script needs none.\n[sandbox]\nenabled = false\n";
        append(folder.join(CONFIG_FILE), off)?;
    }
    if files.iter().any(|(name, _)| name.starts_with("production/")) {
        let url = serde_json::json!(fs::canonicalize(folder.join("production"))?.to_string_lossy());
        append(folder.join(CONFIG_FILE), &format!("\n[smoke]\nurl = {url}\n"))?;
    }
    let repo = Repo::init(folder)?;
    // Nobody should have to unlock a key for a demo.
    append(repo.git_dir().join("config"), "[commit]\n\tgpgSign = false\n")?;
    let names = repo.untracked(&[])?;
    repo.first_commit(&names, "Start the demo\n").map(|_| repo)
}
