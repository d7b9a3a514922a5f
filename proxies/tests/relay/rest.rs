//! Naming REST calls, and gathering their arguments.

use std::path::Path;

use http::Request;
use seamline_proxies::rest::{OpenApi, OpenApiError, Rest};
use serde_json::{Value, json};

use crate::relay::rig::*;

/// The call that a request is reported as.
async fn read(document: Option<&Value>, request: Request<Payload>) -> String {
    read_with(document.cloned().map(described), request).await
}

pub fn described(document: Value) -> OpenApi {
    with_files(document, &json!({})).unwrap()
}

/// `document` is `spec/api.yaml`, and `files` holds the others by their paths.
fn with_files(document: Value, files: &Value) -> Result<OpenApi, OpenApiError> {
    let mut load = |path: &Path| files.get(path.to_str().unwrap()).cloned().ok_or("there is no such file".into());
    OpenApi::read(Path::new("spec/api.yaml"), document, &mut load)
}

pub async fn read_with(api: Option<OpenApi>, request: Request<Payload>) -> String {
    let mut rig = Rig::new(Rest::new(api), |config| config.cap = 128).await;
    rig.exchange(request, ok("")).await;
    rig.log.lines()[0].strip_prefix("call 1 ").unwrap().to_owned()
}

fn shop() -> Value {
    json!({
        "servers": [{"url": "https://{region}.shop.test/{version}/", "variables": {"version": {"default": "v1"}}}],
        "paths": {
            "/orders/{id}": {"get": {"operationId": "get_order"}, "post": {"operationId": "edit"}, "put": {}},
            "/orders/{id}.{format}": {"get": {"operationId": "export"}},
            "/orders/~latest": {"$ref": "#/components/pathItems/latest"},
        },
        "components": {"pathItems": {"latest": {"get": {"operationId": "latest"}}}},
    })
}

