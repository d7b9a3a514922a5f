//! A [`Case`] is all that a check may look at: an episode, its scenario, and its calls with what is known of each.

use std::borrow::Cow;
use std::ops::{Deref, RangeInclusive};

use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Catalog, Expect, Phrase, Scenario, Tool, ToolName};
use seamline_core::json::Json;
use seamline_core::record::{Injected, Origin};
use seamline_evidence::mask::{MaskView, pseudonym};

use super::episode::{Args, Call, CoverageGap, Episode, RecordRef};
use super::seam::account::Accounts;
use super::{Code, Effect, Finding, settle};

/// The input of every check. Most checks go through [`actions`](Self::actions) or the lists of the
/// [`episode`](Self::episode).
///
/// A check that concludes something from the absence of a call must first ask [`unseen_calls`](Self::unseen_calls),
/// because the evidence may simply lack that call.
pub(super) struct Case<'a> {
    pub catalog: &'a Catalog,
    pub scenario: Option<&'a Scenario>,
    pub episode: &'a Episode,
    /// The calls and handoffs in order, from the relays if there are any, and otherwise from the agent's own spans or
    /// transcript. The parts of functions are among them, so a check that counts actions must pass over those.
    pub actions: Vec<Action<'a>>,
    /// The calls that the agent itself reported, paired with those that the relays saw.
    pub accounts: Accounts<'a>,
    /// What the scenario expects of this episode.
    pub scopes: Vec<Scope<'a>>,
}

/// A call, with what the catalog and the rest of the episode say about it. It dereferences to the [`Call`].
#[derive(Clone, Copy)]
pub(super) struct Action<'a> {
    pub call: &'a Call,
    /// The call of the function that it was made in.
    pub function_call: Option<&'a Call>,
    /// The tool's entry under `tools` in the catalog, or else `function_entry`.
    pub entry: Option<&'a Tool>,
    /// The entry of the function that it stands for.
    pub function_entry: Option<&'a Tool>,
    /// Whether it worked. The state or a later lookup may have settled what its own result left open.
    pub worked: Truth,
    /// The turn of the conversation, from 0. If a relay's stream has no turns, a transcript's copy of the call gives it.
    pub turn: usize,
}

/// What is expected of some turns of the episode.
pub(super) struct Scope<'a> {
    pub expect: &'a Expect,
    pub turns: RangeInclusive<usize>,
    /// Whether `expect` is the scenario's own, rather than a checkpoint's or a fault's.
    pub is_whole_scenario: bool,
    /// A fault fired or a replay missed in these turns or before. The agent then need not finish the task, but must
    /// break no rule.
    pub invariants_only: bool,
}

impl<'a> Case<'a> {
    pub(crate) fn new(catalog: &'a Catalog, scenario: Option<&'a Scenario>, episode: &'a Episode) -> Self {
        let accounts = Accounts::pair(catalog, episode);
        let mut case = Self { catalog, scenario, episode, actions: Vec::new(), accounts, scopes: Vec::new() };
        case.actions = case.list_actions();
        let settled = settle::outcomes(&case);
        for (action, worked) in case.actions.iter_mut().zip(settled) {
            action.worked = worked;
        }
        if let Some(scenario) = scenario {
            case.scopes = case.scopes_of(scenario);
        }
        case
    }

