//! Reads from a request's head who sent it, and which episode they labelled it with.

use std::borrow::Cow;
use std::sync::Arc;

use http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use crate::identity::Identity;
use crate::json;
use crate::observer::{Context, Labels};

/// The query parameter that labels traffic.
pub(crate) const EPISODE_PARAMETER: &str = "seamline_episode";

/// The owned form of a [`Context`], for calls that outlive the request which began them.
#[derive(Clone, Default)]
pub struct Caller {
    identity: Option<Arc<Identity>>,
    // The three episode labels, as in `Labels`.
    header: Option<String>,
    query: Option<String>,
    baggage: Option<String>,
    traceparent: Option<String>,
    pub(crate) session: Option<String>,
}

impl Caller {
    /// `in_path` is the episode label that the engine took out of the path, if there was one.
    pub(crate) fn new(request: &Parts, in_path: Option<&str>, identity: Arc<Identity>) -> Self {
        let mut caller = Self { identity: Some(identity), ..Self::default() };
        // One pass over a few headers is cheaper than hashing three names that are seldom there.
        for (name, value) in &request.headers {
            let text = || String::from_utf8_lossy(value.as_bytes());
            match name.as_str() {
                "seamline-episode" => caller.header = Some(text().into_owned()),
                "traceparent" => caller.traceparent = Some(text().into_owned()),
                "baggage" if caller.baggage.is_none() => caller.baggage = episode_in(&text()).map(Cow::into_owned),
                _ => {}
            }
        }
        caller.query = episode_in_query(request.uri.query().unwrap_or_default()).or_else(|| in_path.map(str::to_owned));
        caller
    }

    /// Takes from `other` the labels that this caller lacks.
    pub(crate) fn inherit_labels(&mut self, other: &Self) {
        self.header = self.header.take().or_else(|| other.header.clone());
        self.query = self.query.take().or_else(|| other.query.clone());
        self.baggage = self.baggage.take().or_else(|| other.baggage.clone());
    }

    /// Takes the trace and the label in a JSON-RPC message's `_meta`, which outrank those of the headers.
    pub(crate) fn heed_meta(&mut self, meta: Option<&RawValue>) {
        let [traceparent, baggage] = json::fields(meta, ["traceparent", "baggage"]).map(json::string);
        self.traceparent = traceparent.map(Cow::into_owned).or(self.traceparent.take());
        self.baggage = baggage.as_deref().and_then(episode_in).map(Cow::into_owned).or(self.baggage.take());
    }

    pub(crate) fn context(&self) -> Context<'_> {
        Context {
            identity: self.identity.as_deref(),
            labels: Labels {
                header: self.header.as_deref(),
                query: self.query.as_deref(),
                baggage: self.baggage.as_deref(),
            },
            traceparent: self.traceparent.as_deref(),
            session: self.session.as_deref(),
        }
    }
}

/// The value of the first `seamline_episode` parameter in a URL's query.
pub(crate) fn episode_in_query(query: &str) -> Option<String> {
    let (_, episode) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == EPISODE_PARAMETER)?;
    Some(episode.into_owned())
}

/// The `seamline.episode` member of a W3C baggage list.
pub(crate) fn episode_in(baggage: &str) -> Option<Cow<'_, str>> {
    baggage
        .split(',')
        .filter_map(|member| member.split(';').next()?.split_once('='))
        .find(|(key, _)| key.trim() == "seamline.episode")
        .map(|(_, value)| percent_decode_str(value.trim()).decode_utf8_lossy())
}
