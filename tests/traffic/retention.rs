//! Pruning a folder, by a command or by the sidecar itself, so that the rest still verifies and is judged fairly.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use seamline_evidence::log::{Age, Size, Stream};
use serde_json::{Value, json};

use super::day::incidents;
use super::live::Chat;
use crate::mesh::rig::{Finished, Project, Shop, call, eventually, text};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn streams(project: &Project) -> Vec<Stream> {
    Stream::all_in(&project.path("evidence")).unwrap()
}

fn first_segment(stream: &Stream) -> PathBuf {
    stream.folder().join("000000.jsonl")
}

fn make_old(stream: &Stream) {
    File::options()
        .append(true)
        .open(first_segment(stream))
        .unwrap()
        .set_modified(SystemTime::now() - 10 * DAY)
        .unwrap();
}

/// Has the sidecar go on in a new stream for `source`, and gives the old one.
async fn renew(project: &Project, source: &str) -> Stream {
    let stream =
        streams(project).into_iter().find(|stream| stream.is_live() && stream.name().starts_with(source)).unwrap();
    eventually(async || stream.ask_for_renewal().unwrap().then_some(())).await;
    eventually(async || (!stream.is_live()).then_some(())).await;
    stream
}

/// Four closed streams, of which the first two are old.
async fn imported() -> Project {
    let project = Project::new();
    for number in 0..4 {
        let messages = json!([{ "role": "user", "content": "Hello" }, { "role": "assistant", "content": "Hello." }]);
        project.write("in.jsonl", &json!({ "id": format!("chat-{number}"), "messages": messages }).to_string());
        assert_eq!(project.run("import in.jsonl --evidence evidence").await.code, 0);
    }
    streams(&project)[..2].iter().for_each(make_old);
    project
}

async fn prune(project: &Project, flags: &str) -> (i32, usize) {
    let pruned = project.run(&format!("log prune evidence --format json {flags}")).await;
    (pruned.code, pruned.json()["deleted"].as_array().unwrap().len())
}

#[tokio::test]
async fn the_oldest_streams_go_and_a_later_loss_is_still_noticed() {
    let project = imported().await;
    assert_eq!(prune(&project, "--max-age 30d --max-size 1GB").await, (0, 0));
    assert_eq!((prune(&project, "--max-age 7d --dry-run").await, streams(&project).len()), ((0, 2), 4));
    assert_eq!(
        (prune(&project, "--max-age 7d").await, project.verify().await),
        ((0, 2), (vec!["closed".into(); 2], 0))
    );
    assert_eq!(incidents(&project, "").await, [""; 0]);

    fs::remove_dir_all(streams(&project)[0].folder()).unwrap();
    assert_eq!(project.verify().await.1, 1);
    assert_eq!(prune(&project, "--max-size 1KB").await, (1, 0));
    assert_eq!(project.verify().await.1, 1);
}

#[tokio::test]
async fn a_size_limit_takes_no_more_than_it_must_and_nothing_from_further_down() {
    let project = imported().await;
    let size =
        project.run("log prune evidence --max-size 1GB --format json").await.json()["kept_bytes"].as_f64().unwrap();
    let all = streams(&project);
    assert_eq!(prune(&project, &format!("--max-size {}KB", (size - 10.0) / 1000.0)).await, (0, 1));
    assert_eq!(all.iter().map(|stream| stream.folder().exists()).collect::<Vec<_>>(), [false, true, true, true]);

    assert!(project.run("log prune . --max-size 1KB").await.stderr.contains("there is no stream"));
    assert_eq!(streams(&project).len(), 3);
    project.run("log prune evidence").await.assert_refused("--max-age");
    project.run("log prune evidence --max-age 30").await.assert_refused("with its unit");
}

#[tokio::test]
async fn a_stream_that_was_tampered_with_is_kept() {
    let project = imported().await;
    let stream = &streams(&project)[0];
    fs::write(first_segment(stream), fs::read_to_string(first_segment(stream)).unwrap().replace("Hello", "Adieu"))
        .unwrap();
    make_old(stream);

    assert_eq!(prune(&project, "--max-age 7d").await, (1, 1));
    assert_eq!(project.verify().await, (["tampered", "closed", "closed"].map(String::from).into(), 1));
}

#[tokio::test]
async fn nothing_goes_from_a_folder_that_is_shipped_while_the_store_cannot_vouch_for_it() {
    let project = imported().await;
    project.write("evidence/ships-to", "s3://evidence/nightly\n");
    let mut command = project.command("log prune evidence --max-age 7d");
    command
        .env_clear()
        .env("SEAMLINE", env!("CARGO_BIN_EXE_seamline"))
        .env("SEAMLINE_CONFIG_DIR", project.path("keys"));

    let pruned = Finished::from(command).await;
    assert!(pruned.code == 1 && pruned.stderr.contains("may not have been shipped"), "{}", pruned.stderr);
    assert_eq!(streams(&project).len(), 4);
}

