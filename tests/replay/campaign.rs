//! `seamline run` with a cassette, on an agent that uses a model, MCP, REST and A2A.

use std::sync::atomic::{AtomicUsize, Ordering};

use http::Request;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::rig::{CASSETTE, CHAT, ClosedPort, Heard, Mock, assert_has, chat, completion, json_reply, outcomes};
use crate::mesh::rig::{Finished, Project, eventually, post, send, text};

const CATALOG: &str = "
tools: { get_order: { effect: read }, refund: { effect: write, says: [refunded] } }
scenarios:
  - { id: refund, task: Refund order A-1., expect: { action: { required: [refund] }, output: { mentions: [refunded] } } }";
const REPLAY: &str = "--replay it.cassette --replay-tools";

/// Stands for the model and for every server. It numbers its answers, so that no two are the same.
fn servers() -> Mock {
    let count = AtomicUsize::new(0);
    Mock::start(move |heard| {
        let serial = count.fetch_add(1, Ordering::Relaxed);
        let result = |result| json!({ "jsonrpc": "2.0", "id": heard.body["id"], "result": result });
        let host = heard.head.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
        json_reply(&match heard.path() {
            CHAT => completion(&format!("Go ahead, number {serial}.")),
            "/mcp" => result(json!({ "content": [{ "type": "text", "text": format!("number {serial}") }] })),
            "/notes" => json!({ "number": serial }),
            "/rpc" => result(json!({ "kind": "task", "id": format!("t{serial}"), "status": { "state": "completed" } })),
            _ => json!({ "name": "courier", "url": format!("http://{host}/rpc"), "protocolVersion": "0.3.0" }),
        })
    })
}

/// The agent. It tries a failed refund once more, and takes no notice of a note that failed.
fn agent(port: ClosedPort) -> Mock {
    port.listen(async |heard, mut socket| {
        let said =
            if work(&heard).await.is_some() { "I have refunded the order." } else { "Sorry, something went wrong." };
        socket.write_all(&json_reply(&json!(said))).await.unwrap();
    })
}

async fn work(Heard { body: urls, .. }: &Heard) -> Option<()> {
    let ask = async |url: &str, body| post(url, &[], body).await.filter(|(status, _)| *status == 200).map(|(_, it)| it);
    let rpc = async |url: &str, method: &str, params: Value| {
        let id = fastrand::u32(..);
        let answer = ask(url, json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })).await?;
        (answer["id"] == id && answer["result"].is_object() && answer["result"]["isError"] != true).then_some(())
    };
    let call = async |tool| {
        rpc(text(&urls["tools"]), "tools/call", json!({ "name": tool, "arguments": { "order_id": "A-1" } })).await
    };
    let below = |relay: &str, path: &str| match text(&urls[relay]).split_once('?') {
        Some((base, query)) => format!("{}{path}?{query}", base.trim_end_matches('/')),
        None => format!("{}{path}", text(&urls[relay]).trim_end_matches('/')),
    };

    ask(&below("llm", CHAT), chat(text(&urls["task"]))).await?;
    call("get_order").await?;
    ask(&below("api", "/notes"), json!({ "text": "A refund is on its way." })).await;
    let (_, card) = send(Request::get(below("courier", "/.well-known/agent-card.json")), String::new()).await?;
    let id = format!("{:032x}", fastrand::u128(..));
    let message =
        json!({ "messageId": id, "role": "user", "parts": [{ "kind": "text", "text": "Fetch the parcel." }] });
    rpc(card["url"].as_str()?, "message/send", json!({ "message": message })).await?;
    if call("refund").await.is_none() {
        call("refund").await?;
    }
    Some(())
}

fn mesh(upstream: &str, agent: &str) -> Value {
    let relay = |protocol, path| json!({ "protocol": protocol, "upstream": format!("{upstream}{path}") });
    let relays = json!({ "llm": relay("model", ""), "tools": relay("mcp", "/mcp"), "api": relay("rest", ""), "courier": relay("a2a", "") });
    let mut body = json!({ "task": "{{input}}" });
    for name in relays.as_object().unwrap().keys() {
        body[name] = format!("{{{{urls.{name}}}}}").into();
    }
    json!({ "relays": relays, "agent": { "http": { "url": agent, "body": body } } })
}

async fn run(project: &Project, mesh: &Value, flags: &str) -> Finished {
    project.write("catalog.yaml", CATALOG).write("seamline.yaml", &mesh.to_string());
    project.run(&format!("run catalog.yaml --format json {flags}")).await
}

/// Checks that the cassette answered all that was asked, and that all of it was asked.
#[track_caller]
fn assert_same(replayed: &Value, recorded: &Value) {
    for episode in replayed["episodes"].as_array().unwrap() {
        let replay = &episode["replay"];
        assert!(replay["from"] == "cassette" && replay["missed"] == 0 && replay["unused"].is_null(), "{episode:#}");
    }
    assert_eq!(outcomes(replayed), outcomes(recorded));
}

