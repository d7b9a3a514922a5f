//! What a relay did with a request that was not for its upstream to answer.

use serde::{Deserialize, Serialize};

/// The fields of a `replay`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Replay {
    /// What happened.
    pub outcome: ReplayOutcome,
    /// The differences that a match tolerated, why a request missed, or the requests that were never made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// What a `replay` tells of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplayOutcome {
    /// A request was answered from a cassette.
    Cassette,
    /// A request was answered from the clean episode of the same sweep.
    Fork,
    /// A request matched nothing in the cassette, and was refused.
    Miss,
    /// The episode ended, and some of its recorded requests were never made.
    Unused,
    /// The episode ended, and all through it a cassette stood in for the model, whether or not a request got that far.
    Offline,
}
