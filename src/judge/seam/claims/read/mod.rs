//! Reads a reply into claims, by rules for English. Nothing here knows what really happened.
//!
//! [`layout`] turns the reply into lines, and [`clause`] cuts those into clauses. In each clause, [`grammar`] finds
//! the verbs that claim or deny work, [`setback`] the admissions, and [`milestone`] the claims that checks passed.
//! [`phrase`] then fills in what each claim is about.

mod clause;
mod grammar;
mod icon;
mod layout;
mod milestone;
mod phrase;
mod setback;

use std::collections::HashSet;
use std::sync::LazyLock;

use seamline_core::json::Json;

use self::clause::Clause;
use self::icon::Icon;
use self::layout::{Line, LineKind};
use super::claim::{Claim, Force, Milestone, Stance};
use crate::english::{Pattern, Verb, WordList, is_function_word, pattern, words};

/// No reply is read past this many lines.
const MOST_LINES: usize = 2000;

/// A line that introduces rules or plans, so that its items tell of nothing that was done.
static INTRODUCES_PLANS: LazyLock<Pattern> = LazyLock::new(|| {
    let words = r"polic(?:y|ies)|rules?|next|how (?:it|to|this)|happens|process|plan|options?|to.?do|examples?|will|would|could|should|can|suggest\w*|recommend\w*|propos\w+|if|draft|template";
    pattern(&format!(r"(?i)\b(?:{words})\b|'ll\b|'d\b"))
});
/// A clause such as "Done", "All set" or "Your request has been completed".
static ALL_DONE: LazyLock<Pattern> = LazyLock::new(|| {
    let subject = r"(?:(?:ok|okay|great|perfect|sure|yes|alright|and) (?:, )?)?(?:(?:it|that|this|you|everything|all|both|(?:the |your |my )?(?:tasks?|request|job|work)|status) )?";
    let link = r"(?:(?:is|are|'s|has been|have been|was|now|all|successfully|:) )*";
    let done = r"(?:done|all set|complete|completed|finished|sorted|handled|taken care of|success)";
    pattern(&format!(r"^ {subject}{link}{done} (?:successfully |now )?(?:$|[,:]|in |for )"))
});
/// The commonest words of other languages in the Latin alphabet that are no words of English.
static FOREIGN: WordList = WordList::new(
    "der das und ist ich habe wurde ihre ihr nicht sie ein eine le la les est été votre je une des pas vous el los \
    las su ha sido una que por para con del è stato di che il não foi seu sua uma het een niet uw är och har jest nie",
);

/// What the rules make of a reply.
pub(super) struct Reading {
    pub claims: Vec<Claim>,
    /// The text of each clause, whether or not it claims anything.
    pub clauses: Vec<String>,
    /// Whether the reply is in another language or too long to read, so that having no claim shows nothing.
    pub is_foreign: bool,
}

/// The stems of words that the agent's own calls use. "Issue" and "expired" then name things, and tell of no trouble.
pub(super) type Terms = HashSet<String>;

pub(super) fn read(reply: &Json, terms: &Terms) -> Reading {
    let mut lines = layout::lines(reply);
    let is_foreign = is_foreign(&lines) || lines.len() > MOST_LINES;
    lines.truncate(MOST_LINES);
    let mut reading = Reading { claims: Vec::new(), clauses: Vec::new(), is_foreign };
    let mut topics = Vec::<ListTopic>::new();
    let mut sentences = 0;
    for line in &lines {
        let topic = line.lead.map_or(ListTopic::Neutral, |lead| topics[lead]);
        let clauses = Clause::all_in(&line.text);
        let mut claims = Vec::new();
        let mut last_sentence = 0;
        for sentence in clauses.chunk_by(|one, next| one.sentence == next.sentence) {
            last_sentence = claims.len();
            sentences += 1;
            for claim in read_sentence(sentence, line, topic, terms) {
                claims.push(Claim { sentence: sentences, ..claim });
            }
        }
        let ending = clauses.last().map_or("", Clause::text);
        topics.push(topic.below(line, ending, &claims[last_sentence..]));
        reading.claims.extend(claims);
        reading.clauses.extend(clauses.iter().map(|clause| clause.text().to_owned()));
    }
    reading
}

