//! Tells a command when it is asked to stop, by Ctrl-C or SIGTERM.

use std::io;

use rustix::process::Signal;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Listens for Ctrl-C and SIGTERM from now on, and resolves at the first.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    // With a handler, a write past `ulimit -f` fails as on a full disk, instead of killing the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// A token that is cancelled at the first Ctrl-C or SIGTERM, for a command that has no runtime and checks it as it works.
pub fn interruption_flag() -> io::Result<CancellationToken> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    // The handlers can be installed only from within a runtime.
    let interrupted = runtime.block_on(async { interruption() })?;
    let flag = CancellationToken::new();
    let raised = flag.clone();
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(interrupted);
        raised.cancel();
    })?;
    Ok(flag)
}
