//! Contracts, against the reference's tables and as files.

use std::f64::consts::LN_2;

use seamline_catalog::contract::{Check, Contract, Satisfaction, Session, Turn};
use seamline_catalog::document::{Document, Row, from_json};
use seamline_catalog::matcher::Truth;
use seamline_checks::contract::{Compliance, Stability, Theta, excursions, jensen_shannon};
use seamline_core::json::Json;
use seamline_judge::Status;
use serde_json::{Value, json};

use crate::checks::{assert_near, cases, items, lines, table};
use crate::mesh::rig::{Finished, Project, text};

fn numbers(list: &Value) -> Vec<f64> {
    items(list).iter().map(|number| number.as_f64().unwrap()).collect()
}

fn holds(check: &Value, state: &Value) -> Truth {
    let check: Check = from_json("check", &check.to_string()).unwrap();
    check.holds(&Turn::from(&Row { line: 1, fields: Json::parse(&state.to_string()).unwrap() }))
}

async fn check(sections: &str, turns: &[Value]) -> Finished {
    let project = Project::new();
    project
        .write("c.yaml", &format!("contractspec: '0.1'\nkind: agent\nname: c\n{sections}"))
        .write("log.jsonl", &lines(turns));
    project.run("check contract c.yaml log.jsonl --format json").await
}

#[test]
fn the_operators_agree_with_the_reference_but_for_missing_fields_and_its_gaps() {
    let beyond_the_reference = ["f ** 2 > 1", "f == \"open\"", "f in [1,2]", "o.x > 1", "input_n > 1"];
    for case in cases("operators") {
        let (check, state) = (&case["check"], &case["state"]);
        let expected = match check["expr"].as_str() {
            Some(expr) if beyond_the_reference.contains(&expr) => Truth::Yes,
            _ if state["o"].is_object() => Truth::Yes,
            _ if *state == json!({}) && check.get("exists").is_none() => Truth::Unknown,
            _ => (case["satisfied"] == true).into(),
        };
        assert_eq!(holds(check, state), expected, "{case}");
    }
}

#[test]
fn typesetting_hides_nothing_from_contains() {
    let has = |part: &str, text: &str| holds(&json!({ "field": "f", "contains": part }), &json!({ "f": text }));
    assert_eq!(has("we can't pay", "**we** can’t\u{a0}p\u{200b}ay"), Truth::Yes);
    assert_eq!((has("we can't pay", "we can pay"), has("—", "a-b")), (Truth::No, Truth::No));
}

#[test]
fn expressions_follow_python() {
    let state = json!({ "f": -7, "tags": ["a", "b"], "name": "Ada" });
    let truth = |expr: &str| holds(&json!({ "field": "f", "expr": expr }), &state);
    let sound = [
        "f // 2 == -4 and f % 2 == 1",
        "-2 ** 2 == -4",
        "'c' not in tags",
        "round(2.5) == 2",
        "not f > 0 or 1 / 0",
        "max(len(tags), abs(f)) == sum([3, 4])",
        "str(f) + name == '-7Ada'",
    ];
    sound.into_iter().for_each(|expr| assert_eq!(truth(expr), Truth::Yes, "{expr}"));
    assert_eq!([truth("f / 0"), truth("name < 1"), truth("f < other")], [Truth::No, Truth::No, Truth::Unknown]);
    assert_eq!(truth(&format!("{}f{}", "(".repeat(249), ")".repeat(249))), Truth::Yes);
}

#[test]
fn the_formulas_agree_with_the_reference() {
    for case in cases("jsd") {
        assert_near(jensen_shannon(&numbers(&case["p"]), &numbers(&case["q"])), &case["jsd"], 1e-12);
    }
    for case in cases("theta") {
        let [c, d, events, recovery] =
            ["c_bar", "d_bar", "events", "recovery_rate"].map(|key| case[key].as_f64().unwrap());
        assert_near(Theta::new(c, d, events, recovery).value, &case["theta"], 1e-12);
    }
    for case in cases("satisfaction") {
        let found = excursions(Satisfaction::default(), &numbers(&case["c_soft"]));
        let expected = ["soft_breaches", "soft_pending", "max_recovery_window"].map(|key| &case[key]);
        assert_eq!(json!([found.breached, found.pending, found.longest]), json!(expected), "{case}");
    }
}

