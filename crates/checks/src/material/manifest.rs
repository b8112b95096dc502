//! Manifests, which hold the product's settings and the runner's side by side.

use std::collections::BTreeMap;

use autoland_model::check::Touch;
use serde_json::Value;

use crate::tree::{file_name, is_one_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Source,
    Tests,
    Harness,
    Neither,
    /// Adding it does nothing until something else refers to it. Changing it is source.
    SourceOnceThere,
}

/// Every value that is not a table, under its chain of keys.
type Leaves = BTreeMap<Vec<String>, Value>;
type Format = (fn(&str) -> Option<Value>, fn(&[&str]) -> Side);

/// How to read the file and sort its keys, or `None` if it is no manifest.
pub(super) fn format(path: &str, old: Option<&str>) -> Option<Format> {
    Some(match file_name(path) {
        "Cargo.toml" if old.is_none() => (parse_toml, new_cargo_side),
        "Cargo.toml" => (parse_toml, cargo_side),
        "pyproject.toml" => (parse_toml, pyproject_side),
        "package.json" => (|text| serde_json::from_str(text).ok(), package_side),
        "setup.cfg" | "tox.ini" => (parse_ini, ini_side),
        _ => return None,
    })
}

/// What a change to the file touches, or `None` if it is no manifest.
pub(super) fn touch(path: &str, old: Option<&str>, new: Option<&str>) -> Option<Touch> {
    let (parse, side) = format(path, old)?;
    let read = |text: Option<&str>| {
        let mut leaves = Leaves::new();
        if let Some(text) = text {
            flatten(parse(text.trim_start_matches('\u{feff}'))?, Vec::new(), &mut leaves);
        }
        Some(leaves)
    };
    let (Some(before), Some(after)) = (read(old), read(new)) else {
        // The tool's own message explains a syntax error best, but its parser may accept what ours
        // refuses. So the lines that speak of tests must still be the same.
        let tests = lines_about_tests(old) != lines_about_tests(new);
        let harness = path.ends_with(".json");
        return Some(Touch { tests, alters_tests: tests, source: true, harness, document: false });
    };
    let mut touch = Touch::default();
    for keys in before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it)) {
        match side(&keys.iter().map(String::as_str).collect::<Vec<_>>()) {
            Side::Source => touch.source = true,
            Side::SourceOnceThere => {
                touch.source |= before.keys().any(|it| it.starts_with(&keys[..3]));
            }
            Side::Tests => (touch.tests, touch.alters_tests) = (true, true),
            Side::Harness => touch.harness = true,
            Side::Neither => {}
        }
    }
    Some(touch)
}

fn cargo_side(keys: &[&str]) -> Side {
    match keys {
        ["test", ..]
        | ["package", "autotests"]
        | ["profile", "test", ..]
        | ["lib", "test" | "doctest" | "harness"]
        | ["bin", _, "test" | "harness"]
        | ["example" | "bench", _, "test"] => Side::Tests,
        ["dev-dependencies", ..] | ["target", _, "dev-dependencies", ..] => Side::Neither,
        ["lib"] => Side::Neither,
        ["workspace", "dependencies", _, ..] => Side::SourceOnceThere,
        _ => Side::Source,
    }
}

/// A new crate has no doctests yet that turning them off could hide.
fn new_cargo_side(keys: &[&str]) -> Side {
    if keys == ["lib", "doctest"] { Side::Source } else { cargo_side(keys) }
}

fn pyproject_side(keys: &[&str]) -> Side {
    match keys {
        ["tool", "pytest", ..]
        | ["project", "entry-points", "pytest11", ..]
        | ["tool", "poetry", "plugins", "pytest11", ..] => Side::Tests,
        ["tool", "tox", ..] | ["tool", "hatch", "envs", _, "scripts", ..] => Side::Harness,
        ["tool", "pdm", "scripts", ..] | ["tool", "poe" | "ruff" | "mypy", ..] => Side::Harness,
        ["dependency-groups", ..]
        | ["project", "optional-dependencies", "dev" | "test" | "tests" | "testing"]
        | ["tool", "uv" | "poetry" | "pdm", "dev-dependencies", ..]
        | ["tool", "poetry", "group", ..] => Side::Neither,
        _ => Side::Source,
    }
}

fn package_side(keys: &[&str]) -> Side {
    match keys {
        ["jest" | "mocha" | "ava" | "vitest" | "tap", ..] => Side::Tests,
        ["eslintConfig" | "prettier" | "xo" | "babel" | "c8" | "nyc", ..] => Side::Harness,
        // Another package can be installed under the runner's name.
        [_, "vitest" | "jest" | "mocha" | "ava" | "tap" | "@playwright/test"] => Side::Harness,
        ["scripts", ..] => Side::Harness,
        ["devDependencies", ..] => Side::Neither,
        _ => Side::Source,
    }
}

fn ini_side(keys: &[&str]) -> Side {
    match keys {
        ["pytest" | "tool:pytest"] => Side::Tests,
        _ => Side::Source,
    }
}

fn parse_toml(text: &str) -> Option<Value> {
    serde_json::to_value(toml::from_str::<toml::Value>(text).ok()?).ok()
}

/// Each section's lines, without comments and blank lines.
fn parse_ini(text: &str) -> Option<Value> {
    let mut sections = BTreeMap::<&str, Vec<&str>>::new();
    let mut section = "";
    // These all end a line in Python.
    let breaks = |c| "\n\r\x0b\x0c\x1c\x1d\x1e\u{85}\u{2028}\u{2029}".contains(c);
    for line in text.split(breaks).map(str::trim_end) {
        let heading = line.split(['#', ';']).next().unwrap_or_default().trim_end();
        if let Some(name) = heading.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.trim();
        }
        if !line.is_empty() && !line.trim_start().starts_with(['#', ';']) {
            sections.entry(section).or_default().push(line);
        }
    }
    serde_json::to_value(sections).ok()
}

fn flatten(value: Value, keys: Vec<String>, leaves: &mut Leaves) {
    let under = |key: String| [&keys[..], &[key]].concat();
    let is_targets = matches!(&keys[..], [key] if is_one_of(key, "bin example bench"));
    match value {
        Value::Object(table) if !table.is_empty() || keys.is_empty() => {
            for (key, value) in table {
                flatten(value, under(key), leaves);
            }
        }
        Value::Array(targets) if is_targets => {
            for target in targets {
                let name = target["name"].to_string();
                flatten(target, under(name), leaves);
            }
        }
        value => drop(leaves.insert(keys, value)),
    }
}

/// The lines that mention tests, and those under a heading that does.
fn lines_about_tests(text: Option<&str>) -> Vec<&str> {
    let is_about_tests = |text: &str| {
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
        words.any(|word| is_one_of(word, "test pytest pytest11 doctest autotests harness jest"))
    };
    let mut in_test_section = false;
    let lines = text.unwrap_or_default().lines().map(str::trim).filter(|line| {
        if line.starts_with('[') {
            in_test_section = is_about_tests(line);
        }
        let key = line.split(['=', ':']).next().unwrap_or_default();
        !line.is_empty() && (in_test_section || (is_about_tests(key) && !line.starts_with('"')))
    });
    lines.collect()
}
