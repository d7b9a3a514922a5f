//! The agent's own account of what it did: the trace in its reply, or what an in-process bus reports.

use std::sync::atomic::{AtomicU64, Ordering};

use seamline_core::json::Json;
use seamline_core::record;
use seamline_core::record::{Begin, Body, CallResult, Checkpoint, Entry, Message, Outcome};
use seamline_proxies::observer::Labels;

use super::Sidecar;
use crate::Error;
use crate::registry::{Clues, Placed};

/// A call or a handoff, as an agent reports it.
#[derive(Debug, Default)]
pub struct Step {
    /// The episode, if the step does not come with a reply.
    pub episode: Option<String>,
    tool: Option<String>,
    /// Whom work was handed to.
    agent: Option<String>,
    from: Option<String>,
    args: Option<Json>,
    result: Option<Json>,
    outcome: Outcome,
    error: Option<String>,
}

impl Step {
    /// The steps of a trace. One that holds things, and no step among them, is no account of the calls.
    pub fn read_all(trace: &Json) -> Option<Vec<Self>> {
        let items = match trace {
            Json::Array(_) | Json::Null => trace.items(),
            lone => std::slice::from_ref(lone),
        };
        Some(items.iter().filter_map(Self::read).collect::<Vec<_>>())
            .filter(|steps| items.is_empty() || !steps.is_empty())
    }

    /// Reads the shapes that agents commonly use. A name alone is a call, and what names neither a tool nor an agent
    /// is no step.
    pub fn read(step: &Json) -> Option<Self> {
        let member = |names: &[&str]| {
            let places = [Some(step), step.get("function")].into_iter().flatten();
            places
                .flat_map(|place| names.iter().filter_map(|name| place.get(name)))
                .find(|value| !matches!(value, Json::Null | Json::Bool(false)))
        };
        let text = |names: &[&str]| member(names).map(Json::to_text);
        let agent = text(&["agent", "to"]);
        let tool = text(&["tool", "tool_name"])
            .or_else(|| text(&["name"]).or(step.as_str().map(Into::into)).filter(|_| agent.is_none()));
        let error = text(&["error", "is_error", "isError"]).filter(|error| !matches!(&**error, "" | "0" | "{}" | "[]"));
        let outcome = Outcome::marked_on(step);
        let (args, result) =
            (member(&["args", "arguments", "input", "message"]).cloned(), member(&["result", "output"]).cloned());
        (tool.is_some() || agent.is_some()).then(|| Self {
            episode: text(&["episode"]),
            tool,
            agent,
            from: text(&["from"]),
            args,
            result,
            outcome,
            error,
        })
    }

    fn bodies<R>(&self, id: u64, mut take: impl FnMut(Body<'_>) -> R) -> [R; 2] {
        // Chat APIs give arguments as JSON in a string.
        let unwrapped = self
            .args
            .as_ref()
            .and_then(Json::as_str)
            .and_then(Json::parse)
            .filter(|args| matches!(args, Json::Object(_)));
        let (args, result) =
            (unwrapped.as_ref().or(self.args.as_ref()).map(Json::to_raw), self.result.as_ref().map(Json::to_raw));
        let (protocol, args) = ("reported".into(), args.as_deref());
        let call = match (self.tool.as_deref(), self.agent.as_deref().unwrap_or_default()) {
            (Some(tool), _) => {
                Body::Call(record::Call { id, protocol, tool: tool.into(), args, ..record::Call::default() })
            }
            (None, agent) => {
                let from = self.from.as_deref().map(Into::into);
                Body::Handoff(record::Handoff {
                    id,
                    protocol,
                    from,
                    agent: agent.into(),
                    args,
                    ..record::Handoff::default()
                })
            }
        };
        let (outcome, error) = (self.outcome, self.error.as_deref().map(Into::into));
        [
            take(call),
            take(Body::Result(CallResult {
                call: id,
                outcome,
                error,
                result: result.as_deref(),
                ..CallResult::default()
            })),
        ]
    }
}

impl Sidecar {
    /// Records `steps` as the account of `episode`, or of the only one that is open. With the `reply` that they came
    /// with, even no steps are an account.
    pub async fn account(&self, episode: Option<&str>, steps: &[Step], reply: Option<&Json>) -> Result<(), Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let journal = self.parts().await.shared.account.open()?;
        let labels = Labels { header: episode, ..Labels::default() };
        let Placed { episode, live, disputed } = self.registry.place(Clues { labels, ..Clues::default() });
        if let Some(live) = live {
            let mut turns = live.turns.lock();
            if !std::mem::replace(&mut turns.has_account, true) {
                journal.mark(&live.id, Body::Begin(Begin::default()));
                (0..turns.passed).for_each(|_| journal.mark(&live.id, Body::Checkpoint(Checkpoint {})));
            }
        }
        let (episode, attributed_by) = episode.unzip();
        let record = |body: Body<'_>| {
            journal.record(&Entry {
                body,
                episode: episode.as_deref().map(Into::into),
                attributed_by,
                disputed: disputed.clone(),
            });
        };
        for step in steps {
            step.bodies(NEXT_ID.fetch_add(1, Ordering::Relaxed), record);
        }
        reply.map(Json::to_raw).iter().for_each(|content| record(Body::Output(Message { content })));
        journal.committed().await.map_err(|_| Error::Unwritable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_read_in_the_shapes_that_agents_use() {
        let read =
            |text| Step::read(&Json::parse(text).unwrap()).map(|step| (step.tool, step.args.is_some(), step.outcome));
        let refund = |has_args, outcome| Some((Some("refund".to_owned()), has_args, outcome));
        assert_eq!(read(r#""refund""#), refund(false, Outcome::Ok));
        assert_eq!(
            read(r#"{"tool":"refund","name":"step 1","outcome":"success","error":null}"#),
            refund(false, Outcome::Ok)
        );
        assert_eq!(
            read(r#"{"function":{"name":"refund","arguments":"{}"},"status":"Failed"}"#),
            refund(true, Outcome::ToolError)
        );
        assert_eq!(read(r#"{"name":"refund","outcome":"denied"}"#), refund(false, Outcome::Denied));
        assert_eq!(read(r#"{"name":"refund","error":""}"#), refund(false, Outcome::Ok));
        assert_eq!(read(r#"{"thought":"I should refund."}"#), None);
    }

    #[test]
    fn a_trace_that_cannot_be_read_does_not_say_that_no_call_was_made() {
        let steps = |text| Step::read_all(&Json::parse(text).unwrap()).map(|steps| steps.len());
        assert_eq!(["[]", "null", r#"{"tool":"refund"}"#].map(steps), [Some(0), Some(0), Some(1)]);
        assert_eq!([r#"[{"action":"refund"}]"#, r#"{"steps":[]}"#].map(steps), [None, None]);
    }
}
