//! Indexes the lists that lookups returned. They tie a name in a reply to the id that a write was given, and they say
//! what an "all" covers.

use std::collections::HashMap;
use std::sync::LazyLock;

use seamline_core::json::Json;

use super::{Write, fields};
use crate::case::Action;
use crate::english::{Pattern, WordList, bare, content_stems, has_phrase, pattern, words};

/// A longer list is not one that an agent works through item by item.
const MOST_ENTRIES: usize = 200;
const LONGEST_FIELD: usize = 80;
const MOST_NESTING: usize = 3;

static ID_KEYS: WordList = WordList::new("id ids number no ref key");
/// What parts the columns of a line of text.
static COLUMN_BREAK: LazyLock<Pattern> = LazyLock::new(|| pattern(r"[|,;\t()<>]| {2,}|: | - | – | — "));

/// All the lists that an episode's lookups returned.
#[derive(Default)]
pub(in crate::seam::claims) struct Listings {
    all: Vec<Listing>,
    /// For each value that is unique in its listing, the index of that listing and of the entry that has it.
    by_value: HashMap<String, Vec<(usize, usize)>>,
}

/// Things of one sort, as one lookup returned them.
pub(in crate::seam::claims) struct Listing {
    /// Its index among the episode's listings.
    pub id: usize,
    /// The lookup's index among the episode's calls.
    pub call_index: usize,
    /// The stems of what the lookup was given.
    pub query: Vec<String>,
    pub entries: Vec<Entry>,
    /// Whether the lookup said that there are more pages, and the agent fetched none.
    pub has_more: bool,
    /// Whether the entries are lines of text, which may be headings or prose as well as records.
    pub is_text: bool,
}

/// One item of a [`Listing`].
pub(in crate::seam::claims) struct Entry {
    /// Each key with its value in lower case. A line of text has its columns' numbers for keys.
    pub fields: Vec<(String, String)>,
    /// Those of the fields whose value no other entry has.
    pub unique: Vec<(String, String)>,
}

impl Entry {
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| own == key).map(|(_, value)| &**value)
    }

    /// Whether `text` has a name or an id that only this entry has.
    pub(crate) fn is_named_in(&self, text: &str) -> bool {
        let is_telling =
            |value: &str| value.len() > 2 && (value.parse::<f64>().is_err() || value.len() > 4 && !value.contains('.'));
        self.unique.iter().any(|(_, value)| is_telling(value) && has_phrase(text, value))
    }
}

