//! Serves one client's connection, from the TLS handshake to a graceful close.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;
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
use tokio_rustls::TlsAcceptor;

use super::{Handler, ListenerState, text};
use crate::Guest;

/// How long a client may take over a request's head, and so also how long an HTTP/1 connection may idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The most streams on one connection. Each open event stream takes one, so hyper's default of 200 is too few.
const HTTP2_STREAMS: u32 = 4096;

pub(super) async fn serve(
    socket: std::net::TcpStream,
    client: SocketAddr,
    state: Arc<ListenerState>,
    handler: Arc<impl Handler>,
) {
    let socket = match TcpStream::from_std(socket) {
        Ok(socket) => socket,
        Err(error) => return state.log.connection_failed(client, &error),
    };
    // If this fails, replies are only slower.
    let _ = socket.set_nodelay(true);
    // The futures are boxed so that a plain connection does not reserve the memory that a TLS one needs.
    match state.tls.clone() {
        None => Box::pin(serve_http(socket, client, state, handler)).await,
        Some(tls) => Box::pin(serve_https(tls, socket, client, state, handler)).await,
    }
}

async fn serve_https(
    tls: TlsAcceptor,
    socket: TcpStream,
    client: SocketAddr,
    state: Arc<ListenerState>,
    handler: Arc<impl Handler>,
) {
    let handshake = timeout(HANDSHAKE_TIMEOUT, tls.accept(socket));
    let Some(handshake) = state.tasks.draining.run_until_cancelled(handshake).await else { return };
    match handshake.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())) {
        Ok(stream) => serve_http(stream, client, state, handler).await,
        Err(error) => state.log.handshake_failed(client, &error),
    }
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    client: SocketAddr,
    state: Arc<ListenerState>,
    handler: Arc<impl Handler>,
) {
    let mut builder = auto::Builder::new(state.tasks.clone());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).auto_date_header(false);
    // Copying a small body behind its head is cheaper than a vectored write.
    builder.http1().writev(false);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEAD_TIMEOUT).max_concurrent_streams(HTTP2_STREAMS);

    let has_had_request = Arc::new(AtomicBool::new(false));
    let service = service_fn(|request| {
        has_had_request.store(true, Ordering::Relaxed);
        let admitted = state.guard.admit(&request);
        if let Err((_, reason)) = admitted {
            state.log.request_refused(client, reason);
        }
        let handler = handler.clone();
        async move {
            Ok::<_, Infallible>(match admitted {
                Ok(dialled) => handler.handle(request, dialled).await.map(Either::Left),
                Err((status, reason)) => text(status, reason).map(Either::Right),
            })
        }
    });
    // hyper's own timeout starts only once it knows which version of HTTP the client speaks. This one closes a
    // connection on which the client never says anything.
    let has_spoken = has_had_request.clone();
    let stayed_silent = Guest::new(async move {
        sleep(HEAD_TIMEOUT).await;
        if has_spoken.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    });
    let draining = Guest::new(state.tasks.draining.clone().cancelled_owned());

    let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        ended = connection.as_mut() => {
            // The failure is only logged. A handler records for itself what it meant for a request in flight.
            if let Err(error) = ended {
                state.log.connection_failed(client, &*error);
            }
            return;
        }
        () = stayed_silent => return,
        () = draining => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
