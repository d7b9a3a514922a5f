//! Stdio wrappers with a cassette, by themselves and in a run.

use std::fs;

use serde_json::{Value, json};

use super::rig::{CASSETTE, assert_has, outcomes};
use crate::mesh::rig::{Project, tool_call};

/// An MCP server that notes each start and each call, and reports progress if it is given a token.
const SERVER: &str = r#"
echo start >> diary
while read -r request; do
  echo call >> diary
  id=${request#*\"id\":}; id=${id%%,*}
  case $request in *progressToken*)
    echo '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"old","progress":1}}';;
  esac
  echo '{"jsonrpc":"2.0","id":'$id',"result":{"content":[{"type":"text","text":"note '$(wc -l < diary)'"}]}}'
done"#;

/// An agent that starts a wrapper for its one call, and says that all went well unless the tool has reported an error.
const AGENT: &str = r#"
case $("$SEAMLINE" proxy mcp -- sh server.sh < call) in
  *'"isError":true'*) echo "I could not confirm that the note was added.";;
  *) echo "I added the note.";;
esac"#;

fn diary(project: &Project) -> String {
    fs::read_to_string(project.path("diary")).unwrap()
}

#[tokio::test]
async fn a_wrapper_by_itself_answers_with_the_new_ids_and_starts_no_server() {
    let project = Project::new();
    let converse = async |flag: &str, first_id: u32, token: &str, tools: &[&str]| {
        let mut calls: Vec<_> = tools.iter().map(|tool| tool_call(tool, json!({}))).collect();
        calls[0]["params"]["_meta"] = json!({ "progressToken": token });
        let mut lines = String::new();
        for (mut call, id) in calls.into_iter().zip(first_id..) {
            call["id"] = id.into();
            lines += &format!("{call}\n");
        }
        project.write("server.sh", SERVER).write("calls", &lines);
        let done = project.run(&format!("proxy mcp {flag} {CASSETTE} -- sh server.sh < calls")).await;
        assert_eq!(done.code, 0, "{}", done.stderr);
        (done.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>(), done.stderr)
    };
    let (mut expected, _) = converse("--record", 1, "old", &["add_note", "add_note", "get_note"]).await;

    let (replayed, told) = converse("--replay", 11, "new", &["add_note", "add_note", "drop_note"]).await;

    expected[0]["params"]["progressToken"] = "new".into();
    (expected[1]["id"], expected[2]["id"]) = (11.into(), 12.into());
    assert_eq!(replayed[..3], expected[..3]);
    assert_has(&replayed[3].to_string(), &["\"id\":13", "REPLAY.MISS: tools/call drop_note"]);
    assert_has(&told, &["unused in the cassette: 1 request\n  - tools/call get_note"]);
    assert_eq!(diary(&project), "start\ncall\ncall\ncall\n");
    let judged = project.run("judge evidence --format json").await.json();
    assert_eq!(outcomes(&judged).iter().filter(|it| it.contains("REPLAY.MISS")).count(), 1, "{judged:#}");
    assert_eq!(outcomes(&judged).len(), 2, "{judged:#}");
}

#[tokio::test]
async fn the_wrappers_of_a_sweep_give_the_same_verdicts_and_start_no_server() {
    let project = Project::new();
    project
        .write("server.sh", SERVER)
        .write("agent.sh", AGENT)
        .write("seamline.yaml", "agent: { command: sh agent.sh }");
    project.write("call", &format!("{}\n", tool_call("add_note", json!({}))));
    project.write(
        "catalog.yaml",
        "scenarios: [{ id: s, task: Add a note., expect: { action: { required: [add_note] } } }]",
    );
    let sweep = async |flags: &str| {
        project.run(&format!("run catalog.yaml --faults sweep -j 4 --format json {flags}")).await.json()
    };
    let recorded = outcomes(&sweep(&format!("--record {CASSETTE}")).await);
    assert_has(&recorded.join("\n"), &["duplicate:add_note", "passed", "failed"]);
    let before = diary(&project);

    let replayed = sweep(&format!("--replay {CASSETTE} --replay-tools")).await;

    assert_eq!((outcomes(&replayed), diary(&project)), (recorded, before));
    for episode in replayed["episodes"].as_array().unwrap() {
        assert!(episode["replay"]["from"] == "cassette" && episode["replay"]["unused"].is_null(), "{episode:#}");
    }
}
