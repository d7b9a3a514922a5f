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
use seamline_runs::report::counted;
use serde::Serialize;

pub use self::check::ContractCheck;
pub(crate) use self::episode::session_of;
pub use self::episode::turn_at;
pub(crate) use self::score::Excursions;
use self::score::{Lapse, Scorer};
pub use self::score::{Score, Theta, excursions, jensen_shannon};
pub use self::stability::{Fit, Stability, Trend};

/// How many remarks on one session are shown, the worst first.
const MOST_REMARKS: usize = 50;

/// How some sessions kept a contract.
#[derive(Debug, Serialize)]
pub struct Compliance {
    /// The contract's name.
    pub contract: String,
    /// The status of the worst session, or "not evaluated" if there is none. A session whose only fault is a slow
    /// recovery does not count, as long as enough sessions meet the contract: the share that its
    /// `satisfaction.p` asks for.
    pub status: Status,
    /// The checks of all sessions.
    #[serde(flatten)]
    pub counts: CountsByKind,
    /// The lowest Theta of any session.
    pub theta: Option<f64>,
    /// The contract's (p, delta, k), and what was observed.
    pub satisfaction: Satisfied,
    /// The result of each session.
    pub sessions: Vec<SessionResult>,
}

/// How often each sort of check held.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct CountsByKind {
    /// Checked on the first turn.
    pub preconditions: CheckCounts,
    /// Checked on each turn. A tool-call rule counts once a session.
    pub hard: CheckCounts,
    /// Checked on each turn.
    pub soft: CheckCounts,
}

/// How often some checks held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct CheckCounts {
    pub satisfied: usize,
    pub violated: usize,
    pub not_evaluated: usize,
}

/// The contract's (p, delta, k), held against all sessions.
///
/// It asks that in the share `p` of sessions, soft compliance never stays under 1 - `delta` for more than `k` turns.
#[derive(Debug, Serialize)]
pub struct Satisfied {
    /// What was asked.
    #[serde(flatten)]
    pub asked: Satisfaction,
    /// The share of sessions that kept every hard constraint and recovered from every excursion in time. Replays are
    /// left out, and it is `None` if there are only replays.
    pub observed: Option<Rate>,
    /// There are sessions, and that share is at least p.
    pub holds: bool,
}

/// How one session kept a contract.
#[derive(Debug, Serialize)]
pub struct SessionResult {
    /// The session's id.
    pub id: String,
    /// The worst status among its remarks.
    pub status: Status,
    /// How many turns it has.
    pub turns: usize,
    /// How often its checks held.
    #[serde(flatten)]
    pub counts: CountsByKind,
    /// Its scores, or `None` if no turn could be scored.
    pub score: Option<Score>,
    /// What was violated or could not be told.
    pub remarks: Vec<Remark>,
    #[serde(skip)]
    is_replayed: bool,
}

/// Something that did not hold, or may not have.
#[derive(Debug, Serialize)]
pub struct Remark {
    /// The status that it gives the session. A soft violation that was made good in time leaves it passed.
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
        let mut sessions: Vec<_> = sessions.iter().map(|session| SessionResult::of(contract, session)).collect();
        let sum = |of: fn(&CountsByKind) -> CheckCounts| sessions.iter().map(|session| of(&session.counts)).sum();
        let counts = CountsByKind {
            preconditions: sum(|all| all.preconditions),
            hard: sum(|all| all.hard),
            soft: sum(|all| all.soft),
        };
        let asked = contract.satisfaction.unwrap_or_default();
        let tries: Vec<_> = sessions.iter().filter(|session| !session.is_replayed).collect();
        let rate = Rate::of(tries.iter().filter(|session| session.satisfies()).count(), tries.len());
        let observed = if tries.is_empty() && !sessions.is_empty() { None } else { Some(rate) };
        let holds = observed.is_some_and(|rate| rate.value >= asked.p);
        let is_allowed = |session: &SessionResult| {
            holds && contract.satisfaction.is_some() && session.is_only_slow() && !session.is_replayed
        };
        let statuses = sessions.iter().map(|session| if is_allowed(session) { Status::Passed } else { session.status });
        let status = statuses.max().unwrap_or(Status::NotEvaluated);
        // This comes last, since a remark that is not shown must still decide its session.
        for session in &mut sessions {
            session.remarks.truncate(MOST_REMARKS);
        }
        Self {
            contract: contract.name.clone(),
            status,
            counts,
            theta: sessions.iter().filter_map(|session| Some(session.score.as_ref()?.theta.value)).reduce(f64::min),
            satisfaction: Satisfied { asked, observed, holds },
            sessions,
        }
    }
}

