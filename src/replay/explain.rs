//! Words a miss, and names a request. Each value is masked whole, and only then cut to the part that differs.

use seamline_core::json::Json;
use seamline_evidence::mask::{Masker, pseudonym};
use seamline_proxies::replay::Shape;

use crate::compare::{Difference, Zone};
use crate::entry::Asked;

/// How many characters are shown before and after the point at which two texts differ.
const BEFORE: usize = 40;
const AFTER: usize = 60;

/// Says where a request differs from the nearest recorded one, and how.
pub(crate) fn difference(difference: &Difference, masker: &Masker) -> String {
    let place = match difference.zone {
        Zone::Instructions => "the system prompt, at ",
        Zone::User => "the user's message, at ",
        Zone::Model => "the model's earlier reply, at ",
        Zone::Result => "a tool's result, at ",
        Zone::Tools => "the tools' definitions, at ",
        Zone::Setting | Zone::Arguments => "",
    };
    let [old, new] = [0, 1].map(|side| difference.values[side].clone().map(|it| masked(difference, it, side, masker)));
    let aligned = difference.aligned.as_deref().map(|text| masked(difference, text.into(), 0, masker)).or(old.clone());
    let (mut at_old, mut at_new) = (0, 0);
    if let (Some(old), Some(aligned), Some(new)) = (&old, &aligned, &new) {
        at_new = aligned.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
        // What follows the difference is the same in the recorded text and the aligned one.
        at_old = old.chars().count().saturating_sub(aligned.chars().count() - at_new);
    }
    let [old, new] =
        [(old, at_old), (new, at_new)].map(|(text, at)| text.map_or("nothing".to_owned(), |text| excerpt(&text, at)));
    let is_hidden = old == new || aligned.is_some_and(|aligned| excerpt(&aligned, at_new) == new);
    let how =
        if is_hidden { format!("a masked value differs in {new}") } else { format!("it had {old}, and now has {new}") };
    format!("It differs from the nearest in {place}{}: {how}.", bare(&masker.text(&difference.path)))
}

/// A few words by which a reader can tell a request from the others of its episode.
pub(crate) fn name(asked: &Asked, masker: &Masker) -> String {
    let title = bare(&masker.text(&asked.heading.title));
    match asked.parts.iter().find(|part| part.shape == Shape::Messages).map(|part| part.values.len()) {
        Some(1) => format!("{title} with 1 message"),
        Some(count) => format!("{title} with {count} messages"),
        None => title,
    }
}

/// One side's value, masked beside the other members of its object.
fn masked(difference: &Difference, value: Json, side: usize, masker: &Masker) -> String {
    let masked = match &difference.holders {
        Some((holders, key)) => {
            let others = holders[side].members().filter(|(name, _)| name != key);
            let holder = Json::object(others.map(|(name, value)| (name, value.clone())).chain([(key.as_str(), value)]));
            masker.json(&holder).get(key).cloned().unwrap_or("[masked]".into())
        }
        None => masker.json(&value),
    };
    masked.to_text()
}

/// The part of `text` around its character number `at`, in quotes. It cuts through no pseudonym.
fn excerpt(text: &str, at: usize) -> String {
    let byte = |character| text.char_indices().nth(character).map_or(text.len(), |(byte, _)| byte);
    let (mut start, mut end) = (byte(at.saturating_sub(BEFORE)), byte(at + AFTER));
    for pseudonym in pseudonym::find(text) {
        if pseudonym.range.contains(&start) {
            start = pseudonym.range.start;
        }
        if pseudonym.range.contains(&end) {
            end = pseudonym.range.end;
        }
    }
    let dots = |is_cut| if is_cut { "…" } else { "" };
    let shown = bare(&text[start..end]).replace('\n', "\\n").replace(char::is_control, " ");
    format!("`{}{shown}{}`", dots(start > 0), dots(end < text.len()))
}

/// `masked` with only the label of each pseudonym. The log masks it once more, and would take a whole one for a forgery.
pub(crate) fn bare(masked: &str) -> String {
    let (mut bare, mut copied) = (String::new(), 0);
    for pseudonym in pseudonym::find(masked) {
        bare.extend([&masked[copied..pseudonym.range.start], "[", pseudonym.label, "]"]);
        copied = pseudonym.range.end;
    }
    bare + &masked[copied..]
}
