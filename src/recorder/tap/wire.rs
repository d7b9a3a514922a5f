//! A tap as the observer of an MCP, REST or A2A relay.

use std::sync::atomic::Ordering;
use std::time::Duration;

use seamline_core::record;
use seamline_core::record::{Body, Entry, Gap, Injected, Refusal};
use seamline_core::text::Consent;
use seamline_proxies::Observer;
use seamline_proxies::a2a::SignedCards;
use seamline_proxies::fault::Fault;
use seamline_proxies::observer::{
    Admitted, Call, CallId, Card, Commit, Context, Elicitation, Opaque, Receipt, Refused, Reply, Treatment,
};
use serde_json::value::RawValue;

use super::{Address, PendingCall, Tap, convert};
use crate::faults::{Hit, Layer, Target};
use crate::policy::{self, Decision};
use crate::registry::Clues;

impl Observer for Tap {
    fn call(&self, call: &Call<'_>) -> Result<Admitted, Refused> {
        let session = call.context.session.map(|id| self.digest(id.as_bytes()));
        let harmless = matches!(call.method, "GET" | "HEAD" | "OPTIONS");
        let address = self.address(Clues { harmless, ..convert::clues(&call.context) }, session.as_deref());
        let decision = self.policy.as_ref().and_then(|policy| policy.decide(&address.episode, &self.target(call)));
        let (allowed, refusal) = match decision {
            Some(Decision::Allowed(allowed)) => (Some(allowed), None),
            Some(Decision::Refused(refusal)) => (None, Some(refusal)),
            None => (None, None),
        };
        let (treatment, injected) = if let Some(refusal) = &refusal {
            (Treatment::Refuse(policy::refusal_reply(refusal, call)), None)
        } else if let Some(hit) = self.choose_fault(&self.target(call), &address)
            && let Some(fault) = Fault::new(hit.kind, hit.settings)
        {
            (Treatment::Inject(fault), Some(hit.record))
        } else {
            (Treatment::Relay, None)
        };
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let masker = self.journal.masker();
        let identity = call.context.identity.map(|identity| self.identities.masked(identity, self.role.tokens, masker));
        let body = self.describe(id, call, injected, refusal, session.as_deref());
        let entry = address.entry(body);
        let mut masked = masker.mask(&entry);
        if let Some(identity) = &identity {
            masked = masked.with(identity);
        }
        self.admit_masked(&entry, &masked)?;
        drop(entry);

        let Address { episode, by, open_episode, .. } = address;
        if let Some(episode) = &open_episode {
            episode.in_flight.send_modify(|count| *count += 1);
        }
        self.pending.fetch_add(1, Ordering::SeqCst);
        let pending = Box::new(PendingCall { episode: episode.into_owned(), by, open_episode, allowed });
        if matches!(treatment, Treatment::Inject(_)) {
            self.meters.faults.increment(1);
        }
        if matches!(treatment, Treatment::Refuse(_)) && !call.faultable {
            // The relay cannot put its own reply in this call's place. Not admitting the call still keeps it from
            // the upstream.
            let result = record::CallResult {
                call: id,
                outcome: record::Outcome::NotForwarded,
                blame: Some(record::Party::Policy),
                ..Default::default()
            };
            self.record_result(result, Some(pending), Duration::ZERO);
            return Err(Refused);
        }
        Ok(Admitted { id: CallId(id), treatment, receipt: Some(pending) })
    }

    fn result(&self, CallId(id): CallId, receipt: Option<Receipt>, reply: &Reply<'_>) {
        let pending = receipt.and_then(|receipt| receipt.downcast().ok());
        self.record_result(convert::result(id, reply), pending, reply.duration);
    }

    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused> {
        self.record_opaque(traffic)
    }

    fn tools(&self, context: &Context<'_>, definitions: &RawValue) {
        self.note(context, Body::Tools(record::Tools { tools: definitions }));
        *self.latest_tools.lock() = Some(definitions.to_owned());
    }

