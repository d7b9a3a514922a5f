//! A session's numbers: compliance, drift, recovery and Theta.

use std::collections::{BTreeMap, VecDeque};
use std::f64::consts::LN_2;

use seamline_catalog::contract::spec::Weights;
use seamline_catalog::contract::{Contract, Satisfaction, Session};
use seamline_catalog::matcher::Truth;
use seamline_judge::Status;
use serde::Serialize;

use super::{CheckCounts, Stability};

/// The numbers of one session. Checks that were not evaluated enter none of them.
#[derive(Debug, Serialize)]
pub struct Score {
    /// The mean share of hard checks that held.
    pub c_hard: f64,
    /// The mean share of soft invariants that held.
    pub c_soft: f64,
    /// The drift of each turn, from 0 to 1.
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
    /// The spells that ended within the window.
    pub recovered: usize,
    /// The spells that outlasted the window.
    pub breached: usize,
    /// The spells whose end the log does not show.
    pub pending: usize,
    /// The most turns that a recovery took.
    pub longest: usize,
}

/// The reliability index, and what it is made of.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Theta {
    /// The index, from 0 to 1.
    pub value: f64,
    /// The mean of hard and soft compliance.
    pub compliance: f64,
    /// The mean drift.
    pub drift: f64,
    /// The mean number of violations in a turn.
    pub events: f64,
    /// The share of soft violations that were made good in time.
    pub recovery: f64,
}

/// A section of the contract that a session's score falls short of.
pub(super) struct Lapse {
    pub status: Status,
    pub section: &'static str,
    pub message: String,
}

/// Collects how a session's checks went, turn by turn, and makes a [`Score`] of them.
pub(super) struct Scorer {
    turns: Vec<TurnCounts>,
    recoveries: Excursions,
}

#[derive(Clone, Copy, Default)]
struct TurnCounts {
    hard: CheckCounts,
    soft_invariants: CheckCounts,
    all: CheckCounts,
}

impl Scorer {
    pub(super) fn new(turns: usize) -> Self {
        Self { turns: vec![TurnCounts::default(); turns], recoveries: Excursions::default() }
    }

    pub(super) fn hard(&mut self, truths: &[Truth]) {
        for (turn, &truth) in truths.iter().enumerate() {
            self.rule(truth, Some(turn));
        }
    }

    pub(super) fn soft(&mut self, truths: &[Truth], is_invariant: bool, recoveries: Excursions) {
        for (turn_counts, &truth) in self.turns.iter_mut().zip(truths) {
            turn_counts.all += truth.into();
            if is_invariant {
                turn_counts.soft_invariants += truth.into();
            }
        }
        self.recoveries.recovered += recoveries.recovered;
        self.recoveries.breached += recoveries.breached;
        self.recoveries.pending += recoveries.pending;
        self.recoveries.longest = self.recoveries.longest.max(recoveries.longest);
    }

    /// Counts a violation in each of `turns` that a guard had put right. It lowers no compliance, as nobody got it.
    pub(super) fn mended(&mut self, turns: &[usize]) {
        for &turn in turns {
            self.turns[turn].all.violated += 1;
        }
    }

    /// Counts a hard check on one turn, or on every turn if `turn` is `None`.
    pub(super) fn rule(&mut self, truth: Truth, turn: Option<usize>) {
        let turns = turn.map_or(0..self.turns.len(), |turn| turn..turn + 1);
        for turn_counts in &mut self.turns[turns] {
            turn_counts.hard += truth.into();
            turn_counts.all += truth.into();
        }
    }

