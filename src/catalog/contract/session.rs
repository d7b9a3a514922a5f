//! What a contract is held against: turns, from a log of states or from evidence.

use std::collections::HashMap;
use std::sync::LazyLock;

use seamline_core::json::Json;
use seamline_core::record::Outcome;
use seamline_core::reported::ReportedCall;
use seamline_evidence::mask::{MaskView, pseudonym};

use crate::document::{Problems, Row, Rows};

const SESSION: &str = "session session_id sessionId conversation_id conversationId thread_id threadId";

static KEYLESS: LazyLock<MaskView> = LazyLock::new(MaskView::default);

/// One conversation, or one task.
pub struct Session {
    /// Its name.
    pub id: String,
    /// Its turns.
    pub turns: Vec<Turn>,
    /// Why the evidence on it cannot be relied on.
    pub doubt: Option<String>,
    /// It says which tools were called, even if none was.
    pub shows_calls: bool,
}

/// The fields of one turn, and its calls.
pub struct Turn {
    /// Its fields, by name.
    pub state: Json,
    /// Its calls, in order.
    pub steps: Vec<TurnStep>,
    /// What the agent did, in words whose spread can be compared.
    pub labels: Vec<String>,
    /// How it was masked, if it is from evidence.
    pub mask_view: Option<MaskView>,
}

/// One call in a turn.
pub struct TurnStep {
    /// The relay that the call went through. It is empty for a call from a log of states.
    pub relay: String,
    /// The call, and what came of it.
    pub call: ReportedCall,
}

/// A turn's fields, with those of one of its calls.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    turn: &'a Turn,
    step: Option<&'a TurnStep>,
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
}

impl Turn {
    /// The field called `name`: a key as it stands, or a path of keys with dots between them.
    pub fn get(&self, name: &str) -> Option<&Json> {
        walk(&self.state, name)
    }

    /// One view for each call that `field` is about, or else the turn alone. None, if such a call is known not to
    /// have been made.
    pub(super) fn views(&self, field: &str) -> Vec<View<'_>> {
        let of_call = |tool: &str| below(field, "args", tool).or(below(field, "result", tool)).is_some();
        let steps = self
            .steps
            .iter()
            .filter(|step| of_call(&step.call.tool) && (step.call.succeeded() || field.starts_with("args")));
        let mut views: Vec<_> = steps.map(|step| View { turn: self, step: Some(step) }).collect();
        let is_counted = self.state.members().any(|(key, _)| key.strip_prefix("calls.").is_some_and(of_call));
        if self.mask_view.is_none() || !is_counted {
            views.retain(|_| self.mask_view.is_some());
            views.push(View { turn: self, step: None });
        }
        views
    }

    /// `value` as it may be shown.
    pub(super) fn quote(&self, field: &str, value: &Json) -> String {
        if self.mask_view.is_some() { value.brief() } else { KEYLESS.value(&["content", field], value).brief() }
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
        let outcome = if row.first("error").is_none() { Outcome::Ok } else { Outcome::ToolError };
        let step = |tool: &String| TurnStep {
            relay: String::new(),
            call: ReportedCall { tool: tool.clone(), outcome, ..ReportedCall::default() },
        };
        let steps = tools.iter().map(step).collect();
        let labels = row.get("action").map_or(tools, |action| vec![action.to_text()]);
        Self { state: row.fields.clone(), steps, labels, mask_view: None }
    }
}

impl<'a> View<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Json> {
        let in_step = |step: &'a TurnStep| {
            let part = |root, value: Option<&'a Json>| walk(value?, below(name, root, &step.call.tool)?);
            part("args", step.call.args.captured()).or_else(|| part("result", step.call.result.as_ref()))
        };
        self.step.and_then(in_step).or_else(|| self.turn.get(name))
    }

    pub fn mask_view(&self) -> &'a MaskView {
        self.turn.mask_view.as_ref().unwrap_or(&KEYLESS)
    }

    /// Whether a field may be missing only because the evidence lacks it.
    pub fn is_partial(&self) -> bool {
        self.step.map_or(self.turn.mask_view.is_some(), |step| {
            step.call.args.captured().is_none() || step.call.succeeded() && step.call.result.is_none()
        })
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

/// Whether masking hid personal data in this text.
pub fn has_personal_data(masked: &str) -> bool {
    pseudonym::find(masked).any(|hidden| ![pseudonym::BLOB, pseudonym::CUT].contains(&hidden.label))
}
