//! Agents that work apart from the code: the tester, who has only the running app; the writer of
//! hidden tests, who has the project without the work to test; and a reader of certain files.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use autoland_checks::KEPT;
use autoland_host::folders::remove;
use autoland_host::git::{Entry, Repo};
use autoland_host::workspace::{Keep, Workspace};
use autoland_model::check::{Check, Touch};
use autoland_model::graph::ItemSpec;
use autoland_model::guard::{Change, matcher};
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::{AgentJob, Step};
use autoland_model::qa::{self, AppKind};
use autoland_model::run::Run;
use autoland_model::workflow::Action;
use autoland_qa::{Address, Order, Programme};
use autoland_steps::Cancel;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::Hand;
use super::app::{Specimen, briefed};
use super::examine::Round;
use super::vault::Vault;
use crate::changes::take_files;

/// The hidden subcommand through which a tester uses the app.
pub const QA_COMMAND: &str = "use-app";
/// The variable that tells that command where the session is, as JSON.
pub const QA_ADDRESS: &str = "AUTOLAND_QA";

pub(super) enum Blind {
    Tester { specimen: Box<Specimen>, round: Round },
    Writer { before: Oid, after: Oid, vault: Vault },
    Reader { commit: Oid, globs: Vec<String> },
}

/// What such an agent's workspace needs besides a commit.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Apart {
    Tester { specimen: Box<Specimen>, folder: PathBuf },
    Writer(Vault),
    Reader,
}

impl Blind {
    pub(super) fn of(run: &Run, job: &AgentJob) -> Option<Self> {
        let key = run.visit_of(&job.owner);
        match (&job.step, &run.stage(key).action) {
            (Step::Write(_), Action::Qa { .. }) => Some(Self::Tester {
                specimen: Box::new(Specimen::of(run, key)),
                round: Round::of(key),
            }),
            (Step::Write(_), Action::Accept { .. }) => Some(Self::Writer {
                before: before_work(run, key),
                after: briefed(run, key, "commit"),
                vault: Vault::of(run, key),
            }),
            (Step::Write(_), Action::Write(write)) if !write.sees.is_empty() => {
                Some(Self::Reader {
                    commit: run.task(&job.owner).draft().work.clone(),
                    globs: write
                        .sees
                        .iter()
                        .filter_map(|glob| run.render(key, glob).ok())
                        .collect(),
                })
            }
            _ => None,
        }
    }

    /// The commit that the agent sees, which has no history.
    pub(super) fn view(&self, hand: &Hand, checks: &[Check]) -> Result<(Oid, Apart)> {
        let repo = &hand.shop.repo;
        let (tree, apart) = match self {
            Self::Tester { specimen, round } => {
                let specimen = Box::new(without_tests(repo, specimen)?);
                let folder = hand.within_steps(&round.testers(hand.shop))?;
                (repo.empty_tree()?, Apart::Tester { specimen, folder })
            }
            Self::Reader { commit, globs } => {
                let (paths, matchers) =
                    (repo.paths(commit)?, Vec::from_iter(globs.iter().map(|glob| matcher(glob))));
                let seen: Vec<&str> = paths
                    .iter()
                    .map(String::as_str)
                    .filter(|path| matchers.iter().any(|is| is(path)))
                    .collect();
                (take_files(repo, &repo.empty_tree()?, commit, &seen)?, Apart::Reader)
            }
            Self::Writer { before, after, vault } => {
                (without_work(hand, before, after, checks)?, Apart::Writer(vault.clone()))
            }
        };
        Ok((repo.commit(&tree, &[], "Apart from the work")?, apart))
    }
}

