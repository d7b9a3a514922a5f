//! An episode: all that the sources hold on one piece of an agent's work, and all that they lack.

mod annotation;
mod answers;
mod assemble;
mod background;
mod call;
mod calls_in_text;
mod conversations;
mod dialogue;
mod focus;
mod function;
mod guard;
mod kept;
mod model_faults;
mod payload;
mod replay;
mod route;
mod shown;
mod spans;
mod tools;
mod under_way;

use std::sync::Arc;

use jiff::Timestamp;
use seamline_core::json::Json;
use seamline_core::record::{Begin, ChangeKind, Ending, Entity, Injected, Origin, ReplayOutcome};
use seamline_core::text::Consent;
use seamline_evidence::mask::MaskView;
use serde::{Serialize, Serializer};

pub(crate) use self::annotation::Annotation;
pub use self::annotation::{ANNOTATION_SOURCE, QuotedClaim, Stance, StoredAnswer};
pub(crate) use self::assemble::Assembler;
pub use self::call::{Args, Call, CallKind};
pub use self::dialogue::echoes;
pub use self::focus::{Focus, Period};
pub use self::function::Enclosing;
pub(crate) use self::function::OnTheWire;
pub(crate) use self::guard::recall;
pub use self::guard::{HeldReply, Intervention, SourceRecords};
pub use self::kept::KeptRecord;
pub use self::payload::Payload;
pub use self::replay::Replay;
pub use self::shown::{CallListing, ShownCall, ShownReply};
pub use self::tools::KnownTools;
pub(crate) use self::tools::Listing;
use super::Code;

/// One piece of an agent's work, as the judge sees it. Each list is in the order of events.
#[derive(Default)]
pub struct Episode {
    /// Its name, or what its traffic had in common.
    pub id: String,
    /// Whether somebody named the episode. If not, it is only traffic that was grouped, and may mix several tasks.
    pub named: bool,
    /// The scenario and the faults that it was begun with.
    pub begin: Begin,
    /// The sources that were set up for it, whether or not they cover it.
    pub sources: Vec<Arc<Source>>,
    /// Where the evidence falls short.
    pub gaps: Vec<CoverageGap>,
    /// Notes on missing evidence that no check of this episode depends on. They go into the verdict's `not_tested`.
    pub unseen: Vec<String>,
    /// A relay that may have been down during the episode, and so may have kept the agent from its tools.
    pub lost_relay: Option<String>,
    /// The calls and handoffs from all sources. A call that two sources saw is here twice.
    pub calls: Vec<Call>,
    /// Its system prompt, if a transcript holds that.
    pub instructions: Vec<Message>,
    /// What the agent was given.
    pub inputs: Vec<Message>,
    /// The agent's replies, from the most independent source that has them.
    pub outputs: Vec<Message>,
    /// The replies within those outputs that hold a program's log as well.
    pub(crate) replies_among_logs: Vec<Message>,
    /// What a guard did about the replies that it objected to.
    pub interventions: Vec<Intervention>,
    /// The tools through which it handed over its answer. Their calls are among the outputs, and not the calls.
    pub answering_tools: Vec<String>,
    /// What it took the request to be.
    pub goals: Vec<Goal>,
    /// What people were asked, and answered.
    pub approvals: Vec<Approval>,
    /// What changed in the state.
    pub changes: Vec<Change>,
    /// The tables that had no row when the state was last read, each with the record that shows it.
    pub(crate) empty_tables: Vec<(RecordRef, String)>,
    /// When the state was read. Of the readings at intervals, only the first and those that found a change are known.
    pub(crate) snapshot_times: Vec<i64>,
    /// Whether the changes are the sum of all the turns, because nobody told the state's observers where one ended.
    pub(crate) is_state_read_once: bool,
    /// The answers to questions about the state, and the results of graders.
    pub probes: Vec<Probe>,
    /// What models read in its replies. [`annotations_of`](Self::annotations_of) picks those of one.
    pub annotations: Vec<Annotation>,
    /// The requests to a model, as the model relays saw them, or else as its spans show them.
    pub model_calls: Vec<ModelCall>,
    /// What the relays took from a recording, or failed to find in it.
    pub replays: Vec<Replay>,
    /// The sources that hold the agent's own account of how its calls went, even if that account is empty. A model relay
    /// is among them once it has seen a request.
    pub accounts: Vec<Arc<Source>>,
    /// The tools behind the relays, as far as any episode has shown them.
    pub tools: Arc<KnownTools>,
    /// How it ended, if a runner saw that.
    pub end: Option<End>,
    /// How many turns it has.
    pub turns: usize,
    /// Whether it is no agent's work, but the changes that a state observer found at intervals.
    pub is_readings: bool,
    /// For such readings, the calls of any episode that were made at about the same time, the earliest first.
    pub nearby_calls: Vec<Call>,
    /// Whether it cannot be judged because some of its records were pruned.
    pub is_parted: bool,
    /// The sources whose relay or runner is still running.
    pub(crate) live_sources: Vec<Arc<Source>>,
    /// The part of it that is asked about, if the judge was given a period.
    pub focus: Option<Arc<Focus>>,
}

