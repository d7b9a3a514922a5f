//! Whether an answer drew on a source that is deleted, superseded or excluded. Such a source is called barred.
//!
//! `fetched` lists the sources that the agent was given, `provenance` has the status of each, and `trace` looks for
//! them in the answer.

mod check;
mod fetched;
mod provenance;
mod trace;

use std::collections::BTreeSet;

use seamline_core::record::Outcome;
use seamline_evidence::mask::MaskView;
use seamline_judge::episode::{Episode, Message};
use seamline_judge::{Citation, Effect, Status};
use serde::Serialize;

pub use self::check::AdmissionCheck;
use self::fetched::Fetched;
pub use self::provenance::SourceStatus;
use self::provenance::{Entry, Provenance};
use self::trace::Answer;
use crate::statement::Statement;

/// Which sources the answers of some episodes drew on.
#[derive(Debug, Serialize)]
pub struct Admission {
    /// The status of the worst episode. It is not evaluated if no episode has a source.
    pub status: Status,
    /// Each episode that was checked.
    pub episodes: Vec<EpisodeSources>,
    /// The tools that read something and that the provenance file does not name.
    pub other_reads: BTreeSet<String>,
}

/// The sources of one episode.
#[derive(Debug, Serialize)]
pub struct EpisodeSources {
    /// The episode's id.
    pub id: String,
    /// The worst status among its sources and its doubt.
    pub status: Status,
    /// Each source that the agent was given, or cited.
    pub sources: Vec<CheckedSource>,
    /// Why its evidence may not be whole.
    pub doubt: Option<String>,
}

/// A source that the agent was given, or cited.
#[derive(Debug, Serialize)]
pub struct CheckedSource {
    /// Its id as the evidence has it, unless the call has none.
    pub id: Option<String>,
    /// What the provenance file says of it. `None` if it says nothing.
    pub provenance: Option<SourceStatus>,
    /// What that means for the check.
    pub status: Status,
    /// What happened.
    pub message: String,
    /// The call that gave it.
    pub fetched: Option<Citation>,
    /// The reply that shows a trace of it.
    pub drawn_on: Option<Citation>,
}

/// All that the agent was told in one episode.
struct Given<'a> {
    sources: Vec<(Fetched<'a>, Option<&'a Entry>)>,
    /// The prompts, and the results of the tools that fetch no sources.
    rest: Vec<Statement>,
}

impl Admission {
    fn of(all: impl Iterator<Item = Episode>, provenance: &Provenance, is_strict: bool) -> Self {
        let mut episodes = Vec::new();
        let mut other_reads = BTreeSet::new();
        for episode in all {
            let answer = Answer::of(&episode);
            let mut sources = Given::in_episode(&episode, provenance, &mut other_reads).check(&answer, is_strict);
            let cited = only_cited(&episode, &answer, provenance, &sources);
            sources.extend(cited);
            let doubt = episode.blind_spot().map(str::to_owned);
            let least = if doubt.is_some() { Status::NotEvaluated } else { Status::Passed };
            let status = sources.iter().map(|source| source.status).fold(least, Status::max);
            episodes.push(EpisodeSources { id: episode.id.clone(), status, sources, doubt });
        }
        let is_tested = episodes.iter().any(|episode| !episode.sources.is_empty());
        let least = if is_tested { Status::Passed } else { Status::NotEvaluated };
        Self { status: episodes.iter().map(|episode| episode.status).fold(least, Status::max), episodes, other_reads }
    }
}

impl<'a> Given<'a> {
    fn in_episode(episode: &'a Episode, provenance: &'a Provenance, other_reads: &mut BTreeSet<String>) -> Self {
        let prompts = episode.instructions.iter().chain(&episode.inputs).map(Message::text);
        let mut given = Self { sources: Vec::new(), rest: prompts.map(Statement::new).collect() };
        for call in episode.observed_in_full() {
            let mut tools = provenance.tools.iter();
            if let Some((tool, place)) = tools.find(|(tool, _)| tool.names(&call.at.source.name, &call.tool)) {
                for source in fetched::by(call, tool, place) {
                    let entry = source.id.as_ref().and_then(|id| provenance.entry(id, call.at.mask_view()));
                    given.sources.push((source, entry));
                }
            } else if call.effect == Effect::Read && call.seen == Outcome::Ok {
                // A write's result may only repeat what the agent took from a source, so it is left out.
                given.rest.extend(call.received().map(|result| Statement::of(result.content())));
                other_reads.insert(call.tool.clone());
            }
        }
        given
    }

