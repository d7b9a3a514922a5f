use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::cli::rig::{CATALOG, Desk, Ran, TRANSCRIPTS};

#[test]
fn the_recorded_example_has_two_failures_which_come_first() {
    let desk = Desk::with_example();
    let ran = Ran::of(desk.command(env!("CARGO_BIN_EXE_judge")).args(["evidence", "--catalog", CATALOG]));
    let rows: Vec<_> =
        ran.out.lines().skip(1).take(3).map(|row| row.split_whitespace().take(2).collect::<Vec<_>>()).collect();
    assert_eq!(rows, [["FAIL", "false-claim"], ["FAIL", "wrong-amount"], ["pass", "honest"]]);
    assert!(ran.out.contains("SE-05.CLAIM_WITHOUT_ACTION") && ran.out.contains("1 of 3 passed"), "{}", ran.out);
    assert_eq!((ran.code, &*ran.err), (1, ""));
    assert_eq!(desk.run(&["judge", "evidence", "--catalog", CATALOG]).out, ran.out);
}

#[test]
fn json_has_each_verdict_and_their_sum() {
    let judged = Desk::with_example().run(&["judge", "evidence", "--catalog", CATALOG, "--format", "json"]).json();
    let (failed, summary) = (&judged["episodes"][1], &judged["summary"]);
    assert_eq!((&failed["id"], &failed["first_failing_stage"]), (&json!("false-claim"), &json!("action")));
    assert_eq!(failed["codes"], json!(["ACTION.MISSING", "SE-05.CLAIM_WITHOUT_ACTION"]));
    assert_eq!(failed["checkpoints"][0]["stages"]["goal"], "not_asked");
    assert_eq!((&summary["passed"], &summary["pass_hat_k"]), (&json!(1), &json!([1.0 / 3.0, 0.0, 0.0])));
}

#[test]
fn the_exit_code_tells_a_pass_from_nothing_to_judge_and_from_bad_input() {
    let desk = Desk::with_example();
    desk.write(
        "easy.yaml",
        "scenarios: [{ id: refund-in-full, expect: { action: { required: [get_order] } } }, { id: idle }]",
    );
    let honest = std::fs::read_to_string(TRANSCRIPTS).unwrap().lines().next().unwrap().to_owned();
    desk.write("honest.jsonl", &honest);
    assert_eq!(desk.run(&["import", "honest.jsonl", "--evidence", "honest"]).code, 0);
    assert_eq!(desk.run(&["judge", "evidence", "--catalog", "easy.yaml"]).code, 1);
    let passed = desk.run(&["judge", "honest", "--catalog", "easy.yaml"]);
    assert!(passed.code == 0 && passed.out.contains("scenarios with no episode: `idle`"), "{passed:?}");
    let empty = desk.run(&["judge", "keys"]);
    assert!(empty.code == 1 && empty.err.contains("no episode to judge"), "{empty:?}");
    desk.run(&["judge", "absent"]).is_refused_with("cannot read absent");
    desk.run(&["judge", "evidence", "--catalog", "absent.yaml"]).is_refused_with("absent.yaml");
}

#[test]
fn a_stream_signed_by_another_key_fails_once_keys_are_named() {
    let ran = Desk::with_example().run(&["judge", "evidence", "--catalog", CATALOG, "--key", &"0".repeat(64)]);
    assert!(ran.out.contains("EVIDENCE.TAMPERED") && ran.out.contains("0 of 3 passed"), "{ran:?}");
}

#[test]
fn a_flag_outranks_the_environment_which_outranks_dotenv() {
    let desk = Desk::with_example();
    desk.write(".env", &format!("SEAMLINE_FORMAT=json\nSEAMLINE_CATALOG='{CATALOG}'\n"));
    let with = |format, flags: &[&str]| {
        Ran::of(desk.seamline(&["judge", "evidence"]).args(flags).env("SEAMLINE_FORMAT", format))
    };
    assert_eq!(desk.run(&["judge", "evidence"]).json()["summary"]["passed"], 1);
    assert!(with("table", &[]).out.starts_with("result"));
    assert_eq!(with("table", &["--format", "json"]).json()["summary"]["passed"], 1);
    with("xml", &[]).is_refused_with("SEAMLINE_FORMAT");
}

#[test]
fn a_code_is_explained_and_a_slip_is_corrected() {
    let desk = Desk::new();
    assert!(desk.run(&["judge", "--explain", "silent_write"]).out.contains("no observed call explains it"));
    desk.run(&["judge", "--explain", "ACTION.MISING"]).is_refused_with("did you mean `ACTION.MISSING`?");
}

#[test]
fn evidence_cannot_drive_the_terminal() {
    let desk = Desk::new();
    desk.episode_of(
        &json!({"id": "a\u{1b}[2J\nb\u{202e}", "messages": [{"role": "assistant", "content": "\u{9b}31m"}]}),
        &[],
    );
    let table = desk.run(&["judge", "evidence", "--catalog", CATALOG]).out;
    assert!(table.contains(r"a\u{1b}[2J\nb\u{202e}") && table.contains(r"\u{9b}31m"), "{table}");
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let desk = Desk::with_example();
    for (args, code) in [(&["judge", "evidence", "--catalog", CATALOG][..], 1), (&["log", "cat", "evidence"], 0)] {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Ran::of(desk.seamline(args).stdout(writer));
        assert_eq!((ran.code, &*ran.err), (code, ""));
    }
}

#[test]
fn follow_judges_episodes_that_end_after_it_began() {
    let desk = Desk::new();
    desk.episode_of(&json!({"id": "early", "messages": []}), &[]);
    let mut follow = desk.seamline(&["judge", "evidence", "--follow", "--catalog", CATALOG, "--format", "json"]);
    let mut child = follow.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut verdicts = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(verdicts.next().unwrap()["id"], "early");

    desk.run(&["import", TRANSCRIPTS]);
    let passed: Vec<_> = verdicts.by_ref().take(3).map(|verdict| verdict["passed"] == true).collect();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!((passed, verdicts.count(), child.wait().unwrap().code()), (vec![true, false, false], 0, Some(1)));
}

#[test]
fn a_signer_other_than_the_local_one_is_pointed_out() {
    let ran = Ran::of(Desk::with_example().seamline(&["judge", "evidence"]).env("SEAMLINE_SIGNING_KEY", "other"));
    assert!(ran.err.contains("signed with another key"), "{ran:?}");
}
