//! The schema of a TRACE record, and the check that a record has that shape.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// The largest whole number that every JSON reader keeps.
const MAX_INTEGER: u64 = (1 << 53) - 1;
pub(super) const PLATFORMS: &[&str] = &[
    super::SOFTWARE,
    "intel-tdx",
    "amd-sev-snp",
    "azure-cvm-sev-snp",
    "nvidia-h100",
    "nvidia-blackwell",
    "aws-nitro",
    "arm-cca",
    "google-confidential-space",
    "tpm2",
];
pub(super) const MODES: &[&str] = &["enforce", "advisory", "silent", "declared"];
pub(super) const STATUSES: &[&str] = &["affirming", "warning", "contraindicated", "none"];

/// What a value must be. A member whose name ends with `?` may be left out.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Digest,
    Uri,
    Subject,
    OneOf(&'static [&'static str]),
    Integer(u64, u64),
    Object(&'static [(&'static str, Shape)]),
    List(&'static Shape),
    Any,
}

use Shape::{Any, Digest, Integer, List, Object, OneOf, Subject, Text, Uri};

pub(super) const ISSUED: Shape = Integer(1_700_000_000, MAX_INTEGER);
pub(super) const COUNT: Shape = Integer(0, MAX_INTEGER);

const RECORD: Shape = Object(&[
    ("eat_profile", OneOf(&[super::PROFILE])),
    ("iat", ISSUED),
    ("subject", Subject),
    (
        "model",
        Object(&[
            ("provider", Text),
            ("model_id", Text),
            ("version?", Text),
            ("weights_digest?", Digest),
            ("aibom_uri?", Uri),
        ]),
    ),
    (
        "runtime",
        Object(&[
            ("platform", OneOf(PLATFORMS)),
            ("measurement", Digest),
            ("rim_uri?", Uri),
            ("nonce?", Text),
            ("firmware_version?", Text),
        ]),
    ),
    (
        "policy",
        Object(&[
            ("bundle_hash", Digest),
            ("enforcement_mode", OneOf(MODES)),
            ("version?", Text),
            ("policy_uri?", Uri),
        ]),
    ),
    ("data_class", Text),
    (
        "build_provenance",
        Object(&[
            ("slsa_level", Integer(0, 3)),
            ("digest", Digest),
            ("builder?", Text),
            ("provenance_uri?", Uri),
            ("provenance_depth?", Any),
        ]),
    ),
    (
        "appraisal",
        Object(&[
            ("status", OneOf(STATUSES)),
            ("verifier", Uri),
            ("policy_ref?", Uri),
            ("timestamp?", COUNT),
            ("provenance_depth_verified?", Any),
            ("method?", Any),
            ("re_execution?", Any),
        ]),
    ),
    ("cnf", Object(&[("jwk", Any)])),
    ("signature?", Text),
    ("transparency?", Uri),
    ("tool_transcript?", Object(&[("hash", Digest), ("call_count?", COUNT), ("transcript_uri?", Uri)])),
    ("delegation?", Object(&[("parent_record_hash", Digest), ("credential_id", Text)])),
    (
        "origin?",
        Object(&[
            ("kind", OneOf(&["self", "third-party-control-plane", "log-import"])),
            ("producer", Text),
            ("source_event_id?", Text),
            ("ingested_at?", Any),
        ]),
    ),
    (
        "references?",
        List(&Object(&[("rel", Text), ("id", Text), ("resolver", Text), ("digest?", Digest), ("retention?", Any)])),
    ),
    (
        "reproducibility?",
        Object(&[
            ("function", Text),
            ("code_identity", Text),
            ("code_resolver?", Text),
            ("input_closure", List(&Object(&[("id", Text), ("digest", Digest), ("resolver", Text)]))),
            ("transcript_digest", Digest),
        ]),
    ),
]);

/// Each way in which `record` breaks the schema.
pub(super) fn flaws(record: &Value) -> Vec<String> {
    let mut flaws = Vec::new();
    RECORD.check("$", record, &mut flaws);
    let is_second_hand = record["origin"]["kind"].as_str().is_some_and(|kind| kind != "self");
    if is_second_hand && record["runtime"]["platform"] != super::SOFTWARE {
        flaws.push("a record that was made from a log or by a third party must be software-only".into());
    }
    flaws
}

impl Shape {
    /// Whether `value` has this shape.
    pub(super) fn fits(self, value: &Value) -> bool {
        let mut flaws = Vec::new();
        self.check("", value, &mut flaws);
        flaws.is_empty()
    }

    /// Adds to `flaws` each way in which `value`, which is at `place` in the record, lacks this shape.
    fn check(self, place: &str, value: &Value, flaws: &mut Vec<String>) {
        static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                "^(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96})$",
                r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$",
                r"^(?:spiffe://[^/\s]+/\S+|did:[a-z0-9]+:\S+)$",
            ]
            .map(|form| Regex::new(form).expect("it is valid"))
        });
        let [digest, uri, subject] = &*FORMS;
        let is_well_formed = match (self, value) {
            (Object(shapes), Value::Object(members)) => {
                for &(name, shape) in shapes {
                    match members.get(name.trim_end_matches('?')) {
                        Some(member) => shape.check(&format!("{place}.{}", name.trim_end_matches('?')), member, flaws),
                        None if name.ends_with('?') => {}
                        None => flaws.push(format!("{place}.{name} is missing")),
                    }
                }
                let unknown =
                    members.keys().filter(|key| shapes.iter().all(|(name, _)| name.trim_end_matches('?') != *key));
                flaws.extend(unknown.map(|key| format!("{place}.{key} is not a member of the schema")));
                true
            }
            (List(shape), Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    shape.check(&format!("{place}[{index}]"), item, flaws);
                }
                true
            }
            (Any, Value::Array(items)) => items.iter().all(|item| Any.fits(item)),
            (Any, Value::Object(members)) => members.values().all(|member| Any.fits(member)),
            (Any, Value::Number(number)) => number.as_i64().is_some_and(|whole| whole.unsigned_abs() <= MAX_INTEGER),
            (Any, _) => true,
            (Text, Value::String(text)) => !text.is_empty(),
            (Digest, Value::String(text)) => digest.is_match(text),
            (Uri, Value::String(text)) => uri.is_match(text),
            (Subject, Value::String(text)) => subject.is_match(text),
            (OneOf(words), Value::String(text)) => words.contains(&text.as_str()),
            (Integer(least, most), _) => value.as_u64().is_some_and(|whole| (least..=most).contains(&whole)),
            _ => false,
        };
        if !is_well_formed {
            flaws.push(format!("{place} must be {}", self.wording()));
        }
    }

    /// The shape in words, to end the sentence "it must be ...".
    pub(super) fn wording(self) -> String {
        match self {
            Text => "text".into(),
            Digest => "a sha256: or sha384: digest in lowercase hex".into(),
            Uri => "an absolute URI".into(),
            Subject => "spiffe://domain/path or did:method:id".into(),
            OneOf(words) => words.join(" or "),
            Integer(least, MAX_INTEGER) => format!("a whole number from {least}"),
            Integer(least, most) => format!("a whole number from {least} to {most}"),
            Object(_) => "an object".into(),
            List(_) => "a list".into(),
            Any => "free of fractions and of numbers past 2^53".into(),
        }
    }
}
