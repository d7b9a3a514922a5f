//! A store that speaks S3.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::Uri;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};

use super::{Address, Store, StoreError, Variables};

/// How long a request is retried. That covers a brief failure, and the caller must wait out a longer one.
const RETRY_FOR: Duration = Duration::from_secs(15);
const RETRIES: usize = 5;
/// The time limit for one request, which may carry a full segment over a slow line.
const TIMEOUT: Duration = Duration::from_secs(300);

/// A blocking client for one bucket and prefix. It runs the asynchronous library on a runtime of its own.
pub(super) struct Bucket {
    address: Address,
    objects: PrefixStore<AmazonS3>,
    runtime: tokio::runtime::Runtime,
}

impl Bucket {
    pub(super) fn new(address: &Address, variables: Variables<'_>) -> Result<Self, StoreError> {
        let retry = RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_FOR, ..RetryConfig::default() };
        let mut builder = with_credentials(variables)?
            .with_bucket_name(&address.bucket)
            .with_client_options(ClientOptions::new().with_timeout(TIMEOUT))
            .with_retry(retry);
        if let Some(region) =
            ascii_variable(variables, "AWS_REGION")?.or(ascii_variable(variables, "AWS_DEFAULT_REGION")?)
        {
            if !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
                return Err(StoreError::Variable("AWS_REGION", "write it like eu-west-1"));
            }
            builder = builder.with_region(region);
        }
        if let Some(endpoint) =
            ascii_variable(variables, "AWS_ENDPOINT_URL_S3")?.or(ascii_variable(variables, "AWS_ENDPOINT_URL")?)
        {
            builder = match endpoint.parse::<Uri>().ok().as_ref().and_then(Uri::scheme_str) {
                Some(scheme @ ("http" | "https")) => builder.with_allow_http(scheme == "http").with_endpoint(endpoint),
                _ => return Err(StoreError::Variable("AWS_ENDPOINT_URL", "write it like https://store.example:9000")),
            };
        }
        let prefix = Path::parse(&address.prefix).map_err(|error| failure(address, error))?;
        let objects = PrefixStore::new(builder.build().map_err(|error| failure(address, error))?, prefix);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self { address: address.clone(), objects, runtime: runtime.map_err(|error| failure(address, error))? })
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T, StoreError> {
        self.runtime.block_on(request).map_err(|error| failure(&self.address, error))
    }
}

impl Store for Bucket {
    fn list(&self, folder: &str) -> Result<BTreeMap<String, u64>, StoreError> {
        self.wait(async {
            let objects = self.objects.list(Some(&Path::parse(folder)?));
            objects.map_ok(|object| (object.location.into(), object.size)).try_collect().await
        })
    }

    fn get(&self, key: &str) -> Result<Bytes, StoreError> {
        self.wait(async { self.objects.get(&Path::parse(key)?).await?.bytes().await })
    }

    fn put(&self, key: &str, content: Bytes) -> Result<(), StoreError> {
        self.wait(async { self.objects.put(&Path::parse(key)?, content.into()).await.map(drop) })
    }
}

/// A builder with the user's credentials.
///
/// Without keys the library would ask the cloud's metadata service for some. That is allowed only if the user chose `role`.
fn with_credentials(variables: Variables<'_>) -> Result<AmazonS3Builder, StoreError> {
    const CHOICE: &str = "SEAMLINE_S3_CREDENTIALS";
    match variables(CHOICE).map_err(StoreError::Secret)? {
        Some(choice) if choice.eq_ignore_ascii_case("role") => return Ok(AmazonS3Builder::from_env()),
        Some(_) => return Err(StoreError::Variable(CHOICE, "write `role`, or leave it out to use keys")),
        None => {}
    }
    let id = ascii_variable(variables, "AWS_ACCESS_KEY_ID")?;
    let secret = ascii_variable(variables, "AWS_SECRET_ACCESS_KEY")?;
    let (Some(id), Some(secret)) = (id, secret) else { return Err(StoreError::NoCredentials) };
    let mut builder = AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret);
    if let Some(token) = ascii_variable(variables, "AWS_SESSION_TOKEN")? {
        builder = builder.with_token(token);
    }
    Ok(builder)
}

/// Reads a variable that goes into a URL or a header. It must be visible ASCII, as the library panics at a line break.
fn ascii_variable(variables: Variables<'_>, name: &'static str) -> Result<Option<String>, StoreError> {
    match variables(name).map_err(StoreError::Secret)? {
        Some(value) if !value.chars().all(|c| c.is_ascii_graphic()) => {
            Err(StoreError::Variable(name, "give one line of ASCII, with no spaces"))
        }
        value => Ok(value),
    }
}

fn failure(address: &Address, error: impl ToString) -> StoreError {
    StoreError::Request { address: address.clone(), why: format!("{:.500}", error.to_string().replace('\n', " ")) }
}
