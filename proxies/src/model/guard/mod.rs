//! Holds a model's final reply until a [`ReplyGuard`] has seen it, and carries out what that decides.
//!
//! The agent never learns that the model was asked again. So the reply that was held back and the guard's words are kept
//! as an *aside*, and put back into the history of every later request.

mod dialect;
mod note;

use std::pin::Pin;

use http::{StatusCode, Uri};
use seamline_core::json::Json;
use seamline_core::record::GuardOutcome;
use serde_json::Value;

pub(super) use self::dialect::Dialect;
use super::api::Api;
use super::damage::Piece;
use super::fault;
use super::forms::Form;
use super::reply::{Found, Reply};
use super::request::{Item, Request};
use super::round::Round;
use crate::fault::InjectedError;
use crate::relay::{LocalReply, Review};

/// However a contract chains its strategies, one request costs no more than this many further ones.
const MOST_ASKED_AGAIN: usize = 100;

/// Decides whether the agent gets the replies to one request.
pub trait ReplyGuard {
    /// Why the request must not reach the model at all, if so.
    fn refusal(&self) -> Option<String>;

    /// Whether a call of `tool` only hands over the final answer.
    fn is_answer(&self, tool: &str) -> bool;

    /// What is wrong with the reply that has just been reported, if anything is.
    fn review(&self, circumstances: Circumstances) -> Pin<Box<dyn Future<Output = Option<Objection>> + Send>>;

    /// The relay has acted on `objection`.
    fn carried_out(&self, objection: &Objection);
}

/// What a guard should know of a request, besides its records.
#[derive(Debug, Clone, Copy)]
pub struct Circumstances {
    /// The request offered the model tools.
    pub offers_tools: bool,
    /// The model can be asked for another reply.
    pub can_ask_again: bool,
}

/// What is to be done about a reply.
#[derive(Debug, Clone)]
pub struct Objection {
    /// What becomes of the reply.
    pub outcome: GuardOutcome,
    /// The contract's recovery strategy that calls for this, if one does.
    pub strategy: Option<String>,
    /// The names of the hard constraints that the reply breaks.
    pub hard: Vec<String>,
    /// The same for the soft ones.
    pub soft: Vec<String>,
    /// What the model is told, if it is asked again.
    pub correction: String,
    /// What the user is told otherwise, or if the model then gives no other reply.
    pub notice: String,
}

/// One request whose replies are held.
pub(super) struct Guarded {
    api: &'static dyn Api,
    dialect: Dialect,
    form: Form,
    /// The body that the model was sent last.
    request: String,
    /// The agent wrote the start of the reply itself, and another reply would not go on from that.
    is_prefilled: bool,
    times_asked_again: usize,
    /// The reply so far: its events, or its one body.
    pieces: Vec<Piece>,
    is_stream: bool,
    /// The reply came to its end, with no error.
    is_whole: bool,
    /// The reply before this one, if the model has been asked again.
    rejected: Option<Rejected>,
}

struct Rejected {
    reply: Value,
    id: Option<String>,
    objection: Objection,
    /// How long the aside was before this reply was added to it.
    aside_length: usize,
}

impl Guarded {
    /// `None` if the request's reply is never addressed to a user.
    pub(super) fn new(api: &'static dyn Api, uri: &Uri, body: &str, request: &Request<'_>) -> Option<Self> {
        Some(Self {
            api,
            dialect: api.dialect()?,
            form: Form::asked_for(uri.path(), uri.query().unwrap_or_default(), body),
            request: body.to_owned(),
            is_prefilled: matches!(request.items.last(), Some(Item::Output(_))),
            times_asked_again: 0,
            pieces: Vec::new(),
            is_stream: false,
            is_whole: false,
            rejected: None,
        })
    }

    pub(super) fn keep(&mut self, piece: Piece, is_stream: bool) {
        self.pieces.push(piece);
        self.is_stream = is_stream;
    }

    /// Whether the agent must get nothing of a reply that is still coming.
    pub(super) fn holds(&self, is_success: bool, found: &Found, round: &Round) -> bool {
        if is_success { may_be_final(found, round) } else { self.rejected.is_some() }
    }

    /// Notes that the reply has ended, and says whether it is to be reviewed.
    pub(super) fn ends(&mut self, is_whole: bool, found: &Found, round: &Round) -> bool {
        self.is_whole = is_whole;
        self.holds(is_whole, found, round)
    }

