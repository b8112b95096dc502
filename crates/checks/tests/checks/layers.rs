//! Which folders may import which.

use std::time::{Duration, Instant};

use autoland_checks::layers::{Rules, Violation, problems, violations};

use crate::write;

type Declared<'a> = &'a [(&'a str, &'a [&'a str])];

const USUAL: Declared = &[
    ("src/domain", &[]),
    ("./src/services/", &["src/domain/"]),
    ("src/features/*", &["src/domain", "./src/services"]),
];

fn rules(declared: Declared) -> Rules {
    let owned = |folders: &[&str]| folders.iter().map(|it| it.to_string()).collect();
    declared.iter().map(|(key, allowed)| (key.to_string(), owned(allowed))).collect()
}

fn check(declared: Declared, files: &[(&str, &str)]) -> Vec<Violation> {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), files);
    violations(folder.path(), &rules(declared)).unwrap()
}

/// Each violation as `path:line other-layer`.
fn found(declared: Declared, files: &[(&str, &str)]) -> Vec<String> {
    let line = |it: &Violation| format!("{}:{} {}", it.path, it.line, it.imports);
    check(declared, files).iter().map(line).collect()
}

/// The lines of `text` that break a rule, when it is the file at `path` among `others`.
fn lines(declared: Declared, path: &str, text: &str, others: &[(&str, &str)]) -> Vec<usize> {
    let found = check(declared, &[others, &[(path, text)]].concat());
    assert!(found.iter().all(|it| it.path == path), "{found:?}");
    found.iter().map(|it| it.line).collect()
}

#[test]
fn a_violation_names_both_layers_and_the_statement() {
    let files = [
        ("src/features/cart/view.ts", "\nimport {\n  pay,\n} from '../pay';\nimport './own';"),
        ("src/features/pay/index.ts", "import '../../domain/a';\nimport '../../services/b';"),
    ];
    let expected = Violation {
        path: "src/features/cart/view.ts".into(),
        line: 2,
        layer: "src/features/cart".into(),
        imports: "src/features/pay".into(),
        statement: "import { pay, } from '../pay'".into(),
    };
    assert_eq!(check(USUAL, &files), [expected]);
}

#[test]
fn the_most_specific_folder_wins_and_a_star_may_be_allowed() {
    let declared: Declared = &[
        ("app", &["app/parts/*"]),
        ("app/parts/*", &["app/parts/shared"]),
        ("app/parts/shared", &[]),
    ];
    let files = [
        ("app/main.js", "import './parts/a/x'; import './parts/shared/x'"),
        ("app/parts/index.js", "import './a/x'"),
        ("app/parts/a/x.js", "import '../shared/x'\nimport '../../main'\nimport '../../../free'"),
        ("app/parts/shared/x.js", "import '../a/x'"),
        ("free.js", "import './app/parts/a/x'"),
    ];
    let expected = ["app/parts/a/x.js:2 app", "app/parts/shared/x.js:1 app/parts/a"];
    assert_eq!(found(declared, &files), expected);
}

#[test]
fn tests_dependencies_and_build_output_are_exempt() {
    let text = "import '@/services/db'";
    let files = [
        ("src/services/db.ts", ""),
        ("src/domain/a.test.ts", text),
        ("src/domain/__tests__/a.ts", text),
        ("src/domain/node_modules/x/a.js", text),
        ("dist/a.js", text),
        ("src/domain/build/a.ts", text),
    ];
    let declared: Declared = &[(".", &[]), ("src/domain", &[]), ("src/services", &[])];
    assert_eq!(found(declared, &files), ["src/domain/build/a.ts:1 src/services"]);
}

#[test]
fn a_missing_folder_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    assert!(violations(&folder.path().join("gone"), &rules(USUAL)).is_err());
}

