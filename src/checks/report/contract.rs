//! How sessions kept a contract.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;

use super::{Checked, passed, ranked};
use crate::contract::{Compliance, Conduct, Tally};

impl Checked for Compliance {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let sessions = passed(self.sessions.iter().map(|session| session.status), "session");
        let tally = |Tally { satisfied, violated, not_evaluated }| {
            format!("{satisfied} satisfied, {violated} violated, {not_evaluated} not evaluated")
        };
        format!("{}: {sessions}; hard {}; soft {}", self.contract, tally(self.counts.hard), tally(self.counts.soft))
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |Conduct { id, status, turns, score, .. }: &Conduct| {
            let numbers = score.as_ref().map(|score| {
                [
                    format!("{:.3}", score.theta.value),
                    format!("{:.3}", score.theta.drift),
                    word(score.stability.verdict),
                ]
            });
            let [theta, drift, stability] = numbers.unwrap_or_else(|| ["-"; 3].map(String::from));
            (*status, [id.clone(), turns.to_string(), theta, drift, stability])
        };
        ranked(f, ["session", "turns", "theta", "drift", "stability"], self.sessions.iter().map(row))?;
        let remarks =
            self.sessions.iter().flat_map(|session| session.remarks.iter().map(move |remark| (session, remark)));
        let rows = remarks.map(|(session, remark)| {
            let turn = remark.turn.map_or("-".into(), |turn| turn.to_string());
            (remark.status, [session.id.clone(), turn, remark.constraint.clone(), remark.message.clone()])
        });
        ranked(f, ["session", "turn", "constraint", "what happened"], rows)?;
        let (asked, observed) = (self.satisfaction.asked, self.satisfaction.observed);
        writeln!(f, "(p, delta, k) = ({}, {}, {}) was met by {observed}", asked.p, asked.delta, asked.k)
    }
}
