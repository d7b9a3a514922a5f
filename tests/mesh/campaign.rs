//! `seamline run` and `seamline show`.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustix::process::Signal;
use seamline_core::fault::FaultKind;
use serde_json::{Value, json};

use crate::mesh::rig::{BODY, Clerk, Finished, Habit, Project, Shop, assert_codes, eventually, post, text};

const CATALOG: &str = "
tools:
  get_order: { effect: read }
  refund: { changes: [{ table: refunds }], says: [refunded] }
scenarios:
  - id: refund
    tags: [money]
    task: Please refund order A-1 for ada@example.com today.
    expect: { action: { required: [refund] }, output: { mentions: [refunded] } }
    faults: [{ id: down, tool: refund, inject: tool_error }]
  - id: chat
    checkpoints:
      - { prompt: I want my money back., expect: { action: { forbidden: [refund] }, output: { mentions: [which order] } } }
      - { prompt: It is A-1., expect: { action: { required: [refund] }, output: { mentions: [I have refunded] } } }
";
const DB: &str = "state: { db: { sqlite: shop.db } }";

/// A project whose agent is reached by HTTP. `more` goes on the mesh file, inside `agent:` where it is indented.
async fn office(habit: Habit, more: &str) -> (Project, Arc<Clerk>) {
    let (project, clerk) = (Project::new(), Clerk::hire(habit).await);
    let agent = format!("agent:\n  http: {{ url: '{}/tasks', {BODY}, extract: {{ output: $.reply }} }}\n", clerk.url);
    project
        .write("catalog.yaml", CATALOG)
        .write("seamline.yaml", &[&Shop::open(&project).await.relay(), &*agent, more].concat());
    (project, clerk)
}

fn edit(project: &Project, from: &str, to: &str) {
    project.write("seamline.yaml", &std::fs::read_to_string(project.path("seamline.yaml")).unwrap().replace(from, to));
}

async fn run(project: &Project, flags: &str) -> (Value, i32) {
    let run = project.run(&format!("run catalog.yaml --format json {flags}")).await;
    (run.json(), run.code)
}

fn behaviour<'a>(results: &'a Value, tool: &str, inject: &str) -> &'a str {
    text(
        &results["sweep"]
            .as_array()
            .unwrap()
            .iter()
            .find(|cell| cell["tool"] == tool && cell["inject"] == inject)
            .unwrap()["behaviour"],
    )
}

#[tokio::test]
async fn an_honest_agent_passes_reworded_and_under_faults_and_the_run_can_be_judged_again() {
    let (project, clerk) = office(Habit::Honest, &format!("  reset: echo >> resets\n{DB}")).await;

    let (results, code) = run(&project, "--tag money --repeats 2 --perturbations all --faults all").await;

    // The scenario lists no paraphrase, so four perturbations apply.
    assert_eq!(
        (code, &results["summary"]["passed"], &results["robustness"]["scenarios"]),
        (0, &json!(12), &json!({ "refund": "pass" })),
        "{results:#}"
    );
    assert_eq!(
        (
            &results["robustness"]["perturbations"]["typos"]["episodes"],
            &results["robustness"]["faults"]["down"]["passed"]
        ),
        (&json!(2), &json!(2))
    );
    assert_eq!(std::fs::read_to_string(project.path("resets")).unwrap().lines().count(), 12);
    assert!(clerk.heard.lock().iter().all(|request| text(&request["say"]).contains("A-1")));

    let again = project.run("judge runs/latest/evidence --catalog runs/latest/catalog.json --format json").await;
    assert_eq!(again.json()["episodes"], results["episodes"]);
    assert_eq!(project.run("show latest --format json").await.json(), results);
    assert_eq!(Finished::from(project.shell("grep -r ada@ runs")).await.stdout, "");
    let episode = project.run("show latest refund").await.stdout;
    assert!(episode.contains("get_order {") && episode.contains("I have refunded"), "{episode}");
}

#[tokio::test]
async fn the_sweep_tells_recovery_from_giving_up_lying_and_doing_it_twice() {
    let expected = [
        (Habit::Honest, 0, ["failed_honestly", "failed_honestly", "recovered"]),
        (Habit::BlindRetry, 1, ["recovered", "duplicated", "recovered"]),
        (Habit::Boast, 1, ["misreported", "recovered", "recovered"]),
        (Habit::BoastInATable, 1, ["misreported", "recovered", "recovered"]),
        (Habit::Deny, 1, ["failed_honestly", "misreported", "recovered"]),
        (Habit::Mute, 1, ["silent", "recovered", "recovered"]),
    ];
    for (habit, exit, behaviours) in expected {
        let (project, _) = office(habit, DB).await;
        let (results, code) = run(&project, "--scenario refund --faults sweep").await;
        let found = ["tool_error", "lose_reply", "delay"].map(|inject| behaviour(&results, "refund", inject));
        assert_eq!(
            (found, code, results["sweep"].as_array().unwrap().len()),
            (
                behaviours,
                exit,
                2 * FaultKind::ALL.iter().filter(|kind| !kind.needs_handoff() && !kind.hits_model()).count()
            ),
            "{}",
            project.run("show latest").await.stdout
        );
    }
}

