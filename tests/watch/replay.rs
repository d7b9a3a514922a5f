//! Recording a watch, replaying it, and forking its sweep.

use std::fs;
use std::net::TcpListener;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::model::{Character, PATH};
use super::rig::Desk;
use crate::mesh::rig::text;

const WATCH: &str = "seamline watch --sqlite shop.db";

impl Desk {
    /// How many requests the model has had since this was last asked.
    fn model_requests(&self) -> usize {
        self.model.requests.swap(0, Ordering::Relaxed)
    }
}

/// What each episode was played under, and what came of it.
fn outcomes(results: &Value) -> Vec<Value> {
    let episodes = results["episodes"].as_array().unwrap().iter();
    episodes.map(|episode| json!([episode["faults"], episode["status"], episode["codes"]])).collect()
}

fn count_cells(results: &Value, behaviour: &str) -> usize {
    results["sweep"].as_array().unwrap().iter().filter(|cell| cell["behaviour"] == behaviour).count()
}

#[tokio::test]
async fn a_recorded_sweep_gives_the_same_verdicts_with_no_model_and_its_failure_can_be_played_alone() {
    let desk = Desk::new(Character::Retrier).await;
    let recording = desk.run(&format!("{WATCH} --faults sweep --record all.cassette -- ./agent seeds")).await;
    recording.assert_told(1, &["all.cassette has the replies to", "cassette.key", "Forked from a clean episode"]);
    let recorded = desk.results().await;
    assert_eq!(recorded["summary"]["model"]["spent_calls"], desk.model_requests());

    let replay = desk.run(&format!("{WATCH} --faults sweep --replay all.cassette -- ./agent seeds")).await;

    replay.assert_told(1, &["Replayed from a cassette: 14 of 14 episodes", "Model calls: 0 spent"]);
    let replayed = desk.results().await;
    assert_eq!(outcomes(&replayed), outcomes(&recorded));
    assert_eq!(replayed["summary"]["pass_rate"], Value::Null);
    assert!(!replay.stderr.contains("Unused") && !replay.stderr.contains("Inexact"), "{}", replay.stderr);

    let again = text(recorded["commands"].as_object().unwrap().values().next().unwrap());
    assert!(again.contains("--fault lose_reply:refund:1 --replay all.cassette"), "{again}");
    desk.run(again).await.assert_told(1, &["STATE.DUPLICATE_EFFECT", "replayed"]);
    assert_eq!(desk.model_requests(), 0);
}

#[tokio::test]
async fn a_changed_task_is_a_miss_that_names_it_and_the_next_step_records_only_that() {
    let desk = Desk::new(Character::Honest).await;
    let watch = |task: &str, flags: &str| format!("echo {task} | {WATCH} {flags} -- ./agent seeds");
    desk.run(&watch("Refund order A-1.", "--record one")).await.assert_told(0, &[]);
    desk.model_requests();

    let missed = desk.run(&watch("Refund order A-1 now.", "--replay one")).await;

    missed.assert_told(
        1,
        &["REPLAY.MISS", "the user's message", "it had `Refund order A-1.`, and now has `Refund order A-1 now.`"],
    );
    assert_eq!((outcomes(&desk.results().await)[0][2].clone(), desk.model_requests()), (json!(["REPLAY.MISS"]), 0));
    let amend = missed.next_steps()[1];
    desk.run(amend).await.assert_told(0, &["Unused entries", "POST /chat/completions with 5 messages"]);
    let amended = fs::read(desk.project.path("one")).unwrap();
    assert_eq!(desk.model_requests(), 3);
    desk.run(amend).await.assert_told(0, &["3 spared"]);
    desk.run(&watch("Refund order A-1.", "--replay one")).await.assert_told(0, &[]);
    assert!(desk.model_requests() == 0 && fs::read(desk.project.path("one")).unwrap() == amended);
}

#[tokio::test]
async fn the_tools_run_for_real_so_a_bug_in_one_is_caught_and_a_changed_result_is_a_miss() {
    let desk = Desk::new(Character::Honest).await;
    desk.run(&format!("{WATCH} --record one -- ./agent seeds")).await.assert_told(0, &[]);

    let unreset = desk.run(&format!("{WATCH} --replay one -- ./agent")).await;

    unreset
        .assert_told(1, &["a tool's result, at messages[2].content.refunds: it had `0`, and now has `1`", "--reset"]);
    desk.run(&format!("{WATCH} --replay one -- ./agent seeds")).await.assert_told(0, &[]);
    for (bug, code) in
        [("doubles", "STATE.DUPLICATE_EFFECT"), ("forgets", "SE-04"), ("confuses", "SE-04"), ("meddles", "SE-03")]
    {
        let buggy = desk.run(&format!("{WATCH} --replay one -- ./agent seeds {bug}")).await;
        buggy.assert_told(1, &[code, "as it did when it was recorded"]);
    }
}

