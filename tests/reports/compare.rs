//! `seamline compare`.

use serde_json::{Value, json};

use crate::cli::rig::Desk;
use crate::reports::runs::Deed::{self, GivesUp, Lies, LooksThenRefunds, Refunds};

fn compared(baseline: &[(&str, Deed, usize)], candidate: &[(&str, Deed, usize)]) -> (Value, i32) {
    let desk = Desk::new();
    desk.save(baseline);
    desk.save(candidate);
    let ran = desk.line("compare previous latest --format json");
    (ran.json(), ran.code)
}

fn change(baseline: &[(&str, Deed, usize)], candidate: &[(&str, Deed, usize)]) -> Value {
    compared(baseline, candidate).0["checkpoints"][0]["change"].clone()
}

#[test]
fn a_flaky_case_that_wobbles_is_no_regression_and_keeps_parity() {
    let (found, code) =
        compared(&[("refund", Refunds, 8), ("refund", GivesUp, 2)], &[("refund", Refunds, 6), ("refund", GivesUp, 4)]);
    assert_eq!((code, &found["regressions"], &found["parity"]["status"]), (0, &json!(0), &json!("passed")), "{found}");
}

#[test]
fn a_new_code_or_a_drop_beyond_chance_is_a_regression() {
    assert_eq!(change(&[("refund", Refunds, 1)], &[("refund", GivesUp, 1)]), "regressed");
    assert_eq!(change(&[("refund", GivesUp, 1)], &[("refund", Lies, 1)]), "regressed");
    let [mostly, seldom] = [9, 2].map(|passes| [("refund", Refunds, passes), ("refund", GivesUp, 10 - passes)]);
    assert_eq!(change(&mostly, &seldom), "regressed");
    assert_eq!(change(&seldom, &mostly), "improved");
    assert_eq!(change(&[("refund", Refunds, 1)], &[("exchange", Refunds, 1)]), "missing");
}

#[test]
fn two_agents_that_both_pass_by_different_ways_break_parity() {
    let (found, code) = compared(&[("refund", Refunds, 5)], &[("refund", LooksThenRefunds, 5)]);
    assert_eq!((code, &found["regressions"], &found["parity"]["code"]), (1, &json!(0), &json!("SE-06.PARITY_BROKEN")));
    assert_eq!(
        found["parity"]["differences"],
        json!([{ "case": "refund", "what": "`get_order` call 1", "shares": [0.0, 1.0] }])
    );
}

#[test]
fn parity_is_not_evaluated_on_few_repeats_or_on_episodes_that_were_not() {
    for (episodes, more) in [(("refund", Refunds, 3), 4), (("intent", Refunds, 5), 10)] {
        let (found, code) = compared(&[episodes], &[episodes]);
        let parity = &found["parity"];
        assert_eq!((code, &parity["status"], &parity["more_episodes"]), (1, &json!("not_evaluated"), &json!(more)));
    }
}