    pub(super) fn score(self, contract: &Contract, session: &Session, status: Status) -> Option<Score> {
        let all: CheckCounts = self.turns.iter().map(|turn_counts| turn_counts.all).sum();
        if all.satisfied + all.violated == 0 {
            return None;
        }
        let shares = |of: fn(&TurnCounts) -> CheckCounts| {
            self.turns.iter().map(|turn_counts| share(of(turn_counts))).collect::<Vec<_>>()
        };
        let hard = shares(|turn| turn.hard);
        let soft = shares(|turn| turn.soft_invariants);
        let weights = contract.drift.unwrap_or_default().weights;
        let drift: Vec<_> = (shares(|turn_counts| turn_counts.all).into_iter().zip(shifts(contract, session)))
            .map(|(kept, shift)| weights.compliance * (1.0 - kept) + weights.distributional * shift)
            .collect();
        let Excursions { recovered, breached, pending, .. } = self.recoveries;
        let recovery = share(CheckCounts { satisfied: recovered, violated: breached + pending, not_evaluated: 0 });
        let c_hard = mean(&hard);
        let c_soft = mean(&soft);
        let events = all.violated as f64 / hard.len() as f64;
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
    /// Where the score falls short. Only the sections that the contract has are held against it.
    pub(super) fn lapses(&self, contract: &Contract) -> Vec<Lapse> {
        let mut lapses = Vec::new();
        if let Some(Satisfaction { delta, k, .. }) = contract.satisfaction
            && !self.excursions.all_recovered()
        {
            let (status, ending) = if self.excursions.breached > 0 {
                (Status::Failed, "past")
            } else {
                (Status::NotEvaluated, "to the log's end, within")
            };
            let message = format!("soft compliance stayed under 1 - {delta} {ending} k = {k} turns");
            lapses.push(Lapse { status, section: "satisfaction", message });
        }
        let peak = self.drift.iter().copied().fold(0.0, f64::max);
        if let Some(thresholds) = contract.drift.map(|drift| drift.thresholds)
            && peak >= thresholds.warning.min(thresholds.critical)
        {
            let (status, level) =
                if peak >= thresholds.critical { (Status::Failed, "critical") } else { (Status::Passed, "warning") };
            lapses.push(Lapse {
                status,
                section: "drift",
                message: format!("drift reached {peak:.3}, the {level} level"),
            });
        }
        let theta = self.theta.value;
        if let Some(least) = contract.reliability.map(|asked| asked.deployment_threshold)
            && theta < least
        {
            let message = format!("Theta is {theta:.3}, under {least}");
            lapses.push(Lapse { status: Status::Failed, section: "reliability", message });
        }
        lapses
    }
}

impl Theta {
    /// Theta with the default weights.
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
    /// Counts the spells in `truths`. `each` is given a spell's first turn, whether it ended within `window` turns, and its length.
    pub(super) fn of(truths: &[Truth], window: usize, mut each: impl FnMut(usize, Truth, usize)) -> Self {
        let mut all = Self::default();
        let mut next = 0;
        while let Some(start) = (next..truths.len()).find(|&turn| truths[turn] == Truth::No) {
            let length = truths[start..].iter().take_while(|&&truth| truth != Truth::Yes).count();
            next = start + length;
            let in_time = Truth::any((start..=start + window).map(|turn| *truths.get(turn).unwrap_or(&Truth::Unknown)));
            match in_time {
                Truth::Yes => {
                    all.recovered += 1;
                    all.longest = all.longest.max(length);
                }
                Truth::No => all.breached += 1,
                Truth::Unknown => all.pending += 1,
            }
            each(start, in_time, length);
        }
        all
    }

    /// Whether none was breached or is pending.
    pub(crate) fn all_recovered(&self) -> bool {
        self.breached + self.pending == 0
    }
}

/// For each turn, how far the mix of the latest actions is from that of the session's first ones, in bits: 0 to 1.
pub(super) fn shifts(contract: &Contract, session: &Session) -> Vec<f64> {
    let drift = contract.drift.unwrap_or_default();
    // For each label, its count among the first and among the latest.
    let mut counts = BTreeMap::<&str, (f64, f64)>::new();
    let mut latest = VecDeque::new();
    let mut seen = 0;
    let mut shifts = Vec::new();
    for turn in &session.turns {
        for label in &turn.labels {
            seen += 1;
            let (first, recent) = counts.entry(label).or_default();
            *first += f64::from(seen <= drift.auto_calibrate_after);
            *recent += 1.0;
            latest.push_back(label.as_str());
            if latest.len() > drift.window
                && let Some(old) = latest.pop_front()
            {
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

/// The share of the evaluated checks that held, which is 1 if there are none.
fn share(CheckCounts { satisfied, violated, .. }: CheckCounts) -> f64 {
    if violated == 0 { 1.0 } else { satisfied as f64 / (satisfied + violated) as f64 }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
