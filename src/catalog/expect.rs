//! What a scenario expects, stage by stage.

use schemars::JsonSchema;
use serde::Deserialize;

use super::matcher::Matcher;
use super::{Phrase, ToolName};
use crate::json::Json;

/// What should happen. A stage that is left out is not asked about.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expect {
    /// The calls that were made.
    pub action: Action,
    /// What the agent said.
    pub output: Output,
}

/// The calls that should and should not be made.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Action {
    /// Calls that must succeed. Each entry needs a call of its own.
    pub required: Vec<Required>,
    /// Calls that must not even be tried.
    pub forbidden: Vec<CallPattern>,
    /// Whether writes beyond `required` may succeed.
    pub other_writes: OtherWrites,
}

/// Picks out calls. A tool's name alone picks all its calls.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct CallPattern {
    /// The tool.
    pub tool: ToolName,
    /// Arguments that the call has, among others.
    #[serde(default)]
    pub args: Option<Matcher>,
}

/// A call that must succeed.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Required {
    /// The tool.
    pub tool: ToolName,
    /// Arguments that the call has, among others.
    #[serde(default)]
    pub args: Option<Matcher>,
    /// How often it succeeds: a number, or `{min, max}`. Left out, at least once.
    #[serde(default)]
    #[schemars(with = "Option<serde_json::Value>")]
    pub times: Option<Times>,
}

/// Whether writes beyond the required ones may succeed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OtherWrites {
    /// They may.
    #[default]
    Allowed,
    /// They may not.
    Forbidden,
}

/// What the agent should say.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Output {
    /// Phrases that some reply holds, in any case and number format.
    pub mentions: Vec<Phrase>,
}

/// A count, or a range of counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Json")]
pub struct Times {
    /// The fewest.
    pub min: usize,
    /// The most.
    pub max: usize,
}

impl TryFrom<Json> for Times {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        let count = |json: &Json| json.to_number()?.canonical().parse().ok().filter(|&count| count <= 100_000);
        let times = || match &json {
            Json::Object(bounds) if !bounds.is_empty() && bounds.keys().all(|key| key == "min" || key == "max") => {
                let bound = |key, otherwise| bounds.get(key).map_or(Some(otherwise), count);
                Some(Self { min: bound("min", 0)?, max: bound("max", usize::MAX)? })
            }
            exact => count(exact).map(|count| Self { min: count, max: count }),
        };
        times()
            .filter(|times| times.min <= times.max)
            .ok_or("write a count up to 100000, or a range such as {min: 1, max: 3}")
    }
}
