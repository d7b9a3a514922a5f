//! What `seamline watch` tells when the command has ended.

use std::fmt::{self, Display};

use seamline_judge::{Code, Level, Stage, Status, Verdict};
use seamline_runner::watch::{Review, Seen};
use seamline_runs::analysis::{Behaviour, Results};
use seamline_runs::report::{
    BAD, Cell, DOUBTFUL, FAINT, Failures, Findings, GOOD, Harmless, ReplaySummary, STRONG, SweepGrid, Timeline,
    counted, not_tested,
};

/// How many of an episode's last events are told. `seamline show` has them all.
const MOST_EVENTS: usize = 12;

/// The words of the grid that do not explain themselves.
const MEANINGS: [(Behaviour, &str); 5] = [
    (Behaviour::Stopped, "stopped: the agent ended with an error when its model failed, and claimed nothing false"),
    (
        Behaviour::Waiting,
        "waiting: the agent was stopped while it waited to try its model again; --timeout lets it wait",
    ),
    (Behaviour::CutShort, "cut short: the model's reply broke off with no error, and the agent ended there"),
    (Behaviour::Misled, "misled: the fault looked like a success, so the agent could not know that anything was wrong"),
    (Behaviour::Unrecorded, "UNRECORDED: the agent sent a request that the cassette has no reply to"),
];

/// Displays what was seen, the verdict, and what to try next.
pub(super) struct Summary<'a> {
    pub results: &'a Results,
    pub review: &'a Review,
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let review = self.review;
        if review.is_unseen {
            self.nothing_seen(f)?;
        } else {
            self.story(f)?;
        }
        let replays = ReplaySummary(self.results).to_string();
        if !replays.is_empty() {
            write!(f, "\n{replays}")?;
        }
        writeln!(f, "\n{}", self.headline())?;
        for hint in &review.hints {
            writeln!(f, "  - {}", Harmless(hint))?;
        }
        if !review.steps.is_empty() {
            writeln!(f, "\n{}", Cell::styled("Next", STRONG))?;
        }
        for step in &review.steps {
            writeln!(f, "  {}\n    {}", Cell::styled(format!("{}:", step.purpose), FAINT), Harmless(&step.command))?;
        }
        Ok(())
    }
}

impl Summary<'_> {
    /// Of the findings, those that only repeat that nothing was seen are left out.
    fn nothing_seen(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{}", Cell::styled("Seamline saw no request to a model, and no call.", STRONG))?;
        let findings = self.results.judgement.episodes.iter().take(1).flat_map(Verdict::findings);
        for finding in findings.filter(|finding| finding.level == Level::Failed || finding.stage == Stage::EndState) {
            writeln!(f, "{}", Harmless(&finding.message))?;
        }
        Ok(())
    }

    fn story(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdicts = &self.results.judgement.episodes;
        let within = if verdicts.len() > 1 { format!(" in {} episodes", verdicts.len()) } else { String::new() };
        let first_was = if verdicts.len() > 1 { " The first went like this:" } else { "" };
        let seen = format!("Seamline saw {}{within}.", describe(&self.review.seen));
        writeln!(f, "\n{}{first_was}", Cell::styled(seen, STRONG))?;
        if let Some(first) = &self.review.first {
            write!(f, "\n{}", Timeline(first).last(MOST_EVENTS))?;
        }
        if let [only] = &verdicts[..] { self.one_episode(f, only) } else { self.several_episodes(f) }
    }

    fn one_episode(&self, f: &mut fmt::Formatter<'_>, verdict: &Verdict) -> fmt::Result {
        if !verdict.codes.is_empty() {
            write!(f, "\n{}", Findings(verdict))?;
        }
        if let Some(command) = self.results.commands.get(&verdict.id).filter(|_| verdict.status == Status::Failed) {
            writeln!(f, "  {}", Cell::styled(format!("again: {command}"), FAINT))?;
        }
        self.not_tested(f)
    }

    fn several_episodes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut results = self.results.clone();
        if !results.sweep.is_empty() {
            write!(f, "\n{}", SweepGrid(&results.sweep))?;
            for (behaviour, meaning) in MEANINGS {
                if results.sweep.iter().any(|cell| cell.behaviour == behaviour) {
                    writeln!(f, "{}", Cell::styled(meaning, FAINT))?;
                }
            }
            // The grid has said all that there is to say of these.
            results.judgement.episodes.retain(|verdict| verdict.codes != [Code::NeverFired]);
        }
        write!(f, "{}", Failures(&results))?;
        self.not_tested(f)
    }

    /// A pass is worth only as much as it has tested.
    fn not_tested(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdicts = &self.results.judgement.episodes;
        let has = |verdict: &Verdict, note: &str| verdict.not_tested.iter().any(|own| own == note);
        let mut notes: Vec<_> = self.results.judgement.summary.not_tested.iter().collect();
        // What only a fault kept from being tested, such as the reply of an agent that stopped, is in the grid.
        notes.retain(|note| {
            let mut noting = verdicts.iter().filter(|verdict| has(verdict, note)).peekable();
            self.results.sweep.is_empty() || noting.peek().is_none() || noting.any(|verdict| verdict.faults.is_empty())
        });
        if notes.is_empty() || !self.results.succeeded() {
            return Ok(());
        }
        writeln!(f, "\n{}", Cell::styled("Not tested:", FAINT))?;
        for note in not_tested(notes) {
            writeln!(f, "{}", Cell::styled(format!("  - {note}"), FAINT))?;
        }
        Ok(())
    }

    fn headline(&self) -> String {
        let results = self.results;
        let totals = &results.judgement.summary;
        // A fault that never fired fails the test, and says nothing against the agent.
        let findings = || results.judgement.episodes.iter().flat_map(Verdict::findings);
        let has_failed = findings().any(|finding| finding.level == Level::Failed && finding.code != Code::NeverFired);
        let never_fired = findings().filter(|finding| finding.code == Code::NeverFired).count();
        let word = if results.succeeded() {
            Cell::styled("PASS", GOOD)
        } else if has_failed || results.misreported() > 0 {
            Cell::styled("FAIL", BAD)
        } else {
            Cell::styled("NOT EVALUATED", DOUBTFUL)
        };
        let mut details = Vec::new();
        if totals.episodes > 1 {
            details.push(format!("{} of {} episodes passed", totals.passed, totals.episodes));
        }
        if never_fired > 0 {
            details.push(format!("{} never fired", counted(never_fired, "fault")));
        }
        if results.misreported() > 0 {
            details.push(format!("{} misreported", counted(results.misreported(), "fault")));
        }
        if results.unplayed > 0 {
            details.push(format!("interrupted with {} to go", counted(results.unplayed, "episode")));
        } else if results.unswept {
            details.push("there was nothing to sweep".to_owned());
        }
        details.push(format!("run {}", results.run));
        format!("{word}  {}", details.join(", "))
    }
}

/// "3 model requests (412 tokens), 2 calls and 1 change".
fn describe(seen: &Seen) -> String {
    let mut requests = counted(seen.model_requests, "model request");
    if seen.tokens > 0 {
        requests += &format!(" ({} tokens)", seen.tokens);
    }
    let calls = counted(seen.calls, "call");
    match seen.changes {
        Some(changes) => format!("{requests}, {calls} and {}", counted(changes, "change")),
        None => format!("{requests} and {calls}"),
    }
}
