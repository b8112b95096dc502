//! Jest, and the JSON report that Vitest writes too.

use std::path::Path;

use autoland_model::check::{Runner, TestResult};
use serde_json::Value;

use super::{Framework, Outcomes, any_of, id, items, texts, titles};
use crate::runners::reported::{failed, unloadable};

pub(super) const JEST: Framework = Framework {
    runner: Runner::Jest,
    name: "jest",
    programs: &[("jest", ""), ("react-scripts craco", "test")],
    options: |report| format!("--ci --bail=0 --passWithNoTests --json --outputFile={report}"),
    unwanted: (
        "--ci --bail -b --watch --watchAll --passWithNoTests --json -u --updateSnapshot",
        "--outputFile",
    ),
    parse,
    select: |ids| {
        let files = any_of(ids.iter().map(|id| &id[0]));
        Some(vec![format!("--testNamePattern={}", titles(ids)), files])
    },
};

pub(super) fn parse(report: &str, folder: &Path) -> Option<Outcomes> {
    let report: Value = serde_json::from_str(report).ok()?;
    let mut outcomes = Outcomes::new();
    for file in report["testResults"].as_array()? {
        let (path, mut has_failure) = (file["name"].as_str()?, false);
        for test in items(&file["assertionResults"]) {
            let result = match test["status"].as_str()? {
                "passed" if test["failing"] != true => TestResult::Passed,
                "failed" => failed(&Vec::from_iter(texts(&test["failureMessages"])).join("\n")),
                _ => TestResult::Skipped,
            };
            has_failure |= matches!(result, TestResult::Failed(_));
            let titles = texts(&test["ancestorTitles"]).chain(test["title"].as_str());
            outcomes.push((id(folder, path, titles.filter(|title| !title.is_empty())), result));
        }
        if file["status"] == "failed" && !has_failure {
            let message = file["message"].as_str().filter(|message| !message.is_empty());
            let reason = message.unwrap_or("It failed outside its tests, as in a `beforeAll`.");
            outcomes.push((id(folder, path, []), unloadable(reason)));
        }
    }
    Some(outcomes)
}
