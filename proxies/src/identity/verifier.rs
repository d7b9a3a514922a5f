//! Checks a token against the configured keys, issuer, audience and algorithms.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::RwLock;
use seamline_platform::client::Client;
use serde_json::Value;

use super::algorithm::Algorithm;
use super::claims::{self, Jwt};
use super::keys::{KeySet, Keys, Signature};
use super::remote::PublishedKeys;
use super::{Error, Validity};

/// How often published keys are fetched, so that a withdrawn one stops counting.
const REFRESH: Duration = Duration::from_secs(300);
/// How long a failed signature check is cached. It is short, as the issuer may be about to publish the key.
const PROVISIONAL_SECONDS: i64 = 5;

/// Checks tokens for any number of relays. Its keys can change while they run.
pub struct Verifier {
    policy: Policy,
    algorithms: Vec<Algorithm>,
    keys: RwLock<KeySet>,
    /// Counts changes of the keys, each of which makes all earlier assessments stale.
    generation: AtomicU64,
    remote: Option<PublishedKeys>,
}

/// What a token must say, besides having a good signature and an expiry.
#[derive(Debug, Clone)]
pub struct Policy {
    /// The `iss` that a token must have.
    pub issuer: Option<String>,
    /// A token's `aud` must hold one of these, unless there are none.
    pub audience: Vec<String>,
    /// The algorithms that a token may use, such as `RS256`. With none, any that suits the key.
    pub algorithms: Vec<String>,
    /// How far the issuer's clock may be from ours.
    pub leeway: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self { issuer: None, audience: Vec::new(), algorithms: Vec::new(), leeway: Duration::from_secs(5) }
    }
}

/// A token's status, and for how long that may be cached.
pub(super) struct Assessment {
    pub(super) status: Validity,
    pub(super) period: ValidPeriod,
}

/// When an assessment holds: within these seconds since the Unix epoch, and while the keys stay the same.
pub(super) struct ValidPeriod {
    generation: u64,
    seconds: Range<i64>,
}

impl Verifier {
    /// A verifier with keys that are given, not fetched.
    pub fn new(policy: Policy, keys: Keys<'_>) -> Result<Arc<Self>, Error> {
        Self::with(policy, KeySet::new(keys)?, None)
    }

    /// A verifier that fetches a key set now, every few minutes, and when a token needs a key that it lacks.
    ///
    /// An issuer that cannot be reached is no error: tokens are unverified until it can. See [`problem`](Self::problem).
    pub async fn fetching(policy: Policy, url: &str, client: Client) -> Result<Arc<Self>, Error> {
        let verifier = Self::with(policy, KeySet::default(), Some(PublishedKeys::new(url, client)?))?;
        verifier.refresh().await;
        tokio::spawn(keep_fresh(Arc::downgrade(&verifier)));
        Ok(verifier)
    }

    /// Checks all later tokens against `keys`. After an error the old ones stay.
    pub fn replace_keys(&self, keys: Keys<'_>) -> Result<(), Error> {
        let keys = KeySet::new(keys)?;
        *self.keys.write() = keys;
        self.generation.fetch_add(1, Ordering::Release);
        Ok(())
    }

    /// Why the last fetch of the keys failed, if it did.
    pub fn problem(&self) -> Option<Error> {
        self.remote.as_ref()?.problem.lock().clone()
    }

