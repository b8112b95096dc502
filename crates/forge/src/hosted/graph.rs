//! What GitHub offers only in GraphQL: threads, drafts, merge queues, and a pinned deletion.

use anyhow::{Result, anyhow};
use autoland_model::ids::Oid;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Hosted, wire};
use crate::Merged;
use crate::remark::Series;

const THREADS: &str = "query Threads($pull: ID!, $after: String) {
  node(id: $pull) { ... on PullRequest { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved viewerCanResolve comments(first: 100) { nodes { fullDatabaseId } } }
  } } }
}";
const RESOLVE: &str = "mutation Resolve($thread: ID!) {
  resolveReviewThread(input: {threadId: $thread}) { clientMutationId }
}";
const READY: &str = "mutation Ready($pull: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $pull}) { clientMutationId }
}";
const QUEUE: &str = "query Queue($pull: ID!) {
  node(id: $pull) { ... on PullRequest { isMergeQueueEnabled isInMergeQueue } }
}";
const ENQUEUE: &str = "mutation Enqueue($pull: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $pull, expectedHeadOid: $head}) { clientMutationId }
}";
const REPOSITORY: &str = "query Repository($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { id }
}";
const UPDATE_REF: &str = "mutation UpdateRef($repository: ID!, $update: RefUpdate!) {
  updateRefs(input: {repositoryId: $repository, refUpdates: [$update]}) { clientMutationId }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    id: String,
    pub(super) is_resolved: bool,
    viewer_can_resolve: bool,
    comments: Value,
}

impl Thread {
    /// The ids of its remarks.
    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        let comments = self.comments["nodes"].as_array().into_iter().flatten();
        comments.filter_map(|it| it["fullDatabaseId"].as_str()).map(|id| Series::Line.id(id))
    }
}

/// Takes a refusal for an error.
fn demand(forge: &Hosted, what: &str, document: &str, variables: Value) -> Result<Value> {
    forge.client.graphql(document, variables)?.map_err(|why| anyhow!("cannot {what}: {why}"))
}

pub(super) fn threads(forge: &Hosted, number: u64) -> Result<Vec<Thread>> {
    let (pull, what) = (forge.read_pull(number)?, format!("read the threads of #{number}"));
    let (mut threads, mut after) = (Vec::new(), Value::Null);
    loop {
        let data = demand(forge, &what, THREADS, json!({"pull": pull.node_id, "after": after}))?;
        let page = &data["node"]["reviewThreads"];
        let found = Vec::<Thread>::deserialize(&page["nodes"]);
        threads.extend(found.map_err(|_| anyhow!("cannot {what}: the reply is not GitHub's"))?);
        if page["pageInfo"]["hasNextPage"] != true || page["pageInfo"]["endCursor"] == after {
            return Ok(threads);
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
}

pub(super) fn resolve(forge: &Hosted, number: u64, remark: &str) -> Result<()> {
    let thread = threads(forge, number)?.into_iter().find(|it| it.remarks().any(|id| id == remark));
    let Some(thread) = thread.filter(|it| !it.is_resolved && it.viewer_can_resolve) else {
        return Ok(());
    };
    let what = format!("resolve a thread of #{number}");
    demand(forge, &what, RESOLVE, json!({"thread": thread.id})).map(drop)
}

pub(super) fn mark_ready(forge: &Hosted, pull: &wire::Pull) -> Result<()> {
    let what = format!("take #{} out of draft", pull.number);
    demand(forge, &what, READY, json!({"pull": pull.node_id})).map(drop)
}

/// `None` if the base has no merge queue. That is asked first, since a token that may bypass the
/// queue would not be refused a merge.
pub(super) fn enqueue(forge: &Hosted, pull: &wire::Pull, head: &Oid) -> Result<Option<Merged>> {
    let queue = match forge.client.graphql::<Value>(QUEUE, json!({"pull": pull.node_id}))? {
        Ok(mut data) => data["node"].take(),
        // A server from before merge queues complains of the field.
        Err(why) if why.contains("isMergeQueueEnabled") => return Ok(None),
        Err(why) => return Ok(Some(Merged::Refused(why))),
    };
    if queue["isInMergeQueue"] == true {
        return Ok(Some(Merged::Queued));
    }
    if queue["isMergeQueueEnabled"] != true {
        return Ok(None);
    }
    let order = json!({"pull": pull.node_id, "head": head});
    Ok(Some(match forge.client.graphql::<Value>(ENQUEUE, order)? {
        Err(why) if !why.contains("already in the queue") => Merged::Refused(why),
        _ => Merged::Queued,
    }))
}

/// The REST API would delete the branch wherever a push had just moved it.
pub(super) fn delete_branch(forge: &Hosted, branch: &str, head: &Oid) -> Result<()> {
    let (owner, name) = forge.owner_and_name();
    let names = json!({"owner": owner, "name": name});
    let found = demand(forge, "find the repository", REPOSITORY, names)?;
    let (name, nothing) = (format!("refs/heads/{branch}"), "0".repeat(head.0.len()));
    let update = json!({"name": name, "beforeOid": head, "afterOid": nothing});
    let order = json!({"repository": found["repository"]["id"], "update": update});
    forge.client.graphql::<Value>(UPDATE_REF, order).map(drop)
}
