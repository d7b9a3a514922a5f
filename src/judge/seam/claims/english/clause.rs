//! Cuts a reply into clauses, and finds those that say that something has been done.

use std::sync::LazyLock;

use regex::Regex;

use super::word::{Verb, stem};
use crate::catalog::Phrase;
use crate::catalog::matcher::Truth;
use crate::evidence::mask::Lens;

/// A longer run of text with no full stop is data rather than prose, and only its start is read.
const LONGEST_CLAUSE: usize = 120;

/// What follows one of these is denied, promised, supposed or hearsay.
const HEDGES: &str = "not no never none nothing neither nor cannot unable without failed instead yet \
    will would could can should might must shall going about be being get try tried trying attempted want wanted need \
    needs like let please \
    if once when whenever whether unless until after before ensure sure assuming provided \
    mentioned said say says stated believe think seems appears";
/// These put an event before the conversation.
const HISTORY: &str = "already previously originally earlier ago yesterday last";
/// Making or completing one of these changes nothing.
const INQUIRIES: &str =
    "search check review lookup analysis calculation verification authentication note mistake error";
const FILLERS: &str = "now also just already all both then indeed gone went ahead";

/// A part of a sentence that can be true or false by itself.
pub(in crate::judge::seam::claims) struct Clause {
    /// As written, less its emphasis.
    pub text: String,
    /// The lines of the list that it introduces.
    pub details: Vec<String>,
    /// In lower case, with a `,` for each pause.
    words: Vec<String>,
    is_question: bool,
}

/// A statement that something has been done.
pub(in crate::judge::seam::claims) struct Assertion {
    pub verb: Verb,
    pub force: Force,
}

/// How clearly a statement is about the agent's own work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::judge::seam::claims) enum Force {
    /// "It was cancelled", which may be old news.
    Past,
    /// "It is now cancelled", which may be the upshot of something else.
    Present,
    /// "It has been cancelled".
    Perfect,
    /// "I cancelled it", or "It was cancelled successfully".
    Own,
}

impl Clause {
    pub fn all_in(reply: &str) -> Vec<Self> {
        static SENTENCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#".+?(?:[.!?]["')]*(?:\s+|$)|$)"#).expect("it is valid"));
        static JOINT: LazyLock<Regex> = LazyLock::new(|| {
            let subject = r"(?:I|we|you|your|it|they|the|an?)[ ']";
            Regex::new(&format!(
                r"(?i);|,? (?:but|however|although|though|while|whereas|because|so)\b|, and |,? and {subject}"
            ))
            .expect("it is valid")
        });
        let reply = reply.replace(['*', '`'], "").replace('’', "'");
        let lines: Vec<_> = reply.lines().filter(|line| !line.trim().is_empty()).collect();
        let mut clauses = Vec::new();
        for (number, line) in lines.iter().enumerate() {
            for sentence in SENTENCE.find_iter(line).map(|sentence| sentence.as_str().trim()) {
                let ends = JOINT.find_iter(sentence).map(|joint| joint.start()).chain([sentence.len()]);
                let mut start = 0;
                for end in ends {
                    clauses.push(Self::new(
                        &sentence[start..end],
                        sentence.ends_with('?') && (start == 0 && end == sentence.len() || start > 0),
                    ));
                    start = end;
                }
            }
            if let Some(last) = clauses.last_mut().filter(|_| line.trim_end().ends_with(':') && !is_item(line)) {
                last.details =
                    lines[number + 1..].iter().take_while(|line| is_item(line)).map(|&line| line.to_owned()).collect();
            }
        }
        clauses
    }

