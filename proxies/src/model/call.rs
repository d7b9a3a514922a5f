//! A call that the model asked for, until the agent reports its result.
//!
//! The tool has run by then, so a fault can only change what the model is told. The agent sends the true result again
//! with every later request, so the change is kept and made again each time.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use seamline_core::chat::ToolResult;
use seamline_core::json::Json;
use serde_json::value::RawValue;

use super::observer::{CallObserver, ModelCall, RequestObserver};
use crate::fault::{Fault, Interference, ReplyShape};
use crate::json;
use crate::observer::{Outcome, Party, Reply, Seen};
use crate::table::Key;

/// One call. Every copy of the history that holds it shares this.
#[derive(Default)]
pub(super) struct TrackedCall(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Unreported,
    Open(Box<Open>),
    Answered(Option<Arc<Shown>>),
}

struct Open {
    observer: Box<dyn CallObserver>,
    fault: Option<Fault>,
    started: Instant,
    /// The subagent whose call it is.
    subagent: Option<Key>,
    has_approval: bool,
}

/// What the model is told in place of a call's true result.
pub(super) struct Shown {
    pub content: Json,
    pub is_error: bool,
    outcome: Outcome,
}

impl TrackedCall {
    /// Reports the call, unless that has been done.
    pub(super) fn report(&self, observer: &dyn RequestObserver, call: &ModelCall<'_>, subagent: Option<Key>) {
        let mut state = self.0.lock();
        if matches!(*state, State::Unreported) {
            let (observer, fault) = observer.call(call);
            *state =
                State::Open(Box::new(Open { observer, fault, started: Instant::now(), subagent, has_approval: false }));
        }
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(*self.0.lock(), State::Open(_))
    }

    /// Whether its result is on record, and the model is to get it as it is.
    pub(super) fn is_settled(&self) -> bool {
        matches!(*self.0.lock(), State::Answered(None))
    }

    /// Reports the user's answer on whether the call may be made, the first time that it is seen.
    pub(super) fn approve(&self, granted: bool) {
        let mut state = self.0.lock();
        let State::Open(open) = &mut *state else { return };
        if !std::mem::replace(&mut open.has_approval, true) {
            open.observer.approval(granted);
        }
        if !granted {
            let declined = Reply::failed(Outcome::Denied, Party::Agent, "the user declined the call");
            open.observer.result(&declined);
            *state = State::Answered(None);
        }
    }

    /// Reports the result, the first time that it is seen. Gives what the model is to be told instead, if anything.
    pub(super) fn answer(&self, result: &ToolResult, subagent: Option<Key>) -> Option<Arc<Shown>> {
        let mut state = self.0.lock();
        // A subagent that inherits its parent's history gets a made-up result for the call that started it.
        if let State::Open(open) = &*state
            && open.subagent == subagent
        {
            *state = State::Answered(open.close(result).map(Arc::new));
        }
        match &*state {
            State::Answered(shown) => shown.clone(),
            State::Unreported | State::Open(_) => None,
        }
    }
}

impl Open {
    fn close(&self, result: &ToolResult) -> Option<Shown> {
        let shown = self.fault.as_ref().and_then(|fault| Shown::new(fault, result));
        let shown_content = shown.as_ref().map(|shown| shown.content.to_raw());
        let seen = shown.as_ref().map(|shown| Seen { outcome: shown.outcome, result: shown_content.as_deref() });
        let blame = if result.outcome == Outcome::ToolError { Some(Party::Upstream) } else { None };
        let content = result.content.to_raw();
        self.observer.result(&Reply {
            result: Some(&content),
            seen,
            duration: self.started.elapsed(),
            ..Reply::new(result.outcome, blame)
        });
        shown
    }
}

impl Shown {
    /// What `fault` makes of `result`. `None` if it leaves it as it is.
    fn new(fault: &Fault, result: &ToolResult) -> Option<Self> {
        let error = |message: &str, outcome| Self {
            content: Json::String(format!("Error: {message}")),
            is_error: true,
            outcome,
        };
        match fault {
            Fault::Intercept(ReplyShape::ToolFailure { message }) => Some(error(message, Outcome::ToolError)),
            Fault::Forward(Interference::WithholdReply(lost)) => Some(error(&lost.message, Outcome::Unanswered)),
            Fault::Forward(Interference::RewriteResult(rewrite)) if result.outcome == Outcome::Ok => {
                // Most APIs take a result only as text, so a tool's JSON is in a string.
                let parsed = result.content.as_str().and_then(Json::parse);
                let real = parsed.as_ref().unwrap_or(&result.content);
                let content = Json::from(&*rewrite.apply(Some(&real.to_raw())));
                if content == *real { None } else { Some(Self { content, is_error: false, outcome: Outcome::Ok }) }
            }
            _ => None,
        }
    }

    /// The content as a JSON string.
    pub(super) fn as_text(&self) -> Box<RawValue> {
        json::raw(&self.content.to_text())
    }
}
