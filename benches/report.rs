//! The size of a report of 5,000 checkpoints, and how long Chromium takes to show it: `cargo bench --bench report`.
//!
//! Each checkpoint is an episode of its own, with five calls whose ids and amounts are random, so that they do not
//! compress away. One in ten fails. The report also has a comparison of 500 cases, and a gate.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use seamline_evidence::keys::random;
use serde_json::{Value, json};
use tempfile::TempDir;

const EPISODES: usize = 5000;
const SCENARIOS: usize = 500;
const TOOLS: [&str; 5] = ["get_claim", "get_policy", "approve_claim", "pay_claim", "send_letter"];
const MOST_BYTES: u64 = 5_000_000;
const MOST_MILLISECONDS: u64 = 2000;

fn main() -> anyhow::Result<()> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let seamline = |arguments: &str| -> anyhow::Result<()> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamline"));
        command.args(arguments.split(' ')).current_dir(&folder).env("SEAMLINE_CONFIG_DIR", folder.path().join("keys"));
        let output = command.output()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    let scenario = |number| json!({ "id": format!("claim-{number}"), "expect": { "action": { "required": TOOLS } } });
    let catalog = json!({ "scenarios": (0..SCENARIOS).map(scenario).collect::<Vec<_>>() });
    fs::write(folder.path().join("catalog.json"), catalog.to_string())?;
    fs::write(folder.path().join("gate.yaml"), include_str!("../config/gate.yaml"))?;
    fs::write(
        folder.path().join("in.jsonl"),
        (0..EPISODES).map(|n| format!("{}\n", transcript(n))).collect::<String>(),
    )?;
    seamline("import in.jsonl")?;
    seamline("judge evidence --catalog catalog.json --save")?;

    let started = Instant::now();
    seamline("report --baseline latest --policy gate.yaml")?;
    let report = folder.path().join("report.html");
    let bytes = report.metadata()?.len();
    println!("{EPISODES} checkpoints make {:.2} MB, in {:.1} s", bytes as f64 / 1e6, started.elapsed().as_secs_f64());

    let timed =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/run")).arg("--time").arg(report).output()?;
    ensure!(timed.status.success(), "{}", String::from_utf8_lossy(&[timed.stdout, timed.stderr].concat()));
    let times: Vec<u64> = serde_json::from_slice(&timed.stdout)?;
    println!("Chromium shows it in {times:?} ms");
    ensure!(bytes < MOST_BYTES && times[times.len() / 2] < MOST_MILLISECONDS, "that is too large, or too slow");
    Ok(())
}

fn transcript(number: usize) -> Value {
    let (claim, amount) = (format!("CL-{}", hex::encode(random::<4>())), u16::from_be_bytes(random()));
    let mut messages = vec![json!({ "role": "user", "content": format!("Please settle claim {claim}.") })];
    for tool in &TOOLS[..if random::<1>()[0] < 26 { 3 } else { 5 }] {
        let arguments = json!({ "claim_id": claim, "amount": amount }).to_string();
        let result = json!({ "id": claim, "status": "open", "amount": amount, "request": hex::encode(random::<16>()) });
        let call = json!({ "id": "c", "function": { "name": tool, "arguments": arguments } });
        messages.push(json!({ "role": "assistant", "tool_calls": [call] }));
        messages.push(json!({ "role": "tool", "content": result.to_string() }));
    }
    messages.push(json!({ "role": "assistant", "content": format!("I have paid ${amount} on claim {claim}.") }));
    json!({ "id": hex::encode(random::<8>()), "scenario": format!("claim-{}", number % SCENARIOS), "messages": messages })
}
