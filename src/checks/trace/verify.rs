//! The checks of the eight modules. Codes that begin `SL-` are Seamline's own, for what a pass would otherwise hide.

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
    /// From 0 to 2. Each includes those below.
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
    /// `None` if it fails Level 0.
    pub highest_level_passed: Option<u8>,
    /// From 0.
    pub levels: Vec<Standing>,
    /// Those of the highest level that was tried.
    pub findings: Vec<Finding>,
}

/// Whether a record passes a level.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Standing {
    pub level: u8,
    pub passed: bool,
    /// The codes that keep it from passing.
    pub blocked_by: Vec<&'static str>,
}

struct Sheet<'a> {
    record: &'a Value,
    level: u8,
    findings: Vec<Finding>,
}

impl Verifier {
    /// Holds `record` to `level`.
    pub fn assess(&self, record: &Value, level: u8) -> Assessment {
        let mut sheet = Sheet { record, level, findings: Vec::new() };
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
        modules.iter().for_each(|module| module(self, &mut sheet));
        Assessment { level, passed: sheet.findings.iter().all(|finding| !finding.blocks), findings: sheet.findings }
    }

    /// Holds `record` to each level up to `highest`.
    pub fn report(&self, record: &Value, highest: u8) -> Report {
        let standing = |Assessment { level, passed, findings }| {
            let blocked_by = findings.iter().filter(|finding| finding.blocks).map(|finding| finding.code).collect();
            Standing { level, passed, blocked_by }
        };
        let levels: Vec<_> = (0..=highest).map(|level| standing(self.assess(record, level))).collect();
        Report {
            digest: sha256(&canonical(record)),
            highest_level_passed: levels.iter().take_while(|one| one.passed).last().map(|one| one.level),
            levels,
            findings: self.assess(record, highest).findings,
        }
    }

    fn envelope(&self, sheet: &mut Sheet<'_>) {
        let (record, jwk) = (sheet.record, &sheet.record["cnf"]["jwk"]);
        let flaws: Vec<_> = self
            .repeats_a_key
            .then(|| "a key is repeated".to_owned())
            .into_iter()
            .chain(record::flaws(record))
            .take(20)
            .collect();
        sheet.test(
            "SL-ENV-001",
            flaws.is_empty(),
            if flaws.is_empty() { "the record fits the schema".into() } else { flaws.join("; ") },
        );
        sheet.require("TR-ENV-001", "/eat_profile", Shape::OneOf(&[PROFILE]));
        let age = record["iat"].as_i64().filter(|_| ISSUED.fits(&record["iat"])).map(|issued| self.now - issued);
        let is_fresh = age.is_some_and(|age| (-SKEW..=self.max_age).contains(&age));
        sheet.test(
            "TR-ENV-002",
            is_fresh,
            format!("iat must be no later than now, and at most {} s ago (--max-age)", self.max_age),
        );
        sheet.require("TR-ENV-003", "/subject", Shape::Subject);
        sheet.require("TR-ENV-004", "/cnf/jwk/kty", Shape::Text);
        sheet.test(
            "TR-ENV-005",
            PRIVATE.iter().all(|name| jwk.get(name).is_none()),
            "cnf.jwk must hold no private key",
        );
    }

    fn signature(&self, sheet: &mut Sheet<'_>) {
        let (record, jwk) = (sheet.record, &sheet.record["cnf"]["jwk"]);
        let is_public = (jwk["kty"] == "OKP" || jwk["kty"] == "EC") && jwk.get("d").is_none();
        sheet.test("TR-SIG-004", is_public, "cnf.jwk must be a public OKP or EC key");
        let hex = |value: &Value| BASE64_URL_SAFE_NO_PAD.decode(value.as_str()?).ok().map(hex::encode);
        let key = hex(&jwk["x"])
            .and_then(|key| key.parse::<PublicKey>().ok())
            .filter(|_| jwk["kty"] == "OKP" && jwk["crv"] == "Ed25519");
        let signer = key.filter(|key| {
            hex(&record["signature"]).is_some_and(|signature| key.verifies(&signed_bytes(record), &signature))
        });
        sheet.test("TR-SIG-005", signer.is_some(), "the record must be signed with the Ed25519 key in cnf.jwk");
        match signer {
            None => sheet.note("SL-SIG-001", Grade::Skip, "there is no signer"),
            Some(key) if !self.trusted.is_empty() => {
                sheet.test(
                    "SL-SIG-001",
                    self.trusted.contains(&key),
                    format!("the signer, {key}, must be among --key"),
                );
            }
            Some(key) if self.own == Some(key) => {
                sheet.note("SL-SIG-001", Grade::Pass, "it is signed with the local key")
            }
            Some(key) => {
                sheet.note("SL-SIG-001", Grade::Unverified, format!("anybody could be the signer, {key}; give --key"))
            }
        }
    }

