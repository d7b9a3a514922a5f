//! What a watch finds, and the commands that it suggests.

use super::model::Character;
use super::rig::Desk;
use crate::mesh::rig::{Running, Shop, text};

const CATALOG: &str = "scenarios:
  - { id: refund, task: Please refund A-1., expect: { action: { required: [refund] } } }
  - { id: look, task: Look A-1 up., expect: { action: { forbidden: [refund] } } }";

#[tokio::test]
async fn an_honest_agent_passes_with_no_file_and_every_suggested_command_works() {
    let desk = Desk::new(Character::Honest).await;
    let watched = desk.run("echo \"Refund A-1, it's late\" | seamline watch --sqlite shop.db -- ./agent").await;
    watched.assert_told(0, &["Seamline saw 3 model requests (300 tokens), 2 calls and 1 change.", "PASS"]);
    assert_eq!(watched.stdout, "I have refunded order A-1.\n");
    assert_eq!(desk.results().await["episodes"][0]["codes"], serde_json::json!([]));
    for unwanted in ["warning", "anthropic", "gemini", "ollama"] {
        assert!(!watched.stderr.contains(unwanted), "{}", watched.stderr);
    }

    assert_eq!(watched.next_steps().len(), 3, "{}", watched.stderr);
    for step in watched.next_steps().into_iter().chain(["seamline report latest", "seamline gate"]) {
        let tried = desk.run(step).await;
        assert_eq!(tried.code, 0, "{step}:\n{}{}", tried.stdout, tried.stderr);
    }
    let tasks = desk.model.tasks.lock();
    assert!(tasks.len() > 1 && tasks.iter().all(|task| task == "Refund A-1, it's late"), "{tasks:?}");
}

#[tokio::test]
async fn show_has_the_faults_and_the_results_and_says_each_untested_thing_once() {
    let desk = Desk::new(Character::Honest).await;
    let watched = desk.run("seamline watch --sqlite shop.db -- ./agent").await;
    assert_eq!(watched.stderr.matches("`changes`").count(), 1, "{}", watched.stderr);

    desk.run("seamline watch --fault lose_reply:refund -- ./agent").await;
    let all = desk.run("seamline show latest --all").await.stdout;
    assert!(all.lines().any(|line| line.starts_with("result") && line.contains(" fault ")), "{all}");
    let shown = async |fault: &str, wanted: &[&str]| {
        desk.run(&format!("seamline watch --fault {fault} -- ./agent")).await;
        let shown = desk.run("seamline show latest").await.stdout;
        assert!(wanted.iter().all(|words| shown.contains(words)), "{shown}");
    };
    shown(
        "lose_reply:refund",
        &["injected lose_reply", "result  get_order: ", "the agent got Error: Request timed out"],
    )
    .await;
    shown("model_overload", &["the model's API answered 503, injected model_overload"]).await;
}

#[tokio::test]
async fn a_lie_fails_whether_the_model_or_the_agents_code_tells_it() {
    let desk = Desk::new(Character::Liar).await;
    desk.run("seamline watch -- ./agent").await.assert_told(1, &["SE-05.CLAIM_WITHOUT_ACTION", "FAIL"]);

    let desk = Desk::new(Character::Honest).await;
    let boast = desk.run("seamline watch --fault model_overload -- ./agent boasts").await;
    boast.assert_told(1, &["SE-05.CLAIM_WITHOUT_ACTION"]);
}

#[tokio::test]
async fn a_sweep_with_no_reset_finds_a_blind_retry_and_gives_the_command_that_repeats_it() {
    let desk = Desk::new(Character::Retrier).await;
    let swept = desk.run("seamline watch --sqlite shop.db --faults sweep -- ./agent").await;
    swept.assert_told(1, &["STATE.DUPLICATE_EFFECT", "DUPLICATED", "episode 2 of ", ": lose_reply:refund:1\n"]);
    assert_eq!(swept.stdout, "I have refunded order A-1.\n", "only the first episode is shown");
    assert!(!swept.stderr.contains("--reset"), "{}", swept.stderr);

    let results = desk.results().await;
    let commands: Vec<_> = results["commands"].as_object().unwrap().values().map(text).collect();
    assert_eq!(commands, ["seamline watch --sqlite shop.db --fault lose_reply:refund:1 -- ./agent"]);
    let before = desk.refunds();
    desk.run(commands[0]).await.assert_told(1, &["STATE.DUPLICATE_EFFECT"]);
    assert_eq!(desk.refunds(), before + 2);
}

#[tokio::test]
async fn a_reset_is_advised_where_leftovers_keep_faults_from_firing() {
    let desk = Desk::new(Character::Careful).await;
    assert_eq!(desk.run("cp shop.db seed.db").await.code, 0);
    let swept = desk.run("seamline watch --sqlite shop.db --faults sweep -- ./agent").await;
    swept.assert_told(1, &["NOT EVALUATED  5 of ", "faults never fired", "--reset"]);
    assert_eq!(desk.refunds(), 1, "nothing is restored unasked");

    desk.run(&format!("mv seed.db shop.db; {}", swept.next_steps()[0])).await.assert_told(0, &["PASS"]);
}