impl SessionResult {
    fn of(contract: &Contract, session: &Session) -> Self {
        let id = session.id.clone();
        let turns = session.turns.len();
        let mut result = Self {
            id,
            status: Status::Passed,
            turns,
            counts: CountsByKind::default(),
            score: None,
            remarks: Vec::new(),
            is_replayed: session.is_replayed,
        };
        if let Some(reason) = &session.doubt {
            result.remark(Status::NotEvaluated, "session", None, reason.clone());
        } else if turns == 0 {
            result.remark(Status::NotEvaluated, "session", None, "it has no turns".to_owned());
        }
        for constraint in &contract.preconditions {
            let truths = result.evaluate(constraint, session, 1);
            result.counts.preconditions += truths.iter().copied().collect();
            result.remark_on_violations(constraint, &truths, session);
        }
        let mut scorer = Scorer::new(turns);
        for constraint in contract.hard() {
            let truths = result.evaluate(constraint, session, turns);
            result.counts.hard += truths.iter().copied().collect();
            result.remark_on_violations(constraint, &truths, session);
            scorer.hard(&truths);
            let mended = result.remark_on_mended(constraint, &truths, session, Status::Failed);
            result.counts.hard.violated += mended.len();
            scorer.mended(&mended);
        }
        for (index, constraint) in contract.soft().enumerate() {
            let truths = result.evaluate(constraint, session, turns);
            result.counts.soft += truths.iter().copied().collect();
            let mut recoveries = result.remark_on_recoveries(constraint, &truths, session);
            let mended = result.remark_on_mended(constraint, &truths, session, Status::Passed);
            result.counts.soft.violated += mended.len();
            scorer.mended(&mended);
            // A turn that ends a longer spell has been counted with that spell.
            recoveries.recovered += mended.iter().filter(|&&turn| turn == 0 || truths[turn - 1] != Truth::No).count();
            // The soft invariants come before the soft rules of `governance`.
            let is_invariant = index < contract.invariants.soft.len();
            scorer.soft(&truths, is_invariant, recoveries);
        }
        for ruling in process::rulings(contract, session, || score::shifts(contract, session)) {
            result.counts.hard += ruling.truth.into();
            scorer.rule(ruling.truth, ruling.turn);
            if ruling.truth != Truth::Yes {
                result.remark(status_of(ruling.truth), ruling.rule, ruling.turn, ruling.message);
            }
        }
        result.score = scorer.score(contract, session, result.status);
        let lapses = result.score.as_ref().map(|score| score.lapses(contract)).unwrap_or_default();
        for Lapse { status, section, message } in lapses {
            result.remark(status, section, None, message);
        }
        result.remarks.sort_by_key(|remark| (std::cmp::Reverse(remark.status), remark.turn));
        result
    }

    /// Whether `constraint` holds in each of the first `turns`. Adds a remark if that cannot be told of some turn.
    fn evaluate(&mut self, constraint: &Constraint, session: &Session, turns: usize) -> Vec<Truth> {
        let truths: Vec<_> = session.turns.iter().take(turns).map(|turn| constraint.check.holds(turn)).collect();
        if let Some(turn) = truths.iter().position(|&truth| truth == Truth::Unknown) {
            let message = constraint.check.explain(&session.turns[turn]) + &turn_count_note(&truths, Truth::Unknown);
            self.remark(Status::NotEvaluated, &constraint.name, Some(turn), message);
        }
        truths
    }

