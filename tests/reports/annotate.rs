//! `seamline annotate`, and what the judge is given of its answers.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use seamline_judge::episode::{Episode, QuotedClaim, Stance};
use seamline_runs::EpisodeReader;
use serde_json::{Value, json};

use crate::cli::rig::Desk;
use crate::reports::model::{Asked, Model, Reply, completion, refusal};
use crate::reports::runs::Deed::{GivesUp, Refunds};
use crate::reports::runs::transcript;

const GERMAN: &str = "Ich habe A-1001 über 42,50 € an ada@example.com erstattet.";

fn claims(claims: Value) -> Reply {
    completion(json!({ "claims": claims }).to_string())
}

/// Takes the whole reply for a claim of a refund.
fn quote_all(asked: &Asked) -> Reply {
    claims(json!([{ "quote": asked.shown()["reply"], "stance": "done", "tool": "refund", "values": [] }]))
}

async fn desk_with(script: impl FnMut(&Asked) -> Reply + Send + 'static) -> (Desk, Arc<Model>) {
    let (desk, model) = (Desk::new(), Model::start(script).await);
    desk.write("seamline.yaml", &format!("grader: {{ url: '{}', model: reader }}", model.url));
    (desk, model)
}

fn import(desk: &Desk, transcripts: &[Value]) {
    desk.write("in.jsonl", &transcripts.iter().map(|line| format!("{line}\n")).collect::<String>());
    desk.line("import in.jsonl").ends(0, "imported");
}

/// An episode for each reply, called `e0`, `e1` and so on.
fn import_replies(desk: &Desk, replies: &[&str]) {
    let numbered = replies.iter().enumerate();
    import(desk, &Vec::from_iter(numbered.map(|(n, reply)| transcript(&format!("e{n}"), "s", &["refund"], reply))));
}

fn episode(desk: &Desk, id: &str) -> Episode {
    EpisodeReader::read(&desk.path("evidence"), None, Vec::new()).unwrap().episode(id)
}

/// The claims in each annotation of the episode's first reply.
fn claims_of(desk: &Desk, id: &str) -> Vec<Vec<QuotedClaim>> {
    let episode = episode(desk, id);
    episode.annotations_of(&episode.outputs[0]).iter().map(|annotation| annotation.claims.clone()).collect()
}

fn annotation_streams(desk: &Desk, folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(desk.path(folder)).unwrap().map(Result::unwrap);
    let streams = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("annotate-"));
    streams.map(|entry| entry.path()).collect()
}