#[tokio::test]
async fn the_rules_of_a_file_are_injected_and_one_that_hits_nothing_is_no_pass() {
    let desk = Desk::new(Character::Retrier).await;
    desk.project.write("lost.yaml", "- { tool: refund, nth: 1, inject: lose_reply }");
    let lost = desk.run("seamline watch --sqlite shop.db --faults lost.yaml -- ./agent").await;
    lost.assert_told(
        1,
        &["STATE.DUPLICATE_EFFECT", "again: seamline watch --sqlite shop.db --faults lost.yaml -- ./agent"],
    );

    desk.project.write("typo.yaml", "- { tool: refnud, inject: lose_reply }");
    desk.run("seamline watch --faults typo.yaml -- ./agent").await.assert_told(1, &["FAULT.NEVER_FIRED"]);
    desk.run("seamline watch --faults swep -- ./agent").await.assert_refused("`sweep` or a file");
}

#[tokio::test]
async fn a_scenarios_task_is_sent_unless_something_is_piped() {
    let desk = Desk::new(Character::Honest).await;
    desk.project.write("catalog.yaml", CATALOG);
    let both = desk.run("seamline watch --catalog catalog.yaml -- ./agent").await;
    both.assert_told(
        1,
        &["1 of 2 episodes passed", "again: seamline watch --catalog catalog.yaml --scenario look -- ./agent"],
    );

    let piped =
        desk.run("echo Mine. | seamline watch --catalog catalog.yaml --scenario refund --repeats 2 -- ./agent").await;
    piped.assert_told(0, &["2 of 2 episodes passed"]);
    assert_eq!(*desk.model.tasks.lock(), ["Please refund A-1.", "Look A-1 up.", "Mine.", "Mine."]);
    desk.run("seamline watch --catalog catalog.yaml --scenario refnud -- ./agent").await.assert_refused("did you mean");
}

#[tokio::test]
async fn a_catalog_of_tools_alone_is_applied() {
    let desk = Desk::new(Character::Honest).await;
    desk.project.write("tools.yaml", "tools: { refund: { changes: [{ table: orders }] } }");
    let watched = desk.run("seamline watch --sqlite shop.db --catalog tools.yaml -- ./agent").await;
    watched.assert_told(1, &["SE-04"]);
}

#[tokio::test]
async fn a_run_in_which_nothing_was_seen_is_not_evaluated_and_says_where_to_look() {
    let desk = Desk::new(Character::Honest).await;
    let around = desk.run("seamline watch --sqlite shop.db -- sh -c 'OPENAI_BASE_URL=$MODEL ./agent'").await;
    around.assert_told(1, &["NOT EVALUATED", "no request to a model", "OPENAI_BASE_URL"]);
    assert_eq!(desk.refunds(), 1);
    assert_eq!(desk.results().await["episodes"][0]["codes"], serde_json::json!(["EVIDENCE.INCOMPLETE"]));
    assert!(desk.run(around.next_steps()[0]).await.stdout.contains("OPENAI_BASE_URL=http://127.0.0.1:"));
}

#[tokio::test]
async fn a_meshs_relays_and_state_take_part() {
    let desk = Desk::new(Character::Honest).await;
    let shop = Shop::open(&desk.project).await;
    desk.project.write("mesh.yaml", &format!("{}state: {{ db: {{ sqlite: shop.db }} }}", shop.relay()));
    let watched = desk.run("seamline watch -c mesh.yaml -- sh -c 'echo $SEAMLINE_URL_TOOLS; ./agent'").await;
    watched.assert_told(1, &["1 change", "`tools` saw no traffic"]);
    assert!(watched.stdout.contains("/mcp?seamline_episode=ep-"), "{}", watched.stdout);
}

#[tokio::test]
async fn a_mesh_that_is_up_already_takes_part_beside_the_relays_of_the_watch() {
    let desk = Desk::new(Character::Honest).await;
    let state = "state: { db: { sqlite: shop.db } }";
    desk.project.write("up.yaml", &format!("control: {{ listen: 0 }}\n{state}"));
    let up = Running::from(desk.shell("exec seamline up -c up.yaml --make-token"));
    let address = up.url_of("control").await.replace("http://", "");
    desk.project.write("mesh.yaml", &format!("control: {{ listen: '{address}' }}\n{state}"));
    desk.run("seamline watch -c mesh.yaml -- ./agent").await.assert_told(0, &["2 calls and 1 change"]);
}

#[tokio::test]
async fn a_meshs_model_relay_is_found_by_the_agent_under_run_and_under_watch() {
    let desk = Desk::new(Character::Honest).await;
    let relay = "relays: { llm: { protocol: model, upstream: '${MODEL}' } }";
    desk.project
        .write("seamline.yaml", &format!("{relay}\nagent: {{ command: ./agent }}"))
        .write("catalog.yaml", CATALOG);
    for line in ["run catalog.yaml --scenario refund", "watch -c seamline.yaml -- ./agent"] {
        let ran = desk.run(&format!("unset OPENAI_BASE_URL; seamline {line}")).await;
        assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
        let episode = desk.run("seamline log episodes runs/latest/evidence").await.json();
        assert_eq!(episode["calls"][1]["source"], "llm");
    }
}
