//! The object storage that evidence is shipped to and fetched from.

#[cfg(feature = "s3")]
mod s3;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use serde::Deserialize;

const SCHEME: &str = "s3://";

/// The objects below one [`Address`], with keys relative to it. Every call blocks, and retries for some seconds.
pub trait Store: Send + Sync {
    /// The size of each object below `folder`, which may be empty, by its key.
    fn list(&self, folder: &str) -> Result<BTreeMap<String, u64>, StoreError>;
    /// The content of an object.
    fn get(&self, key: &str) -> Result<Bytes, StoreError>;
    /// Stores an object, whole or not at all.
    fn put(&self, key: &str, content: Bytes) -> Result<(), StoreError>;
}

/// Gives the value of a variable such as `AWS_REGION`, or says why the file that holds it cannot be read.
pub type Variables<'a> = &'a dyn Fn(&str) -> Result<Option<String>, String>;

/// Where a store is, written as `s3://bucket/prefix`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Address {
    bucket: String,
    prefix: String,
}

/// Why a store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The program was built without the `s3` feature.
    #[error("this seamline was built without s3:// storage; use the image, or build with `--features s3`")]
    NotBuilt,
    /// Neither keys nor a role were given.
    #[error(
        "there are no credentials for s3:// storage; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
         or SEAMLINE_S3_CREDENTIALS=role to use the role of this pod, task or instance"
    )]
    NoCredentials,
    /// A variable has an unusable value. The fields are its name, and advice on what to write.
    #[error("{0} cannot be used; {1}")]
    Variable(&'static str, &'static str),
    /// A secret's file could not be read.
    #[error("{0}")]
    Secret(String),
    /// The store did not answer, or refused.
    #[error("{address}: {why}; check that the bucket exists, the credentials, AWS_REGION and AWS_ENDPOINT_URL")]
    Request {
        /// The store.
        address: Address,
        /// What happened.
        why: String,
    },
}

impl Address {
    /// Opens the store at this address. No request is made yet.
    #[cfg(feature = "s3")]
    pub fn open(&self, variables: Variables<'_>) -> Result<Box<dyn Store>, StoreError> {
        Ok(Box::new(s3::Bucket::new(self, variables)?))
    }

    /// Always fails, with a message that says how to get a build with stores.
    #[cfg(not(feature = "s3"))]
    pub fn open(&self, _: Variables<'_>) -> Result<Box<dyn Store>, StoreError> {
        Err(StoreError::NotBuilt)
    }
}

/// What follows `s3://` in `text`, which may have it in either case. `None` if `text` does not start with it.
pub fn after_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_at_checked(SCHEME.len())?;
    if scheme.eq_ignore_ascii_case(SCHEME) { Some(rest) } else { None }
}

/// Whether `key` is a path that stays below the folder that it is joined to.
pub fn is_plain(key: &str) -> bool {
    key.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(char::is_control))
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let path = after_scheme(text.trim()).unwrap_or_default().trim_end_matches('/');
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        let is_valid = is_plain(path) && bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        if !is_valid {
            return Err("write a bucket and a prefix, like s3://evidence/nightly");
        }
        Ok(Self { bucket: bucket.to_owned(), prefix: prefix.to_owned() })
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.bucket, self.prefix)
    }
}
