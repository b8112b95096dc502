//! What an agent does between the prompt and its response, and what it is allowed to.

use autoland_model::agent::Fault;
use serde_json::{Value, json};

use crate::Call;
use crate::session::{OpenTools, activity, excerpt, not_an_answer};

/// How much of a message's end is kept, at least.
const MESSAGE_BYTES: usize = 1 << 20;

/// The kinds of tool, as far as permission goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    Read,
    Edit,
    Fetch,
    /// A command, or anything else that may or may not write.
    Other,
}

impl Tool {
    fn of(call: &Value) -> Option<Self> {
        Some(match call["kind"].as_str()? {
            "read" | "search" | "think" => Self::Read,
            "edit" | "delete" | "move" => Self::Edit,
            "fetch" => Self::Fetch,
            _ => Self::Other,
        })
    }
}

pub(super) struct Turn {
    allowed: Vec<Tool>,
    tools: OpenTools<Tool>,
    /// What the agent has said since its last tool call.
    message: String,
    has_begun: bool,
    session_cost: Option<f64>,
}

impl Turn {
    pub(super) fn new(call: &Call) -> Self {
        let rights = [
            (Tool::Read, true),
            (Tool::Edit, call.may_write),
            (Tool::Fetch, call.agent.web_search),
            // A shell can write, so a reader gets one only where the sandbox prevents that.
            (Tool::Other, call.may_write || call.sandboxed),
        ];
        Self {
            allowed: rights.into_iter().filter_map(|(tool, has)| has.then_some(tool)).collect(),
            tools: OpenTools::new(),
            message: String::new(),
            has_begun: false,
            session_cost: None,
        }
    }

    /// Takes a `session/update`, and says what the agent is doing now if it tells.
    pub(super) fn update(&mut self, update: &Value) -> Option<String> {
        match update["sessionUpdate"].as_str()? {
            "agent_message_chunk" => {
                self.has_begun = true;
                self.message += update["content"]["text"].as_str()?;
                if self.message.len() > 2 * MESSAGE_BYTES {
                    let surplus = self.message.len() - MESSAGE_BYTES;
                    self.message.drain(..self.message.ceil_char_boundary(surplus));
                }
                None
            }
            event @ ("tool_call" | "tool_call_update") => {
                if event == "tool_call" {
                    self.has_begun = true;
                    self.message.clear();
                }
                let id = &update["toolCallId"];
                if matches!(update["status"].as_str(), Some("completed" | "failed")) {
                    self.tools.close(id);
                    return None;
                }
                if event == "tool_call" || update["status"].is_string() {
                    self.tools.open(id, self.tool_of(update));
                }
                let prompt = if update["kind"] == "execute" { "$ " } else { "" };
                activity(&format!("{prompt}{}", update["title"].as_str()?))
            }
            "usage_update" if update["cost"]["currency"] == "USD" => {
                // An agent gives zero for a model that it has no price for.
                self.session_cost = update["cost"]["amount"].as_f64().filter(|&usd| usd > 0.0);
                None
            }
            _ => None,
        }
    }

    /// A later mention of a tool call need not repeat its kind.
    fn tool_of(&self, call: &Value) -> Tool {
        Tool::of(call).or(self.tools.note(&call["toolCallId"]).copied()).unwrap_or(Tool::Other)
    }

    /// The outcome of a request for permission. It is never "always", which an agent may save in
    /// the user's settings.
    pub(super) fn decide(&mut self, request: &Value) -> Value {
        let call = &request["toolCall"];
        let is_allowed = self.allowed.contains(&self.tool_of(call));
        if !is_allowed {
            self.tools.close(&call["toolCallId"]);
        }
        let wanted = if is_allowed { "allow_once" } else { "reject_once" };
        let mut options = request["options"].as_array().into_iter().flatten();
        match options.find(|option| option["kind"] == wanted) {
            Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
            None => json!({ "outcome": "cancelled" }),
        }
    }

    pub(super) fn awaits_tool(&self) -> bool {
        self.tools.any()
    }

    /// Whether the model has said or done anything.
    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(super) fn session_cost(&self) -> Option<f64> {
        self.session_cost
    }

    /// The JSON object that ends the last message. One that is only quoted in passing is not an
    /// answer.
    pub(super) fn answer(&self, stop_reason: &str) -> Result<Option<Value>, Fault> {
        if stop_reason != "end_turn" {
            let message = excerpt(&format!("the agent stopped early: {stop_reason}"));
            return Err(Fault::Failed { message });
        }
        let text = self.message.trim_end().trim_end_matches('`');
        let mut objects = text.match_indices('{').map(|(at, _)| serde_json::from_str(&text[at..]));
        objects.find_map(Result::ok).map(Some).ok_or_else(|| not_an_answer(&self.message))
    }
}