impl Apart {
    /// No builder ever gets one of these agents' workspaces.
    pub(super) fn pool(apart: Option<&Self>) -> &'static str {
        match apart {
            None => "agent",
            Some(Self::Tester { .. } | Self::Reader) => "tester",
            Some(Self::Writer(_)) => "hidden",
        }
    }

    pub(super) fn set_up(&self, hand: &Hand, workspace: &Workspace, commit: &Oid) -> Result<()> {
        workspace.check_out(commit, &[], Keep::Only(KEPT))?;
        // It would only point at a history that the sandbox hides.
        remove(&workspace.path().join(".git"))?;
        match self {
            Self::Tester { .. } => workspace.provide(Path::new("qa"), |file| {
                fs::write(
                    file,
                    format!("#!/bin/sh\nexec \"$AUTOLAND_PROGRAM\" {QA_COMMAND} \"$@\"\n"),
                )?;
                fs::set_permissions(file, PermissionsExt::from_mode(0o755))
            }),
            Self::Writer(vault) => vault.supply(hand.shop, workspace, false),
            Self::Reader => Ok(()),
        }
    }

    /// Makes the `call`, which takes more variables. A tester's has the app running beside it.
    pub(super) fn around<T>(
        &self,
        hand: &Hand,
        call: impl FnOnce(Vec<(String, OsString)>) -> Result<T>,
    ) -> Result<T> {
        let Self::Tester { specimen, folder } = self else { return call(Vec::new()) };
        let token = crate::digest::random()?;
        let ports = hand.free_ports();
        let address = Address { port: ports.first, token };
        let (shop, observer, id, terms) = (hand.shop, hand.observer, hand.id, hand.terms);
        let cancel = Cancel::default();
        let programme = Programme::Serve { address: address.clone() };
        std::thread::scope(|scope| {
            let host = scope.spawn(|| {
                let second = Hand {
                    is_second: true,
                    steps: 2.into(),
                    terms,
                    ..Hand::new(shop, observer, id, cancel.clone())
                };
                second.hold(specimen, programme, &shop.folder.steps().join(folder))
            });
            let is_up = || TcpStream::connect((Ipv4Addr::LOCALHOST, address.port)).is_ok();
            while !host.is_finished() && !hand.cancel.is_cancelled() && !is_up() {
                std::thread::sleep(Duration::from_millis(10));
            }
            let env = serde_json::to_string(&address)
                .map(|json| vec![(QA_ADDRESS.to_owned(), json.into())]);
            let called = (!host.is_finished()).then(|| call(env?));
            if !matches!(called, Some(Ok(_)))
                || host.is_finished()
                || autoland_qa::send(&address, &Order::End).is_err()
            {
                cancel.cancel();
            }
            let held = host.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // What was recorded stands, however the session ended.
            called.unwrap_or_else(|| {
                held.and(Err(anyhow::anyhow!("the session with the app ended at once")))
            })
        })
    }
}

/// A tester's terminal could print the checkout's tests. They are emptied, since a build may need
/// them to exist.
fn without_tests(repo: &Repo, specimen: &Specimen) -> Result<Specimen> {
    if specimen.app.kind != AppKind::Terminal {
        return Ok(specimen.clone());
    }
    let (mut paths, empty) =
        (repo.paths(&specimen.commit)?, Entry::file(repo.store(Vec::new())?, false));
    paths.retain(|path| autoland_checks::holds_tests(path));
    let edits: Vec<_> = paths.iter().map(|path| (path.as_bytes(), Some(empty.clone()))).collect();
    let tree = repo.edit_tree(&repo.tree_of(&specimen.commit)?, &edits)?;
    Ok(Specimen { commit: repo.commit(&tree, &[], "Without its tests")?, ..specimen.clone() })
}

/// The tree of `after`, with its source and tests as `before` has them.
pub(super) fn without_work(
    hand: &Hand,
    before: &Oid,
    after: &Oid,
    checks: &[Check],
) -> Result<Oid> {
    let (repo, inspector) = (&hand.shop.repo, hand.shop.inspector(checks)?);
    let changes = inspector.changes(before, after)?;
    let work = changes.iter().filter(|it| gives_work_away(it) && !inspector.steers_tests(&it.path));
    take_files(repo, &repo.tree_of(after)?, before, &Vec::from_iter(work.map(|it| &*it.path)))
}

/// The commit from before the first of the items to test, or else from before the workflow.
pub(super) fn before_work(run: &Run, key: &StageKey) -> Oid {
    let features: Vec<ItemSpec> = briefed(run, key, "features");
    let landed = features
        .iter()
        .filter_map(|feature| run.board.get(&feature.id))
        .filter(|item| item.task.landed.is_some());
    match landed.min_by_key(|item| item.task.landing) {
        Some(first) => first.task.draft().base.clone(),
        None => run.frames[&run.visits[key].frame].base.clone(),
    }
}

/// Source and tests do. Documents, manifests and whatever runs the tests are needed to write more.
fn gives_work_away(Change { path, touch, may_add_check, .. }: &Change) -> bool {
    let Touch { tests, source, document, harness, .. } = *touch;
    let is_manifest = *may_add_check && !tests;
    qa::is_own_file(path) || (source || tests) && !(document || harness || is_manifest)
}
