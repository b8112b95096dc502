//! The fake GitHub's replies, with every member that GitHub's description requires.

use serde_json::{Value, json};

use super::world::{Check, Comment, Protection, Review, Topic, World};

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
    });
    let others = "?assignee ?closed_at $node_id *labels ?milestone !locked $url @created_at \
                  @updated_at";
    padded(value, "comments", others)
}

pub(super) fn issue(it: &Topic) -> Value {
    let mut issue = padded(topic(it), "events labels repository", "");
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

pub(super) fn check((id, check): (usize, &Check)) -> Value {
    let Check { commit, name, state, is_run } = check;
    let summary = format!("{name}: {state}");
    if !is_run {
        let status = json!({"id": id, "context": name, "state": state, "description": summary});
        return padded(status, "target", "$node_id ?avatar_url $url @created_at @updated_at");
    }
    let has_ended = !matches!(state.as_str(), "queued" | "in_progress");
    let output = json!({"summary": summary});
    let run = json!({
        "id": id,
        "name": name,
        "head_sha": commit,
        "status": if has_ended { "completed" } else { state },
        "conclusion": has_ended.then_some(state),
        "output": padded(output, "annotations", "?title ?text #annotations_count"),
    });
    let others = "$node_id $url ?started_at ?completed_at ?external_id ?check_suite ?app \
                  *pull_requests";
    padded(run, "html details", others)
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
        "protection": {"required_status_checks": {"contexts": contexts, "checks": checks}},
    });
    padded(value, "protection", "")
}

pub(super) fn rule(protection: &Protection) -> Value {
    let checks: Value = protection.checks.iter().map(|name| json!({"context": name})).collect();
    json!({
        "type": "required_status_checks",
        "parameters": {
            "required_status_checks": checks,
            "strict_required_status_checks_policy": false,
        },
    })
}
