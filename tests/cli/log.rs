use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::cli::rig::{Desk, Ran};

#[test]
fn a_signer_is_trusted_if_it_is_local_or_named() {
    let desk = Desk::with_example();
    let local = desk.run(&["log", "verify", "evidence", "--format", "json"]);
    assert_eq!((local.code, &local.json()["streams"][0]["status"]), (0, &json!("closed")));

    let elsewhere = |flags: &[&str]| {
        Ran::of(desk.seamline(&["log", "verify", "evidence"]).args(flags).env("SEAMLINE_SIGNING_KEY", "other"))
    };
    let unknown = elsewhere(&[]);
    assert!(unknown.code == 1 && unknown.out.contains("unauthenticated"), "{unknown:?}");
    assert_eq!(elsewhere(&["--key", local.json()["streams"][0]["signer"].as_str().unwrap()]).code, 0);
}

#[test]
fn records_and_episodes_are_json_lines_unless_a_table_is_asked_for() {
    let desk = Desk::with_example();
    for command in ["cat", "episodes"] {
        let printed = |flags: &[&str]| desk.run(&[&["log", command, "evidence"], flags].concat()).out;
        let is_json = |line: &str| serde_json::from_str::<Value>(line).is_ok();
        let (json, table) = (printed(&[]), printed(&["--format", "table"]));
        assert!(json.lines().all(is_json) && json == printed(&["--format", "json"]), "{json}");
        assert!(!table.lines().any(is_json) && table.contains("A-1001"), "{table}");
    }
}

#[test]
fn editing_dropping_reordering_or_cutting_records_is_tampering() {
    let edits: [fn(&mut Vec<String>); 4] = [
        |lines| lines[3] = lines[3].replace("A-1001", "A-1002"),
        |lines| drop(lines.remove(4)),
        |lines| lines.swap(4, 5),
        |lines| lines.truncate(11),
    ];
    for edit in edits {
        let desk = Desk::with_example();
        let stream = fs::read_dir(desk.path("evidence")).unwrap().next().unwrap().unwrap().path();
        let mut files = fs::read_dir(stream).unwrap().map(|file| file.unwrap().path());
        let segment = files.find(|file| !file.ends_with("head")).unwrap();
        let mut lines = fs::read_to_string(&segment).unwrap().split_inclusive('\n').map(str::to_owned).collect();
        edit(&mut lines);
        fs::write(segment, lines.concat()).unwrap();

        let (verified, shown) = (desk.run(&["log", "verify", "evidence"]), desk.run(&["log", "cat", "evidence"]));
        assert!(verified.code == 1 && verified.out.contains("tampered"), "{verified:?}");
        assert!(shown.code == 1 && shown.err.contains("tampered") && shown.out == lines.concat(), "{shown:?}");
    }
}

#[test]
fn a_folder_with_no_evidence_is_not_verified() {
    assert_eq!(Desk::new().run(&["log", "verify", "."]).code, 1);
}

#[test]
fn every_capture_of_spans_is_one_episode_with_the_calls_and_the_answer_that_happened() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/otlp");
    let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for (name, capture) in expected["captures"].as_object().unwrap() {
        let desk = Desk::new();
        receive(&desk, capture["content_type"].as_str().unwrap(), &fs::read(folder.join(name)).unwrap());
        let episode = desk.run(&["log", "episodes", "evidence"]).json();

        let (calls, happened) = (episode["calls"].as_array().unwrap(), expected["tool_calls"].as_array().unwrap());
        assert_eq!(calls.len(), happened.len(), "{name}");
        for (call, happened) in calls.iter().zip(happened) {
            let outcome = if happened["ok"] == true { "ok" } else { "tool_error" };
            assert!(
                call["tool"] == happened["name"] && call["outcome"] == outcome && call["origin"] == "telemetry",
                "{name}: {call}"
            );
            // One dialect keeps only the value of a lone argument.
            let is_whole = call["args"] == happened["args"] || call["args"] == happened["args"]["order_id"];
            assert!(if capture["has_args"] == true { is_whole } else { call["args"].is_null() }, "{name}: {call}");
        }
        let answer = if capture["has_final_answer"] == true { &expected["final_answer"] } else { &Value::Null };
        assert_eq!(&episode["output"], answer, "{name}");
        assert_eq!(desk.run(&["judge", "evidence", "--format", "json"]).json()["summary"]["failed"], 0, "{name}");
    }
}

/// Sends one export to a receiver that runs just for it.
fn receive(desk: &Desk, content_type: &str, body: &[u8]) {
    let mut receiver = desk.seamline(&["proxy", "otlp"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(receiver.stderr.take().unwrap()).lines();
    let address = said
        .find_map(|line| Some(line.unwrap().strip_prefix("listening on http://")?.split(' ').next()?.to_owned()))
        .unwrap();
    let mut socket = TcpStream::connect(&address).unwrap();
    let head = format!("host: {address}\r\ncontent-type: {content_type}\r\ncontent-length: {}", body.len());
    socket.write_all(&[format!("POST /v1/traces HTTP/1.1\r\n{head}\r\n\r\n").as_bytes(), body].concat()).unwrap();
    let status = BufReader::new(socket).lines().next().unwrap().unwrap();
    kill_process(Pid::from_child(&receiver), Signal::TERM).unwrap();
    assert_eq!((&*status, receiver.wait().unwrap().code()), ("HTTP/1.1 200 OK", Some(0)));
}
