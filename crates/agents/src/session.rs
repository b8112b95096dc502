//! Reading one call's output, and what the readers have in common.

use std::collections::VecDeque;
use std::ops::Sub;
use std::path::Path;

use autoland_model::agent::{Conversation, Fault, Quota, Reply, Usage};
use autoland_model::check::Exit;
use autoland_model::text::{one_line, printable, trim_middle};
use serde_json::Value;

const ACTIVITY_CHARS: usize = 160;
const MESSAGE_BYTES: usize = 2000;

/// Follows one agent process from its first line to its [`Reply`], in bounded memory.
pub trait Session {
    /// Takes a line of standard output, and says what the agent is doing now if the line tells.
    fn read_line(&mut self, line: &str) -> Option<String>;

    /// What to write to the standard input of a dialogue, after the lines read so far.
    fn take_input(&mut self) -> Option<String> {
        None
    }

    /// Whether the agent has called a tool and has no result yet, which explains its silence.
    fn awaits_tool(&self) -> bool {
        false
    }

    /// The conversation, as soon as it is known, so that a killed step can be resumed.
    fn conversation(&self) -> Option<Conversation>;

    /// Whether the final event was seen. The process may linger, and can then be ended.
    fn has_ended(&self) -> bool;

    /// Decides how the call went. After a final event, `exit` no longer counts.
    fn finish(self: Box<Self>, exit: Exit, stderr_tail: &str) -> Reply;
}

/// A conversation's id and running totals, over one call.
pub(crate) struct Thread {
    id: Option<String>,
    totals: Usage,
    is_resumed: bool,
    has_begun: bool,
}

impl Thread {
    pub(crate) fn new(resume: Option<&Conversation>) -> Self {
        Self {
            id: resume.map(|earlier| earlier.id.clone()),
            totals: resume.map(|earlier| earlier.totals).unwrap_or_default(),
            is_resumed: resume.is_some(),
            has_begun: false,
        }
    }

    /// Notes that the agent has opened the conversation `id`.
    pub(crate) fn begin(&mut self, id: &str) {
        if self.id.as_deref() != Some(id) {
            self.id = Some(id.to_owned());
            self.totals = Usage::default();
        }
        self.has_begun = true;
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(crate) fn conversation(&self) -> Option<Conversation> {
        Some(Conversation { id: self.id.clone()?, totals: self.totals })
    }

    /// Takes the agent's running totals, and returns this call's share of them.
    pub(crate) fn account(&mut self, totals: Usage) -> Usage {
        Usage {
            input_tokens: advance(&mut self.totals.input_tokens, totals.input_tokens),
            output_tokens: advance(&mut self.totals.output_tokens, totals.output_tokens),
            cost_usd: advance(&mut self.totals.cost_usd, totals.cost_usd),
        }
    }

    /// The fault of a full context window. The conversation is forgotten: it would be full again.
    pub(crate) fn overflowed(&mut self, message: String) -> Fault {
        self.id = None;
        // One that was fresh and still overflowed must spend a try, or it would repeat for ever.
        if self.is_resumed {
            Fault::ConversationLost { message }
        } else {
            Fault::Failed { message }
        }
    }

    /// The fault of a program that gave up before it opened the conversation.
    pub(crate) fn refused(&mut self, message: String) -> Fault {
        self.id = None;
        // There are many ways to lose a conversation, none with a code. If the set-up is at fault
        // instead, the fresh call that follows is refused as well, and for free.
        if self.is_resumed {
            Fault::ConversationLost { message }
        } else {
            Fault::Unusable { message }
        }
    }

    /// The fault of a process that ended with no final event.
    pub(crate) fn cut_short(&mut self, program: &str, exit: Exit, detail: &str) -> Fault {
        let message = ending(program, exit, detail);
        match exit {
            // From 128 up, the code stands for a signal.
            Exit::Code(1..128) if !self.has_begun => self.refused(message),
            _ => Fault::Failed { message },
        }
    }
}

/// The tool calls that have no result yet, each with a note. Only the newest are kept.
pub(crate) struct OpenTools<T = ()>(VecDeque<(String, T)>);

impl<T> OpenTools<T> {
    const MOST: usize = 64;

    pub(crate) fn new() -> Self {
        Self(VecDeque::new())
    }

    pub(crate) fn note(&self, id: &Value) -> Option<&T> {
        self.0.iter().find(|(open, _)| id == open).map(|(_, note)| note)
    }

    pub(crate) fn open(&mut self, id: &Value, note: T) {
        self.close(id);
        if self.0.len() == Self::MOST {
            self.0.pop_front();
        }
        self.0.extend(id.as_str().map(|id| (id.to_owned(), note)));
    }

    pub(crate) fn close(&mut self, id: &Value) {
        self.0.retain(|(open, _)| id != open);
    }

    pub(crate) fn any(&self) -> bool {
        !self.0.is_empty()
    }
}

/// The window that is nearest to its limit; of two that are full, the one that resets later.
pub(crate) fn fullest(windows: impl IntoIterator<Item = Quota>) -> Option<Quota> {
    let windows =
        windows.into_iter().map(|quota| Quota { used: quota.used.clamp(0.0, 1.0), ..quota });
    windows.max_by(|a, b| a.used.total_cmp(&b.used).then(a.resets_at.cmp(&b.resets_at)))
}

/// Moves `total` on to `reported` and returns the step. A total that fell was counted afresh.
fn advance<T>(total: &mut Option<T>, reported: Option<T>) -> Option<T>
where
    T: Copy + PartialOrd + Sub<Output = T>,
{
    let now = reported?;
    Some(total.replace(now).filter(|&before| before <= now).map_or(now, |before| now - before))
}

/// `text` as a short line for people, or nothing if it is blank.
pub(crate) fn activity(text: &str) -> Option<String> {
    let text = &text[..text.floor_char_boundary(MESSAGE_BYTES)];
    Some(one_line(text, ACTIVITY_CHARS)).filter(|line| !line.is_empty())
}

/// Whether `message` holds any of `phrases`, which are in lower case.
pub(crate) fn mentions(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// `path` as seen from the workspace, if it is inside.
pub(crate) fn relative(path: &str, workspace: &Path) -> String {
    Path::new(path).strip_prefix(workspace).unwrap_or(Path::new(path)).display().to_string()
}

/// An agent's words, made fit for a fault's message.
pub(crate) fn excerpt(text: &str) -> String {
    printable(&trim_middle(text.trim(), MESSAGE_BYTES))
}

/// Says how `program` ended, with its last words if it had any.
pub(crate) fn ending(program: &str, exit: Exit, detail: &str) -> String {
    match excerpt(detail).as_str() {
        "" => format!("{program} {exit}"),
        detail => format!("{program} {exit}: {detail}"),
    }
}

/// The fault of an agent that ended its turn with `said` where an answer was due.
pub(crate) fn not_an_answer(said: &str) -> Fault {
    let message = match excerpt(said).as_str() {
        "" => "the agent ended without an answer".to_owned(),
        said => format!("the agent ended with words instead of an answer: {said}"),
    };
    Fault::BadAnswer { message }
}
