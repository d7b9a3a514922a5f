//! A reader's side of masking: what a value that it knows would look like in a stream, and what it cannot tell.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use seamline_core::json::Json;
use seamline_core::record::StoredRules;

use super::hint::{Bounds, Hint};
use super::pseudonym::{self, Pseudonym};
use super::{Masker, Rules};
use crate::keys::MaskKey;

/// A masker with an empty key. It finds what the built-in detectors find, but its pseudonyms match no stream's.
pub(super) static KEYLESS: LazyLock<Masker> = LazyLock::new(|| Masker::new(MaskKey::new(""), Rules::default()));

/// How one stream was masked, as far as the reader can repeat it.
#[derive(Clone, Default)]
pub struct MaskView {
    fingerprint: Arc<str>,
    masker: Option<Arc<Masker>>,
    /// The hints of the records read so far, by the digits of their pseudonyms.
    hints: Arc<RwLock<HashMap<u64, Hint>>>,
}

impl MaskView {
    /// The view of a stream whose `open` record holds `stored`. `key` is used only if it is that stream's.
    pub fn new(stored: &StoredRules, key: Option<&MaskKey>) -> Self {
        let masker = key.and_then(|key| Masker::restore(key, stored));
        Self { fingerprint: stored.key.as_str().into(), masker: masker.map(Arc::new), hints: Arc::default() }
    }

    /// The same view with no hints, for one episode to fill from its own records.
    pub fn without_hints(&self) -> Self {
        Self { fingerprint: self.fingerprint.clone(), masker: self.masker.clone(), hints: Arc::default() }
    }

    /// Takes in the `hints` of one of the stream's records. If a value already has a hint, that one is kept.
    pub fn learn(&self, hints: &str) {
        let mut known = self.hints.write();
        for (digits, hint) in Hint::all_in(hints) {
            known.entry(digits).or_insert(hint);
        }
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
        Some(self.key()?.digest(value.to_string().as_bytes()))
    }

    /// What free text would have become.
    pub fn text(&self, text: &str) -> String {
        self.masker().text(text).into_owned()
    }

    /// The pseudonyms that `text` would have as the whole value of a field masked for its name.
    pub fn whole(&self, text: &str) -> impl Iterator<Item = String> {
        let labels = [pseudonym::SECRET, pseudonym::PHONE, pseudonym::IDENTITY]
            .into_iter()
            .filter(|label| pseudonym::could_be(label, text));
        labels.map(move |label| pseudonym::of(&self.masker().key, label, text))
    }

    /// Whether `hidden` is known to stand for `guess`, in any spelling. Without the key, this is always false.
    pub fn stands_for(&self, hidden: &Pseudonym<'_>, guess: &str) -> bool {
        pseudonym::could_be(hidden.label, guess) && self.key().is_some_and(|key| hidden.stands_for(key, guess))
    }

    /// Whether the value behind `hidden` could have white space in it.
    pub fn may_have_space(&self, hidden: &Pseudonym<'_>) -> bool {
        self.hint(hidden).map_or(hidden.label != pseudonym::EMAIL, |hint| hint.has_space())
    }

    /// Whether `part`, which is folded, could stand in the value behind `hidden`.
    pub(super) fn admits(&self, hidden: &Pseudonym<'_>, part: &str, bounds: Bounds) -> bool {
        let fits_label = match hidden.label {
            label if let Some(admits) = self.masker().rules.admits(label, part) => admits,
            pseudonym::EMAIL => !part.contains(' '),
            pseudonym::PHONE | pseudonym::CARD => !part.contains(char::is_alphabetic),
            _ => true,
        };
        fits_label && self.hint(hidden).is_none_or(|hint| hint.admits(part, bounds, hidden, self.key()))
    }

    /// Whether the built-in detectors would mask the value at `path`, whatever it is.
    pub fn always_masks(path: &[&str]) -> bool {
        let name = path.last().map_or(String::new(), |name| name.to_ascii_lowercase());
        let probe = Json::from("5550100");
        ["email", "card_number", "iban"].iter().any(|ending| name.ends_with(ending))
            || KEYLESS.value(path, &probe) != probe
    }

    /// The label of `text`, if all of it is one value that cannot be part of another of its kind, such as a card number.
    /// With the key, such a value is known not to be behind any other pseudonym with that label.
    pub(super) fn whole_label(&self, text: &str) -> Option<&str> {
        let masker = self.masker.as_deref()?;
        let label = masker.hits(text).into_iter().find(|hit| hit.range == (0..text.len()))?.label;
        let is_number = matches!(label, pseudonym::PHONE | pseudonym::CARD | pseudonym::IBAN | pseudonym::IDENTITY);
        if is_number || masker.rules.has_one_length(label) { Some(label) } else { None }
    }

    pub(super) fn key(&self) -> Option<&MaskKey> {
        self.masker.as_deref().map(Masker::key)
    }

    fn hint(&self, hidden: &Pseudonym<'_>) -> Option<Hint> {
        self.hints.read().get(&u64::from_str_radix(hidden.digits, 16).ok()?).cloned()
    }

    fn masker(&self) -> &Masker {
        self.masker.as_deref().unwrap_or(&KEYLESS)
    }
}
