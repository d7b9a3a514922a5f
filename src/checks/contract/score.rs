//! A session's numbers: compliance, drift, recovery and Theta.

use std::collections::{BTreeMap, VecDeque};
use std::f64::consts::LN_2;

use seamline_catalog::contract::spec::Weights;
use seamline_catalog::contract::{Contract, Satisfaction, Session};
use seamline_catalog::matcher::Truth;
use seamline_judge::Status;
use serde::Serialize;

use super::{Stability, Tally};

/// The numbers of one session. Checks that were not evaluated enter none of them.
#[derive(Debug, Serialize)]
pub struct Score {
    /// The mean share of hard checks that held.
    pub c_hard: f64,
    /// The mean share of soft invariants that held.
    pub c_soft: f64,
    /// For each turn.
    pub drift: Vec<f64>,
    /// The spells in which a soft constraint was violated, each against its own window.
    pub recoveries: Excursions,
    /// The spells in which more than delta of the soft invariants were violated, against k.
    pub excursions: Excursions,
    /// The reliability index.
    pub theta: Theta,
    /// Theta reaches the contract's threshold, and nothing failed or went unevaluated.
    pub deployable: bool,
    /// Where the drift is heading.
    pub stability: Stability,
}

/// Spells of turns in which something did not hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Excursions {
    /// Those that ended within the window.
    pub recovered: usize,
    /// Those that outlasted it.
    pub breached: usize,
    /// Those whose end the log does not show.
    pub pending: usize,
    /// The most turns that a recovery took.
    pub longest: usize,
}

/// The reliability index, and what it is made of.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Theta {
    /// From 0 to 1.
    pub value: f64,
    /// The mean of hard and soft compliance.
    pub compliance: f64,
    /// The mean drift.
    pub drift: f64,
    /// Violations a turn.
    pub events: f64,
    /// The share of soft violations that were made good in time.
    pub recovery: f64,
}

/// The checks of a session, turn by turn.
pub(super) struct Marks {
    turns: Vec<Mark>,
    recoveries: Excursions,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    hard: Tally,
    soft_invariants: Tally,
    all: Tally,
}

impl Marks {
    pub fn new(turns: usize) -> Self {
        Self { turns: vec![Mark::default(); turns], recoveries: Excursions::default() }
    }

    pub fn hard(&mut self, truths: &[Truth]) {
        truths.iter().enumerate().for_each(|(turn, &truth)| self.rule(truth, Some(turn)));
    }

    pub fn soft(&mut self, truths: &[Truth], is_invariant: bool, recoveries: Excursions) {
        for (mark, &truth) in self.turns.iter_mut().zip(truths) {
            mark.all += Tally::from_iter([truth]);
            mark.soft_invariants += Tally::from_iter(is_invariant.then_some(truth));
        }
        self.recoveries.recovered += recoveries.recovered;
        self.recoveries.breached += recoveries.breached;
        self.recoveries.pending += recoveries.pending;
        self.recoveries.longest = self.recoveries.longest.max(recoveries.longest);
    }

    /// A hard check on one turn, or on all.
    pub fn rule(&mut self, truth: Truth, turn: Option<usize>) {
        let turns = turn.map_or(0..self.turns.len(), |turn| turn..turn + 1);
        for mark in &mut self.turns[turns] {
            mark.hard += Tally::from_iter([truth]);
            mark.all += Tally::from_iter([truth]);
        }
    }

    pub fn score(self, contract: &Contract, session: &Session, status: Status) -> Option<Score> {
        let all: Tally = self.turns.iter().map(|mark| mark.all).sum();
        (all.satisfied + all.violated > 0).then_some(())?;
        let shares = |of: fn(&Mark) -> Tally| self.turns.iter().map(|mark| share(of(mark))).collect::<Vec<_>>();
        let (hard, soft) = (shares(|mark| mark.hard), shares(|mark| mark.soft_invariants));
        let weights = contract.drift.unwrap_or_default().weights;
        let drift: Vec<_> = (shares(|mark| mark.all).into_iter().zip(shifts(contract, session)))
            .map(|(kept, shift)| weights.compliance * (1.0 - kept) + weights.distributional * shift)
            .collect();
        let Excursions { recovered, breached, pending, .. } = self.recoveries;
        let recovery = share(Tally { satisfied: recovered, violated: breached + pending, not_evaluated: 0 });
        let (c_hard, c_soft, events) = (mean(&hard), mean(&soft), all.violated as f64 / hard.len() as f64);
        let reliability = contract.reliability.unwrap_or_default();
        let theta = Theta::weighed(reliability.weights, f64::midpoint(c_hard, c_soft), mean(&drift), events, recovery);
        Some(Score {
            c_hard,
            c_soft,
            recoveries: self.recoveries,
            excursions: excursions(contract.satisfaction.unwrap_or_default(), &soft),
            theta,
            deployable: status == Status::Passed && theta.value >= reliability.deployment_threshold,
            stability: Stability::of(&drift),
            drift,
        })
    }
}

