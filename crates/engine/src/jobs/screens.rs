//! The screenshot check: an item's app is tried with and without its change, before it lands.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_model::ledger::{Blame, Rejection};
use autoland_model::qa::{self, COLD_START, Performed, Recording, Trouble};
use autoland_model::task::Draft;
use autoland_model::text::{one_line, trim_middle};
use autoland_qa::Programme;
use fs_err as fs;

use super::Hand;
use super::app::{Specimen, stored_flows};
use super::verify::Trial;
use crate::sync::locked;

/// A change to one of these is to the interface, even where no flow reaches it yet.
const MARKUP: [&str; 11] = [
    ".html",
    ".css",
    ".scss",
    ".jsx",
    ".tsx",
    ".vue",
    ".svelte",
    ".astro",
    ".erb",
    ".storyboard",
    "View.swift",
];
/// An item must not take longer as the project grows. Each round of QA replays them all.
const MOST_FLOWS: usize = 8;
const MOST_SHOWN: usize = 6;
const MOST_KEPT: usize = 8;

type Slot = Arc<Mutex<Option<Arc<Shown>>>>;

/// The latest recordings, by their trees. Items share a base, and one's work is often the next's.
#[derive(Default)]
pub(super) struct Cache(Mutex<VecDeque<(Oid, Slot)>>);

impl Cache {
    fn slot(&self, tree: Oid) -> Slot {
        let mut slots = locked(&self.0);
        let known =
            slots.iter().position(|(known, _)| *known == tree).and_then(|at| slots.remove(at));
        let (tree, slot) = known.unwrap_or((tree, Slot::default()));
        slots.truncate(MOST_KEPT - 1);
        slots.push_front((tree, Arc::clone(&slot)));
        slot
    }
}

/// A recording whose pictures go when it does.
struct Shown {
    recording: Recording,
    folder: PathBuf,
}

impl Drop for Shown {
    fn drop(&mut self) {
        // `clean` takes what is left.
        let _ = remove(&self.folder);
    }
}

impl Shown {
    /// The recording of `specimen`, which is known by `tree`.
    fn of(hand: &Hand, specimen: &Specimen, tree: Oid) -> Result<Arc<Self>> {
        let folder = hand.shop.pictures().join(format!("{}-{}", hand.id.0, tree.short()));
        let slot = hand.shop.screens.slot(tree);
        let mut slot = locked(&slot);
        if let Some(shown) = &*slot {
            return Ok(Arc::clone(shown));
        }
        let flows = stored_flows(&hand.shop.repo, &specimen.commit)?;
        let stride = flows.len().div_ceil(MOST_FLOWS).max(1);
        let flows = flows.into_iter().step_by(stride).collect();
        let recording = hand.record(specimen, Programme::Replay(flows), &folder)?;
        let shown = Arc::new(Self { recording, folder });
        // A start that failed may have been the machine's fault, so the next try makes its own.
        *slot = shown.recording.trouble.is_none().then(|| Arc::clone(&shown));
        Ok(shown)
    }

    /// Each step by its picture's name.
    fn steps(&self) -> BTreeMap<String, &Performed> {
        let steps = self.recording.takes.iter().flat_map(|take| take.all());
        steps.filter_map(|step| Some((qa::screenshot(step)?, step))).collect()
    }
}

