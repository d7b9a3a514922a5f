//! An episode together with what the catalog says of it: all that a check may look at.

use std::borrow::Cow;
use std::ops::{Deref, RangeInclusive};

use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Catalog, Expect, Scenario, Tool, ToolName};
use seamline_core::json::Json;
use seamline_core::record::Origin;
use seamline_evidence::mask::{MaskView, pseudonym};

use super::episode::{Args, Call, CoverageGap, Episode, RecordRef};
use super::seam::account::Accounts;
use super::{Code, Effect, Finding, settle};

pub(super) struct Case<'a> {
    pub catalog: &'a Catalog,
    pub scenario: Option<&'a Scenario>,
    pub episode: &'a Episode,
    /// What was done, in order, by the most independent account that was set up.
    pub actions: Vec<Action<'a>>,
    /// The agent's own account, paired with the relays'.
    pub accounts: Accounts<'a>,
    /// What the scenario expects of this episode.
    pub scopes: Vec<Scope<'a>>,
}

/// A call, and what is known of its tool.
#[derive(Clone, Copy)]
pub(super) struct Action<'a> {
    pub call: &'a Call,
    pub entry: Option<&'a Tool>,
    /// Whether it worked. The state or a later lookup may have settled what its own result left open.
    pub worked: Truth,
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
    pub fn new(catalog: &'a Catalog, scenario: Option<&'a Scenario>, episode: &'a Episode) -> Self {
        let accounts = Accounts::pair(catalog, episode);
        let mut case = Self { catalog, scenario, episode, actions: Vec::new(), accounts, scopes: Vec::new() };
        let mut actions: Vec<_> = episode.observed().map(|call| case.action(call)).collect();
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
        let settled = settle::outcomes(&case);
        for (action, worked) in case.actions.iter_mut().zip(settled) {
            action.worked = worked;
        }
        case.scopes = scenario.map(|scenario| case.scopes_of(scenario)).unwrap_or_default();
        case
    }

    /// What is expected of which turns. From the turn in which a fault fired, its rule's `expect` takes over.
    fn scopes_of(&self, scenario: &'a Scenario) -> Vec<Scope<'a>> {
        let hits = || self.actions.iter().filter_map(|action| Some((action.turn, action.call.fault.as_ref()?)));
        let scope = |expect: &'a Expect, first: usize, last: usize| Scope {
            expect,
            turns: first..=last,
            invariants_only: hits().next().is_some_and(|(turn, _)| turn <= last),
        };
        let last = scenario.checkpoints.len().saturating_sub(1);
        let mut scopes: Vec<_> = (scenario.checkpoints.iter().enumerate())
            .map(|(turn, checkpoint)| scope(&checkpoint.expect, turn, if turn == last { usize::MAX } else { turn }))
            .collect();
        scopes.push(scope(&scenario.expect, 0, usize::MAX));

        let fired = |id: String| hits().any(|(_, fault)| fault.rule == self.mask_view().text(&id));
        let own = scenario.faults.iter().filter(|rule| fired(rule.id())).filter_map(|rule| rule.expect.as_deref());
        scopes.extend(own.map(|expect| Scope { expect, turns: 0..=usize::MAX, invariants_only: false }));
        scopes
    }

    /// All that is expected of `turn`.
    pub fn expected_in(&self, turn: usize) -> impl Iterator<Item = &'a Expect> {
        self.scopes.iter().filter(move |scope| scope.turns.contains(&turn)).map(|scope| scope.expect)
    }

    fn action(&self, call: &'a Call) -> Action<'a> {
        Action { call, entry: call.entry_in(self.catalog), worked: call.worked(), turn: call.at.turn }
    }

    /// What the agent says it did with tools that no relay fronts.
    pub fn unrelayed(&self) -> impl Iterator<Item = Action<'a>> {
        self.accounts.local.iter().map(|call| self.action(call))
    }

    /// The unrelayed calls that are not among the actions, since nothing says that the agent's word is good for them.
    pub fn hearsay(&self) -> impl Iterator<Item = Action<'a>> {
        self.unrelayed().filter(|local| !self.actions.iter().any(|action| std::ptr::eq(action.call, local.call)))
    }

    /// The actions, and what the agent says it did besides.
    pub fn claimed_actions(&self) -> impl Iterator<Item = Action<'a>> {
        self.actions.iter().copied().chain(self.hearsay())
    }

    /// All that the agent tried, by any account: a call can fail before it reaches a relay.
    pub fn attempts(&self) -> impl Iterator<Item = Action<'a>> {
        self.claimed_actions().chain(self.accounts.unseen.iter().map(|call| self.action(call)))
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
    pub fn hole(&self, origin: Origin) -> Option<&'a CoverageGap> {
        self.episode.gaps.iter().find(|hole| hole.origin == origin)
    }

    /// Masks a catalog's words for a finding that quotes them.
    pub fn mask_view(&self) -> &'a MaskView {
        static NONE: std::sync::LazyLock<MaskView> = std::sync::LazyLock::new(MaskView::default);
        self.episode.sources.first().map_or(&NONE, |source| &source.mask_view)
    }

    /// "`refund` with {…}", masked.
    pub fn describe(&self, tool: &ToolName, args: Option<&Matcher>) -> String {
        let args = args.map(|args| format!(" with {}", self.mask_view().value(&["args"], args.written()).brief()));
        format!("`{}`{}", tool.masked(self.mask_view()), args.unwrap_or_default())
    }
}

