//! Rates, and how far a sample lets one trust them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The normal quantile of a two-sided 95% range.
const Z: f64 = 1.959_963_984_540_054;
/// The largest k for which pass^k is given.
const MOST_TRIES: usize = 100;

/// A share, with its 95% Wilson range.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    /// The share in the sample, or 0 if the sample is empty.
    pub value: f64,
    /// The lower end of the range.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Rate {
    /// The rate of `hits` in `total` trials.
    pub fn of(hits: usize, total: usize) -> Self {
        if total == 0 {
            return Self { value: 0.0, low: 0.0, high: 1.0 };
        }
        let n = total as f64;
        let value = hits as f64 / n;
        let centre = value + Z * Z / (2.0 * n);
        let margin = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt();
        let scale = 1.0 + Z * Z / n;
        // Rounding must not keep a range from reaching the sample's own rate at either end.
        let low = if hits == 0 { 0.0 } else { (centre - margin) / scale };
        let high = if hits == total { 1.0 } else { (centre + margin) / scale };
        Self { value, low, high }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, low, high] = [self.value, self.low, self.high].map(|share| share * 100.0);
        write!(f, "{value:.1}%, 95% range {low:.1}% to {high:.1}%")
    }
}

/// For k from 1, the chance that k repeats of a case all pass: the mean of C(passed, k) / C(tried, k).
///
/// Each case is `(passed, tried)`. The list ends at the fewest tries that any of them had.
pub fn pass_hat_k(cases: &[(usize, usize)]) -> Vec<f64> {
    let fewest = cases.iter().map(|&(_, tried)| tried).min().unwrap_or(0);
    let mean = |k| cases.iter().map(|&(passed, tried)| all_pass(k, passed, tried)).sum::<f64>() / cases.len() as f64;
    (1..=fewest.min(MOST_TRIES)).map(mean).collect()
}

/// C(passed, k) / C(tried, k), for a `k` of at most `tried`.
pub(crate) fn all_pass(k: usize, passed: usize, tried: usize) -> f64 {
    (0..k).map(|drawn| passed.saturating_sub(drawn) as f64 / (tried - drawn) as f64).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_those_that_newcombe_published() {
        for (hits, total, expected) in [(81, 263, "0.2553 0.3662"), (0, 20, "0.0000 0.1611"), (1, 29, "0.0061 0.1718")]
        {
            let Rate { low, high, .. } = Rate::of(hits, total);
            assert_eq!(format!("{low:.4} {high:.4}"), expected);
        }
    }

    #[test]
    fn a_scenario_that_passes_half_the_time_seldom_passes_twice() {
        assert_eq!(pass_hat_k(&[(2, 4), (5, 5)]), [0.75, (1.0 / 6.0 + 1.0) / 2.0, 0.5, 0.5]);
        assert!(pass_hat_k(&[]).is_empty());
    }
}
