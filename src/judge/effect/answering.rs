//! Knows by its name a tool that does no work, and only takes the agent's final answer.

use super::name::{ALSO_NOUNS, NameSays, READING_VERBS, is_named_by_nouns, name_says, name_words};
use crate::english::WordList;

/// The names that frameworks give such a tool, with their words run together.
static ANSWERING_TOOLS: WordList = WordList::new("structuredoutput setmodelresponse jsontoolcall");
/// Names that end an agent's work, and that a tool which does something may have too.
static ENDING_TOOLS: WordList = WordList::new("attemptcompletion finish taskcomplete taskdone done");
/// Names that are vaguer still.
static VAGUE_TOOLS: WordList = WordList::new("terminate respond json submitanswer");
static ANSWERS: WordList = WordList::new("answer result response output reply");
/// What else the name of an answer's schema ends in.
static SHAPES: WordList = WordList::new("format schema outcome summary report confirmation");

/// Whether the name `tool` is that of a tool for the final answer, and of nothing else.
pub fn is_answering_tool(tool: &str) -> bool {
    let words = name_words(tool);
    // With several shapes of answer to choose from, each has a tool, and its name follows.
    let is_final = matches!(&words[..], [first, second, ..] if first == "final" && ANSWERS.has(second));
    is_final || ANSWERING_TOOLS.has(&words.concat())
}

/// Whether a call of `tool` ends the work, so that its arguments are told to the user.
pub(crate) fn is_ending_tool(tool: &str) -> bool {
    is_answering_tool(tool) || ENDING_TOOLS.has(&name_words(tool).concat())
}

/// Whether `tool` names an answer or a type, as `BookingResult` does, and not something to do.
pub(crate) fn may_be_answering_tool(tool: &str) -> bool {
    let words = name_words(tool);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    if is_ending_tool(tool) || VAGUE_TOOLS.has(&words.concat()) {
        return true;
    }
    if READING_VERBS.has(first) {
        return false;
    }
    let is_a_type = tool.starts_with(char::is_uppercase) && !tool.contains(['_', '-', ' ']);
    let has_no_verb = is_named_by_nouns(tool) || name_says(tool) != NameSays::Writes;
    if ANSWERS.has(last) || SHAPES.has(last) {
        // `RefundResult` is a thing, and `post_reply` a deed.
        return has_no_verb || is_a_type && ALSO_NOUNS.has(first);
    }
    is_a_type && words.len() > 1 && has_no_verb
}