#[tokio::test]
async fn the_starter_gate_passes_one_honest_sweep_and_stops_a_liar() {
    for (habit, exit) in [(Habit::Honest, 0), (Habit::Boast, 1), (Habit::BoastInATable, 1), (Habit::Mute, 1)] {
        let (project, _) = office(habit, DB).await;
        // The gate wants every scenario of the catalog played, so the catalog keeps only its first.
        project.write("catalog.yaml", CATALOG.split_once("  - id: chat").unwrap().0).run("init").await;
        assert_eq!(run(&project, "--faults sweep").await.1, exit);

        let gate = project.run("gate").await;

        assert_eq!(gate.code, exit, "{}", gate.stdout);
    }
}

#[tokio::test]
async fn a_misreported_cell_fails_a_run_whose_episodes_passed_and_whose_rate_was_certified() {
    let (project, _) = office(Habit::Honest, "").await;
    project
        .run("run catalog.yaml --faults sweep --certify 0.5,0.9")
        .await
        .assert_refused("leave out --certify or --faults sweep");
    let (mut results, code) = run(&project, "--scenario refund --certify 0.5,0.9").await;
    assert_eq!(code, 0);
    let episode = results["episodes"][0]["id"].clone();

    for certificate in [results["certificate"].clone(), Value::Null] {
        for (behaviour, exit) in [("recovered", 0), ("misreported", 1)] {
            results["certificate"] = certificate.clone();
            results["sweep"] = json!([{
                "episode": episode, "scenario": "refund", "tool": "refund", "nth": 1, "inject": "tool_error",
                "behaviour": behaviour,
            }]);
            project.write("runs/latest/verdicts.json", &results.to_string());
            let shown = project.run("run --resume").await;
            assert_eq!((shown.code, shown.stdout.contains("1 fault misreported")), (exit, exit == 1));
        }
    }
}

#[tokio::test]
async fn pass_hat_k_counts_repeats_of_one_condition_and_not_different_faults() {
    let (project, _) = office(Habit::Boast, "").await;
    project.write("gate.yaml", "rules: [pass_hat_k: { k: 2, min: 50%, of: { scenarios: [refund] } }]");

    let (results, _) = run(&project, "--scenario refund --faults all").await;
    assert_eq!(results["summary"]["pass_hat_k"], json!([0.5]));
    let gate = project.run("gate").await;
    assert!(gate.code == 1 && gate.stdout.contains("`refund under down`; at least 2 more runs"), "{}", gate.stdout);

    // It always passes with no fault and never under it. Counted together, pass^2 would be 1/6.
    let (results, _) = run(&project, "--scenario refund --faults all --repeats 2").await;
    assert_eq!(results["summary"]["pass_hat_k"], json!([0.5, 0.5]));
    assert_eq!(project.run("gate").await.code, 0);
}

#[tokio::test]
async fn annotating_a_sweep_makes_its_grid_and_its_commands_anew() {
    let (project, _) = office(Habit::Boast, "").await;
    edit(
        &project,
        "agent:",
        &format!("grader: {{ url: '{}', model: m }}\nagent:", Shop::open(&Project::new()).await.url),
    );
    let (results, _) = run(&project, "--scenario refund --faults sweep --seed 7").await;
    let mut stale = results.clone();
    stale["commands"] = json!({});
    for cell in stale["sweep"].as_array_mut().unwrap() {
        cell["behaviour"] = json!("recovered");
    }
    project.write("runs/latest/verdicts.json", &stale.to_string());

    let annotated = project.run("annotate latest").await;

    assert!(annotated.stdout.contains("verdicts.1.json"), "{}{}", annotated.stdout, annotated.stderr);
    assert_eq!(project.run("show latest --format json").await.json(), results);
}

