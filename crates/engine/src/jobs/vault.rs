//! Keeps hidden tests in the run's own folder, which no step can read, and out of git.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_checks::Material;
use autoland_host::folders::{copy, remove};
use autoland_host::workspace::Workspace;
use autoland_model::agent::{Fault, Reply};
use autoland_model::check::Check;
use autoland_model::ids::StageKey;
use autoland_model::run::Run;
use autoland_model::text::some_of;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::app::folder_name;
use super::canary::poison;
use super::{Hand, Workshop};
use crate::trees::litter;

const FOLDER: &str = "hidden";
const MOST_FILES: usize = 200;
const LARGEST_FILE: u64 = 1 << 20;

/// The hidden tests of one stage. Each visit takes them over, until they have landed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Vault(String);

/// One of their files.
pub(super) struct HiddenFile {
    pub(super) path: String,
    pub(super) content: Vec<u8>,
    pub(super) is_executable: bool,
}

impl Vault {
    pub(super) fn of(run: &Run, key: &StageKey) -> Self {
        let now = &run.visits[key];
        let same = run
            .visits
            .values()
            .filter(|visit| (&visit.frame, &visit.stage) == (&now.frame, &now.stage));
        let landed = same.filter(|visit| visit.task.landed.is_some()).count();
        Self(folder_name(&format!("{}{}#{landed}", now.frame.0, now.stage)))
    }

    /// Its place in the run's folder of steps.
    pub(super) fn path(&self) -> PathBuf {
        Path::new(FOLDER).join(&self.0)
    }

    /// Whether `path`, in the run's folder of steps, is a vault's.
    pub(super) fn is_at(path: &Path) -> bool {
        path.starts_with(FOLDER)
    }

    /// Removes the tests that hold one of this machine's secrets, and fails their writer's `reply`.
    pub(super) fn turn_secrets_away(&self, shop: &Workshop, reply: &mut Reply) -> Result<()> {
        let mut leaks = self.files(shop)?;
        leaks.retain(|file| {
            shop.provisions.secrets.are_added("", &String::from_utf8_lossy(&file.content))
        });
        leaks.iter().try_for_each(|file| remove(&self.folder(shop).join(&file.path)))?;
        if !leaks.is_empty() && reply.answer.is_ok() {
            let names = some_of(leaks.iter().map(|file| &file.path), 5);
            let message =
                format!("{names} held a secret, and was removed: read it from a variable");
            reply.answer = Err(Fault::BadAnswer { message });
        }
        Ok(())
    }

    fn folder(&self, shop: &Workshop) -> PathBuf {
        shop.folder.steps().join(self.path())
    }

    pub(super) fn files(&self, shop: &Workshop) -> Result<Vec<HiddenFile>> {
        let (folder, mut files) = (self.folder(shop), Vec::new());
        let entries = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            files.push(HiddenFile {
                path: entry.path().strip_prefix(&folder)?.to_string_lossy().into_owned(),
                content: fs::read(entry.path())?,
                is_executable: fs::metadata(entry.path())?.permissions().mode() & 0o100 != 0,
            });
        }
        Ok(files)
    }

    /// Adds them to a checkout: as they are, or `spoilt` so that they cannot pass.
    pub(super) fn supply(
        &self,
        shop: &Workshop,
        workspace: &Workspace,
        spoilt: bool,
    ) -> Result<()> {
        self.files(shop)?.into_iter().try_for_each(|HiddenFile { path, content, is_executable }| {
            workspace.provide(Path::new(&path), |file| {
                fs::write(
                    file,
                    [&content, if spoilt { poison(&path) } else { "" }.as_bytes()].concat(),
                )?;
                fs::set_permissions(
                    file,
                    PermissionsExt::from_mode(if is_executable { 0o755 } else { 0o644 }),
                )
            })
        })
    }

    /// Takes the tests that their writer has left in `workspace`, and nothing else.
    pub(super) fn fill(&self, hand: &Hand, workspace: &Workspace, checks: &[Check]) -> Result<()> {
        let (shop, material) = (hand.shop, Material::new(checks, &hand.terms.test_paths)?);
        let mut paths = Vec::new();
        for path in workspace.written(&litter(workspace.path()))? {
            let file = workspace.path().join(&path);
            if fs::metadata(&file)?.len() <= LARGEST_FILE && paths.len() < MOST_FILES {
                let touch = material.touch(&path, None, Some(&fs::read(file)?));
                paths.extend(
                    (touch.tests && !touch.source && !touch.alters_tests)
                        .then(|| PathBuf::from(path)),
                );
            }
        }
        let folders = paths.iter().flat_map(|path| path.ancestors().skip(1));
        let all: std::collections::BTreeSet<&Path> =
            folders.chain(paths.iter().map(PathBuf::as_path)).chain([Path::new("")]).collect();
        remove(&self.folder(shop))?;
        copy(
            workspace.path(),
            &Vec::from_iter(all.into_iter().map(Path::to_owned)),
            &self.folder(shop),
        )
    }
}
