//! How long the dashboard's views take to show, for a usual run and a large one.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use autoland_testkit::Browser;

use super::Bench;
use super::field::Field;
use super::meter::{measure, median};
use super::workload::{Workload, id};

impl Bench {
    pub(super) fn dashboard(&self) -> Result<()> {
        println!(
            "| Items | `report` | Overview, cold | Graph | Timeline | Item with a 100 MB log | `report --html` |"
        );
        println!("|---|---|---|---|---|---|---|");
        for count in [200, 2000] {
            let workload = Workload::layered(count, count / 15, self.seeds[0]).instant();
            let workload = Workload { is_reviewed: true, ..workload };
            let field = Field::new(&self.autoland, &workload)?;
            let scene = &field.scene;
            measure(&mut field.build(), 0)?;
            let logged = scene.run(&["log", "--json", &id(0)]).events();
            let job = &logged
                .iter()
                .find(|it| it["event"] == "job-started")
                .context("no step has run")?["id"];
            let run = scene.status()["run"].as_str().unwrap_or_default().to_owned();
            let log =
                scene.project().join(format!(".git/autoland/{run}/steps/{job}.1/activity.log"));
            fs::write(log, "a line of a long log\n".repeat(5_000_000))?;

            let mut server = scene.start(&["ui"]);
            let said = server.next_line().context("the dashboard has not started")?;
            let mut browser = Browser::open("about:blank");
            let mut time = |step: &str, shown: &str| {
                let start = Instant::now();
                browser.eval(step);
                browser.until(&format!(
                    "document.querySelector('main').textContent.includes('{shown}')"
                ));
                browser.eval(
                    "new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))",
                );
                start.elapsed().as_secs_f64()
            };
            let views = [
                time(
                    &format!("location = '{}'", said.rsplit(' ').next().unwrap_or_default()),
                    "Nothing needs you",
                ),
                time("location.hash = '//graph'", "Critical path"),
                time("location.hash = '//timeline'", "Agent 1"),
                time(&format!("location.hash = '//item/{}'", id(0)), "a long log"),
            ];
            let text = median(3, 0, || scene.autoland(&["report"]))?;
            let html = measure(&mut scene.autoland(&["report", "--html"]), 0)?.seconds;
            let size =
                fs::metadata(scene.project().join("autoland-report.html"))?.len() as f64 / 1e6;
            let views = views.map(|seconds| format!("{seconds:.2} s")).join(" | ");
            println!("| {count} | {text:.2} s | {views} | {html:.1} s, {size:.1} MB |");
        }
        Ok(())
    }
}
