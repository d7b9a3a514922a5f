//! TRACE v0.2 trust records: made from evidence, and verified level by level.

mod anchor;
mod export;
mod record;
mod verify;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::Value;

pub(crate) use self::anchor::Receipt;
pub use self::export::{Binding, Claims};
pub use self::verify::{Assessment, Finding, Grade, LevelResult, Report, Verifier};

/// The `eat_profile` of this version.
const PROFILE: &str = "tag:agentrust-io.com,2026:trace-v0.2";
/// The platform that claims no hardware.
const SOFTWARE: &str = "software-only";

/// The digest of `bytes`, as records write it.
pub fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(digest(&SHA256, bytes)))
}

/// `value` as the canonical JSON of RFC 8785.
fn canonical(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect("a parsed value has only finite numbers")
}

/// The bytes that a record's signature is over.
pub fn signed_bytes(record: &Value) -> Vec<u8> {
    let mut unsigned = record.clone();
    if let Some(members) = unsigned.as_object_mut() {
        members.remove("signature");
    }
    canonical(&unsigned)
}
