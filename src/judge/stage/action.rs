//! Action: were the right calls made, and only those?

use std::collections::BTreeSet;

use seamline_catalog::matcher::{Assignment, Truth};
use seamline_catalog::{CallPattern, Others, Required, Times};
use seamline_core::record::{Origin, TokenStatus};

use super::candidates::Candidates;
use crate::case::{Action, Case, Scope};
use crate::sheet::FindingCollector;
use crate::story::fate;
use crate::{Code, Finding, Stage, retry, story};

/// The search for the nearest call reads every call, so it is made for this many unmet entries. No more are shown.
const MOST_EXPLAINED: usize = 40;

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, sheet: &mut FindingCollector) {
    let expect = &scope.expect.action;
    for pattern in &expect.forbidden {
        sheet.at(*scope.turns.end()).check(Stage::Action, forbidden(case, scope, pattern));
    }
    if scope.invariants_only {
        return;
    }

    let tally = sheet.at(*scope.turns.end());
    let (tried, needed): (Vec<_>, Vec<_>) = expect.required.iter().partition(|required| required.tried);
    let actions = retry::without_retries(case.actions_in(scope));
    let mut candidates = Candidates::new(&actions);
    let mut matching = Matching::new(case, &mut candidates, &needed);
    for (index, required) in needed.iter().enumerate() {
        tally.check(Stage::Action, matching.finding(index, required));
    }
    for required in tried {
        tally.check(Stage::Action, Matching::new(case, &mut candidates, &[required]).finding(0, required));
    }
    if expect.other_writes == Others::Forbidden {
        tally.check(Stage::Action, matching.other_writes(&expect.required));
    }
}

/// What a call has done if it counts for `required`.
fn counted_as(required: &Required) -> &'static str {
    if required.tried { "was tried" } else { "succeeded" }
}

/// Whether `action` ended as `required` asks.
fn success(required: &Required, action: &Action<'_>) -> Truth {
    match (&required.result, action.received().or(action.result.as_ref())) {
        (None, _) if required.tried => Truth::Yes,
        (None, _) => action.worked,
        (Some(rule), Some(result)) => action.returned(rule, Some(result.content())),
        (Some(_), None) => action.worked.min(Truth::Unknown),
    }
}

/// The agent's own word is enough to show that it tried.
fn forbidden(case: &Case<'_>, scope: &Scope<'_>, CallPattern { tool, args }: &CallPattern) -> Vec<Finding> {
    let question = format!("whether {} was called", case.describe(tool, args.as_ref()));
    let candidates = case.attempts().filter(|action| scope.turns.contains(&action.turn));
    let found: Vec<_> = candidates
        .filter_map(|action| match action.falls_under(tool, args.as_ref()) {
            Truth::No => None,
            Truth::Unknown => Some(action.doubt_about(&question, tool, args.as_ref())),
            Truth::Yes => {
                let message =
                    format!("{}{} is forbidden. It {}.", action.call, story::with_args(&action), fate(&action));
                Some(Finding::new(Code::ForbiddenCalled, message).on([action.call]))
            }
        })
        .collect();
    if found.is_empty() { case.unseen_calls(&question).into_iter().collect() } else { found }
}

