//! What faults do to a server's answers before the client gets them.

use serde_json::value::RawValue;

use super::Pairing;
use crate::content::Content;
use crate::fault::reply::{InjectedReply, Replacement};
use crate::fault::{Fault, InjectedError, Interference, delayed};
use crate::json;
use crate::jsonrpc::{self, ResultOrError};
use crate::mcp::ledger::reply_for;
use crate::mcp::session::Awaited;
use crate::mcp::shape;
use crate::observer::Seen;

/// What stands in for some of the messages of one body, event or line, each with its position in the batch.
#[derive(Default)]
pub(in crate::mcp) struct InjectedReplies(Vec<(usize, InjectedReply)>);

impl Pairing {
    /// What the client gets in place of `answer`, which came in `content`. `None` if it gets the answer as it is.
    ///
    /// What the client gets is also noted on the call, to be reported beside the real result.
    pub(super) fn replace_answer(
        &self,
        awaited: &mut Awaited,
        id: &RawValue,
        answer: ResultOrError<'_>,
        content: Content<'_>,
    ) -> Option<InjectedReply> {
        let tracked = match awaited {
            Awaited::Result(tracked) => tracked,
            Awaited::Duplicate(_) => return Some(InjectedReply { delay: None, content: Replacement::Nothing }),
            Awaited::Tools { .. } | Awaited::Task(..) => return None,
        };
        let Fault::Forward(interference) = tracked.call.fault()?.clone() else { return None };
        let [result_type] = json::fields(answer.ok(), ["resultType"]).map(json::string);
        if result_type.as_deref() == Some("input_required") {
            // Nothing has been carried out yet, so the fault waits for the last round.
            return None;
        }
        match interference {
            Interference::DelayRequest(_) => None,
            Interference::RepeatRequest => {
                Some(InjectedReply { delay: tracked.duplicate.take(), content: Replacement::Unchanged })
            }
            Interference::WithholdReply(error) => {
                tracked.call.show(error.seen(None));
                let content = Replacement::Text(jsonrpc::response(id, Err(&error.rpc_error())));
                Some(InjectedReply { delay: delayed::after(error.hold()), content })
            }
            Interference::CutReply => {
                let error = InjectedError::disconnect();
                tracked.call.show(error.seen(None));
                let error = jsonrpc::response(id, Err(&error.rpc_error()));
                Some(InjectedReply {
                    delay: None,
                    content: Replacement::Broken { fragment: first_half(content), error },
                })
            }
            Interference::RewriteResult(rewrite) => {
                let is_final = matches!(result_type.as_deref(), None | Some("complete"));
                if !is_final || !content.is_whole() {
                    return None;
                }
                let result = shape::rewritten(answer.ok()?, &rewrite, self.output_schema(tracked.tool).as_ref());
                tracked.call.show(Seen { outcome: reply_for(&result).outcome, result: Some(&result) });
                Some(InjectedReply::text(jsonrpc::response(id, Ok(&result))))
            }
        }
    }
}

impl InjectedReplies {
    pub(super) fn push(&mut self, position: usize, reply: InjectedReply) {
        self.0.push((position, reply));
    }

    /// What stands in for all of `content`. A batch stays valid JSON, so that its other calls are not hit.
    pub(in crate::mcp) fn compose(mut self, content: Content<'_>) -> Option<InjectedReply> {
        if self.0.is_empty() || !jsonrpc::is_batch(content) {
            return self.0.pop().map(|(_, reply)| reply);
        }
        let mut messages: Vec<_> = jsonrpc::split(content.bytes).iter().map(|real| Some(real.to_string())).collect();
        let mut delay = None;
        for (position, reply) in self.0 {
            delay = delayed::both(delay, reply.delay);
            *messages.get_mut(position)? = match reply.content {
                Replacement::Unchanged => continue,
                Replacement::Text(text)
                | Replacement::TextThenBreak(text)
                | Replacement::Broken { error: text, .. } => Some(text),
                Replacement::Nothing => None,
            };
        }
        let messages: Vec<_> = messages.into_iter().flatten().collect();
        let content = jsonrpc::join(content, &messages).map_or(Replacement::Nothing, Replacement::Text);
        Some(InjectedReply { delay, content })
    }
}

fn first_half(content: Content<'_>) -> String {
    let text = String::from_utf8_lossy(json::unpadded(content.bytes));
    text.chars().take(text.chars().count() / 2).collect()
}
