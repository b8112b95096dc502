//! What a session refuses to do. Each function gives the reason, if there is one.

use autoland_model::qa::{Action, COLD_START, Flow};
use autoland_model::text::{one_line, slug};

const MOST_TAKES: usize = 200;
const MOST_ACTIONS: usize = 300;
const MOST_TIMES: u32 = 100;
const LONGEST_TEXT: usize = 100_000;
const LONGEST_NAME: usize = 40;

/// Why `flow` cannot begin in a session that has had `takes`.
pub(crate) fn against_flow(flow: &Flow, takes: usize) -> Option<String> {
    if takes >= MOST_TAKES {
        Some(format!("a session can begin at most {MOST_TAKES} flows"))
    } else if flow.name == COLD_START {
        Some(format!("the name {COLD_START} is reserved for autoland's own flow; choose another"))
    } else {
        against_name("flow", &flow.name)
    }
}

/// Why `action` cannot be done in a flow that has had `actions`.
pub(crate) fn against_action(action: &Action, actions: usize) -> Option<String> {
    if actions >= MOST_ACTIONS {
        return Some(format!("a flow can have at most {MOST_ACTIONS} actions; begin another"));
    }
    if text_length(action) > LONGEST_TEXT {
        return Some(format!("an action can have at most {} kB of text", LONGEST_TEXT / 1000));
    }
    match action {
        Action::Click { times, .. } | Action::Press { times, .. }
            if !(1..=MOST_TIMES).contains(times) =>
        {
            Some(format!("the number of times must be from 1 to {MOST_TIMES}"))
        }
        Action::Expect { text, .. } | Action::ExpectIn { text, .. } if text.trim().is_empty() => {
            Some("an expectation needs some text".to_owned())
        }
        Action::Screenshot { name, .. } => against_name("screenshot", name),
        _ => None,
    }
}

fn against_name(owner: &str, name: &str) -> Option<String> {
    (name.is_empty() || slug(name, LONGEST_NAME) != name).then(|| {
        format!(
            "{:?} cannot name a {owner}: use up to {LONGEST_NAME} lower-case letters, digits and \
             single hyphens, as in add-a-note",
            one_line(name, 60)
        )
    })
}

fn text_length(action: &Action) -> usize {
    match action {
        Action::Open { path: text }
        | Action::Click { target: text, .. }
        | Action::Press { key: text, .. }
        | Action::Run { command: text }
        | Action::Expect { text, .. } => text.len(),
        Action::Type { target, text } | Action::ExpectIn { target, text, .. } => {
            target.len().max(text.len())
        }
        Action::Request { method, path, headers, body } => {
            let head: usize = headers.iter().chain([method, path]).map(String::len).sum();
            head.max(body.len())
        }
        Action::Screenshot { expected, log, .. } => expected.len().max(log.len()),
        Action::View { .. } | Action::Restart | Action::Read => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_take_and_action_are_allowed_and_the_next_are_not() {
        let flow = Flow { name: "add-a-note".to_owned(), ..Flow::default() };
        assert_eq!([199, 200].map(|takes| against_flow(&flow, takes).is_some()), [false, true]);
        let refused = [299, 300].map(|actions| against_action(&Action::Restart, actions).is_some());
        assert_eq!(refused, [false, true]);
    }
}