#[tokio::test]
async fn the_most_literal_operation_names_the_call() {
    for (method, target, expected) in [
        ("GET", "/v1/orders/A%2F1", r#"get_order {"id":"A/1"}"#),
        ("GET", "/orders/7", r#"get_order {"id":"7"}"#),
        ("GET", "/v1/orders/%7Elatest", "latest {}"),
        ("GET", "/v1/orders/7.json", r#"export {"format":"json","id":"7"}"#),
        ("GET", "/v1//x/../orders/7/", r#"get_order {"id":"7"}"#),
        ("PUT", "/v1/orders/7", r#"PUT /v1/orders/7 {"id":"7"}"#),
        ("DELETE", "/v1/a%20b", "DELETE /v1/a b {}"),
    ] {
        assert_eq!(read(Some(&shop()), request(method, target, "")).await, expected);
    }
}

#[tokio::test]
async fn swagger_2_has_a_base_path() {
    let document = json!({"basePath": "/api", "paths": {"/pets": {"get": {"operationId": "pets"}}}});
    assert_eq!(read(Some(&document), get("/api/pets")).await, "pets {}");
}

#[test]
fn a_document_that_would_name_nothing_is_refused() {
    assert_eq!(with_files(json!([]), &json!({})).unwrap_err(), OpenApiError::NoOperations);
    for (reference, expected) in [
        ("a.yaml", "no such file"),
        ("#/missing", "nothing at that place"),
        ("#/paths/~1a/get", "circle"),
        ("https://api.test/a.yaml", "no URL is fetched"),
    ] {
        let error = with_files(json!({"paths": {"/a": {"get": {"$ref": reference}}}}), &json!({})).unwrap_err();
        assert!([reference, "spec/api.yaml", expected].iter().all(|part| error.to_string().contains(part)), "{error}");
    }
}

#[tokio::test]
async fn a_reference_is_a_uri_from_the_file_that_it_stands_in() {
    let document = json!({
        "paths": {"/a/{id}": {"$ref": "paths/a%20b.yaml"}, "/alias/{id}": {"$ref": "#/paths/~1a~1%7Bid%7D"}},
        "id": {"name": "id", "in": "path", "schema": {"type": "integer"}},
    });
    let files = json!({
        "spec/paths/a b.yaml": {"parameters": [{"$ref": "../api.yaml#/id"}], "get": {"$ref": "./../../all.yaml#/get"}},
        "all.yaml": {"get": {"operationId": "get_a"}},
    });
    let api = with_files(document, &files).unwrap();
    for target in ["/a/7", "/alias/7"] {
        assert_eq!(read_with(Some(api.clone()), get(target)).await, r#"get_a {"id":7}"#);
    }
}

#[tokio::test]
async fn a_servers_variable_has_each_of_its_values_or_any() {
    let variables = json!({"origin": {"default": "https://a.test"}, "v": {"default": 1, "enum": [1, 2]}, "tenant": {"default": "demo"}});
    let servers = json!([{"url": "{origin}/v{v}/{tenant}", "variables": variables}]);
    let document = json!({"servers": servers, "paths": {"/pets": {"get": {"operationId": "pets"}}}});
    for (target, expected) in
        [("/v1/demo/pets", "pets {}"), ("/v2/acme/pets", "pets {}"), ("/v3/demo/pets", "GET /v3/demo/pets {}")]
    {
        assert_eq!(read(Some(&document), get(target)).await, expected);
    }
}

#[tokio::test]
async fn arguments_from_all_places_are_flat_and_none_is_lost() {
    let body = r#"{"id":"8","n":42.50,"big":12345678901234567890123,"same":"s"}"#;
    let sent = request("POST", "/orders/7?id=9&n=1&same=s&tag=a&tag=b+c&seamline_episode=e", body);
    let expected = r#"edit {"big":12345678901234567890123,"body.id":"8","id":"7","n":42.50,"query.id":"9","query.n":"1","same":"s","tag":["a","b c"]}"#;
    assert_eq!(read(Some(&shop()), sent).await, expected);
}

#[tokio::test]
async fn every_kind_of_body_leaves_a_call() {
    const FORM: &str = "application/x-www-form-urlencoded";
    for (content_type, body, expected) in [
        (FORM, &b"to=a%40b&n=1"[..], r#"{"n":"1","q":"1","to":"a@b"}"#),
        (FORM, br#"{"n":1}"#, r#"{"n":1,"q":"1"}"#),
        ("application/json", b"[1.0]", r#"{"body":[1.0],"q":"1"}"#),
        ("text/plain", b"hello", r#"{"body":"hello","q":"1"}"#),
        ("application/json", b"{n:NaN}", r#"{"body":"{n:NaN}","q":"1"} truncated"#),
        ("multipart/mixed; boundary=x", b"--x--", r#"{"q":"1"} truncated"#),
        ("image/png", b"\x89PNG", r#"{"q":"1"} truncated"#),
        ("text/plain", &[b'x'; 129], r#"{"q":"1"} truncated"#),
    ] {
        let sent = request("POST", "/a?q=1", body).with("content-type", content_type);
        assert_eq!(read(None, sent).await, format!("POST /a {expected}"));
    }
}

#[tokio::test]
async fn the_status_gives_the_outcome() {
    for (method, code, body, expected) in [
        ("POST", 201, r#"{"id":1}"#, r#"Ok 201 {"id":1}"#),
        ("POST", 204, "", "Ok 204"),
        ("HEAD", 200, "unsent", "Ok"),
        ("POST", 200, "\0", "Ok truncated"),
        ("POST", 303, "", "Ok 303"),
        ("POST", 308, "", "NotForwarded 308"),
        ("POST", 403, "no", r#"Denied by Agent 403 "no""#),
        ("POST", 404, "", "ToolError by Agent 404"),
        ("POST", 500, "", "ToolError by Upstream 500"),
        ("POST", 504, "", "TransportError by Upstream 504"),
    ] {
        let mut rig = Rig::new(Rest::new(None), |_| {}).await;
        rig.exchange(request(method, "/a", ""), status(code, body)).await;
        assert_eq!(rig.log.lines()[1..], [format!("result 1 {expected}")]);
    }
}

#[tokio::test]
async fn a_streamed_reply_is_its_events_even_if_the_client_leaves() {
    let mut rig = Rig::new(Rest::new(None), |_| {}).await;
    let mut stream = rig.stream(get("/feed")).await;
    stream.passes("data: a\n\ndata: b\n\n").await;
    stream.hang_up().await;
    assert_eq!(rig.log.at_least(2).await[1], r#"result 1 Ok "a\nb\n""#);
}
