//! Counts episodes, and apart from them the independent tries. A replay repeats a recording, so it is no sample.

use seamline_judge::Verdict;

use super::Rate;

/// How some episodes went.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tally {
    pub episodes: usize,
    pub passed: usize,
    /// The episodes that were not replayed.
    pub tries: usize,
    /// How many of those passed.
    pub passed_tries: usize,
}

impl Tally {
    pub(crate) fn of<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts {
            tally.add(verdict, verdict.passed);
        }
        tally
    }

    /// Counts one more episode. `passed` may be about only a part of its verdict.
    pub(crate) fn add(&mut self, verdict: &Verdict, passed: bool) {
        self.episodes += 1;
        self.passed += usize::from(passed);
        if !verdict.is_replayed() {
            self.tries += 1;
            self.passed_tries += usize::from(passed);
        }
    }

    pub(crate) fn replays(self) -> usize {
        self.episodes - self.tries
    }

    /// How many replays did not pass.
    pub(crate) fn failed_replays(self) -> usize {
        self.replays() - (self.passed - self.passed_tries)
    }

    /// The share of the tries that passed. `None` if there were only replays.
    pub(crate) fn rate(self) -> Option<Rate> {
        if self.tries == 0 && self.episodes > 0 { None } else { Some(Rate::of(self.passed_tries, self.tries)) }
    }
}

/// A pass rate for a table. `replayed` episodes were left out of it.
pub(super) fn rate_in_words(rate: Option<Rate>, replayed: usize) -> String {
    match rate {
        None => "replayed, so no independent try".to_owned(),
        Some(rate) if replayed > 0 => format!("{rate}, without the {replayed} replayed"),
        Some(rate) => rate.to_string(),
    }
}

/// Keeps a count of replays out of the JSON of a live run.
pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}
