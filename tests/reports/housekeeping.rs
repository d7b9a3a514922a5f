//! `seamline init` and `seamline gc`.

use std::fs;

use serde_json::{Value, json};

use crate::cli::rig::{CATALOG, Desk};
use crate::reports::runs::Deed::Refunds;
use crate::reports::runs::transcript;

#[test]
fn the_starter_files_are_valid_and_never_replace_ones_own() {
    let desk = Desk::new();
    desk.line("init --ci gitlab").ends(0, "wrote .gitlab-ci.yml");
    desk.line("validate seamline.yaml catalog.yaml").ends(0, "1 relay");
    desk.write("catalog.yaml", "mine");
    desk.line("init --ci github").ends(0, "kept  catalog.yaml");
    assert_eq!(fs::read_to_string(desk.path("catalog.yaml")).unwrap(), "mine");
    desk.save(&["refund", "exchange", "intent"].map(|scenario| (scenario, Refunds, 1)));
    desk.line("gate").ends(1, "no episode has SE-05.*");
}

#[test]
fn a_drafted_catalog_passes_the_episode_that_it_came_from_and_fails_one_that_did_less() {
    let desk = Desk::with_example();
    desk.line("init --evidence evidence").ends(0, "wrote catalog.yaml");
    let drafted = fs::read_to_string(desk.path("catalog.yaml")).unwrap();
    assert!(
        drafted.contains("get_order: { effect: read }") && drafted.contains("refund: { effect: write }"),
        "{drafted}"
    );
    let passes = |catalog| {
        desk.run(&["judge", "evidence", "--catalog", catalog, "--format=json"]).json()["episodes"][0]["passed"].clone()
    };
    assert_eq!([passes("catalog.yaml"), passes(CATALOG)], [true, true]);

    desk.write("idle.jsonl", &transcript("idle", "refund-in-full", &[], "No.").to_string());
    desk.line("import idle.jsonl --evidence idle").ends(0, "1 episode");
    desk.line("judge idle --catalog catalog.yaml").ends(1, "ACTION.MISSING");
}

#[test]
fn odd_names_stay_names_in_a_draft() {
    let (desk, odd) = (Desk::new(), "x: {y}\n#\u{85}\u{7f}\"");
    assert_eq!(desk.episode_of(&transcript("e", odd, &[odd, "null"], "Done."), &[])["calls"][0]["tool"], odd);
    desk.line("init --evidence evidence").ends(0, "wrote catalog.yaml");
    desk.line("judge evidence --catalog catalog.yaml").ends(0, "1 of 1 passed");
}

#[test]
fn gc_deletes_old_runs_and_nothing_else() {
    let desk = Desk::new();
    let [old, renamed, young] = [(); 3].map(|()| desk.save(&[("refund", Refunds, 1)]));
    for id in [&old, &renamed] {
        let name = format!("runs/{id}/run.json");
        let mut manifest: Value = serde_json::from_slice(&fs::read(desk.path(&name)).unwrap()).unwrap();
        manifest["started"] = json!("2020-01-01T00:00:00Z");
        desk.write(&name, &manifest.to_string());
    }
    fs::rename(desk.path(&format!("runs/{renamed}")), desk.path("runs/0-release")).unwrap();
    fs::create_dir(desk.path("runs/0-notes")).unwrap();
    desk.write("runs/0-notes/run.json", "{}");
    let exist = || [&*old, &*young, "0-release", "0-notes"].map(|name| desk.path(&format!("runs/{name}")).exists());

    desk.line("gc --days 30 --dry-run").ends(0, &format!("would delete {old}\nwould delete 1 run"));
    assert_eq!(exist(), [true; 4]);
    desk.line("gc --days 30").ends(0, "deleted 1 run");
    assert_eq!(exist(), [false, true, true, true]);
}

#[test]
fn gc_spares_a_run_in_progress_whether_new_or_resumed() {
    let desk = Desk::new();
    let gc = format!("'{}' gc --days 0", env!("CARGO_BIN_EXE_seamline"));
    desk.write("seamline.yaml", &json!({ "agent": { "command": gc } }).to_string());
    desk.write(
        "catalog.yaml",
        "scenarios: [{ id: tidy, task: Tidy up., expect: { output: { mentions: [in progress] } } }]",
    );
    desk.line("run catalog.yaml --repeats 2 --max-episodes 1").ends(1, "1 of 1 passed");
    desk.line("junit").ends(1, "1 of 2 episodes played");
    desk.line("run --resume").ends(0, "2 of 2 passed");
    desk.line("gc --days 0").ends(0, "deleted 1 run");
}
