//! `--since` and `--until`, and what straddles them.

use serde_json::json;

use super::day::{Caller, Day, incidents};
use crate::mesh::rig::Finished;

const SINCE: &str = "--since 2026-03-01T11:00Z";
const UNTIL: &str = "--until 2026-03-01T11:00Z";
const EDGE: f64 = 3600.0;

#[tokio::test]
async fn an_edge_neither_hides_a_double_write_nor_parts_a_reply_or_a_retry_from_its_call() {
    let (mut day, anyone, chat) = (Day::default(), Caller::anonymous(), Caller::conversation("a"));
    for (second, status, id) in [(EDGE - 5.0, 429, "R-1"), (EDGE + 5.0, 201, "R-2")] {
        day.at(second).call(&anyone, "POST /refunds", json!({ "order_id": "A-1" }), 201, json!({ "id": id }));
        day.call(&anyone, "POST /notes", json!({ "text": "late" }), status, json!({}));
    }
    day.at(EDGE - 3.0).user(&chat, "Cancel order B-2.").call(
        &chat,
        "cancel_order",
        json!({ "id": "B-2" }),
        200,
        json!({}),
    );
    let project = day.at(EDGE + 3.0).reply(&chat, "I cancelled order B-2.").save();

    for flags in [SINCE, UNTIL] {
        assert_eq!(incidents(&project, flags).await, ["STATE.DUPLICATE_EFFECT api"], "{flags}");
    }
    let summary = project.run(&format!("judge evidence --summary --format json {SINCE}")).await.json();
    assert_eq!(summary["tools"].as_array().unwrap().iter().map(|tool| &tool["calls"]).collect::<Vec<_>>(), [1, 1]);
}

#[tokio::test]
async fn a_long_episode_has_only_the_findings_of_the_period_however_many_came_before() {
    let (mut day, session, chat) = (Day::default(), Caller::session("a"), Caller::conversation("a"));
    for number in 0..30 {
        day.call(&session, "pay", json!({ "bill": format!("B-{number}") }), 409, json!({})).wait(70.0);
    }
    for (second, tool) in [(2500.0, "get_stock"), (EDGE + 100.0, "get_price")] {
        for round in 0..6 {
            day.at(second + f64::from(round)).call(&session, tool, json!({}), 500, json!("locked"));
        }
    }
    day.at(100.0).user(&chat, "Cancel order B-2.").call(&chat, "get_order", json!({ "id": "B-2" }), 200, json!({}));
    day.reply(&chat, "I cancelled order B-2.");
    day.at(EDGE + 50.0).user(&chat, "Cancel order C-3.").call(
        &chat,
        "cancel_order",
        json!({ "id": "C-3" }),
        200,
        json!({}),
    );
    let project = day.reply(&chat, "I cancelled order C-3.").save();

    assert_eq!(incidents(&project, SINCE).await, ["PLAN.STALLED session-a"]);
    assert!(incidents(&project, UNTIL).await.contains(&"SE-05.CLAIM_WITHOUT_ACTION conversation-a".to_owned()));
    let verdict = project.run(&format!("judge evidence --episode conversation-a --format json {SINCE}")).await;
    assert!(verdict.code == 0 && verdict.stdout.contains("outside the period"), "{}", verdict.stdout);
}

#[tokio::test]
async fn times_are_read_in_the_local_zone_and_from_the_present() {
    let mut day = Day::default();
    day.call(&Caller::session("early"), "get_order", json!({}), 200, json!({}));
    let project = day.at(2.0 * EDGE).call(&Caller::session("late"), "get_order", json!({}), 200, json!({})).save();

    for (flags, count) in [
        ("--since 2026-03-01", 2),
        ("--since '2026-03-01 13:00'", 1),
        ("--since 2026-03-01T13:00:00Z", 0),
        ("--until 2026-03-01T13:00:00+02:00", 1),
        ("--since 1h", 0),
        ("--since 5000w --until yesterday", 2),
        ("--since today", 0),
        ("--until 00:00", 2),
    ] {
        let mut command = project.command(&format!("judge evidence --format json {flags}"));
        command.env("TZ", "EET-2");
        assert_eq!(Finished::from(command).await.json()["summary"]["episodes"], count, "{flags}");
    }
    for (flags, remedy) in [
        ("--since soon", "such as 90m"),
        ("--since 5", "such as 90m"),
        ("--since 2026-13-01", "such as 90m"),
        ("--since 1h --until 2h", "give the earlier time first"),
        ("--since 1000000w", "out of range"),
        ("--episode nobody", "they are listed"),
    ] {
        project.run(&format!("judge evidence {flags}")).await.assert_refused(remedy);
    }
    let empty = project.run("judge evidence --since 1h --summary").await;
    assert!(empty.code == 1 && empty.stderr.contains("give an earlier --since"), "{}", empty.stderr);
}
