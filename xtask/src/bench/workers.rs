//! Workers on a real Temporal: how a graph scales, what a remote step adds, and what each costs.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use autoland_testkit::cluster::Cluster;
use autoland_testkit::{Dice, Running, wait_until};
use sysinfo::Process;

use super::field::Field;
use super::meter::look;
use super::workload::Workload;
use super::{Bench, WITH_WORKERS, build_autoland};

/// A field whose agent holds conversations, with its servers and its workers.
struct Farm<'a> {
    workers: Vec<Running>,
    cluster: Cluster,
    field: Field<'a>,
}

impl<'a> Farm<'a> {
    fn new(program: &Path, workload: &'a Workload, workers: usize, slots: usize) -> Result<Self> {
        let field = talking(program, workload)?;
        let cluster = Cluster::start(&field.scene, crate::workers::temporal()?);
        cluster.enlist(&field.scene, "");
        let args = ["--jobs", &slots.to_string(), "--check-jobs", "2"];
        let workers = (0..workers).map(|at| field.scene.worker(&format!("w{at}"), &args)).collect();
        Ok(Self { workers, cluster, field })
    }

    fn server(&self) -> u32 {
        self.cluster.temporal.as_ref().expect("it has been started").0.id()
    }
}

fn talking<'a>(program: &Path, workload: &'a Workload) -> Result<Field<'a>> {
    let field = Field::new(program, workload)?;
    field.scene.give_conversations(&field.scene.bin().join("claude"));
    Ok(field)
}

fn steps(field: &Field) -> f64 {
    ["calls", "suites"].map(|note| field.scene.note(note).lines().count() as f64).iter().sum()
}

/// Milliseconds of processor time that the process `id` itself has had.
fn processor(id: u32) -> f64 {
    look(id, Process::accumulated_cpu_time).unwrap_or(0) as f64
}

impl Bench {
    pub(super) fn workers(&self) -> Result<()> {
        let program = build_autoland(&WITH_WORKERS)?;
        self.scaling(&program)?;
        self.added_time(&program)?;
        self.cost_of_a_step(&program)?;
        self.cost_of_waiting(&program)
    }

    fn scaling(&self, program: &Path) -> Result<()> {
        let (mut wide, mut dice) = (Workload::layered(96, 1, 0), Dice::new(self.seeds[0]));
        wide.items.iter_mut().for_each(|item| item.seconds = 2.0 + dice.roll(4000) as f64 / 1000.0);
        let time = |workers: usize| {
            let workload = Workload { jobs: 4 * workers, check_jobs: 2 * workers, ..wide.clone() };
            anyhow::Ok(Farm::new(program, &workload, workers, 2)?.field.run_autoland()?.seconds)
        };
        let (one, four) = (time(1)?, time(4)?);
        println!("96 independent items: {one:.1} s on one worker, and {four:.1} s on four.");
        println!("That is {:.2} times as fast.", one / four);
        Ok(())
    }

    fn added_time(&self, program: &Path) -> Result<()> {
        for files in [0, 20_000] {
            let chain = Workload { files, ..Workload::layered(40, 40, self.seeds[0]).instant() };
            let here = talking(program, &chain)?.run_autoland()?.seconds;
            let farm = Farm::new(program, &chain, 1, 2)?;
            let added = (farm.field.run_autoland()?.seconds - here) / steps(&farm.field) * 1000.0;
            println!("With {files} other files, a remote step adds {added:.0} ms.");
        }
        Ok(())
    }

    fn cost_of_a_step(&self, program: &Path) -> Result<()> {
        let wide = Workload { jobs: 16, ..Workload::layered(300, 1, self.seeds[0]).instant() };
        let farm = Farm::new(program, &wide, 4, 2)?;
        let (scene, before) = (&farm.field.scene, processor(farm.server()));
        // The shell's `times` counts the engine's git processes too.
        let mut timed = scene.command("/bin/sh");
        timed.args(["-c", r#""$0" build --from features.json >/dev/null && times"#]).arg(program);
        let began = std::time::Instant::now();
        let printed = String::from_utf8(timed.output()?.stdout)?;
        let (time, steps) = (began.elapsed().as_secs_f64(), steps(&farm.field));
        let seconds = |word: &str| {
            let (minutes, seconds) = word.trim_end_matches('s').split_once('m')?;
            Some(minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?)
        };
        let engine: Option<f64> = printed.split_whitespace().map(seconds).sum();
        let engine = engine.filter(|_| !printed.is_empty()).context("the run failed")?;
        println!(
            "300 instant items: {:.1} steps a second, with everything on this machine. A step takes \
             {:.0} ms of the engine's processor, with its git, and {:.0} ms of the server's.",
            steps / time,
            engine * 1000.0 / steps,
            (processor(farm.server()) - before) / steps,
        );
        Ok(())
    }

    fn cost_of_waiting(&self, program: &Path) -> Result<()> {
        const STEPS: usize = 128;
        const WATCH: Duration = Duration::from_secs(10);
        let mut waiting = Workload { jobs: STEPS, ..Workload::layered(STEPS, 1, self.seeds[0]) };
        waiting.items.iter_mut().for_each(|item| item.seconds = 600.0);
        let farm = Farm::new(program, &waiting, 4, STEPS / 4)?;
        let mut engine = farm.field.build().stdout(Stdio::null()).spawn()?;
        wait_until("every agent", || farm.field.scene.note("calls").lines().count() == STEPS);
        let ids = [engine.id(), farm.server(), farm.workers[0].pid()];
        let before = ids.map(processor);
        std::thread::sleep(WATCH);
        for ((name, id), before) in ["engine", "server", "worker"].iter().zip(ids).zip(before) {
            let share = (processor(id) - before) / WATCH.as_millis() as f64 * 100.0;
            let megabytes = look(id, Process::memory).unwrap_or(0) as f64 / 1e6;
            println!(
                "With {STEPS} agents at work, the {name} takes {share:.1}% of a core and {megabytes:.0} MB."
            );
        }
        Ok(engine.kill().and_then(|()| engine.wait()).map(drop)?)
    }
}
