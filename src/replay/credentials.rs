//! Takes credentials out of a request and its reply, so that a cassette has none, and a replay needs none.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use seamline_evidence::keys::MaskKey;
use seamline_proxies::replay::{Part, Reply, Shape};

const STAND_IN: &str = "[credential]";
/// A shorter value is a placeholder, and may well be a word of the text.
const SHORTEST_SECRET: usize = 8;

/// Matches a member of a JSON object that holds a credential. The reply to a login depends on its password.
static SECRET_MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let key = r"api[-_]?key|(?:access|refresh|auth|authorization|id|bearer)[-_]?token|client[-_]?(?:secret|assertion)";
    let name = format!(r"[a-z_-]*(?:{key}|authorization|credentials?|(?P<password>password|passphrase|secret))");
    Regex::new(&format!(r#"(?P<name>(?i-u:"{name}")[ \t\r\n]*:[ \t\r\n]*)(?P<value>"(?:[^"\\]|\\.)*")"#))
        .expect("it is valid")
});
/// Matches the headers that a provider is to send to a server of the user's, any of which may be a credential.
static HEADERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""headers"\s*:\s*\{(?:\s*"(?:[^"\\]|\\.)*"\s*[:,]?)*\}"#).expect("it is valid"));

/// The credentials of one request.
pub(crate) struct Credentials(Vec<String>);

impl Credentials {
    pub(crate) fn new(values: &[String]) -> Self {
        Self(values.iter().filter(|value| value.len() >= SHORTEST_SECRET).cloned().collect())
    }

    /// Adds those in the request's body, which its reply may quote too.
    pub(crate) fn add_those_in(&mut self, parts: &[Part<'_>]) {
        for part in parts.iter().filter(|part| matches!(part.shape, Shape::Tools | Shape::Setting | Shape::Arguments)) {
            for json in &part.values {
                let member = as_member(&part.name, json);
                let found = SECRET_MEMBER.captures_iter(&member).map(|it| it["value"].trim_matches('"').to_owned());
                self.0.extend(found.filter(|value| value.len() >= SHORTEST_SECRET));
            }
        }
    }

    /// A value of `part` as it is stored and compared.
    pub(crate) fn out_of_part<'a>(&self, json: &'a str, part: &Part<'_>, key: &MaskKey) -> Cow<'a, str> {
        let digest = |value: &str| format!("\"[digest {:.12}]\"", key.digest(value.as_bytes()));
        let stand_in = |member: &Captures<'_>| match member.name("password") {
            Some(_) => digest(&member["value"]),
            None => format!("\"{STAND_IN}\""),
        };
        let hide = |member: &Captures<'_>| format!("{}{}", &member["name"], stand_in(member));
        // Each member of a model's request is a part by itself.
        if part.shape == Shape::Setting
            && json.starts_with('"')
            && let Some(member) = SECRET_MEMBER.captures(&as_member(&part.name, json))
        {
            return stand_in(&member).into();
        }
        let mut json = self.out_of(json);
        match part.shape {
            Shape::Private => return digest(&json).into(),
            Shape::Messages | Shape::Instructions => return json,
            Shape::Tools | Shape::Setting if json.contains("\"headers\"") => {
                json = HEADERS.replace_all(&json, format!("\"headers\":\"{STAND_IN}\"")).into_owned().into();
            }
            Shape::Tools | Shape::Setting | Shape::Arguments => {}
        }
        if SECRET_MEMBER.is_match(&json) { SECRET_MEMBER.replace_all(&json, hide).into_owned().into() } else { json }
    }

    /// A server may quote a key, as when it refuses one.
    pub(crate) fn out_of_reply(&self, mut reply: Reply) -> Reply {
        for text in reply.headers.iter_mut().map(|(_, value)| value).chain(&mut reply.whole) {
            *text = self.out_of(text).into_owned();
        }
        if let Ok(Cow::Owned(body)) = str::from_utf8(&reply.body).map(|body| self.out_of(body)) {
            reply.body = body.into();
        }
        reply
    }

    pub(crate) fn out_of<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, STAND_IN).into();
            }
        }
        text
    }
}

fn as_member(name: &str, json: &str) -> String {
    format!("\"{name}\":{json}")
}
