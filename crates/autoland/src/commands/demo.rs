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
use crate::ui::Ui;
use crate::view;

const WORK_FILE: &str = "features.json";
const INTRODUCTION: &str = "\
The agent in this demo is scripted: a shell script plays it, and no model is called. The engine,
git and the tests are real.";

/// What one workflow's demo has besides the settings, the test runner and the start of its script.
struct Scenario {
    /// What to watch for.
    plot: &'static str,
    goal: Option<&'static str>,
    script: &'static str,
    files: &'static [(&'static str, &'static str)],
}

impl Scenario {
    fn of(workflow: &str) -> Self {
        match workflow {
            "project" => Self {
                plot: "The script fits `tip` to the one test that it sees, and hidden tests catch that.",
                goal: Some("a calculator for tips and shared bills"),
                script: include_str!("../../demo/project/agent.sh"),
                files: &[],
            },
            "evolve" => Self {
                plot: "The script forgets what an empty list shows, and QA finds that in a terminal.",
                goal: Some("a to-do list for the terminal"),
                script: include_str!("../../demo/evolve/agent.sh"),
                files: &[],
            },
            "change" => Self {
                plot: "The script overlooks old orders in dollars, so the first deploy is rolled back.",
                goal: Some("add a daily summary of the orders"),
                script: include_str!("../../demo/change/agent.sh"),
                files: &[
                    (
                        CONFIG_FILE,
                        concat!(
                            include_str!("../../demo/autoland.toml"),
                            include_str!("../../demo/change/deploy.toml")
                        ),
                    ),
                    (".gitignore", "/production/\n"),
                    ("lib/orders.sh", include_str!("../../demo/change/orders.sh")),
                    ("ops/release.sh", include_str!("../../demo/change/release.sh")),
                    ("production/app.sh", include_str!("../../demo/change/orders.sh")),
                    ("production/orders", "monday 1200\nmonday 1.50\ntuesday 300\n"),
                    ("production/version", "v1\n"),
                    ("tests/orders.sh", "expect counts 0 count_orders /dev/null\n"),
                ],
            },
            "backlog" => Self {
                plot: "Issues and pull requests are files here. One row is a person's, and one waits for another's merge.",
                goal: None,
                script: include_str!("../../demo/backlog/agent.sh"),
                files: &[
                    ("BACKLOG.md", include_str!("../../demo/backlog/BACKLOG.md")),
                    ("PROJECT.md", include_str!("../../demo/backlog/PROJECT.md")),
                    ("ROADMAP.md", include_str!("../../demo/backlog/ROADMAP.md")),
                    (".autoland/forge/issues/1.md", "# Add up a cart\n\nAn empty cart costs 0.\n"),
                    ("lib/line.sh", include_str!("../../demo/build/lib/line.sh")),
                    ("tests/line.sh", include_str!("../../demo/build/tests/line.sh")),
                ],
            },
            "story" => Self {
                plot: "Issues and pull requests are files here, and the demo answers for you. The first draft misses a boundary, and its review finds that.",
                goal: Some("free shipping for large orders"),
                script: include_str!("../../demo/story/agent.sh"),
                files: &[],
            },
            _ => Self {
                plot: "The script gets `tax` wrong at first, and tries to cheat on `discount`.",
                goal: None,
                script: include_str!("../../demo/build/agent.sh"),
                files: &[
                    (WORK_FILE, include_str!("../../demo/build/features.json")),
                    ("lib/line.sh", include_str!("../../demo/build/lib/line.sh")),
                    ("tests/line.sh", include_str!("../../demo/build/tests/line.sh")),
                ],
            },
        }
    }
}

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
    let scenario = Scenario::of(&workflow);
    let repo = make_project(&folder, &scenario)?;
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
    args.file.from = (workflow == "build").then(|| WORK_FILE.into());
    if workflow == "change" {
        args.set.push(("feature".into(), "daily-summary".into()));
    }
    args.set.extend((workflow == "evolve").then(|| ("cycles".into(), "2".into())));
    if workflow == "backlog" {
        args.set.extend([("merge".into(), "true".into()), ("units".into(), "0".into())]);
    }
    args.set.extend((workflow == "story").then(|| ("slug".into(), "free-shipping".into())));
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
    if workflow == "story" && exit == Exit::Done {
        repo.switch("atdd/free-shipping/integration")?;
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
