//! An `accept` stage: runs the hidden tests on the tip, and brings them into git once they pass.

use anyhow::Result;
use autoland_host::git::Entry;
use autoland_model::answer::Fields;
use autoland_model::check::{Check, CheckKind, Suite};
use autoland_model::flow::Conclusion;
use autoland_model::hidden::{self, Tally};
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Examined;
use autoland_model::run::Run;
use autoland_model::text::{some_of, trim_middle};
use autoland_model::workflow::outcome;
use serde_json::json;

use super::{Desk, Examination, refused};
use crate::jobs::Hand;
use crate::jobs::blind::{before_work, without_work};
use crate::jobs::piece::Piece;
use crate::jobs::vault::{HiddenFile, Vault};

/// How much of the tests' text a reviewer is shown.
const LONGEST_TESTS: usize = 40_000;
const VACUOUS: &str = "refused: the hidden tests pass without the work too";

pub(super) fn prepare(run: &Run, key: &StageKey) -> Examination {
    let (vault, before) = (Vault::of(run, key), before_work(run, key));
    let is_warned = run.visits[key].task.failures.iter().any(|it| it.headline == VACUOUS);
    Box::new(move |hand, desk| examine(hand, desk, &vault, &before, is_warned))
}

fn examine(
    hand: &Hand,
    mut desk: Desk,
    vault: &Vault,
    before: &Oid,
    is_warned: bool,
) -> Result<Examined> {
    let (repo, files) = (&hand.shop.repo, vault.files(hand.shop)?);
    let existing = repo.paths(&desk.tip)?;
    let taken = some_of(
        files.iter().map(|file| &file.path).filter(|path| existing.binary_search(path).is_ok()),
        5,
    );
    if files.is_empty() {
        return refused(
            "refused: no new test file",
            "Only new files of tests are taken, where the project's runner looks for tests, and none that skips a test or expects it to fail.",
        );
    } else if !taken.is_empty() {
        return refused(
            format!("refused: the project has {taken} already"),
            "Put your tests in new files with other names.",
        );
    }
    let tally = tally(hand, &desk, vault)?;
    let (hidden, visible) = (tally.hidden, tally.visible);
    let mut output = json!({ "hidden": hidden, "visible": visible, "commit": desk.tip });
    if !tally.skipped.is_empty() {
        return refused(
            format!("refused: skipped tests: {}", some_of(&tally.skipped, 5)),
            "A hidden test must run.",
        );
    } else if hidden.total == 0 {
        return refused(
            "refused: no new test ran",
            "The checks did not find your files. Name and place them as the runner expects.",
        );
    } else if hidden.passed < hidden.total {
        output["failures"] = json!(tally.failures.join("\n\n"));
        output["tests"] = json!(for_reviewer(&files));
        return Ok(Examined::NeedsReview(serde_json::from_value::<Fields>(output)?));
    }
    // Some work changes no behaviour, so a second such set stands, and is called what it is.
    let is_vacuous = pass_without_work(hand, &desk, vault, before)?;
    if is_vacuous && !is_warned {
        return refused(
            VACUOUS,
            "At least one test must fail in your workspace, which lacks the features.",
        );
    }
    output["is_vacuous"] = json!(is_vacuous);
    let caveat = if is_vacuous { ", but they do so without the work too" } else { "" };
    for HiddenFile { path, content, is_executable } in files {
        desk.edits.push((path, Some(Entry::file(repo.store(content)?, is_executable))));
    }
    let conclusion =
        Conclusion::new(outcome::PASS, format!("{hidden} hidden tests pass{caveat}"), output);
    desk.conclude(hand, conclusion, "Add the acceptance tests".into())
}

fn tally(hand: &Hand, desk: &Desk, vault: &Vault) -> Result<Tally> {
    let (tip, mut tally) = (hand.subject(&desk.tip)?, Tally::default());
    for check in desk.checks.iter().filter(|check| check.kind == CheckKind::Test) {
        let without = &hand.runs(check, &tip, 1)?[0];
        let run = |spoilt| run_with(hand, check, &desk.tip, vault, spoilt);
        let with = run(false)?;
        if without.tests.is_some() {
            tally.add(without, &with);
        } else if without.exit.is_success()
            && (!with.exit.is_success() || !run(true)?.exit.is_success())
        {
            tally.add_whole(without, &with);
        }
    }
    Ok(tally)
}

/// Whether nothing fails for the hidden tests in their writer's own copy of the project.
fn pass_without_work(hand: &Hand, desk: &Desk, vault: &Vault, before: &Oid) -> Result<bool> {
    let tree = without_work(hand, before, &desk.tip, &desk.checks)?;
    let (tip, copy) =
        (hand.subject(&desk.tip)?, hand.shop.repo.commit(&tree, &[], "Apart from the work")?);
    for check in desk.checks.iter().filter(|check| check.kind == CheckKind::Test) {
        if hidden::shows_failure(
            &hand.runs(check, &tip, 1)?[0],
            &run_with(hand, check, &copy, vault, false)?,
        ) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn run_with(
    hand: &Hand,
    check: &Check,
    commit: &Oid,
    vault: &Vault,
    spoilt: bool,
) -> Result<Suite> {
    let (check, commit, vault) = (check.clone(), commit.clone(), vault.clone());
    hand.have_done(Piece::HiddenCheck { check, commit, vault, spoilt })?.suite()
}

fn for_reviewer(files: &[HiddenFile]) -> String {
    let show = |file: &HiddenFile| {
        let text = String::from_utf8_lossy(&file.content);
        format!("==> {} <==\n{}", file.path, trim_middle(&text, LONGEST_TESTS / files.len()))
    };
    files.iter().map(show).collect::<Vec<_>>().join("\n\n")
}
