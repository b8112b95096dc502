//! Sessions with the app of one commit.

use std::path::Path;

use anyhow::{Result, bail};
use autoland_host::git::{Entry, Repo};
use autoland_model::check::{Check, Exit};
use autoland_model::ids::{Oid, StageKey};
use autoland_model::qa::{App, COLD_START, FLOWS, Flow, Recording, Trouble};
use autoland_model::run::Run;
use autoland_model::text::slug;
use autoland_qa::{Programme, Session};
use autoland_steps::{Finished, Work};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Hand;
use super::piece::Piece;
use crate::Refusal;
use crate::digest::digest;

/// What to start.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Specimen {
    pub(super) app: App,
    pub(super) commit: Oid,
    pub(super) checks: Vec<Check>,
}

impl Specimen {
    /// The app as it was when the stage `key` began.
    pub(super) fn of(run: &Run, key: &StageKey) -> Self {
        Self {
            app: run.app().cloned().unwrap_or_default(),
            commit: briefed(run, key, "commit"),
            checks: run.checks.clone(),
        }
    }
}

/// What the stage `key` was briefed with under `name`.
pub(super) fn briefed<T: DeserializeOwned>(run: &Run, key: &StageKey, name: &str) -> T {
    T::deserialize(&run.visits[key].briefing[name]).expect("BUG: a briefing has another shape")
}

/// A folder's name for `key`, which no other key has.
pub(super) fn folder_name(key: &str) -> String {
    format!("{}-{}", slug(key, 40), digest(key.as_bytes(), 6))
}

/// The files directly in `folder` of `commit`, each by its name.
pub(super) fn files_in(repo: &Repo, commit: &Oid, folder: &str) -> Result<Vec<(String, Entry)>> {
    let Some(tree) = repo.entry(commit, folder)?.filter(Entry::is_folder) else {
        return Ok(Vec::new());
    };
    let named = repo
        .files(&tree.oid)?
        .into_iter()
        .filter_map(|(name, entry)| Some((String::from_utf8(name).ok()?, entry)));
    Ok(named.filter(|(name, entry)| entry.is_file() && !name.contains('/')).collect())
}

/// The flows that `commit` holds.
pub(super) fn stored_flows(repo: &Repo, commit: &Oid) -> Result<Vec<Flow>> {
    let mut flows = Vec::new();
    for (file, entry) in files_in(repo, commit, FLOWS)? {
        let Some(name) = file.strip_suffix(".json") else { continue };
        let bad = |why: String| {
            Refusal::error(
                format!("cannot replay {FLOWS}/{file}: {why}"),
                "mend or delete it, and commit that",
            )
        };
        if name != slug(name, 40) || name == COLD_START {
            return Err(bad(format!(
                "a flow's name is up to 40 small letters, digits and hyphens, and not `{COLD_START}`"
            )));
        }
        let bytes = repo.read(&entry)?;
        let flow: Flow = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
            .map_err(|error| bad(error.to_string()))?;
        flows.push(Flow { name: name.to_owned(), ..flow });
    }
    Ok(flows)
}

impl Hand<'_> {
    /// Holds a session on this machine.
    pub(super) fn host(
        &self,
        specimen: &Specimen,
        programme: Programme,
        folder: &Path,
    ) -> Result<Finished> {
        fs_err::create_dir_all(folder)?;
        let Specimen { app, commit, checks } = specimen;
        let session = Session {
            app: app.clone(),
            browser: self.shop.session.settings.qa.browser.clone(),
            patience: self.terms.start_time,
            folder: folder.to_owned(),
            programme,
        };
        let work = Work::App(Box::new(session), checks.clone());
        self.in_clean_checkout(&self.next_spool(), commit, work, checks, Vec::new())
    }

    /// Has a session held, which adds what it records to `folder`.
    pub(super) fn hold(
        &self,
        specimen: &Specimen,
        programme: Programme,
        folder: &Path,
    ) -> Result<()> {
        let (specimen, folder) = (Box::new(specimen.clone()), self.within_steps(folder)?);
        match self.have_done(Piece::App { specimen, programme, folder })?.finished {
            Finished::Command(exit, _) if exit.is_success() => Ok(()),
            // A tester's own step has the same limit, and its end is dealt with as any agent's.
            Finished::Command(Exit::TimedOut, _) if self.is_second => Ok(()),
            Finished::Command(Exit::TimedOut, _) => Err(Refusal::error(
                "trying the app ran out of time",
                "raise `step_time` under [limits] in autoland.toml",
            )),
            Finished::Command(exit, output) => bail!("the session with the app {exit}: {output}"),
            other => bail!("BUG: a session gave {other:?}"),
        }
    }

    /// What `folder` holds, with secrets masked and with each picture's whole path.
    pub(super) fn recording(&self, folder: &Path) -> Result<Recording> {
        let mut recording = serde_json::to_value(autoland_qa::recording(folder)?)?;
        self.shop.provisions.secrets.mask_json(&mut recording);
        let mut recording: Recording = serde_json::from_value(recording)?;
        if let Some(Trouble::Machine(why)) = &recording.trouble {
            return Err(Refusal::error(
                format!("cannot try the app: {why}"),
                "`enabled = false` under [qa] in autoland.toml goes on without",
            ));
        }
        let steps = recording
            .takes
            .iter_mut()
            .flat_map(|take| take.steps.iter_mut().chain(&mut take.views));
        for picture in steps.filter_map(|step| step.picture.as_mut()) {
            *picture = folder.join(&*picture).to_string_lossy().into_owned();
        }
        Ok(recording)
    }

    /// Holds a session from an empty `folder`, and gives its recording.
    pub(super) fn record(
        &self,
        specimen: &Specimen,
        programme: Programme,
        folder: &Path,
    ) -> Result<Recording> {
        autoland_host::folders::remove(folder)?;
        self.hold(specimen, programme, folder)?;
        self.recording(folder)
    }
}
