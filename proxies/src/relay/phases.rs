//! The way of one request through the relay.

use std::sync::Arc;

use http::uri::Authority;
use http::{Request, Response, StatusCode, request};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use seamline_platform::client::explain;
use seamline_platform::{let_others_run, server};

use super::canned::Canned;
use super::protocol::{End, Exchange};
use super::request::Buffered;
use super::tee::Tee;
use super::{Addresses, Engine, headers, intervene};
use crate::caller::Caller;
use crate::content::Content;
use crate::observer::Refused;
use crate::recorder::Reported;

pub(super) type Reply = Response<Either<Tee, Canned>>;

impl server::Handler for Engine {
    type Body = Either<Tee, Canned>;

    fn handle(self: Arc<Self>, request: Request<Incoming>, host: Authority) -> impl Future<Output = Reply> + 'static {
        relay(request, host, self)
    }
}

/// Relays a request. hyper drops this future when the client leaves, and that closes the way to the upstream too.
async fn relay(mut request: Request<Incoming>, host: Authority, engine: Arc<Engine>) -> Reply {
    let upgrade = headers::asks_for_websocket(request.headers()).then(|| hyper::upgrade::on(&mut request));
    let (mut head, body) = request.into_parts();
    // Before reading, so that the record shows no header that the upstream will not get.
    headers::strip_request(&mut head.headers);
    let mut addresses =
        Addresses::new(engine.upstream.url.clone(), engine.advertised.clone(), engine.scheme.clone(), host);
    addresses.map_path(&mut head);

    // Buffer.
    let Some(body) = Buffered::read(body, engine.recorder.cap).await else {
        return text(StatusCode::BAD_REQUEST, "the request body broke off, or stalled");
    };

    // Read, report and commit. Record first: if we die while forwarding, the call may still have been carried out.
    let caller = Caller::new(&head, addresses.episode.as_deref(), engine.identities.read(&head.headers).await);
    let (flight, reported) = match record(&head, &body, caller, upgrade.is_some(), &engine).await {
        Ok(recorded) => recorded,
        Err(refusal) => return *refusal,
    };
    if reported == Reported::Intervention {
        return Box::pin(intervene::relay(head, body, flight, addresses)).await;
    }
    match forward(Request::from_parts(head, body), flight, addresses, upgrade, &engine).await {
        Ok(mut reply) => {
            // A write may hand the core to the client, and the next reply would be read with cold caches.
            reply.body_mut().read_ahead().await;
            let_others_run().await;
            reply.map(Either::Left)
        }
        Err(reason) => text(StatusCode::BAD_GATEWAY, &reason),
    }
}

/// Sends a request that is on record, and has its reply read as it passes. An error says why there is no reply.
pub(super) async fn forward(
    request: Request<Buffered>,
    mut flight: Flight,
    mut addresses: Addresses,
    upgrade: Option<OnUpgrade>,
    engine: &Engine,
) -> Result<Response<Tee>, String> {
    let (mut head, body) = request.into_parts();
    let rewrite = flight.exchange.rewrite();
    addresses.map_request(&mut head);
    headers::offer_codings(&mut head.headers, rewrite.is_some());
    flight.stage = Stage::Forwarded;
    let sent = engine.upstream.send(Request::from_parts(head, body), upgrade.is_some()).await;
    let (mut response, lease) = match sent {
        Ok(sent) => sent,
        Err(error) => {
            let reason = explain("the upstream did not answer", error.as_ref());
            engine.log.failed(&reason);
            flight.end(End::Broken(&reason));
            return Err(reason);
        }
    };

    let upgrade = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS);
    let upgrades = upgrade.map(|client| (client, hyper::upgrade::on(&mut response)));
    let (mut head, body) = response.into_parts();
    headers::strip_reply(&mut head);
    addresses.map_reply(&mut head.headers);
    if let Some((client, upstream)) = upgrades {
        headers::upgrade_to_websocket(&mut head.headers);
        // Not one of the tasks that a shutdown waits for: nothing says when a tunnel is idle.
        tokio::spawn(engine.tasks.stopped.clone().run_until_cancelled_owned(tunnel(client, upstream)));
    }
    flight.exchange.reply(&mut head);
    let tee = Tee::new(&mut head, body, flight, lease, rewrite.map(|rewrite| (rewrite, addresses)));
    Ok(Response::from_parts(head, tee))
}

/// Has the request's calls on record, or gives the reply that refuses it.
async fn record(
    head: &request::Parts,
    body: &Buffered,
    caller: Caller,
    websocket: bool,
    engine: &Arc<Engine>,
) -> Result<(Flight, Reported), Box<Reply>> {
    let recorder = &engine.recorder;
    let tunnelled = if websocket {
        let unseen = Content { length: None, ..Content::whole(&[]) };
        recorder.opaque_request("a WebSocket upgrade", unseen, caller.context()).map(|()| Reported::Something)
    } else {
        Ok(Reported::Nothing)
    };

    let exchange = engine.protocol.begin(head, caller, recorder);
    let mut flight = Flight { exchange, engine: engine.clone(), stage: Stage::Recording };
    let mut decoded = None;
    let content = body.content(&head.headers, recorder.cap, &mut decoded);
    let committed = match tunnelled.and_then(|before| Ok(before.max(flight.exchange.request(head, content)?))) {
        Ok(Reported::Nothing) => Ok(Reported::Nothing),
        Ok(reported) => recorder.observer.committed().await.map(|()| reported),
        Err(refused) => Err(refused),
    };
    if let Ok(reported) = committed {
        return Ok((flight, reported));
    }
    let refusal = match flight.exchange.refusal(content) {
        Some(json) => Canned::reply(StatusCode::SERVICE_UNAVAILABLE, "application/json", json).map(Either::Right),
        None => text(StatusCode::SERVICE_UNAVAILABLE, &Refused.to_string()),
    };
    flight.end(End::Refused);
    Err(Box::new(refusal))
}

async fn tunnel(client: OnUpgrade, upstream: OnUpgrade) {
    if let Ok((client, upstream)) = tokio::try_join!(client, upstream) {
        // Either side may hang up as it likes.
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream)).await;
    }
}

/// An exchange under way. However it is dropped, the exchange is told of its end.
pub(super) struct Flight {
    pub(super) exchange: Box<dyn Exchange>,
    pub(super) engine: Arc<Engine>,
    stage: Stage,
}

#[derive(PartialEq, Eq)]
enum Stage {
    Recording,
    Forwarded,
    Ended,
}

impl Flight {
    pub(super) fn end(&mut self, end: End<'_>) {
        if std::mem::replace(&mut self.stage, Stage::Ended) != Stage::Ended {
            self.exchange.end(end);
        }
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        match self.stage {
            Stage::Ended => {}
            _ if self.engine.tasks.stopped.is_cancelled() => self.end(End::Shutdown),
            Stage::Recording => self.end(End::Withdrawn),
            Stage::Forwarded => self.end(End::ClientLeft),
        }
    }
}

pub(super) fn text(status: StatusCode, message: &str) -> Reply {
    Canned::reply(status, "text/plain; charset=utf-8", format!("{message}\n")).map(Either::Right)
}
