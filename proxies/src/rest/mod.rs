//! Plain HTTP APIs, where every request is one call.
//!
//! An OpenAPI description, if there is one, gives calls their names and arguments their types.

mod args;
mod fault;
mod fields;
mod multipart;
mod openapi;
pub(crate) mod template;

use std::borrow::Cow;

use http::header::{ACCEPT, SEC_WEBSOCKET_KEY};
use http::{HeaderValue, Method, StatusCode, request, response};
use percent_encoding::percent_decode_str;

use self::openapi::Inputs;
pub use self::openapi::{OpenApi, OpenApiError};
use crate::caller::Caller;
use crate::content::{Capture, Content, Extent};
use crate::fault::Fault;
use crate::fault::reply::InjectedReply;
use crate::json;
use crate::observer::{Call, Http, Outcome, Refused, Reply, Seen};
use crate::recorder::{OpenCall, Recorder, Reported};
use crate::relay::sse::{self, Event};
use crate::relay::{End, Exchange, HeldRequest, Plan, Protocol, ReplyHandling, is_stream};

const IDEMPOTENCY_HEADERS: [&str; 2] = ["idempotency-key", "x-idempotency-key"];

/// Reads each request as a call to its OpenAPI `operationId`, or else to `METHOD /path`.
#[derive(Debug, Clone, Default)]
pub struct Rest {
    api: OpenApi,
}

impl Rest {
    /// Names calls after the operations of `api`, where it has them.
    pub fn new(api: Option<OpenApi>) -> Self {
        Self { api: api.unwrap_or_default() }
    }
}

impl Protocol for Rest {
    fn begin(&self, request: &request::Parts, caller: Caller, recorder: &Recorder) -> Box<dyn Exchange> {
        Box::new(RestExchange {
            api: self.api.clone(),
            recorder: recorder.clone(),
            caller,
            only_reads: request.method == Method::GET,
            call: None,
            status: None,
            streams: false,
            events: None,
            replacement: None,
        })
    }
}

/// One HTTP request, and its reply.
struct RestExchange {
    api: OpenApi,
    recorder: Recorder,
    caller: Caller,
    /// The request is a GET that no fault has hit.
    only_reads: bool,
    /// The request's call, until it is closed.
    call: Option<OpenCall>,
    status: Option<StatusCode>,
    /// The reply is a stream of events.
    streams: bool,
    /// The data of a streamed reply, an event a line.
    events: Option<Capture>,
    /// The body that a fault gives the client in place of the real one.
    replacement: Option<String>,
}

impl RestExchange {
    /// Closes the call with the upstream's reply. `error` says what went wrong, if the reply was not read to its end.
    fn close(&mut self, status: StatusCode, body: Content<'_>, error: Option<&str>) {
        let Some(mut call) = self.call.take() else { return };
        let reply = match status.as_u16() {
            code @ (307 | 308 | 400..) => Reply::rejected(code, Outcome::ToolError),
            code => Reply { status: Some(code), ..Reply::new(Outcome::Ok, None) },
        };
        let empty = body.is_whole() && body.bytes.is_empty();
        let result = if body.is_whole() && !empty { json::or_text(body.bytes) } else { None };
        let truncated = !empty && result.is_none();
        if let Some(rewrite) = call.fault().and_then(Fault::rewrite)
            && status.is_success()
            && !truncated
        {
            let seen = rewrite.apply(result.as_deref());
            self.replacement =
                Some(if self.streams { sse::unnamed(&fault::body(&seen)) } else { fault::body(&seen).into() });
            call.show(Seen { outcome: Outcome::Ok, result: Some(&seen) });
        }
        call.answer(Reply {
            result: result.as_deref(),
            events: self.streams,
            truncated,
            error: error.or(reply.error),
            ..reply
        });
    }
}

impl Exchange for RestExchange {
    fn caller(&self) -> &Caller {
        &self.caller
    }

