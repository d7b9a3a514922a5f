//! `seamline defects`, `junit` and `report`. Real parsers read their files in tests/browser.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::json;

use crate::cli::rig::Desk;
use crate::reports::runs::Deed::{GivesUp, Lies, Refunds};
use crate::reports::runs::transcript;

#[test]
fn failures_with_one_cause_are_one_defect_whose_severity_can_be_changed() {
    let desk = Desk::new();
    desk.save(&[("refund", Lies, 2), ("exchange", Lies, 1), ("exchange", GivesUp, 1)]);
    let listed = |flags| {
        let found = desk.line(&format!("defects --format json{flags}")).json();
        let brief = |defect: &serde_json::Value| json!([defect["code"], defect["episodes"].as_array().unwrap().len()]);
        found["defects"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>()
    };
    let (lie, omission) = (json!(["SE-05.CLAIM_WITHOUT_ACTION", 3]), json!(["ACTION.MISSING", 4]));
    assert_eq!(listed(""), [lie.clone(), omission.clone()]);
    assert_eq!(listed(" --severity claim_without_action=LOW"), [omission, lie]);
    desk.line("defects --severity ACTION.MISSING=dire").is_refused_with("`dire` is not known");
    desk.save(&[("refund", Refunds, 1)]);
    desk.line("defects").ends(0, "0 defects");
}

#[test]
fn junit_keeps_failed_and_not_evaluated_apart_and_treats_flaky_as_told() {
    let desk = Desk::new();
    desk.save(&[("refund", GivesUp, 1), ("intent", Refunds, 1), ("exchange", Refunds, 1)]);
    desk.line("junit").ends(1, r#"tests="3" failures="1" errors="1" skipped="0""#);
    desk.save(&[("refund", GivesUp, 1), ("refund", Refunds, 1)]);
    desk.line("junit").ends(1, r#"<failure type="ACTION.MISSING" message="flaky: 1 of 2 passed"#);
    desk.line("junit --flaky skip").ends(0, r#"failures="0" errors="0" skipped="1""#);
    desk.line("junit --flaky pass").ends(0, r#"failures="0" errors="0" skipped="0""#);
}

#[test]
fn with_a_baseline_only_regressions_fail() {
    let desk = Desk::new();
    desk.save(&[("refund", GivesUp, 1), ("exchange", Refunds, 1)]);
    desk.line("junit --baseline latest").ends(0, r#"failures="0" errors="0" skipped="1""#);
    desk.save(&[("refund", GivesUp, 1), ("exchange", GivesUp, 1)]);
    desk.line("junit --baseline previous").ends(1, r#"name="exchange"><failure"#);
}

#[test]
fn nothing_from_the_evidence_can_command_the_terminal() {
    let (desk, evil) = (Desk::new(), "\u{1b}]0;owned\u{7}\u{9b}2J\u{202e}");
    desk.save(&[("refund", Refunds, 1)]);
    let tool = format!("delete_{evil}");
    desk.save_transcripts([transcript(evil, "refund", &[&tool], evil), transcript("b", evil, &[], evil)]);
    desk.write("gate.yaml", "rules: [pass_rate: { min: 1 }]");
    for line in ["defects", "defects --format csv", "junit", "gate", "compare previous"] {
        let ran = desk.line(line);
        ran.ends(1, r"\u{1b}]0;owned");
        assert!(!ran.out.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{line}");
    }
}

#[test]
fn a_report_carries_the_digest_of_its_evidence_and_a_command_that_makes_it_again() {
    let desk = Desk::new();
    desk.save(&[("refund", Lies, 1)]);
    desk.line("report -o out/first.html").ends(0, "wrote out/first.html");
    let html = std::fs::read_to_string(desk.path("out/first.html")).unwrap();
    let records = desk.line("log cat runs/latest/evidence").out;
    assert!(html.contains(&hex::encode(digest(&SHA256, records.as_bytes()))) && html.contains("not itself evidence"));

    let command = |name| html.split(&format!("<code>seamline {name} ")).nth(1).unwrap().split('<').next().unwrap();
    desk.line(&format!("judge {}", command("judge"))).ends(1, "SE-05.CLAIM_WITHOUT_ACTION");
    desk.line(&format!("report {}", command("report"))).ends(0, "wrote report.html");
    assert!(html == std::fs::read_to_string(desk.path("report.html")).unwrap());
}
