//! The settings of the `budget` check, and how it reads its input.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use seamline_catalog::document::{Duration, Rows};
use serde::Deserialize;

use super::{Budget, Ledger, Limit, Run, Spending};
use crate::subject::Input;
use crate::{Context, EpisodeFilter, Error, Subject};

/// Finds runs that used up a limit or went round in a loop. A limit that is not given has a default.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct BudgetCheck {
    /// The limit on tool calls and handoffs.
    pub tool_calls: Option<NonZeroU32>,
    /// The limit on iterations, which in evidence are turns.
    pub iterations: Option<NonZeroU32>,
    /// The limit on model calls.
    pub frontier_calls: Option<NonZeroU32>,
    /// The limit on retries.
    pub retries: Option<NonZeroU32>,
    /// The limit on time.
    pub seconds: Option<Duration>,
    /// How many rounds of the same calls with the same results are a stall.
    pub stall_rounds: u16,
    /// The episodes to check.
    pub of: EpisodeFilter,
}

impl Default for BudgetCheck {
    fn default() -> Self {
        Self {
            tool_calls: None,
            iterations: None,
            frontier_calls: None,
            retries: None,
            seconds: None,
            stall_rounds: 3,
            of: EpisodeFilter::default(),
        }
    }
}

impl BudgetCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Spending, Error> {
        self.validate()?;
        let ledger = match subject.open(&self.of, context)? {
            Input::File(path) => Ledger::read(&Rows::open(path)?)?,
            Input::Recorded(recording) => {
                let runs = recording.episodes().map(|episode| Run::from(&episode)).collect();
                Ledger { runs, ..Ledger::default() }
            }
        };
        Ok(Budget { asked: self.given_limits(), stall_rounds: self.stall_rounds.into() }.check(&ledger))
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.stall_rounds < 2 {
            return Err(Error::unusable("a stall takes at least two rounds; set `stall_rounds` to 2 or more"));
        }
        Ok(())
    }

    fn given_limits(&self) -> BTreeMap<Limit, f64> {
        let mut limits = BTreeMap::new();
        for (limit, count) in [
            (Limit::ToolCalls, self.tool_calls),
            (Limit::Iterations, self.iterations),
            (Limit::FrontierCalls, self.frontier_calls),
            (Limit::Retries, self.retries),
        ] {
            if let Some(count) = count {
                limits.insert(limit, count.get().into());
            }
        }
        if let Some(Duration(time)) = self.seconds {
            limits.insert(Limit::Seconds, time.as_secs_f64());
        }
        limits
    }
}
