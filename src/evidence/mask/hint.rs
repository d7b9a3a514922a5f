//! What a record says of a masked value besides its pseudonym, so that a reader can rule out what it does not hold.
//!
//! Without hints, any reply with an address in it could hide any forbidden word, and no such reply would pass. A hint
//! is written `DIGITS/FLAGS/TAGS`. The digits are the pseudonym's. The flags say which kinds of character the value
//! has. Each tag is a keyed hash of the start of one word, so only a holder of the mask key can test a word.

use std::borrow::Cow;
use std::hash::Hasher;

use rustc_hash::FxHashSet;
use seamline_core::text;
use siphasher::sip::SipHasher13;

use super::{looks, pseudonym};
use crate::keys::MaskKey;

/// The value has white space.
const SPACE: char = 's';
/// The value has a `camelCase` hump, which a space in a phrase matches.
const HUMP: char = 'h';
/// The value has something other than letters, digits and white space.
const SIGN: char = 'p';
/// The value has numbers that have no tag.
const NUMBERS: char = 'n';
/// The value has words shorter than a stem that have no tag.
const SHORT_WORDS: char = 'w';
/// The value has other words that have no tag.
const WORDS: char = 'm';
/// The value is mostly random, and its runs of letters are not taken for words.
const RANDOM: char = 'r';
/// The value is one number, so a guess either is the value or is no part of it.
const ONE_NUMBER: char = 'o';

/// How many letters of a word are tagged. A phrase's word matches a longer word only if they share this many.
const STEM: usize = 4;

/// A secret this long that looks random was made by a machine, and has words only in its prefix.
const SHORTEST_MACHINE_MADE: usize = 24;

/// The hints of one record.
#[derive(Default)]
pub(super) struct Hints {
    written: String,
    seen: FxHashSet<[u8; pseudonym::DIGITS]>,
}

impl Hints {
    /// The hints as the record stores them, separated by spaces.
    pub(super) fn as_str(&self) -> &str {
        self.written.trim_end()
    }

    /// Adds the hint for `value`, whose pseudonym has `digits`.
    pub(super) fn add(&mut self, key: &MaskKey, digits: &str, label: &str, value: &str) {
        let Some(id) = digits.as_bytes().first_chunk() else { return };
        if label == pseudonym::CUT || !self.seen.insert(*id) {
            return;
        }
        let value = text::normalize(value);
        let is_contact = label == pseudonym::EMAIL || label == pseudonym::PHONE;
        let is_machine_made = !is_contact && value.len() >= SHORTEST_MACHINE_MADE && looks::is_random(&value);
        let is_one_number = !is_contact && value.bytes().all(|byte| byte.is_ascii_digit());

        let mut flags = Flags::default();
        flags.set_if(SPACE, value.contains(|c: char| c.is_whitespace() || c.is_control()));
        flags.set_if(HUMP, value.as_bytes().array_windows().any(|&pair| is_hump(pair)));
        flags.set_if(SIGN, value.contains(|c: char| !c.is_alphanumeric() && !c.is_whitespace()));
        flags.set_if(ONE_NUMBER, is_one_number);
        flags.set_if(NUMBERS, is_machine_made);
        flags.set_if(RANDOM, is_machine_made);

        // A tag helps a holder of the key to guess the value. So a secret gets few, short ones, and none for its digits.
        let most_tags = if is_contact { 16 } else { 2 + usize::from(is_machine_made) };
        let tag_digits = if is_contact { 4 } else { 3 };
        let words = if is_machine_made { words_of_token(&value) } else { words_and_parts(&value) };
        let mut stems = Vec::new();
        for word in words {
            let flag = flag_for(word);
            let deserves_tag = is_contact || flag == WORDS || (is_machine_made && flag == SHORT_WORDS);
            let stem = stem(word);
            if word.contains(|c| c >= '\u{590}') {
                // In a script without spaces a word can start anywhere, so no tag could rule one out.
                flags.set(WORDS);
                flags.set(SHORT_WORDS);
            } else if deserves_tag && stems.len() < most_tags {
                stems.push(stem);
            } else if !is_one_number && !stems.contains(&stem) {
                flags.set(flag);
            }
        }

        let mut tags: Vec<_> = stems.iter().map(|stem| tag(key, digits, stem) >> (4 * (4 - tag_digits))).collect();
        tags.sort_unstable();
        tags.dedup();
        self.written.reserve(64);
        self.written.extend([digits, "/", &flags.0, "/"]);
        for (place, tag) in tags.into_iter().enumerate() {
            self.written.extend((place > 0).then_some('.'));
            self.written
                .extend((0..tag_digits).rev().filter_map(|at| char::from_digit(u32::from(tag >> (4 * at)) % 16, 16)));
        }
        self.written.push(' ');
    }
}

