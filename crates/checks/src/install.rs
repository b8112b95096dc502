//! Installing a tree's dependencies into its workspace, when they differ from those that are there.

use std::path::Path;

use autoland_model::check::Check;
use sha2::{Digest, Sha256};

use crate::env::Env;
use crate::runners::{self, Dependencies};
use crate::{shell, tree};

/// How the last line of a failed install starts.
pub(crate) const FAILED: &str = "error: the dependencies did not install";

impl Dependencies {
    /// The commands that bring the workspace up to date, if it is not.
    fn update(&self) -> Option<String> {
        let wanted = format!("{:x}", Sha256::digest(format!("{:?}", (&self.script, &self.inputs))));
        let Self { store, script, .. } = self;
        let stamp = format!("{store}/.autoland");
        if tree::read_file(&self.folder.join(&stamp)).is_some_and(|found| found.trim() == wanted) {
            return self.regenerate.clone();
        }
        // The stamp is written last, so an install that was cut short is done again.
        Some(format!("rm -f {stamp} && ({script}) && mkdir -p {store} && echo {wanted} >{stamp}"))
    }

    /// `update`, silent unless it fails.
    fn quietly(&self) -> Option<String> {
        let (update, tool) = (self.update()?, self.tool);
        let folder = shell::quote(&self.folder.to_string_lossy());
        Some(format!(
            r#"printed=$(exec 2>&1; cd {folder} && {update}) || {{ printf '%s\n' "$printed" '{FAILED} with {tool}'; exit 1; }}"#
        ))
    }
}

fn needed(check: &Check, workspace: &Path, env: &Env) -> Vec<Dependencies> {
    runners::all().filter_map(|(_, adapter)| adapter.dependencies(check, workspace, env)).collect()
}

/// The lines that go ahead of `check`'s own, and end it if they fail.
pub(crate) fn before(check: &Check, workspace: &Path, env: &Env) -> String {
    needed(check, workspace, env).iter().filter_map(|it| Some(it.quietly()? + "\n")).collect()
}

/// A script for `sh` that installs what `checks` need for the files that `workspace` holds, or
/// `None` if it is all there. One project's failure does not stop the others.
pub fn installation(checks: &[Check], workspace: &Path, env: &Env) -> Option<String> {
    let mut distinct: Vec<Dependencies> = Vec::new();
    for wanted in checks.iter().flat_map(|check| needed(check, workspace, env)) {
        if distinct.iter().all(|it| (&it.folder, it.store) != (&wanted.folder, wanted.store)) {
            distinct.push(wanted);
        }
    }
    let lines = distinct.iter().filter_map(|it| Some(format!("({})\n", it.quietly()?)));
    Some(lines.collect::<String>()).filter(|script| !script.is_empty())
}
