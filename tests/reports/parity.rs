//! SE-06 in simulation. `cargo test --test main reports::parity -- --nocapture` prints the figures.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use seamline_judge::Status;
use seamline_runs::analysis::{Parity, Sample, Traits};

/// In how many of `trials` parity breaks. Each case is the chance of failure on either side, and any episode may
/// also make a needless call.
fn breaks(trials: usize, repeats: usize, cases: &[[f64; 2]]) -> usize {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut episode = |failure: f64| -> Traits {
        let traits = [("fails", failure), ("looks twice", 0.2)].into_iter();
        let own = traits.filter(|(_, chance)| f64::from(random.next_u32()) < chance * 2f64.powi(32));
        own.map(|(what, _)| what.to_owned()).collect()
    };
    let mut sample = |chances: &[f64; 2]| Sample {
        case: String::new(),
        sides: chances.map(|failure| (0..repeats).map(|_| episode(failure)).collect()),
    };
    let is_broken = |_: &usize| Parity::of(&cases.iter().map(&mut sample).collect::<Vec<_>>()).status == Status::Failed;
    let broken = (0..trials).filter(is_broken).count();
    println!("{broken} of {trials} with {repeats} repeats of {} cases, the first {:?}", cases.len(), cases[0]);
    broken
}

#[test]
fn one_flaky_agent_is_seldom_told_from_itself() {
    for (repeats, cases, failure) in [(5, 1, 0.5), (5, 10, 0.3), (20, 1, 0.5), (10, 5, 0.1)] {
        assert!(breaks(400, repeats, &vec![[failure; 2]; cases]) <= 20);
    }
}

#[test]
fn a_break_in_one_case_is_found_among_flaky_ones() {
    assert!(breaks(40, 10, &[[0.05, 0.95], [0.3; 2], [0.3; 2], [0.3; 2], [0.3; 2]]) >= 32);
}

#[test]
fn a_drift_in_every_case_is_found() {
    assert!(breaks(40, 10, &[[0.1, 0.5]; 10]) >= 32);
}
