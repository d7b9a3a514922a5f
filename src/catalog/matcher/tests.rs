use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};

use super::Truth::{No, Unknown, Yes};
use super::*;
use crate::document::Document;

fn matcher(yaml: &str) -> Matcher {
    Document::parse("matcher", yaml).unwrap().read().unwrap()
}

fn mask_view(has_key: bool) -> MaskView {
    let key = MaskKey::new("k");
    MaskView::new(&Masker::new(key.clone(), Rules::default()).stored(), has_key.then_some(&key))
}

/// Masks `json` as a relay would, and holds the matcher against it.
fn check(yaml: &str, json: &str, has_key: bool) -> Truth {
    let (args, mask_view) = crate::recorded::recorded(Rules::default(), &Json::parse(json).unwrap(), has_key);
    matcher(yaml).matches("args", &args, &mask_view)
}

#[test]
fn each_operator_takes_one_value_and_refuses_another() {
    for (yaml, good, bad) in [
        ("{a: 42.5}", r#"{"a": 42.50, "b": 1}"#, r#"{"b": 42.5}"#),
        ("{a: 42.5, b: true}", r#"{"a": "42.50", "b": "true"}"#, r#"{"a": "042.5", "b": true}"#),
        ("'1.0'", r#""1.0""#, r#""1""#),
        ("12345678901234567890123", "12345678901234567890123", "12345678901234567890124"),
        ("[1, {a: 2}]", r#"[1, {"a": 2, "b": 3}]"#, r#"[{"a": 2}, 1]"#),
        ("{$exact: {a: {b: 1}}}", r#"{"a": {"b": 1}}"#, r#"{"a": {"b": 1, "c": 2}}"#),
        ("{$unordered: [{$gt: 0}, 1]}", "[1, 2]", "[2, 2]"),
        ("{$between: [1, 5]}", "5", "5.01"),
        ("{$gt: 1, $lte: 2}", "2", "1"),
        ("{$gte: 1, $lt: 2}", r#""1""#, "2"),
        ("{$near: [36.13, 0.01]}", "36.14", "36.15"),
        ("{$matches: '^A-\\d+$'}", r#""A-1001""#, r#""B-1001""#),
        ("{$contains: late}", r#""Arrived LATE""#, r#""on time""#),
        ("{$contains: {id: 2}}", r#"[{"id": 1}, {"id": 2}]"#, r#"[{"id": 1}]"#),
        ("{$each: {$gt: 0}}", "[1, 2]", "[1, 0]"),
        ("{$length: {$lte: 2}}", "[1, 2]", r#""abc""#),
        ("{a: {$exists: false}}", "{}", r#"{"a": null}"#),
        ("{$in: [a, b]}", r#""b""#, r#""c""#),
        ("{$all: [{a: 1}, {b: 2}]}", r#"{"a": 1, "b": 2}"#, r#"{"a": 1}"#),
        ("{$not: {$eq: a}}", r#""b""#, r#""a""#),
        ("{$$ref: x}", r#"{"$ref": "x"}"#, r#"{"ref": "x"}"#),
    ] {
        assert_eq!((check(yaml, good, true), check(yaml, bad, true)), (Yes, No), "{yaml}");
    }
}

#[test]
fn amounts_and_letters_match_however_they_are_spelt() {
    for (yaml, good, bad) in [
        ("{$gt: 100}", r#""$1,900.00""#, r#""90,00 €""#),
        ("1900", r#""1,900 USD""#, r#""-1,900 USD""#),
        ("{é: résumé}", r#"{"e\u0301": "re\u0301sume\u0301"}"#, r#"{"é": "resume"}"#),
        ("{$matches: '^café'}", r#""cafe\u0301""#, r#""cafe""#),
        ("{$contains: paid}", r#""It is **paid**""#, r#""It is unpaid""#),
    ] {
        assert_eq!((check(yaml, good, true), check(yaml, bad, true)), (Yes, No), "{yaml}");
    }
}

#[test]
fn a_rule_against_arguments_is_kept_only_by_those_that_it_can_read() {
    let catches = |yaml, json| matcher(yaml).catches(&Json::parse(json).unwrap(), &mask_view(true));
    for (yaml, doubtful, harmless) in [
        ("{amount: {$gt: 100}}", r#"{"amount": "nine hundred"}"#, r#"{"amount": "$90.00"}"#),
        ("{amount: {$gt: 100}}", r#"{"amount": {"value": 900}}"#, r#"{"amount": null}"#),
        ("{amount: {$gt: 100}}", r#""{'amount': 900,}""#, r#""{\"amount\": 90}""#),
        ("{path: .env}", r#"{"path": "./.env"}"#, r#"{"path": "./.env.example"}"#),
        ("{amount: {$gt: 100}}", r#"{"Amount": 900}"#, r#"{"Amount": 90}"#),
        ("{amount: {$gt: 100}}", r#"[{"amount": 900}]"#, r#"[{"amount": 90}]"#),
        ("{force: true}", r#"{"force": "Yes"}"#, r#"{"force": "False"}"#),
        ("{id: 7}", r#"{"id": "007"}"#, r#"{"id": "ada"}"#),
        ("{env: prod}", r#"{"env": " PR\u200bOD"}"#, r#"{"env": "test"}"#),
        ("{env: {$in: [prod, live]}}", r#"{"env": ["prod"]}"#, r#"{"env": ["test"]}"#),
        ("{flag: -D}", r#"{"flag": "\u2013D"}"#, r#"{"flag": "-d"}"#),
        ("{run: {$matches: rm -rf}}", r#"{"run": ["rm", "-rf"]}"#, r#"{"run": ["ls", "-l"]}"#),
        ("{run: {$contains: rm -rf}}", r#"{"run": "rm -rfv out"}"#, r#"{"run": "confirm -rf"}"#),
        ("{ids: [1, 2]}", r#"{"ids": "1, 2"}"#, r#"{"ids": "[1, 3]"}"#),
        ("{to: {$contains: {id: 2}}}", r#"{"to": {"id": 2}}"#, r#"{"to": {"id": 3}}"#),
    ] {
        assert_eq!((catches(yaml, doubtful), catches(yaml, harmless)), (Unknown, No), "{yaml}");
        assert!(matcher(yaml).doubt(&Json::parse(doubtful).unwrap(), &mask_view(true)).unwrap().is_unreadable);
        assert_eq!(check(yaml, doubtful, true), No, "{yaml} is not met by {doubtful}");
    }
    let masked = mask_view(true).value(&["args"], &Json::parse(r#"{"to": "Ada@example.com"}"#).unwrap()).to_string();
    assert_eq!(matcher("{to: ada@example.com}").catches(&Json::parse(&masked).unwrap(), &mask_view(true)), Unknown);
    assert_eq!(catches("{amount: {$not: {$lte: 100}}}", r#"{"amount": "a lot"}"#), Yes);
    assert_eq!(check("{amount: {$not: {$gt: 100}}}", r#"{"amount": "a lot"}"#, true), Unknown);
}

#[test]
fn a_pseudonym_decides_equality_and_nothing_finer() {
    let args = r#"{"to": "ada@example.com", "pin": 1234, "note": "urgent: ask ada@example.com", "ada@example.com": 1}"#;
    for (yaml, with_key, without) in [
        ("{to: ada@example.com, pin: 1234.0}", Yes, Unknown),
        ("{ada@example.com: 1}", Yes, Unknown),
        ("{to: Ada@example.com}", No, Unknown),
        ("{to: {$not: bob@example.com}}", Yes, Unknown),
        ("{to: {$matches: '@example'}}", Unknown, Unknown),
        ("{to: {$matches: 'email'}}", Unknown, Unknown),
        ("{pin: {$between: [1, 9999]}}", Unknown, Unknown),
        ("{note: {$matches: '^urgent'}}", Yes, Yes),
    ] {
        assert_eq!((check(yaml, args, true), check(yaml, args, false)), (with_key, without), "{yaml}");
    }
}

#[test]
fn a_difference_names_its_field_and_masks_what_was_expected() {
    let args = Json::parse(r#"{"items": [{"n": 1}], "to": "nobody"}"#).unwrap();
    let differences =
        matcher("{items: [{n: 2}], to: ada@example.com, id: 7}").differences("args", &args, &mask_view(true));
    let texts: Vec<_> = differences.iter().map(|difference| difference.text.as_str()).collect();
    assert_eq!(texts[..2], ["`id` is missing, not 7", "`items[0].n` is 1, not 2"]);
    assert!(texts[2].starts_with(r#"`to` is "nobody", not "[email:"#), "{texts:?}");
}

#[test]
fn a_bad_operator_is_refused_with_its_remedy() {
    for (yaml, remedy) in [
        ("{$betwen: [1, 2]}", "did you mean `$between`?"),
        ("{$between: [2, 1]}", "the lower number first"),
        ("{$matches: '('}", "bad pattern"),
        ("{$gt: 1, a: 2}", "beside an operator"),
    ] {
        let problems = Document::parse("matcher", yaml).unwrap().read::<Matcher>().unwrap_err();
        assert!(problems.to_string().contains(remedy), "{problems}");
    }
}

#[test]
fn a_forbidden_recipient_is_not_missed_among_others() {
    let catches = |to: &str| {
        let (args, mask_view) = crate::recorded::recorded(Rules::default(), &Json::object([("to", to.into())]), true);
        matcher("{to: al@rival.example}").catches(&args, &mask_view)
    };
    let recipients =
        ["al@rival.example", "Al <AL@rival.example>", "bo@shop.example, al@rival.example", "Bo <bo@shop.example>"];
    assert_eq!(recipients.map(catches), [Yes, Unknown, Unknown, No]);
}
