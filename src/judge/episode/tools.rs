//! What the relays know of the tools behind them.

use std::collections::{BTreeMap, HashMap};

/// For each relay, the tools that it has listed or seen called. A listing need not be repeated in every episode.
#[derive(Clone, Default)]
pub struct KnownTools(BTreeMap<String, HashMap<String, Listing>>);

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

impl KnownTools {
    pub(crate) fn add(&mut self, relay: &str, tool: String, listing: Listing) {
        let known = self.0.entry(relay.to_owned()).or_default().entry(tool).or_default();
        *known = listing.max(*known);
    }

    /// The `readOnlyHint` that `relay` lists for `tool`.
    pub(crate) fn read_only_hint(&self, relay: &str, tool: &str) -> Option<bool> {
        match self.0.get(relay)?.get(tool)? {
            Listing::ReadOnly => Some(true),
            Listing::Writes => Some(false),
            Listing::Unlisted | Listing::WithoutHint => None,
        }
    }

    /// Whether any relay lists `tool`, or has seen it called.
    pub(crate) fn contains(&self, tool: &str) -> bool {
        self.0.values().any(|tools| tools.contains_key(tool))
    }

    /// The names in the relays' listings.
    pub fn listed(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.values().flatten().filter(|(_, listing)| **listing != Listing::Unlisted).map(|(name, _)| &**name)
    }

    /// The tools that are listed and not marked read-only, as pairs of a relay and a tool.
    pub fn listed_writes(&self) -> Vec<(&str, &str)> {
        let mut writes = Vec::new();
        for (relay, tools) in &self.0 {
            for (tool, listing) in tools {
                if *listing > Listing::ReadOnly {
                    writes.push((relay.as_str(), tool.as_str()));
                }
            }
        }
        writes
    }
}