impl Trial {
    /// What a reviewer should look at, unless the change brings a fault that code can see.
    pub(super) fn check_screens(
        &self,
        hand: &Hand,
        checks: &[Check],
    ) -> Result<Result<Vec<String>, Rejection>> {
        let Some(app) = self
            .app
            .as_ref()
            .filter(|_| self.footprint.beyond_tests && !self.footprint.only_documents)
        else {
            return Ok(Ok(Vec::new()));
        };
        let at = |commit: &Oid, checks: &[Check]| Specimen {
            app: app.clone(),
            commit: commit.clone(),
            checks: checks.to_vec(),
        };
        let (shop, Draft { base, work, .. }) = (hand.shop, &self.draft);
        let as_landed = shop.written_back(shop.repo.tree_of(work)?, self.next_to_land.as_ref())?;
        let after = Shown::of(hand, &at(work, checks), as_landed)?;
        let before = Shown::of(hand, &at(base, self.known()), shop.repo.tree_of(base)?)?;
        if let Some(Trouble::App(why)) = &after.recording.trouble {
            let rejection = || Rejection::new(Blame::Source, "the app no longer starts", why);
            return Ok(before.recording.trouble.as_ref().map(|_| Vec::new()).ok_or_else(rejection));
        }
        let old = before.recording.faults();
        let new: Vec<_> = after
            .recording
            .faults()
            .into_iter()
            .filter(|(fault, _)| !old.contains_key(fault))
            .collect();
        if let Some((first, _)) = new.first() {
            let evidence = new.iter().take(MOST_SHOWN).map(|(fault, (take, at))| {
                let kept =
                    take.all().nth(*at).map(|step| keep_picture(hand, step)).transpose()?.flatten();
                let picture = kept.map(|file| format!("\nThe picture is {}", file.display()));
                Ok(format!("{fault}\n{}{}", take.way_to(*at), picture.unwrap_or_default()))
            });
            let headline = format!("the screenshot check shows a {first}");
            return Ok(Err(Rejection::new(
                Blame::Source,
                headline,
                evidence.collect::<Result<Vec<_>>>()?.join("\n\n"),
            )));
        }
        self.changed_screens(hand, &before, &after).map(Ok)
    }

    /// For each flow, its first step that misses anew, or else its last one that looks different.
    fn changed_screens(&self, hand: &Hand, before: &Shown, after: &Shown) -> Result<Vec<String>> {
        let (earlier, tolerance) = (before.steps(), hand.shop.session.settings.qa.tolerance);
        let changes = hand.shop.repo.differences(&self.draft.base, &self.draft.work)?;
        let has_markup = changes.iter().any(|it| MARKUP.iter().any(|end| it.name().ends_with(end)));
        let mut screens = Vec::new();
        for take in &after.recording.takes {
            let is_tour = take.flow.name == COLD_START;
            let mut steps: Vec<_> = take
                .all()
                .enumerate()
                .take(if is_tour { usize::MAX } else { take.steps.len() })
                .collect();
            if !is_tour {
                steps.reverse();
            }
            for (at, step) in steps {
                let Some((picture, name)) = step.picture.as_ref().zip(qa::screenshot(step)) else {
                    continue;
                };
                let old = earlier.get(&name);
                let miss = step.miss.as_ref().filter(|_| old.is_some_and(|old| old.miss.is_none()));
                let is_same = match old.and_then(|old| old.picture.as_ref()) {
                    Some(old) => {
                        let (old, new) = (fs::read(old)?, fs::read(picture)?);
                        old == new || autoland_qa::compare(&old, &new, tolerance)?.is_none()
                    }
                    None => false,
                };
                let is_wanted = !is_same || miss.is_some() || has_markup && is_tour && at == 0;
                if is_wanted
                    && (screens.len() < MOST_SHOWN || miss.is_some())
                    && let Some(file) = keep_picture(hand, step)?
                {
                    let miss = miss.map(|miss| {
                        format!(". This recorded flow no longer works: {}", trim_middle(miss, 300))
                    });
                    screens.push(one_line(
                        &format!(
                            "{}, after {}{}",
                            file.display(),
                            take.way_to(at),
                            miss.unwrap_or_default()
                        ),
                        1000,
                    ));
                    if !is_tour {
                        break;
                    }
                }
            }
        }
        Ok(screens)
    }
}

/// A copy of the picture of `step`, which outlasts its recording and which agents can open.
fn keep_picture(hand: &Hand, step: &Performed) -> Result<Option<PathBuf>> {
    let Some(picture) = step.picture.as_ref().map(Path::new) else { return Ok(None) };
    let folder = hand.shop.pictures().join(hand.id.0.to_string());
    let file = folder.join(picture.file_name().unwrap_or_default());
    fs::create_dir_all(folder)?;
    fs::copy(picture, &file)?;
    Ok(Some(file))
}
