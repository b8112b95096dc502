//! A package's `node_modules`, installed by its own package manager.

use std::path::Path;

use autoland_model::check::Check;

use super::packages::{self, LOCKS};
use super::script::{self, MANAGERS, Scripts};
use crate::runners::Dependencies;
use crate::shell::{self, Command};
use crate::tree::{self, OnDisk, Tree, has_file, is_one_of};

const SETTINGS: &str = "package.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs";
const LISTS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];

pub(super) fn of(check: &Check, workspace: &Path) -> Option<Dependencies> {
    let commands = shell::commands(&check.run);
    if !commands.iter().any(uses_packages) || commands.iter().any(installs) {
        return None;
    }
    let tree = OnDisk::new(workspace, |name| {
        let is_lock = LOCKS.iter().any(|(_, locks)| is_one_of(name, locks));
        is_lock || is_one_of(name, SETTINGS) || name.ends_with(".patch")
    });
    let mut dirs = std::iter::once(&*check.dir).chain(tree::ancestors(&check.dir));
    let root =
        packages::workspace_root(&tree, dirs.find(|it| has_file(&tree, it, "package.json"))?);
    let (scripts, folder) = (Scripts::in_tree(&tree, root), workspace.join(root));
    let needs_any = LISTS.iter().any(|list| !scripts.0[list].is_null())
        || has_file(&tree, root, "pnpm-workspace.yaml");
    // What another tree installed must not help this one.
    if !needs_any && !folder.join("node_modules").exists() {
        return None;
    }
    let is_input = |path: &&String| match path.ends_with(".patch") {
        true => tree::inside(root, path).is_some(),
        false => packages::workspace_root(&tree, tree::split(path).0) == root,
    };
    let inputs = tree.paths().iter().filter(is_input).map(|path| tree::read_text(&tree, path));
    let tool = packages::manager(&tree, root);
    // Git hooks are of no use in a workspace.
    let generates = |name: &&str| scripts.get(name).is_some_and(|body| !body.starts_with("husky"));
    let hooks = ["postinstall", "prepare"].into_iter().filter(generates);
    let hooks = hooks.map(|name| packages::call(tool, name)).collect::<Vec<_>>().join(" && ");
    Some(Dependencies {
        script: install_script(&tree, root, tool),
        inputs: inputs.collect(),
        regenerate: Some(hooks).filter(|hooks| !hooks.is_empty()),
        store: "node_modules",
        folder,
        tool,
    })
}

fn uses_packages(command: &Command) -> bool {
    let is_tool = |word: &str| is_one_of(word, MANAGERS) || is_one_of(word, "node npx bunx");
    script::started_by(command).is_some()
        || command.words.iter().any(|it| is_tool(&it.text) || it.text.contains("node_modules/"))
}

fn installs(command: &Command) -> bool {
    matches!(command.program(), Some((manager, [verb, ..]))
        if is_one_of(manager, MANAGERS) && is_one_of(&verb.text, "ci install i"))
}

/// Installs the locked versions, and writes no lock file.
fn install_script(tree: &dyn Tree, root: &str, manager: &str) -> String {
    let is_locked = LOCKS.iter().any(|(own, locks)| *own == manager && has_file(tree, root, locks));
    let lock = tree::read_text(tree, &tree::join(root, "yarn.lock")).unwrap_or_default();
    let is_berry = lock.contains("\n__metadata:") || has_file(tree, root, ".yarnrc.yml");
    // A hard link into pnpm's store would let one workspace change another's files.
    const PNPM: &str = "pnpm install --config.package-import-method=clone-or-copy";
    let install = match manager {
        "pnpm" if is_locked => &format!("{PNPM} --frozen-lockfile"),
        "pnpm" => &format!("{PNPM} --config.lockfile=false --no-frozen-lockfile"),
        "yarn" if is_berry && is_locked => "yarn install --immutable",
        "yarn" if is_berry => "yarn install --no-immutable && rm yarn.lock",
        "yarn" => "yarn install --pure-lockfile --non-interactive",
        "bun" => "bun install --no-save",
        _ => "npm install --no-save --no-audit --no-fund",
    };
    format!("unset NODE_ENV; rm -rf node_modules && CI=true {install}")
}
