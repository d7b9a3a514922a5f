//! How the command is run, with no terminal.

use std::process::Stdio;

use rustix::process::Signal;

use super::model::Character;
use super::rig::Desk;
use crate::mesh::rig::{Finished, Running};

#[tokio::test]
async fn arguments_and_output_are_the_commands_own_and_seamlines_keys_are_not() {
    let desk = Desk::new(Character::Honest).await;
    let printed = desk.run(r"seamline watch -- printf '%s|' 'two words' '$HOME' '' '*' --faults --help").await;
    assert_eq!(printed.stdout, "two words|$HOME||*|--faults|--help|");

    let line = "SEAMLINE_MASK_KEY=a-made-up-key-that-is-long-enough seamline watch -- env";
    assert!(!desk.run(line).await.stdout.contains("SEAMLINE_MASK_KEY"));
    let large = desk.run("seq 300000 | seamline watch -- cat | { sleep 1; wc -l; }").await;
    assert_eq!(large.stdout.trim(), "300000");
}

#[tokio::test]
async fn a_pipe_that_stays_open_holds_nothing_up() {
    let desk = Desk::new(Character::Honest).await;
    let mut command = desk.shell("seamline watch --repeats 2 -- sh -c './agent < /dev/null'");
    let (reader, _writer) = std::io::pipe().unwrap();
    command.stdin(Stdio::from(reader));
    Finished::from(command).await.assert_told(0, &["2 of 2 episodes passed"]);
}

#[tokio::test]
async fn a_command_that_cannot_start_is_named_and_leaves_no_run() {
    let desk = Desk::new(Character::Honest).await;
    desk.run("seamline watch -- no-such-agent").await.assert_refused("the command `no-such-agent` was not found");
    desk.run("seamline watch -- 'sh agent'").await.assert_refused("leave out the quotes");
    desk.run("seamline watch -- KEY=1 ./agent").await.assert_refused("set variables before");
    desk.run("seamline watch -- ./shop.db").await.assert_refused("make it executable");
    assert_eq!(desk.run("seamline show --format json").await.json()["runs"], serde_json::json!([]));
}

#[tokio::test]
async fn a_crash_or_an_overrun_fails_and_is_told() {
    let desk = Desk::new(Character::Honest).await;
    let crash = "sh -c './agent; echo Out of paper >&2; exit 3'";
    desk.run(&format!("seamline watch -- {crash}")).await.assert_told(1, &["Out of paper", "exited with 3", "FAIL"]);
    desk.run(&format!("seamline watch --repeats 2 -- {crash}")).await.assert_told(1, &["0 of 2 episodes passed"]);
    assert!(desk.results().await["episodes"][1].to_string().contains("exited with 3: Out of paper"));
    desk.run("seamline watch --timeout 100ms -- sleep 600").await.assert_told(1, &["did not end within 100ms"]);
}

#[tokio::test]
async fn a_signal_reaches_the_command_and_the_run_is_saved_without_a_pass() {
    let desk = Desk::new(Character::Honest).await;
    let script = "trap \"echo Bye >&2; exit 0\" TERM; ./agent; echo Waiting >&2; sleep 600 & wait";
    let mut running = Running::from(desk.shell(&format!("exec seamline watch --repeats 3 -- sh -c '{script}'")));
    running.says("Waiting", 0).await;
    assert_eq!(running.end(Signal::TERM).await, Some(1));
    running.says("Bye", 0).await;
    running.says("interrupted with 2 episodes to go", 0).await;
    desk.run("seamline run --resume").await.assert_refused("start again from `seamline watch -- sh -c");
}

#[tokio::test]
async fn no_secret_or_address_in_the_command_is_stored() {
    let desk = Desk::new(Character::Liar).await;
    let line =
        "echo Refund A-1 for ada@example.com | seamline watch -- ./agent --password hunter2-made-up bob@example.com";
    let watched = desk.run(line).await;
    watched.assert_told(1, &["FAIL", "Put the real values back"]);
    let stored =
        desk.run("cat runs/latest/*.json; seamline log cat runs/latest/evidence").await.stdout + &watched.stderr;
    assert!(stored.contains("./agent --password"), "{stored}");
    for planted in ["hunter2", "ada@", "bob@"] {
        assert!(!stored.contains(planted), "{planted} is in {stored}");
    }
}

#[tokio::test]
async fn a_suggested_command_names_the_variable_with_a_secret_and_the_file_with_long_input() {
    let desk = Desk::new(Character::Liar).await;
    desk.project.write("task.txt", &"Refund order A-1. ".repeat(50));
    let watched =
        desk.run(r#"export DB=postgres://app:made-up@db/shop; seamline watch -- ./agent "$DB" < task.txt"#).await;
    watched.assert_told(1, &[r#"again: seamline watch -- ./agent "$DB" < /"#, "/task.txt\n"]);
}
