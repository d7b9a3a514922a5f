use crate::rig::{CATALOG, Desk};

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
