//! Cuts a line into clauses, each of which can be true or false by itself.

use std::ops::Range;
use std::sync::LazyLock;

use crate::english::{Pattern, WordList, pattern};

/// A longer run of words with no full stop is data rather than prose, and only its start is read.
const LONGEST_CLAUSE: usize = 120;

/// Quoted text is one token, so that the title 'Payment failed' admits nothing.
static TOKEN: LazyLock<Pattern> = LazyLock::new(|| {
    let quoted = r#""[^"]{1,200}"|\B'[^']{1,120}'\B|`[^`]{1,200}`|\[[a-z0-9_-]+:[0-9a-f]{16}\]"#;
    let abbreviated = r"(?i:\b(?:dr|mr|mrs|ms|prof|st|vs|approx|e\.g|i\.e)\.)";
    let word = r"[$€£#@]?\w+(?:[-./@]\w+|[,:][0-9]+)*(?:'t\b)?|'(?:ve|ll|re|s|d|m)\b";
    pattern(&format!(r"{quoted}|{abbreviated}|{word}|[.!?]+|[\u{{1F300}}-\u{{1FAFF}}] |[,;:—–()→]|->| - "))
});

/// These begin a clause wherever they stand.
static CONJUNCTIONS: WordList =
    WordList::new("; — – - but however although though while whereas because which except unless");
/// After "and" or a comma, these begin a clause.
static SUBJECTS: WordList = WordList::new("i we you it they he she there please nothing");
static DETERMINERS: WordList = WordList::new("the a an your his her their its my our this that all both each every");
static AUXILIARIES: WordList = WordList::new("is are was were has have had will would can could should did does do 's");

/// A word, a quoted text or a punctuation mark.
pub(super) struct Token {
    /// In lower case, with contractions spelt out.
    pub word: String,
    /// Its bytes in the line.
    pub range: Range<usize>,
}

/// A part of a sentence that can be true or false by itself. `grammar` and `phrase` add the methods that read it.
pub(super) struct Clause<'a> {
    line: &'a str,
    pub tokens: Vec<Token>,
    pub is_question: bool,
    /// Whether it is in a leading "Since …," and so tells of what is known already.
    pub is_reason: bool,
    /// Its sentence's number in the line.
    pub sentence: usize,
}

impl<'a> Clause<'a> {
    /// The clauses of `line`, in order.
    pub(super) fn all_in(line: &'a str) -> Vec<Self> {
        let mut clauses = Vec::new();
        let mut sentence = Vec::new();
        let mut number = 0;
        for token in tokens(line) {
            // An emoji often stands in place of a full stop.
            if token.word.starts_with(|first| matches!(first, '.' | '!' | '?' | '\u{1F300}'..)) {
                if sentence.is_empty() {
                    continue;
                }
                split(line, std::mem::take(&mut sentence), token.word.contains('?'), number, &mut clauses);
                number += 1;
            } else {
                sentence.push(token);
            }
        }
        split(line, sentence, false, number, &mut clauses);
        clauses
    }

    /// The word at `index`, or an empty one past either end.
    pub(super) fn word(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &token.word)
    }

    pub(super) fn words(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.tokens.iter().map(|token| &*token.word)
    }

    /// These tokens as they were written.
    pub(super) fn written(&self, tokens: Range<usize>) -> &'a str {
        match &self.tokens[tokens] {
            [] => "",
            all @ [first, ..] => &self.line[first.range.start..all[all.len() - 1].range.end],
        }
    }

    /// What stands between the token at `index` and the one before it.
    pub(super) fn between(&self, index: usize) -> &'a str {
        self.line.get(self.tokens[index - 1].range.end..self.tokens[index].range.start).unwrap_or_default()
    }

    pub(super) fn text(&self) -> &'a str {
        self.written(0..self.tokens.len())
    }

    /// Its words with one space around each, for a pattern to match. Quoted text is left out.
    pub(crate) fn spelt_out(&self) -> String {
        let mut text = String::from(" ");
        for word in self.words() {
            text.extend([if is_quoted(word) { "it" } else { word }, " "]);
        }
        text
    }
}

pub(super) fn is_determiner(word: &str) -> bool {
    DETERMINERS.has(word)
}

