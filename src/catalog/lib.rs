//! The catalog: what each tool does, and what should happen in each scenario.
//!
//! Reading a catalog compiles its matchers, so nothing later checks it again. Like the judge, this module knows
//! nothing of sockets or clocks.

pub mod contract;
pub mod document;
mod expect;
mod fault;
pub mod matcher;
mod phrase;
mod plan;
#[cfg(test)]
mod recorded;
mod route;
mod scenario;
mod slip;
mod state;
mod tool;
mod validate;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::expect::{Action, Artifact, CallPattern, Expect, Goal, Others, Output, Required, Times};
pub use self::fault::FaultRule;
pub use self::phrase::Phrase;
pub use self::plan::{Approval, HandoffPattern, Mode, Plan};
pub use self::scenario::{Agent, Checkpoint, Principal, Profile, Scenario};
pub use self::slip::Slip;
pub use self::state::{ChangeRule, Column, StateCheck};
pub use self::tool::{Effect, Tool, ToolName};
use crate::document::{Document, Problem, Problems};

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
    #[serde(default)]
    pub scenarios: Vec<Scenario>,
}

impl Catalog {
    /// The catalog in `document`, and the warnings that its author should see.
    pub fn read(document: &Document) -> Result<(Self, Vec<Problem>), Problems> {
        let catalog = document.read()?;
        let (warnings, errors): (_, Vec<_>) =
            validate::check(&catalog, document).into_iter().partition(|problem| problem.warning);
        if errors.is_empty() { Ok((catalog, warnings)) } else { Err(Problems(errors)) }
    }

    /// The scenario called `id`.
    pub fn scenario(&self, id: &str) -> Option<&Scenario> {
        self.scenarios.iter().find(|scenario| scenario.id == id)
    }

    /// The entry for `tool` at the relay called `source`: the most specific of those that fit.
    pub fn tool(&self, source: &str, tool: &str) -> Option<&Tool> {
        let fitting = self.tools.iter().filter(|(name, _)| name.names(source, tool));
        fitting.max_by_key(|(name, _)| name.specificity()).map(|(_, tool)| tool)
    }
}
