//! Replays a model: cuts a request into its settings and messages, and serves a reply whole or streamed, as asked.

mod stored;

use std::borrow::Cow;
use std::sync::Arc;

use http::{Method, StatusCode};
use seamline_core::json::Json;

pub(super) use self::stored::StoredHistories;
use self::stored::Turn;
use super::api::{Api, items, text};
use super::forms::Form;
use super::reply::{self, Runner, Step};
use super::route::{self, Route};
use crate::caller::Caller;
use crate::replay::http::{Sent, Verbatim};
use crate::replay::{Adapter, Caveat, Kind, Part, Reply, Request, Shape};
use crate::{json, skim};

/// These members say how a reply is delivered, billed or cached, and not what it is.
const INCIDENTAL: [&str; 11] = [
    "stream",
    "stream_options",
    "metadata",
    "client_metadata",
    "user",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "cache_control",
    "diagnostics",
    "keep_alive",
];
/// The only headers that a provider's reply depends on.
const VERSION_HEADERS: [&str; 3] = ["anthropic-version", "anthropic-beta", "openai-beta"];

struct ModelAdapter {
    api: &'static dyn Api,
    form: Form,
    /// The provider adds the request and its reply to a conversation that it keeps.
    changes_conversation: bool,
    /// Set if a later request may name the reply, and leave this request's messages out.
    turn: Option<Turn>,
}

/// The adapter of a request that makes or changes a conversation at the provider.
struct KeptByProvider;

