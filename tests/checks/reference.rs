//! The other tables. Each case that is named here is in the docs' table of differences.

use std::fs;

use seamline_runs::analysis::sprt::fixed_sample;
use serde_json::{Value, json};

use crate::checks::{assert_near, cases, items, lines, table};
use crate::mesh::rig::{Project, text};

/// Every member of `expected` that `found` has too is equal, and there are such members.
#[track_caller]
fn assert_agrees(found: &Value, expected: &Value, name: &str) {
    let shared: Vec<_> = expected.as_object().unwrap().iter().filter(|(key, _)| found.get(key).is_some()).collect();
    assert!(shared.len() >= 3, "{name}: {found}");
    shared.into_iter().for_each(|(key, value)| assert_eq!(&found[key], value, "{key} of {name}"));
}

#[tokio::test]
async fn sequential_tests() {
    let project = Project::new();
    for case in cases("sprt") {
        let rows: Vec<_> = text(&case["outcomes"]).chars().map(|outcome| json!({ "passed": outcome == '1' })).collect();
        let flags = ["p0", "p1", "alpha", "beta"].map(|flag| format!("--{flag} {}", case[flag])).join(" ");
        let ran = project
            .write("log.jsonl", &lines(&rows))
            .run(&format!("check certify log.jsonl {flags} --format json"))
            .await;
        let found = ran.json();
        assert_eq!([&found["decision"], &found["sessions_used"]], [&case["decision"], &case["sessions_used"]]);
        assert_near(found["llr"].as_f64().unwrap(), &case["llr"], 1e-9);
        assert_eq!(ran.code == 0, case["decision"] == "accept");
    }
    for case in items(&table("sprt")["hoeffding"]) {
        assert_eq!(fixed_sample(case["alpha"].as_f64().unwrap(), case["epsilon"].as_f64().unwrap()), case["n"]);
    }
}

#[tokio::test]
async fn pipelines() {
    let project = Project::new();
    for case in cases("composition") {
        let rates = |flag| items(&case[flag]).iter().map(|rate| format!(" --{flag} {rate}")).collect::<String>();
        let found =
            project.run(&format!("check certify{}{} --format json", rates("agents"), rates("handoffs"))).await.json();
        assert_near(found["pipeline"]["independent"].as_f64().unwrap(), &case["bound"], 1e-12);
    }
    let even = project.run("check certify --agents 0.5,0.5 --handoffs 1 --at-least 0.2 --format json").await;
    assert_eq!((even.code, &even.json()["pipeline"]["any_dependence"]), (1, &json!(0.0)));
    project.run("check certify --agents 0.5,0.5").await.assert_refused("one rate fewer");
}

#[tokio::test]
async fn budgets() {
    let project = Project::new();
    for case in cases("budget_stall") {
        let (name, mut out) = (text(&case["name"]), case["out"].clone());
        let stall = match name {
            "alternating_ab" => Some(json!({ "rounds": 5, "action": "a, b", "error": "x" })),
            "iteration_markers_between" | "model_calls_between" => {
                Some(json!({ "rounds": 4, "action": "f", "error": "x" }))
            }
            "same_tool_different_args" | "only_unclassified" => Some(Value::Null),
            _ => None,
        };
        if let Some(stall) = stall {
            (out["rows"][0]["stalled"], out["exit_with_gate"]) =
                (stall, u8::from(name != "same_tool_different_args").into());
        }
        if name == "some_unattributed" {
            out["exit_with_gate"] = 1.into();
        }
        let ran =
            project.write("log.jsonl", &lines(items(&case["log"]))).run("check budget log.jsonl --format json").await;
        assert_eq!(ran.code, out["exit_with_gate"], "{name}");
        if let Some(rows) = out.as_object_mut().unwrap().remove("rows") {
            assert_agrees(&ran.json(), &out, name);
            assert_eq!(items(&ran.json()["rows"]).len(), items(&rows).len());
            items(&rows)
                .iter()
                .enumerate()
                .for_each(|(index, row)| assert_agrees(&ran.json()["rows"][index], row, name));
        }
    }
}

#[tokio::test]
async fn a_budget_sees_through_ids_and_says_what_each_run_could_not_test() {
    let project = Project::new();
    let rows = ["7f3a91", "c2d4e8", "90ab12"]
        .map(|id| json!({ "run": "r", "tool": "f", "error": format!("request {id} timed out") }));
    let other = json!({ "run": "s", "kind": "iteration" });
    project.write("log.jsonl", &lines(rows.iter().chain([&other])));
    let found = project.run("check budget log.jsonl --tool-calls 9 --format json").await.json();
    assert_eq!(
        (&found["rows"][0]["stalled"]["rounds"], &found["rows"][1]["status"]),
        (&json!(3), &json!("not_evaluated"))
    );
    assert_eq!(found["rows"][1]["not_tested"][0], "tool_calls");
    project
        .write("log.jsonl", "{\"run\": 1}\n\nnope\n")
        .run("check budget log.jsonl")
        .await
        .assert_refused("log.jsonl:3");
}

