//! The `ship` section.

use schemars::JsonSchema;
use seamline_catalog::document::Duration;
use seamline_platform::store::Address;
use serde::Deserialize;

/// S3-compatible storage for the evidence. Credentials and the endpoint come from the `AWS_` variables.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Ship {
    /// Such as `s3://evidence/nightly`. Any number of sidecars can share it.
    #[schemars(with = "String")]
    pub to: Address,
    /// The pause between rounds. Each finishes the current segments, and sends what the store lacks.
    #[serde(default = "a_minute")]
    pub every: Duration,
}

fn a_minute() -> Duration {
    Duration::from_millis(60_000)
}
