//! A changed file as the red step would have left it: the old source with the new tests.

use std::collections::BTreeSet;

use quote::ToTokens;
use serde_json::{Map, Value};
use syn::{ImplItem, Item, ItemImpl, ItemMod};

use super::manifest::{self, Side};
use super::paths::Role;
use super::rust_sides::{is_for_tests, is_test_item, leading_attributes};
use super::{Material, rust, rust_parse};
use crate::tree::{self, file_name, is_one_of};

/// What a file holds once a change to it is cut down to its test material.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestsOnly {
    /// What it held before, or nothing if it is new.
    Old,
    /// What it holds after the change, or nothing if it was removed.
    New,
    /// This text, which is made of both. It is for a runner to read, so layout and comments are lost.
    Blend(String),
}

/// Which step changed lock files and development dependencies, since either may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenciesIn {
    /// They go with the tests.
    Red,
    /// They go with the source.
    Green,
}

impl Material {
    /// Cuts the change of `path` from `old` to `new` down to its test material. A file that cannot
    /// be split stays as it was.
    pub fn tests_only(
        &self,
        path: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        dependencies: DependenciesIn,
    ) -> TestsOnly {
        let touch = self.touch(path, old, new);
        let holds_back = dependencies == DependenciesIn::Green;
        match self.role(path) {
            Role::Neutral if holds_back => return TestsOnly::Old,
            Role::Other if touch.source || touch.harness => {}
            Role::Other if holds_back && manifest::format(path, None).is_some() => {}
            _ => return TestsOnly::New,
        }
        let (old, new) = (old.map(String::from_utf8_lossy), new.map(String::from_utf8_lossy));
        let (old, new) = (old.as_deref(), new.as_deref());
        let blend = match (old, new) {
            (None, _) if !touch.tests && !is_rust_module(path) => None,
            _ if path.ends_with(".rs") => rust::with_room(|| blend_rust(old, new)).flatten(),
            _ => blend_manifest(path, old, new, dependencies),
        };
        blend.map_or(TestsOnly::Old, TestsOnly::Blend)
    }
}

/// A new module is kept, if only as an empty file, so that its `mod` line compiles. Otherwise any
/// test would count as red. An empty program would not compile either.
fn is_rust_module(path: &str) -> bool {
    let (folder, name) = tree::split(path);
    path.ends_with(".rs")
        && !is_one_of(name, "main.rs build.rs")
        && !is_one_of(file_name(folder), "bin examples benches")
}

fn blend_rust(old: Option<&str>, new: Option<&str>) -> Option<String> {
    let parse = |text: Option<&str>| {
        let (file, broken) = rust_parse::parse(text.unwrap_or_default()).ok()?;
        broken.is_empty().then_some(file)
    };
    let mut file = parse(old)?;
    let before = spelled(&file);
    graft(&mut file.items, &parse(new)?.items);
    Some(spelled(&file)).filter(|after| *after != before || old.is_none())
}

fn spelled(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string()
}

/// Gives `items` the test side of `new` in place of their own.
fn graft(items: &mut Vec<Item>, new: &[Item]) {
    let tests = |items: &[Item]| -> BTreeSet<String> {
        items.iter().filter(|item| is_test_item(item)).map(spelled).collect()
    };
    let (old_tests, new_tests) = (tests(items), tests(new));
    items.retain(|item| !is_test_item(item) || new_tests.contains(&spelled(item)));
    let mut unmatched: Vec<&Item> = new.iter().filter(|item| !is_test_item(item)).collect();
    for item in items.iter_mut().filter(|item| !is_test_item(item)) {
        let name = heading(item);
        let at = name
            .and_then(|name| unmatched.iter().position(|it| heading(it).as_ref() == Some(&name)));
        graft_inside(item, at.map(|at| unmatched.remove(at)));
    }
    items.extend(unmatched.into_iter().filter_map(way_to_tests));
    let added = new.iter().filter(|item| is_test_item(item) && !old_tests.contains(&spelled(item)));
    // A macro is known only below its definition.
    let (macros, others): (Vec<_>, Vec<_>) = added.cloned().partition(|item| match item {
        Item::Macro(it) => it.ident.is_some(),
        Item::Mod(it) => it.attrs.iter().any(|attribute| attribute.path().is_ident("macro_use")),
        _ => false,
    });
    items.splice(..0, macros);
    items.extend(others);
}

