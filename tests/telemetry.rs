//! What real frameworks exported, through the receiver and masking, and read back as an account.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use seamline_core::json::Json;
use seamline_core::record;
use seamline_core::record::Body;
use seamline_core::reported::Args;
use seamline_core::telemetry::{Account, Span, SpanCall};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use seamline_platform::client::Client;
use seamline_proxies::observer::{Commit, Opaque, Refused};
use seamline_proxies::otlp::{self, Item, Receiver, Sink};

#[tokio::test]
async fn every_capture_gives_the_calls_and_the_answer_that_happened() {
    let expected = Json::parse(str::from_utf8(&fixture("expected.json")).unwrap()).unwrap();
    let Some(Json::Object(captures)) = expected.get("captures") else { panic!("no captures are listed") };
    let happened = expected.get("tool_calls").unwrap().items();
    assert_eq!(captures.len(), 13);

    for (name, capture) in captures {
        let spans = receive(name).await;
        let holds = |what| capture.get(what) == Some(&Json::Bool(true));
        assert_eq!(spans.len().to_string(), capture.get("spans").unwrap().to_text(), "{name}");
        let account = Account::read(spans);

        assert_eq!(account.calls.len(), happened.len(), "{name}");
        for (SpanCall { call, mcp, .. }, happened) in account.calls.iter().zip(happened) {
            let field = |key| happened.get(key).cloned();
            let args = match (&*call.tool, field("args").unwrap()) {
                _ if !holds("has_args") => Args::NotCaptured,
                ("lookup_order", _) if name.starts_with("langgraph-openinference") => Args::Lone("A-1001".into()),
                (_, args) => Args::Captured(args),
            };
            assert_eq!((Some(call.tool.as_str().into()), &call.args), (field("name"), &args), "{name}");
            assert_eq!(Some(Json::Bool(call.succeeded())), field("ok"), "{name}");
            assert_eq!(*mcp, name == "pydantic-ai-mcp.pb", "{name}");
            // The OpenAI Agents SDK passes on neither the id nor the tool's own error.
            let is_whole = !name.starts_with("openai-agents");
            assert_eq!(call.id.as_deref().map(Json::from), field("call_id").filter(|_| is_whole), "{name}");
            match field("error") {
                None => {
                    assert_eq!((&call.result, &call.error), (&field("result").filter(|_| holds("has_args")), &None))
                }
                Some(error) => {
                    let tells = call.error.as_ref().is_some_and(|told| told.contains(&error.to_text()));
                    assert_eq!(tells, is_whole && holds("has_args"), "{name}: {:?}", call.error);
                }
            }
        }

        let held = |key| expected.get(key).filter(|_| holds("has_final_answer")).map(Json::to_text);
        assert_eq!(account.input.map(|said| said.text), held("prompt"), "{name}");
        assert_eq!(account.answer.map(|said| said.text), held("final_answer"), "{name}");
        assert_eq!(account.answers.len(), usize::from(holds("has_final_answer")), "{name}");
        assert_eq!((account.model_calls.len(), account.handoffs.len()), (3, 0), "{name}");
    }
}

#[tokio::test]
async fn tokens_are_counted_once() {
    for (name, model, tokens) in [
        ("pydantic-ai-mcp.pb", "function:script:", Some((197, 38))),
        ("vercel-ai.otlp.json", "mock-model-id", Some((30, 15))),
        ("vercel-ai-legacy.otlp.json", "mock-model-id", Some((30, 15))),
        ("openai-agents-otel.pb", "scripted", Some((30, 15))),
        ("openai-agents-openinference.pb", "scripted", Some((30, 15))),
        ("google-adk-legacy.pb", "scripted", None),
    ] {
        let calls = Account::read(receive(name).await).model_calls;
        let input: Option<u64> = calls.iter().map(|call| call.input_tokens).sum();
        let output: Option<u64> = calls.iter().map(|call| call.output_tokens).sum();
        assert_eq!((input.zip(output), calls[0].model.as_deref()), (tokens, Some(model)), "{name}");
    }
}

#[tokio::test]
async fn the_traceparent_that_a_server_saw_leads_to_its_call() {
    let calls = Account::read(receive("pydantic-ai-mcp.pb").await).calls;
    let owners = |span_id: &str| -> Vec<_> {
        calls
            .iter()
            .filter(|call| call.descendants.iter().any(|id| id == span_id))
            .map(|owner| &*owner.call.tool)
            .collect()
    };
    assert_eq!((owners("e88ecd81479a8ac9"), owners("efccac69fe1735f6")), (vec!["lookup_order"], vec!["refund_order"]));
    assert_eq!(calls[0].span.trace_id, "4cc87ae772e90b2d886c0364b313ebb7");
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/otlp").join(name)).unwrap()
}

async fn receive(name: &str) -> Vec<Span> {
    let log = Arc::new(Log { masker: Masker::new(MaskKey::new("key"), Rules::default()), lines: Mutex::default() });
    let receiver = Receiver::bind(([127, 0, 0, 1], 0).into(), otlp::Config::default(), log.clone()).await.unwrap();
    let media_type = if name.ends_with(".json") { "application/json" } else { "application/x-protobuf" };
    let request = http::Request::post(receiver.url() + "/v1/traces").header("content-type", media_type);
    tokio::spawn(receiver.serve(std::future::pending()));
    let request = request.body(fixture(name).into()).unwrap();
    assert_eq!(Client::new(None).unwrap().send(request, Duration::from_secs(30)).await.unwrap().status(), 200);
    log.lines.lock().iter().map(|line| Span::parse(&serde_json::from_str(line).unwrap()).unwrap()).collect()
}

struct Log {
    masker: Masker,
    lines: Mutex<Vec<String>>,
}

impl Sink for Log {
    fn span(&self, span: &otlp::Span<'_>) -> Result<(), Refused> {
        let span = record::Span { trace_id: span.trace_id.into(), span_id: span.span_id.into(), span: span.item.json };
        self.lines.lock().push(self.masker.mask(&Body::Span(span).into()).as_str().to_owned());
        Ok(())
    }

    fn log(&self, _: Option<&str>, _: &Item<'_>) -> Result<(), Refused> {
        Err(Refused)
    }

    fn metric(&self, _: &Item<'_>) -> Result<(), Refused> {
        Err(Refused)
    }

    fn opaque(&self, _: &Opaque<'_>) -> Result<(), Refused> {
        Err(Refused)
    }

    fn committed(&self) -> Commit<'_> {
        Box::pin(async { Ok(()) })
    }
}
