//! Chooses where a fault breaks a model's reply off.
//!
//! The agent may print what it got, and that is recorded. Half an address or card number is nothing that a masking rule
//! knows, so a reply is broken off only where no such value can go on.

use serde_json::Value;

/// The keys under which the APIs stream what a model writes.
const DELTA_KEYS: [&str; 8] =
    ["content", "text", "delta", "arguments", "partial_json", "thinking", "reasoning", "reasoning_content"];

/// The first half of `text`, or as much of that as ends in a safe place.
pub(super) fn first_half(text: &str) -> &str {
    let end = (0..=text.len() / 2).rev().find(|&at| text.is_char_boundary(at) && is_safe(text, at));
    &text[..end.unwrap_or(0)]
}

/// How many of a stream's `events`, and `most` at most, end in a safe place.
pub(super) fn events_to_keep<'a>(events: impl Iterator<Item = &'a str>, most: usize) -> usize {
    let mut written = String::new();
    let mut ends = vec![0];
    for event in events {
        push_deltas(&serde_json::from_str(event).unwrap_or_default(), &mut written);
        ends.push(written.len());
    }
    ends.iter().take(most + 1).rposition(|&at| is_safe(&written, at)).unwrap_or(0)
}

/// Whether `at` is between two words, of which the first has no digit and no capital. A number or a name may have
/// spaces in it.
fn is_safe(text: &str, at: usize) -> bool {
    // Scripts that put no space between words have punctuation of their own.
    let is_gap = |c: char| c.is_whitespace() || !(c.is_ascii() || c.is_alphanumeric());
    let (before, after) = text.split_at(at);
    if !(before.is_empty() || before.ends_with(is_gap) || after.starts_with(is_gap)) {
        return false;
    }
    let word = before.trim_end_matches(is_gap).rsplit(is_gap).next().unwrap_or_default();
    let is_plain = word.contains(char::is_alphabetic) && !word.contains(|c: char| c.is_numeric() || c.is_uppercase());
    word.is_empty() || is_plain
}

fn push_deltas(event: &Value, written: &mut String) {
    match event {
        Value::Array(items) => {
            for item in items {
                push_deltas(item, written);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::String(delta) if DELTA_KEYS.contains(&key.as_str()) => written.push_str(delta),
                    // Some events of the Responses API repeat the request's settings under this key.
                    _ if key == "response" => {}
                    _ => push_deltas(member, written),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_text_is_never_cut_inside_a_value() {
        for (text, kept) in [
            ("one two three four five", "one two "),
            ("I wrote to maren.okafor@example.com today.", "I wrote to "),
            ("The card is 4111 1111 1111 1111, as you said.", "The card is "),
            ("Please call +44 20 7946 0958 now.", "Please call "),
            ("It is 4111 - 1111 - 1111 - 1111 for now.", "It is "),
            ("Paid to GB29 NWBK 6016 1331 9268 19.", "Paid to "),
            ("Sent to Maren Okafor, as you asked.", "Sent to "),
            ("退款完成。请联系maren.okafor@example.com", "退款完成。"),
            ("4111111111111111", ""),
            ("", ""),
        ] {
            assert_eq!(first_half(text), kept);
        }
    }

    #[test]
    fn a_stream_is_never_cut_inside_a_value() {
        let deltas = ["", "I", " wrote", " to", " maren", ".ok", "afor", "@example", ".com", " today"];
        let events = deltas.map(|delta| json!({ "choices": [{ "delta": { "content": delta } }] }).to_string());
        let kept = |most| events_to_keep(events.iter().map(String::as_str), most);
        assert_eq!([0, 1, 2, 3, 4, 5, 8, 9].map(kept), [0, 1, 1, 3, 4, 4, 4, 9]);
    }
}
