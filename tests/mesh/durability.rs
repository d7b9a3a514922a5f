//! Recorded first: no call reaches the upstream unless it is in the log.

use std::collections::HashSet;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit};
use serde_json::{Value, json};

use crate::rig::{Project, Shop, assert_codes, call, eventually};

async fn assert_all_received_are_recorded(project: &Project, shop: &Shop) {
    let recorded: HashSet<Value> = project.records("call").await.into_iter().map(|call| call["args"].clone()).collect();
    let missing: Vec<_> = shop.received.lock().iter().filter(|args| !recorded.contains(args)).cloned().collect();
    assert_eq!(missing, Vec::<Value>::new());
}

#[tokio::test]
async fn after_a_kill_under_load_every_call_that_the_upstream_got_is_in_the_log() {
    for durability in ["written", "synced"] {
        let project = Project::new();
        let shop = Shop::open(&project).await;
        let mut proxy = project.start(&format!("proxy mcp --durability {durability} --upstream {}", shop.url));
        let url: Arc<str> = (proxy.url().await + "/mcp").into();
        let client = |client| {
            let url = url.clone();
            tokio::spawn(async move {
                for n in 0..2000 {
                    if !call(&url, "note", json!({ "client": client, "n": n })).await {
                        return true;
                    }
                }
                false
            })
        };
        let clients: Vec<_> = (0..16).map(client).collect();

        eventually(async || (shop.received.lock().len() > 500).then_some(())).await;
        proxy.end(Signal::KILL).await;

        for client in clients {
            assert!(client.await.unwrap(), "the kill came while every client was calling");
        }
        assert_all_received_are_recorded(&project, &shop).await;
        assert_eq!(project.verify().await, (vec!["crashed".into()], 1));
    }
}

#[tokio::test]
async fn while_the_log_cannot_grow_calls_are_refused_and_afterwards_it_is_whole() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let url = proxy.url().await + "/mcp";
    let limit_files = |current| prlimit(Some(proxy.pid()), Resource::Fsize, Rlimit { current, ..getrlimit(Resource::Fsize) }).unwrap();

    limit_files(Some(8192));
    let mut passed = Vec::new();
    for n in 0..40 {
        passed.push(call(&url, "note", json!({ "n": n })).await);
    }
    assert!(passed[0] && passed.is_sorted_by(|earlier, later| earlier >= later) && !passed[39], "{passed:?}");
    assert_eq!(shop.received.lock().len(), passed.iter().filter(|passed| **passed).count());
    assert_all_received_are_recorded(&project, &shop).await;
    proxy.says("free space", 0).await;

    limit_files(getrlimit(Resource::Fsize).current);
    proxy.says("can write its evidence again", 0).await;
    assert!(call(&url, "note", json!({ "n": "later" })).await);
    proxy.stop().await;

    assert_all_received_are_recorded(&project, &shop).await;
    assert_eq!(project.verify().await, (vec!["closed".into()], 0));
    assert_codes(&project.run("judge evidence --format json").await.json()["episodes"][0], &["EVIDENCE.INCOMPLETE"]);
}

#[tokio::test]
async fn a_record_is_sealed_soon_and_a_call_in_flight_outlasts_sigterm() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let url = proxy.url().await + "/mcp";

    assert!(call(&url, "note", json!({})).await);
    let result = eventually(async || project.records("result").await.pop()).await;
    eventually(async || project.records("seal").await.pop().filter(|seal| seal["seq"].as_u64() > result["seq"].as_u64())).await;
    assert_eq!(project.verify().await, (vec!["open".into()], 0));

    let slow = tokio::spawn(async move { call(&url, "note", json!({ "pause_ms": 300 })).await });
    eventually(async || (shop.received.lock().len() == 2).then_some(())).await;
    proxy.stop().await;
    assert!(slow.await.unwrap());
    assert_eq!(project.records("result").await[1]["outcome"], "ok");
}
