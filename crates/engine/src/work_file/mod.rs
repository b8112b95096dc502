//! The run's work file: finding it, reading the user's copy, and marking items done.
//!
//! A work file may be a folder of Gherkin files. An item's `part` then names its own file.

mod find;
mod folder;
mod marks;
pub(crate) mod milestones;

use std::path::Path;

use anyhow::Result;
pub(crate) use autoland_model::guard::is_gherkin;
use autoland_model::work_list::{Choice, WorkList};
use autoland_sources::{Options, Purpose, Reading, Tag};
pub(crate) use find::{find, locate};
pub(crate) use marks::{
    TreeMarker, adopt_done, is_committed, is_write_back, mark_users_copy, merge_with_user,
};

use crate::Refusal;
use crate::files::{read_bytes, read_text};

/// The name and outline of the work file `from`, or of the one that the project has. It runs no git.
pub fn open(cwd: &Path, from: Option<&Path>, choice: &Choice) -> Result<(String, WorkList)> {
    let (root, path) = match from {
        Some(typed) => (cwd, locate(cwd, cwd, typed)?),
        None => {
            let root = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd);
            let missing =
                || Refusal::error("there is no work file here", "name one with `--from FILE`");
            (root, find(root, cwd)?.ok_or_else(missing)?)
        }
    };
    match read_as(root, &path, choice, Purpose::Outline)? {
        Reading::List(list) => Ok((path, list)),
        Reading::Goal(_) => Err(Refusal::error(
            format!("{path} lists no items, so it is a goal"),
            format!("`autoland build --from {path}` has an agent plan it"),
        )),
    }
}

/// The chosen part of the user's copy. `path` is from `root`, or absolute.
pub(crate) fn read(root: &Path, path: &str, choice: &Choice) -> Result<Reading> {
    read_as(root, path, choice, Purpose::Build)
}

fn read_as(root: &Path, path: &str, choice: &Choice, purpose: Purpose) -> Result<Reading> {
    let file = root.join(path);
    let current = current_tag(&file);
    let tag = choice.tag.as_deref().map(Tag::Named).or(current.as_deref().map(Tag::Current));
    let options = Options { tag: tag.unwrap_or_default(), purpose };
    let mut reading = match file.is_dir() {
        true => Reading::List(folder::read(&file, path)?),
        false => autoland_sources::read(path, &bytes_of(&file)?, options)?,
    };
    if let Reading::List(list) = &mut reading {
        add_companions(list, &file);
    }
    match &mut reading {
        Reading::List(list) if choice.tag.is_some() && list.tag.is_none() => {
            return Err(Refusal::error(
                format!("{path} has no tags"),
                "`--tag` is for Taskmaster's file",
            ));
        }
        Reading::List(list) => list
            .pick(&choice.only)
            .map_err(|problem| Refusal::error(problem.message, problem.help.unwrap_or_default()))?,
        Reading::Goal(_) if *choice != Choice::default() => {
            return Err(Refusal::error(
                format!("{path} is a goal, with no items to pick from"),
                "",
            ));
        }
        Reading::Goal(_) => {}
    }
    Ok(reading)
}

/// A backlog's roadmap and project page only add context, so one that cannot be read is passed over.
fn add_companions(list: &mut WorkList, file: &Path) {
    let is_called =
        |file: &Path, name: &str| file.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
    if !is_called(file, "BACKLOG.md") {
        return;
    }
    let beside =
        |name: &str| read_text(&find::entries(file.parent()?).find(|it| is_called(it, name))?).ok();
    if let Some(roadmap) = beside("ROADMAP.md") {
        autoland_sources::add_roadmap(list, &roadmap);
    }
    if let Some(project) = beside("PROJECT.md") {
        autoland_sources::add_project(list, &project);
    }
}

fn bytes_of(file: &Path) -> Result<Vec<u8>> {
    read_bytes(file, autoland_sources::MAX_BYTES as u64)
}

/// The tag that Taskmaster itself is on, from `.taskmaster/state.json`.
fn current_tag(file: &Path) -> Option<String> {
    let folder = file.ancestors().take(3).find(|folder| folder.ends_with(".taskmaster"))?;
    let state: serde_json::Value =
        serde_json::from_slice(&bytes_of(&folder.join("state.json")).ok()?).ok()?;
    state["currentTag"].as_str().map(str::to_owned)
}

/// Whether `path` is the work file, or one of its Gherkin files. Step definitions beside them are
/// not. Letter case is ignored, as it is by the file system of a Mac.
pub(crate) fn includes(work_file: &str, path: &str) -> bool {
    let is_inside = || {
        work_file == "."
            || path.to_lowercase().starts_with(&format!("{}/", work_file.to_lowercase()))
    };
    path.eq_ignore_ascii_case(work_file) || is_gherkin(path) && is_inside()
}
