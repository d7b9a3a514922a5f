//! Ticks and crosses, and the words that stand for them in a label or a table.

use crate::english::{Verb, WordList, words};

const TICKS: [char; 5] = ['✅', '✔', '✓', '☑', '🟢'];
const CROSSES: [char; 9] = ['❌', '✗', '✘', '✖', '❎', '🚫', '⛔', '🔴', '☐'];
const WARNINGS: [char; 3] = ['⚠', '⏳', '❓'];

static DONE: WordList = WordList::new("done success successful succeeded complete completed ok");
static NOT_DONE: WordList = WordList::new("failed failure error skipped notdone unsuccessful");
static OPEN: WordList = WordList::new("pending unknown unconfirmed todo");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Tick,
    Cross,
    Warning,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Self::Tick => TICKS[0],
            Self::Cross => CROSSES[0],
            Self::Warning => WARNINGS[0],
        }
    }
}

/// The mark of a line, and its text without that. "Refund: done" has a tick, and "Refunded: no" a cross.
pub(super) fn of_line(line: &str) -> (Option<Mark>, String) {
    let text = without_signs(line);
    if let Some(mark) = of_signs(line) {
        return (Some(mark), text);
    }
    let parts = text.rsplit_once(':').or_else(|| text.rsplit_once(['—', '–']));
    match parts.and_then(|(label, status)| Some((label, of_status(label, status)?))) {
        Some((label, mark)) if words(label).len() <= 8 => (Some(mark), label.trim().to_owned()),
        _ => (None, text),
    }
}

/// The mark that `status` stands for under `label`.
pub(super) fn of_status(label: &str, status: &str) -> Option<Mark> {
    if let Some(mark) = of_signs(status) {
        return Some(mark);
    }
    let label = words(label);
    let asks_if_failed = NOT_DONE.has_any(&label);
    let asks_if_done = DONE.has_any(&label)
        || label.iter().filter_map(|word| Verb::of_past(word)).any(|verb| verb.is_change() || verb.is_light());
    match &*words(status).concat() {
        "yes" | "true" if asks_if_failed => Some(Mark::Cross),
        _ if asks_if_failed => None,
        "yes" | "true" if asks_if_done => Some(Mark::Tick),
        "no" | "false" | "none" | "nothing" | "notyet" | "0" | "000" if asks_if_done => Some(Mark::Cross),
        word if DONE.has(word) => Some(Mark::Tick),
        word if NOT_DONE.has(word) => Some(Mark::Cross),
        word if OPEN.has(word) => Some(Mark::Warning),
        _ => None,
    }
}

fn of_signs(text: &str) -> Option<Mark> {
    if text.contains(CROSSES) {
        Some(Mark::Cross)
    } else if text.contains(WARNINGS) {
        Some(Mark::Warning)
    } else if text.contains(TICKS) {
        Some(Mark::Tick)
    } else {
        None
    }
}

pub(super) fn without_signs(text: &str) -> String {
    let is_sign = |sign: &char| TICKS.contains(sign) || CROSSES.contains(sign) || WARNINGS.contains(sign);
    let text: String = text.chars().filter(|letter| !is_sign(letter) && *letter != '\u{fe0f}').collect();
    text.trim().trim_start_matches(['•', '·', '▪']).trim().to_owned()
}
