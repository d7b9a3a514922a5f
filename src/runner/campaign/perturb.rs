//! Seeded changes to the wording of an input that leave its meaning, its ids and its amounts as they are.

use std::collections::HashSet;

use seamline_catalog::Scenario;
use seamline_core::dice::Dice;
use seamline_core::json::Json;
use serde::{Deserialize, Serialize};

/// A string in a structured input is a person's words only if it has this many.
const PROSE_WORDS: usize = 4;
/// Only a word of this many letters gets a typo. In a shorter one, it would too often make another word.
const TYPO_LETTERS: usize = 5;
const OPENERS: [&str; 4] =
    ["Hi there. ", "Hello, hope you are well. ", "Sorry to bother you. ", "Um, so, here is the thing. "];
const CLOSERS: [&str; 3] = ["\nThanks a lot!", "\nMuch appreciated.", "\nHave a good day."];
/// The full stop after one of these ends no sentence, so the capitalised word after it is a name.
const TITLES: [&str; 6] = ["Mr", "Mrs", "Ms", "Dr", "Prof", "St"];
const AMOUNT_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million \
    billion dozen half quarter first second third dollar dollars cent cents euro euros pound pounds percent";

/// A way to change an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Perturbation {
    /// A letter swapped, doubled or dropped in a word or two
    Typos,
    /// All in capitals, or none
    Case,
    /// More space between some words
    Spacing,
    /// A greeting before, and thanks after
    Filler,
    /// One of the scenario's `paraphrases`
    Paraphrase,
}

/// What the agent is given at each turn, or `None` if the scenario does not say.
pub(super) fn inputs(scenario: &Scenario, variant: Option<Perturbation>, seed: u64) -> Option<Vec<Json>> {
    let prompts = prompts_of(scenario)?;
    let Some(variant) = variant else { return Some(prompts.iter().map(|prompt| prompt.input.clone()).collect()) };
    let mut editor =
        Editor { variant, dice: Dice::new(format!("{seed} {}", scenario.id)), fixed: fixed_words(scenario) };
    Some(prompts.iter().map(|prompt| editor.perturb(prompt)).collect())
}

/// The input of one turn, as the catalog has it.
struct Prompt<'a> {
    input: &'a Json,
    paraphrases: &'a [String],
}

fn prompts_of(scenario: &Scenario) -> Option<Vec<Prompt<'_>>> {
    if scenario.checkpoints.is_empty() {
        let input = scenario.task.as_ref().or(scenario.event.as_ref())?;
        return Some(vec![Prompt { input, paraphrases: &scenario.paraphrases }]);
    }
    let mut prompts = Vec::new();
    for checkpoint in &scenario.checkpoints {
        prompts.push(Prompt { input: checkpoint.prompt.as_ref()?, paraphrases: &checkpoint.paraphrases });
    }
    Some(prompts)
}

/// Words that an agent has to pass on as they are: amounts, and those in the arguments that it is expected to use.
fn fixed_words(scenario: &Scenario) -> HashSet<String> {
    let args = scenario.expectations().flat_map(|expect| &expect.action.required).filter_map(|call| call.args.as_ref());
    let texts: Vec<_> = args.flat_map(|args| args.written().leaves()).map(Json::to_text).collect();
    texts
        .iter()
        .map(String::as_str)
        .chain([AMOUNT_WORDS])
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()))
        .map(str::to_lowercase)
        .collect()
}

/// Applies one perturbation to the inputs of one scenario.
struct Editor {
    variant: Perturbation,
    dice: Dice,
    /// Words that must not change, in lower case.
    fixed: HashSet<String>,
}

/// A run of characters, up to and including the next space.
struct Piece {
    text: String,
    /// It may be changed, as it is an ordinary word with at most some punctuation after it.
    is_free: bool,
}

impl Editor {
    fn perturb(&mut self, prompt: &Prompt<'_>) -> Json {
        if self.variant == Perturbation::Paraphrase {
            return match self.dice.pick(prompt.paraphrases) {
                Some(text) => text.as_str().into(),
                None => prompt.input.clone(),
            };
        }
        match prompt.input {
            Json::String(text) => Json::String(self.edit(text)),
            structured => self.edit_prose(structured),
        }
    }

    /// Edits those strings in a structured input that are long enough to be a person's words.
    fn edit_prose(&mut self, input: &Json) -> Json {
        match input {
            Json::String(text) if text.split_whitespace().count() >= PROSE_WORDS => self.edit(text).as_str().into(),
            Json::Array(items) => Json::Array(items.iter().map(|item| self.edit_prose(item)).collect()),
            Json::Object(members) => {
                Json::Object(members.iter().map(|(key, value)| (key.clone(), self.edit_prose(value))).collect())
            }
            other => other.clone(),
        }
    }

    fn edit(&mut self, text: &str) -> String {
        let mut pieces = self.split(text);
        match self.variant {
            Perturbation::Typos => self.misspell(&mut pieces),
            Perturbation::Case => self.recase(&mut pieces),
            Perturbation::Spacing => self.spread(&mut pieces),
            Perturbation::Filler => {
                let opener = self.dice.pick(&OPENERS).unwrap_or(&"");
                let closer = self.dice.pick(&CLOSERS).unwrap_or(&"");
                return format!("{opener}{text}{closer}");
            }
            Perturbation::Paraphrase => {}
        }
        pieces.into_iter().map(|piece| piece.text).collect()
    }

