//! Compares two texts, and steps over each difference that is of a kind which changes by itself.

use regex::Regex;
use seamline_core::json::Json;

use super::place::{Place, call_id_of};
use super::tool::ToolCall;
use super::{Change, ChangeKind, Comparison, Zone, durations, folders, ids, times};

/// How far a value, and the words that announce it, may reach to either side of a difference.
const REACH: usize = 300;
const LONGEST_LEAD: usize = 60;

/// The point at which two texts differ.
pub(super) struct Divergence<'a> {
    /// Both texts, from the end of the last change on.
    pub texts: [&'a str; 2],
    /// How many bytes they have in common.
    pub common: usize,
    /// The new text before those.
    earlier: &'a str,
    pub place: Place<'a>,
    find_call: &'a dyn Fn(&str) -> Option<Json>,
}

/// A value that covers a [`Divergence`] in both texts.
pub(super) struct Value<'a> {
    pub start: usize,
    pub old: &'a str,
    pub new: &'a str,
}

impl Comparison<'_> {
    /// The error is `old`, made the same as `new` up to their first real difference.
    pub(super) fn texts(&mut self, old: &str, new: &str, place: Place<'_>) -> Result<(), String> {
        let mut texts = [old, new];
        while texts[0] != texts[1] {
            let earlier = &new[..new.len() - texts[1].len()];
            let common = common_length(texts[0], texts[1]);
            // An agent whose model writes its calls as text gives the results in the user's name.
            let is_result = place.zone == Zone::User && new[..earlier.len() + common].contains("Observation:");
            let place = if is_result { Place { zone: Zone::Result, ..place } } else { place };
            let at = Divergence { texts, common, earlier, place, find_call: self.find_call };
            let Some((kind, value)) = self.explain(&at) else { return Err([earlier, texts[0]].concat()) };
            self.note(kind, value.old, value.new);
            texts = [&texts[0][value.start + value.old.len()..], &texts[1][value.start + value.new.len()..]];
        }
        Ok(())
    }

    fn explain<'t>(&self, at: &Divergence<'t>) -> Option<(ChangeKind, Value<'t>)> {
        let circumstances = [self.old, self.new].map(|asked| &asked.heading.circumstances);
        let mut known = self.changes.iter().chain(self.learned).filter(|change| change.can_be_carried());
        known
            .find_map(|change| at.as_known(change).or_else(|| change.spellings().find_map(|it| at.as_known(&it))))
            .or_else(|| folders::explain(at, circumstances))
            .or_else(|| times::explain(at, circumstances))
            .or_else(|| durations::explain(at))
            .or_else(|| ids::explain(at))
    }
}

impl<'a> Divergence<'a> {
    /// The value here, if both texts have one that `pattern` matches, and that starts at the same point.
    pub(super) fn value(&self, pattern: &Regex) -> Option<Value<'a>> {
        let [old, new] = self.texts.map(|text| {
            let start = text.floor_char_boundary(self.common.saturating_sub(REACH));
            let near = &text[start..text.floor_char_boundary(self.common + REACH)];
            let found = pattern.find_iter(near).find(|found| start + found.end() >= self.common)?;
            Some((start + found.start(), found.as_str()))
        });
        let ((start, old), (new_start, new)) = (old?, new?);
        (start == new_start && start <= self.common && old != new).then_some(Value { start, old, new })
    }

    /// The value here, if it is the one of `change`.
    pub(super) fn as_known(&self, change: &Change) -> Option<(ChangeKind, Value<'a>)> {
        let start = self.common.checked_sub(common_length(&change.old, &change.new))?;
        let [old, new] = self.texts;
        let is_here = change.old != change.new
            && change.stands_at(&change.old, old, start)
            && change.stands_at(&change.new, new, start)
            && change.is_meant_after(&self.lead(start));
        let value = || Value { start, old: &old[start..][..change.old.len()], new: &new[start..][..change.new.len()] };
        is_here.then(|| (change.kind.clone(), value()))
    }

    /// The last few words before `start`, in lower case. In JSON they begin with the member's key.
    pub(super) fn lead(&self, start: usize) -> String {
        let key = if self.place.is_payload { self.place.key } else { "" };
        lead_of(key, &self.text_before(start))
    }

    /// The end of the new text before `start`.
    pub(super) fn text_before(&self, start: usize) -> String {
        [tail(self.earlier), tail(&self.texts[1][..start])].concat()
    }

    /// The call whose result this is in.
    pub(super) fn call(&self) -> Option<ToolCall> {
        let result = self.place.result?;
        let call = call_id_of(result).and_then(Json::as_str).and_then(self.find_call);
        ToolCall::of(call.as_ref().unwrap_or(result))
    }

    /// Whether the texts begin right after a change.
    pub(super) fn follows_a_change(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// What follows `value` in the new text.
    pub(super) fn after(&self, value: &Value<'_>) -> &'a str {
        &self.texts[1][value.start + value.new.len()..]
    }
}

/// The last few words of `before`, which is the start of a value that stands at `key`, in lower case.
pub(crate) fn lead_of(key: &str, before: &str) -> String {
    let lead = if key.is_empty() || before.len() > LONGEST_LEAD {
        tail(before).to_owned()
    } else {
        format!("{key}: {before}")
    };
    lead.to_ascii_lowercase()
}

fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(LONGEST_LEAD))..]
}

fn common_length(one: &str, other: &str) -> usize {
    one.floor_char_boundary(one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count())
}

/// A pattern of this crate's. Its classes and its `\b` are those of ASCII.
pub(crate) fn pattern(source: &str) -> Regex {
    let ascii = source.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]");
    Regex::new(&ascii.replace(r"\W", "[^0-9A-Za-z_]")).expect("it is valid")
}