#[test]
fn mistakes_in_the_rules_are_named() {
    assert_eq!(problems(&rules(USUAL)), []);
    let declared: Declared = &[
        ("../x", &["/etc"]),
        ("a/*/b", &[]),
        ("app", &["src/domian", "src/ui", "src/ui/cart", "src/*", "elsewhere", "src/u*"]),
        ("src/domain", &[]),
        ("src/domain/", &[]),
        ("src/ui/*", &[]),
    ];
    let said: Vec<_> =
        problems(&rules(declared)).iter().map(|(key, what)| format!("{key}: {what}")).collect();
    assert_eq!(
        said,
        [
            "../x: `../x` is outside the repository",
            "../x: `/etc` is outside the repository",
            "a/*/b: `a/*/b` has a misplaced `*`, which can only be the whole last part",
            "app: `src/domian` is not a layer; did you mean `src/domain`?",
            "app: `src/ui` is not a layer; did you mean `src/ui/*`?",
            "app: `elsewhere` is not a layer; a folder in no layer may always be imported",
            "app: `src/u*` has a misplaced `*`, which can only be the whole last part",
            "src/domain/: `src/domain/` is declared twice",
        ]
    );
}

#[test]
fn javascript_imports_in_every_form() {
    let text = r#"import a from "../services/db.js";
export * as b from '../services';
const c = require('../services/db');
const d = await import(`../services/db`);
import type { E } from '#data/db';
import f from 'services/db';
import g from '@/services/db';
// import x from '../services/db';
/* require('../services/db') */ const s = "import('../services/db')";
const t = `${a ? `it's` : ''}
import x from '../services/db'`, r = /['"`]/;
const p = <p>It's copied from "../services/db"</p>; own.require('../services/db');
import react from 'react';
import '../services/look.css';"#;
    let others = [
        ("src/services/db.ts", ""),
        ("tsconfig.json", "{ // shared\n \"extends\": \"./config/base\", }"),
        (
            "config/base.json",
            r##"{"compilerOptions": {"baseUrl": "../src", "paths": {"#data/*": ["services/*",]}}}"##,
        ),
    ];
    assert_eq!(lines(USUAL, "src/domain/a.tsx", text, &others), [1, 2, 3, 4, 5, 6, 7, 14]);
}

