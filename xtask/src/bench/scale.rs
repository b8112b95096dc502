//! What must stay flat, or grow in line, as runs and lists get larger.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Bench;
use super::field::Field;
use super::meter::{look, measure, median};
use super::workload::{Trait, Workload, id};

impl Bench {
    pub(super) fn long_run(&self) -> Result<()> {
        println!("| Items | Time an item | Memory | Last prompts: red | green | review |");
        println!("|---|---|---|---|---|---|");
        for count in [30, 300, 3000] {
            let workload = Workload::layered(count, count / 15, self.seeds[0]).instant();
            let workload = Workload { is_reviewed: true, ..workload };
            let field = Field::new(&self.autoland, &workload)?;
            // With no plan its agent fails, which leaves a run to resume.
            let last = field.scene.notes().join("plan").join(id(count - 1));
            let plan = fs::read(&last)?;
            fs::write(&last, "0.000 0.000 plain nothing\n")?;
            let reading = measure(&mut field.build(), 1)?;
            let longest = |step: &str| {
                let prompt = |at| field.scene.note(&format!("prompts/{step}.{}", id(at))).len();
                (count - 20..count).map(prompt).max().unwrap_or(0)
            };
            let (each, memory) = (reading.seconds * 1000.0 / count as f64, reading.megabytes);
            let [red, green, review] = ["red", "green", "review"].map(longest);
            println!(
                "| {count} | {each:.0} ms | {memory:.0} MB | {red} B | {green} B | {review} B |"
            );
            if count == 3000 {
                fs::write(&last, plan)?;
                let events = field.scene.run(&["log", "--json"]).events().len();
                let resumed = median(3, 1, || field.scene.autoland(&["resume"]))?;
                let retried = measure(&mut field.scene.autoland(&["retry"]), 0)?.seconds;
                println!("\nResuming {events} events, with nothing to build: {resumed:.2} s.");
                println!("Resuming them, and landing one more item: {retried:.2} s.");
            }
        }
        Ok(())
    }

    pub(super) fn lists(&self) -> Result<()> {
        let asked =
            Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
        let python = String::from_utf8(asked.context("cannot start python3")?.stdout)?;
        println!("| Items | Layers | Python | `next` | `graph` | `status` | Worst over Python |");
        println!("|---|---|---|---|---|---|---|");
        for (count, layers) in [(2000, 2000), (20_000, 20_000), (20_000, 100), (20_000, 1)] {
            let workload = Workload { jobs: 1, ..Workload::layered(count, layers, self.seeds[0]) };
            let Field { scene, .. } = Field::new(&self.autoland, &workload)?;
            let from = ["--from", "features.json"];
            measure(scene.autoland(&["build", "--max-time", "3s"]).args(from), 4)?;
            let parse = median(15, 0, || {
                let mut command = scene.command(python.trim());
                // `-S` leaves out whatever the machine has installed.
                command.args(["-S", "-c", "import json; json.load(open('features.json'))"]);
                command
            })?;
            print!("| {count} | {layers} | {:.0} ms |", parse * 1000.0);
            let mut worst: f64 = 0.0;
            for (command, args) in [("next", &from[..]), ("graph", &from), ("status", &[])] {
                let time =
                    |form| median(15, 0, || scene.autoland(&[&[command], args, form].concat()));
                let (text, json) = (time(&[])?, time(&["--json"])?);
                print!(" {:.0} ms, as JSON {:.0} |", text * 1000.0, json * 1000.0);
                worst = worst.max(text).max(json);
            }
            println!(" {:.2} |", worst / parse);
        }
        Ok(())
    }

    pub(super) fn footprint(&self) -> Result<()> {
        let mut workload = Workload::layered(1, 1, 0).instant();
        workload.items[0].seconds = 1.0;
        let flooding = workload.clone().with(Trait::Floods, 1);
        for (name, workload) in [("is quiet", &workload), ("prints 1 GB", &flooding)] {
            let [engine, supervisor] = peak_megabytes(Field::new(&self.autoland, workload)?)?;
            println!("An agent that {name}: engine {engine:.0} MB, supervisor {supervisor:.0} MB.");
        }
        workload.items[0].seconds = 24.0;
        let field = Field::new(&self.autoland, &workload)?;
        let mut build = field.scene.start(&["build", "--from", "features.json"]);
        build.until(&["red", "starts"]);
        let used_after = |seconds| {
            std::thread::sleep(Duration::from_secs(seconds));
            look(build.pid(), Process::accumulated_cpu_time).context("the engine has ended")
        };
        let (before, after) = (used_after(1)?, used_after(10)?);
        println!("While its agent works for 10 s, the engine uses {} ms of CPU.", after - before);
        Ok(())
    }
}

/// The most memory that the engine, and any child of the same program, was seen to have.
fn peak_megabytes(field: Field) -> Result<[f64; 2]> {
    let mut child = field.build().stdout(Stdio::null()).spawn()?;
    let (mut system, engine, mut most) = (System::new(), Pid::from_u32(child.id()), [0, 0]);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        for process in system.processes().values().filter(|process| process.name() == "autoland") {
            let is_child = process.parent() == Some(engine);
            if is_child || process.pid() == engine {
                most[usize::from(is_child)] = process.memory().max(most[usize::from(is_child)]);
            }
        }
        std::thread::sleep(Duration::from_millis(50));
    };
    ensure!(status.success(), "autoland gave {status}");
    Ok(most.map(|bytes| bytes as f64 / 1e6))
}
