//! The pictures that a project keeps: golden images, those that wait for a sign-off, and the latest.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Entry;
use autoland_model::flow::SignOff;
use autoland_model::ids::Oid;
use autoland_model::qa::{
    self, App, GOLDEN, Inspection, Likeness, Look, PENDING, REPORT, SCREENSHOTS,
};
use autoland_qa::compare;
use fs_err as fs;

use super::Desk;
use super::sign_off::objection_file;
use crate::Refusal;
use crate::jobs::Hand;
use crate::jobs::app::files_in;

pub(super) struct Gallery {
    golden: BTreeMap<String, Entry>,
    pending: BTreeMap<String, Entry>,
    /// The pictures for `screenshots/` besides the recorded ones, by their paths.
    differences: BTreeMap<String, Vec<u8>>,
}

impl Gallery {
    pub(super) fn of(hand: &Hand, commit: &Oid) -> Result<Self> {
        let read = |folder| files_in(&hand.shop.repo, commit, folder).map(BTreeMap::from_iter);
        Ok(Self { golden: read(GOLDEN)?, pending: read(PENDING)?, differences: BTreeMap::new() })
    }

    pub(super) fn compare(&mut self, hand: &Hand, look: &Look) -> Result<Likeness> {
        let (picture, file) = (fs::read(look.picture)?, look.file());
        let against = |folder: &str, stored: &BTreeMap<String, Entry>| {
            let compared = |entry| {
                compare(
                    &hand.shop.repo.read(entry)?,
                    &picture,
                    hand.shop.session.settings.qa.tolerance,
                )
                .map_err(|error| {
                    Refusal::error(
                        format!("cannot compare with {folder}/{file}: {error}"),
                        "replace or delete it, and commit that",
                    )
                })
            };
            stored.get(&file).map(compared).transpose()
        };
        let likeness = match against(GOLDEN, &self.golden)? {
            None => Likeness::New,
            Some(None) => return Ok(Likeness::Golden),
            Some(Some(difference)) => {
                self.differences.insert(
                    format!("{SCREENSHOTS}/{}", look.difference_file()),
                    difference.picture,
                );
                Likeness::Changed(difference.share)
            }
        };
        Ok(if matches!(against(PENDING, &self.pending)?, Some(None)) {
            Likeness::Pending
        } else {
            likeness
        })
    }

    /// What people have said against pictures since the last round, each with its flow's name.
    pub(super) fn take_objections(
        &self,
        hand: &Hand,
        desk: &mut Desk,
        inspection: &Inspection,
    ) -> Result<Vec<(String, String)>> {
        let mut objections = Vec::new();
        for flow in inspection.takes.keys() {
            if let Some((file, entry)) = self.pending.get_key_value(&objection_file(flow)) {
                let note = String::from_utf8_lossy(&hand.shop.repo.read(entry)?).trim().to_owned();
                objections.push(((*flow).to_owned(), note));
                desk.remove(format!("{PENDING}/{file}"));
            }
        }
        Ok(objections)
    }

    /// Replaces the latest pictures, and gives those that a person should look at.
    pub(super) fn file(
        mut self,
        hand: &Hand,
        desk: &mut Desk,
        inspection: &Inspection,
        app: &App,
    ) -> Result<Vec<SignOff>> {
        let mut sign_offs: Vec<SignOff> = Vec::new();
        for look in &inspection.looks {
            let (file, flow) = (look.file(), &look.take.flow.name);
            let path = format!("{PENDING}/{file}");
            if !look.awaits_sign_off() || self.pending.contains_key(&objection_file(flow)) {
                desk.remove(path);
                continue;
            }
            let content =
                match self.pending.get(&file).filter(|_| look.likeness == Likeness::Pending) {
                    Some(entry) => entry.oid.clone(),
                    None => desk.write(hand, path, fs::read(look.picture)?)?,
                };
            if sign_offs.last().is_none_or(|last| last.flow != *flow) {
                let text = format!(
                    "Does {flow} look right? `accept` makes it the golden image, `retry` has the next QA take it again, and `adjust` has that file your note as an item."
                );
                sign_offs.push(SignOff { flow: flow.clone(), text, pictures: Vec::new() });
            }
            let sign_off = sign_offs.last_mut().expect("one was just added");
            sign_off.text += &format!("\n\n{}", look.for_person(app));
            sign_off.pictures.push((file, content));
        }
        for step in inspection.takes.values().flat_map(|take| take.all()) {
            if let Some((path, picture)) = qa::screenshot(step).zip(step.picture.as_ref()) {
                self.differences.insert(path, fs::read(picture)?);
            }
        }
        file_latest(hand, desk, self.differences).map(|()| sign_offs)
    }
}

/// A project that ignores the folder gets the pictures in its checkout, and not in its history.
fn file_latest(hand: &Hand, desk: &mut Desk, pictures: BTreeMap<String, Vec<u8>>) -> Result<()> {
    let repo = &hand.shop.repo;
    let old = files_in(repo, &desk.tip, SCREENSHOTS)?
        .into_iter()
        .map(|(name, _)| format!("{SCREENSHOTS}/{name}"));
    let report = repo.read_or_empty(&desk.tip, REPORT)?;
    let report = String::from_utf8_lossy(&report);
    // A person's own picture may have such a name too.
    let is_last_rounds = |path: &str| {
        qa::is_own_file(path) && (report.contains(path) || path.ends_with("--difference.png"))
    };
    let old: Vec<String> = old.filter(|path| is_last_rounds(path)).collect();
    if !old.is_empty() || !repo.ignores(&format!("{SCREENSHOTS}/qa-picture.png"))? {
        old.into_iter().for_each(|path| desk.remove(path));
        return pictures
            .into_iter()
            .try_for_each(|(path, png)| desk.write(hand, path, png).map(drop));
    }
    let folder = repo.root().join(SCREENSHOTS);
    fs::create_dir_all(&folder)?;
    for entry in fs::read_dir(&folder)?.flatten() {
        if is_last_rounds(&Path::new(SCREENSHOTS).join(entry.file_name()).to_string_lossy()) {
            remove(&entry.path())?;
        }
    }
    Ok(pictures.into_iter().try_for_each(|(path, png)| fs::write(repo.root().join(path), png))?)
}