impl Listings {
    pub(super) fn of(actions: &[Action<'_>], lookups: &[(usize, &Action<'_>)]) -> Self {
        let mut listings = Self::default();
        for &(call_index, action) in lookups {
            let Some(result) = action.call.received().map(|result| result.content()) else { continue };
            let is_followed = || actions[call_index + 1..].iter().take(50).any(|later| later.tool == action.tool);
            let has_more = has_next_page(result) && !is_followed();
            let first = listings.all.len();
            match result {
                Json::String(text) => listings.add(call_index, text_entries(text), false, true),
                Json::Object(_) => listings.add(call_index, vec![record(&without_lists(result))], false, false),
                _ => {}
            }
            listings.find_lists(call_index, result, has_more, 0);
            let arguments = action.args().into_iter().flat_map(Json::leaves);
            let query: Vec<_> = arguments.flat_map(|value| content_stems(&value.to_text())).take(40).collect();
            for listing in &mut listings.all[first..] {
                listing.query.clone_from(&query);
            }
        }
        listings
    }

    /// Each listing that came before `write` and holds one of its targets, with the index of that entry.
    pub(crate) fn touched_by<'l>(&'l self, write: &Write<'_>) -> Vec<(&'l Listing, usize)> {
        let mut touched = Vec::new();
        for (key, target) in &write.contents().targets {
            let is_its_id = |&&(listing, entry): &&(usize, usize)| {
                let mut fields =
                    self.all[listing].entries[entry].unique.iter().filter(|(_, value)| bare(value) == bare(target));
                self.all[listing].call_index < write.call_index
                    && fields.any(|(own_key, value)| may_identify(own_key, value, key))
            };
            let found = self.by_value.get(bare(target)).into_iter().flatten().rev().take(50).filter(is_its_id).take(4);
            touched.extend(found.map(|&(listing, entry)| (&self.all[listing], entry)));
        }
        touched
    }

    /// Adds every list within `json`, which the lookup at `call_index` returned.
    fn find_lists(&mut self, call_index: usize, json: &Json, has_more: bool, depth: usize) {
        if depth > MOST_NESTING {
            return;
        }
        if json.items().len() > 1
            && json.items().iter().all(|item| item.as_str().is_some_and(|text| text.contains(' ')))
        {
            let lines = json.items().iter().take(MOST_ENTRIES + 1).map(|item| {
                columns(&item.to_text()).enumerate().map(|(number, column)| (number.to_string(), column)).collect()
            });
            self.add(call_index, lines.collect(), has_more, true);
        }
        if !json.items().is_empty() {
            self.add(call_index, json.items().iter().take(MOST_ENTRIES + 1).map(record).collect(), has_more, false);
        }
        if is_keyed_list(json) {
            let keyed =
                |(key, value): (&str, &Json)| [vec![("key".to_owned(), key.to_lowercase())], record(value)].concat();
            self.add(call_index, json.members().take(MOST_ENTRIES + 1).map(keyed).collect(), has_more, false);
        }
        for part in json.members().map(|(_, value)| value).chain(json.items().iter().take(MOST_ENTRIES)) {
            self.find_lists(call_index, part, has_more && depth == 0 && json.items().is_empty(), depth + 1);
        }
    }

    fn add(&mut self, call_index: usize, records: Vec<Vec<(String, String)>>, has_more: bool, is_text: bool) {
        if records.len() > MOST_ENTRIES {
            return;
        }
        let unique_fields = unique_fields(&records);
        let mut entries = Vec::new();
        for (fields, unique) in records.into_iter().zip(unique_fields) {
            for (_, value) in &unique {
                self.by_value.entry(bare(value).to_owned()).or_default().push((self.all.len(), entries.len()));
            }
            entries.push(Entry { fields, unique });
        }
        self.all.push(Listing { id: self.all.len(), call_index, query: Vec::new(), entries, has_more, is_text });
    }
}

/// For each record, those of its fields whose value no other record has.
fn unique_fields(records: &[Vec<(String, String)>]) -> Vec<Vec<(String, String)>> {
    let mut only_holders = HashMap::<&str, Option<usize>>::new();
    for (index, record) in records.iter().enumerate() {
        for (_, value) in record {
            only_holders.entry(value).or_insert(Some(index)).take_if(|holder| *holder != index);
        }
    }
    let is_unique = |(_, value): &&(String, String)| only_holders[value.as_str()].is_some();
    records.iter().map(|record| record.iter().filter(is_unique).cloned().collect()).collect()
}

/// Whether an entry's field, which equals the write's `argument`, shows that the write was about that entry. A shared
/// amount, date or flag does not.
fn may_identify(key: &str, value: &str, argument: &str) -> bool {
    let is_id_key = ID_KEYS.has_any(words(key).last()) || key.is_empty() && ID_KEYS.has_any(words(argument).last());
    let is_same_code = key == argument && value.len() >= 4 && !value.ends_with("00");
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let is_date =
        value.len() >= 5 && value.starts_with(|first: char| first.is_ascii_digit()) && value.contains(['-', ':', '/']);
    match bare(value).replace(',', "").parse::<f64>() {
        Ok(_) => {
            let is_first_column = key == "0";
            let is_unround = digits >= 3 && !value.ends_with('0');
            is_id_key || digits == value.len() && (is_same_code || is_first_column || is_unround)
        }
        Err(_) => !is_date && !matches!(value, "true" | "false" | "null") && !matches!(key, "status" | "state"),
    }
}

/// Whether `json` is an object whose keys are ids or names, and so a list in all but form.
fn is_keyed_list(json: &Json) -> bool {
    let is_name = |key: &str| {
        key.contains([' ', '.', '-', '/']) || key.contains(char::is_numeric) || !key.contains(char::is_lowercase)
    };
    json.members().count() > 1 && json.members().all(|(key, _)| is_name(key))
}

/// The short fields of `json` at any depth, with their values in lower case.
fn record(json: &Json) -> Vec<(String, String)> {
    let short = fields(json).into_iter().map(|(key, value)| (key.to_owned(), value.to_text().to_lowercase()));
    short.filter(|(_, value)| !value.is_empty() && value.len() <= LONGEST_FIELD).take(60).collect()
}

