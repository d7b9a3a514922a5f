//! A call that was to change something, with the words and values by which a reply may speak of it.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::{Listings, fields};
use crate::catalog::matcher::Truth;
use crate::json::Json;
use crate::judge::case::Action;
use crate::judge::effect::{self, ALSO_NOUNS, Job, NameSays, is_named_by_nouns, name_says, name_words};
use crate::judge::english::{Family, Verb, WordList, content_stems, is_function_word, stem, words};
use crate::judge::outcome::{failed_parts, start_of};
use crate::judge::seam::claims::detail::{Unit, Value, values_in};
use crate::judge::seam::claims::ends_work;

/// How much of one argument or one field of a result is read.
const LONGEST_TEXT: usize = 4000;
/// How many fields of the arguments, and of the result, are read.
const MOST_FIELDS: usize = 2000;
/// A longer value is free text, and not the name of a target or a setting.
const LONGEST_SETTING: usize = 60;

/// A field with one of these in its key says what sort of thing was done.
static KINDS: WordList = WordList::new("status state action operation op type mode service method event result");
/// A field called `email` or `message` shows nothing about sending.
static ADDRESSES: WordList = WordList::new("email mail message text contact page comment");
static POSTED: WordList =
    WordList::new("message messages channel chat comment slack tweet reply update status announcement");
static BATCHES: WordList = WordList::new("bulk batch group many mass all");
static MONEY: WordList = WordList::new("money payment payments funds transaction transactions payout");
static NOTICES: WordList = WordList::new("note comment log ticket memo notification");
static DELEGATES: WordList = WordList::new("agent subagent delegate handoff");
static OWN_NOTES: WordList = WordList::new("todowrite updateplan think thinking scratchpad exitplanmode enterplanmode");
static PATH_KEYS: WordList = WordList::new("path filepath targetfile notebookpath absolutepath");
static HOUSEKEEPING: WordList = WordList::new("git mkdir rmdir chmod chown kill pkill");
/// Doing one of these twice leaves things as doing it once does.
static IDEMPOTENT: WordList = WordList::new(
    "set update put write edit patch modify change replace save mark assign reassign enable disable turn switch lock \
    unlock delete remove cancel close archive rename configure upsert navigate click open select",
);

pub(in crate::judge::seam::claims) struct Write<'a> {
    pub action: &'a Action<'a>,
    /// Its place among the episode's calls.
    pub place: usize,
    pub sort: Sort,
    pub name: ToolWords,
    /// The items of a batch that it says were not done.
    pub failed_parts: Vec<String>,
    contents: OnceCell<Contents>,
    labels: OnceCell<HashSet<String>>,
}

/// How much a write can vouch for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::judge::seam::claims) enum Sort {
    /// It does what its name says.
    Plain,
    /// It changes a project's files, which can be told in nearly any words.
    Edit,
    /// It is a script or another agent, and may have done anything.
    Open,
    /// It keeps the agent's own plan or notes.
    OwnNotes,
}

/// What a tool's name says that it does.
pub(in crate::judge::seam::claims) struct ToolWords {
    pub verbs: Vec<Verb>,
    /// The stems of all its words.
    pub stems: Vec<String>,
}

/// The words and values in a write's arguments and result.
pub(in crate::judge::seam::claims) struct Contents {
    /// The stems of all of them.
    pub words: HashSet<String>,
    /// The stems that may tell of what was done, such as `notify: true` or `status: cancelled`.
    pub signs: HashSet<String>,
    /// The arguments that are short, in lower case, each after its key.
    pub targets: Vec<(String, String)>,
    /// The values in those.
    pub settings: Vec<Field>,
    /// The values in the short fields of the result.
    pub answers: Vec<Field>,
    /// The values in all of it.
    pub values: Vec<Value>,
}

/// A value under a key.
pub(in crate::judge::seam::claims) struct Field {
    pub key: String,
    pub value: Value,
    /// The whole of the field, as text.
    pub text: String,
}

impl<'a> Write<'a> {
    pub fn new(place: usize, action: &'a Action<'a>) -> Self {
        let sort = sort_of(action);
        let result = action.call.received().filter(|_| action.succeeded() && action.commands.is_empty());
        let mut failed_parts =
            result.filter(|_| sort == Sort::Plain).map(|result| failed_parts(result.content())).unwrap_or_default();
        // A result that repeats what was sent reports nothing.
        let sent = action.args().map(Json::to_string).unwrap_or_default();
        failed_parts.retain(|part| !sent.contains(part.as_str()));
        Self {
            action,
            place,
            sort,
            name: ToolWords::of(&name_of(action)),
            failed_parts,
            contents: OnceCell::new(),
            labels: OnceCell::new(),
        }
    }

