//! Finds the credential in a request's headers, and caches the identity that it gives.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use aws_lc_rs::digest::{SHA256, digest};
use hashlink::LruCache;
use http::header::{AUTHORIZATION, HeaderMap, HeaderName};
use parking_lot::Mutex;
use seamline_platform::runtime::PerWorker;

use super::claims::Jwt;
use super::verifier::ValidPeriod;
use super::{ClaimPaths, Identity, Validity, Verifier};

const CACHED_TOKENS: usize = 1024;
const LONGEST_CACHED_TOKEN: usize = 8 * 1024;

/// Reads identities from one header. A client sends the same token for minutes, so each is decoded once.
pub(crate) struct Reader {
    header: HeaderName,
    absent: Arc<Identity>,
    paths: ClaimPaths,
    verifier: Option<Arc<Verifier>>,
    caches: PerWorker<Mutex<LruCache<Box<[u8]>, CachedIdentity>>>,
}

struct CachedIdentity {
    identity: Arc<Identity>,
    /// When the identity's status holds. `None` if it always does.
    period: Option<ValidPeriod>,
}

impl Reader {
    pub(crate) fn new(header: Option<HeaderName>, paths: ClaimPaths, verifier: Option<Arc<Verifier>>) -> Self {
        let caches = PerWorker::new(|| Mutex::new(LruCache::new(CACHED_TOKENS)));
        Self { header: header.unwrap_or(AUTHORIZATION), absent: Arc::default(), paths, verifier, caches }
    }

    /// The identity that `headers` give. It waits only if the token needs a key that has to be fetched.
    pub(crate) async fn read(&self, headers: &HeaderMap) -> Arc<Identity> {
        let mut values = headers.get_all(&self.header).iter();
        let Some(value) = values.next() else { return self.absent.clone() };
        if values.any(|other| other != value) {
            // Servers differ in which of the values they honour, so none can be trusted.
            return Arc::new(Identity { status: Validity::Invalid("several credentials"), ..Identity::default() });
        }
        let credential = value.as_bytes().trim_ascii();
        if credential.is_empty() {
            return self.absent.clone();
        }
        if let Some(cached) = self.caches.own().lock().get(credential).filter(|cached| self.still_holds(cached)) {
            return cached.identity.clone();
        }
        // Boxed, so that the future of an ordinary request does not reserve the memory that a fetch needs.
        let cached = Box::pin(self.decode(credential)).await;
        let identity = cached.identity.clone();
        if credential.len() <= LONGEST_CACHED_TOKEN {
            self.caches.own().lock().insert(credential.into(), cached);
        }
        identity
    }

    fn still_holds(&self, cached: &CachedIdentity) -> bool {
        match (&self.verifier, &cached.period) {
            (Some(verifier), Some(period)) => verifier.is_current(period, now()),
            _ => true,
        }
    }

    async fn decode(&self, credential: &[u8]) -> CachedIdentity {
        let (scheme, token) = credential.split_at(memchr::memchr(b' ', credential).unwrap_or(0));
        let token = token.trim_ascii();
        let bears_token = [&b""[..], b"bearer", b"dpop"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
        let jwt = if bears_token { Jwt::parse(token) } else { None };
        let mut identity = match &jwt {
            Some(jwt) => jwt.identity(&self.paths),
            None => Identity { status: Validity::Opaque, ..Identity::default() },
        };
        identity.digest = digest(&SHA256, token).as_ref().try_into().ok();
        let mut period = None;
        if let (Some(verifier), Some(jwt), Validity::Unverified) = (&self.verifier, &jwt, &identity.status) {
            let assessment = verifier.assess(jwt, now()).await;
            identity.status = assessment.status;
            period = Some(assessment.period);
        }
        CachedIdentity { identity: Arc::new(identity), period }
    }
}

fn now() -> i64 {
    UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs().cast_signed())
}
