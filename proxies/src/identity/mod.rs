//! Reads from a request's bearer token whom a call was made for, and checks the token if the relay has keys.
//!
//! The result is only recorded. A request with a bad token is forwarded like any other.

mod algorithm;
mod claims;
mod keys;
mod reader;
mod remote;
mod verifier;

pub use self::keys::Keys;
pub(crate) use self::reader::Reader;
pub use self::verifier::{Policy, Verifier};

/// The claims of a token in one shape, whichever provider issued it. It never holds the token.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// How far the token could be read and trusted.
    pub status: Validity,
    /// The user or service that the call was made for.
    pub subject: Option<String>,
    /// Who issued the token.
    pub issuer: Option<String>,
    /// The application that obtained the token.
    pub client: Option<String>,
    /// The `act` chain, the current actor first.
    pub actors: Vec<String>,
    /// Whom the token is meant for.
    pub audience: Vec<String>,
    /// OAuth scopes.
    pub scopes: Vec<String>,
    /// Roles and groups.
    pub roles: Vec<String>,
    /// The `permissions` claim.
    pub permissions: Vec<String>,
    /// Expiry, in seconds since the Unix epoch.
    pub expires: Option<i64>,
    /// SHA-256 of the token, which shows when one token is passed from hop to hop.
    pub digest: Option<[u8; 32]>,
}

/// How far a token could be read and trusted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Validity {
    /// A JWT that passed every check at the time of the call.
    Verified,
    /// A JWT whose signature nobody was asked to check, or whose issuer's keys could not be fetched.
    Unverified,
    /// A credential that has the form of a JWT but cannot be accepted, for this reason.
    Invalid(&'static str),
    /// A credential that is not a readable JWT.
    Opaque,
    /// The request had no credential.
    #[default]
    Absent,
}

/// Where an issuer keeps claims, if not in the usual places. A path is a claim's name, or names joined by dots.
#[derive(Debug, Clone, Default)]
pub struct ClaimPaths {
    /// The claim that gives [`Identity::subject`].
    pub subject: Option<String>,
    /// The claim that gives [`Identity::permissions`]: an array, or words with spaces between them.
    pub permissions: Option<String>,
}

/// Why keys or a policy cannot be used. No message quotes a key or a URL.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The secret has no bytes.
    #[error("the shared secret is empty; give the one that the issuer signs with")]
    EmptySecret,
    /// A PEM key was given as a secret.
    #[error("the shared secret is a PEM key; give it as a public key instead")]
    PemAsSecret,
    /// The PEM does not hold a public key.
    #[error("the key is not an RSA, ECDSA or Ed25519 public key; give PEM that starts with -----BEGIN PUBLIC KEY-----")]
    Pem,
    /// The key set is not valid JSON. The error is on this line.
    #[error("the key set is not valid JSON at line {0}; give what the issuer serves at its jwks_uri")]
    Jwks(usize),
    /// The key set has nothing to verify with.
    #[error("the key set holds no usable signing key; give what the issuer serves at its jwks_uri")]
    NoSigningKey,
    /// An algorithm is not known.
    #[error("`{0}` is not a supported algorithm; use HS, RS, PS or ES with 256, 384 or 512, or EdDSA")]
    Algorithm(String),
    /// The key set's URL is unusable.
    #[error("the key set's URL is not valid; write it like https://id.example/.well-known/jwks.json")]
    Url,
    /// The key set could not be fetched.
    #[error("cannot fetch the key set: {0}; tokens are recorded as unverified until it can be")]
    Fetch(String),
}
