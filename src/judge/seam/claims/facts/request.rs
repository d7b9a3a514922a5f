//! Reads what the user has asked for. It helps to tell a claim of work from talk about something else.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::english::{Pattern, Verb, WordList, is_function_word, pattern, stem, words};
use crate::outcome::start_of;
use crate::seam::claims::claim::Claim;
use crate::seam::claims::detail::{Value, values_in};

/// A longer message is pasted matter, and only its start is taken for the request.
const LONGEST_REQUEST: usize = 4000;

static SENTENCE_END: LazyLock<Pattern> = LazyLock::new(|| pattern(r"[.!?]\s|\n"));
static PART_END: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?i)[,;:] | (?:and|then|plus) "));
/// Words that ask for all of something.
static UNIVERSALS: WordList = WordList::new("all every each everyone everybody everything both whole entire");
/// After one of these, a past form is a request: "I want it refunded".
static WISHES: WordList = WordList::new("want need get like");
/// After one of these, a verb of change is a noun: "my order", "the refund".
static BEFORE_NOUNS: WordList = WordList::new("the my our that his her their your last which whose of for about on");
/// A sentence that begins with one of these asks how things stand.
static QUESTIONS: WordList = WordList::new("did has was were what when who which where why how is are does");
/// A request with one of these may be met by the reply's own text.
static AUTHORING: WordList = WordList::new(
    "write draft rewrite reword rephrase proofread polish translate summarise summarize template grammar wording \
    tone essay poem paragraph sentence plan outline itinerary suggest recommend advice explain",
);
/// Words that name no particular thing.
static VAGUE: WordList = WordList::new(
    "task change request step action thing work detail information one time need want help sure go ahead good great \
    hi hello today tomorrow same other first last next ll ve re don make get let know take put",
);

/// All that the user has said so far, and what the agent has offered to do.
#[derive(Default)]
pub(in crate::seam::claims) struct Request {
    /// The stems of all of it.
    words: HashSet<String>,
    /// The verbs in which the user asked for something.
    verbs: Vec<Verb>,
    /// The verbs in which the agent offered to do something.
    offers: Vec<Verb>,
    /// The stems of the past forms in which the user told of something that had happened.
    happened: HashSet<String>,
    /// The last two turns, since a bare "yes" refers to the one before.
    recent: [UserTurn; 2],
}

/// What the user said in one turn.
#[derive(Default)]
struct UserTurn {
    /// In lower case.
    text: String,
    values: Vec<Value>,
    parts: Vec<RequestPart>,
}

/// One of the things that a message asks for, such as "and add a parking pass".
pub(in crate::seam::claims) struct RequestPart {
    pub verbs: Vec<Verb>,
    /// The stems of its content words other than the first verb.
    pub things: Vec<String>,
}

impl Request {
    pub(crate) fn begin_turn(&mut self) {
        self.recent = [std::mem::take(&mut self.recent[1]), UserTurn::default()];
    }

    /// Adds a message of the user's to the current turn.
    pub(crate) fn hear_user(&mut self, text: &str) {
        let text = start_of(text, LONGEST_REQUEST);
        let turn = &mut self.recent[1];
        turn.text.extend([&*text.to_lowercase(), "\n"]);
        turn.values.extend(values_in(text));
        for sentence in SENTENCE_END.split(text) {
            for (number, part) in PART_END.split(sentence).enumerate() {
                let words = words(part);
                for (index, word) in words.iter().enumerate() {
                    if is_past(&words, index) {
                        self.happened.insert(stem(word));
                    }
                    self.words.insert(stem(word));
                }
                let asks_how_things_stand = QUESTIONS.has_any(words.first()) && !words.iter().any(|word| word == "you");
                if number == 0 && asks_how_things_stand {
                    continue;
                }
                let verbs = verbs_asked_for(&words);
                add_new(&mut self.verbs, &verbs);
                let is_the_verb = |word: &String| verbs.first().is_some_and(|verb| verb.stem() == word);
                let things =
                    words.iter().filter(|word| word.len() > 1 && !is_function_word(word)).map(|word| stem(word));
                let things = things.filter(|word| !is_the_verb(word) && !VAGUE.has_stem(word)).collect();
                turn.parts.push(RequestPart { verbs, things });
            }
        }
    }

    /// Notes what the agent offers to do, since the user's next "yes" asks for that.
    pub(crate) fn hear_agent(&mut self, text: &str) {
        add_new(&mut self.offers, &verbs_asked_for(&words(start_of(text, LONGEST_REQUEST))));
    }

    /// Whether nothing that the user said is in the evidence.
    pub(crate) fn is_unknown(&self) -> bool {
        self.words.is_empty()
    }

