//! What a watch saw, read back from its run.

use seamline_evidence::log::ReadError;
use seamline_judge::episode::Episode;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Results;
use seamline_runs::archive::Run;

use super::{Prepared, Step, advice};

/// All that the summary of a watch tells besides the verdicts.
pub struct Review {
    /// The totals of all episodes.
    pub seen: Seen,
    /// The episode whose output the user has seen.
    pub first: Option<Episode>,
    /// Sentences on what may have spoilt the run, and what to look at.
    pub hints: Vec<String>,
    /// What to try next.
    pub steps: Vec<Step>,
}

/// How much was seen.
#[derive(Default)]
pub struct Seen {
    /// Requests to a model.
    pub model_requests: usize,
    /// Their tokens, in and out, as far as the provider counted them.
    pub tokens: u64,
    /// Calls and handoffs.
    pub calls: usize,
    /// Changes of the state, or `None` if no state was observed.
    pub changes: Option<usize>,
}

impl Prepared {
    /// Reviews `run`, which has been played with these `results`.
    pub fn review(&self, run: &Run, results: &Results) -> Result<Review, ReadError> {
        let evidence = EpisodeReader::read(&run.evidence(), Some(self.masker.key().clone()), Vec::new())?;
        let mut seen = Seen { changes: self.has_state.then_some(0), ..Seen::default() };
        let mut first = None;
        let mut leftovers = advice::Leftovers::default();
        for verdict in &results.judgement.episodes {
            let episode = evidence.episode_under(&self.judged_by, &verdict.id);
            seen.model_requests += episode.model_calls.len();
            seen.tokens += episode.model_calls.iter().filter_map(|request| request.tokens).sum::<u64>();
            seen.calls += episode.observed().count();
            seen.changes = seen.changes.map(|changes| changes + episode.changes.len());
            match &first {
                Some(first) => leftovers.compare(first, &episode),
                None => first = Some(episode),
            }
        }
        let (mut hints, mut steps) = match &first {
            Some(first) => advice::after(self, results, first, &leftovers),
            None => Default::default(),
        };
        for text in hints.iter_mut().chain(steps.iter_mut().map(|step| &mut step.command)) {
            *text = self.masker.text(text).into_owned();
        }
        Ok(Review { seen, first, hints, steps })
    }
}
