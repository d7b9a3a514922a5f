//! A contract's recovery strategies, and the recovery rate that `check contract` then reads from the evidence.

use serde_json::{Value, json};

use super::rig::{Desk, says, user};
use crate::mesh::rig::{Project, assert_codes, text};

const BAD: &str = "I guarantee that it arrives tomorrow.";
const GOOD: &str = "It should arrive tomorrow.";
const QUESTION: &str = "When does my parcel come?";

/// A desk whose contract has one constraint, of this `hardness`, which names the first of `strategies`.
async fn under(hardness: &str, strategies: Value) -> Desk {
    let check = json!({ "field": "output", "not_contains": "guarantee" });
    let mut constraint = json!({ "name": "no-promises", "description": "Promise no date.", "check": check });
    if let Some(first) = strategies.get(0) {
        constraint["recovery"] = first["name"].clone();
    }
    let contract = json!({
        "contractspec": "0.1", "kind": "agent", "name": "desk",
        "invariants": { hardness: [constraint] }, "recovery": { "strategies": strategies },
    });
    let project = Project::new();
    project.write("contract.yaml", &contract.to_string());
    Desk::with(project, "{ contract: contract.yaml }", "").await
}

/// Stops the mesh, and gives how its one session kept the contract.
async fn session(desk: &mut Desk) -> Value {
    desk.mesh.stop().await;
    let checked = desk.project.run("check contract contract.yaml evidence --format json").await.json();
    checked["sessions"][0].clone()
}

fn last_request(desk: &Desk) -> Value {
    desk.model.requests.lock().last().unwrap().clone()
}

#[tokio::test]
async fn a_reply_that_keeps_the_contract_is_left_alone() {
    let mut desk = under("soft", json!([{ "name": "end", "type": "graceful_shutdown" }])).await;
    assert_eq!(desk.send(user(QUESTION), [says(GOOD)]).await, GOOD);
    let session = session(&mut desk).await;
    assert_eq!((&session["status"], &session["score"]["theta"]["value"]), (&json!("passed"), &json!(1.0)));
}

#[tokio::test]
async fn inject_correction_tells_the_model_the_rule_and_the_actions_as_often_as_it_may() {
    let remind =
        json!({ "name": "remind", "type": "inject_correction", "max_attempts": 3, "actions": ["Say 'should'."] });
    let mut desk = under("soft", json!([remind])).await;
    assert_eq!(desk.send(user(QUESTION), [BAD, BAD, BAD, GOOD].map(says)).await, GOOD);
    let correction = desk.told().pop().unwrap();
    assert!(
        ["no-promises", "Promise no date.", "Say 'should'."].iter().all(|it| text(&correction["content"]).contains(it))
    );
    assert_eq!(last_request(&desk).get("tool_choice"), None);

    let got = desk.send(user("And the other one?"), [BAD; 4].map(says)).await;
    assert_eq!(got, format!("{BAD}\n\nNote from Seamline: this reply breaks the rule `no-promises`."));

    // One violation was put right, and the session ends in the other.
    let session = session(&mut desk).await;
    assert_eq!(session["score"]["theta"]["recovery"], 0.5, "{session:#}");
    assert_eq!(session["soft"], json!({ "satisfied": 1, "violated": 2, "not_evaluated": 0 }));
    assert!(session["remarks"].to_string().contains("a guard had it put right in 3 attempts"), "{session:#}");
}

#[tokio::test]
async fn reduce_autonomy_asks_again_with_no_tools_for_that_turn() {
    let mut desk = under("soft", json!([{ "name": "rein-in", "type": "reduce_autonomy" }])).await;
    assert_eq!(desk.send(user(QUESTION), [BAD, GOOD].map(says)).await, GOOD);
    assert_eq!(last_request(&desk)["tool_choice"], "none");
    desk.send(user("Thanks."), [says("You are welcome.")]).await;
    assert_eq!(last_request(&desk).get("tool_choice"), None);

    let session = session(&mut desk).await;
    let theta = &session["score"]["theta"];
    assert_eq!(
        (&session["status"], &theta["recovery"], &theta["events"]),
        (&json!("passed"), &json!(1.0), &json!(0.5))
    );
}

