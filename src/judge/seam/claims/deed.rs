//! The writes that an agent could claim, and which of them a clause is about.

use std::collections::BTreeMap;

use super::Reply;
use super::english::{Assertion, Clause, Force, Verb, stem, words};
use crate::catalog::{Effect, Phrase, ToolName};
use crate::judge::case::{Action, Case};
use crate::judge::episode::CallKind;

/// Every write that the catalog, a listing or the episode knows of.
pub(super) struct Deeds<'a>(Vec<Deed<'a>>);

/// A tool that writes, and the words for what it does.
pub(super) struct Deed<'a> {
    pub tool: ToolName,
    says: &'a [Phrase],
    verb: Verb,
    /// The stems of the rest of its name.
    pub nouns: Vec<String>,
}

/// A statement in a reply that something was done.
pub(super) struct Claim<'a> {
    pub clause: &'a Clause,
    pub force: Force,
    /// The stems of the words that say what.
    pub what: Vec<String>,
    /// The tools that would make it true. There may be none that fits the words.
    pub deeds: Vec<&'a Deed<'a>>,
    /// It is in the words of a tool's `says`, and so no guess.
    pub is_declared: bool,
}

impl<'a> Deeds<'a> {
    pub fn of(case: &Case<'a>, actions: &[Action<'a>]) -> Self {
        let mut says = BTreeMap::<String, &[Phrase]>::new();
        let listed = case.evidence.listed_writes().filter(|&(source, tool)| case.catalog.tool(source, tool).is_none());
        says.extend(listed.filter(|(_, tool)| !reads_by_name(tool)).map(|(_, tool)| (tool.to_owned(), &[][..])));
        let expectations = case.scenario.into_iter().flat_map(|scenario| scenario.expectations());
        let required = expectations.flat_map(|expect| &expect.action.required).map(|call| call.tool.as_str());
        let unlisted = required.filter(|tool| case.catalog.tool("", tool).is_none() && !reads_by_name(tool));
        says.extend(unlisted.map(|tool| (tool.to_owned(), &[][..])));
        for action in actions.iter().filter(|action| is_deed(action) && !action.is_handoff()) {
            says.insert(action.tool.clone(), action.entry.map_or(&[], |tool| &tool.says));
        }
        for (name, tool) in &case.catalog.tools {
            let writes = tool.effect.map_or(!reads_by_name(name.as_str()), |effect| effect == Effect::Write);
            if writes || !tool.says.is_empty() {
                says.insert(name.to_string(), &tool.says);
            }
        }
        let deed = |(tool, says): (String, _)| {
            let (verb, nouns) = parse(&tool);
            Deed { tool: tool.into(), says, verb, nouns }
        };
        Self(says.into_iter().map(deed).collect())
    }

    pub fn claimed_in<'r>(&'r self, reply: &'r Reply<'_>) -> Vec<Claim<'r>> {
        let lens = reply.message.at.lens();
        let mut claims = Vec::new();
        for clause in &reply.clauses {
            let mut declared = BTreeMap::<_, (Force, Vec<_>)>::new();
            for (deed, phrase) in self.0.iter().flat_map(|deed| deed.says.iter().map(move |phrase| (deed, phrase))) {
                if let Some(force) = clause.asserts(phrase, lens) {
                    let what: Vec<_> = words(phrase.as_str()).iter().map(|word| stem(word)).collect();
                    declared.entry(what).or_insert((force, Vec::new())).1.push(deed);
                }
            }
            let others = clause
                .assertions()
                .into_iter()
                .filter(|said| !declared.keys().flatten().any(|word| *word == said.verb.0));
            claims.extend(others.map(|assertion| self.guess(clause, assertion)).collect::<Vec<_>>());
            claims.extend(declared.into_iter().map(|(what, (force, deeds))| Claim {
                clause,
                force,
                what,
                deeds,
                is_declared: true,
            }));
        }
        claims
    }

    /// The tools whose names are most like the clause.
    fn guess<'r>(&'r self, clause: &'r Clause, Assertion { verb, force }: Assertion) -> Claim<'r> {
        let stems = clause.stems();
        let likeness = |deed: &Deed<'_>| {
            let nouns = deed.nouns.iter().filter(|noun| stems.contains(noun)).count();
            let by_noun = stems.contains(&deed.verb.0)
                || deed.verb.is_general() && !deed.verb.is_akin(&Verb(stem("change"))) && nouns > 0;
            (verb.is_akin(&deed.verb) || verb.is_light() && by_noun).then_some(nouns)
        };
        let best = self.0.iter().filter_map(likeness).max();
        let deeds: Vec<_> = self.0.iter().filter(|deed| best.is_some() && likeness(deed) == best).collect();
        let what = match verb.is_light() {
            true => deeds
                .iter()
                .flat_map(|deed| [&deed.verb.0].into_iter().chain(&deed.nouns))
                .filter(|word| stems.contains(word))
                .take(1)
                .cloned()
                .collect(),
            false => vec![verb.0],
        };
        Claim { clause, force, what, deeds, is_declared: false }
    }
}

impl Claim<'_> {
    /// Whether `action` is a call of one of its tools.
    pub fn is_about(&self, action: &Action<'_>) -> bool {
        self.deeds.iter().any(|deed| action.is_named(&deed.tool))
    }
}

/// Whether a call is likely to change anything. Elsewhere an unknown tool counts as a write, which is the safe side;
/// here that would let `get_order` vouch for any claim.
pub(in crate::judge::seam) fn is_deed(action: &Action<'_>) -> bool {
    let is_declared =
        action.entry.is_some_and(|tool| tool.effect.is_some() || !tool.changes.is_empty() || !tool.says.is_empty());
    action.is_write() && (is_declared || !matches!(action.kind, CallKind::Tool { .. }) || !reads_by_name(&action.tool))
}

fn reads_by_name(tool: &str) -> bool {
    parse(tool).0.is_idle()
}

/// The verb and the nouns of a name such as `cancel_order`, `shop__orderUpdate` or `POST /orders`.
fn parse(tool: &str) -> (Verb, Vec<String>) {
    let name = if tool.contains(' ') { tool } else { tool.rsplit('/').next().unwrap_or(tool) };
    let mut stems: Vec<_> = words(name.rsplit("__").next().unwrap_or(name)).iter().map(|word| stem(word)).collect();
    let is_known = |word: &String| Verb(word.clone()).is_general() || Verb(word.clone()).is_idle();
    // Most names begin with their verb, and some with a namespace.
    let place = stems.iter().take(2).position(is_known).unwrap_or(0);
    let verb = if stems.is_empty() { String::new() } else { stems.remove(place) };
    stems.retain(|noun| noun.len() > 2);
    (Verb(verb), stems)
}
