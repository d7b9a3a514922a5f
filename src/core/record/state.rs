//! What observers of the system of record write.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

/// The fields of a `snapshot`. The changes since the snapshot before come just ahead of it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot<'a> {
    /// A keyed digest of all that is observed.
    pub digest: Cow<'a, str>,
    /// How many rows, files or other things each observed table has, by name.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub tables: Option<&'a RawValue>,
    /// How many changes since the snapshot before are left out, as a watched command's set-up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_up: Option<usize>,
}

/// The fields of a `change`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change<'a> {
    /// What sort of thing changed.
    pub entity: Entity,
    /// A row's table. Other things are in `files`, `refs`, `commits` or the collection that holds them.
    #[serde(borrow)]
    pub table: Cow<'a, str>,
    /// What happened to the thing.
    pub op: ChangeKind,
    /// The members that identify the thing. Absent in a table with no key.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub key: Option<&'a RawValue>,
    /// The whole thing before the change, as an object.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub before: Option<&'a RawValue>,
    /// The whole thing after the change, as an object.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub after: Option<&'a RawValue>,
}

/// What sort of thing changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entity {
    /// A row of a table, or an item of a JSON resource.
    Row,
    /// A table itself, or its columns.
    Schema,
    /// A file or link.
    File,
    /// A branch, a tag or `HEAD`.
    Ref,
    /// A commit.
    Commit,
}

/// What happened to a thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It is new.
    Insert,
    /// It differs.
    Update,
    /// It is gone.
    Delete,
    /// It was written between two snapshots that do not show it.
    Transient,
}

/// The fields of a `probe`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Probe<'a> {
    /// The SHA-256 of the question's masked text in hex, which shows when a catalog has been edited since.
    pub digest: Cow<'a, str>,
    /// The answer.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a RawValue>,
    /// Why there is no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'a, str>>,
}

impl Probe<'_> {
    /// The `digest` for a question that has been masked.
    pub fn digest_of(masked: &str) -> String {
        hex::encode(Sha256::digest(masked))
    }
}
