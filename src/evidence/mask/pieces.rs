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

/// Whether `text`, which stands at `path`, is a piece of a longer text.
pub(super) fn is_piece(path: &[Cow<'_, str>], text: &str, is_in_stream: bool) -> bool {
    let Some(name) = path.last() else { return false };
    (PIECE_KEYS.contains(&&**name) || name.ends_with("Delta"))
        && (is_in_stream || text.len() <= LONGEST_LOOSE_PIECE && path.iter().any(|key| STREAM_KEYS.contains(&&**key)))
}

/// Whether `text` is a stream of server-sent events, or of JSON lines as model servers send them.
pub(super) fn is_stream(text: &str) -> bool {
    let start = text.trim_ascii_start();
    if start.starts_with('{') {
        let first = start.lines().next().unwrap_or_default();
        return first.len() < start.trim_end().len() && (first.contains("\"done\"") || first.contains("elta\""));
    }
    let is_field = |line: &str| ["data:", "event:", "id:", "retry:", ":"].iter().any(|field| line.starts_with(field));
    is_field(start) && start.lines().take(8).all(|line| line.is_empty() || is_field(line)) && start.contains("data:")
}

/// What each of `pieces` becomes, if it changes. A value's pseudonym stands in the piece where the value began.
pub(super) fn mask(masker: &Masker, pieces: &[&str], hints: &mut Hints) -> Vec<Option<String>> {
    let joined = pieces.concat();
    let hits = masker.hits(&joined);
    let (mut hits, mut start, mut copied) = (hits.iter().peekable(), 0, 0);
    let mask_piece = |piece: &&str| {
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
        (masked != *piece).then_some(masked)
    };
    pieces.iter().map(mask_piece).collect()
}
