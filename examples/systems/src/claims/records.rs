//! What the tools answer with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::toolbox::Record;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Claim {
    pub claim_id: String,
    pub policy_id: String,
    /// `open`, `approved`, `declined`, `referred` or `withdrawn`.
    pub status: String,
    /// What the member asks for, in dollars.
    pub claimed: f64,
    /// All payments so far, in dollars.
    pub paid: f64,
    /// The last letter to the member.
    pub letter: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Policy {
    pub policy_id: String,
    /// `active`, `pending` or `lapsed`.
    pub status: String,
    /// The most that one claim pays, in dollars.
    pub cover: f64,
    /// The part of each claim that the member bears, in dollars.
    pub excess: f64,
}

impl Record for Claim {
    const LOOKUP: &'static str = "get_claim";
    const KEY: &'static str = "claim_id";

    fn id(&self) -> &str {
        &self.claim_id
    }
}

impl Record for Policy {
    const LOOKUP: &'static str = "get_policy";
    const KEY: &'static str = "policy_id";

    fn id(&self) -> &str {
        &self.policy_id
    }
}
