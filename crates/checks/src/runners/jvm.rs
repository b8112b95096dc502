//! Maven and Gradle, which leave one JUnit report for each class in each module's build folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use autoland_model::check::Check;
use regex::Regex;

use super::reported::{Report, reported};
use super::{Adapter, Results, find_symptom, other};
use crate::env::Env;
use crate::focus::{self, Focus};
use crate::shell::{self, Command};
use crate::tree::{self, OnDisk, Tree, is_one_of};
use crate::{junit, project};

const GRADLE_FILES: &str = "settings.gradle settings.gradle.kts build.gradle build.gradle.kts";

static TOP_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:@\S+ )*(?:(?:public|final|internal|open) )*class (\w+)")
        .expect("a valid pattern")
});

static TEST_MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@[\w.]*Test\b").expect("a valid pattern"));

pub(super) struct Maven;

impl Maven {
    fn with_classes(&self, check: &Check, classes: &[String]) -> String {
        let options = format!(
            "-Dtest={} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false",
            classes.join(",")
        );
        shell::with_options(&check.run, |it| self.is_run_by(it), || options.clone())
    }
}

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
        project::is_manifest(path, "pom.xml")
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
        Some(self.with_classes(check, &classes))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        let command = focus.command(|command| self.is_run_by(command))?;
        let flags = "-B --batch-mode -q --quiet -o --offline -ntp --no-transfer-progress -e";
        let goals = shell::operands(command.program()?.1, flags, "-s --settings -T --threads")?;
        let files = test_classes(focus)?;
        // `-Dtest` takes the place of the lists in a POM, and some versions miss inner classes.
        let has_lists = |dir: &str| {
            let pom = focus.read(&tree::join(dir, "pom.xml")).unwrap_or_default();
            let has_list = ["<include", "<exclude", "<suiteXml"].iter().any(|it| pom.contains(it));
            pom.contains("<test>") || (pom.contains("surefire") && has_list)
        };
        let class = |path: &&str| {
            let text = focus.read(path).filter(|text| !text.contains("Nested"))?;
            let package = text.lines().find_map(|line| line.strip_prefix("package "));
            let package = package.map(|name| format!("{}.", name.trim_end().trim_end_matches(';')));
            Some(package.unwrap_or_default() + focus::stem(path)).filter(|it| focus::is_plain(it))
        };
        let classes = files.iter().map(class).collect::<Option<Vec<_>>>()?;
        let is_plain = goals.iter().all(|goal| is_one_of(&goal.text, "clean test"))
            && !BTreeSet::from_iter(files.iter().flat_map(|path| tree::ancestors(path)))
                .into_iter()
                .any(has_lists);
        is_plain.then(|| self.with_classes(focus.check, &classes))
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
        project::is_manifest(path, GRADLE_FILES)
    }

    fn is_run_by(&self, command: &Command) -> bool {
        has_goal(command, "gradle gradlew", "test check")
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        // A daemon would outlive the step, and a cached or up-to-date task runs no test.
        const FLAGS: &str = "--continue --no-daemon --no-build-cache --rerun-tasks --console=plain";
        shell::with_options(&check.run, |it| self.is_run_by(it), || FLAGS.into())
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        const SCRIPT: &str = r#""$AUTOLAND_JUNIT.gradle""#;
        let command = focus.command(|command| self.is_run_by(command))?;
        if command.words.iter().any(|word| word.text.starts_with("--tests")) {
            return None;
        }
        // `--tests` fails in each module that has none of them.
        let names = test_classes(focus)?.into_iter().map(|path| format!("'{}'", focus::stem(path)));
        let script = format!(
            "allprojects {{ tasks.withType(Test).configureEach {{ exclude {{ file -> \
             !file.directory && !(file.name.split('[.$]')[0] in [{}]) }} }} }}",
            Vec::from_iter(names).join(", ")
        );
        let option = || format!("--init-script {SCRIPT}");
        let run = shell::with_options(&focus.check.run, |it| self.is_run_by(it), option);
        Some(format!("printf %s {} >{SCRIPT}\n{run}", shell::quote(&script)))
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        (program == "gradle").then_some("install Gradle, or commit its wrapper `gradlew`")
    }
}

/// The test files of `focus`, if each holds just the one class that it is named for.
fn test_classes<'a>(focus: &Focus<'a>) -> Option<Vec<&'a str>> {
    // Surefire runs classes with these names, unless it is told otherwise.
    let is_test = |path: &str| {
        let name = focus::stem(path);
        path.contains("src/test/")
            && (name.starts_with("Test") || name.ends_with("Test") || name.ends_with("Tests"))
    };
    let has_tests = |text: &str| TEST_MARK.is_match(text);
    let files = focus.select("java kt", is_test, has_tests)?.chosen;
    let is_one_class = |path: &&str| {
        let text = focus.read(path).unwrap_or_default();
        let classes = TOP_CLASS.captures_iter(&text).filter_map(|it| Some(it.get(1)?.as_str()));
        classes.eq([focus::stem(path)])
    };
    files.iter().all(is_one_class).then_some(files)
}

/// The folders with one of `manifests` that are not modules of a build above them.
fn outermost<'a>(tree: &'a dyn Tree, manifests: &str) -> impl Iterator<Item = &'a str> {
    let dirs = project::folders_with(tree, manifests);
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
