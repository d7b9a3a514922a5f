//! Verifies a TRACE record. Each of the specification's eight modules is a method of [`Verifier`].
//!
//! Codes that begin with `TR-` are the specification's. Those that begin with `SL-` are Seamline's own, and cover what
//! the specification would let pass, such as a signer whom nobody trusts.

use aws_lc_rs::digest::{SHA384, digest};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use seamline_evidence::keys::PublicKey;
use serde::Serialize;
use serde_json::Value;

use super::record::{self, COUNT, ISSUED, MODES, PLATFORMS, STATUSES, Shape};
use super::{Binding, PROFILE, Receipt, SOFTWARE, canonical, sha256, signed_bytes};

/// How far ahead of the verifier's clock an issuer's may be, in seconds.
const SKEW: i64 = 60;
/// The members of a JSON Web Key that hold private material.
const PRIVATE: [&str; 7] = ["d", "p", "q", "dp", "dq", "qi", "k"];

/// All that a record is held against.
pub struct Verifier {
    /// The time, in seconds since 1970.
    pub now: i64,
    /// The oldest that a record may be, in seconds.
    pub max_age: i64,
    /// The challenge that it must answer.
    pub nonce: Option<String>,
    /// Unless this is empty, it must be signed with one of these.
    pub trusted: Vec<PublicKey>,
    /// The verifier's own key, which is trusted without being demanded.
    pub own: Option<PublicKey>,
    /// What its `policy_uri` leads to, if that was looked for.
    pub policy: Option<Result<Vec<u8>, String>>,
    /// The proof that it is in a log.
    pub receipt: Option<Receipt>,
    /// The evidence that it should be bound to, if that was given.
    pub binding: Option<Result<Binding, String>>,
    /// Its text has a key twice in one object, so that two readers could take it differently.
    pub repeats_a_key: bool,
}

/// How a record stands at one level.
#[derive(Debug, Serialize)]
pub struct Assessment {
    /// The level, from 0 to 2. Each includes those below.
    pub level: u8,
    /// No finding blocks it.
    pub passed: bool,
    /// One for each check.
    pub findings: Vec<Finding>,
}

/// How one check went.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// Such as `TR-SIG-005`. The middle part is its module.
    pub code: &'static str,
    /// How it went.
    pub status: Grade,
    /// It keeps the record from passing at this level.
    pub blocks: bool,
    /// What is asked, or what is wrong.
    pub message: String,
}

/// How a check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Grade {
    Pass,
    Fail,
    /// It does not apply.
    Skip,
    /// The record claims something that was not examined.
    Unverified,
}

/// How a record stands at each level.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The digest of its canonical form.
    pub digest: String,
    /// The highest level that it passes, or `None` if it fails Level 0.
    pub highest_level_passed: Option<u8>,
    /// The result at each level, from 0.
    pub levels: Vec<LevelResult>,
    /// The findings at the highest level that was tried.
    pub findings: Vec<Finding>,
}

/// Whether a record passes a level.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct LevelResult {
    pub level: u8,
    pub passed: bool,
    /// The codes that keep it from passing.
    pub blocked_by: Vec<&'static str>,
}

/// Collects the findings about one record at one level.
struct Assessor<'a> {
    record: &'a Value,
    level: u8,
    findings: Vec<Finding>,
}

impl Verifier {
    /// Holds `record` to `level`.
    pub fn assess(&self, record: &Value, level: u8) -> Assessment {
        let mut assessor = Assessor { record, level, findings: Vec::new() };
        let modules = [
            Self::envelope,
            Self::signature,
            Self::policy,
            Self::appraisal,
            Self::runtime,
            Self::supply_chain,
            Self::transcript,
            Self::anchor,
        ];
        for module in modules {
            module(self, &mut assessor);
        }
        Assessment {
            level,
            passed: assessor.findings.iter().all(|finding| !finding.blocks),
            findings: assessor.findings,
        }
    }

    /// Holds `record` to each level up to `highest`.
    pub fn report(&self, record: &Value, highest: u8) -> Report {
        let level_result = |Assessment { level, passed, findings }| {
            let blocked_by = findings.iter().filter(|finding| finding.blocks).map(|finding| finding.code).collect();
            LevelResult { level, passed, blocked_by }
        };
        let levels: Vec<_> = (0..=highest).map(|level| level_result(self.assess(record, level))).collect();
        Report {
            digest: sha256(&canonical(record)),
            highest_level_passed: levels.iter().take_while(|one| one.passed).last().map(|one| one.level),
            levels,
            findings: self.assess(record, highest).findings,
        }
    }

