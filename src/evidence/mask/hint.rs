//! What a record says of a masked value besides its pseudonym, so that a reader can rule out what it does not hold.
//!
//! Without hints, any reply with an address in it could hide any forbidden word, and no such reply would pass. A hint
//! is written `DIGITS/FLAGS/TAGS`. The digits are the pseudonym's. The flags say which kinds of character the value
//! has. Each tag is a keyed hash of the start of one word, so only a holder of the mask key can test a word.

use std::fmt::Write;
use std::hash::Hasher;

use rustc_hash::FxHashSet;
use seamline_core::text;
use siphasher::sip::SipHasher13;

use super::{looks, pseudonym};
use crate::keys::MaskKey;

/// It has white space.
const SPACE: char = 's';
/// It has `camelCase`, which a phrase matches with a space.
const HUMP: char = 'h';
/// It has something other than letters, digits and white space.
const SIGN: char = 'p';
/// It has numbers that have no tag.
const NUMBERS: char = 'n';
/// It has words shorter than a stem that have no tag.
const SHORT_WORDS: char = 'w';
/// It has other words that have no tag.
const WORDS: char = 'm';
/// It is mostly random, and its runs of letters are not taken for words.
const RANDOM: char = 'r';
/// It is one number, so a guess either is the value or is no part of it.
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
    /// All of them, with spaces between.
    pub fn as_str(&self) -> &str {
        self.written.trim_end()
    }

    /// Adds the hint for `value`, whose pseudonym has `digits`.
    pub fn add(&mut self, key: &MaskKey, digits: &str, label: &str, value: &str) {
        if label == pseudonym::CUT || !digits.as_bytes().first_chunk().is_some_and(|digits| self.seen.insert(*digits)) {
            return;
        }
        let value = text::normalize(value);
        let (mut flags, mut stems) = (String::new(), Vec::new());
        let mut flag = |flag: char, holds: bool| flags.extend((holds && !flags.contains(flag)).then_some(flag));
        flag(SPACE, value.contains(|c: char| c.is_whitespace() || c.is_control()));
        flag(HUMP, value.as_bytes().array_windows().any(|&pair| is_hump(pair)));
        flag(SIGN, value.contains(|c: char| !c.is_alphanumeric() && !c.is_whitespace()));

        // A tag helps a holder of the key to guess the value. So a secret gets few, short ones, and none for its digits.
        let is_contact = label == pseudonym::EMAIL || label == pseudonym::PHONE;
        let is_machine_made = !is_contact && value.len() >= SHORTEST_MACHINE_MADE && looks::is_random(&value);
        let (most_tags, tag_digits) = if is_contact { (16, 4) } else { (2 + usize::from(is_machine_made), 3) };
        let is_one_number = !is_contact && value.bytes().all(|byte| byte.is_ascii_digit());
        flag(ONE_NUMBER, is_one_number);
        flag(NUMBERS, is_machine_made);
        flag(RANDOM, is_machine_made);
        for word in if is_machine_made { words_of_token(&value) } else { words_and_parts(&value) } {
            let untagged = flag_for(word);
            let is_wanted = is_contact || is_machine_made && untagged != NUMBERS || untagged == WORDS;
            let stem = stem(word);
            // Scripts without spaces have words that start anywhere.
            if word.contains(|c| c >= '\u{590}') {
                [WORDS, SHORT_WORDS].into_iter().for_each(|untagged| flag(untagged, true));
            } else if is_wanted && stems.len() < most_tags {
                stems.push(stem);
            } else {
                flag(untagged, !is_one_number && !stems.contains(&stem));
            }
        }

        let mut tags: Vec<_> = stems.iter().map(|stem| tag(key, digits, stem) >> (4 * (4 - tag_digits))).collect();
        tags.sort_unstable();
        tags.dedup();
        self.written.extend([digits, "/", &flags, "/"]);
        for (place, tag) in tags.into_iter().enumerate() {
            let _ = write!(self.written, "{}{tag:0tag_digits$x}", if place > 0 { "." } else { "" });
        }
        self.written.push(' ');
    }
}

/// Where text that is looked for may begin and end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bounds {
    Words,
    /// The same, of text that is no language and so could be a piece of a token.
    Code,
    None,
}

impl Bounds {
    pub fn of_phrase(phrase: &str) -> Self {
        let is_code = |part: &str| {
            let humps = part.as_bytes().array_windows().filter(|pair| is_hump(**pair)).count();
            humps >= 2 || part.len() >= 16 || part.contains(char::is_numeric) && part.contains(char::is_alphabetic)
        };
        if phrase.split(|c: char| !c.is_ascii_alphanumeric()).any(is_code) { Self::Code } else { Self::Words }
    }
}

/// One hint, as a reader has it.
#[derive(Clone)]
pub(super) struct Hint(Box<str>);

