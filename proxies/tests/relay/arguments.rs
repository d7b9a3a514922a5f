//! REST arguments by the types and styles of OpenAPI, and from multipart forms.

use std::path::Path;

use seamline_proxies::rest::{OpenApi, Rest};
use serde_json::{Value, json};

use crate::relay::rest::{described, read_with};
use crate::relay::rig::*;

fn list_of(kind: &str) -> Value {
    json!({"type": "array", "items": {"type": kind}})
}

fn filter() -> Value {
    json!({"type": "object", "properties": {"open": {"type": "boolean"}, "ids": list_of("integer")}})
}

async fn args_of(operation: Value, path: &str, sent: http::Request<Payload>) -> String {
    let api = described(json!({"paths": {path: {"post": operation}}}));
    read_with(Some(api), sent).await.splitn(3, ' ').nth(2).unwrap().to_owned()
}

#[tokio::test]
async fn a_query_parameter_has_its_type_and_style() {
    let either = |other: Value| json!({"schema": {"anyOf": [other, {"type": "integer"}]}});
    for (mut parameter, query, expected) in [
        (json!({"schema": {"type": "boolean"}}), "p=True", "true"),
        (json!({"schema": {"type": ["boolean", "null"]}}), "p=0", "false"),
        (json!({"schema": {"type": "boolean"}}), "p=maybe", r#""maybe""#),
        (json!({"schema": {"type": "number"}}), "p=12345678901234567890.50", "12345678901234567890.50"),
        (json!({"schema": {"type": "integer"}}), "p=1&p=null", r#"[1,"null"]"#),
        (json!({"schema": {"type": "string"}}), "p=7,8", r#""7,8""#),
        (either(json!({"type": "null"})), "p=7", "7"),
        (either(json!({"type": "string"})), "p=7", r#""7""#),
        (json!({"schema": list_of("string")}), "p=a,b", r#"["a,b"]"#),
        (json!({"schema": list_of("integer")}), "p[]=1&p[]=2", "[1,2]"),
        (json!({"schema": list_of("integer"), "explode": false}), "p=1%2C2&p=3", "[1,2,3]"),
        (json!({"schema": list_of("string"), "explode": false}), "p=", "[]"),
        (json!({"schema": list_of("string"), "style": "pipeDelimited"}), "p=a%7Cb", r#"["a","b"]"#),
        (json!({"schema": list_of("string"), "style": "spaceDelimited"}), "p=a+b", r#"["a","b"]"#),
        (json!({"schema": filter(), "explode": false}), "p=open,true", r#"{"open":true}"#),
        (
            json!({"schema": filter(), "style": "deepObject"}),
            "p[ids][1]=4&p[ids][0]=3&p[x]=1",
            r#"{"ids":[3,4],"x":"1"}"#,
        ),
        (json!({"content": {"application/json": {}}}), "p=%5B1.0%5D", "[1.0]"),
        (list_of("boolean"), "p=true,false", "[true,false]"),
    ] {
        (parameter["name"], parameter["in"]) = (json!("p"), json!("query"));
        let sent = request("POST", &format!("/a?{query}"), "");
        assert_eq!(args_of(json!({"parameters": [parameter]}), "/a", sent).await, format!(r#"{{"p":{expected}}}"#));
    }
    let exploded = json!({"parameters": [{"name": "p", "in": "query", "schema": filter()}]});
    let args = args_of(exploded, "/a", request("POST", "/a?open=true&n=1", "")).await;
    assert_eq!(args, r#"{"n":"1","open":true,"p":{"open":true}}"#);
}

#[tokio::test]
async fn a_path_parameter_has_its_type_and_style() {
    for (style, explode, segment) in
        [("simple", false, "1,2"), ("label", true, ".1.2"), ("matrix", false, ";p=1,2"), ("matrix", true, ";p=1;p=2")]
    {
        let parameter =
            json!({"name": "p", "in": "path", "schema": list_of("integer"), "style": style, "explode": explode});
        let sent = request("POST", &format!("/a/{segment}"), "");
        assert_eq!(args_of(json!({"parameters": [parameter]}), "/a/{p}", sent).await, r#"{"p":[1,2]}"#);
    }
}

#[tokio::test]
async fn the_fields_of_a_form_have_their_types_even_in_a_schema_that_holds_itself() {
    const FORM: &str = "application/x-www-form-urlencoded";
    let this = json!({"$ref": "#/paths/~1a/post/requestBody/content/application~1x-www-form-urlencoded/schema"});
    let schema = json!({"allOf": [filter(), {"properties": {"lines": {"items": filter()}, "parent": this}}]});
    let sent = request("POST", "/a", "open=true&lines[0][open]=false&parent[a]=1").with("content-type", FORM);
    assert_eq!(
        args_of(json!({"requestBody": {"content": {FORM: {"schema": schema}}}}), "/a", sent).await,
        r#"{"lines":[{"open":false}],"open":true,"parent":{"a":"1"}}"#
    );
}

#[tokio::test]
async fn a_parameter_whose_declaration_is_missing_makes_the_arguments_incomplete() {
    let known = json!({"name": "n", "in": "query", "schema": {"type": "integer"}});
    let document = json!({"paths": {"/a": {"get": {"parameters": [known, {"$ref": "gone.yaml"}]}}}});
    let api = OpenApi::read(Path::new("api.yaml"), document, &mut |_| Err("it is missing".into())).unwrap();
    assert!(api.warnings().any(|warning| warning.contains("gone.yaml")));
    assert_eq!(read_with(Some(api.clone()), get("/a?n=1")).await, r#"GET /a {"n":1}"#);
    assert_eq!(read_with(Some(api), get("/a?p=1")).await, r#"GET /a {"p":"1"} truncated"#);
}

fn part(head: &str, content: &[u8]) -> Vec<u8> {
    [b"--a;b\r\ncontent-disposition: form-data; ", head.as_bytes(), b"\r\n\r\n", content, b"\r\n"].concat()
}

async fn upload(body: Vec<u8>) -> String {
    let mut rig = Rig::new(Rest::new(None), |_| {}).await;
    let sent =
        request("POST", "/a", body).with("content-type", r#"Multipart/Form-Data; charset=utf-8; boundary="a;b""#);
    rig.exchange(sent, ok("")).await;
    rig.log.lines()[0].strip_prefix("call 1 POST /a ").unwrap().to_owned()
}

#[tokio::test]
async fn the_fields_of_an_upload_are_its_arguments() {
    let body = [
        b"preamble\r\n".to_vec(),
        part("name=tag", b""),
        part(r#"name="tag""#, b"x\r\n--a;bc\r\n"),
        part("name=\"meta\"\r\nContent-Type: application/json", br#"{"n":1.50}"#),
        part(r#"filename="name=\"a\".txt"; name="note""#, b"hello"),
        part("name=\"scan\"; filename*=UTF-8''%C3%A9.png\r\nContent-Type: image/png", b"\0"),
        b"--a;b--".to_vec(),
    ];
    let expected = concat!(
        r#"{"meta":{"n":1.50},"note":{"filename":"name=\"a\".txt","size":5,"text":"hello"},"#,
        r#""scan":{"filename":"é.png","content_type":"image/png","size":1,"#,
        r#""sha256":"6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d"},"tag":["","x\r\n--a;bc\r\n"]}"#
    );
    assert_eq!(upload(body.concat()).await, expected);
}

#[tokio::test]
async fn an_upload_that_cannot_be_read_whole_is_incomplete() {
    let closed = |part: Vec<u8>| [part, b"--a;b--\r\n".to_vec()].concat();
    for body in [
        part("name=a", b"never closed"),
        closed(part("filename=a", b"no name")),
        closed(part("name=\"a", b"no quote")),
        closed(part("name=a", b"caf\xe9")),
        closed(part("name=a\r\nContent-Transfer-Encoding: base64", b"YQ==")),
        closed(b"--a;b\r\n".to_vec()),
    ] {
        assert_eq!(upload(body).await, "{} truncated");
    }
}
