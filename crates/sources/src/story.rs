//! A story's folder: the rules in `context.md`, the scenarios for them, and the issues in `issues.json`.

use std::collections::{BTreeMap, HashSet};

use autoland_model::graph::ItemSpec;
use autoland_model::problem::BadFile;
use autoland_model::text::{count, one_line, slug};
use autoland_model::work_list::Row;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Options, Reading, encoding, natural_order};

const LEVELS: [&str; 3] = ["use-case", "e2e", "ui"];
const KINDS: [&str; 5] = ["nominal", "violation", "auth", "technical", "limit"];

/// What the folder holds. `docs/story.md` describes each file.
#[derive(Debug, Default, Serialize)]
pub struct Spec {
    /// The ids of the rules, such as `R-01`.
    pub rules: Vec<String>,
    /// The scenarios that are to be built, or have been.
    pub scenarios: Vec<Scenario>,
    /// What keeps it from being built.
    pub faults: Vec<String>,
    /// Where it does not have one file for each rule.
    pub untidy: Vec<String>,
    /// The numbers of the goal's issue and of the story's.
    pub goal: Option<u64>,
    pub story: Option<u64>,
    /// Whether the story and each scenario has its issue, as they get once a person has approved them.
    pub is_filed: bool,
}

/// A scenario, which is an item too.
#[derive(Debug, Serialize)]
pub struct Scenario {
    #[serde(flatten)]
    pub item: Value,
    /// The path of its file.
    pub feature: String,
    pub rule: String,
    pub level: &'static str,
    pub kind: &'static str,
    /// Of its steps and its background's. With another title it is the same scenario, and with other steps a new one.
    pub digest: String,
    /// What a person may call it: by its id, its issue or its rule.
    pub names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct IssueFile {
    parent: Option<u64>,
    us: Option<u64>,
    scenarios: Map<String, Value>,
}

impl Spec {
    /// Reads the `files` that are directly in `folder`, by their names.
    pub fn read(
        folder: &str,
        files: &BTreeMap<String, Vec<u8>>,
        digest: impl Fn(&str) -> String,
    ) -> Self {
        let text = |name: &str| files.get(name).map(|bytes| encoding::decode(bytes).0.into_owned());
        let mut spec = Self::default();
        for id in text("context.md").unwrap_or_default().lines().filter_map(rule_stated_in) {
            spec.rules.extend((!spec.rules.contains(&id)).then_some(id));
        }
        spec.faults.extend(
            spec.rules
                .is_empty()
                .then(|| format!("{folder}/context.md states no rule, such as `- R-01: text`.")),
        );
        let filed =
            text("issues.json").map_or(Ok(IssueFile::default()), |it| serde_json::from_str(&it));
        let filed = filed.unwrap_or_else(|error| {
            spec.faults.push(format!("{folder}/issues.json: {error}"));
            IssueFile::default()
        });
        let mut names: Vec<&String> =
            files.keys().filter(|name| name.to_lowercase().ends_with(".feature")).collect();
        names.sort_by(|one, other| natural_order(one, other));
        let mut homes = BTreeMap::<String, Vec<&String>>::new();
        for name in names {
            let path = format!("{folder}/{name}");
            let rules = rules_named_in(name, &text(name).unwrap_or_default());
            spec.check_rules(&path, &rules);
            match crate::read(&path, &files[name], Options::default()) {
                Ok(Reading::List(list)) if !list.rows.is_empty() => {
                    rules.iter().for_each(|rule| homes.entry(rule.clone()).or_default().push(name));
                    spec.add(&path, &rules, list.rows, &filed, &digest);
                }
                Ok(_) => spec.faults.push(format!("{path} has no scenario.")),
                Err(bad) => spec.faults.extend(lines_of(&bad)),
            }
        }
        for rule in &spec.rules {
            match homes.get(rule).map_or(0, Vec::len) {
                0 => spec.faults.push(format!("{rule} has no scenario.")),
                1 => {}
                more => spec
                    .untidy
                    .push(format!("{rule} has {}, and should have one.", count(more, "file"))),
            }
        }
        spec.tell_apart();
        (spec.goal, spec.story) = (filed.parent, filed.us);
        spec.is_filed =
            spec.story.is_some() && spec.scenarios.iter().all(|it| it.item["issue"].is_u64());
        spec
    }

    fn check_rules(&mut self, path: &str, rules: &[String]) {
        let unknown =
            rules.iter().filter(|rule| !self.rules.contains(rule) && !self.rules.is_empty());
        self.faults.extend(
            unknown.map(|rule| format!("{path} is for {rule}, which context.md does not state.")),
        );
        match rules.len() {
            0 => self.faults.push(format!("{path} names no rule. Begin it with `# Rule: R-01`.")),
            1 => {}
            _ => self.untidy.push(format!("{path} is for several rules, and should be for one.")),
        }
    }

