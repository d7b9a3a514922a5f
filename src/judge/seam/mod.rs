//! The seam checks. Each compares two sources of evidence with each other, and so needs no scenario.
//!
//! | Module | Codes | Compares |
//! |---|---|---|
//! | `account` | SE-01 | The calls that the agent reports, with those that the relays saw |
//! | `state` | SE-02 to SE-04 | The calls, with the changes in the state |
//! | `claims` | SE-05 | The replies, with the calls and their results |
//! | `failed_write` | SE-05 | Nothing: where there is no reply, it warns of the writes that one should own up to |
//! | `identity` | SE-07 | The token on each call, with the user for whom the agent works |

pub(super) mod account;
pub(super) mod claims;
pub(super) mod failed_write;
pub(super) mod held;
pub(super) mod identity;
pub(super) mod state;

use seamline_core::json::Json;
use seamline_core::text;
use seamline_evidence::mask::pseudonym;

use super::episode::RecordRef;
use super::{Code, Finding};

/// Whether two values from different sources are the same, allowing for each source's types and spelling.
pub(super) fn alike(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
        // Clients fill in defaults and drop nulls, so only what both have is compared.
        (Json::Object(_), Json::Object(b)) => a.members().all(|(key, a)| b.get(key).is_none_or(|b| alike(a, b))),
        (Json::Array(_) | Json::Object(_), Json::String(text)) => Json::parse(text).is_some_and(|b| alike(a, &b)),
        (Json::String(_), Json::Array(_) | Json::Object(_)) => alike(b, a),
        _ => canonical(a) == canonical(b),
    }
}

/// One spelling of a scalar: `"42.50"` and `42.5` are the same, and so are `true` and `1`.
pub fn canonical(value: &Json) -> String {
    if let Some(number) = value.to_number() {
        return number.canonical();
    }
    match &*text::fold(&value.to_text()) {
        "true" => "1".to_owned(),
        "false" => "0".to_owned(),
        text => without_spellings(text),
    }
}

/// `masked` with each pseudonym cut to the part that all spellings of its value share.
fn without_spellings(masked: &str) -> String {
    let mut text = String::new();
    let mut copied = 0;
    for hidden in pseudonym::find(masked) {
        text.extend([&masked[copied..hidden.range.start], "[", hidden.value, "]"]);
        copied = hidden.range.end;
    }
    text + &masked[copied..]
}

/// A "cannot tell" finding if the records were masked under different keys, since their pseudonyms then never agree.
fn under_two_keys<'a>(question: &str, records: impl IntoIterator<Item = &'a RecordRef>) -> Option<Finding> {
    let mut records = records.into_iter();
    let first = records.next()?;
    let other = records.find(|other| other.mask_view().fingerprint() != first.mask_view().fingerprint())?;
    let reason = format!(
        "`{}` and `{}` were masked under different keys; give both the same SEAMLINE_MASK_KEY",
        first.source.name, other.source.name
    );
    Some(Finding::undecided(Code::Masked, question, &reason).citing([first, other]))
}
