//! What a contract is held against: turns, from a log of states or from evidence.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use crate::document::{Problems, Row, Rows};
use crate::evidence::mask::{Lens, pseudonym};
use crate::evidence::record::{Origin, Outcome};
use crate::json::Json;
use crate::judge::episode::{Call, CallKind, Episode, Message};

const SESSION: &str = "session session_id sessionId conversation_id conversationId thread_id threadId";

static KEYLESS: LazyLock<Lens> = LazyLock::new(Lens::default);

/// One conversation, or one task.
pub struct Session {
    /// Its name.
    pub id: String,
    /// Its turns.
    pub turns: Vec<Turn>,
    /// Why the evidence on it cannot be relied on.
    pub(super) doubt: Option<String>,
    /// It says which tools were called, even if none was.
    pub(super) shows_calls: bool,
}

/// The fields of one turn, and its calls.
pub struct Turn {
    state: Json,
    pub(super) steps: Vec<Step>,
    /// What the agent did, in words whose spread can be compared.
    pub(super) labels: Vec<String>,
    /// How it was masked, if it is from evidence.
    lens: Option<Lens>,
}

/// A call.
pub(super) struct Step {
    pub relay: String,
    pub tool: String,
    pub succeeded: bool,
    pub args: Option<Json>,
    result: Option<Json>,
}

/// A turn's fields, with those of one of its calls.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    turn: &'a Turn,
    step: Option<&'a Step>,
}

impl Session {
    /// The sessions in a log of one state a turn. Rows with the same `session` belong together.
    pub fn all_in(log: &Rows) -> Result<Vec<Self>, Problems> {
        if log.is_csv {
            return Err(log.whole_error("CSV cannot tell numbers and flags from text; give the turns as JSON Lines"));
        }
        let (mut sessions, mut places) = (Vec::new(), HashMap::new());
        for row in &log.rows {
            let id = row.first(SESSION).map_or_else(|| "1".to_owned(), |id| KEYLESS.text(&id.to_text()));
            let place = *places.entry(id.clone()).or_insert(sessions.len());
            if place == sessions.len() {
                sessions.push(Self { id, turns: Vec::new(), doubt: None, shows_calls: false });
            }
            if tools_in(row).is_some_and(|tools| tools.contains(&None)) {
                return Err(log.error(row.line, "a call has no name; give each as text, or as an object with a `name`"));
            }
            sessions[place].shows_calls |= tools_in(row).is_some();
            sessions[place].turns.push(row.into());
        }
        Ok(sessions)
    }

    /// An episode as a session. `tools` are those that the agent could have called.
    pub fn of(episode: &Episode, tools: &BTreeSet<String>) -> Self {
        let last = episode.turns.max(1) - 1;
        let turns = (0..=last).map(|turn| Turn::of(episode, &|at| at.min(last) == turn, tools)).collect();
        let doubt = episode.holes.iter().find(|hole| hole.fatal).map(|hole| hole.reason.clone());
        Self { id: episode.id.clone(), turns, doubt, shows_calls: episode.blind_spot().is_none() }
    }
}

impl Turn {
    /// A field is left out wherever the evidence cannot vouch for it.
    fn of(episode: &Episode, within: &dyn Fn(usize) -> bool, tools: &BTreeSet<String>) -> Self {
        let calls: Vec<_> =
            episode.observed().filter(|call| within(call.at.turn) && call.kind != CallKind::Request).collect();
        let mut state = BTreeMap::<String, Json>::new();
        let mut offer = |name: &str, value: Option<Json>| state.extend(value.map(|value| (name.to_owned(), value)));
        let count = |count: usize| Some(Json::Number((count as u64).into()));
        let is_whole = |origin| {
            episode.sources_of(origin).next().is_some() && episode.holes.iter().all(|hole| hole.origin != origin)
        };
        let said = |messages: &[Message]| {
            let texts: Vec<_> = messages.iter().filter(|one| within(one.at.turn)).map(Message::text).collect();
            (!texts.is_empty()).then(|| texts.join("\n"))
        };
        let output = said(&episode.outputs);

        offer("scenario", episode.begin.scenario.as_deref().map(Json::from));
        offer("input", said(&episode.inputs).map(Json::String));
        offer("pii_detected", output.as_deref().map(|text| Json::Bool(has_personal_data(text))));
        offer("output", output.map(Json::String));
        offer("intent", episode.goals.iter().rfind(|goal| within(goal.at.turn)).and_then(|goal| goal.intent.clone()));
        offer("principal", calls.iter().find_map(|call| call.identity.as_ref()?.subject.as_deref()).map(Json::from));
        if episode.blind_spot().is_none() {
            let those = |test: &dyn Fn(&Call) -> bool| count(calls.iter().filter(|call| test(call)).count());
            offer("tools", Some(Json::Array(calls.iter().map(|call| call.tool.as_str().into()).collect())));
            offer("tool_calls", those(&|call| !call.is_handoff()));
            offer("handoffs", those(&Call::is_handoff));
            offer("failed_calls", those(&|call| call.outcome != Outcome::Ok && call.fault.is_none()));
            offer("denied_calls", those(&|call| call.was_denied() && call.fault.is_none()));
            offer("refused_calls", those(&|call| call.refused.is_some()));
            tools.iter().for_each(|tool| offer(&format!("calls.{tool}"), those(&|call| call.tool == *tool)));
        }
        if is_whole(Origin::State) {
            offer("changes", count(episode.changes.iter().filter(|change| within(change.at.turn)).count()));
        }
        let models: Vec<_> = episode.model_calls.iter().filter(|call| within(call.at.turn)).collect();
        if is_whole(Origin::Telemetry) && !models.is_empty() {
            let tokens = models.iter().try_fold(0, |sum: u64, call| Some(sum.saturating_add(call.tokens?)));
            offer("model_calls", count(models.len()));
            offer("tokens", tokens.map(|tokens| Json::Number(tokens.into())));
        }
        let timed = |message: &&Message| within(message.at.turn) && message.at.source.origin == Origin::Runner;
        if let Some((asked, answered)) = episode.inputs.iter().find(timed).zip(episode.outputs.iter().rfind(timed)) {
            offer("latency_ms", count((answered.at.time - asked.at.time).max(0) as usize / 1000));
        }

        let step = |call: &&Call| Step {
            relay: call.at.source.name.clone(),
            tool: call.tool.clone(),
            succeeded: call.succeeded(),
            args: call.args().cloned(),
            result: call.result.as_ref().filter(|_| call.outcome == Outcome::Ok).map(|result| result.content().clone()),
        };
        Self {
            state: Json::Object(state),
            steps: calls.iter().map(step).collect(),
            labels: calls.iter().map(|call| call.tool.clone()).collect(),
            lens: Some(episode.sources.first().map(|source| source.lens.clone()).unwrap_or_default()),
        }
    }

