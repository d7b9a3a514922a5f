//! The relays' side of the [`Observer`] contract: every call that is reported gets a result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use crate::content::Content;
use crate::fault::Fault;
use crate::observer::{
    Admitted, Call, CallId, Context, Direction, Observer, Opaque, Outcome, Party, Receipt, Refused, Reply, Seen,
    Treatment,
};

/// An observer, and how much of one message it may be shown.
#[derive(Clone)]
pub struct Recorder {
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) cap: usize,
}

impl Recorder {
    /// Reports a call. The handle that it returns reports the result.
    pub(crate) fn call(&self, call: &Call<'_>) -> Result<OpenCall, Refused> {
        let Admitted { id, treatment, receipt } = self.observer.call(call)?;
        let applied = match treatment {
            _ if !call.faultable => None,
            Treatment::Relay => None,
            Treatment::Inject(fault) => Some(Box::new(AppliedFault { fault, is_refusal: false, seen: None })),
            // A protocol writes a refusal as it writes any other reply of the relay's own.
            Treatment::Refuse(shape) => {
                Some(Box::new(AppliedFault { fault: Fault::Intercept(shape), is_refusal: true, seen: None }))
            }
        };
        Ok(OpenCall {
            observer: self.observer.clone(),
            id,
            receipt,
            started: Instant::now(),
            state: State::Open,
            applied,
        })
    }

    /// Reports a request that could not be read. After a refusal it must not be forwarded.
    pub(crate) fn opaque_request(&self, reason: &str, body: Content<'_>, context: Context<'_>) -> Result<(), Refused> {
        let Content { bytes, length, .. } = body;
        self.observer.opaque(&Opaque { direction: Direction::Request, reason, bytes, length, context })
    }

    /// Reports a reply that could not be read.
    pub(crate) fn opaque_reply(&self, reason: &str, body: Content<'_>, context: Context<'_>) {
        let Content { bytes, length, .. } = body;
        // The upstream has acted already, so withholding its reply would prevent nothing.
        let _ = self.observer.opaque(&Opaque { direction: Direction::Reply, reason, bytes, length, context });
    }
}

/// Whether reading a request left anything that must be committed before it is forwarded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reported {
    /// Nothing was reported, so the request can go at once.
    Nothing,
    /// A call or unreadable traffic was reported.
    Something,
    /// The exchange has a plan to change the request or its reply. Anything that it reported is committed first.
    Intervention,
}

/// A call that the observer knows of. Dropping it closes the call as unanswered.
pub(crate) struct OpenCall {
    observer: Arc<dyn Observer>,
    id: CallId,
    receipt: Option<Receipt>,
    started: Instant,
    state: State,
    applied: Option<Box<AppliedFault>>,
}

/// A call's fault, and what that has shown the agent.
struct AppliedFault {
    fault: Fault,
    /// A policy refused the call, so whatever becomes of it is blamed on the policy.
    is_refusal: bool,
    seen: Option<(Outcome, Option<Box<RawValue>>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    /// Reported as cancelled; only a real answer is worth a second report.
    Cancelled,
    Closed,
}

impl OpenCall {
    pub(crate) fn id(&self) -> CallId {
        self.id
    }

    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        self.receipt.as_ref()
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.applied.as_ref().map(|applied| &applied.fault)
    }

    /// Notes what the agent gets from the call's fault, to be reported with whatever the upstream does.
    pub(crate) fn show(&mut self, seen: Seen<'_>) {
        if let Some(applied) = &mut self.applied {
            applied.seen = Some((seen.outcome, seen.result.map(RawValue::to_owned)));
        }
    }

