//! Work in one workspace, as plain data. Any machine that has its commits can do it, with this code.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use autoland_model::agent::Reply;
use autoland_model::check::{Check, Suite};
use autoland_model::ids::Oid;
use autoland_model::settings::Settings;
use autoland_qa::Programme;
use autoland_steps::Finished;
use serde::{Deserialize, Serialize};

use super::Hand;
use super::app::Specimen;
use super::blind::Apart;
use super::summons::Summons;
use super::vault::Vault;
use crate::provisions::Provisions;

/// The run's settings that hold for a piece wherever it is done. The others are the machine's.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) run: String,
    pub(super) step_time: Duration,
    pub(super) silence: Duration,
    pub(super) start_time: Duration,
    pub(super) test_paths: Vec<String>,
    /// Ignore patterns for the user's own untracked files.
    pub(super) litter: Vec<String>,
}

impl Terms {
    pub(super) fn of(run: &str, settings: &Settings, provisions: &Provisions) -> Self {
        Self {
            run: run.to_owned(),
            step_time: settings.step_time,
            silence: settings.silence,
            start_time: settings.qa.start_time,
            test_paths: settings.test_paths.clone(),
            litter: provisions.patterns().map(str::to_owned).collect(),
        }
    }
}

/// Its paths are within the run's folder of steps.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Piece {
    Call(Box<Summons>),
    /// With `is_first`, no agent runs beside it, so a port that is taken will not come free.
    Check {
        check: Check,
        commit: Oid,
        ports: Vec<u16>,
        is_first: bool,
    },
    HiddenCheck {
        check: Check,
        commit: Oid,
        vault: Vault,
        spoilt: bool,
    },
    App {
        specimen: Box<Specimen>,
        programme: Programme,
        folder: PathBuf,
    },
}

/// What came of a piece.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Product {
    pub(super) finished: Finished,
    /// What a builder left in its workspace.
    pub(super) tree: Option<Oid>,
}

impl Product {
    pub(super) fn suite(self) -> Result<Suite> {
        match self.finished {
            Finished::Check(suite) => Ok(suite),
            other => bail!("BUG: a check gave {other:?}"),
        }
    }
}

impl Piece {
    pub(super) fn commits(&self) -> Vec<&Oid> {
        match self {
            Self::Call(summons) => {
                let tags = summons.tags.iter().map(|(_, commit)| commit);
                let app = summons.specimen().map(|specimen| &specimen.commit);
                tags.chain(app).chain([&summons.commit]).collect()
            }
            Self::Check { commit, .. } | Self::HiddenCheck { commit, .. } => vec![commit],
            Self::App { specimen, .. } => vec![&specimen.commit],
        }
    }

    /// Those of its commits whose history does not matter.
    pub(super) fn drafts(&mut self) -> Vec<&mut Oid> {
        match self {
            Self::Call(summons) => {
                let Summons { tags, commit, .. } = &mut **summons;
                let Some(((_, base), later)) = tags.split_first_mut() else { return Vec::new() };
                later
                    .iter_mut()
                    .map(|(_, it)| it)
                    .chain([commit])
                    .filter(|it| **it != *base)
                    .collect()
            }
            Self::Check { commit, .. } => vec![commit],
            Self::HiddenCheck { .. } | Self::App { .. } => Vec::new(),
        }
    }

    pub(super) fn check(&self) -> Option<&Check> {
        match self {
            Self::Check { check, .. } | Self::HiddenCheck { check, .. } => Some(check),
            Self::Call(_) | Self::App { .. } => None,
        }
    }

    /// All that a shell will run for it, as one text.
    pub(super) fn commands(&self) -> Result<String> {
        Ok(match self {
            Self::Call(summons) => serde_json::to_string(&(&summons.checks, summons.specimen())),
            other => serde_json::to_string(other),
        }?)
    }

    /// The folder that it reads, and whether it writes there too.
    pub(super) fn folder(&self) -> Option<(PathBuf, bool)> {
        match self {
            Self::Call(summons) => match summons.apart.as_ref()? {
                Apart::Tester { folder, .. } => Some((folder.clone(), true)),
                Apart::Writer(vault) => Some((vault.path(), true)),
                Apart::Reader => None,
            },
            Self::Check { .. } => None,
            Self::HiddenCheck { vault, .. } => Some((vault.path(), false)),
            Self::App { folder, .. } => Some((folder.clone(), true)),
        }
    }
}

impl Hand<'_> {
    /// `path`, which is in the run's folder of steps, as a piece names it.
    pub(super) fn within_steps(&self, path: &Path) -> Result<PathBuf> {
        Ok(path.strip_prefix(self.shop.folder.steps())?.to_owned())
    }

    /// Has a piece that costs no money done: by a worker if the run has them, and otherwise here.
    pub(super) fn have_done(&self, piece: Piece) -> Result<Product> {
        match &self.shop.outbox {
            Some(outbox) => outbox.send_piece(self, piece),
            None => self.perform(piece, drop),
        }
    }

    /// Does `piece` on this machine. `on_reply` hears a builder's reply before its edits are taken.
    pub(super) fn perform(&self, piece: Piece, on_reply: impl FnOnce(Reply)) -> Result<Product> {
        let finished = match piece {
            Piece::Call(summons) => return summons.answer(self, on_reply),
            Piece::Check { check, commit, ports, is_first } => {
                self.run_in_turn(&check, &commit, &ports, is_first)?
            }
            Piece::HiddenCheck { check, commit, vault, spoilt } => {
                self.run_with_hidden_tests(check, &commit, &vault, spoilt)?
            }
            Piece::App { specimen, programme, folder } => {
                self.host(&specimen, programme, &self.shop.folder.steps().join(folder))?
            }
        };
        Ok(Product { finished, tree: None })
    }
}
