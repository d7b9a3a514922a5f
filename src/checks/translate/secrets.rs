//! Keeps passwords out of a translation, wherever the file has them.

use seamline_evidence::mask::{MaskView, pseudonym};
use serde_json::Value;

const REMOVED: &str = "[removed]";
/// The shortest secret that is looked for elsewhere in the file. A shorter one would be found in ordinary words.
const SHORTEST: usize = 4;

/// Blanks each member that is named like a secret, blanks its value wherever else it occurs, and masks tokens in texts.
pub(super) fn remove(file: &mut Value) {
    let mask_view = MaskView::default();
    let mut found = Vec::new();
    take_named(file, &mask_view, &mut found);
    found.retain(|secret| secret.len() >= SHORTEST);
    // The longest first, so that a secret which contains another is removed whole.
    found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    scrub(file, &mask_view, &found);
}

/// Whether `remove` took something out of `value`, which then no longer says what it did.
pub(crate) fn was_changed(value: &Value) -> bool {
    let text = value.to_string();
    text.contains(REMOVED) || has_secret(&text)
}

/// Blanks each member that is named like a secret, and adds its values to `found`.
fn take_named(value: &mut Value, mask_view: &MaskView, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                take_named(item, mask_view, found);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let is_password = key.eq_ignore_ascii_case("pass") && member.is_string();
                // The masker knows which names are those of secrets: it hides even a harmless word under one.
                if is_password || has_secret(&mask_view.value(&["args", key], &"word".into()).to_text()) {
                    collect_leaves(&std::mem::replace(member, REMOVED.into()), found);
                }
                take_named(member, mask_view, found);
            }
        }
        _ => {}
    }
}

fn collect_leaves(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                collect_leaves(item, found);
            }
        }
        Value::Object(members) => {
            for member in members.values() {
                collect_leaves(member, found);
            }
        }
        Value::String(_) | Value::Number(_) => found.push(super::text(value)),
        _ => {}
    }
}

fn scrub(value: &mut Value, mask_view: &MaskView, secrets: &[String]) {
    match value {
        Value::Array(items) => {
            for item in items {
                scrub(item, mask_view, secrets);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                scrub(member, mask_view, secrets);
            }
        }
        Value::String(text) => {
            for secret in secrets {
                *text = text.replace(secret, REMOVED);
            }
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
