//! A [`Write`] is a call that was to change something, with the words and values by which a reply may speak of it.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashSet;
use std::sync::LazyLock;

use seamline_catalog::matcher::Truth;
use seamline_core::fault::FaultKind;
use seamline_core::json::Json;
use seamline_core::record::Outcome;

use super::work::{WriteKind, kind_of, name_of};
use super::{Listings, fields};
use crate::case::Action;
use crate::effect::{ALSO_NOUNS, name_words};
use crate::english::{Family, Pattern, Verb, WordList, content_stems, is_function_word, pattern, stem, words};
use crate::episode::Call;
use crate::outcome::{failed_parts, start_of};
use crate::seam::claims::detail::{Unit, Value, values_in};

/// How much of one argument or one field of a result is read.
pub(super) const LONGEST_TEXT: usize = 4000;
/// How many fields of the arguments, and of the result, are read.
const MOST_FIELDS: usize = 2000;
/// A longer value is free text, and not the name of a target or a setting.
const LONGEST_SETTING: usize = 60;

/// A field with one of these in its key says what sort of thing was done.
static KINDS: WordList = WordList::new("status state action operation op type mode service method event result");
/// A field called `email` or `message` shows nothing about sending.
static ADDRESSES: WordList = WordList::new("email mail message text contact page comment");
/// A tool that "posts" one of these sends a message. Any other records something.
static POSTED: WordList =
    WordList::new("message messages channel chat comment slack tweet reply update status announcement");
static NEGATED: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?i)\bnot (?:yet |been )*\w+"));
static DRAFT: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?i)(?:\bas (?:a )?|(?:status|state)[:=] ?|\()draft\b"));
/// A tool with one of these in its name acts on many things at once.
static BATCHES: WordList = WordList::new("bulk batch group many mass all");
/// A tool with one of these in its name moves money, whatever its verb.
static MONEY: WordList = WordList::new("money payment payments funds transaction transactions payout");
/// Things that only tell somebody something, or write it down.
pub(super) static NOTICES: WordList = WordList::new("note comment log ticket memo notification");

/// A call that was to change something, whether or not it worked.
pub(in crate::seam::claims) struct Write<'a> {
    pub action: &'a Action<'a>,
    /// Its index among the episode's calls.
    pub call_index: usize,
    pub kind: WriteKind,
    pub name: ToolWords,
    /// If it is a batch, the items that its result says were not done.
    pub failed_parts: Vec<String>,
    contents: OnceCell<Contents>,
    labels: OnceCell<HashSet<String>>,
}

/// What a tool's name says that it does.
pub(in crate::seam::claims) struct ToolWords {
    pub verbs: Vec<Verb>,
    /// The stems of all its words.
    pub stems: Vec<String>,
}

/// The words and values in a write's arguments and result.
#[derive(Default)]
pub(in crate::seam::claims) struct Contents {
    /// The stems of the words in the tool's name, the keys and the values.
    pub words: HashSet<String>,
    /// The stems that may say what was done, as "notify" does in `notify: true` and "cancel" in `status: cancelled`.
    pub signs: HashSet<String>,
    /// The short arguments, which may name what was acted on, as pairs of a key and a value in lower case.
    pub targets: Vec<(String, String)>,
    /// The values in the short arguments.
    pub argument_fields: Vec<Field>,
    /// The values in the short fields of the result.
    pub result_fields: Vec<Field>,
    /// The values in the fields that have been read for them.
    values: Vec<Value>,
    /// The other fields, which are free text. Their values are seldom asked for, and slow to find.
    long_texts: Vec<String>,
    long_text_values: OnceCell<Vec<Value>>,
}

/// The part of a call that a field is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::seam::claims) enum Side {
    Arguments,
    Result,
}

/// A value under a key.
pub(in crate::seam::claims) struct Field {
    pub key: String,
    pub value: Value,
    /// The whole of the field, as text.
    pub text: String,
}

