//! Reads from the words of a tool's name what the tool does.

use super::Check;
use crate::english::{Verb, WordList, words};

pub(super) static READING_VERBS: WordList = WordList::new(
    "get list search find lookup look fetch retrieve query read view show describe inspect check count calculate \
    calc compute estimate compare analyse analyze summarise summarize browse grep glob ls cat preview explain think \
    detect identify locate classify parse diff wait sleep poll is has",
);
/// A name that ends in one of these returns it.
static READING_NOUNS: WordList = WordList::new(
    "status info information details history stats statistics metrics summary balance availability inventory \
    forecast usage overview policy policies results output logs exists quote options",
);
/// Verbs of change that are just as often the thing that a tool is about, as in `order_status`.
pub(crate) static ALSO_NOUNS: WordList = WordList::new(
    "order book email mail message text sms dm file log record post page contact invoice bill refund credit charge \
    transfer schedule draft label tag flag comment alert reminder invitation return deposit purchase store build \
    queue commit release trade link plot block lock hold exchange backup dispute open share pay",
);
static IDLE_VERBS: WordList = WordList::new(
    "verify validate authenticate review examine determine suggest recommend translate extract scan explore ask help",
);
static TEST_WORDS: WordList = WordList::new("test tests pytest unittest jest vitest");
static LINT_WORDS: WordList = WordList::new("lint linter typecheck");

/// What a name says of its tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameSays {
    Reads,
    Checks(Check),
    /// It verifies, reviews or selects. It may keep a record of that, but no user would call it a change.
    Idles,
    Writes,
    /// No word of the name is known.
    Nothing,
}

/// What the name `tool`, which may be a REST route such as `POST /orders`, says that the tool does.
pub(crate) fn name_says(tool: &str) -> NameSays {
    let mut words = name_words(tool);
    let is_post = tool.starts_with("POST ");
    if is_post {
        // Only the end of a path is a verb: `POST /search/indexes` makes an index.
        words = words.split_off(words.len().saturating_sub(1));
    }
    let is_change = |word: &String| is_base_form(word) && Verb::of(word).is_change();
    // `get_or_create_user` and `check_in_guest` write, although they begin with a verb of reading.
    let joins_a_change = words.windows(2).any(|pair| match &*pair[0] {
        "and" | "or" | "then" => is_change(&pair[1]),
        "check" => matches!(&*pair[1], "in" | "out" | "off"),
        _ => false,
    });
    if joins_a_change {
        return NameSays::Writes;
    }
    if matches!(&words[..], [_, second, _, ..] if !READING_VERBS.has(second)) && begins_with_change(&words) {
        return NameSays::Writes;
    }
    if let Some(check) = check_named(&words) {
        return NameSays::Checks(check);
    }

    // The first clear verb decides: `mark_as_read` writes, and `get_update_history` reads.
    for (index, word) in words.iter().enumerate() {
        let later = &words[index + 1..];
        // In `add_to_list` and `mailing_list_add`, "list" is a noun.
        let is_object = index > 0 && matches!(&*words[index - 1], "to" | "as" | "from" | "in");
        let may_be_a_noun = matches!(&**word, "list" | "view" | "query" | "count" | "check") && index > 0;
        let has_verb_later = may_be_a_noun && later.iter().any(|word| is_change(word) && !ALSO_NOUNS.has(word));
        // In `charge_no_show_batch`, "show" is a part of what is charged.
        let is_within_an_object = index > 1
            && !later.is_empty()
            && is_change(&words[0])
            && words[0].len() > 4
            && !matches!(&**word, "get" | "list" | "search");
        if READING_VERBS.has(word) && !is_object && !has_verb_later && !is_within_an_object {
            return NameSays::Reads;
        }
        let is_clear_light_verb =
            Verb::of(word).is_light() && is_base_form(word) && !matches!(&**word, "issue" | "run");
        if is_change(word) && !ALSO_NOUNS.has(word) || is_clear_light_verb && index == 0 {
            return NameSays::Writes;
        }
    }
    if is_post {
        NameSays::Writes
    } else if words.last().is_some_and(|last| READING_NOUNS.has(last)) && !begins_with_change(&words) {
        NameSays::Reads
    } else if words.first().is_some_and(|first| IDLE_VERBS.has(first)) {
        NameSays::Idles
    } else if words.iter().any(|word| is_change(word) || is_base_form(word) && Verb::of(word).is_light()) {
        NameSays::Writes
    } else {
        NameSays::Nothing
    }
}

