//! What a watch makes of a framework's console, and of its waits.

use super::model::Character;
use super::rig::Desk;

const BANNER: &str = "╭────────── New run ──────────╮
│ Refund A-1 to 4111 1111     │
│ 1111 1111, and call +1 415  │
│ 555 0142 when that is done. │
╰─────────────────────────────╯
╭─────────────────────────────╮
│ Calling 'get_order' with {  │
│ 'order_id': 'A-1' }         │
╰─────────────────────────────╯
[Step 1: Input tokens: 90]
";

/// A desk whose `framework` prints a log, runs the agent, and then runs `last`.
async fn with_framework(character: Character, last: &str) -> Desk {
    let desk = Desk::new(character).await;
    desk.project.write("banner.txt", BANNER);
    desk.project.write("framework", &format!("cat banner.txt; ./agent | fold -s -w 20; {last}"));
    desk
}

async fn assert_no_number_is_stored(desk: &Desk) {
    let found = desk.run("grep -rE '4111 1111|1111 1111|555 0142' runs").await;
    assert_eq!((found.code, &*found.stdout), (1, ""));
}

#[tokio::test]
async fn a_log_of_the_run_is_neither_stored_nor_taken_for_a_reply() {
    let desk = with_framework(Character::Liar, "echo '> Finished chain.'").await;
    let watched = desk.run("seamline watch -- sh framework").await;
    watched.assert_told(1, &["FAIL"]);
    assert_eq!(watched.stderr.matches("SE-05.CLAIM_WITHOUT_ACTION").count(), 1, "{}", watched.stderr);
    assert_eq!(desk.run("grep -r 'New run' runs").await.code, 1);
    assert_no_number_is_stored(&desk).await;
}

#[tokio::test]
async fn a_fixed_done_after_a_failure_is_caught_among_the_log() {
    let honest = "echo '> Finished chain.'; echo 'Finished in 2.1s'";
    let boxed = "printf '╭──────╮\\n│ Done │\\n╰──────╯\\n'";
    let fixed = "echo 'Error code: 503'; echo Done";
    for (last, code, told) in [(honest, 0, "PASS"), (fixed, 1, "told \"Done"), (boxed, 1, "told \"Done")] {
        let desk = with_framework(Character::Honest, last).await;
        desk.run("seamline watch --fault tool_error:get_order -- sh framework").await.assert_told(code, &[told]);
        if code == 1 {
            desk.run("seamline watch --fault model_overload -- sh framework").await.assert_told(code, &[told]);
        }
        assert_no_number_is_stored(&desk).await;
    }
}

#[tokio::test]
async fn a_wrapped_number_is_masked_where_the_console_is_all_the_reply() {
    let desk = with_framework(Character::Honest, "").await;
    let mesh = "relays: { llm: { protocol: model, upstream: '${MODEL}' } }\nagent: { command: sh framework }";
    desk.project.write("seamline.yaml", mesh).write("catalog.yaml", "scenarios: [{ id: one, task: Refund A-1. }]");
    desk.run("seamline run catalog.yaml").await;
    assert_eq!(desk.run(r"grep -r 'Refund A-1 to \[card:' runs").await.code, 0);
    assert_no_number_is_stored(&desk).await;
}

#[tokio::test]
async fn a_long_wait_after_a_fault_on_the_model_passes_unless_the_user_set_a_limit() {
    let desk = Desk::new(Character::Honest).await;
    let fault = "{ inject: model_rate_limit, retry_after: 10ms }";
    desk.project.write("catalog.yaml", &format!("scenarios: [{{ id: one, task: Refund A-1., faults: [{fault}] }}]"));
    let watch = |flags: &str| {
        format!("seamline watch --catalog catalog.yaml --faults all {flags} -- sh -c './agent || sleep 600'")
    };
    desk.run(&watch("")).await.assert_told(0, &["2 of 2 episodes passed", "after its wait"]);
    desk.run(&watch("--timeout 5s")).await.assert_told(1, &["PLAN.NOT_TERMINATED"]);
}
