//! What calls to tools and handoffs to agents have in common.

use std::time::Duration;

use axum::http::HeaderMap;
use serde::Serialize;
use serde_json::Value;

/// How often a call or a handoff is tried.
pub(crate) const TRIES: usize = 3;
/// How long one try may take.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// An entry of an agent's own trace.
#[derive(Serialize)]
pub(crate) struct Step {
    #[serde(flatten)]
    pub target: Target,
    pub args: Value,
    #[serde(flatten)]
    end: End,
}

#[derive(PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    Tool(&'static str),
    Agent(&'static str),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum End {
    Result(Value),
    Error(String),
}

/// Why a step gave nothing to go on with.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The other side said no, so nothing happened and there is no use in asking again.
    #[error("{0}")]
    Refused(String),
    /// No answer came that makes sense, so it may or may not have happened.
    #[error("{0}")]
    Unclear(String),
}

impl Step {
    pub(crate) fn new(target: Target, args: Value, answer: &Result<Value, Failure>) -> Self {
        let end = answer.as_ref().map_or_else(|why| End::Error(why.to_string()), |value| End::Result(value.clone()));
        Self { target, args, end }
    }
}

impl Failure {
    pub(crate) fn nonsense() -> Self {
        Self::Unclear("the answer made no sense".into())
    }
}

/// The headers of a request that belong on every request made for it.
pub(crate) fn context(headers: &HeaderMap) -> HeaderMap {
    let wanted = headers.iter().filter(|(name, _)| ["traceparent", "baggage"].contains(&name.as_str()));
    wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// A client that goes straight to the URL that it is given.
pub(crate) fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()
}