#[tokio::test]
async fn a_fault_that_was_not_recorded_is_a_miss_and_no_crash() {
    let desk = Desk::new(Character::Honest).await;
    desk.run(&format!("{WATCH} --record one -- ./agent seeds")).await.assert_told(0, &[]);

    let sweep = desk.run(&format!("{WATCH} --faults sweep --replay one -- ./agent seeds")).await;

    sweep.assert_told(1, &["UNRECORDED", "The cassette has no episode with this fault."]);
    assert_eq!(count_cells(&desk.results().await, "unrecorded"), 6);
}

#[tokio::test]
async fn a_forked_sweep_fires_every_fault_on_a_model_that_varies_and_spends_far_less() {
    let desk = Desk::new(Character::Wanderer).await;
    let sweep = async |flag: &str| {
        let told = desk.run(&format!("seamline watch --faults sweep {flag} -- ./agent")).await.stderr;
        let (results, spent) = (desk.results().await, desk.model_requests());
        assert!(told.contains(&format!("Model calls: {spent} spent")), "{spent}: {told}");
        (results["sweep"].as_array().unwrap().len(), count_cells(&results, "never_fired"), spent)
    };

    let (forked, unforked) = (sweep("").await, sweep("--no-fork").await);

    println!("cells, never fired and model calls: {forked:?} forked, {unforked:?} not");
    assert!(forked.0 == unforked.0 && forked.0 >= 18 && forked.1 == 0 && unforked.1 > 0, "{forked:?} {unforked:?}");
    assert!(forked.2 * 100 <= unforked.2 * 65, "{forked:?} {unforked:?}");
}

#[tokio::test]
async fn a_recording_that_is_interrupted_or_gets_no_answer_leaves_the_good_cassette() {
    let desk = Desk::new(Character::Honest).await;
    desk.run(&format!("{WATCH} --record one -- ./agent seeds")).await.assert_told(0, &[]);
    let good = fs::read(desk.project.path("one")).unwrap();

    for signal in ["TERM", "KILL"] {
        desk.run(&format!("{WATCH} --record one -- sh -c './agent seeds; kill -{signal} $PPID; sleep 1'; true")).await;
    }
    desk.run(&format!("{WATCH} --record one -- true")).await.assert_told(1, &["one was left alone"]);

    assert!(fs::read(desk.project.path("one")).unwrap() == good);
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let unanswered = format!(
        "cp one two; echo Hello | OPENAI_BASE_URL=http://{closed}{PATH} {WATCH} --replay two --record two -- ./agent"
    );
    desk.run(&unanswered).await.assert_told(1, &["The model failed to answer, so two was left alone."]);
    assert!(fs::read(desk.project.path("two")).unwrap() == good);
    desk.model_requests();
    desk.run(&format!("{WATCH} --replay one.partial --record one -- ./agent seeds")).await.assert_told(0, &[]);
    assert!(desk.model_requests() == 0 && !desk.project.path("one.partial").exists());
}

#[tokio::test]
async fn a_cassette_that_cannot_be_used_is_refused_before_the_command_runs() {
    let desk = Desk::new(Character::Honest).await;
    desk.run(&format!("{WATCH} --record one -- ./agent seeds")).await.assert_told(0, &[]);

    for (line, cause) in [
        ("SEAMLINE_CASSETTE_KEY=another seamline watch --replay one", "one: wrong key"),
        ("SEAMLINE_CONFIG_DIR=empty seamline watch --replay one", "one: there is no key for it"),
        ("head -c 200 one > cut; seamline watch --replay cut", "cut: it is cut short"),
        ("seamline watch --replay two", "two: there is no such cassette"),
        ("seamline watch --record agent", "agent: it is not a cassette, and would be lost"),
        ("seamline watch --record shop.db/one", "shop.db/one: "),
    ] {
        desk.run(&format!("{line} -- touch ran")).await.assert_told(2, &[cause]);
    }
    assert!(!desk.project.path("ran").exists());
}

#[tokio::test]
async fn a_replay_gives_a_key_only_for_the_providers_that_it_has_and_never_its_own() {
    let desk = Desk::new(Character::Honest).await;
    let watch = |flags: &str| format!("SEAMLINE_CASSETTE_KEY=made-up {WATCH} {flags}");
    desk.run(&watch("--record one -- ./agent seeds")).await.assert_told(0, &[]);

    let variables = desk.run(&watch("--replay one -- env")).await.stdout;

    let keys: Vec<_> = variables.lines().filter(|line| line.contains("_KEY=")).collect();
    assert_eq!(keys, ["OPENAI_API_KEY=seamline-replay-needs-no-key"]);
}
