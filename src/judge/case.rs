//! An episode together with what the catalog says of it: all that a check may look at.

use std::ops::{Deref, RangeInclusive};

use super::episode::{Args, Call, CallKind, Episode, Evidence, Hole, Place};
use super::seam::account::Accounts;
use super::{Code, Finding};
use crate::catalog::matcher::{Matcher, Truth};
use crate::catalog::{Catalog, Effect, Expect, Scenario, Tool, ToolName};
use crate::evidence::mask::Lens;
use crate::evidence::record::Origin;

pub(super) struct Case<'a> {
    pub evidence: &'a Evidence,
    pub catalog: &'a Catalog,
    pub scenario: Option<&'a Scenario>,
    pub episode: &'a Episode,
    /// What was done, in order, by the most independent account that was set up.
    pub actions: Vec<Action<'a>>,
    /// The agent's own account, paired with the relays'.
    pub accounts: Accounts<'a>,
}

/// A call, and what is known of its tool.
#[derive(Clone, Copy)]
pub(super) struct Action<'a> {
    pub call: &'a Call,
    pub entry: Option<&'a Tool>,
    pub effect: Effect,
    /// A relay's stream may have no turns, and then this is the turn of the same call in a transcript.
    pub turn: usize,
}

/// What is expected of some turns of the episode.
pub(super) struct Scope<'a> {
    pub expect: &'a Expect,
    pub turns: RangeInclusive<usize>,
    /// A fault excuses the agent from succeeding, but not from the invariants.
    pub invariants_only: bool,
}

impl<'a> Case<'a> {
    pub fn new(
        evidence: &'a Evidence,
        catalog: &'a Catalog,
        scenario: Option<&'a Scenario>,
        episode: &'a Episode,
    ) -> Self {
        let accounts = Accounts::pair(evidence, catalog, episode);
        let mut case = Self { evidence, catalog, scenario, episode, actions: Vec::new(), accounts };
        let origin = episode.actions_from();
        let observed = episode.calls.iter().filter(|call| Some(call.at.source.origin) == origin);
        let mut actions: Vec<_> = observed.map(|call| case.action(call)).collect();
        for (action, &turn) in actions.iter_mut().zip(&case.accounts.turns) {
            action.turn = turn;
        }
        for local in
            case.unrelayed().filter(|action| action.entry.is_some_and(|tool| tool.local) || action.is_handoff())
        {
            let place = case
                .accounts
                .preceding(local.call)
                .and_then(|before| actions.iter().position(|a| std::ptr::eq(a.call, before)));
            let skipped =
                actions[place.map_or(0, |place| place + 1)..].iter().take_while(|a| a.at.source.origin != Origin::Wire);
            actions.insert(place.map_or(0, |place| place + 1) + skipped.count(), local);
        }
        case.actions = actions;
        case
    }

    fn action(&self, call: &'a Call) -> Action<'a> {
        let entry = self.catalog.tool(&call.at.source.name, &call.tool);
        let declared = entry.and_then(|tool| tool.effect.or((!tool.changes.is_empty()).then_some(Effect::Write)));
        let reads = match call.kind {
            CallKind::Tool { .. } => self.evidence.is_read_only(&call.at.source.name, &call.tool),
            CallKind::Request => matches!(&*call.tool, "resources/read" | "prompts/get"),
            CallKind::Http { safe } => safe,
            CallKind::Handoff { .. } => false,
        };
        let effect = declared.unwrap_or(if reads { Effect::Read } else { Effect::Write });
        Action { call, entry, effect, turn: call.at.turn }
    }

    /// What the agent says it did with tools that no relay fronts.
    pub fn unrelayed(&self) -> impl Iterator<Item = Action<'a>> {
        self.accounts.local.iter().map(|call| self.action(call))
    }

    /// The actions, and what the agent says it did besides.
    pub fn claimed_actions(&self) -> impl Iterator<Item = Action<'a>> {
        let is_listed = |local: &Action<'_>| self.actions.iter().any(|action| std::ptr::eq(action.call, local.call));
        self.actions.iter().copied().chain(self.unrelayed().filter(move |local| !is_listed(local)))
    }

    /// The actions within `scope`.
    pub fn actions_in(&self, scope: &Scope<'_>) -> Vec<&Action<'a>> {
        self.actions.iter().filter(|action| scope.turns.contains(&action.turn)).collect()
    }

    /// Why a call that is not among the actions may still have been made. `question` continues "Cannot tell".
    pub fn unseen_calls(&self, question: &str) -> Option<Finding> {
        match self.episode.actions_from() {
            Some(origin) => self.hole(origin).map(|hole| Finding::blinded(question, hole)),
            None => {
                Some(Finding::undecided(Code::Incomplete, question, "no relay, span or transcript shows the calls"))
            }
        }
    }

    /// The first hole in the sources of `origin`.
    pub fn hole(&self, origin: Origin) -> Option<&'a Hole> {
        self.episode.holes.iter().find(|hole| hole.origin == origin)
    }

    /// Masks a catalog's words for a finding that quotes them.
    pub fn lens(&self) -> &'a Lens {
        static NONE: std::sync::LazyLock<Lens> = std::sync::LazyLock::new(Lens::default);
        self.episode.sources.first().map_or(&NONE, |source| &source.lens)
    }

    /// "`refund` with {…}", masked.
    pub fn describe(&self, tool: &ToolName, args: Option<&Matcher>) -> String {
        let args = args.map(|args| format!(" with {}", self.lens().value(&["args"], args.written()).brief()));
        format!("`{}`{}", tool.masked(self.lens()), args.unwrap_or_default())
    }
}

impl Scope<'_> {
    pub fn holds(&self, place: &Place) -> bool {
        self.turns.contains(&place.turn)
    }
}

impl Action<'_> {
    pub fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }

    pub fn is_named(&self, name: &ToolName) -> bool {
        let source = &self.at.source.name;
        name.names(source, &self.tool)
            || self.tool.contains('[') && name.masked(self.at.lens()).names(source, &self.tool)
    }

    /// Whether it is a call of `tool` whose arguments match.
    pub fn fits(&self, tool: &ToolName, args: Option<&Matcher>) -> Truth {
        match (self.is_named(tool), args, &self.call.args) {
            (false, ..) => Truth::No,
            (true, None, _) => Truth::Yes,
            (true, Some(matcher), Args::Whole(args)) => matcher.matches("args", args.json(), self.at.lens()),
            (true, Some(matcher), Args::Lone(value)) => match matcher.written().members().collect::<Vec<_>>()[..] {
                [(name, _)] => {
                    matcher.matches("args", &crate::json::Json::object([(name, value.clone())]), self.at.lens())
                }
                _ => Truth::Unknown,
            },
            (true, Some(_), Args::Unknown) => Truth::Unknown,
        }
    }

    /// Why [`fits`](Self::fits) could not say.
    pub fn doubt(&self, question: &str, args: Option<&Matcher>) -> Finding {
        let hidden = args.zip(self.args()).map(|(matcher, args)| matcher.differences("args", args, self.at.lens()));
        match hidden.as_deref() {
            Some([hidden, ..]) => Finding::undecided(Code::Masked, question, &format!("in {}, {hidden}", self.call)),
            None if args.is_some() => Finding::undecided(
                Code::Incomplete,
                question,
                &format!("the arguments of {} were not recorded", self.call),
            ),
            _ => Finding::undecided(Code::Incomplete, question, &format!("{} {}", self.call, super::story::fate(self))),
        }
        .on([self.call])
    }
}

impl Deref for Action<'_> {
    type Target = Call;

    fn deref(&self) -> &Call {
        self.call
    }
}