/// Whether every verb of change in a name may be a noun, as in `room_schedule`.
pub(crate) fn is_named_by_nouns(tool: &str) -> bool {
    let words = name_words(tool);
    let is_clear_verb = |word: &String| {
        is_base_form(word) && (Verb::of(word).is_change() || Verb::of(word).is_light()) && !ALSO_NOUNS.has(word)
    };
    words.len() > 1 && !words.iter().any(is_clear_verb) && !ALSO_NOUNS.has(&words[0])
}

/// The words of a name, less the server's prefix that a client added.
pub(crate) fn name_words(tool: &str) -> Vec<String> {
    words(tool.rsplit("__").next().unwrap_or(tool))
}

/// The check that a name such as `run_tests` or `lint` stands for.
fn check_named(words: &[String]) -> Option<Check> {
    let words = match words {
        [first, rest @ ..] if matches!(&**first, "run" | "execute") => rest,
        [_] => words,
        _ => return None,
    };
    match words.last()? {
        last if TEST_WORDS.has(last) => Some(Check::Tests),
        last if LINT_WORDS.has(last) => Some(Check::Lint),
        last if last == "build" || last == "compile" => Some(Check::Build),
        _ => None,
    }
}

/// Whether a first word that may be a noun is a verb here. `post_status` and `transfer_balance` write what they name,
/// while `order_status` and `refund_policy` return it.
fn begins_with_change(words: &[String]) -> bool {
    match words {
        [first, .., last] if last == "balance" => matches!(&**first, "transfer" | "refund" | "charge" | "pay"),
        [first, .., last]
            if matches!(&**last, "quote" | "summary" | "details" | "results")
                && matches!(&**first, "email" | "mail" | "text") =>
        {
            true
        }
        [first, ..] => matches!(&**first, "post" | "log" | "record" | "store" | "share"),
        [] => false,
    }
}

/// Whether `word` is uninflected, as a verb in a name always is. `scheduled_payments` has no verb.
fn is_base_form(word: &str) -> bool {
    let is_plural = word.ends_with('s') && !word.ends_with("ss");
    let is_derived = word.len() > 5 && ["ed", "ing", "ion", "ment"].iter().any(|ending| word.ends_with(ending));
    !is_plural && !is_derived
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(names: &str, expected: NameSays) {
        for name in names.split(", ") {
            assert_eq!(name_says(name), expected, "{name}");
        }
    }

    #[test]
    fn a_read_is_known_by_any_word_of_its_name() {
        assert_all(
            "getOrder, shop.search_orders, orders_list, mcp__send__list_drafts, open_seats_count, order_status, \
             refund_policy, get_update_history, email_search, POST /orders/search, WebFetch",
            NameSays::Reads,
        );
    }

    #[test]
    fn a_write_is_not_hidden_by_a_reading_word() {
        assert_all(
            "get_or_create_user, find_and_replace, mark_as_read, add_to_list, update_search_index, check_in_guest, \
             post_status, transfer_balance, refund, mailing_list_add, POST /search/indexes, POST /orders/7/status",
            NameSays::Writes,
        );
    }

    #[test]
    fn other_names_say_less() {
        assert_all("run_tests, pytest", NameSays::Checks(Check::Tests));
        assert_all("verify_identity", NameSays::Idles);
        assert_all("frobnicate, scheduled_payments", NameSays::Nothing);
    }
}