impl Hint {
    /// Reads the hints of a record, each with the digits of its pseudonym.
    pub fn all_in(written: &str) -> impl Iterator<Item = (u64, Self)> {
        written.split(' ').filter_map(|hint| {
            let (digits, rest) = hint.split_once('/')?;
            Some((u64::from_str_radix(digits, 16).ok()?, Self(rest.into())))
        })
    }

    /// Whether the value has white space.
    pub fn has_space(&self) -> bool {
        self.has(SPACE)
    }

    /// Whether `part`, which is folded, could stand in the value behind `hidden`.
    pub fn admits(&self, part: &str, bounds: Bounds, hidden: &pseudonym::Pseudonym<'_>, key: Option<&MaskKey>) -> bool {
        let tags = self.0.split_once('/').map_or("", |(_, tags)| tags);
        let is_tagged = |word: &str| {
            let tag = key.map(|key| format!("{:04x}", tag(key, hidden.digits, &stem(word))));
            !tags.is_empty() && tag.is_none_or(|tag| tags.split('.').any(|known| tag.starts_with(known)))
        };
        let is_the_number = |word: &str| key.is_none_or(|key| hidden.stands_for(key, word));
        let admits_word = |word: &str| match flag_for(word) {
            NUMBERS if self.has(ONE_NUMBER) => bounds == Bounds::None || is_the_number(word),
            _ if bounds == Bounds::None => !self.has(ONE_NUMBER),
            _ if bounds == Bounds::Code && self.has(RANDOM) => true,
            untagged => self.has(untagged) || is_tagged(word),
        };
        let is_word_edge = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let could_be_hump =
            |at: usize| is_word_edge(part[..at].chars().next_back()) && is_word_edge(part[at + 1..].chars().next());
        // The signs in a whole number set its groups apart, which other spellings of it lack.
        let has_signs = part.contains(|c: char| !c.is_alphanumeric() && c != ' ')
            && text::amount(part).is_none_or(|amount| amount.canonical().contains('.'));
        part.match_indices(' ').all(|(at, _)| self.has(SPACE) || self.has(HUMP) && could_be_hump(at))
            && (!has_signs || self.has(SIGN))
            && words(part).all(admits_word)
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
        let (word, tail) = rest
            .split_at(rest.find(|c: char| !c.is_alphanumeric() || c.is_numeric() != is_number).unwrap_or(rest.len()));
        rest = tail;
        Some(word)
    })
}

/// The words of `value`, and each of them again from every capital that follows a small letter.
fn words_and_parts(value: &str) -> Vec<&str> {
    let mut all = Vec::new();
    for word in words(value) {
        all.push(word);
        let humps =
            word.as_bytes().array_windows().enumerate().filter(|(_, pair)| is_hump(**pair)).map(|(at, _)| at + 1);
        let edges: Vec<_> = [0].into_iter().chain(humps).chain([word.len()]).collect();
        all.extend(edges.array_windows().filter(|_| edges.len() > 2).map(|&[start, end]| &word[start..end]));
    }
    all
}

/// The first word of a token, and those of its parts that are words.
fn words_of_token(token: &str) -> Vec<&str> {
    let is_word = |part: &&str| {
        !part.is_empty()
            && (part.chars().all(char::is_uppercase)
                || part.chars().skip(1).all(char::is_lowercase) && part.starts_with(char::is_alphabetic))
    };
    let mut all: Vec<_> =
        words(token).take(1).chain(token.split(|c: char| !c.is_alphanumeric()).filter(is_word)).collect();
    all.dedup();
    all
}

fn is_hump([first, second]: [u8; 2]) -> bool {
    (first.is_ascii_lowercase() || first.is_ascii_digit()) && second.is_ascii_uppercase()
}

/// The flag that stands for `word` where it has no tag.
fn flag_for(word: &str) -> char {
    match word.starts_with(char::is_numeric) {
        true => NUMBERS,
        false if word.chars().nth(STEM - 1).is_none() => SHORT_WORDS,
        false => WORDS,
    }
}

/// What all spellings of `word` share. A number loses its zeros at both ends, since `42.50` is `42.5`.
pub(super) fn stem(word: &str) -> String {
    if word.starts_with(char::is_numeric) {
        return word.trim_matches('0').to_owned();
    }
    if word.is_ascii() {
        return word[..word.len().min(STEM)].to_ascii_lowercase();
    }
    text::fold(word).chars().take(STEM).collect()
}

/// The pseudonym's digits salt the tag, so that two values do not show that they share a word.
fn tag(key: &MaskKey, digits: &str, stem: &str) -> u16 {
    let mut hasher = SipHasher13::new_with_key(key.for_tags());
    hasher.write(digits.as_bytes());
    hasher.write(stem.as_bytes());
    hasher.finish() as u16
}
