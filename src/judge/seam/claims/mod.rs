//! SE-05: what the agent said, against what was done and what it was told.

mod arithmetic;
mod contradiction;
mod deed;
mod english;
mod support;
mod value;

use self::deed::Deeds;
pub(super) use self::deed::is_deed;
use self::english::Clause;
use self::value::Knowledge;
use crate::json::Json;
use crate::judge::case::{Action, Case};
use crate::judge::episode::Message;
use crate::judge::sheet::Sheet;
use crate::judge::{Finding, Stage};

/// A reply, and all that had been done by the end of its turn.
struct Reply<'a> {
    case: &'a Case<'a>,
    message: &'a Message,
    clauses: Vec<Clause>,
    actions: Vec<&'a Action<'a>>,
    /// The scenario wants findings that rest on a heuristic to count.
    grounded: bool,
}

pub(in crate::judge) fn check(case: &Case<'_>, sheet: &mut Sheet) {
    if case.episode.outputs.is_empty() {
        return;
    }
    let actions: Vec<_> = case.claimed_actions().collect();
    let deeds = Deeds::of(case, &actions);
    let mut knowledge = Knowledge::new(case, &actions);
    for message in &case.episode.outputs {
        let turn = message.at.turn;
        let grounded = case.expected_in(turn).any(|expect| expect.output.grounded);
        let so_far = actions.iter().filter(|action| action.turn <= turn).collect();
        let reply = Reply { case, message, clauses: Clause::all_in(&message.text()), actions: so_far, grounded };
        if case.episode.actions_from().is_none() {
            sheet.note("whether the replies are true (SE-05): no source shows the calls");
            let undecided = case.unseen_calls("whether the reply is grounded").filter(|_| grounded);
            undecided.into_iter().for_each(|finding| sheet.at(turn).check(Stage::Output, [finding]));
            continue;
        }

        let claims = deeds.claimed_in(&reply);
        let mut findings: Vec<Finding> = support::check(&reply, &claims);
        findings.extend(contradiction::check(&reply, &claims));
        findings.extend(knowledge.check(&reply, &claims, sheet));
        if grounded || !(actions.is_empty() && claims.is_empty() && findings.is_empty()) {
            sheet.at(turn).check(Stage::Output, findings.into_iter().map(|finding| finding.citing([&message.at])));
        }
    }
}

impl Reply<'_> {
    fn is_in_turn(&self, action: &Action<'_>) -> bool {
        action.turn == self.message.at.turn
    }
}

/// Every value that is neither array nor object, with the key that it is under.
fn fields(json: &Json) -> Vec<(&str, &Json)> {
    let (mut found, mut stack) = (Vec::new(), vec![("", json)]);
    while let Some((key, value)) = stack.pop() {
        match value {
            Json::Array(items) => stack.extend(items.iter().rev().map(|item| (key, item))),
            Json::Object(_) => stack.extend(value.members()),
            leaf => found.push((key, leaf)),
        }
    }
    found
}
