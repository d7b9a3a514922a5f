//! The headers by which coding agents say which session a request is part of, and which subagent sends it.

use http::HeaderMap;

use crate::json;
use crate::table::Key;

const SESSION: [&str; 2] = ["x-claude-code-session-id", "session-id"];

/// The id of the session, if the client has one.
pub(super) fn id(headers: &HeaderMap) -> Option<String> {
    SESSION.iter().find_map(|name| headers.get(*name)?.to_str().ok()).map(str::to_owned)
}

/// The subagent that sends the request. `None` for the main agent, and for clients that do not say.
pub(super) fn subagent(headers: &HeaderMap) -> Option<Key> {
    let is_of_codex = headers.contains_key("x-codex-parent-thread-id") || asks_codex_for_a_title(headers);
    let name = if is_of_codex { "thread-id" } else { "x-claude-code-agent-id" };
    headers.get(name).map(Key::of)
}

/// Codex has a thread of its own name each session, and no user sees that thread.
fn asks_codex_for_a_title(headers: &HeaderMap) -> bool {
    let metadata = headers.get("x-codex-turn-metadata").and_then(|value| json::parse(value.as_bytes()));
    let [source] = json::fields(metadata, ["thread_source"]);
    json::string(source).is_some_and(|source| source == "thread_title")
}
