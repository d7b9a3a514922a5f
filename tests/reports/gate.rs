//! `seamline gate` and `seamline pack`.

use std::fs;

use crate::cli::rig::{Desk, Ran};
use crate::reports::runs::Deed::{GivesUp, Lies, Refunds};
use crate::reports::runs::transcript;

fn gate(desk: &Desk, rule: &str, flags: &str) -> Ran {
    desk.write("gate.yaml", &format!("rules:\n  - {rule}\n"));
    desk.line(format!("gate {flags}").trim())
}

#[test]
fn each_rule_passes_and_fails_on_either_side_of_its_threshold() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 9), ("refund", Lies, 1), ("exchange", Refunds, 10)]);
    let of = "of: { scenarios: [refund, ex*] }";
    for (met, broken) in [
        ("codes: { forbid: [SE-05.*], max: 1 }".into(), "codes: { forbid: [claim_without_action] }".into()),
        ("severity: { at_least: critical, max: 1 }".into(), "severity: { at_least: high }".into()),
        (format!("pass_rate: {{ min: 90%, {of} }}"), format!("pass_rate: {{ min: 0.91, {of} }}")),
        (format!("lower_bound: {{ min: 0.59, {of} }}"), format!("lower_bound: {{ min: 0.99, {of} }}")),
        (format!("pass_hat_k: {{ k: 2, min: 0.9, {of} }}"), format!("pass_hat_k: {{ k: 3, min: 0.9, {of} }}")),
    ] {
        gate(&desk, &met, "").ends(0, "The gate passed");
        gate(&desk, &broken, "").ends(1, "FAIL");
    }
    gate(&desk, "severity: { at_least: critical }\nseverities: { SE-05.CLAIM_WITHOUT_ACTION: low }", "")
        .ends(0, "passed");
}

#[test]
fn a_sample_that_cannot_decide_fails_and_the_runs_that_it_asks_for_are_just_enough() {
    let (desk, rule) = (Desk::new(), "lower_bound: { min: 0.9, of: { tags: [money] } }");
    for (episodes, code, words) in [(5, 1, "at least 30 more runs"), (34, 1, "at least 1 more run "), (35, 0, "passed")]
    {
        desk.save(&[("refund", Refunds, episodes)]);
        gate(&desk, rule, "").ends(code, words);
    }
    gate(&desk, "pass_hat_k: { k: 40, min: 0.5, of: { tags: [money] } }", "").ends(1, "at least 5 more runs");
}

#[test]
fn what_was_not_played_or_not_evaluated_meets_no_rule() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 1), ("intent", Refunds, 1)]);
    for rule in [
        "severity: { at_least: critical }",
        "pass_rate: { min: 0 }",
        "pass_rate: { min: 0, of: { scenarios: [refund, refnud] } }",
        "pass_rate: { min: 0, of: { tags: [none] } }",
        "regressions: { max: 0 }",
        "parity: required",
    ] {
        gate(&desk, rule, "").ends(1, "UNDECIDED");
    }
}

#[test]
fn a_known_failure_is_no_regression_and_a_dropped_case_is_no_pass() {
    let desk = Desk::new();
    let baseline = format!("--baseline {}", desk.save(&[("refund", Refunds, 1), ("exchange", GivesUp, 1)]));
    gate(&desk, "regressions: { max: 0 }", &baseline).ends(0, "passed");
    desk.save(&[("refund", GivesUp, 1), ("exchange", GivesUp, 1)]);
    gate(&desk, "regressions: { max: 0 }", &baseline).ends(1, "1 of 2: `refund`");
    desk.save(&[("exchange", GivesUp, 1)]);
    gate(&desk, "regressions: { max: 0 }", &baseline).ends(1, "not played: `refund`");
    gate(&desk, "regressions: { allow_missing: true }", &baseline).ends(0, "passed");
}

#[test]
fn evidence_that_was_changed_or_lost_since_shuts_the_gate() {
    let (desk, rule) = (Desk::new(), "severity: { at_least: low }");
    let evidence = desk.path(&format!("runs/{}/evidence", desk.save(&[("refund", Refunds, 1)])));
    gate(&desk, rule, "").ends(0, "evidence intact");
    let stream = fs::read_dir(evidence).unwrap().next().unwrap().unwrap().path();
    let files = fs::read_dir(&stream).unwrap().map(|entry| entry.unwrap().path());
    for segment in files.filter(|file| !file.ends_with("head")) {
        let bytes = fs::read(&segment).unwrap();
        fs::write(segment, &bytes[1..]).unwrap();
    }
    gate(&desk, rule, "").ends(1, "its evidence was changed");
    fs::remove_dir_all(stream).unwrap();
    gate(&desk, rule, "").ends(1, "is gone");
}

#[test]
fn no_command_decides_on_a_run_that_has_lost_a_stream_its_catalog_or_a_verdict() {
    let harms = [
        ("rm -r evidence/$(ls evidence | head -n 1)", "is gone"),
        ("rm catalog.json", "catalog.json is gone"),
        ("sed -i.old 's/\"passed\": true/\"passed\": false/' verdicts.json", "do not make its sum"),
    ];
    for (harm, words) in harms {
        let desk = Desk::new();
        desk.write("other.jsonl", &transcript("other", "refund", &["refund"], "Done.").to_string());
        desk.line("import other.jsonl");
        let run = desk.save(&[("refund", Refunds, 1)]);
        assert_eq!(desk.line("junit").code, 0);

        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-c", harm]).current_dir(desk.path("runs").join(run)).status().unwrap().success());

        for command in ["junit", "scorecard", "defects", "compare latest latest", "check certify latest"] {
            desk.line(command).is_refused_with(words);
        }
        assert_ne!(gate(&desk, "pass_rate: { min: 0, of: { scenarios: [refund] } }", "").code, 0);
    }
}

