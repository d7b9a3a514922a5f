//! Whether a failure rate has moved: two one-sided Bernoulli CUSUMs, with a threshold found by simulation.
//!
//! A CUSUM is a running sum of how much better each run fits a shifted rate than the baseline's rate. One sum watches
//! for the rate to double and one for it to halve, and either raises the alarm when it passes the threshold.
//!
//! A baseline of twenty runs gives only a rough rate, and a chart that takes it as exact raises false alarms. So
//! the simulation shuffles the whole series and estimates the baseline afresh each time. If nothing has changed, every
//! order is as likely as the real one, and the false-alarm rate holds whatever the true rate is.

mod check;

use fastrand::Rng;
use serde::Serialize;

pub use self::check::DriftCheck;

/// The fewest runs in a baseline.
pub(crate) const FEWEST_BASELINE_RUNS: usize = 20;
/// The most runs in a series.
const MOST_RUNS: usize = 100_000;
/// The share of steady series that may raise an alarm.
const FALSE_ALARMS: f64 = 0.02;
const SIMULATIONS: usize = 2000;
const LOWEST_THRESHOLD: f64 = 2.0;
/// With this many runs to monitor, only a baseline that nearly always failed keeps a chart from being able to alarm.
const AMPLE_RUNS: usize = 40;

/// The settings of a control chart over a series of passes and failures.
#[derive(Debug, Clone, Copy)]
pub struct Chart {
    /// How many of the first runs are the baseline.
    pub baseline_runs: usize,
    /// The baseline's failure rate, if it is known from far more runs than these.
    pub known_rate: Option<f64>,
    /// The seed of the simulation.
    pub seed: u64,
}

/// What a chart shows.
#[derive(Debug, Serialize)]
pub struct Drift {
    /// Whether the rate has moved.
    pub alarm: bool,
    /// Which way it moved.
    pub direction: Option<Direction>,
    /// The monitored run, from 1, at which the climb that raised the alarm began.
    pub change_point: Option<usize>,
    /// The monitored run at which it passed the threshold.
    pub alarm_at: Option<usize>,
    /// The runs that set the rate.
    pub baseline: Stretch,
    /// The runs after them.
    pub monitored: Stretch,
    /// The highest that either sum rose.
    pub peak: f64,
    /// What a sum had to pass to raise the alarm.
    pub threshold: f64,
}

/// Which way a failure rate moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// It rose.
    Worse,
    /// It fell.
    Better,
}

/// A number of consecutive runs, and how many of them failed.
#[derive(Debug, Clone, Copy, Serialize)]
#[allow(missing_docs)]
pub struct Stretch {
    pub runs: usize,
    pub failures: usize,
}

/// Why a series cannot be charted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Refusal {
    #[error("a baseline of {runs} runs is too short: it needs {FEWEST_BASELINE_RUNS}, which is {} more", FEWEST_BASELINE_RUNS - .runs)]
    Baseline { runs: usize },
    #[error("the history is too short: it has {runs} runs, and a baseline of {baseline} with enough after it to raise an alarm needs {} more", .needed - .runs)]
    History { runs: usize, baseline: usize, needed: usize },
    #[error("the history has more than {MOST_RUNS} runs; keep the latest")]
    Long,
}

/// Where one of the two sums passed the threshold. Alarms are ordered by where their climb began.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Alarm {
    climb_start: usize,
    direction: Direction,
    run: usize,
}

impl Stretch {
    fn of(runs: &[bool]) -> Self {
        Self { runs: runs.len(), failures: runs.iter().filter(|&&failed| failed).count() }
    }
}