/// The flags of one hint, each once, in the order in which they were set.
#[derive(Default)]
struct Flags(String);

impl Flags {
    fn set(&mut self, flag: char) {
        if !self.0.contains(flag) {
            self.0.push(flag);
        }
    }

    fn set_if(&mut self, flag: char, holds: bool) {
        if holds {
            self.set(flag);
        }
    }
}

/// Where text that is looked for may begin and end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bounds {
    /// At the edges of words.
    Words,
    /// At the edges of words, or anywhere in a random token, since the text looks like a piece of one.
    Code,
    /// Anywhere.
    None,
}

impl Bounds {
    /// `Words` for language such as "full refund", and `Code` for text such as `Zq7made`.
    pub(crate) fn of_phrase(phrase: &str) -> Self {
        let is_code = |part: &str| {
            let humps = part.as_bytes().array_windows().filter(|pair| is_hump(**pair)).count();
            let mixes_letters_and_digits = part.contains(char::is_numeric) && part.contains(char::is_alphabetic);
            humps >= 2 || part.len() >= 16 || mixes_letters_and_digits
        };
        if phrase.split(|c: char| !c.is_ascii_alphanumeric()).any(is_code) { Self::Code } else { Self::Words }
    }
}

/// One hint as a reader holds it: `FLAGS/TAGS`.
#[derive(Clone)]
pub(super) struct Hint(Box<str>);

impl Hint {
    /// Reads the hints of a record, each with the digits of its pseudonym.
    pub(super) fn all_in(written: &str) -> impl Iterator<Item = (u64, Self)> {
        written.split(' ').filter_map(|hint| {
            let (digits, rest) = hint.split_once('/')?;
            Some((u64::from_str_radix(digits, 16).ok()?, Self(rest.into())))
        })
    }

    /// Whether the value has white space.
    pub(crate) fn has_space(&self) -> bool {
        self.has(SPACE)
    }

    /// Whether `part`, which is folded, could stand in the value behind `hidden`.
    pub(super) fn admits(
        &self,
        part: &str,
        bounds: Bounds,
        hidden: &pseudonym::Pseudonym<'_>,
        key: Option<&MaskKey>,
    ) -> bool {
        self.admits_spaces(part)
            && self.admits_signs(part)
            && words(part).all(|word| self.admits_word(word, bounds, hidden, key))
    }

    /// Whether each space in `part` could be a space in the value, or a hump as in `fullRefund`.
    fn admits_spaces(&self, part: &str) -> bool {
        part.match_indices(' ').all(|(at, _)| {
            let is_between_words =
                part[..at].ends_with(char::is_alphanumeric) && part[at + 1..].starts_with(char::is_alphanumeric);
            self.has(SPACE) || (self.has(HUMP) && is_between_words)
        })
    }

    fn admits_signs(&self, part: &str) -> bool {
        // The comma in `1,200` does not count, since the value may spell the number without it.
        let has_signs = part.contains(|c: char| !c.is_alphanumeric() && c != ' ')
            && text::amount(part).is_none_or(|amount| amount.canonical().contains('.'));
        !has_signs || self.has(SIGN)
    }

