//! Chooses who answers a request, the upstream or a recording, and keeps a copy of the upstream's reply if asked.

use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use hyper::body::{Body, Frame, SizeHint};
use seamline_core::record::Replay;

use super::canned::Canned;
use super::coding::Decoder;
use super::pool::{Lease, LiveBody};
use super::request::RequestBody;
use super::upstream::Failure;
use super::{Engine, headers};
use crate::caller::Caller;
use crate::replay::http::Sent;
use crate::replay::{self, Answer, Caveat, Keeper, Recordings, Reply};

/// These headers describe one transfer of a body, and are written anew.
const OF_THE_TRANSFER: [&str; 5] = ["content-encoding", "transfer-encoding", "connection", "keep-alive", "date"];
/// What a cookie or a session's id is stored as. A client only hands it back, and a replay never looks at it.
const STAND_IN: &str = "replayed";

pub(super) type Received = Result<Response<ReplyBody>, Failure>;

/// The body of a reply.
pub(super) enum ReplyBody {
    Live(LiveBody, Option<Box<ReplyCopy>>),
    Recorded(Canned),
}

/// Collects a reply, and gives it to its keeper when dropped: the client may leave at any moment.
pub(super) struct ReplyCopy {
    keeper: Option<Keeper>,
    reply: Reply,
    decoder: Decoder,
    cap: usize,
}

impl Engine {
    /// Sends a request to the upstream.
    pub(super) async fn send_live(&self, request: Request<RequestBody>, websocket: bool) -> Received {
        Ok(self.upstream.send(request, websocket).await?.map(|body| ReplyBody::Live(body, None)))
    }

    /// Answers a request from `recordings`, or else sends it. `was_noted` may put the outcome on record, and say so.
    pub(super) async fn send_or_replay(
        &self,
        recordings: &dyn Recordings,
        request: Request<RequestBody>,
        websocket: bool,
        mut caller: Caller,
        was_noted: impl FnOnce(&Replay) -> bool,
    ) -> Received {
        let (mut head, mut body) = request.into_parts();
        let answer = {
            let target = self.upstream.url.without_own_query(head.uri.path_and_query().map_or("/", |it| it.as_str()));
            let (full_path, query) = target.split_once('?').unwrap_or((&target, ""));
            let below = full_path.strip_prefix(self.upstream.url.prefix());
            let path = below.filter(|below| below.is_empty() || below.starts_with('/')).unwrap_or(full_path);
            let mut decoded = None;
            let content = body.content(&head.headers, self.recorder.cap, &mut decoded);
            let subject = caller.context().identity.and_then(|identity| identity.subject.clone());
            let sent =
                Sent { method: &head.method, path, full_path, query, headers: &head.headers, body: content, subject };
            let (mut request, adapter) = self.protocol.read_for_replay(sent, &mut caller);
            request.credentials.extend(self.upstream.url.own_query_values());
            if websocket {
                request.flaw = Some("it opens a WebSocket");
            }
            replay::answer(recordings, &caller.context(), &request, adapter)
        };
        match answer {
            Answer::Local(reply, record) => {
                if let Some(record) = record.filter(|record| !was_noted(record)) {
                    recordings.note(&caller.context(), record);
                }
                response_of(reply)
            }
            Answer::Live { keeper, body: other_body } => {
                if let Some(other) = other_body {
                    body = RequestBody::whole(headers::describe_new_body(&mut head.headers, other.into()));
                }
                let is_head = head.method == Method::HEAD;
                let reply = Reply { is_cut: true, ..Reply::default() };
                let mut copy = ReplyCopy { keeper, reply, decoder: Decoder::Identity, cap: self.recorder.cap };
                let response = self.upstream.send(Request::from_parts(head, body), websocket).await?;
                copy.decoder = Decoder::new(response.headers());
                copy.reply.status = Some(response.status().as_u16());
                copy.reply.headers = self.headers_to_keep(response.headers(), is_head);
                copy.reply.is_cut = !response.body().is_end_stream();
                let copy = copy.keeper.is_some().then(|| Box::new(copy));
                Ok(response.map(|body| ReplyBody::Live(body, copy)))
            }
        }
    }