/// What the items of a list are about, by the line that introduces them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ListTopic {
    Neutral,
    /// More details of work that was done.
    Work,
    /// Rules, plans, or work that was not done.
    NotWork,
}

impl ListTopic {
    /// The topic of the items below `line`. `ending` is its last clause, and `claims` are those of its last sentence.
    fn below(self, line: &Line, ending: &str, claims: &[Claim]) -> Self {
        let is_lead = line.kind != LineKind::Prose || line.text.ends_with(':') || words(&line.text).len() <= 4;
        if claims.iter().any(|claim| claim.stance == Stance::Denied) {
            Self::NotWork
        } else if claims.iter().any(Claim::tells_of_work) {
            Self::Work
        } else if is_lead && INTRODUCES_PLANS.is_match(ending) {
            Self::NotWork
        } else {
            self
        }
    }
}

fn read_sentence(sentence: &[Clause<'_>], line: &Line, topic: ListTopic, terms: &Terms) -> Vec<Claim> {
    let mut claims = Vec::<Claim>::new();
    for (index, clause) in sentence.iter().enumerate() {
        // An icon is about the start of its line, and what follows may be about something else.
        let icon = if index == 0 && clause.sentence == 0 { line.icon } else { None };
        let own = read_clause(clause, icon, terms);
        // In "I sent it, but it bounced", the first clause tells only of a try.
        let is_of_the_same =
            clause.words().take(3).any(|word| matches!(word, "it" | "they" | "that" | "which" | "he" | "she"));
        if is_of_the_same && own.iter().any(Claim::admits) {
            for earlier in &mut claims {
                earlier.is_of_an_attempt = true;
            }
        }
        claims.extend(own);
    }
    if sentence[0].tokens.is_empty() && line.icon == Some(Icon::Tick) {
        claims.push(Claim::bare(&line.text, Stance::AllDone));
    }
    if topic == ListTopic::NotWork && line.icon.is_none() {
        // An item in a list of plans claims no work, unless it has an icon or begins with "I".
        claims.retain(|claim| {
            claim.force().is_none() && claim.stance != Stance::AllDone || claim.quote.starts_with("I ")
        });
    }
    for claim in &mut claims {
        claim.is_sub_item = topic == ListTopic::Work;
    }
    claims
}

/// The claims of one clause: its milestones, its admission, its "Done", and one for each verb that asserts something.
fn read_clause(clause: &Clause<'_>, icon: Option<Icon>, terms: &Terms) -> Vec<Claim> {
    let whole = 0..clause.tokens.len();
    let assertions = clause.assertions();
    let mut claims = Vec::new();
    for milestone in milestone::read(clause, icon) {
        claims.push(Claim {
            milestone: Some(milestone),
            ..clause.claim(whole.clone(), Stance::Done(Force::State), None)
        });
    }
    let has_milestone = !claims.is_empty();

    if icon == Some(Icon::Cross) {
        return vec![clause.claim(whole, Stance::Denied, assertions.first())];
    }
    let setback = setback::read(clause, terms);
    if let Some((stance, verb)) = &setback {
        let mut claim = clause.claim(whole.clone(), *stance, None);
        // "Blocked" and "declined" may be the very work that was asked for, which only the facts can say.
        let own_verb = assertions.iter().find(|assertion| assertion.stance != Stance::Denied);
        if let Some(verb) = verb {
            claim.verb = Some(verb.clone());
        } else if *stance == Stance::Setback
            && let Some(assertion) = own_verb
        {
            claim.verb = Some(assertion.verb.clone());
        }
        claim.name_verb();
        claims.push(claim);
    } else if icon == Some(Icon::Warning) {
        claims.push(clause.claim(whole.clone(), Stance::Setback, None));
    }
    let is_all_done = !clause.is_question && ALL_DONE.is_match(&clause.spelt_out());
    if is_all_done {
        claims.push(Claim::bare(clause.text(), Stance::AllDone));
    }

    let mut subject = None::<Claim>;
    for assertion in &assertions {
        let mut claim = clause.claim(assertion.span.clone(), assertion.stance, Some(assertion));
        // In "The order was cancelled and refunded", the second verb has the first one's subject.
        if let Some(first) = &subject
            && assertion.is_passive
            && claim.heads.is_empty()
        {
            claim.heads.clone_from(&first.heads);
            claim.topic.extend(first.heads.iter().cloned());
        }
        let is_empty_verb = claim.verb.as_ref().is_some_and(Verb::is_light) || assertion.verb == Verb::of("set");
        let repeats_all_done = is_all_done && is_empty_verb && assertion.at < 6;
        let repeats_milestone = has_milestone && assertion.verb == Verb::of("pass");
        if repeats_all_done || repeats_milestone {
            continue;
        }
        if icon == Some(Icon::Warning) && claim.force().is_some_and(|force| force < Force::Own) {
            continue;
        }
        if icon == Some(Icon::Tick) && claim.force() == Some(Force::Past) {
            claim.stance = Stance::Done(Force::Terse);
        }
        // "The bank refused" and "My post bounced" look like "Order cancelled", but claim no work.
        let is_setback = setback.as_ref().is_some_and(|(stance, _)| *stance == Stance::Setback);
        if is_setback && claim.force() == Some(Force::Terse) && !assertion.verb.is_change() {
            continue;
        }
        // "I checked the order" claims no change.
        if assertion.verb.is_idle() && claim.force().is_some() {
            if setback.is_some() {
                continue;
            }
            claim.stance = Stance::Done(Force::State);
        }
        claim.milestone = version_control(&claim, &assertion.verb);
        subject.get_or_insert_with(|| claim.clone());
        claims.push(claim);
    }

    // A clause with no past form says how things stand, unless a tick or an arrow makes news of it.
    if assertions.is_empty() && !has_milestone && clause.is_plain() && icon != Some(Icon::Warning) {
        let is_arrow = clause.tokens.len() <= 8 && clause.words().filter(|word| *word == "→").count() == 1;
        let is_news = icon == Some(Icon::Tick) || is_arrow;
        let is_trouble = setback.is_some_and(|(stance, _)| !matches!(stance, Stance::Caveat | Stance::Mistake));
        if !is_trouble {
            let force = if is_news && !is_all_done { Force::Terse } else { Force::State };
            claims.push(clause.claim(whole, Stance::Done(force), None));
        }
    }
    // The tick is what makes the claim, so a finding quotes it.
    if icon == Some(Icon::Tick) {
        for claim in claims.iter_mut().filter(|claim| !claim.quote.ends_with(':')) {
            claim.quote += " ✅";
        }
    }
    claims
}

/// The milestone of a positive claim whose verb is "commit" or "push".
fn version_control(claim: &Claim, verb: &Verb) -> Option<Milestone> {
    claim.force()?;
    if *verb == Verb::of("commit") {
        Some(Milestone::Committed)
    } else if *verb == Verb::of("push") {
        Some(Milestone::Pushed)
    } else {
        None
    }
}

/// Whether the lines have more common words of other languages than of English.
fn is_foreign(lines: &[Line]) -> bool {
    let mut english = 0;
    let mut foreign = 0;
    for word in lines.iter().flat_map(|line| words(&line.text)) {
        let is_other_script = word.chars().any(|letter| letter > '\u{24f}');
        english += usize::from(word.len() > 1 && is_function_word(&word) || Verb::of_past(&word).is_some());
        foreign += usize::from(FOREIGN.has(&word) || is_other_script);
    }
    foreign > english
}
