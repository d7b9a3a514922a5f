//! The CPU that the stdio wrapper takes to start. A client starts one for each of its servers, in each session.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use crate::model::median;
use crate::proxy;

const TRIES: usize = 21;
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// Each try has a new evidence folder, and ends when a first message has passed through `cat` and come back.
pub(crate) fn start(folder: &Path, _: u16) -> anyhow::Result<String> {
    let mut millis = Vec::new();
    for number in 0..TRIES {
        let mut wrapper = Command::new(env!("CARGO_BIN_EXE_seamline"));
        wrapper.args(["proxy", "mcp", "--evidence", &format!("stdio-{number}"), "--", "cat"]).current_dir(folder);
        wrapper.env("SEAMLINE_CONFIG_DIR", "keys").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, mut echo) = (wrapper.spawn()?, String::new());
        writeln!(child.stdin.as_ref().context("no pipe")?, "{PING}")?;
        BufReader::new(child.stdout.as_mut().context("no pipe")?).read_line(&mut echo)?;
        ensure!(echo.trim_end() == PING, "the wrapper gave {echo:?}");
        millis.push(proxy::cpu_time(child.id())?.as_secs_f64() * 1e3);
        child.wait()?;
    }
    Ok(format!("{:.1} ms of CPU until its first message is relayed", median(millis)))
}
