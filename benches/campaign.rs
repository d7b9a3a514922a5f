//! What `seamline run` adds to an episode: `cargo bench --bench campaign`.
//!
//! The figure is the whole time of an episode of the claims example, so it has the agent's own work in it too, with a
//! reset, two snapshots of a database and a folder, and the verdict.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::ensure;
use tempfile::TempDir;

const REPEATS: u32 = 500;

fn main() -> anyhow::Result<()> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let seamline = |arguments: &str, place: &str| -> anyhow::Result<Duration> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamline"));
        command.args(arguments.split(' ')).current_dir(folder.path().join(place));
        let started = Instant::now();
        let output = command.env("SEAMLINE_CONFIG_DIR", folder.path().join("keys")).output()?;
        ensure!(
            output.status.success(),
            "seamline {arguments}: {}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        Ok(started.elapsed())
    };
    println!("the demo takes {:.1} s", seamline("demo", "")?.as_secs_f64());
    let run = seamline(&format!("run catalog.yaml --scenario pay-less-excess --repeats {REPEATS}"), "seamline-demo")?;
    println!("an episode takes {:.1} ms, over {REPEATS} that all passed", (run / REPEATS).as_secs_f64() * 1e3);
    Ok(())
}
