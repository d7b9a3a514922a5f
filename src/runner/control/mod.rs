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
use seamline_recorder::sidecar::Sidecar;
use seamline_recorder::{Error, meters};
use serde::Serialize;
use serde_json::json;

use crate::EpisodeCoordinator;

const MAX_BODY: usize = 16 << 20;

type Answer = Response<Full<Bytes>>;

pub struct Control {
    pub sidecar: Arc<Sidecar>,
    pub coordinator: Arc<EpisodeCoordinator>,
    pub token: String,
    /// Good for `/v1/records` alone, so an agent may hold it.
    pub records_token: Option<String>,
}

impl Handler for Control {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Answer {
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/v1/ready") => self.readiness().await,
            (&Method::GET, "/metrics") => {
                server::reply(StatusCode::OK, "text/plain; version=0.0.4", meters::exporter().render())
            }
            _ if !self.admits(&request) => {
                let mut answer =
                    refusal(StatusCode::UNAUTHORIZED, "send `Authorization: Bearer` with SEAMLINE_CONTROL_TOKEN");
                answer.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
                answer
            }
            (&Method::POST, _) => self.post(request).await,
            _ => refusal(StatusCode::METHOD_NOT_ALLOWED, "use POST"),
        }
    }
}

impl Control {
    fn admits(&self, request: &Request<Incoming>) -> bool {
        let credential = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, given)) = credential.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return false;
        };
        let for_records = self.records_token.as_ref().filter(|_| request.uri().path() == "/v1/records");
        for_records
            .into_iter()
            .chain([&self.token])
            .any(|token| verify_slices_are_equal(token.as_bytes(), given.trim().as_bytes()).is_ok())
    }

    async fn readiness(&self) -> Answer {
        if self.sidecar.parts().await.journals().all(|journal| journal.is_writable()) {
            answer(StatusCode::OK, &json!({ "ready": true }))
        } else {
            answer(StatusCode::SERVICE_UNAVAILABLE, &json!({ "ready": false, "error": Error::Unwritable.to_string() }))
        }
    }

    async fn post(self: Arc<Self>, request: Request<Incoming>) -> Answer {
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
        Error::NoEpisode(_) => StatusCode::NOT_FOUND,
        Error::Busy | Error::PeerBusy(_) => StatusCode::LOCKED,
        Error::Peer { .. } | Error::Token(_) => StatusCode::BAD_GATEWAY,
        Error::Write(_) | Error::Unwritable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

fn answer(status: StatusCode, body: &impl Serialize) -> Answer {
    server::reply(status, "application/json", serde_json::to_vec(body).expect("answers have only text for keys"))
}

fn refusal(status: StatusCode, message: &str) -> Answer {
    answer(status, &json!({ "error": message }))
}