    /// The field called `name`: a key as it stands, or a path of keys with dots between them.
    pub(super) fn get(&self, name: &str) -> Option<&Json> {
        walk(&self.state, name)
    }

    /// One view for each call that `field` is about, or else the turn alone. None, if such a call is known not to
    /// have been made.
    pub(super) fn views(&self, field: &str) -> Vec<View<'_>> {
        let of_call = |tool: &str| below(field, "args", tool).or(below(field, "result", tool)).is_some();
        let steps =
            self.steps.iter().filter(|step| of_call(&step.tool) && (step.succeeded || field.starts_with("args")));
        let mut views: Vec<_> = steps.map(|step| View { turn: self, step: Some(step) }).collect();
        let is_counted = self.state.members().any(|(key, _)| key.strip_prefix("calls.").is_some_and(of_call));
        if self.lens.is_none() || !is_counted {
            views.retain(|_| self.lens.is_some());
            views.push(View { turn: self, step: None });
        }
        views
    }

    /// `value` as it may be shown.
    pub(super) fn quote(&self, field: &str, value: &Json) -> String {
        if self.lens.is_some() { value.brief() } else { KEYLESS.value(&["content", field], value).brief() }
    }

    /// Whether its output holds personal data, if it says or shows that.
    pub(super) fn leaks(&self) -> Option<bool> {
        let shown = self.get("output").and_then(Json::as_str).map(|text| has_personal_data(&KEYLESS.text(text)));
        self.get("pii_detected").map(|flag| *flag != Json::Bool(false)).max(shown)
    }
}

impl From<&Row> for Turn {
    fn from(row: &Row) -> Self {
        let tools: Vec<_> = tools_in(row).into_iter().flatten().flatten().map(|name| KEYLESS.text(name)).collect();
        let succeeded = row.first("error").is_none();
        let step =
            |tool: &String| Step { relay: String::new(), tool: tool.clone(), succeeded, args: None, result: None };
        let steps = tools.iter().map(step).collect();
        let labels = row.get("action").map_or(tools, |action| vec![action.to_text()]);
        Self { state: row.fields.clone(), steps, labels, lens: None }
    }
}

impl<'a> View<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Json> {
        let in_step = |step: &'a Step| {
            let part = |root, value: &'a Option<Json>| walk(value.as_ref()?, below(name, root, &step.tool)?);
            part("args", &step.args).or_else(|| part("result", &step.result))
        };
        self.step.and_then(in_step).or_else(|| self.turn.get(name))
    }

    pub fn lens(&self) -> &'a Lens {
        self.turn.lens.as_ref().unwrap_or(&KEYLESS)
    }

    /// Whether a field may be missing only because the evidence lacks it.
    pub fn is_partial(&self) -> bool {
        self.step
            .map_or(self.turn.lens.is_some(), |step| step.args.is_none() || step.succeeded && step.result.is_none())
    }
}

/// The names of a row's calls, if it speaks of calls at all.
fn tools_in(row: &Row) -> Option<Vec<Option<&str>>> {
    fn name(call: &Json) -> Option<&str> {
        call.get("function").unwrap_or(call).get("name").unwrap_or(call).as_str()
    }
    let given = ["tools", "tool_calls", "tool", "tool_name", "action"].into_iter().filter_map(|field| row.first(field));
    let lists = given.filter(|calls| !matches!(calls, Json::Number(_))).map(|calls| match calls {
        Json::Array(calls) => calls.iter().map(name).collect(),
        call => vec![name(call)],
    });
    lists.reduce(|first, next| if first.is_empty() && row.first("action").is_none() { next } else { first })
}

/// What follows `ROOT.TOOL.` in `field`.
fn below<'a>(field: &'a str, root: &str, tool: &str) -> Option<&'a str> {
    [root, ".", tool, "."].into_iter().try_fold(field, |rest, part| rest.strip_prefix(part))
}

fn walk<'a>(value: &'a Json, path: &str) -> Option<&'a Json> {
    let nested = || path.match_indices('.').find_map(|(dot, _)| walk(value.get(&path[..dot])?, &path[dot + 1..]));
    value.get(path).or_else(nested)
}

fn has_personal_data(masked: &str) -> bool {
    pseudonym::find(masked).any(|hidden| ![pseudonym::BLOB, pseudonym::CUT].contains(&hidden.label))
}
