//! An agent that takes a task or an event by POST, and answers when it is done.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Method, Request};
use seamline_core::json::Json;
use seamline_platform::client::Client;
use seamline_recorder::config::Endpoint;

use super::{Failure, TurnInput, quoted, read_reply};

pub(super) async fn post(client: &Client, endpoint: &Endpoint, input: &TurnInput<'_>) -> Result<Json, Failure> {
    let body = input.body(endpoint)?.to_string().into();
    exchange(client, input.request(Method::POST, &input.url(endpoint)?, endpoint, body)?).await
}

/// Sends `request`, and returns the reply's body. A status other than success is the agent's failure.
pub(super) async fn exchange(client: &Client, mut request: Request<Bytes>) -> Result<Json, Failure> {
    request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    let reply = client.send(request, Duration::MAX).await.map_err(|error| Failure::Agent(error.to_string()))?;
    let status = reply.status();
    let body = read_reply(&String::from_utf8_lossy(reply.body()));
    if status.is_success() { Ok(body) } else { Err(Failure::Agent(format!("it answered {status}: {}", quoted(&body)))) }
}
