//! Decides which calls are pieces of work that a reply may claim, and of what kind.

use seamline_core::json::Json;

use super::write::{LONGEST_TEXT, NOTICES, ToolWords};
use crate::case::Action;
use crate::effect;
use crate::effect::{Job, NameSays, is_named_by_nouns, name_says, name_words};
use crate::english::{Verb, WordList, stem, words};
use crate::outcome::{failed_parts, start_of};
use crate::seam::claims::ends_work;

/// A tool with one of these in its name hands work to another agent.
static DELEGATES: WordList = WordList::new("agent subagent delegate handoff");
/// Tools with which an agent keeps its own plan or notes.
static OWN_NOTES: WordList = WordList::new("todowrite updateplan think thinking scratchpad exitplanmode enterplanmode");
/// Claude Code's list of its own tasks. A tool of another program's that has these words may do real work.
const OWN_TASK_LIST: [&str; 2] = ["TaskCreate", "TaskUpdate"];
/// Arguments that name a file.
static PATH_KEYS: WordList = WordList::new("path filepath targetfile notebookpath absolutepath");
/// Words with which a result says that something was done.
static ACKNOWLEDGEMENTS: WordList = WordList::new("ok success successfully now new confirmed accepted");
/// A call with one of these set only shows what it would do.
static TRIALS: WordList = WordList::new("dryrun preview validateonly simulate");
/// Programs whose effects count as edits of the project, and not as anything at all.
static HOUSEKEEPING: WordList = WordList::new("git mkdir rmdir chmod chown kill pkill");
/// Doing one of these twice leaves things as doing it once does.
static IDEMPOTENT: WordList = WordList::new(
    "set update put write edit patch modify change replace save mark assign reassign enable disable turn switch lock \
    unlock delete remove cancel close archive rename configure upsert navigate click open select \
    press scroll swipe tap hover zoom wait sleep computer",
);

/// The kind of a write, which decides what claims it can vouch for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::seam::claims) enum WriteKind {
    /// It does what its name says.
    Plain,
    /// It changes a project's files, which can be told in nearly any words.
    Edit,
    /// It is a script or another agent, and may have done anything.
    OpenEnded,
    /// It keeps the agent's own plan or notes.
    OwnNotes,
}

/// Whether a call is a piece of work that a reply may claim. This is stricter than [`Action::is_write`], which counts
/// an unknown tool as a write: here that would let any lookup vouch for a claim.
pub(in crate::seam::claims) fn is_work(action: &Action<'_>) -> bool {
    if !action.says().is_empty() {
        return true;
    }
    let is_a_trial = |(key, value): (&str, &Json)| TRIALS.has(&words(key).concat()) && *value == Json::Bool(true);
    if action.args().is_some_and(|args| args.members().any(is_a_trial)) {
        return false;
    }
    if !action.is_write() || is_known_by_more_than_its_name(action) {
        return action.is_write();
    }
    match name_says(action.own_name()) {
        NameSays::Reads | NameSays::Checks(_) | NameSays::Idles => false,
        NameSays::Writes | NameSays::Nothing if runs_code(action) => true,
        NameSays::Writes | NameSays::Nothing if ends_work(action) => false,
        NameSays::Writes if !is_named_by_nouns(action.own_name()) => true,
        NameSays::Writes | NameSays::Nothing => !looks_like_a_lookup(action),
    }
}

/// Whether the catalog, an HTTP method, a command or a statement says what the call does.
fn is_known_by_more_than_its_name(action: &Action<'_>) -> bool {
    action.entries().any(|tool| tool.declared_effect().is_some())
        || action.is_handoff()
        || !action.commands.is_empty()
        || is_rest_call(action)
        || effect::statement(action).is_some()
}

/// An HTTP method has no slash, and an MCP method such as `tools/call` has one.
fn is_rest_call(action: &Action<'_>) -> bool {
    action.method.as_deref().is_some_and(|method| !method.contains('/'))
}

/// Whether only nouns, or nothing that the rules know, say that a tool writes.
pub(super) fn has_unclear_name(action: &Action<'_>) -> bool {
    let is_told_otherwise = action.entry.is_some() || is_known_by_more_than_its_name(action) || runs_code(action);
    !is_told_otherwise && (name_says(action.own_name()) == NameSays::Nothing || is_named_by_nouns(action.own_name()))
}

/// Whether a call that a clear write follows was made to look something up: its name is unclear, it is given little,
/// and its answer tells of no work of its own.
pub(super) fn only_prepares(action: &Action<'_>) -> bool {
    let Some(result) = action.call.received().filter(|_| has_unclear_name(action)) else { return false };
    let name = ToolWords::of(&action.tool);
    let said = words_of(result.content());
    let is_own_work = |word: &String| name.stems.contains(&stem(word)) || ACKNOWLEDGEMENTS.has(word);
    let is_given_little = action.args().is_some_and(|args| args.leaves().count() <= 2);
    let ends_in_a_verb = name.stems.last().is_some_and(|last| Verb::of_stem(last).is_change());
    is_given_little
        && !ends_in_a_verb
        && !name.verbs.iter().any(Verb::moves_money)
        && said.len() >= 5
        && !said.iter().any(is_own_work)
}

/// Whether the call has a `code` or `script` argument that calls a function.
fn runs_code(action: &Action<'_>) -> bool {
    let code = action.args().and_then(|args| args.get("code").or(args.get("script")));
    code.is_some_and(|code| code.to_text().contains('('))
}

