//! A tap as the observer of a model relay.
//!
//! No identity is stored, since a request's credential is the API key.

use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use seamline_core::record::{self, Attribution, Body, Completion, Entry, GuardOutcome, Injected, Replay};
use seamline_evidence::keys;
use seamline_proxies::fault::Fault;
use seamline_proxies::model::{
    CallObserver, Circumstances, Conversation, ModelCall, ModelFault, ModelObserver, Objection, ReplyGuard,
    RequestObserver, Speech,
};
use seamline_proxies::observer::{Call, Context, Http, Opaque, Reply};
use serde_json::value::RawValue;
use tokio::task::spawn_blocking;

use super::{Address, Tap, convert};
use crate::faults::{Hit, Layer, Target};
use crate::meters::count_guarded;
use crate::registry::Placement;

/// Conversations are numbered from 1 in each process, so this keeps their episodes apart in a shared folder.
static PROCESS: LazyLock<String> = LazyLock::new(|| hex::encode(keys::random::<3>()));

/// One request to a model. The episode's end waits until this is dropped.
struct ModelRequest {
    tap: Arc<Tap>,
    address: Address<'static>,
    conversation: u64,
    trace: Option<String>,
    fault: Option<Injected>,
}

/// A call that a model asked for. The episode's end does not wait for its result, which may never come.
struct FunctionCall {
    tap: Arc<Tap>,
    id: u64,
    episode: String,
    by: Attribution,
}

impl ModelObserver for Tap {
    fn episode_of(&self, context: &Context<'_>) -> Option<String> {
        let Placement { episode, open_episode, .. } = self.registry.place(convert::clues(context));
        // An episode may be begun again under the same name, and then it has another trace.
        let trace = open_episode.as_ref().map_or("", |episode| &episode.trace);
        match episode {
            Some((name, _)) => Some(format!("episode {name} {trace}")),
            None => context.session.map(|id| format!("session {id}")),
        }
    }

    fn request(self: Arc<Self>, context: &Context<'_>, conversation: &Conversation) -> Box<dyn RequestObserver> {
        let Placement { episode, open_episode, disputed } = self.registry.place(convert::clues(context));
        let (episode, by) = match episode {
            Some((name, by)) => (name.into_owned(), by),
            None => self.stand_in_episode(context, conversation),
        };
        if let Some(episode) = &open_episode {
            episode.in_flight.send_modify(|count| *count += 1);
        }
        Box::new(ModelRequest {
            tap: self,
            address: Address { episode: episode.into(), by, open_episode, disputed },
            conversation: conversation.number,
            trace: convert::trace(context).map(|(trace, _)| trace.to_owned()),
            fault: None,
        })
    }
}

impl Tap {
    /// The episode of a request that names none: its session, the trace that its conversation began in, or that.
    fn stand_in_episode(&self, context: &Context<'_>, conversation: &Conversation) -> (String, Attribution) {
        if let Some(id) = context.session {
            return (format!("session-{:.16}", self.digest(id.as_bytes())), Attribution::Session);
        }
        match convert::trace(&Context { traceparent: conversation.traceparent.as_deref(), ..Context::default() }) {
            Some((trace, _)) => (trace.to_owned(), Attribution::Trace),
            None => (format!("conversation-{}-{}", *PROCESS, conversation.number), Attribution::Conversation),
        }
    }
}

impl RequestObserver for ModelRequest {
    fn said(&self, speech: Speech, content: &RawValue) {
        let message = record::Message { content, conversation: Some(self.conversation) };
        self.record(match speech {
            Speech::Instructions => Body::Instructions(message),
            Speech::Input => Body::Input(message),
            Speech::Output => Body::Output(message),
        });
    }

    fn tools(&self, definitions: &RawValue) {
        self.record(Body::Tools(record::Tools { tools: definitions }));
    }

    fn call(&self, call: &ModelCall<'_>) -> (Box<dyn CallObserver>, Option<Fault>) {
        let hit = self.draw(Layer::Function, call);
        let (fault, injected) = hit.and_then(|hit| Some((Fault::new(hit.kind, hit.settings)?, hit.record))).unzip();
        let id = self.tap.next_id.fetch_add(1, Ordering::Relaxed);
        self.record(Body::Call(record::Call {
            id,
            protocol: call.protocol.into(),
            tool: call.tool.into(),
            args: call.args,
            truncated: call.args.is_none(),
            trace_id: self.trace.as_deref().map(Into::into),
            fault: if call.is_spoilt { self.fault.clone() } else { injected },
            conversation: Some(self.conversation),
            ..record::Call::default()
        }));
        let (episode, by) = (self.address.episode.to_string(), self.address.by);
        (Box::new(FunctionCall { tap: self.tap.clone(), id, episode, by }), fault)
    }

