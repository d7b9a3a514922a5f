//! MCP over standard input and output: the relay stands in for the server, and runs it as a child.

mod lines;
mod outlet;
mod pipe;
mod replay;

use std::ffi::OsString;
use std::io;
use std::pin::pin;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use seamline_platform::withhold_secrets;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, Stdout};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};
use tokio_util::io::SyncIoBridge;
use tokio_util::sync::CancellationToken;

pub use self::pipe::{InputEnd, Peer, relay};
use crate::Observer;
use crate::replay::Recordings;

/// How long a server has to exit by itself after the client has closed its input.
const EXIT_GRACE: Duration = Duration::from_secs(5);
/// How long it has after a shutdown. This is shorter, since whoever asked for the shutdown will not wait long.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);
/// How long it has after SIGTERM, before it is killed.
const TERMINATE_GRACE: Duration = Duration::from_secs(2);
/// How long to keep reading after the server's exit. A process that it started may hold the pipe for ever.
const OUTPUT_GRACE: Duration = Duration::from_secs(2);

type OwnStdio = Peer<DuplexStream, Stdout>;
type ChildStdio = Peer<ChildStdout, ChildStdin>;

/// Why a server could not be wrapped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command did not start.
    #[error("cannot start `{}`; check that it is installed and on the PATH", program.display())]
    Start {
        /// The program that was asked for.
        program: OsString,
        /// What the operating system said.
        source: io::Error,
    },
    /// The operating system denied a thread, a pipe or the child's status.
    #[error("cannot attend to the server process; check this account's limits on processes and open files")]
    Supervise(#[from] io::Error),
}

/// Runs `command` as the MCP server of this process's standard input and output, and gives its exit status.
///
/// When the input ends or `shutdown` resolves, the server's input is closed; if it stays, it is terminated and
/// then killed. It keeps this process's standard error, and its environment less Seamline's keys and tokens.
/// When this returns, every call that was reported has a result. If `recordings` answer every call, nothing is run.
pub async fn wrap(
    command: Command,
    observer: Arc<dyn Observer>,
    recordings: Option<Arc<dyn Recordings>>,
    cap: usize,
    shutdown: impl Future<Output = ()>,
) -> Result<ExitStatus, Error> {
    if recordings.as_ref().is_some_and(|recordings| recordings.is_offline()) {
        let closing = CancellationToken::new();
        let mut relay = pin!(relay_or_replay(own_stdio()?, None::<ChildStdio>, observer, recordings, cap, &closing));
        tokio::select! {
            _ = &mut relay => {}
            () = shutdown => {
                closing.cancel();
                relay.await;
            }
        }
        return Ok(ExitStatus::default());
    }
    let relay = async |client, server, closing: &CancellationToken| {
        relay_or_replay(client, Some(server), observer, recordings, cap, closing).await;
    };
    run_between(command, relay, shutdown).await
}

/// As [`relay`], with `recordings` in front of the server. If they answer every call, there need be no `server`.
pub async fn relay_or_replay(
    client: Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    server: Option<Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>>,
    observer: Arc<dyn Observer>,
    recordings: Option<Arc<dyn Recordings>>,
    cap: usize,
    closing: &CancellationToken,
) -> InputEnd {
    let Some(recordings) = recordings else {
        let Some(server) = server else { return InputEnd::Closed };
        return relay(client, server, observer, cap, closing).await;
    };
    let (stand_in, serving) = replay::stand_in(server, recordings, cap);
    let serving = async {
        serving.await;
        std::future::pending().await
    };
    tokio::select! {
        end = relay(client, stand_in, observer, cap, closing) => end,
        end = serving => end,
    }
}

/// As [`wrap_through`], where the other process replays the server, so that none is run.
pub async fn pass_through(
    as_client: Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    shutdown: impl Future<Output = ()>,
) -> Result<ExitStatus, Error> {
    let client = own_stdio()?;
    let requests = async {
        pass_on(client.from, as_client.to).await;
        std::future::pending().await
    };
    tokio::select! {
        () = pass_on(as_client.from, client.to) => {}
        () = requests => {}
        () = shutdown => {}
    }
    Ok(ExitStatus::default())
}

