//! What a contract is held against: turns, from a log of states or from evidence.

use std::collections::HashMap;
use std::sync::LazyLock;

use seamline_core::json::Json;
use seamline_core::record::Outcome;
use seamline_core::reported::ReportedCall;
use seamline_evidence::mask::{MaskView, pseudonym};

use crate::document::{Problems, Row, Rows};

/// The fields by which a row of a log may name its session.
const SESSION_FIELDS: &str = "session session_id sessionId conversation_id conversationId thread_id threadId";

/// The fields that a turn of evidence may have. The last three have a tool's name after them.
pub(super) const RECORDED_FIELDS: &str = "scenario input output pii_detected intent principal tools tool_calls handoffs \
    failed_calls denied_calls refused_calls changes model_calls tokens latency_ms calls args result";

/// Masks what is shown from a log of states, which unlike evidence has not been masked yet.
static KEYLESS: LazyLock<MaskView> = LazyLock::new(MaskView::default);

/// One conversation, or one task.
pub struct Session {
    /// The session's name.
    pub id: String,
    /// The turns, in order.
    pub turns: Vec<Turn>,
    /// Why the evidence on the session cannot be relied on, if it cannot.
    pub doubt: Option<String>,
    /// The input says which tools were called, even if none was.
    pub shows_calls: bool,
    /// The session was replayed from a cassette, and so is no independent try.
    pub is_replayed: bool,
}

/// The fields of one turn, and its calls.
pub struct Turn {
    /// An object of the turn's fields.
    pub state: Json,
    /// The turn's calls, in order.
    pub steps: Vec<TurnStep>,
    /// A label for each thing that the agent did, such as a tool's name. Drift compares how often each occurs.
    pub labels: Vec<String>,
    /// How the turn was masked. `None` if it is from a log of states and not from evidence.
    pub mask_view: Option<MaskView>,
    /// The turn as it stood at each reply that a guard held back, and had the model give anew.
    pub held: Vec<Self>,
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
        let mut sessions = Vec::new();
        let mut places = HashMap::new();
        for row in &log.rows {
            let id = row.first(SESSION_FIELDS).map_or_else(|| "1".to_owned(), |id| KEYLESS.text(&id.to_text()));
            let place = *places.entry(id.clone()).or_insert(sessions.len());
            if place == sessions.len() {
                sessions.push(Self { id, turns: Vec::new(), doubt: None, shows_calls: false, is_replayed: false });
            }
            if let Some(tools) = tools_in(row) {
                if tools.contains(&None) {
                    return Err(
                        log.error(row.line, "a call has no name; give each as text, or as an object with a `name`")
                    );
                }
                sessions[place].shows_calls = true;
            }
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

    /// The views in which a check on `field` must hold.
    ///
    /// A field such as `args.refund.amount` has a view for each call of `refund`, and so none if the evidence shows
    /// that there was no such call. Any other field has one view, of the turn alone.
    pub(super) fn views(&self, field: &str) -> Vec<View<'_>> {
        let turn_alone = View { turn: self, step: None };
        if self.mask_view.is_none() {
            // A log of states has only the names of calls.
            return vec![turn_alone];
        }
        let is_about = |tool: &str| below(field, "args", tool).or(below(field, "result", tool)).is_some();
        let mut views = Vec::new();
        for step in &self.steps {
            // A call that failed has arguments, but no result to check.
            if is_about(&step.call.tool) && (step.call.succeeded() || field.starts_with("args")) {
                views.push(View { turn: self, step: Some(step) });
            }
        }
        // A turn has a count under `calls.TOOL` only if the evidence shows all its calls of that tool.
        let shows_all_calls = self.state.members().any(|(key, _)| key.strip_prefix("calls.").is_some_and(is_about));
        if !shows_all_calls {
            views.push(turn_alone);
        }
        views
    }

    /// `value` as it may be shown.
    pub(super) fn quote(&self, field: &str, value: &Json) -> String {
        if self.mask_view.is_some() { value.brief() } else { KEYLESS.value(&["content", field], value).brief() }
    }

