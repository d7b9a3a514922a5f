//! Recorded first: no call reaches the upstream unless it is in the log.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Signal, getrlimit};
use serde_json::{Value, json};

use crate::mesh::rig::{Finished, Project, Running, Shop, call, eventually, text};

const KILLS: usize = 200;

async fn assert_all_received_are_recorded(project: &Project, shop: &Shop) {
    let recorded: HashSet<Value> = project.records("call").await.into_iter().map(|call| call["args"].clone()).collect();
    let missing: Vec<_> = shop.received.lock().iter().filter(|args| !recorded.contains(args)).cloned().collect();
    assert_eq!(missing, Vec::<Value>::new());
}

/// Each life has several workers. Segments are tiny, so that many kills come during a rotation or a compression.
#[tokio::test]
async fn after_two_hundred_kills_under_load_every_call_that_the_upstream_got_is_in_the_log() {
    let (project, mut dice) = (Project::new(), fastrand::Rng::with_seed(1));
    let shop = Shop::open(&project).await;
    for life in 0..KILLS {
        let durability = ["written", "synced"][life % 2];
        project.write("seamline.yaml", &format!("durability: {durability}\nsegment_bytes: 4096\n{}", shop.relay()));
        let mut proxy = project.start(&format!("up --workers {}", 2 + life % 3));
        let (url, before) = (Arc::<str>::from(proxy.url_of("tools").await + "/mcp"), shop.received.lock().len());
        let client = |client| {
            let url = url.clone();
            tokio::spawn(async move {
                for n in 0..10_000 {
                    if !call(&url, "note", json!([life, client, n])).await {
                        return true;
                    }
                }
                false
            })
        };
        let clients: Vec<_> = (0..8).map(client).collect();

        eventually(async || (shop.received.lock().len() > before).then_some(())).await;
        tokio::time::sleep(Duration::from_micros(dice.u64(..40_000))).await;
        proxy.end(Signal::KILL).await;

        for client in clients {
            assert!(client.await.unwrap(), "the kill came while every client was calling");
        }
    }
    assert_all_received_are_recorded(&project, &shop).await;
    assert_eq!(project.verify().await, (vec!["crashed".into(); KILLS], 1));
    let files = Finished::from(project.shell("ls evidence/*")).await.stdout;
    println!("{} kills cut a compression short", files.matches(".partial").count());
    assert!(files.contains(".zst"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can limit another process")]
async fn while_the_log_cannot_grow_calls_are_refused_and_afterwards_it_is_whole() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let url = proxy.url().await + "/mcp";

    limit_files(&proxy, Some(8192));
    let mut passed = Vec::new();
    for n in 0..40 {
        passed.push(call(&url, "note", json!({ "n": n })).await);
    }
    assert!(passed[0] && passed.is_sorted_by(|earlier, later| earlier >= later) && !passed[39], "{passed:?}");
    assert_eq!(shop.received.lock().len(), passed.iter().filter(|passed| **passed).count());
    assert_all_received_are_recorded(&project, &shop).await;
    proxy.says("free space", 0).await;
    project.write("catalog.yaml", "scenarios: [{ id: s, expect: { action: { forbidden: [reset] } } }]");
    let meanwhile = project.run("judge evidence --catalog catalog.yaml").await;
    assert!(meanwhile.code == 1 && meanwhile.stdout.contains("cannot be written"), "{}", meanwhile.stdout);

    limit_files(&proxy, getrlimit(Resource::Fsize).current);
    proxy.says("can write its evidence again", 0).await;
    assert!(call(&url, "note", json!({ "n": "later" })).await);
    assert_eq!(proxy.end(Signal::TERM).await, Some(2));

    assert_all_received_are_recorded(&project, &shop).await;
    assert_eq!(project.verify().await, (vec!["closed".into()], 0));
    let verdict = project.run("judge evidence --format json").await.json()["episodes"][0].take();
    assert_eq!((text(&verdict["status"]), text(&verdict["codes"][0])), ("not_evaluated", "EVIDENCE.INCOMPLETE"));
}

fn limit_files(process: &Running, current: Option<u64>) {
    process.limit(Resource::Fsize, current);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can limit another process")]
async fn a_relay_that_is_killed_or_stops_on_a_full_disk_gives_no_pass_and_one_that_runs_does() {
    for (signal, exit) in [(Signal::KILL, None), (Signal::TERM, Some(2))] {
        let project = Project::new();
        project.write("catalog.yaml", "scenarios: [{ id: s, expect: { action: { forbidden: [reset] } } }]");
        let mut proxy = project.start(&format!("proxy mcp --upstream {}", Shop::open(&project).await.url));
        let url = proxy.url().await + "/mcp";
        let judge = async || project.run("judge evidence --catalog catalog.yaml").await;
        assert!(call(&url, "note", json!({})).await);
        assert_eq!(judge().await.code, 0, "the judge waits for the seal");

        limit_files(&proxy, Some(1));
        assert!(!call(&url, "reset", json!({})).await);
        assert_eq!(proxy.end(signal).await, exit);

        let (judged, stream) = (judge().await, project.records("open").await[0]["stream"].take());
        assert!(judged.code == 1 && judged.stdout.contains(text(&stream)), "{}", judged.stdout);
        if exit.is_some() {
            proxy.says("records of `mcp` were lost", 0).await;
        }
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can limit another process")]
async fn an_episode_that_ended_while_tries_were_turned_away_does_not_pass_once_the_disk_has_room() {
    let project = Project::new();
    project.write("catalog.yaml", "scenarios: [{ id: s, expect: { action: { forbidden: [reset] } } }]");
    let (up, api) = project.up("seamline.yaml", &Shop::open(&project).await.relay()).await;
    let ticket = api.begin(json!({})).await;
    let url = text(&ticket["urls"]["tools"]);

    limit_files(&up, Some(1));
    assert!(!call(url, "note", json!({})).await && !call(url, "reset", json!({})).await);
    api.try_post(&format!("episodes/{}/end", text(&ticket["id"])), json!({})).await;
    limit_files(&up, getrlimit(Resource::Fsize).current);
    eventually(async || (project.records("end").await.len() == 2).then_some(())).await;

    let judged = project.run("judge evidence --catalog catalog.yaml").await;
    assert!(judged.code == 1 && judged.stdout.contains("turned away"), "{}", judged.stdout);
}

#[tokio::test]
async fn a_record_is_sealed_soon_and_a_call_in_flight_outlasts_sigterm() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let url = proxy.url().await + "/mcp";

    assert!(call(&url, "note", json!({})).await);
    let result = eventually(async || project.records("result").await.pop()).await;
    eventually(async || {
        project.records("seal").await.pop().filter(|seal| seal["seq"].as_u64() > result["seq"].as_u64())
    })
    .await;
    assert_eq!(project.verify().await, (vec!["open".into()], 0));

    let slow = tokio::spawn(async move { call(&url, "note", json!({ "pause_ms": 300 })).await });
    eventually(async || (shop.received.lock().len() == 2).then_some(())).await;
    proxy.stop().await;
    assert!(slow.await.unwrap());
    assert_eq!(project.records("result").await[1]["outcome"], "ok");
}
