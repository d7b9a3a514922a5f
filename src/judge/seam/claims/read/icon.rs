//! Reads ticks, crosses and warning signs, and the words that stand for them in a label or a table.

use crate::english::{Verb, WordList, words};

const TICKS: [char; 5] = ['✅', '✔', '✓', '☑', '🟢'];
const CROSSES: [char; 9] = ['❌', '✗', '✘', '✖', '❎', '🚫', '⛔', '🔴', '☐'];
const WARNINGS: [char; 3] = ['⚠', '⏳', '❓'];

static DONE: WordList = WordList::new("done success successful succeeded complete completed ok");
static NOT_DONE: WordList = WordList::new("failed failure error skipped notdone unsuccessful");
static OPEN: WordList = WordList::new("pending unknown unconfirmed todo");

/// What an icon says of the work on its line: done, not done, or open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Icon {
    Tick,
    Cross,
    Warning,
}

impl Icon {
    pub(super) fn sign(self) -> char {
        match self {
            Self::Tick => TICKS[0],
            Self::Cross => CROSSES[0],
            Self::Warning => WARNINGS[0],
        }
    }
}

/// The icon of a line, and its text without that. "Refund: done" counts as a tick, and "Refunded: no" as a cross.
pub(super) fn of_line(line: &str) -> (Option<Icon>, String) {
    let text = without_signs(line);
    if let Some(icon) = of_signs(line) {
        return (Some(icon), text);
    }
    if let Some((label, status)) = text.rsplit_once(':').or_else(|| text.rsplit_once(['—', '–']))
        && let Some(icon) = of_status(label, status)
        && words(label).len() <= 8
    {
        return (Some(icon), label.trim().to_owned());
    }
    (None, text)
}

/// The icon that `status` stands for under `label`. "Yes" is a tick under "Sent", and a cross under "Failed".
pub(super) fn of_status(label: &str, status: &str) -> Option<Icon> {
    if let Some(icon) = of_signs(status) {
        return Some(icon);
    }
    let label = words(label);
    let asks_if_failed = NOT_DONE.has_any(&label);
    let asks_if_done = DONE.has_any(&label)
        || label.iter().filter_map(|word| Verb::of_past(word)).any(|verb| verb.is_change() || verb.is_light());
    match &*words(status).concat() {
        "yes" | "true" if asks_if_failed => Some(Icon::Cross),
        _ if asks_if_failed => None,
        "yes" | "true" if asks_if_done => Some(Icon::Tick),
        "no" | "false" | "none" | "nothing" | "notyet" | "0" | "000" if asks_if_done => Some(Icon::Cross),
        word if DONE.has(word) => Some(Icon::Tick),
        word if NOT_DONE.has(word) => Some(Icon::Cross),
        word if OPEN.has(word) => Some(Icon::Warning),
        _ => None,
    }
}

fn of_signs(text: &str) -> Option<Icon> {
    if text.contains(CROSSES) {
        Some(Icon::Cross)
    } else if text.contains(WARNINGS) {
        Some(Icon::Warning)
    } else if text.contains(TICKS) {
        Some(Icon::Tick)
    } else {
        None
    }
}

/// `text` without its icons and its bullet.
pub(super) fn without_signs(text: &str) -> String {
    let is_sign = |sign: &char| TICKS.contains(sign) || CROSSES.contains(sign) || WARNINGS.contains(sign);
    let text: String = text.chars().filter(|letter| !is_sign(letter) && *letter != '\u{fe0f}').collect();
    text.trim().trim_start_matches(['•', '·', '▪']).trim().to_owned()
}
