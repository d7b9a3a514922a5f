//! The input of one turn, and how it fills the `{{placeholders}}` in an endpoint's URL, headers and body.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::header::{HeaderName, HeaderValue};
use http::{Method, Request};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seamline_catalog::document::suggest;
use seamline_core::json::Json;
use seamline_recorder::config::Endpoint;

use super::Failure;
use crate::Ticket;

/// What the agent is given in one turn, and the episode that it is given in.
pub(crate) struct TurnInput<'a> {
    pub ticket: &'a Ticket,
    pub scenario: &'a str,
    pub content: &'a Json,
}

/// How a placeholder's value is written into a template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Escaping {
    None,
    /// Percent-encoded, except at the very start, where the value is a relay's whole URL.
    Url,
}

impl TurnInput<'_> {
    /// A request to the agent with the episode's headers and the endpoint's own.
    pub(crate) fn request(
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
        for (name, value) in &self.ticket.headers {
            set_header(&mut request, name, value)?;
        }
        for (name, template) in &endpoint.headers {
            set_header(&mut request, name, &self.fill(template, Escaping::None)?)?;
        }
        Ok(request)
    }

    /// The endpoint's URL with its placeholders filled.
    pub(crate) fn url(&self, endpoint: &Endpoint) -> Result<String, Failure> {
        self.fill(&endpoint.url, Escaping::Url)
    }

    /// The endpoint's `body` with its placeholders filled. Without one, an object is sent as it is, and anything
    /// else as `{"input": ...}`.
    pub(crate) fn body(&self, endpoint: &Endpoint) -> Result<Json, Failure> {
        match (&endpoint.body, self.content) {
            (Some(template), _) => self.render(template),
            (None, Json::Object(_)) => Ok(self.content.clone()),
            (None, input) => Ok(Json::object([("input", input.clone())])),
        }
    }

    /// Fills the placeholders in JSON. A string that is just one placeholder becomes its value, of whatever type.
    fn render(&self, template: &Json) -> Result<Json, Failure> {
        Ok(match template {
            Json::String(text) => match text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")) {
                Some(name) if !name.contains('{') => self.value(name)?,
                _ => Json::String(self.fill(text, Escaping::None)?),
            },
            Json::Array(items) => Json::Array(items.iter().map(|item| self.render(item)).collect::<Result<_, _>>()?),
            Json::Object(members) => Json::Object(
                members.iter().map(|(key, value)| Ok((key.clone(), self.render(value)?))).collect::<Result<_, _>>()?,
            ),
            other => other.clone(),
        })
    }

    /// Fills the placeholders in text. It makes a single pass, so that braces within a value stay as they are.
    fn fill(&self, template: &str, escaping: Escaping) -> Result<String, Failure> {
        let mut filled = String::new();
        let mut rest = template;
        while let Some((before, opened)) = rest.split_once("{{")
            && let Some((name, after)) = opened.split_once("}}")
        {
            filled += before;
            let value = self.value(name)?.to_text();
            if escaping == Escaping::Url && !filled.is_empty() {
                filled.extend(utf8_percent_encode(&value, NON_ALPHANUMERIC));
            } else {
                filled += &value;
            }
            rest = after;
        }
        Ok(filled + rest)
    }

    /// The value of a placeholder such as `episode` or `urls.tools`.
    fn value(&self, name: &str) -> Result<Json, Failure> {
        let Ticket { id, urls, headers, token } = self.ticket;
        let mut value = Json::object([
            ("input", self.content.clone()),
            ("episode", id.as_str().into()),
            ("scenario", self.scenario.into()),
            ("token", token.as_deref().unwrap_or_default().into()),
            ("urls", object_of(urls)),
            ("headers", object_of(headers)),
        ]);
        for key in name.trim().splitn(2, '.') {
            let Some(member) = value.get(key) else {
                let hint = suggest(key, value.members().map(|(key, _)| key));
                return Err(Failure::Setup(format!("the agent's `{{{{{name}}}}}` names nothing; {hint}")));
            };
            value = member.clone();
        }
        Ok(value)
    }
}

fn set_header(request: &mut Request<Bytes>, name: &str, value: &str) -> Result<(), Failure> {
    let (Ok(header), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
        return Err(Failure::Setup(format!("the agent's header `{name}` cannot be sent; keep it to one line")));
    };
    request.headers_mut().insert(header, value);
    Ok(())
}

fn object_of(map: &BTreeMap<String, String>) -> Json {
    Json::object(map.iter().map(|(key, text)| (key.as_str(), text.as_str().into())))
}