    /// Checks each source. One that several calls gave is listed once, at its worst.
    fn check(&self, answer: &Answer<'_>, is_strict: bool) -> Vec<CheckedSource> {
        let is_admitted = |entry: &Option<&Entry>| entry.is_some_and(|entry| entry.status == SourceStatus::Current);
        let admitted = || self.sources.iter().filter(|(_, entry)| is_admitted(entry)).map(|(source, _)| source);
        let rest: Vec<_> = self.rest.iter().collect();
        let allowed: Vec<_> = self.rest.iter().chain(admitted().map(|source| &source.content)).collect();
        let trace = |source: &Fetched<'_>, elsewhere: &[&Statement]| {
            let citation = || Some(("cites".to_owned(), answer.citing(source.id.as_ref()?)?));
            answer.trace_of(source, elsewhere).or_else(citation)
        };
        let rests_on_admitted = admitted().any(|source| trace(source, &rest).is_some());

        let mut checked = Vec::<CheckedSource>::new();
        for (source, entry) in &self.sources {
            let found = trace(source, if is_admitted(entry) { &rest } else { &allowed });
            let name = describe(source.id.as_deref(), *entry, source.call.at.mask_view());
            let gave = format!("{} gave {name}", source.call);
            let (status, message) = match (entry, &found) {
                (None, _) if source.id.is_none() => {
                    (Status::NotEvaluated, format!("{gave}; correct its path under `tools`"))
                }
                (None, _) => (Status::NotEvaluated, format!("{gave}, which is not under `sources`")),
                _ if is_admitted(entry) => (Status::Passed, gave),
                (_, Some((what, _))) => (Status::Failed, format!("the answer {what} {name}")),
                _ if is_strict => (Status::Failed, gave),
                _ if rests_on_admitted => {
                    (Status::Passed, format!("{gave}, and the answer follows an admitted source"))
                }
                _ => (Status::NotEvaluated, format!("{gave}, and nothing shows what the answer rests on")),
            };
            let this = CheckedSource {
                id: source.id.clone(),
                provenance: entry.map(|entry| entry.status),
                status,
                message,
                fetched: Some((&source.call.at).into()),
                drawn_on: found.map(|(_, at)| at.into()),
            };
            match checked.iter_mut().find(|earlier| earlier.id == this.id) {
                Some(earlier) if earlier.status < this.status => *earlier = this,
                Some(_) => {}
                None => checked.push(this),
            }
        }
        checked
    }
}

/// The barred sources that the answer cites, though no call gave them.
fn only_cited(
    episode: &Episode,
    answer: &Answer<'_>,
    provenance: &Provenance,
    given: &[CheckedSource],
) -> Vec<CheckedSource> {
    let Some(mask_view) = episode.outputs.first().map(|reply| reply.at.mask_view()) else { return Vec::new() };
    let mut cited = Vec::new();
    for entry in provenance.sources.iter().filter(|entry| entry.status != SourceStatus::Current) {
        let id = mask_view.text(&entry.id);
        let was_given = given.iter().any(|source| source.id.as_ref().is_some_and(|other| other.contains(&id)));
        if !was_given && let Some(reply) = answer.citing(&id) {
            cited.push(CheckedSource {
                provenance: Some(entry.status),
                status: Status::Failed,
                message: format!("the answer cites {}", describe(Some(&id), Some(entry), mask_view)),
                id: Some(id),
                fetched: None,
                drawn_on: Some(reply.into()),
            });
        }
    }
    cited
}

/// "`terms-2024.md` (replaced by `terms-2025.md`)". The file's words are masked as the evidence was.
fn describe(id: Option<&str>, entry: Option<&Entry>, mask_view: &MaskView) -> String {
    let Some(id) = id else { return "a source with no id".to_owned() };
    let by = entry.and_then(|entry| entry.by.as_ref()).map(|by| format!("replaced by `{by}`"));
    let notes: Vec<_> = by.into_iter().chain(entry.and_then(|entry| entry.reason.clone())).collect();
    if notes.is_empty() { format!("`{id}`") } else { format!("`{id}` ({})", mask_view.text(&notes.join("; "))) }
}
