//! What a watch saw, read back from its run.

use std::collections::BTreeMap;

use seamline_evidence::log::ReadError;
use seamline_judge::episode::Episode;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Results;
use seamline_runs::archive::Run;

use super::{Prepared, Step, advice};
use crate::campaign::command_for;

/// All that the summary of a watch tells besides the verdicts.
pub struct Review {
    /// The totals of all episodes.
    pub seen: Seen,
    /// The episode whose output the user has seen.
    pub first: Option<Episode>,
    /// No relay saw anything of the first episode.
    pub is_unseen: bool,
    /// For each episode that did not pass, the command that plays it again.
    pub commands: BTreeMap<String, String>,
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
    ///
    /// The commands that it suggests are masked, unless they are `for_terminal`: they then go in no log, and must work.
    pub fn review(&self, run: &Run, results: &Results, for_terminal: bool) -> Result<Review, ReadError> {
        let evidence = EpisodeReader::read(&run.evidence(), Some(self.masker.key().clone()), Vec::new())?;
        let mut seen = Seen { changes: self.has_state.then_some(0), ..Seen::default() };
        let mut first = None;
        let mut commands = BTreeMap::new();
        let mut leftovers = advice::Leftovers::default();
        for verdict in &results.judgement.episodes {
            let episode = evidence.episode_under(&self.judged_by, &verdict.id);
            seen.model_requests += episode.model_calls.len();
            seen.tokens += episode.model_calls.iter().filter_map(|request| request.tokens).sum::<u64>();
            seen.calls += episode.observed().count();
            seen.changes = seen.changes.map(|changes| changes + episode.changes.len());
            if !verdict.passed
                && let Some(command) = command_for(verdict, &self.plan, &evidence)
            {
                commands.insert(verdict.id.clone(), self.command.input_for(&command));
            }
            match &first {
                Some(first) => leftovers.compare(first, &episode),
                None => first = Some(episode),
            }
        }
        let (mut hints, mut steps) = match &first {
            Some(first) => advice::after(self, results, first, &leftovers),
            None => Default::default(),
        };
        let mut is_masked = false;
        if !for_terminal {
            for command in commands.values_mut().chain(steps.iter_mut().map(|step| &mut step.command)) {
                let masked = self.masker.text(command).into_owned();
                is_masked |= masked != *command;
                *command = masked;
            }
        }
        if is_masked {
            hints.push("The suggested commands are masked, as this may be a log. Put the real values back in.".into());
        }
        let is_unseen = first.as_ref().is_some_and(advice::is_unseen);
        Ok(Review { seen, first, is_unseen, commands, hints, steps })
    }
}
