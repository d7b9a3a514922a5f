//! Reads the files that a configuration names, and remembers which they were.

use std::path::{Path, PathBuf};

use seamline_catalog::contract::{Contract, ToolRules};
use seamline_catalog::document::{Document, Problems};
use seamline_core::json::Json;
use seamline_evidence::log::SourceName;
use seamline_evidence::text_file::read_text;
use seamline_proxies::rest::OpenApi;

use super::{Certificate, Flaw, GuardsContract, RelayPlan};
use crate::config::{Enforce, Guard, Identity, Relay, Tls};
use crate::policy::Terms;

/// The largest key, key set or bundle of certificates.
const MAX_BYTES: u64 = 4 << 20;

/// Reads files by their paths from the configuration's folder.
pub(super) struct Files<'a> {
    base: &'a Path,
    /// Every file that has been asked for, so that a reload can watch them.
    pub read: Vec<PathBuf>,
}

impl<'a> Files<'a> {
    pub(super) fn new(base: &'a Path) -> Self {
        Self { base, read: Vec::new() }
    }

    pub(super) fn relay(&mut self, name: &SourceName, spec: &Relay) -> Result<RelayPlan, Flaw> {
        let place = format!("relays/{name}");
        let tls = self.certificate(&place, spec.tls.as_ref())?;
        let upstream_ca = match &spec.upstream_ca {
            Some(path) => Some(self.text(format!("{place}/upstream_ca"), path)?),
            None => None,
        };
        let openapi = match &spec.openapi {
            Some(path) => Some(self.openapi(path)?),
            None => None,
        };
        let contract = match &spec.guard {
            Guard::With { contract } => Some(self.guards_contract(contract)?),
            Guard::Switch(_) => None,
        };
        Ok(RelayPlan { spec: spec.clone(), tls, upstream_ca, openapi, contract })
    }

    fn guards_contract(&mut self, path: &Path) -> Result<GuardsContract, Problems> {
        let document = self.document(path)?;
        let contract = Contract::read_for_a_guard(&document)?;
        Ok(GuardsContract { compiled: contract.into(), written: document.read()? })
    }

    pub(super) fn certificate(&mut self, listener: &str, tls: Option<&Tls>) -> Result<Option<Certificate>, Flaw> {
        let Some(Tls { cert, key }) = tls else { return Ok(None) };
        let chain = self.text(format!("{listener}/tls/cert"), cert)?;
        Ok(Some(Certificate { chain, key: self.text(format!("{listener}/tls/key"), key)? }))
    }

    /// The content of the file that holds the issuer's keys, if `identity` names one.
    pub(super) fn keys(&mut self, identity: &Identity) -> Result<Option<String>, Flaw> {
        if let Some(path) = &identity.jwks
            && identity.jwks_url().is_none()
        {
            return self.text("identity/jwks".into(), Path::new(path)).map(Some);
        }
        match &identity.key {
            Some(path) => self.text("identity/key".into(), path).map(Some),
            None => Ok(None),
        }
    }

    /// What the relays are to enforce, or `None` if there is nothing.
    pub(super) fn terms(
        &mut self,
        Enforce { max_calls, max_time, contract }: &Enforce,
    ) -> Result<Option<Terms>, Problems> {
        let mut terms = Terms { max_calls: *max_calls, max_time: *max_time, ..Terms::default() };
        if let Some(path) = contract {
            let document = self.document(path)?;
            terms.rules = ToolRules::of(&Contract::read(&document)?);
            if terms.rules.is_empty() {
                let remedy = "add tool_blocklist, tool_allowlist, must_precede or repetition_guard under `process`";
                return Err(document.error("invariants", format!("a relay can enforce none of this; {remedy}")).into());
            }
        }
        if terms == Terms::default() { Ok(None) } else { Ok(Some(terms)) }
    }

    pub(super) fn document(&mut self, path: &Path) -> Result<Document, Problems> {
        Document::open(self.locate(path))
    }

    fn openapi(&mut self, path: &Path) -> Result<OpenApi, Problems> {
        let document = self.document(path)?;
        let mut load = |other: &Path| {
            let value = self.document(other).and_then(|other| plain_json(&other));
            value.map_err(|problems| problems.to_string().trim_start_matches("error: ").to_owned())
        };
        let api = OpenApi::read(path, plain_json(&document)?, &mut load);
        Ok(api.map_err(|error| document.error("", error.to_string()))?)
    }

    fn text(&mut self, place: String, path: &Path) -> Result<String, Flaw> {
        read_text(self.locate(path), MAX_BYTES).map_err(|why| Flaw::at(place, format!("{}: {why}", path.display())))
    }

    /// The full path of a file, which is also noted as read.
    fn locate(&mut self, path: &Path) -> &Path {
        self.read.push_mut(self.base.join(path))
    }
}

fn plain_json(document: &Document) -> Result<serde_json::Value, Problems> {
    let value = serde_json::from_str(&document.read::<Json>()?.to_string());
    Ok(value.map_err(|error| document.error("", error.to_string()))?)
}
