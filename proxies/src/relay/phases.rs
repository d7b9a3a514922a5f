//! Takes one request through the relay: read its body, identify the caller, record its calls, forward it, and pass the
//! reply back. A request that a protocol wants to change leaves this path for `intervene.rs` once it is on record.

use std::sync::Arc;

use http::uri::Authority;
use http::{Request, Response, StatusCode, request};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use seamline_platform::client::explain;
use seamline_platform::{let_others_run, server};

use super::active::ActiveExchange;
use super::canned::Canned;
use super::protocol::End;
use super::request::RequestBody;
use super::tee::Tee;
use super::{Addresses, Engine, headers, intervene};
use crate::caller::Caller;
use crate::content::Content;
use crate::observer::Refused;
use crate::recorder::Reported;

/// What the client gets: the upstream's reply, or one that the relay made.
pub(super) type ClientResponse = Response<Either<Tee, Canned>>;

impl server::Handler for Engine {
    type Body = Either<Tee, Canned>;

    fn handle(
        self: Arc<Self>,
        request: Request<Incoming>,
        host: Authority,
    ) -> impl Future<Output = ClientResponse> + 'static {
        relay(request, host, self)
    }
}

/// Relays a request. hyper drops this future when the client leaves, which closes the request to the upstream too.
async fn relay(mut request: Request<Incoming>, host: Authority, engine: Arc<Engine>) -> ClientResponse {
    let is_websocket = headers::asks_for_websocket(request.headers());
    let upgrade = if is_websocket { Some(hyper::upgrade::on(&mut request)) } else { None };
    let (mut head, body) = request.into_parts();
    // This comes before the protocol reads the head, so that the record shows no header that the upstream will not get.
    headers::strip_request(&mut head.headers);
    let mut addresses =
        Addresses::new(engine.upstream.url.clone(), engine.advertised.clone(), engine.scheme.clone(), host);
    addresses.map_path(&mut head);

    if is_websocket && engine.protocol.declines_websocket(&head) {
        return text(StatusCode::UPGRADE_REQUIRED, "seamline reads this API only over HTTP");
    }
    let Some(body) = RequestBody::read(body, engine.recorder.cap, &engine.room).await else {
        let reason = "the request body broke off, or stalled";
        engine.log.failed(reason);
        return text(StatusCode::BAD_REQUEST, reason);
    };

    // Record first: if we die while forwarding, the call may still have been carried out.
    let caller = Caller::new(&head, addresses.episode.as_deref(), engine.identities.read(&head.headers).await);
    let (active, reported) = match record(&head, &body, caller, is_websocket, &engine).await {
        Ok(recorded) => recorded,
        Err(refusal) => return *refusal,
    };
    if reported == Reported::Intervention {
        return Box::pin(intervene::relay(head, body, active, addresses)).await;
    }
    match forward(Request::from_parts(head, body), active, addresses, upgrade, &engine).await {
        Ok(mut reply) => {
            // Writing to the client may hand it our core and cool our caches. So every reply that has arrived is read
            // before any of them is written.
            reply.body_mut().read_ahead().await;
            let_others_run().await;
            reply.map(Either::Left)
        }
        Err(unanswered) => unanswered.into_response(),
    }
}

/// A request that the upstream did not answer.
pub(super) struct Unanswered {
    pub active: ActiveExchange,
    reason: String,
}

impl Unanswered {
    pub(super) fn into_response(self) -> ClientResponse {
        text(StatusCode::BAD_GATEWAY, &self.reason)
    }
}