    /// Whether the turn's output holds personal data. `None` if the turn has neither `output` nor `pii_detected`.
    pub(super) fn leaks(&self) -> Option<bool> {
        let shown = self.get("output").and_then(Json::as_str).map(|text| has_personal_data(&KEYLESS.text(text)));
        // Either sign of a leak is enough, since `Some(true)` is the greatest.
        self.get("pii_detected").map(|flag| *flag != Json::Bool(false)).max(shown)
    }
}

impl From<&Row> for Turn {
    fn from(row: &Row) -> Self {
        let tools: Vec<_> =
            tools_in(row).unwrap_or_default().into_iter().flatten().map(|name| KEYLESS.text(name)).collect();
        let outcome = if row.first("error").is_none() { Outcome::Ok } else { Outcome::ToolError };
        let step = |tool: &String| TurnStep {
            relay: String::new(),
            call: ReportedCall { tool: tool.clone(), outcome, ..ReportedCall::default() },
        };
        let steps = tools.iter().map(step).collect();
        let labels = row.get("action").map_or(tools, |action| vec![action.to_text()]);
        Self { state: row.fields.clone(), steps, labels, mask_view: None, held: Vec::new() }
    }
}

impl<'a> View<'a> {
    /// The field called `name`, in the call or else in the turn.
    pub(super) fn get(&self, name: &str) -> Option<&'a Json> {
        if let Some(TurnStep { call, .. }) = self.step {
            for (root, value) in [("args", call.args.captured()), ("result", call.result.as_ref())] {
                if let Some(value) = value
                    && let Some(path) = below(name, root, &call.tool)
                    && let Some(found) = walk(value, path)
                {
                    return Some(found);
                }
            }
        }
        self.turn.get(name)
    }

    pub(super) fn mask_view(&self) -> &'a MaskView {
        self.turn.mask_view.as_ref().unwrap_or(&KEYLESS)
    }

    /// Whether a field may be missing only because the evidence lacks it.
    pub(crate) fn is_partial(&self) -> bool {
        match self.step {
            Some(TurnStep { call, .. }) => {
                call.args.captured().is_none() || (call.succeeded() && call.result.is_none())
            }
            None => self.turn.mask_view.is_some(),
        }
    }
}

/// The names of a row's calls, with `None` for a call that has no name. Gives `None` if the row has no field for calls.
fn tools_in(row: &Row) -> Option<Vec<Option<&str>>> {
    let mut names = None;
    for field in ["tools", "tool_calls", "tool", "tool_name", "action"] {
        let listed: Vec<_> = match row.first(field) {
            // A number is a count of calls, which names none.
            None | Some(Json::Number(_)) => continue,
            Some(Json::Array(calls)) => calls.iter().map(tool_name).collect(),
            Some(call) => vec![tool_name(call)],
        };
        // An empty list gives way to a later field, unless the row has an `action`: that is then no tool.
        if !listed.is_empty() || row.first("action").is_some() {
            return Some(listed);
        }
        names = Some(listed);
    }
    names
}

fn tool_name(call: &Json) -> Option<&str> {
    call.get("function").unwrap_or(call).get("name").unwrap_or(call).as_str()
}

/// What follows `ROOT.TOOL.` in `field`.
fn below<'a>(field: &'a str, root: &str, tool: &str) -> Option<&'a str> {
    field.strip_prefix(root)?.strip_prefix('.')?.strip_prefix(tool)?.strip_prefix('.')
}

/// Follows a dotted field of ContractSpec. A key may hold dots itself, so every way to split `path` is tried.
fn walk<'a>(value: &'a Json, path: &str) -> Option<&'a Json> {
    let nested = || path.match_indices('.').find_map(|(dot, _)| walk(value.get(&path[..dot])?, &path[dot + 1..]));
    value.get(path).or_else(nested)
}

/// Whether masking hid personal data in this text.
pub fn has_personal_data(masked: &str) -> bool {
    pseudonym::find(masked).any(|hidden| ![pseudonym::BLOB, pseudonym::CUT].contains(&hidden.label))
}