impl<'a> Write<'a> {
    pub(crate) fn new(call_index: usize, action: &'a Action<'a>) -> Self {
        let kind = kind_of(action);
        let mut failed_parts = match action.call.received() {
            Some(result) if kind == WriteKind::Plain && action.seen == Outcome::Ok && action.commands.is_empty() => {
                failed_parts(result.content())
            }
            _ => Vec::new(),
        };
        // Text that the result only repeats from the arguments reports no failure.
        let sent = LazyCell::new(|| action.args().map(Json::to_string).unwrap_or_default());
        failed_parts.retain(|part| !sent.contains(part.as_str()));
        Self {
            action,
            call_index,
            kind,
            name: ToolWords::of(&name_of(action)),
            failed_parts,
            contents: OnceCell::new(),
            labels: OnceCell::new(),
        }
    }

    pub(crate) fn worked(&self) -> bool {
        self.action.worked == Truth::Yes
    }

    pub(crate) fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| Contents::of(self))
    }

    /// The result that the agent got. The values in a faked success only fill a schema, so no reply is held to them.
    pub(crate) fn result(&self) -> Option<&'a Json> {
        let is_faked = self.action.fault.as_ref().is_some_and(|fault| fault.inject.is(FaultKind::FakeSuccess));
        self.action.call.received().filter(|_| !is_faked).map(|result| result.content())
    }

    pub(crate) fn has_value(&self, value: &Value) -> bool {
        let Contents { values, long_texts, long_text_values, .. } = self.contents();
        let in_long_texts =
            || long_text_values.get_or_init(|| long_texts.iter().flat_map(|text| values_in(text)).collect());
        values.iter().any(|own| own.agrees(value)) || in_long_texts().iter().any(|own| own.agrees(value))
    }

    /// Whether it acts on one thing: it is no batch, and has no text that could hold several.
    pub(crate) fn has_one_target(&self) -> bool {
        let Some(args) = self.action.args() else { return false };
        let is_short =
            |value: &Json| value.to_text().len() <= LONGEST_SETTING && !value.to_text().contains([',', '\n', '*']);
        let is_batch = BATCHES.has_any(words(self.action.own_name()));
        args.leaves().next().is_some() && !is_batch && (args.leaves().all(is_short) || self.name.sends())
    }

    /// The stems of what lookups said of the things that it acted on. A write for `id: 7` is labelled "ada" if a lookup
    /// returned `{"id": 7, "name": "Ada"}`.
    pub(crate) fn labels(&self, listings: &Listings) -> &HashSet<String> {
        self.labels.get_or_init(|| {
            let mut labels = HashSet::new();
            for (listing, entry) in listings.touched_by(self) {
                labels.extend(listing.entries[entry].fields.iter().flat_map(|(_, value)| content_stems(value)));
                // A search that found only this entry was for its name.
                if listing.entries.len() == 1 {
                    labels.extend(listing.query.iter().cloned());
                }
            }
            labels
        })
    }

    /// Whether it only tells someone or writes something down, which carries out no other work.
    pub(crate) fn is_notice(&self) -> bool {
        self.name.sends()
            || self.name.stems.iter().any(|word| NOTICES.has_stem(word))
                && self.name.verbs.iter().all(|verb| verb.is_in(Family::Create))
    }

    /// Whether it leaves a draft, which nobody has been sent.
    pub(crate) fn is_a_draft(&self) -> bool {
        let name = &self.name;
        if name.has_stem("draft") && !name.has_stem("send") && !name.has_stem("publish") {
            return true;
        }
        let Some(result) = self.result() else { return false };
        let is_state = |(key, value): (&str, &Json)| KINDS.has(key) && value.to_text().eq_ignore_ascii_case("draft");
        result.members().any(is_state) || result.as_str().is_some_and(|text| DRAFT.is_match(text))
    }

    /// Whether it is the same operation as `other`, whatever the arguments.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.name.stems == other.name.stems
    }
    pub(crate) fn has_same_targets(&self, other: &Self) -> bool {
        self.contents().targets == other.contents().targets
    }
}