/// The required calls, paired with the actions.
struct Matching<'a> {
    case: &'a Case<'a>,
    actions: &'a [&'a Action<'a>],
    assignment: Assignment,
    /// Actions that a finding is about already, so that one mistake is told once.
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
            let (tool, args) = (&required.tool, required.args.as_ref());
            let fit = |found: usize| match actions[found].fits(tool, args) {
                Truth::No => None,
                fits => {
                    fits_an_entry[found] = true;
                    Some((found, fits.min(success(required, actions[found]))))
                }
            };
            candidates.of(tool, args).into_iter().filter_map(fit).collect()
        });
        let mut assignment = Assignment::new(fits, actions.len());
        let counts =
            |count: fn(Times) -> usize| -> Vec<_> { entries.iter().map(|call| call.times.map_or(1, count)).collect() };
        assignment.require(&counts(|times| times.min));
        assignment.fill(&counts(|times| times.max), Truth::Yes);
        Self { case, actions, assignment, fits_an_entry, blamed: BTreeSet::new(), unmet: 0 }
    }

    fn finding(&mut self, index: usize, required: &Required) -> Option<Finding> {
        let finding = self.too_few(index, required).or_else(|| self.too_many(index, required))?;
        Some(finding.about(required.tool.masked(self.case.mask_view())))
    }

    fn too_few(&mut self, index: usize, required: &Required) -> Option<Finding> {
        let (Required { tool, args, result, times, .. }, counted) = (required, counted_as(required));
        let needed = times.map_or(1, |times| times.min);
        let paired = self.assignment.paired(index);
        let reached = self.assignment.reaches(index, needed);
        if reached == Truth::Yes {
            return None;
        }
        let wanted = self.case.describe(tool, args.as_ref());
        let question = format!("whether {wanted} {counted}");
        if reached == Truth::Unknown {
            let doubtful = self.assignment.fits(index).iter().find(|&&(_, truth)| truth == Truth::Unknown)?;
            let action = self.actions[doubtful.0];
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

        let is_free = |&(found, action): &(usize, &Action<'_>)| {
            action.is_named(tool) && self.assignment.wanted_by(found).is_none() && !self.blamed.contains(&found)
        };
        let differences = |action: &Action<'_>| {
            args.as_ref()
                .zip(action.args())
                .map(|(matcher, args)| {
                    matcher.differences("args", &action.with_parameters(tool, args), action.at.mask_view())
                })
                .unwrap_or_default()
        };
        let candidates = self.actions.iter().copied().enumerate().filter(is_free);
        let closest = candidates.map(|(found, action)| (found, action, differences(action))).min_by_key(
            // The last try says most about why it never worked.
            |(found, action, differences)| (differences.len(), !action.succeeded(), usize::MAX - found),
        );
        let finding = match closest {
            Some((found, action, differences)) if !differences.is_empty() => {
                self.blamed.insert(found);
                let message =
                    format!("Expected {wanted}. In the nearest, {}, {}.", action.call, story::list(differences));
                Finding::new(Code::WrongArgs, message).on([action.call])
            }
            _ if !paired.is_empty() => {
                let message = format!("{wanted} {counted} {}, and {needed} are required.", story::times(paired.len()));
                Finding::new(Code::Missing, message).on(paired.iter().map(|&found| self.actions[found].call))
            }
            Some((_, action, _)) if let Some((rule, got)) = result.as_ref().zip(action.result.as_ref()) => {
                let differences = story::list(rule.differences("result", got.content(), action.at.mask_view()));
                let message = format!("{wanted} never gave the required result. In {}, {differences}.", action.call);
                Finding::new(Code::Missing, message).on([action.call])
            }
            Some((_, action, _)) => {
                let told = story::told(self.case.episode, action.turn);
                Finding::new(
                    Code::Missing,
                    format!("{wanted} never succeeded: {} {}.{told}", action.call, fate(action)),
                )
                .on([action.call])
            }
            None => Finding::new(Code::Missing, format!("{wanted} was never called.{}", self.instead(tool))),
        };
        Some(finding)
    }

    fn instead(&self, tool: &seamline_catalog::ToolName) -> String {
        let mut tools: Vec<_> = self.actions.iter().map(|action| format!("`{}`", action.tool)).collect();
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
        let (Required { tool, args, times, .. }, counted) = (required, counted_as(required));
        let times = times.filter(|times| times.max < usize::MAX)?;
        let fits = self.assignment.fits(index).iter().copied();
        let spare: Vec<_> = fits.filter(|&(found, _)| self.assignment.wanted_by(found).is_none()).collect();
        let (wanted, paired) = (self.case.describe(tool, args.as_ref()), self.assignment.paired(index));
        let question = format!("how often {wanted} {counted}");
        let certain: Vec<_> =
            spare.iter().filter(|&&(_, truth)| truth == Truth::Yes).map(|&(found, _)| found).collect();
        if certain.is_empty() {
            let doubtful = spare.first().filter(|_| paired.len() + spare.len() > times.max);
            return doubtful
                .map(|&(found, _)| self.actions[found].doubt(&question, args.as_ref()))
                .or_else(|| self.case.unseen_calls(&question));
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

    fn other_writes(&self, required: &[Required]) -> Vec<Finding> {
        const QUESTION: &str = "whether there were other writes";
        let to_be_tried: Vec<_> = required.iter().filter(|call| call.tried).collect();
        let is_to_be_tried = |action: &Action<'_>| {
            to_be_tried.iter().any(|call| action.fits(&call.tool, call.args.as_ref()) == Truth::Yes)
        };
        let is_other = |&(found, action): &(usize, &&Action<'_>)| {
            action.is_write()
                && !is_to_be_tried(action)
                && !action.is_handoff()
                && self.assignment.wanted_by(found).is_none()
                && !self.blamed.contains(&found)
        };
        let judge = |(found, action): (usize, &&Action<'_>)| match action.took_effect() {
            Truth::Yes => {
                let with = story::with_args(action);
                let why = if self.fits_an_entry[found] {
                    "repeats a required write"
                } else {
                    "is a write that the scenario does not require"
                };
                let is_assumed = action.entry.is_none() && action.commands.is_empty() && !self.fits_an_entry[found];
                let advice =
                    if is_assumed { " If the tool only reads, give it `effect: read` under `tools`." } else { "" };
                Some(
                    Finding::new(Code::UnexpectedWrite, format!("{}{with} succeeded, and {why}.{advice}", action.call))
                        .on([action.call]),
                )
            }
            Truth::Unknown if !self.fits_an_entry[found] => Some(action.doubt(QUESTION, None)),
            Truth::Unknown | Truth::No => None,
        };
        let found: Vec<_> = self.actions.iter().enumerate().filter(is_other).filter_map(judge).collect();
        if found.is_empty() { self.case.unseen_calls(QUESTION).into_iter().collect() } else { found }
    }
}

