//! Masking: the one way from what a source saw to what the log will take.
//!
//! A whole entry is masked as JSON text, so a field added later is masked unless someone exempts it.
//!
//! `walk` goes through the JSON. A value is masked whole if its key (`key`, `field`, `name`) or its neighbours
//! (`siblings`) say that it is sensitive. Any other string is unescaped (`decode`) and searched (`detect`). What is
//! found becomes a `pseudonym` with a `hint`, and a [`MaskView`] lets readers compare known values with the result.

mod decode;
mod detect;
pub mod diagnostics;
mod field;
mod hint;
mod key;
mod looks;
mod mask_view;
mod name;
mod pieces;
pub mod pseudonym;
mod rules;
mod search;
mod siblings;
mod walk;
mod wrapped;

use std::borrow::Cow;
use std::io;

use seamline_core::json::Json;
use seamline_core::record::{Body, Entry, Identity, StoredRules};

use self::decode::Decoded;
use self::detect::Hit;
use self::field::Field;
use self::hint::Hints;
use self::key::Key;
pub use self::mask_view::MaskView;
pub use self::rules::{Rule, RuleError, Rules};
use self::walk::Walk;
use super::keys::MaskKey;

/// Replaces personal data and secrets by keyed pseudonyms.
#[derive(Clone)]
pub struct Masker {
    key: MaskKey,
    rules: Rules,
}

/// An entry that has been masked. Only [`Masker::mask`] makes one, and the log takes nothing else.
#[derive(Clone)]
pub struct Masked {
    json: String,
    ends_episode: bool,
}

/// An `identity` member that has been masked, to be put in many entries.
pub struct MaskedIdentity(String);

/// A buffer that leaves room behind a large body, so that the rest of its entry does not make it move.
struct Roomy(Vec<u8>);

impl Roomy {
    const SPARE: usize = 2048;
}

impl io::Write for Roomy {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > self.0.capacity() - self.0.len() {
            self.0.reserve(bytes.len() + Self::SPARE);
        }
        // On AMD's processors, glibc's way of copying more than this at once can be ten times as slow.
        bytes.chunks(2048).try_for_each(|piece| self.0.write_all(piece))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Masked {
    /// Adds the `identity` member to the entry.
    pub fn with(mut self, identity: &MaskedIdentity) -> Self {
        // Both are JSON objects, so they are joined by dropping the braces between them.
        self.json.pop();
        self.json.extend([",", &identity.0[1..]]);
        self
    }

    /// The entry as one line of JSON.
    pub fn as_str(&self) -> &str {
        &self.json
    }

    pub(super) fn ends_episode(&self) -> bool {
        self.ends_episode
    }
}

impl Masker {
    /// A masker with the built-in detectors and the user's `rules`.
    pub fn new(key: MaskKey, rules: Rules) -> Self {
        Self { key, rules }
    }

    /// The masker that wrote a stream, if `key` is the one it had.
    fn restore(key: &MaskKey, stored: &StoredRules) -> Option<Self> {
        Rules::from_stored(stored, key).map(|rules| Self::new(key.clone(), rules))
    }

    /// The masker's rules and key fingerprint, as a stream's `open` record stores them.
    pub fn stored(&self) -> StoredRules {
        self.rules.to_stored(&self.key)
    }

    /// How a reader with the key sees what this masker wrote.
    pub fn mask_view(&self) -> MaskView {
        MaskView::new(&self.stored(), Some(&self.key))
    }

    /// The key, for digests of content.
    pub fn key(&self) -> &MaskKey {
        &self.key
    }

