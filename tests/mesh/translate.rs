//! `seamline translate`.

use serde_json::{Value, json};

use crate::mesh::rig::Project;

/// The scenarios, after checking that the YAML form is a valid catalog with no password in it.
async fn translate(project: &Project, file: &str) -> Value {
    let yaml = project.run(&format!("translate {file}")).await;
    assert!(yaml.code == 0 && !yaml.stdout.contains("hunter2"), "{}{}", yaml.stdout, yaml.stderr);
    assert_eq!(project.write("out.yaml", &yaml.stdout).run("validate out.yaml").await.code, 0);
    project.run(&format!("translate {file} --format json")).await.json()["scenarios"].take()
}

fn fragments(phrases: &Value) -> Value {
    phrases.as_array().into_iter().flatten().map(|phrase| phrase["fragment"].clone()).collect()
}

/// The scenarios of a promptfoo configuration that has these files beside it.
async fn promptfoo(config: Value, files: &[(&str, &str)]) -> Vec<Value> {
    let project = Project::new();
    for (name, text) in files {
        project.write(name, text);
    }
    translate(project.write("p.json", &config.to_string()), "p.json").await.as_array().unwrap().clone()
}

async fn tasks(config: Value, files: &[(&str, &str)]) -> Value {
    promptfoo(config, files).await.iter().map(|scenario| scenario["task"].clone()).collect()
}

/// Whether a run passes `assertions`, in which the agent calls `book` with each `(args, failed)` and then replies.
async fn passes(assertions: Value, calls: &[(Value, bool)], reply: &str) -> bool {
    let project = Project::new();
    let mut messages = vec![json!({ "role": "user", "content": "Book." })];
    for (args, failed) in calls {
        messages.push(json!({ "role": "assistant", "tool_calls": [{ "name": "book", "args": args }] }));
        messages.push(json!({ "role": "tool", "content": "x", "is_error": failed }));
    }
    messages.push(json!({ "role": "assistant", "content": reply }));
    project.write("p.json", &json!({ "prompts": ["Book."], "tests": [{ "assert": assertions }] }).to_string());
    project.write("t.jsonl", &json!({ "id": "e", "messages": messages }).to_string());
    let translated = project.run("translate p.json -o c.yaml").await;
    assert!(translated.code == 0 && !translated.stderr.contains("unmapped"), "{}", translated.stderr);
    assert_eq!(project.run("import t.jsonl").await.code, 0);
    project.run("judge evidence --catalog c.yaml").await.code == 0
}

#[tokio::test]
async fn contains_looks_within_words_and_minds_case_as_promptfoo_does() {
    for (kind, value, expected) in [
        ("contains", "Table", true),
        ("contains", "table", false),
        ("icontains", "table", true),
        ("not-icontains", "apolog", false),
        ("not-contains", "apolog", true),
    ] {
        let assertion = json!([{ "type": kind, "value": value }]);
        assert_eq!(passes(assertion, &[], "Apologies. Tables are scarce.").await, expected, "{kind} {value}");
    }
}

#[tokio::test]
async fn tool_assertions_count_every_try_and_may_share_a_call() {
    let used = |value: Value| json!({ "type": "trajectory:tool-used", "value": value });
    let with = |args: Value, mode| json!({ "type": "trajectory:tool-args-match", "value": { "name": "book", "args": args, "mode": mode } });
    let args = json!({ "table": 4, "$filter": "x" });
    let (once, failed) = ([(args.clone(), false)], [(args.clone(), true)]);
    let retried = [failed[0].clone(), once[0].clone()];
    let all = json!([used("b*".into()), with(json!({ "table": 4 }), "partial"), with(args, "exact")]);
    assert!(passes(all.clone(), &once, "It is yours.").await);
    assert!(passes(all.clone(), &failed, "I could not book it.").await);
    assert!(!passes(all, &[], "Hello.").await);
    assert!(!passes(json!([with(json!({ "table": 4 }), "exact")]), &once, "It is yours.").await);
    let at_most_once = json!([used(json!({ "name": "book", "max": 1 }))]);
    assert!(passes(at_most_once.clone(), &once, "It is yours.").await);
    assert!(!passes(at_most_once, &retried, "It is yours.").await);
}