    /// Notes that the upstream has begun a reply to this call alone. If the fault withholds or cuts that reply, what the
    /// agent gets instead is known from here on.
    pub(crate) fn reply_begins(&mut self) {
        if let Some(seen) = self.fault().and_then(Fault::seen_in_place_of_reply) {
            self.show(seen);
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.state == State::Cancelled
    }

    /// Closes the call with what the upstream answered.
    pub(crate) fn answer(mut self, reply: Reply<'_>) {
        self.report(Reply { late: self.is_cancelled(), ..reply }, State::Closed);
    }

    /// Closes a call that got no answer. A call that was cancelled keeps that result.
    pub(crate) fn abandon(mut self, reply: Reply<'_>) {
        if self.state == State::Open {
            self.report(reply, State::Closed);
        }
    }

    /// Reports the call as cancelled, and keeps it for an answer that may still come.
    pub(crate) fn cancel(&mut self, by: Party) {
        if self.state == State::Open {
            self.report(Reply::new(Outcome::Cancelled, Some(by)), State::Cancelled);
        }
    }

    fn report(&mut self, reply: Reply<'_>, next: State) {
        self.state = next;
        let reply = match &self.applied {
            Some(applied) => applied.amend(reply),
            None => reply,
        };
        self.observer.result(self.id, self.receipt.take(), &Reply { duration: self.started.elapsed(), ..reply });
    }
}

impl AppliedFault {
    /// Adds to `reply` what the agent saw, and moves the blame to the fault where the fault caused the failure.
    fn amend<'a>(&'a self, reply: Reply<'a>) -> Reply<'a> {
        let shown = self.seen.as_ref().map(|(outcome, result)| Seen { outcome: *outcome, result: result.as_deref() });
        // An agent that was kept waiting, or never told of its task, is not to blame for a missing answer.
        let is_due_to_fault = match reply.outcome {
            Outcome::Unanswered if shown.is_some() => true,
            Outcome::Unanswered | Outcome::Cancelled | Outcome::NotForwarded => {
                self.fault.delays_request() && reply.blame == Some(Party::Agent)
            }
            _ => false,
        };
        let blame = if self.is_refusal {
            Some(Party::Policy)
        } else if is_due_to_fault {
            Some(Party::Injected)
        } else {
            reply.blame
        };
        Reply { seen: reply.seen.or(shown), blame, ..reply }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        if self.state == State::Open {
            self.report(Reply::GIVEN_UP, State::Closed);
        }
    }
}

impl<'a> Reply<'a> {
    pub(crate) const GIVEN_UP: Self =
        Self::failed(Outcome::Unanswered, Party::Relay, "the relay stopped waiting for an answer");
    pub(crate) const REFUSED: Self =
        Self::failed(Outcome::NotForwarded, Party::Relay, "the request could not be recorded");

    pub(crate) const fn new(outcome: Outcome, blame: Option<Party>) -> Self {
        Self {
            outcome,
            blame,
            result: None,
            state: None,
            error: None,
            status: None,
            truncated: false,
            late: false,
            loose_id: false,
            events: false,
            duration: Duration::ZERO,
            seen: None,
        }
    }

    /// A fault kept the call from the upstream.
    pub(crate) const fn injected(seen: Seen<'a>) -> Self {
        Self { seen: Some(seen), ..Self::new(Outcome::NotForwarded, Some(Party::Injected)) }
    }

    pub(crate) const fn failed(outcome: Outcome, blame: Party, error: &'a str) -> Self {
        Self { error: Some(error), ..Self::new(outcome, Some(blame)) }
    }

    /// The result for an HTTP status that is not a success. `failure` is the protocol's outcome for an ordinary error.
    pub(crate) fn rejected(status: u16, failure: Outcome) -> Self {
        let reply = match status {
            // The client repeats the request at the new address, and that one is the call.
            307 | 308 => Self { error: Some("redirected"), ..Self::new(Outcome::NotForwarded, None) },
            401 | 403 => Self::new(Outcome::Denied, Some(Party::Agent)),
            502 | 504 => Self::new(Outcome::TransportError, Some(Party::Upstream)),
            400..500 if status != 429 => Self::new(failure, Some(Party::Agent)),
            _ => Self::new(failure, Some(Party::Upstream)),
        };
        Self { status: Some(status), ..reply }
    }
}