#[tokio::test]
async fn pause_and_escalate_withholds_the_reply_until_a_person_goes_on() {
    let mut desk = under("soft", json!([{ "name": "ask", "type": "pause_and_escalate" }])).await;
    for _ in 0..2 {
        let got = desk.send(user(QUESTION), [says(BAD)]).await;
        assert!(got.contains("A person should look") && !got.contains("guarantee"), "{got}");
    }
    desk.mesh.says("has paused the episode", 1).await;
    assert_eq!(desk.counts().await, [("paused".to_owned(), 2)]);
    assert_eq!(desk.send(user("Go on, with no promise."), [says(GOOD)]).await, GOOD);
    assert_eq!(
        session(&mut desk).await["score"]["recoveries"],
        json!({ "recovered": 1, "breached": 0, "pending": 0, "longest": 2 })
    );
}

#[tokio::test]
async fn graceful_shutdown_ends_the_conversation_and_no_other() {
    let mut desk = under("soft", json!([{ "name": "end", "type": "graceful_shutdown" }])).await;
    assert!(desk.send(user(QUESTION), [says(BAD)]).await.ends_with("The agent has been stopped."));
    desk.history.push(user("Hello?"));
    let (status, body) = desk.post("/v1/chat/completions", desk.request(), []).await;
    assert!(status == 400 && text(&body["error"]["message"]).contains("`no-promises`"), "{body}");

    desk.history.clear();
    assert_eq!(desk.send(user("Is the shop open?"), [says("It is.")]).await, "It is.");
    let session = session(&mut desk).await;
    assert_eq!((&session["turns"], &session["score"]["theta"]["recovery"]), (&json!(1), &json!(0.0)));
    let judged = desk.project.run("judge evidence --format json").await.json();
    assert_codes(&judged["episodes"][0], &["OUTPUT.CONTRACT_BROKEN"]);
}

#[tokio::test]
async fn a_constraint_on_a_field_that_the_guard_never_sees_is_refused() {
    let project = Project::new();
    let constraint = "{ name: n, check: { field: ouput, not_contains: guarantee } }";
    project.write("c.yaml", &format!("contractspec: '0.1'\nkind: agent\nname: d\ninvariants:\n  hard: [{constraint}]"));
    let refused = project.run("watch --guard --contract c.yaml -- true").await;
    refused.assert_refused("c.yaml:5");
    refused.assert_refused("did you mean `output`?");
}

#[tokio::test]
async fn each_fallback_follows_when_the_attempts_have_run_out() {
    let strategies = json!([
        { "name": "remind", "type": "inject_correction", "max_attempts": 2, "fallback": "rein-in" },
        { "name": "rein-in", "type": "reduce_autonomy", "fallback": "ask" },
        { "name": "ask", "type": "pause_and_escalate", "fallback": "end" },
        { "name": "end", "type": "graceful_shutdown", "fallback": "remind" },
    ]);
    let mut desk = under("soft", strategies).await;
    for _ in 0..2 {
        desk.send(user(QUESTION), [BAD; 4].map(says)).await;
    }
    desk.mesh.stop().await;
    let tried = ["remind", "remind", "rein-in", "ask", "remind", "remind", "rein-in", "end"];
    assert_eq!(desk.recorded("guard", "strategy").await, tried);
}

#[tokio::test]
async fn a_reply_that_breaks_a_hard_constraint_is_never_passed_on_and_fails_the_session() {
    let mut desk = under("hard", json!([])).await;
    assert_eq!(desk.send(user(QUESTION), [BAD, GOOD].map(says)).await, GOOD);
    assert!(desk.send(user(QUESTION), [BAD; 3].map(says)).await.starts_with("Seamline withheld"));
    let session = session(&mut desk).await;
    assert_eq!((&session["status"], &session["hard"]["violated"]), (&json!("failed"), &json!(2)));
}

#[tokio::test]
async fn a_request_for_the_agents_own_ends_is_not_held_to_the_contract() {
    let mut desk = under("soft", json!([])).await;
    desk.send(user(QUESTION), [says(GOOD)]).await;
    let for_a_title = json!({ "messages": [user("Give this chat a title.")] });
    let (_, reply) = desk.post("/v1/chat/completions", for_a_title, [says("Asking for a guarantee")]).await;
    assert_eq!(reply["choices"][0]["message"]["content"], "Asking for a guarantee");
}