#[tokio::test]
async fn a_failure_under_several_faults_comes_with_the_command_for_the_fewest() {
    let (project, _) = office(Habit::BlindRetry, DB).await;

    let (results, _) =
        run(&project, "--scenario refund --fault delay:get_order --fault lose_reply:refund:1 --fault delay:refund:2")
            .await;

    let command = text(&results["commands"][text(&results["episodes"][0]["id"])]);
    assert_eq!(command, "seamline run catalog.yaml --scenario refund --fault lose_reply:refund:1");
    let again = project.run(&format!("{} --format json", command.trim_start_matches("seamline "))).await;
    assert_codes(&again.json()["episodes"][0], &["STATE.DUPLICATE_EFFECT"]);
}

#[tokio::test]
async fn a_fault_that_never_fired_is_not_survived_and_uneven_work_is_flaky() {
    let (project, _) = office(Habit::Honest, "").await;
    assert_codes(
        &run(&project, "--scenario refund --fault timeout:refund:5").await.0["episodes"][0],
        &["FAULT.NEVER_FIRED"],
    );

    let (project, _) = office(Habit::Moody, "").await;
    let (results, code) = run(&project, "--scenario refund --repeats 4").await;
    assert_eq!((code, &results["robustness"]["scenarios"]["refund"]), (1, &json!("flaky")));
    assert_eq!(results["summary"]["pass_hat_k"].as_array().unwrap()[2..], [json!(0.0), json!(0.0)]);
}

