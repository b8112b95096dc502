//! Playwright Test.

use std::path::Path;

use autoland_model::check::{Runner, TestResult};
use serde_json::Value;

use super::{Framework, Outcomes, id, items, titles};
use crate::runners::reported::{failed, unloadable};
use crate::tree;

/// Playwright has no option for where its report goes.
pub(super) const REPORT_VARIABLE: &str = "PLAYWRIGHT_JSON_OUTPUT_NAME";

pub(super) const PLAYWRIGHT: Framework = Framework {
    runner: Runner::Playwright,
    name: "playwright",
    programs: &[("playwright", "test")],
    options: |_| "--reporter=dot,json --max-failures=0 --pass-with-no-tests".into(),
    unwanted: ("-x --ui -u --update-snapshots --pass-with-no-tests", "--reporter --max-failures"),
    parse,
    select: |ids| Some(vec![format!("--grep={}", titles(ids))]),
};

pub(super) fn is_config(path: &str) -> bool {
    tree::file_name(path).starts_with("playwright.config.")
}

fn parse(report: &str, folder: &Path) -> Option<Outcomes> {
    let report: Value = serde_json::from_str(report).ok()?;
    let root = Path::new(report["config"]["rootDir"].as_str()?);
    let mut outcomes = Outcomes::new();
    for file in report["suites"].as_array()? {
        let path = root.join(file["file"].as_str()?);
        read_suite(file, &id(folder, path.to_str()?, []), &mut outcomes)?;
    }
    // One file that does not load keeps every test from running.
    let errors = messages(items(&report["errors"]));
    outcomes.extend((!errors.is_empty()).then(|| ("(suite)".into(), unloadable(&errors))));
    Some(outcomes)
}

fn read_suite(suite: &Value, own_id: &str, outcomes: &mut Outcomes) -> Option<()> {
    let inner = |titles: &[&str]| id(Path::new(""), own_id, titles.iter().copied());
    for spec in items(&suite["specs"]) {
        for test in items(&spec["tests"]) {
            let result = match test["status"].as_str()? {
                "unexpected" => {
                    let last_try = items(&test["results"]).last()?;
                    failed(&messages(items(&last_try["errors"])))
                }
                "expected" | "flaky" if test["expectedStatus"] == "passed" => TestResult::Passed,
                _ => TestResult::Skipped,
            };
            let id = match (test["projectName"].as_str()?, spec["title"].as_str()?) {
                ("", title) => inner(&[title]),
                (project, title) => inner(&[&format!("[{project}]"), title]),
            };
            outcomes.push((id, result));
        }
    }
    items(&suite["suites"])
        .try_for_each(|group| read_suite(group, &inner(&[group["title"].as_str()?]), outcomes))
}

fn messages<'a>(errors: impl Iterator<Item = &'a Value>) -> String {
    errors.filter_map(|error| error["message"].as_str()).collect::<Vec<_>>().join("\n")
}
