//! Where Gitea goes its own way: drafts, statuses, permissions, and what protects a branch.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use autoland_model::ids::Oid;
use globset::Glob;
use serde::Deserialize;
use serde_json::Value;

use super::{Hosted, wire};
use crate::address::escape;
use crate::{Ci, Mergeable, Reviews, Verdict};

/// A draft is a pull request whose title begins so, unless the server is set up otherwise.
pub(super) const DRAFT_PREFIXES: [&str; 2] = ["WIP:", "[WIP]"];

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
    required_approvals: usize,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Commit {
    id: Oid,
}

/// The title of a draft without its prefix, or `None` for another title.
pub(super) fn draft_title(title: &str) -> Option<&str> {
    DRAFT_PREFIXES.iter().find_map(|prefix| {
        let (start, rest) = title.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then(|| rest.trim_start())
    })
}

pub(super) fn ci(forge: &Hosted, commit: &Oid) -> Result<Ci> {
    let path = forge.path(format_args!("commits/{}/statuses", escape(&commit.0)));
    // The default order is by the second, in which pages can overlap and leave gaps.
    let mut all: Vec<wire::Status> = forge.client.list(&format!("{path}?sort=leastindex"), None)?;
    all.sort_by_key(|status| status.id);
    let latest: BTreeMap<_, _> =
        all.into_iter().map(|status| (status.context.clone(), status)).collect();
    Ok(Ci { checks: latest.into_values().map(|status| status.on(commit)).collect() })
}

/// The base's tip, and what a merge would meet. Gitea's `mergeable` knows nothing of protection.
pub(super) fn prospects(forge: &Hosted, pull: &wire::Pull) -> Result<(Option<Oid>, Mergeable)> {
    let path = forge.path(format_args!("branches/{}", escape(&pull.base.branch)));
    let Some(branch) = forge.client.get(&path)?.json_if_any::<Branch>()? else {
        return Ok((None, Mergeable::Unknown));
    };
    let mergeable = if pull.draft || draft_title(&pull.title).is_some() {
        Mergeable::Draft
    } else if pull.mergeable == Some(true) {
        protection(forge, pull, &branch)?
    } else if pull.merge_base.as_ref() == Some(&branch.commit.id) {
        // A head that holds the tip cannot conflict with it, so Gitea is still looking.
        Mergeable::Unknown
    } else {
        Mergeable::Conflicts
    };
    Ok((Some(branch.commit.id), mergeable))
}

fn protection(forge: &Hosted, pull: &wire::Pull, branch: &Branch) -> Result<Mergeable> {
    if branch.enable_status_check {
        let ci = ci(forge, &pull.head.sha)?;
        // With no pattern, every status is required.
        let patterns = branch.status_check_contexts.clone().filter(|all| !all.is_empty());
        let mut required = patterns.unwrap_or(vec!["*".into()]);
        required.retain(|pattern| {
            let glob = Glob::new(pattern).map(|glob| glob.compile_matcher());
            !ci.has_passed(|name| name == pattern || glob.as_ref().is_ok_and(|g| g.is_match(name)))
        });
        if !required.is_empty() {
            return Ok(Mergeable::AwaitsChecks(required));
        }
    }
    if branch.required_approvals > 0 {
        let official = forge.read_reviews(pull.number)?.into_iter().filter(|one| one.official);
        let reviews = Reviews { all: official.filter_map(|one| one.submitted()).collect() };
        if reviews.standing(Verdict::Approved).len() < branch.required_approvals {
            return Ok(Mergeable::AwaitsApproval);
        }
    }
    Ok(Mergeable::Yes)
}

/// Those who have yet to answer a request for a review, with a slash before each team. The pull
/// request's own list keeps those who have answered.
pub(super) fn asked(forge: &Hosted, number: u64) -> Result<Vec<String>> {
    let mut reviews = forge.read_reviews(number)?;
    reviews.retain(|review| review.state != "PENDING");
    reviews.sort_by_key(|review| review.id);
    let name = |review: &wire::Review| match &review.team {
        Some(team) => format!("/{}", team.name),
        None => review.text.author().to_owned(),
    };
    let last: BTreeMap<_, _> = reviews.iter().map(|review| (name(review), &review.state)).collect();
    Ok(last
        .into_iter()
        .filter(|(_, state)| *state == "REQUEST_REVIEW")
        .map(|(name, _)| name)
        .collect())
}

/// Gitea cannot be told which commit to expect, so a push can come between the look and the deletion.
pub(super) fn delete_branch(forge: &Hosted, branch: &str, head: &Oid) -> Result<()> {
    let path = forge.path(format_args!("branches/{}", escape(branch)));
    if forge.client.get(&path)?.json_if_any::<Branch>()?.is_none_or(|it| it.commit.id != *head) {
        return Ok(());
    }
    let reply = forge.client.write("DELETE", &path, &Value::Null)?;
    if matches!(reply.status, 403 | 404 | 423) { Ok(()) } else { reply.done() }
}

/// Whether `login` can write, for a token that may not ask so: only an administrator's may.
pub(super) fn is_writer(forge: &Hosted, login: &str) -> Result<bool> {
    let assignees: Vec<wire::User> = forge.client.get(&forge.path("assignees"))?.json()?;
    if !assignees.iter().any(|user| user.login.eq_ignore_ascii_case(login)) {
        return Ok(false);
    }
    // Writers can be assigned, but so can a team that only reads. 405 says that there are no teams.
    ensure!(
        forge.client.get(&forge.path("teams"))?.status == 405,
        "Gitea tells only a repository's administrators whether {login} can write to it; use the \
         token of one, or add {login} to `bots` under [forge] in autoland.toml"
    );
    Ok(true)
}
