//! Behavioural contracts in the ContractSpec format, held against sessions.

mod check;
mod episode;
mod score;
mod stability;

use seamline_catalog::contract::spec::Constraint;
use seamline_catalog::contract::{Contract, Satisfaction, Session, process};
use seamline_catalog::matcher::Truth;
use seamline_judge::Status;
use seamline_runs::analysis::Rate;
use serde::Serialize;

pub use self::check::ContractCheck;
pub use self::episode::session_of;
pub use self::score::{Excursions, Score, Theta, excursions, jensen_shannon};
pub use self::stability::{Fit, Stability, Trend};

/// More remarks than this on one session are counted, and not shown.
const MOST_REMARKS: usize = 50;

/// How some sessions kept a contract.
#[derive(Debug, Serialize)]
pub struct Compliance {
    /// The contract's name.
    pub contract: String,
    /// That of the worst session, less the slow recoveries that p allows. With no session it is not evaluated.
    pub status: Status,
    /// The checks of all sessions.
    #[serde(flatten)]
    pub counts: Tallies,
    /// The lowest Theta of any session.
    pub theta: Option<f64>,
    /// The contract's (p, delta, k), and what was observed.
    pub satisfaction: Satisfied,
    /// Each session by itself.
    pub sessions: Vec<Conduct>,
}

/// How often each sort of check held.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Tallies {
    /// Checked on the first turn.
    pub preconditions: Tally,
    /// Checked on each turn. A tool-call rule counts once a session.
    pub hard: Tally,
    /// Checked on each turn.
    pub soft: Tally,
}

/// How often some checks held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Tally {
    pub satisfied: usize,
    pub violated: usize,
    pub not_evaluated: usize,
}

/// (p, delta, k) over all sessions.
#[derive(Debug, Serialize)]
pub struct Satisfied {
    /// What was asked.
    #[serde(flatten)]
    pub asked: Satisfaction,
    /// The share of sessions that kept every hard constraint and recovered from every excursion in time.
    pub observed: Rate,
    /// There are sessions, and that share is at least p.
    pub holds: bool,
}

/// How one session kept a contract.
#[derive(Debug, Serialize)]
pub struct Conduct {
    /// The session.
    pub id: String,
    /// The worst of its remarks.
    pub status: Status,
    /// How many turns it has.
    pub turns: usize,
    /// Its checks.
    #[serde(flatten)]
    pub counts: Tallies,
    /// `None` if no turn could be scored.
    pub score: Option<Score>,
    /// What was violated or could not be told.
    pub remarks: Vec<Remark>,
}

/// Something that did not hold, or may not have.
#[derive(Debug, Serialize)]
pub struct Remark {
    /// What it makes of the session. A soft violation that was made good in time leaves it passed.
    pub status: Status,
    /// The name of the constraint or rule.
    pub constraint: String,
    /// The first turn that it concerns, from 1.
    pub turn: Option<usize>,
    /// What happened.
    pub message: String,
}

impl Compliance {
    /// Holds `contract` against each of `sessions`.
    pub fn of(contract: &Contract, sessions: &[Session]) -> Self {
        let sessions: Vec<_> = sessions.iter().map(|session| Conduct::of(contract, session)).collect();
        let sum = |of: fn(&Tallies) -> Tally| sessions.iter().map(|session| of(&session.counts)).sum();
        let counts = Tallies {
            preconditions: sum(|all| all.preconditions),
            hard: sum(|all| all.hard),
            soft: sum(|all| all.soft),
        };
        let asked = contract.satisfaction.unwrap_or_default();
        let observed = Rate::of(sessions.iter().filter(|session| session.satisfies()).count(), sessions.len());
        let holds = observed.value >= asked.p;
        let is_allowed = |session: &Conduct| holds && contract.satisfaction.is_some() && session.is_only_slow();
        let statuses = sessions.iter().map(|session| if is_allowed(session) { Status::Passed } else { session.status });
        Self {
            contract: contract.name.clone(),
            status: statuses.max().unwrap_or(Status::NotEvaluated),
            counts,
            theta: sessions.iter().filter_map(|session| Some(session.score.as_ref()?.theta.value)).reduce(f64::min),
            satisfaction: Satisfied { asked, observed, holds },
            sessions,
        }
    }
}

