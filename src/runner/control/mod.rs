//! The control API's listener: who may ask, and how errors are answered.

mod routes;

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use bytes::Bytes;
use http::header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE};
use http::uri::Authority;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use seamline_platform::server::{self, Handler};
use seamline_recorder::{Error as RecorderError, Sidecar, render_metrics};
use serde::Serialize;
use serde_json::json;

use crate::campaign::suite::Tests;
use crate::{EpisodeCoordinator, Error};

const MAX_BODY: usize = 16 << 20;

type HttpResponse = Response<Full<Bytes>>;

/// Handles the requests of the control API.
pub(crate) struct Control {
    pub sidecar: Arc<Sidecar>,
    pub coordinator: Arc<EpisodeCoordinator>,
    /// The bearer token for every path.
    pub token: String,
    /// A second token that is good only for `/v1/records`, so an agent may hold it.
    pub records_token: Option<String>,
    /// The tests of a suite, if this is the API of `seamline suite`.
    pub tests: Option<Arc<Tests>>,
}

impl Handler for Control {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> HttpResponse {
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/v1/ready") => self.readiness(),
            (&Method::GET, "/metrics") => server::reply(StatusCode::OK, "text/plain; version=0.0.4", render_metrics()),
            _ if !self.is_authorized(&request) => {
                let mut response =
                    refusal(StatusCode::UNAUTHORIZED, "send `Authorization: Bearer` with SEAMLINE_CONTROL_TOKEN");
                response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
                response
            }
            (&Method::POST, _) => self.post(request).await,
            _ => refusal(StatusCode::METHOD_NOT_ALLOWED, "use POST"),
        }
    }
}

impl Control {
    fn is_authorized(&self, request: &Request<Incoming>) -> bool {
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let Some((scheme, given)) = header.and_then(|header| header.split_once(' ')) else { return false };
        if !scheme.eq_ignore_ascii_case("bearer") {
            return false;
        }
        let is_given = |token: &str| verify_slices_are_equal(token.as_bytes(), given.trim().as_bytes()).is_ok();
        if request.uri().path() == "/v1/records" && self.records_token.as_deref().is_some_and(is_given) {
            return true;
        }
        is_given(&self.token)
    }

    fn readiness(&self) -> HttpResponse {
        if self.sidecar.is_writable() {
            json_response(StatusCode::OK, &json!({ "ready": true }))
        } else {
            json_response(
                StatusCode::SERVICE_UNAVAILABLE,
                &json!({ "ready": false, "error": RecorderError::Unwritable.to_string() }),
            )
        }
    }

    async fn post(self: Arc<Self>, request: Request<Incoming>) -> HttpResponse {
        let (head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, MAX_BODY).collect().await.map(|body| body.to_bytes()) else {
            return refusal(StatusCode::PAYLOAD_TOO_LARGE, "a body is at most 16 MiB");
        };
        let Ok(body) = str::from_utf8(&body) else { return refusal(StatusCode::BAD_REQUEST, "send JSON in UTF-8") };
        let body = if body.trim().is_empty() { "{}" } else { body };
        self.route(head.uri.path(), body).await.unwrap_or_else(|error| refusal(status_of(&error), &error.to_string()))
    }
}

fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::Request(_) => StatusCode::BAD_REQUEST,
        Error::Recorder(RecorderError::NoEpisode(_)) => StatusCode::NOT_FOUND,
        Error::Recorder(RecorderError::Busy) | Error::PeerBusy(_) => StatusCode::LOCKED,
        Error::Peer { .. } | Error::Token(_) => StatusCode::BAD_GATEWAY,
        Error::Write(_) | Error::Recorder(RecorderError::Write(_) | RecorderError::Unwritable) => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

fn json_response(status: StatusCode, body: &impl Serialize) -> HttpResponse {
    server::reply(status, "application/json", serde_json::to_vec(body).expect("answers have only text for keys"))
}

fn refusal(status: StatusCode, message: &str) -> HttpResponse {
    json_response(status, &json!({ "error": message }))
}
