//! Lets a live request follow a replayed reply, where the client leaves the history with the provider.
//!
//! The provider never saw the replayed turns of this episode, and Anthropic lets a reply be continued only once. So
//! the first live request is sent with the whole history in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_core::json::Json;

use crate::caller::Caller;
use crate::model::api::{items, text};
use crate::skim;
use crate::table::{Key, Table};

/// Anthropic takes these only from the request that creates a thread.
const SET_BY_THE_FIRST: [&str; 2] = ["system", "tools"];

/// The replayed turns that a later request may name, by their episode and their reply's id.
#[derive(Default)]
pub(in crate::model) struct StoredHistories(Mutex<Table<Arc<ReplayedTurn>, 256>>);

struct ReplayedTurn {
    request: Arc<str>,
    /// The reply, as the messages that a history has for it.
    reply: Vec<Json>,
    earlier: Option<Arc<Self>>,
}

/// A request whose reply the provider would keep.
pub(super) struct Turn {
    provider: Provider,
    request: Arc<str>,
    episode: Key,
    earlier: Option<Arc<ReplayedTurn>>,
    histories: Arc<StoredHistories>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Provider {
    OpenAi,
    Anthropic,
}

impl Turn {
    pub(super) fn of(path: &str, body: &str, caller: &Caller, histories: &Arc<StoredHistories>) -> Option<Self> {
        let member = |wanted| skim::members(body).find(|(name, _)| name == wanted).and_then(|(_, it)| Json::parse(it));
        let (provider, previous) = if path.ends_with("/responses") {
            (Provider::OpenAi, member("previous_response_id"))
        } else {
            (Provider::Anthropic, member("thread").filter(|it| *it != Json::Null)?.get("previous_message_id").cloned())
        };
        let labels = caller.context().labels;
        let episode = Key::of((labels.header, labels.query, labels.baggage));
        let find = |id: &str| histories.0.lock().get_mut(Key::of((episode, id))).cloned();
        let earlier = previous.as_ref().and_then(Json::as_str).and_then(find);
        Some(Self { provider, request: body.into(), episode, earlier, histories: histories.clone() })
    }

    /// Notes that the request was given the recorded reply `whole`.
    pub(super) fn remember(&self, whole: &Json) {
        let Some(id) = text(whole, &["id"]) else { return };
        let reply = match self.provider {
            Provider::OpenAi => items(whole, &["output"]).to_vec(),
            Provider::Anthropic => {
                let content = Json::Array(items(whole, &["content"]).to_vec());
                vec![Json::object([("role", "assistant".into()), ("content", content)])]
            }
        };
        let turn = ReplayedTurn { request: self.request.clone(), reply, earlier: self.earlier.clone() };
        self.histories.0.lock().replace(Key::of((self.episode, id)), Arc::new(turn));
    }

    /// The request with the replayed turns before it written out. `None` if it follows none.
    pub(super) fn with_history(&self) -> Option<String> {
        let (list, link) = match self.provider {
            Provider::OpenAi => ("input", "previous_response_id"),
            Provider::Anthropic => ("messages", "thread"),
        };
        let mut turns: Vec<_> =
            std::iter::successors(self.earlier.as_deref(), |turn| turn.earlier.as_deref()).collect();
        turns.reverse();
        let first = members_of(&turns.first()?.request)?;
        let mut history = Vec::new();
        for turn in turns {
            history.extend(as_messages(members_of(&turn.request)?.remove(list)));
            history.extend(turn.reply.iter().cloned());
        }

        let mut request = members_of(&self.request)?;
        history.extend(as_messages(request.remove(list)));
        request.insert(list.to_owned(), Json::Array(history));
        request.remove(link);
        for (name, value) in first {
            let is_inherited = self.provider == Provider::Anthropic && SET_BY_THE_FIRST.contains(&&*name);
            if name == link || is_inherited {
                request.entry(name).or_insert(value);
            }
        }
        Some(Json::Object(request).to_string())
    }
}

fn members_of(request: &str) -> Option<BTreeMap<String, Json>> {
    match Json::parse(request)? {
        Json::Object(members) => Some(members),
        _ => None,
    }
}

fn as_messages(list: Option<Json>) -> Vec<Json> {
    match list {
        Some(Json::Array(messages)) => messages,
        Some(words @ Json::String(_)) => vec![Json::object([("role", "user".into()), ("content", words)])],
        _ => Vec::new(),
    }
}
