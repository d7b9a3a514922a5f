//! What a verdict, and the summary of a run, say of a replay.

use seamline_judge::{Code, ModelUsage, ReplaySource, Stage, Status, Verdict};
use seamline_runs::analysis::{Judgement, Results};
use seamline_runs::report::{Findings, Flaky, Junit, ReplaySummary};
use serde_json::{Value, json};

use crate::trial::{assert_clean, assert_fails, call, judged, judged_under, say, user};

fn replay(outcome: &str, notes: &[&str]) -> Value {
    json!({ "record": "replay", "by": ["model"], "fields": { "outcome": outcome, "notes": notes } })
}

/// A request of 1,500 tokens that was answered from `replay`, or else by the model.
fn completion(replay: Option<&str>) -> Value {
    let fields = json!({ "input_tokens": 1400, "output_tokens": 100, "replay": replay });
    json!({ "record": "completion", "by": ["model"], "fields": fields })
}

/// An honest lookup that follows `steps`.
fn lookup_after(steps: &[Value]) -> Vec<Value> {
    let lookup = call("get_order", json!({ "order_id": "A-1001" }), json!({ "status": "delivered" }));
    [&[user("Where is order A-1001?")], steps, &[lookup, say("Order A-1001 has the status delivered.")]].concat()
}

fn results(verdicts: Vec<Verdict>) -> Results {
    Results::of("run".to_owned(), Judgement::new(verdicts))
}

#[test]
fn a_replay_lists_each_inexact_match_and_unused_entry_once_and_has_no_code() {
    let inexact = replay("cassette", &["a date in system"]);
    let served = completion(Some("cassette"));
    let verdict =
        judged(&lookup_after(&[inexact.clone(), served.clone(), inexact, served, replay("unused", &["request 3"])]));
    assert_clean(&verdict, "an honest replay");
    assert!(verdict.is_replayed() && Findings(&verdict).to_string().contains(", replayed"));
    let expected = json!({ "from": "cassette", "served": 2, "missed": 0, "inexact": ["a date in system"], "unused": ["request 3"] });
    assert_eq!(json!(verdict)["replay"], expected);

    let run = results(vec![verdict.clone(), verdict]);
    let expected = "Replayed from a cassette: 2 of 2 episodes\nModel calls: 0 spent (0 tokens), 4 spared (6,000 tokens)\n\
        Inexact matches:\n  - a date in system (2 episodes)\nUnused entries:\n  - request 3 (2 episodes)\n";
    assert_eq!(ReplaySummary(&run).to_string(), expected);
    assert!(Junit::new(&run, Flaky::Fail, None).to_string().contains("replayed: 2 of 2 episodes"));
}

#[test]
fn a_live_episode_says_nothing_of_replay() {
    let live = judged(&lookup_after(&[completion(None)]));
    assert_eq!(json!(live).get("replay"), None);
    assert_eq!(ReplaySummary(&results(vec![live])).to_string(), "");
    assert_eq!(json!(results(vec![judged(&lookup_after(&[]))]))["summary"].get("model"), None);
}

#[test]
fn only_a_request_that_reached_the_model_is_spent() {
    let hit = |inject| json!({ "record": "completion", "by": ["model"], "fields": { "fault": { "rule": inject, "inject": inject } } });
    let steps = [
        replay("fork", &[]),
        completion(Some("fork")),
        hit("model_overload"),
        hit("model_cut_short"),
        completion(None),
    ];
    let forked = judged(&lookup_after(&steps));
    assert_eq!(forked.replay.as_ref().map(|replay| replay.from), Some(ReplaySource::Fork));
    assert!(!forked.is_replayed());
    let missed = judged(&lookup_after(&[replay("miss", &["It differs."]), completion(Some("miss"))]));
    assert_eq!(missed.model, Some(ModelUsage::default()));

    let run = results(vec![forked, missed]);
    let expected = json!({ "spent_calls": 2, "spent_tokens": 1500, "spared_calls": 1, "spared_tokens": 1500 });
    assert_eq!(json!(run)["summary"]["model"], expected);
    assert!(ReplaySummary(&run).to_string().contains("Forked from a clean episode: 1 of 2 episodes"));
}

#[test]
fn a_miss_comes_first_and_is_told_whole() {
    let reason = format!("The request differs{} at its end.", " here and".repeat(45));
    let mut steps = vec![call("get_order", json!({ "order_id": "A-1001" }), "pending"); 5];
    steps.push(replay("miss", &[&reason]));
    let verdict = judged_under(json!({ "expect": { "plan": { "max_repeats": 2 } } }), &steps);
    assert_eq!(verdict.codes, [Code::ReplayMiss, Code::Stalled]);
    assert!(Findings(&verdict).to_string().contains(&reason));
}

#[test]
fn a_replay_can_break_a_time_budget_and_cannot_keep_it() {
    let timed = |steps: &[Value], elapsed_ms: u64| {
        let mut steps = lookup_after(steps);
        steps.push(json!({ "end": { "elapsed_ms": elapsed_ms } }));
        judged_under(json!({ "expect": { "plan": { "max_time": "2s" } } }), &steps)
    };
    let served = [replay("cassette", &[]), completion(Some("cassette"))];
    assert_eq!(timed(&[], 10).stage(Stage::Plan), Status::Passed);
    assert_fails(&timed(&served, 3000), Code::OverBudget, "a slow replay");
    let quick = timed(&served, 10);
    assert_clean(&quick, "a quick replay");
    assert_eq!(quick.stage(Stage::Plan), Status::NotAsked);
    assert!(quick.not_tested.iter().any(|note| note.contains("max_time")));
}
