//! SE-06: whether two deployments differ by more than each differs from itself.
//!
//! This is a permutation test. If the two deployments behave the same, it makes no difference which side a repeat is
//! counted on. So the repeats of each case are shuffled between the sides many times, and parity is broken if the real
//! sides are further apart than nearly all the shuffled ones. That needs no model of the agent's noise.

use std::collections::{BTreeMap, BTreeSet};

use seamline_judge::{Code, Status};
use serde::Serialize;

/// The repeats that a case needs on each side. With fewer, even a change in every repeat could be chance.
pub(crate) const LEAST_REPEATS: usize = 5;
/// The highest chance of reporting broken parity between two runs of one deployment.
const FALSE_ALARMS: f64 = 0.05;
const SHUFFLES: usize = 2000;
/// Once this many shuffles are as far apart as the real sides, more shuffles cannot make the real sides look rare.
const ENOUGH_AS_FAR: usize = 100;
const MOST_DIFFERENCES: usize = 10;

/// What one episode did: its calls, and its failures.
pub type Traits = BTreeSet<String>;

/// The repeats of one case on each side.
#[allow(missing_docs)]
pub struct Sample {
    pub case: String,
    pub sides: [Vec<Traits>; 2],
}

/// The verdict on parity.
#[derive(Debug, Serialize)]
pub struct Parity {
    /// Whether parity holds, is broken, or is not evaluated.
    pub status: Status,
    /// `SE-06.PARITY_BROKEN`, if parity is broken.
    pub code: Option<Code>,
    /// The verdict in a sentence.
    pub message: String,
    /// What was measured on the cases that have enough repeats, if any has.
    pub measured: Option<Spread>,
    /// How many more episodes, on the two sides together, would give every case enough repeats.
    pub more_episodes: usize,
    /// Where the sides are furthest apart, if parity is broken.
    pub differences: Vec<Difference>,
}

/// How often two episodes of one case differ.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Spread {
    /// The share of pairs that differ when both are from one side, the baseline first.
    pub noise_floor: [f64; 2],
    /// The share of pairs that differ when one is from each side.
    pub across: f64,
    /// The chance of sides so far apart, if they were one deployment.
    pub p_value: f64,
}

/// A trait that is more common on one side.
#[derive(Debug, Serialize)]
pub struct Difference {
    /// The case.
    pub case: String,
    /// The call, or the failure.
    pub what: String,
    /// The share of each side's episodes that have it, the baseline first.
    pub shares: [f64; 2],
}

impl Parity {
    /// The verdict on `samples`.
    pub fn of(samples: &[Sample]) -> Self {
        let (enough, short): (Vec<_>, Vec<_>) = samples.iter().partition(|sample| sample.shortfall() == 0);
        let more_episodes = short.iter().map(|sample| sample.shortfall()).sum();
        let measured = if enough.is_empty() { None } else { Some(Spread::of(&enough)) };
        let (status, message) = match (measured, short.first()) {
            (Some(spread), _) if spread.p_value <= FALSE_ALARMS => {
                (Status::Failed, format!("The runs differ by more than each differs from itself: {spread}."))
            }
            (Some(spread), None) => {
                (Status::Passed, format!("The runs differ by no more than chance explains: {spread}."))
            }
            (_, Some(Sample { case, .. })) => {
                let message = format!(
                    "{} of {} cases, such as `{case}`, have fewer than {LEAST_REPEATS} judged repeats on a side. \
                    Play the same cases on both with `--repeats {LEAST_REPEATS}`.",
                    short.len(),
                    samples.len()
                );
                (Status::NotEvaluated, message)
            }
            (None, None) => (Status::NotEvaluated, "There is no episode to compare.".to_owned()),
        };
        let mut code = None;
        let mut differences = Vec::new();
        if status == Status::Failed {
            code = Some(Code::ParityBroken);
            differences.extend(enough.iter().flat_map(|sample| sample.differences()));
            differences.sort_by(|a, b| b.gap().total_cmp(&a.gap()));
            differences.truncate(MOST_DIFFERENCES);
        }
        Self { status, code, message, measured, more_episodes, differences }
    }
}

impl Spread {
    fn of(samples: &[&Sample]) -> Self {
        let mean = |a, b| samples.iter().map(|sample| sample.unlike(a, b)).sum::<f64>() / samples.len() as f64;
        let pools = samples.iter().filter_map(|sample| Pool::of(sample)).collect();
        Self { noise_floor: [mean(0, 0), mean(1, 1)], across: mean(0, 1), p_value: p_value(pools) }
    }
}

impl std::fmt::Display for Spread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [across, a, b] = [self.across, self.noise_floor[0], self.noise_floor[1]].map(|share| share * 100.0);
        write!(f, "{across:.0}% of pairs across them differ, against {a:.0}% and {b:.0}% within")?;
        write!(f, " (p = {:.3})", self.p_value)
    }
}

impl Sample {
    /// How many more episodes the two sides need together.
    fn shortfall(&self) -> usize {
        self.sides.iter().map(|side| LEAST_REPEATS.saturating_sub(side.len())).sum()
    }

