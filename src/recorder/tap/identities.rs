//! A cache of masked identities. A client sends the same token for minutes, so masking it once saves work on each call.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use seamline_core::record::TokenPolicy;
use seamline_evidence::mask::{MaskedIdentity, Masker};
use seamline_platform::runtime::PerWorker;
use seamline_proxies::identity::{Identity, Validity};

use super::convert;

/// The cache is emptied when it holds this many tokens.
const MAX_TOKENS: usize = 1024;

/// Masked identities by the SHA-256 of their token.
#[derive(Default)]
pub(super) struct Identities(PerWorker<Mutex<FxHashMap<Option<[u8; 32]>, Cached>>>);

struct Cached {
    /// The only thing that can change for one token, as when it expires.
    status: Validity,
    masked: Arc<MaskedIdentity>,
}

impl Identities {
    pub(super) fn masked(
        &self,
        identity: &Identity,
        policy: Option<TokenPolicy>,
        masker: &Masker,
    ) -> Arc<MaskedIdentity> {
        let mut all = self.0.own().lock();
        if let Some(cached) = all.get(&identity.digest).filter(|cached| cached.status == identity.status) {
            return cached.masked.clone();
        }
        if all.len() >= MAX_TOKENS {
            all.clear();
        }
        let digest = identity.digest.map(|hash| masker.key().digest(&hash));
        let masked = Arc::new(masker.identity(&convert::identity(identity, policy, digest)));
        all.insert(identity.digest, Cached { status: identity.status.clone(), masked: masked.clone() });
        masked
    }
}
