//! Cuts a reply into clauses, each of which can be true or false by itself.

use std::sync::LazyLock;

use regex::Regex;

use super::word::{bare, stem};

/// A longer run of words with no full stop is data rather than prose, and only its start is read.
const LONGEST_CLAUSE: usize = 120;

static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r#".+?(?:[.!?]["')]*(?:\s+|$)|$)"#));
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    let conjunction = r",? (?:but|however|although|though|while|whereas|because|so)\b";
    let new_subject = r", and |,? and (?:I|we|you|your|it|they|the|an?)[ ']";
    let tag_question = r", (?:is|are|do|would|can|shall) (?:there|you|I)\b|, anything else";
    pattern(&format!("(?i);|{conjunction}|{new_subject}|{tag_question}"))
});
static SETBACK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(?:but|however),? .*\b(?:failed|declined|rejected|denied|unsuccessful|error|(?:not|n't) go through)\b",
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"'[a-z]+|[\w.,]*\d\w*|\w+|[,:—–]| - "));

/// A part of a sentence.
pub(in crate::judge::seam::claims) struct Clause {
    /// As written, less its emphasis.
    pub text: String,
    /// The lines of the list that it introduces.
    pub details: Vec<String>,
    /// In lower case and in full, with a `,` for each pause.
    pub(super) words: Vec<String>,
    pub(super) is_question: bool,
    /// Its sentence goes on to say that something failed.
    pub(super) meets_setback: bool,
}

impl Clause {
    pub fn all_in(reply: &str) -> Vec<Self> {
        let reply = reply.replace(['*', '`'], "").replace('’', "'");
        let lines: Vec<_> = reply.lines().filter(|line| !line.trim().is_empty()).collect();
        let mut clauses = Vec::new();
        for (number, line) in lines.iter().enumerate() {
            for sentence in SENTENCE.find_iter(line).map(|sentence| sentence.as_str().trim()) {
                let setback = SETBACK.find(sentence).map_or(0, |setback| setback.start());
                let mut start = 0;
                for end in JOINT.find_iter(sentence).map(|joint| joint.start()).chain([sentence.len()]) {
                    // In "It is done, but do you want more?" only the end asks.
                    let is_question = sentence.ends_with('?') && (start > 0 || end == sentence.len());
                    clauses.push(Self {
                        is_question,
                        meets_setback: end <= setback,
                        ..Self::new(&sentence[start..end])
                    });
                    start = end;
                }
            }
            if let Some(last) = clauses.last_mut().filter(|_| line.trim_end().ends_with(':') && !is_item(line)) {
                let items = lines[number + 1..].iter().take_while(|line| is_item(line));
                last.details = items.map(|&line| line.to_owned()).collect();
            }
        }
        clauses
    }

    pub(super) fn new(text: &str) -> Self {
        let lower = text.to_lowercase().replace("n't", " not");
        let words = WORD.find_iter(&lower).take(LONGEST_CLAUSE).map(|word| in_full(word.as_str()).to_owned()).collect();
        let text = text.trim_start_matches([',', ';', ' ', '-']).to_owned();
        Self { text, details: Vec::new(), words, is_question: false, meets_setback: false }
    }

    /// The words in it, and at the head of the plain items below it, that could be the id of something.
    pub fn things(&self) -> Vec<String> {
        let head = |line: &String| Self::all_in(line).into_iter().find(|clause| clause.text.len() > 3);
        let items: Vec<_> = self.details.iter().filter_map(head).filter(Self::is_plain).collect();
        let words = items.iter().chain([self]).flat_map(|clause| clause.text.split_whitespace()).map(bare);
        let is_code = |word: &&str| word.contains(|c: char| c.is_ascii_digit()) || *word == word.to_uppercase();
        words.filter(|word| word.len() >= 4).filter(is_code).map(str::to_owned).collect()
    }

    /// The stems of its words.
    pub fn stems(&self) -> Vec<String> {
        self.words.iter().map(|word| stem(word)).collect()
    }
}

fn in_full(word: &str) -> &str {
    match word {
        ":" | "—" | "–" | " - " => ",",
        "'ve" => "have",
        "'ll" => "will",
        "'d" => "would",
        "'re" => "are",
        word => word,
    }
}

fn is_item(line: &str) -> bool {
    let is_numbered = line.split_once(['.', ')']).is_some_and(|(number, _)| number.parse::<u8>().is_ok());
    is_numbered || line.starts_with([' ', '-', '•', '|'])
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}
