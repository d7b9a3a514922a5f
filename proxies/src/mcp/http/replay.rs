//! Replays the requests of MCP's HTTP transports that hold no message.

use http::Method;
use memchr::memmem;

use crate::caller::Caller;
use crate::replay::http::{Sent, Verbatim};
use crate::replay::{Adapter, Caveat, Kind, Reply, Request, rpc};

/// The adapter of the stream on which a server speaks unasked. A replay has none, which the protocol allows.
struct NoStream;

pub(in crate::mcp) fn read<'a>(sent: Sent<'a>, caller: &mut Caller) -> (Request<'a>, Box<dyn Adapter>) {
    if let Some(read) = rpc::over_http(&sent, caller) {
        return read;
    }
    let with_kind = |kind| Request { kind, ..sent.request() };
    match *sent.method {
        Method::GET if sent.path.contains("/.well-known/") => (with_kind(Kind::SetUp), Box::new(Verbatim)),
        Method::GET => (with_kind(Kind::Notice), Box::new(NoStream)),
        Method::DELETE => (with_kind(Kind::Notice), Box::new(Verbatim)),
        _ => (sent.request(), Box::new(Verbatim)),
    }
}

impl Adapter for NoStream {
    fn keep(&self, reply: Reply) -> Reply {
        let has_endpoint = ["event: endpoint", "event:endpoint"]
            .iter()
            .any(|event| memmem::find(&reply.body, event.as_bytes()).is_some());
        let why = "MCP's old HTTP+SSE transport cannot be replayed; use Streamable HTTP or stdio";
        Reply { caveat: has_endpoint.then(|| Caveat::Unusable(why.to_owned())), ..self.acknowledge() }
    }

    fn acknowledge(&self) -> Reply {
        Reply { status: Some(405), ..Reply::default() }
    }
}
