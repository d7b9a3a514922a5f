//! What the relays know of the tools behind them.

use std::collections::{BTreeMap, HashMap, HashSet};

use seamline_core::json::Json;

use super::Source;

/// For each relay, the tools that it has listed or seen called. A listing need not be repeated in every episode.
#[derive(Clone, Default)]
pub struct KnownTools {
    by_relay: BTreeMap<String, HashMap<String, Listing>>,
    /// The tools that are behind a relay. Those that a model was offered need not be.
    fronted: HashSet<String>,
}

/// What a relay's listings say of a tool. A later variant outranks an earlier, so a tool that was ever a write stays one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Listing {
    /// The tool was only seen to be called.
    #[default]
    Unlisted,
    ReadOnly,
    WithoutHint,
    Writes,
}

impl Listing {
    /// The name of each tool among `definitions`, with what they say of it.
    pub(crate) fn all_in(definitions: &Json) -> impl Iterator<Item = (String, Self)> {
        definitions.items().iter().filter_map(|tool| {
            let listing = match tool.get("annotations").and_then(|annotations| annotations.get("readOnlyHint")) {
                Some(Json::Bool(true)) => Self::ReadOnly,
                Some(Json::Bool(false)) => Self::Writes,
                _ => Self::WithoutHint,
            };
            Some((tool.get("name")?.to_text(), listing))
        })
    }
}

impl KnownTools {
    pub(crate) fn add(&mut self, relay: &Source, tool: String, listing: Listing) {
        if relay.origin.vouches_for_results() {
            self.fronted.insert(tool.clone());
        }
        let known = self.by_relay.entry(relay.name.clone()).or_default().entry(tool).or_default();
        *known = listing.max(*known);
    }

    /// The `readOnlyHint` that `relay` lists for `tool`.
    pub(crate) fn read_only_hint(&self, relay: &str, tool: &str) -> Option<bool> {
        match self.by_relay.get(relay)?.get(tool)? {
            Listing::ReadOnly => Some(true),
            Listing::Writes => Some(false),
            Listing::Unlisted | Listing::WithoutHint => None,
        }
    }

    /// Whether any relay in front of tools lists `tool`, or has seen it called.
    pub(crate) fn is_fronted(&self, tool: &str) -> bool {
        self.fronted.contains(tool)
    }

    /// The names in the relays' listings.
    pub fn listed(&self) -> impl Iterator<Item = &str> + Clone {
        self.by_relay.values().flatten().filter(|(_, listing)| **listing != Listing::Unlisted).map(|(name, _)| &**name)
    }

    /// The tools that are listed and not marked read-only, as pairs of a relay and a tool.
    pub fn listed_writes(&self) -> Vec<(&str, &str)> {
        let mut writes = Vec::new();
        for (relay, tools) in &self.by_relay {
            for (tool, listing) in tools {
                if *listing > Listing::ReadOnly {
                    writes.push((relay.as_str(), tool.as_str()));
                }
            }
        }
        writes
    }
}