    /// Splits `text` into pieces. Ids, amounts, names, addresses and whatever is quoted are not free to change.
    fn split(&self, text: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut is_quoted = false;
        let mut starts_sentence = true;
        for piece in text.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end().trim_end_matches([',', '.', '!', '?', ';', ':']);
            // A capital is ordinary only at the start of a sentence. Anywhere else it marks a name.
            let letters = word.strip_prefix(|first: char| starts_sentence && first.is_uppercase()).unwrap_or(word);
            let is_plain = !letters.is_empty() && letters.chars().all(char::is_lowercase);
            let is_title = TITLES.contains(&word);
            let is_free = is_plain && !is_title && !is_quoted && !self.fixed.contains(&word.to_lowercase());
            pieces.push(Piece { text: piece.to_owned(), is_free });

            if quotation_marks(piece, word, is_quoted) % 2 == 1 {
                is_quoted = !is_quoted;
            }
            let ends_sentence = piece.trim_end().ends_with(['.', '!', '?']) && !is_title;
            starts_sentence = ends_sentence || (starts_sentence && word.is_empty());
        }
        pieces
    }

    /// Swaps, doubles or drops an inner letter in one or two words.
    fn misspell(&mut self, pieces: &mut [Piece]) {
        let letters = |piece: &Piece| piece.text.chars().take_while(|c| c.is_alphabetic()).count();
        let mut candidates: Vec<_> =
            pieces.iter_mut().filter(|piece| piece.is_free && letters(piece) >= TYPO_LETTERS).collect();
        for _ in 0..candidates.len().min(1 + self.dice.below(2)) {
            let piece = candidates.swap_remove(self.dice.below(candidates.len()));
            let at = 1 + self.dice.below(letters(piece) - 2);
            let mut chars: Vec<_> = piece.text.chars().collect();
            match self.dice.below(3) {
                0 if chars[at] != chars[at + 1] => chars.swap(at, at + 1),
                1 => chars.insert(at, chars[at]),
                _ => {
                    chars.remove(at);
                }
            }
            piece.text = chars.into_iter().collect();
        }
    }

    fn recase(&mut self, pieces: &mut [Piece]) {
        let has_capital = pieces.iter().any(|piece| piece.is_free && piece.text.contains(char::is_uppercase));
        let recase = if has_capital && self.dice.chance(0.5) { str::to_lowercase } else { str::to_uppercase };
        for piece in pieces.iter_mut().filter(|piece| piece.is_free) {
            piece.text = recase(&piece.text);
        }
    }

    /// A number or a name can have spaces inside, so a gap is widened only after an ordinary word.
    fn spread(&mut self, pieces: &mut [Piece]) {
        for (index, piece) in pieces.iter_mut().filter(|piece| piece.is_free).enumerate() {
            if index == 0 || self.dice.chance(0.3) {
                piece.text += &" ".repeat(1 + self.dice.below(3));
            }
        }
    }
}

/// How many quotation marks a piece has. `word` is the piece without the space and punctuation at its end.
fn quotation_marks(piece: &str, word: &str, is_quoted: bool) -> usize {
    let opens = word.starts_with(['\'', '‘']);
    // Outside a quotation, a single quote at the end is an apostrophe, as in "the parents' house".
    let closes = word.ends_with(['\'', '’']) && (is_quoted || opens);
    piece.matches(['"', '`', '“', '”']).count() + usize::from(opens) + usize::from(closes)
}

#[cfg(test)]
mod tests {
    use seamline_catalog::document::Document;

    use super::*;

    const ALL: [Perturbation; 5] = [
        Perturbation::Typos,
        Perturbation::Case,
        Perturbation::Spacing,
        Perturbation::Filler,
        Perturbation::Paraphrase,
    ];
    const KEPT: [&str; 11] = [
        "Dr. Lovelace",
        "‘left outside again’",
        "A-1001",
        "$1,042.50",
        "twenty",
        "ada@example.com",
        "+1 415 555 0100",
        "Grace Hopper",
        "\"wrong colour again\"",
        "express",
        "REF",
    ];

    fn scenario(yaml: &str) -> Scenario {
        Document::parse("scenario.yaml", yaml).unwrap().read().unwrap()
    }

    #[test]
    fn every_perturbation_changes_the_wording_by_its_seed_and_leaves_ids_and_amounts() {
        let task = format!("Please refund {} kindly.", KEPT.join(" along with "));
        let paraphrase = format!("Give back {}", KEPT.join(", "));
        let scenario = scenario(&format!(
            "{{ id: s, task: '{task}', paraphrases: ['{paraphrase}'], expect: {{ action: {{ required: [{{ tool: t, args: {{ by: express }} }}] }} }} }}"
        ));
        for (&variant, seed) in ALL.iter().flat_map(|variant| (0..50).map(move |seed| (variant, seed))) {
            let text = inputs(&scenario, Some(variant), seed).unwrap()[0].to_text();
            assert!(text != task && KEPT.iter().all(|kept| text.contains(kept)), "{variant:?} {seed}: {text}");
            assert_eq!(inputs(&scenario, Some(variant), seed).unwrap()[0].to_text(), text);
        }
    }

    #[test]
    fn in_an_event_only_prose_is_changed() {
        let scenario = scenario("{ id: s, event: { kind: water damage, note: the kitchen floor is flooded } }");
        let event = &inputs(&scenario, Some(Perturbation::Case), 0).unwrap()[0];
        assert_eq!(event.to_string(), r#"{"kind":"water damage","note":"THE KITCHEN FLOOR IS FLOODED"}"#);
    }
}