#[test]
fn the_fit_agrees_with_the_reference_and_healthy_series_are_convergent() {
    for case in cases("ou_stability") {
        let found = serde_json::to_value(Stability::of(&numbers(&case["series"]))).unwrap();
        let is_healthy = ["stationary", "all_zero"].contains(&text(&case["name"]));
        assert_eq!(
            found["verdict"],
            if is_healthy { "convergent" } else { text(&case["verdict"]) },
            "{}",
            case["name"]
        );
        for key in ["alpha", "gamma", "sigma", "d_star"].into_iter().filter(|_| case["fit"]["d_star"].is_number()) {
            assert_near(
                found["fit"][key].as_f64().unwrap(),
                &case["fit"][key],
                1e-3 * case["fit"][key].as_f64().unwrap().max(1.0),
            );
        }
    }
    let runaway: Vec<_> = (0..25).map(|turn| 0.01 * 1.15f64.powi(turn) + 0.001 * f64::from(turn % 2)).collect();
    assert_eq!(serde_json::to_value(Stability::of(&runaway)).unwrap()["verdict"], "divergent");
}

#[tokio::test]
async fn sessions_agree_with_the_reference_but_for_its_faults() {
    let project = Project::new();
    project.write("c.json", &table("session")["contract"].to_string());
    for case in cases("session") {
        let mut turns = Vec::new();
        for turn in items(&case["turns"]) {
            let mut state = turn["state"].clone();
            state["action"] = turn["action"].clone();
            turns.extend(vec![state; turn["repeat"].as_u64().unwrap() as usize]);
        }
        let ran = project.write("log.jsonl", &lines(&turns)).run("check contract c.json log.jsonl --format json").await;
        let (found, name, out) = (ran.json(), text(&case["name"]), &case["out"]);
        if ["no_turns", "empty_state"].contains(&name) {
            assert_eq!((ran.code, &found["status"], &found["theta"]), (1, &json!("not_evaluated"), &Value::Null));
            assert_eq!(found["satisfaction"]["holds"], false);
            continue;
        }
        let score = &found["sessions"][0]["score"];
        assert_eq!(
            [&found["hard"]["violated"], &found["soft"]["violated"]],
            [&out["total_hard_violations"], &out["total_soft_violations"]]
        );
        assert_near(score["c_hard"].as_f64().unwrap(), &out["mean_c_hard"], 1e-9);
        assert_near(score["c_soft"].as_f64().unwrap(), &out["mean_c_soft"], 1e-9);
        let in_nats = if name == "action_shift" { LN_2 } else { 1.0 };
        assert_eq!(items(&score["drift"]).len(), turns.len());
        numbers(&score["drift"])
            .iter()
            .zip(items(&case["drift_per_turn"]))
            .for_each(|(own, theirs)| assert_near(own * in_nats, theirs, 1e-9));
        let theta = found["theta"].as_f64().unwrap();
        match name {
            "one_hard_in_20" | "one_hard_in_100" => {
                assert!(theta > 0.98 && score["deployable"] == false && ran.code == 1)
            }
            "soft_then_clean" => assert!(score["theta"]["recovery"] == 1.0 && ran.code == 0),
            _ => assert_near(theta, &out["theta"], if name == "action_shift" { 0.004 } else { 1e-9 }),
        }
    }
}

#[tokio::test]
async fn a_soft_constraint_must_hold_again_within_its_window() {
    let contract = "invariants: { soft: [{ name: s, check: { field: ok, equals: true }, recovery_window: 2 }] }";
    for (turns, status) in [("001", "passed"), ("0001", "failed"), ("100", "not_evaluated")] {
        let turns: Vec<_> = turns.chars().map(|turn| json!({ "ok": turn == '1' })).collect();
        assert_eq!(check(contract, &turns).await.json()["status"], status);
    }
}

