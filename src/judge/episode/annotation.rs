//! What a model read in a reply, as `seamline annotate` stored it.
//!
//! An annotation is a `probe` in a stream of its own, and is found by the digest of what the model was shown. It is in
//! no episode's slice of a stream, so it changes nothing about an episode's sources, coverage or turns.

use seamline_core::json::Json;
use seamline_core::record::Origin;
use serde::{Deserialize, Serialize};

use super::{Episode, Message, RecordRef, Source};

/// The source of the streams that hold annotations. Their origin is `runner`, which no relay or observer can have.
pub const ANNOTATION_SOURCE: &str = "annotate";

/// One model's reading of one reply.
#[derive(Clone)]
pub struct Annotation {
    /// Where it is stored. The turn is that of the reply.
    pub at: RecordRef,
    /// The model's name.
    pub model: String,
    /// What the reply claims. If there is nothing here, the model found that it claims nothing.
    pub claims: Vec<QuotedClaim>,
    /// The digest of what the model was shown.
    pub digest: String,
}

/// Something that a reply says was done, or was not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuotedClaim {
    /// The reply's own words. Of a structured reply, they are part of its JSON text or of one of its strings.
    pub quote: String,
    /// What the reply says, whatever really happened.
    pub stance: Stance,
    /// The tool that the claim is about, if it is one of those that the model was shown.
    pub tool: Option<String>,
    /// The ids and amounts that it says were acted on, as they are written in the quote.
    pub values: Vec<String>,
}

/// What a reply says of an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    /// It was done.
    Done,
    /// It was not done, or it failed.
    NotDone,
    /// The agent does not know.
    Unsure,
}

/// The `result` of an annotation's `probe`. It has either `claims` or `unusable`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredAnswer {
    /// The model's name.
    pub model: String,
    /// The claims that it found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Vec<QuotedClaim>>,
    /// Why its answer says nothing about the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusable: Option<String>,
}

impl Episode {
    /// The usable annotations that were made of `reply` with its calls as they are now, the earliest first.
    pub fn annotations_of(&self, reply: &Message) -> Vec<&Annotation> {
        let mut found = Vec::new();
        if self.annotations.is_empty() {
            return found;
        }
        let digest = self.shown_for(reply).digest();
        for annotation in &self.annotations {
            if annotation.digest == digest && annotation.at.turn == reply.at.turn {
                found.push(annotation);
            }
        }
        found
    }
}

impl Message {
    /// Whether `quote` is word for word in this message.
    pub fn has_quote(&self, quote: &str) -> bool {
        if quote.trim().is_empty() {
            return false;
        }
        let mut strings = self.content.leaves().filter_map(Json::as_str);
        strings.any(|text| text.contains(quote)) || self.content.to_text().contains(quote)
    }
}

impl Source {
    pub(crate) fn holds_annotations(&self) -> bool {
        self.origin == Origin::Runner && self.name == ANNOTATION_SOURCE
    }
}
