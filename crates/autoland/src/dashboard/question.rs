//! One question, with what it is about: documents, a change, or pictures.

use anyhow::{Context, Result};
use autoland_host::git::{Entry, Repo};
use autoland_model::choice;
use autoland_model::flow::{Asker, SignOff};
use autoland_model::ids::{Oid, StageKey};
use autoland_model::qa::GOLDEN;
use autoland_model::run::Run;
use autoland_model::text::{printable, trim_middle};
use autoland_model::workflow::Action;
use base64::Engine;
use serde_json::{Value, json};

use super::tracker::Tracker;
use super::{item, markdown};

const MOST_DOCUMENTS: usize = 12;
const LONGEST_DOCUMENT: usize = 200_000;

pub(super) fn of(tracker: &Tracker, number: &str) -> Result<Value> {
    let (run, repo) = (tracker.run(), tracker.stored.repo());
    let question = run
        .inbox()
        .find(|it| it.id.to_string() == number)
        .context("this question is no longer open")?;
    let (mut documents, mut pictures, mut diff) = (Vec::new(), Vec::new(), String::new());
    match &question.asker {
        Asker::Pictures(_, sign_off) => pictures = compared(repo, &run.queue.tip, sign_off)?,
        Asker::Stage(key) if matches!(run.stage(key).action, Action::Deploy { .. }) => {
            diff = item::diff(
                tracker,
                &run.frames[&run.visits[key].frame].base,
                &run.queue.tip,
                super::LIVE.diff,
            );
        }
        Asker::Stage(key) | Asker::Route(key) => {
            for path in papers_of(run, key, repo)? {
                documents.extend(document(repo, &run.queue.tip, &path)?);
            }
        }
        Asker::Item(id) | Asker::Notice(id) => {
            let draft = run.board.get(id).and_then(|item| item.task.draft.as_ref());
            diff = draft
                .map(|it| item::diff(tracker, &it.base, &it.work, super::LIVE.diff))
                .unwrap_or_default();
        }
    }
    let needs_words = |word: &&String| [choice::ADJUST, choice::CHANGE].contains(&word.as_str());
    Ok(json!({
        "id": question.id,
        "from": question.asker.name(),
        "text": printable(&question.text),
        "choices": question.choices,
        "need_words": question.choices.iter().filter(needs_words).collect::<Vec<_>>(),
        "is_open_ended": question.choices.is_empty() || question.is_an_agents(),
        "documents": documents,
        "pictures": pictures,
        "diff": diff,
    }))
}

/// The files that stages have written for the gate `key`, the latest first: those since the gate
/// before it, and those whose edit would bring the workflow back.
fn papers_of(run: &Run, key: &StageKey, repo: &Repo) -> Result<Vec<String>> {
    let gate = &run.visits[key];
    let mut earlier: Vec<_> = run
        .visits
        .iter()
        .filter(|(_, it)| it.frame == gate.frame && it.number <= gate.number)
        .collect();
    earlier.sort_by_key(|(_, visit)| std::cmp::Reverse(visit.number));
    let is_other_gate = |key: &StageKey| {
        run.visits[key].stage != gate.stage
            && matches!(run.stage(key).action, Action::Ask { wait: true, .. })
    };
    let since = earlier
        .into_iter()
        .take_while(|(key, _)| !is_other_gate(key))
        .filter(|(_, it)| it.task.landed.is_some());
    let mut paths: Vec<String> =
        since.flat_map(|(_, visit)| visit.task.footprint.files.clone()).collect();
    for (path, _) in run.watched() {
        match repo.entry(&run.queue.tip, &path)?.filter(Entry::is_folder) {
            Some(folder) => {
                paths.extend(repo.paths(&folder.oid)?.iter().map(|name| format!("{path}/{name}")))
            }
            None => paths.push(path),
        }
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| {
        !path.split('/').any(|part| part.starts_with('.')) && seen.insert(path.clone())
    });
    paths.truncate(MOST_DOCUMENTS);
    Ok(paths)
}

fn document(repo: &Repo, commit: &Oid, path: &str) -> Result<Option<Value>> {
    let Some(entry) = repo.entry(commit, path)?.filter(Entry::is_file) else { return Ok(None) };
    Ok(String::from_utf8(repo.read(&entry)?).ok().map(|text| {
        let text = printable(&trim_middle(&text, LONGEST_DOCUMENT));
        json!({ "path": path, "body": if path.ends_with(".md") { markdown::tree(&text) } else { json!([["pre", text]]) } })
    }))
}

/// The very pictures that the answer will count for, each beside its golden image.
fn compared(repo: &Repo, tip: &Oid, sign_off: &SignOff) -> Result<Vec<Value>> {
    let inline = |png: &Vec<u8>| {
        format!("data:image/png;base64,{}", base64::prelude::BASE64_STANDARD.encode(png))
    };
    let compare = |(file, content): &(String, Oid)| {
        let picture = repo.read(&Entry::file(content.clone(), false))?;
        let golden = repo
            .entry(tip, &format!("{GOLDEN}/{file}"))?
            .map(|entry| repo.read(&entry))
            .transpose()?;
        let difference = golden
            .as_ref()
            .map(|golden| autoland_qa::compare(golden, &picture, 0.0))
            .transpose()?
            .flatten();
        Ok(json!({
            "name": file, "picture": inline(&picture), "golden": golden.as_ref().map(inline),
            "difference": difference.as_ref().map(|it| inline(&it.picture)), "share": difference.map(|it| it.share),
        }))
    };
    sign_off.pictures.iter().map(compare).collect()
}
