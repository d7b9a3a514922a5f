//! What faults do to a client's messages.

use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Pairing;
use crate::content::Content;
use crate::fault::Fault;
use crate::fault::forgery::{Gate, TWIN_PATIENCE};
use crate::json;
use crate::jsonrpc::{self, Id};
use crate::mcp::session::{Pending, Route, Turn, Wants};
use crate::mcp::shape;
use crate::observer::Reply;
use crate::table::Key;

/// What is left to do with a body or line once its faults have struck. Each hits its own call of a batch.
pub(in crate::mcp) struct Strike {
    pub(in crate::mcp) rest: Rest,
    pub(in crate::mcp) delay: Duration,
    /// For the calls that were taken out.
    pub(in crate::mcp) answers: Option<String>,
    /// How long those are held back.
    pub(in crate::mcp) hold: Duration,
}

/// What the server is to get.
pub(in crate::mcp) enum Rest {
    All,
    Part(String),
    Nothing,
}

impl Pairing {
    /// If a call of `turn` has a fault that `fails_all`, closes all its calls. Gives the fault and their errors.
    pub(in crate::mcp) fn reject(
        &self,
        content: Content<'_>,
        turn: Turn,
        fails_all: fn(&Fault) -> bool,
    ) -> Option<(Fault, String)> {
        let mut session = self.session.lock();
        let fault = session.faults(turn).find(|fault| fails_all(fault))?.clone();
        let error = fault.rpc_error();
        session.abandon(|pending| pending.turn == turn, Reply::injected(fault.seen(Some(&error))));
        Some((fault, jsonrpc::errors(content, &error).unwrap_or_default()))
    }

    /// Deals with the other faults of `turn`. `repeat` gives a gate that sends a message to the server.
    pub(in crate::mcp) fn strike(&self, content: Content<'_>, turn: Turn, repeat: impl Fn(String) -> Gate) -> Strike {
        let (mut kept, mut answers) = (Vec::new(), Vec::new());
        let (mut delay, mut hold) = (Duration::ZERO, Duration::ZERO);
        for (place, message) in jsonrpc::split(content.bytes).into_iter().enumerate() {
            let mut session = self.session.lock();
            let Some((fault, tracked, route)) = session.struck(turn, place) else {
                kept.push(message.get());
                continue;
            };
            match fault {
                Fault::Delay(wait) if !tracked.continued => delay = delay.max(wait),
                Fault::Delay(_) | Fault::LoseReply { .. } | Fault::Truncate | Fault::RewriteResult(_) => {}
                Fault::Duplicate => {
                    // A session may use an id only once.
                    let id = json::raw(&format!("duplicate-{}-{turn}", tracked.call.id().0));
                    let sent = repeat(json::with(message, [("id", &*id)]).get().to_owned());
                    if route == Route::Own {
                        tracked.twin = Some(sent);
                    } else {
                        let (echo, echoed) = oneshot::channel();
                        tracked.twin = Some(Box::pin(async {
                            sent.await;
                            let _ = timeout(TWIN_PATIENCE, echoed).await;
                        }));
                        session.expect(Pending {
                            id: Some(Id::new(&id)),
                            turn,
                            place,
                            route,
                            wants: Wants::Echo(echo),
                        });
                    }
                }
                _ => {
                    let tool = tracked.tool;
                    drop(session);
                    let answer = shape::answer(&fault, self.output_schema(tool).as_ref());
                    let (Ok(seen) | Err(seen)) = &answer;
                    let is_it = |pending: &Pending| pending.turn == turn && pending.place == place;
                    self.session.lock().abandon(is_it, Reply::injected(fault.seen(Some(seen))));
                    let id = json::fields(Some(message), ["id"])[0].unwrap_or(RawValue::NULL);
                    answers.push(jsonrpc::response(id, answer.as_deref().map_err(Box::as_ref)));
                    hold = hold.max(fault.hold());
                    continue;
                }
            }
            kept.push(message.get());
        }
        let rest = match jsonrpc::join(content, &kept) {
            _ if answers.is_empty() => Rest::All,
            part => part.map_or(Rest::Nothing, Rest::Part),
        };
        Strike { rest, delay, answers: jsonrpc::join(content, &answers), hold }
    }

    /// What the server last listed as the `outputSchema` of a tool.
    pub(super) fn output_schema(&self, tool: Key) -> Option<Value> {
        let ledger = self.ledger.lock();
        jsonrpc::split(ledger.tools.as_ref()?.get().as_bytes()).into_iter().find_map(|definition| {
            let [name, schema] = json::fields(Some(definition), ["name", "outputSchema"]);
            json::string(name)
                .filter(|name| Key::of(name) == tool)
                .and_then(|_| serde_json::from_str(schema?.get()).ok())
        })
    }
}
