//! The fake GitHub's endpoints that change something. `None` is a 404.

use serde_json::{Value, json};

use super::routes::{topic, whole_pull};
use super::server::Reply;
use super::shapes;
use super::world::World;

pub(super) fn write(world: &mut World, method: &str, path: &[&str], body: &Value) -> Option<Reply> {
    let text = |name: &str| body[name].as_str().unwrap_or_default();
    if text("body").chars().count() > 65_536 || text("title").chars().count() > 256 {
        return Some(invalid("The text is too long"));
    }
    let login = world.login.clone();
    Some(match (method, path) {
        ("POST", ["issues"]) => {
            let number = world.open(&login, "", "").number;
            edit(world, number, body)?;
            Reply::new(201, shapes::issue(world.topic(number)?))
        }
        ("POST", ["labels"]) => match add_name(&mut world.labels, text("name")) {
            Ok(_) => Reply::new(201, shapes::label(text("name"))),
            Err(refusal) => refusal,
        },
        ("POST", ["milestones"]) => match add_name(&mut world.milestones, text("title")) {
            Ok(number) => Reply::new(201, shapes::milestone(number, text("title"))),
            Err(refusal) => refusal,
        },
        ("POST", ["issues", number, "labels"]) => {
            edit(world, number.parse().ok()?, body)?;
            Reply::new(200, shapes::labels(&topic(world, number)?.labels).into())
        }
        ("DELETE", ["issues", number, "labels", name]) => {
            let labels = &mut topic(world, number)?.labels;
            labels.remove(labels.iter().position(|label| label == name)?);
            Reply::new(200, shapes::labels(labels).into())
        }
        ("POST", ["pulls", number, "comments", id, "replies"]) => {
            let comment = world.new_comment(&login, text("body"));
            let mut threads =
                world.threads.iter_mut().filter(|it| it.number.to_string() == *number);
            let thread = threads.find(|it| it.comments[0].id.to_string() == *id)?;
            thread.comments.push(comment.clone());
            Reply::new(201, shapes::line_comment(thread, &comment))
        }
        ("PATCH", ["pulls", "comments", id]) => {
            let (thread, place) = world.threads.iter_mut().find_map(|thread| {
                let place = thread.comments.iter().position(|it| it.id.to_string() == *id)?;
                Some((thread, place))
            })?;
            thread.comments[place].body = text("body").into();
            Reply::new(200, shapes::line_comment(thread, &thread.comments[place]))
        }
        ("POST", ["pulls", number, "requested_reviewers"]) => {
            let pull = topic(world, number).filter(|topic| topic.is_pull())?;
            if names(&body["reviewers"]).any(|login| login == pull.author) {
                return Some(invalid("The author cannot be asked for a review"));
            }
            let teams = names(&body["team_reviewers"]).map(|team| format!("acme/{team}"));
            for name in names(&body["reviewers"]).map(String::from).chain(teams) {
                pull.requested.retain(|asked| *asked != name);
                pull.requested.push(name);
            }
            let pull = pull.clone();
            Reply::new(201, shapes::listed_pull(world, &pull))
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
            edit(world, number.parse().ok()?, body)?;
            let it = topic(world, number)?;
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
            let number = world.open(&login, text("title"), text("body")).number;
            let pull = world.make_pull(number, head, base);
            pull.is_draft = body["draft"] == true;
            let pull = pull.clone();
            Reply::new(201, shapes::pull(world, &pull, "unknown"))
        }
        ("PUT", ["pulls", number, "merge"]) => {
            let pull = topic(world, number).filter(|topic| topic.is_pull())?.clone();
            if body["sha"].as_str().is_some_and(|pinned| pinned != world.head_of(&pull)) {
                return Some(Reply::refusal(409, "Head branch was modified"));
            }
            if world.queued_branches.contains(&pull.base) {
                return Some(Reply::refusal(405, "Changes must be made through the merge queue"));
            }
            let subject = body["commit_title"].as_str();
            let message =
                subject.map(|it| format!("{it}\n\n{}", text("commit_message")).trim_end().into());
            match world.merge(&pull, body["merge_method"].as_str().unwrap_or("merge"), message) {
                Ok(sha) => {
                    Reply::new(200, json!({"sha": sha, "merged": true, "message": "Merged"}))
                }
                Err(reason) => Reply::refusal(405, &reason),
            }
        }
        _ => return None,
    })
}

/// Sets what `body` gives of an issue or a pull request.
fn edit(world: &mut World, number: u64, body: &Value) -> Option<()> {
    let milestone = match body["milestone"].as_u64() {
        Some(number) => Some(world.milestones.get(number.checked_sub(1)? as usize)?.clone()),
        None => None,
    };
    let it = world.topic(number)?;
    it.milestone = milestone.or(it.milestone.take());
    for (name, field) in [("title", &mut it.title), ("body", &mut it.body), ("base", &mut it.base)]
    {
        if let Some(text) = body[name].as_str() {
            *field = text.into();
        }
    }
    if body["state"] == "closed" {
        world.close(number);
    }
    names(&body["labels"]).try_for_each(|label| world.label(number, label))
}

fn names(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Adds a label or a milestone, and gives its number.
fn add_name(all: &mut Vec<String>, name: &str) -> Result<usize, Reply> {
    if all.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        let mut reply = invalid("");
        reply.body["errors"] = json!([{"code": "already_exists"}]);
        return Err(reply);
    }
    all.push(name.into());
    Ok(all.len())
}

fn invalid(reason: &str) -> Reply {
    let mut reply = Reply::refusal(422, "Validation Failed");
    reply.body["errors"] = json!([{"code": "custom", "message": reason}]);
    reply
}
