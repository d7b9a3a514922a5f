//! A client's connection, from the handshake to a graceful close.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http_body_util::Either;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Door, Handler, text};

/// How long a client may take over a request's head, and so also how long an HTTP/1 connection may idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Every open event stream takes one, so hyper's default of 200 is too few.
const HTTP2_STREAMS: u32 = 4096;

pub(super) async fn serve(socket: TcpStream, door: Arc<Door>, handler: Arc<impl Handler>) {
    // Without it a reply is only slower.
    let _ = socket.set_nodelay(true);
    // Boxed, so that a plain connection does not carry the room for a TLS one.
    match door.tls.clone() {
        None => Box::pin(speak_http(socket, door, handler)).await,
        Some(tls) => {
            Box::pin(async {
                let handshake = timeout(HANDSHAKE_TIMEOUT, tls.accept(socket));
                if let Some(Ok(Ok(stream))) = door.tasks.draining.run_until_cancelled(handshake).await {
                    speak_http(stream, door, handler).await;
                }
            })
            .await;
        }
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    door: Arc<Door>,
    handler: Arc<impl Handler>,
) {
    let mut builder = auto::Builder::new(door.tasks.clone());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).auto_date_header(false);
    // Copying a small body behind its head is cheaper than a vectored write.
    builder.http1().writev(false);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEAD_TIMEOUT).max_concurrent_streams(HTTP2_STREAMS);

    let used = AtomicBool::new(false);
    let service = service_fn(|request| {
        used.store(true, Ordering::Relaxed);
        let (admitted, handler) = (door.guard.admit(&request), handler.clone());
        async move {
            Ok::<_, Infallible>(match admitted {
                Ok(dialled) => handler.handle(request, dialled).await.map(Either::Left),
                Err((status, reason)) => text(status, reason).map(Either::Right),
            })
        }
    });
    // hyper's own timeout starts only once it knows which version of HTTP the client speaks.
    let never_used = async {
        sleep(HEAD_TIMEOUT).await;
        if used.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    };

    // A failed connection is not reported here: its exchanges report what it meant for their calls.
    let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = never_used => return,
        () = door.tasks.draining.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// The tasks that may hold an exchange: connections, and HTTP/2 streams.
#[derive(Clone, Default)]
pub struct Tasks {
    tracker: TaskTracker,
    /// No new requests are taken.
    pub draining: CancellationToken,
    /// Whatever still runs is dropped.
    pub stopped: CancellationToken,
}

impl Tasks {
    /// Runs `task` until it ends or the listener stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn(self.stopped.clone().run_until_cancelled_owned(task));
    }

    pub(super) async fn finished(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Tasks {
    fn execute(&self, task: F) {
        self.spawn(task);
    }
}