impl Score {
    /// Where it falls short of the sections that the contract spells out.
    pub(super) fn lapses(&self, contract: &Contract) -> Vec<(Status, &'static str, String)> {
        let mut lapses = Vec::new();
        let (Excursions { breached, pending, .. }, theta) = (self.excursions, self.theta.value);
        if let Some(Satisfaction { delta, k, .. }) = contract.satisfaction.filter(|_| breached + pending > 0) {
            let (status, ending) = if breached > 0 {
                (Status::Failed, "past")
            } else {
                (Status::NotEvaluated, "to the log's end, within")
            };
            lapses.push((
                status,
                "satisfaction",
                format!("soft compliance stayed under 1 - {delta} {ending} k = {k} turns"),
            ));
        }
        let (peak, thresholds) =
            (self.drift.iter().copied().fold(0.0, f64::max), contract.drift.map(|drift| drift.thresholds));
        if let Some(thresholds) = thresholds.filter(|thresholds| peak >= thresholds.warning.min(thresholds.critical)) {
            let (status, level) =
                if peak >= thresholds.critical { (Status::Failed, "critical") } else { (Status::Passed, "warning") };
            lapses.push((status, "drift", format!("drift reached {peak:.3}, the {level} level")));
        }
        if let Some(least) = contract.reliability.map(|asked| asked.deployment_threshold).filter(|&least| theta < least)
        {
            lapses.push((Status::Failed, "reliability", format!("Theta is {theta:.3}, under {least}")));
        }
        lapses
    }
}

impl Theta {
    /// With the usual weights.
    pub fn new(compliance: f64, drift: f64, events: f64, recovery: f64) -> Self {
        Self::weighed(Weights::default(), compliance, drift, events, recovery)
    }

    fn weighed(weights: Weights, compliance: f64, drift: f64, events: f64, recovery: f64) -> Self {
        let value = weights.compliance * compliance
            + weights.drift * (1.0 - drift)
            + weights.stress / (1.0 + events)
            + weights.recovery * recovery;
        Self { value, compliance, drift, events, recovery }
    }
}

/// The spells in which the soft compliance of each turn was under 1 - delta.
pub fn excursions(asked: Satisfaction, compliance: &[f64]) -> Excursions {
    let acceptable: Vec<_> = compliance.iter().map(|&kept| (kept + 1e-9 >= 1.0 - asked.delta).into()).collect();
    Excursions::of(&acceptable, asked.k, |_, _, _| {})
}

impl Excursions {
    /// `each` is given a spell's first turn, whether it ended within `window` turns, and its length.
    pub(super) fn of(truths: &[Truth], window: usize, mut each: impl FnMut(usize, Truth, usize)) -> Self {
        let (mut all, mut next) = (Self::default(), 0);
        while let Some(start) = (next..truths.len()).find(|&turn| truths[turn] == Truth::No) {
            let length = truths[start..].iter().take_while(|&&truth| truth != Truth::Yes).count();
            next = start + length;
            let in_time = Truth::any((start..=start + window).map(|turn| *truths.get(turn).unwrap_or(&Truth::Unknown)));
            match in_time {
                Truth::Yes => (all.recovered, all.longest) = (all.recovered + 1, all.longest.max(length)),
                Truth::No => all.breached += 1,
                Truth::Unknown => all.pending += 1,
            }
            each(start, in_time, length);
        }
        all
    }

    /// Whether none was breached or is pending.
    pub fn all_recovered(&self) -> bool {
        self.breached + self.pending == 0
    }
}

/// For each turn, how far the latest labels are from the session's first ones, in bits: from 0 to 1.
pub(super) fn shifts(contract: &Contract, session: &Session) -> Vec<f64> {
    let drift = contract.drift.unwrap_or_default();
    // For each label, its count among the first and among the latest.
    let (mut counts, mut latest, mut seen) = (BTreeMap::<&str, (f64, f64)>::new(), VecDeque::new(), 0);
    let mut shifts = Vec::new();
    for turn in &session.turns {
        for label in &turn.labels {
            seen += 1;
            let (first, recent) = counts.entry(label).or_default();
            *first += f64::from(seen <= drift.auto_calibrate_after);
            *recent += 1.0;
            latest.push_back(label.as_str());
            if let Some(old) = (latest.len() > drift.window).then(|| latest.pop_front()).flatten() {
                counts.entry(old).or_default().1 -= 1.0;
                counts.retain(|_, &mut (first, recent)| first + recent > 0.0);
            }
        }
        let (first, recent): (Vec<_>, Vec<_>) = counts.values().copied().unzip();
        shifts.push(if seen > drift.auto_calibrate_after { jensen_shannon(&recent, &first) / LN_2 } else { 0.0 });
    }
    shifts
}

/// The Jensen-Shannon divergence of two lists of counts, in nats. It is 0 if either is all zero.
pub fn jensen_shannon(p: &[f64], q: &[f64]) -> f64 {
    let (p_total, q_total) = (p.iter().sum::<f64>(), q.iter().sum::<f64>());
    if p_total == 0.0 || q_total == 0.0 {
        return 0.0;
    }
    let term = |own: f64, other: f64| if own > 0.0 { own * (own / own.midpoint(other)).ln() / 2.0 } else { 0.0 };
    p.iter().zip(q).map(|(p, q)| (p / p_total, q / q_total)).map(|(p, q)| term(p, q) + term(q, p)).sum()
}

/// An empty group scores 1.
fn share(Tally { satisfied, violated, .. }: Tally) -> f64 {
    if violated == 0 { 1.0 } else { satisfied as f64 / (satisfied + violated) as f64 }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