    fn with(policy: Policy, keys: KeySet, remote: Option<PublishedKeys>) -> Result<Arc<Self>, Error> {
        let parse = |name: &String| {
            let canonical = name.to_ascii_uppercase().replace("EDDSA", "EdDSA");
            Algorithm::named(&canonical).ok_or_else(|| Error::Algorithm(name.clone()))
        };
        let algorithms = policy.algorithms.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Arc::new(Self { policy, algorithms, keys: keys.into(), generation: AtomicU64::new(0), remote }))
    }

    /// Whether an assessment that was made for `period` still holds at `now`.
    pub(super) fn is_current(&self, period: &ValidPeriod, now: i64) -> bool {
        period.seconds.contains(&now) && period.generation == self.generation.load(Ordering::Acquire)
    }

    /// The status of `token` for a call made at `now`, in seconds since the Unix epoch.
    pub(super) async fn assess(&self, token: &Jwt<'_>, now: i64) -> Assessment {
        let generation = self.generation.load(Ordering::Acquire);
        let (status, seconds) = match self.check_claims(token) {
            Err(reason) => (Validity::Invalid(reason), i64::MIN..i64::MAX),
            Ok((_, life)) if now >= life.end => (Validity::Invalid("expired"), life.end..i64::MAX),
            Ok((_, life)) if now < life.start => {
                (Validity::Invalid("not yet valid"), i64::MIN..life.start.min(life.end))
            }
            Ok((algorithm, life)) => match self.check_signature(token, algorithm).await {
                Validity::Verified => (Validity::Verified, life),
                not_verified => (not_verified, now..life.end.min(now + PROVISIONAL_SECONDS)),
            },
        };
        Assessment { status, period: ValidPeriod { generation, seconds } }
    }

    /// Makes the checks that need neither a key nor the clock, and gives the token's algorithm and lifetime.
    fn check_claims(&self, Jwt { header, claims, .. }: &Jwt<'_>) -> Result<(Algorithm, Range<i64>), &'static str> {
        let algorithm = header["alg"].as_str().and_then(Algorithm::named);
        let algorithm = algorithm.filter(|used| self.algorithms.is_empty() || self.algorithms.contains(used));
        let algorithm = algorithm.ok_or("algorithm not allowed")?;
        let Policy { issuer, audience, leeway, .. } = &self.policy;
        if !header["crit"].is_null() {
            return Err("unknown critical header");
        }
        if issuer.as_deref().is_some_and(|issuer| claims["iss"] != issuer) {
            return Err("wrong issuer");
        }
        if !audience.is_empty() && !claims::list([&claims["aud"]]).iter().any(|named| audience.contains(named)) {
            return Err("wrong audience");
        }
        let moved = |claim: &Value, by: f64| claim.as_f64().map(|seconds| (seconds + by) as i64);
        let end = moved(&claims["exp"], leeway.as_secs_f64()).ok_or("no expiry")?;
        let start = match &claims["nbf"] {
            Value::Null => i64::MIN,
            start => moved(start, -leeway.as_secs_f64()).ok_or("unreadable start time")?,
        };
        Ok((algorithm, start..end))
    }

    async fn check_signature(&self, token: &Jwt<'_>, algorithm: Algorithm) -> Validity {
        let id = token.header["kid"].as_str();
        let check = || self.keys.read().check(id, algorithm, token.signed, token.signature);
        if check() == Signature::Good {
            return Validity::Verified;
        }
        // Some issuers give a new key the id of the old one, so even a bad signature is worth a fetch.
        let has_fresh_keys = self.refresh().await;
        match check() {
            Signature::Good => Validity::Verified,
            Signature::Unknown if !has_fresh_keys => Validity::Unverified,
            Signature::Unknown if id.is_some() && self.keys.read().has_ids() => Validity::Invalid("unknown key"),
            Signature::Unknown | Signature::Bad => Validity::Invalid("bad signature"),
        }
    }

    /// Fetches the keys if they are published at a URL. Returns whether they are up to date.
    async fn refresh(&self) -> bool {
        let Some(remote) = &self.remote else { return true };
        remote.refresh(|text| self.replace_keys(Keys::Jwks(text))).await
    }
}

async fn keep_fresh(verifier: Weak<Verifier>) {
    loop {
        tokio::time::sleep(REFRESH).await;
        let Some(verifier) = verifier.upgrade() else { return };
        verifier.refresh().await;
    }
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{EncodingKey, Header, encode};
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn an_assessment_lapses_at_the_second_that_would_change_it() {
        let verifier = Verifier::new(Policy::default(), Keys::Secret(b"k")).unwrap();
        let key = EncodingKey::from_secret(b"k").unwrap();
        let token = encode(&Header::default(), &json!({"nbf": 100, "exp": 200}), &key).unwrap();
        let token = Jwt::parse(token.as_bytes()).unwrap();
        for (first, last, status) in [
            (0, 94, Validity::Invalid("not yet valid")),
            (95, 204, Validity::Verified),
            (205, 999, Validity::Invalid("expired")),
        ] {
            let assessment = verifier.assess(&token, first).await;
            assert_eq!(assessment.status, status);
            assert!(verifier.is_current(&assessment.period, last));
            assert_eq!(verifier.is_current(&assessment.period, last + 1), last == 999);
        }
    }
}
