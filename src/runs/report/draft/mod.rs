//! A first mesh file and catalog, drafted from what was recorded.

mod changes;
mod scenario;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use seamline_core::record::{Ending, Origin, Outcome};
use seamline_judge::episode::{Call, CallKind, Episode};
use seamline_judge::is_answering_tool;

use self::changes::ToolChanges;
use self::yaml::YamlName;
use crate::EpisodeReader;

const MOST_SCENARIOS: usize = 20;

/// What some evidence shows of a system. It displays as a catalog.
#[derive(Default)]
pub struct Draft {
    /// The protocol of each relay.
    relays: BTreeMap<String, &'static str>,
    tools: BTreeMap<String, Effect>,
    /// What each tool was seen to do to the state.
    changes: BTreeMap<String, ToolChanges>,
    /// The first episode of each scenario.
    scenarios: Vec<(String, Episode)>,
}

/// What a tool is taken to do. A later variant outranks an earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// Only its name suggests that it reads.
    SoundsLikeRead,
    /// Its server, or its HTTP method, says that it only reads.
    Read,
    Write,
    /// It runs commands or statements, so the judge reads the effect from each call.
    ByCall,
}

impl Draft {
    /// Drafts from `evidence`. `None` if no episode has a call, came to its end and is free of faults.
    pub fn of(evidence: &EpisodeReader) -> Option<Self> {
        let mut draft = Self::default();
        let mut names = BTreeSet::new();
        // A call inside a function goes by the function's name, so its own needs no entry.
        let mut inner_names = BTreeSet::new();
        let mut answering_tools = BTreeSet::new();
        for episode in evidence.ids().into_iter().map(|id| evidence.episode(id)) {
            draft.note_relays(&episode);
            answering_tools.extend(episode.answering_tools.iter().cloned());
            for call in actions(&episode) {
                let effect = draft.tools.entry(call.name().to_owned()).or_insert(Effect::SoundsLikeRead);
                *effect = Effect::of(call).max(*effect);
            }
            let inside = episode.calls.iter().filter(|call| call.function.is_some());
            inner_names.extend(inside.map(|call| call.tool.clone()));
            let name = episode.begin.scenario.clone().unwrap_or_else(|| format!("scenario-{}", names.len() + 1));
            if is_plain(&episode) && names.len() < MOST_SCENARIOS && names.insert(name.clone()) {
                draft.scenarios.push((name, episode));
            }
        }
        inner_names.retain(|name| !draft.tools.contains_key(name));
        let writes: BTreeSet<_> = evidence.tools().listed_writes().into_iter().map(|(_, tool)| tool).collect();
        let only_answers = |tool: &str| answering_tools.contains(tool) || is_answering_tool(tool);
        for tool in evidence.tools().listed().filter(|tool| !inner_names.contains(*tool) && !only_answers(tool)) {
            let listed = if writes.contains(tool) { Effect::by_name(tool) } else { Effect::Read };
            let effect = draft.tools.entry(tool.to_owned()).or_insert(listed);
            if *effect == Effect::SoundsLikeRead && listed == Effect::Read {
                *effect = Effect::Read;
            }
        }
        let episodes: Vec<_> = draft.scenarios.iter().map(|(_, episode)| episode).collect();
        draft.changes = changes::of(&episodes, &draft.tools);
        for tool in draft.changes.keys() {
            draft.tools.entry(tool.clone()).and_modify(|effect| *effect = Effect::Write.max(*effect));
        }
        if draft.scenarios.is_empty() { None } else { Some(draft) }
    }

    /// Whether a model relay saw the agent, as one does under `seamline watch`.
    pub fn has_model_relay(&self) -> bool {
        self.relays.values().any(|&protocol| protocol == "model")
    }

    /// The mesh file. Evidence does not say where the upstreams are, so their addresses are left to fill in.
    pub fn mesh(&self) -> String {
        let usual = BTreeMap::from([("tools".to_owned(), "mcp")]);
        let relays = if self.relays.is_empty() { &usual } else { &self.relays };
        let mut lines = String::new();
        for (index, (name, &protocol)) in relays.iter().enumerate() {
            let listen_port = 7401 + index;
            let upstream_port = 9000 + index;
            let upstream = match protocol {
                "otlp" => String::new(),
                "mcp" => format!(", upstream: http://127.0.0.1:{upstream_port}/mcp"),
                _ => format!(", upstream: http://127.0.0.1:{upstream_port}"),
            };
            lines += &format!(
                "  {}: {{ protocol: {protocol}, listen: 127.0.0.1:{listen_port}{upstream} }}\n",
                YamlName(name)
            );
        }
        format!(include_str!("mesh.yaml"), relays = lines)
    }

