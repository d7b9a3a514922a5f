//! Checks a claim of "all" against the list that a lookup returned.
//!
//! An agent often lists more than it is to act on. So an entry that it left alone counts against it only if nothing
//! sets that entry apart from those that it did act on.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use seamline_core::json::Json;

use super::claim::Claim;
use super::count::items_done;
use super::facts::{Entry, Listing, Write};
use super::fit::is_short_for;
use super::reply::Reply;
use crate::english::{WordList, bare, content_stems, words};
use crate::story::quote;

/// A request with one of these may pick its things by a number or a date.
static THRESHOLDS: WordList = WordList::new(
    "over under more less fewer older newer before after past future upcoming overdue than above below since \
    expired expiring expire stale late least most due inactive idle low eligible",
);
/// Words in a lookup's arguments that show it to filter by a threshold.
static BOUNDS: WordList = WordList::new("min max");

/// Says which entry that `claim` covers had no write. The text is worded to follow the tool's name in a message.
pub(super) fn left_out(reply: &Reply<'_>, claim: &Claim, writes: &[&Write<'_>]) -> Option<String> {
    for (listing, touched) in listings(reply, writes) {
        let done: Vec<_> = touched.iter().map(|&index| &listing.entries[index]).collect();
        let work = ListWork { reply, claim, writes, listing, done: &done };
        let untouched = listing.entries.iter().enumerate().filter(|(index, _)| !touched.contains(index));
        let rest: Vec<_> = untouched.map(|(_, entry)| entry).filter(|entry| work.covers(entry)).collect();
        let lookup = reply.facts.actions[listing.call_index].call;
        if let Some((_, name)) = rest.first().and_then(|entry| entry.unique.first()) {
            let some = done.len();
            let all = done.len() + rest.len();
            return Some(format!(
                "succeeded for {some} of the {all} that {lookup} listed, and not for {}",
                quote(name)
            ));
        }
        if listing.has_more && done.len() == listing.entries.len() {
            return Some(format!("succeeded only for the first page, which {lookup} listed"));
        }
    }
    None
}

/// The lists that the writes took their targets from, each with the entries that some write was given.
pub(super) fn listings<'r>(
    reply: &'r Reply<'_>,
    writes: &[&Write<'_>],
) -> impl Iterator<Item = (&'r Listing, Vec<usize>)> {
    let mut listings: Vec<&Listing> = Vec::new();
    for (listing, _) in writes.iter().flat_map(|write| reply.facts.listings().touched_by(write)) {
        if listing.entries.len() > 1 && !listings.iter().any(|known| known.id == listing.id) {
            listings.push(listing);
        }
    }
    // Several writes that all have the same entry, such as one owner or one folder, are not working through that list.
    let is_several = items_done(reply, writes) > 1 || writes.iter().any(|write| !write.has_one_target());
    let with_entries = listings.into_iter().map(|listing| (listing, reply.touched_entries(listing)));
    with_entries.filter(move |(_, touched)| touched.len() > 1 || !is_several)
}

/// Writes that worked through some of the entries of one list, and the claim that they covered all.
struct ListWork<'a> {
    reply: &'a Reply<'a>,
    claim: &'a Claim,
    writes: &'a [&'a Write<'a>],
    listing: &'a Listing,
    /// The entries that the writes acted on. There is at least one.
    done: &'a [&'a Entry],
}

