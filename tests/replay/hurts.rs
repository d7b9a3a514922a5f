//! The ways in which recorders have hurt their users, tried on `seamline proxy model`.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Barrier;

use super::rig::{
    CASSETTE, CHAT, CHUNKED, ClosedPort, Mock, Proxy, assert_has, chat, chat_stream, chunk, completion, decrypted,
    json_reply, reply, streamed,
};
use crate::mesh::rig::{Project, post, text};

/// A model that numbers its replies, so that no two are the same.
fn counting_model() -> Mock {
    let count = AtomicUsize::new(1);
    Mock::start(move |_| json_reply(&completion(&format!("reply {}", count.fetch_add(1, Ordering::Relaxed)))))
}

#[tokio::test]
async fn too_loose_or_too_strict_each_step_of_a_loop_and_a_title_get_their_own_reply_in_any_order() {
    let (project, model) = (Project::new(), counting_model());
    let step = |results: usize| {
        let mut request = chat("Refund A-1.");
        for id in (0..results).map(|nth| format!("call-{nth}")) {
            let call = json!({ "id": id, "type": "function", "function": { "name": "poll", "arguments": "{}" } });
            request["messages"].as_array_mut().unwrap().extend([
                json!({ "role": "assistant", "tool_calls": [call] }),
                json!({ "role": "tool", "tool_call_id": id, "content": "pending" }),
            ]);
        }
        request
    };
    let mut title = step(0);
    title["messages"].as_array_mut().unwrap().insert(0, json!({ "role": "system", "content": "Write a title." }));
    let recording = Proxy::record(&project, "model", &model.url).await;
    let mut recorded = Vec::new();
    for request in [title, step(0), step(1), step(2)] {
        recorded.push((request.clone(), recording.post(CHAT, request).await));
    }
    recording.save().await;

    let replay = Proxy::replay(&project, "model", &model.url).await;

    assert_eq!(replay.post(CHAT, step(3)).await.unwrap().0, 400);
    for (request, reply) in recorded.into_iter().rev() {
        assert_eq!(replay.post(CHAT, request).await, reply);
    }
}

#[tokio::test]
async fn parallel_calls_never_get_each_others_answers() {
    let (project, all_have_come) = (Project::new(), Arc::new(Barrier::new(12)));
    let model = ClosedPort::new().listen(move |heard, mut socket| {
        let all_have_come = all_have_come.clone();
        async move {
            all_have_come.wait().await;
            socket.write_all(&json_reply(&completion(&heard.last_words().to_uppercase()))).await.unwrap();
        }
    });
    let mut tasks: Vec<_> = (0..12).map(|nth| format!("sum up order {nth}")).collect();
    let recording = Proxy::record(&project, "model", &model.url).await;
    join_all(tasks.iter().map(|task| recording.ask("", task))).await;
    recording.save().await;

    let replay = Proxy::replay(&project, "model", &model.url).await;

    tasks.reverse();
    tasks.rotate_left(5);
    let answers = join_all(tasks.iter().map(|task| replay.ask("", task))).await;
    assert_eq!(answers, tasks.iter().map(|task| task.to_uppercase()).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_volatile_id_is_carried_into_a_reply_that_split_it_over_deltas() {
    let (old, new) = ("3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c", "9a8b7c6d-1e2f-4a3b-8c4d-5e6f7a8b9c0d");
    let after = |id: &str| {
        let call = json!({ "id": "c1", "type": "function", "function": { "name": "open_ticket", "arguments": "{}" } });
        let mut request = streamed(chat("Open a ticket, and close it."));
        request["messages"].as_array_mut().unwrap().extend([
            json!({ "role": "assistant", "tool_calls": [call] }),
            json!({ "role": "tool", "tool_call_id": "c1", "content": json!({ "ticket": id }).to_string() }),
        ]);
        request
    };
    let model = Mock::start(move |_| {
        let first = json!({ "index": 0, "id": "c2", "type": "function", "function": { "name": "close_ticket" } });
        let mut deltas = vec![json!({ "role": "assistant", "tool_calls": [first] })];
        for piece in ["{\"ticket\":\"", &old[..11], &old[11..], "\"}"] {
            deltas.push(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] }));
        }
        reply("200 OK\r\ncontent-type: text/event-stream", chat_stream(&deltas))
    });
    let project = Project::new();
    let recording = Proxy::record(&project, "model", &model.url).await;
    recording.post(CHAT, after(old)).await.unwrap();
    recording.save().await;

    let (_, stream) = Proxy::replay(&project, "model", &model.url).await.post(CHAT, after(new)).await.unwrap();

    let pieces = text(&stream).lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok());
    let arguments =
        |piece: Value| Some(piece.pointer("/choices/0/delta/tool_calls/0/function/arguments")?.as_str()?.to_owned());
    assert_eq!(pieces.filter_map(arguments).collect::<String>(), json!({ "ticket": new }).to_string());
}

