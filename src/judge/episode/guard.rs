//! What a guard did, and the replies that it held.
//!
//! A held reply is judged on the episode as it stood then. The work that the model did once it was corrected must not
//! make that reply true.

use std::collections::HashSet;
use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_core::record::GuardOutcome;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Assembler, Episode, KeptRecord, KnownTools, Listing, Message, RecordRef, Source};

/// How many of an episode's held replies are judged. Each takes a reading of its own.
const MOST_RECALLED: usize = 100;

/// Something that a guard did about a reply.
pub struct Intervention {
    /// Its record.
    pub at: RecordRef,
    /// The conversation that the reply was part of.
    pub conversation: u64,
    /// What became of the reply.
    pub outcome: GuardOutcome,
    /// The contract's recovery strategy that called for it.
    pub strategy: Option<String>,
    /// The contract's hard constraints that the reply broke.
    pub hard: Vec<String>,
    /// The soft ones.
    pub soft: Vec<String>,
    /// What the model or the user was told.
    pub text: String,
    /// The reply. It is missing within another held reply's episode, and past the first hundred.
    pub held: Option<Box<HeldReply>>,
}

/// A model's reply, with all that the relays had seen when it came.
pub struct HeldReply {
    /// The episode, which ends with the reply.
    pub episode: Episode,
    stream: String,
    /// The reply's first record.
    pub(crate) since: u64,
}

/// The records that one source has of an episode.
pub struct SourceRecords<'a> {
    /// Who wrote them.
    pub source: Arc<Source>,
    /// In order.
    pub records: Vec<KeptRecord<'a>>,
}

/// The members that tie a model relay's records together.
#[derive(Default, Deserialize)]
struct Ties {
    conversation: Option<u64>,
    id: Option<u64>,
    call: Option<u64>,
}

#[derive(Deserialize)]
struct Definitions<'a> {
    #[serde(borrow)]
    tools: &'a RawValue,
}

impl HeldReply {
    /// The last reply of `conversation` in the source at `place`. `None` if that conversation has said nothing.
    pub fn last_of(
        conversation: u64,
        place: usize,
        sources: Vec<SourceRecords<'_>>,
        tools: Arc<KnownTools>,
        catalog: &Catalog,
    ) -> Option<Self> {
        let own = &sources[place];
        let (stream, since) = (own.source.stream.clone(), start_of_reply(&own.records, conversation)?);
        let mut assembler = Assembler::new("held", true, tools);
        assembler.is_under_way = true;
        for SourceRecords { source, records } in &sources {
            assembler.add(source, records);
        }
        // This conversation may be the subagent that serves such a call, and is not to answer for its outcome.
        let awaited = awaited_by_others(&own.records, conversation);
        assembler.episode.calls.retain(|call| call.at.source.stream != stream || !awaited.contains(&call.id));
        let mut episode = assembler.finish(catalog);
        episode.sources = sources.into_iter().map(|one| one.source).collect();
        Some(Self { episode, stream, since })
    }

    /// What the reply says. It is nothing if the reply is not addressed to the user.
    pub(crate) fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.episode
            .outputs
            .iter()
            .filter(|output| output.at.source.stream == self.stream && output.at.seq >= self.since)
    }

    /// The reply's last words to the user, if it has any.
    pub fn message(&self) -> Option<&Message> {
        self.messages().next_back()
    }
}

impl KnownTools {
    /// The tools that the `tools` records of `sources` list.
    pub fn listed_in<'a>(sources: impl IntoIterator<Item = &'a SourceRecords<'a>>) -> Self {
        let mut known = Self::default();
        for SourceRecords { source, records } in sources {
            let listings = records.iter().filter(|record| record.kind == "tools");
            for Definitions { tools } in listings.filter_map(|record| serde_json::from_str(record.json).ok()) {
                for (name, listing) in Listing::all_in(&tools.into()) {
                    known.add(source, name, listing);
                }
            }
        }
        known
    }
}

/// Gives each of the episode's interventions its reply. `read` has all the records that it was made from.
pub(crate) fn recall(episode: &mut Episode, read: &[SourceRecords<'_>], catalog: &Catalog) {
    for intervention in episode.interventions.iter_mut().take(MOST_RECALLED) {
        let at = &intervention.at;
        let mut sources = Vec::new();
        for SourceRecords { source, records } in read.iter().filter(|one| one.source.origin.is_relay()) {
            let is_own = Arc::ptr_eq(source, &at.source);
            let came_before =
                |record: &KeptRecord<'_>| if is_own { record.seq < at.seq } else { record.time <= at.time };
            let is_traffic =
                |record: &KeptRecord<'_>| !matches!(record.kind, "begin" | "checkpoint" | "end" | "replay");
            let records: Vec<_> = records.iter().copied().filter(came_before).filter(is_traffic).collect();
            if records.iter().any(|record| record.kind != "tools") {
                sources.push(SourceRecords { source: Arc::clone(source), records });
            }
        }
        let Some(place) = sources.iter().position(|one| Arc::ptr_eq(&one.source, &at.source)) else { continue };
        let held = HeldReply::last_of(intervention.conversation, place, sources, episode.tools.clone(), catalog);
        intervention.held = held.map(Box::new);
    }
    if episode.interventions.len() > MOST_RECALLED {
        episode.unseen.push(format!("the replies that a guard held after the first {MOST_RECALLED}"));
    }
}

/// The first record of the conversation's last reply that says anything or makes a call.
fn start_of_reply(records: &[KeptRecord<'_>], conversation: u64) -> Option<u64> {
    let of_replies = records.iter().rev().filter(|record| matches!(record.kind, "output" | "call" | "completion"));
    let own = of_replies.filter(|record| ties(record).conversation == Some(conversation));
    let is_end = |record: &&KeptRecord<'_>| record.kind == "completion";
    own.skip_while(is_end).take_while(|record| !is_end(record)).last().map(|record| record.seq)
}

/// The ids of the calls whose results other conversations are still waiting for.
fn awaited_by_others(records: &[KeptRecord<'_>], conversation: u64) -> HashSet<u64> {
    let of_kind = |kind| records.iter().filter(move |record| record.kind == kind).map(ties);
    let of_others = of_kind("call").filter(|call| call.conversation != Some(conversation));
    let mut awaited: HashSet<_> = of_others.filter_map(|call| call.id).collect();
    if !awaited.is_empty() {
        for answered in of_kind("result").filter_map(|result| result.call) {
            awaited.remove(&answered);
        }
    }
    awaited
}

fn ties(record: &KeptRecord<'_>) -> Ties {
    serde_json::from_str(record.json).unwrap_or_default()
}
