//! Maven and Gradle, which leave one JUnit report for each class in each module's build folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use autoland_model::check::Check;

use super::reported::{Report, reported};
use super::{Adapter, Results, find_symptom, other};
use crate::junit;
use crate::machine::Env;
use crate::shell::{self, Command};
use crate::tree::{self, OnDisk, Tree, is_one_of};

const GRADLE_FILES: &str = "settings.gradle settings.gradle.kts build.gradle build.gradle.kts";

pub(super) struct Maven;

impl Adapter for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn results(&self, _: &Check, folder: &Path) -> Box<dyn Results> {
        results(folder, &["surefire-reports", "failsafe-reports"])
    }

    fn detect(&self, tree: &dyn Tree, _: &Path, _: &Env) -> BTreeMap<String, String> {
        commands(tree, outermost(tree, "pom.xml"), "mvnw", "mvn")
    }

    fn detects_from(&self, path: &str) -> bool {
        tree::is_manifest(path, "pom.xml")
    }

    fn is_run_by(&self, command: &Command) -> bool {
        has_goal(command, "mvn mvnw", "test verify")
    }

    fn script(&self, check: &Check, folder: &Path) -> String {
        const FLAGS: &str = "--batch-mode --no-transfer-progress --fail-at-end \
            -Dmaven.test.failure.ignore=true";
        // `target/` outlives a checkout, and Maven leaves what it built from files that are gone.
        let poms = OnDisk::new(folder, |name| name == "pom.xml");
        let targets = poms.paths().iter().map(|pom| tree::join(tree::split(pom).0, "target"));
        let targets: Vec<_> = targets.map(|target| shell::quote(&target)).collect();
        let stale = "classes test-classes generated-sources generated-test-sources maven-status \
            surefire-reports failsafe-reports";
        let run = shell::with_options(&check.run, |it| self.is_run_by(it), || FLAGS.into());
        format!(
            "for target in {}; do for old in {stale}; do rm -rf \"./$target/$old\"; done; done\n{run}",
            targets.join(" ")
        )
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        // Whole classes, since a report may show a method under another name.
        let class = |id: &&str| {
            let (class, _) = id.split_once("::")?;
            class.chars().all(|c| c.is_alphanumeric() || "._".contains(c)).then(|| class.to_owned())
        };
        let classes = Vec::from_iter(failed.iter().map(class).collect::<Option<BTreeSet<_>>>()?);
        let options = format!(
            "-Dtest={} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false",
            classes.join(",")
        );
        Some(shell::with_options(&check.run, |it| self.is_run_by(it), || options.clone()))
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        (program == "mvn").then_some("install Maven, or commit its wrapper `mvnw`")
    }

    fn symptom<'a>(&self, output: &'a str) -> Option<(&'a str, &'static str)> {
        const JDK: &str = "install the JDK that the project needs, and set JAVA_HOME";
        const FETCH: &str = "run the tests in your checkout, and fix what the build reports";
        let signs = [
            ("", "JAVA_HOME environment variable is not defined", JDK),
            ("ERROR: JAVA_HOME is", "", JDK),
            ("[ERROR] ", "could not be resolved", FETCH),
            ("[ERROR] ", "Could not resolve dependencies", FETCH),
            ("[ERROR] ", "Non-resolvable", FETCH),
            ("> Could not resolve all ", "", FETCH),
        ];
        find_symptom(output, &signs)
    }
}

pub(super) struct Gradle;

impl Adapter for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn results(&self, _: &Check, folder: &Path) -> Box<dyn Results> {
        results(folder, &["test-results"])
    }

    fn detect(&self, tree: &dyn Tree, _: &Path, _: &Env) -> BTreeMap<String, String> {
        // The Android half of a React Native or Flutter app has a build, and no tests of its own.
        let has_tests = |dir: &&str| {
            let mut own = tree.paths().iter().filter_map(|path| tree::inside(dir, path));
            dir.is_empty() || own.any(|path| path.contains("src/test/"))
        };
        let dirs = outermost(tree, GRADLE_FILES).filter(has_tests);
        commands(
            tree,
            dirs.filter(|dir| !tree::has_file(tree, dir, "pom.xml")),
            "gradlew",
            "gradle",
        )
    }

    fn detects_from(&self, path: &str) -> bool {
        tree::is_manifest(path, GRADLE_FILES)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        has_goal(command, "gradle gradlew", "test check")
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        // A daemon would outlive the step, and a cached or up-to-date task runs no test.
        const FLAGS: &str = "--continue --no-daemon --no-build-cache --rerun-tasks --console=plain";
        shell::with_options(&check.run, |it| self.is_run_by(it), || FLAGS.into())
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        (program == "gradle").then_some("install Gradle, or commit its wrapper `gradlew`")
    }
}

/// The folders with one of `manifests` that are not modules of a build above them.
fn outermost<'a>(tree: &'a dyn Tree, manifests: &str) -> impl Iterator<Item = &'a str> {
    let dirs = tree::folders_with(tree, manifests);
    dirs.clone().into_iter().filter(move |dir| !tree::ancestors(dir).any(|it| dirs.contains(it)))
}

fn commands<'a>(
    tree: &dyn Tree,
    dirs: impl Iterator<Item = &'a str>,
    wrapper: &str,
    program: &str,
) -> BTreeMap<String, String> {
    let command = |dir| match tree::has_file(tree, dir, wrapper) {
        true => format!("./{wrapper} test"),
        false => format!("{program} test"),
    };
    dirs.map(|dir| (dir.to_owned(), command(dir))).collect()
}

fn has_goal(command: &Command, programs: &str, goals: &str) -> bool {
    command.program().is_some_and(|(program, arguments)| {
        let is_goal = |word: &str| word.rsplit(':').next().is_some_and(|it| is_one_of(it, goals));
        is_one_of(program, programs)
            && arguments.iter().any(|word| is_goal(&word.text))
            && !arguments.iter().any(|word| is_one_of(&word.text, "-x -DskipTests"))
    })
}

/// Reads the reports that the run adds to folders called one of `names`.
fn results(folder: &Path, names: &'static [&str]) -> Box<dyn Results> {
    let folder = folder.to_owned();
    let written = move |path: &PathBuf| path.metadata().and_then(|it| it.modified()).ok();
    // A report that was there before the run is committed or stale.
    let old: BTreeSet<_> = reports(&folder, names).map(|path| (written(&path), path)).collect();
    reported(move |_, output| {
        let new = reports(&folder, names).filter(|it| !old.contains(&(written(it), it.clone())));
        let read = |path: PathBuf| -> Report {
            Ok(junit::read(&path)?.iter().flatten().map(other::identify).collect())
        };
        let mut reports: Vec<Report> = new.map(read).collect();
        let signs = ["Compilation failure", "Compilation failed", "Compilation error"];
        if signs.iter().any(|sign| output.contains(sign)) {
            reports.push(Err("A module did not compile.".into()));
        }
        reports
    })
}

fn reports(folder: &Path, names: &'static [&str]) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !is_one_of(&entry.file_name().to_string_lossy(), "src node_modules .git")
    };
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(is_searched).flatten();
    let is_report = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let mut above = entry.path().ancestors().skip(1).take(2);
        name.starts_with("TEST-")
            && name.ends_with(".xml")
            && above.any(|folder| names.iter().any(|name| folder.ends_with(name)))
    };
    entries.filter(is_report).map(walkdir::DirEntry::into_path)
}
