//! How often a chain of agents can be counted on, given how often each link can.

use std::collections::BTreeMap;
use std::str::FromStr;

use seamline_core::record::Outcome;
use seamline_judge::episode::Episode;
use seamline_runs::analysis::Rate;
use serde::{Deserialize, Serialize};

/// Agents, and the handoffs between them.
#[derive(Debug, Serialize)]
pub struct Pipeline {
    /// How often each agent does its part.
    pub agents: Vec<Link>,
    /// How often work that is handed on arrives.
    pub handoffs: Vec<Link>,
    /// The bounds with each rate as it was measured or given.
    #[serde(flatten)]
    pub bounds: Bounds,
    /// The bounds with each measured rate at the low end of its 95% range.
    pub cautious: Bounds,
}

/// The least share of tasks that get through every link.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Bounds {
    /// If links fail independently, or together: the product of the rates.
    pub independent: f64,
    /// However their failures are related: 1 less the sum of the failure rates.
    pub any_dependence: f64,
}

/// An agent or a handoff. It is written as a rate, such as `0.95`, or as a count, such as `95/100`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Link {
    /// The agent, if it was measured from evidence.
    pub name: Option<String>,
    /// How often it succeeds. A rate that was given as a number has no range.
    pub rate: Rate,
}

/// What became of the handoffs to one agent.
#[derive(Default)]
struct HandoffCounts {
    sent: usize,
    arrived: usize,
    completed: usize,
}

impl Pipeline {
    /// The bounds for these links.
    pub fn new(agents: Vec<Link>, handoffs: Vec<Link>) -> Self {
        let bounds = |of: fn(&Rate) -> f64| {
            let rates = || agents.iter().chain(&handoffs).map(|link| of(&link.rate));
            Bounds {
                independent: rates().product(),
                any_dependence: (1.0 - rates().map(|rate| 1.0 - rate).sum::<f64>()).max(0.0),
            }
        };
        Self { bounds: bounds(|rate| rate.value), cautious: bounds(|rate| rate.low), agents, handoffs }
    }

    /// Measures the links in `episodes`, each with whether it passed. `None` if none has a handoff.
    ///
    /// The agent that is first asked is measured on the episodes in which every handoff succeeded. Replays, and
    /// episodes with an injected fault, are left out.
    pub fn measure(episodes: impl IntoIterator<Item = (Episode, bool)>) -> Option<Self> {
        let mut by_agent = BTreeMap::<String, HandoffCounts>::new();
        // The episodes in which every handoff succeeded, and how many of those passed.
        let mut unhindered = 0;
        let mut passed = 0;
        for (episode, has_passed) in episodes {
            if episode.is_replayed() || episode.calls.iter().any(|call| call.fault.is_some()) {
                continue;
            }
            let handoffs = || episode.observed_in_full().filter(|call| call.is_handoff());
            for handoff in handoffs() {
                let counts = by_agent.entry(handoff.tool.clone()).or_default();
                counts.sent += 1;
                counts.arrived += usize::from(matches!(handoff.outcome, Outcome::Ok | Outcome::ToolError));
                counts.completed += usize::from(handoff.outcome == Outcome::Ok);
            }
            if handoffs().all(|handoff| handoff.outcome == Outcome::Ok) {
                unhindered += 1;
                passed += usize::from(has_passed);
            }
        }
        if by_agent.is_empty() {
            return None;
        }

        let link = |name: &str, hits, total| Link { name: Some(name.to_owned()), rate: Rate::of(hits, total) };
        let mut agents = vec![link("(first)", passed, unhindered)];
        let mut handoffs = Vec::new();
        for (name, counts) in &by_agent {
            agents.push(link(name, counts.completed, counts.arrived));
            handoffs.push(link(name, counts.arrived, counts.sent));
        }
        Some(Self::new(agents, handoffs))
    }
}

impl FromStr for Link {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rate = parse_rate(text.trim()).ok_or("write a rate from 0 to 1, or a count such as 95/100")?;
        Ok(Self { name: None, rate })
    }
}

impl TryFrom<String> for Link {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

fn parse_rate(text: &str) -> Option<Rate> {
    if let Some((hits, total)) = text.split_once('/') {
        let hits = hits.parse().ok()?;
        let total = total.parse().ok()?;
        return if hits <= total && total > 0 { Some(Rate::of(hits, total)) } else { None };
    }
    let value = text.parse().ok().filter(|value| (0.0..=1.0).contains(value))?;
    Some(Rate { value, low: value, high: value })
}
