//! Which file the user means: the one that they typed, or the one that the project has.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_model::problem::{BadFile, nearest};
use autoland_model::text::{count, shell_word};
use autoland_model::work_list::Choice;
use autoland_sources::{Purpose, Reading};

use super::is_gherkin;
use crate::Refusal;

/// Where the tools that write work files put them.
const FOLDERS: &[&str] = &[
    "",
    "docs",
    "docs/autoplan",
    "state",
    "tasks",
    "plans",
    "ralph",
    ".ralph",
    "scripts/ralph",
    ".taskmaster/tasks",
    "features",
];
/// Each folder in these holds one feature's files.
const FOLDERS_OF_FOLDERS: &[&str] = &["specs", ".kiro/specs"];
const STEMS: &[&str] =
    &["features", "feature_list", "feature-list", "prd", "tasks", "backlog", "todo", "plan"];
const EXTENSIONS: &[&str] = &["json", "md", "csv", "tsv"];
const MOST_LISTED: usize = 20;

/// The name, from `root`, of the file that the user typed in `cwd`.
pub(crate) fn locate(root: &Path, cwd: &Path, typed: &Path) -> Result<String> {
    let unreadable = |error| {
        let beside = entries(cwd.join(typed).parent().unwrap_or(root));
        let names: Vec<_> =
            beside.filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())).collect();
        let near = nearest(&typed.file_name().unwrap_or_default().to_string_lossy(), &names);
        let hint =
            near.map(|name| format!("did you mean `{}`?", typed.with_file_name(name).display()));
        Refusal::error(
            format!("cannot read {}: {error}", typed.display()),
            hint.unwrap_or_default(),
        )
    };
    let path = cwd.join(typed).canonicalize().map_err(unreadable)?;
    match path.strip_prefix(root).unwrap_or(&path).to_str() {
        Some("") => Ok(".".to_owned()),
        Some(name) => Ok(name.to_owned()),
        None => Err(Refusal::error("the work file's path is not UTF-8", "rename it")),
    }
}

/// The project's only work file. If it has several, the error lists them.
pub(crate) fn find(root: &Path, cwd: &Path) -> Result<Option<String>> {
    let nested = FOLDERS_OF_FOLDERS.iter().flat_map(|folder| entries(&root.join(folder)));
    let folders = FOLDERS.iter().map(|folder| root.join(folder)).chain(nested).chain([cwd.into()]);
    let mut paths = BTreeSet::new();
    for file in folders.flat_map(|folder| entries(&folder)) {
        let path = match is_gherkin(&file) {
            true => file.parent().filter(|folder| *folder != root).or(Some(&file)),
            false => Some(&*file).filter(|file| has_usual_name(file)),
        };
        paths.extend(path.and_then(|path| locate(root, root, path).ok()));
    }
    paths.extend(root.join("features").is_dir().then(|| "features".to_owned()));
    let describe =
        |path: String| match super::read_as(root, &path, &Choice::default(), Purpose::Outline) {
            Ok(Reading::List(list)) => {
                let done = list.rows.iter().filter(|row| row.item.done).count();
                Some((
                    path,
                    format!("{}, {}, {done} done", list.format, count(list.rows.len(), "item")),
                ))
            }
            Err(error) if error.is::<BadFile>() => Some((path, "has errors".to_owned())),
            Ok(Reading::Goal(_)) | Err(_) => None,
        };
    let mut found: Vec<(String, String)> = paths.into_iter().filter_map(describe).collect();
    if found.len() < 2 {
        return Ok(found.pop().map(|(path, _)| path));
    }
    let lines = found.iter().take(MOST_LISTED).map(|(path, about)| {
        let whole = root.join(path);
        format!(
            "--from {}  ({about})",
            shell_word(&whole.strip_prefix(cwd).unwrap_or(&whole).to_string_lossy())
        )
    });
    Err(Refusal::error(
        format!("there are {} work files here: say which", found.len()),
        lines.collect::<Vec<_>>().join("\n"),
    ))
}

fn has_usual_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.rsplit_once('.')
        .is_some_and(|(stem, end)| STEMS.contains(&stem) && EXTENSIONS.contains(&end))
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
