//! Agent cards, and the addresses that a relay gives out.

use seamline_proxies::a2a::{A2a, SignedCards};
use seamline_proxies::relay::labelled_url;
use serde_json::{Value, json};

use crate::relay::a2a::{HELLO, rig};
use crate::relay::rig::*;

const CARD: &str = "/.well-known/agent-card.json";

fn card(urls: &[&str]) -> Value {
    json!({"supportedInterfaces": urls.iter().map(|url| json!({"url": url})).collect::<Vec<_>>()})
}

async fn fetch(rig: &mut Rig, target: &str, card: &Value) -> Value {
    serde_json::from_slice(rig.exchange(get(target), ok(card.to_string())).await.1.body()).unwrap()
}

async fn advertising(public: &str, own: &str) -> Rig {
    Rig::new(A2a::default(), |config| {
        config.advertise = Some(public.to_owned());
        config.upstream = config.upstream.replace("/mcp", own);
    })
    .await
}

/// agentgateway/agentgateway#2251
#[tokio::test]
async fn interfaces_of_both_versions_are_rewritten_wherever_the_card_is_served() {
    let mut rig = rig().await;
    let (own, relay) = (format!("http://{}", rig.upstream), format!("http://{}", rig.address));
    let dual = |at: &str| {
        json!({"url": format!("{at}/rpc"), "iconUrl": own, "skills": [], "additionalInterfaces": [{"url": at}],
               "supported_interfaces": [{"url": format!("{at}/"), "protocol_binding": "HTTP+JSON", "tenant": "x"}]})
    };
    for target in [CARD, "/.well-known/agent.json", "/x/extendedAgentCard", "/v1/card", "/own/path.json"] {
        assert_eq!(fetch(&mut rig, target, &dual(&own)).await, dual(&relay));
    }
    assert_eq!(fetch(&mut rig, CARD, &card(&[&own])).await, card(&[&relay]));
    assert_eq!(fetch(&mut rig, "/other.json", &json!({"url": own})).await, json!({"url": own}));
    let (_, got) =
        rig.exchange(post(rpc(1, "GetExtendedAgentCard", "{}")), ok(result(1, &dual(&own).to_string()))).await;
    assert_eq!(
        serde_json::from_slice::<Value>(got.body()).unwrap(),
        json!({"jsonrpc": "2.0", "id": 1, "result": dual(&relay)})
    );
}

#[tokio::test]
async fn what_the_relay_does_not_carry_is_removed_and_recorded() {
    let mut rig = rig().await;
    let (own, relay) = (format!("http://{}/rest", rig.upstream), format!("http://{}/rest", rig.address));
    let sent = json!({"name": "billing", "url": "agent.test:50051", "preferredTransport": "GRPC", "additionalInterfaces": [
        {"url": "agent.test:50051", "transport": "GRPC"},
        {"url": "https://mirror.test", "transport": "JSONRPC"},
        {"url": own, "transport": "HTTP+JSON"},
    ]});
    let expected = json!({"name": "billing", "url": relay, "preferredTransport": "HTTP+JSON",
                          "additionalInterfaces": [{"url": relay, "transport": "HTTP+JSON"}]});
    assert_eq!(fetch(&mut rig, CARD, &sent).await, expected);
    assert_eq!(rig.log.lines(), ["card billing GRPC agent.test:50051, JSONRPC https://mirror.test"]);
}

#[tokio::test]
async fn an_agent_that_knows_itself_by_another_name_is_still_relayed() {
    let mut rig = rig().await;
    let (port, relay) = (rig.upstream.port(), format!("http://{}", rig.address));
    for name in [&format!("http://0.0.0.0:{port}"), "http://localhost:1", "http://billing:8000", "https://agent.test"] {
        let got = fetch(&mut rig, CARD, &card(&[&format!("{name}/a"), "http://else.test", &format!("{name}/b")])).await;
        assert_eq!(got, card(&[&format!("{relay}/a"), &format!("{relay}/b")]), "{name}");
    }
}

