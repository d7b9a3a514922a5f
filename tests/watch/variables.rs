//! The variables that a watch sets. Every request here goes to a server of the test's own.

use std::collections::BTreeMap;
use std::fs;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use super::model::{Character, PATH};
use super::rig::Desk;
use crate::mesh::rig::PATIENCE;

/// The variables that a command gets after `before` has run, with each relay's address as `RELAY` and no episode in it.
async fn variables(desk: &Desk, before: &str) -> BTreeMap<String, String> {
    let listed = desk.run(&format!("unset OPENAI_BASE_URL; {before} seamline watch -- env")).await.stdout;
    let relay = regex::Regex::new(r"^http://127\.0\.0\.1:\d+(.*)/seamline-episode/[\w-]+").unwrap();
    let pairs = listed.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), relay.replace(value, "RELAY$1").into_owned())).collect()
}

#[tokio::test]
async fn each_provider_has_a_relay_and_no_variable_that_would_win_is_made_up() {
    let desk = Desk::new(Character::Honest).await;
    let found = variables(&desk, "").await;
    assert_eq!(found["OPENAI_BASE_URL"], "RELAY/v1");
    assert_eq!(found["GEMINI_API_BASE"], "RELAY/v1beta");
    for name in ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST", "OTEL_EXPORTER_OTLP_ENDPOINT"] {
        assert_eq!(found[name], "RELAY");
    }
    for name in ["OPENAI_API_BASE", "ANTHROPIC_API_URL", "AZURE_OPENAI_ENDPOINT", "NO_PROXY"] {
        assert!(!found.contains_key(name), "{name}");
    }
}

#[tokio::test]
async fn each_variable_that_is_set_keeps_its_own_upstream() {
    let desk = Desk::new(Character::Honest).await;
    let set = "OPENAI_API_BASE=$MODEL/ ANTHROPIC_BASE_URL=$MODEL/a ANTHROPIC_API_URL=$MODEL/b \
        AZURE_OPENAI_ENDPOINT=$MODEL/azure OLLAMA_HOST=${MODEL#http://} OTEL_EXPORTER_OTLP_HEADERS=team=a \
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=$MODEL/v1/traces GOOGLE_GEMINI_BASE_URL=nonsense";
    let found = variables(&desk, set).await;
    for (name, value) in [
        ("OPENAI_API_BASE", "RELAY/scripted/v1"),
        ("ANTHROPIC_BASE_URL", "RELAY/scripted/v1/a"),
        ("ANTHROPIC_API_URL", "RELAY/scripted/v1/b"),
        ("AZURE_OPENAI_ENDPOINT", "RELAY/scripted/v1/azure"),
        ("OLLAMA_HOST", "RELAY/scripted/v1"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "RELAY/v1/traces"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "team=a"),
        ("GOOGLE_GEMINI_BASE_URL", "nonsense"),
    ] {
        assert_eq!(found[name], value, "{name}");
    }
    assert!(!found.contains_key("OPENAI_BASE_URL"), "it would take some clients away from OPENAI_API_BASE");
}

#[tokio::test]
async fn a_base_url_in_a_dotenv_file_becomes_the_upstream_however_it_is_written() {
    let desk = Desk::new(Character::Honest).await;
    let url = &desk.model.url;
    for text in [
        format!("OPENAI_BASE_URL={url}"),
        format!("\u{feff}# Settings\r\n\r\nexport OPENAI_BASE_URL = \"{url}\" # ours\r\n"),
        format!("GREETING=it's open\nopenai_base_url='{url}'\n"),
        "OPENAI_BASE_URL=${MODEL}".to_owned(),
    ] {
        desk.project.write(".env", &text);
        assert_eq!(variables(&desk, "").await["OPENAI_BASE_URL"], "RELAY/scripted/v1", "{text}");
    }

    assert_eq!(desk.run("mkdir bot; mv .env agent bot").await.code, 0);
    desk.run("unset OPENAI_BASE_URL; seamline watch -- bot/agent").await.assert_told(0, &["3 model requests"]);
}