#[tokio::test]
async fn masking_does_not_break_a_replay_and_the_file_shows_no_personal_value() {
    let words = "Write to ada@example.com, or call +44 20 7946 0958.";
    let (project, model) = (Project::new(), Mock::start(|heard| json_reply(&completion(heard.last_words()))));
    let recording = Proxy::record(&project, "model", &model.url).await;
    recording.ask("", words).await;
    recording.save().await;
    // Another machine has another mask key.
    std::fs::remove_file(project.path("keys/mask.key")).unwrap();

    let replay = Proxy::replay(&project, "model", &model.url).await;

    let miss = replay.ask("", &words.replace("ada", "bob")).await;
    assert!(miss.contains("[email]") && !miss.contains("@example"), "{miss}");
    assert_eq!(replay.ask("", words).await, words);
    let file = String::from_utf8_lossy(&std::fs::read(project.path(CASSETTE)).unwrap()).into_owned();
    assert!(!file.contains("example.com") && !file.contains("7946") && !file.contains("Write"));
}

#[tokio::test]
async fn keys_are_not_committed_wherever_they_were_sent_and_though_the_server_quotes_them() {
    let model = Mock::start(|heard| match heard.last_words() {
        "Hello." => reply("200 OK\r\nset-cookie: visit=planted-by-the-server", completion("Hi.").to_string()),
        _ => {
            let quoted: Vec<_> = heard.head.lines().filter(|line| !line.starts_with("x-odd")).collect();
            reply(
                "401 Unauthorized",
                json!({ "error": { "message": quoted.join(" "), "got": heard.body } }).to_string(),
            )
        }
    });
    let ask = async |proxy: &Proxy, key: &str, words: &str| {
        let headers = [
            ("authorization", format!("Bearer {key}-bearer")),
            ("x-api-key", format!("{key}-anthropic")),
            ("x-goog-api-key", format!("{key}-google")),
            ("cookie", format!("first={key}-first; second={key}-second")),
            ("x-odd", format!("{key}-unlisted")),
        ];
        let mut request = chat(words);
        request["api_key"] = format!("{key}-member").into();
        let headers = headers.each_ref().map(|(name, value)| (*name, value.as_str()));
        post(&format!("{}{CHAT}?key={key}-query", proxy.url), &headers, request).await.unwrap()
    };
    let project = Project::new();
    let recording = Proxy::record(&project, "model", &format!("{}/v1?code=planted-own", model.url)).await;
    ask(&recording, "planted", "Hello.").await;
    let (_, refusal) = ask(&recording, "planted", "Again.").await;
    recording.save().await;

    assert_eq!(refusal.to_string().matches("planted").count(), 8, "{refusal}");
    assert!(!String::from_utf8_lossy(&std::fs::read(project.path(CASSETTE)).unwrap()).contains("planted"));
    assert!(!decrypted(&project).contains("planted"), "{}", decrypted(&project));
    let replay = Proxy::replay(&project, "model", &format!("{}/v1", model.url)).await;
    assert_eq!(ask(&replay, "made-up", "Hello.").await, (200, completion("Hi.")));
    assert_eq!(ask(&replay, "made-up", "Again.").await.0, 401);
}