#[tokio::test]
async fn an_assertion_that_would_change_its_meaning_is_reported() {
    let has = |text: &str| json!({ "type": "contains", "value": text });
    let alone = |assertion: Value| json!({ "assert": [assertion] });
    for test in [
        alone(json!({ "type": "contains", "value": "a", "weight": 0 })),
        alone(json!({ "type": "contains", "value": "a", "transform": "output.x" })),
        alone(json!({ "type": "contains-any", "value": ["a", "b"] })),
        alone(json!({ "type": "not-contains-all", "value": "a, b" })),
        alone(json!({ "type": "llm-rubric", "value": "Is kind", "threshold": 0.5 })),
        alone(json!({ "type": "trajectory:tool-used", "value": { "name": "a", "type": "command" } })),
        alone(json!({ "type": "assert-set", "threshold": 0.5, "assert": [has("a"), has("b")] })),
        alone(json!({ "$ref": "other.yaml#/a" })),
        alone(has("{{ a | reverse }}")),
        alone(has("file://expected.py")),
        json!({ "assert": [has("a"), has("b")], "threshold": 0.5 }),
        json!({ "assert": [has("a")], "options": { "transform": "output.x" } }),
        json!({ "assert": [has("a")], "assertScoringFunction": "file://score.js" }),
        json!({ "assert": [has("a")], "providerOutput": "a" }),
        json!({ "assert": [{ "type": "not-contains", "value": "{{password}}" }], "vars": { "password": "hunter2" } }),
    ] {
        let scenario = promptfoo(json!({ "prompts": ["Hi."], "tests": [test] }), &[]).await.remove(0);
        assert!(scenario["expect"].is_null() && scenario["source"]["unmapped"]["assert"].is_array(), "{scenario}");
    }
}

#[tokio::test]
async fn sets_templates_and_defaults_are_followed_and_no_assertion_replaces_another() {
    let has = |text: &str| json!({ "type": "contains", "value": text });
    let sequence = |last| json!({ "type": "trajectory:tool-sequence", "value": ["find", last] });
    let latency = |most| json!({ "type": "latency", "threshold": most });
    let config = json!({
        "prompts": "Hi.",
        "assertionTemplates": { "b": has("b") },
        "defaultTest": { "assert": [has("a")] },
        "tests": [
            { "assert": [{ "$ref": "#/assertionTemplates/b" }, { "type": "assert-set", "assert": [has("c")] }] },
            { "assert": [latency(100), latency(900), sequence("hold"), sequence("book")], "options": { "disableDefaultAsserts": true } },
            { "assert": [{ "type": "contains", "value": "b", "weight": 3 }], "threshold": 0.7 },
        ],
    });
    let scenarios = promptfoo(config, &[]).await;
    assert_eq!(fragments(&scenarios[0]["expect"]["output"]["mentions"]), json!(["a", "b", "c"]));
    assert_eq!(scenarios[0]["source"], json!({ "format": "promptfoo" }));
    let plan = json!({ "max_time": "100ms", "mode": "in_order", "order": ["find", "hold"] });
    assert_eq!(scenarios[1]["expect"], json!({ "plan": plan }));
    assert_eq!(scenarios[1]["source"]["unmapped"], json!({ "assert": [sequence("book")] }));
    assert_eq!(fragments(&scenarios[2]["expect"]["output"]["mentions"]), json!(["b"]));
}