    /// Decides what the agent gets, and adds that to its conversation, unless the model is asked again.
    pub(super) async fn review(&mut self, round: &mut Round, found: &Found) -> Review {
        let has_reply = self.is_whole && !round.is_reply_empty();
        if let Some(Rejected { reply, id, objection, aside_length }) = self.rejected.take().filter(|_| !has_reply) {
            round.aside.truncate(aside_length);
            let objection = Objection { outcome: GuardOutcome::Annotated, strategy: None, ..objection };
            return self.tell_user(Some(reply), id.as_deref(), &objection, round);
        }
        let can_ask_again = !self.is_prefilled && self.times_asked_again < MOST_ASKED_AGAIN;
        let circumstances = Circumstances { offers_tools: round.offers_tools(), can_ask_again };
        let reviewing = round.guard().filter(|_| has_reply).map(|guard| guard.review(circumstances));
        let objection = match reviewing {
            Some(reviewing) => reviewing.await,
            None => None,
        };
        let Some(mut objection) = objection else {
            round.is_held = false;
            round.add_reply(found.id.as_deref(), true);
            return Review::Deliver;
        };
        let reply = self.whole_reply();
        if objection.outcome.asks_again() {
            if let Some(body) = reply.as_ref().and_then(|reply| self.ask_again(reply, found, &objection, round)) {
                return Review::AskAgain(body);
            }
            objection.outcome = GuardOutcome::Annotated;
        }
        self.tell_user(reply, found.id.as_deref(), &objection, round)
    }

    /// The body that gives the model its `reply` and the correction. `None` if either has a shape that is not known.
    fn ask_again(&mut self, reply: &Value, found: &Found, objection: &Objection, round: &mut Round) -> Option<String> {
        let said = self.dialect.as_messages(reply)?;
        let correction = self.dialect.answer(&said, &objection.correction);
        let mut body = dialect::continued(&self.request, found.id.as_deref(), &said, &correction)?;
        if objection.outcome == GuardOutcome::Restricted && round.offers_tools() {
            body = self.dialect.restricted(&body, found.tools.first().map(String::as_str));
        }
        round.guard()?.carried_out(objection);
        let (id, aside_length) = (found.id.clone(), round.aside.len());
        self.rejected = Some(Rejected { reply: reply.clone(), id, objection: objection.clone(), aside_length });
        round.aside.extend(said.iter().chain(&correction).map(|message| format!("{message},")));
        round.ask_again();
        self.times_asked_again += 1;
        self.pieces.clear();
        self.request = body.get().to_owned();
        Some(self.request.clone())
    }

    /// Gives the agent the notice: in `reply`, or as an error where a reply has no place for words.
    fn tell_user(&self, reply: Option<Value>, id: Option<&str>, objection: &Objection, round: &mut Round) -> Review {
        if let Some(guard) = round.guard() {
            guard.carried_out(objection);
        }
        let changed = reply.and_then(|reply| match objection.outcome {
            GuardOutcome::Annotated => note::added(self.dialect, reply, &objection.notice),
            _ => note::in_place_of(self.dialect, reply, &objection.notice),
        });
        let changed = changed.map(|reply| reply.to_string());
        let written = changed.as_deref().and_then(|reply| self.form.write(self.api, &Json::parse(reply)?));
        let mut delivered = Reply::new(self.api);
        if let Some(reply) = changed.filter(|_| written.is_some()) {
            delivered.read_body(&reply);
            delivered.end(false);
        }
        round.restate(delivered.take_steps());
        round.is_held = false;
        round.add_reply(id, written.is_some());
        Review::Respond(match written {
            Some((content_type, body)) => LocalReply::new(StatusCode::OK, content_type, body),
            None => fault::refusal(self.api, &InjectedError::http(StatusCode::BAD_REQUEST, objection.notice.clone())).0,
        })
    }

    fn whole_reply(&self) -> Option<Value> {
        let whole = match &self.pieces[..] {
            [body] if !self.is_stream => match Json::parse(&body.data)? {
                Json::Array(chunks) => {
                    let piece = |chunk: &Json| Piece { name: String::new(), data: chunk.to_string() };
                    self.api.join(&chunks.iter().map(piece).collect::<Vec<_>>())?
                }
                whole => whole,
            },
            events => self.api.join(events)?,
        };
        serde_json::from_str(&whole.to_string()).ok()
    }
}

/// Whether nothing in the reply so far shows that the turn goes on after it.
fn may_be_final(found: &Found, round: &Round) -> bool {
    let is_answer = |tool: &String| round.guard().is_some_and(|guard| guard.is_answer(tool));
    !found.is_paused && found.tools.iter().all(is_answer)
}
