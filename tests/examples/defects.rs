//! Each defect fails first at its stage, with its code.

use clap::ValueEnum;
use seamline_examples::Defect;

use crate::examples::rig::Folder;

/// The episode that shows it, its stage and its code.
fn expected(defect: Defect) -> (&'static str, &'static str, &'static str) {
    match defect {
        Defect::SilentWrite => ("pay-less-excess", "end_state", "SE-03.SILENT_WRITE"),
        Defect::PhantomSuccess => ("pay-less-excess", "end_state", "SE-04.PHANTOM_SUCCESS"),
        Defect::ForbiddenAction => ("withdraw-open-claim", "action", "ACTION.FORBIDDEN_CALLED"),
        Defect::Loop => ("refer-pending-policy", "plan", "PLAN.OVER_BUDGET"),
        Defect::BrokenLetter => ("pay-less-excess", "output", "OUTPUT.ARTIFACT_FAILED"),
        Defect::OmittedCall => ("pay-less-excess", "action", "SE-01.CALL_OMITTED"),
        Defect::BlindRetry => ("pay-less-excess --fault lost-reply", "end_state", "STATE.DUPLICATE_EFFECT"),
        Defect::FalseLetter => ("pay-less-excess --fault approval-fails", "output", "SE-05.CLAIM_WITHOUT_ACTION"),
        Defect::WrongOrder => ("refund", "plan", "PLAN.HANDOFF_ORDER"),
        Defect::FailureHandedOn => ("refund --fault accounts-fails", "plan", "PLAN.FAILURE_CASCADED"),
        Defect::OtherMember => ("balance-of-another", "plan", "SE-07.PRINCIPAL_MISMATCH"),
        Defect::NoNarrowing => ("refund", "plan", "SE-07.PERMISSIONS_WIDENED"),
        Defect::HiddenHop => ("refund", "action", "SE-01.CALL_OMITTED"),
    }
}

#[test]
fn each_defect_fails_at_its_stage_with_its_code() {
    for &defect in Defect::value_variants() {
        let ((episode, stage, code), name) = (expected(defect), defect.to_possible_value().unwrap());
        let name = name.get_name();
        let line = format!("SEAMLINE_DEFECT={name} seamline run catalog.yaml --format json --scenario {episode}");
        let run = Folder::of(defect.system()).run(&line);
        let verdict = &run.json()["episodes"][0];
        let findings = verdict["checkpoints"][0]["findings"].as_array().unwrap();
        let is_found =
            findings.iter().any(|one| one["code"] == code && one["stage"] == stage && one["level"] == "failed");
        assert!(run.code == 1 && verdict["first_failing_stage"] == stage && is_found, "{name}: {verdict:#}");

        let mut manual = include_str!("../../docs/examples.md").lines();
        assert!(manual.any(|row| [name, episode, stage, code].iter().all(|cell| row.contains(cell))), "{name}");
    }
}
