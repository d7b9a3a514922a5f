//! One input of an episode, and the `{{placeholders}}` that it fills.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::{HeaderName, HeaderValue};
use http::{Method, Request};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seamline_catalog::FaultRule;
use seamline_catalog::document::suggest;
use seamline_core::json::Json;
use seamline_recorder::config::Endpoint;

use super::Failure;
use crate::Ticket;

pub struct Cue<'a> {
    pub ticket: &'a Ticket,
    pub scenario: &'a str,
    pub faults: &'a [FaultRule],
    /// From 0.
    pub turn: usize,
    pub input: &'a Json,
}

impl Cue<'_> {
    /// A request to the agent with the episode's headers and the endpoint's own.
    pub fn request(
        &self,
        method: Method,
        url: &str,
        endpoint: &Endpoint,
        body: Bytes,
    ) -> Result<Request<Bytes>, Failure> {
        let request = Request::builder().method(method).uri(url).body(body);
        let mut request = request.map_err(|_| {
            Failure::Setup("the agent's `url` is not valid; write it like http://127.0.0.1:8000/tasks".into())
        })?;
        let own = endpoint.headers.iter().map(|(name, value)| Ok((name, self.fill(value, |_, text| text.into())?)));
        for header in self.ticket.headers.iter().map(|(name, value)| Ok((name, value.clone()))).chain(own) {
            let (name, value) = header?;
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| {
                Failure::Setup(format!("the agent's header `{name}` cannot be sent; keep it to one line"))
            })?;
            request.headers_mut().insert(name, value);
        }
        Ok(request)
    }

    /// A relay's URL stands as it is at the start. Anywhere else a value is one part of the URL.
    pub fn url(&self, endpoint: &Endpoint) -> Result<String, Failure> {
        let encode = |at: usize, text: &str| {
            if at == 0 { text.to_owned() } else { utf8_percent_encode(text, NON_ALPHANUMERIC).to_string() }
        };
        self.fill(&endpoint.url, |at, text| encode(at, text).into())
    }

    pub fn body(&self, endpoint: &Endpoint) -> Result<Json, Failure> {
        match (&endpoint.body, self.input) {
            (Some(template), _) => self.render(template),
            (None, Json::Object(_)) => Ok(self.input.clone()),
            (None, input) => Ok(Json::object([("input", input.clone())])),
        }
    }

    /// A string that is one placeholder and no more becomes its value, of whatever type.
    fn render(&self, template: &Json) -> Result<Json, Failure> {
        Ok(match template {
            Json::String(text) => match text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")) {
                Some(name) if !name.contains('{') => self.value(name)?,
                _ => Json::String(self.fill(text, |_, text| text.into())?),
            },
            Json::Array(items) => Json::Array(items.iter().map(|item| self.render(item)).collect::<Result<_, _>>()?),
            Json::Object(members) => Json::Object(
                members.iter().map(|(key, value)| Ok((key.clone(), self.render(value)?))).collect::<Result<_, _>>()?,
            ),
            other => other.clone(),
        })
    }

    /// One pass, so that braces in an input stay text.
    fn fill(&self, template: &str, escape: impl Fn(usize, &str) -> Cow<'_, str>) -> Result<String, Failure> {
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, (name, after))) =
            rest.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
        {
            filled += before;
            filled += &escape(filled.len(), &self.value(name)?.to_text());
            rest = after;
        }
        Ok(filled + rest)
    }

    fn value(&self, name: &str) -> Result<Json, Failure> {
        let Ticket { id, urls, headers, token } = self.ticket;
        let object = |map: &std::collections::BTreeMap<String, String>| {
            Json::object(map.iter().map(|(key, text)| (&**key, text.as_str().into())))
        };
        let known = Json::object([
            ("input", self.input.clone()),
            ("episode", id.as_str().into()),
            ("scenario", self.scenario.into()),
            ("token", token.as_deref().unwrap_or_default().into()),
            ("urls", object(urls)),
            ("headers", object(headers)),
        ]);
        let step = |within: &Json, key: &str| {
            let hint = || suggest(key, within.members().map(|(key, _)| key));
            within
                .get(key)
                .cloned()
                .ok_or_else(|| Failure::Setup(format!("the agent's `{{{{{name}}}}}` names nothing; {}", hint())))
        };
        name.trim().splitn(2, '.').try_fold(known, |within, key| step(&within, key))
    }
}
