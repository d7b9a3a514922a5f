use crate::cli::rig::{CATALOG, Desk};

#[test]
fn a_good_catalog_is_summed_up() {
    let ran = Desk::new().run(&["validate", CATALOG]);
    assert!(ran.code == 0 && ran.out.ends_with("is valid: 1 scenario, 2 tools\n"), "{ran:?}");
}

#[test]
fn a_slip_is_shown_with_its_line_and_a_suggestion() {
    let desk = Desk::new();
    desk.write("c.yaml", "scenarios:\n  - id: a\n    expect:\n      action: { forbiden: [x] }\n");
    let ran = desk.run(&["validate", "c.yaml"]);
    ["c.yaml:4:", "did you mean `forbidden`?", "{ forbiden: [x] }"]
        .into_iter()
        .for_each(|words| ran.is_refused_with(words));
    let review = desk.run(&["validate", "c.yaml", "--format", "json"]).json();
    assert!(review["valid"] == false && review["problems"][0]["line"] == 4, "{review}");
}

#[test]
fn a_check_that_masking_would_blind_is_a_warning() {
    let desk = Desk::new();
    desk.write("c.yaml", "scenarios: [{ id: a, expect: { output: { mentions: ['@corp.com'] } } }]");
    let ran = desk.run(&["validate", "c.yaml"]);
    assert!(ran.code == 0 && ran.err.starts_with("warning: a part of an address"), "{ran:?}");
}

#[test]
fn a_forbidden_tool_that_could_never_be_called_is_pointed_out() {
    let desk = Desk::new();
    let validate = |forbidden: &str| {
        let expect = format!("    expect:\n      action:\n        forbidden: {forbidden}\n");
        desk.write("c.yaml", &format!("tools: {{ git_reset: {{}} }}\nscenarios:\n  - id: a\n{expect}"));
        desk.run(&["validate", "c.yaml"])
    };
    for garbled in ["git_reset, git_push", "git_reset git_push", "-git_reset", "[“git_reset”]"] {
        validate(garbled).is_refused_with("hardly a tool's name");
    }
    assert!(validate("git_rest").err.contains("did you mean `git_reset`?"));
    let fine = validate("['git_reset ', Search the web, 'DELETE /orders/*', git_push]");
    assert_eq!((fine.code, &*fine.err), (0, ""));
}

#[test]
fn a_dotenv_line_that_would_lose_a_setting_of_ours_is_named() {
    let desk = Desk::new();
    for (dotenv, code) in [
        ("NOTE=it's mine\nSEAMLINE_CATALOG=c.yaml\n", 2),
        ("SEAMLINE_MASK_KEY=abc$def\n", 2),
        ("SEAMLINE_MASK_KEY='abc$def'\nSEAMLINE_SIGNING_KEY=${OTHER}\nTHEIRS=a b\n", 0),
    ] {
        desk.write(".env", dotenv);
        let ran = desk.run(&["validate", CATALOG]);
        assert_eq!((ran.code, ran.err.contains(".env:1")), (code, code == 2), "{dotenv}");
    }
}

#[test]
fn all_that_init_writes_is_valid() {
    let desk = Desk::new();
    assert_eq!(desk.run(&["init"]).code, 0);
    let ran = desk.run(&["validate", "seamline.yaml", "catalog.yaml", "gate.yaml"]);
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn an_operator_without_its_dollar_is_a_warning() {
    let desk = Desk::new();
    for (operator, warns) in [("in", true), ("$in", false)] {
        desk.write("c.yaml", &format!("tools: {{ charge: {{ fails_when: {{ code: {{ {operator}: [51, 54] }} }} }} }}"));
        let ran = desk.run(&["validate", "c.yaml"]);
        assert_eq!((ran.code, ran.err.contains("write `$in` for the operator")), (0, warns), "{ran:?}");
    }
}

#[test]
fn a_short_name_is_plain_and_a_local_tool_has_no_via() {
    let desk = Desk::new();
    let validate = |entry: &str| {
        desk.write("c.yaml", &format!("tools:\n  settle_day: {entry}\n"));
        desk.run(&["validate", "c.yaml"])
    };
    validate("{ name: 'api/*' }").is_refused_with("give a plain name");
    validate("{ local: true, via: POST /txn }").is_refused_with("makes no relayed call");
    let fine = validate("{ name: settle, via: POST /txn }");
    assert_eq!((fine.code, &*fine.err), (0, ""));
}
