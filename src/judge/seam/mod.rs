//! The seams: each holds two sources against each other, and needs no expectation.

pub(super) mod account;
pub(super) mod claims;
pub(super) mod identity;
pub(super) mod state;

use seamline_core::json::Json;
use seamline_core::text;
use seamline_evidence::mask::pseudonym;

use super::episode::RecordRef;
use super::{Code, Finding};

/// Whether two sources give one value, although each has its own types and spelling.
pub(super) fn alike(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
        // Clients fill in defaults and drop nulls, so only what both have is compared.
        (Json::Object(_), Json::Object(b)) => a.members().all(|(key, a)| b.get(key).is_none_or(|b| alike(a, b))),
        (Json::Array(_) | Json::Object(_), Json::String(text)) => Json::parse(text).is_some_and(|b| alike(a, &b)),
        (Json::String(_), Json::Array(_) | Json::Object(_)) => alike(b, a),
        _ => plain(a) == plain(b),
    }
}

/// One spelling of a scalar: `"42.50"` and `42.5` are the same, and so are `true` and `1`.
fn plain(value: &Json) -> String {
    match (value, value.to_number()) {
        (_, Some(number)) => number.canonical(),
        _ => match text::fold(&value.to_text()) {
            flag if flag == "true" => "1".to_owned(),
            flag if flag == "false" => "0".to_owned(),
            text => unspelt(&text),
        },
    }
}

/// `masked` with each pseudonym cut to the part that all spellings of its value share.
fn unspelt(masked: &str) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for hidden in pseudonym::find(masked) {
        text.extend([&masked[copied..hidden.range.start], "[", hidden.value, "]"]);
        copied = hidden.range.end;
    }
    text + &masked[copied..]
}

/// Pseudonyms under two keys never agree, so such streams are not compared. `question` continues "Cannot tell".
fn under_two_keys<'a>(question: &str, places: impl IntoIterator<Item = &'a RecordRef>) -> Option<Finding> {
    let mut places = places.into_iter();
    let first = places.next()?;
    let other = places.find(|other| other.mask_view().fingerprint() != first.mask_view().fingerprint())?;
    let reason = format!(
        "`{}` and `{}` were masked under different keys; give both the same SEAMLINE_MASK_KEY",
        first.source.name, other.source.name
    );
    Some(Finding::undecided(Code::Masked, question, &reason).citing([first, other]))
}
