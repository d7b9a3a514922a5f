//! A client sends one token for minutes, so its identity is made ready for the log only once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_core::record::TokenPolicy;
use seamline_evidence::mask::{MaskedIdentity, Masker};
use seamline_proxies::identity::{Identity, Validity};

use super::convert;

/// With more tokens than this, it starts afresh.
const KEPT: usize = 1024;

/// By the token's SHA-256. The status is all that can differ for one token, as when it expires.
#[derive(Default)]
pub struct Identities(Mutex<HashMap<Option<[u8; 32]>, Known>>);

struct Known {
    status: Validity,
    masked: Arc<MaskedIdentity>,
}

impl Identities {
    pub fn masked(&self, identity: &Identity, policy: Option<TokenPolicy>, masker: &Masker) -> Arc<MaskedIdentity> {
        let mut all = self.0.lock();
        if let Some(known) = all.get(&identity.digest).filter(|known| known.status == identity.status) {
            return known.masked.clone();
        }
        if all.len() >= KEPT {
            all.clear();
        }
        let digest = identity.digest.map(|hash| masker.key().digest(&hash));
        let masked = Arc::new(masker.identity(&convert::identity(identity, policy, digest)));
        all.insert(identity.digest, Known { status: identity.status.clone(), masked: masked.clone() });
        masked
    }
}
