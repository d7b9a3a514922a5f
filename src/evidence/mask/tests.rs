use std::sync::LazyLock;

use regex::Regex;
use seamline_core::record::{Call, CallResult, Identity, Message, Record, Signal, Span};
use serde_json::value::RawValue;

use super::*;

pub(super) fn masker(rules: &[&str], keep: &[&str]) -> Masker {
    let rules = rules.iter().map(|rule| rule.parse().unwrap()).collect();
    let keep: Vec<_> = keep.iter().map(|&path| path.to_owned()).collect();
    Masker::new(MaskKey::new("test key"), Rules::new(rules, &keep).unwrap())
}

/// Writes each pseudonym as its label alone.
pub(super) fn labels(masked: &str) -> String {
    static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[([a-z]+):[0-9a-f]{16}\]").unwrap());
    DIGITS.replace_all(masked, "<$1>").into_owned()
}

/// The parts of `text` that the built-in detectors mask.
pub(super) fn masked_parts(text: &str) -> Vec<String> {
    masker(&[], &[]).hits(text).into_iter().map(|hit| text[hit.range].to_owned()).collect()
}

fn args(masker: &Masker, json: &str) -> String {
    let args = Some(serde_json::from_str::<&RawValue>(json).unwrap());
    let masked = masker.mask(&Body::Call(Call { args, ..Call::default() }).into());
    labels(
        masked
            .as_str()
            .split_once(r#""args":"#)
            .unwrap()
            .1
            .strip_suffix('}')
            .unwrap()
            .split(r#","hints":"#)
            .next()
            .unwrap(),
    )
}

#[test]
fn personal_data_in_text_is_masked() {
    let masker = masker(&[], &[]);
    for (text, expected) in [
        ("write to o'neil.k+x@mail.example.co.uk.", "write to <email>."),
        ("'zoë@exämple.de'", "'<email>'"),
        ("请联系ada@example.com谢谢", "请联系<email>谢谢"),
        ("/users/ada%40example.com?x=1", "/users/<email>?x=1"),
        ("next=%2Fu%3Fe%3Dada%2540example.com%26x", "next=%2Fu%3Fe%3D<email>%26x"),
        (r"log: first\nada\u0040example.com", r"log: first\n<email>"),
        ("call (415) 555-0100, 415.555.0100 or 1-415-555-0100x12", "call <phone>, <phone> or <phone>x12"),
        ("+14155550100 2026-01-05", "<phone> 2026-01-05"),
        ("+44 20 7946 0958 42.50", "<phone> 42.50"),
        ("+33 1 42 68 53 00 or +49 (30) 901820 or 020 7946 0958", "<phone> or <phone> or <phone>"),
        ("tel=%2B1+415+555+0100&phone=4155550100", "tel=<phone>&phone=<phone>"),
        ("4111 1111 1111 1111 12/27, 378282246310005", "<card> 12/27, <card>"),
        ("order 17 5555-5555-5555-4444.", "order 17 <card>."),
        ("Authorization: Basic YWRhOnB3\nAccept: */*", "Authorization: Basic <secret>\nAccept: */*"),
        ("sent Bearer abc123def456 twice", "sent Bearer <secret> twice"),
        ("eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln expired", "<secret> expired"),
        ("?api_key=a%26b%20c&page=2", "?api_key=<secret>&page=2"),
        (r#"bad {'password': 'a b', "pin": "1\"2"}"#, r#"bad {'password': '<secret>', "pin": "<secret>"}"#),
        ("postgres://app:p%2Fw@localhost/db", "postgres://app:<secret>@localhost/db"),
        ("Cookie: sid=1; b=2\nok", "Cookie: sid=<secret>; b=2\nok"),
        ("-----BEGIN EC PRIVATE KEY-----\nAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n-----END EC PRIVATE KEY-----\n", "<secret>\n"),
    ] {
        assert_eq!(labels(&masker.text(text)), expected, "{text}");
    }
}

#[test]
fn dates_amounts_and_ids_are_left_alone() {
    let masker = masker(&[], &[]);
    for text in [
        "2026-12-25T17:41:51.123456+05:30, 25.12.2026 10:30, 01 02 2026",
        "$1,234,567.89, +2345678.90, 1 000 000 000, 0.4111111111111111",
        "ORD-415-555-0100, A-1001, #W2378156, 4155550100, 1766684511123, 4111111111111112",
        "550e8400-e29b-41d4-a716-446655440000, 192.168.100.200, credit_card_2929732",
        "react@18.2.0, @ada, max_tokens=50, the bearer presents it, http://localhost:8080/a@b",
        "100% of [1, 2] and 50%ab",
    ] {
        assert_eq!(masker.text(text), text);
    }
}

#[test]
fn json_keeps_its_digits_and_order_and_becomes_one_line() {
    let masked =
        args(&masker(&[], &[]), "{\r\n  \"z\": 12345678901234567890123.10,\n  \"a@b.example\": \"\\u0061\"\n}");
    assert_eq!(masked, r#"{"z": 12345678901234567890123.10,"<email>": "\u0061"}"#);
}

#[test]
fn a_field_is_masked_for_its_name() {
    let json = r#"{"apiKey":"k","PIN":1234,"credentials":{"user":["u",true]},"phone_number":4155550100,"max_tokens":5,"key":"k","card":4111111111111111,"blob":"YWRhQGV4YW1wbGUuY29tIQ=="}"#;
    let expected = r#"{"apiKey":"<secret>","PIN":"<secret>","credentials":{"user":["<secret>",true]},"phone_number":"<phone>","max_tokens":5,"key":"k","card":"<card>","blob":"<blob>"}"#;
    assert_eq!(args(&masker(&[], &[]), json), expected);
}

#[test]
fn json_held_in_a_string_is_masked_and_stays_json() {
    let masked = args(&masker(&[], &[]), r#"{"text":"{\"pin\": 1234, \"to\": \"ada\\u0040example.com\"}"}"#);
    assert_eq!(masked, r#"{"text":"{\"pin\": \"<secret>\", \"to\": \"<email>\"}"}"#);
}

#[test]
fn one_value_has_one_pseudonym_in_every_encoding_and_another_under_another_key() {
    let masker = masker(&[], &[]);
    let plain = masker.text("ada@example.com");
    assert_eq!(masker.text("ada%40example.com"), plain);
    assert_eq!(masker.text(r"ada\u0040example.com"), plain);
    assert_ne!(Masker::new(MaskKey::new("other"), Rules::default()).text("ada@example.com"), plain);

    let capitals = masker.text("ADA@example.com");
    assert_ne!(capitals, plain);
    assert_eq!(pseudonym::find(&capitals).next().unwrap().value, pseudonym::find(&plain).next().unwrap().value);
}

#[test]
fn input_cannot_pass_for_a_pseudonym() {
    let masker = masker(&[], &[]);
    let once = masker.text("[email:9f2c41d07ab35e18]");
    assert_eq!(once, "[email!:9f2c41d07ab35e18]");
    assert_eq!(masker.text(&once), "[email!!:9f2c41d07ab35e18]");
    assert_eq!(pseudonym::find(&once).count(), 0);
    assert!(!masker.text("[card:4111111111111111]").contains("4111111111111111"));
}

#[test]
fn rules_add_to_the_detectors_and_keep_exempts_a_field() {
    let masker = masker(&[r"Policy=POL-\d{8}"], &["$.args.items[*].contact"]);
    let masked = args(&masker, r#"{"p":"POL%2D12345678","items":[{"contact":"a@b.example"}],"contact":"a@b.example"}"#);
    assert_eq!(masked, r#"{"p":"<policy>","items":[{"contact":"a@b.example"}],"contact":"<email>"}"#);
}

#[test]
fn a_rule_that_matches_everything_leaves_the_record_readable() {
    let identity = Some(Cow::Owned(Identity { subject: Some("ada".into()), expires: Some(5), ..Identity::default() }));
    let masked = masker(&["all=.+"], &[]).mask(&Body::Call(Call { id: 7, identity, ..Call::default() }).into());
    let line = format!(r#"{{"v":1,"seq":1,"time":"","source":"s","origin":"wire",{}"#, &masked.as_str()[1..]);
    let Body::Call(call) = Record::parse(&line).unwrap().entry.body else { panic!("{line}") };
    assert_eq!((call.id, labels(call.identity.unwrap().subject.as_ref().unwrap())), (7, "<all>".into()));
}

#[test]
fn stored_rules_give_nothing_away_and_open_only_with_their_key() {
    let stored = masker(&["name=Ada Lovelace"], &[]).stored();
    assert!(!serde_json::to_string(&stored).unwrap().contains("Ada"));
    assert!(Masker::restore(&MaskKey::new("other"), &stored).is_none());
    assert_eq!(labels(&Masker::restore(&MaskKey::new("test key"), &stored).unwrap().text("Ada Lovelace")), "<name>");
}

#[test]
fn nesting_past_the_limit_is_cut() {
    let masked = args(&masker(&[], &[]), &format!("{}\"a@b.example\"{}", "[".repeat(5000), "]".repeat(5000)));
    assert_eq!(masked, format!("{}\"<cut>\"{}", "[".repeat(99), "]".repeat(99)));
}

/// The masked `span` of a span record.
fn span(masker: &Masker, json: &str) -> String {
    let span = Span { trace_id: "1234".into(), span_id: "5678".into(), span: serde_json::from_str(json).unwrap() };
    let masked = masker.mask(&Body::Span(span).into());
    let span: Span<'_> = serde_json::from_str(masked.as_str()).unwrap();
    assert_eq!((&*span.trace_id, &*span.span_id), ("1234", "5678"));
    span.span.get().to_owned()
}

#[test]
fn a_spans_ids_times_and_token_counts_survive_any_rule() {
    // The ids and times are valid card numbers.
    let json = r#"{"parent_id":"4111111111111111","kind":"client","start_ns":4111111111111111110,"end_ns":4111111111111111110,"status":{"code":"error"},"attributes":{"llm.token_count.prompt":12345,"gen_ai.usage.input_tokens":"12345","ai.usage.outputTokens":12345},"events":[{"time_ns":4111111111111111110}],"links":[{"span_id":"4111111111111111"}]}"#;
    assert_eq!(labels(&masker(&[], &[]).text("4111111111111111110")), "<card>");
    assert_eq!(span(&masker(&[], &[]), json), json);
    assert_eq!(span(&masker(&[r"pin=\d{4}", "word=error|client|start"], &[]), json), json);
}

#[test]
fn an_attribute_gains_nothing_by_the_name_of_a_kept_field() {
    let json = r#"{"attributes":{"span_id":"a@b.example","start_ns":4111111111111111,"gen_ai.usage.a":"a@b.example","gen_ai.usage.b":4111111111111111,"gen_ai.usage.pin":1234,"x":{"gen_ai.usage.c":1234}}}"#;
    let expected = r#"{"attributes":{"span_id":"<email>","start_ns":"<card>","gen_ai.usage.a":"<email>","gen_ai.usage.b":"<card>","gen_ai.usage.pin":"<secret>","x":{"gen_ai.usage.c":"<n>"}}}"#;
    assert_eq!(labels(&span(&masker(&[r"n=^\d{4}$"], &[]), json)), expected);
}

#[test]
fn a_value_has_its_pseudonym_from_the_wire_everywhere_in_a_span() {
    let masker = masker(&[], &[]);
    let args = serde_json::json!({ "to": "ada@example.com", "password": "hunter2", "phone": 4155550100_u64 });
    let repr = "{'to': 'ada@example.com', 'password': 'hunter2', 'phone': 4155550100}";
    let trace = format!("Traceback:\n  File \"tools.py\", line 3\nValueError: {repr}");
    let planted = serde_json::json!({
        "name": repr,
        "status": { "message": trace },
        "attributes": { "a": args.to_string(), "b": serde_json::json!({ "c": args.to_string(), "d": repr }).to_string() },
        "events": [{ "attributes": { "exception.stacktrace": trace } }],
        "links": [{ "attributes": args }],
        "scope": { "attributes": args },
        "resource": { "user.email": args["to"], "db.password": args["password"], "user.phone": args["phone"] },
    });
    let masked = span(&masker, &planted.to_string());
    for (key, value) in args.as_object().unwrap() {
        let value = Json::parse(&value.to_string()).unwrap();
        assert!(!masked.contains(&value.to_text()), "{masked}");
        assert_eq!(masked.matches(&masker.value(&["args", key], &value).to_text()).count(), 9, "{key}: {masked}");
    }
}

#[test]
fn a_log_records_body_is_masked_and_its_time_is_not() {
    let content = serde_json::from_str(r#"{"time_ns":1234,"body":{"value":1234}}"#).unwrap();
    let masked = masker(&[r"n=\d{4}"], &[]).mask(&Body::Log(Signal { trace_id: None, content }).into());
    assert!(labels(masked.as_str()).starts_with(r#"{"kind":"log","signal":{"time_ns":1234,"body":{"value":"<n>"}}"#));
}

#[test]
fn a_hint_gives_away_no_word_and_differs_for_each_value() {
    let hints = |text: &str| {
        let content = Json::from(text).to_raw();
        let record = masker(&[], &[]).mask(&Body::Output(Message::new(&content)).into());
        Json::parse(record.as_str()).unwrap().get("hints").map(Json::to_text)
    };
    let tags =
        |text| hints(text).unwrap().rsplit('/').next().unwrap().split('.').map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(hints("no secret here"), None);
    assert!(tags("ada@example.com").iter().all(|tag| tag.len() == 4 && !tags("bob@example.com").contains(tag)));
    assert_eq!(tags("Passphrase: correct horse battery staple").len(), 2);
    assert_eq!(tags("PIN: 4821"), [""]);
}

#[test]
fn a_stream_without_hints_could_hide_any_word() {
    let masker = masker(&[], &[]);
    let (masked, mask_view) = (masker.text("Write to ada@example.com"), masker.mask_view());
    assert!(mask_view.may_hide(&masked, "Globex") && !mask_view.may_hide(&masked, "full refund"));
    assert_eq!(mask_view.is_text(&masked, "Write to ada@example.com"), Some(true));
    assert_eq!(mask_view.is_text(&masked, "Write to bob@example.com"), Some(false));
}

#[test]
fn text_in_pieces_is_masked_as_one() {
    let events =
        |pieces: &[&str], event: fn(&str) -> String| pieces.iter().map(|piece| event(piece)).collect::<String>();
    let (pieces, expected) = (
        ["Mail ada.love", "lace@exam", "ple.com, PIN", ": 48", "21."],
        ["Mail <email>", "", ", PIN", ": <secret>", "."],
    );
    let framings: [fn(&str) -> String; 4] = [
        |piece| format!("0:\"{piece}\"\n"),
        |piece| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{piece}\"}}}}]}}\r\n\r\n"),
        |piece| format!("event: token\ndata: {piece}\n\n"),
        |piece| format!("{{\"response\":\"{piece}\",\"done\":false}}\n"),
    ];
    for event in framings {
        let masked = masker(&[], &[]).json(&events(&pieces, event).as_str().into());
        assert_eq!(labels(&masked.to_text()), events(&expected, event));
    }
    let lines = Json::from(&*events(&pieces, |piece| format!("{piece}\n"))).to_raw();
    let result: CallResult<'_> = serde_json::from_str(r#"{"call": 1, "outcome": "ok", "events": true}"#).unwrap();
    let record = masker(&[], &[]).mask(&Body::Result(CallResult { result: Some(&lines), ..result }).into());
    assert!(labels(record.as_str()).contains(r"Mail <email>\n\n, PIN\n: <secret>\n.\n"), "{}", record.as_str());
    let list = |pieces| serde_json::json!({ "deltas": pieces }).to_string();
    assert_eq!(args(&masker(&[], &[]), &list(pieces)), list(expected));
}

#[test]
fn an_argument_that_a_span_does_not_name_is_masked_for_its_parameter() {
    let input = |attributes: serde_json::Value| {
        let masked = span(&masker(&[], &[]), &serde_json::json!({ "attributes": attributes }).to_string());
        labels(&Json::parse(&masked).unwrap().get("attributes").unwrap().get("input.value").unwrap().to_text())
    };
    let positional = serde_json::json!({
        "input.value": r#"{"args": ["ada", "hunter"], "kwargs": {}}"#,
        "tool.parameters": r#"{"user": {"type": "string"}, "password": {"type": "string"}}"#,
    });
    assert_eq!(input(positional), r#"{"args": ["ada", "<secret>"], "kwargs": {}}"#);
    assert_eq!(input(serde_json::json!({ "input.value": "hunter", "tool.name": "set_password" })), "<secret>");
    assert_eq!(input(serde_json::json!({ "input.value": "A-1001", "tool.name": "get_order" })), "A-1001");
}