    fn envelope(&self, assessor: &mut Assessor<'_>) {
        let record = assessor.record;
        let jwk = &record["cnf"]["jwk"];
        let mut flaws = record::flaws(record);
        if self.repeats_a_key {
            flaws.insert(0, "a key is repeated".to_owned());
        }
        flaws.truncate(20);
        assessor.test(
            "SL-ENV-001",
            flaws.is_empty(),
            if flaws.is_empty() { "the record fits the schema".into() } else { flaws.join("; ") },
        );
        assessor.require("TR-ENV-001", "/eat_profile", Shape::OneOf(&[PROFILE]));
        let is_fresh = ISSUED.fits(&record["iat"])
            && record["iat"].as_i64().is_some_and(|issued| (-SKEW..=self.max_age).contains(&(self.now - issued)));
        assessor.test(
            "TR-ENV-002",
            is_fresh,
            format!("iat must be no later than now, and at most {} s ago (--max-age)", self.max_age),
        );
        assessor.require("TR-ENV-003", "/subject", Shape::Subject);
        assessor.require("TR-ENV-004", "/cnf/jwk/kty", Shape::Text);
        assessor.test(
            "TR-ENV-005",
            PRIVATE.iter().all(|name| jwk.get(name).is_none()),
            "cnf.jwk must hold no private key",
        );
    }

    fn signature(&self, assessor: &mut Assessor<'_>) {
        let record = assessor.record;
        let jwk = &record["cnf"]["jwk"];
        let is_public = (jwk["kty"] == "OKP" || jwk["kty"] == "EC") && jwk.get("d").is_none();
        assessor.test("TR-SIG-004", is_public, "cnf.jwk must be a public OKP or EC key");
        let hex = |value: &Value| BASE64_URL_SAFE_NO_PAD.decode(value.as_str()?).ok().map(hex::encode);
        let is_ed25519 = jwk["kty"] == "OKP" && jwk["crv"] == "Ed25519";
        let key = if is_ed25519 { hex(&jwk["x"]).and_then(|key| key.parse::<PublicKey>().ok()) } else { None };
        let signer = key.filter(|key| {
            hex(&record["signature"]).is_some_and(|signature| key.verifies(&signed_bytes(record), &signature))
        });
        assessor.test("TR-SIG-005", signer.is_some(), "the record must be signed with the Ed25519 key in cnf.jwk");
        match signer {
            None => assessor.note("SL-SIG-001", Grade::Skip, "there is no signer"),
            Some(key) if !self.trusted.is_empty() => {
                assessor.test(
                    "SL-SIG-001",
                    self.trusted.contains(&key),
                    format!("the signer, {key}, must be among --key"),
                );
            }
            Some(key) if self.own == Some(key) => {
                assessor.note("SL-SIG-001", Grade::Pass, "it is signed with the local key")
            }
            Some(key) => assessor.note(
                "SL-SIG-001",
                Grade::Unverified,
                format!("anybody could be the signer, {key}; give --key"),
            ),
        }
    }

    fn policy(&self, assessor: &mut Assessor<'_>) {
        let policy = &assessor.record["policy"];
        assessor.require("TR-POL-001", "/policy/bundle_hash", Shape::Digest);
        assessor.require("TR-POL-002", "/policy/enforcement_mode", Shape::OneOf(MODES));
        match (policy.get("policy_uri"), &self.policy) {
            (Some(uri), _) if !Shape::Uri.fits(uri) => assessor.require("TR-POL-003", "/policy/policy_uri", Shape::Uri),
            (None, _) | (_, None) => {
                assessor.note("TR-POL-003", Grade::Skip, "there is no policy_uri, or no --policy-dir")
            }
            (_, Some(Err(why))) => assessor.doubt("TR-POL-003", 2, why),
            (_, Some(Ok(bytes))) => {
                let digests = [sha256(bytes), format!("sha384:{}", hex::encode(digest(&SHA384, bytes)))];
                let is_same = digests.iter().any(|digest| policy["bundle_hash"] == *digest);
                assessor.test("TR-POL-003", is_same, "the policy at policy_uri must hash to bundle_hash");
            }
        }
    }

    fn appraisal(&self, assessor: &mut Assessor<'_>) {
        let appraisal = &assessor.record["appraisal"];
        assessor.require("TR-APR-001", "/appraisal/status", Shape::OneOf(STATUSES));
        assessor.require("TR-APR-002", "/appraisal/verifier", Shape::Uri);
        assessor.allow("TR-APR-003", "/appraisal/policy_ref", Shape::Uri);
        assessor.allow("TR-APR-004", "/appraisal/timestamp", Shape::Integer(0, (self.now + SKEW).unsigned_abs()));
        match assessor.level {
            0 => assessor.note("TR-APR-005", Grade::Skip, "Level 0 needs no appraisal"),
            _ => assessor.require("TR-APR-005", "/appraisal/status", Shape::OneOf(&["affirming"])),
        }
        assessor.test(
            "SL-APR-001",
            appraisal["status"] != "contraindicated",
            "its own appraisal must not be against it",
        );
    }

