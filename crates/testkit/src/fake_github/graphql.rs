//! The fake GitHub's GraphQL API. It knows each document by its name, and reads only the variables.

use serde_json::{Value, json};

use super::server::Reply;
use super::shapes;
use super::world::{Thread, Topic, World};

const REPOSITORY: &str = "R_1";
const PAGE: usize = 100;

pub(super) fn answer(world: &mut World, request: &Value) -> Reply {
    let name = request["query"].as_str().and_then(|query| query.split([' ', '(']).nth(1));
    match run(world, name.unwrap_or_default(), &request["variables"]) {
        Ok(data) => Reply::new(200, json!({"data": data})),
        Err(reason) => refusal(&reason),
    }
}

pub(super) fn refusal(reason: &str) -> Reply {
    Reply::new(200, json!({"data": null, "errors": [{"message": reason}]}))
}

fn run(world: &mut World, name: &str, given: &Value) -> Result<Value, String> {
    let done = |mutation: &str| json!({mutation: {"clientMutationId": null}});
    let pull = world.topics.iter().find(|it| it.is_pull() && given["pull"] == shapes::node_id(it));
    let pull = pull.cloned().ok_or("Could not resolve to a node");
    Ok(match name {
        "Threads" => threads(world, &pull?, given["after"].as_str()),
        "Resolve" => {
            let thread = world.threads.iter_mut().find(|it| given["thread"] == thread_id(it));
            thread.ok_or("Could not resolve to a node")?.is_resolved = true;
            done("resolveReviewThread")
        }
        "Ready" => {
            world.topic(pull?.number).expect("it exists").is_draft = false;
            done("markPullRequestReadyForReview")
        }
        "Queue" => {
            let pull = pull?;
            let has_queue = world.queued_branches.contains(&pull.base);
            json!({"node": {"isMergeQueueEnabled": has_queue, "isInMergeQueue": world.is_queued(&pull)}})
        }
        "Enqueue" => {
            world.enqueue(&pull?, given["head"].as_str().unwrap_or_default())?;
            done("enqueuePullRequest")
        }
        "Repository" if *given == json!({"owner": "acme", "name": "calc"}) => {
            json!({"repository": {"id": REPOSITORY}})
        }
        "UpdateRef"
            if given["repository"] == REPOSITORY
                && given["update"]["afterOid"] == "0".repeat(40) =>
        {
            let text = |name: &str| given["update"][name].as_str().unwrap_or_default();
            let branch = text("name").strip_prefix("refs/heads/").ok_or("That is no branch")?;
            world.delete_branch(branch, text("beforeOid")).ok_or("The ref cannot be updated")?;
            done("updateRefs")
        }
        _ => return Err(format!("The fake cannot answer {name} with {given}")),
    })
}

fn thread_id(thread: &Thread) -> String {
    format!("PRRT_{}", thread.comments[0].id)
}

fn threads(world: &World, pull: &Topic, after: Option<&str>) -> Value {
    let all: Vec<_> = world.threads.iter().filter(|it| it.number == pull.number).collect();
    let start = after.and_then(|after| after.parse().ok()).unwrap_or(0);
    let nodes = all.iter().skip(start).take(PAGE).map(|thread| {
        let ids = thread.comments.iter().map(|it| json!({"fullDatabaseId": it.id.to_string()}));
        json!({
            "id": thread_id(thread),
            "isResolved": thread.is_resolved,
            "viewerCanResolve": !thread.is_resolved,
            "comments": {"nodes": ids.collect::<Value>()},
        })
    });
    let info =
        json!({"hasNextPage": all.len() > start + PAGE, "endCursor": (start + PAGE).to_string()});
    json!({"node": {"reviewThreads": {"pageInfo": info, "nodes": nodes.collect::<Value>()}}})
}
