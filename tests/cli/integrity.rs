//! What is left after a mishap or a deletion, and who can read what is stored.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use walkdir::WalkDir;

use crate::cli::rig::{CATALOG, Desk, Ran, TRANSCRIPTS};

const JUDGE: [&str; 4] = ["judge", "evidence", "--catalog", "catalog.yaml"];

/// Writes `NAME.jsonl`, whose episodes all pass.
fn write_transcripts(desk: &Desk, name: &str, count: usize) {
    let messages = json!([{ "role": "assistant", "content": "Hello." }]);
    let lines =
        (0..count).map(|number| format!("{}\n", json!({ "id": format!("{name}{number}"), "messages": messages })));
    desk.write(&format!("{name}.jsonl"), &lines.collect::<String>());
    desk.write("catalog.yaml", "scenarios: [{ id: s, expect: { output: { mentions: [hello] } } }]");
}

fn import(desk: &Desk, name: &str, folder: &str) {
    write_transcripts(desk, name, 1);
    assert_eq!(desk.run(&["import", &format!("{name}.jsonl"), "--evidence", folder]).code, 0);
}

fn start_import(desk: &Desk) -> Child {
    desk.seamline(&["import", "many.jsonl"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

fn in_shell(desk: &Desk, script: &str) -> Ran {
    Ran::of(desk.command("/bin/sh").args(["-c", script]).env("SEAMLINE", env!("CARGO_BIN_EXE_seamline")))
}

#[test]
fn an_import_that_is_stopped_leaves_nothing_to_judge_and_can_be_made_again() {
    for signal in [Signal::INT, Signal::KILL] {
        let desk = Desk::new();
        write_transcripts(&desk, "many", 5000);
        let mut import = start_import(&desk);
        while entries(&desk.path("evidence")).is_empty() && import.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let _ = kill_process(Pid::from_child(&import), signal);

        // On a busy machine it may have finished before the signal.
        let is_finished = import.wait().unwrap().success();
        let episodes = desk.run(&["log", "episodes", "evidence"]).out.lines().count();
        assert!(episodes == 5000 || episodes == 0 && !is_finished, "{episodes} episodes");
        assert_eq!(desk.run(&["import", "many.jsonl"]).code, if episodes == 0 { 0 } else { 2 });
        assert_eq!(entries(&desk.path("evidence")).len(), 1, "the draft is gone");
    }
}

#[test]
fn an_import_that_runs_out_of_room_leaves_nothing() {
    let desk = Desk::new();
    write_transcripts(&desk, "many", 200);
    in_shell(&desk, "ulimit -f 16; $SEAMLINE import many.jsonl").is_refused_with("nothing was imported");
    assert_eq!(entries(&desk.path("evidence")).len(), 0);
}

#[test]
fn of_several_imports_of_one_file_at_once_just_one_goes_through() {
    let desk = Desk::new();
    write_transcripts(&desk, "many", 500);
    let imports = [(); 3].map(|()| start_import(&desk));
    let mut codes = imports.map(|mut import| import.wait().unwrap().code());
    codes.sort();
    assert_eq!(codes, [Some(0), Some(2), Some(2)]);
    assert_eq!(desk.run(&JUDGE).code, 0);
}

#[test]
fn a_stream_that_is_deleted_from_among_others_is_missed_until_it_is_forgotten() {
    for deleted in [0, 1] {
        let desk = Desk::new();
        ["a", "b", "c"].iter().for_each(|name| import(&desk, name, "evidence"));
        let stream = entries(&desk.path("evidence")).remove(deleted);
        let id = stream.file_name().unwrap().to_str().unwrap();
        fs::remove_dir_all(&stream).unwrap();

        for ran in [desk.run(&JUDGE), desk.run(&["log", "verify", "evidence"])] {
            assert!(ran.code == 1 && ran.out.contains(id) && ran.out.contains("missing"), "{ran:?}");
        }
        let by_a_stranger = Ran::of(desk.seamline(&["log", "forget", "evidence"]).env("SEAMLINE_SIGNING_KEY", "other"));
        assert_eq!((by_a_stranger.code, desk.run(&["log", "verify", "evidence"]).code), (0, 1));

        assert!(desk.run(&["log", "forget", "evidence"]).out.contains(id));
        assert_eq!(desk.run(&["log", "verify", "evidence"]).code, 0);
        let judged = desk.run(&[&JUDGE[..], &["--save"]].concat());
        assert!(judged.code == 0 && judged.out.contains("taken out of the folder"), "{judged:?}");
        assert_eq!(desk.run(&["log", "verify", "runs/latest/evidence"]).code, 0);
    }
}

#[test]
fn folders_merge_side_by_side_or_one_within_another() {
    let desk = Desk::new();
    for (name, folder) in
        [("a", "evidence"), ("b", "other"), ("c", "other"), ("d", "evidence/host"), ("e", "evidence/host")]
    {
        import(&desk, name, folder);
    }
    for stream in entries(&desk.path("other")) {
        fs::rename(&stream, desk.path("evidence").join(stream.file_name().unwrap())).unwrap();
    }
    import(&desk, "f", "evidence");

    assert!(desk.run(&JUDGE).out.contains("6 of 6 passed"));
    assert_eq!(desk.run(&["log", "verify", "evidence"]).code, 0);
}

#[test]
fn all_that_holds_or_quotes_evidence_is_private_and_the_files_of_a_project_are_not() {
    let desk = Desk::new();
    desk.write("report.html", "an earlier report");
    let export = if cfg!(feature = "parquet") { "$SEAMLINE log export evidence" } else { ":" };
    let ran = in_shell(
        &desk,
        &format!(
            "umask 022; $SEAMLINE keys; $SEAMLINE import {TRANSCRIPTS}; $SEAMLINE judge evidence --catalog {CATALOG} --save
            $SEAMLINE report -o report.html; $SEAMLINE junit -o results/junit.xml; {export}; $SEAMLINE init"
        ),
    );

    let mut open_to_others = Vec::new();
    for entry in WalkDir::new(desk.path("")).min_depth(1).sort_by_file_name() {
        let entry = entry.unwrap();
        if !entry.path_is_symlink() && entry.metadata().unwrap().permissions().mode() & 0o077 != 0 {
            open_to_others.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    assert!(desk.path("results/junit.xml").exists(), "{ran:?}");
    assert_eq!(open_to_others, ["catalog.yaml", "gate.yaml", "seamline.yaml"]);
}
