//! The settings that a range is held to. They never come from the checkout, which in CI is the very
//! commit in question.

use std::mem::{replace, take};
use std::path::Path;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::config::Config;
use autoland_model::problem::BadFile;
use autoland_model::settings::{Flags, Settings, WorkspaceSettings};

use super::range::Range;
use crate::files::read_text;
use crate::library::Library;
use crate::{CONFIG_FILE, Machine, Project};

pub(super) struct Rules {
    pub(super) settings: Settings,
    /// Where they came from, for people.
    pub(super) source: String,
}

impl Rules {
    /// Those of the caller's `file`, or else those at the base of `range`.
    pub(super) fn find(
        machine: &Machine,
        repo: &Repo,
        range: &Range,
        file: Option<&Path>,
    ) -> Result<Self> {
        let (text, mut source) = match (file, &range.base) {
            (Some(file), _) => (read_text(&machine.cwd.join(file))?, file.display().to_string()),
            (None, Some(base)) => match repo.entry(base, CONFIG_FILE)? {
                Some(entry) => {
                    let text = String::from_utf8_lossy(&repo.read(&entry)?).into_owned();
                    (text, format!("{CONFIG_FILE} at {}", base.short()))
                }
                None => (
                    String::new(),
                    format!("the defaults, since {} has no {CONFIG_FILE}", base.short()),
                ),
            },
            (None, None) => (String::new(), "the defaults".to_owned()),
        };
        let bad = |problems| BadFile { path: source.clone(), text: text.clone(), problems };
        let project = Project {
            upstream: std::sync::OnceLock::new(),
            machine: machine.clone(),
            root: repo.root().to_owned(),
            library: Library::empty(),
            repo: Some(repo.clone()),
            config: Config::parse(&text).map_err(bad)?,
        };
        let mut settings = project.settings(&Flags::default())?;
        // No commit claims to have passed the hooks, and this clone's need not be the run's.
        settings.hooks = false;
        let ignored =
            if file.is_none() { confine(&mut settings, range.is_base_chosen) } else { Vec::new() };
        if !ignored.is_empty() {
            source += &format!(", ignoring {}", ignored.join(", "));
        }
        Ok(Self { settings, source })
    }
}

/// Takes out what would give the commits' code a way round the sandbox, and names it.
fn confine(settings: &mut Settings, is_base_chosen: bool) -> Vec<&'static str> {
    let mut is_unconfined = !replace(&mut settings.sandbox, true);
    for options in settings.check_options.values_mut() {
        is_unconfined |= take(&mut options.unconfined);
    }
    // Its commands run unconfined in the checkout, and its copies follow the checkout's links.
    let has_workspace = take(&mut settings.workspace) != WorkspaceSettings::default();
    let opens_paths = !is_base_chosen
        && take(&mut settings.writable).len() + take(&mut settings.readable).len() > 0;
    let found = [
        (is_unconfined, "what turns the sandbox off"),
        (has_workspace, "[workspace]"),
        (opens_paths, "[sandbox] paths (they count with BASE..TIP)"),
    ];
    found.into_iter().filter_map(|(is_there, what)| is_there.then_some(what)).collect()
}
