//! An observer that keeps a line for each thing it is told.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use seamline_proxies::Observer;
use seamline_proxies::fault::{Fault, ReplyShape};
use seamline_proxies::identity::Identity;
use seamline_proxies::observer::{
    Admitted, Call, CallId, Card, Commit, Context, Elicitation, Opaque, Receipt, Refused, Reply, Treatment,
};
use serde_json::value::RawValue;
use tokio::sync::watch;

use crate::relay::rig::soon;

#[derive(Default)]
pub struct Log {
    lines: watch::Sender<Vec<String>>,
    calls: AtomicU64,
    /// For the next calls that can be given one.
    pub faults: Mutex<VecDeque<Option<Fault>>>,
    /// Set to refuse the next call, as a policy would.
    pub refusal: Mutex<Option<ReplyShape>>,
    pub disk: watch::Sender<Disk>,
    /// Of each call: the labels, `traceparent` and session.
    pub contexts: Mutex<Vec<String>>,
    pub identities: Mutex<Vec<Option<Identity>>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Disk {
    #[default]
    Healthy,
    Stalled,
    FailsCommits,
    TakesCalls(u64),
}

impl Log {
    pub fn lines(&self) -> Vec<String> {
        self.lines.borrow().clone()
    }

    pub fn inject(&self, fault: Fault) {
        self.faults.lock().push_back(Some(fault));
    }

    pub fn results(&self) -> Vec<String> {
        self.lines().into_iter().filter(|line| line.starts_with("result")).collect()
    }

    /// The lines, once there are `count` of them.
    pub async fn at_least(&self, count: usize) -> Vec<String> {
        soon(self.lines.subscribe().wait_for(|lines| lines.len() >= count)).await.unwrap().clone()
    }

    pub fn note(&self, words: &[&str]) {
        let words: Vec<_> = words.iter().copied().filter(|word| !word.is_empty()).collect();
        self.lines.send_modify(|lines| lines.push(words.join(" ")));
    }
}

fn flag(set: bool, word: &str) -> &str {
    if set { word } else { "" }
}

impl Observer for Log {
    fn call(&self, call: &Call<'_>) -> Result<Admitted, Refused> {
        let id = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        if matches!(*self.disk.borrow(), Disk::TakesCalls(most) if id > most) {
            return Err(Refused);
        }
        let Context { identity, labels, traceparent, session } = call.context;
        let context = [labels.header, labels.query, labels.baggage, traceparent, session];
        self.contexts.lock().push(context.map(|part| part.unwrap_or("-")).join(" "));
        self.identities.lock().push(identity.cloned());
        let args = call.args.map_or("", RawValue::get);
        self.note(&[
            &format!("{} {id}", if call.handoff { "handoff" } else { "call" }),
            call.tool,
            args,
            flag(call.truncated, "truncated"),
        ]);
        let treatment = if let Some(shape) = self.refusal.lock().take() {
            Treatment::Refuse(shape)
        } else if call.faultable
            && let Some(Some(fault)) = self.faults.lock().pop_front()
        {
            Treatment::Inject(fault)
        } else {
            Treatment::Relay
        };
        Ok(Admitted { id: CallId(id), treatment, receipt: Some(Box::new(CallId(id))) })
    }

    fn result(&self, CallId(id): CallId, _: Option<Receipt>, reply: &Reply<'_>) {
        self.note(&[
            &format!("result {id} {:?}", reply.outcome),
            &reply.blame.map(|party| format!("by {party:?}")).unwrap_or_default(),
            &reply.state.map(|state| format!("in {state:?}")).unwrap_or_default(),
            &reply.status.filter(|status| *status != 200).map(|status| status.to_string()).unwrap_or_default(),
            reply.result.map_or("", RawValue::get),
            flag(reply.truncated, "truncated"),
            flag(reply.late, "late"),
            flag(reply.loose_id, "loose"),
            flag(reply.error.is_some_and(|error| error.contains("secret")), "leaks"),
            &reply.seen.map(|seen| format!("seen {:?}", seen.outcome)).unwrap_or_default(),
            reply.seen.and_then(|seen| seen.result).map_or("", RawValue::get),
        ]);
    }

    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused> {
        self.note(&[&format!("opaque {:?}:", traffic.direction), traffic.reason]);
        Ok(())
    }

    fn tools(&self, _: &Context<'_>, definitions: &RawValue) {
        self.note(&["tools", definitions.get()]);
    }

    fn elicited(&self, elicitation: &Elicitation<'_>) {
        let call = elicitation.call.map_or("?".to_owned(), |CallId(id)| id.to_string());
        self.note(&["elicited", &call, elicitation.question.get(), elicitation.answer.get()]);
    }

    fn card(&self, card: &Card<'_>) {
        let signature = card.signature.map(|policy| format!("{policy:?}")).unwrap_or_default();
        self.note(&["card", card.name.unwrap_or_default(), &card.removed.join(", "), &signature]);
    }

    fn committed(&self) -> Commit<'_> {
        Box::pin(async {
            let disk = *self.disk.subscribe().wait_for(|disk| *disk != Disk::Stalled).await.unwrap();
            if disk == Disk::FailsCommits { Err(Refused) } else { Ok(()) }
        })
    }
}