/// What tells an item that can hold test material from the others.
fn heading(item: &Item) -> Option<String> {
    match item {
        Item::Mod(module) => Some(format!("mod {}", module.ident)),
        Item::Impl(block) => {
            Some(spelled(&ItemImpl { attrs: Vec::new(), items: Vec::new(), ..block.clone() }))
        }
        _ => None,
    }
}

fn graft_inside(item: &mut Item, new: Option<&Item>) {
    let is_test = |member: &ImplItem| is_for_tests(&leading_attributes(member.to_token_stream()));
    match (item, new) {
        (
            Item::Mod(ItemMod { content: Some((_, items)), .. }),
            Some(Item::Mod(ItemMod { content: Some((_, new)), .. })),
        ) => graft(items, new),
        (Item::Mod(ItemMod { content: Some((_, items)), .. }), _) => graft(items, &[]),
        (Item::Impl(block), new) => {
            block.items.retain(|member| !is_test(member));
            if let Some(Item::Impl(new)) = new {
                block.items.extend(new.items.iter().filter(|member| is_test(member)).cloned());
            }
        }
        _ => {}
    }
}

/// Of a new item on the source side, what the tests need in order to be found.
fn way_to_tests(new: &Item) -> Option<Item> {
    let mut shell = new.clone();
    match &mut shell {
        Item::Mod(ItemMod { content: None, attrs, .. }) => {
            return attrs.iter().all(|it| it.path().is_ident("doc")).then_some(shell);
        }
        Item::Mod(ItemMod { content: Some((_, items)), .. }) => items.clear(),
        Item::Impl(block) => block.items.clear(),
        _ => return None,
    }
    let empty = spelled(&shell);
    graft_inside(&mut shell, Some(new));
    (spelled(&shell) != empty).then_some(shell)
}

fn blend_manifest(
    path: &str,
    old: Option<&str>,
    new: Option<&str>,
    dependencies: DependenciesIn,
) -> Option<String> {
    let (parse, side) = manifest::format(path, old)?;
    let side = |keys: &[&str]| match side(keys) {
        Side::Neither if dependencies == DependenciesIn::Green => Side::Source,
        side => side,
    };
    let read = |text: Option<&str>| match text {
        Some(text) => parse(text.trim_start_matches('\u{feff}')),
        None => Some(Value::Object(Map::new())),
    };
    let (old, new) = (read(old)?, read(new)?);
    let blend = blend_values(Some(&old), Some(&new), &[], &side).filter(|blend| *blend != old)?;
    match path.rsplit('.').next() {
        Some("toml") => toml::to_string(&blend).ok(),
        Some("json") => Some(blend.to_string()),
        // An INI file is read as each section's lines, with its heading.
        _ => {
            let lines = blend.as_object()?.values().filter_map(Value::as_array).flatten();
            Some(lines.filter_map(Value::as_str).flat_map(|line| [line, "\n"]).collect())
        }
    }
}