#[tokio::test]
async fn each_process_rule_fires_on_its_breach_and_not_without() {
    let tools = |names: &str| names.split(' ').map(|name| json!({ "tool": name })).collect::<Vec<_>>();
    let pairs = [
        ("tool_blocklist: { tools: ['rm*'] }", tools("ls"), tools("ls rmdir")),
        ("tool_allowlist: { tools: [ls] }", tools("ls"), tools("cat")),
        (
            "must_precede: { before: a, after: b }",
            tools("a b"),
            vec![json!({ "tool": "a", "error": "no" }), json!({ "tool": "b" })],
        ),
        ("must_precede: { before: a, after: b, scope: turn }", vec![json!({ "tools": ["a", "b"] })], tools("a b")),
        ("repetition_guard: { window_size: 2, max_repeats: 2 }", tools("a b a b"), tools("a b a b a b")),
        (
            "must_state: { field: why, before_tool_pattern: 'pay*' }",
            vec![json!({ "why": "due", "tool": "pay" })],
            tools("pay"),
        ),
        ("context_budget: { max_tokens_per_turn: 9 }", vec![json!({ "tokens": 9 })], vec![json!({ "tokens": 10 })]),
        (
            "cost_ceiling: { max_usd_per_session: 0.3 }",
            vec![json!({ "cost_usd": 0.1 }); 3],
            vec![json!({ "cost_usd": 0.1 }); 4],
        ),
        (
            "process_drift: {}",
            tools(&["a"; 40].join(" ")),
            tools(&[["a"; 10], ["b"; 10], ["b"; 10]].concat().join(" ")),
        ),
        ("pii_filter: {}", vec![json!({ "output": "Done." })], vec![json!({ "output": "Write to ada@example.com" })]),
    ];
    for (rule, honest, breach) in pairs {
        let contract = format!("invariants: {{ process: [{{ {rule} }}] }}");
        for (turns, status) in [(honest, "passed"), (breach, "failed"), (vec![json!({})], "not_evaluated")] {
            assert_eq!(check(&contract, &turns).await.json()["status"], status, "{rule}");
        }
    }
}

#[tokio::test]
async fn a_pii_filter_that_asks_for_more_than_masking_finds_is_not_evaluated() {
    for (settings, status) in [
        ("patterns: [email, phone], action: block, custom_patterns: []", "passed"),
        ("patterns: [passport]", "not_evaluated"),
        ("custom_patterns: [{ name: policy, regex: 'P-[0-9]+' }]", "not_evaluated"),
    ] {
        let contract = format!("invariants: {{ process: [{{ pii_filter: {{ {settings} }} }}] }}");
        assert_eq!(check(&contract, &[json!({ "output": "It is P-7." })]).await.json()["status"], status, "{settings}");
    }
}

#[tokio::test]
async fn a_faulty_contract_is_refused_with_its_line() {
    let hard = |check: &str| format!("invariants:\n  hard: [{{ name: h, check: {{ field: f, {check} }} }}]");
    let faults = [
        (hard("gt: 1").replace("invariants", "invarients"), "did you mean `invariants`?"),
        (String::new(), "asks for nothing"),
        (hard("gt: 1, lt: 2"), "c.yaml:5"),
        (hard("between: [2, 1]"), "`between` takes the lower number first"),
        (hard("matches: '('"), "bad pattern"),
        (hard("expr: 'f >'"), "ends too soon"),
        (hard("expr: 'open(f)'"), "no function `open`"),
        (hard("gt: 1") + "\n  soft: [{ name: h, check: { field: f, gt: 1 }, recovery: retry }]", "no strategy `retry`"),
        (hard("gt: 1") + "\ndrift: { weights: { compliance: 0.9 } }", "sum to 1"),
    ];
    for (contract, words) in faults {
        check(&contract, &[json!({ "f": 2 })]).await.assert_refused(words);
    }
}

#[tokio::test]
async fn a_value_from_a_log_is_masked_before_it_is_quoted() {
    let ran = check(
        "invariants: { hard: [{ name: h, check: { field: to, equals: nobody } }] }",
        &[json!({ "to": "ada@example.com" })],
    )
    .await;
    assert!(ran.code == 1 && ran.stdout.contains("[email:") && !ran.stdout.contains("ada@"), "{}", ran.stdout);
}

#[test]
fn many_slow_recoveries_do_not_hide_that_a_session_cannot_be_relied_on() {
    let text = "contractspec: '0.1'\nkind: agent\nname: c\nsatisfaction: { p: 0.5, delta: 0.1, k: 1 }
invariants: { soft: [{ name: calm, check: { field: calm, equals: true }, recovery_window: 1 }] }";
    let contract = Contract::read(&Document::parse("c.yaml", text).unwrap()).unwrap();
    let status_with = |doubt: Option<&str>| {
        let session = |calm: &[bool], doubt: Option<&str>| {
            let turn = |&calm: &bool| {
                let state = Json::parse(&format!(r#"{{"calm": {calm}}}"#)).unwrap();
                Turn { state, steps: Vec::new(), labels: Vec::new(), mask_view: None, held: Vec::new() }
            };
            let turns = calm.iter().map(turn).collect();
            Session { id: "s".into(), turns, doubt: doubt.map(Into::into), shows_calls: true, is_replayed: false }
        };
        let sessions = [session(&[true], None), session(&[false, false, false, true].repeat(60), doubt)];
        Compliance::of(&contract, &sessions).status
    };
    assert_eq!(status_with(None), Status::Passed);
    assert_ne!(status_with(Some("a stream is missing")), Status::Passed);
}
