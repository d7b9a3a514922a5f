//! Who a call was made for, as its token tells it.

mod claims;
mod reader;

pub(crate) use reader::Reader;

/// The claims of a token in one shape, whichever provider issued it. It never holds the token.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// How far the token could be read and trusted.
    pub status: Status,
    /// The party acted for.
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
pub enum Status {
    /// A JWT whose signature nobody was asked to check.
    Unverified,
    /// It has the form of a JWT but cannot be accepted, for this reason.
    Invalid(&'static str),
    /// A credential that is not a readable JWT.
    Opaque,
    /// The request had no credential.
    #[default]
    Absent,
}
