//! Personal data is planted everywhere that a mesh looks, and must turn up in no file and no message.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Request;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::mesh::rig::{Finished, Project, Shop, post, send, text, tool_call};

const PEOPLE: usize = 12;

/// A value, and the part of it that gives it away in any encoding.
#[derive(Debug, Clone)]
struct Planted {
    value: String,
    core: String,
}

fn personal() -> impl Strategy<Value = [Planted; 4]> {
    let planted = |value: String, core: &str| Planted { value, core: core.to_owned() };
    ("[g-z]{10}", "[2-9][0-9]{6}", "4[0-9]{14}", "[A-Z]{8}[0-9]{4}[a-z]{24}").prop_map(
        move |(name, line, card, token)| {
            let doubled = |(index, digit): (usize, u8)| u32::from(digit - b'0') << (1 - index % 2);
            let sum: u32 = card.bytes().enumerate().map(doubled).map(|n| n / 10 + n % 10).sum();
            [
                planted(format!("{name}@example.com"), &name),
                planted(format!("+1 415{line}"), &line),
                planted(format!("{card}{}", (10 - sum % 10) % 10), &card),
                planted(format!("ghp_{token}"), &token),
            ]
        },
    )
}

/// `value` in each position and encoding, as the text of a JSON object.
fn everywhere(value: &str, harmless: &Value) -> String {
    let escaped: String = value.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    let plain = json!({
        "whole": value,
        "prose": format!("Write to {value}, please."),
        "deep": [{ "list": [value] }],
        value: "as a key",
        "in_a_string": json!({ "inner": json!({ "v": value }).to_string() }).to_string(),
        "link": format!("https://shop.example/find?q={}", utf8_percent_encode(value, NON_ALPHANUMERIC)),
        "harmless": harmless,
    });
    format!(r#"{{"escaped":"{escaped}",{}"#, &plain.to_string()[1..])
}

#[tokio::test]
async fn personal_data_reaches_no_file_and_no_message_while_dates_amounts_and_ids_survive() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let rest = format!("api: {{ protocol: rest, upstream: '{}' }}", shop.url.replace("/mcp", ""));
    let relays =
        shop.relay().replace("relays: {", &format!("relays: {{ spans: {{ protocol: otlp, optional: true }}, {rest},"));
    let (mut up, api) = project.up("seamline.yaml", &format!("{relays}state: {{ db: {{ sqlite: shop.db }} }}")).await;
    let mut runner = TestRunner::deterministic();
    let harmless = (
        "20[12][0-9]-0[1-9]-[12][0-8]",
        "[1-9][0-9]{0,5}\\.[0-9]{2}",
        "[A-Z]{1,3}-[0-9]{4,8}",
        "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    );
    let (mut cores, mut survivors, mut verdicts) = (Vec::new(), Vec::new(), String::new());

    for person in 0..PEOPLE {
        let ticket = api.begin(json!({})).await;
        let url = |relay: &str, path: &str| format!("{}{path}", text(&ticket["urls"][relay]));
        for (kind, Planted { value, core }) in
            personal().new_tree(&mut runner).unwrap().current().into_iter().enumerate()
        {
            let harmless = json!(harmless.new_tree(&mut runner).unwrap().current());
            let (object, encoded) =
                (everywhere(&value, &harmless), utf8_percent_encode(&value, NON_ALPHANUMERIC).to_string());
            let password = format!("plain{person}words{kind}");
            let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "sub": value, "act": { "sub": value } }).to_string());
            let post_to = |url: String, media| {
                Request::post(url)
                    .header("content-type", media)
                    .header("authorization", format!("Bearer eyJhbGciOiJIUzI1NiJ9.{claims}.c2ln"))
            };

            let call = tool_call(&value, json!("ARGS")).to_string().replace("\"ARGS\"", &object);
            send(post_to(url("tools", ""), "application/json"), call).await.unwrap();
            post(&url("tools", ""), &[], tool_call("refund", json!({ "order_id": object, "email": value })))
                .await
                .unwrap();
            post(&url("tools", ""), &[], tool_call("login", json!({ "password": password }))).await.unwrap();
            send(post_to(url("tools", ""), "application/json"), format!("not JSON: {value}")).await.unwrap();
            send(
                post_to(url("api", &format!("/people/{encoded}?q={encoded}")), "application/x-www-form-urlencoded"),
                format!("to={encoded}"),
            )
            .await
            .unwrap();
            let attributes = json!([{ "key": "input.value", "value": { "stringValue": object } }]);
            let span = json!({ "traceId": format!("{:032x}", person + 1), "spanId": format!("{:016x}", kind + 1), "name": value, "attributes": attributes, "status": { "code": 2, "message": value } });
            post(
                &url("spans", "/v1/traces"),
                &[],
                json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": [span] }] }] }),
            )
            .await
            .unwrap();
            api.step(&ticket, "input", json!({ "content": value })).await;
            api.step(&ticket, "output", json!({ "content": object, "intent": value, "route": value, "trace": [{ "tool": "t", "error": value }] })).await;
            post(&(up.url_of("tools").await + "/mcp"), &[("seamline-episode", &value)], tool_call("note", json!({})))
                .await
                .unwrap();
            cores.extend([core, password, claims]);
            survivors.push(harmless.to_string());
        }
        verdicts += &api
            .step(&ticket, "end", json!({ "ending": "error", "error": format!("{}@example.com", cores[0]) }))
            .await
            .to_string();
    }
    up.stop().await;

    let files = Finished::from(project.shell("find evidence; find evidence -type f -exec cat {} +")).await.stdout;
    let shown = [
        project.run("judge evidence").await.stdout,
        project.run("log episodes evidence").await.stdout,
        verdicts,
        up.said(),
    ]
    .concat();
    let unescaped = regex::Regex::new(r"\\+u00([0-9a-f]{2})").unwrap();
    let unescaped = unescaped.replace_all(&files, |found: &regex::Captures<'_>| {
        char::from(u8::from_str_radix(&found[1], 16).unwrap()).to_string()
    });
    for core in cores {
        assert_eq!(
            unescaped.lines().chain(shown.lines()).find(|line| line.contains(&core)),
            None,
            "{core} was written"
        );
    }
    assert_eq!(survivors.iter().find(|harmless| !files.contains(*harmless)), None);
}