pub(super) fn read<'a>(
    sent: Sent<'a>,
    caller: &Caller,
    histories: &Arc<StoredHistories>,
) -> (Request<'a>, Box<dyn Adapter>) {
    // Whether the version is in the base URL or in the path is up to the user.
    let path = sent.path.strip_prefix("/v1").filter(|rest| rest.starts_with('/')).unwrap_or(sent.path);
    let whole_path = path.replace(":streamGenerateContent", ":generateContent").replace(":streamRaw", ":raw");
    let mut request = sent.head(&whole_path, |header| VERSION_HEADERS.contains(&header));
    for part in request.parts.iter_mut().filter(|part| part.shape == Shape::Arguments) {
        part.shape = Shape::Setting;
    }
    let body = json::parse(sent.body.bytes).map(|body| body.get()).filter(|body| body.starts_with('{'));
    match body {
        Some(body) => request.parts.extend(skim::members(body).filter_map(|(name, value)| part_of(name, value))),
        None => request.parts.extend(sent.body_part()),
    }

    let (Route::Completion { api, .. }, Some(body)) = (route::of(sent.method, sent.full_path), body) else {
        // Its reply can be served only as it came, so it must be asked for in the same form.
        let stream = body.and_then(|body| skim::members(body).find(|(name, _)| name == "stream"));
        request.parts.extend(stream.map(|(name, value)| Part::new(name, Shape::Setting, value)));
        request.kind = match *sent.method {
            Method::HEAD | Method::OPTIONS => Kind::Notice,
            _ if ["models", "api"].contains(&path.split('/').nth(1).unwrap_or_default()) && body.is_none() => {
                Kind::SetUp
            }
            _ => Kind::Call,
        };
        let is_conversation = sent.full_path.contains("/conversations");
        return (request, if is_conversation { Box::new(KeptByProvider) } else { Box::new(Verbatim) });
    };
    request.kind = Kind::Completion;
    request.parts.retain(|part| part.name != "the query" || part.values != [r#"{"alt":"sse"}"#]);
    let adapter = ModelAdapter {
        api,
        form: Form::asked_for(sent.full_path, sent.query, body),
        changes_conversation: request.parts.iter().any(|part| part.name == "conversation"),
        turn: Turn::of(sent.full_path, body, caller, histories),
    };
    (request, Box::new(adapter))
}

fn part_of<'a>(name: Cow<'a, str>, value: &'a str) -> Option<Part<'a>> {
    let shape = match &*name {
        name if value == "null" || INCIDENTAL.contains(&name) => return None,
        "messages" | "input" | "contents" => Shape::Messages,
        "system" | "instructions" | "systemInstruction" | "system_instruction" => Shape::Instructions,
        "tools" | "functions" => Shape::Tools,
        _ => Shape::Setting,
    };
    let mut values = vec![Cow::Borrowed(value)];
    if matches!(shape, Shape::Messages | Shape::Tools) && value.starts_with('[') {
        values = skim::items(value).map(Cow::Borrowed).collect();
    }
    if name == "contents" {
        values = without_chunks(values);
    }
    Some(Part { name, values, shape })
}

/// Google's SDK keeps a streamed reply as one message for each chunk. This makes one message of each reply.
fn without_chunks(contents: Vec<Cow<'_, str>>) -> Vec<Cow<'_, str>> {
    let is_models = |content: &str| skim::members(content).any(|(name, value)| name == "role" && value == "\"model\"");
    let mut joined = Vec::new();
    for run in contents.chunk_by(|one, next| is_models(one) && is_models(next)) {
        if !is_models(&run[0]) {
            joined.push(run[0].clone());
            continue;
        }
        let (mut words, mut parts) = (String::new(), Vec::new());
        for content in run.iter().filter_map(|content| Json::parse(content)) {
            for part in items(&content, &["parts"]) {
                match part.get("text").and_then(Json::as_str) {
                    Some(piece) => words.push_str(piece),
                    None => parts.push(part.clone()),
                }
            }
        }
        parts.insert(0, Json::object([("text", Json::String(words))]));
        joined.push(Json::object([("role", "model".into()), ("parts", Json::Array(parts))]).to_string().into());
    }
    joined
}

impl Adapter for ModelAdapter {
    fn keep(&self, mut reply: Reply) -> Reply {
        if !reply.is_success() || reply.caveat.is_some() {
            return reply;
        }
        reply.form = Some(self.form.name().to_owned());
        reply.whole = self.form.joined(self.api, &reply).map(|whole| whole.to_string());
        // A client may hang up as soon as it has the last event.
        reply.is_cut &= reply.whole.is_none();
        let whole = whole_of(&reply);
        reply.caveat = if self.changes_conversation {
            Some(Caveat::KeptByProvider)
        } else if ran_tools(self.api, &whole) {
            Some(Caveat::RanTools)
        } else if is_signed(&whole) {
            Some(Caveat::Signed)
        } else {
            None
        };
        reply
    }

    fn serve(&self, reply: Reply) -> Reply {
        if !reply.is_success() || reply.is_cut {
            return reply;
        }
        let whole = || Json::parse(&whole_of(&reply));
        if let Some(turn) = &self.turn
            && let Some(whole) = whole()
        {
            turn.remember(&whole);
        }
        if reply.form.as_deref() == Some(self.form.name()) && !reply.body.is_empty() {
            return reply;
        }
        let Some((content_type, body)) = whole().and_then(|whole| self.form.write(self.api, &whole)) else {
            return reply;
        };
        let mut reply = Reply { body: body.into(), ..reply };
        reply.set_content_type(content_type);
        reply
    }

    fn refuse(&self, why: &str) -> Reply {
        Reply::refusal(&self.api.error(StatusCode::BAD_REQUEST, why).1.to_string())
    }

    fn live_body(&self) -> Option<String> {
        self.turn.as_ref()?.with_history()
    }
}

impl Adapter for KeptByProvider {
    fn keep(&self, reply: Reply) -> Reply {
        Reply { caveat: reply.caveat.or(Some(Caveat::KeptByProvider)), ..reply }
    }
}

fn whole_of(reply: &Reply) -> Cow<'_, str> {
    reply.whole.as_deref().map_or_else(|| String::from_utf8_lossy(&reply.body), Cow::Borrowed)
}

fn ran_tools(api: &dyn Api, whole: &str) -> bool {
    let mut reply = reply::Reply::new(api);
    reply.read_body(whole);
    reply.take_steps().iter().any(|step| matches!(step, Step::Call(_, Runner::Provider)))
}

fn is_signed(whole: &str) -> bool {
    let Some(whole) = Json::parse(whole) else { return false };
    items(&whole, &["content"])
        .iter()
        .any(|block| text(block, &["type"]).is_some_and(|kind| kind.ends_with("thinking")))
}
