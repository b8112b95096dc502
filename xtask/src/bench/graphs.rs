//! Whole graphs, against their lower bound and against the peer.

use anyhow::Result;

use super::Bench;
use super::field::Field;
use super::meter::median;
use super::workload::{Suite, Trait, Workload};

impl Bench {
    pub(super) fn main_workload(&self) -> Result<()> {
        println!(
            "| Seed | Bound | autoland | Over the bound | ralphy | Over the bound | Speed-up |"
        );
        println!("|---|---|---|---|---|---|---|");
        let (mut ratios, mut speed_ups, mut own_memory, mut peer_memory) = (0.0, 0.0, 0.0, 0.0);
        for &seed in &self.seeds {
            let workload = Workload::main(seed);
            let own = Field::new(&self.autoland, &workload)?.run_autoland()?;
            let (bound, time) = (workload.lower_bound(), own.seconds);
            print!("| {seed} | {bound:.1} s | {time:.1} s | {:.2} |", time / bound);
            (ratios, own_memory) = (ratios + time / bound, own.megabytes.max(own_memory));
            if let Some(ralphy) = &self.ralphy {
                let peer = Field::new(&self.autoland, &workload)?.run_ralphy(ralphy)?;
                let speed_up = peer.seconds / time;
                print!(" {:.1} s | {:.2} | {speed_up:.2} |", peer.seconds, peer.seconds / bound);
                (speed_ups, peer_memory) = (speed_ups + speed_up, peer.megabytes.max(peer_memory));
            }
            println!();
        }
        let runs = self.seeds.len() as f64;
        println!("\nMean: {:.2} times the bound, in {own_memory:.0} MB at most.", ratios / runs);
        if self.ralphy.is_some() {
            let speed_up = speed_ups / runs;
            println!(
                "That is {speed_up:.2} times as fast as ralphy, which took {peer_memory:.0} MB."
            );
        }
        Ok(())
    }

    pub(super) fn large_repository(&self) -> Result<()> {
        let workload = Workload::layered(30, 1, 0).instant();
        let workload = Workload { jobs: 4, check_jobs: 2, files: 20_000, ..workload };
        let (field, items) = (Field::new(&self.autoland, &workload)?, workload.items.len() as f64);
        let worktree = median(5, 0, || {
            let mut command = field.scene.command("/bin/sh");
            command.args(["-c", "git worktree add --detach ../w && git worktree remove ../w"]);
            command
        })?;
        let own = field.run_autoland()?.seconds / items;
        println!("An item takes {own:.2} s, with the first checkout of every workspace.");
        println!("That is {:.2} of a worktree's add and remove, {worktree:.2} s.", own / worktree);
        if let Some(ralphy) = &self.ralphy {
            let peer = Field::new(&self.autoland, &workload)?.run_ralphy(ralphy)?.seconds / items;
            println!("That is {:.2} of ralphy's {peer:.2} s.", own / peer);
        }
        Ok(())
    }

    pub(super) fn shapes(&self) -> Result<()> {
        let (seed, main) = (self.seeds[0], Workload::main(self.seeds[0]));
        self.compare([
            ("A chain of 30", Workload::layered(30, 30, seed)),
            ("500 independent items", Workload::layered(500, 1, seed)),
            ("10% fail once", main.clone().with(Trait::FailsOnce, 10)),
            ("20% edit one line", main.clone().with(Trait::Shares, 5)),
            ("No per-test results", Workload { suite: Suite::ExitOnly, ..main.clone() }),
            ("With a reviewer", Workload { is_reviewed: true, ..main }),
        ])
    }

    pub(super) fn slow_suite(&self) -> Result<()> {
        let suites = [("runs whole", Suite::Whole), ("selects tests", Suite::Selects)];
        let loads = suites.into_iter().flat_map(|suite| [1, 4, 8].map(|jobs| (suite, jobs)));
        self.compare(loads.map(|((kind, suite), jobs)| {
            let workload = Workload::layered(8 * jobs, 1, self.seeds[0]);
            let workload = Workload { jobs, check_jobs: 2, suite_seconds: 1.4, suite, ..workload };
            (format!("A suite that {kind}, {jobs} at once"), workload)
        }))
    }

    fn compare<S: AsRef<str>>(&self, rows: impl IntoIterator<Item = (S, Workload)>) -> Result<()> {
        println!("| Workload | Bound | Time | Over the bound | Calls an item | Suites an item |");
        println!("|---|---|---|---|---|---|");
        for (name, workload) in rows {
            let field = Field::new(&self.autoland, &workload)?;
            let (bound, time) = (workload.lower_bound(), field.run_autoland()?.seconds);
            let (name, [calls, suites]) =
                (name.as_ref(), ["calls", "suites"].map(|note| field.per_item(note)));
            let ratio = time / bound;
            println!(
                "| {name} | {bound:.1} s | {time:.1} s | {ratio:.2} | {calls:.2} | {suites:.2} |"
            );
        }
        Ok(())
    }
}
