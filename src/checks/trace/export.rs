//! Makes and signs the TRACE record of one episode. It claims no more than a software recorder knows.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use seamline_evidence::keys::SigningKey;
use seamline_evidence::log::{ReadError, Stream};
use seamline_judge::episode::{Call, Episode};
use serde_json::{Value, json};

use super::{PROFILE, SOFTWARE, canonical, record, sha256, signed_bytes};

/// What ties a record to the evidence of an episode. Whoever has the evidence can work it out again.
pub struct Binding {
    episode: String,
    /// The digest of the episode's stored lines.
    measurement: String,
    /// The count and the digest of its calls, or `None` if they may not all have been seen.
    transcript: Option<Value>,
}

/// The parts of a record that the issuer supplies, because the evidence does not have them.
pub struct Claims {
    /// The agent, as a SPIFFE id or a DID.
    pub subject: String,
    /// The model's provider and id.
    pub model: (String, String),
    /// The most sensitive class of data that was handled.
    pub data_class: String,
    /// The digest of what the agent was meant to keep to.
    pub policy: String,
    /// The digest of the recorder's program.
    pub build: String,
    /// A verifier's challenge.
    pub nonce: Option<String>,
    /// The time, in seconds since 1970.
    pub issued: i64,
}

impl Binding {
    /// The binding of `episode`, which is in `streams`.
    pub fn of(episode: &Episode, streams: &[Stream]) -> Result<Self, ReadError> {
        let mut by_stream = BTreeMap::new();
        for stream in streams {
            let mut lines = String::new();
            let integrity = stream.read(|line| {
                if line.record.entry.episode.as_deref() == Some(&episode.id) {
                    lines.extend([line.text, "\n"]);
                }
            })?;
            by_stream.insert(integrity.stream, lines);
        }
        // Arguments go in as text, since the canonical form would round their numbers.
        let entry = |call: &Call| {
            let args = call.args().map(ToString::to_string);
            json!({ "source": call.at.source.name, "tool": call.tool, "args": args, "outcome": call.outcome })
        };
        let calls: Vec<_> = episode.observed_in_full().map(entry).collect();
        let transcript = json!({ "call_count": calls.len(), "hash": sha256(&canonical(&calls.into())) });
        Ok(Self {
            episode: episode.id.clone(),
            measurement: sha256(by_stream.into_values().collect::<String>().as_bytes()),
            transcript: if episode.blind_spot().is_none() { Some(transcript) } else { None },
        })
    }

    /// The episode that `record` says it is about.
    pub fn episode_in(record: &Value) -> Option<&str> {
        let is_ours = |reference: &&Value| reference["rel"] == "behavior-trace" && reference["resolver"] == "seamline";
        record["references"].as_array()?.iter().find(is_ours)?["id"].as_str()
    }

    /// The signed record. The error says which claims break the schema.
    pub fn sign(&self, claims: &Claims, key: &SigningKey) -> Result<Value, String> {
        let encode = |hex: String| BASE64_URL_SAFE_NO_PAD.encode(hex::decode(hex).expect("keys write valid hex"));
        let mut record = json!({
            "eat_profile": PROFILE,
            "iat": claims.issued,
            "subject": claims.subject,
            "model": { "provider": claims.model.0, "model_id": claims.model.1 },
            "runtime": { "platform": SOFTWARE, "measurement": self.measurement },
            "policy": { "bundle_hash": claims.policy, "enforcement_mode": "declared" },
            "data_class": claims.data_class,
            "build_provenance": { "slsa_level": 0, "digest": claims.build },
            // An appraisal is of attestation evidence, of which there is none, and not of the agent's conduct.
            "appraisal": { "status": "none", "verifier": "urn:seamline:recorder" },
            "origin": { "kind": "log-import", "producer": concat!("seamline/", env!("CARGO_PKG_VERSION")) },
            "references": [{ "rel": "behavior-trace", "id": self.episode, "resolver": "seamline", "digest": self.measurement }],
            "cnf": { "jwk": { "kty": "OKP", "crv": "Ed25519", "x": encode(key.public().to_string()) } },
        });
        if let Some(transcript) = &self.transcript {
            record["tool_transcript"] = transcript.clone();
        }
        if let Some(nonce) = &claims.nonce {
            record["runtime"]["nonce"] = nonce.as_str().into();
        }
        record["signature"] = encode(key.sign(&signed_bytes(&record))).into();
        let flaws = record::flaws(&record);
        if flaws.is_empty() { Ok(record) } else { Err(flaws.join("; ")) }
    }

    /// Whether the digests in `record` are those of this evidence.
    pub(super) fn holds_for(&self, record: &Value) -> bool {
        record["runtime"]["measurement"] == self.measurement
            && record.get("tool_transcript") == self.transcript.as_ref()
    }
}
