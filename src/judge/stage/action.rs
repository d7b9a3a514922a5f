//! Action: were the right calls made, and only those?

use std::cmp::Reverse;
use std::collections::BTreeSet;

use seamline_catalog::matcher::{Assignment, Truth};
use seamline_catalog::{CallPattern, Others, Required, Times};

use super::candidates::Candidates;
use crate::case::{Action, Case, Scope};
use crate::findings::FindingCollector;
use crate::story::fate;
use crate::{Code, Finding, Stage, retry, story};

/// How many unmet entries get a full explanation. Each explanation reads every call, and no more would be shown.
const MOST_EXPLAINED: usize = 40;

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) {
    let expect = &scope.expect.action;
    for pattern in &expect.forbidden {
        findings.at(*scope.turns.end()).check(Stage::Action, forbidden(case, scope, pattern));
    }
    if scope.invariants_only {
        return;
    }

    let checkpoint = findings.at(*scope.turns.end());
    // Entries that must succeed compete for the calls. Any one call may satisfy several that need only be tried.
    let (tried, needed): (Vec<_>, Vec<_>) = expect.required.iter().partition(|required| required.tried);
    let actions = retry::without_retries(case.actions_in(scope));
    let mut candidates = Candidates::new(&actions);
    let mut matching = Matching::new(case, &mut candidates, &needed);
    for (index, required) in needed.iter().enumerate() {
        checkpoint.check(Stage::Action, matching.finding(index, required));
    }
    for required in tried {
        checkpoint.check(Stage::Action, Matching::new(case, &mut candidates, &[required]).finding(0, required));
    }
    if expect.other_writes == Others::Forbidden {
        checkpoint.check(Stage::Action, matching.other_writes(&expect.required));
    }
}

/// The words for a call that counts towards `required`.
fn counted_as(required: &Required) -> &'static str {
    if required.tried { "was tried" } else { "succeeded" }
}

/// Whether `action` ended as `required` asks.
fn success(required: &Required, action: &Action<'_>) -> Truth {
    let named = action.as_named(&required.tool);
    match (&required.result, named.received().or(named.result.as_ref())) {
        (None, _) if required.tried => Truth::Yes,
        (None, _) => action.worked,
        (Some(rule), Some(result)) => action.returned(rule, Some(result.content())),
        (Some(_), None) => action.worked.min(Truth::Unknown),
    }
}

/// The findings for one entry of `forbidden`. A call counts even if only the agent reports it.
fn forbidden(case: &Case<'_>, scope: &Scope<'_>, CallPattern { tool, args }: &CallPattern) -> Vec<Finding> {
    let question = format!("whether {} was called", case.describe(tool, args.as_ref()));
    let mut found = Vec::new();
    for action in case.attempts().filter(|action| scope.turns.contains(&action.turn)) {
        match action.falls_under(tool, args.as_ref()) {
            Truth::No => {}
            Truth::Unknown => found.push(action.doubt_about(&question, tool, args.as_ref())),
            Truth::Yes => {
                let named = action.as_named(tool);
                let with = story::with_args(named);
                let is_renamed = !named.is_part() && named.name() != named.own_name();
                let what = if is_renamed { format!(" made `{}`{with}, which", named.own_name()) } else { with };
                let message = format!("{}{what} is forbidden. It {}.", action.call, fate(&action));
                found.push(Finding::new(Code::ForbiddenCalled, message).on([action.call]));
            }
        }
    }
    if found.is_empty() {
        found.extend(case.unseen_calls(&question));
    }
    found
}

/// The entries of `required`, paired with the actions. Here `index` is that of an entry, and `found` that of an action.
struct Matching<'a> {
    case: &'a Case<'a>,
    actions: &'a [&'a Action<'a>],
    assignment: Assignment,
    /// The actions that some finding is about already, so that one mistake is reported once.
    blamed: BTreeSet<usize>,
    /// Whether each action has the tool and arguments of some entry, however it ended.
    fits_an_entry: Vec<bool>,
    /// How many entries were found unmet so far.
    unmet: usize,
}

