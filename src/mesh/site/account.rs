//! The agent's own account of what it did: the trace in its reply, or what an in-process bus reports.

use std::sync::atomic::{AtomicU64, Ordering};

use seamline_proxies::observer::Labels;
use serde::Deserialize;

use super::Site;
use crate::evidence::record::{self, Begin, Body, CallResult, Checkpoint, Entry, Message, Outcome};
use crate::json::Json;
use crate::mesh::Error;
use crate::mesh::board::{Clues, Placed};

/// A call or a handoff, in the words that agents commonly have for one.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Step {
    /// The episode, if the step does not come with a reply.
    pub episode: Option<String>,
    #[serde(alias = "name", alias = "tool_name")]
    pub tool: Option<String>,
    /// Whom work was handed to.
    #[serde(alias = "to")]
    pub agent: Option<String>,
    pub from: Option<String>,
    #[serde(alias = "arguments", alias = "input", alias = "message")]
    pub args: Option<Json>,
    #[serde(alias = "output")]
    pub result: Option<Json>,
    /// `ok` unless given, or unless there is an `error`.
    pub outcome: Option<Outcome>,
    pub error: Option<Json>,
}

impl Step {
    /// The calls and handoffs in an agent's trace. A name alone is a call, and what is neither is left out.
    pub fn all_in(trace: &Json) -> Vec<Self> {
        let read = |step: &Json| match step.as_str() {
            Some(tool) => Some(Self { tool: Some(tool.to_owned()), ..Self::default() }),
            None => serde_json::from_str(&step.to_string()).ok(),
        };
        trace.items().iter().filter_map(read).filter(Self::is_named).collect()
    }

    /// Whether it says what was called.
    pub fn is_named(&self) -> bool {
        self.tool.is_some() || self.agent.is_some()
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
        let error =
            self.error.as_ref().filter(|error| **error != Json::Bool(false)).map(|error| error.to_text().into());
        let outcome = self.outcome.unwrap_or(if error.is_some() { Outcome::ToolError } else { Outcome::Ok });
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

impl Site {
    /// Records `steps` as the account of `episode`, or of the only one that is open. With the `reply` that they came
    /// with, even no steps are an account.
    pub async fn account(&self, episode: Option<&str>, steps: &[Step], reply: Option<&Json>) -> Result<(), Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let journal = self.parts().await.commons.account.open()?;
        let labels = Labels { header: episode, ..Labels::default() };
        let Placed { episode, live, disputed } = self.board.place(Clues { labels, ..Clues::default() });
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