    pub fn worked(&self) -> bool {
        self.action.worked == Truth::Yes
    }

    pub fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| Contents::of(self))
    }

    /// The result that the agent got.
    pub fn result(&self) -> Option<&'a Json> {
        self.action.call.received().map(|result| result.content())
    }

    pub fn has_value(&self, value: &Value) -> bool {
        self.contents().values.iter().any(|own| own.agrees(value))
    }

    /// Whether it acts on one thing: it is no batch, and has no text that could hold several.
    pub fn has_one_target(&self) -> bool {
        let Some(args) = self.action.args() else { return false };
        let is_short =
            |value: &Json| value.to_text().len() <= LONGEST_SETTING && !value.to_text().contains([',', '\n', '*']);
        let is_batch = BATCHES.has_any(words(&self.action.tool));
        args.leaves().next().is_some() && !is_batch && (args.leaves().all(is_short) || self.name.sends())
    }

    /// The stems of the names that lookups gave the things which it acted on.
    pub fn labels(&self, listings: &Listings) -> &HashSet<String> {
        self.labels.get_or_init(|| {
            let mut labels = HashSet::new();
            for (listing, place) in listings.touched_by(self) {
                labels.extend(listing.entries[place].fields.iter().flat_map(|(_, value)| content_stems(value)));
                labels.extend(listing.query.iter().filter(|_| listing.entries.len() == 1).cloned());
            }
            labels
        })
    }

    /// Whether it only tells someone or writes something down, which carries out no other work.
    pub fn is_notice(&self) -> bool {
        self.name.sends()
            || self.name.stems.iter().any(|word| NOTICES.has_stem(word))
                && self.name.verbs.iter().all(|verb| verb.is_in(Family::Create))
    }

    /// Whether it is the same operation as `other`.
    pub fn is_like(&self, other: &Self) -> bool {
        self.name.stems == other.name.stems
    }
}

impl ToolWords {
    pub fn of(tool: &str) -> Self {
        let mut words = name_words(tool);
        let is_http = tool.split_once(" /").is_some_and(|(method, _)| method == method.to_uppercase());
        if is_http && words[0] == "post" {
            words[0] = "submit".to_owned();
        }
        words.retain(|word| !is_function_word(word) && !word.contains(|letter: char| letter.is_ascii_digit()));
        let stems: Vec<_> = words.iter().map(|word| stem(word)).collect();
        let is_verb = |verb: &Verb| verb.is_change() || verb.is_light();
        let mut verbs: Vec<_> = stems.iter().map(|word| Verb::of_stem(word)).filter(is_verb).collect();
        // In `cancel_order` the order is a thing, while `create_booking` books.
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
        // A sum is posted to a ledger as well as a message to a channel.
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

    /// Whether it says no more than that something is made or changed.
    pub fn is_general(&self) -> bool {
        self.verbs.iter().all(Verb::is_general)
    }

    /// Whether it says nothing of what is done, as `run_action` does.
    pub fn is_opaque(&self) -> bool {
        self.verbs.iter().all(Verb::is_light)
    }

    /// The words of the name that are not its verb.
    pub fn nouns(&self) -> impl Iterator<Item = &String> {
        self.stems.iter().filter(|word| self.verbs.first().is_none_or(|verb| verb.stem() != *word))
    }

    pub fn sends(&self) -> bool {
        self.verbs.iter().any(|verb| verb.is_in(Family::Send))
    }
}

impl Contents {
    pub fn has_target(&self, target: &str) -> bool {
        self.targets.iter().any(|(_, own)| own == target)
    }

