//! Which folders hold a package with tests, and which package manager they use.

use std::collections::BTreeSet;

use autoland_model::check::Runner;
use autoland_model::guard::matcher;

use super::script::Scripts;
use super::{node_test, playwright, texts};
use crate::project;
use crate::tree::{self, Tree, has_file};

/// The command that runs one package's tests.
pub(super) struct TestCommand {
    pub(super) dir: String,
    pub(super) run: String,
    pub(super) runner: Runner,
}

/// Signs that a script only hands on to the packages beneath it.
const HANDS_ON: [&str; 10] = [
    "turbo ",
    "lerna ",
    "nx ",
    "--workspace",
    "workspaces ",
    " -ws",
    "pnpm -r",
    "--recursive",
    "pnpm run -r",
    "--filter",
];

pub(super) fn test_commands(tree: &dyn Tree) -> Vec<TestCommand> {
    let packages = project::folders_with(tree, "package.json");
    let mut found: Vec<TestCommand> =
        packages.iter().flat_map(|dir| of_package(tree, dir)).collect();
    // Each test runs once: from the top if a runner there finds them all, and otherwise below.
    let runs_all = |root: &str, runner: Runner| {
        found
            .iter()
            .any(|it| it.dir == root && it.runner == runner && runner != Runner::PackageScript)
    };
    let is_repeat = |own: &TestCommand| {
        let root = workspace_root(tree, &own.dir);
        let has_members =
            || found.iter().any(|it| it.dir != root && workspace_root(tree, &it.dir) == root);
        let scripts = || Scripts::in_tree(tree, root).reached_from(&own.run).join("\n");
        match root == own.dir {
            true => {
                own.runner == Runner::PackageScript
                    && HANDS_ON.iter().any(|sign| scripts().contains(sign))
                    && has_members()
            }
            false => runs_all(root, own.runner) && own.runner != Runner::Playwright,
        }
    };
    let mut repeats = found.iter().map(is_repeat).collect::<Vec<_>>().into_iter();
    found.retain(|_| repeats.next() == Some(false));

    let untested = tree.paths().iter().filter(|path| {
        node_test::may_be_test(path)
            && !tree::is_foreign(path)
            && !tree::ancestors(path).any(|dir| found.iter().any(|it| it.dir == dir))
            && tree::read_text(tree, path).is_some_and(|text| text.contains("node:test"))
    });
    let package_of = |path| tree::ancestors(path).find(|dir| packages.contains(dir)).unwrap_or("");
    let dirs: BTreeSet<&str> = untested.map(|path| package_of(path)).collect();
    let plain = |dir: &str| TestCommand {
        dir: dir.into(),
        run: "node --test".into(),
        runner: Runner::NodeTest,
    };
    found.extend(dirs.into_iter().map(plain));
    found
}

fn of_package(tree: &dyn Tree, dir: &str) -> Vec<TestCommand> {
    let (scripts, manager) = (Scripts::in_tree(tree, dir), manager(tree, dir));
    let started = |run: &str| Vec::from_iter(scripts.instrument(run).1.iter().map(|it| it.runner));
    let program = |command: &str| match manager {
        "npm" => format!("npx {command}"),
        "pnpm" => format!("pnpm exec {command}"),
        "bun" => format!("bunx {command}"),
        _ => format!("{manager} {command}"),
    };
    // `npm init` writes a `test` script that only fails.
    let is_real = |name: &&str| {
        scripts
            .get(name)
            .is_some_and(|body| !body.is_empty() && !body.contains("no test specified"))
    };
    let script = ["test", "test:unit"].into_iter().find(is_real).map(|name| call(manager, name));
    let installed = ["vitest", "jest"].into_iter().find(|name| scripts.depends_on(name));
    let mut runs = Vec::from_iter(script.or(installed.map(program)));

    let is_config = |path: &String| tree::split(path).0 == dir && playwright::is_config(path);
    if tree.paths().iter().any(is_config)
        && !runs.iter().any(|run| started(run).contains(&Runner::Playwright))
    {
        let named = ["test:e2e", "e2e"].into_iter().map(|name| call(manager, name));
        let mut named = named.filter(|run| started(run) == [Runner::Playwright]);
        runs.push(named.next().unwrap_or_else(|| program("playwright test")));
    }
    let command = |run: String| {
        let runner = match started(&run)[..] {
            [only] => only,
            _ => Runner::PackageScript,
        };
        TestCommand { dir: dir.to_owned(), run, runner }
    };
    runs.into_iter().map(command).collect()
}

/// The command that runs the script `name`.
pub(super) fn call(manager: &str, name: &str) -> String {
    match (manager, name) {
        ("npm" | "pnpm" | "yarn", "test") => format!("{manager} test"),
        _ => format!("{manager} run {name}"),
    }
}

/// The folder that installs the package in `dir`: that of its workspace, or else its own.
pub(super) fn workspace_root<'a>(tree: &dyn Tree, dir: &'a str) -> &'a str {
    let has_member = |root: &&str| {
        let manifest = Scripts::in_tree(tree, root).0;
        let listed = &manifest["workspaces"];
        let yaml =
            tree::read_text(tree, &tree::join(root, "pnpm-workspace.yaml")).unwrap_or_default();
        let entries =
            yaml.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(" #").next());
        let globs: Vec<&str> = texts(listed)
            .chain(texts(&listed["packages"]))
            .chain(entries.map(|entry| entry.trim_matches([' ', '"', '\''])))
            .collect();
        let matches = |glob: &str| matcher(&tree::join(root, glob))(dir);
        globs.iter().any(|glob| matches(glob))
            && !globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(matches)
    };
    tree::ancestors(dir).find(has_member).unwrap_or(dir)
}

/// Each package manager's lock files.
pub(super) const LOCKS: [(&str, &str); 4] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("yarn", "yarn.lock"),
    ("bun", "bun.lock bun.lockb"),
    ("npm", "package-lock.json npm-shrinkwrap.json"),
];

pub(super) fn manager(tree: &dyn Tree, dir: &str) -> &'static str {
    let root = workspace_root(tree, dir);
    let manifest = Scripts::in_tree(tree, root).0;
    let declared = manifest["packageManager"].as_str().and_then(|it| it.split('@').next());
    let by_name = LOCKS.iter().find(|(manager, _)| declared == Some(manager));
    let by_lock = || LOCKS.iter().find(|(_, locks)| has_file(tree, root, locks));
    let fallback = if has_file(tree, root, "pnpm-workspace.yaml") { "pnpm" } else { "npm" };
    by_name.or_else(by_lock).map_or(fallback, |(manager, _)| manager)
}
