//! Trust records. `tests/trace/run` holds them against the official verifier too.

use std::fs;

use aws_lc_rs::digest::{SHA256, digest};
use seamline_checks::trace::{sha256, signed_bytes};
use serde_json::{Value, json};

use crate::checks::evidence::imported;
use crate::checks::{cases, items, table};
use crate::mesh::rig::{Project, text};

/// The codes that keep `record` from passing.
async fn blockers(project: &Project, record: &str, flags: &str) -> Vec<String> {
    let ran = project
        .write("r.json", record)
        .run(&format!("trace verify r.json --max-age 999999999 --format json {flags}"))
        .await;
    let codes: Vec<_> = items(&ran.json()["findings"])
        .iter()
        .filter(|one| one["blocks"] == true)
        .map(|one| text(&one["code"]).to_owned())
        .collect();
    assert_eq!(ran.code, i32::from(!codes.is_empty()));
    codes
}

#[tokio::test]
async fn findings_are_the_suites_but_for_what_it_lets_through() {
    let project = Project::new();
    assert_eq!(signed_bytes(&cases("trace")[0]["record"]), text(&table("trace")["minimal_signed_bytes"]).as_bytes());
    for case in cases("trace") {
        let mut flags = format!("--level {} --max-age 999999999 --format json", case["level"]);
        flags.extend(case.get("expected_nonce").map(|nonce| format!(" --nonce {nonce}")));
        if let Some(receipt) = case.get("receipt") {
            project.write("receipt.json", &receipt.to_string());
            flags += " --receipt receipt.json";
        }
        let ran =
            project.write("r.json", &case["record"].to_string()).run(&format!("trace verify r.json {flags}")).await;
        let (name, mut expected) = (text(&case["name"]), case["findings"].clone());
        match name {
            "unsigned" => expected["TR-SIG-005"] = "fail".into(),
            "self_declared_hardware" => expected["TR-RTE-001"] = "unverified".into(),
            _ => {}
        }
        let found = ran.json();
        let theirs = items(&found["findings"]).iter().filter(|one| text(&one["code"]).starts_with("TR-"));
        assert_eq!(
            theirs.map(|one| (text(&one["code"]), one["status"].clone())).collect::<Value>(),
            expected,
            "{name}"
        );
        assert_eq!(ran.code == 0, ["minimal", "with_optional_blocks"].contains(&name), "{name}");
    }
}

#[tokio::test]
async fn an_exported_record_passes_until_anything_in_it_is_edited() {
    let project = imported(&[("look", json!({ "id": 1 }), json!("ok"))]).await;
    let exported = project.run("trace export evidence --episode e --nonce n1").await;
    assert!(blockers(&project, &exported.stdout, "--against evidence --nonce n1").await.is_empty());
    assert_eq!(blockers(&project, &exported.stdout, "--nonce n2").await, ["TR-RTE-004"]);
    assert_eq!(blockers(&project, &exported.stdout, &format!("--key {}", "ab".repeat(32))).await, ["SL-SIG-001"]);
    assert_eq!(
        blockers(&project, &exported.stdout.replacen('{', r#"{"data_class": "public","#, 1), "").await,
        ["SL-ENV-001"]
    );
    for (place, value) in
        [("/data_class", json!("public")), ("/tool_transcript/call_count", json!(0)), ("/references/0/id", json!("f"))]
    {
        let mut edited = exported.json();
        *edited.pointer_mut(place).unwrap() = value;
        assert_eq!(blockers(&project, &edited.to_string(), "").await, ["TR-SIG-005"]);
    }
    let other = imported(&[("look", json!({ "id": 2 }), json!("ok"))]).await;
    assert_eq!(blockers(&other, &exported.stdout, "--against evidence").await, ["SL-TXN-001"]);
    project
        .run(&format!("trace export {}", other.path("evidence").display()))
        .await
        .assert_refused("cannot be vouched for");
    project.run("trace export evidence --subject me").await.assert_refused("spiffe://");
}

#[tokio::test]
async fn a_receipt_proves_one_place_in_a_tree() {
    let (project, record) = (Project::new(), cases("trace")[0]["record"].to_string());
    let hash = |parts: &[&[u8]]| digest(&SHA256, &parts.concat()).as_ref().to_vec();
    let (leaf, others) = (hash(&[&[0], record.as_bytes()]), [7; 32]);
    let [path, root] =
        [others.to_vec(), hash(&[&[1], &others, &leaf])].map(|node| format!("sha256:{}", hex::encode(node)));
    for (index, count, is_proof) in [(4, 5, true), (1, 2, true), (0, 2, false), (3, 5, false), (5, 5, false)] {
        project.write(
            "receipt.json",
            &json!({ "leaf_index": index, "leaf_count": count, "audit_path": [path], "merkle_root": root }).to_string(),
        );
        assert_eq!(
            blockers(&project, &record, "--receipt receipt.json").await.is_empty(),
            is_proof,
            "{index} of {count}"
        );
    }
}

#[tokio::test]
async fn a_policy_is_held_against_its_digest() {
    let (project, mut record) = (Project::new(), cases("trace")[0]["record"].clone());
    record["policy"] = json!({ "policy_uri": "https://example.com/p", "bundle_hash": sha256(b"rules"), "enforcement_mode": "declared" });
    project.write("resolutions.json", r#"{"https://example.com/p": "p.txt"}"#);
    for (content, fails) in [("rules", false), ("other rules", true)] {
        let codes = blockers(project.write("p.txt", content), &record.to_string(), "--policy-dir .").await;
        assert_eq!(codes.contains(&"TR-POL-003".into()), fails);
    }
}

#[tokio::test]
async fn a_report_keeps_a_records_text_as_text() {
    let (project, mut record) = (Project::new(), cases("trace")[0]["record"].clone());
    let report = "trace report r.json --max-age 999999999 --html r.html --badge r.svg --json out.json";
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    assert_eq!(project.write("r.json", &record.to_string()).run(report).await.code, 0);
    assert!(read("r.svg").contains("Level 0") && read("out.json").contains("\"highest_level_passed\": 0"));
    assert_eq!(project.run(&format!("{report} --fail-under 1")).await.code, 1);
    record["<script>"] = 1.into();
    assert_eq!(project.write("r.json", &record.to_string()).run(report).await.code, 1);
    assert!(read("r.html").contains("&lt;script&gt;") && !read("r.html").contains("<script>"));
}
