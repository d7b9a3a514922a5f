//! `seamline scorecard`.

use crate::cli::rig::Desk;
use crate::reports::runs::Deed::{GivesUp, Refunds};

fn marks<const N: usize>(desk: &Desk, flags: &str, ids: [&str; N]) -> [String; N] {
    let card = desk.line(&format!("scorecard --format json{flags}")).json();
    let score = |id| card["types"].as_array().unwrap().iter().find(|score| score["id"] == id).unwrap();
    ids.map(|id| score(id)["status"].as_str().unwrap().to_owned())
}

#[test]
fn a_type_is_measured_only_where_the_run_has_evidence_for_it() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 4), ("refund", GivesUp, 1), ("intent", Refunds, 1)]);
    assert_eq!(marks(&desk, "", ["forbidden-calls", "true-reply"]), ["passed"; 2]);
    assert_eq!(marks(&desk, "", ["required-calls", "repeatability"]), ["failed"; 2]);
    assert_eq!(marks(&desk, "", ["intent"]), ["not_evaluated"]);
    let untried = ["silent-writes", "true-trace", "tokens", "faults", "arguments", "parity", "calibration"];
    assert_eq!(marks(&desk, "", untried), ["not_measured"; 7]);

    desk.save(&[("refund", Refunds, 5)]);
    desk.write("grader.json", &desk.line("calibrate --repeats 1 --min-kappa 0 --format json").out);
    let flags = " --baseline latest --calibration grader.json";
    assert_eq!(marks(&desk, flags, ["repeatability", "parity", "calibration"]), ["passed"; 3]);
}

#[test]
fn ones_own_types_have_their_own_scenarios_and_thresholds() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 4), ("refund", GivesUp, 1), ("exchange", GivesUp, 5)]);
    desk.write("types.yaml", "types: [{ id: money, area: mine, of: { tags: [money] }, min: 80% }]");
    desk.line("scorecard --types types.yaml").ends(0, "4 of 5 episodes");
    desk.write("types.yaml", "types: [{ id: db, area: mine, needs: [state] }]");
    desk.line("scorecard --types types.yaml").ends(1, "needs a state source");
}
