//! Where GitHub goes its own way: check runs, and what protects a branch.

use anyhow::Result;
use autoland_model::ids::Oid;
use serde::Deserialize;

use super::{Hosted, wire};
use crate::address::escape;
use crate::{Check, Ci, Mergeable, Outcome};

#[derive(Deserialize)]
struct CheckRun {
    name: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
}

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
    protection: Option<Protection>,
}

#[derive(Deserialize)]
struct Commit {
    sha: Oid,
}

#[derive(Deserialize)]
struct Protection {
    required_status_checks: Option<Contexts>,
}

#[derive(Deserialize)]
struct Contexts {
    contexts: Vec<String>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
struct Parameters {
    #[serde(default)]
    required_status_checks: Vec<Required>,
}

#[derive(Deserialize)]
struct Required {
    context: String,
}

pub(super) fn ci(forge: &Hosted, commit: &Oid) -> Result<Ci> {
    let commit = forge.path(format_args!("commits/{}", escape(&commit.0)));
    let runs: Vec<CheckRun> =
        forge.client.list(&format!("{commit}/check-runs"), Some("check_runs"))?;
    // The combined `state` is of no use: it says "pending" when there are no statuses at all.
    let statuses: Vec<wire::Status> =
        forge.client.list(&format!("{commit}/status"), Some("statuses"))?;
    let runs = runs.into_iter().map(|run| {
        let outcome = match run.conclusion.as_deref().filter(|_| run.status == "completed") {
            None => Outcome::Pending,
            Some("success") => Outcome::Passed,
            Some("neutral" | "skipped") => Outcome::Skipped,
            Some(_) => Outcome::Failed,
        };
        let said: Vec<_> = run.output.title.into_iter().chain(run.output.summary).collect();
        Check { name: run.name, outcome, summary: said.join("\n"), url: run.html_url }
    });
    Ok(Ci { checks: runs.chain(statuses.into_iter().map(Check::from)).collect() })
}

/// The base's tip, which `pull` itself gives only as it once was, and what a merge would meet.
pub(super) fn prospects(forge: &Hosted, pull: &wire::Pull) -> Result<(Option<Oid>, Mergeable)> {
    let base = escape(&pull.base.branch);
    let branch = forge.client.get(&forge.path(format_args!("branches/{base}")))?;
    let Some(branch) = branch.json_if_any::<Branch>()? else {
        return Ok((None, Mergeable::Unknown));
    };
    let mergeable = match (pull.mergeable, pull.mergeable_state.as_deref()) {
        _ if pull.draft => Mergeable::Draft,
        (Some(false), _) => Mergeable::Conflicts,
        (Some(true), Some("clean" | "unstable" | "has_hooks")) => Mergeable::Yes,
        (Some(true), Some("behind")) => Mergeable::Behind,
        (Some(true), Some("blocked")) => {
            let classic = branch.protection.and_then(|rules| rules.required_status_checks);
            let mut required = classic.map(|classic| classic.contexts).unwrap_or_default();
            required.extend(required_by_rulesets(forge, &base)?);
            required.sort();
            required.dedup();
            let ci = ci(forge, &pull.head.sha)?;
            required.retain(|name| !ci.has_passed(|check| check == name));
            match required.is_empty() {
                true => Mergeable::AwaitsApproval,
                false => Mergeable::AwaitsChecks(required),
            }
        }
        _ => Mergeable::Unknown,
    };
    Ok((Some(branch.commit.sha), mergeable))
}

fn required_by_rulesets(forge: &Hosted, base: &str) -> Result<Vec<String>> {
    let path = forge.path(format_args!("rules/branches/{base}"));
    // Older servers have no rulesets, and nor have private repositories on the free plan.
    if matches!(forge.client.get(&path)?.status, 403 | 404) {
        return Ok(Vec::new());
    }
    let rules: Vec<Rule> = forge.client.list(&path, None)?;
    let required = rules.into_iter().flat_map(|rule| rule.parameters.required_status_checks);
    Ok(required.map(|required| required.context).collect())
}
