//! Ctrl-C and SIGTERM.

use std::io;

use rustix::process::Signal;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Listens for Ctrl-C and SIGTERM from now on, and resolves at the first.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    // With a handler, a write past `ulimit -f` fails as on a full disk, instead of killing the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// The same for a command that has no runtime, and looks at the token as it works.
pub fn interruption_flag() -> io::Result<CancellationToken> {
    let (runtime, flag) = (Builder::new_current_thread().enable_all().build()?, CancellationToken::new());
    let (interrupted, raised) = (runtime.block_on(async { interruption() })?, flag.clone());
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(interrupted);
        raised.cancel();
    })?;
    Ok(flag)
}
