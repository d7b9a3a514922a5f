//! A command that serves for as long as it is needed.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin};

use super::{Error, Excerpt, Group, Shell};

/// Kills the process group once its standard input closes, which it does however Seamline ends, `kill -9` included.
const LIFELINE: &str = "exec 3<&0 </dev/null 2>&1; { cat <&3; kill -9 0; } >/dev/null 2>&1 & exec 3<&-\n";
/// How much of its latest output is kept, in bytes.
const KEPT: usize = 16 << 10;

/// Dropping it kills the command and all that it started, in the background or not.
pub struct Service {
    child: Child,
    said: Arc<Mutex<Vec<u8>>>,
    excerpt: Excerpt,
    _lifeline: Option<ChildStdin>,
    _group: Group,
}

impl Shell {
    /// Starts the command, with no time limit.
    pub fn serve(mut self) -> io::Result<Service> {
        let mut child = self.command.arg(format!("{LIFELINE}{}", self.script)).spawn()?;
        let (said, stdout) = (Arc::<Mutex<Vec<u8>>>::default(), child.stdout.take());
        let kept = said.clone();
        tokio::spawn(async move {
            let (mut stdout, mut buffer) = (stdout?, [0; 4096]);
            while let Ok(length @ 1..) = stdout.read(&mut buffer).await {
                keep(&mut kept.lock(), &buffer[..length]);
            }
            Some(())
        });
        Ok(Service { _lifeline: child.stdin.take(), _group: Group::of(&child), child, said, excerpt: self.excerpt })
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

    /// The end of its output so far.
    pub fn last_words(&self) -> String {
        (self.excerpt)(String::from_utf8_lossy(&self.said.lock()).trim())
    }
}

fn keep(said: &mut Vec<u8>, more: &[u8]) {
    said.extend_from_slice(more);
    if said.len() > 2 * KEPT {
        let space = said[KEPT..].iter().position(u8::is_ascii_whitespace);
        said.drain(..space.map_or(said.len(), |space| KEPT + space));
    }
}