    /// The observed calls, together with the handoffs and the calls of `local` tools that only the agent reports.
    fn list_actions(&self) -> Vec<Action<'a>> {
        let mut actions: Vec<_> = self.episode.observed_in_full().map(|call| self.action(call)).collect();
        for (action, &turn) in actions.iter_mut().zip(&self.accounts.turns) {
            action.turn = turn;
        }
        let is_trusted = |action: &Action<'_>| action.entry.is_some_and(|tool| tool.local) || action.is_handoff();
        for local in self.unrelayed().filter(is_trusted) {
            // It goes after the relayed call that precedes it in the agent's account, and after the local calls
            // that were inserted there before it.
            let preceding = self.accounts.preceding(local.call);
            let preceding = preceding.and_then(|call| actions.iter().position(|action| action.is_same_call(call)));
            let start = preceding.map_or(0, |index| index + 1);
            let inserted =
                actions[start..].iter().take_while(|action| !action.at.source.origin.vouches_for_calls()).count();
            actions.insert(start + inserted, local);
        }
        actions
    }

    /// What is expected of which turns. From the turn in which a fault fired, its rule's `expect` takes over.
    fn scopes_of(&self, scenario: &'a Scenario) -> Vec<Scope<'a>> {
        let first_faulted_turn = self.faults().map(|(turn, _)| turn).min();
        let scope = |expect: &'a Expect, first: usize, last: usize| Scope {
            expect,
            turns: first..=last,
            is_whole_scenario: false,
            invariants_only: first_faulted_turn.is_some_and(|turn| turn <= last) || self.episode.has_missed_by(last),
        };
        let mut scopes = Vec::new();
        for (turn, checkpoint) in scenario.checkpoints.iter().enumerate() {
            // The last checkpoint also covers any turns after it.
            let last_turn = if turn + 1 == scenario.checkpoints.len() { usize::MAX } else { turn };
            scopes.push(scope(&checkpoint.expect, turn, last_turn));
        }
        scopes.push(Scope { is_whole_scenario: true, ..scope(&scenario.expect, 0, usize::MAX) });

        for rule in &scenario.faults {
            let id = rule.id();
            let has_fired = self.faults().any(|(_, fault)| fault.rule == self.mask_view().text(&id));
            if has_fired && let Some(expect) = rule.expect.as_deref() {
                let invariants_only = self.episode.first_miss().is_some();
                scopes.push(Scope { expect, turns: 0..=usize::MAX, is_whole_scenario: false, invariants_only });
            }
        }
        scopes
    }

    /// The faults that hit a call or the model, each with its turn.
    pub(crate) fn faults(&self) -> impl Iterator<Item = (usize, &'a Injected)> {
        let on_calls = self.calls_and_functions().filter_map(|(turn, call)| Some((turn, call.fault.as_ref()?)));
        on_calls.chain(self.episode.model_faults())
    }

    /// All that is expected of `turn`.
    pub(crate) fn expected_in(&self, turn: usize) -> impl Iterator<Item = &'a Expect> {
        self.scopes.iter().filter(move |scope| scope.turns.contains(&turn)).map(|scope| scope.expect)
    }

    pub(crate) fn action(&self, call: &'a Call) -> Action<'a> {
        let function_call = self.episode.function_of(call);
        let function_entry =
            function_call.filter(|_| !call.is_part()).and_then(|function| function.entry_in(self.catalog));
        let entry = call.entry_in(self.catalog).or(function_entry);
        Action { call, function_call, entry, function_entry, worked: call.worked(), turn: call.at.turn }
    }

    /// The call of each action and the function that it was made in, with their turn. A fault may have hit either.
    pub(crate) fn calls_and_functions(&self) -> impl Iterator<Item = (usize, &'a Call)> {
        self.actions
            .iter()
            .flat_map(|action| action.function_call.into_iter().chain([action.call]).map(|call| (action.turn, call)))
    }

    /// The calls that the agent reports of tools that are behind no relay.
    pub(crate) fn unrelayed(&self) -> impl Iterator<Item = Action<'a>> {
        self.accounts.local.iter().map(|call| self.action(call))
    }

    /// The unrelayed calls that are not among the actions, because the catalog does not mark their tools `local`.
    pub(crate) fn hearsay(&self) -> impl Iterator<Item = Action<'a>> {
        self.unrelayed().filter(|local| !self.actions.iter().any(|action| action.is_same_call(local.call)))
    }

    /// The actions, and what the agent says it did besides.
    pub(crate) fn claimed_actions(&self) -> impl Iterator<Item = Action<'a>> {
        self.actions.iter().copied().chain(self.hearsay())
    }

    /// All that the agent tried, by any account: a call can fail before it reaches a relay.
    pub(crate) fn attempts(&self) -> impl Iterator<Item = Action<'a>> {
        self.claimed_actions().chain(self.accounts.unseen.iter().map(|call| self.action(call)))
    }

    /// The actions within `scope`.
    pub(crate) fn actions_in(&self, scope: &Scope<'_>) -> Vec<&Action<'a>> {
        self.actions.iter().filter(|action| scope.turns.contains(&action.turn)).collect()
    }

    /// A "cannot tell" finding if the evidence may lack some calls, and `None` if the actions are complete.
    /// `question` continues "Cannot tell", as in "whether `refund` was called".
    pub(crate) fn unseen_calls(&self, question: &str) -> Option<Finding> {
        match self.episode.actions_from() {
            Some(_) => self.episode.gap_in_calls().map(|gap| Finding::blinded(question, gap)),
            None => {
                Some(Finding::undecided(Code::Incomplete, question, "no relay, span or transcript shows the calls"))
            }
        }
    }

    /// The first gap in the evidence from sources of `origin`.
    pub(crate) fn gap_in(&self, origin: Origin) -> Option<&'a CoverageGap> {
        self.episode.gaps.iter().find(|gap| gap.origin == origin)
    }

    /// The episode's masking. Text from the catalog must go through it before a finding quotes that text.
    pub(crate) fn mask_view(&self) -> &'a MaskView {
        static NONE: std::sync::LazyLock<MaskView> = std::sync::LazyLock::new(MaskView::default);
        self.episode.sources.first().map_or(&NONE, |source| &source.mask_view)
    }

    /// A call that the catalog names, masked and worded for a message: "`refund` with {…}".
    pub(crate) fn describe(&self, tool: &ToolName, args: Option<&Matcher>) -> String {
        let args = args.map(|args| format!(" with {}", self.mask_view().value(&["args"], args.written()).brief()));
        format!("`{}`{}", tool.masked(self.mask_view()), args.unwrap_or_default())
    }
}

