//! The observer of one stdio wrapper that has joined a run.

use std::sync::Arc;

use seamline_core::record::Attribution;
use seamline_proxies::Observer;
use seamline_proxies::observer::{
    Admitted, Call, CallId, Card, Commit, Context, Elicitation, Opaque, Receipt, Refused, Reply,
};
use serde_json::value::RawValue;

use super::{Tap, convert};

/// A tap that several wrappers share, as one of them uses it.
#[derive(Clone)]
pub(crate) struct LaunchedTap {
    pub tap: Arc<Tap>,
    /// The episode that the wrapper's agent was started for, if it was started for one.
    pub episode: Option<String>,
}

impl LaunchedTap {
    /// Labels traffic that names no episode with the wrapper's. A wrapper that outlives that one serves whichever is open.
    pub(super) fn labelled<'a>(&'a self, mut context: Context<'a>) -> Context<'a> {
        let registry = &self.tap.registry;
        if let Some(episode) = self.episode.as_deref().filter(|episode| registry.get(episode).is_some()) {
            let placed = registry.place(convert::clues(&context)).episode;
            if placed.is_none_or(|(_, by)| by == Attribution::OnlyOpen) {
                context.labels.header = Some(episode);
            }
        }
        context
    }
}

impl Observer for LaunchedTap {
    fn call(&self, call: &Call<'_>) -> Result<Admitted, Refused> {
        self.tap.call(&Call { context: self.labelled(call.context), ..*call })
    }

    fn result(&self, call: CallId, receipt: Option<Receipt>, reply: &Reply<'_>) {
        self.tap.result(call, receipt, reply);
    }

    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused> {
        self.tap.opaque(&Opaque { context: self.labelled(traffic.context), ..*traffic })
    }

    fn tools(&self, context: &Context<'_>, definitions: &RawValue) {
        self.tap.tools(&self.labelled(*context), definitions);
    }

    fn elicited(&self, elicitation: &Elicitation<'_>) {
        self.tap.elicited(&Elicitation { context: self.labelled(elicitation.context), ..*elicitation });
    }

    fn card(&self, card: &Card<'_>) {
        self.tap.card(card);
    }

    fn committed(&self) -> Commit<'_> {
        self.tap.committed()
    }
}