    fn headers_to_keep(&self, headers: &HeaderMap, is_head: bool) -> Vec<(String, String)> {
        let url = &self.upstream.url;
        let origin = String::from_utf8_lossy(url.origin.as_bytes());
        let mut kept = Vec::new();
        for (name, value) in headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            let value = match name.as_str() {
                name if OF_THE_TRANSFER.contains(&name) || name == "content-length" && !is_head => continue,
                "set-cookie" => format!("{}={STAND_IN}; Path=/", value.split('=').next().unwrap_or_default()),
                "mcp-session-id" => STAND_IN.to_owned(),
                // The upstream may be elsewhere by the time of the replay.
                "location" | "content-location" | "link" => value.replace(&format!("{origin}/"), "/"),
                _ => value.into_owned(),
            };
            kept.push((name.to_string(), value));
        }
        kept
    }
}

fn response_of(reply: Reply) -> Result<Response<ReplyBody>, Failure> {
    let status = StatusCode::from_u16(reply.status.ok_or("nor did it when this was recorded")?)?;
    let body = Bytes::from(reply.body);
    let mut response = Response::new(ReplyBody::Recorded(match reply.is_cut {
        true => Canned::Broken(body),
        false => Canned::Whole(body),
    }));
    *response.status_mut() = status;
    for (name, mut value) in reply.headers {
        // Two sessions with one id would be taken for one.
        if name == "mcp-session-id" {
            let mut random = [0; 8];
            aws_lc_rs::rand::fill(&mut random).map_err(|_| "the system has no random generator")?;
            value = format!("{value}-{}", hex::encode(random));
        }
        response.headers_mut().append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    Ok(response)
}

impl ReplyCopy {
    fn push(&mut self, piece: &[u8]) {
        let Self { reply, cap, .. } = self;
        let decoded = self.decoder.feed(piece, |piece| {
            if reply.body.len() + piece.len() > *cap {
                reply.caveat = Some(Caveat::Unusable("its reply was larger than `max_record_bytes`".to_owned()));
                return ControlFlow::Break(());
            }
            reply.body.extend_from_slice(piece);
            ControlFlow::Continue(())
        });
        if decoded.is_err() {
            reply.caveat = Some(Caveat::Unusable("its reply could not be decoded".to_owned()));
        }
    }
}

impl Drop for ReplyCopy {
    fn drop(&mut self) {
        if self.reply.caveat.is_some() {
            self.reply.body = Vec::new();
        }
        if let Some(keeper) = self.keeper.take() {
            keeper(std::mem::take(&mut self.reply));
        }
    }
}

impl ReplyBody {
    /// Takes the connection of a body that has ended.
    pub(super) fn take_lease(&mut self) -> Option<Lease> {
        match self {
            Self::Live(body, _) => body.lease.take(),
            Self::Recorded(_) => None,
        }
    }
}

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Failure>>> {
        let (body, copy) = match self.get_mut() {
            Self::Live(body, copy) => (body, copy),
            Self::Recorded(body) => return Pin::new(body).poll_frame(cx).map_err(Into::into),
        };
        let frame = ready!(Pin::new(&mut *body).poll_frame(cx)).transpose()?;
        if let Some(kept) = copy {
            kept.push(frame.as_ref().and_then(Frame::data_ref).map_or(&[], |data| data));
            if frame.as_ref().is_none_or(Frame::is_trailers) || body.is_end_stream() {
                kept.reply.is_cut = false;
                *copy = None;
            }
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Live(body, _) => body.is_end_stream(),
            Self::Recorded(body) => body.is_end_stream(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Live(body, _) => body.size_hint(),
            Self::Recorded(body) => body.size_hint(),
        }
    }
}
