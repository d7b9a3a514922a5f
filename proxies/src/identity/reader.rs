//! Finding a request's credential.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use aws_lc_rs::digest::{SHA256, digest};
use hashlink::LruCache;
use http::header::{AUTHORIZATION, HeaderMap, HeaderName};
use parking_lot::Mutex;

use super::claims::Jwt;
use super::verifier::Term;
use super::{ClaimPaths, Identity, Status, Verifier};

const CACHED_TOKENS: usize = 1024;
const LONGEST_CACHED_TOKEN: usize = 8 * 1024;

/// Reads identities from one header. A client sends the same token for minutes, so each is decoded once.
pub(crate) struct Reader {
    header: HeaderName,
    absent: Arc<Identity>,
    paths: ClaimPaths,
    verifier: Option<Arc<Verifier>>,
    cache: Mutex<LruCache<Box<[u8]>, Known>>,
}

struct Known {
    identity: Arc<Identity>,
    /// For how long its status holds. `None` if for ever.
    term: Option<Term>,
}

impl Reader {
    pub(crate) fn new(header: Option<HeaderName>, paths: ClaimPaths, verifier: Option<Arc<Verifier>>) -> Self {
        let cache = Mutex::new(LruCache::new(CACHED_TOKENS));
        Self { header: header.unwrap_or(AUTHORIZATION), absent: Arc::default(), paths, verifier, cache }
    }

    /// Waits only if the token needs a key that has to be fetched.
    pub(crate) async fn read(&self, headers: &HeaderMap) -> Arc<Identity> {
        let mut values = headers.get_all(&self.header).iter();
        let Some(value) = values.next() else { return self.absent.clone() };
        if values.any(|other| other != value) {
            // Servers differ in which of them they honour.
            return Arc::new(Identity { status: Status::Invalid("several credentials"), ..Identity::default() });
        }
        let credential = value.as_bytes().trim_ascii();
        if credential.is_empty() {
            return self.absent.clone();
        }
        if let Some(known) = self.cache.lock().get(credential).filter(|known| self.still_holds(known)) {
            return known.identity.clone();
        }
        // Boxed, so that the common request does not carry the room for a fetch.
        let known = Box::pin(self.decode(credential)).await;
        let identity = known.identity.clone();
        if credential.len() <= LONGEST_CACHED_TOKEN {
            self.cache.lock().insert(credential.into(), known);
        }
        identity
    }

    fn still_holds(&self, known: &Known) -> bool {
        self.verifier.as_ref().zip(known.term.as_ref()).is_none_or(|(verifier, term)| verifier.upholds(term, now()))
    }

    async fn decode(&self, credential: &[u8]) -> Known {
        let (scheme, token) = credential.split_at(memchr::memchr(b' ', credential).unwrap_or(0));
        let token = token.trim_ascii();
        let bears_token = [&b""[..], b"bearer", b"dpop"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
        let jwt = bears_token.then(|| Jwt::parse(token)).flatten();
        let opaque = || Identity { status: Status::Opaque, ..Identity::default() };
        let mut identity = jwt.as_ref().map_or_else(opaque, |jwt| jwt.identity(&self.paths));
        identity.digest = digest(&SHA256, token).as_ref().try_into().ok();
        let mut term = None;
        if let (Some(verifier), Some(jwt), Status::Unverified) = (&self.verifier, &jwt, &identity.status) {
            let verdict = verifier.judge(jwt, now()).await;
            (identity.status, term) = (verdict.status, Some(verdict.term));
        }
        Known { identity: Arc::new(identity), term }
    }
}

fn now() -> i64 {
    UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs().cast_signed())
}