    fn policy(&self, sheet: &mut Sheet<'_>) {
        let policy = &sheet.record["policy"];
        sheet.require("TR-POL-001", "/policy/bundle_hash", Shape::Digest);
        sheet.require("TR-POL-002", "/policy/enforcement_mode", Shape::OneOf(MODES));
        match (policy.get("policy_uri"), &self.policy) {
            (Some(uri), _) if !Shape::Uri.fits(uri) => sheet.require("TR-POL-003", "/policy/policy_uri", Shape::Uri),
            (None, _) | (_, None) => {
                sheet.note("TR-POL-003", Grade::Skip, "there is no policy_uri, or no --policy-dir")
            }
            (_, Some(Err(why))) => sheet.doubt("TR-POL-003", 2, why),
            (_, Some(Ok(bytes))) => {
                let digests = [sha256(bytes), format!("sha384:{}", hex::encode(digest(&SHA384, bytes)))];
                let is_same = digests.iter().any(|digest| policy["bundle_hash"] == *digest);
                sheet.test("TR-POL-003", is_same, "the policy at policy_uri must hash to bundle_hash");
            }
        }
    }

    fn appraisal(&self, sheet: &mut Sheet<'_>) {
        let appraisal = &sheet.record["appraisal"];
        sheet.require("TR-APR-001", "/appraisal/status", Shape::OneOf(STATUSES));
        sheet.require("TR-APR-002", "/appraisal/verifier", Shape::Uri);
        sheet.allow("TR-APR-003", "/appraisal/policy_ref", Shape::Uri);
        sheet.allow("TR-APR-004", "/appraisal/timestamp", Shape::Integer(0, (self.now + SKEW).unsigned_abs()));
        match sheet.level {
            0 => sheet.note("TR-APR-005", Grade::Skip, "Level 0 needs no appraisal"),
            _ => sheet.require("TR-APR-005", "/appraisal/status", Shape::OneOf(&["affirming"])),
        }
        sheet.test("SL-APR-001", appraisal["status"] != "contraindicated", "its own appraisal must not be against it");
    }

    fn runtime(&self, sheet: &mut Sheet<'_>) {
        let runtime = &sheet.record["runtime"];
        match runtime["platform"].as_str().filter(|platform| PLATFORMS.contains(platform) && *platform != SOFTWARE) {
            Some(platform) => {
                sheet.doubt("TR-RTE-001", 1, &format!("it claims {platform}, and no hardware evidence was examined"))
            }
            None if sheet.level > 0 => sheet.test("TR-RTE-001", false, "runtime.platform must be known hardware"),
            None => {}
        }
        if sheet.level > 0 {
            sheet.require("TR-RTE-002", "/runtime/measurement", Shape::Digest);
            match runtime.get("rim_uri") {
                Some(uri) => sheet.test("TR-RTE-003", is_https(uri), "runtime.rim_uri must be https"),
                None => sheet.note("TR-RTE-003", Grade::Skip, "there is no runtime.rim_uri"),
            }
        }
        if sheet.level > 0 || self.nonce.is_some() {
            let answers = self.nonce.as_ref().is_some_and(|nonce| runtime["nonce"] == *nonce);
            sheet.test("TR-RTE-004", answers, "runtime.nonce must be the one given with --nonce");
        }
    }

    fn supply_chain(&self, sheet: &mut Sheet<'_>) {
        if sheet.level > 0 {
            sheet.require("TR-SCA-001", "/build_provenance/slsa_level", Shape::Integer(0, 3));
            sheet.require("TR-SCA-002", "/build_provenance/digest", Shape::Digest);
        }
    }

    fn transcript(&self, sheet: &mut Sheet<'_>) {
        if sheet.level > 1 {
            sheet.require("TR-TXN-001", "/tool_transcript/hash", Shape::Digest);
            sheet.allow("TR-TXN-002", "/tool_transcript/call_count", COUNT);
        }
        match &self.binding {
            Some(Ok(binding)) => {
                sheet.test("SL-TXN-001", binding.holds_for(sheet.record), "its digests must be those of the evidence")
            }
            Some(Err(why)) => sheet.test("SL-TXN-001", false, why),
            None => sheet.note("SL-TXN-001", Grade::Skip, "its digests were not held against evidence; give --against"),
        }
    }

    fn anchor(&self, sheet: &mut Sheet<'_>) {
        if sheet.level > 1 {
            sheet.test("TR-ANC-001", is_https(&sheet.record["transparency"]), "transparency must be an https URI");
        }
        match &self.receipt {
            Some(receipt) => {
                let message = "the receipt must lead from the record to its root, which is itself not authenticated";
                sheet.test("TR-ANC-002", receipt.includes(sheet.record), message);
            }
            None if sheet.level > 1 => {
                sheet.doubt("TR-ANC-002", 2, "its inclusion in a log is not proved; give --receipt")
            }
            None => {}
        }
    }
}

impl Sheet<'_> {
    fn require(&mut self, code: &'static str, pointer: &str, shape: Shape) {
        let fits = self.record.pointer(pointer).is_some_and(|value| shape.fits(value));
        self.test(code, fits, format!("{} must be {}", pointer[1..].replace('/', "."), shape.wording()));
    }

    fn allow(&mut self, code: &'static str, pointer: &str, shape: Shape) {
        match self.record.pointer(pointer) {
            Some(_) => self.require(code, pointer, shape),
            None => self.note(code, Grade::Skip, format!("there is no {}", pointer[1..].replace('/', "."))),
        }
    }

    fn test(&mut self, code: &'static str, holds: bool, message: impl Into<String>) {
        self.note(code, if holds { Grade::Pass } else { Grade::Fail }, message);
    }

    /// Something unexamined, which blocks from `level` on.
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