    fn elicited(&self, &Elicitation { call, question, answer, ref context }: &Elicitation<'_>) {
        let call = call.map(|CallId(id)| id);
        let granted = Consent::of_elicitation(&answer.into(), "") == Consent::Given;
        self.note(
            context,
            Body::Approval(record::Approval { call, granted, question: Some(question), answer: Some(answer) }),
        );
    }

    fn card(&self, card: &Card<'_>) {
        if card.signature == Some(SignedCards::Pass) {
            let reason = "a signed agent card was passed on as it was, so its client goes round the relay".into();
            self.journal.record(&Body::Gap(Gap { reason }).into());
        }
    }

    fn committed(&self) -> Commit<'_> {
        let Some(end_of_set_up) = self.registry.set_up.end() else { return Box::pin(self.journal.committed()) };
        Box::pin(async move {
            end_of_set_up.await;
            self.journal.committed().await
        })
    }
}

impl Tap {
    /// Records a call's result in the episode of the call.
    fn record_result(&self, result: record::CallResult<'_>, call: Option<Box<PendingCall>>, took: Duration) {
        if let Some(allowed) = call.as_ref().and_then(|call| call.allowed.as_ref()) {
            allowed.note_result(&result);
        }
        self.meters.count(result.outcome, took);
        let mut entry = Entry::from(Body::Result(result));
        if let Some(call) = &call {
            entry.episode = Some(call.episode.as_str().into());
            entry.attributed_by = Some(call.by);
        }
        self.journal.record(&entry);
        let Some(call) = &call else { return };
        self.pending.fetch_sub(1, Ordering::SeqCst);
        if let Some(episode) = &call.open_episode {
            episode.in_flight.send_modify(|count| *count -= 1);
        }
    }

    /// The call as fault rules and the policy see it.
    pub(super) fn target<'a>(&'a self, call: &'a Call<'a>) -> Target<'a> {
        Target {
            layer: Layer::Wire,
            relay: self.name(),
            name: if call.handoff { self.name() } else { call.tool },
            call,
            masker: self.journal.masker(),
        }
    }

    /// The fault for this call, if any. The episode's own rules come before those for all traffic.
    pub(super) fn choose_fault(&self, target: &Target<'_>, address: &Address<'_>) -> Option<Hit> {
        if !target.call.faultable {
            return None;
        }
        if let Some(episode) = &address.open_episode
            && let Some(hit) = episode.faults.lock().draw(target)
        {
            // A fault on a request to a model needs the reply that it is to damage, so it has fired only after that.
            episode.has_met_fault.fetch_or(target.layer != Layer::Model, Ordering::Relaxed);
            return Some(hit);
        }
        self.standing_faults.draw(&address.episode, target)
    }

    /// The record of a call or handoff. It lacks the identity, which is masked once for each token and added later.
    fn describe<'a>(
        &'a self,
        id: u64,
        call: &Call<'a>,
        fault: Option<Injected>,
        refused: Option<Refusal>,
        session: Option<&'a str>,
    ) -> Body<'a> {
        let (trace_id, span_id) =
            convert::trace(&call.context).map(|(trace, span)| (trace.into(), span.into())).unzip();
        let stored = record::Call {
            id,
            protocol: self.role.protocol.name().into(),
            method: Some(call.method.into()),
            args: call.args,
            truncated: call.truncated,
            trace_id,
            span_id,
            fault,
            refused,
            ..record::Call::default()
        };
        if call.handoff {
            let from = self.role.from.as_deref().map(Into::into);
            return Body::Handoff(record::Call { from, tool: self.name().into(), ..stored });
        }
        Body::Call(record::Call {
            tool: call.tool.into(),
            session: session.map(Into::into),
            routes: call.http.routes.to_vec(),
            idempotency: call.http.idempotency_key.map(|key| self.digest(key)),
            ..stored
        })
    }

    /// Records something that changes nothing by itself, and so disputes no episode.
    pub(super) fn note(&self, context: &Context<'_>, body: Body<'_>) {
        let session = context.session.map(|id| self.digest(id.as_bytes()));
        let address = self.address(convert::clues(context), session.as_deref());
        self.journal.record(&Address { disputed: Vec::new(), ..address }.entry(body));
    }
}
