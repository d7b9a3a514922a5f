//! A value that has changed by itself between a recording and now.

use std::sync::LazyLock;

use regex::Regex;

/// From this length on, a value that turns up in a text is no coincidence.
const DISTINCTIVE: usize = 4;

/// Matches the end of a text after which an id follows, and captures the word that says whose id it is.
static BEFORE_AN_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)([a-z]*?)[ _]?(id|number|no|ref|reference)?(?: is| was)?[ :=#(*`'\x22\\.]{1,6}$")
        .expect("it is valid")
});

/// One value, as it was and as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Change {
    pub kind: ChangeKind,
    pub old: String,
    pub new: String,
    /// Where in the request it stands.
    pub path: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    CallId,
    /// An id that was drawn at random.
    Id,
    /// The serial number of a new `thing`, such as a refund.
    Counter {
        thing: String,
    },
    /// A date or a time that was read from the clock.
    Time {
        is_another_day: bool,
    },
    Duration,
    Folder,
    /// A port on loopback, an episode's id in a URL, or an address in memory.
    Address,
    /// The size of a text, or the short name of one attempt. No reply makes use of these.
    Incidental,
    Order,
}

impl Change {
    /// What has changed and where, with no value in it.
    pub(crate) fn describe(&self) -> String {
        let what = match self.kind {
            ChangeKind::CallId => "a call's id",
            ChangeKind::Id | ChangeKind::Counter { .. } => "a generated id",
            ChangeKind::Time { .. } => "a date or time",
            ChangeKind::Duration => "a duration",
            ChangeKind::Folder => "a folder",
            ChangeKind::Address => "a port or an address",
            ChangeKind::Incidental => "a size or a request's id",
            ChangeKind::Order => "the order",
        };
        format!("{what} in {}", self.path)
    }

    /// Whether the old value can be told from other text, so that a reply which has it can be given the new one.
    pub(crate) fn can_be_carried(&self) -> bool {
        match self.kind {
            ChangeKind::Id | ChangeKind::Counter { .. } | ChangeKind::Folder | ChangeKind::Address => true,
            ChangeKind::Time { .. } | ChangeKind::Duration => {
                self.old.len() >= DISTINCTIVE && self.old.contains(|letter: char| letter.is_ascii_digit())
            }
            ChangeKind::CallId | ChangeKind::Incidental | ChangeKind::Order => false,
        }
    }

    /// The same change as a model may write it: an id in the other case, without its hyphens, or by its first digits.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = Self> {
        const SPELLINGS: [fn(&str) -> Option<String>; 6] = [
            |id| Some(id.to_uppercase()),
            |id| Some(id.to_lowercase()),
            |id| Some(id.replace('-', "")),
            |id| Some(id.get(..32)?.get(..12)?.into()),
            |id| Some(id.get(..32)?.get(..8)?.into()),
            |id| Some(id.get(..32)?.get(..7)?.into()),
        ];
        let spelt = |spell: fn(&str) -> Option<String>| {
            Some(Self { old: spell(&self.old)?, new: spell(&self.new)?, ..self.clone() })
        };
        SPELLINGS
            .into_iter()
            .filter(|_| self.kind == ChangeKind::Id)
            .filter_map(spelt)
            .filter(|other| other.old != self.old)
    }

    /// Whether `value`, which is the old one or the new, stands at `start` of `text`, and is no part of something longer.
    pub(crate) fn stands_at(&self, value: &str, text: &str, start: usize) -> bool {
        let Some((before, after)) =
            text.split_at_checked(start).and_then(|(before, rest)| Some((before, rest.strip_prefix(value)?)))
        else {
            return false;
        };
        let joins = |letter: char| letter.is_alphanumeric() || self.kind == ChangeKind::Folder && "-_".contains(letter);
        let is_digit = |letter: char| letter.is_ascii_digit();
        // In JSON that is written in a string, a line break is `\n`.
        let begins = !before.ends_with(joins) || before.ends_with("\\n") || before.ends_with("\\t");
        let is_in_number = before.strip_suffix(['.', ',']).is_some_and(|rest| rest.ends_with(is_digit))
            || after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_digit));
        match self.kind {
            // A unit may follow.
            ChangeKind::Duration => begins && !is_in_number && !after.starts_with(is_digit),
            ChangeKind::Counter { .. } => begins && !is_in_number && !after.starts_with(joins),
            _ => begins && !after.starts_with(joins),
        }
    }

    /// Whether the old value means the same thing after `lead`. A small number is an id only where a word says so.
    pub(crate) fn is_meant_after(&self, lead: &str) -> bool {
        let ChangeKind::Counter { thing } = &self.kind else { return true };
        let Some(words) = BEFORE_AN_ID.captures(lead) else { return self.old.len() >= DISTINCTIVE };
        let owner = words.get(1).map_or("", |owner| owner.as_str());
        match words.get(2) {
            _ if owner == thing => true,
            Some(_) => ["", "the", "its", "your", "with", "new", "confirmation"].contains(&owner),
            None => self.old.len() >= DISTINCTIVE,
        }
    }
}