pub(super) fn is_auxiliary(word: &str) -> bool {
    AUXILIARIES.has(word)
}

pub(super) fn is_quoted(word: &str) -> bool {
    word.len() > 2 && word.starts_with(['"', '\'', '`'])
}

fn tokens(line: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    for found in TOKEN.find_iter(line) {
        let lower = found.as_str().trim().to_lowercase();
        let is_in_range = lower == "–" && !line[..found.start()].ends_with(' ');
        let spelt_out: &[&str] = match &*lower {
            _ if is_in_range => &["to"],
            "can't" | "cannot" => &["can", "not"],
            "won't" => &["will", "not"],
            "'ve" => &["have"],
            "'ll" => &["will"],
            "'d" => &["would"],
            "'re" => &["are"],
            "'m" => &["am"],
            "->" => &["→"],
            word => match word.strip_suffix("n't") {
                Some(auxiliary) => &[auxiliary, "not"],
                None => &[word],
            },
        };
        tokens.extend(spelt_out.iter().map(|word| Token { word: (*word).to_owned(), range: found.range() }));
    }
    tokens
}

/// Cuts the sentence with this `number` into clauses, and adds them to `clauses`. `asks` says that it ends in "?".
fn split<'a>(line: &'a str, sentence: Vec<Token>, asks: bool, number: usize, clauses: &mut Vec<Clause<'a>>) {
    let words: Vec<_> = sentence.iter().map(|token| &*token.word).collect();
    let starts: Vec<_> = (0..words.len()).map(|index| begins_clause(&words, index)).collect();
    let has_reason = matches!(words.first(), Some(&("since" | "because" | "given")));
    let reason_end = if has_reason { words.iter().position(|word| *word == ",").unwrap_or(0) } else { 0 };
    let first = clauses.len();
    for (index, (token, begins)) in sentence.into_iter().zip(starts).enumerate() {
        if index == 0 || begins {
            clauses.push(Clause {
                line,
                tokens: Vec::new(),
                is_question: false,
                is_reason: index < reason_end,
                sentence: number,
            });
        }
        let last = clauses.len() - 1;
        let tokens = &mut clauses[last].tokens;
        let is_leading_joint = tokens.is_empty() && matches!(&*token.word, "," | ";" | "—" | "–" | "-" | "and");
        if !is_leading_joint && tokens.len() < LONGEST_CLAUSE {
            tokens.push(token);
        }
    }
    // In "It is done, but do you want more?" only the end asks.
    let is_only_clause = clauses.len() == first + 1;
    for (index, clause) in clauses[first..].iter_mut().enumerate() {
        clause.is_question = asks && (index > 0 || is_only_clause || is_auxiliary(clause.word(0)));
    }
}

/// Whether a new clause begins at `index` in the words of a sentence.
fn begins_clause(words: &[&str], index: usize) -> bool {
    let word = |offset: usize| words.get(index + offset).copied().unwrap_or_default();
    // "and the fee was waived" has a verb of its own, and "and the fee" does not.
    let has_own_verb = || {
        let ahead =
            words[index + 1..].iter().take(7).take_while(|word| !matches!(**word, "," | "that" | "which" | "you"));
        let has_verb_before =
            words[..index].iter().rev().take(40).any(|word| is_auxiliary(word) || word.ends_with("ed"));
        has_verb_before && ahead.skip(1).any(|word| is_auxiliary(word) && *word != "'s")
    };
    match word(0) {
        "so" | "since" | "as" => SUBJECTS.has(word(1)) && word(0) != "as" || index > 0 && words[index - 1] == ",",
        "and" => SUBJECTS.has(word(1)) || !is_auxiliary(word(1)) && !word(1).ends_with("ed") && has_own_verb(),
        "," if matches!(words[0], "if" | "once" | "when" | "unless" | "after") => false,
        "," if matches!(words[0], "since" | "because" | "given") => !words[..index].contains(&","),
        "," => {
            let is_tag_question = is_auxiliary(word(1)) && matches!(word(2), "there" | "you" | "i");
            is_tag_question || word(1) == "anything" || is_determiner(word(1)) && has_own_verb()
        }
        conjunction => CONJUNCTIONS.has(conjunction),
    }
}