#[tokio::test]
async fn a_conversation_is_whole_across_streams_and_is_not_evaluated_once_its_start_is_pruned() {
    let project = Project::new();
    let mut up = Chat::serve(&project, json!({})).await;
    let mut chat = Chat::begin(&up, "Refund order A-1.").await;
    chat.report("{}").await;
    let old = renew(&project, "llm").await;
    chat.report(r#"{"ok": true}"#).await;
    let verdicts = async || {
        let judged = project.run("judge evidence --format json").await.json();
        judged["episodes"].as_array().unwrap().iter().map(|one| json!([one["status"], one["codes"]])).collect::<Value>()
    };
    assert_eq!(verdicts().await, json!([["passed", []]]));
    assert_eq!(project.run("log episodes evidence").await.json()["calls"][1]["outcome"], "ok");

    make_old(&old);
    assert_eq!(prune(&project, "--max-age 7d").await, (0, 1));
    let mut chat = Chat::begin(&up, "Please refund A-1 once more.").await;
    chat.report("{}").await;
    chat.report(r#"{"ok": true}"#).await;
    up.stop().await;
    assert_eq!(verdicts().await, json!([["not_evaluated", ["EVIDENCE.INCOMPLETE"]], ["passed", []]]));
    let summary = project.run("judge evidence --summary --format json").await.json();
    assert_eq!(json!([summary["partly_pruned"], summary["incidents"]]), json!([1, []]));
    assert_eq!(project.verify().await.1, 0);
}

#[tokio::test]
async fn a_loss_is_not_called_silent_once_the_call_behind_it_is_pruned() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    shop.db.lock().execute("insert into refunds (order_id) values ('Z-9')", []).unwrap();
    let mut up = project.write("seamline.yaml", &(shop.relay() + "state: { db: { sqlite: shop.db } }")).start("up");
    let relay = up.url_of("tools").await + "/mcp";
    call(&relay, "delete_refund", json!({ "order_id": "Z-9" })).await;
    shop.db.lock().execute("delete from refunds", []).unwrap();
    let old = renew(&project, "tools").await;
    call(&relay, "get_order", json!({})).await;
    up.stop().await;

    make_old(&old);
    assert_eq!(prune(&project, "--max-age 7d").await, (0, 1));
    assert_eq!(incidents(&project, "").await, [""; 0]);
}

#[tokio::test]
async fn the_command_reaches_a_stream_that_is_being_written() {
    let project = Project::new();
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", Shop::open(&project).await.url));
    let url = proxy.url().await + "/mcp";
    call(&url, "get_order", json!({ "padding": "word ".repeat(2000) })).await;

    // A busy writer may take longer than one pass waits for it.
    eventually(async || (prune(&project, "--max-size 8KB").await == (0, 1)).then_some(())).await;
    assert!(call(&url, "get_order", json!({})).await);
    proxy.stop().await;
    assert_eq!((project.records("call").await.len(), project.verify().await.1), (1, 0));
}

#[tokio::test]
async fn a_sidecar_prunes_its_own_folder_and_goes_on_giving_verdicts() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    project.write("catalog.yaml", "scenarios: [{ id: s, expect: { action: { required: [get_order] } } }]");
    let (mut up, api) =
        project.up("seamline.yaml", &(shop.relay() + "catalog: catalog.yaml\nretain: { max_size: 30KB }")).await;
    let play = async |words: usize| {
        let ticket = api.begin(json!({ "scenario": "s" })).await;
        call(text(&ticket["urls"]["tools"]), "get_order", json!({ "padding": "word ".repeat(words) })).await;
        api.end(&ticket).await
    };
    let first = streams(&project).remove(0);
    assert_eq!(play(8000).await["passed"], true);

    eventually(async || (!first.folder().exists()).then_some(())).await;
    let verdict = play(1).await;
    assert_eq!(verdict["passed"], true, "{verdict:#}");
    up.stop().await;
    assert_eq!(project.verify().await.1, 0);
    assert_eq!(project.run("judge evidence --catalog catalog.yaml --format json").await.json()["summary"]["failed"], 0);
}

#[tokio::test]
async fn a_relay_counts_as_bypassed_only_if_no_stream_of_its_line_saw_traffic() {
    for is_used in [true, false] {
        let project = Project::new();
        let shop = Shop::open(&project).await;
        project.write("catalog.yaml", "scenarios: [{ id: s, expect: { action: { forbidden: [refund] } } }]");
        let (mut up, api) = project.up("seamline.yaml", &(shop.relay() + "catalog: catalog.yaml")).await;
        let ticket = api.begin(json!({ "scenario": "s" })).await;
        if is_used {
            call(text(&ticket["urls"]["tools"]), "get_order", json!({})).await;
        }
        api.end(&ticket).await;
        renew(&project, "tools").await;

        assert_eq!(api.end(&api.begin(json!({ "scenario": "s" })).await).await["passed"], is_used);
        up.stop().await;
    }
}

#[test]
fn limits_are_written_with_their_units() {
    let sizes = ["500MB", "1.5 GiB", "2k", "500", "0GB", "MB", "5MBit", "-1GB", "5é"]
        .map(|text| Some(text.parse::<Size>().ok()?.0));
    assert_eq!(sizes, [Some(500_000_000), Some(3 << 29), Some(2000), None, None, None, None, None, None]);
    let ages = ["30d", "2w", "24h", "30", "0d", "-1d", "1y"].map(|text| Some(text.parse::<Age>().ok()?.0));
    assert_eq!(ages, [Some(30 * DAY), Some(14 * DAY), Some(DAY), None, None, None, None]);
}
