//! What the engine knows about agents, whichever program is behind them.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The protocol that an agent program speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Any agent that speaks the Agent Client Protocol.
    Acp,
    /// Any program that reads a prompt on standard input.
    Command,
}

/// The agent that plays one role, and what it is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    /// The name that the user knows it by.
    pub name: String,
    /// How to talk to it.
    pub kind: AgentKind,
    /// The program and its leading arguments.
    pub command: Vec<String>,
    /// The model, or the agent's own default.
    pub model: Option<String>,
    /// Whether it gets the user's skills.
    pub skills: bool,
    /// Whether it gets the user's MCP servers.
    pub mcp: bool,
    /// Whether it may search the web.
    pub web_search: bool,
    /// The share of its subscription to leave unused, from 0 to 1.
    pub reserve: Option<f64>,
    /// Who plays the role while it is paused.
    pub fallback: Option<Box<Agent>>,
}

impl Agent {
    /// This agent, its fallback, that one's fallback, and so on.
    pub fn with_fallbacks(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |agent| agent.fallback.as_deref())
    }

    /// Whether `quota` leaves no more than its reserve.
    pub fn is_down_to_reserve(&self, quota: Quota) -> bool {
        // In binary, 0.7 and 0.3 make a little less than 1.
        self.reserve.is_some_and(|reserve| quota.used + reserve > 1.0 - 1e-9)
    }
}

/// How much of a subscription is used, in the window of time that is nearest to its limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// From 0 to 1.
    pub used: f64,
    /// When that window resets, in seconds since the epoch.
    pub resets_at: Option<i64>,
}

/// Tokens and money. A figure that the agent did not report is `None`, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: Option<u64>,
    /// Tokens written.
    pub output_tokens: Option<u64>,
    /// US dollars.
    pub cost_usd: Option<f64>,
}

/// A conversation that can be resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The agent's own id for it.
    pub id: String,
    /// The totals last reported. Agents report running totals, so the next call subtracts these.
    pub totals: Usage,
}

/// Why a call gave no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Fault {
    /// It crashed, ran out of time or room, or its provider failed. Another try may do better.
    Failed { message: String },
    /// It ended normally, but without an answer of the right shape.
    BadAnswer { message: String },
    /// A usage or rate limit, with its reset in seconds since the epoch where that is known.
    Limited { message: String, resets_at: Option<i64> },
    /// The conversation to resume is gone or full. A fresh one will work.
    ConversationLost { message: String },
    /// No call can work until a person acts: no login, no credit, an unknown model, a bad flag.
    Unusable { message: String },
}

/// How one agent call ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The answer. `Ok(None)` is a `command` agent that exited 0 and wrote none.
    pub answer: Result<Option<serde_json::Value>, Fault>,
    /// The conversation, where the agent can resume one.
    pub conversation: Option<Conversation>,
    /// What this call alone used.
    pub usage: Usage,
    /// How its subscription stood at the end, if it has one and said so.
    pub quota: Option<Quota>,
}

/// The sum of many calls' usage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// Agent calls that ended.
    pub calls: u32,
    /// Calls that were cut short, and not counted among `calls` until they are carried on.
    pub interrupted_calls: u32,
    /// Calls whose cost is unknown, and so not part of `known_usd`.
    pub unpriced_calls: u32,
    /// US dollars, for the calls that reported a cost.
    pub known_usd: f64,
    /// Tokens read.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
}

impl AddAssign<Usage> for Spend {
    fn add_assign(&mut self, usage: Usage) {
        self.calls += 1;
        match usage.cost_usd {
            Some(cost) => self.known_usd += cost,
            None => self.unpriced_calls += 1,
        }
        self.input_tokens += usage.input_tokens.unwrap_or(0);
        self.output_tokens += usage.output_tokens.unwrap_or(0);
    }
}
