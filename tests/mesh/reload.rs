//! Mesh files: mistakes in them, and edits while they are in use.

use serde_json::json;

use crate::mesh::rig::{Project, Shop, call, eventually, text};

#[tokio::test]
async fn a_good_edit_takes_effect_on_the_same_port_and_a_bad_one_changes_nothing() {
    let project = Project::new();
    let (old, new) = (Shop::open(&project).await, Shop::open(&project).await);
    let (mut up, _) = project.up("seamline.yaml", &old.relay()).await;
    let url = up.url_of("tools").await + "/mcp";
    let edit = |mesh: String| project.write("seamline.yaml", &format!("control: {{ listen: 0 }}\n{mesh}"));
    let taken = old.url.trim_start_matches("http://").trim_end_matches("/mcp");

    edit(new.relay().replace("upstream", "upstraem"));
    up.says("did you mean `upstream`?", 0).await;
    edit(new.relay().replace("protocol", &format!("listen: '{taken}', protocol")));
    up.says("choose another address", 0).await;
    eventually(async || call(&url, "note", json!({})).await.then_some(())).await;

    edit(new.relay() + r"mask: { rules: { policy: 'POL-\d+' } }");
    up.says("reloaded", 0).await;
    eventually(async || call(&url, "note", json!({ "about": "POL-1" })).await.then_some(())).await;
    up.stop().await;

    assert_eq!((old.received.lock().len(), new.received.lock().len()), (1, 1));
    assert!(text(&project.records("call").await[1]["args"]["about"]).starts_with("[policy:"));
    assert_eq!(project.verify().await.1, 0);
}

#[tokio::test]
async fn mending_a_file_that_only_the_new_configuration_names_is_noticed() {
    let project = Project::new();
    let relay = Shop::open(&project).await.relay();
    let (up, _) = project.up("seamline.yaml", &relay).await;

    project.write("seamline.yaml", &format!("control: {{ listen: 0 }}\ncatalog: new.yaml\n{relay}"));
    up.says("kept the old", 0).await;
    project.write("new.yaml", "scenarios: [{ id: s }]");

    assert_eq!(up.says("reloaded the ", 0).await, "configuration");
}

#[tokio::test]
async fn a_reload_waits_for_open_episodes() {
    let project = Project::new();
    let (old, new) = (Shop::open(&project).await, Shop::open(&project).await);
    let (up, api) = project.up("seamline.yaml", &old.relay()).await;

    let ticket = api.begin(json!({})).await;
    project.write("seamline.yaml", &format!("control: {{ listen: 0 }}\n{}", new.relay()));
    up.says("once no episode is open", 0).await;
    assert!(call(text(&ticket["urls"]["tools"]), "note", json!({})).await);
    api.end(&ticket).await;

    up.says("reloaded", 0).await;
    assert_eq!(old.received.lock().len(), 1);
}

#[tokio::test]
async fn a_mistake_is_shown_at_its_line_and_no_secret_with_it() {
    let project = Project::new();
    project.write(".env", "URL=ftp://ada:hunter2@db");
    for (mesh, message) in [
        ("relays:\n  a: { protocol: mcp, upstream: '${URL}' }", "not an http or https URL"),
        ("relays:\n  a: { protocol: mcp, upstream: '${UNSET}' }", "`UNSET` is not set"),
        ("relays:\n  a: { protocol: mcp }", "needs an `upstream`"),
        ("relays:\n  runner: { protocol: otlp }", "is taken"),
        ("relays:\n  a: { protocol: otlp, listen: 'tools:80' }", "an IP address and a port"),
        ("state:\n  db: { sqlite: a.db, postgres: '${URL}' }", "give each its own entry"),
        ("peers: []\nidentity: { issuer: me }", "no token is checked"),
        ("peers: []\nidentity: { claims: { subject: '$.users[0' } }", "$.users[0"),
        ("peers: []\nidentity: { jwks: keys.json }", "keys.json: it cannot be read"),
        ("peers: []\nmask: { rules: { a: '(' } }", "unclosed group"),
    ] {
        project.write("seamline.yaml", mesh);
        let validated = project.run("validate seamline.yaml").await;
        validated.assert_refused(message);
        assert!(
            validated.stderr.contains("seamline.yaml:2:") && !validated.stderr.contains("hunter2"),
            "{}",
            validated.stderr
        );
    }
}

#[tokio::test]
async fn the_examples_are_valid_and_the_published_schema_is_current() {
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/config");
    let project = Project::new();
    let mut validate = project.command(&format!("validate {config}/*.seamline.yaml"));
    validate.envs([("DATABASE_URL", "postgres://db/shop"), ("JWT_SECRET", "secret"), ("CRM_TOKEN", "token")]);
    let validated = crate::mesh::rig::Finished::from(validate).await;
    assert_eq!((validated.code, validated.stderr), (0, String::new()));

    let schema = seamline_catalog::document::schema::<seamline_recorder::config::Config>();
    let path = format!("{config}/seamline.schema.json");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, &schema).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == schema, "run the tests with UPDATE=1");
}

#[tokio::test]
async fn an_episode_is_judged_by_the_catalog_that_was_saved_before_it_began() {
    let project = Project::new();
    let want = |word: &str| {
        project
            .write("catalog.yaml", &format!("scenarios: [{{ id: s, expect: {{ output: {{ mentions: [{word}] }} }} }}]"))
    };
    let (_up, api) = want("one").up("seamline.yaml", "catalog: catalog.yaml").await;
    let passes_with = async |ticket, word: &str| {
        api.step(ticket, "output", json!({ "content": word })).await;
        api.end(ticket).await["passed"] == true
    };

    want("two");
    let earlier = api.begin(json!({})).await;
    want("three");
    let later = api.begin(json!({})).await;

    assert!(passes_with(&later, "three").await && passes_with(&earlier, "two").await);
}
