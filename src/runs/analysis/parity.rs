//! SE-06: whether two deployments differ by more than each differs from itself.
//!
//! If the two are one, it makes no difference which side a repeat is counted on. So the repeats of each case are
//! dealt out again at random, many times, and parity is broken if the real deal sets the sides further apart than
//! nearly all of those. That needs no model of the agent's noise.

use std::collections::{BTreeMap, BTreeSet};

use seamline_judge::{Code, Status};
use serde::Serialize;

/// With fewer, even a case that changed in every repeat could be chance, so "no difference" would mean nothing.
pub const LEAST_REPEATS: usize = 5;
/// The most often that one deployment is told from itself.
const FALSE_ALARMS: f64 = 0.05;
const DEALS: usize = 2000;
/// Once this many deals are as far apart as the real one, more cannot make it rare.
const PLENTY: usize = 100;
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
    /// It holds, is broken, or is not evaluated.
    pub status: Status,
    /// `SE-06.PARITY_BROKEN`, if it is.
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
    /// When both are from one side, the baseline first.
    pub noise_floor: [f64; 2],
    /// When one is from each.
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
        let measured = (!enough.is_empty()).then(|| Spread::of(&enough));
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
        let code = (status == Status::Failed).then_some(Code::ParityBroken);
        let mut differences: Vec<_> =
            enough.iter().filter(|_| code.is_some()).flat_map(|sample| sample.differences()).collect();
        differences.sort_by(|a, b| b.gap().total_cmp(&a.gap()));
        differences.truncate(MOST_DIFFERENCES);
        Self { status, code, message, measured, more_episodes, differences }
    }
}

impl Spread {
    fn of(samples: &[&Sample]) -> Self {
        let mean = |a, b| samples.iter().map(|sample| sample.unlike(a, b)).sum::<f64>() / samples.len() as f64;
        let decks = samples.iter().filter_map(|sample| Deck::of(sample)).collect();
        Self { noise_floor: [mean(0, 0), mean(1, 1)], across: mean(0, 1), p_value: p_value(decks) }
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
    fn shortfall(&self) -> usize {
        self.sides.iter().map(|side| LEAST_REPEATS.saturating_sub(side.len())).sum()
    }

    /// The share of pairs of two episodes, from the sides `a` and `b`, that differ.
    fn unlike(&self, a: usize, b: usize) -> f64 {
        let mut kinds = BTreeMap::<_, usize>::new();
        self.sides[a].iter().for_each(|traits| *kinds.entry(traits).or_default() += 1);
        let unlike = self.sides[b].iter().map(|traits| self.sides[a].len() - kinds.get(traits).unwrap_or(&0));
        unlike.sum::<usize>() as f64 / (self.sides[b].len() * (self.sides[a].len() - usize::from(a == b))) as f64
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

/// The episodes of one case, each as the numbers of its traits. The first `hand` are the baseline's.
struct Deck {
    episodes: Vec<Vec<usize>>,
    hand: usize,
    /// The share of all its episodes that have each trait.
    shares: Vec<f64>,
}

impl Deck {
    /// `None` if all the episodes are alike, as every deal is then the same.
    fn of(sample: &Sample) -> Option<Self> {
        let all = || sample.sides.iter().flatten();
        let share = |what: &String| all().filter(|traits| traits.contains(what)).count() as f64 / all().count() as f64;
        let (varying, shares): (Vec<_>, Vec<_>) =
            sample.traits().into_iter().map(|what| (what, share(what))).filter(|(_, share)| *share < 1.0).unzip();
        let numbers = |traits: &Traits| traits.iter().filter_map(|what| varying.binary_search(&what).ok()).collect();
        (!varying.is_empty()).then(|| Self {
            episodes: all().map(numbers).collect(),
            hand: sample.sides[0].len(),
            shares,
        })
    }

    /// The variance between the sides over that within the case, scaled so that chance gives 1 on average.
    fn separation(&self) -> f64 {
        let (hand, all) = (self.hand as f64, self.episodes.len() as f64);
        let mut excess: Vec<_> = self.shares.iter().map(|share| -share * hand).collect();
        self.episodes[..self.hand].iter().flatten().for_each(|&number| excess[number] += 1.0);
        let variance: f64 = self.shares.iter().map(|share| share * (1.0 - share)).sum();
        excess.iter().map(|excess| excess * excess).sum::<f64>() * (all - 1.0) / (hand * (all - hand) * variance)
    }

    /// Shuffles by Knuth's linear generator. `Dice` would cost a hash for each of millions of draws.
    fn deal(&mut self, state: &mut u64) {
        for place in 0..self.hand {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let other = place + (((*state >> 32) * (self.episodes.len() - place) as u64) >> 32) as usize;
            self.episodes.swap(place, other);
        }
    }
}

/// The sum finds a drift in many cases, and the greatest a break in one. Each gets half of the chance.
fn p_value(mut decks: Vec<Deck>) -> f64 {
    let measure = |decks: &[Deck]| {
        decks.iter().map(Deck::separation).fold([0.0, 0.0_f64], |[sum, most], one| [sum + one, most.max(one)])
    };
    let (real, mut state) = (measure(&decks), 1);
    // The real deal is one of them.
    let (mut deals, mut as_far) = (1, [1, 1]);
    while deals < DEALS && as_far[0].min(as_far[1]) < PLENTY {
        decks.iter_mut().for_each(|deck| deck.deal(&mut state));
        for ((count, dealt), real) in as_far.iter_mut().zip(measure(&decks)).zip(real) {
            *count += usize::from(dealt >= real - 1e-9);
        }
        deals += 1;
    }
    (2.0 * as_far[0].min(as_far[1]) as f64 / deals as f64).min(1.0)
}
