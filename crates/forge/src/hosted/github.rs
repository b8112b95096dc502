//! Where GitHub goes its own way: check runs, and what protects a branch.

use anyhow::Result;
use autoland_model::ids::Oid;
use serde::Deserialize;

use super::rules::Rules;
use super::{Hosted, wire};
use crate::address::escape;
use crate::{Check, Ci, Mergeable, Outcome, Source, Verdict};

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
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
    #[serde(default)]
    enabled: bool,
    required_status_checks: Option<Contexts>,
}

#[derive(Deserialize)]
struct Contexts {
    contexts: Vec<String>,
}

#[derive(Deserialize)]
struct Requests {
    users: Vec<wire::User>,
    teams: Vec<Team>,
}

#[derive(Deserialize)]
struct Team {
    slug: String,
}

pub(super) fn ci(forge: &Hosted, commit: &Oid) -> Result<Ci> {
    let path = forge.path(format_args!("commits/{}", escape(&commit.0)));
    let runs: Vec<CheckRun> =
        forge.client.list(&format!("{path}/check-runs"), Some("check_runs"))?;
    // The combined `state` is of no use: it says "pending" when there are no statuses at all.
    let statuses: Vec<wire::Status> =
        forge.client.list(&format!("{path}/status"), Some("statuses"))?;
    let runs = runs.into_iter().map(|run| {
        let outcome = match run.conclusion.as_deref().filter(|_| run.status == "completed") {
            None => Outcome::Pending,
            Some("success") => Outcome::Passed,
            Some("neutral" | "skipped") => Outcome::Skipped,
            Some(_) => Outcome::Failed,
        };
        let said: Vec<_> = run.output.title.into_iter().chain(run.output.summary).collect();
        let (summary, source) = (said.join("\n"), Source::Run(run.id));
        Check { name: run.name, outcome, summary, url: run.html_url, source }
    });
    Ok(Ci { checks: runs.chain(statuses.into_iter().map(|status| status.on(commit))).collect() })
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
        (Some(true), Some("blocked")) => obstacle(forge, pull, branch.protection)?,
        _ => Mergeable::Unknown,
    };
    Ok((Some(branch.commit.sha), mergeable))
}

/// What a pull request that GitHub calls blocked waits for.
fn obstacle(forge: &Hosted, pull: &wire::Pull, classic: Option<Protection>) -> Result<Mergeable> {
    let rules = Rules::read(forge, &pull.base.branch)?;
    let has_classic = classic.as_ref().is_some_and(|classic| classic.enabled);
    let contexts = classic.and_then(|classic| classic.required_status_checks);
    let mut required = contexts.map(|it| it.contexts).unwrap_or_default();
    required.extend(rules.required_checks());
    required.sort();
    required.dedup();
    let ci = ci(forge, &pull.head.sha)?;
    required.retain(|name| !ci.has_passed(|check| check == name));
    if !required.is_empty() {
        return Ok(Mergeable::AwaitsChecks(required));
    }
    // One that is ready for a merge queue is "clean" as a rule, but there are reports of "blocked".
    // What classic protection asks of reviewers is shown only to administrators.
    let is_ready = match rules.approvals_to_queue().filter(|_| !has_classic) {
        Some(wanted) => forge.directors_who(pull.number, Verdict::Approved)?.len() >= wanted,
        None => false,
    };
    Ok(if is_ready { Mergeable::Yes } else { Mergeable::AwaitsApproval })
}

/// Those who have yet to answer a request for a review, with a slash before each team.
pub(super) fn asked(forge: &Hosted, number: u64) -> Result<Vec<String>> {
    let path = forge.path(format_args!("pulls/{number}/requested_reviewers"));
    let Requests { users, teams } = forge.client.get(&path)?.json()?;
    let teams = teams.into_iter().map(|team| format!("/{}", team.slug));
    Ok(users.into_iter().map(|user| user.login).chain(teams).collect())
}