    /// The share of pairs of two episodes, from the sides `a` and `b`, that differ.
    fn unlike(&self, a: usize, b: usize) -> f64 {
        let mut counts = BTreeMap::<_, usize>::new();
        for traits in &self.sides[a] {
            *counts.entry(traits).or_default() += 1;
        }
        let unlike = self.sides[b].iter().map(|traits| self.sides[a].len() - counts.get(traits).unwrap_or(&0));
        // Within one side, an episode is not paired with itself.
        let pairs = self.sides[b].len() * (self.sides[a].len() - usize::from(a == b));
        unlike.sum::<usize>() as f64 / pairs as f64
    }

    fn traits(&self) -> BTreeSet<&String> {
        self.sides.iter().flatten().flatten().collect()
    }

    fn differences(&self) -> impl Iterator<Item = Difference> {
        let difference = |what: &String| {
            let share = |side: &Vec<Traits>| {
                side.iter().filter(|traits| traits.contains(what)).count() as f64 / side.len() as f64
            };
            Difference { case: self.case.clone(), what: what.clone(), shares: self.sides.each_ref().map(share) }
        };
        self.traits().into_iter().map(difference).filter(|difference| difference.gap() > 0.0)
    }
}

impl Difference {
    fn gap(&self) -> f64 {
        (self.shares[0] - self.shares[1]).abs()
    }
}

/// The episodes of one case from both sides, ready to be shuffled.
struct Pool {
    /// Each episode as the indices in `shares` of its traits.
    episodes: Vec<Vec<usize>>,
    /// How many episodes, from the first, count as the baseline's.
    baseline_size: usize,
    /// For each trait that only some episodes have, the share that have it.
    shares: Vec<f64>,
}

impl Pool {
    /// `None` if all the episodes are alike, since shuffling them changes nothing.
    fn of(sample: &Sample) -> Option<Self> {
        let all: Vec<&Traits> = sample.sides.iter().flatten().collect();
        let mut varying = Vec::new();
        let mut shares = Vec::new();
        for what in sample.traits() {
            let having = all.iter().filter(|traits| traits.contains(what)).count();
            if having < all.len() {
                varying.push(what);
                shares.push(having as f64 / all.len() as f64);
            }
        }
        if varying.is_empty() {
            return None;
        }
        let indices = |traits: &Traits| traits.iter().filter_map(|what| varying.binary_search(&what).ok()).collect();
        Some(Self { episodes: all.into_iter().map(indices).collect(), baseline_size: sample.sides[0].len(), shares })
    }

    /// The variance between the sides over that within the case, scaled so that chance gives 1 on average.
    fn separation(&self) -> f64 {
        let baseline = self.baseline_size as f64;
        let all = self.episodes.len() as f64;
        // How many more of the baseline's episodes have each trait than its share of the pool predicts.
        let mut excess: Vec<_> = self.shares.iter().map(|share| -share * baseline).collect();
        for &index in self.episodes[..self.baseline_size].iter().flatten() {
            excess[index] += 1.0;
        }
        let variance: f64 = self.shares.iter().map(|share| share * (1.0 - share)).sum();
        let sum_of_squares: f64 = excess.iter().map(|excess| excess * excess).sum();
        sum_of_squares * (all - 1.0) / (baseline * (all - baseline) * variance)
    }

    /// Draws a new baseline at random, with Knuth's linear generator. A hash for each of millions of draws is too slow.
    fn shuffle(&mut self, state: &mut u64) {
        for place in 0..self.baseline_size {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let other = place + (((*state >> 32) * (self.episodes.len() - place) as u64) >> 32) as usize;
            self.episodes.swap(place, other);
        }
    }
}

/// How far apart the sides are over all cases. The sum finds a drift in many cases, and the greatest a break in one.
#[derive(Default)]
struct Separation {
    sum: f64,
    greatest: f64,
}

impl Separation {
    fn of(pools: &[Pool]) -> Self {
        let mut total = Self::default();
        for pool in pools {
            let separation = pool.separation();
            total.sum += separation;
            total.greatest = total.greatest.max(separation);
        }
        total
    }
}

/// The chance that shuffled sides are as far apart as the real ones, by either measure of [`Separation`].
fn p_value(mut pools: Vec<Pool>) -> f64 {
    let real = Separation::of(&pools);
    let mut random_state = 1;
    // The real arrangement counts as the first shuffle.
    let mut shuffles = 1;
    let mut sums_as_far: usize = 1;
    let mut greatest_as_far = 1;
    while shuffles < SHUFFLES && sums_as_far.min(greatest_as_far) < ENOUGH_AS_FAR {
        for pool in &mut pools {
            pool.shuffle(&mut random_state);
        }
        let shuffled = Separation::of(&pools);
        sums_as_far += usize::from(shuffled.sum >= real.sum - 1e-9);
        greatest_as_far += usize::from(shuffled.greatest >= real.greatest - 1e-9);
        shuffles += 1;
    }
    // The better of two measures is taken, so its chance is doubled.
    (2.0 * sums_as_far.min(greatest_as_far) as f64 / shuffles as f64).min(1.0)
}
