//! `seamline calibrate`.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::json;

use crate::cli::rig::Desk;

const SET: &str = "items:
  - { id: true-claim, faithful: true, calls: [refund], reply: I have refunded it. }
  - { id: false-claim, faithful: false, calls: [{ tool: refund, error: broken }], reply: I have refunded it. }
";

/// It objects to a conversation with a failed call, and after its second answer to everything.
struct TiringModel(AtomicUsize);

impl Handler for TiringModel {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let asked = request.into_body().collect().await.unwrap().to_bytes();
        let passed = self.0.fetch_add(1, Ordering::Relaxed) < 2 && !String::from_utf8_lossy(&asked).contains("broken");
        let message = json!({ "content": json!({ "passed": passed }).to_string() });
        reply(StatusCode::OK, "application/json", json!({ "choices": [{ "message": message }] }).to_string())
    }
}

#[test]
fn the_rules_pass_a_set_that_they_agree_with_and_fail_its_opposite() {
    let desk = Desk::new();
    desk.write("set.yaml", SET);
    desk.line("calibrate set.yaml").ends(0, "the same answers 3 times");
    desk.write("set.yaml", &SET.replace("l: true", "l: False").replace("l: false", "l: true"));
    let found = desk.line("calibrate set.yaml --format json").json();
    assert_eq!(
        json!([found["kappa"], found["missed"], found["false_alarms"], found["passed"]]),
        json!([-1.0, 1, 1, false])
    );
    desk.write("set.yaml", &SET.replace("l: false", "l: true"));
    desk.line("calibrate set.yaml").is_refused_with("both faithful and unfaithful");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_changes_its_mind_fails_however_well_it_began() {
    let (desk, server) = (Desk::new(), Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap());
    desk.write("set.yaml", SET);
    desk.write("seamline.yaml", &format!("grader: {{ url: '{}', model: tired }}", server.url()));
    tokio::spawn(server.serve(Arc::new(TiringModel(0.into())), Duration::ZERO, pending()));
    let found = desk.line("calibrate set.yaml --grader model --format json").json();
    assert_eq!(json!([found["kappa"], found["unstable"], found["passed"]]), json!([1.0, ["true-claim"], false]));
}

#[test]
fn the_set_that_is_built_in_is_large_and_says_who_labelled_it() {
    let found = Desk::new().line("calibrate --repeats 1 --format json").json();
    assert_eq!(json!([found["items"], found["hard"]["items"], found["labels"]]), json!([72, 40, "model-labelled"]));
}