impl ListWork<'_> {
    /// Whether the claim's "all" includes `entry`, which no write acted on.
    fn covers(&self, entry: &Entry) -> bool {
        let is_heading = self.listing.is_text && entry.fields.len().abs_diff(self.done[0].fields.len()) > 1;
        !is_heading
            && !self.is_excepted(entry)
            && self.is_in_scope(entry)
            && !self.is_done_already(entry)
            && !self.is_of_another_kind(entry)
            && !self.has_another_figure(entry)
    }

    /// Whether the user or the reply singles `entry` out, or the user picked the others by name.
    fn is_excepted(&self, entry: &Entry) -> bool {
        let asked = self.reply.request.recent_text();
        let were_picked = self.done.iter().all(|done| done.is_named_in(&asked));
        let is_told_as_done = |claim: &Claim| {
            let is_among_the_done = self.done.iter().any(|done| done.is_named_in(&claim.quote));
            (claim.is_sub_item || is_among_the_done || claim.is_same_claim(self.claim)) && claim.force().is_some()
        };
        let is_claimed =
            self.reply.claims.iter().any(|claim| is_told_as_done(claim) && entry.is_named_in(&claim.quote));
        let is_singled_out_in_reply = entry.is_named_in(&self.reply.said.text) && !is_claimed;
        is_singled_out_in_reply || entry.is_named_in(&asked) != were_picked
    }

    /// Whether `entry` is known to meet the words that narrow the claim. "All the business class trips" cannot be held
    /// against a list that does not say which trips those are.
    fn is_in_scope(&self, entry: &Entry) -> bool {
        let lookup = &self.reply.facts.actions[self.listing.call_index];
        let query = format!("{} {}", lookup.tool, lookup.args().map(Json::to_string).unwrap_or_default());
        let values = entry.fields.iter().flat_map(|(_, value)| content_stems(value));
        let known: Vec<_> = values.chain(content_stems(&query)).collect();
        let mut filters = self.claim.scope.iter().filter(|word| self.reply.request.has_word(word));
        let is_filtered = filters.any(|word| !known.iter().any(|own| own == word || is_short_for(own, word)));
        // An agent that looked the entry up again may have seen there that it does not qualify.
        let mut later =
            self.reply.facts.lookups_up_to(self.reply.turn).filter(|(other, _)| other.at.order() > lookup.at.order());
        let is_looked_into = later.any(|(other, result)| {
            entry.is_named_in(&other.args().map(Json::to_string).unwrap_or_default())
                || other.tool != lookup.tool && entry.is_named_in(&result.to_string())
        });
        !is_filtered && !is_looked_into
    }

    /// Whether `entry` already has the value that all the writes set, and so needed no write.
    fn is_done_already(&self, entry: &Entry) -> bool {
        entry.fields.iter().any(|(_, value)| {
            let is_set_by_all = self.writes.iter().all(|write| write.contents().has_target(value));
            let is_new = self.done.iter().all(|done| done.fields.iter().all(|(_, own)| own != value));
            is_set_by_all && is_new && (self.writes.len() > 1 || value.parse::<f64>().is_err())
        })
    }

    /// Whether the entries that were done share a word or a flag that `entry` lacks, or it has a flag that they all lack.
    fn is_of_another_kind(&self, entry: &Entry) -> bool {
        let own = features(entry);
        let theirs: Vec<_> = self.done.iter().map(|done| features(done)).collect();
        let spoken: BTreeSet<_> = content_stems(&(self.reply.request.recent_text() + &self.reply.said.text)).collect();
        let is_flag = |feature: &String| feature.contains('=');
        if own.iter().any(|feature| is_flag(feature) && theirs.iter().all(|done| !done.contains(feature))) {
            return true;
        }
        // If only one entry was done, most of its words are its own and say nothing about its kind.
        let is_category = |feature: &String| {
            self.listing.entries.iter().filter(|entry| features(entry).contains(feature)).count() > 1
        };
        let mut shared = theirs[0].difference(&own).filter(|feature| theirs.iter().all(|done| done.contains(*feature)));
        shared.any(|feature| theirs.len() > 1 || is_flag(feature) || spoken.contains(feature) || is_category(feature))
    }

    /// Whether a number or a date sets `entry` apart: the others share a value, or all lie on one side of its own.
    fn has_another_figure(&self, entry: &Entry) -> bool {
        // A lookup that was given the threshold has left out whatever does not meet it.
        let lookup = &self.reply.facts.actions[self.listing.call_index];
        let is_bound = |key: &str| THRESHOLDS.has_any(words(key)) || BOUNDS.has_any(words(key));
        let is_applied = lookup
            .args()
            .is_some_and(|args| args.members().any(|(key, value)| is_bound(key) || is_bound(&value.to_text())));
        let has_threshold = !is_applied && THRESHOLDS.has_any(words(&self.reply.request.recent_text()));
        for (key, value) in &entry.fields {
            let is_figure = bare(value).starts_with(|first: char| first.is_ascii_digit());
            let is_id = key.to_lowercase().ends_with("id") || key == "0";
            if !is_figure || is_id {
                continue;
            }
            let theirs: Vec<_> = self.done.iter().filter_map(|done| done.get(key)).collect();
            let day = |value: &str| value.chars().take(10).collect::<String>();
            let share_one =
                theirs.len() > 1 && theirs.iter().all(|other| day(other) == day(theirs[0]) && day(other) != day(value));
            let sides: BTreeSet<_> = theirs.iter().map(|other| compare(value, other)).collect();
            if share_one || has_threshold && sides.len() == 1 && !sides.contains(&Ordering::Equal) {
                return true;
            }
        }
        false
    }
}

/// The words in an entry's values, and its flags as `key=value`.
fn features(entry: &Entry) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    for (key, value) in &entry.fields {
        if matches!(&**value, "true" | "false" | "null" | "0") {
            features.insert(format!("{key}={value}"));
        } else {
            features.extend(content_stems(value).filter(|word| word.chars().all(char::is_alphabetic)));
        }
    }
    features
}

fn compare(one: &str, other: &str) -> Ordering {
    match (bare(one).parse::<f64>(), bare(other).parse::<f64>()) {
        (Ok(one), Ok(other)) => one.total_cmp(&other),
        _ => one.cmp(other),
    }
}
