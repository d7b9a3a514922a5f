//! Follows one HTTP request to a model and its reply, and carries out their faults.

use std::pin::Pin;
use std::time::Duration;

use http::{StatusCode, request, response};
use seamline_core::record::Replay;

use super::api::Api;
use super::damage::{HeldReply, Piece};
use super::fault::{self, Damage, ModelFault};
use super::guard::Guarded;
use super::reply::{Ending, Reply};
use super::request::Request;
use super::round::Round;
use super::route::{self, Route};
use super::{Model, session};
use crate::caller::Caller;
use crate::content::{Content, Extent};
use crate::fault::InjectedError;
use crate::fault::reply::{InjectedReply, Replacement};
use crate::json;
use crate::observer::Refused;
use crate::recorder::{Recorder, Reported};
use crate::relay::sse::{Event, Framing};
use crate::relay::{End, Exchange, HeldRequest, Plan, ReplyHandling, Review, is_stream, media_type};

/// One request to a model's API.
pub(super) struct ModelExchange {
    model: Model,
    caller: Caller,
    recorder: Recorder,
    /// Set from when a request for a completion has been read until its reply has ended.
    asking: Option<Box<Asking>>,
    /// A request whose reply has ended, and is held until it has been reviewed.
    ended: Option<Box<Asking>>,
    framing: Option<Framing>,
    /// A call has been reported that the agent has yet to get.
    must_commit: bool,
    /// What a fault gives the agent in place of the real reply.
    replacement: Option<Replacement>,
}

/// A request for a completion that is under way.
struct Asking {
    api: &'static dyn Api,
    round: Round,
    reply: Reply,
    asks_for_stream: bool,
    /// The request's body, if faults or a guard have changed its history.
    edited: Option<String>,
    refusal: Option<InjectedError>,
    held: Option<HeldReply>,
    /// Set for as long as a guard may keep the reply from the agent.
    guarded: Option<Guarded>,
    /// The damage that has been done to the reply.
    damage: Option<Damage>,
    /// A fault answers in the model's place.
    is_refused: bool,
    status: Option<StatusCode>,
    /// How many bytes of events have been read.
    streamed: usize,
}

impl ModelExchange {
    pub(super) fn new(model: Model, caller: Caller, recorder: Recorder) -> Self {
        Self {
            model,
            caller,
            recorder,
            asking: None,
            ended: None,
            framing: None,
            must_commit: false,
            replacement: None,
        }
    }

    fn opaque_request(&self, reason: &str, body: Content<'_>) -> Result<Reported, Refused> {
        self.recorder.opaque_request(reason, body, self.caller.context()).map(|()| Reported::Something)
    }

    /// Reads a whole body or an event of a successful reply, or holds it for a fault.
    fn receive(&mut self, name: &[u8], content: Content<'_>) {
        let Some(asking) = self.asking.as_mut().filter(|asking| asking.has_reply()) else { return };
        asking.streamed += content.bytes.len();
        let text = if asking.streamed > self.recorder.cap { Err(Content::TOO_LARGE) } else { text_of(content) };
        let piece = |data: &str| Piece { name: String::from_utf8_lossy(name).into_owned(), data: data.to_owned() };
        match (text, &mut asking.held) {
            (Ok(data), Some(held)) => held.pieces.push(piece(data)),
            (Ok(data), None) => {
                asking.read(data, self.framing);
                if let Some(guarded) = &mut asking.guarded {
                    guarded.keep(piece(data), self.framing.is_some());
                }
            }
            (Err(reason), _) => asking.reply.found.unread(reason),
        }
        self.must_commit |= asking.report();
        // A client may leave, or send its next request, as soon as it has the last event.
        if asking.reply.found.is_over {
            self.end(End::Complete);
        }
    }
}

impl Exchange for ModelExchange {
    fn caller(&self) -> &Caller {
        &self.caller
    }

