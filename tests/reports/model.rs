//! A stand-in for a model's endpoint, which answers by a script and remembers what it was sent.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use seamline_platform::server::{Handler, Server};
use serde_json::{Value, json};

pub type Reply = Response<Full<Bytes>>;
type Script = Box<dyn FnMut(&Asked) -> Reply + Send>;

pub struct Model {
    pub url: String,
    pub asked: Mutex<Vec<Asked>>,
    script: Mutex<Script>,
}

/// One request.
pub struct Asked {
    /// Its path and query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Model {
    pub async fn start(script: impl FnMut(&Asked) -> Reply + Send + 'static) -> Arc<Self> {
        let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
        let model = Arc::new(Self { url: server.url(), asked: Mutex::default(), script: Mutex::new(Box::new(script)) });
        tokio::spawn(server.serve(model.clone(), Duration::ZERO, pending()));
        model
    }

    /// How many requests it has had.
    pub fn count(&self) -> usize {
        self.asked.lock().len()
    }

    /// Goes on by another script.
    pub fn now(&self, script: impl FnMut(&Asked) -> Reply + Send + 'static) {
        *self.script.lock() = Box::new(script);
    }
}

impl Asked {
    /// The record that the model was shown.
    pub fn shown(&self) -> Value {
        serde_json::from_str(self.body["messages"][1]["content"].as_str().unwrap()).unwrap()
    }
}

impl Handler for Model {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Reply {
        let (head, body) = request.into_parts();
        let body = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
        let asked = Asked { target: head.uri.to_string(), headers: head.headers, body };
        let reply = self.script.lock()(&asked);
        self.asked.lock().push(asked);
        reply
    }
}

pub fn completion(content: impl Into<Value>) -> Reply {
    response(200, &[], json!({ "choices": [{ "message": { "content": content.into() } }] }))
}

pub fn refusal(status: u16, headers: &[(&str, &str)], message: &str) -> Reply {
    response(status, headers, json!({ "error": { "message": message } }))
}

pub fn response(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Reply {
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(*name, *value);
    }
    response.body(body.to_string().into()).unwrap()
}
