//! OpenAI's Chat Completions, and the many servers that imitate it.

use http::StatusCode;
use seamline_core::json::Json;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Api, Reader, at, count, first_choice, items, text};
use crate::json;
use crate::model::call::Shown;
use crate::model::damage::Piece;
use crate::model::forms;
use crate::model::guard::Dialect;
use crate::model::reply::{Ending, Found, Runner};

pub(in crate::model) struct Chat;

/// The calls of one choice so far, which is all that a reader has to remember.
#[derive(Default)]
pub(in crate::model) struct ChatReader {
    calls: Vec<StreamedCall>,
}

/// A call that comes in fragments.
#[derive(Default)]
struct StreamedCall {
    index: Option<u64>,
    id: Option<String>,
    name: String,
    arguments: String,
    is_given_out: bool,
}

impl Api for Chat {
    fn reader(&self) -> Box<dyn Reader> {
        Box::<ChatReader>::default()
    }

    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Chat)
    }

    fn show(&self, message: &RawValue, _nth: usize, shown: &Shown) -> Box<RawValue> {
        json::with(message, [("content", shown.as_text())])
    }

    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value) {
        let (kind, code) = match status {
            StatusCode::TOO_MANY_REQUESTS => ("requests", Some("rate_limit_exceeded")),
            StatusCode::BAD_REQUEST => ("invalid_request_error", None),
            _ => ("server_error", None),
        };
        (status, json!({ "error": { "message": message, "type": kind, "param": null, "code": code } }))
    }

    fn cut_short(&self, body: &mut Value, text: &str) -> Option<()> {
        let choice = body.pointer_mut("/choices/0")?.as_object_mut()?;
        choice.insert("message".into(), json!({ "role": "assistant", "content": text }));
        choice.insert("finish_reason".into(), json!("length"));
        Some(())
    }

    fn join(&self, events: &[Piece]) -> Option<Json> {
        forms::chat::join(events)
    }

    fn split(&self, whole: &Json, with_usage: bool) -> Option<Vec<Piece>> {
        forms::chat::split(whole, with_usage)
    }
}

impl Reader for ChatReader {
    fn needs(&self, member: &str) -> bool {
        matches!(member, "choices" | "usage" | "model" | "error")
    }

    fn read(&mut self, chunk: &Json, found: &mut Found) {
        let tokens = |name| count(chunk, &["usage", name]);
        found.note(text(chunk, &["model"]), tokens("prompt_tokens"), tokens("completion_tokens"));
        if at(chunk, &["error"]).is_some() {
            return found.finish(Ending::Failed);
        }
        let Some(choice) = first_choice(items(chunk, &["choices"])) else { return };
        let ending = text(choice, &["finish_reason"]).map(|reason| match reason {
            "length" => Ending::CutShort,
            "content_filter" | "error" => Ending::Failed,
            _ => Ending::Finished,
        });
        if let Some(delta) = at(choice, &["delta"]) {
            self.read_delta(delta, found);
        } else if let Some(message) = at(choice, &["message"]) {
            found.is_recognised = true;
            let mut members: Vec<_> = message.members().map(|(key, value)| (key, value.clone())).collect();
            members.push(("role", "assistant".into()));
            found.add_message(&Json::object(members), Runner::Function);
        }
        if let Some(ending) = ending {
            self.flush(found);
            found.finish(ending);
        }
    }

    fn flush(&mut self, found: &mut Found) {
        for call in &mut self.calls {
            call.give_out(found);
        }
    }
}

impl ChatReader {
    fn read_delta(&mut self, delta: &Json, found: &mut Found) {
        found.is_recognised = true;
        found.say(at(delta, &["content"]));
        found.say(at(delta, &["refusal"]));
        found.say(at(delta, &["audio", "transcript"]));
        for block in items(delta, &["content"]) {
            found.add_member("content", block.clone(), Runner::Function);
        }
        for fragment in items(delta, &["tool_calls"]).iter().chain(at(delta, &["function_call"])) {
            let place = self.add_fragment(fragment);
            // The name may come in fragments too, and is whole once the arguments begin.
            let call = &self.calls[place];
            found.begin_call(Some(&*call.name).filter(|_| !call.arguments.is_empty()));
            // Some clients run a call as soon as its arguments are JSON. Some servers send `{}` before the real ones.
            if self.calls[place].parsed().is_some_and(|args| args.members().next().is_some()) {
                for call in self.calls[..=place].iter_mut().filter(|call| call.parsed().is_some()) {
                    call.give_out(found);
                }
            }
        }
    }

    /// Adds a fragment to its call, and gives that call's place. Servers leave out `index`, or give every call the same.
    pub(in crate::model) fn add_fragment(&mut self, fragment: &Json) -> usize {
        let (index, id) = (count(fragment, &["index"]), text(fragment, &["id"]));
        let function = at(fragment, &["function"]).or_else(|| at(fragment, &["custom"])).unwrap_or(fragment);
        let name = text(function, &["name"]);
        let arguments = at(function, &["arguments"]).or_else(|| at(function, &["input"])).map(Json::to_text);
        let arguments = arguments.unwrap_or_default();

        let fits = |call: &StreamedCall| {
            (index.is_none() || call.index == index) && (id.is_none() || call.id.is_none() || call.id.as_deref() == id)
        };
        let begins_another = |call: &StreamedCall| {
            let is_whole = call.is_given_out || call.parsed().is_some();
            let is_same_id = id.is_some() && call.id.as_deref() == id;
            is_whole && name.is_some_and(|name| name != call.name || !is_same_id && !arguments.is_empty())
        };
        let place = match self.calls.iter().rposition(fits) {
            Some(place) if !begins_another(&self.calls[place]) => place,
            _ => {
                self.calls.push(StreamedCall { index, ..StreamedCall::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[place];
        call.id = call.id.take().or(id.map(str::to_owned));
        if name != Some(&call.name) {
            call.name.push_str(name.unwrap_or_default());
        }
        call.arguments.push_str(&arguments);
        place
    }
}

impl StreamedCall {
    /// The arguments, if they are a whole object and the call has yet to be given out.
    fn parsed(&self) -> Option<Json> {
        let may_be_whole = !self.is_given_out && !self.name.is_empty() && self.arguments.trim_end().ends_with('}');
        if may_be_whole { Json::parse(&self.arguments) } else { None }
    }

    fn give_out(&mut self, found: &mut Found) {
        if std::mem::replace(&mut self.is_given_out, true) {
            return;
        }
        let id = self.id.as_deref().map_or(Json::Null, Json::from);
        let call = [("id", id), ("name", self.name.as_str().into()), ("arguments", self.arguments.as_str().into())];
        found.add_member("tool_calls", Json::object(call), Runner::Function);
    }
}