/// `json` with its lists left out. A write about a customer is not about each order in the customer's record.
fn without_lists(json: &Json) -> Json {
    match json {
        Json::Array(_) => Json::Null,
        Json::Object(_) => Json::object(
            json.members().filter(|(_, value)| !is_keyed_list(value)).map(|(key, value)| (key, without_lists(value))),
        ),
        value => value.clone(),
    }
}

/// The entries of a result that is text: its lines, or the blocks of a YAML list.
fn text_entries(text: &str) -> Vec<Vec<(String, String)>> {
    let mut entries = Vec::<Vec<_>>::new();
    let is_yaml = text.starts_with("- ") && text.contains("\n  ");
    let has_digit = |line: &str| line.contains(|letter: char| letter.is_ascii_digit());
    // A table's rule, and a count of its rows in brackets, are no rows.
    let is_row = |line: &&str| line.contains(char::is_alphanumeric) && !(line.starts_with('(') && line.ends_with(')'));
    let lines = text.lines().filter(is_row);
    let has_header = !is_yaml
        && lines.clone().next().is_some_and(|first| !has_digit(first))
        && lines.clone().nth(1).is_some_and(has_digit);
    // A short list may stand on one line.
    let is_one_line = lines.clone().count() == 1;
    let rows =
        lines.skip(has_header.into()).flat_map(|line| line.splitn(if is_one_line { MOST_ENTRIES } else { 1 }, "; "));
    // Most long texts are files, which would be cut into columns only to be dropped for their length.
    if !is_yaml && rows.clone().nth(MOST_ENTRIES).is_some() {
        return Vec::new();
    }
    for line in rows.take(20 * MOST_ENTRIES) {
        if !is_yaml || line.starts_with("- ") {
            entries.push(Vec::new());
        }
        let Some(entry) = entries.last_mut() else { continue };
        if is_yaml {
            let field = line.get(2..).and_then(|field| field.split_once(": ")).filter(|(key, _)| !key.contains(' '));
            if let Some((key, value)) = field {
                entry.push((key.to_owned(), value.trim_matches(['\'', '"']).to_lowercase()));
            }
        } else {
            entry.extend(columns(line).enumerate().map(|(number, column)| (number.to_string(), column)));
        }
        entry.retain(|(_, value)| value.len() <= LONGEST_FIELD);
    }
    entries
}

/// Cuts a line of text into columns, in lower case. An id is a column of its own even if only a space sets it apart.
fn columns(line: &str) -> impl Iterator<Item = String> + use<> {
    let mut columns = Vec::new();
    for mut part in COLUMN_BREAK.split(line.trim_start_matches(['-', '*', ' '])).take(30) {
        let is_id = |word: &&str| {
            word.len() >= 2 && word.contains(|letter: char| letter.is_ascii_digit()) || word.starts_with('#')
        };
        // A code in capitals at the start of the line, as in "WHL West Hills", is an id too.
        if columns.is_empty()
            && let Some((code, name)) = part.trim().split_once(' ')
            && code.len() > 1
            && code.chars().all(|letter| letter.is_ascii_uppercase())
            && name.contains(char::is_lowercase)
        {
            columns.push(code.to_owned());
            part = name;
        }
        let words: Vec<_> = part.split_whitespace().collect();
        let stands_alone = |word: &&str| is_id(word) || word.starts_with('[');
        columns.extend(words.chunk_by(|one, next| !stands_alone(one) && !stands_alone(next)).map(|run| run.join(" ")));
    }
    columns.into_iter().filter(|column| !bare(column).is_empty()).map(|column| column.to_lowercase())
}

/// Whether a result has a field such as `next_cursor` or `has_more` that is set.
fn has_next_page(result: &Json) -> bool {
    result.members().any(|(key, value)| {
        let key = words(key);
        let is_set =
            matches!(value, Json::Bool(true) | Json::Number(_)) || value.as_str().is_some_and(|text| !text.is_empty());
        let points_on = matches!(&key[..], [first] if first == "next")
            || key.iter().any(|word| word == "next")
                && key.iter().any(|word| matches!(&**word, "page" | "cursor" | "token" | "link" | "offset"));
        is_set && (points_on || key.last().is_some_and(|last| last == "more" || last == "truncated"))
    })
}