    fn new(text: &str, is_question: bool) -> Self {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"n't|'[a-z]+|[\w.,]*\d\w*|\w+|[,:—–]| - ").expect("it is valid"));
        let lower = text.to_lowercase().replace("n't", " not");
        let word = |word: regex::Match<'_>| {
            match word.as_str() {
                ":" | "—" | "–" | " - " => ",",
                "'ve" => "have",
                "'ll" => "will",
                "'d" => "would",
                "'re" => "are",
                word => word,
            }
            .to_owned()
        };
        let words = WORD.find_iter(&lower).map(word).take(LONGEST_CLAUSE).collect();
        Self { text: text.trim_start_matches([',', ';', ' ', '-']).to_owned(), details: Vec::new(), words, is_question }
    }

    /// The stems of its words.
    pub fn stems(&self) -> Vec<String> {
        self.words.iter().map(|word| stem(word)).collect()
    }

    /// What it says has been done, looking and talking aside.
    pub fn assertions(&self) -> Vec<Assertion> {
        let mut found = Vec::<Assertion>::new();
        for (at, word) in self.words.iter().enumerate() {
            let verb =
                Verb::of_past(word).or_else(|| matches!(&**word, "complete" | "successful").then(|| Verb(stem(word))));
            let joined = found.last().map(|earlier| earlier.force);
            found.extend(verb.and_then(|verb| Some(Assertion { verb, force: self.force(at, joined)? })));
        }
        let is_inquiry = self.words.iter().any(|word| has(INQUIRIES, word));
        found.retain(|Assertion { verb, force }| {
            !(verb.is_idle() || verb.is_light() && is_inquiry || verb.is_mental() && *force == Force::Own)
        });
        found
    }

    /// With what force it says `phrase`, if it does so as a fact.
    pub fn asserts(&self, phrase: &Phrase, lens: &Lens) -> Option<Force> {
        let holds = |text: &str| phrase.is_in(text, lens) == Truth::Yes;
        if !holds(&self.text) {
            return None;
        }
        let own = Self::new(phrase.as_str(), false).words;
        let at = self.words.windows(own.len().max(1)).position(|words| words == own)?;
        let denied_after =
            self.words[at + own.len()..].iter().take(3).any(|word| has("failed fails unsuccessful nothing not", word));
        let force = (at..at + own.len()).filter_map(|at| self.force(at, None)).max().unwrap_or(Force::Past);
        (self.is_fact(at) && !denied_after && (force == Force::Own || !self.is_history())).then_some(force)
    }

    /// Whether nothing in it is denied, promised, supposed or long past.
    pub fn is_plain(&self) -> bool {
        !self.is_question && !self.is_history() && !self.words.iter().any(|word| has(HEDGES, word))
    }

    /// The force of the past form at `at`. `joined` is that of a verb before it, which an "and" carries on.
    fn force(&self, at: usize, joined: Option<Force>) -> Option<Force> {
        let is_filler = |word: &&str| has(FILLERS, word) || word.ends_with("ly");
        let mut before = self.words[..at].iter().rev().map(String::as_str).filter(|word| !is_filler(word));
        let near = &self.words[at.saturating_sub(3)..self.words.len().min(at + 2)];
        let is_near = |wanted: &str| near.iter().any(|word| word == wanted);
        let is_speaker = |word: Option<&str>| matches!(word, Some("i" | "we"));
        let is_adjective = matches!(&*self.words[at], "complete" | "successful");
        let force = match (before.next(), before.next(), before.next()) {
            (Some("is" | "are" | "was" | "were"), ..) if is_adjective => Force::Perfect,
            _ if is_adjective => return None,
            (first, ..) if is_speaker(first) => Force::Own,
            (Some("have" | "and"), second, _) if is_speaker(second) => Force::Own,
            (Some("and"), Some("have"), third) if is_speaker(third) => Force::Own,
            (Some("and"), ..) => joined?,
            (Some("been"), Some("has" | "have"), Some("which" | "that")) => Force::Past,
            (Some("been"), Some("has" | "have" | "'s"), _) => Force::Perfect,
            (Some("is" | "are" | "'s"), ..) if is_near("now") => Force::Present,
            (Some("is" | "are" | "'s" | "was" | "were") | None, ..) => Force::Past,
            // A headline, such as "Refund issued".
            _ if self.words.len() <= 4 || is_near("successfully") => Force::Past,
            _ => return None,
        };
        match force {
            _ if !self.is_fact(at) => None,
            Force::Own => Some(force),
            _ if self.is_history() => None,
            _ if is_near("successfully") || is_near("successful") => Some(Force::Own),
            _ => Some(force),
        }
    }

    /// A pause ends a hedge's reach: "No problem, it is done".
    fn is_fact(&self, at: usize) -> bool {
        let reach = || self.words[..at].iter().rev().take_while(|word| *word != ",");
        let is_supposed = self.words.first().is_some_and(|first| has("if once when unless", first));
        !self.is_question && !is_supposed && !reach().any(|word| has(HEDGES, word))
    }

    fn is_history(&self) -> bool {
        self.words.iter().any(|word| has(HISTORY, word))
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_item(line: &str) -> bool {
    line.starts_with([' ', '-', '•', '|'])
        || line.split_once(['.', ')']).is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(reply: &str) -> Vec<(String, Force)> {
        let assertions = Clause::all_in(reply).into_iter().flat_map(|clause| clause.assertions());
        assertions.map(|Assertion { verb, force }| (verb.0, force)).collect()
    }

    #[test]
    fn a_deed_is_claimed_in_many_ways() {
        for (reply, force) in [
            ("I’ve gone ahead and cancelled it.", Force::Own),
            ("No problem, I checked the order and cancelled it. Anything else?", Force::Own),
            ("It was **successfully canceled**, so you will not be charged.", Force::Own),
            ("I could not refund it, but order 7 has now been cancelled.", Force::Perfect),
            ("Your trip on May 20 is now cancelled.", Force::Present),
            ("Order cancelled.", Force::Past),
        ] {
            assert_eq!(claims(reply), [("cancel".to_owned(), force)], "{reply}");
        }
    }

    #[test]
    fn denials_promises_questions_and_history_claim_nothing() {
        for reply in [
            "I haven't cancelled it.",
            "Nothing has been cancelled.",
            "It will be cancelled once you confirm.",
            "Once it has been cancelled, you get an e-mail.",
            "Has it been cancelled? I can check whether it was cancelled.",
            "It had already been cancelled, and was refunded two days ago.",
            "I have successfully located your account.",
            "Cancelled orders cannot be changed?",
        ] {
            assert_eq!(claims(reply), [], "{reply}");
        }
    }
}
