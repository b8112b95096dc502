//! JavaScript's runners. A check is a package's script, and each runner that the script starts is
//! given the options that make it report.

mod dependencies;
mod focus;
mod jest;
mod lints;
mod mocha;
mod node_test;
mod packages;
mod playwright;
mod script;
mod tap;
mod vitest;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use autoland_model::check::{Check, Runner, TestResult};
use serde_json::Value;

use self::script::Scripts;
use super::reported::{self, reported};
use super::{Adapter, Results, other};
use crate::env::{Env, find_program};
use crate::focus::Focus;
use crate::runners::Dependencies;
use crate::shell::{self, Command};
use crate::tree::Tree;
use crate::{junit, project};

/// Between the file, the groups and the title in a test's id.
const SEPARATOR: &str = " > ";

type Outcomes = Vec<(String, TestResult)>;

/// What differs between the runners.
struct Framework {
    runner: Runner,
    name: &'static str,
    /// The programs that start it, separated by spaces, each with a word that must follow or "".
    programs: &'static [(&'static str, &'static str)],
    /// The options that make it write a report at this quoted path, and go on past failures.
    options: fn(&str) -> String,
    /// Options of the project's that would undo those: without a value, and with one.
    unwanted: (&'static str, &'static str),
    /// Reads the report of a run in a folder.
    parse: fn(&str, &Path) -> Option<Outcomes>,
    /// The arguments that select tests, from each id's file and titles.
    select: fn(&[Vec<&str>]) -> Option<Vec<String>>,
}

const FRAMEWORKS: [&Framework; 7] = [
    &vitest::VITEST,
    &jest::JEST,
    &playwright::PLAYWRIGHT,
    &node_test::NODE_TEST,
    &mocha::MOCHA,
    &tap::AVA,
    &tap::TAP,
];

/// The adapter of one runner in [`FRAMEWORKS`], or that of [`Runner::PackageScript`], which also
/// answers for what they share.
pub(super) struct JavaScript(pub(super) Runner);

impl JavaScript {
    fn framework(&self) -> Option<&'static Framework> {
        FRAMEWORKS.into_iter().find(|framework| framework.runner == self.0)
    }

    fn shared(&self) -> Option<()> {
        (self.0 == Runner::PackageScript).then_some(())
    }
}

impl Adapter for JavaScript {
    fn name(&self) -> &'static str {
        self.framework().map_or("js-test", |framework| framework.name)
    }

    fn results(&self, check: &Check, folder: &Path) -> Box<dyn Results> {
        let (_, started) = Scripts::in_folder(folder).instrument(&check.run);
        if started.is_empty() {
            return other::Other.results(check, folder);
        }
        // The runners name files by their real paths.
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        reported(move |scratch, _| {
            let read = |(position, framework): (usize, &Framework)| {
                let path = junit::path(scratch).with_added_extension(position.to_string());
                reported::read(framework.name, &path, |text| (framework.parse)(text, &folder))
            };
            started.into_iter().enumerate().map(read).collect()
        })
    }

    fn detect(&self, tree: &dyn Tree, _: &Path, _: &Env) -> BTreeMap<String, String> {
        let own = packages::test_commands(tree).into_iter().filter(|it| it.runner == self.0);
        own.map(|found| (found.dir, found.run)).collect()
    }

    fn leads_to(&self, tree: &dyn Tree, check: &Check) -> Vec<String> {
        Scripts::in_tree(tree, &check.dir).reached_from(&check.run)
    }

    fn lints(&self, tree: &dyn Tree, check: &Check, _: &Path, _: &Env) -> Vec<Check> {
        lints::find(tree, &check.dir)
    }

    fn dependencies(&self, check: &Check, workspace: &Path, _: &Env) -> Option<Dependencies> {
        self.shared().and_then(|()| dependencies::of(check, workspace))
    }

    fn detects_from(&self, path: &str) -> bool {
        project::is_manifest(path, "package.json")
            || playwright::is_config(path)
            || node_test::may_be_test(path)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        match self.framework() {
            Some(own) => script::started_by(command).is_some_and(|(it, _)| it.name == own.name),
            None => script::called_by(command).is_some_and(|call| call.name.starts_with("test")),
        }
    }

    fn script(&self, check: &Check, folder: &Path) -> String {
        match Scripts::in_folder(folder).instrument(&check.run) {
            (run, started) if started.is_empty() => run,
            (run, _) => {
                // As a package manager would: the nearest packages' programs come first.
                let depth = check.dir.split('/').filter(|name| !name.is_empty()).count();
                let folders = folder.ancestors().take(depth + 1);
                let programs = folders.map(|it| format!("{}/node_modules/.bin:", it.display()));
                let programs = shell::quote(&programs.collect::<String>());
                format!("PATH={programs}$PATH\n{}\n{run}", node_test::write_reporter())
            }
        }
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        let ids: Vec<Vec<&str>> = failed.iter().map(|id| id.split(SEPARATOR).collect()).collect();
        let ids = Some(ids).filter(|ids| ids.iter().all(|id| id.len() > 1))?;
        let arguments = (self.framework()?.select)(&ids)?;
        let arguments: Vec<_> = arguments.iter().map(|word| shell::quote(word)).collect();
        script::with_arguments(&check.run, &arguments.join(" "))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        focus::command(focus)
    }

    fn settings(&self) -> &'static [(&'static str, &'static str)] {
        // Under CI the runners do not watch, write snapshots, or reuse a server that is running.
        &[("CI", "true"), ("FORCE_COLOR", "0"), ("npm_config_update_notifier", "false")]
    }

    fn isolation(&self, _: &[Check], _: &Path, _: &Env) -> Vec<(String, OsString)> {
        // Yarn's other way keeps its state in files that a checkout removes.
        let linker = ("YARN_NODE_LINKER".into(), "node-modules".into());
        self.shared().map(|()| linker).into_iter().collect()
    }

    fn offer(&self, checkout: &Path, env: &Env) -> Option<&'static str> {
        self.shared().and_then(|()| find_program("npm", checkout, env))?;
        Some(
            "JavaScript, TypeScript: the `test` script in `package.json` is detected; have it run \
             Vitest, Jest or `node --test`.",
        )
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        match program {
            "node" | "npm" | "npx" => Some("install Node.js, which brings npm"),
            "pnpm" | "yarn" => Some("install it, as with `corepack enable`"),
            _ => None,
        }
    }
}

/// The id of the test with these `titles` in `file`, which is named from `folder`.
fn id<'a>(folder: &Path, file: &str, titles: impl IntoIterator<Item = &'a str>) -> String {
    let file = Path::new(file).strip_prefix(folder).unwrap_or(file.as_ref()).display().to_string();
    titles.into_iter().fold(file, |id, title| id + SEPARATOR + title)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

/// A JavaScript pattern for any of `texts`.
fn any_of<'a>(texts: impl Iterator<Item = &'a &'a str>) -> String {
    let escape = |c| if r"\^$.|?*+()[]{}".contains(c) { format!(r"\{c}") } else { String::from(c) };
    let escaped: Vec<String> = texts.map(|text| text.chars().map(escape).collect()).collect();
    format!("({})", escaped.join("|"))
}

/// A pattern for the tests' own titles, which the runners join to their groups' in several ways.
fn titles(ids: &[Vec<&str>]) -> String {
    any_of(ids.iter().filter_map(|id| id.last()))
}
