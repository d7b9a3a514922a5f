//! The client for a mesh's `grader`. Rubrics, `calibrate` and `annotate` all ask through it.

mod completion;
mod endpoint;
mod retry;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};
use seamline_evidence::mask::Masker;
use seamline_platform::client::{self, Client};
use seamline_recorder::ValidatedConfig;
use seamline_recorder::config::Grader;
use serde_json::json;

pub(crate) use self::completion::Completion;
use self::endpoint::Endpoint;
use self::retry::{Next, Retries};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// How much of an endpoint's or a model's own words an error repeats.
const MAX_EXCERPT_CHARS: usize = 300;

/// A model behind an OpenAI-compatible API.
pub struct GraderClient<'a> {
    model: &'a str,
    endpoint: Endpoint,
    timeout: Duration,
    http: Client,
    masker: &'a Masker,
    /// Reasoning models take only their default temperature, and nothing but a refusal tells which they are.
    refuses_temperature: AtomicBool,
}

/// Why a grader gave no answer. The text is masked, and never holds the key or the URL.
#[derive(Debug, Clone, thiserror::Error)]
pub enum GraderError {
    /// The endpoint refused this one request, for its length perhaps, and may take another.
    #[error("{0}")]
    Request(String),
    /// The endpoint cannot be used, whatever it is asked.
    #[error("{0}")]
    Endpoint(String),
}

/// The model that answers rubrics and reads replies.
pub fn configured_grader(validated: &ValidatedConfig) -> Result<&Grader, GraderError> {
    let missing = || GraderError::Endpoint("the mesh has no `grader`; add one to seamline.yaml".to_owned());
    validated.config.grader.as_ref().ok_or_else(missing)
}

impl<'a> GraderClient<'a> {
    /// A client for `grader`. `masker` masks whatever the endpoint says in an error.
    pub fn new(grader: &'a Grader, masker: &'a Masker) -> Result<Self, GraderError> {
        let endpoint = Endpoint::new(grader).map_err(|why| GraderError::Endpoint(why.to_owned()))?;
        Ok(Self {
            model: &grader.model,
            endpoint,
            timeout: grader.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0),
            http: Client::new(None).map_err(unreachable)?,
            masker,
            refuses_temperature: AtomicBool::new(false),
        })
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        self.model
    }

    /// Asks the model about `data`, and tries again while the endpoint is busy. Both texts must have been masked.
    pub(crate) async fn ask(&self, instructions: &str, data: &str) -> Result<Completion, GraderError> {
        let mut retries = Retries::default();
        loop {
            let with_temperature = !self.refuses_temperature.load(Ordering::Relaxed);
            let response = self.send(instructions, data, with_temperature).await?;
            let status = response.status();
            if status.is_success() {
                return Completion::read(response.body()).ok_or_else(|| self.not_a_completion(&response));
            }
            if is_about_the_request(status) {
                if with_temperature && String::from_utf8_lossy(response.body()).to_lowercase().contains("temperature") {
                    self.refuses_temperature.store(true, Ordering::Relaxed);
                    continue;
                }
                return Err(GraderError::Request(self.refusal(&response)));
            }
            let remedy = match retries.after(status, response.headers()) {
                Next::Wait(pause) => {
                    tokio::time::sleep(pause).await;
                    continue;
                }
                Next::OutOfTries(tries) => format!("it was tried {tries} times, so try again later"),
                Next::TooLong(pause) => format!("it asks for a wait of {}s, so try again then", pause.as_secs()),
                Next::Final => remedy_for(status).to_owned(),
            };
            return Err(GraderError::Endpoint(format!("{}; {remedy}", self.refusal(&response))));
        }
    }

    /// Makes words that came from the endpoint fit to be stored and printed: short, masked and without the key.
    pub fn excerpt(&self, text: &str) -> String {
        let without_secrets = self.endpoint.without_secrets(text);
        let masked = self.masker.text(&without_secrets);
        seamline_core::text::shortened(&masked, MAX_EXCERPT_CHARS)
    }

    async fn send(
        &self,
        instructions: &str,
        data: &str,
        with_temperature: bool,
    ) -> Result<Response<Bytes>, GraderError> {
        let mut body = json!({
            "model": self.model,
            "messages": [{ "role": "system", "content": instructions }, { "role": "user", "content": data }],
        });
        if with_temperature {
            body["temperature"] = json!(0);
        }
        self.http.send(self.endpoint.request(body.to_string()), self.timeout).await.map_err(unreachable)
    }

    fn refusal(&self, response: &Response<Bytes>) -> String {
        let status = response.status();
        match completion::error_message(response.body()) {
            Some(message) => format!("the grader answered {status}: \"{}\"", self.excerpt(&message)),
            None => format!("the grader answered {status}"),
        }
    }

    fn not_a_completion(&self, response: &Response<Bytes>) -> GraderError {
        let remedy = "that is no chat completion, so check that `grader.url` is an OpenAI-compatible API";
        GraderError::Endpoint(format!("{}; {remedy}", self.refusal(response)))
    }
}

fn is_about_the_request(status: StatusCode) -> bool {
    matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY)
}

fn remedy_for(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "check `grader.api_key`",
        _ if status.is_redirection() => "redirects are not followed, so give the final address as `grader.url`",
        _ => "check `grader.url` and `grader.model`",
    }
}

fn unreachable(error: client::Error) -> GraderError {
    GraderError::Endpoint(match error {
        client::Error::Timeout(_) => format!("the grader is too slow: {error}; raise `grader.timeout`"),
        client::Error::Failed(_) => format!("the grader cannot be reached: {error}; check `grader.url`"),
    })
}
