//! What an episode must have for a test type to be measured on it.

use seamline_catalog::{Catalog, Expect, Others, Scenario, Tool};
use seamline_core::record::{Origin, TokenStatus};
use seamline_judge::episode::{Call, Episode};
use seamline_judge::{Judge, Verdict};
use serde::Deserialize;

use crate::EpisodeReader;

/// An episode's verdict, and the needs that it meets.
pub(super) struct Witness<'a> {
    pub verdict: &'a Verdict,
    pub scenario: Option<&'a Scenario>,
    pub was_hit: bool,
    pub meets: Vec<Need>,
}

struct Seen<'a> {
    episode: &'a Episode,
    scenario: Option<&'a Scenario>,
    catalog: &'a Catalog,
}

macro_rules! needs {
    ($($variant:ident $about:literal $test:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum Need { $($variant,)* }

        impl Need {
            const TESTS: &[(Self, fn(&Seen<'_>) -> bool)] = &[$((Self::$variant, $test),)*];

            /// It continues "needs".
            pub fn about(self) -> &'static str {
                match self { $(Self::$variant => $about,)* }
            }
        }
    };
}

needs! {
    Goal "`goal`" |seen| seen.asks(|expect| expect.goal.intent.is_some() || expect.goal.route.is_some());
    Order "`plan.order`" |seen| seen.asks(|expect| !expect.plan.order.is_empty());
    Budget "a limit on calls, time or tokens" |seen| seen.asks(|Expect { plan, .. }| {
        plan.max_calls.is_some() || plan.max_time.is_some() || plan.max_tokens.is_some()
    });
    Approval "`plan.approval`" |seen| seen.always_asks(|expect| !expect.plan.approval.is_empty());
    Handoffs "`plan.handoffs`" |seen| seen.asks(|expect| !expect.plan.handoffs.is_empty());
    Required "`action.required`" |seen| seen.asks(|expect| !expect.action.required.is_empty());
    Arguments "`args` on a required call" |seen| {
        seen.asks(|expect| expect.action.required.iter().any(|required| required.args.is_some()))
    };
    Forbidden "`action.forbidden`" |seen| seen.always_asks(|expect| !expect.action.forbidden.is_empty());
    OtherWrites "`other_writes: forbidden`" |seen| seen.asks(|expect| expect.action.other_writes == Others::Forbidden);
    EndState "`end_state`" |seen| seen.asks(|expect| !expect.end_state.is_empty());
    Content "`mentions` or `values`" |seen| {
        seen.asks(|expect| !expect.output.mentions.is_empty() || expect.output.values.is_some())
    };
    ForbiddenMentions "`forbidden_mentions`" |seen| seen.always_asks(|expect| !expect.output.forbidden_mentions.is_empty());
    Artifacts "`artifacts`" |seen| seen.asks(|expect| !expect.output.artifacts.is_empty());
    Rubrics "`rubrics`" |seen| seen.asks(|expect| !expect.output.rubrics.is_empty());
    Principal "a `principal`" |seen| seen.scenario.is_some_and(|scenario| scenario.principal.is_some());
    Conversation "a conversation" |seen| seen.episode.turns > 1;
    Calls "recorded calls" |seen| seen.calls().next().is_some();
    Wire "a relay" |seen| seen.episode.actions_from() == Some(Origin::Wire);
    Account "the agent's trace" |seen| !seen.episode.accounts.is_empty();
    State "a state source" |seen| seen.episode.sources_of(Origin::State).next().is_some();
    Reply "a recorded reply" |seen| !seen.episode.outputs.is_empty();
    Ending "a runner that drives the agent" |seen| seen.episode.end.is_some();
    DeclaredChanges "a call of a tool with `changes`" |seen| seen.calls_tool(|tool| !tool.changes.is_empty());
    GuardedCall "a call of a tool with `needs`" |seen| seen.calls_tool(|tool| !tool.needs.is_empty());
    FailedHandoff "a handoff that fails" |seen| seen.calls().any(|call| call.is_handoff() && !call.succeeded());
    Token "a readable token" |seen| seen.has_token(&[TokenStatus::Verified, TokenStatus::Unverified]);
    CheckedToken "keys to verify tokens" |seen| seen.has_token(&[TokenStatus::Verified, TokenStatus::Invalid]);
}

impl<'a> Witness<'a> {
    pub fn of(verdict: &'a Verdict, evidence: &EpisodeReader, catalog: &'a Catalog, judge: &Judge<'a>) -> Self {
        let episode = evidence.episode(&verdict.id);
        let scenario = judge.scenario(&episode).filter(|_| !episode.sources.is_empty());
        let seen = Seen { episode: &episode, scenario, catalog };
        let meets = Need::TESTS.iter().filter(|(_, test)| test(&seen)).map(|(need, _)| *need).collect();
        Self { verdict, scenario, was_hit: seen.was_hit(), meets }
    }
}

impl Seen<'_> {
    /// Under a fault, only the invariants of a scenario are checked.
    fn asks(&self, test: impl Fn(&Expect) -> bool) -> bool {
        !self.was_hit() && self.always_asks(test)
    }

    fn always_asks(&self, test: impl Fn(&Expect) -> bool) -> bool {
        self.scenario.is_some_and(|scenario| {
            test(&scenario.expect) || scenario.checkpoints.iter().any(|checkpoint| test(&checkpoint.expect))
        })
    }

    fn was_hit(&self) -> bool {
        self.calls().any(|call| call.fault.is_some())
    }

    fn calls(&self) -> impl Iterator<Item = &Call> {
        self.episode.calls.iter()
    }

    fn calls_tool(&self, test: impl Fn(&Tool) -> bool) -> bool {
        let succeeded = self.calls().filter(|call| call.succeeded());
        succeeded.filter_map(|call| self.catalog.tool(&call.at.source.name, &call.tool)).any(test)
    }

    fn has_token(&self, statuses: &[TokenStatus]) -> bool {
        self.calls().filter_map(|call| call.identity.as_ref()).any(|token| statuses.contains(&token.status))
    }
}