    fn request(&mut self, head: &request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        let method = head.method.as_str();
        let path = head.uri.path();
        let context = self.caller.context();
        let (route, parameters) = self.api.find(method, path).unzip();
        let operation = route.map(|route| &*route.operation);
        let tool = match operation.and_then(|operation| operation.id.as_deref()) {
            Some(id) => Cow::Borrowed(id),
            None => Cow::Owned(format!("{method} {}", percent_decode_str(path).decode_utf8_lossy())),
        };
        let undeclared = Inputs::default();
        let inputs = operation.map_or(&undeclared, |operation| &operation.inputs);
        let args = args::read(inputs, parameters.unwrap_or_default(), head, body);
        let template = if route.is_none() { segment_template(method, path) } else { None };
        let routes = route.map_or(template.as_slice(), |route| &route.names);
        let idempotency_key = IDEMPOTENCY_HEADERS.iter().find_map(|name| head.headers.get(*name));
        let idempotency_key = idempotency_key.map(HeaderValue::as_bytes).filter(|key| !key.is_empty());
        let call = Call {
            method,
            tool: &tool,
            handoff: false,
            args: args.object.as_deref(),
            truncated: args.incomplete,
            faultable: body.is_whole() && expects_one_reply(head),
            context,
            http: Http { routes, idempotency_key },
        };
        let has_fault = self.call.insert(self.recorder.call(&call)?).fault().is_some();
        self.only_reads &= !has_fault;
        if body.extent == Extent::Undecodable {
            self.recorder.opaque_request(Content::UNDECODABLE, body, context)?;
        }
        Ok(if has_fault { Reported::Intervention } else { Reported::Something })
    }

    fn plan(&mut self, request: HeldRequest<'_>) -> Plan {
        fault::plan(&mut self.call, &request).unwrap_or(Plan::forward(ReplyHandling::Pass))
    }

    fn reply(&mut self, head: &mut response::Parts) {
        self.status = Some(head.status);
        self.streams = is_stream(&head.headers);
        if let Some(call) = &mut self.call {
            call.reply_begins();
        }
    }

    fn event(&mut self, event: Event<'_>) {
        let events = self.events.get_or_insert_with(|| Capture::new(self.recorder.cap));
        events.push(event.data.bytes);
        events.push(b"\n");
    }

    fn is_waiting(&self) -> bool {
        // A stream that answers a GET is a subscription, which has no end to wait for.
        !self.only_reads
    }

    fn body(&mut self, body: Content<'_>) {
        if body.extent == Extent::Undecodable {
            self.recorder.opaque_reply(Content::UNDECODABLE, body, self.caller.context());
        }
        if let Some(status) = self.status {
            self.close(status, body, None);
        }
    }

    fn end(&mut self, end: End<'_>) {
        let mut events = self.events.take();
        let streamed = events.as_mut().map(Capture::finish);
        match (self.status, end) {
            (Some(status), End::Complete) => self.close(status, streamed.unwrap_or(Content::whole(&[])), None),
            // The status says what the upstream did, even if the client left before the body had come.
            (Some(status), End::ClientLeft) => {
                let unread = Content { extent: Extent::Truncated { outline: None }, ..Content::whole(&[]) };
                self.close(status, streamed.unwrap_or(unread), end.reply().error);
            }
            (status, _) => {
                if let Some(call) = self.call.take() {
                    call.abandon(Reply { status: status.map(u16::from), ..end.reply() });
                }
            }
        }
    }

    fn injected_reply(&mut self) -> Option<InjectedReply> {
        self.replacement.take().map(InjectedReply::text)
    }
}

/// A template that shows where the segments of `path` end, if one of them holds an encoded slash.
///
/// A call's name is decoded, so `GET /files/a%2Fb` is named `GET /files/a/b`. Its template is `GET /{}/{}%2F{}`.
fn segment_template(method: &str, path: &str) -> Option<String> {
    let encoded_slashes = |segment: &str| percent_decode_str(segment).filter(|&byte| byte == b'/').count();
    if path.split('/').all(|segment| encoded_slashes(segment) == 0) {
        return None;
    }
    let mut template = format!("{method} ");
    for segment in path.split('/').skip(1) {
        template.push_str("/{}");
        template.push_str(&"%2F{}".repeat(encoded_slashes(segment)));
    }
    Some(template)
}

/// Whether a request can be given a fault. A probe such as HEAD cannot, and nor can a subscription.
fn expects_one_reply(head: &request::Parts) -> bool {
    match head.method {
        Method::HEAD | Method::OPTIONS => false,
        Method::GET => {
            !head.headers.contains_key(SEC_WEBSOCKET_KEY)
                && head.headers.get(ACCEPT).is_none_or(|accepted| accepted != "text/event-stream")
        }
        _ => true,
    }
}
