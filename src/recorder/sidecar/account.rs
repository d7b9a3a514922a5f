//! Records the agent's own account of what it did: the trace in its reply, or what an in-process bus reports.

use std::sync::atomic::{AtomicU64, Ordering};

use seamline_core::json::Json;
use seamline_core::record::{Begin, Body, Call, CallResult, Checkpoint, Entry, Message};
use seamline_core::reported::{ReportedCall, ReportedKind};
use seamline_proxies::observer::Labels;

use super::Sidecar;
use crate::Error;
use crate::registry::{Clues, Placement};

impl Sidecar {
    /// Records `calls` as the agent's account of `episode`, or of the only episode that is open.
    ///
    /// `reply` is the reply that the calls came with. With a reply, an empty list says that no call was made.
    pub async fn record_account(
        &self,
        episode: Option<&str>,
        calls: &[ReportedCall],
        reply: Option<&Json>,
    ) -> Result<(), Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let journal = self.sources.read().await.shared.account.open().await?;
        let labels = Labels { header: episode, ..Labels::default() };
        let Placement { episode, open_episode, disputed } = self.registry.place(Clues { labels, ..Clues::default() });
        if let Some(open) = open_episode {
            let mut progress = open.progress.lock();
            if !progress.has_account {
                // The account joins the episode late, so it first catches up on the turns that have ended.
                progress.has_account = true;
                journal.record_in(&open.id, Body::Begin(Begin::default()));
                for _ in 0..progress.turns_ended {
                    journal.record_in(&open.id, Body::Checkpoint(Checkpoint {}));
                }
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
        for call in calls {
            record_call(call, NEXT_ID.fetch_add(1, Ordering::Relaxed), record);
        }
        if let Some(reply) = reply {
            record(Body::Output(Message::new(&reply.to_raw())));
        }
        journal.committed().await.map_err(|_| Error::Unwritable)
    }
}

/// Gives `record` the two bodies that store a reported call: the call or handoff, and then its result.
fn record_call(reported: &ReportedCall, id: u64, record: impl Fn(Body<'_>)) {
    let args = reported.args.captured().map(Json::to_raw);
    let call = Call {
        id,
        protocol: "reported".into(),
        tool: reported.tool.as_str().into(),
        args: args.as_deref(),
        ..Call::default()
    };
    record(match &reported.kind {
        ReportedKind::Tool => Body::Call(call),
        ReportedKind::Handoff { from } => Body::Handoff(Call { from: from.as_deref().map(Into::into), ..call }),
    });

    let result = reported.result.as_ref().map(Json::to_raw);
    record(Body::Result(CallResult {
        call: id,
        outcome: reported.outcome,
        error: reported.error.as_deref().map(Into::into),
        result: result.as_deref(),
        ..CallResult::default()
    }));
}
