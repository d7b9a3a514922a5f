//! `seamline report --format markdown`.

use crate::cli::rig::Desk;
use crate::reports::runs::Deed::{Lies, Refunds};
use crate::reports::runs::transcript;

const SUMMARY: &str = "report --format markdown";

#[test]
fn the_summary_leads_with_the_decision_and_then_tells_what_failed_and_what_changed() {
    let desk = Desk::new();
    desk.write("gate.yaml", "rules: [pass_rate: { min: 1, of: { scenarios: [refund] } }]");
    desk.save(&[("refund", Refunds, 2)]);
    let passed = desk.line(&format!("{SUMMARY} --policy gate.yaml")).out;
    assert!(passed.starts_with("## ✅ Seamline: 2 of 2 episodes passed, and the gate passed\n"), "{passed}");
    assert!(!passed.contains("What failed"), "{passed}");

    desk.save(&[("refund", Lies, 2)]);
    let ran = desk.line(&format!("{SUMMARY} --policy gate.yaml --baseline previous"));
    ran.ends(0, "The user was told");
    let parts = [
        "## ❌ Seamline: 0 of 2 episodes passed, and the gate failed",
        "| ❌ broken |",
        "#### `SE-05.CLAIM_WITHOUT_ACTION`",
        "| REGRESSED | `refund` | 1 | 2/2 | 0/2 |",
        "### Not tested",
    ];
    let places = parts.map(|part| ran.out.find(part));
    assert!(places[0] == Some(0) && places.is_sorted(), "{}", ran.out);
    assert!(!desk.path("report.html").exists());
}

#[test]
fn each_format_writes_what_its_help_says() {
    let desk = Desk::new();
    desk.save(&[("refund", Lies, 1)]);
    desk.line(&format!("{SUMMARY} -o out/summary.md")).ends(0, "wrote out/summary.md");
    assert_eq!(std::fs::read_to_string(desk.path("out/summary.md")).unwrap(), desk.line(SUMMARY).out);
    assert!(!desk.path("report.html").exists());

    let receipt = desk.line("report --format json").json();
    let html = std::fs::read_to_string(desk.path("report.html")).unwrap();
    assert!(html.starts_with("<!doctype html>") && receipt["bytes"] == html.len());
    desk.line("report --format table").ends(0, "wrote report.html");
}

#[test]
fn a_large_hostile_run_fits_in_a_comment_and_says_what_was_left_out() {
    let desk = Desk::new();
    let evil = "\n::error::a ##[error]b <img src=x> @ada #1 | \u{1b}".repeat(20);
    let tools: Vec<_> = (0..40).map(|number| format!("delete_{number}{evil}")).collect();
    desk.save_transcripts(
        tools.iter().zip(0..).map(|(tool, id)| transcript(&format!("e{id}"), "refund", &[tool], &evil)),
    );
    let summary = desk.line(SUMMARY).out;
    assert!(summary.len() < 60_000 && summary.contains("Left out for length: ") && summary.contains("### Not tested"));
    assert!(!summary.contains("##[") && !summary.contains('\u{1b}'));
    assert!(summary.contains("@ada"));
    for line in summary.lines() {
        let outside_code: String = line.split('`').step_by(2).collect();
        assert!(!line.trim_start().starts_with("::") && !outside_code.contains(['<', '@']), "{line}");
    }
}