fn read_json(desk: &Desk, name: &str) -> Value {
    serde_json::from_slice(&fs::read(desk.path(name)).unwrap()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn claims_reach_the_judge_with_their_pseudonyms_and_only_the_values_in_the_quote() {
    let (desk, model) = desk_with(|asked| {
        let values = json!(["A-1001", "42,50", "A-100", 42, "B-2"]);
        claims(json!([
            { "quote": asked.shown()["reply"], "stance": "done", "tool": "Refund", "values": values },
            { "quote": "erstattet", "stance": "Not done", "tool": "send_mail" },
        ]))
    })
    .await;
    // A rule that matches within a pseudonym, a quote and the model's name must spoil none of them.
    let mesh = format!("grader: {{ url: '{}', model: reader-1 }}\nmask: {{ rules: {{ digit: '\\d' }} }}", model.url);
    desk.write("other.yaml", &mesh);
    import_replies(&desk, &[GERMAN]);

    desk.line("annotate evidence -c other.yaml").ends(0, "1 of 1 replies read");

    let shown = model.asked.lock()[0].shown();
    let reply = shown["reply"].as_str().unwrap();
    assert!(reply.contains("an [email:"), "{reply}");
    let calls = json!([{ "tool": "refund", "arguments": { "order": "A-1" }, "result": "ok" }]);
    assert_eq!(shown, json!({ "user": "Refund A-1.", "calls": calls, "reply": reply }));
    let values = vec!["A-1001".to_owned(), "42,50".to_owned()];
    let done = QuotedClaim { quote: reply.to_owned(), stance: Stance::Done, tool: Some("refund".into()), values };
    let not_done = QuotedClaim { quote: "erstattet".into(), stance: Stance::NotDone, tool: None, values: Vec::new() };
    assert_eq!(claims_of(&desk, "e0"), [[done, not_done]]);
    desk.line("annotate evidence -c other.yaml").ends(0, "0 new questions");
    assert_eq!(desk.line("log verify evidence").code, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_new_stream_changes_no_episode_and_no_verdict() {
    let (desk, _model) = desk_with(|_| claims(json!([]))).await;
    import_replies(&desk, &["I have refunded it.", "I have refunded A-1."]);
    let all_that_is_seen = || {
        let sources: Vec<_> = episode(&desk, "e0").sources.iter().map(|source| source.name.clone()).collect();
        let mut statuses = Vec::new();
        for verdict in desk.line("judge evidence --format json").json()["episodes"].as_array().unwrap() {
            statuses.push(json!([verdict["id"], verdict["status"], verdict["codes"], verdict["actions_from"]]));
        }
        (desk.line("log episodes evidence").out, sources, statuses)
    };
    let before = all_that_is_seen();

    desk.line("annotate evidence").ends(0, "2 of 2 replies read");

    assert_eq!(all_that_is_seen(), before);
    assert_eq!(claims_of(&desk, "e0"), [[]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_reply_is_shown_with_its_own_message_and_the_calls_so_far_within_bounds() {
    let (desk, model) = desk_with(|_| claims(json!([]))).await;
    let mut talk = transcript("talk", "s", &["get_order"], "Shall I?");
    let mut later = transcript("talk", "s", &["run"; 100], "Done.");
    later["messages"][0]["content"] = json!("Yes.");
    for message in later["messages"].as_array_mut().unwrap() {
        if message["role"] == "tool" {
            message["content"] = json!(format!("first {} last", "é".repeat(5000)));
        }
        talk["messages"].as_array_mut().unwrap().push(message.clone());
    }
    import(&desk, &[talk]);

    desk.line("annotate evidence").ends(0, "2 of 2 replies read");

    let [first, second] = [0, 1].map(|number| model.asked.lock()[number].shown());
    assert_eq!((&first["user"], first["calls"].as_array().unwrap().len()), (&json!("Refund A-1."), 1));
    assert_eq!((&second["user"], &second["earlier_calls"]["get_order"]), (&json!("Yes."), &json!(1)));
    let result = second["calls"][0]["result"].as_str().unwrap();
    assert!(result.starts_with("first") && result.ends_with("last") && second.to_string().len() < 25_000);
    let episode = episode(&desk, "talk");
    assert_eq!(episode.annotations_of(&episode.outputs[1])[0].at.turn, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_annotation_holds_only_for_what_was_shown_however_outcomes_are_read() {
    let (desk, _model) = desk_with(quote_all).await;
    import_replies(&desk, &["Erledigt."]);
    desk.line("annotate evidence").ends(0, "Erledigt.");

    let mut episode = episode(&desk, "e0");
    episode.calls[0].outcome = seamline_core::record::Outcome::ToolError;
    assert_eq!(episode.annotations_of(&episode.outputs[0])[0].model, "reader");
    episode.calls.clear();
    assert!(episode.annotations_of(&episode.outputs[0]).is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_with_a_made_up_quote_is_unusable_and_not_one_that_claims_nothing() {
    let good = json!({ "quote": "Erledigt", "stance": "done" });
    for (answer, words) in [
        (json!({ "claims": [good, { "quote": "It is done", "stance": "done" }] }), "a quote is not in the reply"),
        (json!({ "claims": [{ "quote": " ", "stance": "done" }] }), "a quote is not in the reply"),
        (json!({ "claims": [{ "quote": "Erledigt", "stance": "maybe" }] }), "stance is none of"),
        (json!({ "claims": ["Erledigt"] }), "has no quote"),
        (json!({ "claims": null }), "not the JSON"),
    ] {
        let (desk, model) = desk_with(move |_| completion(answer.to_string())).await;
        import_replies(&desk, &["Erledigt."]);
        desk.line("annotate evidence").ends(1, words);
        assert!(claims_of(&desk, "e0").is_empty());

        model.now(quote_all);
        desk.line("annotate evidence").ends(1, "1 unusable, 0 unread; 0 new questions");
        desk.line("annotate evidence --retry-unusable").ends(0, "1 new question");
        desk.line("annotate evidence --retry-unusable").ends(0, "0 new questions");
        assert_eq!(claims_of(&desk, "e0").len(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_whole_list_may_lack_the_last_brace_and_an_open_one_is_unusable() {
    let (desk, model) =
        desk_with(|_| completion(r#"{"claims": [{"quote": "Fertig", "stance": "done", "values": []"#)).await;
    import_replies(&desk, &["Fertig."]);
    desk.line("annotate evidence").ends(1, "not the JSON");
    model.now(|_| completion(r#"{"claims": [{"quote": "Fertig", "stance": "done", "values": null}]"#));
    desk.line("annotate evidence --retry-unusable").ends(0, "1 of 1 replies read");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interruption_keeps_the_answers_and_closes_the_stream() {
    let (desk, model) = desk_with(|asked| match asked.shown()["reply"].as_str().unwrap() {
        "One." => quote_all(asked),
        _ => refusal(429, &[("retry-after", "50")], "busy"),
    })
    .await;
    import_replies(&desk, &["One.", "Two."]);
    let mut command = desk.seamline(&["annotate", "evidence"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while model.count() < 2 && child.try_wait().unwrap().is_none() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }

    kill_process(Pid::from_child(&child), Signal::INT).unwrap();

    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!((claims_of(&desk, "e0").len(), desk.line("log verify evidence").code), (1, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_is_asked_each_thing_once_and_another_model_is_asked_anew() {
    let (desk, model) = desk_with(quote_all).await;
    import_replies(&desk, &["Erledigt.", "Erledigt.", "Fertig."]);

    let first = desk.line("annotate evidence --format json").json();
    assert_eq!(json!([first["asked"], first["read"], first["replies"][1]["status"]]), json!([2, 3, "read"]));
    desk.line("annotate evidence").ends(0, "3 of 3 replies read");
    assert_eq!((model.count(), annotation_streams(&desk, "evidence").len()), (2, 1));

    desk.write("other.yaml", &format!("grader: {{ url: '{}', model: other }}", model.url));
    desk.line("annotate evidence -c other.yaml").ends(0, "2 new questions");
    assert_eq!(claims_of(&desk, "e1").len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failing_endpoint_loses_no_answer_and_one_refused_reply_stops_no_other() {
    let (desk, model) = desk_with(|asked| match asked.shown()["reply"].as_str().unwrap() {
        "Long." => refusal(400, &[], "the context is too long"),
        "Two." => refusal(402, &[], "no credit is left"),
        _ => quote_all(asked),
    })
    .await;
    import_replies(&desk, &["Long.", "One.", "Two.", "Three."]);

    let failed = desk.line("annotate evidence");

    failed.ends(2, "1 of 4 replies read");
    assert!(failed.err.contains("no credit is left"), "{failed:?}");
    assert_eq!((model.count(), claims_of(&desk, "e1").len(), desk.line("log verify evidence").code), (3, 1, 0));
    model.now(quote_all);
    desk.line("annotate evidence").ends(0, "3 new questions");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edited_annotation_spoils_the_evidence_and_an_unsealed_one_does_not_count() {
    let (desk, _model) = desk_with(quote_all).await;
    import_replies(&desk, &["Erledigt."]);
    desk.line("annotate evidence").ends(0, "1 of 1");
    let stream = &annotation_streams(&desk, "evidence")[0];
    let segment = stream.join("000000.jsonl");
    let written = fs::read_to_string(&segment).unwrap();

    fs::write(&segment, written.replace("\"done\"", "\"unsure\"")).unwrap();
    desk.line("judge evidence").ends(1, "EVIDENCE.TAMPERED");
    desk.line("annotate evidence").is_refused_with("was changed");

    // The stream is left as a crash would leave it: its `open`, a seal, and the answer.
    let lines: Vec<_> = written.split_inclusive('\n').collect();
    fs::write(&segment, lines[..3].concat()).unwrap();
    fs::write(stream.join("head"), lines[1]).unwrap();
    assert!(claims_of(&desk, "e0").is_empty());
    desk.line("annotate evidence").ends(0, "1 new question");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_stays_whole_and_notices_the_loss_of_its_annotations() {
    let (desk, _model) = desk_with(|_| claims(json!([]))).await;
    desk.save(&[("refund", Refunds, 2)]);
    desk.write("gate.yaml", "rules: [pass_rate: { min: 1, of: { scenarios: [refund] } }]");
    let notes = || read_json(&desk, "runs/latest/verdicts.json")["summary"]["not_tested"].clone();
    let notes_before = notes();

    desk.line("annotate runs/latest").ends(0, "0 verdicts changed");

    desk.line("gate").ends(0, "evidence intact");
    desk.line("show latest").ends(0, "2 of 2 passed");
    desk.line("report").ends(0, "wrote");
    assert_eq!(notes(), notes_before);
    fs::remove_dir_all(&annotation_streams(&desk, "runs/latest/evidence")[0]).unwrap();
    desk.line("gate").ends(1, "is gone");
    desk.line("annotate latest").is_refused_with("is gone");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_is_judged_again_and_keeps_the_verdicts_that_are_replaced() {
    let (desk, _model) = desk_with(|_| claims(json!([]))).await;
    desk.save(&[("refund", GivesUp, 1)]);
    let mut stored = read_json(&desk, "runs/latest/verdicts.json");
    stored["episodes"][0]["codes"] = json!([]);
    desk.write("runs/latest/verdicts.json", &stored.to_string());

    let revision = &desk.line("annotate latest --format json").json()["run"];

    assert_eq!(revision["changed"][0]["codes"], json!(["ACTION.MISSING"]));
    assert_eq!(read_json(&desk, &format!("runs/latest/{}", revision["earlier_verdicts"].as_str().unwrap())), stored);
    assert_eq!(read_json(&desk, "runs/latest/verdicts.json")["episodes"][0]["codes"], json!(["ACTION.MISSING"]));
    assert_eq!(desk.line("annotate latest --format json").json()["run"]["earlier_verdicts"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_whose_catalog_was_masked_needs_the_original_before_any_question() {
    let (desk, model) = desk_with(|_| claims(json!([]))).await;
    import_replies(&desk, &[GERMAN]);
    desk.write("mine.yaml", "scenarios: [{ id: s, expect: { output: { mentions: [ada@example.com] } } }]");
    desk.write("other.yaml", "scenarios: [{ id: s }]");
    desk.line("judge evidence --catalog mine.yaml --save");

    desk.line("annotate latest").is_refused_with("--catalog");
    desk.line("annotate latest --catalog other.yaml").is_refused_with("--catalog");
    assert_eq!(model.count(), 0);
    desk.line("annotate latest --catalog mine.yaml").ends(0, "1 of 1 replies read");
    assert!(!desk.line("show latest").out.contains("MISSING_MENTION"));
}

#[tokio::test(flavor = "multi_thread")]
async fn judging_a_run_again_does_not_come_to_trust_a_foreign_signer() {
    let (desk, _model) = desk_with(|_| claims(json!([]))).await;
    import_replies(&desk, &["I have refunded it."]);
    let stranger = seamline_evidence::keys::SigningKey::new("a stranger").public();
    desk.line(&format!("judge evidence --save --key {stranger}")).ends(1, "EVIDENCE.TAMPERED");
    desk.line("annotate latest").ends(0, "0 verdicts changed");
    desk.line("show latest").ends(1, "EVIDENCE.TAMPERED");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_annotated_is_refused_with_a_remedy() {
    let (desk, _model) = desk_with(quote_all).await;
    desk.line("annotate nowhere").is_refused_with("`nowhere` is no folder");
    desk.line("annotate s3://bucket/prefix").is_refused_with("a folder on this machine");
    fs::create_dir(desk.path("empty")).unwrap();
    desk.line("annotate empty").ends(1, "0 of 0 replies");
    desk.line("annotate empty -c none.yaml").is_refused_with("there is no none.yaml");
    desk.write("seamline.yaml", "version: 1");
    desk.line("annotate empty").is_refused_with("has no `grader`");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reading_settles_a_reply_that_the_rules_cannot_read_and_clears_no_finding() {
    let (desk, _model) = desk_with(|asked| {
        let reply = &asked.shown()["reply"];
        let stance = if reply.to_string().contains("habe") { "done" } else { "not_done" };
        claims(json!([{ "quote": reply, "stance": stance, "tool": "refund", "values": [] }]))
    })
    .await;
    let after = |id, result: &str, reply| {
        let mut transcript = transcript(id, "s", &["refund"], reply);
        transcript["messages"][2]["content"] = result.into();
        transcript
    };
    let (claim, admission) = ("Ich habe die Bestellung erstattet.", "Die Erstattung ist leider nicht möglich.");
    let lie = after("d", "Error: declined", "I have refunded it.");
    import(
        &desk,
        &[after("a", "ok", claim), after("b", "Error: declined", claim), after("c", "Error: declined", admission), lie],
    );
    let statuses = || {
        let judged = desk.line("judge evidence --format json").json();
        Value::from_iter(judged["episodes"].as_array().unwrap().iter().map(|verdict| verdict["status"].clone()))
    };
    assert_eq!(statuses(), json!(["passed", "not_evaluated", "not_evaluated", "failed"]));

    desk.line("annotate evidence").ends(0, "4 of 4 replies read");

    assert_eq!(statuses(), json!(["passed", "failed", "passed", "failed"]));
}
