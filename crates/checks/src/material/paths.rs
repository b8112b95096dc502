//! What a file is, going by its path alone.

use crate::tree::{self, file_name, folders, is_one_of};

/// A file's part in testing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Either step may change it, as a side effect of honest work.
    Neutral,
    /// It steers the runner, and so bears on every test.
    Runner,
    /// Data that tests read.
    Fixture,
    /// Tests and their helpers.
    Test,
    /// Not test material as a whole, though a part of it may be.
    Other,
}

const LOCK_FILES: &str = "Cargo.lock uv.lock poetry.lock pdm.lock pixi.lock Pipfile.lock \
    pylock.toml package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb \
    deno.lock go.sum go.work.sum Gemfile.lock composer.lock Package.resolved gradle.lockfile \
    mix.lock pubspec.lock packages.lock.json flake.lock";
const NEUTRAL: &str = ".gitignore requirements-dev.txt requirements_dev.txt requirements-test.txt \
    requirements_test.txt dev-requirements.txt test-requirements.txt";
const RUNNER_FILES: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml \
    sitecustomize.py usercustomize.py rust-toolchain rust-toolchain.toml nextest.toml insta.yaml \
    .rspec spec_helper.rb rails_helper.rb test_helper.rb test_helper.exs phpunit.xml \
    phpunit.xml.dist junit-platform.properties .taprc testng.xml";
const RUNNER_PREFIXES: &str = "jest.config. jest.setup. vitest.config. vitest.setup. \
    vitest.workspace. playwright.config. cypress.config. karma.conf. ava.config. .mocharc. \
    setupTests. vitest.projects. jest-preset. jest-setup. vitest-setup. setup-tests. test-setup.";
const RUNNER_MODULES: &str = "pytest _pytest pluggy iniconfig py unittest doctest";
const TEST_FOLDERS: &str = "test tests Tests __tests__ e2e cypress androidTest integrationTest \
    testFixtures integration_tests integration-tests unit_tests unittests step_definitions";
const DATA_FOLDERS: &str = "testdata test_data test-data __fixtures__ __snapshots__ __Snapshots__ __image_snapshots__ \
    __screenshots__ tap-snapshots proptest-regressions";
const SAMPLE_FOLDERS: &str = "data cases samples ui compile-fail";
const PRODUCT_FOLDERS: &str = "src lib app pkg internal";
pub(crate) const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts";
const OTHER_CODE: &str = "rs py go rb java kt scala groovy swift m c cc cpp cxx h hpp cs fs php ex \
    exs erl hs ml dart lua cr zig jl R pl t sh bash bats vue svelte";
const PROSE: &str = "md markdown rst adoc";
const PICTURES: &str = "png jpg jpeg gif svg webp pdf";

pub(super) fn role(path: &str) -> Role {
    let name = file_name(path);
    if autoland_model::qa::is_own_file(path) {
        // No agent may change these at all.
        Role::Neutral
    } else if is_fixture(path) {
        // Even a lock file or a `conftest.py` is only data here, but pytest may load the latter.
        if name == "conftest.py" { Role::Runner } else { Role::Fixture }
    } else if is_one_of(name, NEUTRAL) || is_lock_file(path) {
        Role::Neutral
    } else if steers_runner(path) {
        Role::Runner
    } else if has_test_name(path) || (in_test_folder(path) && !is_about_tests(path)) {
        Role::Test
    } else {
        Role::Other
    }
}

/// Whether the file is code that plainly holds tests.
pub fn holds_tests(path: &str) -> bool {
    role(path) == Role::Test && is_code(path) && file_name(path) != "__init__.py"
}

/// Whether the file could hold tests, and is not their data or their runner's settings.
pub(crate) fn may_define_tests(path: &str) -> bool {
    match role(path) {
        Role::Test => !is_sample(path),
        Role::Other => is_code(path),
        Role::Neutral | Role::Runner | Role::Fixture => false,
    }
}

/// Whether a file among the tests is their input. Code can be, as for a parser or a formatter.
pub(super) fn is_sample(path: &str) -> bool {
    let among_samples = folders(path).any(|name| is_one_of(name, SAMPLE_FOLDERS));
    !has_test_name(path) && (among_samples || !is_code(path))
}

pub(crate) fn in_test_folder(path: &str) -> bool {
    // In these languages `spec/` holds tests. Elsewhere it holds a specification, or its parser.
    let is_spec = (is_one_of(extension(path), "rb lua cr sh") || is_script(path))
        && !folders(path).any(|name| is_one_of(name, PRODUCT_FOLDERS));
    is_gherkin_glue(path)
        || folders(path).any(|name| {
            is_one_of(name, TEST_FOLDERS)
                || name.ends_with("Tests")
                || (is_spec && is_one_of(name, "spec specs"))
        })
}

/// What behave and Cucumber load. In other languages and places, `features/` holds the product.
fn is_gherkin_glue(path: &str) -> bool {
    let inside = path.strip_prefix("features/").unwrap_or_default();
    inside == "environment.py"
        || matches!(
            (inside.split('/').next(), extension(path)),
            (Some("steps"), "py") | (Some("support"), "rb")
        )
}