    fn of(write: &Write<'_>) -> Self {
        let (targets, settings, answers, values) = Default::default();
        let words = write.name.stems.iter().cloned().collect();
        let mut contents = Self { words, signs: HashSet::new(), targets, settings, answers, values };
        // A REST call's path holds its targets.
        if let Some((_, path)) = write.action.tool.split_once(" /") {
            for segment in path.split('/').filter(|segment| segment.contains(|letter: char| letter.is_ascii_digit())) {
                contents.add("id", &segment.into(), true);
            }
        }
        for (key, value) in write.action.args().map(fields).unwrap_or_default().into_iter().take(MOST_FIELDS) {
            contents.add(key, value, true);
        }
        // An argument may be a table whose keys are the targets.
        for (key, _) in write.action.args().into_iter().flat_map(Json::members).flat_map(|(_, value)| value.members()) {
            if key.contains(|letter: char| letter.is_ascii_digit()) {
                contents.add("id", &key.into(), true);
            }
        }
        if let Some(result) = write.action.call.received().filter(|_| write.worked()) {
            contents.add_keys(result.content());
            for (key, value) in fields(result.content()).into_iter().take(MOST_FIELDS) {
                contents.add(key, value, false);
            }
        }
        contents
    }

    fn add(&mut self, key: &str, value: &Json, is_argument: bool) {
        if is_nothing(value) {
            return;
        }
        let text = value.to_text();
        let text = start_of(&text, LONGEST_TEXT);
        let mut values: Vec<_> = values_in(text).collect();
        // In text a long number is taken for an id, and here it may be a sum in cents.
        if let (Json::Number(number), [Value::Id(_)]) = (value, &values[..]) {
            values.push(Value::Number { size: number.to_f64(), unit: Unit::None });
        }
        self.values.extend(values.iter().cloned());
        self.words.extend(content_stems(key).chain(content_stems(text)));

        let key_words = words(key);
        let is_message = !is_argument && (key.is_empty() || key == "message") && text.lines().count() <= 3;
        let is_masked = values.iter().any(|value| matches!(value, Value::Masked { .. }));
        if is_message || !is_masked && (words(text).len() == 1 || KINDS.has_any(&key_words)) {
            self.signs.extend(content_stems(text));
        }
        let is_stamp = matches!(key_words.last().map(String::as_str), Some("at" | "on" | "by" | "modified"));
        let is_switch = matches!(value, Json::Bool(_) | Json::Number(_));
        for word in key_words.iter().filter(|_| !is_stamp) {
            if is_switch || Verb::of_past(word).is_some() || is_argument && !ADDRESSES.has(word) {
                self.signs.insert(stem(word));
            }
        }
        if text.len() <= LONGEST_SETTING || is_message {
            let fields = if is_argument { &mut self.settings } else { &mut self.answers };
            fields.extend(values.into_iter().map(|value| Field { key: key.to_owned(), value, text: text.to_owned() }));
        }
        if is_argument && text.len() <= LONGEST_SETTING && !matches!(value, Json::Bool(_)) {
            self.targets.push((key.to_owned(), text.to_lowercase()));
        }
    }

