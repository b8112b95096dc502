//! What each of the fake GitHub's endpoints does. `None` is a 404.

use serde_json::{Value, json};

use super::server::{Reply, Request};
use super::shapes;
use super::world::{Topic, World};

pub(super) fn route(world: &mut World, request: &Request) -> Option<Reply> {
    let path = request.target.split('?').next()?;
    let segments: Vec<_> = path.split('/').skip(1).map(unescape).collect();
    match (request.method.as_str(), &segments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        ("GET", ["user"]) if world.login.ends_with("[bot]") => {
            Some(Reply::refusal(403, "Resource not accessible by integration"))
        }
        ("GET", ["user"]) => Some(Reply::new(200, shapes::profile(&world.login))),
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
            let pulls: Vec<_> = listed.filter(|topic| topic.is_pull()).collect();
            return Some(paged(pulls.iter().map(|it| shapes::listed_pull(world, it)).collect()));
        }
        ["pulls", number] => whole_pull(world, number.parse().ok()?)?,
        ["pulls", number, "reviews"] => {
            let number = topic(world, number).filter(|topic| topic.is_pull())?.number;
            let reviews = world.reviews.iter().enumerate().filter(|(_, it)| it.number == number);
            return Some(paged(reviews.map(shapes::review).collect()));
        }
        ["commits", commit, kind @ ("check-runs" | "status")] => {
            let is_run = kind == "check-runs";
            let checks = world.checks.iter().enumerate();
            let checks = checks.filter(|(_, it)| it.commit == commit && it.is_run == is_run);
            let all: Vec<_> = checks.map(shapes::check).collect();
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
            return Some(paged(ruleset.into_iter().map(shapes::rule).collect()));
        }
        ["collaborators", login, "permission"] => {
            let permission = world.users.get(login)?;
            json!({"permission": permission, "role_name": permission, "user": null})
        }
        _ => return None,
    };
    Some(Reply::new(200, body))
}

fn write(world: &mut World, method: &str, path: &[&str], body: &Value) -> Option<Reply> {
    let text = |name: &str| body[name].as_str().unwrap_or_default();
    if text("body").chars().count() > 65_536 || text("title").chars().count() > 256 {
        return Some(invalid("The text is too long"));
    }
    let login = world.login.clone();
    Some(match (method, path) {
        ("POST", ["issues"]) => {
            Reply::new(201, shapes::issue(world.open(&login, text("title"), text("body"))))
        }
        ("POST", ["issues", number, "comments"]) => {
            let comment = world.comment(number.parse().ok()?, &login, text("body"))?;
            Reply::new(201, shapes::comment(&comment))
        }
        ("PATCH", ["issues", "comments", id]) => {
            let mut all = world.topics.iter_mut().flat_map(|topic| &mut topic.comments);
            let comment = all.find(|comment| comment.id.to_string() == *id)?;
            comment.body = text("body").into();
            Reply::new(200, shapes::comment(comment))
        }
        ("PATCH", [kind @ ("issues" | "pulls"), number]) => {
            let it = topic(world, number)?;
            let fields = [("title", &mut it.title), ("body", &mut it.body), ("base", &mut it.base)];
            for (name, field) in fields.into_iter().filter(|(name, _)| body[name].is_string()) {
                *field = text(name).into();
            }
            let (number, issue) = (it.number, shapes::issue(it));
            Reply::new(200, if *kind == "pulls" { whole_pull(world, number)? } else { issue })
        }
        ("POST", ["pulls"]) => {
            let (head, base) = (text("head"), text("base"));
            let Some((head_tip, base_tip)) = world.tip(head).zip(world.tip(base)) else {
                return Some(invalid("No such branch"));
            };
            if !world.has_commits(&head_tip, &base_tip) {
                return Some(invalid(&format!("No commits between {base} and {head}")));
            }
            if world.topics.iter().any(|it| it.is_open && it.head == head && it.base == base) {
                return Some(invalid(&format!("A pull request already exists for acme:{head}")));
            }
            let pull = world.open(&login, text("title"), text("body"));
            (pull.head, pull.base, pull.is_draft) =
                (head.into(), base.into(), body["draft"] == true);
            let pull = pull.clone();
            Reply::new(201, shapes::pull(world, &pull, "unknown"))
        }
        ("PUT", ["pulls", number, "merge"]) => {
            let pull = topic(world, number).filter(|topic| topic.is_pull())?.clone();
            if body["sha"].as_str().is_some_and(|pinned| pinned != world.head_of(&pull)) {
                return Some(Reply::refusal(409, "Head branch was modified"));
            }
            match world.merge(&pull, body["merge_method"].as_str().unwrap_or("merge")) {
                Ok(sha) => {
                    Reply::new(200, json!({"sha": sha, "merged": true, "message": "Merged"}))
                }
                Err(reason) => Reply::refusal(405, &reason),
            }
        }
        _ => return None,
    })
}

fn topic<'a>(world: &'a mut World, number: &str) -> Option<&'a mut Topic> {
    world.topic(number.parse().ok()?)
}

fn whole_pull(world: &mut World, number: u64) -> Option<Value> {
    let pull = world.topic(number).filter(|topic| topic.is_pull())?.clone();
    let state = world.mergeable_state(&pull);
    Some(shapes::pull(world, &pull, state))
}

fn invalid(reason: &str) -> Reply {
    let mut reply = Reply::refusal(422, "Validation Failed");
    reply.body["errors"] = json!([{"code": "custom", "message": reason}]);
    reply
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