impl Conduct {
    fn of(contract: &Contract, session: &Session) -> Self {
        let (id, turns) = (session.id.clone(), session.turns.len());
        let mut conduct =
            Self { id, status: Status::Passed, turns, counts: Tallies::default(), score: None, remarks: Vec::new() };
        if let Some(reason) = session.doubt.as_deref().or((turns == 0).then_some("it has no turns")) {
            conduct.remark(Status::NotEvaluated, "session", None, reason.to_owned());
        }
        for constraint in &contract.preconditions {
            let truths = conduct.hold(constraint, session, 1);
            conduct.counts.preconditions += truths.iter().copied().collect();
            conduct.violations(constraint, &truths, session);
        }
        let mut marks = score::Marks::new(turns);
        for constraint in contract.hard() {
            let truths = conduct.hold(constraint, session, turns);
            conduct.counts.hard += truths.iter().copied().collect();
            conduct.violations(constraint, &truths, session);
            marks.hard(&truths);
        }
        for (index, constraint) in contract.soft().enumerate() {
            let truths = conduct.hold(constraint, session, turns);
            conduct.counts.soft += truths.iter().copied().collect();
            let recoveries = conduct.recoveries(constraint, &truths, session);
            marks.soft(&truths, index < contract.invariants.soft.len(), recoveries);
        }
        for ruling in process::rulings(contract, session, || score::shifts(contract, session)) {
            conduct.counts.hard += [ruling.truth].into_iter().collect();
            marks.rule(ruling.truth, ruling.turn);
            if ruling.truth != Truth::Yes {
                conduct.remark(status_of(ruling.truth), ruling.rule, ruling.turn, ruling.message);
            }
        }
        conduct.score = marks.score(contract, session, conduct.status);
        for (status, section, message) in
            conduct.score.iter().flat_map(|score| score.lapses(contract)).collect::<Vec<_>>()
        {
            conduct.remark(status, section, None, message);
        }
        conduct.remarks.sort_by_key(|remark| (std::cmp::Reverse(remark.status), remark.turn));
        conduct.remarks.truncate(MOST_REMARKS);
        conduct
    }

    /// Whether `constraint` holds in each of the first `turns`. Remarks on those of which that cannot be told.
    fn hold(&mut self, constraint: &Constraint, session: &Session, turns: usize) -> Vec<Truth> {
        let truths: Vec<_> = session.turns.iter().take(turns).map(|turn| constraint.check.holds(turn)).collect();
        if let Some(turn) = truths.iter().position(|&truth| truth == Truth::Unknown) {
            let message = constraint.check.explain(&session.turns[turn]) + &others(&truths, Truth::Unknown);
            self.remark(Status::NotEvaluated, &constraint.name, Some(turn), message);
        }
        truths
    }

    fn violations(&mut self, constraint: &Constraint, truths: &[Truth], session: &Session) {
        if let Some(turn) = truths.iter().position(|&truth| truth == Truth::No) {
            let message = constraint.check.explain(&session.turns[turn]) + &others(truths, Truth::No);
            self.remark(Status::Failed, &constraint.name, Some(turn), message);
        }
    }

    fn recoveries(&mut self, constraint: &Constraint, truths: &[Truth], session: &Session) -> Excursions {
        let window = constraint.recovery_window;
        let strategy = constraint.recovery.as_ref().map(|name| format!("; its strategy is `{name}`"));
        Excursions::of(truths, window, |turn, recovered, length| {
            let ending = match recovered {
                Truth::Yes => format!("it held again {length} later, within its window of {window}"),
                Truth::No => format!("it did not hold again within {window}{}", strategy.as_deref().unwrap_or("")),
                Truth::Unknown => format!("the log does not show whether it held again within {window}"),
            };
            let message = format!("{}; {ending}", constraint.check.explain(&session.turns[turn]));
            self.remark(status_of(recovered), &constraint.name, Some(turn), message);
        })
    }

    fn remark(&mut self, status: Status, constraint: &str, turn: Option<usize>, message: String) {
        self.status = self.status.max(status);
        self.remarks.push(Remark {
            status,
            constraint: constraint.to_owned(),
            turn: turn.map(|turn| turn + 1),
            message,
        });
    }

    /// Whether it counts against p, and for nothing but recovering too late.
    fn is_only_slow(&self) -> bool {
        let Tallies { preconditions, hard, soft } = self.counts;
        let is_other = |remark: &Remark| ["session", "drift", "reliability"].contains(&&*remark.constraint);
        self.score.as_ref().is_some_and(|score| score.excursions.breached > 0)
            && [preconditions, hard].iter().all(|tally| tally.violated + tally.not_evaluated == 0)
            && soft.not_evaluated == 0
            && !self.remarks.iter().any(|remark| remark.status > Status::Passed && is_other(remark))
    }

    fn satisfies(&self) -> bool {
        let Tallies { hard, soft, .. } = self.counts;
        hard.violated + hard.not_evaluated + soft.not_evaluated == 0
            && self.remarks.iter().all(|remark| remark.constraint != "session")
            && self.score.as_ref().is_some_and(|score| score.excursions.all_recovered())
    }
}

fn status_of(truth: Truth) -> Status {
    match truth {
        Truth::Yes => Status::Passed,
        Truth::Unknown => Status::NotEvaluated,
        Truth::No => Status::Failed,
    }
}

fn others(truths: &[Truth], alike: Truth) -> String {
    match truths.iter().filter(|&&truth| truth == alike).count() {
        ..=1 => String::new(),
        count => format!(" ({count} turns in all)"),
    }
}

impl FromIterator<Truth> for Tally {
    fn from_iter<I: IntoIterator<Item = Truth>>(truths: I) -> Self {
        let one = |truth| {
            let [satisfied, violated, not_evaluated] =
                [Truth::Yes, Truth::No, Truth::Unknown].map(|kind| usize::from(truth == kind));
            Self { satisfied, violated, not_evaluated }
        };
        truths.into_iter().map(one).sum()
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.satisfied += other.satisfied;
        self.violated += other.violated;
        self.not_evaluated += other.not_evaluated;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total += tally);
        total
    }
}
