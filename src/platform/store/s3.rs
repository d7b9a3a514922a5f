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

/// Enough for a hiccup. An outage is the caller's to wait out.
const RETRY_FOR: Duration = Duration::from_secs(15);
const RETRIES: usize = 5;
/// For one request, which may carry a full segment over a slow line.
const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Bucket {
    address: Address,
    objects: PrefixStore<AmazonS3>,
    runtime: tokio::runtime::Runtime,
}

impl Bucket {
    pub fn new(address: &Address, variables: Variables<'_>) -> Result<Self, StoreError> {
        let retry = RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_FOR, ..RetryConfig::default() };
        let mut builder = with_credentials(variables)?
            .with_bucket_name(&address.bucket)
            .with_client_options(ClientOptions::new().with_timeout(TIMEOUT))
            .with_retry(retry);
        if let Some(region) = word(variables, "AWS_REGION")?.or(word(variables, "AWS_DEFAULT_REGION")?) {
            if !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
                return Err(StoreError::Variable("AWS_REGION", "write it like eu-west-1"));
            }
            builder = builder.with_region(region);
        }
        if let Some(endpoint) = word(variables, "AWS_ENDPOINT_URL_S3")?.or(word(variables, "AWS_ENDPOINT_URL")?) {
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

/// Left without keys, the library asks the cloud's metadata service for some. That takes the user's word.
fn with_credentials(variables: Variables<'_>) -> Result<AmazonS3Builder, StoreError> {
    const CHOICE: &str = "SEAMLINE_S3_CREDENTIALS";
    match variables(CHOICE).map_err(StoreError::Secret)? {
        Some(choice) if choice.eq_ignore_ascii_case("role") => return Ok(AmazonS3Builder::from_env()),
        Some(_) => return Err(StoreError::Variable(CHOICE, "write `role`, or leave it out to use keys")),
        None => {}
    }
    let keys = word(variables, "AWS_ACCESS_KEY_ID")?.zip(word(variables, "AWS_SECRET_ACCESS_KEY")?);
    let (id, secret) = keys.ok_or(StoreError::NoCredentials)?;
    let builder = AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret);
    Ok(word(variables, "AWS_SESSION_TOKEN")?.into_iter().fold(builder, AmazonS3Builder::with_token))
}

/// A setting that goes into a URL or a header, where the library would panic at a line break.
fn word(variables: Variables<'_>, name: &'static str) -> Result<Option<String>, StoreError> {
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