    fn opaque(&self, traffic: &Opaque<'_>) {
        self.tap.meters.opaque.increment(1);
        self.record(Body::Opaque(convert::opaque(traffic, self.tap.digest(traffic.bytes))));
    }

    fn fault(&mut self) -> Option<ModelFault> {
        let request = ModelCall { protocol: "", tool: "", args: None, faultable: true, is_spoilt: false };
        let hit = self.draw(Layer::Model, &request)?;
        self.fault = Some(hit.record);
        ModelFault::new(hit.kind, hit.settings)
    }

    fn guard(&self) -> Option<&dyn ReplyGuard> {
        if self.tap.role.guard.is_some() { Some(self) } else { None }
    }

    fn replayed(&self, replay: &Replay) {
        self.record(Body::Replay(replay.clone()));
    }

    fn completed(&mut self, completion: Completion<'_>, was_hit: bool) {
        if let Some(episode) = &self.address.open_episode {
            episode.has_met_fault.fetch_or(was_hit, Ordering::Relaxed);
        }
        let fault = self.fault.take().filter(|_| was_hit);
        self.record(Body::Completion(Completion { fault, ..completion }));
    }
}

impl ReplyGuard for ModelRequest {
    fn refusal(&self) -> Option<String> {
        self.tap.journal.remembering()?.memory.stop_notice(&self.address.episode)
    }

    fn is_answer(&self, tool: &str) -> bool {
        self.tap.role.guard.as_ref().is_some_and(|guard| guard.is_answer(tool))
    }

    fn review(&self, circumstances: Circumstances) -> Pin<Box<dyn Future<Output = Option<Objection>> + Send>> {
        let tap = self.tap.clone();
        let remembering = tap.journal.remembering();
        let held = remembering.and_then(|relay| relay.held(&self.address.episode, self.conversation, circumstances));
        Box::pin(async move {
            let guard = tap.role.guard.clone()?;
            let Ok(Some(objection)) = spawn_blocking(move || held.map(|held| guard.review(&held))).await else {
                tracing::warn!("`{}` passed a reply on unchecked: its episode is too long or too old", tap.name());
                count_guarded(tap.name(), "unchecked".to_owned());
                return None;
            };
            if objection.is_none() {
                count_guarded(tap.name(), "passed".to_owned());
            }
            objection
        })
    }

    fn carried_out(&self, objection: &Objection) {
        let Objection { outcome, strategy, hard, soft, correction, notice } = objection.clone();
        let text = if outcome.asks_again() { &correction } else { &notice };
        let (conversation, strategy) = (self.conversation, strategy.map(Into::into));
        self.record(Body::Guard(record::Guard { conversation, outcome, strategy, hard, soft, text: text.into() }));
        count_guarded(self.tap.name(), record::word(outcome));
        if matches!(outcome, GuardOutcome::Paused | GuardOutcome::Stopped) {
            let (done, episode) = (record::word(outcome), &self.address.episode);
            tracing::warn!("the guard of `{}` has {done} the episode {episode}. {notice}", self.tap.name());
        }
    }
}

impl ModelRequest {
    fn record(&self, body: Body<'_>) {
        self.tap.journal.record(&self.address.entry(body));
    }

    fn draw(&self, layer: Layer, &ModelCall { tool, args, faultable, .. }: &ModelCall<'_>) -> Option<Hit> {
        let (context, http) = (Context::default(), Http::default());
        let call = Call { method: "", tool, handoff: false, args, truncated: args.is_none(), faultable, context, http };
        let hit = self.tap.choose_fault(&Target { layer, ..self.tap.target(&call) }, &self.address)?;
        self.tap.meters.faults.increment(1);
        Some(hit)
    }
}

impl Drop for ModelRequest {
    fn drop(&mut self) {
        if let Some(episode) = &self.address.open_episode {
            episode.in_flight.send_modify(|count| *count -= 1);
        }
    }
}

impl CallObserver for FunctionCall {
    fn approval(&self, granted: bool) {
        self.record(Body::Approval(record::Approval { call: Some(self.id), granted, question: None, answer: None }));
    }

    fn result(&self, reply: &Reply<'_>) {
        self.tap.meters.count(reply.outcome, reply.duration);
        self.record(Body::Result(convert::result(self.id, reply)));
    }
}

impl FunctionCall {
    fn record(&self, body: Body<'_>) {
        let episode = Some(self.episode.as_str().into());
        self.tap.journal.record(&Entry { episode, attributed_by: Some(self.by), ..body.into() });
    }
}
