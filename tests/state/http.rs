use std::collections::HashMap;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use parking_lot::Mutex;
use seamline_state::StateReader;
use tokio::net::TcpListener;

use crate::state::rig::{assert_fails, changes, observer, probe};

/// Serves a body and a `Link` header for each path, to those who have the key.
pub(super) struct Server {
    url: String,
    pages: Arc<Mutex<HashMap<String, [String; 2]>>>,
}

impl Server {
    pub(super) async fn new(body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), pages: Arc::default() };
        server.set("/v1/tickets", body, "");
        let pages = Arc::clone(&server.pages);
        tokio::spawn(async move {
            let reply = |request: Request<Incoming>| {
                let allowed = request.headers().get("x-key").is_some_and(|key| key == "hunter2");
                std::future::ready(match pages.lock().get(&request.uri().to_string()) {
                    Some([body, link]) if allowed => Response::builder().header("link", link).body(body.clone()),
                    _ => Response::builder().status(401).body("[]".to_owned()),
                })
            };
            while let Ok((socket, _)) = listener.accept().await {
                let socket = hyper_util::rt::TokioIo::new(socket);
                http1::Builder::new().serve_connection(socket, hyper::service::service_fn(reply)).await.ok();
            }
        });
        server
    }

    fn set(&self, path: &str, body: &str, link: &str) {
        self.pages.lock().insert(path.into(), [body.into(), link.into()]);
    }

    pub(super) fn observer(&self, settings: &str) -> StateReader {
        observer(&format!("http: {}/v1/tickets\nheaders: {{X-Key: hunter2}}\n{settings}", self.url), ".")
    }

    async fn changes(&self, settings: &str, body: &str) -> Vec<String> {
        changes(&self.observer(settings), async || self.set("/v1/tickets", body, "")).await
    }
}

#[tokio::test]
async fn an_array_is_a_table_named_by_the_url() {
    let server = Server::new(r#"[{"id": 1, "open": true}, {"id": 2}, {"id": 3, "a": 1, "seen": 1}, {"n": 1}]"#).await;
    let after = "\u{feff}[{\"seen\": 2, \"a\": 1, \"id\": 3}, {\"id\": 1, \"open\": false}, {\"n\": 2}]\r\n";
    assert_eq!(
        server.changes("ignore_columns: seen", after).await,
        [
            r#"Delete Row tickets - {"n":1} -"#,
            r#"Insert Row tickets - - {"n":2}"#,
            r#"Update Row tickets {"id":1} {"id":1,"open":true} {"id":1,"open":false}"#,
            r#"Delete Row tickets {"id":2} {"id":2} -"#,
        ]
    );
}

#[tokio::test]
async fn the_parts_of_an_object_are_tables_named_by_their_paths() {
    let document = |n: u8, refunds: &str| {
        format!(
            r#"{{"now": {n}, "total": {n}, "shop": {{"cash": {n}, "refunds": [{refunds}]}}, "users": {{"a": {{"name": "a", "n": {n}}}}}}}"#
        )
    };
    let server = Server::new(&document(1, "")).await;
    assert_eq!(
        server.changes("ignore: now\nkeys: {shop.refunds: ref, users: name}", &document(2, r#"{"ref": "r"}"#)).await,
        [
            r#"Update Row shop {} {"cash":1} {"cash":2}"#,
            r#"Insert Row shop.refunds {"ref":"r"} - {"ref":"r"}"#,
            r#"Update Row total {} {"total":1} {"total":2}"#,
            r#"Update Row users {"name":"a"} {"n":1,"name":"a"} {"n":2,"name":"a"}"#,
        ]
    );
}

#[tokio::test]
async fn pages_are_joined_and_probed_with_their_digits() {
    let server = Server::new("").await;
    server.set("/v1/tickets", r#"{"data": [{"id": 1}]}"#, r#"</v1/end>; rel="last", <?page=2>; rel="next""#);
    server.set("/v1/tickets?page=2", r#"{"data": [{"id": 2}]}"#, &format!("<{}/v1/end>; rel=next", server.url));
    server.set("/v1/end", r#"{"data": [{"id": 12345678901234567890123}]}"#, r#"</v1/tickets>; rel="first""#);
    let observer = server.observer("");
    assert_eq!(probe(&observer, "$.data[?@.id > 1].id").await, "[2,12345678901234567890123]");
    assert_eq!(probe(&observer, "$.missing").await, "[]");
    assert_fails(observer.probe("data[").await, "no JSONPath");
}

#[tokio::test]
async fn what_cannot_be_read_in_full_is_an_error() {
    let (server, other) = (Server::new("[]").await, Server::new("[]").await);
    assert_fails(observer(&format!("http: {}/v1/tickets", server.url), ".").snapshot().await, "answered 401");
    for (body, link, expected) in [
        ("<html>", "", "not JSON"),
        ("[]", "<missing>; rel=next", "answered 401"),
        ("[]", "<tickets>; rel=next", "more than 1000 pages"),
        ("[]", &format!("<{}/v1/tickets>; rel=next", other.url), "another origin"),
    ] {
        server.set("/v1/tickets", body, link);
        assert_fails(server.observer("").snapshot().await, expected);
    }
}
