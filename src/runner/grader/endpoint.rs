//! Where a grader's requests go, and how they carry the key.

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, Uri};
use seamline_recorder::config::Grader;

const COMPLETIONS_PATH: &str = "/chat/completions";
const AZURE_DOMAINS: [&str; 4] = [".azure.com", ".azure.us", ".azure.cn", ".azure-api.net"];
/// Hiding anything shorter would garble a message and protect nothing.
const MIN_SECRET_BYTES: usize = 4;
const HIDDEN: &str = "[key]";

const BAD_URL: &str = "`grader.url` is not an http or https URL; write it like http://127.0.0.1:11434/v1";
const BAD_KEY: &str = "`grader.api_key` has a character that a header cannot hold; look for a line break in it";

pub(super) struct Endpoint {
    url: Uri,
    headers: HeaderMap,
    /// The key, and the values in the URL's query, where some gateways take their key.
    secrets: Vec<String>,
}

impl Endpoint {
    pub(super) fn new(grader: &Grader) -> Result<Self, &'static str> {
        let url = completions_url(&grader.url).ok_or(BAD_URL)?;
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut secrets = Vec::new();

        let key = grader.api_key.as_deref().unwrap_or_default().trim();
        if !key.is_empty() {
            headers.insert(AUTHORIZATION, sensitive(&format!("Bearer {key}"))?);
            // Azure takes a key in a header of its own, and an Entra token, which is a JWT, only as a bearer token.
            if is_azure(&url) && !key.starts_with("eyJ") {
                headers.insert("api-key", sensitive(key)?);
            }
            secrets.push(key.to_owned());
        }
        for parameter in url.query().unwrap_or_default().split('&') {
            if let Some((name, value)) = parameter.split_once('=')
                && name != "api-version"
            {
                secrets.push(value.to_owned());
                secrets.push(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned());
            }
        }
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        Ok(Self { url, headers, secrets })
    }

    pub(super) fn request(&self, body: String) -> Request<Bytes> {
        let mut request = Request::new(Bytes::from(body));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.url.clone();
        *request.headers_mut() = self.headers.clone();
        request
    }

    /// `text` on one line, without the key.
    pub(crate) fn without_secrets(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = text.replace(secret, HIDDEN);
        }
        let mut words = Vec::new();
        for word in text.split_whitespace() {
            // Providers repeat both ends of a wrong key, with stars between them.
            words.push(if word.contains("****") { HIDDEN } else { word });
        }
        words.join(" ")
    }
}

/// The path goes before the query, and is added only if it is not there.
fn completions_url(written: &str) -> Option<Uri> {
    let base: Uri = written.trim().parse().ok()?;
    let scheme = base.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let path = base.path().trim_end_matches('/');
    let path = path.strip_suffix(COMPLETIONS_PATH).unwrap_or(path);
    let mut url = format!("{scheme}://{}{path}{COMPLETIONS_PATH}", base.authority()?);
    if let Some(query) = base.query() {
        url.push('?');
        url.push_str(query);
    }
    url.parse().ok()
}

fn is_azure(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().to_ascii_lowercase();
    AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain))
        || url.path().contains("/openai/deployments/")
        || url.query().is_some_and(|query| query.contains("api-version="))
}

fn sensitive(value: &str) -> Result<HeaderValue, &'static str> {
    let mut value = HeaderValue::from_str(value).map_err(|_| BAD_KEY)?;
    value.set_sensitive(true);
    Ok(value)
}