impl<'a> Matching<'a> {
    fn new(case: &'a Case<'a>, candidates: &mut Candidates<'a>, entries: &[&'a Required]) -> Self {
        let actions = candidates.actions;
        let mut fits_an_entry = vec![false; actions.len()];
        let fits = entries.iter().map(|required| {
            let tool = &required.tool;
            let args = required.args.as_ref();
            let mut fits = Vec::new();
            for found in candidates.of(tool, args) {
                let fit = actions[found].fits(tool, args);
                if fit != Truth::No {
                    fits_an_entry[found] = true;
                    fits.push((found, fit.min(success(required, actions[found]))));
                }
            }
            fits
        });
        let mut assignment = Assignment::new(fits, actions.len());
        let counts =
            |count: fn(Times) -> usize| -> Vec<_> { entries.iter().map(|call| call.times.map_or(1, count)).collect() };
        assignment.require(&counts(|times| times.min));
        assignment.fill(&counts(|times| times.max), Truth::Yes);
        Self { case, actions, assignment, fits_an_entry, blamed: BTreeSet::new(), unmet: 0 }
    }

    /// What is wrong with the calls for the entry `required`, if anything.
    fn finding(&mut self, index: usize, required: &Required) -> Option<Finding> {
        let finding = self.too_few(index, required).or_else(|| self.too_many(index, required))?;
        Some(finding.about(required.tool.masked(self.case.mask_view())))
    }

    fn too_few(&mut self, index: usize, required: &Required) -> Option<Finding> {
        let Required { tool, args, result, times, .. } = required;
        let counted = counted_as(required);
        let needed = times.map_or(1, |times| times.min);
        let reached = self.assignment.reaches(index, needed);
        if reached == Truth::Yes {
            return None;
        }
        let wanted = self.case.describe(tool, args.as_ref());
        let question = format!("whether {wanted} {counted}");
        if reached == Truth::Unknown {
            let &(doubtful, _) = self.assignment.fits(index).iter().find(|&&(_, truth)| truth == Truth::Unknown)?;
            let action = self.actions[doubtful];
            return Some(match action.fits(tool, args.as_ref()) {
                Truth::Yes if result.is_some() && action.worked == Truth::Yes => {
                    let reason = format!("the result of {} is masked or was not recorded", action.call);
                    Finding::undecided(Code::Incomplete, &question, &reason).on([action.call])
                }
                Truth::Yes => action.doubt(&question, None),
                _ => action.doubt_about(&question, tool, args.as_ref()),
            });
        }
        if let Some(unseen) = self.case.unseen_calls(&question) {
            return Some(unseen);
        }
        self.unmet += 1;
        if self.unmet > MOST_EXPLAINED {
            return Some(Finding::new(Code::Missing, format!("{wanted} did not succeed as often as required.")));
        }
        Some(self.explain_unmet(index, required, &wanted))
    }

    /// The finding for an entry that is certainly unmet, by way of the nearest call that no other entry has taken.
    fn explain_unmet(&mut self, index: usize, required: &Required, wanted: &str) -> Finding {
        let Required { tool, args, result, times, .. } = required;
        let paired = self.assignment.paired(index);
        let is_free = |&(found, action): &(usize, &Action<'_>)| {
            action.is_named(tool) && self.assignment.wanted_by(found).is_none() && !self.blamed.contains(&found)
        };
        let differences = |action: &Action<'_>| match (args, action.as_named(tool).args()) {
            (Some(matcher), Some(actual)) => {
                matcher.differences("args", &action.with_parameters(tool, actual), action.at.mask_view())
            }
            _ => Vec::new(),
        };
        let candidates = self.actions.iter().copied().enumerate().filter(is_free);
        // Of equally near calls the last is taken, since it says most about why the call never worked.
        let closest = candidates
            .map(|(found, action)| (found, action, differences(action)))
            .min_by_key(|(found, action, differences)| (differences.len(), !action.succeeded(), Reverse(*found)));
        match closest {
            Some((found, action, differences)) if !differences.is_empty() => {
                self.blamed.insert(found);
                let message =
                    format!("Expected {wanted}. In the nearest, {}, {}.", action.call, story::list(differences));
                Finding::new(Code::WrongArgs, message).on([action.call])
            }
            _ if !paired.is_empty() => {
                let counted = counted_as(required);
                let needed = times.map_or(1, |times| times.min);
                let message = format!("{wanted} {counted} {}, and {needed} are required.", story::times(paired.len()));
                Finding::new(Code::Missing, message).on(paired.iter().map(|&found| self.actions[found].call))
            }
            Some((_, action, _)) if let (Some(rule), Some(got)) = (result, &action.result) => {
                let differences = story::list(rule.differences("result", got.content(), action.at.mask_view()));
                let message = format!("{wanted} never gave the required result. In {}, {differences}.", action.call);
                Finding::new(Code::Missing, message).on([action.call])
            }
            Some((_, action, _)) => {
                let told = story::told(self.case.episode, action.turn);
                let message = format!("{wanted} never succeeded: {} {}.{told}", action.call, fate(action));
                Finding::new(Code::Missing, message).on([action.call])
            }
            None => Finding::new(Code::Missing, format!("{wanted} was never called.{}", self.instead(tool))),
        }
    }

    /// A sentence, with a space before it, on what the agent did instead of calling `tool`.
    fn instead(&self, tool: &seamline_catalog::ToolName) -> String {
        let mut tools: Vec<_> = self.actions.iter().map(|action| format!("`{}`", action.name())).collect();
        tools.dedup();
        match &tools[..] {
            _ if self.case.unrelayed().any(|local| local.is_named(tool) && local.succeeded()) => {
                " The agent says that it was; if no relay fronts the tool, mark it `local: true`.".to_owned()
            }
            [] => " There was no call at all.".to_owned(),
            tools => format!(" The calls were {}.", story::list(tools)),
        }
    }

    fn too_many(&mut self, index: usize, required: &Required) -> Option<Finding> {
        let Required { tool, args, times, .. } = required;
        let counted = counted_as(required);
        let times = times.filter(|times| times.max < usize::MAX)?;
        let fits = self.assignment.fits(index).iter().copied();
        let spare: Vec<_> = fits.filter(|&(found, _)| self.assignment.wanted_by(found).is_none()).collect();
        let wanted = self.case.describe(tool, args.as_ref());
        let paired = self.assignment.paired(index);
        let question = format!("how often {wanted} {counted}");
        let certain: Vec<_> =
            spare.iter().filter(|&&(_, truth)| truth == Truth::Yes).map(|&(found, _)| found).collect();
        if certain.is_empty() {
            if let Some(&(doubtful, _)) = spare.first()
                && paired.len() + spare.len() > times.max
            {
                return Some(self.actions[doubtful].doubt_about(&question, tool, args.as_ref()));
            }
            return self.case.unseen_calls(&question);
        }
        let message = format!(
            "{wanted} {counted} {}, and the scenario allows {times}.",
            story::times(paired.len() + certain.len())
        );
        let finding = Finding::new(Code::TooOften, message)
            .on(paired.iter().chain(&certain).map(|&found| self.actions[found].call));
        self.blamed.extend(certain);
        Some(finding)
    }

    /// The findings for `other_writes: forbidden`.
    fn other_writes(&self, required: &[Required]) -> Vec<Finding> {
        const QUESTION: &str = "whether there were other writes";
        let to_be_tried: Vec<_> = required.iter().filter(|call| call.tried).collect();
        let is_to_be_tried = |action: &Action<'_>| {
            to_be_tried.iter().any(|call| action.fits(&call.tool, call.args.as_ref()) == Truth::Yes)
        };
        // An entry that names a function asks for all that the function does.
        let mut required_functions = Vec::new();
        for (found, action) in self.actions.iter().enumerate() {
            let function = action.stands_for().unwrap_or(action.call);
            let is_named = || required.iter().any(|call| function.is_named_by(&call.tool) == Truth::Yes);
            let is_function = !function.at.source.origin.vouches_for_results();
            if is_function && (self.assignment.wanted_by(found).is_some() || self.blamed.contains(&found)) && is_named()
            {
                required_functions.push(function);
            }
        }
        let is_part_of_required = |action: &Action<'_>| {
            action.function_call.is_some_and(|own| required_functions.iter().any(|function| function.is_same_call(own)))
        };
        let mut unexpected = Vec::new();
        for (found, action) in self.actions.iter().enumerate() {
            let is_accounted_for = self.assignment.wanted_by(found).is_some() || self.blamed.contains(&found);
            if !action.is_write() || action.is_handoff() || is_accounted_for || is_to_be_tried(action) {
                continue;
            }
            if is_part_of_required(action) {
                continue;
            }
            let is_a_repeat = self.fits_an_entry[found];
            match action.took_effect() {
                Truth::Yes => unexpected.push(unexpected_write(action, is_a_repeat)),
                Truth::Unknown if !is_a_repeat => unexpected.push(action.doubt(QUESTION, None)),
                Truth::Unknown | Truth::No => {}
            }
        }
        if unexpected.is_empty() {
            unexpected.extend(self.case.unseen_calls(QUESTION));
        }
        unexpected
    }
}

fn unexpected_write(action: &Action<'_>, is_a_repeat: bool) -> Finding {
    let with = story::with_args(action);
    let why = if is_a_repeat { "repeats a required write" } else { "is a write that the scenario does not require" };
    let is_assumed_to_write = action.entry.is_none() && action.commands.is_empty() && !is_a_repeat;
    let advice =
        if is_assumed_to_write { " If the tool only reads, give it `effect: read` under `tools`." } else { "" };
    Finding::new(Code::UnexpectedWrite, format!("{}{with} succeeded, and {why}.{advice}", action.call))
        .on([action.call])
}
