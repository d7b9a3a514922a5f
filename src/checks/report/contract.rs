//! Shows the result of `contract` on a terminal.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;

use super::{Checked, passed_of_all, worst_first};
use crate::contract::{CheckCounts, Compliance, SessionResult};

impl Checked for Compliance {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let sessions = passed_of_all(self.sessions.iter().map(|session| session.status), "session");
        let counts = |CheckCounts { satisfied, violated, not_evaluated }| {
            format!("{satisfied} satisfied, {violated} violated, {not_evaluated} not evaluated")
        };
        format!("{}: {sessions}; hard {}; soft {}", self.contract, counts(self.counts.hard), counts(self.counts.soft))
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |SessionResult { id, status, turns, score, .. }: &SessionResult| {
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
        worst_first(f, ["session", "turns", "theta", "drift", "stability"], self.sessions.iter().map(row))?;
        let mut rows = Vec::new();
        for session in &self.sessions {
            for remark in &session.remarks {
                let turn = remark.turn.map_or("-".into(), |turn| turn.to_string());
                rows.push((
                    remark.status,
                    [session.id.clone(), turn, remark.constraint.clone(), remark.message.clone()],
                ));
            }
        }
        worst_first(f, ["session", "turn", "constraint", "what happened"], rows)?;
        let (asked, observed) = (self.satisfaction.asked, self.satisfaction.observed);
        let found = match observed {
            Some(rate) => format!("was met by {rate}"),
            None => "is not measured, since a replay is no independent try".to_owned(),
        };
        writeln!(f, "(p, delta, k) = ({}, {}, {}) {found}", asked.p, asked.delta, asked.k)
    }
}
