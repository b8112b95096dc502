//! Builds an Xcode project with the fixed UI test in it, and runs that test.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_model::qa::App;
use serde_json::Value;

use super::xcrun::xcrun;
use crate::Site;
use crate::driver::Stopped;

const TEST: &str = include_str!("Flow.swift");

/// A project that has been built for testing.
pub(super) struct Project {
    site: Site,
    /// What every call of `xcodebuild` is told.
    options: Vec<String>,
    /// The option that picks the fixed test.
    only_flow: String,
    pub(super) bundle_id: String,
    /// The path of the built `.app`.
    pub(super) bundle: String,
}

impl Project {
    pub(super) fn build(site: &Site, app: &App, simulator: &str) -> Result<Self> {
        if app.scheme.is_empty() || app.ui_tests.is_empty() {
            return Err(unusable("an iOS app needs `app.scheme` and `app.ui_tests`"));
        }
        let root = fs_err::canonicalize(&site.checkout)?;
        let tests = root.join(&app.ui_tests).canonicalize().ok();
        let Some(tests) = tests.filter(|it| it.is_dir() && it.starts_with(&root) && *it != root)
        else {
            return Err(unusable("`app.ui_tests` is not a folder of the project"));
        };
        let (option, container) = container(&tests, &root)?;
        add_test(&tests)?;

        let text = |path: &Path| path.to_string_lossy().into_owned();
        let options = [
            [option.into(), text(&container)],
            ["-scheme".into(), app.scheme.clone()],
            ["-destination".into(), format!("platform=iOS Simulator,id={simulator}")],
            ["-derivedDataPath".into(), text(&site.scratch.join("derived-data"))],
        ]
        .concat();
        let target = tests.file_name().unwrap_or_default().to_string_lossy();
        let only_flow = format!("-only-testing:{target}/AutolandFlow/testFlow");

        let built = xcrun(site, &xcodebuild(&options, &["build-for-testing", &only_flow]), &[])?;
        if !built.succeeded {
            return Err(unusable(&format!("the build failed:\n{}", built.complaint())));
        }
        let settings = xcrun(site, &xcodebuild(&options, &["-showBuildSettings", "-json"]), &[])?;
        let (bundle_id, bundle) = product(&settings.output)
            .ok_or_else(|| unusable(&format!("the scheme {:?} builds no app", app.scheme)))?;
        Ok(Self { site: site.clone(), options, only_flow, bundle_id, bundle })
    }

    /// Has the test perform `actions`, given as JSON, and save a `picture`. Returns its output.
    pub(super) fn test(&self, actions: &str, picture: &str) -> Result<String> {
        // In parallel, tests run on clones of the simulator, and what they print is lost.
        let action = ["test-without-building", &self.only_flow, "-parallel-testing-enabled", "NO"];
        // `xcodebuild` hands these to the test without the prefix.
        let env =
            [("TEST_RUNNER_AUTOLAND_ACTIONS", actions), ("TEST_RUNNER_AUTOLAND_PICTURE", picture)];
        let outcome = xcrun(&self.site, &xcodebuild(&self.options, &action), &env)?;
        Ok(outcome.output + &outcome.errors)
    }
}

fn xcodebuild<'a>(options: &'a [String], action: &[&'a str]) -> Vec<&'a str> {
    let options = options.iter().map(String::as_str);
    ["xcodebuild"].into_iter().chain(action.iter().copied()).chain(options).collect()
}

fn unusable(why: &str) -> anyhow::Error {
    Stopped::App(why.to_owned()).into()
}

/// The workspace, or else the project, nearest above `tests`, with the option that names it.
fn container(tests: &Path, root: &Path) -> Result<(&'static str, PathBuf)> {
    for folder in tests.ancestors().take_while(|folder| folder.starts_with(root)) {
        for (option, extension) in [("-workspace", "xcworkspace"), ("-project", "xcodeproj")] {
            if let Some(found) = with_extension(folder, extension)?.into_iter().next() {
                return Ok((option, found));
            }
        }
    }
    Err(unusable("there is no Xcode project or workspace above `app.ui_tests`"))
}

/// Adds the test to a Swift file that is there, since a project may list its files one by one.
fn add_test(folder: &Path) -> Result<()> {
    let is_plain = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_file());
    let mut options = fs_err::OpenOptions::new();
    let mut file = match with_extension(folder, "swift")?.into_iter().find(is_plain) {
        Some(path) if String::from_utf8_lossy(&fs_err::read(&path)?).contains(TEST) => {
            return Ok(());
        }
        Some(path) => options.append(true).open(path)?,
        None => options.write(true).create_new(true).open(folder.join("AutolandFlow.swift"))?,
    };
    Ok(write!(file, "\n{TEST}")?)
}

fn with_extension(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let paths = fs_err::read_dir(folder)?.flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    paths.sort();
    Ok(paths)
}

/// The id and the path of the app among the targets' build `settings`.
fn product(settings: &str) -> Option<(String, String)> {
    let targets: Vec<Value> = serde_json::from_str(settings).ok()?;
    let mut settings = targets.iter().map(|target| &target["buildSettings"]);
    let app = settings.find(|it| it["PRODUCT_TYPE"] == "com.apple.product-type.application")?;
    let (folder, name) = (app["TARGET_BUILD_DIR"].as_str()?, app["FULL_PRODUCT_NAME"].as_str()?);
    Some((app["PRODUCT_BUNDLE_IDENTIFIER"].as_str()?.to_owned(), format!("{folder}/{name}")))
}
