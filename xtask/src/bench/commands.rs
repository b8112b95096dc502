//! How long each command takes that calls no agent, after a usual run and a large one.

use anyhow::Result;

use super::Bench;
use super::field::Field;
use super::meter::{measure, median};
use super::workload::{Workload, id};

const COUNTS: [usize; 2] = [100, 1000];

impl Bench {
    pub(super) fn commands(&self) -> Result<()> {
        let log = format!("log {}", id(0));
        let repeated = [
            "--help",
            "workflows",
            "schema config",
            "init",
            "graph",
            "next",
            "status",
            "inbox",
            "wait",
            "log",
            &log,
            "report",
            "tune --jobs 2",
            "build",
            "build --fresh --dry-run",
            "doctor",
            "verify HEAD",
        ];
        let once = ["report --html", "verify HEAD~50..HEAD", "clean"];
        let mut rows = Vec::from_iter(repeated.iter().chain(&once).map(|it| format!("| `{it}` |")));
        for count in COUNTS {
            let workload = Workload::layered(count, count / 15, self.seeds[0]).instant();
            let workload = Workload { is_reviewed: true, ..workload };
            let field = Field::new(&self.autoland, &workload)?;
            measure(&mut field.build(), 0)?;
            let runs = repeated.iter().map(|it| (it, 5)).chain(once.iter().map(|it| (it, 1)));
            for (row, (words, runs)) in rows.iter_mut().zip(runs) {
                let args = Vec::from_iter(words.split(' '));
                let seconds = median(runs, 0, || field.scene.autoland(&args))?;
                *row += &format!(" {:.0} ms |", seconds * 1000.0);
            }
        }
        println!(
            "| Command | {} items | {} items |\n|---|---|---|\n{}",
            COUNTS[0],
            COUNTS[1],
            rows.join("\n")
        );
        Ok(())
    }
}