    /// Masks every field of `entry` but the words and numbers that Seamline itself chose.
    pub fn mask(&self, entry: &Entry<'_>) -> Masked {
        let mut json = Roomy(Vec::with_capacity(Roomy::SPARE));
        serde_json::to_writer(&mut json, entry).expect("only readers make entries of unknown kind");
        let json = String::from_utf8(json.0).expect("JSON is UTF-8");
        let mut hints = Hints::default();
        let has_events = matches!(&entry.body, Body::Result(result) if result.events);
        let walk = Walk::new(self, &json, Vec::with_capacity(8), &mut hints).with_events(has_events);
        let mut json = walk.run(Field::Record).unwrap_or(json);
        if !hints.as_str().is_empty() {
            json.pop();
            json.extend([r#","hints":""#, hints.as_str(), r#""}"#]);
        }
        // Bodies are kept as they were written, and JSON has raw line ends only between its values.
        if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
            json = json.split(['\n', '\r']).map(str::trim_ascii).collect();
        }
        Masked { json, ends_episode: matches!(entry.body, Body::End(_)) }
    }

    /// Masks `identity` as [`mask`](Self::mask) would in an entry.
    pub fn identity(&self, identity: &Identity) -> MaskedIdentity {
        let json = format!(r#"{{"identity":{}}}"#, serde_json::to_string(identity).expect("it has only text for keys"));
        MaskedIdentity(Walk::new(self, &json, Vec::new(), &mut Hints::default()).run(Field::Record).unwrap_or(json))
    }

    /// What `value` would have become at `path` in a record, such as `["args", "email"]`.
    fn value(&self, path: &[&str], value: &Json) -> Json {
        let path: Vec<_> = path.iter().copied().map(Cow::Borrowed).collect();
        let mut field = Field::Record;
        for depth in 1..=path.len() {
            field = field.member(&path[..depth], Key::of(&path[depth - 1]), &self.rules);
        }
        let masked = Walk::new(self, value.to_raw().get(), path, &mut Hints::default()).run(field);
        masked.and_then(|masked| Json::parse(&masked)).unwrap_or_else(|| value.clone())
    }

    /// Masks a message that is to leave the process by some other way than the log.
    pub fn json(&self, message: &Json) -> Json {
        self.value(&["content"], message)
    }

    /// Masks free text, looking through escapes and typesetting.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.text_with_hints(text, None).map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// The masked text, or `None` if there was nothing to mask.
    #[inline]
    fn text_with_hints(&self, text: &str, mut hints: Option<&mut Hints>) -> Option<String> {
        if self.rules.patterns.is_empty() && detect::is_plain(text) {
            return None;
        }
        let hits = self.hits(text);
        if hits.is_empty() {
            return None;
        }
        let mut masked = String::with_capacity(text.len() + 32 * hits.len());
        let mut copied = 0;
        for hit in &hits {
            masked.push_str(&text[copied..hit.range.start]);
            self.write_hit(&mut masked, text, hit, hints.as_deref_mut());
            copied = hit.range.end;
        }
        Some(masked + &text[copied..])
    }

    /// The parts of `text` to mask, in order and without overlaps.
    fn hits(&self, text: &str) -> Vec<Hit<'_>> {
        let decoded = Decoded::new(text);
        let mut hits = Vec::new();
        self.rules.find(decoded.text(), &mut hits);
        detect::find(&decoded, &mut hits);
        if decoded.text().len() != text.len() {
            for hit in &mut hits {
                hit.range = decoded.original(&hit.range);
            }
            // A user's pattern may be written to match the escapes themselves.
            self.rules.find(text, &mut hits);
        }
        detect::merge(hits)
    }

    /// Appends what replaces `hit`, which is a part of `text`.
    fn write_hit(&self, out: &mut String, text: &str, hit: &Hit<'_>, hints: Option<&mut Hints>) {
        let value = Decoded::new(&text[hit.range.clone()]);
        match hit.label {
            pseudonym::LOOKALIKE => out.push_str(&value.text().replacen(':', "!:", 1)),
            label => self.write(out, label, value.text(), hints),
        }
    }

    /// Appends the pseudonym of `value`, and records its hint.
    fn write(&self, out: &mut String, label: &str, value: &str, hints: Option<&mut Hints>) {
        let digits = pseudonym::write(out, &self.key, label, value);
        if let Some(hints) = hints {
            hints.add(&self.key, digits, label, value);
        }
    }
}

/// [`Masker::mend`] with the built-in detectors, for a console's text that is cut before it is masked.
pub fn mend(printed: &str) -> String {
    mask_view::KEYLESS.mend(printed)
}

/// The part of `text` from `start` on, for a message that is masked later.
///
/// The cut can separate a secret from the name or marker that reveals it, so that later masking would miss it. Such a
/// secret is replaced here by its bare label, as in `[secret]`.
pub fn cut_before(text: &str, start: usize) -> String {
    let tail = &text[start..];
    let found_again: Vec<_> = mask_view::KEYLESS.hits(tail).into_iter().map(|hit| hit.range).collect();
    let mut kept = String::new();
    let mut copied = start;
    for Hit { label, range } in mask_view::KEYLESS.hits(text).into_iter().filter(|hit| hit.range.end > start) {
        if range.start < start || !found_again.contains(&(range.start - start..range.end - start)) {
            kept.extend([&text[copied..range.start.max(start)], "[", label, "]"]);
            copied = range.end;
        }
    }
    kept + &text[copied..]
}

#[cfg(test)]
mod samples;
#[cfg(test)]
mod tests;
