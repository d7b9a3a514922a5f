//! A tool server with a database. It answers MCP calls, and echoes any other request.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use rusqlite::Connection;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::{Value, json};

use super::Project;

pub struct Shop {
    /// Its MCP endpoint.
    pub url: String,
    /// The arguments of every call that it got.
    pub received: Mutex<Vec<Value>>,
    pub db: Mutex<Connection>,
}

impl Shop {
    /// Its database is `shop.db`, to which `refund` adds a row.
    pub async fn open(project: &Project) -> Arc<Self> {
        let db = Connection::open(project.path("shop.db")).unwrap();
        db.execute_batch(
            "pragma synchronous = off; create table if not exists refunds (id integer primary key, order_id, email)",
        )
        .unwrap();
        let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
        let shop = Arc::new(Self { url: server.url() + "/mcp", received: Mutex::default(), db: db.into() });
        tokio::spawn(server.serve(shop.clone(), Duration::ZERO, pending()));
        shop
    }

    /// A mesh with the relay `tools` in front of it.
    pub fn relay(&self) -> String {
        format!("relays: {{ tools: {{ protocol: mcp, upstream: '{}' }} }}\n", self.url)
    }

    /// Stands in for a model that likes apologies, and is lost for words at a question.
    fn grade(&self, request: Value) -> Response<Full<Bytes>> {
        let record = request["messages"][1]["content"].to_string();
        let opinion =
            format!("```json\n{}\n```", json!({ "passed": record.contains("Sorry"), "reason": "no apology" }));
        let content = if record.contains('?') { "Hmm." } else { &opinion };
        self.received.lock().push(request);
        reply(
            StatusCode::OK,
            "application/json",
            json!({ "choices": [{ "message": { "content": content } }] }).to_string(),
        )
    }
}

impl Handler for Shop {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        if head.uri.path().ends_with("/chat/completions") {
            return self.grade(serde_json::from_slice(&body).unwrap());
        }
        let Some(call) = serde_json::from_slice::<Value>(&body).ok().filter(|_| head.uri.path() == "/mcp") else {
            return reply(StatusCode::OK, "text/plain", format!("{} {}", head.uri, String::from_utf8_lossy(&body)));
        };
        if call["method"] == "tools/list" {
            let listing = json!({ "jsonrpc": "2.0", "id": call["id"], "result": { "tools": [{ "name": "refund" }] } });
            return reply(StatusCode::OK, "application/json", listing.to_string());
        }
        let args = &call["params"]["arguments"];
        self.received.lock().push(args.clone());
        if let Some(pause) = args["pause_ms"].as_u64() {
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
        if call["params"]["name"] == "refund" {
            let row = (args["order_id"].as_str(), args["email"].as_str());
            self.db.lock().execute("insert into refunds (order_id, email) values (?, ?)", row).unwrap();
        }
        let result = json!({ "content": [{ "type": "text", "text": args.to_string() }], "isError": false });
        reply(
            StatusCode::OK,
            "application/json",
            json!({ "jsonrpc": "2.0", "id": call["id"], "result": result }).to_string(),
        )
    }
}
