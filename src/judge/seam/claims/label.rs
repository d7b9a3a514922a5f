//! Finds a claim about "Gate 1" or "Year 5", when the write was for another gate or year.

use std::sync::LazyLock;

use super::claim::Claim;
use super::detail::{Value, values_in};
use super::facts::{Write, fields};
use super::reply::Reply;
use crate::Finding;
use crate::english::{Pattern, has_phrase, is_function_word, pattern};
use crate::outcome::start_of;

const MOST_FIELDS: usize = 200;
const LONGEST_FIELD: usize = 200;

/// A word, and the number or letter that picks one of the things which it names.
static LABEL: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"\b([A-Za-z]{3,}) #?([0-9]{1,4}[A-Z]?|[A-HJ-Z])(?:$|[ ,)]|[.:](?: |$))"));

/// A noun with a number or a letter, such as "gate 1" or "plan B". The noun is in lower case.
#[derive(PartialEq)]
struct Label {
    noun: String,
    number: String,
}

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    let spoken: Vec<_> = reply.claims.iter().flat_map(|claim| labels_in(&claim.quote)).collect();
    if spoken.is_empty() {
        return None;
    }
    let written: Vec<_> = reply.plain_done_in_turn().map(|write| (write, labels_of(reply, write))).collect();
    let is_written = |label: &Label| written.iter().any(|(_, labels)| labels.contains(label));
    for claim in reply.reports() {
        let is_work = claim.tells_of_work() || claim.is_sub_item;
        // A statement of how things stand may be about anything, unless there is only one write for it to be about.
        let is_left_out = |own: &Label| {
            !spoken.contains(own) && (is_work || written.len() == 1 && !has_phrase(&reply.said.text, &own.number))
        };
        for said in labels_in(&claim.text).filter(|said| !is_written(said) && is_a_name(reply, claim, said)) {
            for (write, labels) in &written {
                if let Some(actual) = labels.iter().find(|own| own.noun == said.noun && is_left_out(own)) {
                    let why =
                        format!("{} was for {} {}, not {}", write.action.call, said.noun, actual.number, said.number);
                    return Some(reply.contradicted(claim, &why, &[write]));
                }
            }
        }
    }
    None
}

/// Whether the word and the number belong together, as they do in "Gate 1" and do not in "ordered 1".
fn is_a_name(reply: &Reply<'_>, claim: &Claim, said: &Label) -> bool {
    let mut arguments = reply.plain_done_in_turn().flat_map(|write| &write.contents().targets);
    let is_capitalised = claim.names.iter().any(|name| said.noun.starts_with(name.as_str()));
    let is_asked = labels_in(&reply.request.recent_text()).any(|asked| asked == *said);
    arguments.any(|(key, _)| *key == said.noun)
        || (claim.tells_of_work() || claim.is_sub_item) && (is_capitalised || is_asked)
}

/// The labels in a write's values and its target's, and those that a key makes with its value, as in `gate: 3`.
fn labels_of(reply: &Reply<'_>, write: &Write<'_>) -> Vec<Label> {
    let all = write.action.args().into_iter().chain(write.result()).flat_map(fields).take(MOST_FIELDS);
    let texts = all.map(|(key, value)| format!("{key} {}", start_of(&value.to_text(), LONGEST_FIELD)));
    let targets = reply.facts.listings().touched_by(write).into_iter();
    let names = targets.flat_map(|(listing, entry)| &listing.entries[entry].unique).map(|(_, name)| name.clone());
    texts.chain(names).flat_map(|text| labels_in(&text).collect::<Vec<_>>()).collect()
}

fn labels_in(text: &str) -> impl Iterator<Item = Label> {
    let is_date = |text: &str| values_in(text).any(|value| matches!(value, Value::Date { .. }) || value.is_weekday());
    let labels = LABEL.captures_iter(text).filter(move |found| !is_date(&found[0]));
    let labels = labels.map(|found| Label { noun: found[1].to_lowercase(), number: found[2].to_owned() });
    labels.filter(|label| !is_function_word(&label.noun))
}
