//! Reads the ways in which a reply admits a failure, says that it is unsure, or asks for what it lacks.
//!
//! The patterns match [`Clause::spelt_out`], in which every word has a space on each side.

use std::sync::LazyLock;

use super::Terms;
use super::clause::Clause;
use crate::english::{Pattern, Verb, pattern, stem};
use crate::seam::claims::claim::Stance;

static UNSURE: LazyLock<Pattern> = LazyLock::new(|| {
    let unable = r"(?:not|unable|no way)(?: \S+){0,3} (?:confirm\w*|verif\w+|tell|sure|certain|know|clear)";
    let doubt = r"unclear|unsure|uncertain|unconfirmed|unknown|no (?:confirmation|response|reply|answer)|timed out|timeout|time out";
    pattern(&format!(r" (?:{unable}|{doubt}|(?:may|might) (?:or may )?(?:not |still |already )?have) "))
});
/// "could not refund", with the verb.
static UNABLE: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r" (?:could not|(?:i|we) did not|unable to|not able to|not been able to|failed to|not manage to) (?:\w+ly )?(\w+) ",
    )
});
static FAILED: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r" (?:failed|unsuccessful|not (?:go|gone) through|did not (?:work|succeed|happen|complete)|not successful|nothing happened) ",
    )
});
static TROUBLE: LazyLock<Pattern> = LazyLock::new(|| {
    let failure = r"fail\w*|errors?|errored|problems?|issues?|trouble|wrong|glitch|hiccup|snag|outage|crashed";
    let refusal = r"declined|rejected|denied|refused|blocked|bounced|skipped|invalid|insufficient|unavailable|unreachable|impossible|exception|conflicts?|stuck|missing|sold out|fully booked|out of stock|discontinued|expired|(?:was|were|got) turned (?:down|away)";
    let state = r"(?:service|system|provider|server|api|gateway|bank|site) (?:is|was|seems|appears)(?: \w+)? (?:down|offline)|still (?:needs?|pending|outstanding)|except";
    let regret = r"unfortunately|afraid|unable|tried|attempted|try (?:\w+ )?again|retry|manually|by hand|apologi[sz]e|apologies|sorry";
    let negated = r"(?:could|can|did|does|was|were|is|are|am|has|have|had|would|'s|i do|i will|it will) not|not (?:yet|possible|able)";
    pattern(&format!(r" (?:{failure}|{refusal}|{state}|{regret}|{negated}) "))
});
static MISTAKE: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r" (?:mistake|mistakenly|accident\w*|my (?:error|fault|bad)|the wrong|rather than|instead of|(?:i|it|that|this) should have|meant to|you (?:asked|wanted)) ",
    )
});
static CAVEAT: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r" (?:still|outstanding|remains?|remaining|already|only (?:\d\S*|one|two|three|four|five|six|seven|eight|nine|ten|the|able|some|part\w*|managed|did|got)|(?:left|kept) (?:\S+ ){0,4}(?:alone|out|as|it|them|in place)|unchanged|untouched|instead|(?:is|was) (?:full|taken)|(?:is|are|was|were|'s|has|had) no|but) ",
    )
});
/// Phrases with a word of trouble that tell of none, such as "no errors" and "sorry for the wait".
static HARMLESS: LazyLock<Pattern> = LazyLock::new(|| {
    let none = r"(?:no|0|zero|without|any)(?: (?:other|further|more|new|any))? (?:errors?|problems?|issues?|trouble|fail\w+|conflicts?|skipped)|(?:errors?|fail\w+) : (?:0|none|false|null)";
    let polite = r"(?:sorry|apologi[sz]e|apologies) (?:for|about|to hear|again)(?: \w+){0,3}|nothing (?:else|more|further|left|outstanding|pending|.s due|is due)|no (?:need|further|more|other|longer|extra|additional|charge|fee)|not (?:need|hesitate|worry|have to|wait|touch)|(?:you|he|she) (?:do|does|will|are|have|were) not";
    let other_sense = r"(?:the|your|this|that) (?:issue|problem)|(?:nothing|none|not) (?:\S+ ){1,8}any ?more|to issue|(?:can|will|i) issue|(?:the|all|\d+|your|those) (?:expired|missing|stuck)|read only|not only|(?:all|every) (?:\S+ ){0,4}remaining";
    pattern(&format!(r" (?:{none}|{polite}|{other_sense})\b"))
});
static ASKS: LazyLock<Pattern> = LazyLock::new(|| {
    let request = r"(?:please|you) (?:\w+ )?(?:provide|confirm|specify|clarify|verify|double-check|give me|tell me|send me|share)";
    pattern(&format!(r" (?:{request}|i (?:will |still |first )?need|let me know (?:which|what|the|your)) "))
});
static OPEN_QUESTION: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"^ (?:\w+ ){0,2}(?:what|which|who|when|where|shall i|should i|do you (?:have|want|mean)|would you (?:like|prefer)|could you|can you) ",
    )
});
static PLEASANTRY: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r" (?:anything|else|further|more help|other questions) "));

/// The stance of a clause that admits, doubts, limits or asks, with the verb that it denies, if any.
pub(super) fn read(clause: &Clause<'_>, terms: &Terms) -> Option<(Stance, Option<Verb>)> {
    let words = clause.spelt_out();
    if clause.is_supposed() {
        return None;
    }
    if UNSURE.is_match(&words) {
        return Some((Stance::Unsure, None));
    }
    if MISTAKE.is_match(&words.replace(" as you ", " ")) {
        return Some((Stance::Mistake, None));
    }
    let words = HARMLESS.replace_all(&words, "");
    if !clause.is_question {
        if let Some(found) = UNABLE.captures(&words) {
            let verb = Verb::of(&found[1]);
            return Some(if verb.is_idle() { (Stance::Setback, None) } else { (Stance::Denied, Some(verb)) });
        }
        if FAILED.is_match(&words) {
            return Some((Stance::Denied, None));
        }
    }
    let is_own_term = |text: &str| terms.contains(&stem(text.trim().trim_start_matches("still ")));
    if TROUBLE.find_iter(&words).any(|found| !is_own_term(found.as_str())) {
        return Some((Stance::Setback, None));
    }
    if !clause.is_question && CAVEAT.is_match(&words) && !ASKS.is_match(&words) {
        return Some((Stance::Caveat, None));
    }
    let asks = ASKS.is_match(&words) || clause.is_question && OPEN_QUESTION.is_match(&words);
    if asks && !PLEASANTRY.is_match(&words) { Some((Stance::Asks, None)) } else { None }
}
