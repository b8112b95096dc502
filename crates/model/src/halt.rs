//! Why a session takes on no new work.

use serde::{Deserialize, Serialize};

use crate::pull::Cap;

/// Why a session takes on no new work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Halt {
    /// Ctrl-C, or a signal.
    Interrupted,
    /// `autoland stop`.
    Stopped,
    /// `autoland pause`.
    Paused,
    /// A person chose `abort`.
    Aborted,
    /// The money is spent.
    OutOfMoney,
    /// The day's money is spent.
    DayIsSpent,
    /// The time is up.
    OutOfTime,
    /// Items are ready, and may not start.
    Capped { cap: Cap },
    /// The one step that was asked for is over.
    StepDone,
    /// An agent cannot work until a person acts.
    AgentUnusable { agent: String, message: String },
    /// The checks cannot run on this machine.
    Unfit { message: String, hint: String },
    /// The engine's own work failed.
    Error { message: String },
}

impl Halt {
    /// Whether a deploy that is live is still seen through.
    pub fn spares_deploys(&self) -> bool {
        !self.cancels_steps() || *self == Self::OutOfTime
    }

    /// Whether running steps are ended at once. Otherwise they finish, and paid work still lands.
    pub fn cancels_steps(&self) -> bool {
        !matches!(
            self,
            Self::Paused
                | Self::OutOfMoney
                | Self::DayIsSpent
                | Self::Capped { .. }
                | Self::AgentUnusable { .. }
        )
    }
}
