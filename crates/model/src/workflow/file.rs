//! A workflow file as it is typed, with the place of each value.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::load::TYPES;
use super::verbs::VERBS;
use crate::spanned::Spanned;

pub(super) type Text = Spanned<String>;

/// The whole file. `docs/workflows.md` describes each key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WorkflowFile {
    #[serde(default)]
    pub(super) description: String,
    #[serde(default)]
    pub(super) inputs: BTreeMap<Text, InputFile>,
    #[serde(default)]
    pub(super) stage: Vec<StageFile>,
    pub(super) otherwise: Option<Text>,
    #[serde(default)]
    pub(super) frozen: Vec<Text>,
    pub(super) branch: Option<Text>,
    pub(super) trunk: Option<Text>,
    #[serde(default)]
    pub(super) interactive: bool,
    #[serde(default)]
    pub(super) reads_atdd_settings: bool,
    pub(super) marks: Option<String>,
    #[serde(default)]
    pub(super) parts: BTreeMap<String, super::Part>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"text\" }")]
pub(super) struct InputFile {
    #[serde(rename = "type")]
    #[schemars(with = "TypeFile")]
    pub(super) kind: Spanned<toml::Value>,
    #[schemars(with = "Option<serde_json::Value>")]
    pub(super) default: Option<Spanned<toml::Value>>,
}

/// Stands in the schema for a type, which the loader reads from a plain value.
struct TypeFile;

impl JsonSchema for TypeFile {
    fn schema_name() -> Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let record = generator.subschema_for::<BTreeMap<String, Self>>();
        json_schema!({
            "description": "A type's name, a list of choices, or a list with one record of types.",
            "anyOf": [
                { "enum": TYPES.map(|(name, _)| name) },
                { "type": "array", "items": { "type": "string" }, "minItems": 1 },
                { "type": "array", "items": record, "minItems": 1, "maxItems": 1 },
            ],
        })
    }
}

/// The keys of every verb together, so that a misplaced one gets a better error than "unknown".
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "One stage. Its `do` decides which other keys it takes.")]
pub(super) struct StageFile {
    pub(super) name: Text,
    #[serde(rename = "do")]
    #[schemars(with = "Option<String>", extend("enum" = VERBS))]
    pub(super) verb: Option<Text>,
    pub(super) when: Option<Text>,
    #[serde(default)]
    pub(super) on: BTreeMap<Text, RouteFile>,
    pub(super) step: Option<String>,
    #[serde(default)]
    pub(super) aliases: Vec<String>,
    pub(super) artifact: Option<Text>,
    pub(super) next: Option<Text>,
    #[serde(default)]
    pub(super) watches: Vec<Text>,
    pub(super) prompt: Option<Text>,
    pub(super) role: Option<Text>,
    #[schemars(with = "Option<BTreeMap<String, TypeFile>>")]
    pub(super) answer: Option<Spanned<BTreeMap<Text, Spanned<toml::Value>>>>,
    pub(super) files: Option<Spanned<Vec<Text>>>,
    pub(super) check: Option<Text>,
    pub(super) subject: Option<Text>,
    pub(super) web_search: Option<Spanned<bool>>,
    pub(super) templates: Option<Spanned<BTreeMap<Text, Text>>>,
    pub(super) done: Option<Text>,
    pub(super) commands: Option<Text>,
    pub(super) features: Option<Text>,
    pub(super) explore: Option<Spanned<bool>>,
    pub(super) brief: Option<Text>,
    pub(super) replaces: Option<Spanned<bool>>,
    pub(super) sees: Option<Spanned<Vec<Text>>>,
    pub(super) skills: Option<Spanned<bool>>,
    pub(super) values: Option<Spanned<BTreeMap<Text, Text>>>,
    pub(super) value: Option<Text>,
    pub(super) base: Option<Text>,
    pub(super) title: Option<Text>,
    pub(super) body: Option<Text>,
    pub(super) draft: Option<Text>,
    pub(super) draft_label: Option<Text>,
    pub(super) labels: Option<Text>,
    pub(super) label: Option<Text>,
    pub(super) key: Option<Text>,
    pub(super) milestone: Option<Text>,
    pub(super) number: Option<Text>,
    #[serde(rename = "for")]
    pub(super) list: Option<Text>,
    pub(super) pull_request: Option<Spanned<PullRequestFile>>,
    pub(super) pick: Option<Spanned<PickFile>>,
    pub(super) smoke: Option<Text>,
    pub(super) is_new: Option<Text>,
    pub(super) reviewers: Option<Spanned<Vec<Text>>>,
    pub(super) question: Option<Text>,
    pub(super) choices: Option<Spanned<Vec<Text>>>,
    pub(super) wait: Option<Spanned<bool>>,
    pub(super) command: Option<Text>,
    pub(super) env: Option<Spanned<BTreeMap<String, Text>>>,
    pub(super) items: Option<Text>,
    pub(super) red: Option<Text>,
    pub(super) green: Option<Text>,
    pub(super) resolve: Option<Text>,
    pub(super) red_reviewers: Option<Spanned<Vec<Text>>>,
    pub(super) each: Option<Text>,
    pub(super) workflow: Option<Text>,
    pub(super) jobs: Option<Spanned<std::num::NonZeroUsize>>,
    pub(super) with: Option<Spanned<BTreeMap<Text, Text>>>,
}