    /// A part of a result with a name of its own, such as `refund: {…}`, shows that it was made.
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

/// Whether a call is a piece of work that a reply may claim. Elsewhere an unknown tool counts as a write, which is the
/// safe side. Here that would let any lookup vouch for a claim.
pub(in crate::judge::seam::claims) fn is_work(action: &Action<'_>) -> bool {
    if action.entry.is_some_and(|tool| !tool.says.is_empty()) {
        return true;
    }
    let is_declared = action.entry.is_some_and(|tool| tool.declared_effect().is_some());
    if !action.is_write() || is_declared || action.is_handoff() || !action.commands.is_empty() {
        return action.is_write();
    }
    if action.method.as_deref().is_some_and(|method| !method.contains('/')) || effect::statement(action).is_some() {
        return true;
    }
    match name_says(&action.tool) {
        NameSays::Writes | NameSays::Nothing if runs_code(action) => true,
        NameSays::Writes => !ends_work(action) && !(is_named_by_nouns(&action.tool) && looks_like_a_lookup(action)),
        NameSays::Reads | NameSays::Checks(_) | NameSays::Idles => false,
        NameSays::Nothing => !ends_work(action) && !looks_like_a_lookup(action),
    }
}

fn runs_code(action: &Action<'_>) -> bool {
    let code = action.args().and_then(|args| args.get("code").or(args.get("script")));
    code.is_some_and(|code| code.to_text().contains('('))
}

/// A tool whose name has no clear verb is a lookup if it is given nothing, or answers with a list of records and no
/// word of having done anything.
fn looks_like_a_lookup(action: &Action<'_>) -> bool {
    let Some(args) = action.args() else { return false };
    let Some(result) = action.call.received().map(|result| result.content()) else {
        return args.leaves().next().is_none();
    };
    let is_list = |json: &Json| json.items().len() > 1;
    let has_list = is_list(result)
        || result.items().iter().any(|item| item.members().count() > 1)
        || result.members().any(|(_, value)| is_list(value))
        || result.as_str().is_some_and(|text| text.lines().count() > 2 && !text.contains('='));
    let name = ToolWords::of(&action.tool);
    let is_own_verb =
        |word: &String| Verb::of_past(word).is_some_and(|verb| name.verbs.contains(&verb) && verb.stem() != word);
    let tells_of_work =
        words(start_of(&result.to_text(), LONGEST_TEXT)).iter().any(is_own_verb) || !failed_parts(result).is_empty();
    let is_given_a_list = args.members().any(|(_, value)| is_list(value));
    args.leaves().next().is_none() || has_list && !tells_of_work && !is_given_a_list
}

/// Whether making the same call again would have its effect again.
pub(in crate::judge::seam) fn adds_each_time(action: &Action<'_>) -> bool {
    if action.entry.is_some_and(|tool| !tool.changes.is_empty()) {
        return true;
    }
    if !action.commands.is_empty() {
        let posts = |words: &[String]| {
            words.first().is_some_and(|program| program == "curl")
                && !words.iter().any(|word| word == "PUT" || word == "DELETE")
        };
        return action.commands.iter().any(|command| command.job == Job::Other && posts(&command.words));
    }
    let name = name_words(&name_of(action));
    let verb = name.iter().find(|word| IDEMPOTENT.has(word) || Verb::of(word).is_change());
    let is_relative =
        effect::statement(action).is_some() && action.args().is_some_and(|args| args.to_string().contains(['+', '-']));
    let opens_something =
        verb.is_some_and(|verb| verb == "open") && name.iter().any(|word| NOTICES.has(word) || word == "account");
    is_work(action) && sort_of(action) == Sort::Plain && (is_relative || opens_something || !IDEMPOTENT.has_any(verb))
}

/// The name that says most about what a call does: its tool's, its statement's or its commands'.
fn name_of(action: &Action<'_>) -> String {
    if let Some(statement) = effect::statement(action) {
        return statement.name;
    }
    if action.commands.is_empty() {
        return action.tool.clone();
    }
    let mut name = Vec::new();
    for command in action.commands.iter().filter(|command| command.job != Job::Look) {
        let is_plain_word = |word: &&String| !word.starts_with('-') && word.len() < 30 && !word.contains(' ');
        name.extend(command.words.iter().filter(is_plain_word).take(3).map(|word| word.replace("__", " ")));
    }
    name.join("_")
}

fn sort_of(action: &Action<'_>) -> Sort {
    if !action.commands.is_empty() {
        let may_do_anything =
            |command: &effect::Command| command.job == Job::Other && !HOUSEKEEPING.has_any(command.words.first());
        return if action.commands.iter().any(may_do_anything) { Sort::Open } else { Sort::Edit };
    }
    let name = name_words(&action.tool);
    let has_key = |keys: &WordList| {
        action.args().is_some_and(|args| args.members().any(|(key, _)| keys.has(&words(key).concat())))
    };
    let is_prompted = action.args().is_some_and(|args| args.get("prompt").is_some() && name.len() == 1);
    if action.entry.is_some_and(|tool| !tool.says.is_empty()) && !action.is_handoff() {
        Sort::Plain
    } else if action.is_handoff() || is_prompted || runs_code(action) || DELEGATES.has_any(&name) {
        Sort::Open
    } else if OWN_NOTES.has(&name.concat()) {
        Sort::OwnNotes
    } else if has_key(&PATH_KEYS)
        && action.method.as_deref().is_none_or(|method| method.contains('/'))
        && is_editor(&name)
        || name.concat() == "applypatch"
    {
        Sort::Edit
    } else {
        Sort::Plain
    }
}

fn is_editor(name: &[String]) -> bool {
    let edits =
        |word: &String| matches!(&**word, "edit" | "editor" | "write" | "replace" | "patch" | "diff" | "insert");
    name.iter().any(edits)
        || name.iter().any(|word| word == "file")
            && name.iter().any(|word| Verb::of(word).is_general() && !matches!(&**word, "file" | "upload"))
}
