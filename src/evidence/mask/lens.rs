//! A reader's side of masking: what a value that it knows would look like in a stream, and what it cannot tell.

use std::sync::LazyLock;

use super::{Masker, Rules, StoredRules, pseudonym};
use crate::evidence::keys::MaskKey;
use crate::json::Json;

/// Knows where the built-in detectors fire, though its pseudonyms match nobody's.
static KEYLESS: LazyLock<Masker> = LazyLock::new(|| Masker::new(MaskKey::new(""), Rules::default()));

/// How one stream was masked, as far as the reader can repeat it.
#[derive(Clone, Default)]
pub struct Lens {
    fingerprint: String,
    masker: Option<Masker>,
}

impl Lens {
    /// The lens for a stream whose `open` record holds `stored`. `key` is used only if it is that stream's.
    pub fn new(stored: &StoredRules, key: Option<&MaskKey>) -> Self {
        Self { fingerprint: stored.key.clone(), masker: key.and_then(|key| Masker::restore(key, stored)) }
    }

    /// The fingerprint of the stream's mask key.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether the reader holds the stream's key.
    pub fn has_key(&self) -> bool {
        self.masker.is_some()
    }

    /// What `value` would have become at `path` in a record, such as `["args", "email"]`. Without the key, it is
    /// masked in the right places by pseudonyms that equal none in the stream.
    pub fn value(&self, path: &[&str], value: &Json) -> Json {
        self.masker().value(path, value)
    }

    /// A keyed digest of `value`, if the reader holds the key.
    pub fn digest(&self, value: &Json) -> Option<String> {
        Some(self.masker.as_ref()?.key().digest(value.to_string().as_bytes()))
    }

    /// What free text would have become.
    pub fn text(&self, text: &str) -> String {
        self.masker().text(text).into_owned()
    }

    /// The pseudonyms that `text` would have as the whole value of a field masked for its name.
    pub fn whole(&self, text: &str) -> impl Iterator<Item = String> {
        ["secret", "phone"].into_iter().map(move |name| self.value(&["args", name], &text.into()).to_text())
    }

    /// Whether `text` could lie unseen in a value behind a pseudonym labelled `label`.
    ///
    /// An address or a number counts as one word: `ada` is not in `ada@example.com`, but `@example.com` is.
    pub fn may_hide(&self, label: &str, text: &str) -> bool {
        let masked = self.text(text);
        if pseudonym::find(&masked).any(|own| own.label == label) {
            return !self.has_key();
        }
        // What a detector finds by itself would have been that detector's hit.
        if self.has_key() && pseudonym::find(&masked).any(|own| own.range.len() == masked.len()) {
            return false;
        }
        let has = |test: fn(char) -> bool| text.contains(test);
        match label {
            _ if let Some(admits) = self.masker().rules.admits(label, text) => admits,
            pseudonym::EMAIL => has(|c| c == '@') || is_domain(text),
            pseudonym::PHONE | pseudonym::CARD => {
                let groups = || text.split([' ', '-', '(', ')', '+']);
                let digits = groups().map(str::len).sum::<usize>();
                groups().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
                    && (digits >= 3 && groups().all(|group| group.len() <= 4) || digits >= 7 && !self.has_key())
            }
            pseudonym::SECRET => {
                !self.has_key() || has(char::is_numeric) && has(char::is_alphabetic) && !has(char::is_whitespace)
            }
            _ => true,
        }
    }

    /// Whether the built-in detectors would mask the value at `path`, whatever it is.
    pub fn always_masks(path: &[&str]) -> bool {
        let name = path.last().map_or(String::new(), |name| name.to_ascii_lowercase());
        let probe = Json::from("5550100");
        name.ends_with("email") || name.ends_with("card_number") || KEYLESS.value(path, &probe) != probe
    }

    fn masker(&self) -> &Masker {
        self.masker.as_ref().unwrap_or(&KEYLESS)
    }
}

fn is_domain(text: &str) -> bool {
    let top_level = text.rsplit_once('.').map_or("", |(_, last)| last);
    top_level.len() >= 2 && top_level.chars().all(char::is_alphabetic) && !text.contains(' ')
}