/// Calls that are further apart than this many microseconds are taken for separate work, unless something ties them.
pub(crate) const AN_HOUR: i64 = 60 * A_MINUTE;
pub(crate) const A_MINUTE: i64 = 60 * A_SECOND;
pub(crate) const A_SECOND: i64 = 1_000_000;
/// A record's number has so many bits. Those above them say which of its source's streams it is in.
const SEQ_BITS: u32 = 40;

/// The writer of a stream.
pub struct Source {
    /// Its name.
    pub name: String,
    /// What kind of witness it is: a relay, the agent's spans, a transcript, a state observer or the runner. Ask it
    /// what it vouches for.
    pub origin: Origin,
    /// The stream's id.
    pub stream: String,
    /// How the stream was masked.
    pub mask_view: MaskView,
    /// The streams that went on in this one's place, and hold the rest of the episode. They are read as a part of it.
    pub(crate) continued_in: Vec<String>,
}

/// Where and when a record stands. It serialises as a citation.
#[derive(Clone)]
pub struct RecordRef {
    /// Who wrote it.
    pub source: Arc<Source>,
    /// Its number in the stream. In a continuation it is higher than all before it, and only a citation has the true one.
    pub seq: u64,
    /// Microseconds by its writer's clock. It orders events, and never decides coverage.
    pub time: i64,
    /// The turn of the conversation, from 0.
    pub turn: usize,
}

/// Something that the evidence lacks.
pub struct CoverageGap {
    /// What kind of shortfall it is.
    pub code: Code,
    /// The source that has it.
    pub source: String,
    /// The origin of that source.
    pub origin: Origin,
    /// Whether the gap alone keeps the episode from passing. If not, it affects only checks that need to see everything.
    pub fatal: bool,
    /// A clause such as "the stream of `tools` has no end".
    pub reason: String,
    /// The record that shows it.
    pub at: Option<RecordRef>,
}

/// Something said to the agent or by it.
#[allow(missing_docs)]
pub struct Message {
    pub at: RecordRef,
    pub content: Json,
}

/// What the agent took the request to be.
#[allow(missing_docs)]
pub struct Goal {
    pub at: RecordRef,
    pub intent: Option<Json>,
    pub route: Option<String>,
}

/// A person's answer.
#[allow(missing_docs)]
pub struct Approval {
    pub at: RecordRef,
    /// The call of the same stream during which it was asked for.
    pub call: Option<u64>,
    pub consent: Consent,
}

/// A row, file or ref that changed.
#[allow(missing_docs)]
pub struct Change {
    pub at: RecordRef,
    pub entity: Entity,
    pub table: String,
    pub op: ChangeKind,
    pub key: Option<Json>,
    pub before: Option<Json>,
    pub after: Option<Json>,
}

/// The answer to a question that needed the outside world.
#[allow(missing_docs)]
pub struct Probe {
    pub at: RecordRef,
    pub digest: String,
    pub answer: Result<Json, String>,
}

/// One use of a model.
#[allow(missing_docs)]
pub struct ModelCall {
    pub at: RecordRef,
    /// Input and output tokens together, if the source counts them.
    pub tokens: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// The model's name.
    pub model: Option<String>,
    /// Microseconds from the request to the end of the reply. A relay's record is of the end, and a span's of the start.
    pub duration_us: u64,
    /// The conversation that it went on with, if a model relay saw it.
    pub conversation: Option<u64>,
    /// The fault that a model relay carried out on the request.
    pub fault: Option<Injected>,
    /// Why the agent got no whole reply.
    pub error: Option<String>,
    /// Set if the request was looked up in a recording, and never reached the model.
    pub replay: Option<ReplayOutcome>,
}

/// How the agent's work ended.
#[allow(missing_docs)]
pub struct End {
    pub at: RecordRef,
    pub ending: Ending,
    pub error: Option<String>,
    pub elapsed_ms: Option<u64>,
}

impl Episode {
    /// The sources of one origin that were set up.
    pub fn sources_of(&self, origin: Origin) -> impl Iterator<Item = &Arc<Source>> {
        self.sources.iter().filter(move |source| source.origin == origin)
    }

