//! `seamline translate`.

use serde_json::{Value, json};

use crate::rig::Project;

/// The scenarios, after checking that the YAML form is a valid catalog with no password in it.
async fn translate(project: &Project, file: &str) -> Value {
    let yaml = project.run(&format!("translate {file}")).await;
    assert!(yaml.code == 0 && !yaml.stdout.contains("hunter2"), "{}{}", yaml.stdout, yaml.stderr);
    assert_eq!(project.write("out.yaml", &yaml.stdout).run("validate out.yaml").await.code, 0);
    project.run(&format!("translate {file} --format json")).await.json()["scenarios"].take()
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
        .map(|one| json!([one["id"], one["task"], one["expect"]["output"]["mentions"]]));
    let expected = json!([
        ["refund", "Refund A-1.", ["A-1"]],
        ["refund-2", "Refund B-2.", ["B-2"]],
        ["test-2", "Refund C-3.", ["C-3", "done"]]
    ]);
    assert_eq!(seen.collect::<Value>(), expected);
    assert_eq!(scenarios[0]["expect"]["plan"], json!({ "mode": "exact", "order": ["get_order", "refund"] }));
    assert_eq!(scenarios[2]["expect"]["output"]["forbidden_mentions"], json!(["sorry"]));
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