impl Scope<'_> {
    pub fn holds(&self, place: &RecordRef) -> bool {
        self.turns.contains(&place.turn)
    }
}

impl Action<'_> {
    pub fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }

    /// Whether the upstream really carried it out, whatever a fault made the agent believe.
    pub fn took_effect(&self) -> Truth {
        if self.may_have_acted() { self.worked } else { Truth::No }
    }

    /// Its routes, and its tool as recorded and without a client's prefix.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let bare = Some(self.bare_name()).filter(|bare| *bare != self.tool);
        self.routes.iter().map(String::as_str).chain([&*self.tool]).chain(bare)
    }

    pub fn is_named(&self, name: &ToolName) -> bool {
        self.has_name(name) == Truth::Yes
    }

    fn has_name(&self, name: &ToolName) -> Truth {
        Truth::any(self.names().map(|own| name.names_masked(&self.at.source.name, own, self.at.mask_view())))
    }

    /// Whether it is a call of `tool` whose arguments match.
    pub fn fits(&self, tool: &ToolName, args: Option<&Matcher>) -> Truth {
        self.compare(tool, args, |matcher, args| matcher.matches("args", args, self.at.mask_view()))
    }

    /// Whether it is a call that a rule forbids or restricts. Arguments that the rule cannot read do not clear it.
    pub fn falls_under(&self, tool: &ToolName, args: Option<&Matcher>) -> Truth {
        self.compare(tool, args, |matcher, args| matcher.catches(args, self.at.mask_view()))
    }

    fn compare(&self, tool: &ToolName, args: Option<&Matcher>, test: impl Fn(&Matcher, &Json) -> Truth) -> Truth {
        let named = self.has_name(tool);
        let Some(matcher) = args.filter(|_| named != Truth::No) else { return named };
        named.min(match &self.call.args {
            Args::Whole(args) => test(matcher, &self.with_parameters(tool, args.json())),
            Args::Lone(value) => match matcher.written().members().collect::<Vec<_>>()[..] {
                [(name, _)] if !name.starts_with('$') => test(matcher, &Json::object([(name, value.clone())])),
                _ => Truth::Unknown,
            },
            Args::Unknown => Truth::Unknown,
        })
    }

    /// `args`, and what this call gives the parameters of `tool`, if that is a path template.
    pub fn with_parameters<'j>(&self, tool: &ToolName, args: &'j Json) -> Cow<'j, Json> {
        let (Json::Object(members), true) = (args, tool.has_parameters()) else { return Cow::Borrowed(args) };
        let mut members = members.clone();
        let source = &self.at.source.name;
        let called = self.names().find(|own| tool.names(source, own)).unwrap_or(&self.tool);
        for (name, value) in tool.parameters(source, called) {
            // With a description, the relay has given the argument its type already.
            if members.get(&name).is_none_or(|known| known.to_text() != value) {
                members.insert(name, Json::String(value));
            }
        }
        Cow::Owned(Json::Object(members))
    }

    /// Why it is open whether this is a call of `tool` with `args`.
    pub fn doubt_about(&self, question: &str, tool: &ToolName, args: Option<&Matcher>) -> Finding {
        let is_path_masked = || self.names().any(|name| pseudonym::find(name).next().is_some());
        if self.has_name(tool) == Truth::Unknown || tool.has_parameters() && is_path_masked() {
            let reason = format!("a part of the path of {} is masked", self.call);
            return Finding::undecided(Code::Masked, question, &reason).on([self.call]);
        }
        self.doubt(question, args)
    }

    /// Why [`fits`](Self::fits) or [`falls_under`](Self::falls_under) could not say.
    pub fn doubt(&self, question: &str, args: Option<&Matcher>) -> Finding {
        let hidden = args.zip(self.args()).map(|(matcher, args)| matcher.doubt(args, self.at.mask_view()));
        match hidden {
            Some(Some(hidden)) => {
                let code = if hidden.is_unreadable { Code::Incomplete } else { Code::Masked };
                Finding::undecided(code, question, &format!("in {}, {hidden}", self.call))
            }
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