#[tokio::test]
async fn authority() {
    let project = Project::new();
    for case in cases("authority") {
        let (name, mut out) = (text(&case["name"]), case["out"].clone());
        match name {
            "escalate_first_declared" => out["rows"][0]["new_owner"] = "small".into(),
            "service_account_becomes_owner" => out["rows"][0]["new_owner"] = "h".into(),
            _ => {}
        }
        let ran =
            project.write("team.json", &case["in"].to_string()).run("check authority team.json --format json").await;
        assert_eq!(ran.code, out["exit_with_gate"], "{name}");
        if ran.code < 2 {
            assert_agrees(&ran.json()["rows"][0], &out["rows"][0], name);
        }
    }
}

#[tokio::test]
async fn coverage() {
    let project = Project::new();
    for case in cases("coverage") {
        let (name, mut out) = (text(&case["name"]), case["out"].clone());
        if name == "empty_expected" {
            out["complete"] = false.into();
        }
        let ran = project.write("in.json", &case["in"].to_string()).run("check coverage in.json --format json").await;
        assert_agrees(&ran.json(), &out, name);
        assert_eq!(ran.code == 0, out["complete"] == true);
    }
}

#[tokio::test]
async fn cadence() {
    for case in cases("cadence") {
        let (project, name, mut out) = (Project::new(), text(&case["name"]), case["out"].clone());
        items(&case["files"]).iter().for_each(|file| _ = project.write(text(file), "a,b\n1,2\n"));
        if name == "weekdays_only" {
            out = json!({ "exit_with_gate": 0, "complete": true, "read": 7, "required": 7, "missing": [] });
        }
        let ran = project.run("check cadence . --format json").await;
        let mut found = ran.json();
        found["ambiguous"] = found["ambiguous"].as_object().unwrap().keys().cloned().collect();
        ["undetermined", "truncated"].into_iter().for_each(|key| found[key] = (found[key] != "").into());
        assert_agrees(&found, &out, name);
        assert_eq!(ran.code, out["exit_with_gate"], "{name}");
    }
}

#[tokio::test]
async fn a_given_range_shows_losses_at_the_ends_and_a_bare_header_is_unreadable() {
    let project = Project::new();
    fs::create_dir(project.path("2025")).unwrap();
    project
        .write("2025/Sales Feb 2025.CSV", "a\r\n1\r\n")
        .write("03-2025.tsv", "a\n\n")
        .write("2025_april.csv", "a\n1");
    let found = project.run("check cadence . --from 2025-01 --to 2025-05 --format json").await.json();
    assert_eq!((&found["missing"], &found["read"]), (&json!(["2025-01", "2025-05"]), &json!(2)));
    assert!(text(&found["unreadable"]["2025-03"]).contains("no row"));
    project.run("check cadence . --expect daily").await.assert_refused("no part of a daily series");
}

#[tokio::test]
async fn drift() {
    let project = Project::new();
    for case in cases("spc") {
        let (name, baseline) = (text(&case["name"]), items(&case["baseline"]));
        let rows: String = baseline.iter().chain(items(&case["monitor"])).map(|x| format!("{x}\r\n")).collect();
        project.write("runs.csv", &format!("\u{feff}Failed\r\n{rows}"));
        let ran = project
            .run(&format!(
                "check drift runs.csv --field failed --failure 1 --baseline-runs {} --format json",
                baseline.len()
            ))
            .await;
        match name {
            "short" => ran.assert_refused("which is 2 more"),
            "no_monitor" | "too_short_to_alarm" => ran.assert_refused("too short"),
            "zero_baseline" => {
                assert_eq!((&ran.json()["direction"], &ran.json()["change_point"]), (&json!("worse"), &json!(4)))
            }
            _ => {
                let found = ran.json();
                assert_eq!(
                    (&found["change_point"], found["direction"].as_str().unwrap_or("")),
                    (&case["change_point"], text(&case["direction"]))
                );
                assert_eq!(found["alarm"], ran.code == 1);
            }
        }
    }
    project
        .write("runs.jsonl", "{\"ok\": true}\n{}\n")
        .run("check drift runs.jsonl --field ok")
        .await
        .assert_refused("runs.jsonl:2");
}
