//! Whether `qa-report.json` is whole, and is about the code as it is.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Hold;
use crate::ids::Oid;
use crate::qa::REPORT;
use crate::text::{one_line, short_hash, some_of};

const ADVICE: &str = "Start the app and use it as its user would: each feature, a cold start, and \
    one long session. Fix what you find, and try again. Then write down what you did:\n\
    {\"generated_at\": \"TIME\", \"status\": \"passed\", \"flows\": [{\"id\": \"NAME\", \
    \"features_covered\": [\"ID\"], \"verified\": true, \"steps\": [{\"action\": \"...\", \
    \"expected\": \"...\", \"screenshot\": \"screenshots/qa-NAME-1.png\", \"verified\": true}]}]}\n\
    Leave `screenshot` out if the app has no screen.";

/// The latest report, and the code that it came with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QaSeen {
    digest: String,
    /// The snapshot in which this report was first seen.
    pub commit: Oid,
}

impl QaSeen {
    /// What is known once `report` has been seen beside `commit`.
    pub fn after(earlier: Option<Self>, report: Option<&[u8]>, commit: &Oid) -> Option<Self> {
        let Some(report) = report else { return earlier };
        let digest = short_hash(&String::from_utf8_lossy(report));
        let same = earlier.filter(|earlier| earlier.digest == digest);
        same.or(Some(Self { digest, commit: commit.clone() }))
    }
}

/// Why QA is due, if it is. The report must cover `features`, and the source files `changed`
/// have changed since it was written.
pub fn report_hold(
    report: Option<&[u8]>,
    features: &BTreeSet<String>,
    changed: &[String],
    is_picture: impl Fn(&str) -> bool,
) -> Option<Hold> {
    let fault = match report.map(serde_json::from_slice::<Value>) {
        None => "does not exist".to_owned(),
        Some(Err(error)) => format!("is not JSON ({error})"),
        Some(Ok(_)) if !changed.is_empty() => {
            format!("is older than the change to {}", some_of(changed, 3))
        }
        Some(Ok(report)) => fault(&report, features, &is_picture)?,
    };
    Some(Hold::new(format!("QA is due: {REPORT} {fault}"), ADVICE))
}

fn fault(
    report: &Value,
    features: &BTreeSet<String>,
    is_picture: &impl Fn(&str) -> bool,
) -> Option<String> {
    let flows = list(&report["flows"]);
    if flows.is_empty() {
        return Some("has no flows".into());
    }
    if let Some(fault) = flows.iter().find_map(|flow| flow_fault(flow, is_picture)) {
        return Some(fault);
    }
    let covered = flows.iter().flat_map(|flow| list(&flow["features_covered"]));
    let id = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let covered: BTreeSet<String> = covered.map(id).collect();
    match some_of(features.difference(&covered), 5) {
        none if none.is_empty() => {
            (report["status"] != "passed").then(|| "does not have the status `passed`".into())
        }
        uncovered => Some(format!("has no flow for {uncovered}")),
    }
}

fn flow_fault(flow: &Value, is_picture: &impl Fn(&str) -> bool) -> Option<String> {
    let (name, steps) = (one_line(flow["id"].as_str().unwrap_or("?"), 80), list(&flow["steps"]));
    if steps.is_empty() || steps.iter().chain([flow]).any(|part| part["verified"] != true) {
        return Some(format!("has not verified the flow `{name}`"));
    }
    let mut pictures = steps.iter().filter_map(|step| step["screenshot"].as_str());
    let lost = pictures.find(|path| !path.is_empty() && !is_picture(path))?;
    Some(format!("names {} in the flow `{name}`, which is no picture", one_line(lost, 200)))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