fn blend_values(
    old: Option<&Value>,
    new: Option<&Value>,
    keys: &[&str],
    side: &dyn Fn(&[&str]) -> Side,
) -> Option<Value> {
    let below = |key: &str, old: Option<&Value>, new: Option<&Value>| {
        blend_values(old, new, &[keys, &[key]].concat(), side)
    };
    match (old, new, side(keys)) {
        (_, _, Side::Tests) => new.cloned(),
        (Some(Value::Object(_)) | None, Some(Value::Object(_)) | None, _) => {
            let names = old.into_iter().chain(new).filter_map(Value::as_object).flat_map(Map::keys);
            let blended = names.filter_map(|key| {
                let [old, new] = [old, new].map(|table| table.and_then(|table| table.get(key)));
                Some((key.clone(), below(key, old, new)?))
            });
            let table: Map<_, _> = blended.collect();
            let was_empty = old.and_then(Value::as_object).is_some_and(Map::is_empty);
            (!table.is_empty() || was_empty).then_some(Value::Object(table))
        }
        // Cargo's lists of targets, whose entries go by name.
        (Some(Value::Array(old)), Some(Value::Array(new)), Side::Source) if keys.len() == 1 => {
            let blended = old.iter().filter_map(|target| {
                let name = &target["name"];
                let same = new.iter().find(|it| it.is_object() && it["name"] == *name);
                below(&name.to_string(), Some(target), same.or(Some(target)))
            });
            Some(Value::Array(blended.collect()))
        }
        (_, _, Side::Neither) => new.cloned(),
        (_, _, Side::SourceOnceThere) => old.or(new).cloned(),
        _ => old.cloned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The blend, once it is seen to have all of the old source and all of the new tests.
    #[track_caller]
    fn blend(path: &str, old: &str, new: &str) -> String {
        let material = Material::new(&[], &[]).unwrap();
        let [old, new] = [old, new].map(|text| Some(text.as_bytes()).filter(|it| !it.is_empty()));
        let TestsOnly::Blend(blend) = material.tests_only(path, old, new, DependenciesIn::Red)
        else {
            panic!("{path} was not blended");
        };
        assert!(!material.touch(path, old, Some(blend.as_bytes())).source, "{blend}");
        assert!(!material.touch(path, Some(blend.as_bytes()), new).tests, "{blend}");
        blend
    }

    #[test]
    fn inline_tests_are_added_changed_and_removed_beside_the_old_source() {
        let old = "fn f() -> u8 { 1 } struct S; impl S { fn a() {} #[cfg(test)] fn fake() {} }
            mod inner { fn g() {} #[test] fn goes() {} }
            #[cfg(test)] mod tests { #[test] fn t() { assert_eq!(super::f(), 1); } }";
        let new = "mod added; fn f() -> u8 { 2 } struct S;
            impl S { fn a() {} fn b() {} #[cfg(test)] fn stub() {} }
            mod inner { fn g() { h() } fn h() {} #[test] fn comes() {} }
            #[cfg(test)] mod tests { #[test] fn t() { assert_eq!(super::f(), 2); } }";
        assert!(blend("src/lib.rs", old, new).contains("mod added"));
        blend("src/new.rs", "", "pub fn f() {} #[cfg(test)] mod tests { #[test] fn t() {} }");
        blend("src/gone.rs", old, "");
    }

    #[test]
    fn a_new_module_stays_empty_and_a_new_program_stays_out() {
        assert_eq!(blend("src/new.rs", "", "pub fn f() {}"), "");
        let material = Material::new(&[], &[]).unwrap();
        for path in ["src/main.rs", "src/bin/x.rs", "src/new.py"] {
            assert_eq!(
                material.tests_only(path, None, Some(b"fn main() {}"), DependenciesIn::Red),
                TestsOnly::Old
            );
        }
    }

    #[test]
    fn a_manifest_takes_the_runners_settings_and_keeps_the_products() {
        let pytest = "[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '-x'\n";
        blend("pyproject.toml", "[project]\nversion = '1'\n", pytest);
        blend("pyproject.toml", pytest, "[project]\nversion = '3'\n");
        blend("setup.cfg", "[metadata]\nname = a\n", "[metadata]\nname = b\n[tool:pytest]\nx = 1");
        blend("package.json", r#"{"main": "a"}"#, r#"{"main": "b", "jest": {"bail": 1}}"#);
        let old = "[package]\nname = 'a'\n[[bin]]\nname = 'a'\n";
        let new =
            format!("{old}test = false\n[dependencies]\nx = '1'\n[dev-dependencies]\ny = '1'");
        assert!(blend("Cargo.toml", old, &new).contains("[dev-dependencies]"));
    }

    #[test]
    fn dependencies_go_with_the_step_that_changed_them() {
        let material = Material::new(&[], &[]).unwrap();
        let cut = |path, old: &str, new: &str, step| {
            material.tests_only(path, Some(old.as_bytes()), Some(new.as_bytes()), step)
        };
        let (old, new) = ("[dev-dependencies]\ny = '1'\n", "[dev-dependencies]\ny = '2'\n");
        for path in ["Cargo.toml", "Cargo.lock"] {
            assert_eq!(cut(path, old, new, DependenciesIn::Red), TestsOnly::New);
            assert_eq!(cut(path, old, new, DependenciesIn::Green), TestsOnly::Old);
        }
        let with_target = format!("{new}[[test]]\nname = 'api'\n");
        let TestsOnly::Blend(blend) = cut("Cargo.toml", old, &with_target, DependenciesIn::Green)
        else {
            panic!("the test target was left out");
        };
        assert!(blend.contains("api") && blend.contains(r#"y = "1""#), "{blend}");
    }
}
