//! A fresh repository for one workload, and the two programs that race through it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use autoland_testkit::Scene;
use serde_json::json;

use super::meter::{Reading, measure};
use super::workload::{Suite, Workload, id};

pub(super) struct Field<'a> {
    pub(super) scene: Scene,
    workload: &'a Workload,
}

impl<'a> Field<'a> {
    pub(super) fn new(autoland: &Path, workload: &'a Workload) -> Result<Self> {
        let scene = Scene::bare(autoland);
        scene.add_tools(&["tee", "which"]);
        let (notes, agent) = (scene.notes(), scene.bin().join("claude"));
        fs::write(&agent, concat!("#!/bin/sh\n", include_str!("agent.sh")))?;
        fs::set_permissions(&agent, PermissionsExt::from_mode(0o755))?;
        let git = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n";
        fs::write(scene.home().join(".gitconfig"), git)?;
        fs::create_dir(notes.join("prompts"))?;
        fs::create_dir(notes.join("plan"))?;
        for (position, item) in workload.items.iter().enumerate() {
            fs::write(notes.join("plan").join(id(position)), item.plan())?;
        }

        let Workload { jobs, check_jobs, suite_seconds, .. } = workload;
        let (report, cases) = match workload.suite {
            Suite::Whole => ("", ""),
            Suite::Selects => ("", "$AUTOLAND_TESTS"),
            Suite::ExitOnly => ("REPORT=/dev/null ", ""),
        };
        let reviewers = if workload.is_reviewed { r#""review""# } else { "" };
        let settings = format!(
            "agent = \"script\"\njobs = {jobs}\ncheck_jobs = {check_jobs}\n\
             agents.script.command = [{agent:?}]\nsandbox.writable = [{notes:?}]\n\
             checks.test.run = \"{report}sh tests/suite.sh {suite_seconds} {cases}\"\n\
             build.reviewers = [{reviewers}]\n"
        );
        scene.write("autoland.toml", &settings);
        scene.write("tests/suite.sh", include_str!("suite.sh"));
        scene.write("tests/test_old.sh", "# src/old\n");
        scene.write("src/old", "right\n");
        scene.write("src/shared", "");
        scene.features(&workload.features());
        for file in 0..workload.files {
            scene.write(&format!("lib/{}/{file}.txt", file / 100), &format!("File {file}\n"));
        }
        scene.commit("Start");
        scene.git(&["gc", "--quiet"]);
        Ok(Self { scene, workload })
    }

    pub(super) fn build(&self) -> Command {
        self.scene.autoland(&["build", "--from", "features.json"])
    }

    pub(super) fn run_autoland(&self) -> Result<Reading> {
        let reading = measure(&mut self.build(), 0)?;
        self.is_all_there().map(|()| reading)
    }

    /// ralphy knows groups and not dependencies. In a single run its later groups do not see the
    /// earlier ones' code, so it is started once for each layer.
    pub(super) fn run_ralphy(&self, ralphy: &Path) -> Result<Reading> {
        let (file, mut total) = (self.scene.notes().join("tasks.json"), Reading::default());
        let items: Vec<_> = self.workload.items.iter().enumerate().collect();
        for layer in items.chunk_by(|(_, one), (_, other)| one.layer == other.layer) {
            let task = |at| json!({ "title": id(at), "completed": false, "parallel_group": 1 });
            let tasks: Vec<_> = layer.iter().map(|(position, _)| task(*position)).collect();
            fs::write(&file, json!({ "tasks": tasks }).to_string())?;
            let mut command = self.scene.command(ralphy);
            command.arg("--json").arg(&file).args(["--parallel", "--fast", "--no-browser"]);
            let reading =
                measure(command.arg(format!("--max-parallel={}", self.workload.jobs)), 0)?;
            total.seconds += reading.seconds;
            total.megabytes = total.megabytes.max(reading.megabytes);
        }
        self.is_all_there().map(|()| total)
    }

    /// A time counts only if all of the work is on the branch.
    fn is_all_there(&self) -> Result<()> {
        let faults = self.scene.note("faults");
        ensure!(faults.is_empty(), "{faults}");
        let right = self.scene.git(&["grep", "--count", "^right$", "main", "--", "src/item-*"]);
        let (found, wanted) = (right.lines().count(), self.workload.items.len());
        ensure!(found == wanted, "only {found} of {wanted} items are on the branch");
        Ok(())
    }

    /// The lines of the note `name`, for each item.
    pub(super) fn per_item(&self, name: &str) -> f64 {
        self.scene.note(name).lines().count() as f64 / self.workload.items.len() as f64
    }
}
