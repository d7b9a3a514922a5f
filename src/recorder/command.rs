//! What a runner tells a sidecar, and what the sidecar answers.
//!
//! The runner's own sidecar gets these as values, and a peer gets them as JSON at `/v1/marks`. The two may be of
//! different releases, so the serialised names must not change.

use std::collections::BTreeMap;

use seamline_catalog::document::Duration;
use seamline_catalog::{FaultRule, StateCheck};
use seamline_core::record::{Begin, Expected};
use serde::{Deserialize, Serialize};

/// One step of a run. An episode takes one `Begin`, and then a `Drain` and a `Close` for each turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SidecarCommand {
    /// A run starts or stops. The sidecar starts new streams, so that each stream belongs to one run.
    Renew {
        /// The runner's name. Episodes that it has left open are given up.
        runner: String,
    },
    /// An episode begins.
    Begin(Box<EpisodeStart>),
    /// Wait for an episode's calls in flight, and for spans that are on their way.
    Drain {
        /// The episode.
        id: String,
        /// The agent has been at work in this turn, so spans are due even if none has come yet.
        await_spans: bool,
    },
    /// Observe the state, and end a turn.
    Close {
        /// The episode.
        id: String,
        /// What to ask of the state.
        questions: Vec<StateQuestion>,
        /// The episode ends with this turn.
        last: bool,
    },
    /// Take a new snapshot of the state, so that what a grader changed is not charged to the next turn.
    Rebase {
        /// The episode.
        id: String,
    },
}

/// All that a sidecar needs to know of a new episode.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EpisodeStart {
    /// The episode's id.
    pub id: String,
    /// The name of the process that runs it.
    pub runner: String,
    /// Its place among that runner's episodes. It is needed because commands can arrive out of order.
    pub number: u64,
    /// The runner's earlier episodes that are still open. A sidecar that has any other one open has missed its end.
    pub beside: Vec<String>,
    /// An agent that ran out of time may still be at work, so a call that names no episode need not be this one's.
    pub late_calls: bool,
    /// A second name for the episode while it is open, which begins with [`LANE_PREFIX`](crate::LANE_PREFIX).
    pub lane: Option<String>,
    /// The record that each source writes.
    pub begin: Begin,
    /// The faults to inject.
    pub faults: Vec<FaultRule>,
    /// The seed for faults that have a probability.
    pub seed: u64,
    /// The SHA-256 of the token that was issued for the episode.
    pub token: Option<[u8; 32]>,
    /// The trace id that was issued for the episode.
    pub trace: String,
    /// The span id that the agent is given as its parent.
    pub span: String,
    /// After how long the sidecar ends the episode by itself. Only peers are given one, as their runner may die.
    pub expires_in: Option<Duration>,
}

/// A query for a system of record, from a scenario's `end_state`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StateQuestion {
    /// The state source to ask. Without one, every source that understands `language` is asked.
    pub state: Option<String>,
    /// What `text` is written in.
    pub language: QueryLanguage,
    /// The query.
    pub text: String,
}

/// What a [`StateQuestion`] is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueryLanguage {
    /// SQL, for SQLite and PostgreSQL.
    Sql,
    /// A pattern of paths, for a folder.
    Glob,
    /// A revision, for a git repository.
    Revision,
    /// A JSON path, for state that is read over HTTP.
    JsonPath,
}

/// The sources, URLs and streams of a sidecar. It is the answer to every command.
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

impl StateQuestion {
    /// The questions that `check` asks.
    pub fn of(check: &StateCheck) -> Vec<Self> {
        let queries = [
            (QueryLanguage::Sql, &check.sql),
            (QueryLanguage::Glob, &check.file),
            (QueryLanguage::Revision, &check.revision),
            (QueryLanguage::JsonPath, &check.path),
        ];
        let mut questions = Vec::new();
        for (language, text) in queries {
            if let Some(text) = text {
                questions.push(Self { state: check.state.clone(), language, text: text.clone() });
            }
        }
        questions
    }
}
