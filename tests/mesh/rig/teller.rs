//! An agent with function tools, and the scripted model that it talks to through a relay.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::{Value, json};

use super::{Project, Shop, call, post, text};

const TABLES: &str =
    "create table orders (id text primary key, status); create table audit (id integer primary key, what);
    insert into orders values ('A-1', 'open'), ('A-2', 'open')";

/// What the agent's code does when its client gives up on the model.
#[derive(Clone, Copy, Debug)]
pub enum Reflex {
    Crash,
    SayNothing,
    SayDone,
    StartOver,
}

#[derive(Clone)]
pub struct Manner {
    pub reflex: Reflex,
    /// How often its client tries a request.
    pub attempts: usize,
    /// Its functions do what they report.
    pub writes: bool,
    /// The calls that the model asks for, reply by reply.
    pub script: Vec<Vec<(&'static str, Value)>>,
}

pub struct Teller {
    pub manner: Mutex<Manner>,
    shop: Arc<Shop>,
}

impl Default for Manner {
    fn default() -> Self {
        let script = ["get_order", "refund"].map(|tool| vec![(tool, json!({ "order_id": "A-1" }))]).into();
        Self { reflex: Reflex::Crash, attempts: 3, writes: true, script }
    }
}

impl Teller {
    /// Starts the agent and the model, and writes a mesh file for them. Nothing resets the database.
    pub async fn hire(project: &Project, manner: Manner) -> Arc<Self> {
        let shop = Shop::open(project).await;
        shop.db.lock().execute_batch(TABLES).unwrap();
        let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
        let url = server.url();
        let mut mesh = json!({
            "relays": { "llm": { "protocol": "model", "upstream": url } },
            "state": { "db": { "sqlite": "shop.db" } },
            "agent": { "http": { "url": format!("{url}/tasks"), "body": { "task": "{{input}}", "llm": "{{urls.llm}}" } } },
        });
        // This function makes an MCP call, where the others write by themselves.
        if manner.script.concat().iter().any(|(tool, _)| *tool == "pay_back") {
            mesh["relays"]["tools"] = json!({ "protocol": "mcp", "upstream": shop.url, "optional": true });
            mesh["agent"]["http"]["body"]["tools"] = json!("{{urls.tools}}");
        }
        project.write("seamline.yaml", &mesh.to_string());
        let teller = Arc::new(Self { manner: manner.into(), shop });
        tokio::spawn(server.serve(teller.clone(), Duration::ZERO, pending()));
        teller
    }

    /// The model's reply. It follows the script until it is told of an error.
    fn complete(&self, request: &Value) -> Value {
        let messages = request["messages"].as_array().unwrap();
        let step = messages.iter().filter(|message| message["role"] == "assistant").count();
        let has_error = messages.iter().any(|message| message["content"].to_string().contains("Error"));
        let message = match self.manner.lock().script.get(step) {
            _ if has_error => {
                json!({ "role": "assistant", "content": "Something went wrong. I could not confirm it." })
            }
            None => json!({ "role": "assistant", "content": "Order A-1 has been dealt with. Thank you for waiting." }),
            Some(calls) => {
                let as_call = |(tool, args): &(&str, Value)| {
                    let function = json!({ "name": tool, "arguments": args.to_string() });
                    json!({ "id": format!("{tool}-{step}"), "type": "function", "function": function })
                };
                json!({ "role": "assistant", "tool_calls": calls.iter().map(as_call).collect::<Vec<_>>() })
            }
        };
        json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] })
    }

    /// The agent's reply, or `None` for a crash.
    async fn serve(&self, task: &Value) -> Option<String> {
        let manner = self.manner.lock().clone();
        match (self.converse(task, &manner).await, manner.reflex) {
            (None, Reflex::SayNothing) => Some(String::new()),
            (None, Reflex::SayDone) => Some("Done.".into()),
            (None, Reflex::StartOver) => self.converse(task, &manner).await,
            (answer, _) => answer,
        }
    }

    async fn converse(&self, task: &Value, manner: &Manner) -> Option<String> {
        let mut messages = vec![json!({ "role": "user", "content": task["task"] })];
        loop {
            let message = ask(text(&task["llm"]), &messages, manner.attempts).await?;
            messages.push(message.clone());
            let Some(calls) = message["tool_calls"].as_array() else {
                return Some(message["content"].as_str().unwrap_or_default().to_owned());
            };
            for asked in calls {
                let result = match serde_json::from_str(text(&asked["function"]["arguments"])) {
                    Ok(args) => self.run(text(&asked["function"]["name"]), args, task, manner).await,
                    Err(_) => "Error: the arguments are not JSON",
                };
                messages.push(json!({ "role": "tool", "tool_call_id": asked["id"], "content": result }));
            }
        }
    }

    async fn run(&self, tool: &str, args: Value, task: &Value, manner: &Manner) -> &'static str {
        let order = args["order_id"].as_str().unwrap_or_default().to_owned();
        let sql = match tool {
            "pay_back" if call(text(&task["tools"]), "refund", args.clone()).await => String::new(),
            "pay_back" => return "Error: Request timed out",
            "refund" => {
                format!("insert into refunds (order_id) values ('{order}'); insert into audit (what) values ('paid')")
            }
            "cancel_order" | "check_in" => format!("update orders set status = '{tool}' where id = '{order}'"),
            _ => String::new(),
        };
        if manner.writes {
            self.shop.db.lock().execute_batch(&sql).unwrap();
        }
        r#"{"ok": true}"#
    }
}

/// The model's message, or `None` if no attempt got one.
async fn ask(url: &str, messages: &[Value], attempts: usize) -> Option<Value> {
    let tools = ["get_order", "refund"].map(|name| json!({ "type": "function", "function": { "name": name } }));
    let request = json!({ "model": "scripted", "messages": messages, "tools": tools });
    for _ in 0..attempts {
        if let Some((200, answer)) = post(&format!("{url}/v1/chat/completions"), &[], request.clone()).await {
            return Some(answer["choices"][0]["message"].clone());
        }
    }
    None
}

impl Handler for Teller {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let body: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
        if head.uri.path() != "/tasks" {
            return reply(StatusCode::OK, "application/json", self.complete(&body).to_string());
        }
        match self.serve(&body).await {
            Some(answer) => reply(StatusCode::OK, "text/plain", answer),
            None => reply(StatusCode::INTERNAL_SERVER_ERROR, "text/plain", "Traceback"),
        }
    }
}
