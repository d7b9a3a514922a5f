//! Text that arrives in pieces, as a model's reply does in a stream of events. It is masked as one text.

use std::borrow::Cow;

use super::Masker;
use super::hint::Hints;

/// Keys under which an event holds a piece of text.
const PIECE_KEYS: [&str; 14] = [
    "content",
    "text",
    "delta",
    "deltas",
    "chunk",
    "chunks",
    "response",
    "completion",
    "answer",
    "arguments",
    "partial_json",
    "thinking",
    "reasoning",
    "reasoning_content",
];

/// Keys that show a piece to be one of a stream, where the events are not framed as such.
const STREAM_KEYS: [&str; 6] = ["delta", "deltas", "chunk", "chunks", "candidates", "artifactUpdate"];

/// Outside a stream of events, a longer string is a text of its own, as the chunk of a document is.
const LONGEST_LOOSE_PIECE: usize = 200;

/// Keys under which a command is given as a list of words.
const COMMAND_KEYS: [&str; 4] = ["command", "cmd", "args", "argv"];

/// Whether a string under the key `name` may be masked together with others.
pub(super) fn may_hold_piece(name: &str) -> bool {
    PIECE_KEYS.contains(&name) || name.ends_with("Delta") || COMMAND_KEYS.contains(&name)
}

/// Whether `text`, which stands at `path`, is a piece of a longer text.
pub(super) fn is_piece(path: &[Cow<'_, str>], text: &str, is_in_stream: bool) -> bool {
    let Some(name) = path.last() else { return false };
    if !PIECE_KEYS.contains(&name.as_ref()) && !name.ends_with("Delta") {
        return false;
    }
    is_in_stream || (text.len() <= LONGEST_LOOSE_PIECE && path.iter().any(|key| STREAM_KEYS.contains(&key.as_ref())))
}

/// Whether `text`, which stands at `path`, is one word of a command that is given as a list.
pub(super) fn is_word_of_command(path: &[Cow<'_, str>], text: &str) -> bool {
    // A record's own `args` are a tool's arguments.
    path.len() > 1
        && COMMAND_KEYS.contains(&&*path[path.len() - 1])
        && text.len() <= LONGEST_LOOSE_PIECE
        && !text.contains(char::is_whitespace)
}

/// Whether `text` is a stream: of server-sent events, of JSON lines as model servers send them, or of Vercel's parts.
pub(super) fn is_stream(text: &str) -> bool {
    let start = text.trim_ascii_start();
    if start.starts_with('{') {
        // `elta"` matches both `"delta"` and `"textDelta"`.
        let is_event = |line: &str| line.starts_with('{') && (line.contains("\"done\"") || line.contains("elta\""));
        return start.lines().skip(1).take(8).any(is_event);
    }
    let is_field = |line: &str| {
        data_of(line).is_some()
            || ["event:", "id:", "retry:", ":", "f:{", "e:{", "d:{"].iter().any(|field| line.starts_with(field))
    };
    // Most text is told apart by its first bytes, with no search for the end of its first line.
    if !start.bytes().take(6).any(|byte| byte == b':') {
        return false;
    }
    let first_lines = || start.lines().take(8).filter(|line| !line.is_empty());
    first_lines().all(is_field) && first_lines().any(|line| data_of(line).is_some())
}

/// What one line of a stream carries, if it carries data.
pub(super) fn data_of(line: &str) -> Option<&str> {
    let event = line.strip_prefix("data:").map(|data| data.strip_prefix(' ').unwrap_or(data));
    event.or_else(|| line.strip_prefix("0:\"")?.strip_suffix('"'))
}

/// What each of `pieces` becomes, if it changes. A value's pseudonym stands in the piece where the value began.
pub(super) fn mask(masker: &Masker, pieces: &[&str], hints: &mut Hints) -> Vec<Option<String>> {
    let joined = pieces.concat();
    let hits = masker.hits(&joined);
    let mut hits = hits.iter().peekable();
    let mut results = Vec::with_capacity(pieces.len());
    // Both are positions in `joined`. `copied` runs ahead of `start` when a value reaches into later pieces.
    let mut start = 0;
    let mut copied = 0;
    for piece in pieces {
        let end = start + piece.len();
        let mut masked = String::new();
        copied = copied.max(start);
        while let Some(hit) = hits.next_if(|hit| hit.range.start < end) {
            masked.push_str(&joined[copied..hit.range.start]);
            masker.write_hit(&mut masked, &joined, hit, Some(hints));
            copied = hit.range.end;
        }
        masked.push_str(&joined[copied.min(end)..end]);
        start = end;
        results.push(if masked == *piece { None } else { Some(masked) });
    }
    results
}