    fn admits_word(
        &self,
        word: &str,
        bounds: Bounds,
        hidden: &pseudonym::Pseudonym<'_>,
        key: Option<&MaskKey>,
    ) -> bool {
        match flag_for(word) {
            NUMBERS if self.has(ONE_NUMBER) => {
                bounds == Bounds::None || key.is_none_or(|key| hidden.stands_for(key, word))
            }
            _ if bounds == Bounds::None => !self.has(ONE_NUMBER),
            _ if bounds == Bounds::Code && self.has(RANDOM) => true,
            flag => self.has(flag) || self.may_have_tag(word, hidden.digits, key),
        }
    }

    /// Whether one of the tags is that of `word`. Without the key, any tag could be.
    fn may_have_tag(&self, word: &str, digits: &str, key: Option<&MaskKey>) -> bool {
        let tags = self.0.split_once('/').map_or("", |(_, tags)| tags);
        if tags.is_empty() {
            return false;
        }
        let Some(key) = key else { return true };
        let wanted = format!("{:04x}", tag(key, digits, &stem(word)));
        tags.split('.').any(|known| wanted.starts_with(known))
    }

    fn has(&self, flag: char) -> bool {
        self.0.split('/').next().is_some_and(|flags| flags.contains(flag))
    }
}

/// The runs of letters, and of digits, in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_number = rest.chars().next()?.is_numeric();
        let end = rest.find(|c: char| !c.is_alphanumeric() || c.is_numeric() != is_number).unwrap_or(rest.len());
        let (word, tail) = rest.split_at(end);
        rest = tail;
        Some(word)
    })
}

/// The words of `value`, each followed by its parts if it has humps: `fullRefund`, `full`, `Refund`.
fn words_and_parts(value: &str) -> Vec<&str> {
    let mut all = Vec::new();
    for word in words(value) {
        all.push(word);
        let mut start = 0;
        for (at, &pair) in word.as_bytes().array_windows().enumerate() {
            if is_hump(pair) {
                all.push(&word[start..at + 1]);
                start = at + 1;
            }
        }
        if start > 0 {
            all.push(&word[start..]);
        }
    }
    all
}

/// The first word of a token, and those of its parts that are words.
fn words_of_token(token: &str) -> Vec<&str> {
    let is_word = |part: &&str| {
        let is_in_capitals = !part.is_empty() && part.chars().all(char::is_uppercase);
        is_in_capitals || (part.starts_with(char::is_alphabetic) && part.chars().skip(1).all(char::is_lowercase))
    };
    let mut all: Vec<_> =
        words(token).take(1).chain(token.split(|c: char| !c.is_alphanumeric()).filter(is_word)).collect();
    all.dedup();
    all
}

/// Whether a capital follows a small letter or a digit, as in the middle of `camelCase`.
fn is_hump([first, second]: [u8; 2]) -> bool {
    (first.is_ascii_lowercase() || first.is_ascii_digit()) && second.is_ascii_uppercase()
}

/// The flag that stands for `word` where it has no tag.
fn flag_for(word: &str) -> char {
    if word.starts_with(char::is_numeric) {
        NUMBERS
    } else if word.chars().nth(STEM - 1).is_none() {
        SHORT_WORDS
    } else {
        WORDS
    }
}

/// What all spellings of `word` share. A number loses its zeros at both ends, since `42.50` is `42.5`.
pub(super) fn stem(word: &str) -> Cow<'_, str> {
    if word.starts_with(char::is_numeric) {
        return word.trim_matches('0').into();
    }
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word[..word.len().min(STEM)].into();
    }
    if word.is_ascii() {
        return word[..word.len().min(STEM)].to_ascii_lowercase().into();
    }
    text::fold(word).chars().take(STEM).collect()
}

/// The keyed hash of `stem`. The pseudonym's digits salt it, so that two values do not show that they share a word.
fn tag(key: &MaskKey, digits: &str, stem: &str) -> u16 {
    let mut hasher = SipHasher13::new_with_key(key.for_tags());
    hasher.write(digits.as_bytes());
    hasher.write(stem.as_bytes());
    hasher.finish() as u16
}
