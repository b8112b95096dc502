//! The log of a check. A status's own address is never fetched, since any writer can set it.

use anyhow::Result;
use autoland_model::ids::Oid;
use serde::Deserialize;

use super::Hosted;
use crate::address::escape;
use crate::{Check, Kind, Source};

const LONGEST_LOG: usize = 200_000;

#[derive(Deserialize)]
struct CheckRun {
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    text: Option<String>,
    annotations_count: usize,
}

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: u64,
    message: Option<String>,
}

/// A run or a job of Gitea Actions.
#[derive(Deserialize)]
struct Work {
    id: u64,
    html_url: String,
}

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<Work>,
}

pub(super) fn read(forge: &Hosted, check: &Check) -> Result<String> {
    let job = match (&check.source, &check.url) {
        // A job of GitHub Actions has the id of its check run.
        (Source::Run(id), _) => Some(*id),
        (Source::Status(commit), Some(url)) if forge.kind == Kind::Gitea => {
            gitea_job(forge, commit, url)?
        }
        (Source::Status(_), _) => None,
    };
    let Some(job) = job else { return Ok(String::new()) };
    let log = forge.client.log(&forge.path(format_args!("actions/jobs/{job}/logs")))?;
    let mut log: String = log.split_inclusive('\n').map(without_time).collect();
    if log.is_empty() && forge.kind == Kind::GitHub {
        log = report(forge, job)?;
    }
    Ok(log.split_off(log.ceil_char_boundary(log.len().saturating_sub(LONGEST_LOG))))
}

/// What a check run has to say that is not in its summary.
fn report(forge: &Hosted, run: u64) -> Result<String> {
    let path = forge.path(format_args!("check-runs/{run}"));
    let Some(CheckRun { output }) = forge.client.get(&path)?.json_if_shown()? else {
        return Ok(String::new());
    };
    let notes: Vec<Annotation> = match output.annotations_count {
        0 => Vec::new(),
        _ => forge.client.list(&format!("{path}/annotations"), None)?,
    };
    let notes = notes.into_iter().map(|Annotation { path, start_line, message }| {
        format!("{path}:{start_line}: {}", message.unwrap_or_default())
    });
    Ok(output.text.into_iter().chain(notes).collect::<Vec<_>>().join("\n"))
}

/// The job whose page is at `url`.
fn gitea_job(forge: &Hosted, commit: &Oid, url: &str) -> Result<Option<u64>> {
    let Some((run_page, _)) = url.rsplit_once("/jobs/") else { return Ok(None) };
    let Some((_, number)) = run_page.rsplit_once("/actions/runs/") else { return Ok(None) };
    // The address has the run's number, and the API wants its id. Only an owner may list the runs;
    // for others it is found if the two are the same.
    let path = forge.path(format_args!("actions/runs?head_sha={}", escape(&commit.0)));
    let runs = forge.client.get(&path)?.json_if_shown::<Runs>()?;
    let run = runs.and_then(|runs| id_at(run_page, &runs.workflow_runs)).or(number.parse().ok());
    let Some(run) = run else { return Ok(None) };
    let path = forge.path(format_args!("actions/runs/{run}/jobs"));
    if !forge.client.get(&path)?.is_success() {
        return Ok(None);
    }
    Ok(id_at(url, &forge.client.list(&path, Some("jobs"))?))
}

fn id_at(page: &str, all: &[Work]) -> Option<u64> {
    all.iter().find(|work| work.html_url.ends_with(page)).map(|work| work.id)
}

/// Actions begins each line with a time such as `2026-01-31T09:00:00.1234567Z`.
fn without_time(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}');
    let Some((time, rest)) = line.split_once("Z ") else { return line };
    let signs = time.chars().filter(|c| !c.is_ascii_digit());
    if time.len() >= 19 && signs.eq("--T::.".chars()) { rest } else { line }
}
