//! Error rates, by seeded simulation. `--nocapture` shows them.

use std::collections::HashMap;

use fastrand::Rng;
use seamline_checks::drift::{Chart, Direction, Refusal};
use seamline_runs::analysis::sprt::{Decision, Sprt};

use crate::checks::{assert_near, items, table};

const STREAMS: usize = 4000;
const TESTS: usize = 200_000;

/// The share of streams with an alarm that `counts`. Each has `baseline_runs` at one rate, then 100 at another.
fn alarms(baseline_runs: usize, [before, after]: [f64; 2], counts: fn(Direction) -> bool) -> f64 {
    let (chart, mut rng) = (Chart { baseline_runs, known_rate: None, seed: 0 }, Rng::with_seed(1));
    let mut thresholds = HashMap::new();
    let mut alarm = || {
        let series: Vec<_> =
            (0..baseline_runs + 100).map(|run| rng.f64() < if run < baseline_runs { before } else { after }).collect();
        let failures = series.iter().filter(|&&failed| failed).count();
        let threshold = *thresholds.entry(failures).or_insert_with(|| chart.threshold(&series));
        chart.against(&series, threshold).direction.is_some_and(counts)
    };
    (0..STREAMS).filter(|_| alarm()).count() as f64 / STREAMS as f64
}

#[test]
fn steady_streams_with_a_baseline_of_twenty_seldom_raise_an_alarm() {
    for rate in [0.02, 0.1, 0.25, 0.5] {
        let share = alarms(20, [rate; 2], |_| true);
        println!("false alarms at a rate of {rate}: {share}");
        assert!(share <= 0.03);
    }
}

#[test]
fn a_rise_from_a_tenth_to_two_fifths_is_found() {
    let share = alarms(100, [0.1, 0.4], |direction| direction == Direction::Worse);
    println!("found: {share}");
    assert!(share >= 0.85);
}

#[test]
fn with_a_known_rate_thresholds_are_within_a_step_of_the_reference() {
    for case in items(&table("spc")["thresholds"]) {
        let chart = Chart { baseline_runs: 0, known_rate: case["p0"].as_f64(), seed: 0 };
        assert_near(chart.threshold(&vec![false; case["n"].as_u64().unwrap() as usize]), &case["h"], 0.5);
    }
}

#[test]
fn a_history_that_is_too_short_names_the_length_that_will_do() {
    let (chart, series) = (Chart { baseline_runs: 20, known_rate: None, seed: 0 }, [true, false].repeat(40));
    let Err(Refusal::History { needed, .. }) = chart.read(&series[..21]) else { panic!("it was charted") };
    assert!(chart.read(&series[..needed - 1]).is_err() && chart.read(&series[..needed]).is_ok());
}

#[test]
fn the_sequential_test_errs_within_alpha_and_beta() {
    for test in
        ["0.85,0.95,0.05,0.1", "0.9,0.99,0.01,0.05", "0.5,0.8,0.05,0.05"].map(|text| text.parse::<Sprt>().unwrap())
    {
        let mut rng = Rng::with_seed(1);
        let mut share = |rate: f64, wrong| {
            let errs = |_: &usize| test.run(std::iter::repeat_with(|| [rng.f64() < rate])).decision == wrong;
            (0..TESTS).filter(errs).count() as f64 / TESTS as f64
        };
        let (accepted, rejected) = (share(test.p0, Decision::Accept), share(test.p1, Decision::Reject));
        println!("{test:?}: accepted at p0 {accepted}, rejected at p1 {rejected}");
        assert!(accepted <= test.alpha && rejected <= test.beta);
    }
}