    /// Whether the user has used a word with this stem, in any turn.
    pub(crate) fn has_word(&self, stem: &str) -> bool {
        self.words.contains(stem)
    }

    /// Whether the user asked for this very verb.
    pub(crate) fn has_verb(&self, verb: &Verb) -> bool {
        self.verbs.contains(verb)
    }

    /// Whether the user asked for something like `verb`.
    pub(crate) fn asks_for(&self, verb: &Verb) -> bool {
        self.verbs.iter().any(|asked| asked.is_akin(verb))
    }

    /// Whether the user asked for a change in the last two turns.
    pub(crate) fn asks_for_a_change(&self) -> bool {
        self.recent_parts().any(|part| part.verbs.iter().any(Verb::is_change))
    }

    /// Whether the user asked in the last two turns for a text, which the reply itself can be.
    pub(crate) fn asks_for_a_text(&self) -> bool {
        AUTHORING.has_any(words(&self.recent_text()))
    }

    /// Whether the agent has spoken of doing something like `verb`.
    pub(crate) fn was_offered(&self, verb: &Verb) -> bool {
        self.offers.iter().any(|offered| offered.is_akin(verb))
    }

    /// Whether the user has said that this had happened, and has not asked for it.
    pub(crate) fn tells_of(&self, verb: &Verb) -> bool {
        self.happened.contains(verb.stem()) && !self.has_verb(verb)
    }

    /// What the user said in the last two turns, in lower case.
    pub(crate) fn recent_text(&self) -> String {
        self.recent.iter().map(|turn| &*turn.text).collect()
    }

    pub(crate) fn recent_values(&self) -> impl Iterator<Item = &Value> + Clone {
        self.recent.iter().flat_map(|turn| &turn.values)
    }

    /// Whether the user gave `value` in the last two turns.
    pub(crate) fn has_value(&self, value: &Value) -> bool {
        self.recent_values().any(|asked| asked.agrees(value))
    }

    pub(crate) fn recent_parts(&self) -> impl Iterator<Item = &RequestPart> {
        self.recent.iter().flat_map(|turn| &turn.parts)
    }

    /// The parts of this turn's request that ask for a change.
    pub(crate) fn changes_asked_now(&self) -> impl Iterator<Item = &RequestPart> {
        self.recent[1].parts.iter().filter(|part| part.verbs.iter().any(Verb::is_change))
    }

    /// Whether the user said "all", "every" or the like in the last two turns.
    pub(crate) fn is_for_all(&self) -> bool {
        UNIVERSALS.has_any(words(&self.recent_text()))
    }
}

impl RequestPart {
    /// Whether `claim` is about the thing that this asks for.
    pub(crate) fn is_named_by(&self, claim: &Claim) -> bool {
        let shared = self.things.iter().filter(|thing| claim.topic.contains(thing)).count();
        let has_head = claim.heads.iter().chain(&claim.names).any(|word| self.things.contains(word));
        has_head || shared > 1 || shared == self.things.len() && shared > 0
    }
}

/// The verbs that `words` use to ask for something, rather than as nouns or to tell of the past.
fn verbs_asked_for(words: &[String]) -> Vec<Verb> {
    let mut verbs = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let before = if index == 0 { "" } else { &*words[index - 1] };
        let is_for_another =
            !matches!(before, "me" | "i" | "to" | "you" | "t") && words.get(index + 1).is_none_or(|next| next != "me");
        let verb = match &**word {
            "rid" => Verb::of("remove"),
            "off" => Verb::of("disable"),
            "know" | "tell" if is_for_another => Verb::of("notify"),
            word => Verb::of(word),
        };
        // "I want it refunded" asks for a refund all the same.
        let is_wish = WISHES.has_any(&words[index.saturating_sub(4)..index]);
        let is_asked = if verb.is_change() {
            is_wish || !is_past(words, index) && !BEFORE_NOUNS.has(before)
        } else {
            let is_order = matches!(before, "" | "please" | "you" | "to");
            is_order && !is_past(words, index) && !is_function_word(word) && !verb.is_idle()
        };
        if is_asked {
            verbs.push(verb);
        }
    }
    verbs
}

fn add_new(known: &mut Vec<Verb>, verbs: &[Verb]) {
    for verb in verbs {
        if !known.contains(verb) {
            known.push(verb.clone());
        }
    }
}

/// Whether the word at `index` is a past form. "Reset" and "put" are past forms only after a subject.
fn is_past(words: &[String], index: usize) -> bool {
    let has_subject =
        index > 0 && matches!(&*words[index - 1], "i" | "ve" | "have" | "has" | "been" | "just" | "was" | "already");
    Verb::of_past(&words[index]).is_some_and(|verb| verb.stem() != words[index] || has_subject)
}
