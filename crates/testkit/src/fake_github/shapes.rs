//! The fake GitHub's replies, with every member that GitHub's description requires.

use serde_json::{Value, json};

use super::world::{Check, Comment, Protection, Review, Thread, Topic, World};

const WEB: &str = "https://github.example/acme/calc";

/// Adds the members that no client of ours reads: `links`, each of which gets `_url` after its
/// name, and `others`, whose value a sign before the name gives.
fn padded(mut value: Value, links: &str, others: &str) -> Value {
    for name in links.split_whitespace() {
        value[format!("{name}_url")] = WEB.into();
    }
    for word in others.split_whitespace() {
        let (sign, name) = word.split_at(1);
        value[name] = match sign {
            "#" => json!(0),
            "!" => json!(false),
            "?" => Value::Null,
            "*" => json!([]),
            "@" => json!("2026-01-01T00:00:00Z"),
            "$" => json!(WEB),
            _ => panic!("{word} has no sign"),
        };
    }
    value
}

fn user(login: &str) -> Value {
    padded(
        json!({"login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }}),
        "avatar events followers following gists html organizations received_events repos starred \
         subscriptions",
        "?gravatar_id #id $node_id !site_admin $url",
    )
}

pub(super) fn profile(login: &str) -> Value {
    let others = "?bio ?blog ?company ?email #followers #following ?hireable ?location ?name \
                  #public_gists #public_repos @created_at @updated_at";
    padded(user(login), "", others)
}

fn minimal_repository() -> Value {
    padded(
        json!({"id": 1, "name": "calc", "full_name": "acme/calc", "owner": user("acme")}),
        "archive assignees blobs branches collaborators comments commits compare contents \
         contributors deployments downloads events forks git_commits git_refs git_tags hooks html \
         issue_comment issue_events issues keys labels languages merges milestones notifications \
         pulls releases stargazers statuses subscribers subscription tags teams trees",
        "?description !fork $node_id !private $url",
    )
}

fn repository() -> Value {
    let others = "#forks #forks_count !has_downloads !has_issues !has_projects !has_wiki \
                  !has_pages ?homepage ?language !archived !disabled ?mirror_url #open_issues \
                  #open_issues_count ?license @pushed_at #size #stargazers_count #watchers \
                  #watchers_count @created_at @updated_at";
    let mut repository = padded(minimal_repository(), "clone git ssh svn", others);
    repository["default_branch"] = "main".into();
    repository
}

pub(super) fn node_id(topic: &Topic) -> String {
    format!("N_{}", topic.number)
}

pub(super) fn label(name: &str) -> Value {
    let others = "#id $node_id $url ?description !default ?archived_at ?archived_by";
    padded(json!({"name": name, "color": "ededed"}), "", others)
}

pub(super) fn labels(names: &[String]) -> Vec<Value> {
    names.iter().map(|name| label(name)).collect()
}

pub(super) fn milestone(number: usize, title: &str) -> Value {
    let others = "#id $node_id $url ?creator ?description ?due_on ?closed_at #open_issues \
                  #closed_issues @created_at @updated_at";
    padded(json!({"number": number, "title": title, "state": "open"}), "html labels", others)
}

pub(super) fn requests(names: &[String]) -> Value {
    let users = names.iter().filter(|name| !name.contains('/')).map(|login| user(login));
    let teams = names.iter().filter_map(|name| name.split_once('/')).map(|(_, slug)| {
        let team =
            json!({"name": slug, "slug": slug, "permission": "push", "type": "organization"});
        padded(team, "html members repositories", "#id $node_id $url ?description ?parent")
    });
    json!({"users": users.collect::<Value>(), "teams": teams.collect::<Value>()})
}

fn topic(topic: &Topic) -> Value {
    let kind = if topic.is_pull() { "pull" } else { "issues" };
    let value = json!({
        "number": topic.number,
        "id": topic.number,
        "title": topic.title,
        "body": Some(&topic.body).filter(|body| !body.is_empty()),
        "user": user(&topic.author),
        "state": if topic.is_open { "open" } else { "closed" },
        "html_url": format!("{WEB}/{kind}/{}", topic.number),
        "node_id": node_id(topic),
        "labels": labels(&topic.labels),
        "milestone": topic.milestone.as_ref().map(|title| milestone(0, title)),
        "assignee": topic.assignees.first().map(|login| user(login)),
        "assignees": topic.assignees.iter().map(|login| user(login)).collect::<Value>(),
    });
    let others = "?closed_at !locked $url @created_at @updated_at";
    padded(value, "comments", others)
}

pub(super) fn issue(it: &Topic) -> Value {
    let mut issue = padded(topic(it), "events labels repository", "");
    // An issue has a shorter form of each label.
    issue["labels"] = it.labels.iter().map(|name| json!({"id": 0, "name": name})).collect();
    issue["comments"] = it.comments.len().into();
    if it.is_pull() {
        issue["pull_request"] = padded(json!({}), "diff html patch", "$url");
    }
    issue
}

pub(super) fn comment(comment: &Comment) -> Value {
    let value = json!({"id": comment.id, "body": comment.body, "user": user(&comment.author)});
    padded(value, "html issue", "$node_id $url @created_at @updated_at")
}

pub(super) fn line_comment(thread: &Thread, comment: &Comment) -> Value {
    let mut value = json!({
        "id": comment.id,
        "body": comment.body,
        "user": user(&comment.author),
        "path": thread.path,
        "line": thread.line,
        "position": 1,
        "author_association": "NONE",
        "_links": links("self html pull_request"),
    });
    if *comment != thread.comments[0] {
        value["in_reply_to_id"] = thread.comments[0].id.into();
    }
    let others = "$node_id $url ?pull_request_review_id $diff_hunk $commit_id $original_commit_id \
                  @created_at @updated_at";
    padded(value, "html pull_request", others)
}

fn links(names: &str) -> Value {
    names.split(' ').map(|name| (name, json!({"href": WEB}))).collect()
}

pub(super) fn listed_pull(world: &World, it: &Topic) -> Value {
    let side = |branch: &str, sha: String| {
        let label = format!("acme:{branch}");
        let (repo, user) = (repository(), user("acme"));
        json!({"label": label, "ref": branch, "sha": sha, "repo": repo, "user": user})
    };
    let urls = "commits diff issue patch review_comment review_comments statuses";
    let mut pull = padded(topic(it), urls, "?auto_merge");
    pull["_links"] =
        links("comments commits statuses html issue review_comments review_comment self");
    pull["head"] = side(&it.head, world.head_of(it));
    pull["base"] = side(&it.base, world.tip(&it.base).unwrap_or_default());
    pull["draft"] = it.is_draft.into();
    pull["author_association"] = "NONE".into();
    pull["merge_commit_sha"] = json!(it.merged.as_ref().map(|(_, commit)| commit));
    pull["merged_at"] = json!(it.merged.as_ref().map(|_| &pull["updated_at"]));
    pull
}

pub(super) fn pull(world: &World, it: &Topic, mergeable_state: &str) -> Value {
    let others = "#additions #changed_files #comments #commits #deletions !maintainer_can_modify \
                  ?merged_by #review_comments";
    let mut pull = padded(listed_pull(world, it), "", others);
    pull["merged"] = it.merged.is_some().into();
    pull["mergeable"] = json!((mergeable_state != "unknown").then_some(mergeable_state != "dirty"));
    pull["mergeable_state"] = mergeable_state.into();
    pull
}

pub(super) fn review((id, review): (usize, &Review)) -> Value {
    let value = json!({
        "id": id,
        "user": user(&review.author),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit,
        "author_association": "NONE",
        "_links": links("html pull_request"),
    });
    padded(value, "html pull_request", "$node_id")
}

pub(super) fn check(world: &World, check: &Check) -> Value {
    let Check { id, commit, name, state, is_run } = check;
    let summary = format!("{name}: {state}");
    if !is_run {
        let status = json!({"id": id, "context": name, "state": state, "description": summary});
        return padded(status, "target", "$node_id ?avatar_url $url @created_at @updated_at");
    }
    let has_ended = !matches!(state.as_str(), "queued" | "in_progress");
    let text = world.reports.get(&check.key()).map(|(text, _)| text);
    let output =
        json!({"summary": summary, "text": text, "annotations_count": text.iter().count()});
    let run = json!({
        "id": id,
        "name": name,
        "head_sha": commit,
        "status": if has_ended { "completed" } else { state },
        "conclusion": has_ended.then_some(state),
        "output": padded(output, "annotations", "?title"),
    });
    let others = "$node_id $url ?started_at ?completed_at ?external_id ?check_suite ?app \
                  *pull_requests";
    padded(run, "html details", others)
}

pub(super) fn annotation(message: &str) -> Value {
    let value = json!({"path": "sum.txt", "start_line": 1, "end_line": 1, "message": message});
    padded(value, "", "$blob_href ?start_column ?end_column ?annotation_level ?title ?raw_details")
}

pub(super) fn combined_status(commit: &str, all: &[Value], page: Value) -> Value {
    let has = |state: &str| all.iter().any(|status| status["state"] == state);
    let state = match (has("failure") || has("error"), has("pending") || all.is_empty()) {
        (true, _) => "failure",
        (_, true) => "pending",
        _ => "success",
    };
    let value = json!({
        "state": state,
        "sha": commit,
        "total_count": all.len(),
        "statuses": page,
        "repository": minimal_repository(),
    });
    padded(value, "commit", "$url")
}

pub(super) fn branch(name: &str, tip: &str, protection: Option<&Protection>) -> Value {
    let details = json!({"tree": padded(json!({}), "", "$sha $url"), "message": ""});
    let details = padded(details, "", "?author ?committer #comment_count $url");
    let commit = json!({"sha": tip, "commit": details});
    let contexts = protection.map_or(&[][..], |protection| &protection.checks);
    let checks: Value = contexts.iter().map(|it| json!({"context": it, "app_id": null})).collect();
    let value = json!({
        "name": name,
        "commit": padded(commit, "html comments", "$url $node_id ?author ?committer *parents"),
        "_links": {"html": WEB, "self": WEB},
        "protected": protection.is_some(),
        "protection": {
            "enabled": protection.is_some(),
            "required_status_checks": {"contexts": contexts, "checks": checks},
        },
    });
    padded(value, "protection", "")
}

pub(super) fn rules(protection: &Protection) -> [Value; 2] {
    let checks: Value = protection.checks.iter().map(|name| json!({"context": name})).collect();
    let checks = json!({
        "type": "required_status_checks",
        "parameters": {
            "required_status_checks": checks,
            "strict_required_status_checks_policy": false,
        },
    });
    let reviews = json!({
        "required_approving_review_count": u8::from(protection.wants_approval),
        "required_review_thread_resolution": protection.wants_resolved,
    });
    let others =
        "!dismiss_stale_reviews_on_push !require_code_owner_review !require_last_push_approval";
    [checks, json!({"type": "pull_request", "parameters": padded(reviews, "", others)})]
}

pub(super) fn queue_rule() -> Value {
    let others = "#check_response_timeout_minutes #max_entries_to_build #max_entries_to_merge \
                  #min_entries_to_merge #min_entries_to_merge_wait_minutes";
    let parameters = json!({"grouping_strategy": "ALLGREEN", "merge_method": "SQUASH"});
    json!({"type": "merge_queue", "parameters": padded(parameters, "", others)})
}