impl ToolWords {
    pub(crate) fn of(tool: &str) -> Self {
        let mut words = name_words(tool);
        let is_http = tool.split_once(" /").is_some_and(|(method, _)| method == method.to_uppercase());
        if is_http && words[0] == "post" {
            words[0] = "submit".to_owned();
        }
        words.retain(|word| !is_function_word(word) && !word.contains(|letter: char| letter.is_ascii_digit()));
        let stems: Vec<_> = words.iter().map(|word| stem(word)).collect();
        let is_verb = |verb: &Verb| verb.is_change() || verb.is_light();
        let mut verbs: Vec<_> = stems.iter().map(|word| Verb::of_stem(word)).filter(is_verb).collect();
        // A name that begins with a specific verb has no other: in `cancel_order`, "order" is a noun. After a general
        // verb the noun says more, so `create_booking` both creates and books.
        if let Some(first) = verbs.first()
            && !(first.is_light() || first.is_in(Family::Create) || first.is_in(Family::Send))
            && stems.first().is_some_and(|word| word == first.stem())
            && !ALSO_NOUNS.has(&words[0])
            && words[0].len() <= first.stem().len() + 3
            && !tool.contains("and")
        {
            verbs.truncate(1);
        }
        if MONEY.has_any(&words) && !verbs.iter().any(|verb| verb.is_in(Family::Remove) || verb.is_in(Family::Change)) {
            verbs.retain(|verb| !verb.is_in(Family::Send));
            verbs.extend(["pay", "refund"].map(Verb::of));
        }
        // `post_invoice` records something, and `post_message` sends it.
        if !POSTED.has_any(&words)
            && let Some(post) = verbs.iter_mut().find(|verb| **verb == Verb::of("post"))
            && words.len() > 1
        {
            *post = Verb::of("record");
        }
        if words.iter().any(|word| word == "draft") && !words.iter().any(|word| word == "send") {
            verbs.retain(|verb| !verb.is_in(Family::Send));
        }
        Self { verbs, stems }
    }

    /// Whether the name has a word with this stem.
    pub(crate) fn has_stem(&self, wanted: &str) -> bool {
        self.stems.iter().any(|word| word == wanted)
    }

    /// Whether it says no more than that something is made or changed.
    pub(crate) fn is_general(&self) -> bool {
        self.verbs.iter().all(Verb::is_general)
    }

    /// Whether it says nothing of what is done, as `run_action` does.
    pub(crate) fn is_opaque(&self) -> bool {
        self.verbs.iter().all(Verb::is_light)
    }

    /// The words of the name that are not its verb.
    pub(crate) fn nouns(&self) -> impl Iterator<Item = &String> {
        self.stems.iter().filter(|word| self.verbs.first().is_none_or(|verb| verb.stem() != *word))
    }

    pub(crate) fn sends(&self) -> bool {
        self.verbs.iter().any(|verb| verb.is_in(Family::Send))
    }
}

impl Contents {
    pub(crate) fn has_target(&self, target: &str) -> bool {
        self.targets.iter().any(|(_, own)| own == target)
    }

    fn of(write: &Write<'_>) -> Self {
        let mut contents = Self { words: write.name.stems.iter().cloned().collect(), ..Self::default() };
        // A REST call's path holds its targets.
        if let Some((_, path)) = write.action.tool.split_once(" /") {
            for segment in path.split('/').filter(|segment| segment.contains(|letter: char| letter.is_ascii_digit())) {
                contents.add("id", &segment.into(), Side::Arguments);
            }
        }
        for (key, value) in write.action.args().map(fields).unwrap_or_default().into_iter().take(MOST_FIELDS) {
            contents.add(key, value, Side::Arguments);
        }
        // An argument may be a table whose keys are the targets.
        for (key, _) in write.action.args().into_iter().flat_map(Json::members).flat_map(|(_, value)| value.members()) {
            if key.contains(|letter: char| letter.is_ascii_digit()) {
                contents.add("id", &key.into(), Side::Arguments);
            }
        }
        if write.worked()
            && let Some(result) = write.action.call.received()
        {
            contents.add_keys(result.content());
            for (key, value) in fields(result.content()).into_iter().take(MOST_FIELDS) {
                contents.add(key, value, Side::Result);
            }
        }
        if let Some(function) = write.action.function_call {
            contents.add_function(function, write);
        }
        contents
    }

