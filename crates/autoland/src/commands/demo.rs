//! `demo`: the real engine on a small project, with a script in place of a model.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_engine::{CONFIG_FILE, Machine, Refusal};
use autoland_host::git::Repo;
use autoland_model::text::shell_word;
use console::style;
use fs_err as fs;

use super::drive;
use crate::cli::WorkflowArgs;
use crate::exit::Exit;
use crate::ui::Ui;

const WORK_FILE: &str = "features.json";
const FILES: [(&str, &str); 6] = [
    (WORK_FILE, include_str!("../../demo/features.json")),
    (CONFIG_FILE, include_str!("../../demo/autoland.toml")),
    ("agent.sh", include_str!("../../demo/agent.sh")),
    ("lib/line.sh", include_str!("../../demo/lib/line.sh")),
    ("tests/run.sh", include_str!("../../demo/tests/run.sh")),
    ("tests/line.sh", include_str!("../../demo/tests/line.sh")),
];
const INTRODUCTION: &str = "\
The agent in this demo is scripted: a shell script plays it, and no model is called. The engine,
git and the tests are real. The script gets `tax` wrong at first, and tries to cheat on `discount`.
";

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
    make_project(&folder)?;
    // Workspaces and caches go here, and not into the user's home.
    let home = tempfile::tempdir()?;
    machine.env.retain(|name, _| name == "PATH");
    machine.env.insert("HOME".into(), home.path().into());
    machine.cwd = fs::canonicalize(&folder)?;

    ui.say(&style(INTRODUCTION).yellow().to_string());
    let mut args = WorkflowArgs::default();
    args.file.from = Some(WORK_FILE.into());
    let exit = drive::workflow(ui, machine, super::named(&workflow), args)?;
    ui.say(&format!(
        "\nThe project is yours to look at: cd {} && git log",
        shell_word(&folder.to_string_lossy())
    ));
    Ok(exit)
}

fn make_project(folder: &Path) -> Result<()> {
    let append = |path: PathBuf, text: &str| {
        fs::OpenOptions::new().append(true).open(path)?.write_all(text.as_bytes())
    };
    for (name, text) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().expect("it is in the folder"))?;
        fs::write(path, text)?;
    }
    if autoland_host::sandbox::availability().is_err() {
        let off = "\n# This machine has no sandbox, and the script needs none.\n[sandbox]\nenabled = false\n";
        append(folder.join(CONFIG_FILE), off)?;
    }
    let repo = Repo::init(folder)?;
    // Nobody should have to unlock a key for a demo.
    append(repo.git_dir().join("config"), "[commit]\n\tgpgSign = false\n")?;
    repo.first_commit(&FILES.map(|(name, _)| name.as_bytes().to_vec()), "Start a till\n").map(drop)
}
