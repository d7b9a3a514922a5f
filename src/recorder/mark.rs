//! What a runner tells the sources of an episode, in its own process and in its peers alike.

use std::collections::BTreeMap;

use seamline_catalog::document::Duration;
use seamline_catalog::{FaultRule, StateCheck};
use seamline_core::record::{Begin, Expected};
use serde::{Deserialize, Serialize};

/// One step of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SidecarCommand {
    /// A run starts or stops. Streams are renewed, so that each belongs to one run, and what `runner` left open is
    /// given up.
    Renew { runner: String },
    /// An episode begins.
    Begin(Box<Opening>),
    /// Wait for its calls in flight, and for its spans if the agent has been at work.
    Drain { id: String, await_spans: bool },
    /// Observe the state, and close a turn or, if it is the `last`, the episode.
    Close { id: String, questions: Vec<Question>, last: bool },
    /// A grader may have changed the state, which is not to be charged to the next turn.
    Rebase { id: String },
}

/// All that sources need to know of a new episode.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opening {
    pub id: String,
    /// A name for the process that runs it.
    pub runner: String,
    /// Its place among that runner's episodes. Marks may overtake one another.
    pub number: u64,
    /// The earlier ones that are still open. A sidecar that missed the end of any other learns of it here.
    pub beside: Vec<String>,
    /// An agent that has overrun may still be at work, so a call that names no episode need not be this one's.
    pub late_calls: bool,
    pub begin: Begin,
    pub faults: Vec<FaultRule>,
    pub seed: u64,
    /// The SHA-256 of its token.
    pub token: Option<[u8; 32]>,
    pub trace: String,
    /// The span id that the agent is given as its parent.
    pub span: String,
    /// After how long a sidecar gives it up by itself.
    pub expires_in: Option<Duration>,
}

/// Something to ask of the state.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Question {
    /// The source to ask. Without one, all that speak its language are.
    pub state: Option<String>,
    pub language: Language,
    pub text: String,
}

/// What a state source can be asked in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Sql,
    Glob,
    Revision,
    JsonPath,
}

/// A process's answer to any mark: what it has.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Roster {
    /// Its relays and observers.
    pub sources: Vec<Expected>,
    /// What clients dial to reach each relay.
    pub urls: BTreeMap<String, String>,
    /// The ids of the streams that it is writing.
    pub streams: Vec<String>,
}

impl Question {
    /// What `check` asks.
    pub fn of(check: &StateCheck) -> impl Iterator<Item = Self> {
        let asked = [
            (Language::Sql, &check.sql),
            (Language::Glob, &check.file),
            (Language::Revision, &check.revision),
            (Language::JsonPath, &check.path),
        ];
        asked
            .into_iter()
            .filter_map(|(language, text)| Some(Self { state: check.state.clone(), language, text: text.clone()? }))
    }
}