/// agentgateway/agentgateway#2981
#[tokio::test]
async fn the_advertised_path_replaces_the_upstreams() {
    let mut rig = advertising("https://public.test/a2a/tick", "/a2a/tock").await;
    let urls = ["/a2a/tock/", "/a2a/tocks"].map(|path| format!("http://{}{path}", rig.upstream));
    let got = fetch(&mut rig, CARD, &card(&[&urls[0], &urls[1]])).await;
    assert_eq!(got, card(&["https://public.test/a2a/tick/"]));
    let sent = request("POST", "/a2a/tick/message:send?x=1", HELLO).with("host", "public.test");
    assert_eq!(rig.exchange(sent, ok("")).await.0.uri(), "/a2a/tock/message:send?x=1");
}

/// agentgateway/agentgateway#3500
#[tokio::test]
async fn rewriting_twice_equals_rewriting_once() {
    for own in ["/firefly/agents", "/"] {
        let mut rig = advertising("https://public.test/a2a/agents", own).await;
        let public = card(&["https://public.test/a2a/agents/supervisor/rpc"]);
        assert_eq!(fetch(&mut rig, CARD, &public).await, public);
        let target = format!("{CARD}?seamline_episode=e1");
        let once = fetch(&mut rig, &target, &public).await;
        assert_eq!(once, card(&["https://public.test/a2a/agents/seamline-episode/e1/supervisor/rpc"]));
        assert_eq!(fetch(&mut rig, &target, &once).await, once);
    }
}

/// agentgateway/agentgateway#2701
#[tokio::test]
async fn a_signature_is_never_left_on_a_changed_card() {
    let signed = |url: &str| json!({"url": url, "signatures": [{"signature": "s"}]});
    let mut rig = rig().await;
    let relay = format!("http://{}", rig.address);
    assert_eq!(fetch(&mut rig, CARD, &signed("http://agent.test")).await, json!({"url": relay}));
    assert_eq!(fetch(&mut rig, CARD, &signed(&relay)).await, signed(&relay));
    assert_eq!(rig.log.lines(), ["card Strip", "card"]);

    let mut rig = Rig::new(A2a::new(SignedCards::Pass), |_| {}).await;
    assert_eq!(fetch(&mut rig, CARD, &signed("http://agent.test")).await, signed("http://agent.test"));
    assert_eq!(rig.log.lines(), ["card Pass"]);
}

#[tokio::test]
async fn a_large_compressed_card_gets_headers_that_describe_what_is_sent() {
    let mut rig = rig().await;
    let body = json!({"url": "http://agent.test", "description": "x".repeat(300_000)}).to_string();
    let reply = ok(gzip(body)).with("content-encoding", "gzip").with("etag", "W/\"1\"");
    let (arrived, got) = rig.exchange(get(CARD).with("if-none-match", "W/\"1\""), reply).await;
    assert!(!arrived.headers().contains_key("if-none-match") && !got.headers().contains_key("content-encoding"));
    assert_eq!(got.headers()["content-length"], got.body().len().to_string());
    assert_ne!(got.headers()["etag"], "W/\"1\"");
    assert_eq!(serde_json::from_slice::<Value>(got.body()).unwrap()["url"], format!("http://{}", rig.address));
}

#[tokio::test]
async fn an_unreadable_card_is_opaque_and_a_missing_one_is_not() {
    let mut rig = rig().await;
    rig.exchange(get(CARD), status(404, "none")).await;
    assert_eq!(rig.exchange(get(CARD), ok("<html>")).await.1.body(), "<html>");
    assert_eq!(rig.log.lines(), ["opaque Reply: an agent card could not be read, so it was not rewritten"]);
}

#[tokio::test]
async fn a_label_in_the_path_survives_the_card_and_never_reaches_the_agent() {
    let mut rig = rig().await;
    let base = labelled_url(&format!("http://{}/", rig.address), "e/1");
    let got = fetch(&mut rig, &format!("{base}{CARD}"), &card(&["http://agent.test/rest"])).await;
    assert_eq!(got, card(&[&format!("{base}/rest")]));
    let (arrived, _) = rig.exchange(request("POST", &format!("{base}/rest/message:send"), HELLO), ok("")).await;
    assert_eq!(arrived.uri(), "/rest/message:send");
    assert_eq!(*rig.log.contexts.lock(), ["- e/1 - - -"]);
}