#[tokio::test]
async fn streams_neither_hang_nor_crash_when_the_client_leaves_the_server_breaks_or_the_reply_is_gzip() {
    let stream = || chat_stream(&[json!({ "role": "assistant", "content": "Hel" }), json!({ "content": "lo" })]);
    let model = ClosedPort::new().listen(move |heard, mut socket| async move {
        let bytes = match heard.last_words() {
            "stay open" => [CHUNKED, &chunk(&stream())].concat().into_bytes(),
            "break" => [CHUNKED, &chunk(stream().split_inclusive("\n\n").next().unwrap())].concat().into_bytes(),
            _ => {
                let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
                packed.write_all(stream().as_bytes()).unwrap();
                reply("200 OK\r\ncontent-type: text/event-stream\r\ncontent-encoding: gzip", packed.finish().unwrap())
            }
        };
        socket.write_all(&bytes).await.unwrap();
        if heard.last_words() == "stay open" {
            let _ = socket.read_u8().await;
        }
    });
    let project = Project::new();
    let recording = Proxy::record(&project, "model", &model.url).await;
    assert_has(&recording.read_until("[DONE]", CHAT, streamed(chat("stay open"))).await, &["[DONE]"]);
    assert_eq!(recording.post(CHAT, streamed(chat("break"))).await, None);
    recording.post(CHAT, streamed(chat("gzip"))).await.unwrap();
    recording.save().await;

    let replay = Proxy::replay(&project, "model", &model.url).await;

    for words in ["stay open", "gzip"] {
        assert_eq!(replay.post(CHAT, streamed(chat(words))).await, Some((200, stream().into())));
    }
    let broken = replay.read_until("\r\n0\r\n", CHAT, streamed(chat("break"))).await;
    assert!(broken.contains("Hel") && !broken.contains("\r\n0\r\n"), "{broken}");
}

#[tokio::test]
async fn a_miss_is_explained_is_not_retried_and_fails_only_its_own_episode() {
    let (project, model) = (Project::new(), counting_model());
    let recording = Proxy::record(&project, "model", &model.url).await;
    for (episode, words) in [("one", "Hello."), ("two", "Hello."), ("two", "Goodbye."), ("three", "Hello.")] {
        recording.ask(episode, words).await;
    }
    recording.save().await;

    let replay = Proxy::replay(&project, "model", &model.url).await;

    assert_eq!([replay.ask("two", "Hello.").await, replay.ask("one", "Hello.").await], ["reply 2", "reply 1"]);
    let miss = replay.read_until("used up", &format!("{CHAT}?seamline_episode=one"), chat("Hello.")).await;
    assert_has(
        &miss,
        &["HTTP/1.1 400", "x-should-retry: false", "REPLAY.MISS", "recorded once, and that reply is used up"],
    );
    assert_has(&replay.ask("one", "Goodbye.").await, &["it had `Hello.`, and now has `Goodbye.`"]);
    replay.stop("unused in the cassette: 2 requests\n  - POST /chat/completions with 1 message").await;
    let judged = project.run("judge evidence --format json").await.json();
    let has_missed = |it: &Value| (text(&it["id"]).to_owned(), it["codes"].to_string().contains("REPLAY.MISS"));
    let found: Vec<_> = judged["episodes"].as_array().unwrap().iter().map(has_missed).collect();
    assert_eq!(json!(found), json!([["two", false], ["one", true]]), "{judged:#}");
}

#[tokio::test]
async fn offline_means_no_connection_to_the_model_whatever_is_asked() {
    let (project, model) = (Project::new(), counting_model());
    let recording = Proxy::record(&project, "model", &model.url).await;
    recording.ask("", "Hello.").await;
    recording.save().await;
    assert_eq!(model.connections(), 1);

    let replay = Proxy::replay(&project, "model", &model.url).await;

    assert_eq!(replay.ask("", "Hello.").await, "reply 1");
    for target in [CHAT, "/v1/embeddings", "/v1/unknown"] {
        assert_eq!(replay.post(target, chat("Something new.")).await.unwrap().0, 400);
    }
    replay.stop("").await;
    assert_eq!(model.connections(), 0);
    let judged = project.run("judge evidence --format json").await.json();
    let episodes = judged["episodes"].as_array().unwrap();
    assert!(episodes.iter().all(|episode| episode["replay"]["from"] == "cassette"), "{judged:#}");
}