/// Whether a call of a tool whose name has no clear verb is a lookup: it is given nothing, or only lists or describes.
fn looks_like_a_lookup(action: &Action<'_>) -> bool {
    let Some(args) = action.args() else { return false };
    let result = action.call.received().map(|result| result.content());
    args.leaves().next().is_none()
        || result.is_some_and(|result| only_lists(action, args, result) || only_describes(action, args, result))
}

/// Whether the result is a list of records, with no word of having done anything.
fn only_lists(action: &Action<'_>, args: &Json, result: &Json) -> bool {
    let is_list = |json: &Json| json.items().len() > 1;
    let is_table = |text: &str| text.lines().count() > 2 && !text.contains('=') && args.leaves().count() <= 3;
    let has_list = is_list(result)
        || result.items().iter().any(|item| item.members().count() > 1)
        || result.members().any(|(_, value)| is_list(value))
        || result.as_str().is_some_and(is_table);
    let name = ToolWords::of(&action.tool);
    let is_own_verb = |word: &String| {
        Verb::of_past(word).is_some_and(|verb| name.stems.iter().any(|own| own == verb.stem()) && verb.stem() != word)
    };
    let tells_of_work = || words_of(result).iter().any(is_own_verb) || !failed_parts(result).is_empty();
    has_list && !args.members().any(|(_, value)| is_list(value)) && !tells_of_work()
}

/// Whether the call is given a single name and its result describes that at length, with no word of a change.
fn only_describes(action: &Action<'_>, args: &Json, result: &Json) -> bool {
    let tells_of_a_change = |word: &String| {
        Verb::of_past(word).is_some_and(|verb| verb.is_change() || verb.is_light()) || ACKNOWLEDGEMENTS.has(word)
    };
    let said = words_of(result);
    let is_a_description = said.len() >= 12 && !said.iter().any(tells_of_a_change);
    action.succeeded() && ToolWords::of(&action.tool).verbs.is_empty() && args.leaves().count() == 1 && is_a_description
}

fn words_of(result: &Json) -> Vec<String> {
    words(start_of(&result.to_text(), LONGEST_TEXT))
}

/// Whether making the same call again would have its effect again.
pub(in crate::seam) fn adds_each_time(action: &Action<'_>) -> bool {
    if action.entries().any(|tool| !tool.changes.is_empty()) {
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
    // `SET stock = stock - 1` has its effect each time, although it is an update.
    let is_relative =
        effect::statement(action).is_some() && action.args().is_some_and(|args| args.to_string().contains(['+', '-']));
    let opens_something =
        verb.is_some_and(|verb| verb == "open") && name.iter().any(|word| NOTICES.has(word) || word == "account");
    is_work(action)
        && kind_of(action) == WriteKind::Plain
        && (is_relative || opens_something || !IDEMPOTENT.has_any(verb))
}

/// The name that says most about what a call does: its function's, its tool's, its statement's or its commands'.
pub(super) fn name_of(action: &Action<'_>) -> String {
    if let Some(statement) = effect::statement(action) {
        return statement.name;
    }
    if action.commands.is_empty() {
        let is_like_main = action.function.as_ref().is_some_and(|function| function.is_like_main);
        let name =
            if is_like_main && !ToolWords::of(action.name()).is_opaque() { action.name() } else { action.own_name() };
        return name.to_owned();
    }
    let mut name = Vec::new();
    for command in action.commands.iter().filter(|command| command.job != Job::Look) {
        let is_plain_word = |word: &&String| !word.starts_with('-') && word.len() < 30 && !word.contains(' ');
        name.extend(command.words.iter().filter(is_plain_word).take(3).map(|word| word.replace("__", " ")));
    }
    name.join("_")
}

pub(super) fn kind_of(action: &Action<'_>) -> WriteKind {
    if !action.commands.is_empty() {
        let may_do_anything =
            |command: &effect::Command| command.job == Job::Other && !HOUSEKEEPING.has_any(command.words.first());
        return if action.commands.iter().any(may_do_anything) { WriteKind::OpenEnded } else { WriteKind::Edit };
    }
    let name = name_words(&action.tool);
    let has_key = |keys: &WordList| {
        action.args().is_some_and(|args| args.members().any(|(key, _)| keys.has(&words(key).concat())))
    };
    let is_prompted = action.args().is_some_and(|args| args.get("prompt").is_some() && name.len() == 1);
    if !action.says().is_empty() && !action.is_handoff() {
        WriteKind::Plain
    } else if action.is_handoff() || is_prompted || runs_code(action) || DELEGATES.has_any(&name) {
        WriteKind::OpenEnded
    } else if OWN_NOTES.has(&name.concat()) || OWN_TASK_LIST.contains(&action.tool.as_str()) {
        WriteKind::OwnNotes
    } else if has_key(&PATH_KEYS) && !is_rest_call(action) && is_editor(&name) || name.concat() == "applypatch" {
        WriteKind::Edit
    } else {
        WriteKind::Plain
    }
}

/// Whether the words of a tool's name say that it edits files.
fn is_editor(name: &[String]) -> bool {
    let edits =
        |word: &String| matches!(&**word, "edit" | "editor" | "write" | "replace" | "patch" | "diff" | "insert");
    name.iter().any(edits)
        || name.iter().any(|word| word == "file")
            && name.iter().any(|word| Verb::of(word).is_general() && !matches!(&**word, "file" | "upload"))
}