impl Chart {
    /// Charts `series`, in which `true` is a failure.
    pub fn read(&self, series: &[bool]) -> Result<Drift, Refusal> {
        if self.baseline_runs < FEWEST_BASELINE_RUNS && self.known_rate.is_none() {
            return Err(Refusal::Baseline { runs: self.baseline_runs });
        }
        if series.len() > MOST_RUNS || self.baseline_runs > MOST_RUNS {
            return Err(Refusal::Long);
        }
        let monitored = series.len().saturating_sub(self.baseline_runs);
        let can_alarm = |runs: &usize| *runs >= AMPLE_RUNS || self.can_alarm(series, *runs);
        if monitored > 0 {
            let drift = self.against(series, self.threshold(series));
            // "No alarm" means something only if there were enough runs for an alarm to be possible.
            if drift.alarm || can_alarm(&monitored) {
                return Ok(drift);
            }
        }
        let needed = self.baseline_runs + (monitored + 1..).find(can_alarm).unwrap_or(AMPLE_RUNS);
        Err(Refusal::History { runs: series.len(), baseline: self.baseline_runs, needed })
    }

    /// The least multiple of 0.5 that no more than 2% of steady series like this one pass. It depends only on the
    /// length of `series` and on how many failures it has.
    pub fn threshold(&self, series: &[bool]) -> f64 {
        let mut rng = Rng::with_seed(self.seed);
        let mut steady = series.to_vec();
        steady.sort_unstable();
        let mut simulate = || {
            match self.known_rate {
                Some(rate) => steady.fill_with(|| rng.f64() < rate),
                None => rng.shuffle(&mut steady),
            }
            self.against(&steady, f64::INFINITY).peak
        };
        let mut peaks: Vec<_> = (0..SIMULATIONS).map(|_| simulate()).collect();
        peaks.sort_by(|a, b| b.total_cmp(a));
        ((peaks[(SIMULATIONS as f64 * FALSE_ALARMS) as usize] * 2.0).ceil() / 2.0).max(LOWEST_THRESHOLD)
    }

    /// Charts `series`, which is no shorter than the baseline, against a given threshold.
    pub fn against(&self, series: &[bool], threshold: f64) -> Drift {
        let (before, after) = series.split_at(self.baseline_runs);
        let baseline = Stretch::of(before);
        let monitored = Stretch::of(after);
        // Half a failure is added, so that a clean baseline has a rate too.
        let rate = self.known_rate.unwrap_or((baseline.failures as f64 + 0.5) / (baseline.runs as f64 + 1.0));
        // A rate of a half or more cannot double, so it is capped at 0.99, or at halfway to 1 if that is higher.
        let doubled = (2.0 * rate).min(0.99).max(rate.midpoint(1.0).min(2.0 * rate));
        let mut peak = 0.0f64;
        let mut alarms = Vec::new();
        for (direction, shifted) in [(Direction::Worse, doubled), (Direction::Better, rate / 2.0)] {
            let step_if_failed = (shifted / rate).ln();
            let step_if_passed = ((1.0 - shifted) / (1.0 - rate)).ln();
            let mut sum = 0.0;
            let mut climb_start = 1;
            let mut alarm = None;
            for (run, &failed) in (1..).zip(after) {
                sum += if failed { step_if_failed } else { step_if_passed };
                if sum <= 0.0 {
                    sum = 0.0;
                    climb_start = run + 1;
                } else if sum > threshold {
                    alarm.get_or_insert(Alarm { climb_start, direction, run });
                }
                peak = peak.max(sum);
            }
            alarms.push(alarm);
        }
        let first = alarms.into_iter().flatten().min();
        Drift {
            alarm: first.is_some(),
            direction: first.map(|alarm| alarm.direction),
            change_point: first.map(|alarm| alarm.climb_start),
            alarm_at: first.map(|alarm| alarm.run),
            baseline,
            monitored,
            peak,
            threshold,
        }
    }

    /// Whether `runs` that all failed would raise an alarm after the baseline of `series`.
    fn can_alarm(&self, series: &[bool], runs: usize) -> bool {
        let mut worst = series.to_vec();
        worst.resize(self.baseline_runs, false);
        worst.resize(self.baseline_runs + runs, true);
        self.against(&worst, self.threshold(&worst)).alarm
    }
}
