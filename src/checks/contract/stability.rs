//! Whether a session's drift settles at some level or runs away.
//!
//! It fits dD = (alpha - gamma D) dt + sigma dW to the drift series D, by least squares on its exact AR(1) form.

use serde::Serialize;

use super::score::mean;

const FEWEST_POINTS: usize = 20;
/// Drift that settles this high is of no use, however steady.
const ADMISSIBLE: f64 = 0.6;
/// The 5% point of the Dickey-Fuller statistic with a constant, at 25 points. With more it is a little nearer zero.
const UNIT_ROOT: f64 = -3.0;
/// The usual two-sided 5% point, for a slope above 1.
const EXPLOSIVE: f64 = 2.1;

/// Where a drift series is heading.
#[derive(Debug, Serialize)]
pub struct Stability {
    /// Whether it settles, runs away, or cannot be told.
    pub verdict: Trend,
    /// The fitted process. `None` with under 20 points, or if the series does not revert to a level.
    pub fit: Option<Fit>,
}

/// The Ornstein-Uhlenbeck process that fits best.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Fit {
    /// The pull upwards.
    pub alpha: f64,
    /// The rate of return.
    pub gamma: f64,
    /// The noise.
    pub sigma: f64,
    /// The level that it returns to.
    pub d_star: f64,
}

/// What can be said of a drift series.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// It stays at an admissible level, or returns to one.
    Convergent,
    /// Its level is 0.6 or more.
    Inadmissible,
    /// It runs away.
    Divergent,
    /// It is too short, or cannot be told from a random walk.
    Inconclusive,
}

impl Stability {
    /// The stability of `series`, which has a point for each turn.
    pub fn of(series: &[f64]) -> Self {
        let unfitted = |verdict| Self { verdict, fit: None };
        let settled = |level: f64| if level >= ADMISSIBLE { Trend::Inadmissible } else { Trend::Convergent };
        if series.len() < FEWEST_POINTS {
            return unfitted(Trend::Inconclusive);
        }
        // Each point is regressed on the one before it.
        let now = &series[..series.len() - 1];
        let next = &series[1..];
        if now.iter().all(|&point| point == now[0]) {
            return unfitted(if next.last() == now.last() { settled(now[0]) } else { Trend::Inconclusive });
        }
        let now_mean = mean(now);
        let next_mean = mean(next);
        let n = now.len() as f64;
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            now.iter().zip(next).map(|(x, y)| term(x - now_mean, y - next_mean)).sum()
        };
        let spread = sum(&|x, _| x * x);
        let slope = sum(&|x, y| x * y) / spread;
        let residue = sum(&|x, y| (y - slope * x).powi(2));
        // The slope is tested against 1, which allows for the points' depending on each other.
        let distance = (slope - 1.0) / (residue / (n - 2.0) / spread).sqrt();
        if slope >= 1.0 {
            let is_rising = next_mean > now_mean;
            return unfitted(if is_rising && distance > EXPLOSIVE { Trend::Divergent } else { Trend::Inconclusive });
        }
        let d_star = (next_mean - slope * now_mean) / (1.0 - slope);
        let verdict = if d_star >= ADMISSIBLE || distance < UNIT_ROOT { settled(d_star) } else { Trend::Inconclusive };
        // With no memory from turn to turn, the rate of return is beyond measure.
        if slope > 0.0 {
            let gamma = -slope.ln();
            let sigma = (residue / n * 2.0 * gamma / (1.0 - slope * slope)).sqrt();
            Self { verdict, fit: Some(Fit { alpha: gamma * d_star, gamma, sigma, d_star }) }
        } else {
            unfitted(verdict)
        }
    }
}
