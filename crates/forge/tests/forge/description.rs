//! Holds the client's requests and the fake's replies against GitHub's OpenAPI description.

use std::collections::BTreeSet;

use autoland_testkit::fake_github::{Exchange, FakeGitHub};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::{contract, github, upkeep};

struct Description(Value);

impl Description {
    fn load() -> Self {
        let path =
            std::env::var_os("GITHUB_API").expect("`cargo xtask interop forge` sets GITHUB_API");
        Self(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
    }

    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |to| self.resolve(self.0.pointer(&to[1..]).unwrap()))
    }

    /// Returns the operation's name.
    fn check(&self, exchange: &Exchange) -> Result<&str, String> {
        let (path, query) = exchange.target.split_once('?').unwrap_or((&exchange.target, ""));
        let fits = |template: &str| {
            let mut pairs = template.split('/').zip(path.split('/'));
            template.split('/').count() == path.split('/').count()
                && pairs.all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
        };
        let paths = self.0["paths"].as_object().unwrap().iter().filter(|(path, _)| fits(path));
        let (_, methods) =
            paths.min_by_key(|(path, _)| path.matches('{').count()).ok_or("no path")?;
        let operation = methods.get(exchange.method.to_lowercase()).ok_or("no such method")?;
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            let mut known = items(&operation["parameters"]).map(|it| self.resolve(it));
            let known =
                known.find(|it| it["name"] == name).ok_or(format!("no parameter {name}"))?;
            self.fit(&serde_json::from_str(value).unwrap_or(json!(value)), &known["schema"], true)?;
        }
        let schema_of = |part| &self.resolve(part)["content"]["application/json"]["schema"];
        if exchange.method != "GET" {
            self.fit(&exchange.request, schema_of(&operation["requestBody"]), true)?;
        }
        // Any GET can be conditional, though few operations list 304. And for a job's log only the
        // redirect is listed, though a check run need not be a job.
        if exchange.status != 304 && !(exchange.status == 404 && path.ends_with("/logs")) {
            let reply = operation["responses"].get(exchange.status.to_string());
            self.fit(&exchange.reply, schema_of(reply.ok_or("no such status")?), true)?;
        }
        Ok(operation["operationId"].as_str().unwrap())
    }

    /// Stricter than the description, which would let a misspelt member pass, unless the schema is
    /// not `whole` but one of several that add up.
    fn fit(&self, value: &Value, schema: &Value, whole: bool) -> Result<(), String> {
        let schema = self.resolve(schema);
        if value.is_null() && schema["nullable"] == true {
            return Ok(());
        }
        items(&schema["allOf"]).try_for_each(|part| self.fit(value, part, false))?;
        for choices in [&schema["oneOf"], &schema["anyOf"]].into_iter().filter(|it| it.is_array()) {
            if !items(choices).any(|choice| self.fit(value, choice, whole).is_ok()) {
                return Err(format!("{value} is none of its choices"));
            }
        }
        let is_of_type = match schema["type"].as_str() {
            Some("object") => value.is_object(),
            Some("array") => value.is_array(),
            Some("string") => value.is_string(),
            Some("boolean") => value.is_boolean(),
            Some("integer") => value.is_i64(),
            Some(_) => value.is_number(),
            None => true,
        };
        if !is_of_type || schema["enum"].as_array().is_some_and(|all| !all.contains(value)) {
            return Err(format!("{value} is no {} {}", schema["type"], schema["enum"]));
        }
        let mut required = items(&schema["required"]).filter_map(Value::as_str);
        if let Some(name) = required.find(|name| value.get(name).is_none()) {
            return Err(format!("{name} is missing"));
        }
        items(value).try_for_each(|item| self.fit(item, &schema["items"], true))?;
        for (name, member) in value.as_object().into_iter().flatten() {
            match schema["properties"].get(name) {
                Some(schema) => {
                    self.fit(member, schema, true).map_err(|why| format!("{name}: {why}"))?
                }
                None if whole && schema["properties"].is_object() => {
                    return Err(format!("{name} is unknown"));
                }
                None => {}
            }
        }
        Ok(())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[test]
#[ignore = "run by `cargo xtask interop forge`"]
fn every_request_and_reply_is_as_github_describes_it() {
    let scenes: [fn(&Bench<FakeGitHub>); 20] = [
        contract::issues_and_comments_are_read,
        contract::a_marked_issue_is_filed_once,
        contract::a_marked_comment_is_made_once,
        contract::a_pull_request_is_proposed_once,
        contract::a_draft_is_not_merged,
        contract::a_merge_commit_has_both_parents,
        contract::only_writers_and_bots_direct,
        contract::a_strangers_marker_and_veto_do_not_count,
        contract::protection_waits_for_checks_and_then_for_approval,
        contract::long_lists_are_read_to_their_end,
        upkeep::issues_are_labelled_listed_and_closed,
        upkeep::remarks_are_read_and_answered_once,
        upkeep::a_comment_on_a_line_has_a_place,
        upkeep::a_draft_goes_to_review_and_its_branch_goes_after_the_merge,
        upkeep::a_closed_pull_request_outlives_its_branch,
        github::pass_a_ruleset,
        github::read_logs,
        github::pass_a_queue,
        github::wait_for_a_blocked_queue,
        github::hold_a_long_review,
    ];
    let (description, mut operations) = (Description::load(), BTreeSet::new());
    for scene in scenes {
        let bench = github::bench();
        scene(&bench);
        // The description leaves GraphQL out.
        for exchange in bench.people.exchanges().into_iter().filter(|it| it.target != "/graphql") {
            let Exchange { method, target, status, .. } = &exchange;
            let checked = description.check(&exchange);
            operations
                .insert(checked.unwrap_or_else(|why| panic!("{method} {target} {status}: {why}")));
        }
    }
    assert_eq!(operations.len(), 33, "the client makes 33 kinds of call: {operations:?}");
}

#[test]
#[ignore = "run by `cargo xtask interop forge`"]
fn the_check_sees_what_github_does_not_describe() {
    let description = Description::load();
    let check = |request, reply| {
        let (method, target) = ("PUT".into(), "/repos/a/b/pulls/1/merge".into());
        description.check(&Exchange { method, target, request, status: 200, reply }).is_ok()
    };
    let merged = || json!({"sha": "a", "merged": true, "message": ""});
    assert!(check(json!({"merge_method": "squash"}), merged()));
    assert!(!check(json!({"merge_method": "fold"}), merged()));
    assert!(!check(json!({"head_commit_id": "a"}), merged()));
    assert!(!check(json!({"sha": 1}), merged()));
    assert!(!check(json!({}), json!({"sha": "a"})));
}