    /// The part of the catalog's `tools` that says what each tool does to the state, as YAML. It may be empty.
    pub fn state_rules(&self) -> String {
        self.changes.iter().map(|(tool, changes)| format!("  {}:\n{changes}", YamlName(tool))).collect()
    }

    fn note_relays(&mut self, episode: &Episode) {
        for request in episode.model_requests() {
            self.relays.insert(request.at.source.name.clone(), "model");
        }
        for call in &episode.calls {
            let protocol = match (call.at.source.origin, &call.kind) {
                (Origin::Telemetry, _) => "otlp",
                (Origin::Wire, CallKind::Tool { .. } | CallKind::Request) => "mcp",
                (Origin::Wire, CallKind::Http { .. }) => "rest",
                (Origin::Wire, CallKind::Handoff { .. }) => "a2a",
                _ => continue,
            };
            self.relays.insert(call.at.source.name.clone(), protocol);
        }
    }
}

impl Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Drafted from recorded episodes. It says what the agent did: make it say what the agent should do."
        )?;
        writeln!(f, "# Put test data in place of anything that was masked.\nversion: 1\n\ntools:")?;
        for (tool, &effect) in &self.tools {
            write!(f, "  {}:", YamlName(tool))?;
            match (self.changes.get(tool), effect) {
                (Some(changes), Effect::ByCall) => write!(f, "\n{changes}")?,
                (Some(changes), _) => write!(f, "\n    effect: write\n{changes}")?,
                (None, Effect::SoundsLikeRead) => writeln!(f, " {{ effect: read }}   # guessed from its name")?,
                (None, Effect::Read) => writeln!(f, " {{ effect: read }}")?,
                (None, Effect::Write) => writeln!(f, " {{ effect: write }}")?,
                (None, Effect::ByCall) => writeln!(f, " {{}}   # what each call runs says whether it writes")?,
            }
        }
        writeln!(f, "\nscenarios:")?;
        for (name, episode) in &self.scenarios {
            scenario::write(f, name, episode, &self.tools)?;
        }
        Ok(())
    }
}

impl Effect {
    fn of(call: &Call) -> Self {
        match call.effect {
            _ if seamline_judge::Effect::is_in_arguments(call) => Self::ByCall,
            seamline_judge::Effect::Write => Self::Write,
            _ if call.kind == (CallKind::Http { safe: true }) => Self::Read,
            _ => Self::SoundsLikeRead,
        }
    }

    fn by_name(tool: &str) -> Self {
        if seamline_judge::Effect::of_name(tool) == seamline_judge::Effect::Write {
            Self::Write
        } else {
            Self::SoundsLikeRead
        }
    }
}

/// Whether `episode` shows the agent at work with nothing in its way.
fn is_plain(episode: &Episode) -> bool {
    let has_fault = episode.calls.iter().any(|call| call.fault.is_some())
        || episode.model_requests().any(|request| request.fault.is_some());
    let has_finished = episode.end.as_ref().is_none_or(|end| end.ending == Ending::Finished);
    !has_fault && has_finished && actions(episode).next().is_some()
}

/// The episode's calls of tools, as its most trusted source recorded them.
fn actions(episode: &Episode) -> impl Iterator<Item = &Call> {
    episode.observed().filter(|call| !call.is_handoff() && call.kind != CallKind::Request)
}

/// The actions that succeeded, each as the call whose arguments a rule under the action's name speaks of.
fn successes(episode: &Episode) -> impl Iterator<Item = &Call> {
    let succeeded = actions(episode).filter(|call| call.outcome == Outcome::Ok);
    succeeded.map(|call| episode.function_of(call).filter(|function| function.name() == call.name()).unwrap_or(call))
}

/// Whether `call` counts as a write under a catalog that gives its tools the effects in `tools`.
fn is_write(call: &Call, tools: &BTreeMap<String, Effect>) -> bool {
    match tools.get(call.name()) {
        Some(Effect::ByCall) => call.effect == seamline_judge::Effect::Write,
        effect => effect == Some(&Effect::Write),
    }
}
