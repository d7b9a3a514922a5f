//! Runs a long-lived command, such as a server under test, until Seamline no longer needs it.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout};

use super::{Error, Excerpt, ProcessGroupGuard, Shell};

/// Shell code that goes before the user's script. It leaves a background job that kills the process group once standard
/// input closes. That happens however Seamline ends, even by `kill -9`.
const LIFELINE: &str = "exec 3<&0 </dev/null 2>&1; { cat <&3; kill -9 0; } >/dev/null 2>&1 & exec 3<&-\n";
/// Old output is dropped this many bytes at a time, once twice as much has gathered.
const KEPT: usize = 16 << 10;

/// A running command. Dropping it kills the command and all that it started, in the background or not.
pub struct Service {
    child: Child,
    output: Arc<Mutex<Vec<u8>>>,
    excerpt: Excerpt,
    _lifeline: Option<ChildStdin>,
    _group: ProcessGroupGuard,
}

impl Shell {
    /// Starts the command, with no time limit.
    pub fn serve(mut self) -> io::Result<Service> {
        let mut child = self.command.arg(format!("{LIFELINE}{}", self.script)).spawn()?;
        let output = Arc::<Mutex<Vec<u8>>>::default();
        if let Some(stdout) = child.stdout.take() {
            tokio::spawn(keep_latest_output(stdout, output.clone()));
        }
        Ok(Service {
            _lifeline: child.stdin.take(),
            _group: ProcessGroupGuard::of(&child),
            child,
            output,
            excerpt: self.excerpt,
        })
    }
}

impl Service {
    /// Resolves if the command fails. One that exits with 0 may have left its servers in the background.
    pub async fn failure(&mut self) -> Error {
        match self.child.wait().await {
            Ok(status) if status.success() => std::future::pending().await,
            Ok(status) => {
                tokio::time::sleep(super::OUTPUT_GRACE).await;
                Error::Failed(status, self.last_words())
            }
            Err(error) => error.into(),
        }
    }

    /// An excerpt of the end of the command's output so far.
    pub fn last_words(&self) -> String {
        (self.excerpt)(String::from_utf8_lossy(&self.output.lock()).trim())
    }
}

async fn keep_latest_output(mut stdout: ChildStdout, output: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = stdout.read(&mut buffer).await {
        let mut output = output.lock();
        output.extend_from_slice(&buffer[..length]);
        if output.len() > 2 * KEPT {
            // The cut is at white space, since the masker may not recognise half of a secret.
            let cut = match output[KEPT..].iter().position(u8::is_ascii_whitespace) {
                Some(space) => KEPT + space,
                None => output.len(),
            };
            output.drain(..cut);
        }
    }
}
