//! The fake GitHub's endpoints, and what those that only read give. `None` is a 404.

use serde_json::{Value, json};

use super::server::{Reply, Request};
use super::world::{Topic, World};
use super::writes::write;
use super::{graphql, logs, shapes};

pub(super) fn route(world: &mut World, request: &Request) -> Option<Reply> {
    let path = request.target.split('?').next()?;
    let segments: Vec<_> = path.split('/').skip(1).map(unescape).collect();
    match (request.method.as_str(), &segments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        ("GET", ["user"]) if world.login.ends_with("[bot]") => {
            Some(Reply::refusal(403, "Resource not accessible by integration"))
        }
        ("GET", ["user"]) => Some(Reply::new(200, shapes::profile(&world.login))),
        ("POST", ["graphql"]) => Some(graphql::answer(world, &request.body)),
        ("GET", ["repos", "acme", "calc", rest @ ..]) => read(world, request, rest),
        (method, ["repos", "acme", "calc", rest @ ..]) => write(world, method, rest, &request.body),
        _ => None,
    }
}

fn read(world: &mut World, request: &Request, path: &[&str]) -> Option<Reply> {
    let url = world.url.clone();
    let paged = |all: Vec<Value>| page(&url, request, all);
    let state = parameter(request, "state").unwrap_or("open");
    let is_listed = |topic: &&Topic| state == "all" || topic.is_open == (state == "open");
    let listed = world.topics.iter().rev().filter(is_listed);
    let body = match *path {
        ["issues"] => return Some(paged(listed.map(shapes::issue).collect())),
        ["issues", number] => shapes::issue(topic(world, number)?),
        ["issues", number, "comments"] => {
            return Some(paged(
                topic(world, number)?.comments.iter().map(shapes::comment).collect(),
            ));
        }
        ["pulls"] => {
            let head = parameter(request, "head").map(unescape);
            let is_from =
                |it: &Topic| head.as_ref().is_none_or(|head| *head == format!("acme:{}", it.head));
            let pulls: Vec<_> = listed.filter(|topic| topic.is_pull() && is_from(topic)).collect();
            return Some(paged(pulls.iter().map(|it| shapes::listed_pull(world, it)).collect()));
        }
        ["pulls", number] => whole_pull(world, number.parse().ok()?)?,
        ["pulls", number, "reviews"] => {
            let number = topic(world, number).filter(|topic| topic.is_pull())?.number;
            let reviews = world.reviews.iter().enumerate().filter(|(_, it)| it.number == number);
            return Some(paged(reviews.map(shapes::review).collect()));
        }
        ["pulls", number, "comments"] => {
            let threads = world.threads.iter().filter(|it| it.number.to_string() == number);
            let all =
                threads.flat_map(|it| it.comments.iter().map(|one| shapes::line_comment(it, one)));
            return Some(paged(all.collect()));
        }
        ["pulls", number, "requested_reviewers"] => {
            shapes::requests(&topic(world, number)?.requested)
        }
        ["labels"] => return Some(paged(shapes::labels(&world.labels))),
        ["milestones"] => {
            let all =
                (1..).zip(&world.milestones).map(|(number, it)| shapes::milestone(number, it));
            return Some(paged(all.collect()));
        }
        ["actions", "jobs", job, "logs"] => return logs::redirect(world, job),
        ["check-runs", id] => shapes::check(world, world.check_run(id)?),
        ["check-runs", id, "annotations"] => {
            let report = world.reports.get(&world.check_run(id)?.key());
            return Some(paged(report.iter().map(|(_, note)| shapes::annotation(note)).collect()));
        }
        ["commits", commit, kind @ ("check-runs" | "status")] => {
            let is_run = kind == "check-runs";
            let checks =
                world.checks.iter().filter(|it| it.commit == commit && it.is_run == is_run);
            let all: Vec<_> = checks.map(|check| shapes::check(world, check)).collect();
            let mut reply = paged(all.clone());
            reply.body = match is_run {
                true => json!({"total_count": all.len(), "check_runs": reply.body}),
                false => shapes::combined_status(commit, &all, reply.body),
            };
            return Some(reply);
        }
        ["branches", name] => {
            let classic = world.protections.get(name).filter(|it| !it.is_ruleset);
            shapes::branch(name, &world.tip(name)?, classic)
        }
        ["rules", "branches", name] => {
            let ruleset = world.protections.get(name).filter(|it| it.is_ruleset);
            let queue = world.queued_branches.contains(name).then(shapes::queue_rule);
            return Some(paged(ruleset.into_iter().flat_map(shapes::rules).chain(queue).collect()));
        }
        ["collaborators", login, "permission"] => {
            let permission = world.users.get(login)?;
            json!({"permission": permission, "role_name": permission, "user": null})
        }
        _ => return None,
    };
    Some(Reply::new(200, body))
}

pub(super) fn topic<'a>(world: &'a mut World, number: &str) -> Option<&'a mut Topic> {
    world.topic(number.parse().ok()?)
}

pub(super) fn whole_pull(world: &mut World, number: u64) -> Option<Value> {
    let pull = world.topic(number).filter(|topic| topic.is_pull())?.clone();
    let state = world.mergeable_state(&pull);
    Some(shapes::pull(world, &pull, state))
}

fn parameters(request: &Request) -> impl Iterator<Item = (&str, &str)> {
    let query = request.target.split_once('?').map_or("", |(_, query)| query);
    query.split('&').filter_map(|pair| pair.split_once('='))
}

fn parameter<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    parameters(request).find(|(key, _)| *key == name).map(|(_, value)| value)
}

fn page(url: &str, request: &Request, all: Vec<Value>) -> Reply {
    let number = |name| parameter(request, name).and_then(|it| it.parse::<usize>().ok());
    let (size, page) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
    let has_more = all.len() > size * page;
    let mut reply = Reply::new(200, all.into_iter().skip(size * (page - 1)).take(size).collect());
    if has_more {
        let kept = parameters(request).filter(|(key, _)| *key != "page");
        let kept: String = kept.map(|(key, value)| format!("{key}={value}&")).collect();
        let path = request.target.split('?').next().unwrap_or_default();
        reply
            .headers
            .insert("link", format!("<{url}{path}?{kept}page={}>; rel=\"next\"", page + 1));
    }
    reply
}

fn unescape(segment: &str) -> String {
    let mut parts = segment.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for (code, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(code, 16).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
