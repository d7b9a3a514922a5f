//! What a caller gives the coordinator, and gets back. These are also the control API's bodies.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_catalog::document::Duration;
use seamline_catalog::{Catalog, FaultRule, Principal};
use seamline_core::json::Json;
use seamline_core::record::Ending;
use serde::{Deserialize, Serialize};

use super::Console;

/// Asks for an episode.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The scenario's id. It can be left out if the catalog has only one.
    pub scenario: Option<String>,
    /// The faults to inject.
    #[serde(alias = "fault")]
    pub faults: Vec<FaultChoice>,
    /// How the input is perturbed.
    pub variant: Option<String>,
    /// Which repeat this is, from 1.
    pub repeat: Option<u32>,
    /// For faults with a `probability`.
    pub seed: u64,
    /// Whom to issue the token for, if not the scenario's principal.
    pub principal: Option<Principal>,
    /// After how long it is abandoned. 10m unless given.
    pub expires_in: Option<Duration>,
    /// Whether calls of an earlier episode may still come. Unless given, they may for ten minutes after a `timeout`.
    pub late_calls: Option<bool>,
    /// The lane that the episode has while it is open.
    #[serde(skip)]
    pub lane: Option<String>,
    /// The catalog that has the scenario, if that is not the mesh's.
    #[serde(skip)]
    pub catalog: Option<Arc<Catalog>>,
}

/// A fault to inject.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Json")]
pub enum FaultChoice {
    /// One of the scenario's, by its id.
    Listed(String),
    /// A rule that is given in full.
    Rule(Box<FaultRule>),
}

/// An episode that has begun, and what ties traffic to it.
#[derive(Clone, Serialize)]
pub struct Ticket {
    /// The episode's id.
    pub id: String,
    /// For each relay, a URL that names the episode.
    pub urls: BTreeMap<String, String>,
    /// Headers that name the episode, for the agent to pass on.
    pub headers: BTreeMap<String, String>,
    /// The principal's token, if the mesh can issue one.
    pub token: Option<String>,
}

/// What the agent answered.
#[derive(Debug, Deserialize)]
pub struct Reply {
    /// What it said.
    #[serde(alias = "output", alias = "text")]
    pub content: Json,
    /// What it took the request to be.
    #[serde(default)]
    pub intent: Option<Json>,
    /// The agent that it chose.
    #[serde(default)]
    pub route: Option<String>,
    /// Its own list of the calls that it made.
    #[serde(default)]
    pub trace: Option<Json>,
}

/// How the agent's work ended.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Conclusion {
    /// `finished` unless given.
    pub ending: Ending,
    /// What went wrong.
    pub error: Option<String>,
    /// What a watched command read and printed.
    #[serde(skip)]
    pub console: Option<Console>,
}

impl Conclusion {
    /// An end that was not the agent's doing, such as an interruption.
    pub(crate) fn abandoned(why: &str) -> Self {
        Self { ending: Ending::Abandoned, error: Some(why.to_owned()), console: None }
    }
}

impl TryFrom<Json> for FaultChoice {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        match json.as_str() {
            Some(id) => Ok(Self::Listed(id.to_owned())),
            None => seamline_catalog::document::from_json("the fault", &json.to_string()).map(Self::Rule),
        }
    }
}
