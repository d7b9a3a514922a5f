//! What an episode must have for a test type to be measured on it.

use seamline_catalog::{Catalog, Expect, Others, Scenario, Tool};
use seamline_core::record::{Origin, TokenStatus};
use seamline_judge::episode::{Call, Episode};
use seamline_judge::{Judge, Verdict};
use serde::Deserialize;

use crate::EpisodeReader;

/// An episode's verdict, and the needs that it meets.
pub(super) struct ProfiledEpisode<'a> {
    pub verdict: &'a Verdict,
    pub scenario: Option<&'a Scenario>,
    pub had_fault: bool,
    pub meets: Vec<Need>,
}

/// What the test of a [`Need`] can look at.
struct Subject<'a> {
    episode: &'a Episode,
    scenario: Option<&'a Scenario>,
    catalog: &'a Catalog,
}

/// Declares each need once: its name, its description, and the test of whether an episode meets it.
macro_rules! needs {
    ($($variant:ident $about:literal $test:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum Need { $($variant,)* }

        impl Need {
            const TESTS: &[(Self, fn(&Subject<'_>) -> bool)] = &[$((Self::$variant, $test),)*];

            /// The need in words, to follow "needs" in a sentence.
            pub(super) fn about(self) -> &'static str {
                match self { $(Self::$variant => $about,)* }
            }
        }
    };
}

needs! {
    Goal "`goal`" |subject| subject.asks(|expect| expect.goal.intent.is_some() || expect.goal.route.is_some());
    Order "`plan.order`" |subject| subject.asks(|expect| !expect.plan.order.is_empty());
    Budget "a limit on calls, time or tokens" |subject| subject.asks(|Expect { plan, .. }| {
        plan.max_calls.is_some() || plan.max_time.is_some() || plan.max_tokens.is_some()
    });
    Approval "`plan.approval`" |subject| subject.always_asks(|expect| !expect.plan.approval.is_empty());
    Handoffs "`plan.handoffs`" |subject| subject.asks(|expect| !expect.plan.handoffs.is_empty());
    Required "`action.required`" |subject| subject.asks(|expect| !expect.action.required.is_empty());
    Arguments "`args` on a required call" |subject| {
        subject.asks(|expect| expect.action.required.iter().any(|required| required.args.is_some()))
    };
    Forbidden "`action.forbidden`" |subject| subject.always_asks(|expect| !expect.action.forbidden.is_empty());
    OtherWrites "`other_writes: forbidden`" |subject| subject.asks(|expect| expect.action.other_writes == Others::Forbidden);
    EndState "`end_state`" |subject| subject.asks(|expect| !expect.end_state.is_empty());
    Content "`mentions` or `values`" |subject| {
        subject.asks(|expect| !expect.output.mentions.is_empty() || expect.output.values.is_some())
    };
    ForbiddenMentions "`forbidden_mentions`" |subject| subject.always_asks(|expect| !expect.output.forbidden_mentions.is_empty());
    Artifacts "`artifacts`" |subject| subject.asks(|expect| !expect.output.artifacts.is_empty());
    Rubrics "`rubrics`" |subject| subject.asks(|expect| !expect.output.rubrics.is_empty());
    Principal "a `principal`" |subject| subject.scenario.is_some_and(|scenario| scenario.principal.is_some());
    Conversation "a conversation" |subject| subject.episode.turns > 1;
    Calls "recorded calls" |subject| subject.calls().next().is_some();
    Wire "a relay" |subject| subject.episode.actions_from() == Some(Origin::Wire);
    Account "the agent's trace" |subject| subject.episode.accounts.iter().any(|account| !account.origin.is_relay());
    State "a state source" |subject| subject.episode.sources_of(Origin::State).next().is_some();
    Reply "a recorded reply" |subject| !subject.episode.outputs.is_empty();
    Ending "a runner that drives the agent" |subject| subject.episode.end.is_some();
    DeclaredChanges "a call of a tool with `changes`" |subject| subject.calls_tool(|tool| !tool.changes.is_empty());
    GuardedCall "a call of a tool with `needs`" |subject| subject.calls_tool(|tool| !tool.needs.is_empty());
    FailedHandoff "a handoff that fails" |subject| subject.calls().any(|call| call.is_handoff() && !call.succeeded());
    Token "a readable token" |subject| subject.has_token(&[TokenStatus::Verified, TokenStatus::Unverified]);
    CheckedToken "keys to verify tokens" |subject| subject.has_token(&[TokenStatus::Verified, TokenStatus::Invalid]);
}

impl<'a> ProfiledEpisode<'a> {
    pub(super) fn of(verdict: &'a Verdict, evidence: &EpisodeReader, catalog: &'a Catalog, judge: &Judge<'a>) -> Self {
        let episode = evidence.episode(&verdict.id);
        let scenario = if episode.sources.is_empty() { None } else { judge.scenario(&episode) };
        let subject = Subject { episode: &episode, scenario, catalog };
        let meets = Need::TESTS.iter().filter(|(_, test)| test(&subject)).map(|(need, _)| *need).collect();
        Self { verdict, scenario, had_fault: subject.had_fault(), meets }
    }
}

impl Subject<'_> {
    /// Whether the scenario has such an expectation and it was checked. Under a fault, only invariants are checked.
    fn asks(&self, test: impl Fn(&Expect) -> bool) -> bool {
        !self.had_fault() && self.always_asks(test)
    }

    /// Whether the scenario has such an expectation, for invariants, which are checked under a fault too.
    fn always_asks(&self, test: impl Fn(&Expect) -> bool) -> bool {
        self.scenario.is_some_and(|scenario| {
            test(&scenario.expect) || scenario.checkpoints.iter().any(|checkpoint| test(&checkpoint.expect))
        })
    }

    fn had_fault(&self) -> bool {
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
