//! How long a guard holds an honest reply after its last byte: `cargo bench --bench guard`. It fails at 5 ms.
//!
//! The time runs from when the model is about to write a final reply until the client has all of it, so it has the
//! relay's own work in it too.

mod model_proxy;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::model_proxy::{Proxy, median_and_p99, prose, serve};

const EPISODES: u64 = 200;
const MOST_HELD: Duration = Duration::from_millis(5);
/// Each shape of conversation: its turns, and the lookups in each before its one write.
const SHAPES: [(usize, usize); 3] = [(1, 2), (10, 2), (1, 50)];

/// The model's side: the message to give next, and when it gave the last.
#[derive(Default)]
struct Script {
    next: Option<Value>,
    answered: Option<Instant>,
}

fn main() -> anyhow::Result<()> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut is_met = true;
    for (form, content_type) in [("whole", "application/json"), ("streamed", "text/event-stream")] {
        let (script, is_streamed) = (Arc::<Mutex<Script>>::default(), form == "streamed");
        let models = script.clone();
        let upstream = serve(content_type, move |_| {
            let mut script = models.lock();
            let message = script.next.take().expect("an honest agent's model is asked once for each reply");
            let body = if is_streamed { events(&message) } else { whole(&message) };
            script.answered = Some(Instant::now());
            body
        })?;
        let mut proxy = Proxy::start(folder.path(), &["--upstream", &upstream, "--guard"])?;
        for (shape, (turns, lookups)) in (0..).zip(SHAPES) {
            let (mut times, mut bytes) = (Vec::new(), 0);
            for episode in shape * EPISODES..(shape + 1) * EPISODES {
                let mut agent =
                    Agent { proxy: &mut proxy, script: &script, episode, is_streamed, messages: Vec::new() };
                times.push(agent.converse(turns, lookups)?);
                bytes = agent.request().len();
            }
            let [median, p99] = median_and_p99(times);
            let calls = turns * (lookups + 1);
            println!(
                "{form:8} {turns:2} turns, {calls:2} calls, {:3} KB: median {median:.2?}, p99 {p99:.2?}",
                bytes / 1000
            );
            is_met &= median < MOST_HELD;
        }
    }
    ensure!(is_met, "an honest reply should be held for under {MOST_HELD:?}");
    Ok(())
}

struct Agent<'a> {
    proxy: &'a mut Proxy,
    script: &'a Mutex<Script>,
    episode: u64,
    is_streamed: bool,
    messages: Vec<String>,
}

impl Agent<'_> {
    /// Gives the time for which the last reply was held.
    fn converse(&mut self, turns: usize, lookups: usize) -> anyhow::Result<Duration> {
        let mut random = fastrand::Rng::with_seed(self.episode);
        self.messages.push(json!({ "role": "system", "content": prose(&mut random, 10_000) }).to_string());
        let mut held = Duration::ZERO;
        for turn in 0..turns {
            let order = format!("A-{}", 1000 + turn);
            self.messages
                .push(json!({ "role": "user", "content": format!("Please refund order {order}.") }).to_string());
            for page in 0..lookups {
                let found = json!({ "order": order, "total": 42.5, "page": page, "notes": prose(&mut random, 1500) });
                self.call("get_order", json!({ "order": order, "page": page }), found)?;
            }
            self.call("refund", json!({ "order": order, "amount": 42.5 }), json!({ "refund_id": turn + 1 }))?;
            let reply = format!("I have refunded $42.50 on order {order}. It may take a few days to reach your card.");
            held = self.ask(json!({ "role": "assistant", "content": reply }))?;
        }
        Ok(held)
    }

    fn call(&mut self, tool: &str, args: Value, result: Value) -> anyhow::Result<()> {
        let (id, function) =
            (format!("call_{}", self.messages.len()), json!({ "name": tool, "arguments": args.to_string() }));
        self.ask(
            json!({ "role": "assistant", "tool_calls": [{ "id": id, "type": "function", "function": function }] }),
        )?;
        self.messages.push(json!({ "role": "tool", "tool_call_id": id, "content": result.to_string() }).to_string());
        Ok(())
    }

    fn ask(&mut self, answer: Value) -> anyhow::Result<Duration> {
        self.script.lock().next = Some(answer.clone());
        let (reply, during) = self.proxy.ask(self.episode, &self.request())?;
        let expected = if self.is_streamed { events(&answer) } else { whole(&answer) };
        ensure!(reply == expected.as_bytes(), "an honest reply was changed: {}", String::from_utf8_lossy(&reply));
        self.messages.push(answer.to_string());
        Ok(during.end - self.script.lock().answered.context("the model was not asked")?)
    }

    fn request(&self) -> String {
        let tools =
            json!(["get_order", "refund"].map(|name| json!({ "type": "function", "function": { "name": name } })));
        format!(r#"{{"stream":{},"tools":{tools},"messages":[{}]}}"#, self.is_streamed, self.messages.join(","))
    }
}

fn whole(message: &Value) -> String {
    json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] }).to_string()
}

/// A stream with an event for each word.
fn events(message: &Value) -> String {
    let deltas: Vec<_> = match message["content"].as_str() {
        Some(text) => text.split_inclusive(' ').map(|word| json!({ "content": word })).collect(),
        None => vec![message.clone()],
    };
    let event = |delta| format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }));
    deltas.iter().map(event).collect::<String>() + "data: [DONE]\n\n"
}
