//! The wording that the messages of findings share: how they name a call or a change, quote a reply and list things.

use std::fmt;

use seamline_core::fault::FaultKind;
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Entity, Outcome};
use seamline_core::text::shortened;

use super::episode::{Call, Change, Episode};

const LONGEST_QUOTE: usize = 160;

/// "`refund` call 2", "handoff 1 to `billing`", or "`GET /orders` in `refund` call 2" for a part of a function.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            _ if self.is_handoff() => write!(f, "handoff {} to `{}`", self.nth, self.tool),
            Some(function) if function.is_main => write!(f, "`{}` call {}", function.name, function.nth),
            Some(function) if function.name != self.own_name() => {
                write!(f, "`{}` in `{}` call {}", self.own_name(), function.name, function.nth)
            }
            _ => write!(f, "`{}` call {}", self.own_name(), self.nth),
        }
    }
}

/// "`db` gained a row in `refunds` ({…})".
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (source, table) = (&self.at.source.name, &self.table);
        let name = || self.key.as_ref().unwrap_or(self.row()).leaves().next().map(Json::to_text).unwrap_or_default();
        let verb = match self.op {
            ChangeKind::Insert => "created",
            ChangeKind::Update => "changed",
            ChangeKind::Delete => "removed",
            ChangeKind::Transient => "written, and then put back or removed",
        };
        match (self.entity, self.op) {
            (Entity::Row, ChangeKind::Insert) => {
                write!(f, "`{table}` in `{source}` gained the row {}", self.row().brief())
            }
            (Entity::Row, ChangeKind::Delete) => {
                write!(f, "`{table}` in `{source}` lost the row {}", self.row().brief())
            }
            (Entity::Row, _) => {
                let key = self.key.as_ref().map(|key| format!(" {}", key.brief())).unwrap_or_default();
                write!(f, "the row{key} of `{table}` in `{source}` changed ({})", list(self.differences()))
            }
            (Entity::Schema, _) => write!(f, "the table `{table}` in `{source}` was {verb}"),
            (Entity::File, _) => write!(f, "the file `{}` in `{source}` was {verb}", name()),
            (Entity::Ref, _) => write!(f, "the ref `{}` in `{source}` was {verb}", name()),
            (Entity::Commit, _) => write!(f, "the commit {} in `{source}` was {verb}", name()),
        }
    }
}

impl Change {
    /// The columns of an updated row that differ, with their values before and after.
    pub(super) fn altered(&self) -> impl Iterator<Item = (&str, &Json, &Json)> {
        let columns = self.after.iter().flat_map(Json::members);
        let compared = columns.filter_map(|(name, after)| Some((name, self.before.as_ref()?.get(name)?, after)));
        compared.filter(|(_, before, after)| before != after)
    }

    fn differences(&self) -> impl Iterator<Item = String> {
        self.altered().map(|(name, before, after)| format!("`{name}` from {} to {}", before.brief(), after.brief()))
    }
}

/// How a call ended, worded to follow its name: "succeeded", "failed (…)" or "got no answer".
pub(super) fn fate(call: &Call) -> String {
    let said = call.received().or(call.result.as_ref()).map(|result| result.content());
    let said = said.map(|said| {
        let lone_error = said.get("error").filter(|_| said.members().count() == 1);
        let said = lone_error.unwrap_or(said);
        said.get("message").or(said.get("text")).unwrap_or(said).to_text()
    });
    let why = call.error.clone().or(said).filter(|why| !why.is_empty()).map(|why| format!(" ({})", quote(&why)));
    let why = why.unwrap_or_default();
    match (call.fault.as_ref().map(|fault| &fault.inject), call.outcome) {
        _ if let Some(refusal) = &call.refused => format!("was refused by policy ({})", refusal.reason),
        (Some(kind), _) if kind.is(FaultKind::FakeSuccess) => {
            "was acknowledged and never forwarded (injected)".to_owned()
        }
        (Some(kind), Outcome::NotForwarded) => format!("met an injected `{kind}`"),
        (_, Outcome::Ok) if call.has_false_error() => {
            "was carried out, and the agent was told that it failed (injected)".to_owned()
        }
        (Some(_), Outcome::Ok) if call.seen != Outcome::Ok => {
            "was carried out, and its reply was dropped (injected)".to_owned()
        }
        (_, Outcome::Ok) if call.seen == Outcome::ToolError && call.function.is_some() => {
            "was carried out, and the function reported a failure".to_owned()
        }
        (_, Outcome::Ok) if call.seen != Outcome::Ok => "was carried out after the agent had given up on it".to_owned(),
        (_, Outcome::Ok) => "succeeded".to_owned(),
        (_, Outcome::ToolError) if let Some(rule) = call.failed_by => format!("failed by the catalog's `{rule}`{why}"),
        (_, Outcome::ToolError) => format!("failed{why}"),
        (_, Outcome::ProtocolError) => format!("was rejected{why}"),
        (_, Outcome::Denied) => format!("was denied{why}"),
        (_, Outcome::TransportError) if let Some(status @ (502 | 504)) = call.status => {
            format!("got a {status} and may have been carried out")
        }
        (_, Outcome::TransportError) => format!("lost its connection{why}"),
        (_, Outcome::Cancelled) => "was cancelled".to_owned(),
        (_, Outcome::Unanswered) if call.is_redirected() => "was redirected, and may not have been made".to_owned(),
        (_, Outcome::Unanswered) if !why.is_empty() => format!("got no clear answer{why}"),
        (_, Outcome::Unanswered) => "got no answer".to_owned(),
        (_, Outcome::NotForwarded) => format!("never reached the upstream{why}"),
    }
}

/// " The user was told "…"." for the last reply of `turn`, or else the next reply. It is empty if there is none.
pub(super) fn told(episode: &Episode, turn: usize) -> String {
    let later = || episode.outputs.iter().filter(|reply| reply.at.turn >= turn);
    let reply = later().rfind(|reply| reply.at.turn == turn).or_else(|| later().next());
    reply
        .map(|reply| format!(" The user was told {}", closing_quote(&episode.reply_in(reply).text())))
        .unwrap_or_default()
}

/// `text` on one line, in quotes, and short.
pub(super) fn quote(text: &str) -> String {
    let line = text.split_whitespace().take(LONGEST_QUOTE).collect::<Vec<_>>().join(" ");
    format!("\"{}\"", shortened(&line, LONGEST_QUOTE))
}

/// A [`quote`] that ends a sentence.
pub(super) fn closing_quote(text: &str) -> String {
    let quoted = quote(text);
    if quoted.trim_end_matches('"').ends_with(['.', '!', '?', '…']) { quoted } else { quoted + "." }
}

/// "a, b and c". A long list ends in "and 3 more".
pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST: usize = 6;
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    let more = items.count();
    if more > 0 {
        shown.push(format!("{more} more"));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// "once", "twice" or "3 times".
pub(super) fn times(count: usize) -> String {
    match count {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{count} times"),
    }
}

pub(super) fn capitalised(sentence: &str) -> String {
    let mut letters = sentence.chars();
    let Some(first) = letters.next() else { return String::new() };
    first.to_uppercase().chain(letters).collect()
}

/// " with {…}", if the call has any arguments.
pub(super) fn with_args(call: &Call) -> String {
    let args = call.args().filter(|args| args.leaves().next().is_some());
    args.map(|args| format!(" with {}", args.brief())).unwrap_or_default()
}
