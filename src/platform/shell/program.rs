//! Runs a program with its arguments as they are, either in this process's terminal or out of sight.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio::signal::unix::{self, SignalKind};
use tokio_util::sync::CancellationToken;

use super::{MAX_OUTPUT, OUTPUT_GRACE, PipedInput, ProcessGroupGuard};

/// How long a program may take to end after it was sent a signal, before it is killed.
const EXIT_GRACE: Duration = Duration::from_secs(5);
/// How a shell reports a command that Ctrl-C ended.
const INTERRUPTED_CODE: i32 = 130;

/// A program that is ready to run. No shell reads its arguments.
pub struct Program<'a> {
    /// Its name or path.
    pub name: &'a OsString,
    /// Its arguments.
    pub args: &'a [OsString],
    /// What is added to its environment.
    pub variables: Vec<(String, String)>,
    /// What it reads.
    pub input: Input<'a>,
    /// Where it writes.
    pub output: Output,
}

/// A program's standard input.
pub enum Input<'a> {
    /// This process's own.
    Inherited,
    /// This text.
    Text(String),
    /// All that is piped to this process, from the start.
    Piped(&'a PipedInput),
}

/// A program's standard output and standard error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// They are this process's own.
    Inherited,
    /// The same, except that standard output passes through a pipe, and a copy is kept.
    Copied,
    /// Both are kept, and neither is shown.
    Hidden,
}

/// A program that has ended.
pub struct Ended {
    /// How it ended.
    pub status: ExitStatus,
    /// As much of its standard output as was kept, up to [`MAX_OUTPUT`].
    pub output: String,
    /// The same for its standard error.
    pub errors: String,
    /// Ctrl-C or SIGTERM came while it ran.
    pub was_interrupted: bool,
}

/// Hears Ctrl-C and SIGTERM while a program runs.
struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Program<'_> {
    /// Runs the program to its end. Dropping the future kills it.
    pub async fn run(self) -> io::Result<Ended> {
        let has_terminal = io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
        // Only the terminal's own process group may read from it, and hears its Ctrl-C.
        let shares_terminal = has_terminal && self.output != Output::Hidden;
        let signals = Signals::listen()?;
        let mut child = self.command(shares_terminal).spawn()?;
        let mut group = if shares_terminal { ProcessGroupGuard(None) } else { ProcessGroupGuard::of(&child) };
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());

        let is_over = CancellationToken::new();
        let exit = async {
            let exit = signals.wait_for(&mut child, shares_terminal).await;
            let is_over = is_over.clone();
            tokio::spawn(async move {
                tokio::time::sleep(OUTPUT_GRACE).await;
                is_over.cancel();
            });
            exit
        };
        let mut finished = std::pin::pin!(async {
            tokio::join!(exit, keep(stdout, self.output == Output::Copied, &is_over), keep(stderr, false, &is_over))
        });
        let (exit, output, errors) = tokio::select! {
            finished = &mut finished => finished,
            () = feed(&self.input, stdin) => finished.await,
        };
        let (status, was_interrupted) = exit?;
        // The program has ended by itself, so whatever it left in the background may go on.
        group.spare();
        Ok(Ended { status, output, errors, was_interrupted })
    }

    fn command(&self, shares_terminal: bool) -> Command {
        let mut command = Command::new(self.name);
        command.args(self.args).kill_on_drop(true);
        crate::withhold_secrets(command.as_std_mut());
        command.envs(self.variables.iter().cloned());
        if !shares_terminal {
            command.process_group(0);
        }
        if !matches!(self.input, Input::Inherited) {
            command.stdin(Stdio::piped());
        }
        if self.output != Output::Inherited {
            command.stdout(Stdio::piped());
        }
        if self.output == Output::Hidden {
            command.stderr(Stdio::piped());
        }
        command
    }
}

impl Signals {
    fn listen() -> io::Result<Self> {
        Ok(Self {
            interrupt: unix::signal(SignalKind::interrupt())?,
            terminate: unix::signal(SignalKind::terminate())?,
        })
    }

    /// Waits for `child`, and passes on the signals that it has not heard itself. Returns whether any came.
    async fn wait_for(mut self, child: &mut Child, shares_terminal: bool) -> io::Result<(ExitStatus, bool)> {
        let mut was_interrupted = false;
        let signal = loop {
            tokio::select! {
                biased;
                _ = self.terminate.recv() => break Signal::TERM,
                _ = self.interrupt.recv() => {
                    if !shares_terminal {
                        break Signal::INT;
                    }
                    // The terminal has told the program, which may take Ctrl-C to mean something else than "end".
                    was_interrupted = true;
                }
                status = child.wait() => {
                    let status = status?;
                    let is_by_ctrl_c =
                        status.signal() == Some(Signal::INT.as_raw()) || status.code() == Some(INTERRUPTED_CODE);
                    return Ok((status, was_interrupted || (shares_terminal && is_by_ctrl_c)));
                }
            }
        };
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let send = if shares_terminal { kill_process } else { kill_process_group };
        let _ = send(id, signal);
        if tokio::time::timeout(EXIT_GRACE, child.wait()).await.is_err() {
            let _ = send(id, Signal::KILL);
        }
        Ok((child.wait().await?, true))
    }
}

/// Writes `input` to the program. A failed write is ignored, since a program need not read its input.
async fn feed(input: &Input<'_>, stdin: Option<ChildStdin>) {
    let Some(mut stdin) = stdin else { return };
    let _ = match input {
        Input::Inherited => Ok(()),
        Input::Text(text) => stdin.write_all(text.as_bytes()).await,
        Input::Piped(piped) => piped.copy_to(&mut stdin).await,
    };
}

/// Reads `pipe` until it is closed, or is empty once the program `is_over`. With `echo`, all goes to standard output too.
async fn keep(pipe: Option<impl AsyncRead + Unpin>, echo: bool, is_over: &CancellationToken) -> String {
    let Some(mut pipe) = pipe else { return String::new() };
    let mut stdout = tokio::io::stdout();
    let mut kept = Vec::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        let read = tokio::select! {
            biased;
            read = pipe.read(&mut buffer) => read,
            () = is_over.cancelled() => break,
        };
        let Ok(length @ 1..) = read else { break };
        kept.extend(&buffer[..length.min(MAX_OUTPUT - kept.len())]);
        // A reader that has gone, such as `head`, is no failure of the program's.
        if echo && stdout.write_all(&buffer[..length]).await.is_ok() {
            let _ = stdout.flush().await;
        }
    }
    String::from_utf8_lossy(&kept).into_owned()
}
