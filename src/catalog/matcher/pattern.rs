//! A regular expression, held against text in which pseudonyms stand for parts that cannot be seen.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use regex::Regex;
use regex_automata::Input;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_syntax::hir::literal::Extractor;
use seamline_core::text;
use seamline_evidence::mask::{MaskView, pseudonym};

use super::Truth;

/// How many states of a pattern are followed through masked values. Past that, the answer is unknown.
const MOST_STATES: usize = 2000;

/// The pattern of a `$matches`.
#[derive(Debug, Clone)]
pub(super) struct Pattern {
    regex: Regex,
    /// Built when the pattern first meets a pseudonym.
    analysis: Arc<OnceLock<Analysis>>,
}

/// What is needed to tell whether a match could lie behind a pseudonym.
#[derive(Debug)]
struct Analysis {
    /// The pattern as an automaton, unless it cannot be built as one.
    automaton: Option<DFA>,
    /// The words that a match can begin with, if [`first_words`] can tell.
    first_words: Option<BTreeSet<String>>,
}

impl From<Regex> for Pattern {
    fn from(regex: Regex) -> Self {
        Self { regex, analysis: Arc::default() }
    }
}

impl Pattern {
    pub(super) fn as_str(&self) -> &str {
        self.regex.as_str()
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// Whether the text that `masked` was made from has a match.
    pub(super) fn search(&self, masked: &str, mask_view: &MaskView) -> Truth {
        let hidden: Vec<_> = pseudonym::find(masked).map(|hidden| hidden.range).collect();
        // A match counts only if it is clear of every pseudonym, since what stood there might have spoilt it.
        let is_clear = |found: regex::Match<'_>| {
            let next = hidden.partition_point(|range| range.end < found.start());
            hidden.get(next).is_none_or(|range| found.end() < range.start)
        };
        if self.regex.find_iter(masked).any(is_clear) {
            return Truth::Yes;
        }
        if hidden.is_empty() {
            return Truth::No;
        }
        let Analysis { automaton, first_words } = self.analysis.get_or_init(|| Analysis::of(self.as_str()));
        let may_begin = |words: &BTreeSet<String>| {
            let folded = text::fold(masked);
            words.iter().any(|word| folded.contains(word) || mask_view.may_hide(masked, word))
        };
        let may_match = first_words.as_ref().is_none_or(may_begin)
            && automaton.as_ref().and_then(|automaton| could_match(automaton, masked, mask_view)).unwrap_or(true);
        if may_match { Truth::Unknown } else { Truth::No }
    }
}

impl Analysis {
    fn of(pattern: &str) -> Self {
        // A `Walk` holds on to states, so the automaton must give up rather than clear its cache and forget them.
        let config = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(0));
        Self { automaton: DFA::builder().configure(config).build(pattern).ok(), first_words: first_words(pattern) }
    }
}

/// The words, in lower case, of which each match of `pattern` begins with one: `drop` and `truncate` for
/// `\b(drop|truncate)\b`. `None` if a match could begin inside a word, or with too few letters to be looked for.
fn first_words(pattern: &str) -> Option<BTreeSet<String>> {
    let parsed = regex_syntax::parse(pattern).ok()?;
    let is_boundary = |look| matches!(look, regex_syntax::hir::Look::WordUnicode | regex_syntax::hir::Look::WordAscii);
    let has_boundary = parsed.properties().look_set_prefix().iter().any(is_boundary);
    let prefixes = Extractor::new().limit_total(20_000).extract(&parsed);
    let first_word = |prefix: &[u8]| {
        let prefix = text::fold(str::from_utf8(prefix).ok()?);
        let rest = prefix.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (word, beyond) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let is_whole = word.chars().count() >= 4 || (!word.is_empty() && !beyond.is_empty());
        let begins_a_word = has_boundary || rest.len() < prefix.len();
        if is_whole && begins_a_word { Some(word.to_owned()) } else { None }
    };
    prefixes.literals()?.iter().map(|prefix| first_word(prefix.as_bytes())).collect()
}

/// Whether any values behind the pseudonyms would make a match. `None` if the automaton gave up.
fn could_match(automaton: &DFA, masked: &str, mask_view: &MaskView) -> Option<bool> {
    let mut cache = automaton.create_cache();
    let start = automaton.start_state_forward(&mut cache, &Input::new("")).ok()?;
    let mut walk = Walk { automaton, cache, states: [start].into(), has_matched: false };
    let mut copied = 0;
    for hidden in pseudonym::find(masked) {
        walk.read(&masked[copied..hidden.range.start])?;
        walk.read_any(if mask_view.may_have_space(&hidden) { 0 } else { b' ' + 1 })?;
        if walk.has_matched {
            return Some(true);
        }
        copied = hidden.range.end;
    }
    walk.read(&masked[copied..])?;
    let mut ends = walk.states.iter().map(|&state| automaton.next_eoi_state(&mut walk.cache, state));
    Some(walk.has_matched || ends.any(|state| state.map_or(true, |state| state.is_match())))
}

/// A search through masked text: all the states that the automaton could be in, whatever the pseudonyms hide.
///
/// Each method gives `None` if the automaton gave up.
struct Walk<'a> {
    automaton: &'a DFA,
    cache: Cache,
    states: HashSet<LazyStateID>,
    has_matched: bool,
}

impl Walk<'_> {
    /// Reads text that is not masked.
    fn read(&mut self, clear: &str) -> Option<()> {
        let mut reached = HashSet::new();
        for start in std::mem::take(&mut self.states) {
            let step = |state, byte| self.step(state, byte).filter(|next| !next.is_quit());
            reached.insert(clear.bytes().try_fold(start, step)?);
        }
        self.states = reached;
        Some(())
    }

    /// Reads any text of one or more bytes, none of them below `lowest`.
    fn read_any(&mut self, lowest: u8) -> Option<()> {
        // Bytes of one class lead to the same state, so one of each will do.
        let classes = self.automaton.byte_classes().representatives(lowest..);
        let bytes: Vec<_> = classes.filter_map(|unit| unit.as_u8()).collect();
        let mut unexplored: Vec<_> = self.states.drain().collect();
        while !self.has_matched
            && let Some(state) = unexplored.pop()
        {
            for &byte in &bytes {
                // With `\b` in the pattern, the automaton quits at bytes outside ASCII. ASCII's letters stand in for
                // them.
                let next = self.step(state, byte)?;
                if !next.is_quit() && self.states.insert(next) {
                    unexplored.push(next);
                }
            }
            if self.states.len() > MOST_STATES {
                return None;
            }
        }
        Some(())
    }

    fn step(&mut self, state: LazyStateID, byte: u8) -> Option<LazyStateID> {
        let next = self.automaton.next_state(&mut self.cache, state, byte).ok()?;
        self.has_matched |= next.is_match();
        Some(next)
    }
}