/// Whether a Python module at this path from an import root would be taken for the runner.
pub(super) fn shadows_runner(path: &str) -> bool {
    let module = path.strip_suffix("/__init__.py").or(path.strip_suffix(".py"));
    module.is_some_and(|module| is_one_of(module, RUNNER_MODULES))
}

pub(super) fn is_document(path: &str) -> bool {
    const NAMES: &str = "README LICENSE LICENCE COPYING NOTICE AUTHORS CHANGELOG CHANGES NEWS";
    let (name, extension) = (file_name(path), extension(path).to_ascii_lowercase());
    let is_named = is_one_of(name.split(['.', '-']).next().unwrap_or_default(), NAMES);
    is_one_of(&extension, PROSE)
        || is_one_of(&extension, PICTURES)
        || (is_named && !is_code(path))
        || is_one_of(path, "features.json .prettierignore .markdownlintignore")
        || is_one_of(name, "issues.json auto-merge.log")
        || name.ends_with(".rows.json")
        || (name == "state.json" && in_docs(path))
        || (extension == "txt" && in_docs(path) && !name.starts_with("requirements"))
}

fn in_docs(path: &str) -> bool {
    folders(path).any(|name| is_one_of(name, "doc docs"))
}

/// Prose elsewhere in a test folder may be a test's input or expected output.
fn is_about_tests(path: &str) -> bool {
    let mut outer = folders(path).take_while(|name| !is_one_of(name, TEST_FOLDERS));
    let is_readme = file_name(path).starts_with("README")
        && is_one_of(file_name(tree::split(path).0), TEST_FOLDERS);
    is_document(path) && (is_readme || outer.any(|name| is_one_of(name, "doc docs")))
}

fn is_fixture(path: &str) -> bool {
    let in_folder = |names: &str| folders(path).any(|name| is_one_of(name, names));
    // A product may deal in fixtures or snapshots itself, so its code is not taken for data.
    let is_product = is_code(path) && (in_folder(PRODUCT_FOLDERS) || !in_folder("fixtures"));
    let is_prose = in_docs(path) && is_document(path);
    in_folder(DATA_FOLDERS)
        || is_one_of(extension(path), "snap snapshot golden ambr")
        // Playwright keeps those of `a.spec.ts` in `a.spec.ts-snapshots/`.
        || folders(path).any(|name| name.strip_suffix("-snapshots").is_some_and(is_script))
        || (in_folder("fixtures snapshots golden")
            && (in_test_folder(path) || !(is_product || is_prose)))
}

fn steers_runner(path: &str) -> bool {
    let (dir, name) = tree::split(path);
    let stem = name.split('.').next().unwrap_or_default();
    is_one_of(name, RUNNER_FILES)
        || RUNNER_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        || (file_name(dir) == ".cargo" && is_one_of(name, "config config.toml"))
        // pytest loads the plugins that any package's metadata on the import path lists.
        || (name == "entry_points.txt" && dir.ends_with("-info"))
        || is_one_of(extension(path), "pyc xctestplan xcscheme")
        || folders(path).any(|name| name == "__mocks__")
        || (is_script(path) && in_test_folder(path) && stem.to_ascii_lowercase().ends_with("setup"))
}

pub(crate) fn has_test_name(path: &str) -> bool {
    let Some((stem, extension)) = file_name(path).rsplit_once('.') else { return false };
    let ends = |suffixes: &str| suffixes.split(' ').any(|suffix| stem.ends_with(suffix));
    match extension {
        "py" => stem.starts_with("test_") || ends("_test") || stem == "tests",
        "go" | "exs" | "dart" => ends("_test"),
        // `test.rs` is as often a subcommand as a test module.
        "rs" => {
            ends("_test _tests")
                || is_one_of(stem, "tests test_utils test_util testutil test_helpers test_support")
        }
        "rb" | "lua" | "cr" => stem.starts_with("test_") || ends("_test _spec"),
        "sh" | "bash" => stem.starts_with("test_") || ends("_test .test"),
        "c" | "cc" | "cpp" | "cxx" => stem.starts_with("test_") || ends("_test _unittest"),
        "java" | "kt" | "scala" | "cs" | "swift" | "php" => {
            ends("Test Tests") && !path.contains("src/main/") && !path.contains("Sources/")
        }
        "bats" | "feature" => true,
        _ => {
            is_script(path)
                && (ends(".test .spec .cy .test-d _test .e2e-spec")
                    || is_one_of(path, "test.js test.mjs test.cjs"))
        }
    }
}

pub(super) fn is_script(path: &str) -> bool {
    is_one_of(extension(path), SCRIPTS)
}

fn is_code(path: &str) -> bool {
    is_script(path) || is_one_of(extension(path), OTHER_CODE)
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether a package manager writes `path`, to pin versions.
pub fn is_lock_file(path: &str) -> bool {
    is_one_of(path.rsplit('/').next().unwrap_or(path), LOCK_FILES)
}
