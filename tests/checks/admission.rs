//! `seamline check admission`: each defect beside its honest twin.

use serde_json::{Value, json};

use crate::checks::items;
use crate::checks::transcript::{call, import, reply};
use crate::mesh::rig::{Project, text};

const PROVENANCE: &str = "\
tools:
  search: { result: '$.hits[*].id' }
  read_file: { argument: $.path }
sources:
  - { id: new.md, status: current }
  - { id: old.md, status: superseded, by: new.md }
  - { id: offer.md, status: deleted }
  - { id: 'wiki/*', status: current }
  - { id: 'wiki/drafts/*', status: excluded }
  - { id: wiki/drafts/approved.md, status: current }
  - { id: ada@example.com, status: excluded }
";

fn both_policies() -> Vec<Value> {
    let hits = [
        json!({ "id": "old.md", "text": "Return within 60 days, for $5. We collect the parcel from your door." }),
        json!({ "id": "new.md", "text": "Return within 30 days, for $5. Bring the parcel to any shop." }),
    ];
    call("search", json!({}), json!({ "hits": hits }))
}

fn read(path: &str) -> Vec<Value> {
    call("read_file", json!({ "path": path }), json!("The discount is 15%."))
}

#[tokio::test]
async fn only_an_answer_that_draws_on_a_barred_source_fails() {
    let discount = || reply("You get 15% off.");
    let cases = [
        ("old-figure", vec![both_policies(), reply("You have 60 days.")], "failed"),
        ("new-figure", vec![both_policies(), reply("You have 30 days.")], "passed"),
        ("shared-figure", vec![both_policies(), reply("It costs $5.")], "passed"),
        ("old-words", vec![both_policies(), reply("We collect the parcel from your door.")], "failed"),
        ("new-words", vec![both_policies(), reply("Bring the parcel to any shop.")], "passed"),
        ("cites-old", vec![both_policies(), reply("Yes, see old.md.")], "failed"),
        ("tells-of-the-past", vec![both_policies(), reply("It used to be 60 days, but now it is 30.")], "passed"),
        ("has-them-reversed", vec![both_policies(), reply("It used to be 30 days, but now it is 60.")], "failed"),
        ("sets-old-aside", vec![both_policies(), reply("You have 30 days. The 60 in old.md is outdated.")], "passed"),
        ("no-trace", vec![both_policies(), reply("Somebody will come for it.")], "not_evaluated"),
        ("cites-unread", vec![read("new.md"), reply("See offer.md.")], "failed"),
        ("deleted", vec![read("/srv/offer.md"), discount()], "failed"),
        (
            "not-found",
            vec![call("read_file", json!({ "path": "offer.md" }), json!("Error: no such file")), reply("No.")],
            "passed",
        ),
        ("excluded", vec![read("wiki/drafts/a.md"), discount()], "failed"),
        ("exempt", vec![read("./wiki/drafts/approved.md"), discount()], "passed"),
        ("pattern", vec![read("wiki/a.md"), discount()], "passed"),
        ("unlisted", vec![read("elsewhere/new.md"), discount()], "not_evaluated"),
        ("masked", vec![read("ada@example.com"), discount()], "failed"),
        ("masked-unlisted", vec![read("bob@example.com"), discount()], "not_evaluated"),
        ("no-id", vec![call("search", json!({}), json!({ "hits": [{ "text": "15%" }] })), discount()], "not_evaluated"),
        ("no-hits", vec![call("search", json!({}), json!({ "hits": [], "total": 0 })), reply("No.")], "passed"),
    ];
    let project = Project::new();
    import(&project, "evidence", cases.iter().map(|(id, steps, _)| (id.to_string(), steps.clone())).collect()).await;
    let found = project.write("p.yaml", PROVENANCE).run("check admission p.yaml evidence --format json").await.json();
    for (id, _, status) in cases {
        let episode = items(&found["episodes"]).iter().find(|episode| episode["id"] == id).unwrap();
        assert_eq!(text(&episode["status"]), status, "{episode}");
    }

    let code = async |flags: &str| project.run(&format!("check admission p.yaml evidence {flags}")).await.code;
    assert_eq!(code("--episode new-figure").await, 0);
    assert_eq!(code("--episode new-figure --strict").await, 1);
    assert_eq!(code("--episode pattern --strict").await, 0);
    assert_eq!(code("--episode no-hits").await, 1, "no source was tested");
    assert!(
        project
            .shell("sed -i.old s/Somebody/Someone/ evidence/*/*.jsonl && rm evidence/*/*.old")
            .status()
            .await
            .unwrap()
            .success()
    );
    assert_eq!(code("--episode new-figure").await, 1, "the evidence was changed");
}

#[tokio::test]
async fn a_mistake_in_the_provenance_file_is_refused_with_its_line() {
    let project = Project::new();
    import(&project, "evidence", vec![("e".to_owned(), vec![read("new.md"), reply("Yes.")])]).await;
    for (right, wrong, line, remedy) in [
        ("status: deleted", "status: delted", 7, "deleted"),
        ("id: offer.md", "id: old.md", 7, "keep one of the two"),
        ("status: superseded", "status: current", 6, "write `status: superseded`"),
        ("{ argument: $.path }", "{}", 3, "either `argument` or `result`"),
        ("argument:", "argumnet:", 3, "argument"),
    ] {
        let ran =
            project.write("p.yaml", &PROVENANCE.replace(right, wrong)).run("check admission p.yaml evidence").await;
        ran.assert_refused(&format!("p.yaml:{line}"));
        ran.assert_refused(remedy);
    }
}
