//! An agent that takes a task or an event by POST, and answers when it is done.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Method, Request};
use seamline_core::json::Json;
use seamline_platform::client::Client;
use seamline_recorder::config::Endpoint;

use super::{Cue, Failure, quoted, read};

pub async fn post(client: &Client, endpoint: &Endpoint, cue: &Cue<'_>) -> Result<Json, Failure> {
    let body = cue.body(endpoint)?.to_string().into();
    exchange(client, cue.request(Method::POST, &cue.url(endpoint)?, endpoint, body)?).await
}

/// The body of a successful reply.
pub async fn exchange(client: &Client, mut request: Request<Bytes>) -> Result<Json, Failure> {
    request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    let reply = client.send(request, Duration::MAX).await.map_err(|error| Failure::Agent(error.to_string()))?;
    let (status, body) = (reply.status(), read(&String::from_utf8_lossy(reply.body())));
    if status.is_success() { Ok(body) } else { Err(Failure::Agent(format!("it answered {status}: {}", quoted(&body)))) }
}