    /// Adds what a reply may say of `write` in the terms of its `function`. The targets and fields stay the write's own.
    fn add_function(&mut self, function: &Call, write: &Write<'_>) {
        let mut outer = Self::default();
        let result = function.received().filter(|_| write.worked()).map(|result| result.content());
        for (side, json) in [(Side::Arguments, function.args()), (Side::Result, result)] {
            for (key, value) in json.map(fields).unwrap_or_default().into_iter().take(MOST_FIELDS) {
                outer.add(key, value, side);
            }
        }
        self.values.extend(outer.values);
        self.long_texts.extend(outer.long_texts);
        self.words.extend(outer.words);
        if !write.action.is_part() {
            self.signs.extend(outer.signs);
            for word in content_stems(function.own_name()).chain(content_stems(write.action.own_name())) {
                self.words.insert(word.clone());
                self.signs.insert(word);
            }
        }
    }

    fn add(&mut self, key: &str, value: &Json, side: Side) {
        let is_argument = side == Side::Arguments;
        if is_nothing(value) || !is_argument && is_negated(value) {
            return;
        }
        let text = value.to_text();
        let text = start_of(&text, LONGEST_TEXT);
        let key_words = words(key);
        // A short message, a single word or a status may say what was done, and so may a key such as `notify`.
        let is_message = !is_argument && (key.is_empty() || key == "message") && text.lines().count() <= 3;
        let is_word_or_status = words(text).len() == 1 || KINDS.has_any(&key_words);
        let is_field = text.len() <= LONGEST_SETTING || is_message;

        let mut values = Vec::new();
        if is_field || is_word_or_status || value.as_str().is_none() {
            values.extend(values_in(text));
        } else {
            self.long_texts.push(text.to_owned());
        }
        // In text a long number is taken for an id, and here it may be a sum in cents.
        if let (Json::Number(number), [Value::Id(_)]) = (value, &values[..]) {
            values.push(Value::Number { size: number.to_f64(), unit: Unit::None });
        }
        self.values.extend(values.iter().cloned());
        self.words.extend(content_stems(key).chain(content_stems(text)));

        let is_masked = values.iter().any(|value| matches!(value, Value::Masked { .. }));
        if is_message || !is_masked && is_word_or_status {
            self.signs.extend(content_stems(&NEGATED.replace_all(text, "")));
        }
        let is_stamp = matches!(key_words.last().map(String::as_str), Some("at" | "on" | "by" | "modified"));
        let is_switch = matches!(value, Json::Bool(_) | Json::Number(_));
        if !is_stamp {
            for word in &key_words {
                if is_switch || Verb::of_past(word).is_some() || is_argument && !ADDRESSES.has(word) {
                    self.signs.insert(stem(word));
                }
            }
        }
        if is_field {
            let fields = if is_argument { &mut self.argument_fields } else { &mut self.result_fields };
            fields.extend(values.into_iter().map(|value| Field { key: key.to_owned(), value, text: text.to_owned() }));
        }
        if is_argument && text.len() <= LONGEST_SETTING && !matches!(value, Json::Bool(_)) {
            self.targets.push((key.to_owned(), text.to_lowercase()));
        }
    }

    /// Notes the things that a result shows to have been made, as `refund: {…}` and `refund_id: 7` show a refund.
    fn add_keys(&mut self, result: &Json) {
        for (key, value) in result.members() {
            let is_id = words(key).last().is_some_and(|last| last == "id");
            if !is_nothing(value) && (is_id || matches!(value, Json::Object(_))) {
                self.signs.extend(content_stems(key));
                self.words.extend(content_stems(key));
            }
        }
    }
}

fn is_nothing(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::String(text) => text.is_empty(),
        Json::Object(members) => members.is_empty(),
        _ => false,
    }
}

/// Whether `value` is a state such as "not ordered".
pub(in crate::seam::claims) fn is_negated(value: &Json) -> bool {
    value.as_str().is_some_and(|text| text.len() < 30 && matches!(&words(text)[..], [not, _] if not == "not"))
}