#[tokio::test]
async fn a_variable_is_left_alone_if_it_is_unclear_where_the_key_is_meant_to_go() {
    let desk = Desk::new(Character::Honest).await;
    let line = format!("OPENAI_BASE_URL={}\nOPENAI_API_KEY=the-files", desk.model.url);
    let is_left_alone = async |before| !variables(&desk, before).await.contains_key("OPENAI_BASE_URL");

    desk.project.write(".env.example", &line);
    assert!(!is_left_alone("").await);
    fs::create_dir(desk.project.path("bot")).unwrap();
    desk.project.write("bot/.env", &line);
    assert!(is_left_alone("").await);
    let told = desk.run("unset OPENAI_BASE_URL; seamline watch -- true").await;
    told.assert_told(1, &["OPENAI_BASE_URL leads to no relay", "bot/.env", "set it in the environment"]);

    desk.project.write(".env", &line);
    assert!(!is_left_alone("").await);
    assert!(is_left_alone("OPENAI_API_KEY=the-shells").await);
    desk.project.write(".env.local", &line.replace("/v1", "/v2"));
    assert!(is_left_alone("").await);
}

#[tokio::test]
async fn a_dotenv_file_that_the_command_does_not_load_is_no_upstream() {
    let desk = Desk::new(Character::Honest).await;
    assert_eq!(
        desk.run("mkdir tests; echo 'echo $ANTHROPIC_BASE_URL' > claude; chmod +x claude; cp claude bot").await.code,
        0
    );
    let line = format!("ANTHROPIC_BASE_URL={}", desk.model.url);
    desk.project.write("tests/.env", &line);
    assert_eq!(desk.run("seamline watch -- sh bot 'Fix the tests'").await.stdout, "\n");

    desk.project.write(".env", &line);
    assert!(desk.run("seamline watch -- sh bot --model claude").await.stdout.contains(PATH));
    let given = desk.run("seamline watch -- sh -c './claude --resume'").await.stdout;
    assert!(given.contains("/seamline-episode/") && !given.contains(PATH), "{given}");
}

#[tokio::test]
async fn loopback_is_excepted_from_a_proxy() {
    let desk = Desk::new(Character::Honest).await;
    let found = variables(&desk, "HTTP_PROXY=$MODEL NO_PROXY=.example").await;
    assert_eq!([&found["no_proxy"], &found["NO_PROXY"]], [".example,127.0.0.1,localhost"; 2]);
}

#[tokio::test]
async fn a_relay_asks_the_environments_proxy_for_an_https_upstream() {
    let desk = Desk::new(Character::Honest).await;
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let set = format!("HTTPS_PROXY=http://{} OPENAI_BASE_URL=https://model.invalid{PATH}", proxy.local_addr().unwrap());
    let asked = tokio::spawn(async move {
        BufReader::new(proxy.accept().await.unwrap().0).lines().next_line().await.unwrap().unwrap()
    });
    desk.run(&format!("{set} seamline watch -- ./agent")).await.assert_told(1, &["Every request to the model failed"]);
    assert_eq!(tokio::time::timeout(PATIENCE, asked).await.unwrap().unwrap(), "CONNECT model.invalid:443 HTTP/1.1");
}

#[tokio::test]
async fn a_coding_agent_that_would_go_round_the_relay_is_given_the_command_that_does_not() {
    let desk = Desk::new(Character::Honest).await;
    desk.project.write("stand-in", "#!/bin/sh\nprintf '%s\\n' \"$@\"");
    assert_eq!(desk.run("chmod +x stand-in; cp stand-in codex; cp stand-in claude; mkdir .claude").await.code, 0);
    assert!(!desk.run("seamline watch -- ./claude").await.stderr.contains("--settings"));
    desk.project.write(".claude/settings.json", &format!(r#"{{"env":{{"ANTHROPIC_BASE_URL":"{}"}}}}"#, desk.model.url));

    for (program, start) in
        [("codex", "-c\nopenai_base_url="), ("claude", "--settings\n{\"env\":{\"ANTHROPIC_BASE_URL\":\"")]
    {
        let watched = desk.run(&format!("seamline watch -- ./{program} 'two words'")).await;
        let given = desk.run(watched.next_steps()[0]).await.stdout;
        assert!(given.starts_with(start) && given.contains("/scripted/v1/seamline-episode/"), "{given}");
        assert!(given.ends_with("\ntwo words\n"), "{given}");
    }
}
