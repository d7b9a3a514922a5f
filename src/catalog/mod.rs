//! The catalog: what each tool does, and what should happen in each scenario.
//!
//! Reading a catalog compiles its matchers, so nothing later checks it again. Like the judge, this module knows
//! nothing of sockets or clocks.

mod expect;
pub mod matcher;
mod phrase;
mod tool;
mod validate;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::expect::{Action, CallPattern, Expect, OtherWrites, Output, Required, Times};
pub use self::phrase::Phrase;
pub use self::tool::{Effect, Tool, ToolName};
use crate::document::{Document, Problem, Problems};
use crate::json::Json;

/// Scenarios, and the tools that they involve.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Catalog {
    /// The format of this file: 1.
    #[serde(default)]
    pub version: Option<u32>,
    /// What each tool does. MCP annotations and HTTP methods stand in for tools that are left out.
    #[serde(default)]
    pub tools: BTreeMap<ToolName, Tool>,
    /// What should happen.
    pub scenarios: Vec<Scenario>,
}

/// One thing to ask of an agent, and what it should do about it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Scenario {
    /// The name that episodes and results use.
    pub id: String,
    /// For people.
    #[serde(default)]
    pub description: Option<String>,
    /// Names to select scenarios by.
    #[serde(default)]
    pub tags: Vec<String>,
    /// What the agent is asked.
    #[serde(default)]
    pub task: Option<Json>,
    /// Whom the agent acts for.
    #[serde(default)]
    pub principal: Option<Principal>,
    /// What should happen.
    #[serde(default)]
    pub expect: Expect,
}

/// Whom an agent acts for.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Principal {
    /// The `sub` of their tokens.
    pub subject: Option<String>,
    /// All that they may do.
    pub permissions: Option<Vec<String>>,
}

impl Catalog {
    /// The catalog in `document`, and the warnings that its author should see.
    pub fn read(document: &Document) -> Result<(Self, Vec<Problem>), Problems> {
        let catalog = document.read()?;
        let (warnings, errors): (_, Vec<_>) =
            validate::check(&catalog, document).into_iter().partition(|problem| problem.warning);
        if errors.is_empty() { Ok((catalog, warnings)) } else { Err(Problems(errors)) }
    }

    /// The entry for `tool` at the relay called `source`: the most specific of those that fit.
    pub fn tool(&self, source: &str, tool: &str) -> Option<&Tool> {
        let fitting = self.tools.iter().filter(|(name, _)| name.names(source, tool));
        fitting.max_by_key(|(name, _)| name.specificity()).map(|(_, tool)| tool)
    }
}