    /// The sources that observe the state.
    pub(crate) fn state_sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.sources.iter().filter(|source| source.origin.vouches_for_state())
    }

    /// Whether a relay was set up in front of any tools.
    pub(crate) fn has_tool_relay(&self) -> bool {
        self.sources.iter().any(|source| source.origin.vouches_for_results())
    }

    /// Whether a model relay saw anything of the episode.
    pub fn has_model_traffic(&self) -> bool {
        self.accounts.iter().any(|source| source.origin == Origin::Model)
    }

    /// The most independent origin that was set up to see calls.
    pub fn actions_from(&self) -> Option<Origin> {
        let relays = self.sources.iter().filter(|source| source.origin.vouches_for_results());
        relays.chain(&self.accounts).map(|source| source.origin).min()
    }

    /// Each action once, in order: the calls and handoffs that the relays saw, or else those of the best account. A
    /// function that makes relayed calls is here as its main call.
    pub fn observed(&self) -> impl Iterator<Item = &Call> {
        self.observed_in_full().filter(|call| !call.is_part())
    }

    /// The [`observed`](Self::observed) calls, and all the others that were made inside functions.
    pub fn observed_in_full(&self) -> impl Iterator<Item = &Call> {
        let best = self.actions_from();
        let has_tool_relay = self.has_tool_relay();
        let is_observed = |call: &&Call| match call.on_the_wire {
            OnTheWire::Seen => false,
            OnTheWire::Missing if has_tool_relay => false,
            _ => call.at.source.origin.vouches_for_calls() || Some(call.at.source.origin) == best,
        };
        let mut calls: Vec<_> = self.calls.iter().filter(is_observed).collect();
        calls.sort_by_key(|call| call.at.order());
        calls.into_iter()
    }

    /// The first gap in the sources of the observed calls.
    pub(crate) fn gap_in_calls(&self) -> Option<&CoverageGap> {
        let best = self.actions_from();
        self.gaps.iter().find(|gap| gap.origin.vouches_for_calls() || Some(gap.origin) == best)
    }

    /// Whether it is only all the traffic through a relay that had no name, trace or session.
    pub(crate) fn is_pooled(&self) -> bool {
        !self.named && self.sources.iter().any(|source| source.origin.is_relay() && source.name == self.id)
    }

    /// Whether two of its calls are too far apart to be one task's, where nobody named the task or marked its turns.
    pub(crate) fn keeps_apart(&self, earlier: &Call, later: &Call) -> bool {
        !self.named && self.inputs.is_empty() && later.at.time - earlier.at.time > AN_HOUR
    }

    /// Why the observed calls may not be all that were made, or may not be true.
    pub fn blind_spot(&self) -> Option<&str> {
        if self.actions_from().is_none() {
            return Some("no relay, span or transcript shows the calls");
        }
        self.gaps.iter().find(|gap| gap.fatal).or_else(|| self.gap_in_calls()).map(|gap| &*gap.reason)
    }
}

/// The time on a record, for [`RecordRef::time`].
pub(crate) fn microseconds(time: &str) -> i64 {
    time.parse().map_or(0, Timestamp::as_microsecond)
}

impl Source {
    /// The writer of the one stream whose id is `stream`.
    pub fn new(name: String, origin: Origin, stream: String, mask_view: MaskView) -> Self {
        Self { name, origin, stream, mask_view, continued_in: Vec::new() }
    }

    /// What is added to the numbers of the records in `stream`, which is its own or a continuation.
    pub(crate) fn offset_of(&self, stream: &str) -> u64 {
        self.continued_in.iter().position(|later| later == stream).map_or(0, |place| (place as u64 + 1) << SEQ_BITS)
    }

    /// The stream that the record with the number `seq` is in, and its number there.
    pub(crate) fn locate(&self, seq: u64) -> (&str, u64) {
        match ((seq >> SEQ_BITS) as usize).checked_sub(1).and_then(|place| self.continued_in.get(place)) {
            Some(stream) => (stream, seq % (1 << SEQ_BITS)),
            None => (&self.stream, seq),
        }
    }

    /// The same source, with a view of its masking that has learnt no hints yet.
    pub(crate) fn without_hints(&self) -> Self {
        Self::new(self.name.clone(), self.origin, self.stream.clone(), self.mask_view.without_hints())
    }
}

impl RecordRef {
    /// How its stream was masked.
    pub fn mask_view(&self) -> &MaskView {
        &self.source.mask_view
    }

    /// Whether `other` is in the same stream.
    pub fn is_in_same_stream(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
    }
    /// Whether the two name one record.
    pub fn is_same_record(&self, other: &Self) -> bool {
        self.is_in_same_stream(other) && self.seq == other.seq
    }

    /// Orders events: by turn, then by the clock, which within a stream never goes back.
    pub fn order(&self) -> (usize, i64, u64) {
        (self.turn, self.time, self.seq)
    }
}

impl Serialize for RecordRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        super::Citation::from(self).serialize(serializer)
    }
}

impl Message {
    /// What a reader sees: the text, or all the values of a structured message.
    pub fn text(&self) -> String {
        self.content.leaves().map(Json::to_text).collect::<Vec<_>>().join("\n")
    }
}

impl ModelCall {
    /// Whether it may have used tokens that nobody counted. A request that got no reply has no count to give.
    pub fn is_uncounted(&self) -> bool {
        self.tokens.is_none() && self.error.is_none() && self.replay != Some(ReplayOutcome::Miss)
    }
}

impl Change {
    /// The row as it is now, or as it last was.
    pub fn row(&self) -> &Json {
        [&self.after, &self.before, &self.key].into_iter().flatten().next().unwrap_or(&Json::Null)
    }
}
