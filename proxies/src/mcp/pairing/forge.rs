//! What faults do to a server's answers.

use serde_json::value::RawValue;

use super::Pairing;
use crate::content::Content;
use crate::fault::Fault;
use crate::fault::forgery::{self, Forged, Forgery};
use crate::json;
use crate::jsonrpc::{self, Answer};
use crate::mcp::ledger::finished;
use crate::mcp::session::Wants;
use crate::mcp::shape;
use crate::observer::Seen;

/// The forgeries for the messages of one body, event or line, by their place in it.
#[derive(Default)]
pub(in crate::mcp) struct Forgeries(pub(super) Vec<(usize, Forgery)>);

impl Pairing {
    /// What the client gets in place of `answer`, which is in `content`. The call will be reported with that.
    pub(super) fn forge(
        &self,
        wants: &mut Wants,
        id: &RawValue,
        answer: Answer<'_>,
        content: Content<'_>,
    ) -> Option<Forgery> {
        let tracked = match wants {
            Wants::Result(tracked) => tracked,
            Wants::Echo(_) => return Some(Forgery { gate: None, content: Forged::Nothing }),
            _ => return None,
        };
        let fault = tracked.call.fault()?.clone();
        let kind = json::string(json::fields(answer.ok(), ["resultType"])[0]);
        let error = || jsonrpc::response(id, Err(&fault.rpc_error()));
        let content = match (&fault, kind.as_deref()) {
            // Nothing has been carried out yet, so the fault waits for the last round.
            (_, Some("input_required")) => return None,
            (Fault::Duplicate, _) => return Some(Forgery { gate: tracked.twin.take(), content: Forged::Real }),
            (Fault::LoseReply { .. }, _) => Forged::Text(error()),
            (Fault::Truncate, _) => {
                let text = String::from_utf8_lossy(json::unpadded(content.bytes));
                Forged::Broken { fragment: text.chars().take(text.chars().count() / 2).collect(), error: error() }
            }
            (Fault::RewriteResult(rewrite), None | Some("complete")) if content.is_whole() => {
                let result = shape::rewritten(answer.ok()?, rewrite, self.output_schema(tracked.tool).as_ref());
                let outcome = finished(&result, json::fields(Some(&result), ["isError"])[0]).outcome;
                tracked.call.show(Seen { outcome, result: Some(&result) });
                return Some(Forgery::text(jsonrpc::response(id, Ok(&result))));
            }
            _ => return None,
        };
        tracked.call.show(fault.seen(None));
        Some(Forgery { gate: forgery::after(fault.hold()), content })
    }
}

impl Forgeries {
    /// What stands in for all of `content`. A batch stays valid, so that its other calls are not hit.
    pub(in crate::mcp) fn compose(mut self, content: Content<'_>) -> Option<Forgery> {
        if self.0.is_empty() || !jsonrpc::is_batch(content) {
            return self.0.pop().map(|(_, forgery)| forgery);
        }
        let mut messages: Vec<_> = jsonrpc::split(content.bytes).iter().map(|real| Some(real.to_string())).collect();
        let mut gate = None;
        for (place, forgery) in self.0 {
            gate = forgery::both(gate, forgery.gate);
            match forgery.content {
                Forged::Real => {}
                Forged::Text(text) | Forged::Broken { error: text, .. } => *messages.get_mut(place)? = Some(text),
                Forged::Nothing => *messages.get_mut(place)? = None,
            }
        }
        let messages: Vec<_> = messages.into_iter().flatten().collect();
        Some(Forgery { gate, content: jsonrpc::join(content, &messages).map_or(Forged::Nothing, Forged::Text) })
    }
}