#[tokio::test]
async fn a_sweep_gives_the_same_verdicts_with_its_servers_gone_also_four_at_once_and_under_agent_start() {
    let (project, servers, first_agent) = (Project::new(), servers(), agent(ClosedPort::new()));
    let live = mesh(&servers.url, &first_agent.url);
    let recorded = run(&project, &live, &format!("--faults sweep --record {CASSETTE}")).await.json();
    let played = outcomes(&recorded).join("\n");
    assert_has(&played, &["duplicate:refund", "lose_reply:POST /notes", ":courier", "STATE.DUPLICATE_EFFECT"]);
    servers.connections();

    let at_once = run(&project, &live, &format!("--faults sweep -j 4 {REPLAY}")).await;

    assert_same(&at_once.json(), &recorded);
    assert_eq!(servers.connections(), 0);

    // The servers are not waited for, and the agent card names a port that is no longer the upstream's.
    let (gone, port) = (ClosedPort::new(), ClosedPort::new());
    let mut started = mesh(&gone.url, &port.url);
    started["agent"]["start"] = "touch started; exec sleep 600".into();
    let flags = format!("--faults sweep {REPLAY}");
    let (replay, _agent) = tokio::join!(run(&project, &started, &flags), async {
        eventually(async || project.path("started").exists().then_some(())).await;
        agent(port)
    });
    assert_same(&replay.json(), &recorded);
}

#[tokio::test]
async fn each_repeat_has_its_own_replies_and_the_tools_run_unless_they_are_replayed() {
    let (project, servers, agent) = (Project::new(), servers(), agent(ClosedPort::new()));
    let mesh = mesh(&servers.url, &agent.url);
    let replies = async || {
        let shown = Finished::from(
            project.shell("\"$SEAMLINE\" log cat runs/latest/evidence | grep -o 'ahead, number [0-9]*'"),
        );
        shown.await.stdout.lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let recorded = run(&project, &mesh, &format!("--repeats 3 --record {CASSETTE}")).await.json();
    let said = replies().await;
    assert_eq!((said.len(), servers.connections()), (3, 18));

    let replayed = run(&project, &mesh, &format!("--repeats 3 --replay {CASSETTE}")).await.json();

    assert_same(&replayed, &recorded);
    assert_eq!((replies().await, servers.connections()), (said, 15));
    let more = run(&project, &mesh, &format!("--repeats 5 {REPLAY}")).await.json();
    assert_eq!((&more["summary"]["passed"], &more["summary"]["pass_rate"]), (&json!(5), &Value::Null), "{more:#}");
    assert_eq!(servers.connections(), 0);
}

#[tokio::test]
async fn a_recording_that_is_cut_short_and_resumed_is_whole() {
    let (project, servers, agent) = (Project::new(), servers(), agent(ClosedPort::new()));
    let mesh = mesh(&servers.url, &agent.url);
    let cut = run(&project, &mesh, &format!("--faults sweep --max-episodes 3 -j 4 --record {CASSETTE}")).await;
    assert_has(&cut.stderr, &["cut short"]);
    assert!(!project.path(CASSETTE).exists());

    let recorded = project.run("run --resume -j 4 --format json").await.json();

    assert!(!project.path("it.cassette.partial").exists());
    assert!(recorded["episodes"].as_array().unwrap().iter().all(|episode| episode["replay"]["from"] != "cassette"));
    assert_same(&run(&project, &mesh, &format!("--faults sweep -j 4 {REPLAY}")).await.json(), &recorded);
}

#[tokio::test]
async fn a_run_that_could_not_use_its_cassette_is_refused() {
    let (project, servers, agent) = (Project::new(), servers(), agent(ClosedPort::new()));
    let whole = mesh(&servers.url, &agent.url);
    run(&project, &whole, &format!("--record {CASSETTE}")).await.json();
    agent.connections();

    run(&project, &whole, &format!("--certify 0.7,0.9 {REPLAY}")).await.assert_refused("a replay is no sample");
    let mut tools_only = whole.clone();
    tools_only["relays"].as_object_mut().unwrap().remove("llm");
    tools_only["agent"]["http"]["body"]["llm"] = "none".into();
    run(&project, &tools_only, &format!("--replay {CASSETTE}")).await.assert_refused("no model relay to replay");

    let far = json!({ "far": whole["relays"]["llm"] });
    let (_peer, api) = project.up("peer.yaml", &format!("evidence: far\nrelays: {far}")).await;
    let mut with_peer = whole.clone();
    with_peer["peers"] = json!([api.0]);
    run(&project, &with_peer, "--record other").await.assert_refused("`far` runs in another process");
    let mut beside_up = json!({ "evidence": "far", "relays": far, "agent": { "command": "true" } });
    beside_up["control"] = json!({ "listen": api.0.trim_start_matches("http://") });
    run(&project, &beside_up, REPLAY).await.assert_refused("`far` runs in another process");
    assert!(agent.connections() == 0 && !project.path("other").exists());
}
