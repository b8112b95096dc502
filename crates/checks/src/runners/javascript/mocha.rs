//! Mocha.

use std::path::Path;

use autoland_model::check::{Runner, TestResult};
use serde_json::Value;

use super::{Framework, Outcomes, id, titles};
use crate::runners::reported::{failed, unloadable};

pub(super) const MOCHA: Framework = Framework {
    runner: Runner::Mocha,
    name: "mocha",
    programs: &[("mocha _mocha", "")],
    // Before Mocha 9.1 the report can only go to standard output.
    options: |report| format!("--reporter json >{report}"),
    unwanted: ("--bail -b --watch -w", "--reporter -R --reporter-option --reporter-options -O"),
    parse,
    select: |ids| Some(vec![format!("--grep={}", titles(ids))]),
};

fn parse(printed: &str, folder: &Path) -> Option<Outcomes> {
    // Tests print ahead of the report, and coverage tools after it.
    let report = &printed[printed.rfind("{\n  \"stats\": {")?..];
    let report: Value = serde_json::Deserializer::from_str(report).into_iter().next()?.ok()?;
    let mut outcomes = Outcomes::new();
    for list in ["passes", "pending", "failures"] {
        for test in report[list].as_array()? {
            let error = &test["err"];
            let reason = error["stack"].as_str().or(error["message"].as_str()).unwrap_or_default();
            let title = test["title"].as_str()?;
            let result = match list {
                "passes" => TestResult::Passed,
                "pending" => TestResult::Skipped,
                // A hook that fails keeps the rest of its group from running.
                _ if title.starts_with('"') && title.contains("\" hook") => unloadable(reason),
                _ => failed(reason),
            };
            let file = test["file"].as_str().unwrap_or("(suite)");
            outcomes.push((id(folder, file, test["fullTitle"].as_str()), result));
        }
    }
    Some(outcomes)
}
