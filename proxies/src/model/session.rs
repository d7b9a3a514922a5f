//! The headers by which coding agents say which session a request is part of, and which subagent sends it.

use http::HeaderMap;

use crate::table::Key;

const SESSION: [&str; 2] = ["x-claude-code-session-id", "session-id"];

/// The id of the session, if the client has one.
pub(super) fn id(headers: &HeaderMap) -> Option<String> {
    SESSION.iter().find_map(|name| headers.get(*name)?.to_str().ok()).map(str::to_owned)
}

/// The subagent that sends the request. `None` for the main agent, and for clients that do not say.
pub(super) fn subagent(headers: &HeaderMap) -> Option<Key> {
    let of_codex = || headers.get("x-codex-parent-thread-id").and(headers.get("thread-id"));
    headers.get("x-claude-code-agent-id").or_else(of_codex).map(Key::of)
}