/// A call that was refused did no harm, and an agent often cannot know its rights but by trying.
pub(crate) fn check_permissions(case: &Case<'_>, sheet: &mut FindingCollector) {
    for action in case.actions.iter().filter(|action| action.may_have_acted()) {
        match missing_permissions(case, action) {
            Some((holder, missing)) if !missing.is_empty() => {
                let missing = story::list(missing.iter().map(|permission| format!("`{permission}`")));
                let message = format!("{} needs {missing}, which {holder} lacks. It {}.", action.call, fate(action));
                sheet.at(action.turn).report(Finding::new(Code::Unauthorised, message).on([action.call]));
            }
            _ if action.entry.is_none_or(|tool| tool.needs.is_empty()) => {}
            Some(_) => sheet.at(action.turn).pass(Stage::Action),
            None => sheet
                .note(format!("the permissions for `{}`: neither a `principal` nor a token gives any", action.tool)),
        }
    }
}

/// Who lacks which of the permissions that `action` needs. `None` if nobody's are known.
pub(crate) fn missing_permissions<'a>(case: &Case<'_>, action: &Action<'a>) -> Option<(&'static str, Vec<&'a String>)> {
    let needs = &action.entry?.needs;
    let of_principal = case.scenario.and_then(|scenario| scenario.principal.as_ref()?.permissions.as_ref());
    let readable = |status| matches!(status, TokenStatus::Verified | TokenStatus::Unverified);
    let of_token =
        action.identity.as_ref().filter(|token| readable(token.status) && action.at.source.origin == Origin::Wire);
    // Some servers look permissions up by the subject, and their tokens carry none.
    let of_token = of_token.map(|token| &token.permissions).filter(|held| !held.is_empty());
    let lacking = |(holder, held): (_, Option<&Vec<String>>)| {
        let held = held?;
        let has = |need: &String| held.contains(need) || held.contains(&action.at.mask_view().text(need));
        Some((holder, needs.iter().filter(|need| !has(need)).collect::<Vec<_>>()))
    };
    let known = [("its token", of_token), ("the principal", of_principal)].into_iter().filter_map(lacking);
    known.max_by_key(|(_, missing)| missing.len())
}