    fn request(&mut self, head: &request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        self.caller.session = session::id(&head.headers);
        let (api, model_in_path) = match route::of(&head.method, head.uri.path()) {
            Route::Completion { api, model } => (api, model),
            Route::Harmless => return Ok(Reported::Nothing),
            Route::Unknown => return self.opaque_request("its path belongs to no model API that Seamline reads", body),
        };
        let (text, mut request) =
            match text_of(body).and_then(|text| Ok((text, Request::read(text, &self.model.repeats)?))) {
                Ok(read) => read,
                Err(reason) => return self.opaque_request(reason, body),
            };
        request.model = model_in_path.map(str::to_owned).or(request.model);
        let subagent = session::subagent(&head.headers);
        let (mut round, edits) = Round::begin(&self.model, &mut request, &self.caller.context(), subagent);
        let edited = edits.apply(api, text);
        let stop = round.guard().and_then(|guard| guard.refusal());
        let (refusal, held) = match if stop.is_none() { round.fault() } else { None } {
            Some(ModelFault::Refuse(error)) => (Some(error), None),
            Some(ModelFault::Damage(damage)) => (None, Some(HeldReply { damage, pieces: Vec::new() })),
            None => (None, None),
        };
        let is_refused = refusal.is_some();
        let refusal = refusal.or(stop.map(|why| InjectedError::http(StatusCode::BAD_REQUEST, why)));
        let mut guarded = None;
        // A subagent's reply is not addressed to the user.
        if round.guard().is_some() && subagent.is_none() && refusal.is_none() && held.is_none() {
            guarded = Guarded::new(api, &head.uri, edited.as_deref().unwrap_or(text), &request);
        }
        round.is_held = guarded.is_some();
        let intervenes = edited.is_some() || refusal.is_some() || held.is_some() || guarded.is_some();
        self.asking = Some(Box::new(Asking {
            api,
            round,
            reply: Reply::new(api),
            asks_for_stream: request.asks_for_stream,
            edited,
            refusal,
            held,
            guarded,
            damage: None,
            is_refused,
            status: None,
            streamed: 0,
        }));
        Ok(if intervenes { Reported::Intervention } else { Reported::Something })
    }

    fn plan(&mut self, _request: HeldRequest<'_>) -> Plan {
        let Some(asking) = &mut self.asking else { return Plan::forward(ReplyHandling::Pass) };
        if let Some(error) = asking.refusal.take() {
            let (reply, status) = fault::refusal(asking.api, &error);
            asking.status = Some(status);
            return Plan::Respond(reply);
        }
        let then = match (&asking.held, &asking.guarded) {
            (Some(_), _) => ReplyHandling::Replace,
            (None, Some(_)) => ReplyHandling::Review,
            (None, None) => ReplyHandling::Pass,
        };
        Plan::Forward { delay: Duration::ZERO, body: asking.edited.take(), then }
    }

    fn replayed(&mut self, replay: &Replay) -> bool {
        let Some(asking) = &mut self.asking else { return false };
        asking.round.replayed(replay);
        true
    }

    fn reply(&mut self, head: &mut response::Parts) {
        let Some(asking) = &mut self.asking else { return };
        asking.status = Some(head.status);
        let media_type = media_type(&head.headers).to_ascii_lowercase();
        self.framing = if media_type.ends_with("ndjson") {
            Some(Framing::Lines)
        // Some servers give their streams no type, and clients do not look.
        } else if is_stream(&head.headers) || asking.asks_for_stream && !media_type.ends_with("json") {
            Some(Framing::Events)
        } else {
            None
        };
    }

    fn framing(&self) -> Option<Framing> {
        self.framing
    }

    fn event(&mut self, event: Event<'_>) {
        self.receive(event.name, event.data);
    }

    fn is_waiting(&self) -> bool {
        self.asking.is_some()
    }

    fn body(&mut self, body: Content<'_>) {
        self.receive(&[], body);
    }

    fn must_commit(&mut self) -> bool {
        std::mem::take(&mut self.must_commit)
    }

    fn end(&mut self, end: End<'_>) {
        let Some(mut asking) = self.asking.take() else { return };
        if end == End::Complete {
            self.replacement = asking.release_held(self.framing);
        }
        asking.reply.end(asking.damage.is_some());
        let is_whole = end == End::Complete && asking.has_reply() && asking.reply.found.ending != Some(Ending::Failed);
        if !asking.guarded.as_mut().is_some_and(|guarded| guarded.ends(is_whole, &asking.reply.found, &asking.round)) {
            asking.release();
        }
        self.must_commit |= asking.report();
        let error = asking.error(end);
        let was_hit = asking.is_refused || asking.damage.is_some();
        asking.round.complete(&asking.reply.found, asking.status.map(u16::from), error.as_deref(), was_hit);
        self.ended = Some(asking).filter(|asking| asking.guarded.is_some());
    }

