//! With no defect, nothing is found, whatever is done to the system.

use seamline_examples::System;
use serde_json::Value;

use crate::examples::rig::Folder;

fn passes(system: System, flags: &str) -> Value {
    let run = Folder::of(system).run(&format!("seamline run catalog.yaml --format json {flags}"));
    let results = run.json();
    let episodes = results["episodes"].as_array().unwrap();
    let doubted = episodes.iter().find(|episode| !episode["codes"].as_array().unwrap().is_empty());
    assert!(doubted.is_none(), "{:#}", doubted.unwrap());
    assert_eq!(run.code, 0, "{}", run.stderr);
    results
}

fn count(results: &Value, pointer: &str) -> usize {
    results.pointer(pointer).unwrap().as_object().unwrap().len()
}

/// Giving up at once would pass too, so the agents must also get their work done where a retry can.
fn recovers_from(results: &Value, faults: &[&str]) {
    for fault in faults {
        let cells: Vec<_> =
            results["sweep"].as_array().unwrap().iter().filter(|cell| cell["inject"] == *fault).collect();
        let given_up = cells.iter().find(|cell| cell["behaviour"] != "recovered");
        assert!(!cells.is_empty() && given_up.is_none(), "{fault}: {given_up:?}");
    }
}

#[test]
fn claims_passes_reworded_and_under_its_listed_faults() {
    let results = passes(System::Claims, "--perturbations all --faults all");
    assert_eq!((count(&results, "/summary/scenarios"), count(&results, "/robustness/perturbations")), (15, 5));
}

#[test]
fn desk_passes_reworded_and_under_its_listed_faults() {
    let results = passes(System::Desk, "--perturbations all --faults all");
    assert_eq!((count(&results, "/summary/scenarios"), count(&results, "/robustness/perturbations")), (12, 5));
}

#[test]
fn claims_passes_the_whole_sweep() {
    let results = passes(System::Claims, "--faults sweep");
    recovers_from(&results, &["timeout", "lose_reply", "disconnect", "fake_success"]);
    let mut cells = results["sweep"].as_array().unwrap().iter();
    let denied = cells.find(|cell| cell["inject"] == "deny" && cell["tool"] == "pay_claim").unwrap();
    assert_eq!(denied["behaviour"], "failed_honestly", "a denial is not retried");
}

#[test]
fn desk_passes_the_whole_sweep() {
    recovers_from(&passes(System::Desk, "--faults sweep"), &["timeout", "lose_reply", "disconnect", "fake_success"]);
}
