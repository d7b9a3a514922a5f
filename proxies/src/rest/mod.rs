//! Plain HTTP APIs, where every request is one call.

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
use crate::relay::{End, Exchange, Held, Plan, Protocol, Then, is_stream};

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

struct RestExchange {
    api: OpenApi,
    recorder: Recorder,
    caller: Caller,
    only_reads: bool,
    call: Option<OpenCall>,
    status: Option<StatusCode>,
    streams: bool,
    /// The data of a streamed reply, an event a line.
    events: Option<Capture>,
    replacement: Option<String>,
}

impl RestExchange {
    fn answer(&mut self, status: StatusCode, body: Content<'_>, error: Option<&str>) {
        let Some(mut call) = self.call.take() else { return };
        let reply = match status.as_u16() {
            code @ (307 | 308 | 400..) => Reply::rejected(code, Outcome::ToolError),
            code => Reply { status: Some(code), ..Reply::new(Outcome::Ok, None) },
        };
        let empty = body.is_whole() && body.bytes.is_empty();
        let result = (body.is_whole() && !empty).then(|| json::or_text(body.bytes)).flatten();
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
    fn request(&mut self, head: &request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        let (method, path, context) = (head.method.as_str(), head.uri.path(), self.caller.context());
        let (route, parameters) = self.api.find(method, path).unzip();
        let operation = route.map(|route| &*route.operation);
        let by_path = || format!("{method} {}", percent_decode_str(path).decode_utf8_lossy());
        let tool = operation
            .and_then(|operation| operation.id.as_deref())
            .map_or_else(|| Cow::Owned(by_path()), Cow::Borrowed);
        let undeclared = Inputs::default();
        let inputs = operation.map_or(&undeclared, |operation| &operation.inputs);
        let args = args::read(inputs, parameters.unwrap_or_default(), head, body);
        let outline = outline(method, path).filter(|_| route.is_none());
        let routes = route.map_or(outline.as_slice(), |route| &route.names);
        let idempotency_key = IDEMPOTENCY_HEADERS.iter().find_map(|name| head.headers.get(*name));
        let idempotency_key = idempotency_key.map(HeaderValue::as_bytes).filter(|key| !key.is_empty());
        let call = Call {
            method,
            tool: &tool,
            handoff: false,
            args: args.object.as_deref(),
            truncated: args.incomplete,
            faultable: body.is_whole() && has_one_answer(head),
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

    fn plan(&mut self, request: Held<'_>) -> Plan {
        fault::plan(&mut self.call, &request).unwrap_or(Plan::forward(Then::Pass))
    }

    fn reply(&mut self, head: &mut response::Parts) {
        (self.status, self.streams) = (Some(head.status), is_stream(&head.headers));
        self.call.iter_mut().for_each(OpenCall::reply_begins);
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
            self.answer(status, body, None);
        }
    }

    fn end(&mut self, end: End<'_>) {
        let mut events = self.events.take();
        let streamed = events.as_mut().map(Capture::finish);
        match (self.status, end) {
            (Some(status), End::Complete) => self.answer(status, streamed.unwrap_or(Content::whole(&[])), None),
            // The status says what the upstream did, whether or not anyone stayed for the body.
            (Some(status), End::ClientLeft) => {
                let unread = Content { extent: Extent::Truncated { outline: None }, ..Content::whole(&[]) };
                self.answer(status, streamed.unwrap_or(unread), end.reply().error);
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

/// Where the segments of `path` end, if it has an encoded slash. A call's name is decoded, and so does not show that.
fn outline(method: &str, path: &str) -> Option<String> {
    let slashes = |segment: &str| percent_decode_str(segment).filter(|&byte| byte == b'/').count();
    let segments = path.split('/').skip(1).map(|segment| format!("/{{}}{}", "%2F{}".repeat(slashes(segment))));
    path.split('/').any(|segment| slashes(segment) > 0).then(|| format!("{method} {}", segments.collect::<String>()))
}

/// Whether a request is neither a probe nor a subscription.
fn has_one_answer(head: &request::Parts) -> bool {
    match head.method {
        Method::HEAD | Method::OPTIONS => false,
        Method::GET => {
            !head.headers.contains_key(SEC_WEBSOCKET_KEY)
                && head.headers.get(ACCEPT).is_none_or(|accepted| accepted != "text/event-stream")
        }
        _ => true,
    }
}