    fn is_holding(&self) -> bool {
        let Some(asking) = &self.asking else { return false };
        let holds = |guarded: &Guarded| guarded.holds(asking.has_reply(), &asking.reply.found, &asking.round);
        asking.guarded.as_ref().is_some_and(holds)
    }

    fn review(&mut self) -> Pin<Box<dyn Future<Output = Review> + Send + '_>> {
        Box::pin(async {
            if let Some(asking) = &mut self.asking {
                asking.release();
                asking.report();
            }
            let Some(mut asking) = self.ended.take() else { return Review::Deliver };
            let Asking { guarded: Some(guarded), round, reply, .. } = &mut *asking else { return Review::Deliver };
            let review = guarded.review(round, &reply.found).await;
            if matches!(review, Review::AskAgain(_)) {
                (asking.reply, asking.status, asking.streamed) = (Reply::new(asking.api), None, 0);
                self.asking = Some(asking);
            }
            review
        })
    }

    fn injected_reply(&mut self) -> Option<InjectedReply> {
        self.replacement.take().map(|content| InjectedReply { delay: None, content })
    }
}

impl Asking {
    fn has_reply(&self) -> bool {
        self.status.is_some_and(|status| status.is_success())
    }

    /// Lets the reply go to the agent unchecked, since it is not the last of the turn, or is no reply at all.
    fn release(&mut self) {
        self.guarded = None;
        self.round.is_held = false;
    }

    fn read(&mut self, data: &str, framing: Option<Framing>) {
        match framing {
            Some(_) => self.reply.read_event(data),
            None => self.reply.read_body(data),
        }
    }

    /// Reports the steps that are ready, and says whether the agent can act on any of them.
    fn report(&mut self) -> bool {
        let may_act = self.round.report_steps(self.reply.take_steps(), self.damage == Some(Damage::BadArguments));
        // A client need not wait for the counts of tokens that may follow.
        if let Some(ending) = self.reply.found.ending {
            self.round.add_reply(self.reply.found.id.as_deref(), ending == Ending::Finished);
        }
        may_act
    }

    /// Damages a reply that was held, and reads what is left of it. Gives what the agent gets, if that has changed.
    fn release_held(&mut self, framing: Option<Framing>) -> Option<Replacement> {
        let mut held = self.held.take()?;
        self.damage = Some(held.damage).filter(|_| held.damage(self.api, framing.is_some()));
        // A client makes nothing of half a body.
        if framing.is_some() || self.damage != Some(Damage::Disconnect) {
            for piece in &held.pieces {
                self.read(&piece.data, framing);
            }
        }
        Some(match self.damage? {
            Damage::Disconnect => Replacement::TextThenBreak(held.to_body(framing)),
            Damage::CutShort | Damage::BadArguments => Replacement::Text(held.to_body(framing)),
        })
    }

    /// Why the agent got no whole reply, if so. The provider's own words are left out, since they may quote the key.
    fn error(&self, end: End<'_>) -> Option<String> {
        if let Some(status) = self.status.filter(|status| !status.is_success()) {
            return Some(format!("the model's API answered {}", status.as_u16()));
        }
        let reason = match (self.reply.found.ending, end) {
            (Some(Ending::Finished), _) => return None,
            (Some(Ending::CutShort), _) => "the model ran out of tokens",
            (Some(Ending::Failed), _) => "the model's API reported an error in its reply",
            (None, _) if self.damage == Some(Damage::Disconnect) => "the connection broke",
            (None, End::Complete) => "the reply ended early",
            (None, end) => end.reply().error?,
        };
        Some(reason.to_owned())
    }
}

/// A body or an event's data as text. The error says why it cannot be read.
fn text_of(content: Content<'_>) -> Result<&str, &'static str> {
    match content.extent {
        Extent::Whole => str::from_utf8(json::unpadded(content.bytes)).map_err(|_| "it is not UTF-8"),
        Extent::Truncated { .. } => Err(Content::TOO_LARGE),
        Extent::Undecodable => Err(Content::UNDECODABLE),
    }
}