#[test]
fn a_javascript_workspace_package_is_found_by_name() {
    let others = [("packages/ui/package.json", r#"{"name": "@shop/ui"}"#)];
    let text = "import '@shop/ui/button'\nimport '@shop/other'";
    assert_eq!(lines(&[("packages/*", &[])], "packages/core/a.js", text, &others), [1]);
}

#[test]
fn python_imports_in_every_form() {
    let text = r#"import os, services.db as db
from src.services.db import save
from ..services import db
from .. import (
    domain,
    services as s,
)
from . import sibling
"""
import services
"""
# import services
def f():
    raise X from None
    if x: from services \
        import *
"#;
    let others = [("src/services/db.py", ""), ("src/domain/sibling.py", "")];
    assert_eq!(lines(USUAL, "src/domain/a.py", text, &others), [1, 2, 3, 4, 15]);
}

#[test]
fn rust_imports_in_every_form() {
    let text = r##"use crate::services::Db;
use crate::{domain::{b, c as d}, features::{cart::*, pay}};
use super::super::services;
fn f<'a>(x: &'a str) -> char { crate::services::open::<u8>(); '"' }
// use crate::services;
const S: &str = r#"" crate::services::x "#; /* /* */ crate::services::x */
mod inner { use super::super::services; use super::super::super::services::Db; }
pub(in crate::services) fn g() { other::services::h() }
#[cfg(test)]
mod tests { use crate::services::Db; fn t() {} }
use {std::fmt, crate::services::Late};
"##;
    let files = [
        ("Cargo.toml", "[package]\nname = 'shop'"),
        ("src/domain/a.rs", text),
        ("src/domain.rs", "mod a;\nuse super::services::Db;"),
        ("src/services.rs", "use crate::domain::a;"),
        ("src/features/cart/mod.rs", ""),
        ("src/features/pay/mod.rs", ""),
    ];
    assert_eq!(
        found(USUAL, &files),
        [
            "src/domain.rs:2 src/services",
            "src/domain/a.rs:1 src/services",
            "src/domain/a.rs:2 src/features/cart",
            "src/domain/a.rs:2 src/features/pay",
            "src/domain/a.rs:3 src/services",
            "src/domain/a.rs:4 src/services",
            "src/domain/a.rs:7 src/services",
            "src/domain/a.rs:11 src/services",
        ]
    );
}

#[test]
fn a_sibling_crate_counts_only_if_it_is_a_dependency() {
    let others = [
        ("crates/a/Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nshop-db.path = '../db'"),
        ("crates/db/Cargo.toml", "[package]\nname = 'shop-db'"),
        ("crates/fs/Cargo.toml", "[package]\nname = 'fs'"),
    ];
    let text = "use shop_db::Db;\nuse std::fs;\nfn f() { fs::read(shop_db::PATH); }\nfs::x!();";
    assert_eq!(lines(&[("crates/*", &[])], "crates/a/src/lib.rs", text, &others), [1, 3]);
}

#[test]
fn go_imports_go_by_the_module_path() {
    let text = r#"package domain
import db "example.com/shop/src/services/db"
import (
    "fmt"
    // "example.com/shop/src/services"
    _ "example.com/shop/src/services"
    "example.com/shopping/src/services"
)
var s = "example.com/shop/src/services""#;
    let others = [("go.mod", "module example.com/shop // ours\n")];
    assert_eq!(lines(USUAL, "src/domain/a.go", text, &others), [2, 6]);
}

#[test]
fn java_and_kotlin_imports_go_by_declared_packages() {
    let text = "package shop.domain;
import shop.services.Db;
import static shop.services.Db.open;
import shop.services.*;
import shop.cart.total
import shop.services.outside.Thing;
/* import shop.services.Db; */";
    let others = [
        ("src/services/Db.java", "/* package x; */ package shop.services;"),
        ("src/features/cart/Sums.kt", "package shop.cart\nfun total() = 1"),
    ];
    assert_eq!(lines(USUAL, "src/domain/A.kt", text, &others), [2, 3, 4, 5]);
}

#[test]
fn a_swift_module_is_the_folder_of_its_name() {
    let text = "import Network\nimport Store\n@_exported import struct Store.Db\n// import Store";
    let others = [("App/Store/Db.swift", ""), ("App/Network/Client.swift", "")];
    assert_eq!(lines(&[("App/*", &[])], "App/Domain/A.swift", text, &others), [2, 3]);
}

#[test]
fn shell_scripts_import_what_they_source() {
    let text = r#"#!/usr/bin/env sh
. "$(dirname "$0")/../services/db.sh"
cat <<'END'
. src/services/db.sh isn't read here
END
if true; then source "${ROOT}/src/services/db.sh"; fi
# . src/services/db.sh
echo ". src/services/db.sh"
. ./src/services/db.sh"#;
    assert_eq!(lines(USUAL, "src/domain/tool", text, &[("src/services/db.sh", "")]), [2, 6, 9]);
}

#[test]
fn broken_and_odd_files_take_no_longer_than_their_size() {
    let pieces = ["`${", "use a::{", "mod a {", "\\'é", "=/[", "import a.", "from .", "r#", "/*"];
    let texts = pieces.map(|piece| piece.repeat(5000));
    let paths: Vec<_> = (0..pieces.len())
        .flat_map(|n| ["js", "rs", "py", "go", "kt", "swift", "sh"].map(|it| (n, it)))
        .map(|(n, extension)| (format!("src/domain/f{n}.{extension}"), &texts[n]))
        .collect();
    let files: Vec<_> = paths.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let began = Instant::now();
    assert_eq!(check(USUAL, &files), []);
    assert!(began.elapsed() < Duration::from_secs(20));
}