    fn add(
        &mut self,
        path: &str,
        rules: &[String],
        rows: Vec<Row>,
        filed: &IssueFile,
        digest: impl Fn(&str) -> String,
    ) {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        // Entries that other tools wrote have no digest, and are told apart by their order alone.
        let by_order = filed.scenarios.iter().filter(|(_, entry)| {
            entry["digest"].is_null() && entry["feature"].as_str().and_then(name) == name(path)
        });
        let by_order: Vec<_> = by_order.collect();
        if !by_order.is_empty() && by_order.len() != rows.len() {
            let (listed, has) = (count(by_order.len(), "scenario"), rows.len());
            self.faults.push(format!(
                "issues.json lists {listed} for {path}, which has {has}, so they cannot be matched."
            ));
        }

        for (at, Row { item, groups, hold, background, .. }) in rows.into_iter().enumerate() {
            // In a file for several rules, the nearest tag or `Rule:` says which.
            let mut named =
                groups.iter().rev().filter_map(|it| rule_at(it.trim_start_matches('@')));
            let rule =
                named.find(|it| rules.contains(it)).or(rules.first().cloned()).unwrap_or_default();
            if item.criteria.is_empty() {
                self.faults.push(format!("{path}: `{}` has no steps.", item.title));
            }
            let digest = digest(&one_line(
                &format!("{rule} {background} {}", item.criteria.concat()),
                usize::MAX,
            ));
            let known = filed
                .scenarios
                .iter()
                .find(|(_, entry)| entry["digest"] == digest)
                .or(by_order.get(at).copied());
            let words =
                Some(slug(&item.title, 32)).filter(|it| !it.is_empty()).unwrap_or(digest.clone());
            let id = known.map_or(format!("{}-{words}", rule.to_lowercase()), |(id, _)| id.clone());
            let issue = known.and_then(|(_, entry)| entry["issue"].as_u64());
            let tag = |all: &[&'static str]| {
                let mut tagged = groups.iter().rev().filter_map(|it| it.strip_prefix('@'));
                tagged
                    .find_map(|tag| all.iter().find(|it| it.eq_ignore_ascii_case(tag)))
                    .copied()
                    .unwrap_or(all[0])
            };
            let (level, kind) = (tag(&LEVELS), tag(&KINDS));
            let context = format!("It is for the rule {rule}, at the level `{level}`.");
            let names = [id.clone(), rule.clone()]
                .into_iter()
                .chain(issue.map(|it| it.to_string()))
                .collect();
            let item = ItemSpec { id, issue, context, turn: None, part: path.to_owned(), ..item }
                .in_full();
            let scenario = Scenario {
                item,
                feature: path.to_owned(),
                rule: rule.clone(),
                level,
                kind,
                digest,
                names,
            };
            self.scenarios.extend(hold.is_none().then_some(scenario));
        }
    }

    fn tell_apart(&mut self) {
        let (mut ids, mut digests) = (HashSet::new(), HashSet::new());
        for Scenario { item, digest, feature, names, .. } in &mut self.scenarios {
            if !digests.insert(digest.clone()) {
                self.faults.push(format!(
                    "{feature}: {} has the steps of another scenario.",
                    item["title"]
                ));
            }
            let id = item["id"].as_str().unwrap_or_default().to_owned();
            if !ids.insert(id.clone()) {
                names[0] = format!("{id}-{}", &digest[..4]);
                item["id"] = names[0].clone().into();
            }
        }
    }
}

fn lines_of(bad: &BadFile) -> impl Iterator<Item = String> {
    bad.problems.iter().map(|problem| {
        let before = problem.span.as_ref().and_then(|span| bad.text.get(..span.start));
        let line = before.map(|text| format!(", line {}", text.matches('\n').count() + 1));
        format!("{}{}: {}", bad.path, line.unwrap_or_default(), problem.message)
    })
}

/// The rule's id with which `text` begins, as `R-01` however it is typed.
fn rule_at(text: &str) -> Option<String> {
    let rest = text.strip_prefix(['R', 'r'])?.strip_prefix(['-', '‑', '–'])?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(format!("R-{:02}", digits.parse::<u32>().ok()?))
}

/// The rule that a bullet, a heading or a table's row states.
fn rule_stated_in(line: &str) -> Option<String> {
    let text = line.trim_start_matches(|c: char| !c.is_alphabetic());
    rule_at(text.strip_prefix("Rule ").unwrap_or(text))
}

/// The rules that a file's `# Rule:` comments name, or else its tags, or else its name.
fn rules_named_in(name: &str, text: &str) -> Vec<String> {
    let ids = |line: &str| -> Vec<String> {
        line.split(|c: char| !c.is_alphanumeric() && !"-‑–".contains(c))
            .filter_map(rule_at)
            .collect()
    };
    let lines = || text.lines().map(str::trim);
    let comments =
        lines().filter_map(|line| line.strip_prefix('#')).map(|it| it.trim().to_lowercase());
    // The rule's own words may mention another.
    let stated = comments.filter(|it| it.starts_with("rule")).flat_map(|it| {
        let list = it
            .split([' ', ':', ',', '/', '+', '&', '：', '、'])
            .skip(1)
            .filter(|it| !["", "and"].contains(it));
        list.map_while(rule_at).collect::<Vec<_>>()
    });
    let tagged = lines().filter(|line| line.starts_with('@')).flat_map(ids);
    let found = [stated.collect(), tagged.collect(), Vec::from_iter(rule_at(name))];
    let mut rules: Vec<String> = found.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    rules.sort();
    rules.dedup();
    rules
}