/// As [`wrap`], where another process runs the [`relay`].
///
/// That process takes `as_client` for the client and `as_server` for the server. If it goes, so does the server's input.
pub async fn wrap_through(
    command: Command,
    as_client: Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    as_server: Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    shutdown: impl Future<Output = ()>,
) -> Result<ExitStatus, Error> {
    let detour = async |client: OwnStdio, server: ChildStdio, closing: &CancellationToken| {
        let _cancel_on_return = closing.drop_guard_ref();
        let requests = async {
            let to_server = async {
                pass_on(as_server.from, server.to).await;
                closing.cancel();
            };
            tokio::join!(pass_on(client.from, as_client.to), to_server)
        };
        let everything_else = async {
            tokio::join!(closing.run_until_cancelled(requests), pass_on(server.from, as_server.to));
            std::future::pending().await
        };
        tokio::select! {
            () = pass_on(as_client.from, client.to) => {}
            () = everything_else => {}
        }
    };
    run_between(command, detour, shutdown).await
}

/// Copies until either end closes, and then drops both. The relay learns of a failure as the end of a stream.
async fn pass_on(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) {
    let _ = tokio::io::copy(&mut from, &mut to).await;
}

/// Starts the server, and has `relay` carry the traffic between it and the client until both are done.
async fn run_between(
    command: Command,
    relay: impl AsyncFnOnce(OwnStdio, ChildStdio, &CancellationToken),
    shutdown: impl Future<Output = ()>,
) -> Result<ExitStatus, Error> {
    let mut child = start(command)?;
    let (Some(from), Some(to)) = (child.stdout.take(), child.stdin.take()) else {
        return Err(io::Error::from(io::ErrorKind::BrokenPipe).into());
    };
    let client = own_stdio()?;
    let closing = CancellationToken::new();
    let mut relay = pin!(relay(client, Peer { from, to }, &closing));
    let mut exit = pin!(supervise(&mut child, &closing, shutdown));
    let status = tokio::select! {
        () = &mut relay => exit.await,
        status = &mut exit => {
            let _ = timeout(OUTPUT_GRACE, relay).await;
            status
        }
    };
    Ok(status?)
}

fn start(mut command: Command) -> Result<Child, Error> {
    withhold_secrets(&mut command);
    let program = command.get_program().to_owned();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit());
    tokio::process::Command::from(command).kill_on_drop(true).spawn().map_err(|source| Error::Start { program, source })
}

fn own_stdio() -> io::Result<OwnStdio> {
    Ok(Peer { from: standard_input()?, to: tokio::io::stdout() })
}

/// This process's standard input, read by a thread of its own.
///
/// A read of standard input cannot be interrupted, so tokio's reader would hold up the runtime's shutdown. This thread
/// is simply left behind.
fn standard_input() -> io::Result<DuplexStream> {
    let (reader, writer) = tokio::io::duplex(64 * 1024);
    let mut writer = SyncIoBridge::new(writer);
    std::thread::Builder::new().name("stdin".to_owned()).spawn(move || io::copy(&mut io::stdin(), &mut writer))?;
    Ok(reader)
}

/// Waits for the server to exit. If it lingers after its input is closed, terminates it and then kills it.
async fn supervise(
    child: &mut Child,
    closing: &CancellationToken,
    shutdown: impl Future<Output = ()>,
) -> io::Result<ExitStatus> {
    tokio::select! {
        status = child.wait() => return status,
        () = async { closing.cancelled().await; sleep(EXIT_GRACE).await } => {}
        () = async { shutdown.await; closing.cancel(); sleep(SHUTDOWN_GRACE).await } => {}
    }
    terminate(child);
    if timeout(TERMINATE_GRACE, child.wait()).await.is_err() {
        child.start_kill()?;
    }
    child.wait().await
}

#[cfg(unix)]
fn terminate(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        // If this fails, the kill that follows still ends it.
        let _ = kill_process(pid, Signal::TERM);
    }
}

#[cfg(not(unix))]
fn terminate(_: &Child) {}
