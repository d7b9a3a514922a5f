//! Finding a request's credential.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use hashlink::LruCache;
use http::header::{AUTHORIZATION, HeaderMap, HeaderName};
use parking_lot::Mutex;

use super::{Identity, Status, claims};

const CACHED_TOKENS: usize = 1024;
const LONGEST_CACHED_TOKEN: usize = 8 * 1024;

/// Reads identities from one header. A client sends the same token for minutes, so each is decoded once.
pub(crate) struct Reader {
    header: HeaderName,
    absent: Arc<Identity>,
    cache: Mutex<LruCache<Box<[u8]>, Arc<Identity>>>,
}

impl Reader {
    pub(crate) fn new(header: Option<HeaderName>) -> Self {
        let cache = Mutex::new(LruCache::new(CACHED_TOKENS));
        Self { header: header.unwrap_or(AUTHORIZATION), absent: Arc::default(), cache }
    }

    pub(crate) fn read(&self, headers: &HeaderMap) -> Arc<Identity> {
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
        if let Some(known) = self.cache.lock().get(credential) {
            return known.clone();
        }
        let identity = Arc::new(decode(credential));
        if credential.len() <= LONGEST_CACHED_TOKEN {
            self.cache.lock().insert(credential.into(), identity.clone());
        }
        identity
    }
}

fn decode(credential: &[u8]) -> Identity {
    let (scheme, token) = credential.split_at(memchr::memchr(b' ', credential).unwrap_or(0));
    let token = token.trim_ascii();
    let bears_token = [&b""[..], b"bearer", b"dpop"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    let identity = bears_token.then(|| claims::read(token)).flatten();
    Identity {
        digest: digest(&SHA256, token).as_ref().try_into().ok(),
        ..identity.unwrap_or(Identity { status: Status::Opaque, ..Identity::default() })
    }
}