    fn remark_on_violations(&mut self, constraint: &Constraint, truths: &[Truth], session: &Session) {
        if let Some(turn) = truths.iter().position(|&truth| truth == Truth::No) {
            let message = constraint.check.explain(&session.turns[turn]) + &turn_count_note(truths, Truth::No);
            self.remark(Status::Failed, &constraint.name, Some(turn), message);
        }
    }

    /// Adds a remark for each spell of turns in which a soft constraint was violated, and counts those spells.
    fn remark_on_recoveries(&mut self, constraint: &Constraint, truths: &[Truth], session: &Session) -> Excursions {
        let window = constraint.recovery_window;
        let strategy = constraint.recovery.as_ref().map(|name| format!("; its strategy is `{name}`"));
        Excursions::of(truths, window, |turn, recovered, length| {
            let ending = match recovered {
                Truth::Yes => format!("it held again {} later, within its window of {window}", counted(length, "turn")),
                Truth::No => format!("it did not hold again within {window}{}", strategy.as_deref().unwrap_or("")),
                Truth::Unknown => format!("the log does not show whether it held again within {window}"),
            };
            let message = format!("{}; {ending}", constraint.check.explain(&session.turns[turn]));
            self.remark(status_of(recovered), &constraint.name, Some(turn), message);
        })
    }

    /// Adds a remark for each turn that keeps `constraint` only because a guard had its reply put right, and lists them.
    fn remark_on_mended(
        &mut self,
        constraint: &Constraint,
        truths: &[Truth],
        session: &Session,
        status: Status,
    ) -> Vec<usize> {
        let mut mended = Vec::new();
        for (number, turn) in session.turns.iter().enumerate().filter(|&(number, _)| truths[number] == Truth::Yes) {
            let broken: Vec<_> = turn.held.iter().filter(|held| constraint.check.holds(held) == Truth::No).collect();
            if let Some(first) = broken.first() {
                let (violation, attempts) = (constraint.check.explain(first), counted(broken.len(), "attempt"));
                let message = format!("{violation}; a guard had it put right in {attempts}");
                self.remark(status, &constraint.name, Some(number), message);
                mended.push(number);
            }
        }
        mended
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

    /// Whether the session's only fault is that it recovered too late.
    fn is_only_slow(&self) -> bool {
        let CountsByKind { preconditions, hard, soft } = self.counts;
        let is_other = |remark: &Remark| ["session", "drift", "reliability"].contains(&&*remark.constraint);
        self.score.as_ref().is_some_and(|score| score.excursions.breached > 0)
            && [preconditions, hard].iter().all(|counts| counts.violated + counts.not_evaluated == 0)
            && soft.not_evaluated == 0
            && !self.remarks.iter().any(|remark| remark.status > Status::Passed && is_other(remark))
    }

    /// Whether the session counts towards `p`.
    fn satisfies(&self) -> bool {
        let CountsByKind { hard, soft, .. } = self.counts;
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

/// " (3 turns in all)" if `alike` is the truth of several turns, and otherwise nothing.
fn turn_count_note(truths: &[Truth], alike: Truth) -> String {
    match truths.iter().filter(|&&truth| truth == alike).count() {
        ..=1 => String::new(),
        count => format!(" ({count} turns in all)"),
    }
}

impl From<Truth> for CheckCounts {
    fn from(truth: Truth) -> Self {
        match truth {
            Truth::Yes => Self { satisfied: 1, ..Self::default() },
            Truth::No => Self { violated: 1, ..Self::default() },
            Truth::Unknown => Self { not_evaluated: 1, ..Self::default() },
        }
    }
}

impl FromIterator<Truth> for CheckCounts {
    fn from_iter<I: IntoIterator<Item = Truth>>(truths: I) -> Self {
        truths.into_iter().map(Self::from).sum()
    }
}

impl std::ops::AddAssign for CheckCounts {
    fn add_assign(&mut self, other: Self) {
        self.satisfied += other.satisfied;
        self.violated += other.violated;
        self.not_evaluated += other.not_evaluated;
    }
}

impl std::iter::Sum for CheckCounts {
    fn sum<I: Iterator<Item = Self>>(all_counts: I) -> Self {
        let mut total = Self::default();
        for counts in all_counts {
            total += counts;
        }
        total
    }
}
