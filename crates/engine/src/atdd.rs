//! `.atdd-pipeline.json`, as settings below those of `autoland.toml`. `docs/story.md` lists its keys.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use autoland_model::problem::{BadFile, Problem};
use autoland_model::settings::{Flags, ForgeKind, MergeMethod};
use autoland_model::spanned::Spanned;
use autoland_model::values::Span;
use autoland_model::workflow::Workflow;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Project;
use crate::files::read_text;

/// The file, at the top of the checkout.
pub const FILE: &str = ".atdd-pipeline.json";
/// The most that `stage3_mode` runs at once, unless `jobs` says otherwise.
const JOBS: usize = 4;

/// Other tools keep keys of their own in the file, so unknown ones are passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pipeline {
    tracker: Tracker,
    paths: Paths,
    commits: Option<Commits>,
    reviewers: Reviewers,
    trunk_branch: Option<String>,
    integration_branch_pattern: Option<String>,
    auto_merge: AutoMerge,
    stage3_mode: Option<Mode>,
    verify: Verify,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tracker {
    kind: Option<ForgeKind>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Paths {
    specs: Option<String>,
    tests: BTreeMap<String, String>,
    context: Option<String>,
    adr: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Commits {
    Conventional,
    Freeform,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reviewers {
    mode: Option<Mode>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Sequential,
    #[serde(alias = "workflow")]
    Parallel,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AutoMerge {
    enabled: Option<bool>,
    idle_window_minutes: Option<f64>,
    max_fix_iterations: Option<u32>,
    watch_timeout_minutes: Option<f64>,
    merge_method: Option<MergeMethod>,
    bot_logins: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Verify {
    start_command: Option<String>,
}

fn parse<T: serde::de::DeserializeOwned>(text: String) -> Result<T, BadFile> {
    serde_json::from_str(&text).map_err(|error| {
        let line: usize =
            text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = (line + error.column().saturating_sub(1)).min(text.len());
        let message = error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
        BadFile {
            path: FILE.into(),
            problems: vec![Problem::new(message, at..at)],
            text: text.clone(),
        }
    })
}

impl Project {
    fn atdd_text(&self) -> Result<String> {
        let path = self.root.join(FILE);
        if path.exists() { read_text(&path) } else { Ok("{}".into()) }
    }

    /// What the file holds, once that is seen to be sound.
    pub fn atdd_settings(&self) -> Result<Value> {
        parse::<Pipeline>(self.atdd_text()?)?;
        Ok(parse(self.atdd_text()?)?)
    }

    /// Fills the gaps in the settings from the file, if the workflow `name` reads it.
    pub(crate) fn honour_atdd(
        &mut self,
        name: &str,
        workflows: &BTreeMap<String, Workflow>,
        flags: &mut Flags,
    ) -> Result<()> {
        if !workflows[name].reads_atdd_settings {
            return Ok(());
        }
        let pipeline: Pipeline = parse(self.atdd_text()?)?;
        let (tracker, paths, merging) = (&pipeline.tracker, &pipeline.paths, &pipeline.auto_merge);
        let (config, minutes) =
            (&mut self.config, |it: f64| Duration::try_from_secs_f64(it * 60.0).ok().map(Span));
        // "github" is that file's default, whatever the remote is.
        config.forge.kind =
            config.forge.kind.or(tracker.kind.filter(|kind| *kind == ForgeKind::Local));
        config.forge.bots.extend(merging.bot_logins.iter().cloned());
        config.forge.bots.sort();
        config.forge.bots.dedup();
        let watch = &mut config.watch;
        watch.quiet = watch.quiet.or(merging.idle_window_minutes.and_then(minutes));
        watch.time = watch.time.or(merging.watch_timeout_minutes.and_then(minutes));
        watch.fixes = watch.fixes.or(merging.max_fix_iterations);
        watch.method = watch.method.or(merging.merge_method);
        flags.is_sequential |= pipeline.reviewers.mode == Some(Mode::Sequential);
        if pipeline.stage3_mode == Some(Mode::Parallel) {
            flags.jobs = flags.jobs.or(Some(config.jobs.map_or(JOBS, |jobs| jobs.0)));
        }
        let tidy = |path: &String| {
            path.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_owned()
        };
        let folders = paths
            .tests
            .values()
            .map(tidy)
            .filter(|it| it.contains("test") || it.contains("spec") || it.contains("e2e"));
        config
            .build
            .test_paths
            .extend(folders.map(|folder| Spanned::new(0..0, format!("{folder}/**"))));
        let level = |name: &str| json!(paths.tests.get(name).map(tidy));
        let pattern = pipeline
            .integration_branch_pattern
            .map(|it| it.replace("{us_slug}", "{slug}").replace("<us-slug>", "{slug}"));
        let inputs = [
            ("specs", json!(paths.specs.as_ref().map(tidy))),
            ("context", json!(paths.context.as_ref().map(tidy))),
            ("adr", json!(paths.adr.as_ref().map(tidy))),
            ("use_case_tests", level("use-case")),
            ("e2e_tests", level("e2e")),
            ("ui_tests", level("ui")),
            ("conventional_commits", json!(pipeline.commits.map(|it| it == Commits::Conventional))),
            ("trunk", json!(pipeline.trunk_branch)),
            ("integration", json!(pattern)),
            ("auto_merge", json!(merging.enabled)),
            ("start_command", json!(pipeline.verify.start_command)),
        ];
        let own = config.inputs.entry(Spanned::new(0..0, name.to_owned())).or_default();
        for (input, value) in inputs.into_iter().filter(|(_, value)| !value.is_null()) {
            own.entry(Spanned::new(0..0, input.to_owned())).or_insert(value);
        }
        Ok(())
    }
}
