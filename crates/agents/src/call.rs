//! What is asked of an agent.

use autoland_model::agent::{Agent, Conversation};
use serde::{Deserialize, Serialize};

use crate::Conventions;

/// One prompt for one agent, and what the agent may do about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// Who answers.
    pub agent: Agent,
    /// The task.
    pub prompt: String,
    /// The answer's JSON Schema, in strict mode: every field required, and no others allowed.
    pub schema: serde_json::Value,
    /// The conversation to continue.
    pub resume: Option<Conversation>,
    /// False for reviewers and planners.
    pub may_write: bool,
    /// Whether autoland's own sandbox is around the process.
    pub sandboxed: bool,
    /// The project's conventions, from the run's start and never from the workspace.
    pub conventions: Conventions,
    /// The most that this call may cost, where the agent can enforce that.
    pub max_cost_usd: Option<f64>,
}