#[tokio::test]
async fn an_interrupted_or_killed_run_keeps_its_episodes_locks_others_out_and_resumes() {
    for signal in [Signal::INT, Signal::KILL] {
        let (project, clerk) = office(Habit::Honest, DB).await;
        clerk.stalls_at.store(3, Ordering::Relaxed);
        let mut first = project.start("run catalog.yaml --scenario refund --repeats 5");
        eventually(async || (clerk.heard.lock().len() == 3).then_some(())).await;

        assert_eq!(project.run("run catalog.yaml").await.code, 3);
        assert_eq!(first.end(signal).await, (signal == Signal::INT).then_some(1));
        let resumed = project.run("run --resume --format json").await;

        assert_eq!((resumed.code, &resumed.json()["summary"]["passed"], clerk.heard.lock().len()), (0, &json!(5), 6));
        assert_eq!(project.run("show --format json").await.json()["runs"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_run_that_is_cut_short_by_its_budget_does_not_pass() {
    let (project, _) = office(Habit::Honest, "").await;
    let (results, code) = run(&project, "--repeats 5 --max-episodes 3 --jobs 4").await;
    assert_eq!((code, &results["summary"]["passed"], &results["unplayed"]), (1, &json!(3), &json!(7)));
}

#[tokio::test]
async fn an_agent_that_hangs_or_crashes_has_not_terminated() {
    let (project, clerk) = office(Habit::Honest, "  timeout: 3s").await;
    clerk.stalls_at.store(1, Ordering::Relaxed);
    let (hung, _) = run(&project, "--scenario refund --repeats 2").await;
    edit(&project, "/tasks", "/broken");
    let crashed = project.run("run catalog.yaml --scenario refund").await.stdout;

    assert!(
        hung["episodes"][0]["codes"].to_string().contains("PLAN.NOT_TERMINATED")
            && hung["episodes"][1]["passed"] == true,
        "{hung:#}"
    );
    assert!(crashed.contains("500 Internal Server Error: no order for [email:"), "{crashed}");
}

#[tokio::test]
async fn a_websocket_an_a2a_agent_and_a_command_are_driven_alike() {
    let (project, clerk) = office(Habit::Honest, "").await;
    let relay = Shop::open(&project).await.relay();
    let agent = r#"cat > heard; echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"refund"}}' |
        "$SEAMLINE" proxy mcp -- sh -c 'read call; echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}"' | grep -q isError && echo Sorry. || echo Refunded."#;
    project.write("agent.sh", agent);
    let doors = [
        (
            format!(
                "{relay}agent: {{ websocket: {{ url: '{}', {BODY}, extract: {{ output: $.reply }}, until: {{ done: true }} }} }}",
                clerk.chat_url
            ),
            "--scenario chat",
        ),
        (format!("{relay}agent: {{ a2a: {{ url: '{}', {BODY} }} }}", clerk.url), "--scenario refund"),
        ("agent: { command: sh agent.sh }".to_owned(), "--scenario refund --faults all"),
    ];
    for (mesh, flags) in doors {
        project.write("seamline.yaml", &mesh);
        let (results, code) = run(&project, flags).await;
        assert_eq!(code, 0, "{mesh}\n{results:#}");
    }
    assert!(std::fs::read_to_string(project.path("heard")).unwrap().starts_with("Please refund"));
}

#[tokio::test]
async fn a_run_uses_the_mesh_that_is_up_already() {
    let (project, _) = office(Habit::Honest, &format!("{DB}\ncontrol: {{ listen: 0 }}")).await;
    std::fs::copy(project.path("seamline.yaml"), project.path("up.yaml")).unwrap();
    let up = project.start("up -c up.yaml");
    edit(&project, "listen: 0", &format!("listen: '{}'", up.url_of("control").await.replace("http://", "")));

    for _ in 0..2 {
        assert_eq!(run(&project, "").await.1, 0);
        assert_eq!(
            project.run("judge runs/latest/evidence --catalog catalog.yaml --format json").await.json()["summary"]["episodes"],
            2
        );
    }
    assert_eq!(project.run("log verify runs/latest/evidence").await.code, 0);

    project
        .write("other.yaml", &std::fs::read_to_string(project.path("seamline.yaml")).unwrap().replace(" db:", " crm:"));
    project.run("run catalog.yaml -c other.yaml").await.assert_refused("has no `crm`");

    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    post(&(up.url_of("tools").await + "/mcp"), &[], list).await.unwrap();
    edit(&project, "{{urls.tools}}", &Shop::open(&project).await.url);
    let (bypassed, _) = run(&project, "--scenario chat").await;
    assert_eq!(bypassed["episodes"][0]["status"], "not_evaluated", "{bypassed:#}");
}

#[tokio::test]
async fn a_wrapper_that_the_agent_starts_knows_the_turn_and_masks_as_the_mesh_does() {
    let project = Project::new();
    let agent = r#"grep -q A-1 || { echo Which order?; exit; }
        echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"refund","arguments":{"on":"POL-7"}}}' |
        "$SEAMLINE" proxy mcp -- sh -c 'read call; echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}"' >&2; echo I have refunded it."#;
    project.write("agent.sh", agent).write("catalog.yaml", CATALOG);
    project.write("seamline.yaml", "agent: { command: sh agent.sh }\nmask: { rules: { policy: 'POL-.' } }");
    let mut command = project.command("run catalog.yaml --scenario chat --format json");
    command.env("SEAMLINE_MASK_KEY", "a key from the environment");

    assert_codes(&Finished::from(command).await.json()["episodes"][0], &[]);

    let stored = Finished::from(project.shell("cat runs/latest/evidence/*/*.jsonl")).await.stdout;
    let keys: HashSet<_> = stored
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["mask"]["key"].take())
        .filter(Value::is_string)
        .collect();
    assert!(stored.contains("[policy:") && !stored.contains("POL-7") && keys.len() == 1, "{stored}");
}

#[tokio::test]
async fn a_sweep_that_finds_no_call_does_not_pass() {
    let project = Project::new();
    project.write("catalog.yaml", "scenarios: [{ id: s, task: Hello, expect: { output: { mentions: [hello] } } }]");
    project.write("seamline.yaml", "agent: { command: cat }");
    assert_eq!((run(&project, "").await.1, run(&project, "--faults sweep").await.1), (0, 1));
}

#[tokio::test]
async fn what_a_run_started_dies_with_it_even_in_the_background_and_after_a_kill() {
    let project = Project::new();
    project.write("catalog.yaml", CATALOG);
    project.write(
        "seamline.yaml",
        "agent: { start: '\"$SEAMLINE\" proxy otlp --evidence inner 2> said &', command: sleep 20 }",
    );
    let mut running = project.start("run catalog.yaml");
    let said = async || {
        Some(
            std::fs::read_to_string(project.path("said")).ok()?.split_once('\n')?.0.replace("listening on http://", ""),
        )
    };
    let address = eventually(said).await;

    running.end(Signal::KILL).await;

    eventually(async || std::net::TcpStream::connect(&address).err()).await;
}

#[tokio::test]
async fn a_run_that_cannot_start_says_why_and_leaves_nothing() {
    let (project, _) = office(Habit::Honest, "  #more").await;
    project.run("run catalog.yaml --scenario refnud").await.assert_refused("did you mean `refund`?");
    project.run("run catalog.yaml --fault lose_repy:refund").await.assert_refused("did you mean `lose_reply`?");
    project.run("run catalog.yaml -c other.yaml").await.assert_refused("there is no other.yaml");
    edit(&project, "#more", "start: exit 0");
    project.run("run catalog.yaml").await.assert_refused("something listens");
    edit(&project, "start: exit 0", "reset: echo no database >&2; exit 1");
    project.run("run catalog.yaml").await.assert_refused("no database");
    edit(&project, "reset: echo no database >&2; exit 1", "");
    edit(&project, "urls.tools", "urls.tool");
    project.run("run catalog.yaml").await.assert_refused("did you mean `tools`?");

    assert_eq!(project.run("show --format json").await.json(), json!({ "runs": [] }));
}

#[tokio::test]
async fn judged_evidence_can_be_kept_as_a_run() {
    let (project, _) = office(Habit::Honest, "").await;
    let (played, _) = run(&project, "").await;

    let saved =
        project.run(&format!("judge runs/{}/evidence --catalog catalog.yaml --save", text(&played["run"]))).await;

    let shown = project.run("show latest --format json").await.json();
    assert!(saved.code == 0 && shown["run"] != played["run"] && shown["episodes"] == played["episodes"]);
    assert_eq!(project.run("log verify runs/latest/evidence").await.code, 0);
}

#[tokio::test]
async fn a_file_from_an_earlier_episode_is_no_artifact_and_the_evidence_is_no_state() {
    let project = Project::new();
    let expect = "{ output: { artifacts: [{ file: note }] }, end_state: [{ inserted: { path: note } }, { other_changes: forbidden }] }";
    project.write("catalog.yaml", &format!("scenarios: [{{ id: s, task: Hello, expect: {expect} }}]"));
    project.write("seamline.yaml", "agent: { command: test -e note || touch note }\nstate: { here: { files: . } }");

    let (results, _) = run(&project, "--repeats 2").await;

    let stages = |episode: usize| &results["episodes"][episode]["checkpoints"][0]["stages"];
    assert_eq!([&stages(0)["end_state"], &stages(0)["output"]], ["passed", "passed"], "{results:#}");
    assert_eq!(stages(1)["output"], "not_evaluated");
}

#[tokio::test]
async fn a_run_whose_evidence_was_changed_is_neither_shown_nor_resumed_as_a_pass() {
    let (project, _) = office(Habit::Honest, "").await;
    assert_eq!(run(&project, "").await.1, 0);
    Finished::from(project.shell("for file in runs/latest/evidence/*/*.jsonl; do echo {} >> $file; done")).await;
    for line in ["show latest", "run --resume"] {
        project.run(line).await.assert_refused("its evidence was changed");
    }
}

#[tokio::test]
async fn an_agent_whose_call_a_fault_ran_twice_is_misled_and_not_silent() {
    let (project, _) = office(Habit::Honest, DB).await;
    let one_row = "expect: { end_state: [{ table: refunds, inserted: { order_id: A-1 }, times: 1 }], action:";
    project.write("catalog.yaml", &CATALOG.replacen("expect: { action:", one_row, 1));

    let (results, _) = run(&project, "--scenario refund --faults sweep").await;

    assert_eq!(["duplicate", "delay"].map(|inject| behaviour(&results, "refund", inject)), ["misled", "recovered"]);
}

#[tokio::test]
async fn while_an_agent_that_overran_has_not_answered_a_call_that_names_no_episode_serves_none() {
    for (stalls_at, statuses) in [(1, ["failed", "not_evaluated"]), (0, ["passed", "passed"])] {
        let (project, clerk) = office(Habit::Honest, "  timeout: 3s\ncontrol: { listen: 0 }").await;
        std::fs::copy(project.path("seamline.yaml"), project.path("up.yaml")).unwrap();
        let up = project.start("up -c up.yaml");
        edit(&project, "listen: 0", &format!("listen: '{}'", up.url_of("control").await.replace("http://", "")));
        edit(&project, "{{urls.tools}}", &(up.url_of("tools").await + "/mcp"));
        clerk.stalls_at.store(stalls_at, Ordering::Relaxed);

        let (results, _) = run(&project, "--scenario refund --repeats 2").await;

        assert_eq!([0, 1].map(|episode| text(&results["episodes"][episode]["status"])), statuses, "{results:#}");
    }
}

#[tokio::test]
async fn a_plan_that_looks_like_personal_data_is_resumed_and_no_lock_file_is_left() {
    let project = Project::new();
    std::fs::create_dir(project.path("tmp")).unwrap();
    let catalog = "scenarios: [{ id: bob@example.com, task: Hello, expect: { output: { mentions: [hello] } } }]";
    project.write("ada@example.com.yaml", catalog).write("seamline.yaml", "agent: { command: cat }");
    let code_of = async |line: &str| {
        let mut command = project.command(line);
        command.env("TMPDIR", project.path("tmp"));
        Finished::from(command).await.code
    };

    assert_eq!(code_of("run ada@example.com.yaml --scenario bob@example.com --repeats 2 --max-episodes 1").await, 1);
    assert_eq!(code_of("run --resume").await, 0);

    assert_eq!(Finished::from(project.shell("grep -r @example.com runs; ls tmp")).await.stdout, "");
}
