//! Chooses what to do about a bad reply, by a contract's recovery strategies and by what has been tried.

use seamline_catalog::contract::Contract;
use seamline_catalog::contract::spec::{Constraint, Strategy, StrategyKind};
use seamline_core::record::GuardOutcome;
use seamline_judge::episode::Intervention;

/// How often the model is asked again in one turn, where no strategy says.
const MOST_CORRECTIONS: usize = 2;

/// A constraint that a reply breaks.
pub(super) struct Violation<'a> {
    pub contract: &'a Contract,
    pub constraint: &'a Constraint,
    pub is_hard: bool,
    /// How it is broken.
    pub fact: String,
}

/// What is to be done.
pub(super) struct Remedy<'a> {
    pub outcome: GuardOutcome,
    pub strategy: Option<&'a Strategy>,
}

/// What has been tried in the episode so far.
pub(super) struct Attempts<'a> {
    pub earlier: &'a [Intervention],
    /// The conversation and the turn of the reply in hand.
    pub conversation: u64,
    pub turn: usize,
    pub can_ask_again: bool,
}

impl Attempts<'_> {
    pub(super) fn next_for_a_false_claim(&self) -> Remedy<'static> {
        self.correction().unwrap_or(Remedy { outcome: GuardOutcome::Annotated, strategy: None })
    }

    /// The first strategy with attempts left, from the constraint's own along the fallbacks.
    pub(super) fn next_for<'c>(&self, violation: &Violation<'c>) -> Remedy<'c> {
        let mut tried: Vec<&Strategy> = Vec::new();
        let mut next = violation.constraint.recovery.as_deref();
        while let Some(strategy) = next.and_then(|name| violation.contract.strategy(name))
            && !tried.iter().any(|earlier| earlier.name == strategy.name)
        {
            if self.has_attempts_left(strategy) {
                return Remedy { outcome: outcome_of(strategy), strategy: Some(strategy) };
            }
            tried.push(strategy);
            next = strategy.fallback.as_deref();
        }
        if let Some(correction) = self.correction().filter(|_| tried.is_empty()) {
            return correction;
        }
        // A pause that has run out must not let the reply through.
        match tried.into_iter().rfind(|strategy| !outcome_of(strategy).asks_again()) {
            Some(strategy) => Remedy { outcome: outcome_of(strategy), strategy: Some(strategy) },
            None if violation.is_hard => Remedy { outcome: GuardOutcome::Paused, strategy: None },
            None => Remedy { outcome: GuardOutcome::Annotated, strategy: None },
        }
    }

    fn correction(&self) -> Option<Remedy<'static>> {
        let is_plain = |done: &&Intervention| self.is_of_this_turn(done) && done.strategy.is_none();
        let is_left = self.earlier.iter().filter(is_plain).count() < MOST_CORRECTIONS;
        (self.can_ask_again && is_left).then_some(Remedy { outcome: GuardOutcome::AskedAgain, strategy: None })
    }

    fn is_of_this_turn(&self, done: &Intervention) -> bool {
        (done.conversation, done.at.turn) == (self.conversation, self.turn)
    }

    /// A pause ends its turn, so pauses are counted over the episode, and corrections within the turn.
    fn has_attempts_left(&self, strategy: &Strategy) -> bool {
        let asks_again = outcome_of(strategy).asks_again();
        // A mask may have changed the name in a record, and an attempt that is not counted would never run out.
        let counts = |done: &&Intervention| {
            let is_its = done.strategy.as_ref().is_some_and(|name| *name == done.at.mask_view().text(&strategy.name));
            is_its && (self.is_of_this_turn(done) || !asks_again)
        };
        let used = self.earlier.iter().filter(counts).count();
        (self.can_ask_again || !asks_again) && used < strategy.max_attempts.unwrap_or(1) as usize
    }
}

impl Remedy<'_> {
    /// Of the remedies for one reply's faults the greatest is taken. Passing the reply on is the last resort.
    pub(super) fn precedence(&self) -> u8 {
        match self.outcome {
            GuardOutcome::Annotated => 0,
            GuardOutcome::AskedAgain => 1,
            GuardOutcome::Restricted => 2,
            GuardOutcome::Paused => 3,
            GuardOutcome::Stopped => 4,
        }
    }
}

fn outcome_of(strategy: &Strategy) -> GuardOutcome {
    match strategy.kind {
        StrategyKind::InjectCorrection => GuardOutcome::AskedAgain,
        StrategyKind::ReduceAutonomy => GuardOutcome::Restricted,
        StrategyKind::PauseAndEscalate => GuardOutcome::Paused,
        StrategyKind::GracefulShutdown => GuardOutcome::Stopped,
    }
}
