//! Keeps passwords out of a translation, wherever the file has them.

use seamline_evidence::mask::{MaskView, pseudonym};
use serde_json::Value;

const REMOVED: &str = "[removed]";
/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 4;

/// Blanks every secret-named member, its value wherever else that stands, and every text that holds a token.
pub fn remove(file: &mut Value) {
    let (mask_view, mut found) = (MaskView::default(), Vec::new());
    take_named(file, &mask_view, &mut found);
    found.retain(|secret| secret.len() >= SHORTEST);
    found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    scrub(file, &mask_view, &found);
}

/// Whether `remove` took something out of `value`, which then no longer says what it did.
pub fn was_changed(value: &Value) -> bool {
    let text = value.to_string();
    text.contains(REMOVED) || has_secret(&text)
}

fn take_named(value: &mut Value, mask_view: &MaskView, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| take_named(item, mask_view, found)),
        Value::Object(members) => {
            for (key, member) in members {
                if key.eq_ignore_ascii_case("pass") && member.is_string()
                    || has_secret(&mask_view.value(&["args", key], &"word".into()).to_text())
                {
                    leaves(&std::mem::replace(member, REMOVED.into()), found);
                }
                take_named(member, mask_view, found);
            }
        }
        _ => {}
    }
}

fn leaves(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| leaves(item, found)),
        Value::Object(members) => members.values().for_each(|member| leaves(member, found)),
        Value::String(_) | Value::Number(_) => found.push(super::text(value)),
        _ => {}
    }
}

fn scrub(value: &mut Value, mask_view: &MaskView, secrets: &[String]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, mask_view, secrets)),
        Value::Object(members) => members.values_mut().for_each(|member| scrub(member, mask_view, secrets)),
        Value::String(text) => {
            *text = secrets.iter().fold(std::mem::take(text), |text, secret| text.replace(secret, REMOVED));
            let masked = mask_view.text(text);
            if has_secret(&masked) {
                *text = masked;
            }
        }
        _ => {}
    }
}

fn has_secret(masked: &str) -> bool {
    pseudonym::find(masked).any(|found| found.label == pseudonym::SECRET)
}