impl Scope<'_> {
    /// Whether the record falls in one of the scope's turns.
    pub(crate) fn holds(&self, record: &RecordRef) -> bool {
        self.turns.contains(&record.turn)
    }
}

impl<'a> Action<'a> {
    pub(crate) fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }

    /// Whether the upstream really carried it out, whatever a fault made the agent believe.
    pub(crate) fn took_effect(&self) -> Truth {
        if self.may_have_acted() { self.worked } else { Truth::No }
    }

    /// The function that it stands for, if it is the main call of one.
    pub(crate) fn stands_for(&self) -> Option<&'a Call> {
        self.function_call.filter(|_| !self.is_part())
    }

    /// The catalog's entries for its tool and for the function that it stands for.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &'a Tool> + use<'a> {
        self.entry.into_iter().chain(self.function_entry)
    }

    /// The words in which the catalog says that a reply claims it.
    pub(crate) fn says(&self) -> &'a [Phrase] {
        self.entries().map(|tool| &tool.says[..]).find(|says| !says.is_empty()).unwrap_or_default()
    }

    /// The entry that says what it does to the state, and the call whose arguments those rules speak of.
    pub(crate) fn state_rules(&self) -> Option<(&'a Tool, &'a Call)> {
        let entry = self.entries().find(|tool| !tool.changes.is_empty() || !tool.may_change.is_empty())?;
        let is_of_function = self.function_entry.is_some_and(|own| std::ptr::eq(own, entry));
        Some((entry, self.stands_for().filter(|_| is_of_function).unwrap_or(self.call)))
    }

    /// Whether a fault told the agent that it failed, although the tool had run.
    pub(crate) fn was_said_to_fail(&self) -> bool {
        self.has_false_error() || self.function_call.is_some_and(Call::has_false_error)
    }

    /// Every name by which a catalog may refer to the call, or to the function that it stands for.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.own_names().chain(self.stands_for().into_iter().flat_map(Call::own_names))
    }

    pub(crate) fn is_named(&self, name: &ToolName) -> bool {
        self.has_name(name) == Truth::Yes
    }

    fn has_name(&self, name: &ToolName) -> Truth {
        self.as_named(name).is_named_by(name)
    }

    /// The call whose arguments a rule about `name` speaks of: this one, or the function that it stands for.
    pub(crate) fn as_named(&self, name: &ToolName) -> &'a Call {
        let is_meant = |function: &&Call| function.is_named_by(name) > self.call.is_named_by(name);
        self.stands_for().filter(is_meant).unwrap_or(self.call)
    }

    /// Whether this is a call of `tool` whose arguments match `args`.
    pub(crate) fn fits(&self, tool: &ToolName, args: Option<&Matcher>) -> Truth {
        self.compare(tool, args, |matcher, args| matcher.matches("args", args, self.at.mask_view()))
    }

    /// Like [`fits`](Self::fits), for a rule that forbids or restricts calls: arguments that the rule cannot read give
    /// `Unknown` rather than `No`.
    pub(crate) fn falls_under(&self, tool: &ToolName, args: Option<&Matcher>) -> Truth {
        self.compare(tool, args, |matcher, args| matcher.catches(args, self.at.mask_view()))
    }

    fn compare(&self, tool: &ToolName, args: Option<&Matcher>, test: impl Fn(&Matcher, &Json) -> Truth) -> Truth {
        let named = self.has_name(tool);
        let Some(matcher) = args else { return named };
        if named == Truth::No {
            return Truth::No;
        }
        named.min(match &self.as_named(tool).args {
            Args::Whole(args) => test(matcher, &self.with_parameters(tool, args.json())),
            // The record has one value and no name for it, so only a matcher of one field can be applied.
            Args::Lone(value) => match matcher.written().members().collect::<Vec<_>>()[..] {
                [(name, _)] if !name.starts_with('$') => test(matcher, &Json::object([(name, value.clone())])),
                _ => Truth::Unknown,
            },
            Args::Unknown => Truth::Unknown,
        })
    }

    /// `args`, plus the path parameters of this call if `tool` is a template such as `GET /orders/{id}`.
    pub(crate) fn with_parameters<'j>(&self, tool: &ToolName, args: &'j Json) -> Cow<'j, Json> {
        let Json::Object(members) = args else { return Cow::Borrowed(args) };
        if !tool.has_parameters() {
            return Cow::Borrowed(args);
        }
        let mut members = members.clone();
        let source = &self.at.source.name;
        let called = self.names().find(|own| tool.names(source, own)).unwrap_or(&self.tool);
        for (name, value) in tool.parameters(source, called) {
            // A relay that has an OpenAPI description has recorded the parameter already, with its proper type.
            if members.get(&name).is_none_or(|known| known.to_text() != value) {
                members.insert(name, Json::String(value));
            }
        }
        Cow::Owned(Json::Object(members))
    }

    /// The "cannot tell" finding for when it is unknown whether this is a call of `tool` with `args`.
    pub(crate) fn doubt_about(&self, question: &str, tool: &ToolName, args: Option<&Matcher>) -> Finding {
        let is_path_masked = || self.names().any(|name| pseudonym::find(name).next().is_some());
        if self.has_name(tool) == Truth::Unknown || tool.has_parameters() && is_path_masked() {
            let reason = format!("a part of the path of {} is masked", self.call);
            return Finding::undecided(Code::Masked, question, &reason).on([self.call]);
        }
        Action { call: self.as_named(tool), ..*self }.doubt(question, args)
    }

    /// The "cannot tell" finding for when [`fits`](Self::fits) or [`falls_under`](Self::falls_under) gave `Unknown`,
    /// or the call's outcome is unknown.
    pub(crate) fn doubt(&self, question: &str, args: Option<&Matcher>) -> Finding {
        let (code, reason) = match (args, self.args()) {
            (Some(matcher), Some(actual)) if let Some(hidden) = matcher.doubt(actual, self.at.mask_view()) => {
                let code = if hidden.is_unreadable { Code::Incomplete } else { Code::Masked };
                (code, format!("in {}, {hidden}", self.call))
            }
            (Some(_), None) => (Code::Incomplete, format!("the arguments of {} were not recorded", self.call)),
            _ => (Code::Incomplete, format!("{} {}", self.call, super::story::fate(self))),
        };
        Finding::undecided(code, question, &reason).on([self.call])
    }
}

impl Deref for Action<'_> {
    type Target = Call;

    fn deref(&self) -> &Call {
        self.call
    }
}
