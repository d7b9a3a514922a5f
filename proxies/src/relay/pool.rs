//! Open connections to the upstream, and their use by one request after another.
//!
//! An HTTP/1 connection has no task. The request that has it reads and writes it, as a [`Guest`] in its own task.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response};
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::client::conn::{TrySendError, http1, http2};
use seamline_platform::Guest;

use super::request::RequestBody;

/// How long an idle connection is reused. uvicorn, Node and Apache hang up after five seconds, and a request that is
/// sent at that moment fails and cannot safely be retried.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MOST_IDLE: usize = 1024;

/// The connections of one worker.
#[derive(Default)]
pub(super) struct Pool {
    /// HTTP/1 connections, each with the time since which it has been idle. The oldest is first.
    idle: VecDeque<(Lease, Instant)>,
    /// The HTTP/2 connection that all requests share, if there is one.
    pub multiplexed: Option<http2::SendRequest<RequestBody>>,
}

pub(super) enum Connection {
    Http1(Lease),
    Http2(http2::SendRequest<RequestBody>),
}

/// An HTTP/1 connection. Dropping it closes the connection.
pub(super) struct Lease {
    sender: http1::SendRequest<RequestBody>,
    connection: Guest,
}

/// The body of the upstream's reply, with the HTTP/1 connection that it is read from.
pub(super) struct LiveBody {
    pub body: Incoming,
    pub lease: Option<Lease>,
}

impl Pool {
    /// Takes an open connection, if there is one.
    pub(super) fn take(&mut self) -> Option<Connection> {
        self.multiplexed.take_if(|sender| sender.is_closed());
        if let Some(sender) = &self.multiplexed {
            return Some(Connection::Http2(sender.clone()));
        }
        while let Some((mut lease, since)) = self.idle.pop_back() {
            if since.elapsed() <= IDLE_TIMEOUT && lease.is_ready() {
                return Some(Connection::Http1(lease));
            }
        }
        None
    }

    pub(super) fn put_back(&mut self, mut lease: Lease) {
        if !lease.is_ready() {
            // It is closing, has become a WebSocket, or is still sending a request that was answered early.
            tokio::spawn(lease.connection);
            return;
        }
        if self.idle.len() == MOST_IDLE {
            self.idle.pop_front();
        }
        self.idle.push_back((lease, Instant::now()));
    }

    pub(super) fn drop_stale(&mut self) {
        self.idle.retain(|(_, since)| since.elapsed() <= IDLE_TIMEOUT);
    }
}

impl Lease {
    pub(super) fn new(sender: http1::SendRequest<RequestBody>, connection: Guest) -> Self {
        Self { sender, connection }
    }

    /// Sends `request`, and waits for the head of its reply.
    pub(super) async fn send(
        &mut self,
        request: Request<RequestBody>,
    ) -> Result<Response<Incoming>, TrySendError<Request<RequestBody>>> {
        let mut reply = pin!(self.sender.try_send_request(request));
        poll_fn(|cx| self.connection.run_for(cx, |cx| reply.as_mut().poll(cx))).await
    }

    /// Whether it can take a request. This is also when it learns that the upstream has hung up.
    fn is_ready(&mut self) -> bool {
        self.connection.catch_up();
        self.sender.is_ready()
    }
}

impl Body for LiveBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Self { body, lease } = self.get_mut();
        match lease {
            Some(lease) => lease.connection.run_for(cx, |cx| Pin::new(&mut *body).poll_frame(cx)),
            None => Pin::new(body).poll_frame(cx),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