impl StageFile {
    /// The keys that are set, each with its place and the verbs that take it.
    pub(super) fn keys(&self) -> Vec<(&'static str, Range<usize>, &'static [&'static str])> {
        fn at<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
            value.as_ref().map(Spanned::span)
        }
        let all: [(_, _, &[_]); 48] = [
            ("prompt", at(&self.prompt), &["write", "qa", "accept"]),
            ("sees", at(&self.sees), &["write"]),
            ("skills", at(&self.skills), &["review"]),
            ("values", at(&self.values), &["inspect"]),
            ("value", at(&self.value), &["choose"]),
            ("base", at(&self.base), &["propose"]),
            ("title", at(&self.title), &["propose", "file"]),
            ("body", at(&self.body), &["propose", "file"]),
            ("draft", at(&self.draft), &["propose"]),
            ("draft_label", at(&self.draft_label), &["propose"]),
            ("labels", at(&self.labels), &["file", "propose"]),
            ("label", at(&self.label), &["ask"]),
            ("key", at(&self.key), &["file"]),
            ("milestone", at(&self.milestone), &["file"]),
            ("number", at(&self.number), &["file"]),
            ("for", at(&self.list), &["record", "file"]),
            ("pull_request", at(&self.pull_request), &["build"]),
            ("pick", at(&self.pick), &["build"]),
            ("smoke", at(&self.smoke), &["deploy"]),
            ("is_new", at(&self.is_new), &["deploy"]),
            ("check", at(&self.check), &["write", "inspect"]),
            ("subject", at(&self.subject), &["write", "record"]),
            ("web_search", at(&self.web_search), &["write"]),
            ("templates", at(&self.templates), &["record"]),
            ("done", at(&self.done), &["record"]),
            ("commands", at(&self.commands), &["test"]),
            ("features", at(&self.features), &["qa"]),
            ("explore", at(&self.explore), &["qa"]),
            ("brief", at(&self.brief), &["build"]),
            ("replaces", at(&self.replaces), &["build"]),
            ("role", at(&self.role), &["write"]),
            ("answer", at(&self.answer), &["write"]),
            ("files", at(&self.files), &["write"]),
            ("reviewers", at(&self.reviewers), &["review", "build"]),
            ("question", at(&self.question), &["ask"]),
            ("choices", at(&self.choices), &["ask", "choose"]),
            ("wait", at(&self.wait), &["ask", "build"]),
            ("command", at(&self.command), &["run"]),
            ("env", at(&self.env), &["run", "deploy"]),
            ("items", at(&self.items), &["build", "accept"]),
            ("red", at(&self.red), &["build"]),
            ("green", at(&self.green), &["build"]),
            ("resolve", at(&self.resolve), &["build"]),
            ("red_reviewers", at(&self.red_reviewers), &["build"]),
            ("each", at(&self.each), &["each"]),
            ("workflow", at(&self.workflow), &["each"]),
            ("jobs", at(&self.jobs), &["each", "build"]),
            ("with", at(&self.with), &["each"]),
        ];
        all.into_iter().filter_map(|(key, span, verbs)| Some((key, span?, verbs))).collect()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { goto = \"plan\", times = 2 }")]
pub(super) struct RouteFile {
    pub(super) goto: Text,
    pub(super) times: Option<u32>,
    #[serde(default)]
    pub(super) while_landing: bool,
    pub(super) when: Option<Text>,
    pub(super) per: Option<Text>,
    pub(super) then: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { merge = \"true\" }")]
pub(super) struct PullRequestFile {
    pub(super) branch: Option<Text>,
    pub(super) body: Option<Text>,
    pub(super) merge: Option<Text>,
    pub(super) label: Option<String>,
    #[serde(default)]
    pub(super) draft: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { units = \"2\" }")]
pub(super) struct PickFile {
    pub(super) label: Option<Text>,
    pub(super) units: Option<Text>,
    pub(super) daily_units: Option<Text>,
    pub(super) minutes: Option<Text>,
    pub(super) forever: Option<Text>,
    pub(super) pause: Option<Text>,
    pub(super) log: Option<Text>,
}
