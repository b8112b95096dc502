//! The settings of a `build` stage that delivers by pull request, once they are worked out.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::template;
use crate::workflow::{Build, Pick};

/// They are worked out afresh for each session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub merge: Leave,
    /// Whether the stage finds its own items, and how.
    pub picking: Option<Picking>,
}

/// Whether the engine may merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Leave {
    Yes,
    No,
    Ask,
}

/// `docs/workflows.md` describes each of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picking {
    pub label: Option<String>,
    pub units: Option<usize>,
    pub daily_units: Option<usize>,
    pub minutes: Option<f64>,
    pub forever: bool,
}

/// Why no more items start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cap {
    Units,
    Time,
    Daily,
    /// This file says so.
    Paused(String),
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Units => f.write_str("the cap on units is reached, and more are ready"),
            Self::Time => f.write_str("the time for starting units is up, and more are ready"),
            Self::Daily => f.write_str("the cap on units a day is reached, and more are ready"),
            Self::Paused(file) => write!(f, "{file} says LOOP PAUSED"),
        }
    }
}

impl Terms {
    /// `None` for a stage that delivers through the queue.
    pub fn of(build: &Build, scope: &Value) -> Result<Option<Self>, String> {
        let Some(pull_request) = &build.pull_request else { return Ok(None) };
        let merge = match pull_request
            .merge
            .as_ref()
            .map(|it| template::evaluate(it, scope))
            .transpose()?
        {
            Some(Value::Bool(true)) => Leave::Yes,
            None | Some(Value::Bool(false)) => Leave::No,
            Some(word) if word == "ask" => Leave::Ask,
            Some(other) => {
                return Err(format!("`merge` is {other}, and not true, false or \"ask\""));
            }
        };
        let picking = build.pick.as_ref().map(|pick| Picking::of(pick, scope)).transpose()?;
        Ok(Some(Self { merge, picking }))
    }
}

impl Picking {
    fn of(pick: &Pick, scope: &Value) -> Result<Self, String> {
        let value = |it: &Option<String>| {
            it.as_ref().map_or(Ok(Value::Null), |it| template::evaluate(it, scope))
        };
        let cap = |expression: &Option<String>| match value(expression)? {
            Value::Null => Ok(None),
            given => match given.as_f64().filter(|number| *number >= 0.0) {
                Some(number) => Ok((number > 0.0).then_some(number)),
                None => Err(format!("a cap is {given}, and must be a number, or 0 for none")),
            },
        };
        Ok(Self {
            label: value(&pick.label)?
                .as_str()
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(Into::into),
            units: cap(&pick.units)?.map(|units| units as usize),
            daily_units: cap(&pick.daily_units)?.map(|units| units as usize),
            minutes: cap(&pick.minutes)?,
            forever: value(&pick.forever)? == true,
        })
    }
}
