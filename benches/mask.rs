//! How fast the built-in rules mask: `cargo bench --bench mask`.

use std::hint::black_box;
use std::time::Instant;

use anyhow::ensure;
use seamline_core::record::{Body, Message};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
// The programs get their allocator from this crate.
use seamline_platform as _;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

const MEGABYTES_A_TRY: usize = 100;
const TRIES: usize = 5;
const PROSE: &str = "The parcel was collected from the depot on 2026-03-14, and the customer confirmed that the second \
    item arrived damaged. A refund of 42.50 was approved under the returns policy: no replacement is needed.\n";

fn main() -> anyhow::Result<()> {
    let masker = Masker::new(MaskKey::new("bench"), Rules::default());
    let letter = |n| format!("{}Write to customer.{n}@example.com, or call +1 415 555 0100.\n", PROSE.repeat(20));
    let row = |n| json!({ "id": n, "order_id": format!("A-{n}"), "status": "paid", "total": 42.5, "at": "2026-03-14" });
    let cases = [
        ("prose, with an address and a number in each 4 KB", (0..16).map(letter).collect::<String>().into(), 32),
        ("this project's manual", include_str!("../docs/judge.md").into(), 0),
        ("rows of short JSON values", (0..800).map(row).collect::<Value>(), 0),
    ];
    for (name, content, planted) in cases {
        let content = to_raw_value::<Value>(&content)?;
        let (entry, length) = (Body::Output(Message::new(&content)).into(), content.get().len());
        let masked = masker.mask(&entry);
        ensure!(masked.as_str().matches("[email:").chain(masked.as_str().matches("[phone:")).count() >= planted);

        let rounds = MEGABYTES_A_TRY * 1_000_000 / length;
        let mut seconds = [(); TRIES].map(|()| {
            let started = Instant::now();
            (0..rounds).for_each(|_| drop(black_box(masker.mask(black_box(&entry)))));
            started.elapsed().as_secs_f64()
        });
        seconds.sort_by(f64::total_cmp);
        println!("{:6.0} MB/s  {name}", (rounds * length) as f64 / 1e6 / seconds[TRIES / 2]);
    }
    Ok(())
}
