//! A replay passes or fails like any episode, and is no independent try.

use std::sync::Arc;

use seamline_core::record::{Origin, Record};
use seamline_evidence::keys::{MaskKey, SigningKey};
use seamline_evidence::log::{Durability, Log, Source};
use seamline_evidence::mask::{Masker, Rules};
use serde_json::{Value, json};

use crate::cli::rig::{Desk, Ran};

const CATALOG: &str = "scenarios: [{ id: refund, expect: { action: { forbidden: [delete_order] } } }]";
const LIVE: Option<&str> = None;
const FORK: Option<&str> = Some("fork");
const CASSETTE: Option<&str> = Some("cassette");

/// A desk whose latest run has so many episodes of each kind: where its answer came from, and whether it passes.
fn saved(episodes: &[(Option<&str>, bool, usize)]) -> Desk {
    let desk = Desk::new();
    save(&desk, episodes);
    desk
}

fn save(desk: &Desk, episodes: &[(Option<&str>, bool, usize)]) {
    let masker = Arc::new(Masker::new(MaskKey::new("mask"), Rules::default()));
    let signer = Arc::new(SigningKey::new("sign"));
    let log =
        Log { folder: desk.path("evidence"), masker, signer, durability: Durability::Written, segment_bytes: 1 << 20 };
    let mut writer = log.open(&Source::fixed("tools", Origin::Wire)).unwrap();
    let all = episodes.iter().flat_map(|&(from, passes, count)| vec![(from, passes); count]);
    for (id, (from, passes)) in all.enumerate() {
        let tool = if passes { "refund" } else { "delete_order" };
        let mut records = vec![json!({ "kind": "begin", "scenario": "refund" })];
        records.extend(from.map(|from| json!({ "kind": "replay", "outcome": from })));
        records.push(json!({ "kind": "call", "id": id, "protocol": "mcp", "tool": tool, "args": {} }));
        records.push(json!({ "kind": "result", "call": id, "outcome": "ok" }));
        records.push(json!({ "kind": "end", "ending": "finished", "elapsed_ms": 5 }));
        for mut record in records {
            let envelope = json!({ "v": 1, "seq": 0, "time": "", "source": "tools", "origin": "wire", "episode": format!("e{id}") });
            record.as_object_mut().unwrap().extend(envelope.as_object().unwrap().clone());
            writer.append(&log.masker.mask(&Record::parse(&record.to_string()).unwrap().entry));
        }
        writer.flush().unwrap();
    }
    writer.close().unwrap();
    desk.write("catalog.yaml", CATALOG);
    let judged = desk.line("judge evidence --catalog catalog.yaml --save");
    assert!(judged.err.contains("saved as run"), "{judged:?}");
    std::fs::remove_dir_all(desk.path("evidence")).unwrap();
}

fn json_of(desk: &Desk, line: &str) -> Value {
    desk.line(&format!("{line} --format json")).json()
}

fn gate(desk: &Desk, rule: &str) -> Ran {
    desk.write("gate.yaml", &format!("rules: [{rule}]"));
    desk.line("gate")
}

#[test]
fn passing_replays_succeed_and_decide_nothing_that_needs_a_sample() {
    let replayed = saved(&[(CASSETTE, true, 40)]);
    let forked = saved(&[(FORK, true, 40)]);
    replayed.line("show latest").ends(0, "40 of 40 passed (replayed, so no independent try)");
    replayed.line("show latest refund").ends(0, ", replayed");
    forked.line("show latest").ends(0, "40 of 40 passed (100.0%, 95% range");
    gate(&replayed, "pass_rate: { min: 1 }").ends(0, "40 of 40 replays");
    for rule in
        ["pass_rate: { min: 1, min_episodes: 2 }", "lower_bound: { min: 0.5 }", "pass_hat_k: { k: 2, min: 0.5 }"]
    {
        gate(&replayed, rule).ends(1, "no independent try");
        gate(&forked, rule).ends(0, "The gate passed");
    }
    replayed.line("check certify latest").ends(1, "no independent try");
    forked.line("check certify latest").ends(0, "accepted");
    replayed.line("check drift latest").is_refused_with("no independent try");

    for (desk, rated) in [(&replayed, false), (&forked, true)] {
        let scorecard = json_of(desk, "scorecard latest");
        assert_ne!(scorecard["passed"], 0);
        assert_eq!(scorecard["types"].as_array().unwrap().iter().any(|score| !score["rate"].is_null()), rated);
    }
}

#[test]
fn the_rates_of_a_mixed_run_are_those_of_its_live_episodes() {
    let live = json_of(&saved(&[(LIVE, true, 2), (LIVE, false, 2)]), "show latest");
    let desk = saved(&[(LIVE, true, 2), (LIVE, false, 2), (CASSETTE, true, 30)]);
    let mixed = json_of(&desk, "show latest");
    for figure in [
        "/summary/pass_rate",
        "/summary/pass_hat_k",
        "/summary/scenarios/refund/pass_rate",
        "/robustness/plain/pass_rate",
    ] {
        assert_eq!(mixed.pointer(figure).unwrap(), live.pointer(figure).unwrap(), "{figure}");
    }
    assert_eq!((&mixed["summary"]["passed"], &mixed["summary"]["replayed"]), (&json!(32), &json!(30)));
    gate(&desk, "pass_rate: { min: 0.8 }").ends(1, "2 of 4");
    gate(&desk, "pass_rate: { min: 0.5 }").ends(0, "2 of 4");
}

#[test]
fn a_failed_replay_fails_the_run_and_the_gate_and_is_not_flaky() {
    let replayed = saved(&[(LIVE, true, 30), (CASSETTE, false, 1)]);
    let live = saved(&[(LIVE, true, 30), (LIVE, false, 1)]);
    for rule in ["pass_rate: { min: 0.5 }", "lower_bound: { min: 0.5 }", "pass_hat_k: { k: 2, min: 0.5 }"] {
        gate(&replayed, rule).ends(1, "1 of the replays did not pass");
        gate(&live, rule).ends(0, "The gate passed");
    }
    replayed.line("show latest").ends(1, "30 of 31 passed");
    assert_eq!(json_of(&replayed, "show latest")["robustness"]["scenarios"]["refund"], "fail");
    assert_eq!(json_of(&live, "show latest")["robustness"]["scenarios"]["refund"], "flaky");
}

#[test]
fn replays_show_no_significant_change_and_no_parity() {
    for (from, regressions, parity) in [(LIVE, 1, "failed"), (CASSETTE, 0, "not_evaluated")] {
        let desk = saved(&[(LIVE, true, 19), (LIVE, false, 1)]);
        save(&desk, &[(from, false, 20)]);
        let compared = json_of(&desk, "compare previous latest");
        assert_eq!((&compared["regressions"], &compared["parity"]["status"]), (&json!(regressions), &json!(parity)));
    }
}

#[test]
fn a_replay_measures_no_time_and_no_share_of_sessions() {
    let contract = "contractspec: '0.1'\nkind: agent\nname: c\ninvariants: { hard: [{ name: few, check: { field: tool_calls, lte: 1 } }] }";
    for (from, budget_code, share) in [(LIVE, 0, "was met by 100.0%"), (CASSETTE, 1, "no independent try")] {
        let desk = saved(&[(from, true, 2)]);
        assert_eq!(desk.line("check budget latest --seconds 10s").code, budget_code);
        desk.write("contract.yaml", contract);
        desk.line("check contract contract.yaml latest").ends(0, share);
    }
}
