//! `cargo xtask interop runners`: installs real test runners, and runs autoland with each.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{conda, npm, once, venv};
use crate::tools::{self, folder_for, ignored_tests};

/// A group of tests, and what it needs.
struct Group {
    /// The start of its tests' names, after `runners::`.
    tests: &'static str,
    /// Whether `--quick` runs it. Such a group must install.
    is_quick: bool,
    install: fn() -> Result<()>,
}

const fn quick(tests: &'static str, install: fn() -> Result<()>) -> Group {
    Group { tests, is_quick: true, install }
}

const fn full(tests: &'static str, install: fn() -> Result<()>) -> Group {
    Group { tests, is_quick: false, install }
}

const GROUPS: &[Group] = &[
    quick("python::pytest", python),
    full("python::unittest", python),
    quick("javascript::vitest", || npm("vitest", "vitest")),
    full("javascript::jest", || npm("jest", "jest")),
    full("javascript::playwright", || npm("playwright", "@playwright/test")),
    full("javascript::node_test", || npm("managers", "pnpm yarn")),
    full("javascript::packages", || npm("managers", "pnpm yarn")),
    quick("compiled::cargo", || Ok(())),
    full("python::managed", || venv("python-tools", "uv poetry ruff mypy")),
    full("javascript::mocha", || npm("mocha", "mocha")),
    full("javascript::ava", || npm("ava", "ava")),
    full("javascript::tap", || npm("tap", "tap")),
    full("javascript::newer", || npm("newer-managers", "@yarnpkg/cli-dist bun")),
    full("compiled::nextest", || tools::run(Command::new("cargo-nextest").arg("--version"))),
    full("compiled::go", || folder_for("go-cache").and_then(|_| conda("go", "go-nocgo"))),
    full("compiled::maven", maven),
    full("compiled::gradle", || maven().and_then(|()| conda("gradle", "gradle"))),
    full("make::", || tools::run(Command::new("make").arg("--version"))),
];

/// Runs the quick groups, or every group that installs.
pub(crate) fn run(only_quick: bool) -> Result<()> {
    let (mut ready, mut absent) = (Vec::new(), Vec::new());
    for group in GROUPS.iter().filter(|group| group.is_quick || !only_quick) {
        match (group.install)() {
            Ok(()) => ready.push(format!("runners::{}", group.tests)),
            Err(error) if group.is_quick => return Err(error).context(group.tests),
            Err(error) => absent.push(format!("not run: {}: {error:#}", group.tests)),
        }
    }
    if !only_quick {
        absent.push("not run: swift test and xcodebuild: this task cannot install them".into());
    }
    let outcome = tools::run(ignored_tests("interop", &ready[0]).args(&ready[1..]));
    absent.iter().for_each(|line| eprintln!("{line}"));
    outcome
}

/// A Python with pytest, one without, and the wheels that the tests' projects install.
fn python() -> Result<()> {
    const WHEELS: &str = "pytest setuptools wheel six";
    venv("python", "")?;
    venv("pytest", "pytest")?;
    once("wheels", WHEELS, |folder| {
        let mut pip = Command::new(folder_for("python")?.join("bin/pip"));
        tools::run(pip.args(["download", "--quiet", "--dest"]).arg(folder).args(WHEELS.split(' ')))
    })
}

/// Runs one test with Maven, to fill a repository with its plugins and JUnit. They come from
/// Debian's packages where those are installed, and otherwise from Maven's own default.
fn maven() -> Result<()> {
    const POM: &str = include_str!("runners.pom.xml");
    const DEBIAN: &str = "/usr/share/maven-repo";
    const TEST: &str = "public class ATest { @org.junit.Test public void a() {} }";
    once("maven", POM, |folder| {
        let is_packaged = Path::new(DEBIAN).join("org/apache/maven/surefire").exists();
        let mirror = format!(
            "<mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://{DEBIAN}</url></mirror>"
        );
        let mirrors = if is_packaged { &*mirror } else { "" };
        let settings = folder.join("settings.xml");
        std::fs::write(&settings, format!("<settings><mirrors>{mirrors}</mirrors></settings>"))?;
        let options = format!("--settings={}", settings.display());
        std::fs::write(folder.join("options"), format!("--offline\n{options}\n"))?;
        std::fs::write(folder.join("pom.xml"), POM)?;
        std::fs::create_dir_all(folder.join("src/test/java"))?;
        std::fs::write(folder.join("src/test/java/ATest.java"), TEST)?;
        let arguments =
            ["-B", "-q", "--lax-checksums", "-Dmaven.repo.local=repository", &options, "test"];
        tools::run(Command::new("mvn").current_dir(folder).args(arguments))
    })
}