/// Sends a request that is on record, and has its reply read as it passes.
pub(super) async fn forward(
    request: Request<RequestBody>,
    mut active: ActiveExchange,
    mut addresses: Addresses,
    upgrade: Option<OnUpgrade>,
    engine: &Engine,
) -> Result<Response<Tee>, Unanswered> {
    let (mut head, body) = request.into_parts();
    let rewrite = active.exchange.rewrite();
    addresses.map_request(&mut head);
    headers::offer_codings(&mut head.headers, rewrite.is_some());
    active.mark_forwarded();
    let request = Request::from_parts(head, body);
    let sent = match &engine.recordings {
        None => engine.send_live(request, upgrade.is_some()).await,
        Some(recordings) => {
            let caller = active.exchange.caller().clone();
            let was_noted = |replay: &_| active.exchange.replayed(replay);
            Box::pin(engine.send_or_replay(&**recordings, request, upgrade.is_some(), caller, was_noted)).await
        }
    };
    let mut response = match sent {
        Ok(sent) => sent,
        Err(error) => {
            let reason = explain("the upstream did not answer", error.as_ref());
            engine.log.failed(&reason);
            active.end(End::Broken(&reason));
            return Err(Unanswered { active, reason });
        }
    };

    let upgrades = match upgrade {
        Some(client) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            Some((client, hyper::upgrade::on(&mut response)))
        }
        _ => None,
    };
    let (mut head, body) = response.into_parts();
    headers::strip_reply(&mut head);
    addresses.map_reply(&mut head.headers);
    if let Some((client, upstream)) = upgrades {
        headers::upgrade_to_websocket(&mut head.headers);
        // A shutdown does not wait for a tunnel, since nothing says when one is idle.
        tokio::spawn(engine.tasks.stopped.clone().run_until_cancelled_owned(tunnel(client, upstream)));
    }
    active.exchange.reply(&mut head);
    let tee = Tee::new(&mut head, body, active, rewrite.map(|rewrite| (rewrite, addresses)));
    Ok(Response::from_parts(head, tee))
}

/// Reports the request's calls and waits until they are committed. The error is the 503 that refuses the request.
async fn record(
    head: &request::Parts,
    body: &RequestBody,
    caller: Caller,
    websocket: bool,
    engine: &Arc<Engine>,
) -> Result<(ActiveExchange, Reported), Box<ClientResponse>> {
    let recorder = &engine.recorder;
    // What passes through a WebSocket is not read, so the evidence must show that there is a gap.
    let tunnel_reported = if websocket {
        let unseen = Content { length: None, ..Content::whole(&[]) };
        recorder.opaque_request("a WebSocket upgrade", unseen, caller.context()).map(|()| Reported::Something)
    } else {
        Ok(Reported::Nothing)
    };

    let exchange = engine.protocol.begin(head, caller, recorder);
    let mut active = ActiveExchange::new(exchange, engine.clone());
    let mut decoded = None;
    let content = body.content(&head.headers, recorder.cap, &mut decoded);
    let reported = match tunnel_reported {
        Ok(for_tunnel) => active.exchange.request(head, content).map(|for_calls| for_calls.max(for_tunnel)),
        Err(refused) => Err(refused),
    };
    let committed = match reported {
        Ok(Reported::Nothing) => Ok(Reported::Nothing),
        Ok(reported) => recorder.observer.committed().await.map(|()| reported),
        Err(refused) => Err(refused),
    };
    if let Ok(reported) = committed {
        return Ok((active, reported));
    }
    let refusal = match active.exchange.refusal(content) {
        Some(json) => Canned::reply(StatusCode::SERVICE_UNAVAILABLE, "application/json", json).map(Either::Right),
        None => text(StatusCode::SERVICE_UNAVAILABLE, &Refused.to_string()),
    };
    active.end(End::Refused);
    Err(Box::new(refusal))
}

/// Copies bytes both ways once both sides have switched to WebSocket.
async fn tunnel(client: OnUpgrade, upstream: OnUpgrade) {
    if let Ok((client, upstream)) = tokio::try_join!(client, upstream) {
        // Either side may hang up as it likes.
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream)).await;
    }
}

/// A response whose body is one line of plain text.
pub(super) fn text(status: StatusCode, message: &str) -> ClientResponse {
    Canned::reply(status, "text/plain; charset=utf-8", format!("{message}\n")).map(Either::Right)
}