    fn runtime(&self, assessor: &mut Assessor<'_>) {
        let runtime = &assessor.record["runtime"];
        match runtime["platform"].as_str().filter(|platform| PLATFORMS.contains(platform) && *platform != SOFTWARE) {
            Some(platform) => {
                assessor.doubt("TR-RTE-001", 1, &format!("it claims {platform}, and no hardware evidence was examined"))
            }
            None if assessor.level > 0 => assessor.test("TR-RTE-001", false, "runtime.platform must be known hardware"),
            None => {}
        }
        if assessor.level > 0 {
            assessor.require("TR-RTE-002", "/runtime/measurement", Shape::Digest);
            match runtime.get("rim_uri") {
                Some(uri) => assessor.test("TR-RTE-003", is_https(uri), "runtime.rim_uri must be https"),
                None => assessor.note("TR-RTE-003", Grade::Skip, "there is no runtime.rim_uri"),
            }
        }
        if assessor.level > 0 || self.nonce.is_some() {
            let answers = self.nonce.as_ref().is_some_and(|nonce| runtime["nonce"] == *nonce);
            assessor.test("TR-RTE-004", answers, "runtime.nonce must be the one given with --nonce");
        }
    }

    fn supply_chain(&self, assessor: &mut Assessor<'_>) {
        if assessor.level > 0 {
            assessor.require("TR-SCA-001", "/build_provenance/slsa_level", Shape::Integer(0, 3));
            assessor.require("TR-SCA-002", "/build_provenance/digest", Shape::Digest);
        }
    }

    fn transcript(&self, assessor: &mut Assessor<'_>) {
        if assessor.level > 1 {
            assessor.require("TR-TXN-001", "/tool_transcript/hash", Shape::Digest);
            assessor.allow("TR-TXN-002", "/tool_transcript/call_count", COUNT);
        }
        match &self.binding {
            Some(Ok(binding)) => assessor.test(
                "SL-TXN-001",
                binding.holds_for(assessor.record),
                "its digests must be those of the evidence",
            ),
            Some(Err(why)) => assessor.test("SL-TXN-001", false, why),
            None => {
                assessor.note("SL-TXN-001", Grade::Skip, "its digests were not held against evidence; give --against")
            }
        }
    }

    fn anchor(&self, assessor: &mut Assessor<'_>) {
        if assessor.level > 1 {
            assessor.test(
                "TR-ANC-001",
                is_https(&assessor.record["transparency"]),
                "transparency must be an https URI",
            );
        }
        match &self.receipt {
            Some(receipt) => {
                let message = "the receipt must lead from the record to its root, which is itself not authenticated";
                assessor.test("TR-ANC-002", receipt.includes(assessor.record), message);
            }
            None if assessor.level > 1 => {
                assessor.doubt("TR-ANC-002", 2, "its inclusion in a log is not proved; give --receipt")
            }
            None => {}
        }
    }
}

impl Assessor<'_> {
    /// The member at `pointer` must be there, and have `shape`.
    fn require(&mut self, code: &'static str, pointer: &str, shape: Shape) {
        let fits = self.record.pointer(pointer).is_some_and(|value| shape.fits(value));
        self.test(code, fits, format!("{} must be {}", pointer[1..].replace('/', "."), shape.wording()));
    }

    /// The member at `pointer` may be left out, and otherwise must have `shape`.
    fn allow(&mut self, code: &'static str, pointer: &str, shape: Shape) {
        match self.record.pointer(pointer) {
            Some(_) => self.require(code, pointer, shape),
            None => self.note(code, Grade::Skip, format!("there is no {}", pointer[1..].replace('/', "."))),
        }
    }

    fn test(&mut self, code: &'static str, holds: bool, message: impl Into<String>) {
        self.note(code, if holds { Grade::Pass } else { Grade::Fail }, message);
    }

    /// Notes a claim that was not examined. It keeps the record from passing `level` and those above.
    fn doubt(&mut self, code: &'static str, level: u8, message: &str) {
        self.findings.push(Finding {
            code,
            status: Grade::Unverified,
            blocks: self.level >= level,
            message: message.into(),
        });
    }

    fn note(&mut self, code: &'static str, status: Grade, message: impl Into<String>) {
        self.findings.push(Finding { code, status, blocks: status == Grade::Fail, message: message.into() });
    }
}

fn is_https(uri: &Value) -> bool {
    Shape::Uri.fits(uri)
        && uri
            .as_str()
            .and_then(|uri| uri.strip_prefix("https://"))
            .is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/'))
}
