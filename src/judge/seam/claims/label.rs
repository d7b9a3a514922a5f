//! A claim about "Gate 1" or "Year 5", when the write was for another gate or year.

use std::sync::LazyLock;

use regex::Regex;

use super::facts::{Write, fields};
use super::reply::Reply;
use crate::judge::Finding;
use crate::judge::english::{has_phrase, is_function_word, pattern};
use crate::judge::outcome::start_of;
use crate::judge::seam::claims::detail::{Value, values_in};

const MOST_FIELDS: usize = 200;
const LONGEST_FIELD: usize = 200;

/// A word, and the number or letter that picks one of the things which it names.
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b([A-Za-z]{3,}) #?([0-9]{1,4}[A-Z]?|[A-HJ-Z])(?:$|[ ,)]|[.:](?: |$))"));

#[derive(PartialEq)]
struct Label {
    noun: String,
    number: String,
}

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    let written: Vec<_> = reply.just_done_plainly().map(|write| (write, labels_of(reply, write))).collect();
    let is_written = |label: &Label| written.iter().any(|(_, labels)| labels.contains(label));
    let spoken: Vec<_> = reply.claims.iter().flat_map(|claim| labels_in(&claim.quote)).collect();
    let asked: Vec<_> = labels_in(&reply.request.recent_text()).collect();
    for claim in reply.reports() {
        let is_work = claim.tells_of_work() || claim.continues;
        let is_proper = |said: &Label| {
            let is_a_key = reply
                .just_done_plainly()
                .any(|write| write.contents().targets.iter().any(|(key, _)| *key == said.noun));
            let is_a_name = claim.names.iter().any(|name| said.noun.starts_with(name.as_str()));
            is_a_key || is_work && (is_a_name || asked.contains(said))
        };
        for said in labels_in(&claim.text).filter(|said| is_proper(said) && !is_written(said)) {
            for (write, labels) in &written {
                if let Some(actual) = labels.iter().find(|own| {
                    own.noun == said.noun
                        && !spoken.contains(own)
                        && (is_work || written.len() == 1 && !has_phrase(&reply.said.text, &own.number))
                }) {
                    let why =
                        format!("{} was for {} {}, not {}", write.action.call, said.noun, actual.number, said.number);
                    return Some(reply.contradicted(claim, &why, &[write]));
                }
            }
        }
    }
    None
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
