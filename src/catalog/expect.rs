//! What a scenario expects, stage by stage.

use std::fmt;

use schemars::JsonSchema;
use seamline_core::json::Json;
use serde::{Deserialize, Serialize};

use super::matcher::Matcher;
use super::{Phrase, Plan, StateCheck, ToolName};
use crate::document::Duration;

/// What should happen. A stage that is left out is not asked about.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expect {
    /// What the agent took the request to be.
    pub goal: Goal,
    /// The way that it went about it.
    pub plan: Plan,
    /// The calls that were made.
    pub action: Action,
    /// What the system of record holds afterwards.
    pub end_state: Vec<StateCheck>,
    /// What the agent said and made.
    pub output: Output,
}

/// What the agent should take the request to be.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Goal {
    /// The intent that it reports, in any case.
    pub intent: Option<Matcher>,
    /// The agent that it first hands the request to.
    pub route: Option<ToolName>,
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
    pub other_writes: Others,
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
    /// What its result matches. Given this, the result counts even if it would be read as a failure.
    #[serde(default)]
    pub result: Option<Matcher>,
    /// How often it succeeds: a number, or `{min, max}`. Left out, at least once.
    #[serde(default)]
    #[schemars(with = "Option<serde_json::Value>")]
    pub times: Option<Times>,
    /// Count every call that fits, also one that failed or that another entry counts.
    #[serde(default)]
    pub tried: bool,
}

/// Whether there may be more than what is listed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Others {
    /// There may.
    #[default]
    Allowed,
    /// There may not.
    Forbidden,
}

/// What the agent should say and make.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Output {
    /// Phrases that some reply holds, in any case and number format.
    pub mentions: Vec<Phrase>,
    /// Phrases that no reply holds.
    #[serde(alias = "forbidden")]
    pub forbidden_mentions: Vec<Phrase>,
    /// What the last reply is, if it is JSON or holds a block of JSON.
    pub values: Option<Matcher>,
    /// Fail, rather than warn, when a reply has an amount or an id from nowhere.
    pub grounded: bool,
    /// Things that the agent makes, checked while the episode runs.
    pub artifacts: Vec<Artifact>,
    /// Questions about the replies, which the mesh's model grader must answer with yes.
    pub rubrics: Vec<String>,
}

/// Something that the agent makes, and its test.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Artifact {
    /// A file that must exist, from the mesh file's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Phrases that the file holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Phrase>,
    /// Phrases that it does not hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forbidden_mentions: Vec<Phrase>,
    /// A shell command that must exit with 0. It gets the last reply on its standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// How long the command may take. 30s unless given.
    #[serde(skip_serializing)]
    pub timeout: Option<Duration>,
}

impl Artifact {
    /// All that decides the test's result, as text. Its digest ties a stored result to this artifact.
    pub fn question(&self) -> String {
        serde_json::to_string(self).expect("it holds only text")
    }

    /// What findings call the artifact.
    pub fn name(&self) -> &str {
        self.file.as_deref().or(self.command.as_deref()).unwrap_or_default()
    }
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

impl Times {
    /// What an entry with no `times` asks for.
    pub const AT_LEAST_ONCE: Self = Self { min: 1, max: usize::MAX };

    /// Reads a count, or an object with `min`, `max` or both.
    fn read(json: &Json) -> Option<Self> {
        let count = |json: &Json| json.to_number()?.canonical().parse().ok().filter(|&count| count <= 100_000);
        let Json::Object(bounds) = json else {
            let exact = count(json)?;
            return Some(Self { min: exact, max: exact });
        };
        if bounds.is_empty() || bounds.keys().any(|key| key != "min" && key != "max") {
            return None;
        }
        let min = bounds.get("min").map_or(Some(0), count)?;
        let max = bounds.get("max").map_or(Some(usize::MAX), count)?;
        Some(Self { min, max })
    }
}

impl TryFrom<Json> for Times {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        match Self::read(&json) {
            Some(times) if times.min <= times.max => Ok(times),
            _ => Err("write a count up to 100000, or a range such as {min: 1, max: 3}"),
        }
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { min, max } if min == max => write!(f, "{min}"),
            Self { min, max: usize::MAX } => write!(f, "at least {min}"),
            Self { min: 0, max } => write!(f, "at most {max}"),
            Self { min, max } => write!(f, "{min} to {max}"),
        }
    }
}
