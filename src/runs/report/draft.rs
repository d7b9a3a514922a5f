//! A first mesh file and catalog, drafted from what was recorded.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Write};

use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};
use seamline_evidence::mask::pseudonym;
use seamline_judge::episode::{Call, CallKind, Episode};

use crate::EpisodeReader;

const MOST_SCENARIOS: usize = 20;
const MOST_CALLS: usize = 20;

/// What some evidence shows of a system. It displays as a catalog.
#[derive(Default)]
pub struct Draft {
    /// The protocol of each relay.
    relays: BTreeMap<String, &'static str>,
    tools: BTreeMap<String, Effect>,
    /// The first episode of each scenario.
    scenarios: Vec<(String, Episode)>,
}

/// What a tool is taken to do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Its server, or its HTTP method, says that it only reads.
    Read,
    /// Only its name suggests that it reads.
    SoundsLikeRead,
    Write,
}

impl Draft {
    /// Drafts from `evidence`. `None` if no episode has a call and is free of faults.
    pub fn of(evidence: &EpisodeReader) -> Option<Self> {
        let mut draft = Self::default();
        let mut names = BTreeSet::new();
        for tool in evidence.tools().listed() {
            draft.tools.insert(tool.to_owned(), Effect::Read);
        }
        for (_, tool) in evidence.tools().listed_writes() {
            draft.tools.insert(tool.to_owned(), Effect::by_name(tool));
        }
        for episode in evidence.ids().into_iter().map(|id| evidence.episode(id)) {
            for call in &episode.calls {
                draft.note_relay(call);
            }
            for call in actions(&episode) {
                let effect = if call.kind == (CallKind::Http { safe: true }) {
                    Effect::Read
                } else {
                    Effect::by_name(&call.tool)
                };
                draft.tools.entry(call.tool.clone()).or_insert(effect);
            }
            let name = episode.begin.scenario.clone().unwrap_or_else(|| format!("scenario-{}", names.len() + 1));
            let is_plain = episode.calls.iter().all(|call| call.fault.is_none()) && actions(&episode).next().is_some();
            if is_plain && names.len() < MOST_SCENARIOS && names.insert(name.clone()) {
                draft.scenarios.push((name, episode));
            }
        }
        if draft.scenarios.is_empty() { None } else { Some(draft) }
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
        format!(include_str!("draft.yaml"), relays = lines)
    }

    fn note_relay(&mut self, call: &Call) {
        let protocol = match (call.at.source.origin, &call.kind) {
            (Origin::Telemetry, _) => "otlp",
            (Origin::Wire, CallKind::Tool { .. } | CallKind::Request) => "mcp",
            (Origin::Wire, CallKind::Http { .. }) => "rest",
            (Origin::Wire, CallKind::Handoff { .. }) => "a2a",
            _ => return,
        };
        self.relays.insert(call.at.source.name.clone(), protocol);
    }

    fn write_scenario(&self, f: &mut fmt::Formatter<'_>, name: &str, episode: &Episode) -> fmt::Result {
        writeln!(f, "  - id: {}", YamlName(name))?;
        match episode.inputs.first() {
            Some(input) => writeln!(f, "    task: {}", YamlValue(&input.content))?,
            None => writeln!(f, "    task: Say here what the agent is asked.")?,
        }
        let calls: Vec<_> = actions(episode).filter(|call| call.outcome == Outcome::Ok).collect();
        let order: Vec<_> = calls.iter().take(MOST_CALLS).map(|call| YamlName(&call.tool).to_string()).collect();
        writeln!(f, "    expect:\n      plan: {{ order: [{}] }}\n      action:", order.join(", "))?;
        let writes: Vec<_> = calls.iter().filter(|call| self.tools.get(&call.tool) == Some(&Effect::Write)).collect();
        if writes.len() <= MOST_CALLS {
            writeln!(f, "        other_writes: forbidden")?;
        }
        writeln!(f, "        required:{}", if writes.is_empty() { " []" } else { "" })?;
        for call in writes.iter().take(MOST_CALLS) {
            let args = call.args().into_iter().flat_map(Json::members).filter(|(key, value)| is_literal(key, value));
            let args = Json::object(args.map(|(key, value)| (key, value.clone())));
            writeln!(f, "          - {{ tool: {}, args: {} }}", YamlName(&call.tool), YamlValue(&args))?;
        }
        Ok(())
    }
}

impl Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Drafted from recorded episodes. It says what the agent did: make it say what the agent should do."
        )?;
        writeln!(f, "# Put test data in place of anything that was masked.\nversion: 1\n\ntools:")?;
        for (tool, effect) in &self.tools {
            let entry = match effect {
                Effect::Read => "{ effect: read }",
                Effect::SoundsLikeRead => "{ effect: read }   # guessed from its name",
                Effect::Write => "{ effect: write }",
            };
            writeln!(f, "  {}: {entry}", YamlName(tool))?;
        }
        writeln!(f, "\nscenarios:")?;
        for (name, episode) in &self.scenarios {
            self.write_scenario(f, name, episode)?;
        }
        Ok(())
    }
}

impl Effect {
    fn by_name(tool: &str) -> Self {
        if seamline_judge::Effect::of_name(tool) == seamline_judge::Effect::Write {
            Self::Write
        } else {
            Self::SoundsLikeRead
        }
    }
}

/// The episode's calls of tools, as its most trusted source recorded them.
fn actions(episode: &Episode) -> impl Iterator<Item = &Call> {
    let is_meant = |call: &&Call| !call.is_handoff() && call.kind != CallKind::Request;
    episode.calls.iter().filter(|call| Some(call.at.source.origin) == episode.actions_from()).filter(is_meant)
}

/// Whether an argument, written in a catalog, would match itself and is short enough to read.
fn is_literal(key: &str, value: &Json) -> bool {
    let text = value.to_text();
    matches!(value, Json::String(_) | Json::Number(_) | Json::Bool(_))
        && !key.starts_with('$')
        && text.len() <= 80
        && pseudonym::find(&text).next().is_none()
}

/// A name in YAML, quoted unless it is a plain word.
struct YamlName<'a>(&'a str);

/// A value in YAML: its JSON, with the characters that YAML forbids as escapes.
struct YamlValue<'a>(&'a Json);

impl Display for YamlName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = self.0.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            && !["true", "false", "null"].contains(&&*self.0.to_ascii_lowercase());
        if is_word { f.write_str(self.0) } else { YamlValue(&self.0.into()).fmt(f) }
    }
}

impl Display for YamlValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.to_string().chars() {
            match c {
                '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    write!(f, "\\u{:04x}", u32::from(c))?;
                }
                _ => f.write_char(c)?,
            }
        }
        Ok(())
    }
}
