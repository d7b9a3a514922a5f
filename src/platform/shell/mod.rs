//! Runs the shell commands in users' files: within a time limit, and without Seamline's secrets.

mod piped;
mod program;
mod service;

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

pub use self::piped::{MAX_PIPED, PipedInput};
pub use self::program::{Ended, Input, Output, Program};
pub use self::service::Service;

/// How much of a command's output is kept.
pub const MAX_OUTPUT: usize = 16 << 20;
/// How long to go on reading after the command's exit. A server that it started may hold the pipes for ever.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

/// A command that is ready to run. Data reaches it by its environment and standard input, never in its text.
pub struct Shell {
    command: Command,
    script: String,
    input: String,
    limit: Duration,
    excerpt: Excerpt,
}

/// Picks the part of a command's output that an error quotes.
pub type Excerpt = fn(&str) -> String;

/// Why a command gave no output.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The shell could not be started or waited for.
    #[error("the command could not be run: {0}")]
    Io(#[from] io::Error),
    /// The command was killed after this time limit.
    #[error("the command did not finish within {0:?}")]
    Timeout(Duration),
    /// The command exited with a failure. The text is an excerpt of its output.
    #[error("the command ended with {0}: {1}")]
    Failed(ExitStatus, String),
}

/// Kills a command's process group when it is dropped, and so all that the command started.
struct ProcessGroupGuard(Option<Pid>);

impl Shell {
    /// `script`, to be run in `folder`. In it, `$SEAMLINE` is this program.
    pub fn new(script: &str, folder: &Path, limit: Duration, excerpt: Excerpt) -> Self {
        let mut command = Command::new("sh");
        command.arg("-c").current_dir(folder).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        crate::withhold_secrets(command.as_std_mut());
        if let Ok(program) = std::env::current_exe() {
            command.env("SEAMLINE", program);
        }
        Self { command, script: script.to_owned(), input: String::new(), limit, excerpt }
    }

    /// Adds a variable to the command's environment.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets the text that the command gets on its standard input.
    pub fn input(self, input: String) -> Self {
        Self { input, ..self }
    }

    /// Runs the command, and gives its standard output if it exits with 0.
    pub async fn run(mut self) -> Result<String, Error> {
        let mut child = self.command.arg(&self.script).spawn()?;
        let mut group = ProcessGroupGuard::of(&child);
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let mut output = Vec::new();
        let mut errors = Vec::new();
        let status = {
            // A failed write is ignored, since a command need not read its input.
            let feed = async { stdin?.write_all(self.input.as_bytes()).await.ok() };
            let mut pipes = std::pin::pin!(async {
                tokio::join!(feed, read_capped(stdout, &mut output), read_capped(stderr, &mut errors))
            });
            let exit = async {
                tokio::select! {
                    _ = &mut pipes => child.wait().await,
                    status = child.wait() => {
                        let _ = tokio::time::timeout(OUTPUT_GRACE, pipes).await;
                        status
                    }
                }
            };
            tokio::time::timeout(self.limit, exit).await.map_err(|_| Error::Timeout(self.limit))??
        };
        // The command finished in time, so whatever it left in the background may go on.
        group.spare();
        if !status.success() {
            let said = String::from_utf8_lossy(if errors.trim_ascii().is_empty() { &output } else { &errors });
            return Err(Error::Failed(status, (self.excerpt)(said.trim())));
        }
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

impl Error {
    /// Whether the command is missing or cannot be run, which says nothing of what it was to do.
    pub fn never_ran(&self) -> bool {
        match self {
            Self::Failed(status, _) => matches!(status.code(), Some(126 | 127)),
            Self::Io(_) => true,
            Self::Timeout(_) => false,
        }
    }
}

/// Keeps the first [`MAX_OUTPUT`] bytes of `pipe`. It reads and discards the rest, so that the command never blocks.
async fn read_capped(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> io::Result<u64> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    (&mut pipe).take(MAX_OUTPUT as u64).read_to_end(kept).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await
}

impl ProcessGroupGuard {
    fn of(leader: &Child) -> Self {
        Self(leader.id().and_then(|id| Pid::from_raw(id.cast_signed())))
    }

    fn spare(&mut self) {
        self.0 = None;
    }
}

impl Drop for ProcessGroupGuard {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Shell {
        Shell::new(script, Path::new("."), Duration::from_secs(20), str::to_owned)
    }

    #[tokio::test]
    async fn data_reaches_a_command_as_text() {
        let output = shell(r#"cat; printf %s "$WORD""#).env("WORD", "$(exit 1)").input("a; ".into()).run().await;
        assert_eq!(output.unwrap(), "a; $(exit 1)");
    }

    #[tokio::test]
    async fn a_command_that_overruns_is_stopped() {
        let overrun = Shell::new("sleep 30", Path::new("."), Duration::from_millis(50), str::to_owned).run().await;
        assert!(matches!(overrun, Err(Error::Timeout(_))));
    }
}
