//! What users stored in any format must open in every later version. `tests/data/format-*` is never made again.

use serde_json::{Value, json};

use crate::cli::rig::{Desk, Ran};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-");

fn seamline(line: &str) -> Ran {
    let (desk, words) = (Desk::new(), line.split(' ').map(|word| word.replace('@', STORED)));
    Ran::of(
        desk.seamline(&[]).args(words).envs([("SEAMLINE_MASK_KEY", "fixture"), ("SEAMLINE_SIGNING_KEY", "fixture")]),
    )
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn evidence_verifies_and_every_record_is_read() {
    let verified = seamline("log verify @1/evidence --format json");
    let records = each(&verified.json()["streams"], "records");
    assert_eq!((verified.code, records), (0, json!([13, 9, 9, 11, 11, 6, 15])));

    let episodes = seamline("log episodes @1/evidence").out;
    let episodes = episodes.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        episodes.map(|episode| each(&episode["calls"], "tool")).collect::<Value>(),
        json!([["get_member", "get_invoice", "refund_invoice"], ["notify"]])
    );
}

#[test]
fn a_run_opens_and_is_judged_again_as_it_was() {
    let codes = json!([[], ["STATE.DUPLICATE_EFFECT"], []]);
    for line in ["show @1/run --format json", "judge @1/run/evidence --catalog @1/run/catalog.json --format json"] {
        assert_eq!(each(&seamline(line).json()["episodes"], "codes"), codes, "{line}");
    }
    assert_eq!(each(&seamline("defects @1/run --format json").json()["defects"], "code"), codes[1]);
    assert_eq!(seamline("report @1/run").code, 0);
}

#[test]
fn a_model_relays_evidence_and_a_watched_run_open() {
    assert_eq!(seamline("log verify @2/evidence").code, 0);
    let episode: Value = serde_json::from_str(&seamline("log episodes @2/evidence").out).unwrap();
    assert_eq!(each(&episode["calls"], "tool"), json!(["get_order", "refund"]));
    assert_eq!(seamline("judge @2/evidence").code, 0);

    for line in ["show @2/run --format json", "judge @2/run/evidence --catalog @2/run/catalog.json --format json"] {
        assert_eq!(each(&seamline(line).json()["episodes"], "codes"), json!([["STATE.DUPLICATE_EFFECT"]]), "{line}");
    }
    assert_eq!(seamline("report @2/run").code, 0);
}