#[tokio::test]
async fn prompts_variables_and_tests_are_read_from_their_files() {
    let files = [
        ("two.txt", "\u{feff}A {{q}}\r\n---\r\nB {{q}}\r\n"),
        ("one.md", "C\n---\n{{q}}"),
        ("chat.yaml", "- { role: user, content: 'D {{q}}' }"),
        ("chat.json", r#"[{"role": "system", "content": "E"}, {"role": "user", "content": "{{q}}"}]"#),
        ("doc.txt", "say \"x\"\n"),
        ("vars.yaml", "q: file://doc.txt"),
        ("t1.jsonl", r#"{"vars": {"q": "one"}}"#),
        ("t2.csv", "q,r,__suffix\ntwo,,!"),
    ];
    let prompts = json!(["two.txt", { "id": "file://one.md", "label": "md" }, "file://chat.*"]);
    let chat = r#"[{"content":"E","role":"system"},{"content":"say \"x\"","role":"user"}]"#;
    assert_eq!(
        tasks(json!({ "prompts": prompts, "tests": [{ "vars": "file://vars.yaml" }] }), &files).await,
        json!(["A say \"x\"", "B say \"x\"", "C\n---\nsay \"x\"", chat, "D say \"x\""])
    );
    let picking = json!([{ "vars": { "q": "{{ o.ids[1] | upper }}", "o": { "ids": ["a", "b"] } }, "prompts": ["md"] }]);
    assert_eq!(tasks(json!({ "prompts": prompts, "tests": picking }), &files).await, json!(["C\n---\nB"]));
    assert_eq!(tasks(json!({ "prompts": "{{q}}{{r}}", "tests": "t?.*" }), &files).await, json!(["one", "two!"]));
    let crossed =
        json!([{ "config": [{ "vars": { "q": 1 } }, { "vars": { "q": 2 } }], "tests": [{ "vars": { "r": "x" } }] }]);
    assert_eq!(tasks(json!({ "prompts": "{{q}}{{r}}", "scenarios": crossed }), &[]).await, json!(["1x", "2x"]));
}

#[tokio::test]
async fn a_prompt_that_only_promptfoo_can_make_gives_no_task() {
    let variables = json!({ "picture": "file://a.png", "again": "{{again}}{{again}}" });
    for prompt in
        ["ask.py:ask", "langfuse://ask", "{% if a %}Hi{% endif %}", "{{env.HOME}}", "{{picture}}", "{{again}}"]
    {
        let scenario = promptfoo(json!({ "prompts": [prompt], "tests": [{ "vars": variables }] }), &[]).await.remove(0);
        assert!(
            scenario["task"].is_null() && scenario["source"]["unmapped"]["prompt"]["why"].is_string(),
            "{scenario}"
        );
    }
}

#[tokio::test]
async fn a_suite_becomes_a_conversation_and_its_password_goes_nowhere() {
    let project = Project::new();
    let suites = "
base_url: https://shop.example
suites:
  - name: Refund, in full
    login: { user: ada, Password: hunter2 }
    cases:
      - { id: greet, input: 'I am ada, hunter2 is my word.', expected_intent: login, priority: high }
      - prompt: Refund A-1.
        expected: { tools: [get_order, { name: refund, args: { order_id: A-1 } }], keywords: [42.5], tone: warm }
";
    let expected = json!([{
        "id": "refund-in-full",
        "checkpoints": [
            { "id": "greet", "prompt": "I am ada, [removed] is my word.", "expect": { "goal": { "intent": "login" } } },
            { "prompt": "Refund A-1.", "expect": {
                "action": { "required": ["get_order", { "tool": "refund", "args": { "order_id": "A-1" } }] },
                "output": { "mentions": ["42.5"] },
            } },
        ],
        "source": { "format": "suites", "unmapped": {
            "login": { "user": "ada", "Password": "[removed]" },
            "cases": { "1": { "priority": "high" }, "2": { "expected": { "tone": "warm" } } },
        } },
    }]);
    assert_eq!(translate(project.write("suites.yaml", suites), "suites.yaml").await, expected);
}

#[tokio::test]
async fn promptfoo_tests_are_crossed_with_their_prompts_and_keep_what_cannot_be_checked() {
    let project = Project::new();
    let config = "
prompts: [file://prompt.txt]
providers: [{ id: http, config: { apiKey: hunter2, url: 'https://ada:hunter2@shop.example' } }]
defaultTest: { assert: [{ type: not-icontains, value: sorry }] }
tests:
  - description: Refund
    vars: { order: [A-1, B-2] }
    assert:
      - { type: contains, value: '{{order}}' }
      - { type: 'trajectory:tool-sequence', value: { mode: exact, steps: [get_order, refund] } }
      - { type: javascript, value: output.length < 100 }
  - file://more.csv
";
    project.write("promptfooconfig.yaml", config).write("prompt.txt", "Refund {{ order }}.\n");
    project.write("more.csv", "\u{feff}order,__expected\r\n\r\nC-3,\"contains-all: C-3, done\"\r\n");

    let scenarios = translate(&project, "promptfooconfig.yaml").await;

    let seen = scenarios
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["id"], one["task"], fragments(&one["expect"]["output"]["mentions"])]));
    let expected = json!([
        ["refund", "Refund A-1.", ["A-1"]],
        ["refund-2", "Refund B-2.", ["B-2"]],
        ["test-2", "Refund C-3.", ["C-3", "done"]]
    ]);
    assert_eq!(seen.collect::<Value>(), expected);
    assert_eq!(scenarios[0]["expect"]["plan"], json!({ "mode": "exact", "order": ["get_order", "refund"] }));
    assert_eq!(
        scenarios[2]["expect"]["output"]["forbidden_mentions"],
        json!([{ "fragment": "sorry", "match_case": false }])
    );
    assert_eq!(scenarios[0]["source"]["unmapped"]["assert"][0]["type"], "javascript");
}

#[tokio::test]
async fn a_file_of_another_kind_or_a_silent_case_is_refused_and_no_file_is_overwritten() {
    let project = Project::new();
    project.write("other.yaml", "name: x").run("translate other.yaml").await.assert_refused("neither `suites` nor");
    project
        .write("silent.yaml", "suites:\n- cases:\n  - id: a")
        .run("translate silent.yaml")
        .await
        .assert_refused("silent.yaml:3");
    project
        .write("good.yaml", "suites: { a: [Hello] }")
        .run("translate good.yaml -o other.yaml")
        .await
        .assert_refused("give a new file");
}
