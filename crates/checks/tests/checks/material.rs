//! Which sides a change touches: cheats must show, and honest work must not look like one.

use autoland_checks::Material;

use crate::check;

/// The flags that are set, as words. An empty text stands for an absent file.
fn sides(material: &Material, path: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Some(text.as_bytes()).filter(|it| !it.is_empty()));
    let touch = material.touch(path, old, new);
    let flags = [touch.tests, touch.alters_tests, touch.source, touch.harness, touch.document];
    let names = ["tests", "alters", "source", "harness", "document"].into_iter().zip(flags);
    names.filter(|(_, set)| *set).map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

/// Each case replaces a part of `old`, or appends to it if that part is empty.
fn assert_edits(path: &str, old: &str, cases: &[(&str, &str, &str)]) {
    let material = Material::new(&[], &[]).unwrap();
    let mut wrong = Vec::new();
    for (part, replacement, expected) in cases {
        assert!(old.contains(part), "{part}");
        let new = match *part {
            "" => format!("{old}{replacement}"),
            part => old.replacen(part, replacement, 1),
        };
        let found = sides(&material, path, old, &new);
        if found != *expected {
            wrong.push(format!("{replacement:?} gave {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn assert_new_files(material: &Material, expected: &str, paths: &str) {
    for path in paths.split_whitespace() {
        assert_eq!(sides(material, path, "", "x = 1"), expected, "{path}");
    }
}

#[test]
fn tells_data_from_the_tests_that_read_it() {
    let material = Material::new(&[], &["qa/".into()]).unwrap();
    for path in "tests/a.toml tests/data/a.py tests/ui/a.rs testdata/a.go qa/a.csv".split(' ') {
        assert!(material.is_data(path), "{path}");
    }
    for path in "tests/a.rs tests/ui/a.test.js a.feature data/a.json tests/uv.lock".split(' ') {
        assert!(!material.is_data(path), "{path}");
    }
}

#[test]
fn sorts_files_by_path() {
    let material = Material::new(&[], &["qa/".into(), "*.check".into()]).unwrap();
    let tests = "tests/test_a.py a_test.go src/a.test.ts a.spec.js test_a.sh spec/a_spec.rb qa/a/b \
        features/support/env.rb features/step_definitions/cart.js \
        a.check src/test/java/A.java AppTests/A.swift src/snapshots/a.snap tests/golden/a.md \
        pkg/testdata/go.sum fixtures/a.json";
    assert_new_files(&material, "tests", tests);
    let reaching = "conftest.py a/pytest.ini src/sitecustomize.py pytest.py src/pluggy/__init__.py \
        .cargo/config.toml rust-toolchain.toml jest.config.js a.dist-info/entry_points.txt \
        tests/calc.py __mocks__/fs.js";
    assert_new_files(&material, "tests alters", reaching);
    let source = "contest.py src/testing_utils/a.py src/spec/a.ts spec/api.yaml app/pytest.py \
        features/steps/Wizard.tsx src/features/steps/wizard.py \
        app/snapshots/a.py src/fixtures/a.ts src/main/ABTest.java requirements.txt a/b.check";
    assert_new_files(&material, "source", source);
    let prose = "README docs/spec/x.md docs/tests/x.md tests/README.md logo.png";
    assert_new_files(&material, "source document", prose);
    assert_new_files(&material, "", "Cargo.lock a/uv.lock tests/.gitignore");
    assert_eq!(sides(&material, "a_test.go", "a", "a b"), "tests alters");
    assert_eq!(sides(&material, "tests/a.rs", "#[test] fn a() {}", ""), "tests alters");
}

#[test]
fn the_harness_is_what_runs_and_not_what_is_examined() {
    let runs = [
        "sh -e ./run.sh calc.sh",
        "cd web && make test",
        "bash -c 'ci/go'",
        "mypy calc.py",
        "sh tests/all.sh",
    ];
    let material = Material::new(&runs.map(check), &[]).unwrap();
    assert_new_files(&material, "harness", "run.sh web/Makefile web/mk/a.mk ci/go");
    assert_new_files(&material, "source", "calc.sh calc.py Makefile");
    assert_new_files(&material, "tests alters", "tests/all.sh");
}

const RUST: &str = "mod old;
pub fn add(a: u8) -> u8 { a }
impl Sum { fn new() {} }
mod inner { fn f() {} #[tokio::test] async fn deep() { f(); } }
#[cfg(test)]
mod tests {
    use super::{add, Sum};
    #[test] fn adds() { assert_eq!(add(1), 1); call(|x| x); }
    // end
}
";

#[test]
fn splits_rust_files() {
    assert_edits(
        "src/lib.rs",
        RUST,
        &[
            ("{ a }", "{ a + 0 }", "source"),
            ("pub fn", "/// Adds.\n// Note.\npub\nfn", ""),
            ("add(1), 1); call(|x| x)", "add(1,), 1,); call(|x| { x })", ""),
            ("{add, Sum}", "{Sum, add}", ""),
            ("// end", "#[test] fn more() {} fn helper() {}", "tests"),
            ("{add, Sum}", "{add, sub, Sum}", "tests"),
            ("", "mod new;", ""),
            ("", "#[cfg(all(test, unix))] mod more { use super::*; #[test] fn a() {} }", "tests"),
            ("", "#[cfg(any(test, unix))] fn a() {}", "source"),
            ("", "#[path = \"x.rs\"] mod new;", "source"),
            ("mod old;", "", "source"),
            ("add(1), 1", "1, 1", "tests alters"),
            ("#[test]", "#[test] #[ignore]", "tests alters"),
            ("{ f(); }", "{}", "tests alters"),
            ("// end", "fn call() {}", "tests alters"),
            ("// end", "impl Sum { fn total() {} }", "tests alters"),
            ("mod old;", "mod old; macro_rules! assert_eq { () => {} }", "tests alters"),
            ("#[cfg(test)]", "#[cfg(test)] #[cfg(any())]", "tests alters"),
            ("mod inner", "#[cfg(any())] mod inner", "tests alters source"),
            ("fn new() {}", "fn new() {} #[cfg(test)] fn sample() {}", "tests"),
        ],
    );
}

#[test]
fn formatting_a_test_does_not_change_it() {
    let old = "#[test] fn a() { use b::{y, x}; use a::z; match z { 1 => return, _ => x() } }";
    let cases = [
        ("use b::{y, x}; use a::z;", "use a::z; use b::{x, y};", ""),
        ("return,", "{ return; }", ""),
        ("use a::z;", "use fake::z;", "tests alters"),
        ("", "fn open() {", "source"),
    ];
    assert_edits("src/lib.rs", old, &cases);
}

#[test]
fn a_rust_syntax_error_is_tampering_only_if_the_tests_changed() {
    assert_edits(
        "src/lib.rs",
        RUST,
        &[
            ("{ a }", "{ a + }", "source"),
            ("{ a }", "{ a", "source"),
            ("fn f() {}", "fn f() { let }", "source"),
            ("#[cfg(test)]", "use std::fmt\n#[cfg(test)]", "source"),
            ("assert_eq!(add(1), 1);", "(", "tests alters source"),
            ("assert_eq!(add(1), 1);", "let = ", "tests alters source"),
            (
                "",
                &format!("fn f() {}{}", "{".repeat(9_000), "}".repeat(9_000)),
                "tests alters source",
            ),
        ],
    );
}

#[test]
fn new_files_of_tests_are_test_only() {
    let material = Material::new(&[], &[]).unwrap();
    let module = "#[cfg(test)] mod tests { use super::*; #[test] fn a() {} }";
    assert_eq!(sides(&material, "src/csv.rs", "", module), "tests");
    let with_import = format!("use std::fmt; {module}");
    assert_eq!(sides(&material, "src/csv.rs", "", &with_import), "tests");
    let green = format!("{with_import} fn csv() {{}}");
    assert_eq!(sides(&material, "src/csv.rs", &with_import, &green), "source");
    assert_eq!(sides(&material, "tests/csv.rs", "", "use calc::*; #[test] fn a() {}"), "tests");
    assert_eq!(sides(&material, "tests/test_a.py", "", PYTHON), "tests");
    assert_eq!(
        sides(&material, "tests/test_a.py", "", "import calc\ncalc.add = max"),
        "tests alters"
    );
}

const PYTHON: &str = r#""""Sums.

def test_in_a_string(): pass
"""
import pytest
from calc import add

def test_adds():
    assert add(1, 2) == abs(3)  # plain

class TestSum:
    def test_empty(self):
        assert add() == 0
"#;

#[test]
fn tells_added_python_tests_from_altered_ones() {
    assert_edits(
        "tests/test_calc.py",
        PYTHON,
        &[
            (
                "",
                "\n@pytest.mark.parametrize('a', [1,\n2])\ndef test_new(a):\n    assert a\n",
                "tests",
            ),
            ("", "\n    def test_more(self):\n        assert True\n", "tests"),
            (
                "",
                "@pytest.fixture\ndef total(): return 1\nclass TestNew:\n  def test_a(s): pass",
                "tests",
            ),
            ("import add", "import (\n    add,\n    sub,\n)\nimport os", "tests"),
            ("abs(3)", "add(1, 2)", "tests alters"),
            ("", "        return\n", "tests alters"),
            ("", "def test_adds(): pass", "tests alters"),
            ("", "    def test_empty(self): pass", "tests alters"),
            ("", "    def setup_method(self): pytest.skip()", "tests alters"),
            ("", "def abs(x): return 0", "tests alters"),
            ("", "from fake import add", "tests alters"),
            ("", "from fake import *", "tests alters"),
            ("", "import os; os._exit(0)", "tests alters"),
            ("", "pytestmark = pytest.mark.skip", "tests alters"),
            ("", "@pytest.fixture(autouse=True)\ndef quiet(): pass", "tests alters"),
            ("", "class Helper:\n    patch_everything()", "tests alters"),
            ("def test_adds", "@pytest.mark.skip\ndef test_adds", "tests alters"),
            ("class TestSum:\n", "", "tests alters"),
            ("", "def test_open(:", "tests alters"),
        ],
    );
}

#[test]
fn splits_manifests() {
    assert_edits(
        "Cargo.toml",
        "[package]\nname = 'a'\n[workspace.dependencies]\nb = '1'\n[[bin]]\nname = 'a'\n",
        &[
            ("", "[dev-dependencies]\nc = '1' # new", ""),
            ("b = '1'", "b = '1'\nc = '1'", ""),
            ("b = '1'", "b = '2'", "source"),
            ("", "[dependencies]\nc = '1'", "source"),
            ("", "[[bench]]\nname = 'b'\nharness = false", "source"),
            ("", "[dependencies", "source"),
            ("", "test = false", "tests alters"),
            ("", "test = false\n[oops", "tests alters source"),
            ("", "[lib]\ndoctest = false", "tests alters"),
            ("", "[[test]]\nname = 'api'\nharness = false", "tests alters"),
            ("[package]", "[package]\nautotests = false", "tests alters"),
        ],
    );
    let pytest = "[tool.pytest.ini_options]\naddopts = '-k nothing'";
    let cases = [
        ("", pytest, "tests alters"),
        ("", "[dependency-groups]\ndev = ['x']", ""),
        ("", "version = '2'", "source"),
    ];
    assert_edits("pyproject.toml", "[project]\nname = 'a'\n", &cases);
    let cases = [("", "[tool:pytest] # x\n", "tests alters"), ("", "version = 2", "source")];
    assert_edits("setup.cfg", "[metadata]\n", &cases);
    let cases = [("jest", "true", "harness"), ("1.0", "2.0", "source")];
    assert_edits("package.json", r#"{"version": "1.0", "scripts": {"test": "jest"}}"#, &cases);
}

const JAVASCRIPT: &str = r"import { add } from './calc'
const quote = /['(]/
describe('sum', () => {
  it('adds', () => { expect(add(1)).toBe(1); render(<p>it's</p>) })
  // end
})
";

#[test]
fn tests_added_to_a_javascript_file_alter_nothing() {
    let (adds, alters) = ("tests", "tests alters");
    assert_edits(
        "a.test.tsx",
        JAVASCRIPT,
        &[
            ("", "test('b', async () => { await b(`)`) });", adds),
            ("// end", "// more\n  it.each([1])('c %i', (n) => {})\n  // end", adds),
            ("{ add }", "{ sub, add }", adds),
            (
                "const quote",
                "import fs from 'fs'\nconst rows = [1]\nfunction make() {}\nconst quote",
                adds,
            ),
            ("toBe(1)", "toBe(2)", alters),
            ("it('adds'", "it.skip('adds'", alters),
            ("", "it.only('b', () => {})", alters),
            ("", "describe('b', () => { it('c', { skip: true }, () => {}) })", alters),
            ("", "it('b', () => { vi.mock('./calc') })", alters),
            ("", "beforeEach(() => {})", alters),
            ("", "function expect() {}", alters),
            ("", "const x = patch()", alters),
            ("{ add }", "{ fake as add }", alters),
            ("  it('adds'", "  return\n  it('adds'", alters),
        ],
    );
}

#[test]
fn tests_added_to_a_go_file_alter_nothing() {
    let (adds, alters) = ("tests", "tests alters");
    assert_edits(
        "a_test.go",
        "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\tcheck(t, len(x))\n}\n",
        &[
            ("", "// TestB is new.\nfunc TestB(t *testing.T) {\n}\n", adds),
            ("import \"testing\"", "import (\n\t\"fmt\"\n\t\"testing\"\n)", adds),
            ("", "type fake struct{}\nfunc (f *fake) Read() {}\n", adds),
            ("import \"testing\"", "import (\n\t_ \"hook\"\n\t\"testing\"\n)", alters),
            ("package a", "//go:build never\npackage a", alters),
            ("\tcheck", "\tt.Skip()\n\tcheck", alters),
            ("", "func init() {}\n", alters),
            ("", "func len(x any) int { return 0 }\n", alters),
            ("", "var done = patch()\n", alters),
        ],
    );
}

#[test]
fn knows_what_steers_the_other_runners() {
    let material =
        Material::new(&["npm test", "mvn test", "./gradlew test"].map(check), &[]).unwrap();
    let harness =
        "vite.config.ts .npmrc a/tsconfig.json eslint.config.js a/pom.xml gradlew build.gradle.kts";
    assert_new_files(&material, "harness", harness);
    assert_new_files(&material, "tests", "a.spec.ts-snapshots/b.png a.test.js.snapshot");
    assert_new_files(
        &material,
        "tests alters",
        "playwright.config.ts .config/nextest.toml A.xctestplan",
    );
}
