//! Numbers, times and words as people type them, in settings and in flags.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The most agents, or checks, that may run at once.
pub const MAX_JOBS: usize = 256;

/// A whole number from 1 to [`MAX_JOBS`].
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(description = "A whole number.")]
pub struct Count(#[schemars(range(min = 1, max = MAX_JOBS))] pub usize);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let count = usize::deserialize(deserializer).ok().filter(|n| (1..=MAX_JOBS).contains(n));
        let wrong =
            || D::Error::custom(format!("this must be a whole number from 1 to {MAX_JOBS}"));
        count.map(Self).ok_or_else(wrong)
    }
}

/// A length of time, such as "90s", "30m" or "2h".
#[derive(Clone, Copy, Debug, JsonSchema)]
pub struct Span(#[schemars(with = "String")] pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer).unwrap_or_default();
        parse_duration(&text).map(Self).map_err(D::Error::custom)
    }
}

/// Reads "90s", "30m" or "1h 30m".
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);
    let span = humantime::parse_duration(text).ok().filter(|span| !span.is_zero());
    match span {
        // "30M" reads as months, which nobody means.
        Some(span) if span <= YEAR && !text.contains('M') => Ok(span),
        _ => Err("this must be a time of up to a year, such as \"90s\", \"30m\" or \"2h\""),
    }
}

/// A program and its arguments.
#[derive(Clone, Debug, JsonSchema)]
pub struct Words(#[schemars(length(min = 1))] pub Vec<String>);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let words = Vec::<String>::deserialize(deserializer).ok().filter(|words| !words.is_empty());
        let wrong =
            "this must list the program and its arguments, such as [\"./agent.sh\", \"--fast\"]";
        words.map(Self).ok_or_else(|| D::Error::custom(wrong))
    }
}

/// Whether `usd` can be a budget.
pub fn is_budget(usd: f64) -> bool {
    usd.is_finite() && usd > 0.0
}
