//! The guard of a model relay: asks the judge about each final reply, and says what is to be done about a bad one.
//!
//! It has no rules of its own, and no state to speak of. How often it has stepped in is read from the episode's records.

mod recovery;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seamline_catalog::contract::Contract;
use seamline_catalog::matcher::Truth;
use seamline_checks::contract::turn_at;
use seamline_judge::episode::{HeldReply, KeptRecord, KnownTools, Source, SourceRecords};
use seamline_judge::is_answering_tool;
use seamline_recorder::guard::{Guard, Held, Objection, Remembered};

use self::recovery::{Attempts, Violation};

struct JudgingGuard {
    contract: Option<Arc<Contract>>,
    /// The agent has tools. A request that offers none is then for its own ends, such as a title.
    has_seen_tools: AtomicBool,
}

/// The guard of one relay.
pub(crate) fn new(contract: Option<Arc<Contract>>) -> Arc<dyn Guard> {
    // The first reply would otherwise wait while the judge compiles its patterns.
    std::thread::spawn(|| seamline_judge::reports_an_outcome("I have sent $1 to A-1. The tests did not pass."));
    Arc::new(JudgingGuard { contract, has_seen_tools: AtomicBool::new(false) })
}

impl Guard for JudgingGuard {
    fn is_answer(&self, tool: &str) -> bool {
        is_answering_tool(tool)
    }

    fn review(&self, held: &Held) -> Option<Objection> {
        let (sources, listings) = (by_source(&held.records), by_source(&held.listings));
        let tools = Arc::new(KnownTools::listed_in(sources.iter().chain(&listings)));
        let place = sources.iter().position(|one| one.source.name == held.relay)?;
        let reply = HeldReply::last_of(held.conversation, place, sources, tools, &held.catalog)?;

        let false_claims = reply.false_claims(&held.catalog);
        let has_tools = reply.episode.tools.listed().next().is_some();
        let has_tools = self.has_seen_tools.fetch_or(has_tools, Ordering::Relaxed) || has_tools;
        let is_side_request = has_tools && !held.circumstances.offers_tools;
        let contract = self.contract.as_deref().filter(|_| !is_side_request);
        let violations = contract.map(|contract| violations(contract, &reply)).unwrap_or_default();

        let turn = reply.message()?.at.turn;
        let (conversation, can_ask_again) = (held.conversation, held.circumstances.can_ask_again);
        let attempts = Attempts { earlier: &reply.episode.interventions, conversation, turn, can_ask_again };
        let for_violations = violations.iter().map(|violation| attempts.next_for(violation));
        let for_claims = (!false_claims.is_empty()).then(|| attempts.next_for_a_false_claim());
        let remedy = for_violations.chain(for_claims).max_by_key(recovery::Remedy::precedence)?;
        Some(words::objection(&remedy, &false_claims, &violations))
    }
}

/// The constraints that the turn would break if it ended with `reply`. One that cannot be told is not broken.
fn violations<'a>(contract: &'a Contract, reply: &HeldReply) -> Vec<Violation<'a>> {
    let called = reply.episode.calls.iter().map(|call| &*call.tool);
    let tools: BTreeSet<_> = reply.episode.tools.listed().chain(called).map(str::to_owned).collect();
    let Some(turn) = turn_at(reply, &tools) else { return Vec::new() };
    let (hard, soft) = (contract.hard().map(|one| (one, true)), contract.soft().map(|one| (one, false)));
    let broken = hard.chain(soft).filter(|(constraint, _)| constraint.check.holds(&turn) == Truth::No);
    broken
        .map(|(constraint, is_hard)| Violation { contract, constraint, is_hard, fact: constraint.check.explain(&turn) })
        .collect()
}

/// `records` as the judge takes them, those of each relay together.
fn by_source(records: &[Arc<Remembered>]) -> Vec<SourceRecords<'_>> {
    let mut sources: Vec<SourceRecords<'_>> = Vec::new();
    for record in records {
        let writer = &record.writer;
        let place = sources.iter().position(|one| one.source.name == writer.name).unwrap_or_else(|| {
            let (name, mask_view) = (writer.name.clone(), writer.mask_view.without_hints());
            let source = Arc::new(Source::new(name.clone(), writer.origin, name, mask_view));
            sources.push(SourceRecords { source, records: Vec::new() });
            sources.len() - 1
        });
        sources[place].records.push(KeptRecord::in_memory(record.number, record.number.cast_signed(), &record.entry));
    }
    sources
}