#[test]
fn a_baseline_that_was_not_evaluated_excuses_nothing() {
    let desk = Desk::new();
    desk.save(&[("intent", Refunds, 1)]);
    desk.line("junit --baseline latest").ends(1, "<error");
    gate(&desk, "regressions: { max: 0 }", "--baseline latest").ends(1, "UNDECIDED");
}

#[test]
fn a_mistake_in_a_policy_is_named_with_its_line() {
    let desk = Desk::new();
    for (rule, words) in [
        ("pass_rat: { min: 1 }", "did you mean `pass_rate`"),
        ("pass_rate: { min: 95 }", "0.95 or 95%"),
        ("pass_rate: { min: 1, mni: 1 }", "gate.yaml:2"),
        ("lower_bound: { min: 1 }", "no sample shows"),
        ("codes: { forbid: [SE-09.*] }", "is not a code"),
        ("codes: { forbid: [SE-06.*] }", "parity: required"),
        ("{ parity: required, regressions: {} }", "just one of"),
    ] {
        gate(&desk, rule, "").is_refused_with(words);
    }
    for empty in ["rules: []", "version: 1", "checks: []"] {
        desk.write("gate.yaml", empty);
        desk.line("gate").is_refused_with("there is no rule");
    }
}

#[test]
fn a_policy_may_have_checks_alone() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 2)]);
    desk.write("gate.yaml", "checks: [budget --tool-calls 9]");
    desk.line("gate").ends(0, "The gate passed");
    desk.write("gate.yaml", "checks: [certify]");
    desk.line("gate").ends(1, "The gate failed");
}

#[test]
fn a_check_decides_the_same_as_a_value_and_as_a_command_line() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 6), ("exchange", Lies, 3)]);
    for (value, line, status) in [
        ("budget: { tool_calls: 9 }", "budget --tool-calls 9", "passed"),
        ("Budget: { tool_calls: 1 }", "budget --tool-calls 1", "failed"),
        ("certify: {}", "certify", "failed"),
        (
            "certify: { p0: 0.5, p1: 0.9, of: { scenarios: ref* } }",
            "certify --p0 0.5 --p1 0.9 --scenario 'ref*'",
            "passed",
        ),
        ("certify: { agents: [95/100, 0.9], handoffs: 1 }", "certify --agents 95/100,0.9 --handoffs 1", "failed"),
        ("coverage: { read_by: refund, expected: [x, y] }", "coverage --read-by refund --expected x,y", "failed"),
    ] {
        desk.write("gate.yaml", &format!("checks:\n  - {value}\n  - {line}\n"));
        let gate = desk.line("gate --format json").json();
        let (as_value, as_line) = (&gate["rules"][1], &gate["rules"][2]);
        assert_eq!((&as_value["status"], &as_line["status"]), (&status.into(), &status.into()), "{line}: {gate}");
        assert_eq!(as_value["found"], as_line["found"], "{line}");
        assert_eq!(as_line["rule"], format!("check {line}"));
    }
    desk.write("gate.yaml", "checks: [budget: { tool_calls: 9 }]");
    desk.line("gate").ends(0, "check budget (tool_calls: 9)");
    desk.write("gate.yaml", "checks: [contract: { file: absent.yaml }]");
    desk.line("gate").is_refused_with("in the policy's check `contract (file: absent.yaml)`: ");
}

#[test]
fn a_mistake_in_a_check_is_reported_with_its_line_before_a_run_is_opened() {
    let desk = Desk::new();
    for (check, words) in [
        ("bugdet: {}", "did you mean `budget`?"),
        ("budget: { tool_cals: 9 }", "did you mean `tool_calls`?"),
        ("budget: { stall_rounds: 0 }", "at least two rounds"),
        ("{ budget: {}, pin: {} }", "an item holds one check"),
        ("contract: {}", "`file` is missing"),
        ("coverage: { expected: [x] }", "which tool reads"),
        ("cadence: { from: 2025-01 }", "which state source"),
        ("budget --tool-cals 9", "--tool-calls"),
        ("budget --scenario 'ref*", "a quote is not closed"),
        ("certify --at-least 2", "a rate from 0 to 1"),
        ("pin --save", "a gate saves no pins"),
        ("pin --check -- server", "its own run"),
    ] {
        desk.write("gate.yaml", &format!("checks:\n  - certify\n  - {check}\n"));
        let ran = desk.line("gate");
        ran.is_refused_with(words);
        ran.is_refused_with("gate.yaml:3");
    }
    desk.line("validate gate.yaml").is_refused_with("gate.yaml:3");
}

#[test]
fn a_pack_is_ready_on_its_own_scenarios_alone_once_all_were_played() {
    let desk = Desk::new();
    desk.save(&[("refund", Refunds, 2), ("exchange", Lies, 1)]);
    let packs = "packs:
  money: { tags: [money], rules: &rules [severity: { at_least: critical }] }
  swaps: { scenarios: [exchange], rules: *rules }
  wide: { scenarios: [refund, intent], rules: *rules }";
    desk.write("packs.yaml", packs);
    desk.line("pack money").ends(0, "`money` is ready");
    desk.line("pack swaps latest").ends(1, "`swaps` is not ready");
    desk.line("pack wide").ends(1, "some have no episode: `intent`");
    desk.line("pack mony").is_refused_with("did you mean `money`");
    desk.write("packs.yaml", include_str!("../../config/packs.yaml"));
    desk.line("pack payments").ends(1, "more runs are needed");
}
