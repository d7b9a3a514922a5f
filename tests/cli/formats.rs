//! What users stored in format 1 must open in every later version. `tests/data/format-1` is never made again.

use serde_json::{Value, json};

use crate::cli::rig::{Desk, Ran};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1");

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
    let verified = seamline("log verify @/evidence --format json");
    let records = each(&verified.json()["streams"], "records");
    assert_eq!((verified.code, records), (0, json!([13, 9, 9, 11, 11, 6, 15])));

    let episodes = seamline("log episodes @/evidence").out;
    let episodes = episodes.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        episodes.map(|episode| each(&episode["calls"], "tool")).collect::<Value>(),
        json!([["get_member", "get_invoice", "refund_invoice"], ["notify"]])
    );
}

#[test]
fn a_run_opens_and_is_judged_again_as_it_was() {
    let codes = json!([[], ["STATE.DUPLICATE_EFFECT"], []]);
    for line in ["show @/run --format json", "judge @/run/evidence --catalog @/run/catalog.json --format json"] {
        assert_eq!(each(&seamline(line).json()["episodes"], "codes"), codes, "{line}");
    }
    assert_eq!(each(&seamline("defects @/run --format json").json()["defects"], "code"), codes[1]);
    assert_eq!(seamline("report @/run").code, 0);
}
